"""labels.nii.gz, as other programs read it."""

import nibabel as nib
import numpy as np
import SimpleITK as sitk

from emad.catalogue.structures import INTRACRANIAL
from emad.core.volume import Volume
from emad.outputs.nifti import label_file
from emad.readers.images.formats import read_nifti


def test_a_mask_names_its_labels_and_keeps_those_over_255(tmp_path):
    voxels, path = np.resize(np.array(INTRACRANIAL, np.uint16), (20, 21, 22)), tmp_path / "labels.nii.gz"
    path.write_bytes(label_file(Volume(voxels, np.eye(4)), oriented=True))
    table = nib.load(path).header.extensions[0].text.splitlines()
    assert sorted(int(line.split()[0]) for line in table) == sorted([0, *INTRACRANIAL])
    assert '2306 190 225 80 1 1 1 "Right parietal cortex"' in table
    assert np.array_equal(read_nifti(path).volume.voxels, voxels)
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)).T, voxels)
