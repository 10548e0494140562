"""Volumes to gzipped NIfTI files."""

import zlib

import nibabel as nib

from emad.core.volume import Volume


def label_file(labels: Volume, oriented: bool) -> bytes:
    """The labels of a scan with no stated orientation state none either, so that viewers lay both out alike."""
    image = nib.Nifti1Image(labels.voxels, labels.affine if oriented else None)
    image.header.set_zooms(labels.grid.spacing_mm)
    image.header.set_xyzt_units("mm")
    return _gzipped(image)


def viewer_file(volume: Volume) -> bytes:
    return _gzipped(nib.Nifti1Image(volume.voxels, volume.affine))


def _gzipped(image: nib.Nifti1Image) -> bytes:
    """Masked images repeat only in runs, so looking for nothing else loses little and is several times faster."""
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
    return packer.compress(image.to_bytes()) + packer.flush()
