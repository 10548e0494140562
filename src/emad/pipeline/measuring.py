"""Measuring a scan ahead of its report, while the clinical values are still being entered."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from emad.core.errors import ReportError
from emad.core.evidence import Finding
from emad.outputs.folder import DICOM_SOURCE, MEASUREMENT
from emad.pipeline.settings import Settings
from emad.pipeline.stored import voxels_checksum
from emad.readers.dicom.files import is_dicom_input
from emad.readers.image_size import size_text
from emad.readers.scan import read_scan


@dataclass(frozen=True)
class ScanReading:
    """What is known of a scan so far."""

    series: dict[int, str]  # each DICOM series that could be chosen, by number
    description: str = ""  # of the image that was read, and why that one
    warnings: tuple[str, ...] = ()
    is_measured: bool = False


def measure_ahead(
    path: Path, series: int | None, settings: Settings, out: Path, on_reading: Callable[[ScanReading], object]
) -> None:
    """Writes measurement.npz to `out`, and dicom-source.json if DICOM files can refer to the scan.

    `on_reading` is called after each step, so that the series are known even if the one chosen is then refused.
    """
    is_dicom, choices = is_dicom_input(path), {}
    if is_dicom:
        from emad.readers.dicom.study import list_series  # here, so that only DICOM input loads its libraries

        choices = list_series(path)
        on_reading(ScanReading(choices))
    scan = read_scan(path, series)
    chosen = " ".join(finding.message for finding in scan.findings if finding.severity == "info") if is_dicom else ""
    description = chosen or f"An image of {size_text(scan.volume.voxels.shape, scan.volume.grid.spacing_mm)}."
    on_reading(ScanReading(choices, description, _warnings(scan.findings)))

    from emad.pipeline.kept import KeptMeasurement  # here, so that a bad scan is refused before torch has loaded

    measured = settings.compute(lambda reporter: reporter.measure(scan))
    kept = KeptMeasurement(measured, voxels_checksum(scan), settings.reporter.measuring_checksum)
    (out / MEASUREMENT).write_bytes(kept.to_bytes())
    if is_dicom:
        from emad.readers.dicom.source import open_source

        with suppress(ReportError), open_source(path, series) as source:
            (out / DICOM_SOURCE).write_text(source.model_dump_json(), encoding="utf-8")
    on_reading(ScanReading(choices, description, _warnings(measured.findings), is_measured=True))


def _warnings(findings: tuple[Finding, ...]) -> tuple[str, ...]:
    return tuple(finding.message for finding in findings if finding.severity == "warning")
