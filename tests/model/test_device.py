"""Choosing a device, and falling back to the CPU when a GPU fails.

No test has a GPU, so torch is told of one that fails as a card without kernels does.
"""

import pytest
import torch

import emad
from emad.core.errors import ModelError
from emad.model import device
from emad.model.folder import ModelFolder
from emad.model.network import Network
from emad.pipeline.reporter import Reporter


@pytest.fixture
def broken_gpu(monkeypatch):
    def no_kernels():
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with ...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", no_kernels)
    device.uses_gpu.cache_clear()
    yield
    device.uses_gpu.cache_clear()


@pytest.mark.parametrize(("choice", "warnings"), [("auto", 1), ("cuda", 1), ("cpu", 0)])
def test_a_gpu_that_cannot_run_gives_way_to_the_cpu(broken_gpu, caplog, choice, warnings):
    network = Network.load(ModelFolder.open(device=choice))
    assert {weight.device.type for weight in network.parameters()} == {"cpu"}
    assert sum("no kernel image" in message for message in caplog.messages) == warnings


def test_work_that_runs_out_of_gpu_memory_is_done_on_the_cpu(monkeypatch):
    def work(reporter):
        if reporter.folder.device != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return "done"

    monkeypatch.setattr(device, "uses_gpu", lambda choice: choice == "cuda")
    assert Reporter(device="cuda").compute(work) == "done"
    with pytest.raises(RuntimeError):
        Reporter(device="auto").compute(work)


def test_an_unknown_device_is_refused(tmp_path):
    with pytest.raises(ModelError, match="no device named tpu"):
        emad.report(values={"mmse": 20}, device="tpu", out=tmp_path)
