"""The paper's classification tables for the decoder's own diagnosis, before and after GRPO."""

from collections.abc import Iterator, Sequence

import numpy as np

from emad.cohorts.cases import truth_of
from emad.core.report import STAGES, Stage
from emad.evaluation.bootstrap import interval
from emad.evaluation.classification import classification_metrics
from emad.evaluation.cross_validation import stage_probabilities
from emad.evaluation.diagnosis import TASKS
from emad.evaluation.drafting import AFTER, BEFORE, Drafter, by_person
from emad.evaluation.tables import Cell, Table
from emad.language.claims import Reader
from emad.language.draft import stated

_COLUMNS = ("AUC", "Accuracy", "Balanced accuracy", "Sensitivity", "Specificity", "Macro-F1")


def decoder_diagnosis_tables(drafter: Drafter) -> Iterator[Table]:
    """On the held-out fold. A decoder that has learnt no real label is scored on every fold, beside the estimator."""
    config = drafter.run.config
    if config.estimator_reads_decoder or config.data.held_out_fold is None:
        return
    trials, labels = drafter.held_out, np.array([truth_of(trial.record) for trial in drafter.held_out])
    named, probabilities = {}, {}
    for policy in (BEFORE, AFTER):
        drafts = drafter.held_out_drafts(policy)
        named[policy] = [stated_stage(draft, drafter.reader) for draft in drafts]
        probabilities[policy] = stage_probabilities(drafter.policy(policy), [trial.case for trial in trials])
    for title, classes in TASKS.items():
        within = labels @ classes.T == labels.sum(1, keepdims=True)
        rows = within.any(1).nonzero()[0]
        truth = within[rows].argmax(1)
        if len(set(truth)) < len(classes):
            continue
        found, weights = {}, by_person([trials[row] for row in rows])
        for policy in (BEFORE, AFTER):
            by_class = (probabilities[policy][rows] @ classes.T).clip(1e-9)
            predicted = predicted_classes([named[policy][row] for row in rows], truth, classes)
            found[policy] = classification_metrics(by_class / by_class.sum(1, keepdims=True), predicted, truth, weights)
        found["Change by GRPO"] = {name: found[AFTER][name] - found[BEFORE][name] for name in _COLUMNS}
        cells: list[list[Cell]] = [[name, *(interval(each[c]) for c in _COLUMNS)] for name, each in found.items()]
        yield Table(f"The decoder's own diagnosis: {title}, {len(rows)} held-out people", ["", *_COLUMNS], cells)


def predicted_classes(stated: Sequence[str | None], truth: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The class of each draft's stage. A draft that states none of the task's classes counts as wrong."""
    class_of: dict[str | None, int] = {STAGES[stage]: number for number, stage in zip(*classes.nonzero(), strict=True)}
    wrong = np.where(truth == 0, 1, 0)
    return np.array([class_of.get(stage, other) for stage, other in zip(stated, wrong, strict=True)])


def stated_stage(draft: str, reader: Reader) -> Stage | None:
    """The one stage that a draft allows, or else the one that it names as the likeliest."""
    said = stated(draft, reader)
    return said.allowed[0] if said.allowed and len(said.allowed) == 1 else said.likeliest
