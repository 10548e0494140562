"""The app's folder and a batch, as release 0.3.0 wrote them. They are never edited.

To keep them small, they lack their pages, PDFs and pictures, and the measurement's image is three shades of its mask.
That mask is emad's own outline, and no one's labels. Its grid and shape are those of the fixture `template`, at 2.3 mm.
"""

import csv
import shutil
from pathlib import Path

import pytest

import emad
from emad.pipeline.reporter import Reporter
from emad.store.report_folder import read_report

STORED = Path(__file__).parents[1] / "data" / "stored"
FIRST, SECOND, UNFINISHED = (f"batch-2027-01-03-{number}" for number in (1, 2, 3))
SCANNED = f"{FIRST}/7/2022-03-01"


@pytest.fixture
def clinic(tmp_path):
    return shutil.copytree(STORED / "app-0.3", tmp_path / "clinic")


def values(folder):
    return {item.id: item.value for item in read_report(folder).evidence}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_all_of_it_is_listed_and_looking_changes_nothing(clinic, open_app):
    before = contents(clinic)
    home = open_app(clinic).words("/")
    assert all(f"7 {batch}" in home for batch in (FIRST, SECOND)) and "P1 2024-01-10 2 visits" in home
    assert f"{UNFINISHED} Stopped at 1 of 2 rows" in home and "P1 Changes that are not in the report yet" in home
    assert before.items() <= contents(clinic).items()


@pytest.mark.parametrize("segmenter", [None, "0" * 12])
def test_a_change_keeps_the_measurement_the_edited_mask_and_the_cutoffs(
    clinic, open_app, reporter, monkeypatch, segmenter
):
    if segmenter:
        monkeypatch.setitem(
            vars(reporter), "measured_by", reporter.measured_by.model_copy(update={"segmenter": segmenter})
        )
    files = {name: (clinic / SCANNED / name).read_bytes() for name in ("labels.nii.gz", "measurement.npz")}
    before, other = read_report(clinic / SCANNED), contents(clinic / SECOND / "7")
    open_app(clinic).change(SCANNED).write(education_years=14)
    after, later = read_report(clinic / SCANNED), read_report(clinic / FIRST / "7/2023-03-01")
    assert files == {name: (clinic / SCANNED / name).read_bytes() for name in files}
    lost = before.scan.volumes["hippocampus_left"].volume_ml - after.scan.volumes["hippocampus_left"].volume_ml
    assert after.scan.edited and lost == pytest.approx(20 * 2.3**3 / 1000, abs=0.011)
    assert next(item for item in after.evidence if item.id == "hippocampus_right").percentile is not None
    assert (before.biomarkers.A, after.biomarkers.A, later.biomarkers.A) == ("negative",) * 3  # by their own cut-off
    assert values(clinic / FIRST / "7/2023-03-01").items() >= {"education_years": 14, "apoe": "ε3/ε4"}.items()
    assert other.items() <= contents(clinic / SECOND / "7").items()


def test_a_new_spreadsheet_reaches_the_one_of_two_namesakes_that_it_fits(clinic, open_app):
    app = open_app(clinic)
    for row, folder, visits in (("72,F,22", FIRST, 2), ("55,M,28", SECOND, 1)):
        (outcome,) = app.run(app.plan(f"id,date,age,sex,mmse\n7,2024-09-01,{row}\n")[0])
        assert outcome.folder == f"{folder}/7/2024-09-01"
        assert len(read_report(clinic / outcome.folder).history) == visits
        assert "2024-09-01" in (clinic / folder / "summary.csv").read_text(encoding="utf-8-sig")
    assert not (clinic / "7").exists() and not list(clinic.rglob("summary-edited*"))


def test_its_unfinished_batch_resumes_and_its_draft_is_written(clinic, open_app):
    app = open_app(clinic)
    assert [outcome.status for outcome in app.run("c" * 12)] == ["ok", "ok"]
    assert values(clinic / UNFINISHED / "9")["mmse"] == 22
    app.change("P1/2024-01-10").write()
    assert values(clinic / "P1/2024-01-10").items() >= {"mmse": 22, "sex": "male", "education_years": 16}.items()


def test_a_scan_that_was_not_kept_stays_in_its_report_and_in_the_course(tmp_path, model_loaded_once, monkeypatch):
    out = shutil.copytree(STORED / "batch-0.3", tmp_path / "out")
    monkeypatch.delattr(Reporter, "measure")
    before = (out / "a/2022-01-10/report.json").read_bytes()
    (tmp_path / "visits.csv").write_text("id,date,age,sex,mmse\na,2022-01-10,70,F,28\na,2024-01-10,72,F,21\n")
    assert [outcome.status for outcome in emad.batch(tmp_path / "visits.csv", out=out)] == ["ok", "ok"]
    assert (out / "a/2022-01-10/report.json").read_bytes() == before
    assert read_report(out / "a/2024-01-10").history[0].items["icv"].value == values(out / "a/2022-01-10")["icv"]
    rows = list(csv.DictReader((out / "summary.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["mmse"] for row in rows] == ["28", "21", "25"] and "Give that visit its scan again" in rows[0][
        "message"
    ]
    assert not list(out.glob("summary-edited*"))
