"""Sheets as clinics lay them out and annotate them: the right values, or a message that names the cause and no one."""

import pytest
from readers.workbook_builders import workbook

import emad
from emad.core.errors import ClinicalError
from emad.readers.tables.clinical_table import Guide, read_table
from emad.readers.tables.table_visits import read_rows, read_visit


def saved(folder, text, merged=None, name="visits"):
    """As CSV, or as a workbook with these merged ranges, whose cells start in column B."""
    if merged is None:
        (path := folder / f"{name}.csv").write_text(text, encoding="utf-8")
        return path
    rows = {number: line.split(",") for number, line in enumerate(text.splitlines(), 1)}
    (path := folder / f"{name}.xlsx").write_bytes(workbook(rows, merged=merged.split()))
    return path


def read(path, person="1", options=()):
    visit, findings = read_visit(path, person, options)
    values = visit.model_dump(exclude_defaults=True, exclude={"id", "origins"})
    values = {name: value["value"] if isinstance(value, dict) else value for name, value in values.items()}
    return values, visit.unread, " ".join(each.message for each in findings if each.severity == "warning")


HEADERS = {
    "parts of a test": (
        "ID,Age,MMSE,,,CDR,\n,,Orientation,Recall,Total,Memory,Global\n1,74,10,3,29,0.5,0\n2,71,9,2,27,0,0",
        "B1:B2 C1:C2 D1:F1 G1:H1",
        {"age": 74, "mmse": 29, "cdr": 0},
    ),
    "a word under the id": ("ID,MMSE,,\nNo.,Orientation,Recall,Total\n1,10,3,29", "C1:E1", {"mmse": 29}),
    "saved by pandas": (
        ",Person,Person,MMSE,MMSE\n,Age,Sex,Recall,Total\nID,,,,\n1,74,,3,29",
        "",
        {"age": 74, "mmse": 29},
    ),
    "passed through pandas": ("ID,MMSE,Unnamed: 2\n,Recall,Total\n1,3,29", "", {"mmse": 29}),
    "numbered items": ("ID,FAQ,,\n,1,2,Total\n1,3,2,5", "B1:B2 C1:E1", {"faq": 5}),
    "groups": (
        "ID,Age,Cognition,,CSF,\n,,MMSE,CDR,Abeta42,pTau\n1,74,24,0.5,640,31.5",
        "B1:B2 C1:C2 D1:E1 F1:G1",
        {"age": 74, "mmse": 24, "cdr": 0.5, "csf_abeta42": 640, "csf_ptau181": 31.5},
    ),
    "three levels and a title": (
        "Memory clinic,,,,\n,Cognition,,,CSF\nID,MMSE,,MoCA,Abeta42\n,Recall,Total,,ng/mL\n1,2,26,22,0.64",
        "B1:F1 C2:E2 C3:D3",
        {"mmse": 26, "moca": 22, "csf_abeta42": 640},
    ),
    "two specimens": (
        "Patient,CSF,,Plasma,\nID,Abeta42,pTau217,Abeta42,pTau217\n1,640,55,28,0.4",
        "C1:D1 E1:F1",
        {"csf_abeta42": 640, "plasma_abeta42": 28, "plasma_ptau217": 0.4},
    ),
    "blood": ("Patient,,Blood,\nID,Age,Abeta42,pTau181\n1,70,280,21", "B1:C1 D1:E1", {"age": 70}),
    "another person": ("Patient,,Informant,\nID,MMSE,Age,Sex\n1,22,45,F", "B1:C1 D1:E1", {"mmse": 22}),
    "z-scores": (
        ",Raw scores,,z-scores,\nID,MMSE,FAQ,MoCA,Trails A\n1,22,4,1,2",
        "C1:D1 E1:F1",
        {"mmse": 22, "faq": 4},
    ),
    "a sample's date": (
        ",,Lumbar puncture,\nID,MMSE,Date,Tau\n1,22,2019-01-02,300",
        "D1:E1",
        {"mmse": 22, "csf_ttau": 300},
    ),
    "labels over names": ("Study number,Years lived,Folstein\nid,age,mmse\n1,74,22", "", {"age": 74, "mmse": 22}),
    "a caption": ("Patient:,Jane Roe,Date:,today\n\nid,age,mmse,faq\n1,74,22,", "", {"age": 74, "mmse": 22}),
    "totals and notes": (
        "id,age,mmse\n1,74,22\n,,\nMean,74,22\nSD,0,0\nChecked by the nurse,,",
        "",
        {"age": 74, "mmse": 22},
    ),
}


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize("layout", HEADERS)
def test_a_header_of_several_rows(tmp_path, layout, as_workbook):
    text, merged, expected = HEADERS[layout]
    path = saved(tmp_path, text, merged if as_workbook else None)
    assert read(path)[0] == expected
    assert read_rows(path, {})[0][0].visit == read_visit(path, "1", [])[0]
    with pytest.raises(ClinicalError, match="no row with the id 3"):
        read(path, "3")


REFUSALS = [
    ("ID,MMSE,,CDR,\n,2021,2024,2021,2024\n1,29,19,0,1", "C1:D1 E1:F1", r"side by side \(2021, 2024\)"),
    (",Baseline,,Follow-up,\nID,Age,MMSE,CDR,FAQ\n1,70,29,1,9", "C1:D1 E1:F1", "visits side by side"),
    ("ID,MMSE\n1,29\n,19\n2,28", "B2:B3", "rows 2, 3|no id in row 3"),
    ("ID,MMSE\n1,29\n〃,19", "", "no id in row 3"),
    ("id,mmse,moca\n1,29,27\n\nid,moca,mmse\n2,18,25", "", "different headers in rows 1 and 4"),
    ("id,moca\n1,27\nid,age,mmse,moca\n2,70,18,25", "", "different headers in rows 1 and 3"),
    ("id,mmse,moca\n2,29,27\n\nPt,ACE,GDS\n1,18,5", "", "different headers in rows 1 and 4"),
    ("ID,MMSE,,Patient,CDR\n1,29,,2,1\n2,18,,1,0", "", "two tables side by side"),
]


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(("text", "merged", "cause"), REFUSALS)
def test_a_layout_that_leaves_the_person_or_visit_open_is_refused(tmp_path, text, merged, cause, as_workbook):
    with pytest.raises(ClinicalError, match=cause):
        read(saved(tmp_path, text, merged if as_workbook else None))


def test_rows_of_one_person_are_known_as_visits_and_a_batch_refuses_each(tmp_path):
    path = saved(tmp_path, "ID,MMSE\n1,29\n,19\n2,28\n,20\nSD,25\n", "B2:B3")
    table = read_table(path, Guide({}))
    assert table.people(table.id_indices[0]) == {"1": [2, 3], "2": [4], "SD": [6]}
    assert [isinstance(row.visit, ClinicalError) for row in read_rows(path, {})[0]] == [True] * 4 + [False]


def test_a_person_may_have_several_ids(tmp_path):
    path = saved(tmp_path, "Patient,participant_id,ID,mmse\nJane Roe,sub-01,7,29\nJo Doe,sub-02,8,20")
    assert [read_visit(path, person, [])[0].mmse for person in ("sub-01", "8")] == [29, 20]
    assert [row.id for row in read_rows(path, {})[0]] == ["sub-01", "sub-02"]


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("id,specimen,abeta42\n1,EDTA plasma sample drawn after a night of fasting,280", "abeta42", "not be CSF"),
        ("id,abeta42\n1,28", "abeta42", "not be CSF"),
        ("id,Aβ42 plasma\n1,280", "Aβ42 plasma", "between 0.5 and 200"),
        ("id,fluid,ptau217\n1,CSF,30\n2,plasma,0.3", "ptau217", "CSF or plasma"),
        ("id,abeta42,unit\n1,240,pM", "abeta42", "another unit, pM"),
        ("id,abeta42\n1,240\n,\nAll CSF values in pmol/L,", "abeta42", "another unit, pmol/L"),
        ("id,CDR\n1,2\n2,4.5\n3,1.5", "CDR", "holds 4.5 and 1.5"),
        ("id,MMSE\n1,28\n2,76\n3,91", "MMSE", "another scale"),
        ("id,MMSE,,\n1,10,3,29", "MMSE", "one part of several"),
        ("Times in minutes\nid,Trails A\n1,2", "Trails A", "mentions minutes"),
        ("Jane Roe,,Leeds\nid,Age,Clock\n1,74,3", "Age", "heading above it"),
        ("id,age\n1,89+", "age", "not the age itself"),
        ("id,sex\n1,O", "sex", "neither female nor male"),
    ],
)
def test_an_uncertain_value_is_left_unread_with_its_cause(tmp_path, text, column, cause):
    values, unread, warnings = read(saved(tmp_path, text))
    assert (values, column in unread, cause in warnings) == ({}, True, True)


def test_the_files_name_can_tell_the_specimen(tmp_path):
    assert read(saved(tmp_path, "id,ptau181\n1,21", name="plasma_results"))[0] == {}
    assert read(saved(tmp_path, "id,ptau181,Blood pressure,Sample\n1,21,high,200 ul"))[0] == {"csf_ptau181": 21}


@pytest.mark.parametrize("text", ["id,tau\n1,999", "id,centiloid\n1,-4.0", "id,trails_a\n1,99\nNote: 99 = not done,"])
def test_a_missing_code_in_range_is_no_value(tmp_path, text):
    values, unread, warnings = read(path := saved(tmp_path, text))
    assert (values, unread, "code for a missing value" in warnings) == ({}, (), True)
    assert [each.message for each in read_rows(path, {})[0][0].findings] == [warnings]


def test_a_unit_or_an_option_marks_such_a_number_as_measured(tmp_path):
    path = saved(tmp_path, "id,tau,centiloid\n1,999 pg/mL,-4")
    assert read(path, options=["centiloid=-4"])[0] == {"csf_ttau": 999, "amyloid_pet_centiloid": -4}


def test_no_output_holds_the_files_name_or_a_birth_date(tmp_path):
    births = ["1947-03-02", "02.03.47", "2 March 1947", "19470302", "17228", "1947", "2/3/1947 (77)"]
    columns = ["age", "date", "sex", "csf_ttau"]
    rows = [
        ",".join([f"p{column}{number}", "25", "x", *(birth if each == column else "" for each in columns)])
        for column in columns
        for number, birth in enumerate(births)
        if not (column == "csf_ttau" and birth in ("17228", "1947"))  # possible results
    ]
    header = "Jane Roe born 1947-03-02\n\nid,mmse,Seen 02.03.1947," + ",".join(columns)
    path = saved(tmp_path, "\n".join([header, "fine,25,x,74,,,", *rows]), name="Roe_Jane")
    outcomes = emad.batch(path, out=tmp_path / "out")
    assert [outcome.status for outcome in outcomes] == ["ok"] + ["refused"] * len(rows)
    for output in filter(lambda each: each.is_file(), (tmp_path / "out").rglob("*")):
        text = output.read_text(encoding="utf-8")
        assert [secret for secret in ("Roe", "March 1947", '"1947"', *births[:2], *births[3:5]) if secret in text] == []
