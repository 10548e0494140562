"""The layouts of the OASIS-1, -2 and -3 downloads: their tables, ids and scan files, and the CDR as their label."""

import re
from collections.abc import Iterator
from functools import partial

from emad.cohorts.studies.download import Download
from emad.cohorts.studies.study_layout import Acquisition, Layout, Session, Study, identified
from emad.readers.tables.fields import Field, RowRefused, coded, each_of, number, sex_by_code
from emad.readers.tables.uds import NPI_Q

# OASIS's label, in place of a diagnosis. CDR 0.5 stands in for MCI.
stage_by_cdr = coded({"0": "CN", r"0\.5": "MCI", "[123]": "Dementia"})
_oasis3_person = identified(r"OAS3(\d{4})(?:_\w+)?", "OAS3{}".format, "OAS30001")
# Copies in the atlas's space are rescaled, and their volumes are not the person's own. Label maps lie beside scans.
_NOT_NATIVE = re.compile(r"(t88|seg|mask|label)[^/]*$|_MR\d+/(mri|label|surf)/", re.IGNORECASE)


def _numbered_session(release: int, name: str) -> Session | None:
    match = re.search(rf"OAS{release}_(\d{{4}})(?:_(MR\d+))?", name, re.IGNORECASE)
    return Session(f"OAS{release}_{match[1]}", match[2] and match[2].upper()) if match else None


def _session_number(name: str) -> str:
    if not (match := re.search(r"_(MR\d+)$", name.upper())):
        raise RowRefused("names no session, such as MR1")
    return match[1]


def _numbered_scans(release: int, download: Download) -> Iterator[Acquisition]:
    """The average of a session's repeats, in the person's own space, is preferred to its first repeat."""
    for path in download.images:
        place = download.name(path)
        session = _numbered_session(release, path.name) or _numbered_session(release, "/".join(path.parts[-3:]))
        if session and not _NOT_NATIVE.search(place) and path.suffix not in (".zip", ".stats"):
            yield Acquisition(session, path, place, "sbj_111" not in path.name)


def _dated_session(name: str) -> Session | None:
    match = re.search(r"OAS3(\d{4})(?:_[a-z][a-z0-9]*[_-]d(\d+))?", name, re.IGNORECASE)
    return Session(f"OAS3{match[1]}", day=int(match[2]) if match[2] else None) if match else None


def _dated_scans(download: Download) -> Iterator[Acquisition]:
    for path in download.images:
        if re.search(r"T1w\.nii(\.gz)?$", path.name) and (session := _dated_session(path.name)):
            yield Acquisition(session, path, download.name(path))


def _day(text: str) -> int:
    return int(number(re.sub(r"(?i).*_d", "", text)))


def _day_code(text: str) -> str:
    return f"d{_day(text):04}"


_SCORES = (
    Field("sex", "M/F"),
    Field("age", "Age"),
    Field("mmse", "MMSE"),
    Field("cdr", "CDR"),
    Field("label", "CDR", stage_by_cdr),
    Field("icv_ml", "eTIV", number),
    Field("brain_fraction", "nWBV", number),
)
_WHEN = (
    *each_of("person", "OASISID, Subject", _oasis3_person),
    *each_of("visit", "days_to_visit, ADRC_ADRCCLINICALDATA ID", _day_code),
    *each_of("day", "days_to_visit, ADRC_ADRCCLINICALDATA ID", _day),
)
_RATINGS = (
    *_WHEN,
    Field("age", "age at visit"),
    Field("entry_age", "ageAtEntry", number),
    Field("mmse", "MMSE"),
    *each_of("cdr", "CDRTOT, cdr"),  # CDRTOT is the global rating
    *each_of("label", "CDRTOT, cdr", stage_by_cdr),
    *each_of("cdr_sb", "CDRSUM, sumbox"),
    Field("apoe", "apoe"),
)
_DEPRESSION = (*_WHEN, Field("gds15", "GDS", missing=(88,)))
_DEMOGRAPHICS = (
    Field("person", "OASISID", _oasis3_person),
    Field("entry_age", "AgeatEntry", number),
    Field("sex", "GENDER", sex_by_code),
    Field("education_years", "EDUC", missing=(99,)),
    Field("apoe", "APOE"),
)


def _numbered_release(release: int, table: str, id_column: str, *fields: Field) -> Study:
    """OASIS-1 and -2 each have one table, with a row for each numbered session."""
    person = identified(rf"OAS{release}_(\d{{4}})(?:_MR\d+)?", f"OAS{release}_{{}}".format, f"OAS{release}_0001_MR1")
    keys = (Field("person", id_column, person), Field("visit", id_column, _session_number))
    layout = Layout(table, (*keys, *_SCORES, *fields), marks=f"{id_column}+M/F+CDR")
    session, scans = partial(_numbered_session, release), partial(_numbered_scans, release)
    return Study(f"oasis{release}", (layout,), person, session, scans)


OASIS1 = _numbered_release(1, "the cross-sectional table", "ID")  # its Educ is a level from 1 to 5, and not years
OASIS2 = _numbered_release(2, "the longitudinal table", "MRI ID", Field("education_years", "EDUC"))
OASIS3 = Study(
    "oasis3",
    (
        Layout("the CDR table", _RATINGS, marks="OASISID+days_to_visit+CDRTOT"),
        Layout("the ADRC clinical table", _RATINGS, marks="ADRC_ADRCCLINICALDATA ID+Subject+cdr"),
        # These forms may be filled in on another day than the CDR, so they only join a visit, as a sample does.
        Layout("the GDS table", _DEPRESSION, marks="OASISID+days_to_visit+NOGDS+GDS", row_is="sample"),
        Layout("the NPI-Q table", (*_WHEN, NPI_Q), marks="OASISID+days_to_visit+DELSEV", row_is="sample"),
        Layout("the demographics table", _DEMOGRAPHICS, marks="OASISID+AgeatEntry+GENDER", row_is="person"),
    ),
    _oasis3_person,
    _dated_session,
    _dated_scans,
)
