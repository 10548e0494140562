"""The patterns of cues.toml: cue words, headings, and the substitutions that rewrite a letter's text."""

import re
import tomllib
from pathlib import Path

from emad.language.read.free.terms import Term

_TABLES = tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))
_CUES, HEADINGS = (
    {name: re.compile(pattern) for name, pattern in _TABLES[table].items()} for table in ("cues", "headings")
)
_SUBSTITUTIONS = {
    name: [(re.compile(old), new) for old, new in pairs] for name, pairs in _TABLES["substitutions"].items()
}


def is_cue(term: Term, *cues: str) -> bool:
    return any(_CUES[cue].fullmatch(term.text) for cue in cues)


def has_cue(terms: list[Term], *cues: str) -> bool:
    return any(is_cue(term, *cues) for term in terms)


def substituted(text: str, table: str) -> str:
    for old, new in _SUBSTITUTIONS[table]:
        text = " ".join(old.sub(new, text).split())
    return text
