"""A letter's tables: each row as the short statements that its cells make with their labels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from emad.letters.times import is_time

_GAP = re.compile(r"(?<![.!?,;]) {2,}| {3,}| ?\.{3,} ?")
_MARK = re.compile(r" ?; ?| / ")
_RULE = re.compile(r"[\s|:+=_─-]+")
_RESULT = re.compile(r"[<>≤≥~]? ?[-+−]?\d[\d.,]*(?:st|nd|rd|th)?(?: ?/ ?\d+)?(?: ?\S{1,10}){0,2}")
_EMPTY = re.compile(r"[-–—.?*]*|n/?[ad]|not (?:done|tested|available)", re.IGNORECASE)
_MOST_WORDS_IN_A_LABEL = 8
# What a column's label says of its cells. Any other label is said with the cell, as "Left" or "MMSE" is.
_COLUMNS = {
    "ignored": r"\bref|range|cut.?off|threshold|\bnorm(?:al|s)?\b|\bmax|limit|out of|\b[zt][ -]?score|^[zt]$"
    r"|scaled|\bsd\b|comment|note|method|assay|expected",
    "unit": r"^units?$",
    "percentile": r"centile|%ile|pctl",
    "change": r"change|difference|Δ",
    "plain": r"^(?:raw |total |patient'?s? )?(?:results?|scores?|values?|findings?|status|flag|interpretation|rating|"
    r"classification|tests?|measures?|analytes?|structures?|regions?|side|dates?|visits?|volumes?|)$",
}
_UNIT = re.compile(r"\(?\b(ml|cc|cm3|cm³|mm3|mm³|pg/ml|ng/l|s|sec|seconds)\b\)?", re.IGNORECASE)
_SIDE = re.compile(r"\b(?:left|right|l|r)\b", re.IGNORECASE)
_FLAGS = {"L": "low", "H": "high", "N": "normal"}
_WORD = re.compile(r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* (?:20)?\d\d\b|\S+")
_MONTH_AND_YEAR = re.compile(r"(0[1-9]|1[0-2])/(1[6-9]|2[0-9])")  # and no score out of 15 or 30
_NUMBERED_VISIT = re.compile(r"(?:visit|year|month|time ?point|v|t) ?\d+|\d+ ?(?:months?|years?)|follow.?up", re.I)
_TOP_SCORE = re.compile(r"\((?:/|out of |max\.? ?|0 ?[-–] ?)\d+\)|(?<= )/ ?\d+")


@dataclass(frozen=True)
class Cell:
    text: str
    place: int  # where on its line it starts


def rows_of_tables(lines: list[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The place and the statements of each line of a table. Wide spaces make a table only on several lines."""
    lines = _with_tabs(_with_tabs_for_marks(lines))
    filled = [(place, line) for place, line in enumerate(lines) if line.strip() and not _RULE.fullmatch(line)]
    cells = [_cells_of(line) for _, line in filled]
    header = None
    for index, ((place, line), row) in enumerate(zip(filled, cells, strict=True)):
        before, after = index > 0 and cells[index - 1], index + 1 < len(cells) and cells[index + 1]
        if not row or not (before or after or "|" in line or "\t" in line):
            header = None
        elif after and (not before or not lines[place - 1].strip()) and _is_header([cell.text for cell in row]):
            header = row
            yield place, ()
        else:
            yield place, _statements(row, header)


def _cells_of(line: str) -> list[Cell]:
    """The cells of a line that is laid out as a table's row, or none."""
    if "|" in line or "\t" in line.strip():
        parts = line.strip().strip("|").split("|") if "|" in line else line.split("\t")
        cells = [Cell(" ".join(part.split()), place) for place, part in enumerate(parts)]
    else:
        cells, end = [], 0
        for text in map(str.strip, _GAP.split(line.strip())):
            cells.append(Cell(text, line.index(text, end)))
            end = cells[-1].place + len(text)
    filled = [cell.text for cell in cells if cell.text]
    is_prose = any(len(text.split()) > _MOST_WORDS_IN_A_LABEL for text in filled[:2]) and "|" not in line
    is_bullet = bool(filled) and not re.search(r"[^\W\d]|\d.*\d.*\d", filled[0])
    return cells if len(filled) > 1 and not (is_prose or is_bullet) else []


def _with_tabs(lines: list[str]) -> list[str]:
    """Tabs for a table that was pasted with single spaces. Its rows end in as many numbers as it has columns."""
    lines = list(lines)
    for place, line in enumerate(lines):
        header = _WORD.findall(line)
        below = "".join(lines[place + 1 : place + 2])
        if len(header) < 2 or not _ends_in_numbers(below, 2) or _cells_of(line):
            continue
        columns = len(header) if is_time(header[0]) else len(header) - 1
        if _ends_in_numbers(below, columns) and _is_header(header):
            lines[place] = "\t".join(header)
            for offset, row in enumerate(lines[place + 1 :], 1):
                if not _ends_in_numbers(row, columns):
                    break
                lines[place + offset] = "\t".join(row.rsplit(maxsplit=columns))
    return lines


def _with_tabs_for_marks(lines: list[str]) -> list[str]:
    """Tabs for a header such as "Visit; MMSE; MoCA", and for the rows under it that have a result in each column."""
    lines = list(lines)
    for place, line in enumerate(lines):
        header = _MARK.split(line.strip())
        if len(header) < 3 or not _is_header(header):
            continue
        for below in range(place + 1, len(lines)):
            row = re.split(f"{_MARK.pattern}|{_GAP.pattern}", lines[below].strip())
            if len(row) != len(header) or not all(map(_RESULT.fullmatch, row[1:])):
                break
            lines[place], lines[below] = "\t".join(header), "\t".join(row)
    return lines


def _ends_in_numbers(line: str, count: int) -> bool:
    words = line.split()
    return len(words) > count and all(re.fullmatch(r"[<>]?\d+(?:[./]\d+)?|-", word) for word in words[-count:])


def _is_header(cells: list[str]) -> bool:
    """A row with no result in it, but times or the names of columns."""
    labels = [text for text in cells if text]
    if any(_RESULT.fullmatch(label) and not _time_of(label) for label in labels):
        return False
    is_named = any(_kind(label) for label in labels) or len(labels) < len(cells) or len(labels) > 2
    return is_named or all(_time_of(label) or label.lower() in ("left", "right", "l", "r") for label in labels)


def _statements(row: list[Cell], header: list[Cell] | None) -> tuple[str, ...]:
    """The row "MMSE, 26, 23" under "2023, 2024" says "in 2023 MMSE was 26" and "in 2024 MMSE was 23"."""
    texts = [cell.text for cell in row]
    if header is None:
        name, *results = filter(None, texts)
        return (f"{_label(name)}: {' '.join(results)}",)
    labels = _with_sides([_time_of(label) or label for label in _labels_over(row, header)])
    kinds = [_kind(label) for label in labels]
    row_time = _time_of(texts[0]) or next((text for text in texts if text and is_time(text) and not text.isdigit()), "")
    # The cells before the first number name the subject: "Hippocampus, Left, 2.6".
    numbers = (place for place, text in enumerate(texts) if place and _RESULT.fullmatch(text) and text != row_time)
    naming = [place for place in range(next(numbers, 1)) if place == 0 or kinds[place] == "plain"]
    subject = " ".join(texts[place] for place in naming if not _time_of(texts[place]))
    unit = texts[kinds.index("unit")] if "unit" in kinds else ""
    return tuple(
        _statement(subject, labels[place], _FLAGS.get(text, text), unit, row_time)
        for place, text in enumerate(texts)
        if place not in naming and kinds[place] not in ("ignored", "unit")
        if text != row_time and not _EMPTY.fullmatch(text)
    )


def _labels_over(row: list[Cell], header: list[Cell]) -> list[str]:
    """The label of each cell's column. Where a cell or a label is missing, the nearest label above it."""
    if len(row) - len(header) in (0, 1):  # the corner may be empty
        return ["", *(label.text for label in header)][-len(row) :]
    return [min(header, key=lambda label: abs(label.place - cell.place)).text for cell in row]


def _time_of(label: str) -> str:
    """A label as a time that the reader knows, if it is one."""
    if month := _MONTH_AND_YEAR.fullmatch(label):
        return f"{month[1]}/20{month[2]}"
    if is_time(label):
        return label
    return "at some visit" if _NUMBERED_VISIT.fullmatch(label) else ""


def _with_sides(labels: list[str]) -> list[str]:
    """In "Left, Percentile, Right, Percentile", each percentile is of the side before it."""
    found = labels[:1]
    for before, label in pairwise(labels):
        side = _SIDE.search(before) if _kind(label) == "percentile" and not _SIDE.search(label) else None
        found.append(f"{side[0]} {label}" if side else label)
    return found


def _statement(subject: str, column: str, result: str, unit: str, row_time: str) -> str:
    kind, time = _kind(column), column if is_time(column) else row_time
    if kind == "percentile":
        result = re.sub(r"(?:st|nd|rd|th|%)?$", "th percentile", result, count=1) if result[-1:] != "e" else result
        column = re.sub(r"\S*(?:centile|%ile|pctl)\S*", "", column, flags=re.IGNORECASE)
    elif result[-1].isdigit():
        named = _UNIT.search(f"{column} {subject}")
        result = f"{result} {unit or (named[1] if named and named[1].lower() != 's' else '')}"
    name = _label(f"{subject} {'' if column == time or kind in ('plain', 'change') else column}")
    return f"{f'in {time} ' if time else ''}{name} {'changed by' if kind == 'change' else 'was'} {result}".strip()


def _label(text: str) -> str:
    without_unit = re.sub(rf"(?<!['’]){_UNIT.pattern}", "", text, flags=re.IGNORECASE)
    return " ".join(re.sub(r"[,:()]", " ", _TOP_SCORE.sub("", without_unit)).split())


def _kind(label: str) -> str:
    bare = _UNIT.sub("", label).strip().lower()
    return next((kind for kind, pattern in _COLUMNS.items() if re.search(pattern, bare)), "")
