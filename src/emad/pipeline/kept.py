"""measurement.npz: a measured scan, from which its report can be written again without the scan or the segmenters.

It holds the image only within the skull, so no face, and nothing of the header that names the patient.
"""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from pydantic import TypeAdapter
from scipy import ndimage

from emad.anatomy.intensity import above_background
from emad.anatomy.measure import Measurement
from emad.core.errors import ScanError
from emad.core.scan import Scan
from emad.core.volume import Volume

FORMAT_VERSION = 1
_MARGIN_VOXELS = 2  # around the cranial cavity: for resampling at its edge, and for a mask that is edited outwards
_ARRAY_FIELDS = ("scan", "volume", "labels", "to_scan")  # of a Measurement and its Scan; the others are stored as JSON


@dataclass(frozen=True)
class KeptMeasurement:
    measurement: Measurement  # the segmenter's own, before any editing of the mask
    voxels_checksum: str  # of the whole scan
    segmenter_checksum: str  # of all that measured it

    def to_bytes(self) -> bytes:
        measurement, labels = self.measurement, self.measurement.labels
        near_brain = ndimage.maximum_filter(labels.voxels > 0, size=2 * _MARGIN_VOXELS + 1)
        record = {
            "format_version": FORMAT_VERSION,
            "voxels_checksum": self.voxels_checksum,
            "segmenter_checksum": self.segmenter_checksum,
            "scan": _dump_fields(measurement.scan),
            "measurement": _dump_fields(measurement),
        }
        content = io.BytesIO()
        np.savez_compressed(
            content,
            record=np.frombuffer(json.dumps(record).encode(), np.uint8),
            image=above_background(measurement.scan.volume).voxels * near_brain,
            labels=labels.voxels,
            affine=labels.affine,
            to_scan=measurement.to_scan,
        )
        return content.getvalue()

    @classmethod
    def read(cls, path: Path, segmenter_checksum: str) -> "KeptMeasurement":
        """Refuses one of other segmenters, whose volumes the norms do not fit."""
        try:
            with np.load(path, allow_pickle=False) as arrays:
                record = json.loads(arrays["record"].tobytes())
                if (record["format_version"], record["segmenter_checksum"]) != (FORMAT_VERSION, segmenter_checksum):
                    raise ScanError("The scan was measured by another version of emad. Give the scan itself again.")
                affine = arrays["affine"]
                scan = Scan(Volume(arrays["image"], affine), **_load_fields(Scan, record["scan"]))
                labels, rest = Volume(arrays["labels"], affine), _load_fields(Measurement, record["measurement"])
                measurement = Measurement(scan=scan, labels=labels, to_scan=arrays["to_scan"], **rest)
                return cls(measurement, record["voxels_checksum"], segmenter_checksum)
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            raise ScanError(f"{path} is not a measurement that emad kept. Give the scan itself again.") from None


def _dump_fields(record: Scan | Measurement) -> dict[str, Any]:
    types = get_type_hints(type(record))
    names = (field.name for field in fields(record) if field.name not in _ARRAY_FIELDS)
    return {name: TypeAdapter(types[name]).dump_python(getattr(record, name), mode="json") for name in names}


def _load_fields(kind: type, dumped: dict[str, Any]) -> dict[str, Any]:
    types = get_type_hints(kind)
    return {name: TypeAdapter(types[name]).validate_python(value) for name, value in dumped.items()}
