"""A tiny model folder that format version 1's code wrote, and the numbers that that code computed with it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import emad
from emad.model.estimator import Estimator
from emad.model.folder import SHIPPED, ModelFolder
from emad.model.grounder import Grounder
from emad.model.inputs import Inputs
from emad.model.network import Network
from emad.training.stages import copy_anatomy

STORED = Path(__file__).parents[1] / "data" / "stored" / "model-1"
CASE = Inputs(
    np.linspace(-1, 1, 17920).reshape(5, 56, 64),
    [("age unrated", 0.3), ("mmse abnormal 22", -1.0)] * 4,
    "<sMRI><clinical>Criteria: nia-aa-2018\n",
)


@pytest.mark.parametrize(("opened", "version"), [(ModelFolder.open, 1), (ModelFolder.create, 2)])
def test_it_computes_the_same_when_read_and_when_upgraded_to_train_into(tmp_path, opened, version):
    folder = ModelFolder.open(opened(shutil.copytree(STORED, tmp_path / "model")).path)
    assert folder.version == version
    assert Estimator.load(folder)([CASE])[0].tolist() == pytest.approx([0.315093, 0.236177, -0.389843], abs=1e-5)
    assert Network.load(folder).report_loss([CASE], ["mmse abnormal"]).item() == pytest.approx(5.660230, abs=1e-5)
    assert Grounder.load(folder)(["The MMSE is low."], ["MMSE abnormal"]).item() == pytest.approx(-0.398392, abs=1e-5)


def test_it_reports_without_a_conformal_set(tmp_path):
    model = shutil.copytree(STORED, tmp_path / "model")
    copy_anatomy(SHIPPED, model)
    shutil.copy(SHIPPED / "norms.json", model)
    diagnosis = emad.report(values={"age": 75, "mmse": 17, "cdr": 1}, model=model, out=tmp_path / "report").diagnosis
    assert (diagnosis.stage, diagnosis.confidence, diagnosis.plausible) == ("Dementia", "high", None)
