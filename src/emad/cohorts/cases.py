"""Records to cases, and to the reference reports that they are trained towards."""

from pathlib import Path

import numpy as np

from emad.anatomy.norms import Norms
from emad.case import Case, evidence_of
from emad.clinical.assessment import Assessment
from emad.clinical.change import changes, years_between
from emad.clinical.cutoffs import Cutoffs
from emad.cohorts.records import Record, write_records
from emad.cohorts.simulate import every_combination
from emad.core.report import STAGES
from emad.model.folder import ModelFolder
from emad.model.network import NetworkConfig
from emad.narrative.layout import Line
from emad.narrative.reference import reference_report


def case_of(record: Record, norms: Norms, slab: np.ndarray | None = None) -> Case:
    cutoffs = Cutoffs.with_defaults(record.cutoffs)
    evidence = evidence_of(record.visit, record.volumes_ml, record.sides_known, cutoffs, norms)
    if prior := record.prior:
        before = evidence_of(prior.visit, prior.volumes_ml, prior.sides_known, cutoffs, norms)
        evidence += changes(before, evidence, years_between(prior.visit.date, record.visit.date))
    return Case(record.visit, tuple(evidence), record.criteria, slab)


def reference_of(record: Record, case: Case, age_is_trained: bool, random: np.random.Generator) -> list[Line]:
    """The record's own report, or one by rule whose stage is the allowed one nearest to the label."""
    if record.report is not None:
        return list(record.report)
    place = STAGES.index("MCI" if record.label == "Impaired" else record.label or "CN")
    nearness = {stage: -float(abs(index - place)) for index, stage in enumerate(STAGES)}
    return reference_report(Assessment.of(case.evidence, case.framework, nearness if age_is_trained else None), random)


def write_simulated(out: Path, count: int = 2048, seed: int = 0, model: Path | None = None) -> None:
    """A cohort file of simulated cases with their references, on the scale and for the ages of a model folder."""
    folder, random = ModelFolder.open(model), np.random.default_rng(seed)
    norms, network = folder.read("norms", Norms), folder.read("network", NetworkConfig)

    def with_report(record: Record) -> Record:
        lines = reference_of(record, case_of(record, norms), network.knows_age(record.visit.age), random)
        return record.model_copy(update={"report": tuple(lines)})

    write_records(map(with_report, every_combination(count, norms, seed)), out)
