"""The real people of a configuration: the records of its cohorts, by fold, study and visit."""

import logging
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from emad.anatomy.norms import Norms
from emad.anatomy.scaling import Scaling
from emad.anatomy.windows import encoder_image
from emad.catalogue.variables import VARIABLES
from emad.cohorts.cases import case_of, paid_sentences, target_of
from emad.cohorts.open_data import read_brainlat, read_csf_cohort, read_oasis1
from emad.cohorts.records import Record, read_records
from emad.cohorts.split import check_split
from emad.core.checksum import checksum
from emad.core.errors import ModelError
from emad.core.report import STAGES
from emad.model.config import NetworkConfig
from emad.training.config import Config

logger = logging.getLogger(__name__)
_NEAR_IMAGES = 5  # on either side
_REPORTS_TRIED = 200


@dataclass(frozen=True)
class People:
    records: Sequence[Record]
    network: NetworkConfig

    @classmethod
    def read(cls, config: Config, data: Path, scaling: Scaling) -> "People":
        """With FreeSurfer's volumes put on the scale of the run's own segmenter."""
        records = [record for path in config.data.cohorts for record in read_records(data / path)]
        if config.data.oasis1:
            records += read_oasis1(data / config.data.oasis1, with_slabs=config.network.view == "slab").values()
        if config.data.csf:
            records += read_csf_cohort(data / config.data.csf)
        if config.data.brainlat:
            records += read_brainlat(data / config.data.brainlat)
        return cls([record.rescaled(scaling) for record in records], config.network)

    def outside(self, fold: int | None) -> "People":
        """Without anyone who has a visit in that fold."""
        held_out = {record.person for record in self.records if fold is not None and record.fold == fold}
        return replace(self, records=[record for record in self.records if record.person not in held_out])

    @property
    def labelled(self) -> list[Record]:
        """The real visits that the estimator learns from or is scored on."""
        return [r for r in self.records if r.label and not r.simulated and self.network.knows_age(r.visit.age)]

    @property
    def folds(self) -> list[int]:
        return sorted({record.fold for record in self.labelled if record.fold is not None})

    @property
    def split(self) -> str:
        """A checksum of who is in which fold."""
        return checksum(repr(sorted({(record.person, str(record.fold)) for record in self.records})).encode())

    def has_image(self, record: Record) -> bool:
        return record.has_image(self.network.view)

    def image(self, record: Record) -> np.ndarray | None:
        return record.image(self.network.view)

    def image_like(self, simulated: Record, random: np.random.Generator) -> np.ndarray | None:
        """For a simulated scan: the image of a real person whose hippocampi take about the same share of the head.

        A decoder of labels gets none: beside another person's label, an image would teach it that images say nothing.
        """
        if self.network.target == "label" or not simulated.volumes_ml or not self._by_hippocampi:
            return None
        place = bisect(self._by_hippocampi, _hippocampal_share(simulated), key=_hippocampal_share)
        near = self._by_hippocampi[max(place - _NEAR_IMAGES, 0) : place + _NEAR_IMAGES]
        return self.image(near[random.integers(len(near))])

    @cached_property
    def _by_hippocampi(self) -> list[Record]:
        scanned = (record for record in self.records if record.volumes_ml and self.has_image(record))
        return sorted(scanned, key=_hippocampal_share)

    def check(self, config: Config) -> str:
        """Refuse data that would leak, or fail hours into a run. Returns a line that sums up the training data."""
        check_split(self.records)
        training = self.outside(fold := config.data.held_out_fold)
        if unknown := [name for name in config.data.label_defining if name not in VARIABLES]:
            raise ModelError(f"data.label_defining: {unknown[0]} is not a clinical variable.")
        for setting, number in (("held_out_fold", fold), ("validation_fold", config.data.validation_fold)):
            if number is not None and number not in self.folds:
                raise ModelError(f"data.{setting}: no labelled person of the trained ages is in fold {number}.")
        labels = Counter(record.label for record in first_visits(training.labelled))
        if len(training.folds) < 2 or "CN" not in labels or len(labels) < 2:
            raise ModelError(
                "Training needs real people of the trained ages, CN and impaired, in two or more folds besides the "
                f"held-out one. There are {labels.total()} such people, in {len(training.folds)} folds."
            )
        files = (record.images or record.slabs for record in self.records if self.has_image(record))
        if absent := [file for file in files if file and not file.is_file()]:
            raise ModelError(f"{len(absent)} prepared scans are missing, such as {absent[0]}. Import the cohort again.")
        image = next((self.image(record) for record in training.records if self.has_image(record)), None)
        if image is None and config.pretrain.real_share:
            raise ModelError("No training person has a scan. To pretrain on text alone, set pretrain.real_share = 0.")
        if image is not None and (shape := encoder_image(image).shape) != self.network.image_shape:
            raise ModelError(f"network.image_shape must be {list(shape)} for the view {self.network.view}.")
        counts = ", ".join(f"{count} {label}" for label, count in sorted(labels.items()))
        return f"Training on {len(training.records)} visits in folds {training.folds}. Labelled people: {counts}"

    def check_written_reports(self, norms: Norms) -> None:
        """Says how much of them the references keep. Refuses free prose under the closed reader."""
        written = [record for record in self.records if record.report]
        if not written:
            return
        tried = written[:: max(len(written) // _REPORTS_TRIED, 1)]
        targets = [target_of(record, case_of(record, norms).shown(self.network), self.network) for record in tried]
        kept = sum(len(paid_sentences(*pair, self.network)) for pair in zip(tried, targets, strict=True))
        share = kept / sum(len(record.report or ()) for record in tried)
        if self.network.reader == "closed" and share < 0.25:
            raise ModelError(
                f"The closed reader would reward and release only {share:.0%} of the written reports' sentences. "
                'For free prose, set network.reader = "free".'
            )
        logger.warning("The references keep %.0f%% of the written sentences. Rules write the rest.", 100 * share)


def _hippocampal_share(record: Record) -> float:
    volumes = record.volumes_ml or {}
    return (volumes["hippocampus_left"] + volumes["hippocampus_right"]) / volumes["icv"]


def binary_studies(records: Iterable[Record]) -> set[str | None]:
    """The studies that label people as CN or impaired, and do not tell MCI from dementia."""
    return {record.study for record in records if record.label == "Impaired"}


def studies_without_mci(records: Sequence[Record]) -> set[str | None]:
    """The studies of controls and people with dementia alone, where another study has all three stages."""
    labels = defaultdict(set)
    for record in records:
        labels[record.study].add(record.label)
    if not any(found >= set(STAGES) for found in labels.values()):
        return set()
    return {study for study, found in labels.items() if found == {"CN", "Dementia"}}


def by_date(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (str(record.visit.date), str(record.visit.id)))


def first_visits(records: Iterable[Record]) -> list[Record]:
    """Each person's earliest visit."""
    first: dict[str, Record] = {}
    for record in by_date(records):
        first.setdefault(record.person, record)
    return list(first.values())
