"""Edits to a record by hand, and the reports that are written again from it and from a kept measurement."""

import csv
import datetime
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import emad
from emad.catalogue.measure import Choice, LaboratoryValue, Number
from emad.catalogue.variables import VARIABLES
from emad.core.errors import ReportError
from emad.outputs.files import DICOM_SOURCE, LABELS, MEASUREMENT
from emad.pipeline.reporter import Reporter
from emad.readers.tables.typed_values import as_typed, read_form
from emad.store.changes import Edit, GivenFiles, with_dicom_files, without_visit
from emad.store.given_scans import given_scan
from emad.store.measurements import StoredMeasurement
from emad.store.person import Person
from emad.store.record import Record
from emad.store.report_folder import read_report
from emad.store.update import make_change

REPORTER = Reporter()
VISITS = """id,date,age,sex,mmse,cdr,Hachinski
a,2020-01-10,70,F,28,0,3
a,2022-01-10,72,,25,0.5,
a,2024-01-10,74,,20,1,
"""


def visit_of(**fields):
    return read_form({"id": "a", **fields}, {}).visit


def stored(home, folder):
    person = Person.open(home)
    return person, person.record.visit_in(folder)


def make_edit(person, edit):
    return make_change(person, edit.applied_to(person.record), REPORTER)


def change(home, folder, **fields):
    person, visit = stored(home, folder)
    typed = {name: as_typed(each.value) for name, each in (visit.values | person.record.facts).items()}
    edit = Edit(visit_of(**typed | {"date": str(visit.date or "")} | fields), visit.key)
    return make_edit(person, edit)


def delete(home, folder):
    person, visit = stored(home, folder)
    make_change(person, without_visit(person.record, visit), REPORTER)


def earlier_scores(folder):
    return {str(each.date): each.items["mmse"].value for each in read_report(folder).history}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS)
    emad.batch(tmp_path / "visits.csv", out=tmp_path / "out")
    return tmp_path / "out" / "a"


def test_every_value_comes_back_from_the_record():
    def example(values):
        match values:
            case Choice():
                return values.words[-1]
            case LaboratoryValue():
                return f">{values.least * 1.2345678:.12f}"
            case Number():
                return f"{values.most:g}"
        return "Lumipulse G"

    fields = {name: example(variable.values) for name, variable in VARIABLES.items() if variable.values}
    visit = visit_of(date="2024-03-01", **fields)
    record = Record.model_validate_json(Edit(visit).applied_to(Record(id="a")).record.to_bytes())
    typed = {name: as_typed(each.value) for name, each in (record.visits[0].values | record.facts).items()}
    assert visit == visit_of(date="2024-03-01", **typed)
    del visit.origins["id"], visit.origins["date"]
    assert record.as_visit(record.visits[0]) == visit


def test_a_change_reaches_the_later_reports_and_keeps_what_did_not_change(home):
    change(home, "2020-01-10", mmse="30", sex="male")
    first, last = read_report(home / "2020-01-10"), read_report(home / "2024-01-10")
    assert earlier_scores(home / "2024-01-10") == {"2020-01-10": 30, "2022-01-10": 25}
    assert {item.id: item.value for item in last.evidence}["sex"] == "male" and last.unread == ("Hachinski",)
    assert any("Hachinski" in finding.message for finding in last.findings)
    origins = {item.id: item.origin for item in first.evidence}
    assert (origins["cdr"], origins["mmse"]) == ("table row 2, column cdr", "the form's field MMSE")


def test_a_visit_whose_date_moves_leaves_no_trace_at_the_old_one(home):
    change(home, "2020-01-10", date="2023-01-10", age="73", mmse="24")
    assert (home / "2023-01-10").exists() and not (home / "2020-01-10").exists()
    assert earlier_scores(home / "2022-01-10") == {}
    assert earlier_scores(home / "2024-01-10") == {"2022-01-10": 25, "2023-01-10": 24}
    rows = csv.DictReader((home.parent / "summary.csv").read_text(encoding="utf-8-sig").splitlines())
    assert sorted(row["folder"] for row in rows) == ["a/2022-01-10", "a/2023-01-10", "a/2024-01-10"]


def test_a_change_that_a_later_visit_would_refuse_writes_nothing(home):
    before = {path: path.read_bytes() for path in home.rglob("report.json")}
    with pytest.raises(ReportError, match="age of 50 does not fit"):
        change(home, "2020-01-10", age="50")
    assert before == {path: path.read_bytes() for path in home.rglob("report.json")}


def test_a_deleted_visit_is_forgotten_and_other_files_stay(home):
    (home / "2020-01-10" / "notes.txt").write_text("mine")
    delete(home, "2020-01-10")
    assert [path.name for path in (home / "2020-01-10").iterdir()] == ["notes.txt"]
    assert earlier_scores(home / "2024-01-10") == {"2022-01-10": 25}
    assert "a/2020-01-10" not in (home.parent / "summary.csv").read_text(encoding="utf-8-sig")


def test_a_new_visit_knows_earlier_ones_that_have_no_folder(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS)
    emad.report(clinical=tmp_path / "visits.csv", id="a", out=tmp_path / "a")
    visit = visit_of(date=str(datetime.date(2025, 1, 10)), age="75", mmse="18")
    make_edit(Person.open(tmp_path / "a"), Edit(visit))
    assert list(earlier_scores(tmp_path / "a" / "2025-01-10").values()) == [28, 25, 20]


def test_a_kept_measurement_gives_the_same_report_and_holds_no_face(measured, tmp_path, monkeypatch):
    scan = measured.scan.volume
    with_face = replace(measured.scan, volume=replace(scan, voxels=scan.voxels.copy()))
    with_face.volume.voxels[:9, :9, :9] = 100
    nib.save(nib.Nifti1Image(with_face.volume.voxels, scan.affine), tmp_path / "t1.nii")
    monkeypatch.setattr(Reporter, "measure", lambda *_: replace(measured, scan=with_face))
    (tmp_path / "visits.csv").write_text("id,age,mmse,scan\na,75,24,t1.nii\nb,75,24,\n")
    emad.batch(tmp_path / "visits.csv", out=tmp_path, formats="measurement")
    folder, first, written = tmp_path / "a", read_report(tmp_path / "a"), (tmp_path / "b/report.json").stat()
    assert not np.load(folder / MEASUREMENT)["image"][:9, :9, :9].any()

    monkeypatch.delattr(Reporter, "measure")
    assert [each.status for each in emad.batch(tmp_path / "visits.csv", out=tmp_path, formats="measurement")] == [
        "ok"
    ] * 2
    assert (tmp_path / "b/report.json").stat().st_mtime_ns == written.st_mtime_ns
    (folder / "report.html").unlink()
    change(folder, ".")
    assert read_report(folder).model_dump(exclude={"provenance"}) == first.model_dump(exclude={"provenance"})

    mask = nib.load(folder / LABELS)
    voxels = np.asarray(mask.dataobj)
    voxels[tuple(np.argwhere(voxels == 17)[:200].T)] = 1
    nib.save(nib.Nifti1Image(voxels, mask.affine), folder / LABELS)
    change(folder, ".", mmse="20")
    volumes = [report.scan.volumes["hippocampus_left"].volume_ml for report in (first, read_report(folder))]
    assert volumes[0] - volumes[1] == pytest.approx(200 * scan.grid.voxel_ml, abs=0.011)


@pytest.fixture
def with_dicom_source(measured, tmp_path):
    """A patient's folder, with a kept measurement and the file beside it that names them."""
    kept = StoredMeasurement(measured, "voxels", REPORTER.measured_by)
    (tmp_path / MEASUREMENT).write_bytes(kept.to_bytes())
    (tmp_path / DICOM_SOURCE).write_text("Müller^Dulcinea", encoding="utf-8")
    visit = visit_of(age="75", mmse="24", csf_assay="elecsys2", csf_ptau181="20")
    files, scan = (
        GivenFiles(tmp_path / MEASUREMENT, takes_dicom_source=True),
        given_scan(tmp_path / MEASUREMENT, None, tmp_path),
    )
    make_edit(Person.of(tmp_path / "a", "a"), Edit(visit, files=files, scan=scan))
    return tmp_path / "a"


def test_the_patients_name_does_not_follow_a_measurement_to_another_folder(with_dicom_source, tmp_path):
    for out in (with_dicom_source, tmp_path / "shared"):
        emad.report(with_dicom_source / MEASUREMENT, id="a", values={"age": 75}, out=out)
    assert (with_dicom_source / DICOM_SOURCE).exists() and not (tmp_path / "shared" / DICOM_SOURCE).exists()


def test_asking_for_dicom_files_never_changes_a_reports_results(with_dicom_source, tmp_path):
    lab = tmp_path / "lab.toml"
    lab.write_text('[[cutoff]]\nid = "csf_ptau181"\nassay = "elecsys2"\nabnormal = "> 15"\nsource = "Ours"\n')
    values = {"age": 75, "mmse": 24, "csf_assay": "elecsys2", "csf_ptau181": 20}
    before = emad.report(id="a", values=values, cutoffs=lab, out=with_dicom_source)
    person, visit = stored(with_dicom_source, ".")
    (after,) = make_change(person, with_dicom_files(person.record, visit), REPORTER)
    assert before.biomarkers.T == "positive" and (after.evidence, after.sentences) == (
        before.evidence,
        before.sentences,
    )
