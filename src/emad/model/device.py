"""Where and how torch computes: on a GPU that works or else on the CPU, and with which floating-point settings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from torch import nn

from emad.core.device import Device

logger = logging.getLogger(__name__)
Module = TypeVar("Module", bound=nn.Module)


def for_inference(network: Module, device: Device) -> Module:
    """On a GPU, in full precision and with kernels that give the same result on every run."""
    if not uses_gpu(device):
        return network.eval()
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
    return network.cuda().eval()


@cache
def uses_gpu(device: Device) -> bool:
    """A GPU that cannot run gives way to the CPU, with one warning."""
    if device == "cpu":
        return False
    if not torch.cuda.is_available():
        if device == "cuda":
            logger.warning("Warning: torch finds no CUDA GPU, so emad runs on the CPU.")
        return False
    try:
        _run_test_kernels()
    except RuntimeError as error:
        warn_of_gpu_failure(error)
        return False
    return True


def warn_of_gpu_failure(error: RuntimeError) -> None:
    logger.warning("Warning: the GPU cannot be used, so emad runs on the CPU. %s", str(error).partition("\n")[0])


def _run_test_kernels() -> None:
    """torch lists a card even if it has no kernels for it. This runs one each of its own, cuDNN's and cuBLAS's."""
    voxels = torch.ones(1, 1, 4, 4, 4, device="cuda")
    features = nn.functional.conv3d(voxels, voxels, padding=2)
    (features @ features).sum().item()


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """The tails of a sigmoid otherwise slow a CPU several times over. The caller's arithmetic is exact again after."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
