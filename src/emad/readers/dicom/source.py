"""The series that a scan was read from, as DICOM objects need it to refer to it. It names the patient."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field
from pydicom import Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import TM, validate_value

from emad.core.errors import ReportError
from emad.readers.dicom.choice import choose
from emad.readers.dicom.parsing import Tags, read_header
from emad.readers.dicom.stacks import Plane, Slice
from emad.readers.dicom.study import open_study, pydicom_silenced

# An archive files an object by these, so they are copied even where they are malformed.
_KEYS = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
# These must be present and may be empty, so a malformed one is left empty.
_REQUIRED = (
    *("PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")


@dataclass(frozen=True)
class SourceSlice:
    sop_class_uid: str
    sop_instance_uid: str
    frame: int | None  # from 0; None in a file of one slice
    plane: Plane | None


class Source(BaseModel):
    """Plain data, so that it can be kept when the series itself is not."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    # The patient, study and series, by keyword; nothing else of the header, which is often malformed.
    header: dict[str, str] = Field(repr=False)
    slices: list[SourceSlice]  # in the order of the scan's last axis
    lossy: bool

    @cached_property
    def filing(self) -> Dataset:
        filing = Dataset()
        for keyword, text in self.header.items():
            setattr(filing, keyword, text)
        return filing


@contextmanager
def open_source(path: Path, series: int | None) -> Iterator[Source]:
    """Use the source inside the block, where pydicom's warnings, which quote it, are silenced."""
    with open_study(path) as (stacks, _):
        slices = choose(stacks, series)[0].slices
        if cause := _unreferable(slices):
            raise ReportError(f"No DICOM object can refer to this series: its headers {cause}. Export it again.")
        yield Source(
            header=_filing_header(Tags((read_header(slices[0].file) or Dataset(),))),
            slices=[SourceSlice(each.sop_class_uid, each.sop_instance_uid, each.frame, each.plane) for each in slices],
            lossy=slices[0].series.lossy,
        )


@contextmanager
def open_kept_source(content: bytes) -> Iterator[Source]:
    """As `open_source`, from the JSON of one."""
    with pydicom_silenced():
        yield Source.model_validate_json(content)


def _unreferable(slices: list[Slice]) -> str | None:
    if not slices[0].series.study_uid:
        return "have no StudyInstanceUID"
    if not slices[0].series.uid:
        return "have no SeriesInstanceUID"
    if not all(image.sop_class_uid and image.sop_instance_uid for image in slices):
        return "have no SOPInstanceUID or SOPClassUID"
    if len({image.series.uid for image in slices}) > 1:
        return "give each slice a SeriesInstanceUID of its own"
    if len({image.sop_instance_uid for image in slices}) < len({image.file for image in slices}):
        return "give several files one SOPInstanceUID"
    return None


def _filing_header(tags: Tags) -> dict[str, str]:
    header = {keyword: tags.text(keyword) for keyword in _KEYS}
    for keyword in (*_REQUIRED, *_OPTIONAL):
        if (text := _valid_text(tags, keyword)) or keyword in _REQUIRED:
            header[keyword] = text
    return header


def _valid_text(tags: Tags, keyword: str) -> str:
    """Empty if the standard does not allow it. Dates and times lose the separators that old software wrote."""
    representation = dictionary_VR(keyword)
    try:
        text = tags.text(keyword)
        if representation == "DA":
            text = re.sub(r"[-./]", "", text)
            return text if text.isdigit() and date.fromisoformat(text).year >= 1800 else ""
        if representation == "TM":
            text = str(TM(text.replace(":", "")) or "")
        validate_value(representation, text, config.RAISE)
    except ValueError:
        return ""
    if keyword == "PatientSex":
        return text if text in ("F", "M", "O") else ""
    if representation == "PN" and any(group.count("^") > 4 for group in text.split("=")):
        return ""
    return "" if re.search(r"[\x00-\x1f\x7f-\x9f]", text) else text
