"""The stored reports of one person's several visits, from a table and through priors, checked by the oracle."""

import csv
import json
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import oracle
import pytest

import emad
from emad.core.errors import ClinicalError, ReportError
from emad.model.runtime import NetworkSession
from emad.pipeline.reporter import Reporter
from emad.store.report_folder import read_report

TABLE = """id,date,age,sex,education_years,mmse,cdr,faq,apoe,csf_assay,csf_abeta42,csf_ptau181
a,2024-04-20,74,,,21,1,15,,,,
a,2020-02-11,70,F,16,28,0.5,1,3/4,elecsys2,610,33
b,2021-06-01,66,M,12,24,0.5,4,,,,
a,2021-03-02,71,,,27,0.5,3,,,,
a,2022-03-15,72,,,25,0.5,5,,,,
a,2023-04-04,73,,,23,1,10,,,,
"""


@pytest.fixture(scope="module", autouse=True)
def quick(reporter, measured):
    """Every sentence is written by rule, and a scan has the template's mask."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reporter, "generator", reporter.generator)
        patch.setattr(NetworkSession, "draft", lambda _, cases: [""] * len(cases))
        patch.setattr(Reporter, "measure", lambda _, scan: replace(measured, scan=scan))
        yield


def run(folder, table):
    (folder / "visits.csv").write_text(table)
    return emad.batch(folder / "visits.csv", out=folder / "out")


def summary(folder):
    with (folder / "out" / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def items(report):
    return {item.id: item for item in report.evidence}


def text(report):
    return " ".join(sentence.text for sentence in report.sentences)


@pytest.fixture(scope="module")
def study(tmp_path_factory, quick):
    folder = tmp_path_factory.mktemp("visits")
    run(folder, TABLE)
    return folder


def test_each_row_has_a_report_that_knows_the_earlier_visits_and_never_the_later(study):
    rows = summary(study)
    assert [(row["folder"], row["stage"], row["mmse_trend_status"], row["csf_abeta42_date"]) for row in rows] == [
        ("a/2024-04-20", "Dementia", "abnormal", "2020-02-11"),
        ("a/2020-02-11", "MCI", "", ""),
        ("b", "MCI", "", ""),
        ("a/2021-03-02", "MCI", "normal", "2020-02-11"),
        ("a/2022-03-15", "MCI", "abnormal", "2020-02-11"),
        ("a/2023-04-04", "Dementia", "abnormal", "2020-02-11"),
    ]
    for row in rows:
        report = read_report(study / "out" / row["folder"])
        earlier = sorted(each["date"] for each in rows if each["id"] == row["id"] and each["date"] < row["date"])
        assert [str(visit.date) for visit in report.history] == earlier
        assert oracle.faults(report.model_dump(mode="json")) == []


def test_the_latest_report_says_what_has_changed(study):
    report = read_report(study / "out" / "a" / "2024-04-20")
    assert report.diagnosis.summary == (
        "Mild dementia, likely due to Alzheimer's disease. Progressed from MCI since the visit of 2022-03-15"
    )
    assert "decline beyond measurement noise in the MMSE (28 to 21 points, -1.7 points a year)" in text(report)
    assert [items(report)[name].value for name in ("sex", "education_years", "apoe")] == ["female", 16, "ε3/ε4"]
    assert [point.value for point in report.charts.courses["mmse"].points] == [28, 27, 25, 23, 21]
    index = (study / "out" / "index.html").read_text(encoding="utf-8")
    assert index.count("<tr data-tags") == 2 and index.count("/report.html") == 6


def test_a_table_and_a_chain_of_priors_give_the_batchs_report(study, tmp_path):
    def single(name, **options):
        return emad.report(clinical=study / "visits.csv", id="a", out=tmp_path / name, **options)

    assert single("latest") == read_report(study / "out" / "a" / "2024-04-20")
    assert single("third", date="2022-03-15") == read_report(study / "out" / "a" / "2022-03-15")
    assert single("with prior", prior=tmp_path / "third") == read_report(tmp_path / "latest")
    values = {"date": "2025-04-01", "mmse": 19}
    later = emad.report(id="a", values=values, prior=tmp_path / "latest", out=tmp_path / "later")
    assert (len(later.history), items(later)["mmse_trend"].prior_value, later.biomarkers.A) == (5, 28, "positive")
    with pytest.raises(ClinicalError, match=r"no visit of this person on 2022-03-16\. Their dates: 2020-02-11, "):
        single("none", date="2022-03-16")


def test_a_changed_visit_is_written_again_with_those_after_it(study, tmp_path):
    shutil.copytree(study / "out", tmp_path / "out")
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("report.json")}
    run(tmp_path, TABLE.replace("72,,,25", "72,,,24"))
    rewritten = [path.parent.name for path, time in before.items() if path.stat().st_mtime_ns != time]
    assert sorted(rewritten) == ["2022-03-15", "2023-04-04", "2024-04-20"]
    emad.report(id="a", values={"date": "2021-03-02", "mmse": 11}, out=tmp_path / "out" / "a" / "2021-03-02")
    assert [row["mmse"] for row in summary(tmp_path)] == ["21", "28", "24", "11", "24", "23"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,2021-01-01,71,M,25", "the sex is male, and was female at the visit of 2020-01-01"),
        ("a,2021-01-01,84,F,25", "the age of 84 does not fit the age of 70"),
        ("a,2021-01-01,71,F,45", "column mmse"),
        ("a,,71,F,25", "has no date"),
    ],
)
def test_a_visit_that_does_not_fit_is_refused_and_the_next_says_that_it_lacks_it(tmp_path, row, cause):
    first, refused, last = run(tmp_path, f"id,date,age,sex,mmse\na,2020-01-01,70,F,28\n{row}\na,2022-01-01,72,,24\n")
    assert (first.status, refused.status, last.status) == ("ok", "refused", "ok")
    assert cause in refused.message and "table row 3 has no report" in last.message
    with pytest.raises(emad.EmadError, match=cause):
        emad.report(clinical=tmp_path / "visits.csv", id="a", out=tmp_path / "single")


@pytest.mark.parametrize("values", [{"sex": "male"}, {"age": 60}, {"age": 85}], ids=str)
def test_a_prior_whose_sex_or_age_does_not_fit_is_refused(study, tmp_path, values):
    prior = study / "out" / "a" / "2024-04-20"
    with pytest.raises(ReportError, match="Correct the one that is wrong"):
        emad.report(id="a", values=values | {"date": "2025-01-01"}, prior=prior, out=tmp_path / "report")


def test_a_further_visit_and_a_corrected_date_keep_masks_and_notes(measured, tmp_path):
    def edit(folder):
        voxels = measured.labels.voxels.copy()
        voxels[tuple(np.argwhere(voxels == 17)[:100].T)] = 1
        nib.save(nib.Nifti1Image(voxels, measured.labels.affine), folder / "labels.nii.gz")
        return (folder / "labels.nii.gz").read_bytes()

    def note_each_row():
        rows = [row | {"note": row.get("note") or row["mmse"]} for row in summary(tmp_path)]
        with (tmp_path / "out" / "summary.csv").open("w", encoding="utf-8", newline="") as file:
            saved = csv.DictWriter(file, rows[0])
            saved.writeheader()
            saved.writerows(row | {"date": "as Excel has it"} for row in rows)

    for number in (1, 2):
        scan = measured.scan.volume
        nib.save(nib.Nifti1Image(scan.voxels + number, scan.affine), tmp_path / f"{number}.nii")
    header, home = "id,date,scan,mmse\n", tmp_path / "out" / "a"
    run(tmp_path, header + "a,2022-01-01,1.nii,28\n")
    first = edit(home)
    note_each_row()
    run(tmp_path, header + "a,2022-01-01,1.nii,28\na,2023-01-05,2.nii,25\n")
    second = edit(home / "2023-01-05")
    note_each_row()
    run(tmp_path, header + "a,2020-01-01,,30\na,2022-02-02,1.nii,28\na,2023-05-01,2.nii,25\n")
    assert [(row["date"], row["folder"], row["mask_edited"], row["note"]) for row in summary(tmp_path)] == [
        ("2020-01-01", "a/2020-01-01", "", ""),
        ("2022-02-02", "a", "yes", "28"),
        ("2023-05-01", "a/2023-05-01", "yes", "25"),
    ]
    assert [(folder / "labels.nii.gz").read_bytes() for folder in (home, home / "2023-05-01")] == [first, second]


def test_a_visit_that_leaves_the_table_keeps_its_report(tmp_path):
    run(tmp_path, "id,date,mmse\na,2020-01-01,28\na,2021-01-01,24\n")
    run(tmp_path, "id,date,mmse\na,2021-01-01,24\n")
    assert [(row["folder"], row["message"][:16]) for row in summary(tmp_path)] == [
        ("a/2021-01-01", ""),
        ("a/2020-01-01", "Not in the table"),
    ]


@pytest.mark.parametrize(
    ("true", "false", "fault"),
    [
        ("(28 to 21 points", "(27 to 21 points", "false"),
        ("Since the visit of 2020-02-11, there", "Since the visit of 2022-03-15, there", "false"),
        ("to dementia since the visit of 2022-03-15", "to dementia since the visit of 2023-04-04", "false"),
        ("(33 pg/mL), each from 2020-02-11", "(33 pg/mL)", "false"),
        ("The stage has progressed", "Nothing has progressed", "a change of stage is not stated"),
        ('"value": -1.7', '"value": -1.5', "the trend of mmse is not its slope"),
        ("Progressed from MCI", "Improved from MCI", "the summary contradicts the course"),
    ],
)
def test_the_oracle_catches_a_false_account_of_the_course(study, true, false, fault):
    stored = [path.read_text(encoding="utf-8") for path in (study / "out" / "a").glob("202[34]*/report.json")]
    faults = [each for report in stored for each in oracle.faults(json.loads(report.replace(true, false)))]
    assert any(each.startswith(fault) for each in faults)
