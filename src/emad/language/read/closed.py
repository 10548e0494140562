"""The closed reader: it reads the few words and sentence shapes that the shipped decoder writes, and no others.

A sentence is read whole or not at all.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from emad.catalogue import MEASURES
from emad.catalogue.measure import SIDES
from emad.clinical.items import is_users_own
from emad.core.evidence import Evidence, Items
from emad.language.read.claims import Claim, Predicate, Quantity, Reading
from emad.language.topics import ABILITIES, subject_of
from emad.language.write.conclusions import recognised
from emad.language.write.phrases import is_paired, is_result, names, quoted_words

Kind = Literal[
    "subject", "side", "predicate", "negation", "number", "percentile", "word", "sex", "lead",
    "verb", "and", "stop", "(", ")", "filler", "unknown"
]  # fmt: skip
_NUMBER = r"(?P<bound>[<>])?(?P<digits>[-+]?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_VALUE = re.compile(rf"{_NUMBER} ?(?P<unit>.*)")
_PERCENTILE = re.compile(r"percentile (?P<digits>\S+)(?: or (?P<beyond>\w+))?")
_SEXES = {"woman": "female", "man": "male"}


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(re.escape(text.lower()) for text in sorted(texts, key=len, reverse=True))


# The longest name comes first, so that "CDR-SB" is not read as "CDR".
_NAMES = sorted(
    ((name, row.id) for row in MEASURES.values() if is_result(row) for name in names(row)),
    key=lambda pair: -len(pair[0]),
)
_SUBJECTS = [
    *((measure, _any_of([name])) for name, measure in _NAMES),
    ("age", r"aged?"),
    ("education_years", r"of (?:education|schooling)"),
    ("testing", r"cognitive testing"),
    ("A", r"amyloid status"),
]
_PREDICATES = {
    "unrated": r"not rated|(?:left )?unrated",
    "over_cutoff": r"above (?:its cut-off|their cut-offs)",
    "normal": r"normal|negative|within normal limits|in the normal range",
    "abnormal": r"abnormal|positive|impair(?:ed|ment)|in the impaired range|outside the normal range",
    "low": r"reduced|low|below the normal range",
    "high": r"raised|elevated|enlarged|dilated",
    "borderline": r"borderline",
}
# An opening phrase, by the group of evidence that the whole sentence must then be about.
_LEADS = {
    "imaging": r"on mri|on the scan|beyond that|elsewhere",
    "function": r"on clinical rating|clinically",
}
_UNITS = {row.unit for row in MEASURES.values()} - {"", "%"}
_UNIT = rf"(?:%| (?:{_any_of({*_UNITS, *(unit.removesuffix('s') or unit for unit in _UNITS)})}))"
_GRAMMAR: list[tuple[Kind, str]] = [
    ("percentile", r"percentile \d+(?:\.\d+)?(?: or (?:lower|higher))?"),
    ("number", rf"[<>]?[-+]?\d+(?:\.\d+)?(?:e[-+]\d+)?(?:{_UNIT})?"),
    ("word", _any_of(word for row in MEASURES.values() for word in quoted_words(row))),
    ("side", r"left|right|both"),
    ("negation", r"not?"),
    ("sex", r"woman|man"),
    ("filler", r"this is a|the report concerns a"),
    ("verb", r"is|are|shows"),
    ("and", r",|and"),
    ("stop", r"[.:;]|whereas|while|so|with"),
    ("(", r"\("),
    (")", r"\)"),
    ("filler", r"the|score|person"),
]


_ENTRIES: list[tuple[Kind, str | None, str]] = [
    *(("subject", name, pattern) for name, pattern in _SUBJECTS),
    *(("predicate", name, pattern) for name, pattern in _PREDICATES.items()),
    *(("lead", name, pattern) for name, pattern in _LEADS.items()),
    *((kind, None, pattern) for kind, pattern in _GRAMMAR),
    ("unknown", None, r"\w+|\S"),
]
# The first entry that matches is taken. A term may not end inside a word.
_TERMS = re.compile("|".join(rf"({pattern})(?:(?<!\w)|(?!\w))" for _, _, pattern in _ENTRIES))


@dataclass(frozen=True)
class Term:
    kind: Kind
    meaning: str


class _UnreadableError(ValueError):
    """A sentence whose terms do not bind into claims."""


@dataclass
class _Mention:
    """A subject, with what the sentence has said of it so far."""

    subject: str
    side: str | None = None
    predicate: Predicate | None = None
    values: list[tuple[str | None, Term]] = field(default_factory=list)  # each with the side that it is given for


def read_closed(sentence: str, items: Items) -> Reading:
    if claim := read_set_wording(sentence, items):
        return Reading((claim,))
    words = list(_terms(sentence))
    try:
        _check_joints(words)
        mentions = _mentions(words)
        _check_repeats(mentions)
        _check_lead(words, mentions)
        return Reading(tuple(claim for mention in mentions for claim in _claims(mention)))
    except _UnreadableError as error:
        return Reading(unread=(str(error),))


def read_set_wording(sentence: str, items: Items) -> Claim | None:
    """A sentence that every reader knows whole: a conclusion of the criteria, or the one on a user's own marker."""
    if conclusion := recognised(sentence):
        return Claim(conclusion.topic, conclusion=conclusion, wording=sentence)
    own_markers = (_own_marker(sentence, item) for item in items.values() if is_users_own(item))
    return next(filter(None, own_markers), None)


def _own_marker(sentence: str, item: Evidence) -> Claim | None:
    """Its name and its unit can be any words."""
    unit = item.value_text.removeprefix(item.bound or "").lstrip("-+.e0123456789")
    value = rf"{_NUMBER}{re.escape(unit)}"
    pattern = rf"{re.escape(item.name)} \({value}\) is (?P<status>normal|borderline|abnormal|not rated)\."
    if not (match := re.fullmatch(pattern, sentence)):
        return None
    said = Predicate("rated", negated=True) if match["status"] == "not rated" else Predicate(match["status"])
    number = Quantity(match["digits"], item.unit, relation=match["bound"] or "")
    return Claim(subject_of(item), predicates=(said,), numbers=(number,))


def _terms(sentence: str) -> Iterator[Term]:
    for match in _TERMS.finditer(sentence.lower()):
        kind, meaning, _ = _ENTRIES[(match.lastindex or 0) - 1]
        yield Term(kind, meaning or match[0])


def _mentions(words: Sequence[Term]) -> list[_Mention]:
    """A predicate applies to the subjects listed before it, back to the previous predicate or the clause's start."""
    found: list[_Mention] = []
    waiting: list[_Mention] = []
    side, negated, has_verb = None, False, False
    joint = ""  # the last comma or "and"
    stream = iter(words)
    for term in stream:
        match term.kind:
            case "unknown" | ")":
                raise _UnreadableError(f"{term.meaning!r} is not understood")
            case "side" if side is None:
                side = term.meaning
            case "subject" if not has_verb:
                waiting.append(_Mention(term.meaning, side))
                found.append(waiting[-1])
                side = None
            case "(" if waiting and not has_verb:
                waiting[-1].values += _bracketed(stream)
            case "number" if waiting and waiting[-1].subject == "age" and not waiting[-1].values:
                waiting.pop().values.append((None, term))
            case "number" if next(stream, None) == Term("subject", "education_years"):
                found.append(_Mention("education_years", values=[(None, term)]))
            case "sex":
                found.append(_Mention("sex", predicate=Predicate("is", value=_SEXES[term.meaning])))
            case "verb" if term.meaning == "is" and len(waiting) > 1 and joint == ",":
                raise _UnreadableError("it is incomplete")
            case "verb" if waiting and not has_verb:
                has_verb = True
            case "negation" if has_verb and not negated:
                negated = True
            case "predicate" if has_verb and not (negated and term.meaning == "unrated"):
                said = Predicate("rated", True) if term.meaning == "unrated" else Predicate(term.meaning, negated)
                for mention in waiting:
                    mention.predicate = said
                waiting, negated, has_verb = [], False, False
            case "stop" if not waiting and side is None:
                pass
            case "and" if not has_verb and side is None:
                joint = term.meaning
            case "filler" | "lead" if not has_verb and side is None:
                pass
            case _:
                raise _UnreadableError(f"{term.meaning!r} is out of place")
    if waiting or side or not found:
        raise _UnreadableError("it is incomplete")
    return found


def _bracketed(stream: Iterator[Term]) -> list[tuple[str | None, Term]]:
    values: list[tuple[str | None, Term]] = []
    side = None
    for term in stream:
        if term.kind == ")" and values:
            return values
        if term.kind == "side":
            side = term.meaning
        elif term.kind in ("number", "percentile", "word"):
            values.append((side, term))
        elif term.meaning not in (",", ";"):
            break
    raise _UnreadableError("its brackets hold something other than values")


def _check_joints(words: Sequence[Term]) -> None:
    """Two joining words meet only as a comma and a conjunction, and the one full stop comes last."""
    for first, second in pairwise([Term("stop", ""), *words]):
        are_joints = {first.kind, second.kind} <= {"and", "stop"}
        is_conjunction = first.meaning == "," and second.meaning.isalpha()
        if first == second or first.meaning == "." or (are_joints and not is_conjunction):
            raise _UnreadableError(f"{second.meaning!r} is out of place")
    if not words or words[-1].meaning != ".":
        raise _UnreadableError("it is incomplete")


def _check_repeats(mentions: Sequence[_Mention]) -> None:
    named = [(each.subject, side) for each in mentions for side in (SIDES if each.side == "both" else [each.side])]
    quoted = [(each.subject, each.side, side, term.kind) for each in mentions for side, term in each.values]
    if len(set(named)) < len(named) or len(set(quoted)) < len(quoted):
        raise _UnreadableError("it repeats itself")


def _check_lead(words: Sequence[Term], mentions: Sequence[_Mention]) -> None:
    """An opening such as "On MRI" covers the whole sentence."""
    groups = {MEASURES[each.subject].group for each in mentions if each.subject in MEASURES}
    if any(term.kind == "lead" and groups != {term.meaning} for term in words):
        raise _UnreadableError("its opening does not fit what it reports")


def _claims(mention: _Mention) -> Iterator[Claim]:
    """A claim for each side, where the sides are given values of their own."""
    if mention.side and not is_paired(mention.subject):
        raise _UnreadableError(f"{mention.subject} has no sides")
    if mention.subject not in MEASURES and mention.values:
        raise _UnreadableError(f"{mention.subject} has no value")
    if mention.subject in ABILITIES and mention.predicate and mention.predicate.meaning == "low":
        raise _UnreadableError(f"a low {mention.subject} may be a low score or a poor performance")
    sides = SIDES if mention.side == "both" else (mention.side,)
    if any((side or mention.side) not in sides for side, _ in mention.values):
        raise _UnreadableError("a value is not given for a side that it speaks of")
    words = [_word(term, mention) for _, term in mention.values if term.kind == "word"]
    numbers = [(side, _quantity(term, mention)) for side, term in mention.values if term.kind != "word"]
    predicates = (*words, mention.predicate) if mention.predicate else tuple(words)
    whole = Claim(mention.subject, mention.side, predicates, plural=is_paired(mention.subject) and not mention.side)
    if mention.side != "both":
        yield replace(whole, numbers=tuple(number for _, number in numbers))
        return
    yield whole
    for side in SIDES if numbers else ():
        yield replace(whole, side=side, numbers=tuple(number for given_for, number in numbers if given_for == side))


def _word(term: Term, mention: _Mention) -> Predicate:
    for word in quoted_words(MEASURES[mention.subject]):
        if word.lower() == term.meaning:
            return Predicate("is", value=word)
    raise _UnreadableError(f"{term.meaning!r} is no value of {mention.subject}")


def _quantity(term: Term, mention: _Mention) -> Quantity:
    """A value is read only with its subject's own unit."""
    if match := _PERCENTILE.fullmatch(term.meaning):
        return Quantity(match["digits"], "percentile", relation={"lower": "≤", "higher": "≥"}.get(match["beyond"], ""))
    unit = MEASURES[mention.subject].unit
    if match := _VALUE.fullmatch(term.meaning):
        is_singular = abs(float(match["digits"])) == 1 and match["unit"] == (unit.lower().removesuffix("s") or unit)
        if is_singular or match["unit"] == unit.lower():
            return Quantity(match["digits"], unit, relation=match["bound"] or "")
    raise _UnreadableError(f"{term.meaning!r} is not in the unit of {mention.subject}")
