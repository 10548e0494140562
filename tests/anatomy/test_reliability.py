"""Damaged scans: the corrections that measure through mild damage, and the doubts that worse damage raises."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from emad.anatomy.intensity import above_background, bias_corrected, bias_gradient
from emad.anatomy.norms import is_lobe
from emad.anatomy.registration import coarse_template
from emad.anatomy.segment import border_width, segment, threshold_for_volume
from emad.cohorts.labelled_scans import freesurfer_scans
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.core.volume import Volume
from emad.evaluation.anatomy.degradations import DEGRADATIONS, MILD, Head, widened_ventricles_ml
from emad.store.report_folder import read_report

HIPPOCAMPI = ("hippocampus_left", "hippocampus_right")


def ball(radius, softness):
    distance = np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0)
    return Volume(expit((radius - distance) / softness), np.eye(4))


@pytest.mark.parametrize(("radius", "softness"), [(6, 0.5), (14, 0.5), (14, 0.9)])
def test_border_width_is_the_edges_softness_at_any_size(radius, softness):
    assert border_width([ball(radius, softness)]) == pytest.approx(softness, rel=0.05)


def test_an_uncertain_border_does_not_shrink_an_outline():
    faint = 0.8 * ball(10, 1.0).voxels.ravel()
    assert np.sum(faint > 0.6) < 0.85 * faint.sum()
    assert np.sum(faint > threshold_for_volume(faint, faint.sum())) == pytest.approx(faint.sum(), rel=0.02)


def test_a_standardised_scan_gets_its_background_back(template):
    brain = template.voxels > 0
    standardised = (template.voxels - template.voxels[brain].mean()) / template.voxels[brain].std() * brain
    restored = above_background(Volume(standardised, template.affine)).voxels
    assert not restored[~brain].any()
    assert np.corrcoef(restored[brain], template.voxels[brain])[0, 1] > 0.999


def test_real_atrophy_is_not_doubt(lopsided_report):
    report = read_report(lopsided_report)
    assert report.scan.quality == "passed" and not any(item.doubt for item in report.evidence)
    assert {item.id: item.status for item in report.evidence}["hippocampus_left"] == "abnormal"


@pytest.fixture(scope="module")
def clean(reporter, real_data, measure_once):
    return measure_once(reporter, freesurfer_scans(real_data / "freesurfer")[1].scan())


def degraded(reporter, clean, kind, sides_known=True):
    return reporter.measure(Scan(DEGRADATIONS[kind](Head.of(clean), np.random.default_rng(3)), sides_known))


def test_mild_damage_is_measured_through_and_four_kinds_in_five_stay_rated(reporter, clean):
    found = [degraded(reporter, clean, kind) for kind in MILD]
    assert np.mean([not each.doubts for each in found]) >= 0.8
    for name in (*HIPPOCAMPI, *filter(is_lobe, clean.volumes)):
        assert [each.volumes[name] for each in found] == pytest.approx([clean.volumes[name]] * len(MILD), rel=0.08)


def test_wide_ventricles_are_measured_as_wide_and_move_no_lobe(reporter, clean):
    found = degraded(reporter, clean, "wide ventricles")
    truth = widened_ventricles_ml(Head.of(clean), np.random.default_rng(3))
    assert not found.doubts and sum(truth.values()) > 4 * clean.volumes["lateral_ventricle"]
    assert {name: found.volumes[name] for name in truth} == pytest.approx(truth, rel=0.1)
    others = {name: ml for name, ml in clean.volumes.items() if is_lobe(name) or name in (*HIPPOCAMPI, "icv")}
    assert {name: found.volumes[name] for name in others} == pytest.approx(others, rel=0.04)


def test_a_cut_by_defacing_is_not_atrophy(reporter, clean):
    report = reporter.report(Visit(age=70, sex="female"), degraded(reporter, clean, "defaced"))
    assert {item.doubt for item in report.evidence if is_lobe(item.id)} == {"a cut through the brain"}
    assert report.biomarkers.N != "positive" and report.scan.quality == "doubtful"


def test_a_slope_of_gain_is_taken_out():
    brain, slope = coarse_template(), np.array([0.002, -0.004, 0.001])
    assert bias_gradient(bias_corrected(brain, -slope)) - bias_gradient(brain) == pytest.approx(slope, abs=4e-4)


def test_a_head_is_found_far_from_the_middle_of_noisy_air(reporter, clean):
    head = Head.of(clean)
    room = ((0, 0), (0, 0), (0, 90))
    low = Head(Volume(np.pad(head.image.voxels, room), head.image.affine), np.pad(head.labels, room))
    found = reporter.measure(Scan(MILD["noisy air"](low, np.random.default_rng(0))))
    assert found.volumes["hippocampus"] == pytest.approx(clean.volumes["hippocampus"], rel=0.03)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("severe motion", "motion or poor contrast"),
        ("5 mm slices, resampled", "thick slices"),
        ("missing slices", "missing data"),
        ("saturated", "saturation"),
        ("over-stripped", "skull-stripping that cut into the brain"),
    ],
)
def test_a_bad_scan_is_not_rated_and_the_report_says_why(reporter, clean, kind, cause):
    report = reporter.report(Visit(age=70, sex="male"), degraded(reporter, clean, kind))
    items = {item.id: item for item in report.evidence}
    doubted = [items[name] for name in HIPPOCAMPI if items[name].doubt]
    assert doubted and (kind == "missing slices" or len(doubted) == 2)
    for item in (
        *doubted,
        *(items[name] for name in ("hippocampal_asymmetry", "frontal_cortex_right", "white_matter_lesions")),
    ):
        assert (item.doubt, item.status, item.percentile) == (cause, "unrated", None)
        assert item.id not in report.charts.curves
    assert report.scan.quality == "doubtful" and report.biomarkers.N != "positive"
    assert any(cause in each.message and "hippocampus" in each.message for each in report.findings)


def test_a_resection_is_named_and_the_other_side_is_measured(reporter, clean):
    found = degraded(reporter, clean, "resection")
    assert found.doubts["hippocampus_left"] == found.doubts["amygdala_left"] == "a lesion or signal loss"
    assert "resection" in found.findings[0].message and "on the left" in found.findings[0].message
    assert not {"hippocampus_right", "icv"} & found.doubts.keys()
    assert found.volumes["hippocampus_right"] == pytest.approx(clean.volumes["hippocampus_right"], rel=0.05)


def test_no_side_is_named_where_the_sides_are_a_guess(reporter, clean):
    found = degraded(reporter, clean, "resection", sides_known=False)
    assert found.doubts["hippocampus"] == "a lesion or signal loss"
    assert not any(side in each.message for each in found.findings[1:] for side in ("left", "right"))


@pytest.mark.parametrize(("ventricle_mm", "in_doubt"), [(0.3, False), (0.6, True)])
def test_beside_an_unclear_ventricle_a_hippocampus_needs_a_clearer_border(
    reporter, template, monkeypatch, ventricle_mm, in_doubt
):
    def blurred(*arguments):
        found = segment(*arguments)
        borders = {"hippocampus_left": 0.42, "hippocampus_right": 0.46, "lateral_ventricle_left": ventricle_mm}
        return replace(found, border_mm=found.border_mm | borders)

    monkeypatch.setattr("emad.anatomy.measure.segment", blurred)
    doubts = reporter.measure(Scan(template)).doubts
    assert ("hippocampus_right" in doubts, "hippocampus_left" in doubts) == (in_doubt, False)
