"""A region is added as docs/extending.md says: by a row, here in a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import emad

ROW = """_STRUCTURES = (
    Structure(
        id="thalamus", name="Thalamus", phrase="thalamus", plural="thalami", worse="low", labels=(1010, 2010),
        is_brain=True, snomed=("42695009", "Thalamus"), colour=(1, 2, 250), colour_name="navy",
    ),
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder, here = tmp_path_factory.mktemp("extended"), Path(__file__).parent
    package = shutil.copytree(Path(emad.__file__).parent, folder / "emad", ignore=shutil.ignore_patterns("weights"))
    rows = package / "catalogue" / "structures.py"
    rows.write_text(rows.read_text(encoding="utf-8").replace("_STRUCTURES = (\n", ROW, 1), encoding="utf-8")
    command = [sys.executable, here / "added_region.py", here.parent / "data" / "stored"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(folder)}))


def test_it_counts_in_the_brain_and_the_head(found):
    assert (found["volumes"]["thalamus_left"], found["volumes"]["thalamus"]) == pytest.approx((1, 2))
    for total in ("brain", "icv"):
        assert found["volumes"][total] - found["volumes_without"][total] == pytest.approx(2)


def test_labels_over_255_are_outlined_and_have_segments_of_their_own(found):
    assert found["outline_pixels"] > 0
    assert found["segments"] == round(found["volumes"]["icv"])


def test_older_norms_leave_it_unrated_and_an_older_model_is_not_shown_it(found):
    item = found["evidence"]
    assert (item["name"], item["measure"], item["side"]) == ("Left thalamus", "thalamus", "left")
    assert (item["status"], item["cutoff"]) == ("unrated", "the norms do not cover this measure")
    shown = found["is_model_input"]
    assert (shown["thalamus_left"], shown["thalamus_right"], shown["hippocampus_left"]) == (False, False, True)


@pytest.mark.parametrize("older", ["volumes_without", "cohort_evidence", "scaled"])
def test_an_older_mask_cohort_or_scaling_does_not_know_it(found, older):
    assert "hippocampus_left" in found[older]
    assert not [name for name in found[older] if "thalamus" in name]
