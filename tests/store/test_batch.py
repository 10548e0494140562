"""`emad.batch`: its summary and folders, dry runs, reruns, the scans that its rows name, and its refusals."""

import csv
import os
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import emad
from emad.cohorts.records import read_records
from emad.core.cells import SUMMARY_COLUMNS
from emad.core.errors import ClinicalError, ReportError
from emad.outputs.files import folder_name
from emad.pipeline.reporter import Reporter
from emad.store.given_scans import given_scan
from emad.store.report_folder import read_report
from emad.store.transaction import PARTIAL

TABLE = """id,scan,age,mmse,cdr,csf_abeta42
007,scans\\t1.nii,62,17,1,>1700
../x,,75,30,0,
=1+1,n/a,48,22,0.5,
typo,,75,45,0,
lost,scans/none.nii,75,28,0,
twice,,70,28,0,
twice,,71,27,0,
"""


def run(folder, table=None, **options):
    if table:
        (folder / "visits.csv").write_text(table)
    return emad.batch(folder / "visits.csv", out=folder / "out", **options)


@pytest.fixture(scope="module")
def study(tmp_path_factory, lopsided, measure_once):
    folder = tmp_path_factory.mktemp("study")
    (folder / "scans").mkdir()
    nib.save(nib.Nifti1Image(lopsided.voxels, lopsided.affine), folder / "scans" / "t1.nii")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reporter, "measure", measure_once)
        run(folder, TABLE)
    return folder


def test_the_summary_has_each_row_and_why_some_have_no_report(study):
    with (study / "out" / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert tuple(rows[0])[: len(SUMMARY_COLUMNS)] == SUMMARY_COLUMNS
    assert [(row["id"], row["status"], row["stage"]) for row in rows] == [
        ("007", "ok", "Dementia"),
        ("../x", "ok", "CN"),
        ("'=1+1", "ok", "Undetermined"),
        *((name, "refused", "") for name in ("typo", "lost", "twice", "twice")),
    ]
    causes = ("row 5, column mmse", "was not found", "row 7 shares its id", "row 8 shares its id")
    assert all(cause in row["message"] for cause, row in zip(causes, rows[3:], strict=True))
    assert float(rows[0]["hippocampus_left"]) < 0.8 * float(rows[0]["hippocampus_right"])
    assert (rows[0]["csf_abeta42"], rows[1]["hippocampus_left"], rows[2]["p_cn"]) == (">1700", "", "")
    assert [(row["folder"], row["mask_edited"]) for row in rows[:4]] == [
        ("007", "no"),
        ("%2E.%2Fx", ""),
        ("./=1+1", ""),
        ("", ""),
    ]
    assert (rows[0]["hippocampus_left_status"], rows[1]["mmse_status"]) == ("abnormal", "normal")
    assert float(rows[0]["hippocampus_left_percentile"]) < 5 < float(rows[0]["hippocampus_right_percentile"])


def test_ids_stay_inside_the_folder_and_the_index_links_to_them(study):
    assert sorted(path.name for path in study.iterdir()) == ["out", "scans", "visits.csv"]
    assert read_report(study / "out" / "%2E.%2Fx").id == "../x"
    assert 'href="./%252E.%252Fx/report.html#index=1"' in (study / "out" / "index.html").read_text(encoding="utf-8")


def test_folder_names_are_distinct_and_safe_on_any_system():
    ids = ["a/b", "a%2Fb", "..", "CON", "index.html", "end.", "é" * 300, "é" * 301, "Müller 01"]
    names = [folder_name(person) for person in ids]
    assert names[:6] == ["a%2Fb", "a%252Fb", "%2E%2E", "%43ON", "%69ndex.html", "end%2E"]
    assert names[-1] == "Müller 01" and len(set(names)) == len(ids)
    assert max(len(name.encode()) for name in names) < 255


def test_a_batch_report_is_that_of_the_single_command(study, tmp_path):
    alone = emad.report(study / "scans" / "t1.nii", clinical=study / "visits.csv", id="007", out=tmp_path)
    assert alone == read_report(study / "out" / "007")


def test_a_dry_run_shows_rows_and_scans_and_writes_nothing(study, tmp_path):
    outcomes = emad.batch(study / "visits.csv", out=tmp_path / "out", dry_run=True)
    assert [outcome.status for outcome in outcomes] == ["ok"] * 3 + ["refused"] * 4
    assert "row 2" in outcomes[0].message and "t1.nii" in outcomes[0].message
    assert not (tmp_path / "out").exists()


def test_a_second_run_does_only_what_changed_or_was_cut_short(tmp_path):
    def redone(table=None, **options):
        paths = {name: tmp_path / "out" / name / "report.json" for name in "abc"}
        for path in paths.values():
            os.utime(path, (0, 0))
        run(tmp_path, table, **options)
        return "".join(name for name, path in paths.items() if path.stat().st_mtime)

    run(tmp_path, "id,mmse\na,30\nb,20\nc,25\n")
    (tmp_path / "out" / f"{PARTIAL}killed").mkdir()
    (tmp_path / "out" / "c" / "report.html").unlink()
    assert redone("id,mmse\na,30\nb,19\nc,25\n") == "bc"
    assert not (tmp_path / "out" / f"{PARTIAL}killed").exists()
    assert redone() == ""
    assert redone(criteria="iwg-2") == "abc"


def test_other_peoples_reports_and_unrelated_files_are_left_alone(tmp_path):
    emad.report(id="someone", values={"mmse": 20}, out=tmp_path / "out" / "a")
    (tmp_path / "out" / "b").mkdir()
    (tmp_path / "out" / "b" / "notes.txt").write_text("mine")
    assert [outcome.status for outcome in run(tmp_path, "id,mmse\na,30\nb,20\nc,25\n")] == ["refused", "refused", "ok"]
    assert read_report(tmp_path / "out" / "a").id == "someone"
    (tmp_path / "out" / "summary.csv").write_text("my own table")
    with pytest.raises(ReportError, match="not written by emad"):
        run(tmp_path)


def test_a_crash_in_one_case_costs_only_that_case(tmp_path, monkeypatch):
    report = Reporter.report
    monkeypatch.setattr(
        Reporter, "report", lambda self, visit, *rest: report(self, visit, *rest) if visit.mmse else 1 / 0
    )
    assert [outcome.status for outcome in run(tmp_path, "id,mmse\na,0\nb,20\n")] == ["failed", "ok"]
    assert not (tmp_path / "out" / "a").exists()


def test_a_table_without_ids_is_refused(tmp_path):
    with pytest.raises(ClinicalError, match="no id column"):
        run(tmp_path, "age,mmse\n70,30\n71,20\n")


def test_scans_under_another_column_name_are_not_passed_over(tmp_path):
    with pytest.raises(ClinicalError, match="column MRI seems to hold the scans"):
        run(tmp_path, "id,MRI,mmse\na,a.nii.gz,30\n")


def test_a_dry_run_shows_a_shared_scan_and_a_bad_series_and_no_path_in_a_refusal(study, tmp_path):
    scan = study / "scans" / "t1.nii"
    table = f"id,scan,series\na,{scan},\nb,{scan},\nc,{scan},7\nd,{scan},T1\ne,MUELLER_HANS,\n"
    a, b, c, d, e = (outcome.message for outcome in run(tmp_path, table, dry_run=True))
    assert "same scan" in a and "same scan" in b and "DICOM" in c and "series must be" in d
    assert e.startswith("The scan in ") and e.endswith("row 6 was not found.")


def test_a_format_is_added_to_a_finished_batch_and_then_kept(tmp_path):
    run(tmp_path, "id,mmse\na,30\n")
    assert [outcome.status for outcome in run(tmp_path, formats="pdf,dicom")] == ["ok"]
    run(tmp_path)
    assert sorted(path.name for path in (tmp_path / "out" / "a").glob("[!.]*")) == [
        "record.json",
        "report.html",
        "report.json",
        "report.pdf",
    ]


def test_a_cohort_file_serves_as_the_table(tmp_path):
    cohort = Path(__file__).parents[1] / "data" / "stored" / "cohort-1.jsonl"
    visit = read_records(cohort)[0].visit
    (outcome,) = emad.batch(cohort, out=tmp_path)
    assert (outcome.status, outcome.cells["age"]) == ("ok", visit.age)
    assert read_report(tmp_path / folder_name(outcome.id)).id == outcome.id


def test_a_scans_checksum_covers_each_of_its_files_and_none_of_the_reports(tmp_path):
    def changes(scan, name):
        before = given_scan(scan, None, tmp_path).files
        (tmp_path / name).write_text(f"{name} {before}")
        return given_scan(scan, None, tmp_path).files != before

    assert changes(tmp_path, "slice") and not changes(tmp_path, "report.json")
    (tmp_path / "t1.hdr").touch()
    assert changes(tmp_path / "t1.hdr", "t1.img") and not changes(tmp_path / "t1.hdr", "t2.img")


def test_a_report_that_is_written_again_keeps_its_formats(tmp_path):
    for mmse, formats in ((20, "pdf"), (21, ())):
        (tmp_path / "visits.csv").write_text(f"id,mmse\na,{mmse}\n")
        (outcome,) = emad.batch(tmp_path / "visits.csv", out=tmp_path / "out", formats=formats)
    assert outcome.cells["mmse"] == 21 and (tmp_path / "out" / "a" / "report.pdf").exists()


def test_the_missing_half_of_a_pair_is_refused_without_its_folders_name(tmp_path):
    (tmp_path / "Smith_John").mkdir()
    nib.save(nib.Nifti1Pair(np.ones((99, 99, 99), np.uint8), np.eye(4)), tmp_path / "Smith_John" / "t1.hdr")
    (tmp_path / "Smith_John" / "t1.img").unlink()
    (tmp_path / "visits.csv").write_text("id,scan\na,Smith_John/t1.hdr\n")
    (outcome,) = emad.batch(tmp_path / "visits.csv", out=tmp_path / "out")
    assert "other file of its pair" in outcome.message and "Smith" not in outcome.message


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_scan_with_a_short_name_does_not_garble_its_refusal(tmp_path, monkeypatch, dry_run):
    monkeypatch.chdir(tmp_path)
    (outcome,) = run(Path(), "id,scan,age\na,s,70\n", dry_run=dry_run)
    assert outcome.message == "The scan in table row 2 was not found."
