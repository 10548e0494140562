"""Finding the scans among loose files, and matching them to a table's rows."""

from pathlib import PurePosixPath

import pytest

from emad.core.errors import ScanError
from emad.readers.tables.scan_matching import match_scans, one_scan
from emad.readers.tables.table_visits import read_rows


def matched(tmp_path, text, files):
    (tmp_path / "visits.csv").write_text(text, encoding="utf-8")
    rows, _ = read_rows(tmp_path / "visits.csv", {})
    return [scan and str(scan) for scan in match_scans(rows, tmp_path, [PurePosixPath(name) for name in files.split()])]


def test_a_scan_column_is_matched_from_its_end_and_never_to_another_persons_file(tmp_path):
    text = "id,mmse,scan\na,1,D:\\mri\\a\\T1.nii\nb,1,mri/b/T1.nii\nc,1,c\nd,1,\n"
    assert matched(tmp_path, text, "mri/a/t1.nii mri/c/1.dcm mri/d.nii") == ["mri/a/t1.nii", None, "mri/c", None]
    assert matched(tmp_path, text, "T1.nii") == [None] * 4


def test_without_a_scan_column_a_name_must_give_the_id_and_any_date_that_is_needed(tmp_path):
    text = "id,date,mmse\n1,,1\n1_2,,1\n2,,1\n3,2020-01-02,1\n3,2022-01-02,1\n4,,1\n"
    files = "x/sub-1/anat/t1.nii x/1_2.zip x/21.nii x/3/20200102/a.dcm x/3/later/a.dcm x/4_t1.nii x/4_t2.nii"
    assert matched(tmp_path, text, files) == ["x/sub-1/anat/t1.nii", "x/1_2.zip", None, "x/3/20200102", None, None]


def test_one_scan_is_the_image_among_its_sidecars_and_never_one_of_several(tmp_path):
    for name in ("t1.hdr", "t1.img", "t1.json"):
        (tmp_path / name).write_text("x")
    assert one_scan(tmp_path) == tmp_path / "t1.hdr"
    (tmp_path / "t2.nii").write_text("x")
    with pytest.raises(ScanError, match="2 images"):
        one_scan(tmp_path)
    (tmp_path / "1.dcm").write_text("x")
    assert one_scan(tmp_path) == tmp_path


@pytest.mark.parametrize(
    "others",
    ["x/17/2/a.dcm", "x/17/2_t1_mprage/a.dcm", "2.16.840.1/a.dcm", "2024-03-15/a.dcm"],
    ids=["series number", "series name", "UID", "date"],
)
def test_a_row_never_gets_the_scan_of_someone_who_is_not_in_the_table(tmp_path, others):
    text = "id,mmse\n1,1\n2,1\n2024,1\n"
    assert matched(tmp_path, text, f"x/1/2/a.dcm {others}") == ["x/1", None, None]
