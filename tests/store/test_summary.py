"""summary.csv: what it shows of a folder's reports, and what it keeps of a user's edits between two runs."""

import csv
import io
import os
import shutil
import stat
from pathlib import Path

import pytest

import emad
from emad.outputs.outcome import Outcome
from emad.store.clinic import Clinic
from emad.store.report_folder import read_report
from emad.store.summary import LastTable, Summary

STORED = Path(__file__).parents[1] / "data" / "stored"


def write(out, *ids, **cells):
    outcomes = [Outcome(person, "refused", "Aβ42 is wrong", cells) for person in ids]
    with Summary.open(Clinic(out)) as summary:
        summary.write(LastTable(outcomes))


def read(out):
    return list(csv.DictReader(io.StringIO((out / "summary.csv").read_bytes().decode("utf-8-sig"))))


def save(out, rows, encoding="utf-8-sig", delimiter=","):
    with (out / "summary.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return (out / "summary.csv").read_bytes()


def notes(out):
    return [(row["id"], row["status"], row["note"]) for row in read(out) if row["note"]]


def copies(out):
    return [path.read_bytes() for path in out.glob("summary-edited-*.csv")]


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8", ","), ("utf-8-sig", ","), ("cp1252", ";")])
def test_a_column_follows_its_rows_through_excel(tmp_path, encoding, delimiter):
    write(tmp_path, "007", "b")
    first, second = read(tmp_path)
    note = 'Qualität; "gut",\nja'
    save(tmp_path, [{"note": "=1+1"} | second, {"note": note} | first | {"id": "7"}], encoding, delimiter)
    for _ in range(2):
        write(tmp_path, "new", "007", "b")
        assert notes(tmp_path) == [("007", "refused", note), ("b", "refused", "=1+1")]
    assert (tmp_path / "summary.csv").read_bytes().startswith(b"\xef\xbb\xbfid,status,message,stage,")


def test_a_note_is_never_given_to_someone_else(tmp_path):
    write(tmp_path, "007", "7")
    first, second = read(tmp_path)
    save(tmp_path, [first | {"note": "mine"}, second])
    write(tmp_path, "007", "7")
    assert notes(tmp_path) == [("007", "refused", "mine")] and copies(tmp_path) == []
    save(tmp_path, [first | {"id": "7", "note": "mine"}, second])
    for _ in range(2):
        write(tmp_path, "007", "7")
        assert notes(tmp_path) == [("7", "", "mine")]


def test_a_users_rows_and_the_notes_of_a_person_who_left_stay(tmp_path):
    write(tmp_path, "a", "b", mmse=20)
    first, second = read(tmp_path)
    save(tmp_path, [first, second | {"note": "withdrew"}, {"id": "mean", "mmse": "=AVERAGE(P2:P3)"}])
    write(tmp_path, "a")
    assert notes(tmp_path) == [("b", "", "withdrew")] and read(tmp_path)[-1]["mmse"] == "=AVERAGE(P2:P3)"
    write(tmp_path, "a", "b")
    assert notes(tmp_path) == [("b", "", "withdrew")] and copies(tmp_path) == []


def test_a_change_in_emads_own_cell_is_kept_in_a_copy(tmp_path):
    write(tmp_path, "a", stage="MCI")
    saved = save(tmp_path, [read(tmp_path)[0] | {"stage": "CN, I think"}])
    for _ in range(2):
        write(tmp_path, "a", stage="MCI")
    assert read(tmp_path)[0]["stage"] == "MCI" and copies(tmp_path) == [saved]


def test_a_column_without_a_heading_or_with_one_that_emad_comes_to_need(tmp_path):
    write(tmp_path, "a", mmse=20)
    save(tmp_path, [read(tmp_path)[0] | {"moca": "ask", "": "x"}])
    for _ in range(2):
        write(tmp_path, "a", moca=18)
    (row,) = read(tmp_path)
    assert (row["moca"], row["moca (added)"], list(row.values())[-1]) == ("18", "ask", "x") and "mmse" not in row


@pytest.fixture
def batch(model_loaded_once, tmp_path):
    def run(rows):
        (tmp_path / "visits.csv").write_text("id,date,mmse\n" + rows)
        return emad.batch(tmp_path / "visits.csv", out=tmp_path / "out")

    return run


def test_the_summary_of_emad_0_2_gives_up_its_values_and_keeps_its_notes(batch, tmp_path):
    batch("a,,30\n")
    (tmp_path / "out" / ".emad-summary.json").unlink()
    header = "id,status,message,stage,p_cn,p_mci,p_dementia,A,T,N,confidence,scan_quality,mmse,note"
    (tmp_path / "out" / "summary.csv").write_text(f"{header}\na,ok,,CN,,,,unknown,unknown,unknown,low,,30,seen\n")
    batch("a,,20\n")
    (row,) = read(tmp_path / "out")
    assert (row["mmse"], row["note"]) == ("20", "seen") and "mmse (added)" not in row


@pytest.mark.parametrize(
    ("row", "change", "kept"),
    [
        (0, {}, 0),
        (0, {"note": "seen"}, 0),
        (0, {"stage": "CN, I think"}, 1),
        (0, {"age": ""}, 1),
        (0, {"flags": "a column of mine, which emad now has too"}, 1),
        (1, {"message": "ask the ward"}, 1),
        (1, {"mmse": "25"}, 1),
    ],
)
def test_the_summary_of_emad_0_2_is_copied_only_if_its_own_cells_were_changed(tmp_path, row, change, kept):
    shutil.copytree(STORED / "batch-1", tmp_path, dirs_exist_ok=True)
    rows = read(tmp_path)
    shutil.copytree(STORED / "report-1", tmp_path / rows[0]["id"])
    (tmp_path / rows[0]["id"] / "report.html").touch()
    rows[row] |= change
    saved = save(tmp_path, rows, "utf-8")
    write(tmp_path, rows[0]["id"])
    assert copies(tmp_path) == [saved] * kept


def test_the_probabilities_are_those_that_the_report_shows(model_loaded_once, tmp_path):
    (tmp_path / "visits.csv").write_text("id,age,mmse,cdr\nsettled,70,29,1\nopen,75,22,\n")
    emad.batch(tmp_path / "visits.csv", out=tmp_path)
    settled, undecided = ([row[name] for name in ("p_cn", "p_mci", "p_dementia")] for row in read(tmp_path))
    assert settled == ["", "", ""] and read_report(tmp_path / "settled").diagnosis.probabilities["CN"] > 0.5
    shares = read_report(tmp_path / "open").diagnosis.shares
    assert list(map(float, undecided)) == pytest.approx([0, shares["MCI"], shares["Dementia"]], abs=1e-4)


def test_a_warning_about_the_whole_table_is_in_one_row_and_in_every_report(model_loaded_once, tmp_path):
    (tmp_path / "visits.csv").write_text("id,mmse,mocca\ntypo,45,\na,30,\nb,20,18\n")
    for _ in range(2):
        emad.batch(tmp_path / "visits.csv", out=tmp_path)
        assert ["column mocca" in row["message"] for row in read(tmp_path)] == [False, True, False]
    assert read(tmp_path)[2]["unread"] == "mocca"
    assert "column mocca" in read_report(tmp_path / "b").findings[0].message


def test_the_summary_follows_every_report_in_its_folder(batch, tmp_path):
    batch("a,,30\n")
    assert [outcome.id for outcome in batch("b,,20\nc,,45\n")] == ["b", "c"]
    emad.report(id="b", values={"mmse": 22}, out=tmp_path / "out" / "b")
    rows = read(tmp_path / "out")
    assert [(row["id"], row["status"], row["mmse"]) for row in rows] == [
        ("b", "ok", "22"),
        ("c", "refused", ""),
        ("a", "ok", "30"),
    ]
    assert rows[2]["message"].startswith("Not in the table") and copies(tmp_path / "out") == []


def test_a_date_may_be_corrected_but_a_new_visit_does_not_replace_the_last(batch, tmp_path):
    batch("a,2024-03-01,28\n")
    assert batch("a,2024-01-03,28\n")[0].status == "ok" and read(tmp_path / "out")[0]["date"] == "2024-01-03"
    batch("a,2025-01-03,22\n")
    assert [(row["folder"], row["mmse"]) for row in read(tmp_path / "out")] == [("a/2025-01-03", "22"), ("a", "28")]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
def test_all_that_is_written_has_ordinary_permissions(batch, tmp_path):
    umask = os.umask(0o002)
    try:
        batch("a,,30\n")
    finally:
        os.umask(umask)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "out").rglob("*")} == {0o664, 0o775}
