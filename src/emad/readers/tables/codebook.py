"""Reading a BIDS sidecar or a REDCap data dictionary, and using it to check a column's unit and decode its cells."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emad.catalogue.measure import Choice, Text, YesNo
from emad.catalogue.variables import POINTS, UNIT_WORDS, VARIABLES
from emad.core.errors import ClinicalError
from emad.core.files import StrPath
from emad.readers.tables.cell_values import MissingCode, is_missing, parse_value
from emad.readers.tables.column_names import Column, name_column
from emad.readers.tables.notation import CONCENTRATION, Notation, conversion, plain_number
from emad.readers.tables.sheets import decoded, squash, tidy
from emad.readers.tables.study_tables import read_columns

# The name, type and choices of a field, as REDCap's own pages and its API head them.
_DICTIONARY_HEADERS = (
    ("variablefieldname", "fieldtype", "choicescalculationsorsliderlabels"),
    ("fieldname", "fieldtype", "selectchoicesorcalculations"),
)
GRADES = ("cdr", "mta_left", "mta_right", "fazekas")  # scales of so few steps that a form offers them as options
_AFTER_A_UNIT = "(old|of(education|schooling)|units?|scale)?"  # as in "years old"
_OTHER_SCALE = re.compile(
    r"%|/ ?[md]?l\b|^(m?s|min)$|\b(([zt]|sd|log)(score|\b)|percent|scaled|standard|norm|adjust|suvr)"
    r"|\b(sec|second|minute|day|month|year)s?\b"
)
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
_STATED = re.compile(rf"(?P<name>.*?)[ =:]*(?P<number>{_NUMBER}) ?(?P<unit>[a-z]*)")
_NUMBERED = re.compile(rf"(?P<number>{_NUMBER})[ ,=:.)-]+(?P<words>[^\W\d].*)")  # "0.5 Questionable", "1 = Male"
_NO_ANSWER = re.compile(
    r"(item )?not (administered|applicable|asked)|no (information|data|answer)"
    r"|don.?t know|prefer not.*|refused|declined"
)
_CDR_WORDS = {
    "very mild|questionable": 0.5,
    r"\bmild(?! cognitive)": 1.0,
    "moderate": 2.0,
    "severe": 3.0,
    r"^(no|none|normal|healthy|absent|cognitively normal|unimpaired)\b": 0.0,
}


@dataclass(frozen=True)
class Description:
    unit: str = ""
    levels: Mapping[float | str, str] = field(default_factory=dict)  # by code
    computed_from: tuple[str, ...] = ()  # the columns in its formula

    def meaning(self, text: str) -> str:
        return self.levels.get(code_of(text), text)

    def has_label(self, text: str) -> bool:
        """Whether a cell is one of the labels and none of the codes, so that its column needs no decoding."""
        return text in self.levels.values() and code_of(text) not in self.levels


Codebook = Mapping[str, Description]  # by squashed column name


def code_of(text: str) -> float | str:
    """By which 1.0 is 1, and UNK is unk."""
    return text.lower() if (number := plain_number(text)) is None else number


def read_sidecars(paths: Iterable[Path]) -> Codebook:
    """A later one overrides an earlier, column by column."""
    described: dict[str, Description] = {}
    for sidecar in filter(Path.is_file, paths):
        try:
            columns = json.loads(decoded(sidecar.read_bytes())).items()
            described |= {squash(name): _description(each) for name, each in columns if isinstance(each, dict)}
        except (ValueError, AttributeError, ClinicalError):
            raise ClinicalError(f"{sidecar} is not a JSON description of columns. Mend or remove it.") from None
    return described


def _description(entry: Mapping[str, Any]) -> Description:
    unit = tidy(str(entry.get("Units") or ""))
    levels = {
        code_of(tidy(key)): tidy(str(level.get("Description", key) if isinstance(level, dict) else level))
        for key, level in entry.get("Levels", {}).items()
    }
    return Description("" if is_missing(unit) else unit, levels)


def read_dictionary(place: StrPath | None) -> Codebook:
    """REDCap's data dictionary, in which a field's choices read "1, Male | 2, Female"."""
    if place is None:
        return {}
    path = Path(place)
    table = read_columns(path, {key for keys in _DICTIONARY_HEADERS for key in keys})
    keys = next((keys for keys in _DICTIONARY_HEADERS if table.names.keys() >= set(keys)), None)
    if keys is None:
        raise ClinicalError(f"{path.name} is not a REDCap data dictionary. Download that from the Dictionary page.")
    described = {}
    for row in table.rows.values():
        name, kind, choices = (tidy(str(row[key])) for key in keys)
        options = (option.partition(",") for option in choices.split("|") if choices and kind.lower() != "calc")
        levels = {code_of(code.strip()): label.strip() for code, _, label in options}
        described[squash(name)] = Description("", levels, tuple(map(squash, re.findall(r"\[(\w+)]", choices))))
    return described


def unit_doubt(variable: str, column: str, unit: str) -> str:
    """Why a column cannot be read in the unit that its sidecar gives."""
    if not unit or variable not in VARIABLES or isinstance(VARIABLES[variable].values, Choice | Text):
        return ""
    own = VARIABLES[variable].unit
    if not CONCENTRATION.fullmatch(own):
        is_other = _OTHER_SCALE.search(unit.lower()) if own in ("", "points", "words") else not _is_unit(own, unit)
        return f"its sidecar gives it in {unit}, which is not the unit or scale of {variable}" if is_other else ""
    if conversion(unit, own) is None:
        return f"its sidecar gives it in {unit}, which cannot be converted to {own}"
    named = name_column(column, {}).unit
    return f"its sidecar gives it in {unit}, and its name in {named}" if named and conversion(unit, named) != 1 else ""


def _is_unit(own: str, unit: str) -> bool:
    return re.fullmatch(f"({UNIT_WORDS.get(own, POINTS)}){_AFTER_A_UNIT}", squash(unit)) is not None


def decoded_cell(variable: str, description: Description, text: str) -> object:
    """What an option's code or its whole label stands for."""
    level = description.meaning(text)
    words = _words(level).lower()
    if words != "none" and (is_missing(words) or _NO_ANSWER.fullmatch(words)):
        raise MissingCode("is a code for a missing value")
    match VARIABLES[variable].values:
        case YesNo():
            return _yes_or_no(words, text, description)
        case Choice() | Text():
            return _named(variable, level, text)
    return _number(variable, description.levels, text)


def _words(level: str) -> str:
    """Without the number that a label may begin with."""
    return match["words"] if (match := _NUMBERED.fullmatch(level)) else level


def _named(variable: str, level: str, text: str) -> str:
    """The level's words, unless they only describe a code that is plain itself, as "female participant" does F."""
    for candidate in (level, _words(level), text):
        with suppress(ValueError):
            parse_value(candidate, Column(variable, variable), Notation(), {})
            return candidate
    return level


def _yes_or_no(words: str, text: str, description: Description) -> str:
    if text.lower() in ("y", "n", "yes", "no", "true", "false") or "?" in text:
        return text
    if re.match(r"(no|not present|none|false|absent|negative|without)\b", words):
        return "no"
    if re.match(r"(yes|true|present|positive)\b", words):
        return "yes"
    is_binary = 0 in description.levels and 2 not in description.levels  # otherwise the code 1 need not be yes
    return text if is_binary else words


def _number(variable: str, levels: Mapping[float | str, str], text: str) -> object:
    """The levels of a column of numbers may describe its true values, stand for others, or number groups."""
    code, numbers = code_of(text), {code for code in levels if isinstance(code, float)}
    whole = all(number.is_integer() for number in numbers)  # nobody numbers groups in halves
    stated = {each: _stated(variable, level.lower(), by_words=whole) for each, level in levels.items()}
    if isinstance(code, str):
        return text if (value := _stated(variable, levels.get(code, text).lower(), by_words=True)) is None else value
    if stated.get(code) is not None:
        return stated[code]
    # Groups are numbered one after another, below 10. Codes from 77 up are those for missing values.
    counted = any(0 <= each < 10 and stated[each] is None and {each - 1, each + 1} & numbers for each in numbers)
    is_graded = variable in GRADES and variable != "cdr" and 0 in numbers  # its codes are the grades themselves
    is_grouped = whole and counted and not is_graded and not any(10 <= each < 77 for each in numbers)
    if is_grouped or any(stated[each] not in (None, each) for each in numbers) or _excludes(levels.get(code, ""), code):
        meaning = f'for "{levels[code][:60]}"' if code in levels else "that is not listed"
        raise ValueError(f"is a code {meaning}, and not the value itself")
    return code


def _stated(variable: str, level: str, by_words: bool) -> float | None:
    """Of a level such as "0.5", "CDR 0.5", "16 years", "2 Moderate" or "very mild (CDR = 0.5)"."""
    numbered = _NUMBERED.fullmatch(level) if variable in GRADES else None
    grades = _CDR_WORDS if variable == "cdr" else {}
    named = next((grade for words, grade in grades.items() if re.search(words, _words(level))), None)
    if numbered:  # in "1 = Normal" the number is a code
        number = float(numbered["number"])
        return number if named in (None, number) or not number.is_integer() else None
    for part in re.split(r"[();]|, | - ", level):
        match = _STATED.fullmatch(part.strip())
        if match is None or (match["unit"] and not _is_unit(VARIABLES[variable].unit, match["unit"])):
            continue
        if not match["name"] or (match["name"][-1].isalpha() and name_column(match["name"], {}).variable == variable):
            return float(match["number"])
    return named if by_words else None


def _excludes(level: str, code: float) -> bool:
    """Whether the level is a range, such as "24-30", that the code lies outside."""
    match = re.search(rf"({_NUMBER}) ?(?:[-\u2013]|to) ?(\d+(?:\.\d+)?)", level)
    return match is not None and not float(match[1]) <= code <= float(match[2])
