"""The app in the browser, from its first start to one patient's reports, with the steps that other tests share."""

import json
import re
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
from playwright.sync_api import expect
from readers import dicom_builders as build

import emad
from emad.app.clinic_folder import new_key
from emad.catalogue.variables import VARIABLES
from emad.core.volume import Grid
from emad.store.report_folder import read_report

NAME = "Quillfeather"
STORED = Path(__file__).parents[1] / "data" / "stored"


def fill(page, **values):
    for name, value in values.items():
        field = page.locator(f"#{name}")
        field.evaluate("field => field.closest('details')?.setAttribute('open', '')")
        is_choice = field.evaluate("field => field.tagName") == "SELECT"
        field.select_option(value) if is_choice else field.fill(value)


def follow(page, link):
    with page.expect_navigation():
        page.get_by_role("link", name=link).first.click()


def write(page):
    with page.expect_navigation(url=re.compile(r"/visit\?")):
        page.click("#write")


def add_patient(page, **values):
    follow(page, "New patient")
    fill(page, **values)
    write(page)


def update(page, **values):
    fill(page, **values)
    page.click("#write")
    expect(page.locator("#progress")).to_have_text("The report is up to date.")


def download(page, control):
    with page.expect_download() as started:
        page.get_by_text(control).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def drop(page, path):
    """As from the file manager, so that a folder is walked by the page's own script."""
    box, devtools = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    dragged = {
        "x": box["x"] + 9,
        "y": box["y"] + 9,
        "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **dragged})


def values_of(folder):
    return {item.id: item.value for item in read_report(folder).evidence}


def naming_the_patient(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and NAME.encode() in path.read_bytes())


def write_study(folder, head):
    """The head at 2 mm as series 5, and a small T1 with thick slices as series 2."""
    shape, spacing = (94, 86, 76), np.full(3, 2.0)
    slices = build.series(axes=build.SAGITTAL, shape=shape, spacing=spacing, PatientName=NAME)
    grid = Grid.around(np.array([0, -18, 10]), shape, np.diag([-1, -1, 1]) @ build.SAGITTAL.T * spacing)
    voxels = head.resampled(grid).voxels
    for index, image in enumerate(slices):
        image.set_pixel_data(voxels[..., index].T.astype(np.uint16), "MONOCHROME2", 16)
    build.write(folder / "t1", slices)
    build.write(folder / "thick", build.series(2, spacing=np.array([1, 1, 5]), PatientName=NAME))
    return folder


def test_a_dicom_folder_is_measured_once_and_its_report_follows_the_values(page, reports, restart, template, tmp_path):
    follow(page, "One patient")
    drop(page, write_study(tmp_path / NAME, template))
    expect(page.locator("#scan")).to_contain_text("DICOM series 5 (sagittal")
    expect(page.locator("#series")).to_contain_text("thick slices")
    page.select_option("#series", "5")
    expect(page.locator("#scan")).to_contain_text("was chosen, as you asked")
    page.check("#keeps_dicom_source")
    fill(page, id="0012", date="2024-03-01", age="74", sex="female", mmse="29", cdr="0")
    write(page)  # it waits for the scan
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Normal cognition")
    first = read_report(reports / "0012")
    assert naming_the_patient(reports) == ["dicom-source.json"]

    restart()
    follow(page, "Patients")
    follow(page, "0012")
    follow(page, "Change values")
    expect(page.locator("#mmse")).to_have_value("29")
    update(page, mmse="17", cdr="1")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Mild dementia")
    changed = read_report(reports / "0012")
    assert (changed.scan, changed.provenance.scan) == (first.scan, first.provenance.scan) != (None, None)

    follow(page, "Back to the report")
    assert download(page, "Download PDF") == ("0012-2024-03-01.pdf", (reports / "0012" / "report.pdf").read_bytes())
    archive = zipfile.ZipFile(BytesIO(download(page, "Download DICOM")[1]))
    files = [pydicom.dcmread(BytesIO(archive.read(name))) for name in archive.namelist()]
    assert [(file.Modality, file.PatientName) for file in files] == [("SEG", NAME), ("SR", NAME)]


def test_a_refused_scan_and_a_wrong_value_lose_nothing_that_was_typed(page, reports, restart, tmp_path):
    follow(page, "New patient")
    assert {name for name, variable in VARIABLES.items() if variable.values} < set(
        page.locator("#visit [name]").evaluate_all("fields => fields.map(field => field.name)")
    )
    fill(page, id="a", mmse="45", csf_abeta42="0.64 ng/mL", age="74,5")
    expect(page.locator("#mmse-remark")).to_have_text('"45" is impossible: it must be a whole number from 0 to 30.')
    (tmp_path / "t1.nii").write_text(NAME)
    drop(page, tmp_path / "t1.nii")
    expect(page.locator("#scan .problem")).to_contain_text("t1.nii is not a NIfTI")
    assert str(tmp_path) not in page.inner_text("#scan") and naming_the_patient(reports) == []
    fill(page, mmse="25")
    page.click("#write")
    expect(page.locator("#failure")).to_contain_text("The scan has not been measured")

    restart()
    follow(page, "Patients")
    page.locator(".rows").get_by_role("link", name="a", exact=True).click()
    page.click("#remove-scan")
    expect(page.locator("#remove-scan")).to_have_count(0)
    write(page)
    assert values_of(reports / "a") == {"age": 74.5, "mmse": 25, "csf_abeta42": 640}
    assert list(reports.glob(".emad-app/drafts/*")) == []


def test_a_fault_while_writing_is_a_message_that_quotes_nothing(page, reports, monkeypatch):
    follow(page, "New patient")
    fill(page, id="a", mmse="25")
    with monkeypatch.context() as patch:
        patch.setattr("emad.store.rendering.documents", lambda *_: {}[NAME])
        page.click("#write")
        expect(page.locator("#failure")).to_contain_text("a fault of its own (KeyError)")
        assert NAME not in page.content()
    write(page)
    assert values_of(reports / "a") == {"mmse": 25}


def test_a_stored_id_is_never_overwritten_and_can_become_a_new_visit(page, reports):
    add_patient(page, id="P1", date="2022-03-15", age="72", sex="male", mmse="28", cdr="0.5")
    before = (reports / "P1" / "report.json").read_bytes()
    follow(page, "New patient")
    fill(page, id="p1", date="2024-03-15", age="74", mmse="20", cdr="1")
    page.click("#write")
    expect(page.locator("#failure")).to_contain_text("No report was written")
    with page.expect_navigation():
        page.click("#join")
    expect(page.locator("#sex")).to_contain_text("male, as before")
    write(page)
    assert (reports / "P1" / "report.json").read_bytes() == before
    assert read_report(reports / "P1" / "2024-03-15").diagnosis.course.startswith("Progressed from MCI")

    follow(page, "Add a visit")
    fill(page, date="2024-03-15", age="74", mmse="19")
    page.click("#write")
    expect(page.locator("#date-remark")).to_contain_text("already has a visit on 2024-03-15")
    fill(page, date="2025-03-15", age="75")
    write(page)
    expect(page.locator(".visits a")).to_have_text(["2022-03-15", "2024-03-15", "2025-03-15"])
    follow(page, "Change values")
    with page.expect_navigation():
        page.click("#delete")
    expect(page.locator("#patients")).to_contain_text("2 visits")


def test_an_id_stays_text_and_inside_the_folder(page, reports):
    person = '../<img src=x onerror="alert(1)">#?%2F'
    add_patient(page, id=person, mmse="25")
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text(person)
    follow(page, "Change values")
    update(page, mmse="24")
    follow(page, "Patients")
    expect(page.locator("#patients th a")).to_have_text(person)
    assert [path.parent.parent for path in reports.parent.rglob("report.json")] == [reports]


def test_reports_of_the_command_line_are_found_and_a_letter_is_checked(page, reports):
    emad.report(id="older", values={"age": 80, "mmse": 22, "cdr": 0.5}, out=reports / "report-7")
    emad.report(id="other", values={"mmse": 29}, out=reports / "report-8")
    (reports / "foreign").mkdir()
    (reports / "foreign" / "report.json").write_text(json.dumps({"sales": 1}))
    page.reload()
    page.fill("#search", "OLD")
    expect(page.locator("#patients tbody th a:visible")).to_have_text(["older"])
    follow(page, re.compile("^older"))
    follow(page, "Check a letter")
    page.click("text=Check the letter")
    expect(page.locator("#letter .problem")).to_contain_text("Paste the letter first")
    page.fill("#text", f"Mrs {NAME} came today. <script>alert(1)</script> Her MMSE today was 25/30.")
    page.click("text=Check the letter")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("in the record MMSE is 22")
    assert naming_the_patient(reports) == []


def test_the_first_start_asks_for_a_folder_and_the_next_remembers_it(page, server, restart, tmp_path):
    server.session.close()
    server.session.workspace = None
    page.reload()
    page.fill("#folder", "my reports")
    page.click("text=Use this folder")
    expect(page.locator("#alert")).to_contain_text("whole path")
    page.fill("#folder", f'"{tmp_path / "my reports"}"')
    with page.expect_navigation():
        page.click("text=Use this folder")
    restart()
    page.reload()
    expect(page.locator(".empty")).to_contain_text(str(tmp_path / "my reports"))


def test_choices_are_offered_in_words_and_a_lawton_out_of_five_may_be_typed_in_either_field(page, reports):
    follow(page, "New patient")
    fill(page, id="a", mmse="24", iadl="4/5", presentation="language", csf_amyloid="positive", plasma_assay="simoa")
    fill(page, clinical_stage="mild cognitive impairment", csf_assay="Elecsys, generation not known")
    write(page)
    assert values_of(reports / "a") == {
        **{"mmse": 24, "iadl_of_5": 4, "presentation": "language", "clinical_stage": "MCI"},
        **{"csf_amyloid": "positive", "csf_assay": "elecsys_unspecified", "plasma_assay": "simoa"},
    }
    follow(page, "Change values")
    expect(page.locator("#clinical_stage")).to_have_value("MCI")
    expect(page.locator("#iadl_of_5")).to_have_value("4")


def test_the_elecsys_of_an_earlier_releases_report_stays_the_first_generation_when_edited(page, reports):
    shutil.copytree(STORED / "report-1-elecsys", reports / "example")
    (reports / "example" / "report.html").write_text("<p>The form shows the stored page beside it.")
    page.reload()
    follow(page, "example")
    follow(page, "Change values")
    expect(page.locator("#csf_assay option:checked")).to_have_text("Elecsys, first generation")
    update(page, mmse="25")
    assert values_of(reports / "example").items() >= {"mmse": 25, "csf_assay": "elecsys1"}.items()
    assert read_report(reports / "example").biomarkers.T == "positive"


def test_the_elecsys_of_an_earlier_releases_draft_stays_the_first_generation(page, server, reports):
    folder = server.session.workspace.store.own / "drafts" / new_key()
    folder.mkdir(parents=True)
    shutil.copy(STORED / "draft-elecsys.json", folder / "draft.json")
    page.reload()
    follow(page, "example")
    write(page)
    assert values_of(reports / "example")["csf_assay"] == "elecsys1"
    assert read_report(reports / "example").biomarkers.T == "positive"
