"""Volumes to gzipped NIfTI files."""

import zlib

import nibabel as nib
import numpy as np
from scipy import ndimage

from emad.catalogue.structures import SEGMENTS
from emad.core.volume import Volume


def label_file(labels: Volume, oriented: bool) -> bytes:
    """The labels of a scan with no stated orientation state none either, so that viewers lay both out alike."""
    image = nib.Nifti1Image(_in_file_order(labels.voxels), labels.affine if oriented else None)
    image.header.set_zooms(labels.grid.spacing_mm)
    image.header.set_xyzt_units("mm")
    image.header.set_intent("label")
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", _label_table().encode()))
    return _gzipped(image)


def _label_table() -> str:
    """Each label's colour and name, as ITK-SNAP's label descriptions have them: opaque, and shown in 2D and 3D."""
    lines = ['0 0 0 0 0 0 0 "Clear Label"']
    for structure in SEGMENTS:
        red, green, blue = structure.colour
        for side in structure.sides:
            lines.append(f'{structure.label(side)} {red} {green} {blue} 1 1 1 "{structure.evidence_name(side)}"')
    return "\n".join(lines) + "\n"


def viewer_file(volume: Volume) -> bytes:
    return _gzipped(nib.Nifti1Image(volume.voxels, volume.affine))


def _in_file_order(labels: np.ndarray) -> np.ndarray:
    """NIfTI stores the first axis fastest. Turning only the box that holds the labels is several times quicker."""
    turned, is_filled = np.zeros(labels.shape, labels.dtype, order="F"), labels.any(axis=2)
    for box in ndimage.find_objects(is_filled.view(np.uint8)):
        turned[box] = labels[box]
    return turned


def _gzipped(image: nib.Nifti1Image) -> bytes:
    """Bytes repeat only in runs, so looking for nothing else is several times faster. Wider labels make no runs."""
    strategy = zlib.Z_RLE if image.get_data_dtype().itemsize == 1 else zlib.Z_DEFAULT_STRATEGY
    packer = zlib.compressobj(level=1, wbits=31, strategy=strategy)
    return packer.compress(image.to_bytes()) + packer.flush()
