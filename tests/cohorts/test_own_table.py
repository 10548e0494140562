"""Importing a user's own table with any slabs or volumes, and the open CSF and OASIS-1 cohorts that use these."""

import csv

import numpy as np
import pytest
from cohorts.downloads import VOLUMES_MM3, aseg_stats, values, written
from typer.testing import CliRunner

import emad
from emad.anatomy.scaling import Scaling
from emad.cli.main import app
from emad.cohorts.open_data import read_csf_cohort, read_oasis1
from emad.cohorts.records import read_records
from emad.core.errors import ClinicalError
from emad.readers.tables import sheets, table_files

TABLE = """
    ID,Date,Age,MMSE,csf_abeta42,csf_assay,Group,Site,scan
    007,2020-01-15,70,29,900,,Control,A,t1.nii
    007,2021-01-20,71,35,850,lumipulse,MCI,A,
    8,,80,20,,,Impaired,B,
"""


@pytest.fixture
def table(tmp_path):
    return written(tmp_path, {"clinic.csv": TABLE, "t1.nii": ""}) / "clinic.csv"


def imported(table, **options):
    return emad.import_cohort({"table": table}, out=table.with_name("cohort.jsonl"), measure=False, **options)


def test_each_row_is_a_visit_and_a_set_value_fills_only_gaps(table):
    command = ["cohort", "import", "--table", str(table), "--column", "label=group", "--set", "csf_assay=innotest"]
    result = CliRunner().invoke(app, [*command, "--no-measure", "--out", str(out := table.with_name("cohort.jsonl"))])
    assert result.exit_code == 0, result.output
    first, second, other = read_records(out)
    assert [(each.person, each.visit.id, each.study) for each in (first, second, other)] == [
        ("007", "007_2020-01-15", "clinic"),
        ("007", "007_2021-01-20", "clinic"),
        ("8", "8", "clinic"),
    ]
    assert values(other) == {"age": 80, "mmse": 20, "csf_assay": "innotest", "label": "Impaired"}
    assert [(each.visit.csf_assay, each.label) for each in (first, second)] == [
        ("innotest", "CN"),
        ("lumipulse", "MCI"),
    ]
    assert first.fold == second.fold and (first.scan.name, second.scan) == ("t1.nii", None)
    left_out = out.with_suffix(".dropped.csv").read_text(encoding="utf-8")
    assert second.visit.mmse is None and "row 3, column MMSE" in left_out and "Not read: Site." in left_out


def test_the_tables_own_folds_are_kept(tmp_path):
    result = imported(written(tmp_path, {"clinic.csv": "record_id,age,Fold\na,70,3\nb,71,3"}) / "clinic.csv")
    assert ([record.fold for record in result.records], result.dropped) == ([3, 3], [])


def test_rows_of_one_person_that_have_no_date_or_code_are_never_mixed(tmp_path):
    result = imported(written(tmp_path, {"clinic.csv": "id,mmse,cdr\na,29,\na,,2\nb,25,"}) / "clinic.csv")
    assert [record.person for record in result.records] == ["b"]
    assert [each.place for each in result.dropped if each.what == "row"] == ["clinic.csv, row 2", "clinic.csv, row 3"]


def test_the_table_may_pass_the_limits_of_a_batch(table, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_MEGABYTES", 0)
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    assert len(imported(table).records) == 3


def test_slabs_join_their_visits_by_id(table):
    slabs = np.arange(2, dtype=np.uint8)[:, None, None, None] + np.ones((10, 176, 176), np.uint8)
    np.savez(path := table.with_name("slabs.npz"), ids=["9", "8"], slabs=slabs)
    result = imported(table, slabs=path)
    first, _, other = read_records(table.with_name("cohort.jsonl"))
    assert np.array_equal(other.image("slab"), slabs[1]) and not other.has_image("brain")
    assert first.image("slab") is None and [each.person for each in result.dropped if each.what == "scan"] == ["9"]


def test_freesurfers_volumes_follow_another_segmenters_scale(table):
    subjects = written(table.parent / "subjects", {"8/stats/aseg.stats": aseg_stats()})
    record = imported(table, freesurfer=subjects).records[-1]
    doubled = record.rescaled(Scaling(factors=dict.fromkeys(record.table_ml, 2.0)))
    assert doubled.volumes_ml["hippocampus_left"] == 2 * VOLUMES_MM3["Left-Hippocampus"] / 1000


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("name,age\na,70", {}, "has no id column"),
        ("id,age,fold\na,70,5", {}, "row 2: the fold must be"),
        ("id,visit,age,fold\na,1,70,1\na,2,71,2", {}, "puts a in a second fold"),
        ("id,dx,diagnosis\na,CN,MCI", {}, "several columns of diagnoses"),
        ("id,mmse,MMSCORE\na,20,21", {}, "give one variable"),
        (TABLE, {"values": {"csf_assay": "other"}}, "--set csf_assay"),
        (TABLE, {"values": {"id": "a"}}, "--set id"),
        (TABLE, {"columns": {"label": "absent"}}, "label=absent"),
        (TABLE, {"slabs": __file__}, "cannot be read as an .npz"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, options, cause):
    with pytest.raises(ClinicalError, match=cause):
        imported(written(tmp_path, {"clinic.csv": text}) / "clinic.csv", **options)


def rows(path, key):
    with path.open(encoding="utf-8") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def test_the_csf_cohort_is_imported_whole(real_data):
    source = rows(path := real_data / "csf" / "craig_schapiro.csv", "id")
    records = read_csf_cohort(path)
    assert [record.person for record in records] == list(source)
    for record, row in zip(records, source.values(), strict=True):
        markers = {name: {"value": float(row[name])} for name in ("csf_abeta42", "csf_ttau", "csf_ptau181")}
        assert record.fold == int(row["fold"])
        assert values(record) == markers | {
            "age": float(row["age"]),
            "sex": {"F": "female", "M": "male"}[row["sex"]],
            "apoe": f"ε{row['apoe'][1]}/ε{row['apoe'][3]}",
            "csf_assay": "innotest",
            "label": {"Control": "CN", "Impaired": "Impaired"}[row["group"]],
        }


def test_each_oasis1_session_has_its_own_volumes_and_slab(real_data):
    folder = real_data / "oasis1"
    records = read_oasis1(folder)
    for name, row in rows(folder / "freesurfer_volumes.csv", "ID").items():
        assert records[name].table_ml["amygdala_right"] == float(row["Right-Amygdala"]) / 1000
    with np.load(folder / "slabs.npz") as stored:
        slabs = dict(zip(stored["ids"], stored["slabs"], strict=True))
    assert len(records) == 436 and all(np.array_equal(each.image("slab"), slabs[n]) for n, each in records.items())


CLINIC = """
    participant_id,diagnosis,Clinician's stage,Leading symptom,CSF amyloid status,Blood amyloid test,IADL,csf_assay
    sub-1,Dementia,MCI,language,positive,negative,4/5,Elecsys
    sub-2,MCI,,,,,7,Elecsys Gen I
    sub-3,MCI,,,,,5,
"""


@pytest.mark.parametrize("kind", ["table", "bids"])
def test_a_clinics_own_words_are_imported_and_its_label_is_never_the_clinicians_stage(tmp_path, kind):
    files = {"clinic.csv": CLINIC.replace("participant_id", "id"), "participants.tsv": CLINIC.replace(",", "\t")}
    folder = written(tmp_path / "clinic", files)
    studies = {kind: folder / "clinic.csv" if kind == "table" else folder}
    result = emad.import_cohort(studies, out=tmp_path / "cohort.jsonl", measure=False)
    first, second, third = map(values, result.records)
    assert first == {
        **{"label": "Dementia", "clinical_stage": "MCI", "presentation": "language", "iadl_of_5": 4},
        **{"csf_amyloid": "positive", "plasma_amyloid": "negative", "csf_assay": "elecsys_unspecified"},
    }
    assert (second, third) == ({"label": "MCI", "iadl": 7, "csf_assay": "elecsys1"}, {"label": "MCI"})
    assert any("may be out of 5 or of 8" in each.reason for each in result.dropped)


@pytest.mark.parametrize("columns", [{"clinical_stage": "Diagnosis"}, {"clinical_stage": "Group", "label": "group"}])
def test_the_label_cannot_be_named_as_the_clinicians_stage(table, columns):
    with pytest.raises(ClinicalError, match="label cannot be the clinician's stage"):
        imported(table, columns=columns)
