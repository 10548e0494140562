"""A BIDS data set, Clinica's included. BIDS fixes no clinical names, so each table's layout comes from its header."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from emad.catalogue.variables import LAWTON
from emad.catalogue.variables import VARIABLES as CATALOGUE
from emad.cohorts.dropped import Dropped
from emad.cohorts.studies import adni, aibl
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.layout import (
    Acquisition,
    Field,
    Layout,
    RowRefused,
    Session,
    Study,
    coded,
    each_of,
    stage_by_cdr,
    total,
)
from emad.cohorts.studies.loni import genotype
from emad.cohorts.studies.observations import KEYS, Observation, Value, read_observations
from emad.cohorts.studies.sidecars import Description, described_field, read_sidecars
from emad.cohorts.studies.tables import scan_list
from emad.core.errors import ClinicalError
from emad.readers.columns import VARIABLES, Column, is_strict, name_column, squash
from emad.readers.doubts import name_columns, without_repeats
from emad.readers.entries import scale_doubt
from emad.readers.lawton import doubt_among_fives, is_out_of_five
from emad.readers.sheets import Cell
from emad.readers.study_tables import read_columns, read_header
from emad.readers.values import Notation

SKIPPED = ("derivatives", "sourcedata", "code")
MAPPABLE = (*(variable for variable in VARIABLES if variable != "id"), "label")
_LASTING = tuple(name for name, variable in CATALOGUE.items() if variable.lasting)
_ENTITIES = re.compile(r"sub-([a-zA-Z0-9+]+)(?:[_/]ses-([a-zA-Z0-9+]+))?")
_OASIS = re.compile(r"OAS(?:IS)?([123])(\d{4})")
_STAGES = coded(
    {
        "CN|NC|HC|NL|SMC|SCD|(healthy |normal )?(elderly |older )?controls?|healthy( elderly| older adults?)?"
        "|(cognitively )?(normal|unimpaired|healthy)( controls?)?|non-?demented controls?"
        "|subjective (cognitive decline|memory complaints?)": "CN",
        "[ELa]?MCI|((early|late|amnestic|non-?amnestic) )?mild cognitive impairment( due to .*)?": "MCI",
        "AD|demented|((mild|moderate|severe|probable) )*(alzheimer(['’]?s)?( disease)?( dementia)?"
        "|((AD|frontotemporal|vascular|mixed|lewy body|semantic) )?dementia( (with|due to|of the) .*)?)": "Dementia",
        "(cognitively )?impaired": "Impaired",
    }
)
_AROUND_A_DIAGNOSIS = re.compile(
    r"^(patients?|participants?|subjects?|people) with | (group|patients?|participants?|subjects?)$|\.$"
    r"|(?<=impairment) \([EL]?MCI\)| \((AD|FTD|bvFTD|DLB|CN|NC|HC|SCD)\)",
    re.IGNORECASE,
)
_NOT_YET_OR_NOT_AT_ALL = re.compile(r"\b(preclinical|prodromal|risk|no|not|non|without)\b", re.IGNORECASE)
_OTHER_NAMES = {
    "diagnosis": "label",
    "dx": "label",
    "acqtime": "date",
    "examinationdate": "date",
    "adniabeta": "csf_abeta42",
    "adnitau": "csf_ttau",
    "adniptau": "csf_ptau181",
}
# Clinica's columns from ADNI's NEUROBAT and MOCA tables. They yield to a column with a usual name.
_CLINICA_SECOND_NAMES = (
    *each_of("logical_memory_delayed", "logmem_delay, neurobat_ldeltotal"),
    Field("trails_a", "neurobat_traascor"),
    Field("trails_b", "neurobat_trabscor"),
    Field("ravlt_immediate", "neurobat_ravlt_immediate"),
    Field("ravlt_immediate", "+".join(f"neurobat_avtot{trial}" for trial in range(1, 6)), total(15)),
    Field("moca", "moca_moca"),
    Field("cdr", "cdr_cdglobal"),
)


def bids_study(root: Path) -> Study:
    """Named after its folder."""
    name = re.sub(r"[^\w.-]+", "-", root.name)
    return Study(name, (), partial(_person, name), partial(_session, name), partial(_scans, name))


def read_bids(
    study: Study, download: Download, columns: Mapping[str, str], dropped: list[Dropped]
) -> dict[Path, list[Observation]]:
    """`columns` is the user's own, by variable. Every T1 has a visit, even if no table has its session."""
    root = download.roots[0]
    if not (root / "participants.tsv").is_file():
        raise ClinicalError(f"{root} has no participants.tsv. Give the top folder of a BIDS data set.")
    paths = [*sorted(root.glob("sub-*/sub-*_sessions.tsv")), *sorted(root.glob("phenotype/[!.]*.tsv"))]
    tables = {path: _read(path, study, download, columns, dropped) for path in [*paths, root / "participants.tsv"]}
    visits: dict[str, dict[str, str]] = defaultdict(dict)
    for row in (row for rows in tables.values() for row in rows if row.get("visit")):
        visits[row.get("person")].setdefault(row.get("visit"), row.place)
    for scan in study.scans(download):
        visits[scan.session.person].setdefault(scan.session.visit or "", scan.place)
    tables = {path: [new for row in rows for new in _placed(row, visits, dropped)] for path, rows in tables.items()}
    tables[root] = [
        Observation(Layout("sessions", ()), place, {"person": Value(person, place), "visit": Value(code, place)})
        for person, codes in visits.items()
        for code, place in codes.items()
    ]
    for path in set(download.tables) & {root / "scans.csv"}:
        tables[path] = list(read_observations(path, path.name, scan_list(study), dropped))
    return tables


def _person(study: str, participant: str) -> str:
    """Someone from a known study keeps that study's id, so that a second import of them cannot cross a split."""
    if not (match := re.fullmatch(r"(?:sub-)?([a-zA-Z0-9+]+)", participant)):
        raise RowRefused("is not a BIDS id, such as sub-01")
    if oasis := _OASIS.fullmatch(match[1]):
        return f"OAS{oasis[1]}{'_' * (oasis[1] != '3')}{oasis[2]}"
    if known := re.fullmatch(r"ADNI(\d{3}S\d{4,5})|AIBL(\d{1,5})", match[1]):
        return adni.person(known[1]) if known[1] else aibl.person(known[2])
    return f"{study}_sub-{match[1]}"


def _session(study: str, name: str) -> Session | None:
    match = _ENTITIES.search(name)
    return Session(_person(study, match[1]), match[2] and _code(match[2])) if match else None


def _code(session: str) -> str:
    return f"ses-{session.removeprefix('ses-')}"


def _scans(study: str, download: Download) -> Iterator[Acquisition]:
    for path in download.images:
        is_t1 = path.parent.name == "anat" and re.search(r"_T1w\.nii(\.gz)?$", path.name)
        if is_t1 and not re.search("_part-(phase|real|imag)", path.name) and (session := _session(study, path.name)):
            yield Acquisition(session, path, download.name(path), "_ce-" in path.name)


def _read(
    path: Path, study: Study, download: Download, columns: Mapping[str, str], dropped: list[Dropped]
) -> list[Observation]:
    name, owner = download.name(path), path.parent.name if path.match("sub-*/sub-*_sessions.tsv") else None
    key = "session_id" if owner else "participant_id"
    if not (header := read_header(path, lambda column: squash(column) == squash(key))):
        raise ClinicalError(f"{name} has no {key} column.")

    def person(cell: str) -> str:
        found = study.person(owner or cell)
        if not (owner or cell.startswith("sub-") or (download.roots[0] / f"sub-{cell}").is_dir()):
            raise RowRefused("neither starts with sub- nor names a participant's folder")
        return found

    keys = (Field("person", key, person), Field("visit", "session_id", _code))
    kind = "sub-*_sessions.tsv" if owner else name  # all files of sessions rank alike, and are remarked on once
    fields, refused = header_fields(path, header, columns, read_sidecars(path, download.roots[0]), kind, dropped)
    layout, known = Layout(kind, (*keys, *fields)), ("", "participant_id", *refused)
    if unread := [each for each in header if each not in known and not layout.is_name(each)]:
        dropped.append(Dropped("column", "", kind, f"Not read: {'; '.join(unread)}. --column can name one."))
    return [_labelled(row) for row in read_observations(path, name, layout, dropped)]


def header_fields(
    path: Path,
    header: list[str],
    columns: Mapping[str, str],
    described: Mapping[str, Description],
    name: str,
    dropped: list[Dropped],
) -> tuple[list[Field], list[str]]:
    """A field for each column that names a variable, and the columns that their descriptions rule out."""
    chosen = {
        variable: each for variable, column in columns.items() for each in header if squash(each) == squash(column)
    }
    wanted = (header[0], chosen.get("iadl"))
    table = read_columns(path, lambda each: each in wanted or name_column(each, {}).variable is not None)
    rows = {number: [row.get(squash(each), "") for each in header] for number, row in table.rows.items()}
    found: dict[str, str] = {}
    named = name_columns([(each,) for each in header], rows, [path.stem], {})
    for index, column in enumerate(without_repeats(named, {})):
        variable = column.variable or _OTHER_NAMES.get(squash(column.name))
        if column.name in chosen.values() or variable in columns:
            continue
        cells = [row[index] for row in rows.values()]
        if doubt := column.doubt or _other_scale(column, cells, described.get(squash(column.name))):
            dropped.append(Dropped("column", "", f"{name}, column {column.name}", f"Not read: {doubt}."))
        elif variable in MAPPABLE and found.setdefault(variable, column.name) != column.name and variable != "date":
            raise ClinicalError(
                f"{name}: the columns {found[variable]} and {column.name} both give {variable}. "
                f"Choose one with --column {variable}=NAME."
            )
    fields, refused = [], []
    for variable, heading in (found | chosen).items():
        if variable == "iadl" and any(is_out_of_five(row[header.index(heading)]) for row in rows.values()):
            fields += [Field(scale, heading, partial(_lawton_score, scale)) for scale in LAWTON]
            continue
        try:
            fields.append(_field(variable, heading, described.get(squash(heading), Description())))
        except ValueError as why:
            dropped.append(Dropped("column", "", f"{name}, column {heading}", f"Not read: {why}."))
            refused.append(heading)
    alleles = [Field("apoe", "apoe_gen1+apoe_gen2", genotype)] if "apoe_gen1" in header else []
    keys = set(map(squash, header))
    clinica = [
        replace(each, missing=adni.MISSING)
        for each in _CLINICA_SECOND_NAMES
        if keys.issuperset(each.keys) and each.variable not in columns
    ]
    if keys >= {"participantid", "educationlevel"} and "education_years" not in columns:
        clinica.append(Field("education_years", "participant_id+education_level", _years_of_education, adni.MISSING))
    return [*fields, *alleles, *clinica], refused


def _other_scale(column: Column, cells: list[Cell], description: Description | None) -> str:
    """Why a column such as "GDS" holds another scale, where no sidecar explains its numbers."""
    if is_strict(column, {}) or (description and (description.levels or description.unit)):
        return ""
    doubt = scale_doubt(column, cells, Notation("."), set(), has_sum_of_boxes=False, markers={})
    return doubt and f"it {doubt}"


def _lawton_score(scale: str, text: str) -> str | None:
    """None for a score on the other scale."""
    if scale == "iadl" and (doubt := doubt_among_fives(text)):
        raise ValueError(doubt)
    return text if is_out_of_five(text) == (scale == "iadl_of_5") else None


def _years_of_education(participant: str, level: str) -> str:
    """Clinica's `education_level` holds years for ADNI and OASIS-3, and a level from 1 to 5 for OASIS-1."""
    if not re.match(r"(sub-)?(ADNI|OAS(IS)?3)\d", participant):
        raise ValueError("may be a level and not years. If years, give --column education_years=education_level")
    return level


def _field(variable: str, column: str, description: Description) -> Field:
    if variable == "label":
        return Field(variable, column, partial(_stage, description))
    return described_field(variable, column, description)


def _stage(description: Description, text: str) -> object:
    """By the words of the code's level, such as "Healthy Group", or else by a code that is plain itself."""
    level = description.meaning(text)
    with suppress(ValueError):
        return _STAGES(_AROUND_A_DIAGNOSIS.sub("", level))
    if not _NOT_YET_OR_NOT_AT_ALL.search(level):
        with suppress(ValueError):
            return _STAGES(text)
    raise ValueError("names no stage: CN, MCI or dementia")


def _labelled(row: Observation) -> Observation:
    """Clinica writes an OASIS CDR of 0.5 as AD, so OASIS's people are labelled by their CDR here too."""
    if re.match(r"OAS(\d_|3)\d{4}$", row.get("person")) and (cdr := row.values.get("cdr")):
        row.values["label"] = Value(stage_by_cdr(f"{cdr.value:g}"), cdr.origin)
    return row


def _placed(row: Observation, visits: Mapping[str, Mapping[str, str]], dropped: list[Dropped]) -> list[Observation]:
    """A row without a session is of the person's only one. If they have several, only what never changes is kept."""
    if row.get("visit"):
        return [row]
    codes = list(visits.get(row.get("person")) or [""])
    if len(codes) == 1:
        return [replace(row, values=row.values | {"visit": Value(codes[0], row.place)})]
    for variable in sorted(row.values.keys() - {*_LASTING, *KEYS}):
        reason = "The row names no session, and the person has several."
        dropped.append(Dropped("value", row.get("person"), row.values[variable].origin, reason))
    lasting = {variable: value for variable, value in row.values.items() if variable in ("person", *_LASTING)}
    return [Observation(replace(row.layout, row_is="person"), row.place, lasting)]
