"""CSV, TSV, XLSX and JSON files to grids of cells. Nothing here knows what a column means."""

import csv
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import CharsetMatch, from_bytes
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from emad.core.errors import ClinicalError

Cell = str | float  # a float was stored as a number, so its decimal mark is not in doubt
Rows = dict[int, list[Cell]]  # by row number, as a spreadsheet shows it; empty rows are left out

MAX_MEGABYTES = 10
MAX_UNPACKED_MEGABYTES = 100
MAX_ROWS = 100_000
MAX_COLUMNS = 5_000
MAX_CELLS = 2_000_000
HEADER_ROWS = 50  # how far down the header may be

_START_BYTES = 2**18  # of a streamed table, from which its encoding and separator are told
_DECIMAL_MARKS = {",": ".", ";": ",", "\t": "", "|": ""}  # what each separator suggests
_FILLED_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')
_NOT_A_TABLE = "is not a CSV, TSV, XLSX or JSON table. Save it as XLSX or as UTF-8 CSV."


@dataclass(frozen=True)
class Sheet:
    rows: Rows
    name: str = ""
    decimal_mark: str = ""  # the usual one for the format, if it has one
    words: tuple[str, str] = ("row", "column")


def read_sheets(path: Path, is_name: Callable[[str], bool]) -> list[Sheet]:
    """Read a file by its content. `is_name` recognises a column's name, which tells the separator of a CSV."""
    content = _read_bytes(path)
    try:
        if content.startswith(b"PK\x03\x04"):
            return _workbook_sheets(content)
        text = decoded(content)
        if path.suffix.lower() == ".json" or re.match(r"\s*(\[\s*)?\{", text):
            return _json_sheets(text)
        return [_delimited_sheet(text, is_name)]
    except ClinicalError as error:
        raise ClinicalError(f"{path.name} {error}") from None


def tidy(text: str) -> str:
    """One spelling for spaces, dashes and full-width letters."""
    printable = text.encode(errors="replace").decode()  # a lone surrogate could not be written to a report
    return re.sub("[‐-―−]", "-", " ".join(unicodedata.normalize("NFKC", printable).split()))


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise ClinicalError(f"{path} is a folder. Give a CSV, TSV, XLSX or JSON file.")
        with path.open("rb") as file:
            content = file.read(MAX_MEGABYTES * 10**6 + 1)
    except FileNotFoundError:
        raise ClinicalError(f"{path} does not exist.") from None
    except OSError as error:
        raise ClinicalError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_MEGABYTES * 10**6:
        raise ClinicalError(f"{path.name} is over the limit of {MAX_MEGABYTES} MB. Keep only the rows you need.")
    return content


def decoded(content: bytes) -> str:
    return str(_decoding(content))


def stream_rows(path: Path, is_name: Callable[[str], bool]) -> tuple[Iterator[tuple[int, Sequence[Cell]]], str]:
    """The numbered rows of a study's table, with the usual decimal mark. Text is streamed, and may be of any size."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if not start.strip():
        raise ClinicalError("is empty.")
    if start.startswith(b"PK\x03\x04"):
        sheets = [sheet.rows for sheet in _workbook_sheets(_read_bytes(path))]
        named = [rows for rows in sheets if _most_names(rows.values(), is_name) > 1]
        if len(named) > 1:
            raise ClinicalError("has a table on several sheets. Keep one.")
        return iter(named[0].items() if named else ()), ""
    match = _decoding(start)
    separator = _separator(str(match), is_name)

    def rows() -> Iterator[tuple[int, Sequence[Cell]]]:
        encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
        with path.open(encoding=encoding, errors="replace") as lines, _splitting():
            yield from enumerate(_split(lines, separator, strict=True), 1)

    return rows(), _DECIMAL_MARKS[separator]


def _decoding(content: bytes) -> CharsetMatch:
    # Not `.best()` or the default threshold, which take UTF-8 with a few signs such as − or ≥ for cp1252.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise ClinicalError(_NOT_A_TABLE)
    return match


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ClinicalError(
            f"reaches row {rows:,} and column {columns:,}; the limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Keep only the part you need."
        )


def _number_rows(grid: Iterable[Sequence[object]], first: int = 1) -> Rows:
    rows: Rows = {}
    for number, values in enumerate(grid, first):
        cells = [_cell(value) for value in values]
        if any(cell != "" for cell in cells):
            _check_size(number, len(cells))
            rows[number] = cells
    return rows


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else value
    return "" if value is None else str(value).strip()


def _delimited_sheet(text: str, is_name: Callable[[str], bool]) -> Sheet:
    separator = _separator(text, is_name)
    with _splitting():
        rows = _number_rows(_split(io.StringIO(text, newline=None), separator, strict=True))
    return Sheet(rows, decimal_mark=_DECIMAL_MARKS[separator])


def _separator(text: str, is_name: Callable[[str], bool]) -> str:
    def names_found(separator: str) -> int:
        return _most_names(_split(io.StringIO(text, newline=None), separator, strict=False), is_name)

    with _splitting():
        return max(_DECIMAL_MARKS, key=names_found)


def _most_names(rows: Iterable[Sequence[Cell]], is_name: Callable[[str], bool]) -> int:
    return max((sum(is_name(str(cell)) for cell in row[:MAX_COLUMNS]) for row in islice(rows, HEADER_ROWS)), default=0)


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    return csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)


@contextmanager
def _splitting() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise ClinicalError(f"cannot be split into cells ({error}). Look for a stray quotation mark.") from None


def _workbook_sheets(content: bytes) -> list[Sheet]:
    try:
        _check_workbook_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        grids = ((name, workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)) for name in names)
        return [Sheet(_number_rows(grid), name) for name, grid in grids]
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError):
        raise ClinicalError("is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV.") from None


def _check_workbook_size(content: bytes) -> None:
    """calamine allocates each sheet's whole rectangle, so one stray cell far away would exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ClinicalError(_NOT_A_TABLE)
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
            raise ClinicalError(f"unpacks to over the limit of {MAX_UNPACKED_MEGABYTES} MB. Keep only one sheet.")
        for part in archive.namelist():
            cells = _FILLED_XLSX_CELL.findall(archive.read(part)) if "worksheets/" in part else []
            columns = map(_column_number, {letters for letters, _ in cells})
            _check_size(max((int(row) for _, row in cells), default=0), max(columns, default=0))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _json_sheets(text: str) -> list[Sheet]:
    """One object, a list of objects, or an object that holds such a list."""
    try:
        document = json.loads(text, object_pairs_hook=_unique_keys)
        if isinstance(document, dict):
            lists = [_records_sheet(value, key) for key, value in document.items() if _is_records(value)]
            rest = {key: value for key, value in document.items() if not _is_records(value)}
            return [_records_sheet([rest], "top level"), *lists]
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
    flat = [_unique_keys(list(_flatten(record))) for record in records]
    keys = list(dict.fromkeys(key for record in flat for key in record))
    _check_size(len(flat), len(keys))
    grid: list[Sequence[object]] = [keys, *([record.get(key) for key in keys] for record in flat)]
    return Sheet(_number_rows(grid, first=0), name, ".", ("record", "key"))


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
