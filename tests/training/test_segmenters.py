"""The anatomy's stages, the three segmenters and `norms`, and the synthetic images that the segmenters learn from."""

import re

import nibabel as nib
import numpy as np
import pytest

import emad
from emad.anatomy.norms import Norms
from emad.anatomy.scaling import Scaling
from emad.anatomy.segmenters import CortexSegmenter, Segmenters
from emad.anatomy.windows import WINDOWS, SlabPlace
from emad.core.volume import Volume
from emad.model.folder import ModelFolder
from emad.training.config import PRESETS
from emad.training.synthesis import tissues
from emad.training.synthesis.label_maps import read_label_map
from emad.training.synthesis.pathology import with_atrophy
from emad.training.synthesis.samples import hemisphere_sample, window_sample


@pytest.fixture
def little_data(real_data, tmp_path):
    data = tmp_path / "data"
    (data / "label_maps").mkdir(parents=True)
    (data / "label_maps" / "one.nii.gz").symlink_to(real_data / "label_maps" / "training_seg_01.nii.gz")
    for name in ("oasis1", "csf", "atlas", "brainlat"):
        (data / name).symlink_to(real_data / name)
    (data / "ms_lesions").mkdir()
    (data / "ms_lesions" / "one_lesions.nii.gz").symlink_to(real_data / "ms_lesions" / "patient01_lesions.nii.gz")
    (data / "ixi").mkdir()
    for name in ("scans", "volumes.csv"):
        (data / "ixi" / name).symlink_to(real_data / "ixi" / name)
    (data / "ixi" / "subjects.csv").write_text("id,age,sex\nIXI013,46.71,M\n")
    (data / "manual_labels").mkdir()
    for path in (real_data / "manual_labels").glob("100[01]_*"):
        (data / "manual_labels" / path.name).symlink_to(path)
    rows = (real_data / "manual_labels" / "subjects.csv").read_text().splitlines()[:3]
    (data / "manual_labels" / "subjects.csv").write_text("\n".join(rows))
    return data


@pytest.fixture
def two_steps(tmp_path):
    text = re.sub(r"steps = \d+", "steps = 2", (PRESETS / "small.toml").read_text())
    (tmp_path / "config.toml").write_text(text)
    return tmp_path / "config.toml"


@pytest.mark.parametrize("fixed_masks", [0, 4])
def test_the_segmenter_stages_train_with_and_without_text(little_data, two_steps, tmp_path, fixed_masks):
    two_steps.write_text(two_steps.read_text().replace("decoder_layers = 2", f"fixed_masks = {fixed_masks}"))
    folder = ModelFolder.open(emad.train(two_steps, little_data, tmp_path / "run", ["head", "structures"]))
    assert any("cross_attention" in name for name in folder.read_weights("structures")) == (not fixed_masks)
    window = Volume(np.ones(WINDOWS[0].grid.shape, np.float32), np.eye(4))
    assert len(Segmenters.load(folder).in_window(window, 0)) == 4


def test_the_norms_stage_scales_the_table_and_places_the_slab(little_data, two_steps, tmp_path):
    folder = ModelFolder.open(emad.train(two_steps, little_data, tmp_path / "run", ["norms"]))
    own, shipped = (each.read("scaling", Scaling).factors for each in (folder, ModelFolder.open()))
    assert own != shipped and own["hippocampus_left"] == pytest.approx(shipped["hippocampus_left"], rel=0.1)
    assert folder.read("norms", Norms).source == "250 healthy people of IXI and OASIS-1"
    assert folder.read("slab", SlabPlace).correlation > 0.9


def test_a_drawn_image_shows_the_structures_that_are_its_targets(real_data):
    label_map = read_label_map(real_data / "label_maps" / "training_seg_01.nii.gz")
    for seed, window in enumerate(WINDOWS[::3] * 3):
        (image,), (hippocampus, _, horn, _) = window_sample(label_map, window, np.random.default_rng(seed))
        assert image[horn > 0.9].mean() < image[hippocampus > 0.9].mean() - 0.2


def test_ventricles_grow_and_shrink_and_leave_the_grey_matter_that_is_measured(real_data):
    label_map, random = read_label_map(real_data / "label_maps" / "training_seg_01.nii.gz"), np.random.default_rng(0)
    before = label_map.labels.voxels
    varied = [label_map.ventricles.varied(before, random) for _ in range(12)]
    ratios = [tissues.IS_VENTRICLE[labels].sum() / tissues.IS_VENTRICLE[before].sum() for labels in varied]
    assert min(ratios) < 0.5 and max(ratios) > 2
    assert all(np.array_equal(tissues.IS_MEASURED_GREY[labels], tissues.IS_MEASURED_GREY[before]) for labels in varied)


def test_atrophy_takes_its_share_from_one_side(real_data):
    labels = np.asarray(nib.load(real_data / "label_maps" / "training_seg_03.nii.gz").dataobj).astype(np.int16)
    after = with_atrophy(labels, "hippocampus", "left", 0.4, np.random.default_rng(0))
    assert np.sum(after == 17) == pytest.approx(0.6 * np.sum(labels == 17), rel=0.01)
    assert set(labels[after != labels]) == {17}


def test_the_cortex_stage_trains_on_lobes_that_the_atlas_put_in_their_places(
    little_data, two_steps, tmp_path, monkeypatch
):
    samples = []

    def whole_hemisphere(head, random, lesion_masks, whole):
        samples.append(hemisphere_sample(head, np.random.default_rng(0), lesion_masks, whole=True))
        return hemisphere_sample(head, random, lesion_masks, whole)

    monkeypatch.setattr("emad.training.segmenters.hemisphere_sample", whole_hemisphere)
    two_steps.write_text(two_steps.read_text().replace("steps = 2, batch = 2", "steps = 1, batch = 1"))
    folder = ModelFolder.open(emad.train(two_steps, little_data, tmp_path / "run", ["cortex"]))
    assert CortexSegmenter.load(folder).checksum != CortexSegmenter.checksum_of(ModelFolder.open())

    (image, _, forward, _), masks = samples[0]
    cortex, white, _, frontal, temporal, parietal, occipital, other, entorhinal = masks
    assert (frontal + temporal + parietal + occipital + other).allclose(cortex, atol=1e-5)
    assert (entorhinal <= temporal).all() and entorhinal.sum() > 100
    places = [forward[lobe > 0.5].mean() for lobe in (frontal, temporal, parietal, occipital)]
    assert places == sorted(places, reverse=True)
    assert image[cortex > 0.9].mean() < image[white > 0.9].mean() - 0.2
