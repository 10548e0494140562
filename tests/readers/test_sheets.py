"""A clinical table as CSV, JSON or XLSX: every form gives the same visit, and a bad file is refused with its cause."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers.workbook_builders import workbook

from emad.core.errors import ClinicalError
from emad.readers.tables.table_visits import read_visit

HEADER = ["id", "age", "apoe", "Abeta42 (µg/L)", "note"]
ROW = ["0012", 74.5, "3/4", 1.234, "Zoë"]
EXPECTED = {"id": "0012", "age": 74.5, "apoe": "ε3/ε4", "csf_abeta42": {"value": 1234}}
CSV = "id,age,apoe,Abeta42 (µg/L),note\n0012,74.5,3/4,1.234,Zoë\n"
RECORD = '{"id": "0012", "age": 74.5, "apoe": "3/4", "mmse": null, "csf": {"abeta42": 1234}}'
DATE = 45355  # 4 March 2024; in these workbooks an int is a date


def read(folder, content, name="visits.txt"):
    (folder / name).write_bytes(content)
    return read_visit(folder / name, None, [])[0]


FORMS = {
    **{encoding: CSV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "tabs": CSV.replace(",", "\t").encode(),
    "semicolons": ("sep=;\r\n" + CSV.replace(",", ";").replace(".", ",")).encode(),
    "carriage returns": CSV.replace("\n", "\r").encode(),
    "title and empty rows": ("Memory clinic, 3 pm\n,,,,\n" + CSV.replace("\n", "\n\n")).encode(),
    "row of dashes": CSV.replace("\n", "\n,-,,-,\n", 1).encode(),
    "protected id": CSV.replace("0012", '="0012"').encode(),
    "object": RECORD.encode(),
    "list": f"[{RECORD}]".encode(),
    "wrapped list": f'{{"version": 1, "visits": [{RECORD}]}}'.encode(),
    "workbook": workbook({1: HEADER, 2: ROW}),
    "calculated formula": workbook({1: HEADER, 2: [ROW[0], ("149/2", 74.5), *ROW[2:]]}),
    "hidden lists": workbook({1: HEADER, 2: ROW}, {1: ["sex", "onset"], 2: ["F", "gradual"]}, hidden=[1]),
    "later sheet": workbook({1: ["Notes"]}, {2: ["Memory clinic"], 4: HEADER, 6: ROW}),
}
REFUSALS = {
    "is empty": b"",
    "not a CSV": bytes(range(256)),
    "damaged": FORMS["workbook"][:300],
    "quotation mark": b'id,note\nA,"open\nB,x\n',
    "not valid JSON": b'{"age": 70,}',
    "age twice": b'{"age": 70, "age": 71}',
    "not a number": b'{"age": true}',
    "several places": workbook({1: HEADER, 2: ROW}, {1: HEADER, 2: ROW}),
    "column apoe: .* is a date": workbook({1: ["apoe"], 2: [DATE]}),
    "column mmse: .* formula": workbook({1: ["id", "mmse"], 2: ["1", ("10+14", "")]}),
    "column faq: .* formula": workbook({1: ["faq"], 2: [("1+4", 0)]}, settings='<calcPr fullCalcOnLoad="1"/>'),
    "mmse on the hidden sheet": workbook({1: HEADER, 2: ROW}, {1: ["id", "mmse"], 2: ["0012", 9.0]}, hidden=[1]),
    "cells in all its sheets": workbook(*[{1: HEADER, 99_999: ROW}] * 4),
    "101 sheets": workbook(*[{}] * 101),
    "line of over": b"age\n" + b"7" * 10**6,
    "100,000 rows": workbook({1: HEADER, 1048576: ["stray"]}),
    "5,000 columns": b"age" + b"," * 5000,
    "10 MB": b" " * (10**7 + 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_visit(tmp_path, form):
    assert read(tmp_path, FORMS[form]).model_dump(exclude_defaults=True, exclude={"origins"}) == EXPECTED


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_file_is_refused_with_the_cause(tmp_path, cause):
    with pytest.raises(ClinicalError, match=cause):
        read(tmp_path, REFUSALS[cause])


def test_utf8_with_one_sign_is_not_taken_for_cp1252(tmp_path):
    assert read(tmp_path, "id,age,centiloid\nP1,74,−4.5\n".encode()).amyloid_pet_centiloid == -4.5


def test_a_workbook_keeps_dates_numeric_ids_and_row_numbers(tmp_path):
    visit = read(tmp_path, workbook({3: ["ID", "Date"], 5: [12.0, DATE]}), "visits.xlsx")
    assert (visit.id, str(visit.date)) == ("12", "2024-03-04")
    assert visit.origins["date"] == "table row 5, column Date"


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(ClinicalError, match="does not exist"):
        read_visit(tmp_path / "visits.csv", None, [])
    with pytest.raises(ClinicalError, match="is a folder"):
        read_visit(tmp_path, None, [])


@settings(max_examples=300, derandomize=True)
@given(st.sampled_from(sorted(FORMS)), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, form, fraction, lost, added):
    content = FORMS[form]
    at = int(fraction * len(content))
    with contextlib.suppress(ClinicalError):
        read(tmp_path_factory.getbasetemp(), content[:at] + added + content[at + lost :])


@pytest.mark.parametrize("hidden", [(), (1,)])
def test_another_sheet_of_clinics_scales_is_named_as_unread_for_the_people_on_it(tmp_path, hidden):
    main = {1: ["id", "mmse"], 2: ["A", 24.0], 3: ["B", 29.0]}
    scales = {1: ["id", "ACE-III", "Lawton"], 2: ["A", 64.0]}
    (tmp_path / "clinic.xlsx").write_bytes(workbook(main, scales, hidden=hidden))
    first, second = (read_visit(tmp_path / "clinic.xlsx", person, [])[0] for person in "AB")
    assert (first.mmse, first.ace3, first.unread, second.unread) == (24, None, ("ACE-III",), ())
