"""Where networks run."""

from typing import TypeVar

import torch
from torch import nn

Module = TypeVar("Module", bound=nn.Module)


def for_inference(network: Module) -> Module:
    """On the GPU if there is one, in full precision and with kernels that give the same result on every run."""
    if not torch.cuda.is_available():
        return network.eval()
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
    return network.cuda().eval()
