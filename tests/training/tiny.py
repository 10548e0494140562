"""A cohort of invented people, and a configuration small enough to train every stage in seconds."""

import sys

import numpy as np

import emad
from emad.anatomy.norms import Norms
from emad.anatomy.windows import BRAIN_GRID, SLAB_SHAPE
from emad.cohorts.records import write_records
from emad.cohorts.simulate import simulated
from emad.model.folder import ModelFolder

SCHEDULE = (
    "schedule = { steps = 4, batch = 4, parts = 2, learning_rate = 0.01, warm_up_steps = 1, checkpoint_steps = 2 }"
)
CONFIG = f"""
[data]
cohorts = ["cohort.jsonl"]
held_out_fold = 0
[network]
image_encoder = {{ patch = [5, 14, 16], width = 32, layers = 2 }}
text_encoder = {{ width = 32, layers = 2 }}
decoder = {{ width = 32, layers = 1 }}
[pretrain]
queue = 6
volumes.{SCHEDULE}
{SCHEDULE}
[estimator]
{SCHEDULE}
[language]
validation_cases = 0
{SCHEDULE.replace("steps = 4", "steps = 60")}  # enough for a report to end
[grounder]
annotated = 8
network = {{ width = 32, layers = 1 }}
{SCHEDULE}
[sft]
real_share = 0.1
drafts = 4
max_tokens = 20
{SCHEDULE}
[grpo]
max_tokens = 150
group = 4
temperature = 1
updates = 2
lora = true
labelled = 2
stage_weight = 0.01
validation_cases = 2
clip = 0.05  # four small steps seldom move a probability by the usual fifth
rewards = {{ consistency = 0, brevity = 1 }}
{SCHEDULE.replace("0.01", "0.002")}
"""
STAGES = ["norms", "pretrain", "estimator", "calibration", "language", "grounder", "sft", "grpo"]


def brevity(draft, case):
    """A user's reward, and the only one that an untrained decoder can earn any of."""
    return 1 - len(draft) / 500


def write_cohort(data):
    random, norms = np.random.default_rng(0), ModelFolder.open().read("norms", Norms)
    for number in range(3):
        views = {"slab": SLAB_SHAPE, "brain": BRAIN_GRID.shape}
        np.savez(data / f"{number}.npz", **{n: random.integers(255, size=s, dtype=np.uint8) for n, s in views.items()})
    records = [simulated(f"p{number}", norms, random, {"person", "tests", "rating", "scan"}) for number in range(240)]
    real = [{"simulated": False, "fold": n % 3, "images": data / f"{n % 3}.npz"} for n in range(len(records))]
    write_records([r.model_copy(update=own) for r, own in zip(records, real, strict=True)], data / "cohort.jsonl")
    (data / "tiny.toml").write_text(CONFIG)
    return data


def train(data, out, stages=STAGES):
    return emad.train(data / "tiny.toml", data, out, stages, rewards={"brevity": brevity})


if __name__ == "__main__":
    from pathlib import Path

    train(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
