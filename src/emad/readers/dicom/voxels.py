"""A stack to its grid and its voxels, less slices that were sent twice; or a refusal that names the slice at fault.

Nothing is ever interpolated.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
from highdicom.spatial import create_affine_matrix_from_attributes
from nibabel.affines import apply_affine
from pydicom import Dataset
from pydicom.pixels import get_decoder, iter_pixels
from pydicom.pixels.utils import get_expected_length

from emad.core.errors import ScanError
from emad.core.volume import LPS_TO_RAS, Grid
from emad.readers.dicom.codec import CodecProcess, CodecStartError
from emad.readers.dicom.files import File
from emad.readers.dicom.parsing import frame_count, read_with_pixels
from emad.readers.dicom.stacks import SAME_PLACE_MM, Slice, Stack
from emad.readers.images.limits import check_size

_STRAY_VOXELS = 0.25  # room for positions and cosines that were rounded when written
_AGAIN = "Export the series again."


def stack_grid(stack: Stack) -> Grid:
    """Indexed by column, row and slice."""
    check_size(f"DICOM {stack.series}", stack.shape)
    first = stack.planes[0]
    axes = np.reshape(first.orientation, (2, 3))
    if not np.allclose(axes @ axes.T, np.eye(2), atol=0.01):
        raise ScanError(f"In DICOM {stack.series}, {stack.slices[0]} has an impossible orientation. {_AGAIN}")
    _check_gaps(stack)
    gap_mm = float(stack.gaps_mm.mean())
    affine = create_affine_matrix_from_attributes(first.position, first.orientation, first.spacing, gap_mm)
    _check_corners(stack, affine)
    return Grid(stack.shape, LPS_TO_RAS @ affine)


def _check_gaps(stack: Stack) -> None:
    usual = stack.spacing_mm[2]
    for before, after, gap in zip(stack.slices, stack.slices[1:], stack.gaps_mm, strict=False):
        if gap <= SAME_PLACE_MM:
            raise ScanError(
                f"DICOM {stack.series} has a doubled slice: {before} and {after} lie in the same place. "
                "They are not copies of one file. Keep one acquisition, or export the series again."
            )
        if (count := round(gap / usual) - 1) > 0:
            raise ScanError(
                f"DICOM {stack.series} is missing {count} {'slices' if count > 1 else 'slice'} between {before} and "
                f"{after}, which are {gap:.3g} mm apart in place of {usual:.3g}. {_AGAIN}"
            )


def _check_corners(stack: Stack, affine: np.ndarray) -> None:
    """Three corners of each slice, where its own header puts them, against where the grid does."""
    corners = np.array([[0, 0], [stack.shape[0] - 1, 0], [0, stack.shape[1] - 1]])
    for index, (image, plane) in enumerate(zip(stack.slices, stack.planes, strict=True)):
        stated = plane.position + (corners * plane.spacing[::-1]) @ np.reshape(plane.orientation, (2, 3))
        stray_mm = np.linalg.norm(stated - apply_affine(affine, np.c_[corners, [index] * 3]), axis=1).max()
        if stray_mm > _STRAY_VOXELS * max(stack.spacing_mm):
            raise ScanError(
                f"The slices of DICOM {stack.series} are not evenly spaced, parallel and alike: "
                f"{image} lies {stray_mm:.2f} mm off their grid. {_AGAIN}"
            )


def read_voxels(stack: Stack) -> np.ndarray:
    """Float32, indexed by column, row and slice, with each slice's own slope and intercept applied."""
    voxels = np.empty(stack.shape[::-1], np.float32)
    with closing(CodecProcess()) as codec:
        for file, places in _places(stack).items():
            with _refusing(file, stack):
                dataset = _whole_dataset(file)
                is_compressed = dataset.file_meta.TransferSyntaxUID.is_encapsulated
                # Every frame, in the file's order: compressed ones with no offset table cannot be picked out.
                for frame, pixels in enumerate(codec.frames(dataset) if is_compressed else iter_pixels(dataset)):
                    if (place := places.pop(frame, None)) is not None:
                        voxels[place] = pixels * stack.slices[place].slope + stack.slices[place].intercept
                if places:
                    raise EOFError
    return voxels.T


def check_pixels(stack: Stack) -> None:
    """That each file holds all of its pixels, in a form that can be decoded, without decoding them."""
    for file in _places(stack):
        with _refusing(file, stack):
            _whole_dataset(file)


def without_copies(stack: Stack) -> Stack:
    """Leaves out each slice that has the place and the stored pixels of the one before, as when it was sent twice."""

    @cache
    def digest(file: File) -> bytes:
        with _refusing(file, stack):
            return hashlib.sha256(_whole_dataset(file).PixelData).digest()

    def content(image: Slice) -> tuple:
        return digest(image.file), image.frame, image.slope, image.intercept

    kept = stack.slices[:1]
    for image, gap_mm in zip(stack.slices[1:], stack.gaps_mm, strict=True):
        if gap_mm > SAME_PLACE_MM or content(image) != content(kept[-1]):
            kept.append(image)
    return replace(stack, slices=kept)


def _places(stack: Stack) -> dict[File, dict[int, int]]:
    """For each file, where each of its frames goes in the stack."""
    places: dict[File, dict[int, int]] = defaultdict(dict)
    for place, image in enumerate(stack.slices):
        places[image.file][image.frame or 0] = place
    return places


def _whole_dataset(file: File) -> Dataset:
    dataset = read_with_pixels(file)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not dataset.get("PixelData"):
        raise EOFError
    check_size(f"DICOM {file}", (dataset.Columns, dataset.Rows, frame_count(dataset)))
    if not get_decoder(syntax).is_available:
        raise NotImplementedError
    if not syntax.is_encapsulated and len(dataset.PixelData) < get_expected_length(dataset):
        raise EOFError
    return dataset


@contextmanager
def _refusing(file: File, stack: Stack) -> Iterator[None]:
    try:
        yield
    except (CodecStartError, ScanError):
        raise
    except NotImplementedError:
        raise ScanError(
            f"In DICOM {stack.series}, {file} is compressed in a way that emad cannot decode. "
            "Export the series uncompressed."
        ) from None
    except Exception:  # pydicom and its codecs raise a dozen kinds, whose words may quote the header
        raise damage_refusal(file, stack) from None


def damage_refusal(file: File, stack: Stack) -> ScanError:
    return ScanError(f"In DICOM {stack.series}, {file} cannot be read; it is damaged or cut short. {_AGAIN}")
