"""A study's table in the forms that people save it in: encodings, separators, dates, workbooks and joined files."""

import pytest
from cohorts.downloads import imported, values
from readers.workbook_builders import workbook

from emad.core.errors import ClinicalError
from emad.readers.tables import sheets, table_files

CSV = "RID,VISCODE,EXAMDATE,NOTE,AGE,Years_bl,ABETA,ADAS13\n1034,bl,2024-03-14,Zoë,71.5,1.125,1250.5,-4\n"
GERMAN = "RID;VISCODE;EXAMDATE;NOTE;AGE;Years_bl;ABETA;ADAS13\r\n1.034;bl;14.03.2024;Zoë;71,5;1,125;1.250,5;-4,0\r\n"
HEADER = CSV.split("\n")[0]
FORMS = {
    "plain": CSV.encode(),
    "byte-order mark and a title": f"\ufeffExport of 2025\n\n{CSV}\n,,,\n".encode(),
    "semicolons in cp1252": GERMAN.encode("cp1252"),
    "tabs in UTF-16": CSV.replace(",", "\t").encode("utf-16"),
    "two files joined": (CSV * 2).encode(),
    "workbook": workbook(
        {1: ["A note"]}, {2: HEADER.split(","), 3: [1034.0, "bl", 45365, "", 71.5, 1.125, 1250.5, -4.0]}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_study_table_as_people_save_it(tmp_path, form):
    (tmp_path / "download").mkdir()
    (tmp_path / "download" / f"ADNIMERGE.{'xlsx' if form == 'workbook' else 'csv'}").write_bytes(FORMS[form])
    records, dropped = imported(tmp_path, "adni", {})
    expected = {"date": "2024-03-14", "age": 72.6, "csf_abeta42": {"value": 1250.5}, "csf_assay": "elecsys1"}
    assert {name: values(record) for name, record in records.items()} == {"adni-1034_bl": expected}
    assert all(line.startswith("column") for line in dropped.splitlines())


def test_a_date_whose_order_is_unknown_is_left_out(tmp_path):
    records, dropped = imported(tmp_path, "adni", {"ADNIMERGE.csv": CSV.replace("2024-03-14", "03/04/2024")})
    assert (records["adni-1034_bl"].visit.date, "day or the month first" in dropped) == (None, True)


def test_a_study_table_may_pass_the_limits_of_a_clinical_one(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_MEGABYTES", 0)
    monkeypatch.setattr(sheets, "MAX_ROWS", 10)
    table = "RID,VISCODE,MMSCORE,NOTE\n" + "".join(f"{rid},bl,{rid % 31},{'x' * 3000}\n" for rid in range(100))
    records, _ = imported(tmp_path, "adni", {"MMSE.csv": table})
    assert (len(records), records["adni-99_bl"].visit.origins["mmse"]) == (100, "MMSE.csv, row 101, column MMSCORE")


def test_joined_files_whose_columns_differ_are_refused(tmp_path):
    table = "RID,VISCODE,MMSE,MOCA\n1,bl,29,27\nRID,VISCODE,MOCA,MMSE\n2,bl,18,25"
    with pytest.raises(ClinicalError, match="second, different header in row 3"):
        imported(tmp_path, "adni", {"ADNIMERGE.csv": table})
