"""Importing a BIDS data set, Clinica's included: its participants, sessions, clinical tables and T1 scans.

BIDS fixes no clinical names, so each table's layout comes from its header.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from emad.catalogue.variables import LASTING
from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.adni import adni_person, aibl_person
from emad.cohorts.studies.by_header import OTHER_NAMES, read_by_header
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.oasis import stage_by_cdr
from emad.cohorts.studies.observations import KEYS, Observation, read_observations, scan_list
from emad.cohorts.studies.study_layout import Acquisition, Layout, Session, Study
from emad.cohorts.studies.visits import CohortBuilder
from emad.core.errors import ClinicalError
from emad.readers.images.distortion import sidecar_correction
from emad.readers.tables.codebook import read_sidecars
from emad.readers.tables.fields import Field, RowRefused, Value

_ENTITIES = re.compile(r"sub-([a-zA-Z0-9+]+)(?:[_/]ses-([a-zA-Z0-9+]+))?")
_T1 = re.compile(r"(?!.*_part-(phase|real|imag)).*_T1w\.nii(\.gz)?")
_OASIS = re.compile(r"OAS(?:IS)?([123])(\d{4})")


def add_bids(cohort: CohortBuilder, folder: Path, columns: Mapping[str, str]) -> None:
    """The study is named after its folder. `columns` is the user's own, by variable."""
    download = Download.of([folder], skipped=("derivatives", "sourcedata", "code"))
    root, dropped = download.roots[0], cohort.dropped
    name = re.sub(r"[^\w.-]+", "-", root.name)
    study = Study(name, (), partial(_person, name), partial(_session, name), partial(_scans, name))
    paths = [*sorted(root.glob("sub-*/sub-*_sessions.tsv")), root / "sessions.tsv"]
    paths += [*sorted(root.glob("phenotype/[!.]*.tsv")), root / "participants.tsv"]
    if not (paths[-1].is_file() or any(root.glob("sub-*/"))):
        raise ClinicalError(f"{root} has no participants.tsv or sub-* folder. Give the top folder of a BIDS data set.")
    tables = {path: _read(path, study, download, columns, dropped) for path in paths if path.is_file()}
    visits: dict[str, dict[str, str]] = defaultdict(dict)
    for row in (row for rows in tables.values() for row in rows if row.get("visit")):
        visits[row.get("person")].setdefault(row.get("visit"), row.place)
    for scan in study.scans(download):  # every T1 has a visit, even if no table has its session
        visits[scan.session.person].setdefault(scan.session.visit or "", scan.place)
    tables = {path: [_placed(row, visits, dropped) for row in rows] for path, rows in tables.items()}
    tables[root] = [
        Observation(Layout("sessions", ()), place, {"person": Value(person, place), "visit": Value(code, place)})
        for person, codes in visits.items()
        for code, place in codes.items()
    ]
    if (path := root / "scans.csv") in download.tables:
        tables[path] = list(read_observations(path, path.name, scan_list(study), dropped))
    cohort.add_study(study, download, tables)


def _person(study: str, participant: str) -> str:
    """Someone from a known study keeps that study's id, so that a second import of them cannot cross a split."""
    if not (match := re.fullmatch(r"(?:sub-)?([a-zA-Z0-9+]+)", participant)):
        raise RowRefused("is not a BIDS id, such as sub-01")
    if oasis := _OASIS.fullmatch(match[1]):
        return f"OAS{oasis[1]}{'_' * (oasis[1] != '3')}{oasis[2]}"
    if known := re.fullmatch(r"ADNI(\d{3}S\d{4,5})|AIBL(\d{1,5})", match[1]):
        return adni_person(known[1]) if known[1] else aibl_person(known[2])
    return f"{study}_sub-{match[1]}"


def _session(study: str, name: str) -> Session | None:
    match = _ENTITIES.search(name)
    return Session(_person(study, match[1]), match[2] and _code(match[2])) if match else None


def _code(session: str) -> str:
    return f"ses-{session.removeprefix('ses-')}"


def _scans(study: str, download: Download) -> Iterator[Acquisition]:
    """Several of one session rank as DICOM series of those names would."""
    from emad.readers.dicom.choice import flaws_by_name  # here, since DICOM's libraries are slow to load

    t1s = (path for path in download.images if path.parent.name == "anat" and _T1.fullmatch(path.name))
    flaws = {path: flaws_by_name(_ENTITIES.sub("", path.name), sidecar_correction(path)) for path in t1s}
    ranks = sorted(set(flaws.values()))
    for path, own in flaws.items():
        if session := _session(study, path.name):
            yield Acquisition(session, path, download.name(path), ranks.index(own))


def _read(
    path: Path, study: Study, download: Download, columns: Mapping[str, str], dropped: list[Dropped]
) -> list[Observation]:
    root = download.roots[0]
    owner = path.parent.name if path.match("sub-*/sub-*_sessions.tsv") else None

    def person(cell: str) -> str:
        found = study.person(owner or cell)
        if not (owner or cell.startswith("sub-") or (root / f"sub-{cell}").is_dir()):
            raise RowRefused("neither starts with sub- nor names a participant's folder")
        return found

    keys = (Field("person", "session_id" if owner else "participant_id", person), Field("visit", "session_id", _code))
    # All files of sessions rank alike, and are remarked on once.
    layout = Layout("sub-*_sessions.tsv" if owner else download.name(path), (*keys, *OTHER_NAMES))
    codebook = read_sidecars([*([root / "sessions.json"] if owner else []), path.with_suffix(".json")])
    return [_labelled(row) for row in read_by_header(path, download.name(path), layout, columns, codebook, dropped)]


def _labelled(row: Observation) -> Observation:
    """Clinica writes an OASIS CDR of 0.5 as AD, so OASIS's people are labelled by their CDR here too."""
    if re.match(r"OAS(\d_|3)\d{4}$", row.get("person")) and (cdr := row.values.get("cdr")):
        row.values["label"] = Value(stage_by_cdr(f"{cdr.value:g}"), cdr.origin)
    return row


def _placed(row: Observation, visits: Mapping[str, Mapping[str, str]], dropped: list[Dropped]) -> Observation:
    """A row without a session is of the person's only one. If they have several, only what never changes is kept."""
    if row.get("visit"):
        return row
    codes = list(visits.get(row.get("person")) or [""])
    if len(codes) == 1:
        return replace(row, values=row.values | {"visit": Value(codes[0], row.place)})
    for variable in sorted(row.values.keys() - {*LASTING, *KEYS}):
        reason = "The row names no session, and the person has several."
        dropped.append(Dropped("value", row.get("person"), row.values[variable].origin, reason))
    return row.lasting
