"""The picture of the brain whose regions are coloured by percentile."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from emad.anatomy.measure import counted
from emad.catalogue.structures import CORTEX, OTHER_BRAIN, REGIONS, STRUCTURES
from emad.core.visit import Visit
from emad.core.volume import Volume
from emad.outputs.percentile_map import ABNORMAL, BORDERLINE, NORMAL, WORST_TENTH, colour_of, percentile_map
from emad.outputs.shapes import Picture, Tag
from emad.outputs.slices import Brain
from emad.outputs.view_model import ReportView


@pytest.fixture(scope="module")
def brain(measured):
    return Brain.of(measured.scan.volume, measured.labels)


@pytest.fixture(scope="module")
def report(reporter, measured):
    return reporter.report(Visit(age=70, sex="male"), measured)


def with_abnormal(report, **percentiles):
    """Every other volume is at the median."""
    ratings = {name: {"percentile": percentile, "status": "abnormal"} for name, percentile in percentiles.items()}
    usual = {"percentile": 50, "status": "normal"}
    items = [item.model_copy(update=ratings.get(item.id, usual)) for item in report.evidence]
    return report.model_copy(update={"evidence": items})


def pictures(hemisphere):
    shapes = [shape for shape in hemisphere.shapes if isinstance(shape, Picture)]
    return [np.asarray(Image.open(io.BytesIO(shape.jpeg))).astype(int) for shape in shapes]


def share_in(colour, picture):
    """Of all that is drawn, allowing for the shading."""
    return is_near(colour, picture).sum() / (picture.min(2) < 245).sum()


def is_near(colour, picture):
    return (np.abs(picture - 0.92 * np.array(ImageColor.getrgb(colour))) < 28).all(2)


def tags(hemisphere):
    return {shape.evidence: " ".join(shape.lines) for shape in hemisphere.shapes if isinstance(shape, Tag)}


def test_a_small_left_frontal_lobe_is_dark_at_the_front_of_the_left_hemisphere_alone(report, brain):
    hemispheres = percentile_map(with_abnormal(report, frontal_cortex_left=0.1), brain)
    assert list(hemispheres) == ["Left hemisphere", "Right hemisphere"]
    left, right = hemispheres.values()
    assert tags(left)["frontal_cortex_left"] == "Frontal P0.1"
    surface, *others = *pictures(left), *pictures(right)
    assert 0.2 < share_in(ABNORMAL, surface) < 0.5
    down, across = np.argwhere(is_near(ABNORMAL, surface)).mean(0) / surface.shape[:2]
    assert across < 0.4 and down < 0.5  # seen from the left, the front is on the left
    assert max(share_in(ABNORMAL, picture) for picture in others) == 0


def test_each_hemisphere_is_drawn_from_its_own_side_of_the_mask(report, brain):
    voxels = brain.labels.voxels.copy()
    voxels[voxels == STRUCTURES["hippocampus"].label("right")] = OTHER_BRAIN["right"]
    resected = replace(brain, labels=Volume(voxels, brain.labels.affine))
    left, right = percentile_map(with_abnormal(report, hippocampus_left=1, hippocampus_right=1), resected).values()
    assert share_in(ABNORMAL, pictures(left)[-1]) > 0.1
    assert share_in(ABNORMAL, pictures(right)[-1]) == 0


@pytest.mark.parametrize(
    ("name", "percentile", "status", "colour"),
    [
        ("hippocampus_left", 4, "abnormal", ABNORMAL),
        ("amygdala_left", 4, "borderline", BORDERLINE),
        ("temporal_cortex_left", 4, "normal", WORST_TENTH),
        ("lateral_ventricle_left", 4, "normal", NORMAL),
    ],
)
def test_a_percentile_is_graded_by_its_regions_own_limits(report, name, percentile, status, colour):
    (item,) = (item for item in report.evidence if item.id == name)
    assert colour_of(item.model_copy(update={"percentile": percentile, "status": status})) == colour


def test_what_is_not_rated_is_hatched_and_has_no_colour(reporter, measured, brain):
    left, _ = percentile_map(reporter.report(Visit(mmse=25), measured), brain).values()  # no age, so no norms
    assert tags(left)["temporal_cortex_left"] == "Temporal not rated"
    surface = pictures(left)[0]
    assert np.ptp(surface, axis=2).max() < 50
    middle_row = surface[len(surface) // 2, :, 0] < 200
    assert np.count_nonzero(np.diff(middle_row)) > 50


def test_the_colours_differ_in_grey_and_darken_as_the_percentile_falls():
    greys = [ImageColor.getcolor(colour, "L") for colour in (ABNORMAL, BORDERLINE, WORST_TENTH, NORMAL)]
    assert np.diff(greys).min() >= 30


def test_unknown_sides_give_one_hemisphere_with_the_totals(reporter, measured, brain):
    unsided = replace(measured, scan=replace(measured.scan, sides_known=False))
    ((title, both),) = percentile_map(reporter.report(Visit(age=70), unsided), brain).items()
    assert title == "Both sides together" and {"hippocampus", "frontal_cortex"} <= tags(both).keys()


def test_a_mask_without_cortex_has_no_lobes_and_says_that_they_were_not_assessed(reporter, measured, report):
    assert ReportView(report).volumes.not_assessed == "Not assessed by emad: microbleeds, infarcts and masses."
    newer = [label for name in (*CORTEX, "white_matter_lesions") for label in REGIONS[name]]
    voxels = np.where(np.isin(measured.labels.voxels, newer), OTHER_BRAIN["left"], measured.labels.voxels)
    labels = Volume(voxels, measured.labels.affine)
    older = reporter.report(Visit(age=70), replace(measured, labels=labels, volumes=counted(labels)))
    assert "cortical regions, white-matter lesions, microbleeds" in ReportView(older).volumes.not_assessed
    left, _ = percentile_map(older, Brain.of(measured.scan.volume, labels)).values()
    assert tags(left).keys() == {"lateral_ventricle_left", "amygdala_left", "hippocampus_left"}
