"""One spelling for each sign, abbreviation and number, and the loading of the free reader's TOML vocabulary."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from emad.readers.tables.sheets import tidy


@cache
def read_table(name: str) -> dict[str, Any]:
    """One of the TOML files beside this one."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


_PARTS: dict[str, str] = read_table("terms")["parts"]


def expanded(pattern: str) -> str:
    """A pattern with each <PART> written out."""
    return re.sub(r"<([A-Z_]+)>", lambda match: f"(?:{expanded(_PARTS[match[1]])})", pattern)


_SIGNS, _FIGURES = (
    [(re.compile(expanded(old)), new) for old, new in read_table("spelling")[name]] for name in ("signs", "figures")
)
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_SMALL_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_CARDINALS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())} | _TENS
_ORDINALS = {re.sub("y$", "ie", word) + "th": value for word, value in _CARDINALS.items() if value > 12}
_ORDINALS |= {word: value for value, word in enumerate(_SMALL_ORDINALS.split())}

_WORD = rf"(?:{'|'.join(_CARDINALS)})\b"
_PAIR = rf"(?:(?:{'|'.join(_TENS)}) )?{_WORD}"
_WHOLE = rf"(?:(?:a|{_PAIR}) (?:hundred|thousand)\b(?: (?:and )?(?={_WORD}))?)+(?:{_PAIR})?|{_PAIR}"
_CARDINAL = re.compile(rf"\b({_WHOLE})(?: point((?: {_WORD})+))?( and a half)?")
_ORDINAL = re.compile(rf"\b(?:({'|'.join(_TENS)}) )?({'|'.join(_ORDINALS)})\b(?! (?:cause|pathology))")
_PRONOUN_ONE = re.compile(
    r"(?:(?<=left |this )|(?<=right |other ))one\b|\bone(?= (?:side|of(?! \d)|hippo|would|might|can|that))"
)
_FROM_THE_TOP = re.compile(expanded(r"\b(?:top|highest) (\d+) ?%|\bsmaller than (?:in |that of )?(\d+) ?% of <PEERS>"))


def spelled(sentence: str) -> str:
    text = _substituted(tidy(sentence.replace("—", " - ")).lower(), _SIGNS)
    if "percentile" in text:
        text = _ORDINAL.sub(lambda match: f"{_TENS.get(match[1], 0) + _ORDINALS[match[2]]}th", text)
    text = _CARDINAL.sub(_digits, _PRONOUN_ONE.sub("one_", text))
    return _substituted(_FROM_THE_TOP.sub(_percentile, text), _FIGURES).strip()


def _substituted(text: str, respellings: list[tuple[re.Pattern[str], str]]) -> str:
    for old, new in respellings:
        text = old.sub(new, text)
    return text


def _percentile(match: re.Match[str]) -> str:
    return f"at {'least' if match[1] else 'most'} {100 - int(match[1] or match[2])}th percentile"


def _digits(match: re.Match[str]) -> str:
    thousands, rest = 0, 0
    for word in match[1].split():
        if word == "thousand":
            thousands, rest = max(rest, 1) * 1000, 0
        else:
            rest = max(rest, 1) * 100 if word == "hundred" else rest + _CARDINALS.get(word, 0)
    decimals = "5" if match[3] else "".join(str(_CARDINALS[word]) for word in (match[2] or "").split())
    return f"{thousands + rest}.{decimals}".rstrip(".")
