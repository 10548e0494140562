"""A spelled sentence to its terms, the longest match first: words of clinical prose, and numbers with their units.

The names of measures come from the catalogue, and the other words from the TOML files.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from emad.catalogue import MEASURES
from emad.catalogue.measure import Measure, YesNo
from emad.catalogue.structures import CORTEX, IMAGING
from emad.catalogue.variables import VARIABLES
from emad.language.read.claims import PRESENT, Quantity, Setting
from emad.language.read.free.spelling import expanded, read_table, spelled
from emad.language.topics import measures_of
from emad.language.write.phrases import is_result, names, quoted_words

_TERMS, _WORDS = read_table("terms"), read_table("words")
_NEUTRAL_WORDS = {word: group for group, words in _WORDS["neutral"].items() for word in words.split()}
TITLE_WORDS = frozenset(_WORDS["titles"].split())
# To name one of these is to say that the history has it.
HISTORY_FACTS = tuple(row.id for row in VARIABLES.values() if row.group == "history" and isinstance(row.values, YesNo))
CAUSE_FACTS = ("alzheimers", "continuum", "alzheimers_change", "non_alzheimers")
OTHER_DOMAINS = ("language", "visuospatial", "behaviour", "executive")  # of a presentation that is not amnestic
# To name one of these is to say that it is abnormal.
FINDINGS = (
    "A", "T", "N", "uptake", "csf_abeta", "csf_tau", "mri_injury", "csf_injury", "hippocampal_asymmetry", "lesions",
    "white_matter_lesions",
)  # fmt: skip
_PLURALS = [re.escape(spelled(row.plural).split()[-1]) for row in IMAGING.values() if row.paired]
PLURAL = re.compile("|".join([*_PLURALS, r"amygdalas|volumes|structures|tau \w+|taus"]))

# For each spelling: the unit as evidence gives it, and the factor that leads there.
_COMMON_UNITS = {
    r"ml/min(?:/1\.73 ?m2)?": ("mL/min/1.73 m²", 1.0),
    r"ml|mls|cc|cm3|millilit(?:re|er)s?|cubic centimet(?:re|er)s?": ("mL", 1.0),
    r"mm3|μl|ul|microlit(?:re|er)s?|cubic millimet(?:re|er)s?": ("mL", 0.001),
    r"lit(?:re|er)s?": ("mL", 1000.0),
    r"pg/ml|ng/l|picograms per millilit(?:re|er)|nanograms per lit(?:re|er)": ("pg/mL", 1.0),
    r"ng/ml|[μu]g/l": ("pg/mL", 1000.0),
    r"pg/l": ("pg/mL", 0.001),
    r"s|secs?|seconds?": ("s", 1.0),
    r"mins?|minutes?": ("s", 60.0),
    r"points?|pts?|words?|items?|story units?|units?|details?|elements?": ("points", 1.0),
    r"centiloids?(?: units?)?|cl": ("Centiloids", 1.0),
    r"(?:years?|yrs?|y) (?:old|of age)|yo": ("age", 1.0),
    r"years?|yrs?|y": ("years", 1.0),
    r"percentiles?": ("percentile", 1.0),
    r"%": ("%", 1.0),
    r"times": ("times", 1.0),
}
_OTHER_UNITS = {row.unit for row in MEASURES.values()} - {"", "words", *(unit for unit, _ in _COMMON_UNITS.values())}
_UNITS = {re.escape(spelled(unit)): (unit, 1.0) for unit in sorted(_OTHER_UNITS, reverse=True)} | _COMMON_UNITS
_RELATIONS = {
    "≤": r"≤|at or (?:below|under)|at most|no (?:more|higher) than|up to",
    "≥": r"≥|at or (?:above|over)|at least|no (?:less|lower|fewer) than",
    "<": r"<|below|under|beneath|(?:less|lower|fewer|smaller|younger) than|(?:short|shy) of",
    ">": r">|above|over|beyond|exceed(?:s|ed|ing)?|in excess of|(?:more|greater|higher|longer|larger|older) than",
    "about": r"~|≈|about|around|approx(?:imately)?|roughly|nearly|almost|some|circa|ca?|close to|near",
}
_ROLES = {
    "limit": r"limit_",
    "gap": r"gap_",
    "earlier": r"from|previously|formerly|(?:(?:prior|previous|earlier|baseline)(?: score| value| volume)?(?: of)?)",
    "change": r"by",
    "now": r"to|now|at",
}

_NUMBER = re.compile(
    expanded(
        rf"(?:(?P<role>{'|'.join(_ROLES.values())}):? )?(?:(?:just|only|well) )?"
        rf"(?:(?P<relation>{'|'.join(_RELATIONS.values())}) ?(?:the )?)?"
        r"(?P<lead>percentiles? (?:rank )?(?:of |is |was )?|p(?=\d))?(?P<number><NUMBER>)(?::(?P<seconds>\d\d?))?"
        r"(?P<ordinal>st|nd|rd|th)?(?: ?(?:points |words )?(?:/|out of|of)(?: a possible| a maximum of| the)? ?"
        rf"(?P<top>\d+)\b(?!\.\d))?(?: ?(?P<unit>{'|'.join(f'(?:{unit})(?![a-z_/])' for unit in _UNITS)}))?"
        r"(?P<tail> or (?:lower|less|below|higher|more|above))?(?P<rate> ?per_year)?"
        r"(?P<then> (?:previously|before|last year|last time|1 year (?:ago|earlier)|at baseline"
        r"|(?:at|on) the (?:last|previous|prior|earlier) \w+))?(?!\w|\.\d)"
    )
)

_WORD = re.compile(r"\w+|\S")
_ENDINGS = {"s": "", "es": "", "ed": "", "d": "", "ing": "", "ly": "", "ies": "y", "ied": "y", "ally": ""}
_ENDINGS_OF_E = ("ing", "y")  # "giving", "notably"
_PATTERN_OF_UPTAKE = "(?:(?:reduced|decreased) (?:uptake in the )?)?{}(?: (?:hypo)?metabolism| pattern| uptake)?"
_FOUND_IN_A_LOBE = ("foreign", "uptake", "A", "T", "lesions", "microbleeds", *measures_of("pet"))
_OF_VOLUME = re.compile(r"atroph|volum|percentile|\bml\b")
_UNIT_SUBJECTS = {"age": "age", "Centiloids": "amyloid_pet_centiloid"}


@dataclass(frozen=True)
class Term:
    kind: str  # a table of terms.toml, "number" or "unknown"
    meaning: str
    text: str = ""
    negated: bool = False
    quantity: Quantity | None = None
    value: str = ""  # for a quality that is one of a result's own words, such as "occipital"
    setting: Setting = PRESENT


def has_kind(terms: Iterable[Term], *kinds: str) -> bool:
    return any(term.kind in kinds for term in terms)


def has_meaning(terms: Iterable[Term], *meanings: str) -> bool:
    return any(term.meaning in meanings for term in terms)


def has_word(terms: Iterable[Term], *words: str) -> bool:
    return any(term.text in words for term in terms)


def terms(text: str, own_names: Mapping[str, str]) -> Iterator[Term]:
    """`own_names` gives the spelled name of each marker that a cut-off file added."""
    found = list(_terms(text, own_names))
    names_a_place = has_meaning(found, *_FOUND_IN_A_LOBE) and not _OF_VOLUME.search(text)
    for term in found:  # in "uptake is reduced in the parietal lobes", nothing is said of their volume
        is_place = names_a_place and term.kind == "subject" and term.meaning in CORTEX
        yield replace(term, meaning="foreign") if is_place else term


def _terms(text: str, own_names: Mapping[str, str]) -> Iterator[Term]:
    own = [(f"subject:{name}", _whole(re.escape(words))) for name, words in own_names.items()]
    own += [(f"value:{word}", pattern) for row, word, pattern in _result_words() if row.search(text)]
    place = 0
    while word := _WORD.search(text, place):
        found = [(key, match) for key, pattern in own if (match := pattern.match(text, word.start()))]
        key, match = max([*found, *_matches(text, word.start())], key=lambda pair: pair[1].end(), default=("", word))
        place = match.end()
        if key == "number":
            yield from _number(match)
        elif key.startswith("value:"):
            yield Term("quality", "is", match[0], value=key.removeprefix("value:"))
        elif key:
            for kind, meaning in (part.split(":") for part in key.split()):
                yield Term(kind, meaning.removeprefix("!"), match[0], negated=meaning.startswith("!"))
        else:
            group = _neutral_group(word[0])
            yield Term("neutral" if group else "unknown", group, word[0])


def _matches(text: str, place: int) -> Iterator[tuple[str, re.Match[str]]]:
    for key, any_pattern, patterns in _vocabulary():
        if any_pattern.match(text, place):
            yield from ((key, match) for pattern in patterns if (match := _whole(pattern).match(text, place)))
    if number := _NUMBER.match(text, place):
        yield "number", number


@cache
def _vocabulary() -> list[tuple[str, re.Pattern[str], list[str]]]:
    """The "kind:meaning" of one or more terms, and the patterns that say them, as one and apart.

    Of two matches that are as long, the first wins.
    """
    entries = []
    for kind, table in _TERMS.items():
        if kind == "subject":
            for row in MEASURES.values():
                entries.append((f"{'fact' if row.id in HISTORY_FACTS else 'subject'}:{row.id}", _patterns_of(row)))
        if kind != "parts":
            for key, patterns in table.items():
                entries.append((key if kind == "several" else f"{kind}:{key}", [expanded(each) for each in patterns]))
    return [(key, _whole("|".join(patterns)), patterns) for key, patterns in entries if patterns]


def _patterns_of(row: Measure) -> list[str]:
    """Its names in prose and, for a result or a feature of the history, as emad's sentences and tables name it."""
    own = [*names(row), row.name] if is_result(row) or row.id in HISTORY_FACTS else []
    return [*row.prose, *dict.fromkeys(re.escape(spelled(name)) for name in own)]


@cache
def _result_words() -> list[tuple[re.Pattern[str], str, re.Pattern[str]]]:
    """The names of a result, one of its words, and that word's pattern. It is a value only beside the result."""
    return [
        (_whole("|".join(_patterns_of(row))), word, _whole(_PATTERN_OF_UPTAKE.format(re.escape(spelled(word)))))
        for row in MEASURES.values()
        for word in quoted_words(row)
    ]


@cache
def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})(?:(?<!\w)|(?!\w))")


def _number(match: re.Match[str]) -> Iterator[Term]:
    number = _quantity(match)
    if number.unit in _UNIT_SUBJECTS and number.role != "limit":
        yield Term("subject", _UNIT_SUBJECTS[number.unit], match[0])
    yield Term("number", "", match[0], quantity=number)
    if number.rate or match["then"] or number.role == "earlier":
        yield Term("time", "earlier", match[0])


def _quantity(match: re.Match[str]) -> Quantity:
    """What a match of `_NUMBER` says."""
    unit, factor = next((unit for key, unit in _UNITS.items() if re.fullmatch(key, match["unit"] or "")), ("", 1.0))
    digits, relation, role = match["number"], _named(_RELATIONS, match["relation"]), _named(_ROLES, match["role"])
    if match["seconds"]:
        digits, unit, factor = f"{60 * float(digits) + int(match['seconds']):g}", "s", 1.0
    if match["ordinal"] or match["lead"]:
        unit = "percentile"
    if match["tail"]:
        relation = "≤" if re.search("lower|less|below", match["tail"]) else "≥"
    if match["then"] and match["role"] in (None, "at") and match["unit"] != "%":
        role = "earlier"
    top = float(match["top"]) if match["top"] else None
    return Quantity(digits, unit, factor, relation, role, top, bool(match["rate"]))


def _named(table: dict[str, str], words: str | None) -> str:
    return next((name for name, pattern in table.items() if re.fullmatch(pattern, words or "")), "")


def _neutral_group(word: str) -> str:
    stems = [word.removesuffix(ending) + restored for ending, restored in _ENDINGS.items() if word.endswith(ending)]
    stems += [word.removesuffix(ending) + "e" for ending in _ENDINGS_OF_E if word.endswith(ending)]
    stems += [stem[:-1] for stem in stems if stem[-2:] == stem[-1:] * 2]  # "referring"
    candidates = [word, *(stem for stem in stems if len(stem) > 2)]
    return next((_NEUTRAL_WORDS[each] for each in candidates if each in _NEUTRAL_WORDS), "")
