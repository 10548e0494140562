"""A study that comes as one table, with a row for each visit. As in BIDS, its layout comes from its header."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.bids import header_fields
from emad.cohorts.studies.layout import Field, Layout, Session, Study
from emad.cohorts.studies.observations import Observation, Value, read_observations
from emad.cohorts.studies.tables import scan_list
from emad.core.errors import ClinicalError
from emad.readers.columns import squash
from emad.readers.study_tables import read_header


def table_study(path: Path) -> Study:
    """Named after its file. People keep the table's ids."""
    return Study(path.stem, layouts=(), person=str, session=Session, scans=lambda download: ())


def has_folds(path: Path) -> bool:
    return "fold" in map(squash, _header(path))


def read_own_table(
    path: Path, study: Study, columns: Mapping[str, str], defaults: Mapping[str, Value], dropped: list[Dropped]
) -> list[Observation]:
    """`columns` names the column of a variable, and `defaults` holds values for the rows that lack them."""
    if not path.is_file():
        raise ClinicalError(f"{path} is not a file.")
    header = _header(path)
    if not header:
        raise ClinicalError(f"{path.name} has no id column.")
    fields, refused = header_fields(path, header, columns, {}, path.name, dropped)
    texts = (Field("person", "id", study.person), Field("visit", "visit", str), Field("report", "report", str))
    layout = Layout(path.name, (*texts, *fields))
    known = ("", "fold", "scan", "series", *map(squash, refused))
    if unread := [column for column in header if squash(column) not in known and not layout.is_name(column)]:
        dropped.append(Dropped("column", "", path.name, f"Not read: {'; '.join(unread)}. --column can name one."))
    rows = [_as_visit(row, defaults) for row in read_observations(path, path.name, layout, dropped)]
    if "scan" in map(squash, header):
        rows += read_observations(path, path.name, scan_list(study), dropped)
    return rows


def _header(path: Path) -> list[str]:
    return read_header(path, lambda column: squash(column) == "id")


def _as_visit(row: Observation, defaults: Mapping[str, Value]) -> Observation:
    """A visit without a code is named by its date, or else by its person's id alone."""
    code = Value(str(row.get("date") or ""), row.place)
    return replace(row, values={"visit": code, **defaults, **row.values})
