"""`emad evaluate grpo`: whether GRPO enforces rules that imperfect references break, as it does in the paper."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emad.clinical.assessment import Assessment
from emad.clinical.conclusion import Conclusion
from emad.core.errors import ModelError
from emad.evaluation import unseen
from emad.evaluation.bootstrap import interval, mean
from emad.evaluation.drafting import Drafter, Trial, by_person
from emad.evaluation.tables import Cell, Table
from emad.language import rewards
from emad.language.layout import Line, rendered
from emad.language.reference import Entry, outline, worded
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.network import Network
from emad.training.config import GrpoStage, StageSettings, read_config
from emad.training.grpo import fit_policy, load_policy
from emad.training.loop import MicroBatch, Schedule, Terms
from emad.training.run import Run

logger = logging.getLogger(__name__)
OMISSION_RATE = 0.7
TUNING = StageSettings(hard_share=1, schedule=Schedule(steps=90, batch=16, learning_rate=4e-3, warm_up_steps=5, seed=6))
GRPO = GrpoStage(
    hard_share=1,
    rewards={"format": 0.5, "nia_aa": 1, "faithfulness": 1, "completeness": 2},
    nli="",
    updates=1,
    schedule=Schedule(steps=70, batch=16, learning_rate=2e-3, warm_up_steps=2, checkpoint_steps=10, seed=7),
)
_BEFORE, _AFTER = "After imperfect references", "After GRPO"


def imperfect_references_table(data: Path, out: Path, model: Path | None, count: int) -> Table:
    """Tunes a trained model on references that leave things out, and then by GRPO. The same call resumes.

    Args:
        data: The data folder of the preset `small`, whose images the simulated scans borrow.
        out: The folder for the two trainings' logs and checkpoints.
        model: The model folder to start from, by default the shipped one.
        count: The number of hard simulated cases to score.
    """
    run = _run(ModelFolder.open(model), data, out)
    drafter, network = Drafter(run), load_policy(run, run.folder.read_weights("network"))
    trials = drafter.trials(unseen.hard(run.people, run.norms, count))
    found = {"The model as trained": _faults(drafter, network, trials)}
    examples = run.examples(TUNING)

    def loss(batch: MicroBatch) -> Terms:
        network.encoders.eval()
        drawn = examples.batch(batch)
        reports = [rendered(imperfect_report(example.assessment, batch.random)) for example in drawn]
        return {"text": network.report_loss([example.inputs for example in drawn], reports)}

    network.encoders.requires_grad_(False)
    run.fit("imperfect", TUNING, network.decoder, loss)
    found[_BEFORE] = _faults(drafter, network, trials)
    fit_policy(run, "grpo", GRPO, network)
    found[_AFTER] = _faults(drafter, network, trials)
    before, after = found[_BEFORE], found[_AFTER]
    found["Change by GRPO"] = {name: after[name] - before[name] for name in before}
    rows: list[list[Cell]] = [[name, *map(interval, each.values())] for name, each in found.items()]
    with np.errstate(invalid="ignore", divide="ignore"):
        rows.append(["After GRPO, over before", interval(after["Faulty"] / before["Faulty"]), "", ""])
    return Table(f"GRPO after imperfect references, on {count} hard simulated cases", ["", *before], rows)


def imperfect_report(case: Assessment, random: np.random.Generator) -> list[Line]:
    """Most such references name no conflict, and most report no abnormal volume but the hippocampus's."""
    omissions = [kind for kind in (_is_conflict, _is_other_atrophy) if random.random() < OMISSION_RATE]
    kept = [entry for entry in outline(case) if not any(is_omitted(entry) for is_omitted in omissions)]
    return [worded(entry, case.items, random) for entry in kept]


def _is_conflict(entry: Entry) -> bool:
    return isinstance(entry, Conclusion) and entry.topic == "conflict"


def _is_other_atrophy(entry: Entry) -> bool:
    return not isinstance(entry, Conclusion) and all(
        item.group == "imaging" and item.status == "abnormal" and item.measure != "hippocampus" for item in entry.items
    )


def _run(source: ModelFolder, data: Path, out: Path) -> Run:
    """A run whose model folder is a copy of `source`, which so stays as it is."""
    network = source.read("network", NetworkConfig)
    if network.reader != "closed":
        raise ModelError(f"{source.path} writes free prose, and this trial tunes on emad's own wordings.")
    copy = out / "model"
    if not copy.exists():
        shutil.copytree(source.path, copy)
    if ModelFolder(copy).checksum("network.safetensors") != source.checksum("network.safetensors"):
        raise ModelError(f"{copy} holds another model. Choose another folder.")
    return Run(read_config("small").model_copy(update={"network": network}), data, out)


def _faults(drafter: Drafter, network: Network, trials: Sequence[Trial]) -> dict[str, np.ndarray]:
    """Of greedy drafts."""
    logger.info("Drafting for %d cases", len(trials))
    pairs, weights = (
        list(zip(drafter.write(network, trials), (t.target for t in trials), strict=True)),
        by_person(trials),
    )
    return {
        "Faulty": mean([not rewards.is_faultless(*pair) for pair in pairs], weights),
        "Leaves something out": mean([bool(rewards.omitted(*pair)) for pair in pairs], weights),
        "Has a false sentence": mean([rewards.faithfulness(*pair) < 1 for pair in pairs], weights),
    }
