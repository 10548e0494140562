"""Measuring the lobes, the white-matter lesions and the Evans index, and a model or a mask from before the lobes."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy import ndimage

from emad.anatomy.edited_mask import with_labels
from emad.anatomy.intensity import fluid_brightness
from emad.anatomy.measure import evans_index, measure
from emad.anatomy.painting import thinned_cortex
from emad.anatomy.segmenters import Segmenters
from emad.anatomy.windows import HEMISPHERES
from emad.catalogue.structures import CORTEX, LOBES, REGIONS
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.core.volume import Grid, Volume
from emad.evaluation.anatomy.accuracy import dice
from emad.model.folder import SHIPPED
from emad.pipeline.reporter import Reporter
from emad.readers.scan import read_scan

SIDED_LOBES = [f"{lobe}_{side}" for lobe in LOBES for side in ("left", "right")]
VISIT = Visit(age=45, sex="male")


def centre_mm(measured, name):
    places = np.argwhere(np.isin(measured.labels.voxels, REGIONS[name]))
    return apply_affine(measured.labels.affine, places.mean(0))


def evidence(reporter, measured):
    return {item.id: item for item in reporter.report(VISIT, measured).evidence}


def test_each_lobe_lies_in_its_place_and_on_its_side(measured):
    for side, sign in (("left", -1), ("right", 1)):
        frontal, temporal, parietal, occipital, entorhinal = (centre_mm(measured, f"{name}_{side}") for name in CORTEX)
        assert all(sign * place[0] > 15 for place in (frontal, temporal, parietal, occipital, entorhinal))
        assert frontal[1] > temporal[1] > parietal[1] > occipital[1]
        assert parietal[2] > occipital[2] > temporal[2] > entorhinal[2]


@pytest.fixture(scope="module")
def without_cortex(tmp_path_factory):
    """A model folder as emad 0.2 wrote them."""
    folder = tmp_path_factory.mktemp("older") / "model"
    shutil.copytree(SHIPPED, folder, ignore=shutil.ignore_patterns("cortex.*"))
    return Reporter(folder)


@pytest.fixture(scope="module")
def measured_without_cortex(without_cortex, template):
    return measure(Scan(template), Segmenters.load(without_cortex.folder))


def test_a_model_without_the_cortex_segmenter_gives_the_same_other_volumes(
    measured, without_cortex, measured_without_cortex
):
    older = dict(measured_without_cortex.volumes)
    assert older.pop("brain") == pytest.approx(measured.volumes["brain"], rel=0.03)  # the cortex refines its outline
    assert older == {name: measured.volumes[name] for name in older}
    items = evidence(without_cortex, measured_without_cortex)
    assert items["hippocampus_left"].percentile and not {"frontal_cortex_left", "white_matter_lesions"} & set(items)


def test_a_mask_edited_before_there_were_lobes_keeps_its_edit_and_gets_them(measured, measured_without_cortex):
    voxels = measured_without_cortex.labels.voxels.copy()
    voxels[tuple(np.argwhere(voxels == 17)[:200].T)] = 24
    edited = with_labels(measured, voxels)
    assert [edited.volumes[name] for name in SIDED_LOBES] == [measured.volumes[name] for name in SIDED_LOBES]
    assert "in 200 voxels (left hippocampus -0.16 mL)" in edited.findings[-1].message


@pytest.fixture(scope="module")
def white_matter(template, measured):
    rest = np.isin(measured.labels.voxels, (1, 40))
    return rest & (template.voxels > 0.9 * np.quantile(template.voxels[rest], 0.8))


def test_a_fifth_lost_from_one_lobe_is_recovered_and_it_alone_is_abnormal(reporter, template, measured, white_matter):
    lobe, fluid = measured.labels.voxels == 1306, fluid_brightness(template, measured.labels)
    thinned = reporter.measure(Scan(thinned_cortex(template, lobe, white_matter, fluid, 0.2)))
    losses = {name: 1 - thinned.volumes[name] / measured.volumes[name] for name in SIDED_LOBES}
    assert losses.pop("parietal_cortex_left") > 0.8 * 0.2
    assert max(map(abs, losses.values())) < 0.02
    items = evidence(reporter, thinned)
    assert [name for name in SIDED_LOBES if items[name].status == "abnormal"] == ["parietal_cortex_left"]


def test_confluent_lesions_are_rated_and_move_no_lobe(reporter, template, measured, white_matter):
    near_ventricles = ndimage.binary_dilation(np.isin(measured.labels.voxels, (4, 43)), iterations=13)
    lesions = near_ventricles & white_matter & (np.indices(white_matter.shape)[2] > 94)
    darker = template.voxels * (1 - 0.28 * ndimage.gaussian_filter(lesions.astype(np.float32), 0.8))
    found = reporter.measure(Scan(Volume(darker, template.affine)))
    assert measured.volumes["white_matter_lesions"] < 2
    assert dice(found.labels.voxels == 77, lesions) > 0.6
    items = evidence(reporter, found)
    item = items["white_matter_lesions"]
    assert (item.status, item.direction, item.labels) == ("abnormal", "high", (77,))
    assert all(items[name].percentile for name in SIDED_LOBES)
    assert [found.volumes[name] / measured.volumes[name] for name in SIDED_LOBES] == pytest.approx([1] * 8, abs=0.04)


def test_a_regions_text_finds_its_mask_and_the_other_sides_finds_nothing(reporter, template, measured):
    view = HEMISPHERES[0].view(template, measured.to_scan)
    texts = ["left parietal cortex", "marked thinning of the parietal lobe on the left", "right parietal cortex"]
    plain, reworded, other_side, frontal = (
        mask.voxels > 0.5 for mask in reporter.segmenters.cortex.masks(view, 0, [*texts, "left frontal cortex"])
    )
    assert dice(plain, reworded) > 0.9 and dice(plain, frontal) < 0.02
    assert not other_side.any()


def head_with_horns(to_scan):
    """A skull 130 mm wide, with frontal horns 39 mm across, and ventricles that are wider further back."""
    grid = Grid.around(np.zeros(3), (160, 200, 120), np.eye(3))
    x, y, z = np.moveaxis(apply_affine(grid.affine, np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    labels = np.where((x / 65) ** 2 + ((y + 15) / 85) ** 2 < 1, 24, 0).astype(np.uint16)
    ventricles = (np.abs(z - 12) < 8) & (y > -50) & (y < 25) & (np.abs(x) < np.where(y > -10, 19.6, 33))
    labels[ventricles] = np.where(x < 0, 4, 43)[ventricles]
    labels[np.abs(x - 40) + np.abs(y - 20) + np.abs(z - 12) < 2] = 43  # a stray speck
    return Volume(labels, to_scan @ grid.affine)


@pytest.mark.parametrize(
    "to_scan", [np.eye(4), np.array([[0, 0.9, 0, 5], [-1, 0, 0, 0], [0, 0, 1.1, 9], [0, 0, 0, 1]])]
)
def test_the_evans_index_is_the_horns_width_over_the_skulls_however_the_head_lies(to_scan):
    assert evans_index(head_with_horns(to_scan), to_scan) == pytest.approx(40 / 130, abs=0.003)


def test_without_a_frontal_horn_there_is_no_evans_index():
    head = head_with_horns(np.eye(4))
    assert evans_index(replace(head, voxels=np.where(head.voxels == 4, 24, head.voxels)), np.eye(4)) is None


def test_a_tightly_stripped_scan_with_lesions_is_not_taken_for_a_cut_one(reporter, real_data):
    """Its mask ends on the occipital poles, at the edge of the template."""
    found = reporter.measure(read_scan(real_data / "ms_lesions" / "patient26_T1.nii.gz"))
    assert not found.doubts and found.volumes["white_matter_lesions"] == pytest.approx(8.2, rel=0.3)
