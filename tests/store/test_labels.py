"""A mask that the user corrects. The segmenter's own is taken from a fixture, since it is the same each time."""

import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import emad
from emad.anatomy.edited_mask import read_labels, with_labels
from emad.core.errors import ReportError, ScanError
from emad.core.volume import Volume
from emad.pipeline.reporter import Reporter


def save(volume, path):
    nib.save(nib.Nifti1Image(volume.voxels, volume.affine), path)
    return path


def trimmed(labels):
    """With 1,000 voxels of the left hippocampus given to the rest of the brain."""
    voxels = labels.voxels.copy()
    voxels[tuple(np.argwhere(voxels == 17)[:1000].T)] = 1
    return Volume(voxels, labels.affine)


@pytest.fixture(scope="module", autouse=True)
def measured_once(measured):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reporter, "measure", lambda _, scan: replace(measured, scan=scan))
        yield


@pytest.fixture(scope="module")
def first_run(measured, measured_once, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    save(measured.scan.volume, folder / "t1.nii")
    (folder / "visits.csv").write_text("id,scan,age\na,t1.nii,70\n")
    emad.batch(folder / "visits.csv", out=folder / "out")
    return folder


@pytest.fixture
def study(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "study")


def test_an_edit_is_measured_and_declared_and_never_lost(study, measured):
    scan, out = study / "t1.nii", study / "out" / "a"
    edited = save(trimmed(measured.labels), out / "labels.nii.gz").read_bytes()
    with pytest.raises(ReportError, match="was edited, and would be lost"):
        emad.report(scan, id="a", out=out)
    report = emad.report(scan, id="a", values={"age": 70}, labels=out / "labels.nii.gz", out=out)
    values = {item.id: item.value for item in report.evidence}
    assert values["hippocampus_left"] == round(measured.volumes["hippocampus_left"] - 0.92**3, 2)
    assert values["hippocampus_right"] == round(measured.volumes["hippocampus_right"], 2)
    assert report.scan.edited and report.scan.quality == "passed"
    assert "1,000 voxels (left hippocampus -0.78 mL)" in (out / "report.html").read_text(encoding="utf-8")
    with pytest.raises(ReportError, match="was edited, and would be lost"):
        emad.report(id="a", values={"mmse": 20}, out=out)
    with pytest.raises(ReportError, match="was edited, and would be lost"):
        emad.report(scan, id="a", labels=save(measured.labels, study / "other.nii.gz"), out=out)
    assert (out / "labels.nii.gz").read_bytes() == edited


def test_a_batch_decodes_no_scan_twice_and_takes_up_an_edit_but_not_for_another_scan(study, measured, monkeypatch):
    def run():
        return emad.batch(study / "visits.csv", out=study / "out")[0]

    edited = save(trimmed(measured.labels), study / "out" / "a" / "labels.nii.gz").read_bytes()
    assert run().message.startswith("The mask was edited")
    with monkeypatch.context() as patch:
        patch.setattr("emad.store.given_scans.read_scan", None)
        assert run().message.startswith("The mask was edited")
    save(Volume(measured.scan.volume.voxels + 1, measured.labels.affine), study / "t1.nii")
    assert "drawn on another scan" in run().message
    assert (study / "out" / "a" / "labels.nii.gz").read_bytes() == edited


def test_a_corrected_date_keeps_the_edited_mask_and_another_visit_does_not_replace_it(study, measured):
    def run(date, scan="t1.nii"):
        (study / "visits.csv").write_text(f"id,scan,age,date\na,{scan},70,{date}\n")
        return emad.batch(study / "visits.csv", out=study / "out")[0]

    edited = save(trimmed(measured.labels), study / "out" / "a" / "labels.nii.gz").read_bytes()
    run("2024-03-01")
    corrected = run("2024-01-03")
    assert (corrected.status, corrected.date, corrected.cells["mask_edited"]) == ("ok", "2024-01-03", "yes")
    save(Volume(measured.scan.volume.voxels + 1, measured.labels.affine), study / "later.nii")
    assert run("2025-01-03", "later.nii").folder == "a/2025-01-03"
    assert (study / "out" / "a" / "labels.nii.gz").read_bytes() == edited


def test_a_mask_put_beside_a_report_without_a_scan_is_not_lost(measured, tmp_path):
    emad.report(id="a", values={"mmse": 25}, out=tmp_path)
    mask = save(trimmed(measured.labels), tmp_path / "labels.nii.gz").read_bytes()
    with pytest.raises(ReportError, match="may have been edited"):
        emad.report(id="a", values={"mmse": 24}, out=tmp_path)
    assert (tmp_path / "labels.nii.gz").read_bytes() == mask


def test_an_editor_may_change_the_axis_order_and_the_type(measured, tmp_path):
    edited = trimmed(measured.labels)
    turned = edited.reoriented(np.array([[-1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]]))
    path = save(Volume(turned.voxels.astype(np.int16), turned.affine), tmp_path / "labels.nii")
    assert np.array_equal(read_labels(path, measured.scan), edited.voxels)
    same = with_labels(measured, measured.labels.voxels)
    assert not same.edited and "the same as emad's own" in same.findings[-1].message


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda v, a: (v[1:], a), "not on the grid of the scan"),
        (lambda v, a: (v, nib.affines.from_matvec(np.eye(3), [2, 0, 0]) @ a), "lies elsewhere"),
        (lambda v, a: (np.where(v == 1, 2, v), a), "does not measure: 2"),
        (lambda v, a: (v * (v == 17), a), "does not cover this scan's brain"),
        (lambda v, a: (v[::-1], a), "hippocampus on the wrong side"),
        (lambda v, a: (np.where(v == 53, 40, v), a), "hippocampus_right is 0 mL"),
    ],
)
def test_a_mask_that_cannot_be_this_scans_is_refused(measured, tmp_path, spoil, cause):
    path = save(Volume(*spoil(measured.labels.voxels, measured.labels.affine)), tmp_path / "labels.nii")
    with pytest.raises(ScanError, match=cause):
        with_labels(measured, read_labels(path, measured.scan))


def test_a_mask_needs_its_scan(tmp_path):
    with pytest.raises(ScanError, match="needs the scan"):
        emad.report(values={"mmse": 20}, labels=tmp_path / "labels.nii.gz", out=tmp_path / "out")
