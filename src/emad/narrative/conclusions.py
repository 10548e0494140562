"""The wordings of the criteria's conclusions, for writing them and for recognising them."""

import re
import tomllib
from pathlib import Path

import numpy as np

WORDINGS: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_CHOICE = re.compile(r"\[(.*?)\]")


def chosen(template: str, random: np.random.Generator | None, option: int = 0) -> str:
    """One wording of a template with [a|b] choices; with no generator, that `option` of each."""

    def pick(match: re.Match[str]) -> str:
        options = match[1].split("|")
        return options[option if random is None else random.integers(len(options))]

    return _CHOICE.sub(pick, template)


def _every_wording(template: str) -> list[str]:
    if not (match := _CHOICE.search(template)):
        return [template]
    before, after = template[: match.start()], template[match.end() :]
    return [text for option in match[1].split("|") for text in _every_wording(before + option + after)]


def _pattern(text: str) -> str:
    return re.escape(text).replace(re.escape("{apoe}"), "ε[234]/ε[234]")


_PATTERNS = {key: re.compile("|".join(map(_pattern, _every_wording(text)))) for key, text in WORDINGS.items()}


def recognised(sentence: str) -> str | None:
    """The key of the conclusion that a sentence words, if it words one."""
    return next((key for key, pattern in _PATTERNS.items() if pattern.fullmatch(sentence)), None)
