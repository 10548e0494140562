"""Previewing how a table's columns are read, and correcting them."""

from emad.readers.tables.preview import preview_columns
from emad.readers.tables.table_visits import read_rows


def table(tmp_path, text):
    (tmp_path / "visits.csv").write_text(text, encoding="utf-8")
    return tmp_path / "visits.csv"


def test_a_corrected_column_is_read_in_its_own_unit_and_one_left_out_is_named_as_unread(tmp_path):
    path = table(tmp_path, "id,Amyloid 42 Liq. (ng/mL),MMSE,Educ\na,0.64,25,5\n")
    assert [column.variable for column in preview_columns(path, {}, {})] == ["id", None, "mmse", None]
    (row,), _ = read_rows(path, {}, {1: "csf_abeta42", 2: "", 3: "education_years"})
    visit = row.visit
    assert (visit.csf_abeta42.value, visit.mmse, visit.education_years, visit.unread) == (640, None, 5, ("MMSE",))


def test_a_correction_does_not_settle_a_unit_in_doubt(tmp_path):
    column = preview_columns(table(tmp_path, "id,Marker,Unit\na,140,pmol/L\n"), {}, {1: "csf_abeta42"})[1]
    assert column.variable is None and "pmol/L" in column.doubt
