"""The paper's classification tables for the decoder's own diagnosis, before and after GRPO."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from emad.clinical.conclusion import Conclusion
from emad.cohorts.cases import truth_of
from emad.core.report import STAGES
from emad.evaluation.bootstrap import interval
from emad.evaluation.classification import classification_metrics
from emad.evaluation.diagnosis import TASKS
from emad.evaluation.drafting import AFTER, BEFORE, Drafter, Trial, by_person, prompts_in_batches
from emad.evaluation.tables import Cell, Table
from emad.language.conclusions import plain_wording
from emad.language.rewards import stated_stage
from emad.model.network import Network
from emad.training.loop import accelerator

_COLUMNS = ("AUC", "Accuracy", "Balanced accuracy", "Sensitivity", "Specificity", "Macro-F1")


def decoder_diagnosis_tables(drafter: Drafter) -> Iterator[Table]:
    """On the held-out fold. A decoder that is told the estimate has no diagnosis of its own, and gets no table."""
    config = drafter.run.config
    if config.network.reads_estimate or config.data.held_out_fold is None:
        return
    trials, labels = drafter.held_out, np.array([truth_of(trial.record) for trial in drafter.held_out])
    stated, probabilities = {}, {}
    for policy in (BEFORE, AFTER):
        drafts = drafter.held_out_drafts(policy)
        stated[policy] = [stated_stage(draft, drafter.reader) for draft in drafts]
        probabilities[policy] = stage_probabilities(drafter.policy(policy), trials, drafts)
    for title, classes in TASKS.items():
        within = labels @ classes.T == labels.sum(1, keepdims=True)
        rows = within.any(1).nonzero()[0]
        truth = within[rows].argmax(1)
        if len(set(truth)) < len(classes):
            continue
        found, weights = {}, by_person([trials[row] for row in rows])
        for policy in (BEFORE, AFTER):
            by_class = (probabilities[policy][rows] @ classes.T).clip(1e-9)
            predicted = predicted_classes([stated[policy][row] for row in rows], truth, classes)
            found[policy] = classification_metrics(by_class / by_class.sum(1, keepdims=True), predicted, truth, weights)
        found["Change by GRPO"] = {name: found[AFTER][name] - found[BEFORE][name] for name in _COLUMNS}
        cells: list[list[Cell]] = [[name, *(interval(each[c]) for c in _COLUMNS)] for name, each in found.items()]
        yield Table(f"The decoder's own diagnosis: {title}, {len(rows)} held-out people", ["", *_COLUMNS], cells)


def predicted_classes(stated: Sequence[str | None], truth: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The class of each draft's stage. A draft that states none of the task's classes counts as wrong."""
    class_of: dict[str | None, int] = {STAGES[stage]: number for number, stage in zip(*classes.nonzero(), strict=True)}
    wrong = np.where(truth == 0, 1, 0)
    return np.array([class_of.get(stage, other) for stage, other in zip(stated, wrong, strict=True)])


@torch.no_grad()
def stage_probabilities(network: Network, trials: Sequence[Trial], drafts: Sequence[str]) -> np.ndarray:
    """(N, 3), for the AUC: how likely each stage's name is to follow the draft's Reasoning and one fixed opening."""
    decoder = network.decoder
    sentences = [decoder.tokens(plain_wording(Conclusion("stage", "consistent", stage=each), {})) for each in STAGES]
    fork = next(place for place, tokens in enumerate(zip(*sentences, strict=False)) if len(set(tokens)) > 1)
    opening, first_tokens = sentences[0][:fork], [sentence[fork] for sentence in sentences]
    logits = []
    with accelerator().autocast():
        prompts = (prompt for batch in prompts_in_batches(network, trials) for prompt in batch)
        for prompt, draft in zip(prompts, drafts, strict=True):
            text = f"{draft.partition('<Diagnosis>')[0]}<Diagnosis>\n"
            inputs = torch.cat([prompt, decoder.embed(decoder.tokens(text) + opening)])[None]
            is_last = torch.arange(inputs.shape[1], device=inputs.device) == inputs.shape[1] - 1
            logits.append(decoder.causal(inputs, scored=is_last[None])[0, first_tokens].float())
    return torch.stack(logits).softmax(1).cpu().numpy()
