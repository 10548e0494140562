"""What the studies in LONI's archive share: its folders of scans and their ranking, and the forms of ids and values.

The archive is the Image and Data Archive. The forms are ADNI's: RIDs, visit codes, births and genotypes.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from emad.cohorts.studies.download import Download
from emad.cohorts.studies.study_layout import NOT_T1, Acquisition, Birth, Session
from emad.readers.tables.fields import calendar_day

RID = r"(\d{1,5}|\d{1,2}[,.' ]\d{3})(?:\.0)?"  # a spreadsheet may have grouped its thousands
_DAY = r"(\d{4})-?(\d\d)-?(\d\d)"
_YEAR = r"((?:18|19|20)\d\d)"
_MONTH = "(0?[1-9]|1[0-2])"
_T1 = re.compile(r"mp[-_ ]?rage|spgr|(?<![a-z])(mpr|m?t1|tfl|tfe)", re.IGNORECASE)
_NOT_ANATOMY = re.compile(r"mask|normali[sz]ed|freesurfer|parcel|locali[sz]er|scout|calibration", re.IGNORECASE)
_SECOND_BEST = re.compile(r"repeat|mpr-r|_2$", re.IGNORECASE)
# ADNI's images, the best first. It corrects for distortion (GradWarp), then the coil (B1), then intensity (N3), and
# last scales some images by a phantom. Clinica too takes the image after N3, and before that scaling.
_BEST_FIRST = (r"n3m?$", r"(?<![a-z\d])n3", "b1.corr", "gradwarp", r"(?<![_ ]nd)$", "")  # ND: no distortion correction


def loni_scans(download: Download, person: Callable[[str], str]) -> Iterator[Acquisition]:
    """Of `<id>/<description>/<date and time>/<image id>/`, which holds DICOM files or one NIfTI image."""
    images: dict[Path, list[Path]] = defaultdict(list)
    for image in download.images:
        images[image.parent].append(image)
    for folder in download.folders:
        if len(folder.parts) < 5 or not re.fullmatch(r"[IS]\d+", folder.name):
            continue
        subject, description, time = folder.parts[-4:-1]
        try:
            session = Session(person(subject), day=calendar_day(*time[:10].split("-", 2)).toordinal())
        except (ValueError, TypeError):
            continue
        is_t1 = _T1.search(description) and not _NOT_ANATOMY.search(description)
        path = images[folder][0] if len(images[folder]) == 1 else folder
        yield Acquisition(session, path, download.name(folder), _rank(description) if is_t1 else NOT_T1)


def _rank(description: str) -> int:
    """The most corrected image comes first. Of two that are equally so, a repeat comes second."""
    place = next(place for place, mark in enumerate(_BEST_FIRST) if re.search(mark, description, re.IGNORECASE))
    return 2 * place + bool(_SECOND_BEST.search(description))


def session_of(person: str, rest: str) -> Session:
    """From what follows the id in a name: a visit code, a date, or nothing."""
    if match := re.fullmatch(r"[_-](?:ses-)?(bl|sc|m(\d+))(?:[_.].*)?", rest, re.IGNORECASE):
        return Session(person, match[1].lower() if match[2] is None else month_code(match[2]))
    if match := re.match(rf"[_-]{_DAY}", rest):
        return Session(person, day=calendar_day(*match.groups()).toordinal())
    return Session(person, rest.strip("_-") or None)


def rid_session(study: str, name: str) -> Session | None:
    """From a name that starts with a RID, alone or after the study's name: 12_bl, aibl-12_m18."""
    match = re.fullmatch(rf"(?:sub-)?(?:{study}[_-]?)?(\d{{1,5}})(?!_S_)([_-].*|)", name, re.IGNORECASE)
    return session_of(rid_in(study)(match[1]), match[2]) if match else None


def rid_in(study: str) -> Callable[[str], str]:
    return lambda rid: f"{study}-{int(re.sub('[^0-9]', '', rid))}"


def month_code(months: str) -> str:
    return f"m{int(months):02}" if int(months) else "bl"


def birth(text: str) -> Birth:
    """From a month (03/1935, or 1935-03-01) or a year (/1935)."""
    if match := re.fullmatch(rf"[-/ ]*{_YEAR}", text):
        return Birth(int(match[1]))
    if match := re.fullmatch(rf"{_MONTH}/(?:--/)?{_YEAR}", text):
        return Birth(int(match[2]), int(match[1]))
    if match := re.fullmatch(rf"{_YEAR}-{_MONTH}(-\d\d( 00:00:00)?)?", text):
        return Birth(int(match[1]), int(match[2]))
    raise ValueError("is not a month or year of birth, such as 03/1935")


def birth_year(text: str) -> Birth:
    """An export may write the year as its first day, whose month is not the person's."""
    if match := re.search(rf"(?<!\d){_YEAR}(?!\d)", text):
        return Birth(int(match[1]))
    raise ValueError("is not a year of birth, such as 1935")


def genotype(first: str, second: str) -> str:
    return f"e{first}/e{second}"
