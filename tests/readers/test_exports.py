"""REDCap, Castor and SPSS exports, and a centre's own UDS. Every person and value is invented."""

import csv
import datetime
import io
import textwrap

import pytest
from typer.testing import CliRunner

import emad
from emad.cli.main import app
from emad.core.errors import ClinicalError
from emad.readers.tables.table_visits import read_rows, read_visits


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="export.csv"):
        (tmp_path / name).write_text(textwrap.dedent(text).strip(), encoding="utf-8")
        return tmp_path / name

    return saved


@pytest.fixture
def read(saved):
    """The values of each visit, and all that is said of the table."""

    def read(text, dictionary=None):
        rows, findings = read_rows(saved(text), {}, dictionary=dictionary and saved(dictionary, "dictionary.csv"))
        said = [finding.message for finding in (*findings, *(each for row in rows for each in row.findings))]
        return [values(row.visit) for row in rows], "\n".join(said)

    return read


def values(visit):
    if isinstance(visit, ClinicalError):
        return str(visit)
    return visit.model_dump(mode="json", exclude_defaults=True, exclude={"id", "origins"})


def dictionary_of(*fields, header="Variable / Field Name|Field Type|Choices, Calculations, OR Slider Labels"):
    text = io.StringIO()
    csv.writer(text).writerows([header.split("|"), *fields])
    return text.getvalue()


@pytest.mark.parametrize(
    "names",
    ["ace_2,ace_3", "ace2,ace3", "ace___1,ace___3", "gds_14,gds_15", "adas_12,adas_13", "mmse_29_score,mmse_30_score"],
)
@pytest.mark.parametrize("key", ["id", "record_id"])
def test_no_member_of_a_numbered_family_is_a_total(read, key, names):
    visits, said = read(f"{key},moca,{names}\n7,28,1,1")
    assert visits == [{"moca": 28}]
    assert "nearest known name" not in said


def test_totals_whose_names_end_in_numbers_are_still_read(read):
    visits, _ = read("record_id,ADAS11,ADAS13,Abeta40,Abeta42,ace_2,ace_3,ace_3_total\n7,9,14,9000,700,1,1,88")
    assert visits == [{"adas13": 14, "ace3": 88, "csf_abeta40": {"value": 9000}, "csf_abeta42": {"value": 700}}]


def test_a_checkbox_is_never_a_value_and_is_unread_only_where_ticked(saved):
    rows, findings = read_rows(saved("record_id,moca,ace___3\n7,28,1\n8,28,0"), {})
    assert [(values(row.visit), row.visit.unread) for row in rows] == [({"moca": 28}, ("ace___3",)), ({"moca": 28}, ())]
    assert "option of a checkbox" in findings[0].message


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        *[("record_id,cdr", cells, None) for cells in ("1 2 3", "0 1 2")],
        ("id,cdr_global", "1 2 4", None),
        ("record_id,cdr", "0.5 1", [0.5, 1]),
        ("record_id,cdr", "0 0", [0, 0]),
        ("Record ID,cdr", "1 2", [1, 2]),
        ("record_id,fazekas", "1 2", None),
        ("record_id,fazekas", "0 2", [0, 2]),
        *[(f"record_id,{name}", "1 2", None) for name in ("sex", "family_history", "apoe", "csf_assay")],
        ("record_id,family_history", "1 0", [True, False]),
        ("record_id,apoe", "34 33", ["ε3/ε4", "ε3/ε3"]),
    ],
)
def test_a_column_that_may_hold_option_codes_is_left_unread(read, header, cells, expected):
    visits, said = read(f"{header},moca\n" + "\n".join(f"p{n},{cell},28" for n, cell in enumerate(cells.split())))
    name = header.split(",")[1]
    assert [visit.get(name) for visit in visits] == (expected or [None] * len(visits))
    assert [visit["moca"] for visit in visits] == [28] * len(visits)
    assert ("may be the codes of a list of options" in said) == (expected is None)


CHOICES = (
    ("sex", "radio", "1, Male | 2, Female | 9, Don't know"),
    ("cdr", "dropdown", "1, 0 | 2, 0.5 | 3, 1 - Mild, with some help | 4, Moderate"),
    ("parkinsonism", "radio", "1, No | 2, Yes"),
    ("fazekas", "text", ""),
)
CODED = "record_id,sex,cdr,parkinsonism,fazekas\n1,2,1,1,1\n2,1,2,2,2\n3,9,3,,\n4,,4,,\n5,1,5,,"


@pytest.mark.parametrize(
    "dictionary",
    [dictionary_of(*CHOICES), dictionary_of(*CHOICES, header="field_name|field_type|select_choices_or_calculations")],
)
def test_the_data_dictionary_settles_the_codes(read, dictionary):
    visits, said = read(CODED, dictionary)
    assert visits == [
        {"sex": "female", "cdr": 0, "parkinsonism": False, "fazekas": 1},
        {"sex": "male", "cdr": 0.5, "parkinsonism": True, "fazekas": 2},
        {"cdr": 1},
        {"cdr": 2},
        {"sex": "male"},
    ]
    assert '"9" is a code for a missing value' in said and '"5" is a code that is not listed' in said


@pytest.mark.parametrize(
    ("name", "choices", "expected"),
    [
        ("fazekas", "0, Absent | 1, Punctate | 2, Early confluent | 3, Confluent", {"fazekas": 1}),
        ("fazekas", "1, Absent | 2, Punctate | 3, Early confluent | 4, Confluent", {}),
        ("parkinsonism", "0, No | 1, Possible | 2, Yes", {}),
        ("education_years", "1, Primary | 2, Secondary", {}),
    ],
)
def test_a_code_is_read_only_where_its_choices_make_it_a_value(read, name, choices, expected):
    visits, said = read(f"record_id,{name}\n7,1", dictionary_of((name, "radio", choices)))
    assert (visits, "not used" in said) == ([expected], not expected)


def test_a_users_own_markers_may_be_numbered(saved):
    (row,), _ = read_rows(saved("id,il6,il7\n1,2,3"), {"il6": "pg/mL", "il7": "pg/mL"})
    assert values(row.visit) == {"markers": {"il6": {"value": 2}, "il7": {"value": 3}}}


def test_labels_under_raw_names_are_not_decoded_again(read):
    dictionary = dictionary_of(("cdr", "radio", "1, 0 | 2, 0.5 | 3, 1"))
    assert read("record_id,cdr\n1,1\n2,0.5", dictionary)[0] == [{"cdr": 1}, {"cdr": 0.5}]


@pytest.mark.parametrize(
    ("name", "cause"), [("export.csv", "not a REDCap data dictionary"), ("gone", "does not exist")]
)
def test_another_file_is_refused_as_a_dictionary(saved, name, cause):
    with pytest.raises(ClinicalError, match=cause):
        read_rows(path := saved(CODED), {}, dictionary=path.with_name(name))


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("Global CDR", "0.5 Questionable", {"cdr": 0.5}),
        ("Global CDR", "0 = No impairment", {"cdr": 0}),
        ("Global CDR", "Moderate (2)", {"cdr": 2}),
        ("Global CDR", "1 = Normal", {}),
        ("Fazekas", "2 Beginning confluence", {"fazekas": 2}),
        ("Sex", "2 Female", {"sex": "female"}),
        ("Family history", "0 No", {"family_history": False}),
        ("Family history", "9 Unknown", {}),
        *[("Family history", label, {}) for label in ("Not sure", "No information", "Yes?")],
        ("Global CDR", "No information", {}),
        ("MMSE", "Not asked (NASK)", {}),
    ],
)
def test_an_export_of_labels(read, name, label, expected):
    visits, said = read(f"Record ID,{name},MoCA,Complete?\n1,{label},28,Complete")
    assert visits == [{"moca": 28} | expected]
    assert bool(said) == (not expected)


@pytest.mark.parametrize(
    "code", ["UNK", "nask", "ASKU", "NI", "-999", "-96", "-99.0", "##USER_MISSING_97##", "Missing (not done)", "#NULL!"]
)
@pytest.mark.parametrize("name", ["mmse", "sex", "apoe", "amyloid_pet_centiloid", "decline", "date"])
def test_a_missing_code_loses_only_its_value_and_is_listed(saved, name, code):
    (row,), _ = read_rows(saved(f"record_id,age,{name}\n1,70,{code}"), {})
    assert (values(row.visit), row.visit.unread) == ({"age": 70}, ())
    (finding,) = row.findings
    assert f"column {name}" in finding.message and "code for a missing value" in finding.message


def test_castor_writes_the_day_first_and_a_missing_date_as_a_far_one(read):
    visits, said = read("""
        Participant Id;Participant Status;Site Abbreviation;visit_date;mmse;cdr;amyloid#pet;
        01;Not Set;AMS;03-07-2021;26;0.5;1;
        02;Not Set;AMS;01-01-2997;24;1;0;
    """)
    assert visits == [{"date": "2021-07-03", "mmse": 26, "cdr": 0.5}, {"mmse": 24, "cdr": 1}]
    assert "Participant Status" not in said


@pytest.mark.parametrize(
    ("cells", "expected", "remark"),
    [
        (",,0,0", None, "blank form"),
        ("NASK,,0,2", None, "blank form"),
        ("9,,9,0", None, "incomplete form lacks items"),
        ("9,,9,2", 9, ""),
        ("0,0,0,0", 0, ""),
        ("Wrong,Wrong,0,Complete", 0, ""),
        (",,27,0", 27, ""),
    ],
)
def test_a_total_needs_its_forms_items(read, cells, expected, remark):
    (visit,), said = read(f"record_id,moca,mmse_01,mmse_02,mmse_total,mmse_complete\n1,27,{cells}")
    assert (visit.get("mmse"), visit["moca"], "not used" in said) == (expected, 27, bool(remark))
    assert remark in said


def test_the_dictionary_tells_a_computed_total_from_a_typed_one(read):
    table = "record_id,bills,taxes,faq,function_complete\n1,,,0,0\n2,0,0,0,0"
    assert read(table)[0] == [{}, {}]
    assert read(table, dictionary_of(("faq", "calc", "sum([bills], [taxes])")))[0] == [{}, {"faq": 0}]
    assert read(table, dictionary_of(("faq", "text", "")))[0] == [{"faq": 0}, {"faq": 0}]


EVENTS = """
    study_no,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,visit_date,age,sex,apoe,mmse,drug,csf_ttau
    5,enrolment_arm_1,,,,69,F,3/4,,,
    5,baseline_arm_1,,,2021-02-03,,,,27,,
    5,baseline_arm_1,drugs,1,,,,,,aspirin,
    5,baseline_arm_1,csf,1,,,,,,,410
    5,year_1_arm_1,,,2022-02-03,71,,,UNK,,
    5,year_1_arm_1,csf,1,,,,,,,420
    5,year_1_arm_1,csf,2,,,,,,,430
    6,enrolment_arm_1,,,,80,M,,,,
"""
FIRST = {"date": "2021-02-03", "sex": "female", "apoe": "ε3/ε4", "mmse": 27, "csf_ttau": {"value": 410}}
SECOND = {"date": "2022-02-03", "sex": "female", "apoe": "ε3/ε4", "age": 71}


def test_the_enrolment_belongs_to_the_person_and_a_repeating_instrument_to_its_event(saved):
    rows, _ = read_rows(saved(EVENTS), {})
    assert [values(row.visit) for row in rows] == [FIRST, SECOND, {"age": 80, "sex": "male"}]
    origins = rows[0].visit.origins
    assert (origins["sex"], origins["csf_ttau"]) == ("table row 2, column sex", "table row 5, column csf_ttau")
    assert (set(rows[0].visit.unread), set(rows[1].visit.unread)) == ({"age", "drug"}, {"csf_ttau"})


def test_dated_instances_are_visits_and_an_undated_test_is_never_dropped(read):
    visits, _ = read("""
        record_id,redcap_repeat_instrument,redcap_repeat_instance,sex,visit_date,mmse
        1,,,M,,
        1,visit,1,,2020-05-06,28
        1,visit,2,,2021-05-06,25
        1,visit,3,,,20
    """)
    assert visits[:2] == [{"date": f"{year}-05-06", "sex": "male", "mmse": n} for year, n in ((2020, 28), (2021, 25))]
    assert "row 5" in visits[2] and "has no date" in visits[2]


def test_a_centres_own_uds_is_read_with_naccs_codes(read):
    visits, said = read("""
        ptid,redcap_event_name,adcid,visitdate,birthmo,birthyr,birthsex,educ,cdrglob,mocatots,traila,gds,demented
        U1,visit_1_arm_1,4,03/02/2025,3,1951,2,10,1,19,96,88,1
        U1,visit_2_arm_1,4,03/09/2026,,,,,99,17,996,3,1
        U2,visit_1_arm_1,4,04/14/2025,4,1940,9,99,0,27,,,0
    """)
    assert visits == [
        {"date": "2025-03-02", "age": 74, "sex": "female", "education_years": 10, "cdr": 1, "moca": 20, "trails_a": 96},
        {"date": "2026-03-09", "age": 75, "education_years": 10, "moca": 18, "gds15": 3},
        {"date": "2025-04-14", "age": 85, "cdr": 0},
    ]
    assert all(line in said for line in ('"996" means not done', "lacks the point for education", '"88" is a code'))


@pytest.mark.parametrize(("cells", "ids"), [("1.0,20\n2.0,21", ["1", "2"]), ("1.0,20\n1.1,21", ["1.0", "1.1"])])
def test_record_numbers_that_were_saved_as_decimals_keep_their_people(saved, cells, ids):
    assert [row.id for row in read_rows(saved(f"record_id,mmse\n{cells}"), {})[0]] == ids


def test_a_serial_number_is_named_as_the_fault_of_a_date(read, saved):
    table = "id,date,mmse\n1,44259,28\n1,44624,25"
    assert all("serial number" in refusal and "shares" not in refusal for refusal in read(table)[0])
    with pytest.raises(ClinicalError, match="serial number"):
        read_visits(saved(table), "1", [])


def test_report_batch_and_import_read_one_export_alike(saved, tmp_path):
    rows = read_visits(path := saved(EVENTS), "5", [])
    assert [values(visit) for visit in (*rows.earlier, rows.visit)] == [FIRST, SECOND]
    assert values(read_visits(path, "5", [], date=str(datetime.date(2021, 2, 3))).visit) == FIRST
    result = emad.import_cohort({"table": path}, out=tmp_path / "cohort.jsonl")
    assert [values(record.visit) for record in result.records] == [FIRST, SECOND, {"age": 80, "sex": "male"}]
    assert any("row 6, column mmse" in each.place and "missing value" in each.reason for each in result.dropped)


@pytest.mark.parametrize(
    ("command", "written"),
    [("report --id 2 --clinical", "report.json"), ("batch", "2/report.json"), ("cohort import --table", "")],
)
def test_each_command_takes_the_dictionary(saved, tmp_path, command, written):
    dictionary, out = saved(dictionary_of(*CHOICES), "dictionary.csv"), tmp_path / "out.jsonl"
    arguments = [*command.split(), str(saved(CODED)), "--dictionary", str(dictionary), "--out", str(out)]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    assert "row 3, column cdr" in (out / written).read_text(encoding="utf-8")
