"""The templates that name a result and say how it is rated, and the filling of their choices and values.

In a template, [a|b] is a choice of words, and `{mmse}` or `{hippocampus_left.percentile}` stands for a value. The
decoder also writes values so, since a small one miscopies digits.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from emad.catalogue import MEASURES
from emad.catalogue.measure import Choice, Measure, Text, Variable
from emad.catalogue.structures import IMAGING, STRUCTURES
from emad.catalogue.variables import SCREENING_TESTS
from emad.clinical.change import RAPID_LOSS
from emad.clinical.items import is_users_own
from emad.core.evidence import Evidence, Items

_CHOICE = re.compile(r"\[([^\[\]]*\|[^\[\]]*)\]")
_REFERENCE = re.compile(r"\{([a-z0-9_]+)(\.percentile)?\}")

_PLAIN_WORDS = ("yes", "positive", "negative", "borderline", "normal", "abnormal")  # the predicate already says these
ANSWERS = {  # a history item whose answer is part of its name
    ("decline", "yes"): "cognitive decline",
    ("amnestic", "yes"): "an amnestic presentation",
    ("amnestic", "no"): "a non-amnestic presentation",
    ("presentation", "memory"): "an amnestic presentation",
    ("presentation", "language"): "a language presentation",
    ("presentation", "visuospatial"): "a visuospatial presentation",
    ("presentation", "behaviour"): "a behavioural presentation",
    ("presentation", "executive"): "an executive presentation",
    **{("onset", word): f"a {word} onset" for word in ("gradual", "subacute", "sudden")},
}


def chosen(template: str) -> str:
    """Its plain wording, which is the first of each choice."""
    return _CHOICE.sub(lambda match: match[1].partition("|")[0], template)


def every_wording(template: str) -> list[str]:
    if not (match := _CHOICE.search(template)):
        return [template]
    before, after = template[: match.start()], template[match.end() :]
    return [text for option in match[1].split("|") for text in every_wording(before + option + after)]


def filled(text: str, items: Items) -> str:
    """A reference to what the evidence does not hold stays as it is, and then fails the check."""

    def value(match: re.Match[str]) -> str:
        item = items.get(match[1])
        return (item and (item.percentile_text if match[2] else item.value_text)) or match[0]

    return _REFERENCE.sub(value, text)


def names(row: Measure) -> list[str]:
    """Each way in which a sentence of emad's names a measure, without its article."""
    plural = [IMAGING[row.id].plural] if is_paired(row.id) else []
    return [text.removeprefix("the ") for text in every_wording(row.phrase or row.name)] + plural


def is_paired(measure: str) -> bool:
    return measure in IMAGING and IMAGING[measure].paired


def is_result(row: Measure) -> bool:
    """Whether a sentence can call it normal or abnormal, as it cannot the person, the history or an assay's name."""
    if row.group in ("person", "history", "genetics"):
        return False
    values = row.values if isinstance(row, Variable) else None
    if isinstance(values, Choice):
        return bool(values.normal or values.abnormal)
    return not isinstance(values, Text)


def quoted_words(row: Measure) -> list[str]:
    """The words that a sentence quotes as a result's value, as in "FDG PET (occipital) is abnormal"."""
    if isinstance(row, Variable) and isinstance(row.values, Choice) and is_result(row):
        return [word for word in row.values.words if word not in (*_PLAIN_WORDS, "no")]
    return []


def subject(item: Evidence) -> str:
    """For a change, the thing that changed."""
    if is_users_own(item):
        return item.name
    if (item.id, item.value) in ANSWERS:
        return ANSWERS[item.id, str(item.value)]
    row = MEASURES[item.measure]
    if not is_paired(row.id):
        return row.phrase or row.name
    return f"the {item.side} {row.phrase or row.name}" if item.side else f"the {IMAGING[row.id].plural}"


def subjects(items: Sequence[Evidence], values: bool, quote_words: bool = False) -> str:
    """The items as one subject. A left and a right become "both"."""
    parts = []
    for _, (item, *others) in groupby(items, _pair_of):
        if len(others) == 1:
            sides = f" (left {value(item)}; right {value(others[0])})" if values else ""
            parts.append(f"both {IMAGING[item.measure].plural}{sides}")
        elif item.group == "history":
            parts.append(f"{subject(item)} (from {item.date_text})" if item.earlier else subject(item))
        else:
            with_word = (quote_words or item.earlier) and item.value != "yes"
            is_quoted = values and (item.value not in _PLAIN_WORDS or with_word)
            parts.append(f"{subject(item)} ({value(item)})" if is_quoted else subject(item))
    return listed(parts)


def _pair_of(item: Evidence) -> tuple[str, bool]:
    """What the two sides of a paired measure share. Any other item stands for itself."""
    return (item.measure, True) if item.side else (item.id, False)


def value(item: Evidence) -> str:
    """A change is quoted with the values at its ends, and an earlier result with its date."""
    if item.prior_value is not None:
        return f"{item.prior_value:g} to {{{item.derived_from[0]}}}, {{{item.id}}}"
    if item.group == "change":  # from one screening test to another, or a rapid loss
        since = f" since {item.date_text}" if item.id == RAPID_LOSS else " by conversion"
        return f"{{{item.derived_from[0]}}}, a loss of {-float(item.value):g} MMSE points{since}"
    if item.earlier:
        return f"{{{item.id}}}, from {item.date_text}"
    return f"{{{item.id}}}" + ("" if item.percentile is None else f", {{{item.id}.percentile}}")


def predicate(item: Evidence) -> str:
    """What follows the subject, with "is" standing for the verb in either number."""
    if isinstance(item.value, str):
        return f"is {item.value if item.value in _PLAIN_WORDS else item.status}"
    if item.status == "normal" and item.id in SCREENING_TESTS:
        return "is above its cut-off"
    if item.status == "abnormal":
        if is_abnormal_either_way(item) or item.group in ("function", "radiology"):
            return "is [abnormal|outside the normal range]"
        if item.group == "cognition":
            return "is [impaired|in the impaired range]"
        if item.group == "imaging" and item.direction == "low":
            return "is [reduced|below the normal range]"
        if item.measure in STRUCTURES and not STRUCTURES[item.measure].is_brain:
            return "is [enlarged|dilated]"
        return "is [reduced|low]" if item.direction == "low" else "is [raised|elevated]"
    states = {"normal": "is [normal|within normal limits|in the normal range]", "borderline": "is borderline"}
    return states.get(item.status, "is [not rated|left unrated]")


def is_abnormal_either_way(item: Evidence) -> bool:
    """Such a measure, as asymmetry is, has a direction that tells the side, and not whether there is little or much."""
    return item.group == "imaging" and item.measure in IMAGING and IMAGING[item.measure].worse is None


def clause(items: Sequence[Evidence], values: bool) -> tuple[str, str]:
    """The subject and the predicate of one clause, for items that share a predicate."""
    said = predicate(items[0])
    is_total = is_paired(items[0].measure) and not items[0].side and not is_users_own(items[0])
    if len(items) > 1 or is_total:
        said = said.replace("is", "are", 1).replace("its cut-off", "their cut-offs")
    return subjects(items, values), said


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
