"""`emad evaluate anatomy`: every figure comes from the same `measure` as a user's report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from emad.anatomy.segmenters import Segmenters
from emad.core.errors import ModelError
from emad.evaluation.anatomy.accuracy import accuracy
from emad.evaluation.anatomy.healthy_people import healthy
from emad.evaluation.anatomy.painted_atrophy import atrophy
from emad.evaluation.anatomy.robustness import degraded, repeatability, robustness, wording
from emad.evaluation.result_table import Table
from emad.model.folder import ModelFolder

PARTS = {
    "accuracy": accuracy,
    "cortex": accuracy,  # one pass over the labelled scans scores both
    "repeatability": repeatability,
    "healthy": healthy,
    "degraded": degraded,
    "robustness": robustness,
    "atrophy": atrophy,
    "wording": wording,
}
_WITHOUT_CORTEX = (atrophy, wording)  # these read no lobe or lesion


def evaluate_anatomy(data: Path, model: Path | None, only: Sequence[str]) -> Iterator[Table]:
    if unknown := [name for name in only if name not in PARTS]:
        raise ModelError(f"There is no part {unknown[0]!r}. The parts are {', '.join(PARTS)}.")
    segmenters = Segmenters.load(ModelFolder.open(model))
    for part in dict.fromkeys(PARTS[name] for name in only or PARTS):
        yield from part(data, segmenters.without_cortex() if part in _WITHOUT_CORTEX else segmenters)
