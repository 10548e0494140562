"""Measuring a scan: its sides, its accuracy, what must not move a volume or a mask, and which scans are refused."""

import tarfile

import numpy as np
import pytest
import SimpleITK as sitk
from nibabel.affines import apply_affine

from emad.anatomy.registration import template_path
from emad.cohorts.labelled_scans import freesurfer_scans, manual_scans
from emad.core.errors import ScanError
from emad.core.scan import Scan
from emad.core.volume import Grid, Volume
from emad.evaluation.anatomy.accuracy import dice
from emad.evaluation.anatomy.degradations import stripped
from emad.evaluation.anatomy.robustness import wording
from emad.readers.scan import read_scan

LIA = np.array([[-1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


@pytest.fixture(scope="module")
def marked(reporter, lopsided):
    return reporter.measure(Scan(lopsided))


def test_left_labels_lie_on_the_patients_left(measured):
    for left, right in ((17, 53), (18, 54), (5, 44), (4, 43), (1, 40)):
        x_mm = [
            apply_affine(measured.labels.affine, np.argwhere(measured.labels.voxels == n))[:, 0] for n in (left, right)
        ]
        assert x_mm[0].mean() < -5 and x_mm[1].mean() > 5


def test_a_lost_third_is_measured_and_on_its_side_alone(measured, marked):
    assert marked.volumes["hippocampus_left"] / measured.volumes["hippocampus_left"] < 1 - 0.8 / 3
    assert marked.volumes["hippocampus_right"] == pytest.approx(measured.volumes["hippocampus_right"], rel=0.02)


def test_another_axis_order_gives_the_same_volumes_on_its_own_grid(reporter, lopsided, marked):
    stored = lopsided.reoriented(LIA)
    again = reporter.measure(Scan(stored))
    assert again.volumes == pytest.approx(marked.volumes, rel=0.002)
    assert again.labels.voxels.shape == stored.voxels.shape and np.array_equal(again.labels.affine, stored.affine)
    assert dice(again.labels.reoriented().voxels == 17, marked.labels.voxels == 17) > 0.99


def test_a_mirrored_brain_swaps_left_and_right(reporter, lopsided, marked):
    mirrored = reporter.measure(Scan(Volume(lopsided.voxels[::-1], lopsided.affine))).volumes
    assert mirrored["hippocampus_right"] == pytest.approx(marked.volumes["hippocampus_left"], rel=0.02)
    assert mirrored["hippocampus_left"] == pytest.approx(marked.volumes["hippocampus_right"], rel=0.02)


def test_a_scan_of_no_stated_orientation_is_set_upright(reporter, template, measured):
    guess = reporter.measure(Scan(Volume(template.voxels, LIA @ template.affine), sides_known=False))
    assert guess.volumes["hippocampus"] == pytest.approx(measured.volumes["hippocampus"], rel=0.02)
    assert "left and right are unknown" in guess.findings[0].message


def repainted(image, voxels):
    return Volume(voxels.astype(np.float32), image.affine)


def like_flair(image):
    white = np.quantile(image.voxels[image.voxels > 0], 0.85)
    return repainted(image, np.interp(image.voxels / white, [0, 0.45, 0.65, 0.8, 1], [0, 0.1, 1, 1, 0.7]))


def ball(image):
    return repainted(image, ((np.indices(image.voxels.shape) - 95.0) ** 2).sum(0) < 75**2)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: repainted(image, 0 * image.voxels), "empty"),
        (lambda image: repainted(image, np.where(image.voxels > 0, 35, -1000)), "CT"),
        (lambda image: image.resampled(Grid((197, 233, 38), image.affine @ np.diag([1, 1, 5, 1]))), "thick slices"),
        (lambda image: image.cropped(np.s_[0:197, 0:233, 40:100]), "field of view is"),
        (lambda image: image.cropped(np.s_[0:197, 0:233, 55:189]), "field of view cuts"),
        (
            lambda image: repainted(image, image.voxels * (np.arange(189) < 135)),
            "field of view cuts the brain at the top",
        ),
        (lambda image: Volume(image.voxels, np.diag([1, -1, 1, 1]) @ image.affine), "axes disagree"),
        (lambda image: Volume(image.voxels, LIA @ image.affine), "axes disagree"),
        (lambda image: repainted(image, np.random.default_rng(0).random(image.voxels.shape)), "No brain"),
        (ball, "T1 contrast"),
        (like_flair, "T1 contrast"),
    ],
)
def test_a_scan_that_cannot_be_measured_is_refused(reporter, template, spoil, cause):
    with pytest.raises(ScanError, match=cause):
        reporter.measure(Scan(spoil(template)))


@pytest.fixture(scope="module")
def heads(reporter, real_data, measure_once):
    """For each whole head: its measurement, that of the head stripped, and its FreeSurfer labels."""
    found = {}
    for scan in freesurfer_scans(real_data / "freesurfer"):
        whole, truth = measure_once(reporter, scan.scan()), scan.truth()
        found[scan.name] = (whole, reporter.measure(Scan(stripped(whole.scan.volume, truth))), truth)
    return found


def test_whole_heads_agree_with_freesurfer(heads):
    for whole, _, truth in heads.values():
        assert min(dice(whole.labels.voxels == side, truth.voxels == side) for side in (17, 53)) > 0.85


@pytest.mark.parametrize("head", ["aomic", "mne"])
@pytest.mark.parametrize("name", ["hippocampus_left", "hippocampus_right", "icv"])
def test_stripping_moves_a_volume_by_3_percent_or_less(heads, head, name):
    whole, bare, _ = heads[head]
    assert bare.volumes[name] == pytest.approx(whole.volumes[name], rel=0.03)


def test_no_good_scan_is_refused_and_manual_labels_are_matched(reporter, real_data, measure_once):
    scores = []
    for scan in manual_scans(real_data / "manual_labels"):
        found, truth = measure_once(reporter, scan.scan()), scan.truth()
        assert not found.findings
        scores += [dice(found.labels.voxels == side, truth.voxels == side) for side in (17, 53)]
    assert np.mean(scores) >= 0.82


def test_a_strong_bias_field_is_not_taken_for_another_contrast(reporter, real_data):
    assert not reporter.measure(read_scan(real_data / "ixi" / "scans" / "IXI212_t1.nii.gz")).doubts


def converted(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    series = next(path for path in folder.rglob("*") if path.is_file()).parent
    sitk.WriteImage(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series))), folder / "scan.nii")
    return read_scan(folder / "scan.nii")


def test_an_oblique_scan_of_finer_voxels_is_measured(reporter, real_data, tmp_path):
    found = reporter.measure(converted(real_data / "dicom" / "t1_series.tar.xz", tmp_path))
    assert not found.findings
    assert all(3 < found.volumes[name] < 5.5 for name in ("hippocampus_left", "hippocampus_right"))


def test_a_real_ct_and_a_real_t2_are_refused(reporter, real_data, tmp_path):
    with pytest.raises(ScanError, match="looks like CT"):
        reporter.measure(converted(real_data / "not_t1" / "ct_series.tar.xz", tmp_path))
    t2 = read_scan(real_data / "not_t1" / "thick_slice_t2.nii.gz").volume
    with pytest.raises(ScanError, match="thick slices"):
        reporter.measure(Scan(t2))
    with pytest.raises(ScanError, match="T1 contrast"):
        reporter.measure(Scan(t2.resampled(Grid((320, 320, 130), t2.affine @ np.diag([1, 1, 0.2, 1])))))


@pytest.fixture(scope="module")
def wordings(reporter, real_data):
    return next(wording(real_data, reporter.segmenters)).rows


@pytest.mark.parametrize("number", range(5))
def test_another_wording_finds_the_same_mask(wordings, number):
    assert float(wordings[number][1]) > 0.95


def test_the_other_sides_wording_finds_nothing_on_this_side(wordings):
    assert {row[2] for row in wordings} == {"0"}


def test_a_scan_in_template_space_is_warned_of(reporter, measured):
    assert not measured.findings
    assert "native space" in reporter.measure(read_scan(template_path())).findings[0].message
