"""What the network is given for one case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

Lines = Sequence[tuple[str, float]]  # each clinical item's text, and its value as a number


@dataclass(frozen=True)
class Inputs:
    """x_v, x_t, and the prompt in which <sMRI> and <clinical> mark the places of their fused features."""

    image: np.ndarray | None
    lines: Lines
    instruction: str
    values: Mapping[str, float] = field(default_factory=dict)  # for the estimator's straight path
