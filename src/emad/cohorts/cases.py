"""Training examples from records: the case, its target and its reference report; and a file of simulated ones.

The library's `write_simulated` writes that file.

A reference is the cohort's own report, or else one by rule. Both follow from a `target`, which holds only the evidence
that the decoder is shown, and both earn every rule's reward.
"""

from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path

import numpy as np

from emad.anatomy.norms import Norms
from emad.anatomy.rating import Doubts
from emad.case import Case, evidence_of
from emad.clinical.assessment import Assessment
from emad.clinical.carrying import with_earlier_visits
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.reported_stage import StageChoice, choosable_stages
from emad.cohorts.records import Record, ReportSentence, write_records
from emad.cohorts.simulate import every_combination
from emad.cohorts.simulated_values import drawn_doubts
from emad.core.report import STAGES
from emad.language.rewards import omitted, true_sentences
from emad.language.write.draft import Fact, Line, completed, reader_named, reference_draft, rendered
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


def target_of(record: Record, shown: Case, network: NetworkConfig) -> Assessment:
    """What the decoder should conclude from the evidence that it is shown.

    A label settles the stage only among those that a report could choose. Otherwise the criteria's conclusion stands,
    with the stage nearest the label as the likeliest.
    """
    found = Assessment.of(shown.evidence, shown.framework)
    stages, allowed = list(compress(STAGES, truth_of(record))), found.staging.allowed
    if network.target == "label" and len(stages) == 1 and stages[0] in choosable_stages(found.items, found.staging):
        return replace(found, choice=StageChoice(stages[0]))
    if not stages or len(allowed) < 2:
        return found
    nearest = min(allowed, key=lambda stage: abs(STAGES.index(stage) - STAGES.index(stages[0])))
    return replace(found, choice=StageChoice("Undetermined", {nearest: 1.0}))


def truth_of(record: Record) -> list[bool]:
    """For each stage, whether the record's label admits it."""
    return [stage == record.label or (record.label == "Impaired" and stage != "CN") for stage in STAGES]


def reference_of(record: Record, target: Assessment, network: NetworkConfig) -> list[Line]:
    """Of a written report, the sentences that the rewards pay. What they leave unsaid is written by rule."""
    by_rule = _by_rule(target, network)
    if not record.report and not network.short_references:
        return list(by_rule.values())
    own = paid_sentences(record, target, network)
    unsaid = omitted(rendered(own), target, reader_named(network.reader))
    stage = [by_rule[fact] for fact in target.on("stage") if fact in unsaid]  # it opens the Diagnosis
    return stage + own + [line for fact, line in by_rule.items() if fact in unsaid and line not in stage]


def paid_sentences(record: Record, target: Assessment, network: NetworkConfig) -> list[Line]:
    """Any other sentence would teach the decoder to guess at what it is not shown, or to say what is false."""
    paid: list[Line] = []
    for sentence in record.report or ():
        line = Line(sentence.section, sentence.text, sentence.evidence or ())
        if sum(true_sentences(rendered([*paid, line]), target, reader_named(network.reader))) > len(paid):
            paid.append(line)
    return paid


def annotated_sentences(record: Record, target: Assessment, network: NetworkConfig) -> list[Line]:
    """For the grounder: the written sentences that are labelled with shown evidence or none, or else the rules'."""
    labelled = [Line(s.section, s.text, s.evidence) for s in record.report or () if s.evidence is not None]
    shown = [line for line in labelled if target.items.keys() >= set(line.evidence)]
    return shown or list(_by_rule(target, network).values())


def _by_rule(target: Assessment, network: NetworkConfig) -> dict[Fact, Line]:
    """Free prose has ordinary numbers in place of placeholders."""
    lines = reference_draft(target)
    if network.reader == "closed":
        return lines
    return {fact: replace(line, text=completed(line.text, target)) for fact, line in lines.items()}


def write_simulated(out: str | Path, count: int = 2048, seed: int = 0, model: str | Path | None = None) -> None:
    """Write a cohort file of simulated cases, each with its reference report.

    Args:
        out: The cohort file to write. It must not exist.
        count: The number of cases. 2048 cover every combination of present and absent kinds of data.
        seed: The same seed gives the same cases.
        model: The model folder whose norms and measures the cases follow, in place of the shipped one.
    """
    folder = ModelFolder.open(None if model is None else Path(model))
    norms, network = folder.read("norms", Norms), folder.read("network", NetworkConfig)

    def with_report(record: Record) -> Record:
        case = replace(case_of(record, norms).shown(network), framework=record.criteria)
        lines = reference_draft(target_of(record, case, network)).values()
        report = tuple(ReportSentence(**asdict(line)) for line in lines)
        return record.model_copy(update={"report": report})

    write_records(map(with_report, every_combination(count, norms, seed)), Path(out))
