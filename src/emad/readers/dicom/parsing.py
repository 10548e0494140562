"""Parsing one DICOM file, classic or enhanced, in bounded time and memory, and looking up each slice's attributes.

pydicom reads whatever length an element claims, and parses a run of zeros as millions of empty elements. So it is
given a stream that fails once a file has taken more than any real image needs.
"""

import io
import math
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

from pydicom import Dataset, FileMetaDataset
from pydicom.datadict import add_private_dict_entries, keyword_dict
from pydicom.filereader import read_dataset, read_partial
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence
from pydicom.tag import BaseTag, Tag
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian

from emad.readers.dicom.files import File
from emad.readers.images.limits import MAX_VOXELS

MAX_FRAMES = 2048  # in one file: four echoes of 256 slices, as magnitude and phase
_HEADER_BYTES, _BYTES_A_FRAME = 4 * 1024**2, 8 * 1024
_HEADER_READS, _READS_A_FRAME = 50_000, 600  # an element takes two reads
_PIXEL_BYTES = 2 * MAX_VOXELS
_FUNCTIONAL_GROUPS, _PIXELS = Tag("SharedFunctionalGroupsSequence"), Tag("PixelData")
_BARE_STARTS = (b"\x02\x00\x00\x00", b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00")  # no preamble

SIEMENS_XA = "SIEMENS MR SDI 02"  # the creator of its private attributes of a frame
# pydicom does not know these, and a file in implicit VR does not state their types.
add_private_dict_entries(
    SIEMENS_XA, {0x002110FE: ("SQ", "1", "Frame attributes", ""), 0x00211075: ("CS", "1-n", "Image type", "")}
)


def read_header(file: File) -> Dataset | None:
    """None for a file that is not DICOM, or holds no image. Of over `MAX_FRAMES` frames, none is described."""
    with file.open() as stream:
        start = stream.read(132)
        if start[128:] != b"DICM" and not start.startswith(_BARE_STARTS):
            if file.has_dicom_suffix:
                raise ValueError("The file is not what its name says.")
            return None
        sop_class = _file_meta(stream).get("MediaStorageSOPClassUID")
        if not stream.read(1):
            raise EOFError
        if not _may_be_image(sop_class):
            return None
        header = _read(stream, lambda tag: tag >= _FUNCTIONAL_GROUPS, frames=0)
        if not sop_class and not _may_be_image(header.get("SOPClassUID")):
            return None
        if "NumberOfFrames" in header and frame_count(header) <= MAX_FRAMES:
            return _read(stream, lambda tag: tag.group >= _PIXELS.group, frame_count(header))
        return header


def read_with_pixels(file: File) -> Dataset:
    with file.open() as stream:
        # Some writers pad a file with zeros, which read as a tag of 0.
        return _read(stream, lambda tag: tag > _PIXELS or tag == 0, MAX_FRAMES, pixels=True)


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def _may_be_image(sop_class: UID | None) -> bool:
    return not sop_class or "Image Storage" in sop_class.name


def _file_meta(stream: IO[bytes]) -> Dataset:
    """Leaves the stream at the first element after it."""
    stream.seek(128)
    if stream.read(4) != b"DICM":
        stream.seek(0)
    bounded = cast(BinaryIO, _BoundedStream(stream, _HEADER_BYTES, max_reads=200))
    return read_dataset(bounded, False, True, stop_when=lambda tag, *_: tag.group != 2)


def _read(stream: IO[bytes], stops_at: Callable[[BaseTag], bool], frames: int, pixels: bool = False) -> Dataset:
    max_bytes = _HEADER_BYTES + frames * _BYTES_A_FRAME + (_PIXEL_BYTES if pixels else 0)
    max_reads = _HEADER_READS + frames * _READS_A_FRAME
    meta = FileMetaDataset(_file_meta(stream))
    if meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:  # pydicom would inflate it without a limit
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream.read(max_bytes), max_bytes)
        bounded = cast(BinaryIO, _BoundedStream(io.BytesIO(inflated), max_bytes, max_reads))
        parsed = read_dataset(bounded, False, True, stop_when=lambda tag, *_: stops_at(tag))
    else:
        stream.seek(0)
        bounded = cast(BinaryIO, _BoundedStream(stream, max_bytes, max_reads))
        parsed = read_partial(bounded, lambda tag, *_: stops_at(tag), force=True)
    dataset = Dataset(parsed)  # without the stream, so that it can be sent to another process
    meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
    dataset.file_meta = meta
    return dataset


class _BoundedStream:
    def __init__(self, stream: IO[bytes], max_bytes: int, max_reads: int) -> None:
        self._stream, self._max_bytes, self._reads_left = stream, max_bytes, max_reads
        self._position, self._last_was_blank = stream.tell(), False

    def read(self, size: int) -> bytes:
        self._reads_left -= 1
        if self._reads_left < 0 or self._position + size > self._max_bytes:
            raise ValueError("The file is longer than an image's.")
        data = self._stream.read(size)
        self._position += len(data)
        # Eight zero bytes may be a value, but the tag and length of the next element are never zero too.
        is_blank = size == 8 and data == bytes(8)
        if is_blank and self._last_was_blank:
            raise ValueError("The header runs into zeros.")
        self._last_was_blank = is_blank
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = self._position + offset if whence == os.SEEK_CUR else offset
        if target > self._max_bytes:
            raise ValueError("The file is longer than an image's.")
        self._position = self._stream.seek(target)
        return self._position

    def tell(self) -> int:
        return self._position


@dataclass(frozen=True, repr=False)
class Tags:
    sources: tuple[Dataset, ...]  # the most specific first

    def values(self, *keywords: str) -> list[Any]:
        """The values of the first of these attributes that has any."""
        for keyword in keywords:
            tag = BaseTag(keyword_dict[keyword])
            for source in self.sources:
                if tag in source and not source[tag].is_empty:
                    value = source[tag].value
                    return list(value) if isinstance(value, MultiValue | list) else [value]
        return []

    def text(self, *keywords: str) -> str:
        return " ".join(map(str, self.values(*keywords))).strip()

    def words(self, *keywords: str) -> frozenset[str]:
        return frozenset(self.text(*keywords).upper().split())

    def private_words(self, group: int, creator: str, offset: int) -> frozenset[str]:
        """The values of a vendor's own attribute, as text."""
        for source in self.sources:
            if (value := _private_value(source, group, creator, offset)) is not None:
                values = value if isinstance(value, MultiValue | list) else [value]
                return frozenset(str(each).strip().upper() for each in values)
        return frozenset()

    def numbers(self, *keywords: str) -> tuple[float, ...]:
        """Empty where they are absent, or are not all numbers."""
        try:
            numbers = tuple(map(float, self.values(*keywords)))
        except ValueError:
            return ()
        return numbers if all(map(math.isfinite, numbers)) else ()

    def number(self, *keywords: str) -> float | None:
        return next(iter(self.numbers(*keywords)), None)


def slice_tags(dataset: Dataset) -> list[Tags]:
    """An item for each frame of an enhanced file, and one for any other."""
    if "SharedFunctionalGroupsSequence" not in dataset and "PerFrameFunctionalGroupsSequence" not in dataset:
        return [Tags((dataset,))]
    frames = dataset.PerFrameFunctionalGroupsSequence
    if len(frames) != dataset.NumberOfFrames:
        raise ValueError("The header does not describe every frame.")
    shared = [group for item in dataset.get("SharedFunctionalGroupsSequence", ()) for group in _groups(item)]
    return [Tags((*_groups(frame), *shared, dataset)) for frame in frames]


def _groups(item: Dataset) -> list[Dataset]:
    sequences = [item[tag].value for tag in sorted(item.keys()) if not tag.is_private]
    sequences.append(_private_value(item, 0x0021, SIEMENS_XA, 0xFE))
    return [sequence[0] for sequence in sequences if isinstance(sequence, Sequence) and sequence]


def _private_value(source: Dataset, group: int, creator: str, offset: int) -> Any:
    try:
        return source.get_private_item(group, offset, creator).value
    except KeyError:  # an anonymiser may have kept the attribute and removed the name of its creator
        tag = BaseTag(group << 16 | 0x1000 | offset)
        return source[tag].value if tag in source and tag.private_creator not in source else None
