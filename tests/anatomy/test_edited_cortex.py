"""What an edited mask may do to the cortex and the white-matter lesions."""

from dataclasses import replace

import numpy as np
import pytest

from emad.anatomy.edited_mask import with_labels
from emad.catalogue.structures import CORTEX, REGIONS
from emad.core.errors import ScanError


def without(measured, *regions):
    voxels = measured.labels.voxels.copy()
    voxels[np.isin(voxels, [label for name in regions for label in REGIONS[name]])] = 1
    return voxels


@pytest.mark.parametrize("erased", ["parietal_cortex_left", "parietal_cortex"])
def test_an_erased_lobe_is_refused_and_never_rated_as_atrophy(measured, erased):
    with pytest.raises(ScanError, match="parietal_cortex_left is 0 mL"):
        with_labels(measured, without(measured, erased))


def test_a_lobe_in_doubt_may_be_erased(measured):
    resected = replace(measured, doubts={"temporal_cortex_left": "a lesion or signal loss"})
    assert with_labels(resected, without(measured, "temporal_cortex_left")).volumes["temporal_cortex_left"] == 0


def test_lesions_drawn_into_a_mask_without_cortex_are_kept_and_the_report_says_whose_the_cortex_is(measured):
    voxels = without(measured, *CORTEX, "white_matter_lesions")
    voxels[tuple(np.argwhere(measured.labels.voxels == 40)[:1000].T)] = 77
    edited = with_labels(measured, voxels)
    assert edited.volumes["white_matter_lesions"] == pytest.approx(1000 * measured.labels.grid.voxel_ml)
    assert edited.volumes["frontal_cortex_left"] == measured.volumes["frontal_cortex_left"]
    assert any("emad drew its own" in finding.message for finding in edited.findings)


def test_a_mask_whose_lesions_were_erased_has_0_ml_of_them(measured):
    voxels = np.where(measured.labels.voxels == 77, 1, measured.labels.voxels)
    voxels[tuple(np.argwhere(voxels == 1301)[0])] = 24
    assert with_labels(measured, voxels).volumes["white_matter_lesions"] == 0
