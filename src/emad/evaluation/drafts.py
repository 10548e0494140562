"""The raw decoder, before any check: without GRPO, with each reward added in turn, and under each framework."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emad.case import Case
from emad.cohorts.cases import truth_of
from emad.cohorts.records import Record
from emad.core.report import STAGES
from emad.evaluation import unseen
from emad.evaluation.bootstrap import interval, mean
from emad.evaluation.drafting import AFTER, BEFORE, Drafter, Trial, by_person
from emad.evaluation.tables import Cell, Table
from emad.language import rewards
from emad.language.claims import Reader
from emad.language.layout import rendered
from emad.model.network import Network
from emad.training.consistency import Consistency
from emad.training.grpo import built_in_rewards, fit_policy, load_policy

logger = logging.getLogger(__name__)
Metrics = dict[str, np.ndarray]  # each has a value for the sample itself, and then one for each bootstrap resample
_HELD_OUT, _HARD = "held-out people", "hard simulated cases"


def draft_tables(drafter: Drafter, out: Path, count: int, judge_name: str, ablations: bool) -> Iterator[Table]:
    """A decoder that has learnt from no simulated case is tested on none, and under its cohort's criteria alone."""
    run, judge = drafter.run, Consistency(judge_name, drafter.reader)
    hard = unseen.hard(run.people, run.norms, count) if run.config.language or run.config.sft.real_share < 1 else []
    trials = {_HELD_OUT: drafter.held_out} | ({_HARD: drafter.trials(hard)} if hard else {})
    found: dict[str, dict[str, Metrics]] = {name: {} for name in trials}
    for policy, network in _policies(drafter, ablations):
        for name, own in trials.items():
            logger.info("Scoring drafts of %s: %s", name, policy)
            is_kept = name == _HELD_OUT and policy in (BEFORE, AFTER)
            drafts = drafter.held_out_drafts(policy) if is_kept else drafter.write(network, own)
            sampled = faulty(drafter.write(network, own, sampled=True), own, drafter.reader)
            found[name][policy] = _metrics(drafts, own, judge) | {"Faulty when sampled": mean(sampled, by_person(own))}
    for name, own in trials.items():
        staged = sum(trial.target.stage != "Undetermined" for trial in own)
        title = f"The raw decoder on {len(own)} {name}; entailment and the label are of the {staged} with a stage"
        yield Table(title, ["", *found[name][BEFORE]], [*_rows(found[name]), _reference_row(own, judge)])
    if hard:
        yield _frameworks(drafter, [*unseen.held_out(run)[: count // 2], *hard[: count // 2]], judge)
    _plot(found).savefig(out / "drafts.png", dpi=100)
    _save_drafts(drafter, out / "drafts.jsonl")


def faulty(drafts: Sequence[str], trials: Sequence[Trial], reader: Reader) -> list[bool]:
    return [not rewards.is_faultless(draft, trial.target, reader) for draft, trial in zip(drafts, trials, strict=True)]


def _policies(drafter: Drafter, ablations: bool) -> Iterator[tuple[str, Network]]:
    """The SFT policy, GRPO with the first reward, with the first two and so on, and the final policy."""
    yield BEFORE, drafter.policy(BEFORE)
    run, stage = drafter.run, drafter.run.config.grpo
    weights = [(name, weight) for name, weight in stage.rewards.items() if weight]
    for count in range(1, len(weights) if ablations else 0):
        name = weights[count - 1][0]
        if name not in built_in_rewards(run, stage):
            break  # a user's own function is not stored with the run
        network = load_policy(run, run.weights_of("sft", "network"))
        fit_policy(run, f"ablations/up-to-{name}", stage.model_copy(update={"rewards": dict(weights[:count])}), network)
        yield f"+ {name}", network
    yield AFTER, drafter.policy(AFTER)


def _metrics(drafts: Sequence[str], trials: Sequence[Trial], judge: Consistency) -> Metrics:
    weights, targets, reader = by_person(trials), [trial.target for trial in trials], judge.reader
    staged = np.array([target.stage != "Undetermined" for target in targets])
    are_true = [*map(partial(rewards.true_sentences, reader=reader), drafts, targets)]
    matches_label = [
        (stage := rewards.stated_stage(draft, reader)) in STAGES and truth_of(trial.record)[STAGES.index(stage)]
        for draft, trial in zip(drafts, trials, strict=True)
    ]
    paid = rewards.rewards_under(reader)

    def share_at_maximum(reward: rewards.Reward, among: np.ndarray | bool = True) -> np.ndarray:
        return mean([value == 1 for value in map(reward, drafts, targets)], weights, among)

    return {
        "Format valid": share_at_maximum(paid["format"]),
        "NIA-AA consistent": share_at_maximum(paid["nia_aa"]),
        "Entailed": share_at_maximum(judge, staged),
        "Faithful": share_at_maximum(paid["faithfulness"]),
        "Sentences true": weights @ [*map(sum, are_true)] / (weights @ [*map(len, are_true)]).clip(1),
        "Stage is the label": mean(matches_label, weights, staged),
        "Faulty": mean(faulty(drafts, trials, reader), weights),
    }


def _rows(found: dict[str, Metrics]) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[name, *map(interval, each.values())] for name, each in found.items()]
    return [*rows, ["Change by GRPO", *(interval(found[AFTER][name] - each) for name, each in found[BEFORE].items())]]


def _reference_row(trials: Sequence[Trial], judge: Consistency) -> list[Cell]:
    """Of the cohort's own reports, if it has any."""
    own = [trial for trial in trials if trial.record.report]
    scored = own or trials
    found = _metrics([rendered(trial.reference) for trial in scored], scored, judge)
    return [f"The {len(own)} written references" if own else "The references", *map(interval, found.values()), ""]


def _frameworks(drafter: Drafter, pairs: Sequence[tuple[Record, Case]], judge: Consistency) -> Table:
    found = {}
    for framework in ("nia-aa-2018", "iwg-2"):
        trials = drafter.trials([(record, replace(case, framework=framework)) for record, case in pairs])
        found[framework] = _metrics(drafter.write(drafter.policy(AFTER), trials), trials, judge)
    header = ["Criteria", *(name.replace("NIA-AA", "Criteria") for name in found["iwg-2"])]
    rows: list[list[Cell]] = [[name, *map(interval, each.values())] for name, each in found.items()]
    return Table(f"NIA-AA against IWG-2, on the same {len(pairs)} cases", header, rows)


def _save_drafts(drafter: Drafter, path: Path) -> None:
    """So that the drafts behind the figures can be read."""
    columns = zip(drafter.held_out, drafter.held_out_drafts(BEFORE), drafter.held_out_drafts(AFTER), strict=True)
    rows = ({"id": t.record.visit.id, "label": t.record.label, "sft": sft, "grpo": grpo} for t, sft, grpo in columns)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")


def _plot(found: dict[str, dict[str, Metrics]]) -> Figure:
    figure = Figure((5 * len(found), 3.4), layout="constrained")
    for axes, (title, policies) in zip(
        figure.subplots(1, len(found), sharex=True, squeeze=False)[0], found.items(), strict=True
    ):
        for shift, (column, marker) in enumerate((("Faulty", "o"), ("Faulty when sampled", "s"))):
            rates = [interval(each[column]) for each in policies.values()]
            places = np.arange(len(rates)) + 0.2 * shift - 0.1
            axes.hlines(places, [each.low for each in rates], [each.high for each in rates], f"C{shift}")
            axes.plot([each.value for each in rates], places, marker, label=column)
        axes.set(title=title, xlabel="share of drafts", yticks=range(len(policies)), yticklabels=[*policies])
        axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
