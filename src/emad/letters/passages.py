"""A letter's text to its passages: sentences, lines of notes and the rows of tables."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from emad.core.report import NOTICE
from emad.language.read.free.terms import TITLE_WORDS
from emad.letters.table_rows import rows_of_tables

_NARROWEST, _ALWAYS_FULL = 30, 60  # characters in a line of wrapped text
_FULL_SHARE = 0.85  # of the longest line, since letters differ in width
_PRINTED = re.compile(r"[^\s*_`\ufeff]")
_NAME_IN_LOWER_CASE = re.compile(r"[pt]-?tau|[a-z][A-Z]")  # "p-tau" and "eGFR" begin a line as a capital does
_MARKER = re.compile(r"\s*(?:(?:[-*+–>]|#+|\(?\d{1,2}[.)])\s+|[•·▪◦‣●]\s*)+")
_OPENS_APART = re.compile(r"[A-Z][\w /()-]{0,40}:|\|")
_HANGING = re.compile(r"(?:,|\b(?:the|an?|and|n?or|of|on|in|at|to|by|for|with|is|are|was|were|not?|has|shows?))$")
_ABBREVIATIONS = ("dr", "mr", "mrs", "ms", "prof", "vs", "approx", "e.g", "i.e", "cf", "ca", "pt", "vol", "ref", "y.o")
_END = re.compile(
    "".join(rf"(?<!\b{re.escape(word)}\.)" for word in (*_ABBREVIATIONS, "lt", "rt", "bilat"))
    + r"(?:(?<=[.!?])|(?<=[.!?][\"”’)]))\s+|(?<=[a-z)\d]\.),\s*(?=[A-Z\d])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Passage:
    """What gets one verdict: a sentence, a line of notes or a table's row."""

    text: str
    span: tuple[int, int] = (0, 0)  # in the letter's text
    statements: tuple[str, ...] | None = None  # for a row: what its cells say
    opens_paragraph: bool = False

    @property
    def is_title(self) -> bool:
        """Titles and rules claim nothing, and get no verdict."""
        return _is_title(self.text)


def passages(text: str) -> list[Passage]:
    found = []
    for block in _blocks(text):
        parts = _END.split(block.text.replace(NOTICE, "").strip()) if block.statements is None else [block.text]
        for place, part in enumerate(parts):
            if part:
                found.append(replace(block, text=part, opens_paragraph=block.opens_paragraph and not place))
    return list(_with_spans(found, text))


def _with_spans(found: list[Passage], text: str) -> Iterator[Passage]:
    """A passage differs from the letter's text only in its spaces and its marks of emphasis."""
    places = [match.start() for match in _PRINTED.finditer(text)]
    printed, end = "".join(text[place] for place in places), 0
    for passage in found:
        wanted = "".join(_PRINTED.findall(passage.text))
        start = printed.find(wanted, end)
        if wanted and start >= 0:
            end = start + len(wanted)
            passage = replace(passage, span=(places[start], places[end - 1] + 1))
        yield passage


def _blocks(text: str) -> Iterator[Passage]:
    """Paragraphs, bullets, lines that stand alone and the rows of tables, each on one line."""
    lines = re.sub(r"\*\*|__|[`\ufeff]", "", text).splitlines()
    table_rows = dict(rows_of_tables(lines))
    rows = [" ".join(line.split()) for line in lines]
    width = _wrapping_width([row for place, row in enumerate(rows) if place not in table_rows])
    block, last, listing = Passage(""), "", False
    for place, row in enumerate(rows):
        unclosed = block.text.rfind("(") > block.text.rfind(")")
        unfinished = bool(last) and (bool(_HANGING.search(last)) or unclosed)
        marker = _MARKER.match(row)
        opens = place == 0 or not rows[place - 1]
        # A wrapped line may begin with a score, as "24." or "(0)", which looks like the number of a list.
        in_prose = not listing and last[-1:].isalnum() and _is_full(last, row, width)
        if place in table_rows:
            yield block
            block = Passage(row, statements=table_rows[place], opens_paragraph=opens)
        elif marker and not (re.match(r"\(?\d", row) and (unfinished or in_prose)):
            yield block
            block, listing = Passage(row[marker.end() :], opens_paragraph=opens), True
        elif row and (unfinished or _continues(last, row, width)):
            block = replace(block, text=block.text + (row if re.search(r"[^\W_]-$", last) else f" {row}"))
        else:
            yield block
            block, listing = Passage(row, opens_paragraph=opens), False
        last = "" if row.startswith("#") or place in table_rows else row
    yield block


def _wrapping_width(rows: list[str]) -> float:
    """A line that stops short of this was ended on purpose, as is every line of notes without full stops."""
    longest = max(map(len, rows), default=0)
    broken = [len(row) for row, after in pairwise(rows) if _is_broken(row, after)]
    if not broken or longest < _NARROWEST or not any(row.endswith(".") for row in rows):
        return math.inf
    return max(min(longest, _ALWAYS_FULL), _FULL_SHARE * max(broken))


def _is_broken(row: str, after: str) -> bool:
    """Whether a line plainly goes on in the next."""
    return bool(after) and len(row) >= _NARROWEST / 2 and (_starts_small(after) or bool(_HANGING.search(row)))


def _continues(last: str, row: str, width: float) -> bool:
    heading = (_is_title(last) and last.isupper()) or (last.endswith(":") and not _is_full(last, row, width))
    if not last or heading or not re.search(r"[^\W_]", row) or _opens_apart(last, row, width):
        return False
    return _starts_small(row) or row[0] in "([" or _is_full(last, row, width)


def _starts_small(row: str) -> bool:
    return row[:1].islower() and not _NAME_IN_LOWER_CASE.match(row)


def _opens_apart(last: str, row: str, width: float) -> bool:
    """A label and a colon begin an entry, unless a wrapped sentence happens to break just before them."""
    if not (label := _OPENS_APART.match(row)):
        return False
    mid_sentence = last[-1].islower() and _is_full(last, row, width)
    return label[0] == "|" or not mid_sentence or _is_title(label[0]) or row[label.end() :].lstrip()[:1].isdigit()


def _is_full(last: str, row: str, width: float) -> bool:
    return len(last) + 1 + len(row.partition(" ")[0]) > width


def _is_title(text: str) -> bool:
    return all(word in TITLE_WORDS for word in re.findall(r"[^\W_]+", text.lower()))
