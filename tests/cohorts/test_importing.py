"""A cohort's import as a whole: its commands, the files that it writes, given folds, and measuring its scans."""

import csv
import logging
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from cohorts.downloads import ADNIMERGE, AIBL, imported, written
from typer.testing import CliRunner

import emad
from emad.anatomy.windows import BRAIN_GRID, SLAB_SHAPE
from emad.cli.main import app
from emad.cohorts import prepare_scans
from emad.cohorts.manifest import manifest_rows
from emad.cohorts.records import read_records
from emad.core.errors import EmadError

ADNI = {"ADNIMERGE.csv": ADNIMERGE}


def test_adni_and_aibl_from_one_folder_by_the_commands(tmp_path):
    folder, out = written(tmp_path / "both", ADNI | AIBL), tmp_path / "cohort.jsonl"
    done = CliRunner().invoke(app, ["cohort", "import", f"--adni={folder}", f"--aibl={folder}", f"--out={out}"])
    assert done.stdout.startswith("5 visits of 3 people"), done.output
    assert {record.person for record in read_records(out)} == {"adni-12", "adni-34", "aibl-12"}
    shown = CliRunner().invoke(app, ["cohort", "show", str(out)])
    lines = [line.split() for line in shown.stdout.splitlines()]
    assert (shown.exit_code, ["adni", "2", "3", "1", "1", "1"] in lines, ["cdr", "3", "0"] in lines) == (0, True, True)
    out.write_text(out.read_text(encoding="utf-8") * 2, encoding="utf-8")
    shown = CliRunner().invoke(app, ["cohort", "show", str(out)])
    assert (shown.exit_code, "given more than once" in shown.stdout) == (1, True)


def test_no_file_of_the_users_is_overwritten(tmp_path):
    (table := tmp_path / "cohort.dropped.csv").write_text("mine")
    with pytest.raises(EmadError, match="was not written by emad"):
        imported(tmp_path, "adni", ADNI)
    table.rename(tmp_path / "cohort.jsonl")
    with pytest.raises(EmadError, match="exists already"):
        imported(tmp_path, "adni", ADNI)
    assert (tmp_path / "cohort.jsonl").read_text() == "mine"


def test_the_table_of_what_was_left_out_holds_no_formula(tmp_path):
    imported(tmp_path, "adni", ADNI | {"=1+1.csv": ""})
    rows = list(csv.DictReader((tmp_path / "cohort.dropped.csv").read_text().splitlines()))
    assert [(row["place"], row["reason"][:5]) for row in rows if row["what"] == "table"] == [("'=1+1.csv", "'=1+1")]


@pytest.mark.parametrize(
    ("folds", "cause"),
    [
        ("subject,fold\n12,1", "row 2 could be adni-12 or aibl-12"),
        ("subject,fold\n34,5", "from 0 to 4"),
        ("subject,fold\n34,1\n022_S_0034,2", "adni-34 in a second fold"),
        ("subject,fold\nbert,1", "names nobody"),
        ("subject,split\n34,1", "needs the columns"),
    ],
)
def test_folds_that_are_refused(tmp_path, folds, cause):
    written(tmp_path, ADNI | AIBL | {"folds.csv": folds})
    with pytest.raises(EmadError, match=cause):
        emad.import_cohort({"adni": tmp_path, "aibl": tmp_path}, out=tmp_path / "c.jsonl", folds=tmp_path / "folds.csv")


def test_scans_are_prepared_in_parallel_once_and_again_when_changed(tmp_path, lopsided, monkeypatch, caplog):
    files = {"participants.tsv": "participant_id\tage\nsub-1\t70\nsub-2\t71", "sub-2/anat/sub-2_T1w.nii": "damaged"}
    root = written(tmp_path / "study", files | {"sub-1/anat/sub-1_T1w.nii": ""})
    nib.save(nib.Nifti1Image(lopsided.voxels, lopsided.affine), scan := root / "sub-1/anat/sub-1_T1w.nii")
    result = emad.import_cohort({"bids": root}, out=tmp_path / "a.jsonl", workers=2)
    good, damaged = read_records(tmp_path / "a.jsonl")
    assert good.volumes_ml["hippocampus_left"] < 0.9 * good.volumes_ml["hippocampus_right"]
    with np.load(good.images) as views:
        shapes = {name: (view.shape, view.dtype, view.max()) for name, view in views.items()}
    assert shapes == {"slab": (SLAB_SHAPE, np.uint8, 255), "brain": (BRAIN_GRID.shape, np.uint8, 255)}
    assert (damaged.volumes_ml, damaged.images) == (None, None)
    assert [(each.person, each.reason[:23]) for each in result.dropped] == [("study_sub-2", "The scan is not a NIfTI")]
    assert [row.scan for row in manifest_rows(tmp_path / "a.jsonl")[0]] == [scan, root / "sub-2/anat/sub-2_T1w.nii"]

    monkeypatch.setattr(prepare_scans, "measure", lambda *_: 1 / 0)
    with caplog.at_level(logging.INFO):
        emad.import_cohort({"bids": root}, out=tmp_path / "b.jsonl")
    assert (tmp_path / "b.jsonl").read_bytes() == (tmp_path / "a.jsonl").read_bytes()
    assert "Preparing 1 scans; 1 more are ready" in caplog.text
    nib.save(nib.Nifti1Image(lopsided.voxels + 1, lopsided.affine), scan)
    again = emad.import_cohort({"bids": root}, out=tmp_path / "c.jsonl")
    assert (again.records[0].volumes_ml, again.dropped[0].reason) == (None, "ZeroDivisionError: division by zero")


@pytest.fixture
def imported_with(tmp_path, measured, monkeypatch):
    """A cohort of one scan, whose measurement differs from the template's in the given fields."""

    def imported_with(**fields):
        monkeypatch.setattr(prepare_scans, "read_scan", lambda *_: measured.scan)
        monkeypatch.setattr(prepare_scans, "measure", lambda *_: replace(measured, **fields))
        table = written(tmp_path, {"clinic.csv": "id,age,scan\na,70,t1.nii", "t1.nii": ""}) / "clinic.csv"
        return emad.import_cohort({"table": table}, out=tmp_path / "cohort.jsonl")

    return imported_with


def test_a_scan_without_lesions_keeps_its_volumes(imported_with, measured):
    volumes = measured.volumes | {"white_matter_lesions": 0}
    result = imported_with(volumes=volumes)
    assert (result.records[0].volumes_ml, result.dropped) == (volumes, [])


def test_a_scan_whose_cortex_alone_is_in_doubt_keeps_its_other_volumes(imported_with, measured, caplog):
    doubts = {name: "a lesion or signal loss" for name in measured.volumes if "cortex" in name}
    result = imported_with(doubts=doubts)
    assert (result.records[0].volumes_ml.keys(), result.records[0].images) == (measured.volumes.keys() - doubts, None)
    assert "The cortex is in doubt" in result.dropped[0].reason and "FreeSurfer" not in caplog.text


def test_a_scan_in_doubt_gives_no_volumes_and_no_image(imported_with):
    result = imported_with(doubts={"hippocampus_left": "motion"})
    assert [(each.volumes_ml, each.images, each.scan.name) for each in result.records] == [(None, None, "t1.nii")]
    assert [each.reason for each in result.dropped] == ["They are in doubt because of motion."]
