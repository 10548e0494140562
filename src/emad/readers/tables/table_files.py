"""CSV, TSV, JSON and XLSX files to sheets or to a stream of rows, within size limits.

Nothing here knows what a column means.
"""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, TextIO
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from emad.core.errors import ClinicalError
from emad.readers.tables.sheets import (
    MAX_CELLS,
    MAX_MEGABYTES,
    MAX_UNPACKED_MEGABYTES,
    NOT_A_TABLE,
    UNCALCULATED,
    Cell,
    Meaning,
    Merge,
    Rows,
    Sheet,
    check_size,
    decoded,
    decoding,
    find_header,
    number_rows,
)

_MAX_SHEETS = 100
_MAX_LINE_CHARACTERS = 10**6
_MAX_LINES = 2**20  # empty ones included: a spreadsheet can save every one of its rows

_ZIP = b"PK\x03\x04"
_START_BYTES = 2**18  # of a text file, from which its separator is told
_DECIMAL_MARKS = {",": ".", ";": ",", "\t": "", "|": ""}  # what each separator suggests

# What calamine does not tell of a workbook is looked up in its XML.
_CELL = rb"<(?:\w+:)?c\b"
_FILLED_CELL = re.compile(_CELL + rb'[^<>]*?\br="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')
_CELL_WITHOUT_REFERENCE = re.compile(_CELL + rb'(?![^<>]*\br=")')
_ROW = re.compile(rb'<(?:\w+:)?row\b(?:[^<>]*?\br="(\d{1,7})")?')
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si\b")
_SHARED_STRING_USE = re.compile(rb't="s"[^<>]*><(?:\w+:)?v>(\d{1,9})<')
_FORMULA = re.compile(
    _CELL + rb'(?P<attributes>[^<>]*\br="(?P<column>[A-Z]{1,3})(?P<row>\d{1,7})"[^<>/]*)>\s*'
    rb"<(?:\w+:)?f\b[^<>]*(?:/>|>[^<>]*</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v>(?P<result>[^<>]*))?"
)
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError, KeyError)


def read_sheets(path: Path, meaning: Meaning, any_size: bool = False) -> list[Sheet]:
    """Read a file by its content. The known names tell the separator of a CSV, which may be of `any_size`."""
    with naming(path):
        content = _read_bytes(path) if any_size else _read_within_limit(path)
        if content.startswith(_ZIP):
            return _workbook_sheets(content)
        text = decoded(content)
        if path.suffix.lower() == ".json" or re.match(r"\s*+(\[\s*+)?\{", text):
            return _json_sheets(text)
        separator = _separator(text, meaning)
        if (lines := max(text.count("\n"), text.count("\r"))) > _MAX_LINES:
            check_size(lines, 1)
        rows = number_rows(_split(io.StringIO(text, newline=None), separator), any_size=any_size)
        return [Sheet(rows, decimal_mark=_DECIMAL_MARKS[separator])]


def stream_rows(path: Path, meaning: Meaning) -> tuple[Iterator[tuple[int, Sequence[Cell]]], str]:
    """The numbered rows of a study's table, with the usual decimal mark. Text is streamed, and may be of any size."""
    start = _read_bytes(path, _START_BYTES)
    if not start.strip():
        raise ClinicalError("is empty.")
    if start.startswith(_ZIP):
        sheets = [sheet.rows for sheet in _workbook_sheets(_read_within_limit(path)) if not sheet.hidden]
        named = [rows for rows in sheets if find_header(rows.items(), meaning).known > 1]
        if len(named) > 1:
            raise ClinicalError("has a table on several sheets. Keep one.")
        return iter(named[0].items() if named else ()), ""
    match = decoding(start)
    separator = _separator(str(match), meaning)

    def rows() -> Iterator[tuple[int, Sequence[Cell]]]:
        encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
        with path.open(encoding=encoding, errors="replace") as file:
            yield from enumerate(_split(file, separator), 1)

    return rows(), _DECIMAL_MARKS[separator]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before a refusal of the whole file. No report or summary stores such a refusal."""
    try:
        yield
    except ClinicalError as error:
        raise ClinicalError(f"{path.name} {error}") from None


def _read_bytes(path: Path, count: int = -1) -> bytes:
    if path.is_dir():
        raise ClinicalError("is a folder. Give a CSV, TSV, XLSX or JSON file.")
    try:
        with path.open("rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise ClinicalError(f"does not exist in {path.absolute().parent}.") from None
    except OSError as error:
        raise ClinicalError(f"cannot be read: {error.strerror}.") from None


def _read_within_limit(path: Path) -> bytes:
    content = _read_bytes(path, MAX_MEGABYTES * 10**6 + 1)
    if len(content) > MAX_MEGABYTES * 10**6:
        raise ClinicalError(f"is over the limit of {MAX_MEGABYTES} MB. Keep only the rows you need.")
    return content


def _separator(text: str, meaning: Meaning) -> str:
    def names_found(separator: str) -> int:
        rows = csv.reader(io.StringIO(text[:_START_BYTES], newline=None), delimiter=separator, skipinitialspace=True)
        try:
            return find_header(((0, row) for row in rows if any(row)), meaning).known
        except csv.Error:
            return 0

    return max(_DECIMAL_MARKS, key=names_found)


def _split(file: TextIO, separator: str) -> Iterator[list[str]]:
    def trimmed_lines() -> Iterator[str]:
        for line in iter(partial(file.readline, _MAX_LINE_CHARACTERS), ""):
            if len(line) == _MAX_LINE_CHARACTERS:
                raise ClinicalError(f"has a line of over {_MAX_LINE_CHARACTERS:,} characters, and is not a table.")
            yield line.rstrip(" \r\n") + "\n"

    try:
        yield from csv.reader(trimmed_lines(), delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise ClinicalError(f"cannot be split into cells ({error}). Look for a stray quotation mark.") from None


def _json_sheets(text: str) -> list[Sheet]:
    """One object, a list of objects, or an object that holds such a list."""
    try:
        document = json.loads(text, object_pairs_hook=_unique_keys)
        if isinstance(document, dict):
            lists = {key: value for key, value in document.items() if _is_records(value)}
            if len(lists) > _MAX_SHEETS:
                raise ClinicalError(f"holds {len(lists):,} lists of records. Keep one.")
            rest = {key: value for key, value in document.items() if key not in lists}
            return [_records_sheet([rest]), *(_records_sheet(records, key) for key, records in lists.items())]
        if _is_records(document):
            return [_records_sheet(document)]
    except (ValueError, RecursionError) as error:
        raise ClinicalError(f"is not valid JSON ({error}).") from None
    raise ClinicalError('must hold an object such as {"age": 74, "mmse": 27}, or a list of them.')


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) is not value:
            raise ClinicalError(f"gives {key} twice in one object. Keep one.")
    return record


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _records_sheet(records: list[dict[str, Any]], name: str = "") -> Sheet:
    check_size(len(records), 1)
    flat = [_unique_keys(list(_flatten(record))) for record in records]
    keys = list(dict.fromkeys(key for record in flat for key in record))
    check_size(len(flat), len(keys))
    grid: list[Sequence[object]] = [keys, *([record.get(key) for key in keys] for record in flat)]
    return Sheet(number_rows(grid, first=0), name, ".", is_json=True)


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _workbook_sheets(content: bytes) -> list[Sheet]:
    """Every worksheet, hidden ones included."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = _worksheet_parts(archive)
            _check_workbook_size(archive, parts)
            # Libraries that cannot calculate store 0 for each formula, and ask Excel to calculate on opening.
            zeros_are_placeholders = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = []
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            worksheet = workbook.get_sheet_by_name(about.name)
            rows = number_rows(worksheet.to_python(skip_empty_area=False))
            _mark_uncalculated(rows, parts[about.name], zeros_are_placeholders)
            merges = tuple(
                Merge(range(top + 1, bottom + 2), range(left, right + 1))
                for (top, left), (bottom, right) in worksheet.merged_cell_ranges or ()
            )
            hidden = about.visible != SheetVisibleEnum.Visible
            sheets.append(Sheet(dict(sorted(rows.items())), about.name, hidden=hidden, merges=merges))
    except (*_DAMAGE, ElementTree.ParseError):
        raise ClinicalError("is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV.") from None
    return sheets


def _worksheet_parts(archive: zipfile.ZipFile) -> dict[str, bytes]:
    """Each sheet's XML, by the sheet's name."""
    if "xl/workbook.xml" not in archive.namelist():
        raise ClinicalError(NOT_A_TABLE)
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise ClinicalError(f"unpacks to over the limit of {MAX_UNPACKED_MEGABYTES} MB. Keep only one sheet.")
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    if len(sheets) > _MAX_SHEETS:
        raise ClinicalError(f"has {len(sheets):,} sheets; the limit is {_MAX_SHEETS}. Keep only one.")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", ""))).lstrip("/") for link in links}
    parts = {}
    for sheet in sheets:
        link_id = next((value for name, value in sheet.attrib.items() if name.endswith("}id")), None)
        parts[sheet.attrib["name"]] = archive.read(paths[link_id])
    return parts


def _check_workbook_size(archive: zipfile.ZipFile, parts: dict[str, bytes]) -> None:
    """calamine allocates each sheet's whole rectangle, and a copy of a shared string for each cell that uses it."""
    too_many = f"has over the limit of {MAX_CELLS:,} cells in all its sheets. Keep only the part you need."
    if sum(xml.count(b"</c>") for xml in parts.values()) > MAX_CELLS:  # much quicker than finding where they lie
        raise ClinicalError(too_many)
    cells = 0
    for xml in parts.values():
        rows, columns = _extent(xml)
        check_size(rows, columns)
        cells += rows * columns
        if cells > MAX_CELLS:
            raise ClinicalError(too_many)
    if "xl/sharedStrings.xml" not in archive.namelist():
        return
    lengths = [len(string) for string in _SHARED_STRING.split(archive.read("xl/sharedStrings.xml"))[1:]]
    limit = 2 * MAX_UNPACKED_MEGABYTES * 10**6
    if max(lengths, default=0) * cells > limit:
        uses = (int(index) for xml in parts.values() for index in _SHARED_STRING_USE.findall(xml))
        if sum(lengths[index] for index in uses if index < len(lengths)) > limit:
            raise ClinicalError(f"holds over {limit // 10**6} MB of text. Remove the columns of long notes.")


def _extent(xml: bytes) -> tuple[int, int]:
    """The last row and column that hold anything. Cells that are only formatted do not count."""
    references = _FILLED_CELL.findall(xml)
    rows = max(map(int, {row for _, row in references}), default=0)
    columns = max(map(_column_number, {letters for letters, _ in references}), default=0)
    if _CELL_WITHOUT_REFERENCE.search(xml):  # such a cell follows the one before it
        numbers = _ROW.findall(xml)
        rows = max(rows, len(numbers), *(int(number) for number in numbers if number))
        check_size(rows, 1)
        columns += max(len(_CELL_WITHOUT_REFERENCE.findall(row)) for row in xml.split(b"row>"))
    return rows, columns


def _mark_uncalculated(rows: Rows, xml: bytes, zeros_are_placeholders: bool) -> None:
    has_formulas = b"f>" in xml or b"<f " in xml  # much quicker than finding them
    for formula in _FORMULA.finditer(xml) if has_formulas else ():
        gave_empty_text = b't="str"' in formula["attributes"]
        if (not formula["result"] and not gave_empty_text) or (formula["result"] == b"0" and zeros_are_placeholders):
            row, column = rows.setdefault(int(formula["row"]), []), _column_number(formula["column"])
            row += [""] * (column - len(row))
            row[column - 1] = UNCALCULATED
    width = max(map(len, rows.values()), default=0)
    for row in rows.values():
        row += [""] * (width - len(row))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
