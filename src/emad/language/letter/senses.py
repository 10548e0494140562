"""Words that mean something else in a letter than in a sentence about the evidence alone."""

from collections.abc import Iterator
from dataclasses import replace

from emad.catalogue import MEASURES
from emad.clinical.items import abnormal, measured
from emad.core.evidence import Items
from emad.language.claims import COMPARISONS, Quantity
from emad.language.free.mentions import Mention
from emad.language.free.terms import Term
from emad.language.letter.cues import has_cue, is_cue
from emad.language.topics import members

_MARKER_STATES = ("positive", "negative", "borderline", "rated", "settled")
_HIGHEST_MTA = 4


def in_their_senses(terms: list[Term]) -> list[Term]:
    return [new for place in range(len(terms)) for new in _sense(terms[:place], terms[place], terms[place + 1 :])]


def _sense(before: list[Term], term: Term, after: list[Term]) -> Iterator[Term]:
    if term.meaning == "Dementia" and _denies_one_kind(before, after):
        return
    if term.kind == "subject" and term.meaning == "age" and _is_age_at_an_event(before, term, after):
        yield Term("subject", "foreign")
    elif term.kind == "subject" and term.meaning == "independent":
        yield from (replace(term, meaning="function"), Term("quality", "normal", term.text, setting=term.setting))
    elif term.meaning == "plasma_ptau217" and term.text.endswith("marker"):  # the name of the marker may follow
        yield replace(term, meaning="plasma")
    elif term.text == "/" and _lists_measures([*before, term, *after]):
        yield Term("joint", "and", "and")
    elif (term.kind == "mood" and is_cue(term, "plan")) or (term.meaning == "foreign" and is_cue(term, "method")):
        yield replace(term, kind="neutral", meaning="")
    elif _is_everyday(before, term, after):
        yield replace(term, kind="unknown", meaning="")
    else:
        yield term


def _denies_one_kind(before: list[Term], after: list[Term]) -> bool:
    """Someone who does not have vascular dementia may have dementia."""
    is_of_a_kind = any(term.meaning in ("foreign", "alzheimers") and term.text for term in (*before[-1:], *after[:2]))
    is_of_a_kind |= any(term.kind == "unknown" for term in before[-1:])
    return is_of_a_kind and any(term.kind == "negation" for term in (*before, *after))


def _is_age_at_an_event(before: list[Term], age: Term, after: list[Term]) -> bool:
    """As in "she retired at the age of 60", "left school aged 15" and "age at onset 70"."""
    if (
        after
        and after[0].text in ("at", "of")
        and any(term.kind == "unknown" or term.text == "onset" for term in after[:2])
    ):
        return True
    if age.text.startswith("age") and has_cue(before[-4:], "relative"):  # not the patient's either
        return True
    if len(before) < 2 or (before[-1].kind == "joint" and before[-1].text != "since"):
        return False
    last = before[-1]
    follows_a_verb = age.text.startswith("age") and (last.text.endswith("ed") or last.meaning == "education_years")
    return age.text.startswith("at ") or last.text in ("at", "from", "since", "was") or follows_a_verb


def _lists_measures(terms: list[Term]) -> bool:
    """As in "CDR / CDR-SB 0.5 / 2"."""
    return any(
        first.meaning in MEASURES and mark.text == "/" and second.meaning in MEASURES
        for first, mark, second in zip(terms, terms[1:], terms[2:], strict=False)
    )


def _is_everyday(before: list[Term], term: Term, after: list[Term]) -> bool:
    if term.kind == "subject":
        if term.meaning == "foreign":
            return is_cue(term, "everyday")
        # "A:" heads an assessment, "T" is a temperature and "B" a name.
        states = [each.meaning for each in after[:4] if each.kind == "quality"]
        if term.text == "b":
            return not any(each.meaning in ("trails", "trails_a") for each in before)
        return term.text in ("a", "t", "n") and not (states and states[0] in _MARKER_STATES)
    if term.meaning == "gradual":  # a sudden worsening is no sudden onset
        cues = ("onset",) if term.negated else ("onset", "course")
        return not has_cue([*before, term, *after], *cues)
    if term.text in ("male", "female"):
        return any(each.kind == "unknown" or is_cue(each, "professional") for each in after[:1])
    if term.kind != "quality":
        return False
    if term.text in ("up", "down"):  # "picks it up", but not "is up" or "down from 24"
        is_sized = any(each.kind in ("number", "time", "when") for each in after[:2])
        return not (is_sized or has_cue(before[-2:], "copula") or any(each.kind == "subject" for each in before[-1:]))
    if term.meaning in COMPARISONS:
        return not any(each.kind in ("side", "lean", "time", "when") for each in (*before, *after))
    return is_cue(term, "verb_of_a_score") and any(each.kind == "number" for each in after[:2])


def as_rated(mention: Mention, items: Items) -> Mention:
    """Lawton's scale, medial temporal atrophy and white matter lesions, as the ratings that the report holds."""
    if mention.subject == "iadl" and "iadl_of_5" in items and "iadl" not in items:
        return replace(mention, subject="iadl_of_5")
    if mention.subject == "lesions" and _is_of_lesion_volume(mention, items):
        return replace(mention, subject="white_matter_lesions", side=None)
    if mention.subject == "lesions" and "fazekas" in items:
        is_denied = bool(mention.denial) or any((q.meaning == "normal") != q.negated for q in mention.qualities)
        grade = Quantity("1", relation="≤" if is_denied else "≥", setting=mention.setting)
        return replace(
            mention, subject="fazekas", side=None, qualities=[], denial="", numbers=mention.numbers or [grade]
        )
    is_graded = any(
        not number.unit and number.digits in map(str, range(_HIGHEST_MTA + 1)) for number in mention.numbers
    )
    has_only_rating = members("mta", None, items) and not members("medial_temporal", None, items)
    if mention.subject not in ("medial_temporal", "mta") or not (
        is_graded or has_only_rating or mention.subject == "mta"
    ):
        return mention
    # A grade of 1 or 2 is atrophy to a radiologist, and may be normal for the person's age.
    qualities = [
        replace(quality, meaning="abnormal") if quality.meaning == "atrophic" else quality
        for quality in mention.qualities
        if not (quality.meaning == "atrophic" and is_graded)
    ]
    return replace(mention, subject="mta", qualities=qualities)


def _is_of_lesion_volume(mention: Mention, items: Items) -> bool:
    """A normal volume neither shows nor excludes the few lesions that a radiologist may see on FLAIR."""
    if any(number.unit == "mL" for number in mention.numbers):
        return True
    return "fazekas" not in items and not mention.numbers and bool(abnormal(measured(items, "white_matter_lesions")))
