"""Scores the decoder's own diagnosis before and after GRPO, and trains and scores its ablations of the modalities."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from emad.core.report import STAGES
from emad.evaluation.bootstrap import Metrics, classification_metrics, resamples, table_of
from emad.evaluation.paper.cross_validation import CLINICAL, stage_probabilities
from emad.evaluation.paper.diagnosis import TASKS, Task, write_predictions
from emad.evaluation.paper.drafting import AFTER, BEFORE, Drafter
from emad.evaluation.result_table import Table
from emad.language.write.draft import stated
from emad.training.sft import fit_references, network_for_sft

# The paper's ablation of the modalities: each row's folder, and what it withholds in training and in the test.
_MODALITIES = {
    "SFT on the clinical values alone": ("ablations/clinical", ("imaging",)),
    "SFT on the MRI alone": ("ablations/mri", CLINICAL),
}
_DECODER_COLUMNS = ("AUC", "Accuracy", "Balanced accuracy", "Sensitivity", "Specificity", "Macro-F1")


def decoder_diagnosis_tables(drafter: Drafter, out: Path, ablations: bool) -> Iterator[Table]:
    """On the held-out fold. A decoder that has learnt no real label is scored on every fold, beside the estimator."""
    config = drafter.run.config
    if config.estimator_reads_decoder or config.data.held_out_fold is None:
        return
    records, probabilities = [trial.record for trial in drafter.held_out], _decoder_probabilities(drafter, ablations)
    write_predictions(out / "decoder_predictions.csv", [(records, probabilities)])
    # Each row's probabilities, and the stages among which they choose.
    rows = {f"{name}: the likeliest stage": (each, np.ones_like(each)) for name, each in probabilities.items()}
    if set(config.data.label_defining).isdisjoint(set(config.network.measures) - set(config.network.withheld)):
        for policy in (BEFORE, AFTER):
            rows[policy] = probabilities[policy], _stated_stages(drafter, policy)
    for name in TASKS:
        task = Task(name, records)
        if task.has_every_class:
            found = {row: _decoder_metrics(task, *each) for row, each in rows.items()}
            title = f"The decoder's own diagnosis: {name}, {len(task.truth)} held-out visits"
            yield table_of(title, found, {"Change by GRPO": (AFTER, BEFORE)})


def _decoder_probabilities(drafter: Drafter, ablations: bool) -> dict[str, np.ndarray]:
    """(N, 3) for each policy."""
    run = drafter.run
    cases = [trial.case.without(*run.config.data.label_defining) for trial in drafter.held_out]
    found = {name: stage_probabilities(network, cases) for name, network in drafter.policies.items()}
    if ablations and any(record.volumes_ml for record in run.people.labelled):
        for name, (folder, withheld) in _MODALITIES.items():
            shown = run.config.network.model_copy(update={"withheld": (*run.config.network.withheld, *withheld)})
            ablated = replace(run, config=run.config.model_copy(update={"network": shown}))
            network = network_for_sft(run)
            fit_references(ablated, folder, run.config.sft, network)
            found[name] = stage_probabilities(drafter.as_stored(network), [case.without(*withheld) for case in cases])
    return found


def _stated_stages(drafter: Drafter, policy: str) -> np.ndarray:
    """(N, 3): the stages that each draft allows. "Undetermined" allows all, and a draft without a diagnosis none."""
    ranges = [stated(draft, drafter.reader).allowed for draft in drafter.held_out_drafts[policy]]
    return np.array([[each is not None and stage in (each or STAGES) for stage in STAGES] for each in ranges])


def _decoder_metrics(task: Task, by_stage: np.ndarray, allowed: np.ndarray) -> Metrics:
    """It predicts the likeliest class that is allowed. A draft that allows none of the classes counts as wrong."""
    by_class, wrong = task.by_class(by_stage.clip(1e-9) * allowed), np.where(task.truth == 0, 1, 0)
    predicted = np.where(by_class.any(1), by_class.argmax(1), wrong)
    found = classification_metrics(task.probabilities(by_stage, 1e-9), predicted, task.truth, resamples(task.persons))
    return {name: found[name] for name in _DECODER_COLUMNS}
