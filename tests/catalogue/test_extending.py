"""A new row of the catalogue reaches the volumes, the pictures and the sentences, and breaks no older file.

A region is added as docs/extending.md says: by a row, here in a copy of the package.
"""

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


NEW_ROWS = """
from emad.catalogue import IMAGING, MEASURES, VARIABLES
from emad.catalogue.measure import ImagingMeasure, LaboratoryValue, Variable

MEASURES["gfap"] = VARIABLES["gfap"] = Variable(
    id="gfap", name="Plasma GFAP", group="biomarker", unit="pmol/L", worse="high", values=LaboratoryValue(1, 900)
)
MEASURES["thalamus"] = IMAGING["thalamus"] = ImagingMeasure(
    id="thalamus", name="Thalamus", phrase="thalamus", plural="thalami", unit="mL", worse="low"
)

from emad.clinical.assessment import Assessment
from emad.core.evidence import Evidence
from emad.language.gate import release
from emad.language.judge import check_reading
from emad.language.read.closed import read_closed
from emad.language.read.free.reader import read_free

rated = {"status": "abnormal", "name": "Plasma GFAP"}
evidence = [Evidence(id="gfap", group="biomarker", value=310, unit="pmol/L", direction="high", **rated)]
for side in ("left", "right"):
    fields = {"measure": "thalamus", "side": side, "group": "imaging", "value": 5, "unit": "mL", "direction": "low"}
    evidence.append(Evidence(id=f"thalamus_{side}", **fields, **rated))
case = Assessment.of(evidence, "nia-aa-2018")
for sentence in release("", case, list):
    if "GFAP" in sentence.text or "thalam" in sentence.text:
        for text in (sentence.text, sentence.text.replace("raised", "low").replace("reduced", "enlarged")):
            readings = [reader(text, case.items) for reader in (read_closed, read_free)]
            print(text, *(check_reading(text, reading, case).verdict for reading in readings))
"""


def test_a_new_row_of_the_catalogue_reaches_a_checked_sentence():
    """In a process of its own, since the readers build their vocabularies once."""
    printed = subprocess.run([sys.executable, "-c", NEW_ROWS], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [
        "On MRI, both thalami are reduced. supported supported",
        "On MRI, both thalami are enlarged. contradicted contradicted",
        "Plasma GFAP (310 pmol/L) is raised. supported supported",
        "Plasma GFAP (310 pmol/L) is low. contradicted contradicted",
    ]
