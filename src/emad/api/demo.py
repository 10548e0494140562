"""The library's `demo`: four visits of an invented person, whose scans are the template before and after atrophy."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from emad.anatomy.intensity import fluid_brightness
from emad.anatomy.painting import lost_tissue, painted, thinned_cortex
from emad.anatomy.registration import template_path
from emad.catalogue.structures import OTHER_BRAIN, REGIONS
from emad.core.device import Device
from emad.core.errors import ScanError
from emad.core.evidence import Finding
from emad.core.files import StrPath
from emad.core.report import History, Report
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.core.volume import Volume
from emad.outputs.files import parse_formats
from emad.pipeline.history import history_through
from emad.pipeline.reporter import Reporter
from emad.readers.scan import read_scan
from emad.readers.tables.table_visits import PersonsRows, read_visit
from emad.store.changes import GivenFiles
from emad.store.given_scans import given_scan
from emad.store.person import Person
from emad.store.single_report import SingleReport
from emad.store.update import make_change

# She is scanned at the first visit and at the last.
_VISITS = (
    "date=2021-03-15 age=69 sex=female education_years=14 mmse=29 faq=0 cdr=0",
    "date=2022-09-12 age=70 mmse=27 faq=1 cdr=0",
    "date=2024-01-22 age=72 mmse=26 faq=3 cdr=0.5",
    "date=2025-03-10 age=73 mmse=23 faq=5 cdr=0.5 apoe=3/4 "
    "csf_assay=elecsys1 csf_abeta42=720 csf_ptau181=33 csf_ttau=340",
)
_NOTICE = Finding(
    severity="warning",
    message="This is an example and shows no patient. Every clinical value is invented, and so is the atrophy, which "
    "was painted into the ICBM152 template. emad measured the scans as it would any other.",
)
_HEAD_SCALE = 0.89  # the template is larger than any real head
_SHARES_LOST = {"hippocampus_left": 0.26, "hippocampus_right": 0.2, "amygdala_left": 0.2, "amygdala_right": 0.15}
_CORTEX_LOST = {"temporal_cortex_left": 0.09, "temporal_cortex_right": 0.045}


def demo(out: StrPath = "demo-report", *, formats: str | Iterable[str] = (), device: Device = "auto") -> Report:
    """Write an example report: the last of an invented person's four visits, with atrophy painted into the template.

    Args:
        out: The report folder to write.
        formats: "pdf", to write beside the page. The template is not DICOM, so "dicom" is refused.
        device: Where a pretrained decoder runs. The shipped model runs on the CPU.
    """
    first, *between, last = map(_visit, _VISITS)
    rows = PersonsRows(last, (_NOTICE,), tuple(between))
    reporter, wanted = Reporter(device=device), parse_formats(formats)
    if "dicom" in wanted:
        raise ScanError("The example's scan is not DICOM, so it has no DICOM output.", "no_dicom_output")
    person, name = Person.around(Path(out).resolve(), last.id)
    history, later_scan = _after_first_visit(first, reporter)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "t1.nii"
        nib.save(nib.Nifti1Image(later_scan.voxels, later_scan.affine), path)
        files, scan = GivenFiles(path, takes_edited_mask=False), given_scan(path, None, Path(out))
        change = SingleReport(Path(out), name, rows, files, scan, history, formats=wanted)
        (written,) = make_change(person, change.applied_to(person.record), reporter)
    return written


def _visit(values: str) -> Visit:
    visit, _ = read_visit(None, None, ["id=example", *values.split()])
    return visit.model_copy(update={"origins": dict.fromkeys(visit.origins, "an invented example")})


def _after_first_visit(visit: Visit, reporter: Reporter) -> tuple[History, Volume]:
    """What later reports know of the visit, and its scan as it would be four years on."""
    template = read_scan(template_path()).volume
    image = Volume(template.voxels, np.diag([_HEAD_SCALE] * 3 + [1]) @ template.affine)
    measured = reporter.measure(Scan(image))
    return history_through(reporter.report(visit, measured)), _atrophied(image, measured.labels)


def _atrophied(image: Volume, labels: Volume) -> Volume:
    def mask(region: str) -> Volume:
        return Volume(np.isin(labels.voxels, REGIONS[region]), labels.affine)

    lost = ndimage.binary_dilation(mask("lateral_ventricle").voxels)
    for region, share in _SHARES_LOST.items():
        lost |= lost_tissue(mask(region), share, from_above=True)
    white_matter, fluid = np.isin(labels.voxels, list(OTHER_BRAIN.values())), fluid_brightness(image, labels)
    for region, share in _CORTEX_LOST.items():
        image = thinned_cortex(image, mask(region).voxels, white_matter, fluid, share)
    return painted(image, labels, lost)
