"""A stack's voxels, decoded one slice at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import pydicom
from pydicom.dataelem import RawDataElement
from pydicom.pixels import get_decoder, iter_pixels
from pydicom.pixels.utils import get_expected_length
from pydicom.uid import ImplicitVRLittleEndian

from emad.core.errors import ScanError
from emad.readers.dicom.decoder import Decoder, DecoderError
from emad.readers.dicom.files import File
from emad.readers.dicom.stacks import Stack


def check_pixels(stack: Stack) -> None:
    """That each file holds all of its pixels, in a form that can be decoded, without loading them."""
    for file in _places(stack):
        with _refusing(file, stack):
            dataset = _dataset(file, defer_size=1024)
            syntax = dataset.file_meta.TransferSyntaxUID
            pixels = dataset.get_item("PixelData", keep_deferred=True)
            if not isinstance(pixels, RawDataElement):  # the file ends before its pixels do
                raise EOFError
            if not get_decoder(syntax).is_available:
                raise NotImplementedError
            if not syntax.is_encapsulated and not syntax.is_deflated:
                stored = min(pixels.length, file.size - pixels.value_tell)
                if stored < get_expected_length(dataset):
                    raise EOFError


def read_voxels(stack: Stack) -> np.ndarray:
    """Float32, indexed by column, row and slice, with each slice's own slope and intercept applied."""
    voxels = np.empty(stack.shape[::-1], np.float32)
    with closing(Decoder()) as decoder:
        for file, places in _places(stack).items():
            with _refusing(file, stack):
                # Every frame, in the file's order: compressed ones with no offset table cannot be picked out.
                for frame, pixels in enumerate(_frames(file, decoder)):
                    if (place := places.pop(frame, None)) is not None:
                        voxels[place] = pixels * stack.slices[place].slope + stack.slices[place].intercept
                if places:
                    raise EOFError
    return voxels.T


def damage_refusal(file: File, stack: Stack) -> ScanError:
    return ScanError(
        f"In DICOM {stack.series}, {file} cannot be read; it is damaged or cut short. Export the series again."
    )


def _places(stack: Stack) -> dict[File, dict[int, int]]:
    """For each file, where each of its frames goes in the stack."""
    places: dict[File, dict[int, int]] = defaultdict(dict)
    for place, image in enumerate(stack.slices):
        places[image.file][image.frame or 0] = place
    return places


def _frames(file: File, decoder: Decoder) -> Iterator[np.ndarray]:
    dataset = _dataset(file)
    if not dataset.file_meta.TransferSyntaxUID.is_encapsulated:
        return iter_pixels(dataset)
    with file.open() as stream:
        return decoder.frames(stream.read())


def _dataset(file: File, defer_size: int | None = None) -> pydicom.Dataset:
    with file.open() as stream:
        dataset = pydicom.dcmread(stream, defer_size=defer_size, force=True)
    dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
    return dataset


@contextmanager
def _refusing(file: File, stack: Stack) -> Iterator[None]:
    try:
        yield
    except DecoderError:
        raise
    except NotImplementedError:
        raise ScanError(
            f"In DICOM {stack.series}, {file} is compressed in a way that emad cannot decode. "
            "Export the series uncompressed."
        ) from None
    except Exception:  # pydicom and its codecs raise a dozen kinds, whose words may quote the header
        raise damage_refusal(file, stack) from None
