"""A model folder of format version 1, read as version 2.

Version 1 had one set of encoders for the decoder and the estimate, no straight path and no calibration.
"""

import torch
from torch import Tensor

ESTIMATOR_JSON = b"{}"


def weights_of(part: str, network: dict[str, Tensor]) -> dict[str, Tensor]:
    """The `network` or the `estimator`, from version 1's network.safetensors."""
    shared = {f"encoders.{n}": w for n, w in network.items() if not n.startswith(("decoder.", "item_score."))}
    if part == "network":
        return shared | {n.replace(".", ".causal.", 1): w for n, w in network.items() if n.startswith("decoder.")}
    straight = {"slopes": 0, "offsets": 0, "middle": 2, "intercept": 1}
    head = {name: weight for name, weight in network.items() if name.startswith("item_score.")}
    return shared | head | {name: torch.zeros(size) for name, size in straight.items()}
