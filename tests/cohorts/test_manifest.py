"""A cohort file: the paths that it stores, and its rows as the input of a batch."""

import json

import pytest

from emad.cohorts.manifest import manifest_rows
from emad.cohorts.records import Record, read_records, write_records
from emad.core.errors import EmadError


def test_paths_are_stored_relative_and_read_absolute(tmp_path):
    record = Record(person="a", visit={}, scan=tmp_path / "a" / "scans" / "t1.nii", images=tmp_path / "a/out/v/1.npz")
    write_records([record], tmp_path / "a" / "out" / "cohort.jsonl")
    (tmp_path / "a").rename(tmp_path / "moved")
    stored = json.loads((path := tmp_path / "moved" / "out" / "cohort.jsonl").read_text())
    assert (stored["scan"], stored["images"]) == ("../scans/t1.nii", "v/1.npz")
    (read,) = read_records(path)
    assert (read.scan, read.images) == (tmp_path / "moved/scans/t1.nii", tmp_path / "moved/out/v/1.npz")
    with pytest.raises(EmadError, match="exists already"):
        write_records([], path)


def test_rows_of_a_batch(tmp_path):
    lines = [
        {
            "person": "a",
            "visit": {"id": "a-1", "mmse": 27, "origins": {"mmse": "Roe.csv"}},
            "scan": "export",
            "series": 7,
            "label": "MCI",
        },
        {"person": "b", "visit": {"age": 70}, "prior": {"visit": {}}},
        *[{"person": "c", "visit": {"id": "c-1"}}] * 2,
    ]
    (path := tmp_path / "cohort.jsonl").write_text("\n\n".join(map(json.dumps, lines)))
    (first, second, *doubled), findings = manifest_rows(path)
    assert (first.id, first.visit.mmse, first.scan, first.series) == ("a-1", 27, tmp_path / "export", 7)
    assert first.visit.origins == {"mmse": "cohort line 1"}
    assert (second.id, second.visit.id, second.place, second.scan) == ("b", "b", "cohort line 3", None)
    assert ["shares its id" in str(row.visit) for row in doubled] == [True, True]
    assert [finding.message for finding in findings] == [
        "1 of the cohort's 4 visits have a prior visit, which a batch does not compare with."
    ]
