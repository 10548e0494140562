import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.core.volume import Volume
from emad.outputs.brain import Brain
from emad.outputs.pdf import pdf
from emad.outputs.slices import overview
from emad.pipeline.history import history_through
from emad.readers.clinical import read_visit

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler's pdftotext is not on the PATH")


def pages(content):
    done = subprocess.run(["pdftotext", "-raw", "-", "-"], input=content, capture_output=True, check=True)
    return [" ".join(page.split()) for page in done.stdout.decode().split("\f")[:-1]]


def test_a_full_case_fits_two_pages_with_every_sentence_and_is_the_same_twice(reporter, measured):
    scores = {"id": "a", "age": 80, "mmse": 18, "moca": 13, "cdr": 1, "cdr_sb": 6, "faq": 17, "apoe": "ε3/ε4"}
    fluid = {"csf_assay": "lumipulse", "csf_abeta42": {"value": 410}, "csf_ttau": {"value": 1300, "bound": ">"}}
    prior = reporter.report(Visit(id="a", mmse=25, faq=4, date="2023-05-02"), measured, None, ())
    warnings = [Finding(severity="warning", message=f"Doubt {number}. " + "Words. " * 40) for number in range(12)]
    report = reporter.report(Visit(**scores, **fluid, date="2025-05-02"), measured, history_through(prior), warnings)
    brain = Brain.of(measured.scan.volume, measured.labels)
    content = pdf(report, brain)
    first, second = pages(content)
    assert [each.text for each in report.sentences if each.text not in first] == []
    assert all(part in first for part in ("Doubt 11.", "Aβ42", "ε3/ε4", "Mild dementia", "not a medical"))
    left, right = (
        item.value_text for item in report.evidence if item.id.startswith("lateral_ventricle_") and item.labels
    )
    assert re.search(f"Left Right .* Lateral ventricle {left} .*{right}", second)
    assert re.search(r"Left hemisphere Right hemisphere .*Frontal P\d.* Frontal cortex [\d.]+ mL percentile", second)
    assert "Since the visit of 2023-05-02" in first and "MMSE 25 to 18 points -3.5 points a year" in second
    assert pdf(report, brain) == content


@pytest.mark.parametrize(("values", "shown"), [({"mmse": 29, "cdr": 1}, []), ({"mmse": 22}, ["MCI", "Dementia"])])
def test_probabilities_are_shown_only_over_several_allowed_stages(reporter, values, shown):
    (page,) = pages(pdf(reporter.report(Visit(age=75, **values), None, None, ()), None))
    assert re.findall(r"(CN|MCI|Dementia) [<>]?\d+%", page) == shown
    assert ("What drove the estimate" in page) == bool(shown)


def test_an_undetermined_case_has_one_page_no_estimate_and_the_users_text_as_text(reporter):
    name = '<img src="x.png"/> &amp; Müller'
    report = reporter.report(Visit(id=f"{name} 王", age=75, mmse=18, cdr=0, plasma_assay="</b>"), None, None, ())
    (page,) = pages(pdf(report, None))
    assert f"{name} [U+738B]" in page and "</b>" in page
    assert "Stage undetermined" in page and "estimate" not in page and "%" not in page


def test_the_second_page_says_that_the_scan_is_doubtful_and_the_mask_edited(reporter, measured):
    doubt = Finding(severity="warning", message="The head moved.")
    report = reporter.report(Visit(age=75), replace(measured, edited=True, findings=(doubt,)), None, ())
    _, second = pages(pdf(report, Brain.of(measured.scan.volume, measured.labels)))
    assert "The scan is doubtful. The mask was edited." in second


def test_the_deciding_values_lead_and_notes_for_the_operator_come_last(reporter, tmp_path):
    table = "id,date,age,moca,amyloid_pet_centiloid,plasma_ptau217,MMSF\nP-7,2025-03-04,75,20,80,0.5,22"
    (tmp_path / "visits.csv").write_text(table)
    visit, findings = read_visit(tmp_path / "visits.csv", None, ())
    content = pdf(reporter.report(visit, None, None, findings), None)
    (page,) = pages(content)
    for_clinician, for_operator = page.split("Notes on the input")
    assert "Amyloid positive Amyloid PET 80 Centiloids" in for_clinician and "NOT READ MMSF" in for_clinician
    for advice in ("--cutoffs", "was ignored"):
        assert advice in for_operator and advice not in for_clinician
    assert b"/Title (P-7 2025-03-04 emad report)" in content


def test_a_provisional_stage_is_called_so_beside_its_confidence(reporter):
    report = reporter.report(Visit(age=80, mmse=12), None, None, ())
    settled = report.diagnosis.model_copy(update={"stage": "Dementia", "confidence": "low"})
    (page,) = pages(pdf(report.model_copy(update={"diagnosis": settled}), None))
    assert settled.confidence_text == "provisional" and "CONFIDENCE IN THE STAGE: LOW (PROVISIONAL)" in page


def test_the_pictures_put_the_patients_left_on_the_right_and_name_each_side(measured):
    labels = measured.labels.voxels
    marked = Volume(np.where(labels == 53, 54, labels), measured.labels.affine)
    marked.voxels[tuple(np.argwhere(labels == 53)[0])] = 53  # all but one voxel of the right hippocampus is gone
    yellow = {
        title: np.argwhere((np.asarray(picture) == (255, 196, 0)).all(2))
        for title, picture in overview(Brain.of(measured.scan.volume, marked), True, 200).items()
    }
    assert yellow["Hippocampi"][:, 1].min() > 100
    assert len(yellow["Left hippocampus"]) > 5 * len(yellow["Right hippocampus"])
