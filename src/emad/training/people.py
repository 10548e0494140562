"""The real people of a configuration: the records and images of its cohorts, by fold, study and visit."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from emad.anatomy.scaling import Scaling
from emad.cohorts.open_data import read_brainlat, read_csf_cohort, read_oasis1
from emad.cohorts.records import Record, read_records
from emad.core.checksum import checksum
from emad.core.report import STAGES
from emad.model.config import NetworkConfig
from emad.training.config import Config

_NEAR_IMAGES = 5  # on either side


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
