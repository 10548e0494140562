"""measurement.npz: a measured scan, from which its report can be written again without the scan or the segmenters.

It holds the image only within the skull, so no face, and nothing of the header that names the patient.
"""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from pydantic import TypeAdapter
from scipy import ndimage

from emad.anatomy.intensity import above_background
from emad.anatomy.measurement import Measurement
from emad.core.checksum import checksum
from emad.core.errors import ScanError
from emad.core.scan import Scan
from emad.core.volume import Volume, bounding_box
from emad.pipeline.reporter import MeasuredBy, Reporter
from emad.readers.images.limits import MAX_IMAGE_BYTES, check_affine

FORMAT_VERSION = 1
_MARGIN_VOXELS = 2  # around the cranial cavity: for resampling at its edge, and for a mask that is edited outwards
_ARRAY_FIELDS = ("scan", "volume", "labels", "to_scan")  # of a Measurement and its Scan; the others are stored as JSON
_MAX_ARRAY_BYTES = MAX_IMAGE_BYTES + 2**10  # with its header
_CHECKSUM_LENGTH = len(checksum(b""))


@dataclass(frozen=True)
class StoredMeasurement:
    measurement: Measurement  # the segmenter's own, before any editing of the mask
    voxels_checksum: str  # of the whole scan
    measured_by: MeasuredBy

    @classmethod
    def of(cls, scan: Scan, reporter: Reporter) -> "StoredMeasurement":
        """Measures the scan. Every report is written from what is kept, so that the first is as the later ones."""
        measured = reporter.measure(scan)
        image, inside = above_background(measured.scan.volume), measured.labels.voxels > 0
        box = bounding_box(inside, _MARGIN_VOXELS)
        voxels = np.zeros_like(image.voxels)
        voxels[box] = image.voxels[box] * ndimage.maximum_filter(inside[box], size=2 * _MARGIN_VOXELS + 1)
        faceless = replace(measured, scan=replace(measured.scan, volume=Volume(voxels, image.affine)))
        return cls(faceless, checksum(scan.volume.voxels.ravel("K").data), reporter.measured_by)

    def to_bytes(self) -> bytes:
        measurement, norms = self.measurement, self.measured_by.norms
        record = {
            "format_version": FORMAT_VERSION,
            "voxels_checksum": self.voxels_checksum,
            "segmenter_checksum": self.measured_by.checksums,
            "norms": norms and norms.model_dump(mode="json"),
            "scan": _dump_fields(measurement.scan),
            "measurement": _dump_fields(measurement),
        }
        arrays = {
            "record": np.frombuffer(json.dumps(record).encode(), np.uint8),
            "image": measurement.scan.volume.voxels,
            "labels": measurement.labels.voxels,
            "affine": measurement.labels.affine,
            "to_scan": measurement.to_scan,
        }
        content = io.BytesIO()
        # As np.savez_compressed does, at a level that takes a quarter of the time.
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as file:
                    np.save(file, array)
        return content.getvalue()

    @classmethod
    def read(cls, path: Path) -> "StoredMeasurement":
        try:
            with np.load(path, allow_pickle=False) as arrays:
                if any(part.file_size > _MAX_ARRAY_BYTES for part in arrays.zip.infolist()):
                    raise ValueError("it is larger than any scan")
                record = json.loads(arrays["record"].tobytes())
                if record["format_version"] != FORMAT_VERSION:
                    raise ScanError("The scan was measured by a later version of emad. Give the scan itself again.")
                image, labels, affine, to_scan = (arrays[name] for name in ("image", "labels", "affine", "to_scan"))
            if image.ndim != 3 or labels.shape != image.shape or {affine.shape, to_scan.shape} != {(4, 4)}:
                raise ValueError("its arrays do not fit each other")
            if image.dtype != np.float32 or labels.dtype.kind not in "iu" or not labels.any():
                raise ValueError("it holds no image and mask")
            check_affine(path, affine)
            check_affine(path, to_scan)
            header = record["scan"]
            header.setdefault("subject", {name: header.pop(name, None) for name in ("age", "sex")})  # as 0.3.0 has it
            scan = Scan(Volume(image, affine), **_load_fields(Scan, header))
            rest = _load_fields(Measurement, record["measurement"])
            segmenters = record["segmenter_checksum"]
            return cls(
                Measurement(scan=scan, labels=Volume(labels, affine), to_scan=to_scan, **rest),
                record["voxels_checksum"],
                MeasuredBy(
                    segmenter=segmenters[:_CHECKSUM_LENGTH],
                    cortex_segmenter=segmenters[_CHECKSUM_LENGTH:] or None,
                    norms=record.get("norms"),
                ),
            )
        except (OSError, EOFError, KeyError, MemoryError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            raise ScanError(f"{path} is not a measurement that emad kept. Give the scan itself again.") from None


def _dump_fields(record: Scan | Measurement) -> dict[str, Any]:
    types = get_type_hints(type(record))
    names = (field.name for field in fields(record) if field.name not in _ARRAY_FIELDS)
    return {name: TypeAdapter(types[name]).dump_python(getattr(record, name), mode="json") for name in names}


def _load_fields(kind: type, dumped: dict[str, Any]) -> dict[str, Any]:
    types = get_type_hints(kind)
    return {name: TypeAdapter(types[name]).validate_python(value) for name, value in dumped.items()}
