"""The norms on healthy people left out of them: who is flagged, also with a lobe thinned; and against NOMIS's."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, product
from pathlib import Path

import numpy as np

from emad.anatomy.intensity import fluid_brightness
from emad.anatomy.measure import measure
from emad.anatomy.norms import Norms, Volumes, is_lobe
from emad.anatomy.painting import thinned_cortex
from emad.anatomy.rating import Doubts, imaging_evidence
from emad.anatomy.segmenters import Segmenters
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import LOBES, REGIONS
from emad.cohorts.labelled_scans import (
    WHITE_MATTER,
    IxiPerson,
    LabelledScan,
    labelled_ixi_scan,
    manual_scans,
    read_ixi,
    study_rows,
)
from emad.cohorts.open_data import read_oasis1
from emad.cohorts.records import Record
from emad.core.evidence import Evidence
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.evaluation.result_table import Table, count_of
from emad.training.norms import norms_of, scaling_of

logger = logging.getLogger(__name__)
FOLDS = 5
SHARE_LOST = 0.2  # of a thinned lobe
_GROUPS = _OLDER, _YOUNGER, _OASIS = "IXI at 2 mm, aged 55 or over", "IXI at 2 mm, under 55", "OASIS-1 at 1 mm"
# Whose lobes are thinned, how many (eight take each lobe of each side once), and whether the loss is counted in voxels.
_PAINTINGS = ((_OASIS, 16, False), (_OLDER, 16, False), (_OASIS, 8, True))


@dataclass(frozen=True)
class Person:
    name: str
    group: str
    scan: LabelledScan
    visit: Visit
    volumes: Volumes
    doubts: Doubts

    def evidence(self, norms: Norms) -> list[Evidence]:
        return imaging_evidence(self.volumes, True, self.visit, norms, self.doubts)


def healthy(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    """In each fold, a fifth of the scanned people are left out of both scalings, the curves and their spread."""
    oasis, of_ixi = read_oasis1(data / "oasis1", with_slabs=False), read_ixi(data / "ixi")
    people = []
    for name, group, scan, visit in _healthy_scans(data, oasis, of_ixi):
        logger.info("Measuring %s", name)
        measured = measure(scan.scan(), segmenters)
        people.append(Person(name, group, scan, visit, measured.volumes, measured.doubts))
    trusted = {person.name: person.volumes for person in people if not person.doubts}

    def norms_without(left_out: Sequence[str]) -> Norms:
        gone = {oasis[name].person for name in left_out if name in oasis}
        kept = {name: session for name, session in oasis.items() if session.person not in gone}
        scaling = scaling_of(kept, trusted)
        others = {name: person for name, person in of_ixi.items() if name not in left_out}
        return norms_of((session.rescaled(scaling) for session in kept.values()), others, trusted, "")

    norms: dict[str, Norms] = {}  # for each person, those of the other folds
    for fold in range(FOLDS):
        left_out = [person.name for person in people[fold::FOLDS]]
        norms |= dict.fromkeys(left_out, norms_without(left_out))
    groups = {group: [person for person in people if person.group == group] for group in _GROUPS}
    rows = []
    for group, members in groups.items():
        evidence = [person.evidence(norms[person.name]) for person in members]
        rows.append([f"{group} ({len(members)})", *_flagged(evidence), _lobes_flagged(evidence)])
    of_all = norms_without([])
    by_ixi = norms_of([], of_ixi, trusted, "").model_copy(update={"ages": of_all.ages})
    evidence = [person.evidence(by_ixi) for person in groups[_OASIS]]
    rows.append([f"OASIS-1, by norms of IXI alone ({len(evidence)})", "", "", _lobes_flagged(evidence)])
    header = ["People", "N positive", "Anything abnormal", "A lobe abnormal or borderline"]
    yield Table("Healthy people, left out of the norms", header, rows)
    yield _against_nomis(data / "nomis", of_all)
    if segmenters.cortex:
        yield _thinned_lobes(groups, norms, segmenters)


def _healthy_scans(
    data: Path, oasis: Mapping[str, Record], of_ixi: Mapping[str, IxiPerson]
) -> Iterator[tuple[str, str, LabelledScan, Visit]]:
    """Each with its name and its group."""
    for name, person in of_ixi.items():
        if person.scan:
            visit = Visit.model_validate({"age": person.age, "sex": person.sex})
            yield name, _OLDER if person.age >= 55 else _YOUNGER, labelled_ixi_scan(person.scan), visit
    for scan in manual_scans(data / "manual_labels"):
        name = str(scan.session)
        if name.endswith("MR1") and oasis[name].label in (None, "CN"):
            yield name, _OASIS, scan, oasis[name].visit


def _flagged(people: list[list[Evidence]]) -> tuple[str, str]:
    """N positive, and anything abnormal, of those whose hippocampi were rated, so that doubt cannot lower the share."""
    rated = [items for items in people if all(item.percentile for item in items if item.marker == "N")]
    abnormal = [[item for item in items if item.status == "abnormal"] for items in rated]
    is_injured = [any(item.marker == "N" or is_lobe(item.id) for item in items) for items in abnormal]
    return count_of(is_injured), count_of([bool(items) for items in abnormal])


def _lobes_flagged(people: list[list[Evidence]]) -> str:
    """Of those with a rated lobe."""
    statuses = [{item.status for item in items if is_lobe(item.id) and item.percentile} for items in people]
    return count_of(["abnormal" in own or "borderline" in own for own in statuses if own])


def _against_nomis(folder: Path, norms: Norms) -> Table:
    """NOMIS is for FreeSurfer 6, so only the change with age and the relative spread can be compared."""
    published = {row["measure"]: row for row in study_rows(folder / "coefficients.csv") if row["table"] == "aseg"}
    mean_age = float((folder / "meanage.csv").read_text(encoding="utf-8"))
    expected = {  # by side and age: the mean and the spread of the log volume
        "emad": [[norms.expected(f"hippocampus_{side}", age, None, 1500) for age in (60, 80)] for side in SIDES],
        "NOMIS": [[_nomis(published[f"{side}-hippocampus"], age - mean_age) for age in (60, 80)] for side in SIDES],
    }
    rows = []
    for name, sides in expected.items():
        (at_60, _), (at_80, spread) = np.mean(sides, 0)
        rows.append([name, f"{np.expm1(at_80 - at_60):+.0%}", f"{spread:.0%}"])
    return Table("The hippocampus's norms against published ones", ["Norms", "From 60 to 80", "Spread at 80"], rows)


def _nomis(row: Mapping[str, str], centred_age: float) -> tuple[float, float]:
    """Halfway between the sexes, and with all else at its reference."""
    terms = {"intercept": 1, "age": centred_age, "age2": centred_age**2, "age3": centred_age**3}
    terms |= {"sex_m": 0.5, "age_x_sex_m": 0.5 * centred_age}
    mean = sum(float(row[name] or 0) * value for name, value in terms.items())
    return np.log(mean), float(row["mse"]) ** 0.5 / mean


def _thinned_lobes(groups: Mapping[str, list[Person]], norms: Mapping[str, Norms], segmenters: Segmenters) -> Table:
    """One lobe of each person's reference labels is thinned. Recovery is the measured share lost over the painted."""
    rows = []
    for group, count, by_voxels in _PAINTINGS:
        recovered, flagged = [], 0
        for person, (lobe, side) in zip(groups[group][:count], cycle(product(LOBES, SIDES))):
            logger.info("Thinning the %s %s of %s", side, lobe, person.name)
            target, image, truth = f"{lobe}_{side}", person.scan.scan().volume, person.scan.truth()
            cortex, white = np.isin(truth.voxels, REGIONS[target]), np.isin(truth.voxels, list(WHITE_MATTER))
            thinned = thinned_cortex(image, cortex, white, fluid_brightness(image, truth), SHARE_LOST, by_voxels)
            after = measure(Scan(thinned), segmenters)
            recovered.append((1 - after.volumes[target] / person.volumes[target]) / SHARE_LOST)
            evidence = replace(person, volumes=after.volumes, doubts=after.doubts).evidence(norms[person.name])
            flagged += any(item.id == target and item.status == "abnormal" for item in evidence)
        figures = [f"{np.mean(recovered):.0%}", f"{min(recovered):.0%}", str(flagged)]
        rows.append([f"{group} ({count})", "the label's voxels" if by_voxels else "grey matter", *figures])
    header = ["People", "A share of", "Recovered", "Worst", "That lobe is abnormal"]
    return Table(f"A loss of {SHARE_LOST:.0%} painted into one lobe", header, rows)
