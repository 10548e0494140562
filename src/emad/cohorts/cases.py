"""Records to cases, and to the reference reports that they are trained towards."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from emad.anatomy.norms import Norms
from emad.anatomy.rating import Doubts
from emad.case import Case, evidence_of
from emad.clinical.assessment import Assessment
from emad.clinical.carrying import with_earlier_visits
from emad.clinical.choice import Opinion, StageChoice
from emad.clinical.cutoffs import Cutoffs
from emad.cohorts.records import Record, ReportSentence, write_records
from emad.cohorts.simulate import every_combination
from emad.cohorts.simulated_scans import drawn_doubts
from emad.core.report import STAGES, Stage
from emad.language.prompt import is_model_input
from emad.language.reference import reference_report
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder

_WITH_UNREAD_CELLS = 0.05


def case_of(record: Record, norms: Norms, image: np.ndarray | None = None, doubts: Doubts | None = None) -> Case:
    cutoffs = Cutoffs.with_defaults(record.cutoffs)
    evidence = evidence_of(record.visit, record.volumes_ml, record.sides_known, cutoffs, norms, doubts)
    if (prior := record.prior) is None:
        return Case(record.visit, tuple(evidence), record.criteria, image)
    before = evidence_of(prior.visit, prior.volumes_ml, prior.sides_known, cutoffs, norms)
    history = (Assessment.of(before, record.criteria, date=prior.visit.date).as_earlier_visit(),)
    known = with_earlier_visits(evidence, history, record.visit.date)
    return Case(record.visit, known, record.criteria, image, history)


def case_with_mishaps(record: Record, norms: Norms, image: np.ndarray | None, random: np.random.Generator) -> Case:
    """A simulated case that may have what a cohort file cannot hold: volumes in doubt, or cells that were not read."""
    case = case_of(record, norms, image, drawn_doubts(record.volumes_ml or {}, random))
    if random.random() < _WITH_UNREAD_CELLS:
        return replace(case, visit=case.visit.model_copy(update={"unread": ("Comments",)}))
    return case


def shown_to_networks(case: Case) -> Case:
    """Without other visits and a user's own markers. In a report, sentences on those are written by rule."""
    return replace(case, evidence=tuple(filter(is_model_input, case.evidence)), history=())


def target_of(
    record: Record, shown: Case, network: NetworkConfig, plausible: tuple[Stage, ...] | None = None
) -> Assessment:
    """What the decoder should conclude. One that is not told the estimate must give the label, whatever the scores."""
    found = assessment_of(record, shown, network.knows_age(record.visit.age), plausible)
    if network.reads_estimate or record.label is None or record.label == "Impaired":
        return found
    return replace(found, choice=StageChoice(record.label))


def truth_of(record: Record) -> list[bool]:
    """For each stage, whether the record's label admits it."""
    return [stage == record.label or (record.label == "Impaired" and stage != "CN") for stage in STAGES]


def assessment_of(
    record: Record, case: Case, age_is_trained: bool, plausible: tuple[Stage, ...] | None = None
) -> Assessment:
    """What a report on the record should conclude.

    The label stands in for the estimator. Each stage gets a weight that falls with its distance from the label:
    steeply, which is a firm estimate, or gently if several stages are `plausible`.
    """
    label_index = truth_of(record).index(True) if record.label else 0
    falloff = 2 if plausible and len(plausible) > 1 else 20
    weights = {stage: float(falloff) ** -abs(index - label_index) for index, stage in enumerate(STAGES)}
    opinion = Opinion(weights, plausible=plausible) if age_is_trained and record.label else None
    return Assessment.of(case.evidence, case.framework, opinion, case.visit.unread)


def write_simulated(out: str | Path, count: int = 2048, seed: int = 0, model: str | Path | None = None) -> None:
    """Write a cohort file of simulated cases, each with its reference report.

    Args:
        out: The cohort file to write. It must not exist.
        count: The number of cases. 2048 cover every combination of present and absent kinds of data.
        seed: The same seed gives the same cases.
        model: The model folder whose norms and trained ages the cases follow, in place of the shipped one.
    """
    folder, random = ModelFolder.open(None if model is None else Path(model)), np.random.default_rng(seed)
    norms, network = folder.read("norms", Norms), folder.read("network", NetworkConfig)

    def with_report(record: Record) -> Record:
        case = shown_to_networks(case_of(record, norms))
        assessment = assessment_of(record, case, network.knows_age(record.visit.age))
        report = tuple(ReportSentence(**asdict(line)) for line in reference_report(assessment, random))
        return record.model_copy(update={"report": report})

    write_records(map(with_report, every_combination(count, norms, seed)), Path(out))
