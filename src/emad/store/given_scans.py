"""A scan that is given for a visit, or a measurement.npz in its place: identifying it, and measuring it."""

from pathlib import Path
from typing import TYPE_CHECKING

from emad.core.threads import both
from emad.core.visit import Visit
from emad.outputs.documents import documents
from emad.outputs.files import DICOM_SOURCE
from emad.pipeline.reporter import Reporter
from emad.readers.dicom.files import is_dicom_input
from emad.readers.scan import read_scan, scan_checksum
from emad.store.record import LISTING, RECORD, RecordedScan
from emad.store.report_folder import FILES

if TYPE_CHECKING:
    from emad.store.measurements import StoredMeasurement


def given_scan(path: Path, series: int | None, folder: Path) -> RecordedScan:
    """What is known of a scan before it is read. A report's `folder` may be the scan's own."""
    own_files = [folder.resolve() / name for name in (*FILES, RECORD, LISTING)]
    is_dicom = path.with_name(DICOM_SOURCE).exists() if is_kept_measurement(path) else is_dicom_input(path)
    return RecordedScan(files=scan_checksum(path, own_files), series=series, is_dicom=is_dicom)


def is_kept_measurement(scan: Path) -> bool:
    return scan.suffix == ".npz"


def measure(path: Path, series: int | None, reporter: Reporter) -> "StoredMeasurement":
    scan = None if is_kept_measurement(path) else read_scan(path, series)
    from emad.store.measurements import StoredMeasurement  # here, so that only a scan loads its libraries

    if scan is None:
        return StoredMeasurement.read(path)
    return both(lambda: StoredMeasurement.of(scan, reporter), lambda: _warm_up(reporter))[0]


def _warm_up(reporter: Reporter) -> None:
    """A report that is thrown away loads the networks, patterns and templates that the real one will need."""
    if not reporter.generator.config.is_from_hub:  # whose drafts take longer than the loading
        documents(reporter.report(Visit.model_validate({"age": 70, "mmse": 27})), None, with_pdf=False)
