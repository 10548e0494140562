"""report.pdf: its text, its pages, its legibility and its pictures."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.core.volume import Volume
from emad.outputs.pdf import pdf
from emad.outputs.slices import Brain, overview
from emad.outputs.view_model import status_text
from emad.pipeline.history import history_through
from emad.readers.tables.table_visits import read_visit

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler's pdftotext is not on the PATH")
WORK_UP = """id=a date=2025-03-04 age=78 sex=female education_years=12 decline=yes onset=gradual amnestic=yes mmse=21
moca=16 ace3=68 adas13=28 trails_a=70 trails_b=250 cdr=0.5 cdr_sb=4 faq=12 iadl=5 gds15=8 apoe=3/4 csf_assay=elecsys2
csf_abeta42=720 csf_ptau181=33 csf_ttau=340 plasma_assay=lumipulse plasma_ptau217=0.6 egfr=55 amyloid_pet_centiloid=5
tau_pet=positive mta_left=2 mta_right=3 fazekas=3 microbleeds=6 hallucinations=yes parkinsonism=yes fluctuation=no"""


def pages(content):
    done = subprocess.run(["pdftotext", "-raw", "-", "-"], input=content, capture_output=True, check=True)
    return [" ".join(page.split()) for page in done.stdout.decode().split("\f")[:-1]]


def test_a_full_case_fits_two_pages_with_every_conclusion_and_is_the_same_twice(reporter, measured):
    scores = {"id": "a", "age": 80, "mmse": 18, "moca": 13, "cdr": 1, "cdr_sb": 6, "faq": 17, "apoe": "ε3/ε4"}
    fluid = {"csf_assay": "lumipulse", "csf_abeta42": {"value": 410}, "csf_ttau": {"value": 1300, "bound": ">"}}
    prior = reporter.report(Visit(id="a", mmse=25, faq=4, date="2023-05-02"), measured)
    warnings = [Finding(severity="warning", message=f"Doubt {number}. " + "Words. " * 40) for number in range(12)]
    report = reporter.report(Visit(**scores, **fluid, date="2025-05-02"), measured, history_through(prior), warnings)
    brain = Brain.of(measured.scan.volume, measured.labels)
    content = pdf(report, brain)
    first, second = pages(content)
    assert [each.text for each in report.sentences if each.section != "Reasoning" and each.text not in first] == []
    repeating = [each.text for each in report.sentences if each.section == "Reasoning" and each.topic is None]
    assert repeating and not any(each in first + second for each in [*repeating, "*", report.provenance.model])
    assert all(part in first for part in ("Doubt 11.", "Aβ42", "Mild dementia", "not a medical"))
    assert "APOE genotype: ε3/ε4" in first + second
    left, right = (
        item.value_text for item in report.evidence if item.id.startswith("lateral_ventricle_") and item.labels
    )
    assert re.search(f"Left Right .* Lateral ventricle {left} .*{right}", second)
    assert re.search(
        r"Left hemisphere Right hemisphere .*Frontal P\d.* Frontal cortex [\d.]+ mL percentile", first + second
    )
    assert "Since the visit of 2023-05-02" in first and "MMSE 25 to 18 points -3.5 points a year" in second
    assert pdf(report, brain) == content


@pytest.mark.parametrize(("values", "shown"), [({"mmse": 29, "cdr": 1}, []), ({"mmse": 22}, ["MCI", "Dementia"])])
def test_probabilities_are_shown_only_over_several_allowed_stages(reporter, values, shown):
    (page,) = pages(pdf(reporter.report(Visit(age=75, **values)), None))
    assert re.findall(r"(CN|MCI|Dementia) [<>]?\d+%", page) == shown
    assert ("What drove the estimate" in page) == bool(shown)


def test_an_undetermined_case_has_one_page_no_estimate_and_the_users_text_as_text(reporter):
    name = '<img src="x.png"/> &amp; Müller'
    report = reporter.report(Visit(id=f"{name} 王", age=75, mmse=18, cdr=0, plasma_assay="</b>"))
    (page,) = pages(pdf(report, None))
    assert f"{name} [U+738B]" in page and "</b>" in page
    assert "Stage undetermined" in page and "estimate" not in page and "%" not in page


def test_the_second_page_says_that_the_scan_is_doubtful_and_the_mask_edited(reporter, measured):
    doubt = Finding(severity="warning", message="The head moved.")
    report = reporter.report(Visit(age=75), replace(measured, edited=True, findings=(doubt,)))
    _, second = pages(pdf(report, Brain.of(measured.scan.volume, measured.labels)))
    assert "The scan is doubtful. The mask was edited." in second


def test_the_deciding_values_lead_and_notes_for_the_operator_come_last(reporter, tmp_path):
    table = "id,date,age,moca,amyloid_pet_centiloid,plasma_ptau217,MMSF\nP-7,2025-03-04,75,20,80,0.5,22"
    (tmp_path / "visits.csv").write_text(table)
    visit, findings = read_visit(tmp_path / "visits.csv", None, ())
    content = pdf(reporter.report(visit, None, (), findings), None)
    (page,) = pages(content)
    for_clinician, for_operator = page.split("Notes on the input")
    assert "Amyloid positive Amyloid PET 80 Centiloids" in for_clinician and "Not read: MMSF" in for_clinician
    for advice in ("Supply plasma_assay", "was ignored"):
        assert advice in for_operator and advice not in for_clinician
    assert b"/Title (P-7 2025-03-04 emad report)" in content


def test_a_provisional_stage_is_called_so_and_its_confidence_is_given_once(reporter):
    report = reporter.report(Visit(age=80, mmse=12))
    (page,) = pages(pdf(report, None))
    assert report.diagnosis.provisional and "provisional" in page.split("Impression")[0]
    assert re.findall(r"confidence in the stage\W+(?:is )?(\w+)", page.lower()) == ["low"]


def type_sizes(content):
    """In points, as the text stands on the page."""
    command = ["pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", "-", "out"]
    xml = subprocess.run(command, input=content, capture_output=True, check=True).stdout.decode()
    return [int(size) / 3 for size in re.findall(r'<fontspec id="\d+" size="(\d+)"', xml)]


def test_a_full_work_up_without_a_scan_is_one_legible_page_with_each_status_beside_its_value(reporter):
    report = reporter.report(read_visit(None, None, WORK_UP.split())[0])
    content = pdf(report, None)
    (page,) = pages(content)
    assert min(type_sizes(content)) >= 7
    for item in report.evidence:
        assert item.id in ("age", "sex") or f"{item.name}: {item.value_text} {status_text(item)}".strip() in page


def test_beside_scales_a_status_follows_its_own_value_and_a_short_follow_up_is_one_page(reporter):
    prior = reporter.report(Visit(id="a", date="2023-05-02", mmse=27, faq=1))
    report = reporter.report(Visit(id="a", date="2025-05-02", mmse=21, faq=2), None, history_through(prior), ())
    (page,) = pages(pdf(report, None))
    assert all(part in page for part in ("MMSE: 21 points ▼ abnormal", "FAQ: 2 points normal", "Scores over time"))


def test_the_reasoning_that_no_table_holds_is_kept(reporter):
    report = reporter.report(Visit(age=75, mmse=22, cdr=1, apoe="ε3/ε4", hallucinations=False))
    (page,) = pages(pdf(report, None))
    kept = [each.evidence for each in report.sentences if each.section == "Reasoning" and each.text in page]
    assert kept == [("apoe",)]


def test_with_scans_and_visits_the_plots_are_legible_and_the_outlines_large(reporter, measured):
    prior = reporter.report(Visit(id="a", date="2022-05-02", age=70, mmse=27, faq=1), measured)
    visit = Visit(id="a", date="2025-05-02", age=73, mmse=21, faq=8, cdr=0.5)
    content = pdf(
        reporter.report(visit, measured, history_through(prior), ()), Brain.of(measured.scan.volume, measured.labels)
    )
    assert "Volumes over time" in pages(content)[1] and min(type_sizes(content)) >= 6.5
    listed = subprocess.run(["pdfimages", "-list", "-"], input=content, capture_output=True, check=True).stdout
    images = [line.split() for line in listed.decode().splitlines()[2:]]
    widths_mm = [25.4 * int(image[3]) / int(image[-3]) for image in images if image[3] == image[4]]
    assert len(widths_mm) == 6 and min(widths_mm) > 40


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
