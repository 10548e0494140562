"""Running in ONNX Runtime: the same results as in torch and on any threads, with no torch and no connection."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from model.test_network import LONG, SHORT, inputs

from emad.anatomy.measure import measure
from emad.core.scan import Scan
from emad.model.config import SegmenterConfig
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.model.network import Network
from emad.model.runtime import EstimatorSession, GrounderSession, NetworkSession
from emad.model.sea_head import Grounder, Segmenter

CASES = [SHORT, LONG, inputs(age=66, mmse=24, cdr=0.5, faq=3, apoe="ε3/ε4", amyloid_pet="positive")]


@pytest.fixture(scope="module")
def folder():
    return ModelFolder.open(device="cpu")


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def test_the_decoder_and_the_estimator_agree_with_torch(folder):
    network, session = Network.load(folder), NetworkSession(folder)
    assert session.draft(CASES) == network.draft(CASES)
    np.testing.assert_allclose(session.diagnose(CASES), network.diagnose(CASES), atol=1e-3)
    estimates = EstimatorSession(folder, session).logits(CASES)
    np.testing.assert_allclose(estimates, Estimator.load(folder, network).logits(CASES), atol=1e-3)


def test_the_grounder_agrees_with_torch(folder):
    sentences = ["The MMSE is abnormal.", "The left hippocampus is small, and so is the right."]
    evidence = ["MMSE abnormal", "Left hippocampus abnormal", "Age unrated"]
    expected = Grounder.load(folder)(sentences, evidence)
    np.testing.assert_allclose(GrounderSession(folder).scores(sentences, evidence), expected, atol=1e-3)


class InTorch:
    def __init__(self, folder, part):
        self.network = Segmenter(folder.read(part, SegmenterConfig)).eval()
        folder.load_into(self.network, folder.read_weights(part))
        self.config = self.network.config

    def masks(self, channels, window, texts):
        return self.network(torch.from_numpy(channels)[None], torch.tensor([window]), [texts])[0].sigmoid().numpy()


def test_each_volume_is_within_a_fifth_of_a_percent_of_torchs(folder, reporter, template, measured):
    cortex = replace(reporter.segmenters.cortex, network=InTorch(folder, "cortex"))
    head, structures = InTorch(folder, "head"), InTorch(folder, "structures")
    in_torch = measure(Scan(template), replace(reporter.segmenters, head=head, structures=structures, cortex=cortex))
    assert measured.volumes == pytest.approx(in_torch.volumes, rel=0.002)


def test_two_threads_measure_as_one_does(reporter, template, measured, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2" if os.environ.get("OMP_NUM_THREADS") == "1" else "1")
    np.testing.assert_array_equal(measure(Scan(template), reporter.segmenters).labels.voxels, measured.labels.voxels)


A_REPORT = """
import os, sys
import emad

emad.report(values={"age": 70, "mmse": 25}, out=sys.argv[1])
assert "onnxruntime" in sys.modules and "torch" not in sys.modules
opened = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd") if int(number) > 2]
assert not [name for name in opened if "socket:" in name]
"""
NO_SOCKETS = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event))\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_report_loads_no_torch_opens_no_connection_and_leaves_no_device_id(tmp_path):
    """The environment is bare, since ONNX Runtime keeps quiet by itself where it sees the variables of a CI."""
    home = tmp_path / "home"
    home.mkdir()
    environment = {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    subprocess.run([sys.executable, "-c", NO_SOCKETS + A_REPORT, tmp_path / "report"], env=environment, check=True)
    assert list(home.rglob("*")) == []
