"""The ablation of GRPO: trains with each set of rewards and with more SFT, then scores, plots and saves the drafts."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emad.evaluation import unseen
from emad.evaluation.bootstrap import Metrics, mean, resamples, table_of
from emad.evaluation.paper.drafting import AFTER, BEFORE, Drafter, Trial
from emad.evaluation.result_table import Table
from emad.language import rewards
from emad.language.write.draft import rendered
from emad.model.network import Network
from emad.training.grpo import built_in_rewards, fit_policy
from emad.training.log import read_log
from emad.training.nli_reward import Consistency
from emad.training.policy import load_policy
from emad.training.run import Run
from emad.training.sft import fit_references

logger = logging.getLogger(__name__)
CONTROL, SECOND_SEED = "More SFT, for the same compute", "All rewards, second seed"
_FEWER_REWARDS = {"Format reward": ("format",), "Format and NIA-AA rewards": ("format", "nia_aa")}
_FOLDERS = {
    CONTROL: "ablations/more-sft",
    "Format reward": "ablations/format",
    "Format and NIA-AA rewards": "ablations/nia-aa",
    AFTER: "grpo",
    SECOND_SEED: "ablations/second-seed",
}
_DIFFERENCES = {"Change by GRPO": (AFTER, BEFORE), "GRPO minus more SFT": (AFTER, CONTROL)}


def draft_tables(drafter: Drafter, out: Path, count: int, judge_name: str, ablations: bool) -> Iterator[Table]:
    """A decoder that has learnt from no simulated case is tested on none."""
    run, judge = drafter.run, Consistency(judge_name, drafter.reader)
    trials = {"held-out visits": drafter.held_out}
    if run.config.language or run.config.sft.real_share < 1:
        trials["simulated cases, as a memory clinic has them"] = drafter.trials(unseen.typical(run, count))
        trials["hard simulated cases"] = drafter.trials(unseen.hard(run, count))
    found: dict[str, dict[str, Metrics]] = {name: {} for name in trials}
    for policy, network in _policies(drafter, ablations):
        for name, own in trials.items():
            logger.info("Scoring drafts of %s: %s", name, policy)
            is_kept = own is drafter.held_out and policy in drafter.policies
            drafts = drafter.held_out_drafts[policy] if is_kept else drafter.write(network, own)
            found[name][policy] = _metrics(drafts, own, judge)
    for name, own in trials.items():
        rows = found[name] | _references(own, judge)
        yield table_of(f"The raw decoder on {len(own)} {name}", rows, _DIFFERENCES)
    _curves(run).savefig(out / "drafts.png", dpi=100)
    _save_drafts(drafter, out / "drafts.jsonl")


def _policies(drafter: Drafter, ablations: bool) -> Iterator[tuple[str, Network]]:
    yield BEFORE, drafter.policies[BEFORE]
    run, stage = drafter.run, drafter.run.config.grpo
    if ablations and run.config.language and run.config.language.references:
        yield CONTROL, drafter.as_stored(more_sft(run))
    for name, kept in _FEWER_REWARDS.items() if ablations else ():
        fewer = {reward: stage.rewards.get(reward) or 1 for reward in kept}
        yield name, drafter.as_stored(fit_policy(run, _FOLDERS[name], stage.model_copy(update={"rewards": fewer})))
    yield AFTER, drafter.policies[AFTER]
    if ablations and stage.rewards.keys() <= built_in_rewards(run, stage).keys():  # a user's own are not stored
        schedule = stage.schedule.model_copy(update={"seed": stage.schedule.seed + 100})
        reseeded = fit_policy(run, _FOLDERS[SECOND_SEED], stage.model_copy(update={"schedule": schedule}))
        yield SECOND_SEED, drafter.as_stored(reseeded)


def more_sft(run: Run) -> Network:
    """From the SFT policy, on the same references, for the processor time that GRPO took."""
    stage, grpo = run.config.language, run.config.grpo.schedule
    assert stage is not None
    seconds = {name: sum(row["cpu seconds"] for row in read_log(run.out / name)) for name in ("language", "grpo")}
    steps = max(round(stage.schedule.steps * seconds["grpo"] / seconds["language"]), 1)
    checkpoints = max(steps * grpo.checkpoint_steps // grpo.steps, 1)  # so that both choose among as many
    schedule = stage.schedule.model_copy(update={"steps": steps, "checkpoint_steps": checkpoints})
    network = load_policy(run, run.weights_of("sft", "network"), lora=False)
    for name, weight in network.encoders.named_parameters():
        weight.requires_grad_(".stem." not in name)
    fit_references(run, _FOLDERS[CONTROL], stage.model_copy(update={"schedule": schedule}), network)
    return network


def _metrics(drafts: Sequence[str], trials: Sequence[Trial], judge: Consistency) -> Metrics:
    """Entailment is of the drafts that tell of scores and conclude for or against impairment."""
    weights = resamples([trial.record.person for trial in trials])  # the same for each policy, to pair differences
    targets, reader = [trial.target for trial in trials], judge.reader
    tests = {
        "Consistent": rewards.is_consistent,
        "Stage": rewards.category,
        "A/T/N and cause": rewards.biomarkers,
        "Findings": rewards.coverage,
        "Faultless": rewards.is_faultless,
    }
    passed = [[test(*pair, reader) == 1 for test in tests.values()] for pair in zip(drafts, targets, strict=True)]
    judge.judge_all(drafts)
    is_judged = np.array([judge.pair(draft) is not None for draft in drafts])
    return {
        "Format valid": mean([*map(rewards.format_reward, drafts, targets)], weights),
        **{name: mean(column, weights) for name, column in zip(tests, np.array(passed).T, strict=True)},
        "Entailed": mean([reward == 1 for reward in map(judge, drafts, targets)], weights, is_judged),
    }


def _references(trials: Sequence[Trial], judge: Consistency) -> dict[str, Metrics]:
    """A row for the cohort's own reports if it has any, or else for the rules'."""
    own = [trial for trial in trials if trial.record.report]
    name, scored = (f"The {len(own)} written references", own) if own else ("The references", trials)
    return {name: _metrics([rendered(trial.reference) for trial in scored], scored, judge)}


def _save_drafts(drafter: Drafter, path: Path) -> None:
    """Each held-out visit's reference and drafts, so that what is behind the figures can be read."""
    columns = zip(drafter.held_out, drafter.held_out_drafts[BEFORE], drafter.held_out_drafts[AFTER], strict=True)
    with path.open("w", encoding="utf-8") as file:
        for trial, sft, grpo in columns:
            record, reference = trial.record, rendered(trial.reference)
            row = {"id": record.visit.id, "person": record.person, "label": record.label, "stages": trial.target.stages}
            file.write(json.dumps(row | {"reference": reference, "sft": sft, "grpo": grpo}, ensure_ascii=False) + "\n")


def _curves(run: Run) -> Figure:
    """Consistency on the validation cases against processor time, in SFT and then in each arm."""
    figure = Figure((8, 3.8), layout="constrained")
    axes, start = figure.subplots(), (0.0, np.nan)
    for name, folder in {"SFT": "language" if run.config.language else "sft", **_FOLDERS}.items():
        rows = read_log(run.out / folder)
        minutes = start[0] + np.cumsum([row["cpu seconds"] for row in rows]) / 60
        points = [(at, 100 * row["validation"]) for at, row in zip(minutes, rows, strict=True) if "validation" in row]
        if points:
            axes.plot(*zip(start, *points, strict=True), marker=".", label=name)
        if points and name == "SFT":
            start = points[-1][0], max(share for _, share in points)
    axes.set(xlabel="minutes of one core", ylabel="validation cases consistent, %")
    if axes.lines:
        axes.legend()
    return figure
