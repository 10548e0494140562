"""Reading one visit from a clinical table and `--set` options: its cells, columns and row, and each refusal."""

import csv
import datetime
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emad.core.errors import ClinicalError
from emad.core.visit import READABLE, Reading, Visit
from emad.readers.tables.table_visits import read_rows, read_visit

MARKERS = {"plasma_nfl": "pg/mL", "tau_pet": "SUVR", "ptau217_ratio": "%"}


@pytest.fixture
def read(tmp_path):
    def read(text, person=None, options=()):
        path = tmp_path / "visits.csv"
        path.write_text(text, encoding="utf-8")
        return read_visit(path, person, options, MARKERS)

    return read


def one_cell(name, cell):
    text = io.StringIO()
    csv.writer(text).writerows([["id", name], ["P1", cell]])
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "cell", "variable", "value"),
    [
        ("Gender", "F", "sex", "female"),
        ("M/F", "Male", "sex", "male"),
        ("Age (years)", "74,5", "age", 74.5),
        ("AGE", "74 y", "age", 74),
        ("EDUC", "16", "education_years", 16),
        ("Years of education", "4", "education_years", 4),
        ("MMSCORE", "27/30", "mmse", 27),
        ("MMSE (0-30)", "27.0", "mmse", 27),
        ("mmse", "0", "mmse", 0),
        ("CDGLOBAL", ".5", "cdr", 0.5),
        ("CDRSB", "2,5", "cdr_sb", 2.5),
        ("ADAS-Cog 13", "21.33", "adas13", 21.33),
        ("TMT-B (s)", "95 s", "trails_b", 95),
        *[("APOE", cell, "apoe", "ε3/ε4") for cell in ("e3/e4", "E3E4", "34", "4/3", "ε3/ε4", "3,4", "34.0")],
        ("Aβ1-42 (ng/L)", "850", "csf_abeta42", Reading(value=850)),
        ("Aß42 [ng/ml]", "0.57", "csf_abeta42", Reading(value=570)),
        ("CSF Abeta40 (µg/L)", "9,8", "csf_abeta40", Reading(value=9800)),
        ("Abeta42", ">1700", "csf_abeta42", Reading(value=1700, bound=">")),
        ("Abeta42", "> 1,700", "csf_abeta42", Reading(value=1700, bound=">")),
        ("Abeta40", "12 345,6", "csf_abeta40", Reading(value=12345.6)),
        ("t-Tau", "0.31 ng/mL", "csf_ttau", Reading(value=310)),
        ("pTau", "≤8", "csf_ptau181", Reading(value=8, bound="<")),
        ("plasma p-tau217", "1.234", "plasma_ptau217", Reading(value=1.234)),
        ("Centiloid", "−4.5", "amyloid_pet_centiloid", -4.5),
        ("CSF assay", "Roche Elecsys Gen II", "csf_assay", "elecsys2"),
        ("Assay", "INNO-BIA AlzBio3", "csf_assay", "alzbio3"),
        ("Family history", "Y", "family_history", True),
        ("decline", "0.0", "decline", False),
        *[("mmse", cell, "mmse", None) for cell in ("", "NA", "n/a", "NaN", "#N/A", "-", "not done")],
        *[
            ("Visit date", cell, "date", datetime.date(2024, 3, 15))
            for cell in ("2024-03-15T09:30:00Z", "15/03/2024", "3/15/2024", "15.03.2024", "15 Mar 2024", "20240315")
        ],
        ("Date (dd/mm/yyyy)", "01/02/2024", "date", datetime.date(2024, 2, 1)),
    ],
)
def test_a_cell_gives_its_value(read, name, cell, variable, value):
    visit, findings = read(one_cell(name, cell))
    assert getattr(visit, variable) == value
    assert findings == []


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        ("mmse", "45", "whole number from 0 to 30"),
        ("mmse", "26.5", "whole number"),
        ("mmse", "22/28", "scale"),
        ("mmse", "30-Dec", "is a date"),
        ("cdr", "1.5", "0, 0.5, 1, 2 or 3"),
        ("cdr_sb", "2.3", "steps of 0.5"),
        ("trails_a", "0", "above 0, up to 300"),
        ("trails_a", "2 min", "unit"),
        ("age", "<70", "limit"),
        ("age", "inf", "not a number"),
        *[("sex", cell, "numeric code") for cell in "012"],
        *[("decline", cell, "numeric code") for cell in ("2", "-1", "0.1")],
        *[("apoe", cell, "is a date") for cell in ("04-Mar", "03. Apr", "3/4/2024", "45355")],
        ("apoe", "1", "both alleles"),
        ("csf_abeta42", "0.85", "between 20 and 8000 pg/mL"),
        ("csf_abeta42", "1.234", "is read as 1.234"),
        ("csf_abeta42 (pmol/L)", "190", "cannot be converted"),
        ("csf_ttau (pg/mL)", "300 ng/mL", "Give one unit"),
        ("csf_assay", "Euroimmun", "innotest"),
        ("plasma_nfl", "1,234", "could be 1.234 or 1234"),
        ("plasma_nfl", "-4", "negative"),
        ("date", "01/02/2024", "day or the month first"),
        ("date", "2024-02-30", "calendar"),
    ],
)
def test_a_bad_cell_is_refused_with_its_place_and_cause(read, name, cell, cause):
    with pytest.raises(ClinicalError) as refusal:
        read(one_cell(name, cell))
    shown = "the value" if name == "date" or cause == "is a date" else f'"{cell}"'
    assert str(refusal.value).startswith(f"table row 2, column {name}: {shown}")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "name", "advice"),
    [
        ("id,Educ\nP1,4", "Educ", "level"),
        ("id,APOE4\nP1,1", "APOE4", "not a genotype"),
        ("id,Aβ42/40\nP1,0.05", "Aβ42/40", "CSF or plasma"),
        ("id,ADAS\nP1,12", "ADAS", "11 or 13"),
        ("id,pTau217\nP1,0.4", "pTau217", "CSF or plasma"),
        ("id,plasma ptau\nP1,22", "plasma ptau", "only blood test"),
        ("Plasma results\nid,ptau\nP1,22", "ptau", "may not be CSF"),
        ("id,sample,tau\nP1,Plasma,22", "tau", "may not be CSF"),
        ("All in ng/mL\nid,plasma_ptau217\nP1,0.002", "plasma_ptau217", "another unit"),
        ("id,csf_ttau,unit\nP1,22,pmol/L", "csf_ttau", "another unit"),
        ("id,AGE,Years_bl\nP1,70,4", "AGE", "baseline"),
        ("id,MMES\nP1,27", "MMES", "is mmse"),
        ("id,MMSE change\nP1,3", "MMSE change", "is mmse"),
        ("id,MMSE (%)\nP1,30", "MMSE (%)", "is mmse"),
        ("id,Age (months)\nP1,100", "Age (months)", "is age"),
    ],
)
def test_a_doubtful_column_is_ignored_with_a_warning(read, text, name, advice):
    visit, findings = read(text)
    assert visit.model_dump(exclude_defaults=True, exclude={"origins"}) == {"id": "P1"}
    assert findings[0].severity == "warning"
    assert f"column {name} was ignored" in findings[0].message
    assert advice in findings[0].message


def test_ignored_columns_are_named_without_their_cells(read):
    _, findings = read("id,Surname,scan,,age\nP1,Okafor,a.nii,Ada,70")
    assert [finding.message for finding in findings] == [
        "The table's ignored columns, like no known name: Surname; number 4, which has no name."
    ]


def test_other_rows_settle_the_notation(read):
    visit, _ = read("id\tdate\tplasma_nfl\nA\t01/02/2024\t1,234\nB\t25/02/2024\t20,5", "A")
    assert (visit.date, visit.markers) == (datetime.date(2024, 2, 1), {"plasma_nfl": Reading(value=1.234)})


def test_a_row_of_units_is_applied(read):
    visit, _ = read("id,age,csf_abeta42\nUnit,years,ng/mL\nP1,70,0.85")
    assert (visit.id, visit.age, visit.csf_abeta42) == ("P1", 70, Reading(value=850))


def test_a_row_without_numbers_is_not_taken_for_units(read):
    assert read("id,sex,decline\nP1,F,y")[0].decline is True


def test_markers_come_from_columns_and_settings(read):
    visit, _ = read("Plasma NfL (ng/mL),Tau PET (SUVR)\n0.02,1.4", options=["ptau217_ratio=4.2%"])
    assert {name: reading.value for name, reading in visit.markers.items()} == {
        "plasma_nfl": 20,
        "tau_pet": 1.4,
        "ptau217_ratio": 4.2,
    }


def test_settings_override_cells_and_origins_say_so(read):
    visit, _ = read("Clinic\n\nID,MMSE,Age,FAQ\n007,45,70,3\n008,x,y,z", "007", ["mmse=27", "MMSE=27/30", "faq="])
    assert (visit.id, visit.mmse, visit.age, visit.faq) == ("007", 27, 70, None)
    assert visit.origins == {
        "id": "table row 4, column ID",
        "age": "table row 4, column Age",
        "mmse": "--set MMSE",
    }


def test_without_a_table_the_person_is_the_id():
    assert read_visit(None, "P1", ["age=70"]) == (
        Visit(id="P1", age=70, origins={"id": "--id", "age": "--set age"}),
        [],
    )
    assert read_visit(None, None, []) == (Visit(), [])


def test_all_problems_are_listed_at_once(read):
    with pytest.raises(ClinicalError) as refusal:
        read("mmse,sex,cdr,CDGLOBAL\n45,1,0,0", options=["moka=20", "age=70", "age=71", "faq", "educ=3"])
    lines = str(refusal.value).splitlines()
    causes = ["NAME=VALUE", "nearest is moca", "level", "cdr and CDGLOBAL", "column mmse", "column sex", "set twice"]
    assert len(lines) == len(causes)
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


@pytest.mark.parametrize(
    ("text", "person", "cause"),
    [
        ("id,age\nA,70\nB,71", None, "--id"),
        ("id,age\nA,70", "B", "no row with the id B"),
        ("id,age\n12,70\n13,71", "0012", "Row 2 has 12"),
        ("id,age\nA,70\nA,71", "A", "rows 2, 3"),
        ("age\n70\n71", "A", "no id column"),
        ("id,age,mmse,moca\nA,74,5,27,", "A", "5 cells and the header has 4"),
        ("id,age,mmse\nA,27", "A", "2 cells"),
        ("id,age\n", None, "no values"),
        ("name,group\nOkafor,Patient", None, "no known column"),
        ("age,74\nmmse,27", None, "down a column"),
    ],
)
def test_no_single_row_is_refused(read, text, person, cause):
    with pytest.raises(ClinicalError, match=cause):
        read(text, person)


@pytest.mark.parametrize("variable", READABLE)
def test_every_variable_is_known_by_its_own_name(variable):
    assert read_visit(None, None, [f"{variable}="]) == (Visit(), [])


@settings(max_examples=300, derandomize=True)
@given(st.sampled_from([*READABLE, *MARKERS]), st.text("0123456789.,/-+ <>e%'", max_size=9) | st.text(max_size=9))
def test_any_value_is_read_or_refused_in_our_own_words(name, text):
    try:
        read_visit(None, None, [f"{name}={text}"], MARKERS)
    except ClinicalError as error:
        assert re.search('("|the value) (is|could|holds) ', str(error))


@settings(derandomize=True)
@given(st.integers(5000, 600000), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_digits_keep_their_value(tenths, marks):
    text = f"{tenths / 10:,.1f}".translate(str.maketrans(",.", marks))
    assert read_visit(None, None, [f"csf_abeta40={text}"])[0].csf_abeta40.value == tenths / 10


def sample_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))[::29]


def test_oasis_reads_as_it_is(real_data):
    path = real_data / "oasis1/oasis_cross-sectional.csv"
    for row in sample_rows(path):
        visit, findings = read_visit(path, row["ID"], [])
        expected = [float(row[name]) if row[name] else None for name in ("Age", "MMSE", "CDR")]
        assert [visit.age, visit.mmse, visit.cdr] == expected
        assert (visit.sex[0].upper(), visit.education_years) == (row["M/F"], None)
        assert ["Educ" in finding.message for finding in findings if finding.severity == "warning"] == [True]


def test_the_csf_cohort_reads_as_it_is(real_data):
    path = real_data / "csf/craig_schapiro.csv"
    for row in sample_rows(path):
        visit, _ = read_visit(path, row["id"], [])
        assert visit.apoe == f"ε{row['apoe'][1]}/ε{row['apoe'][3]}"
        for name in ("csf_abeta42", "csf_ttau", "csf_ptau181"):
            assert getattr(visit, name) == Reading(value=float(row[name]))


def test_unread_names_the_ignored_columns_that_are_filled_for_this_person(tmp_path):
    table = tmp_path / "visits.csv"
    table.write_text(
        "id,Surname,DOB,Hospital number,Site,mmse,Clock drawing,Boston Naming,ADAS,Diagnosis,Notes,series\n"
        "1,Roe,1950-01-02,H12,Leeds,27,3,n/a,14,AD,anxious,\n"
        "2,Doe,1951-01-02,H13,Leeds,n/a,,55,,CN,,\n"
    )
    first, second = (read_visit(table, person, [])[0] for person in "12")
    assert (first.unread, second.unread) == (("Clock drawing", "ADAS"), ("Boston Naming",))
    assert [row.visit.unread for row in read_rows(table, {})[0]] == [first.unread, second.unread]
    assert "unread" not in first.model_dump()
