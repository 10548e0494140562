"""The ICBM152 2009a template, which nilearn ships."""

from functools import cache
from pathlib import Path
from typing import Literal

from emad.anatomy.windows import TEMPLATE_CENTRE_MM, head_grid
from emad.core.nilearn_files import nilearn_file
from emad.core.volume import Volume
from emad.readers.scan import read_scan


def template_path() -> Path:
    return nilearn_file("datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")


@cache
def tissue_template(tissue: Literal["gm", "wm"]) -> Volume:
    """The probability of grey or white matter."""
    volume = read_scan(nilearn_file(f"datasets/data/mni_icbm152_{tissue}_tal_nlin_sym_09a_converted.nii.gz")).volume
    return Volume(volume.voxels / volume.voxels.max(), volume.affine)


@cache
def coarse_template() -> Volume:
    return read_scan(template_path()).volume.averaged(head_grid(TEMPLATE_CENTRE_MM))
