"""Ways in which a second run could cost what the first one stored."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import emad
from emad.core.errors import ReportError
from emad.store.report_folder import read_report

pytestmark = pytest.mark.usefixtures("model_loaded_once")
HEADER = "id,date,age,sex,mmse,cdr,amyloid_pet\n"
FIRST, SECOND, THIRD = "a,2022-03-01,70,F,26,0.5,positive\n", "a,2023-03-01,71,F,24,0.5,\n", "a,2024-03-01,72,F,20,1,\n"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(tmp_path, out):
    def run(rows, header=HEADER, out=out, **options):
        (tmp_path / "visits.csv").write_text(header + rows, encoding="utf-8")
        return emad.batch(tmp_path / "visits.csv", out=out, **options)

    return run


def values(folder):
    return {item.id: item.value for item in read_report(folder).evidence}


def summary(out):
    return list(csv.DictReader((out / "summary.csv").read_text(encoding="utf-8-sig").splitlines()))


def test_a_later_row_with_the_same_scores_is_another_visit(batch, out):
    batch(FIRST)
    (later,) = batch("a,2023-03-01,71,F,26,0.5,\n")
    assert [(row["date"], row["A"]) for row in summary(out)] == [("2023-03-01", "positive"), ("2022-03-01", "positive")]
    assert later.folder == "a/2023-03-01"


def test_another_person_does_not_replace_a_report_with_their_id(out):
    emad.report(id="a", values={"date": "2022-03-01", "age": 70, "sex": "F", "amyloid_pet": "positive"}, out=out)
    with pytest.raises(ReportError, match="female person of 70"):
        emad.report(id="a", values={"date": "2024-03-01", "age": 55, "sex": "M", "mmse": 29}, out=out)
    assert values(out)["amyloid_pet"] == "positive"


def test_a_table_of_new_visits_alone_gives_what_the_whole_table_does(batch, out, tmp_path):
    batch(FIRST + SECOND)
    batch(THIRD)
    batch(FIRST + SECOND + THIRD, out=tmp_path / "whole")
    alone, whole = (read_report(folder / "a/2024-03-01") for folder in (out, tmp_path / "whole"))
    assert (alone.sentences, alone.diagnosis) == (whole.sentences, whole.diagnosis)
    assert "Alzheimer's disease. Progressed" in alone.diagnosis.summary


def test_a_row_that_was_under_the_wrong_id_is_marked(batch, out):
    batch(FIRST + THIRD)
    batch(FIRST + THIRD.replace("a", "b"))
    assert summary(out)[-1]["message"].startswith("Not in the table")
    assert "Not in the table of the last run: 2024-03-01" in (out / "index.html").read_text(encoding="utf-8")


def test_a_command_without_the_scan_keeps_the_one_that_the_app_measured(
    open_app, out, lopsided_report, scans_measured_once
):
    form = open_app(out).new()
    form.drop("t1.nii", (lopsided_report.parent / "t1.nii").read_bytes())
    form.write(id="a", age=62, mmse=25)
    before = read_report(out / "a")
    after = emad.report(id="a", values={"mmse": 22}, out=out / "a")
    assert after.scan == before.scan is not None and values(out / "a")["age"] == 62


def test_a_correction_outlasts_a_rerun_and_a_clash_is_named(batch, open_app, out):
    batch(FIRST)
    open_app(out).change("a").write(mmse=22)
    open_app(out.parent / "elsewhere")
    (kept,) = batch(FIRST)
    assert kept.cells["mmse"] == 22 and "MMSE stays 22, as it was corrected; the table has 26" in kept.message
    (clashed,) = batch(FIRST.replace("26", "23"))
    assert clashed.cells["mmse"] == 23 and "MMSE was 22, from the form's field MMSE" in clashed.message


def test_a_blank_cell_withdraws_a_value_and_a_missing_column_does_not(batch):
    batch(FIRST)
    (outcome,) = batch("a,2022-03-01,,0.5\n", header="id,date,mmse,cdr\n")
    assert "mmse" not in outcome.cells and outcome.cells["amyloid_pet"] == "positive"
    assert "Kept from an earlier table: Age, Amyloid PET" in outcome.message


def test_a_records_cutoffs_and_criteria_hold_in_an_app_that_was_started_without_them(batch, open_app, out, tmp_path):
    lab = tmp_path / "lab.toml"
    lab.write_text('[[cutoff]]\nid = "csf_abeta42"\nassay = "elecsys2"\nabnormal = "< 500"\nsource = "Ours"\n')
    rows = "a,2022-03-01,26,,\na,2023-03-01,24,elecsys2,700\n"
    batch(rows, header="id,date,mmse,csf_assay,csf_abeta42\n", cutoffs=lab, criteria="iwg-2")
    open_app(out).change("a/2022-03-01").write(education_years=9)
    first, later = (read_report(out / "a" / date) for date in ("2022-03-01", "2023-03-01"))
    assert (later.biomarkers.A, first.diagnosis.criteria, later.diagnosis.criteria) == ("negative", "iwg-2", "iwg-2")
    assert values(out / "a/2023-03-01")["education_years"] == 9


def test_a_change_that_a_later_visits_altered_pdf_refuses_changes_nothing(batch, open_app, out):
    batch(FIRST + SECOND, formats="pdf")
    (out / "a/2023-03-01/report.pdf").write_bytes(b"signed")
    before = {path: path.read_bytes() for path in out.glob("a/**/*.*") if path.is_file()}
    refusal = open_app(out).change("a/2022-03-01").save("/report", date="2022-04-01")["message"]
    assert "2023-03-01 would have to be written again" in refusal and "not as emad wrote it" in refusal
    assert before == {path: path.read_bytes() for path in out.glob("a/**/*.*") if path.is_file()}


@pytest.mark.parametrize(("other", "how"), [("P1", "letter case"), ("p\u200b1", "an invisible character")])
def test_ids_that_look_alike_are_refused(batch, tmp_path, other, how):
    together = batch(f"p1,25\n{other},26\nq,27\n", header="id,mmse\n", out=tmp_path / "together")
    assert [outcome.status for outcome in together] == ["refused", "refused", "ok"] and how in together[0].message
    batch("p1,25\n007,20\n", header="id,mmse\n")
    lookalike, without_zeros = batch(f"{other},26\n7,20\n", header="id,mmse\n")
    assert f"the stored p1 only in {how}" in lookalike.message and "leading zeros" in without_zeros.message


def test_a_cohort_files_visits_of_one_person_are_a_course(tmp_path, out):
    stored = json.loads(
        (Path(__file__).parents[1] / "data/stored/cohort-1.jsonl").read_text(encoding="utf-8").splitlines()[0]
    )
    visits = [{"id": f"s_MR{n}", "date": f"202{n}-01-01", "age": 70 + n, "mmse": 30 - 4 * n} for n in (1, 2)]
    lines = [json.dumps(stored | {"person": "s", "visit": visit}) for visit in visits]
    (tmp_path / "cohort.jsonl").write_text("\n".join(lines))
    _, later = emad.batch(tmp_path / "cohort.jsonl", out=out)
    assert later.cells["mmse_change"] == -4


def test_a_folder_that_was_moved_away_is_forgotten_at_the_next_change(batch, out, tmp_path):
    batch(FIRST + SECOND)
    shutil.move(out / "a/2022-03-01", tmp_path / "archive")
    assert batch(SECOND)[0].cells["A"] == "unknown"


def test_a_former_id_that_has_become_its_true_owners_is_another_person(batch, open_app, out):
    batch(FIRST)
    open_app(out).change("a").write(id="q")
    open_app(out.parent / "elsewhere")
    outcomes = batch("a,2022-03-01,78,F,18,1,\n")
    assert [each.folder for each in outcomes] == ["a"] and values(out / "q")["amyloid_pet"] == "positive"


def test_a_second_command_withdraws_nothing_from_a_batchs_visit(batch, out):
    batch(FIRST)
    for given in ({"mmse": 22, "education_years": 16}, {"faq": 5}):
        emad.report(id="a", values=given | {"date": "2022-03-01"}, out=out / "a")
    assert values(out / "a").items() >= {"mmse": 22, "education_years": 16, "faq": 5, "cdr": 0.5}.items()


def test_another_person_of_the_same_sex_inherits_no_result(batch):
    batch("a,,82,M,18,1,positive\n")
    (outcome,) = batch("a,55,M,30\n", header="id,age,sex,mmse\n")
    assert outcome.status == "refused" and "male person of 82" in outcome.message


def test_a_lasting_fact_that_one_row_corrects_holds_for_all_and_is_named(batch, out):
    batch("a,2022-03-01,3/3\na,2023-03-01,3/3\n", header="id,date,apoe\n")
    (outcome,) = batch("a,2022-03-01,4/4\n", header="id,date,apoe\n")
    assert values(out / "a/2023-03-01")["apoe"] == "ε4/ε4" and "from ε3/ε3 to ε4/ε4, for all" in outcome.message


def test_the_row_whose_sex_was_mistyped_is_the_one_that_is_refused(batch):
    batch(FIRST + SECOND)
    assert [each.status for each in batch(FIRST.replace("F", "M") + SECOND)] == ["refused", "ok"]


def test_a_sex_that_came_from_a_prior_is_checked(batch, out, tmp_path):
    emad.report(id="a", values={"date": "2022-03-01", "sex": "F", "mmse": 28}, out=tmp_path / "prior")
    emad.report(id="a", values={"date": "2023-03-01", "mmse": 25}, prior=tmp_path / "prior", out=out / "a")
    assert batch(THIRD.replace("F", "M"))[0].status == "refused"


def test_a_laboratorys_own_marker_is_read_on_a_rerun_and_an_empty_file_ends_that(batch, tmp_path):
    lab, header = tmp_path / "lab.toml", "id,mmse,fcsrt\n"
    lab.write_text(
        '[[cutoff]]\nid = "fcsrt"\nname = "FCSRT"\nunit = "words"\ntest = true\nabnormal = "< 20"\nsource = "Ours"\n'
    )
    batch("a,25,30\n", header, cutoffs=lab)
    known, new = batch("a,25,10\nb,25,10\n", header)
    assert (known.cells["fcsrt_status"], new.cells["unread"]) == ("abnormal", "fcsrt")
    lab.write_text("")
    assert batch("a,25,10\n", header, cutoffs=lab)[0].cells["unread"] == "fcsrt"


def test_two_visits_whose_dates_were_swapped_keep_their_scans(batch, out, tmp_path):
    stored = Path(__file__).parents[1] / "data/stored/app-0.3/batch-2027-01-03-1/7/2022-03-01/measurement.npz"
    for name in "12":
        (tmp_path / f"{name}.npz").write_bytes(stored.read_bytes() + name.encode())
    rows = "a,{}-03-01,28,1.npz\na,{}-03-01,25,2.npz\n"
    before = batch(rows.format(2022, 2023), "id,date,mmse,scan\n")
    after = batch(rows.format(2023, 2022), "id,date,mmse,scan\n")
    assert [(each.folder, each.date) for each in after] == [
        (before[0].folder, "2023-03-01"),
        (before[1].folder, "2022-03-01"),
    ]


def test_a_note_in_the_summary_follows_a_new_id_and_date(batch, open_app, out):
    batch(FIRST + SECOND)
    header, first, second = (out / "summary.csv").read_bytes().splitlines()
    (out / "summary.csv").write_bytes(b"\r\n".join([header + b",note", first + b",call", second + b",seen"]))
    open_app(out).change("a/2022-03-01").write(id="b", date="2022-04-01")
    open_app(out.parent / "elsewhere")
    assert [(row["folder"], row["note"]) for row in summary(out)] == [
        ("b/2022-04-01", "call"),
        ("b/2023-03-01", "seen"),
    ]


def test_a_persons_folder_may_be_a_link(batch, out, tmp_path):
    batch(FIRST)
    (out / "a").symlink_to(shutil.move(out / "a", tmp_path / "archive"))
    assert batch(FIRST.replace("26", "22"))[0].cells["mmse"] == 22


def test_emads_own_pdf_goes_with_its_report_and_a_users_is_never_touched(tmp_path):
    emad.report(values={"mmse": 20}, formats="pdf", out=tmp_path)
    written = (tmp_path / "report.pdf").read_bytes()
    emad.report(values={"mmse": 21}, out=tmp_path)
    assert written.startswith(b"%PDF") and not (tmp_path / "report.pdf").exists()

    (tmp_path / "report.pdf").write_bytes(written + b"signed")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for formats in ((), "pdf"):
        with pytest.raises(ReportError, match=r"report\.pdf is not as emad wrote it"):
            emad.report(values={"mmse": 22}, formats=formats, out=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
