"""What a spreadsheet's plan says and remembers, and what its run then writes, through the app's routes."""

import csv
import gzip
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from app.routes import text_of

from emad.pipeline.reporter import Reporter
from emad.store.report_folder import read_report

TABLE = "id,date,age,sex,Folstein\n1,2022-03-01,70,F,28\n1,2023-03-01,71,F,24\n2,2023-04-01,80,M,21\n"


@pytest.fixture
def app(open_app, tmp_path):
    return open_app(tmp_path)


@pytest.fixture
def scan(measured, monkeypatch):
    """A small image, which is measured as the template is."""
    monkeypatch.setattr(Reporter, "measure", lambda *_: replace(measured))
    voxels = np.random.default_rng(0).integers(0, 200, (80, 80, 80), np.uint8)
    return gzip.compress(nib.Nifti1Image(voxels, np.diag([2, 2, 2, 1])).to_bytes())


def correct(app, key, **change):
    return text_of(app.client.post(f"/batch/{key}", json=change).json["html"])


def drop_scan(app, key, name, content):
    return text_of(app.upload(f"/batch/{key}/scans", "scans", name, content)["html"])


def summary(app):
    return list(csv.DictReader(app.client.get("/files/summary.csv").data.decode("utf-8-sig").splitlines()))


def test_next_months_sheet_updates_the_same_people_with_their_columns_and_scans(app, open_app, scan, tmp_path):
    key, _ = app.plan(TABLE)
    correct(app, key, corrections={4: "mmse"})
    drop_scan(app, key, "2.nii.gz", scan)
    app.run(key)
    app = open_app(tmp_path)
    key, plan = app.plan("Folstein,id,date,age,sex\n25,1,2023-03-01,71,F\n21,2,2023-04-01,80,M\n17,2,2024-04-01,81,M\n")
    assert "1 new visit, 1 changed, 1 as stored, 1 left" in plan and "Changed MMSE from 24 to 25" in plan
    assert "Its measured scan stays" in plan and "marked in the summary: 1 2022-03-01" in plan
    app.run(key)
    rows = summary(app)
    assert [(row["folder"], row["mmse"], row["scan_quality"]) for row in rows] == [
        ("1/2023-03-01", "25", ""),
        ("2", "21", "passed"),
        ("2/2024-04-01", "17", ""),
        ("1/2022-03-01", "28", ""),
    ]
    assert rows[2]["mmse_change"] == "-4" and rows[3]["message"].startswith("Not in the table")


def test_a_date_is_corrected_without_the_scan_being_dropped_again(app, scan):
    key, _ = app.plan(TABLE)
    drop_scan(app, key, "2.nii.gz", scan)
    app.run(key)
    assert (
        "Changed the date from 2023-04-01 to 2023-04-11 Its measured scan stays"
        in app.plan(TABLE.replace("04-01", "04-11"))[1]
    )


def test_corrections_and_chosen_scans_outlast_a_new_column_and_a_corrected_date(app, scan):
    key, _ = app.plan(TABLE)
    drop_scan(app, key, "head.nii.gz", scan)
    correct(app, key, corrections={4: "mmse"}, scans={"2 2023-04-01": "head.nii.gz"})
    app.plan("".join(f"ward,{line}\n" for line in TABLE.replace("04-01", "04-11").splitlines()), key)
    rows = app.workspace.batches.dropped(key).rows
    assert [(row.visit.mmse, row.scan and row.scan.name) for row in rows] == [
        (28, None),
        (24, None),
        (21, "head.nii.gz"),
    ]


def test_a_scan_of_another_year_or_another_person_is_not_matched_without_a_word(app, scan):
    key, _ = app.plan("id,date,mmse\nG6,2018-05-01,25\n101,2024-01-01,25\n")
    drop_scan(app, key, "G6_2024-11-30.nii.gz", scan)
    assert "0 scans to measure" in drop_scan(app, key, "101-004_t1.nii.gz", scan)
    plan = correct(app, key, scans=dict.fromkeys(["G6 2018-05-01", "101 2024-01-01"], "G6_2024-11-30.nii.gz"))
    assert "79 months after the visit" in plan and plan.count("Another row names the same scan") == 2


def test_the_plan_refuses_the_rows_that_the_run_does(app):
    rows = ["a,2022-01-01,70,F,28", "a,2023-01-01,47,F,27", "b,2022-01-01,70,F,28", "b,2023-01-01,71,M,27", "c,,,,"]
    key, plan = app.plan("\n".join(["id,date,age,sex,mmse", *rows, "d,2042-01-01,70,F,28"]))
    refused = [outcome.message for outcome in app.run(key) if outcome.status == "refused"]
    assert len(refused) == 4 and all(f"No report: {message}" in plan for message in refused)


def test_no_output_has_the_name_of_a_scans_file(app, scan, tmp_path):
    key, _ = app.plan("id,mmse,scan\na,25,SMITH_Mary_19540302.zip\nb,25,JONES.nii.gz\nc,25,BROWN.nii\n")
    drop_scan(app, key, "JONES.nii.gz", scan)
    drop_scan(app, key, "BROWN.nii", b"damaged")
    assert [outcome.status for outcome in app.run(key)] == ["refused", "ok", "refused"]
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(name in stored for name in (b"SMITH_", b"JONES.", b"BROWN."))


def test_a_finished_batch_follows_a_correction_and_an_ended_one_has_no_pending_row(app, tmp_path, monkeypatch):
    key, _ = app.plan("id,mmse,cdr\na,30,2\nb,45,0\n")
    warning = app.run(key)[-1].message
    assert warning and warning in app.words(f"/batch/{key}")
    app.change("a").write(cdr=0)
    app.new().write(id="b", mmse=25)
    assert warning not in app.words(f"/batch/{key}")
    assert [(row["id"], row["status"], warning in row["message"]) for row in summary(app)] == [
        ("a", "ok", False),
        ("b", "ok", False),
    ]

    monkeypatch.setattr("emad.store.batch.run_each", lambda *_: (each for each in ()))  # as when it is stopped at once
    key, _ = app.plan("id,mmse\na,20\nc,20\n")
    app.client.post(f"/batch/{key}/run")
    app.wait()
    assert "An earlier batch is unfinished" in app.client.post(f"/batch/{app.plan(TABLE)[0]}/run").json["message"]
    app.client.post(f"/batch/{key}/end")
    assert [(row["id"], row["mmse"]) for row in summary(app)] == [("a", "30"), ("b", "25")]
    assert read_report(tmp_path / "a").diagnosis.stage == "CN"


def test_a_column_in_doubt_is_given_the_choice_that_mends_it(app):
    key, plan = app.plan("id,date,MMSE Total,MMSE Recall\na,01/02/2024,25,2\n")
    assert "Choose “Visit date, day first” or “Visit date, month first”" in plan and "Is it" not in plan
    assert "year-month-day" not in plan
    assert "1 new visit" in correct(app, key, corrections={1: "date (dd/mm/yyyy)"})


def test_redcaps_dictionary_is_dropped_after_its_export_and_settles_the_codes(app, tmp_path):
    key, words = app.plan("record_id,mmse,cdr\n1,30,1\n")
    assert "may be the codes of a list of options" in words
    dictionary = b'field_name,field_type,select_choices_or_calculations\ncdr,radio,"1, 0 | 2, 0.5"\n'
    words = text_of(app.upload(f"/batch/{key}/table", "table", "codes.csv", dictionary)["html"])
    assert "clinic.csv : 1 row Codes from codes.csv" in words and "may be the codes" not in words
    (outcome,) = app.run(key)
    assert {item.id: item.value for item in read_report(tmp_path / outcome.folder).evidence}["cdr"] == 0
