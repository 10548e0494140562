"""What words mean in a letter: everyday or clinical senses, unknown acronyms, and which rating a name means."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from emad.catalogue import MEASURES
from emad.clinical.items import abnormal, measured
from emad.core.evidence import Items
from emad.language.read.claims import COMPARISONS, Quantity
from emad.language.read.free.mentions import Mention
from emad.language.read.free.spelling import spelled
from emad.language.read.free.terms import Term, has_kind, has_meaning, terms
from emad.language.topics import members
from emad.letters.cues import has_cue, is_cue

_MARKER_STATES = ("positive", "negative", "borderline", "rated", "settled")
_MTA_GRADES = ("0", "1", "2", "3", "4")
_KINDS = ("A", "T", "uptake", "amyloid_pet", "csf_ptau181", "nfl", "cdr", "trails")
_OF_ANY_GENE = ("carrier", "one_copy", "two_copies", "genetic_risk", "usual_risk", "protective")
_ACRONYM = re.compile(r"(?<![\w/-])[A-Z]{2,}(?:-[A-Z]+)?(?![\w/-])")
_LABELLED = re.compile(r"(?: \([^()]*\))? (?:scores?|scale|test)\b")


def in_their_senses(terms: list[Term]) -> list[Term]:
    """A word that only hints at a measure stands for it where the sentence also names that, or its kind."""
    named = {term.meaning for term in terms if term.kind == "subject" and not is_cue(term, "hint")}
    if not has_kind(terms, "unknown"):
        named.add("amyloid_pet_centiloid")  # the PET of a plain sentence
    found = []
    for place, term in enumerate(terms):
        is_hint = term.kind == "subject" and term.meaning in MEASURES and is_cue(term, "hint")
        if is_hint and named.isdisjoint((term.meaning, *_KINDS)):
            found.append(replace(term, meaning="foreign"))
        elif term.meaning in _OF_ANY_GENE and not ("apoe" in named or re.search(r"\be[234]", term.text)):
            found.append(replace(term, kind="unknown", meaning=""))
        else:
            found += _sense(terms[:place], term, terms[place + 1 :])
    return found


def without_strange_acronyms(sentence: str, own_names: Mapping[str, str]) -> str:
    """One that emad does not know names something else, such as another test, and what follows is said of that."""

    def known_or_foreign(acronym: re.Match[str]) -> str:
        kinds = {term.kind for term in terms(spelled(acronym[0]), own_names)}
        is_a_label = kinds <= {"unknown", "neutral", "quality", "number"} and _LABELLED.match(sentence, acronym.end())
        return "subscore" if is_a_label else acronym[0]

    return sentence if sentence.isupper() else _ACRONYM.sub(known_or_foreign, sentence)


def _sense(before: list[Term], term: Term, after: list[Term]) -> Iterator[Term]:
    if term.meaning == "Dementia" and _denies_one_kind(before, after):
        return
    if term.kind == "subject" and term.meaning == "age":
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
    return (is_of_a_kind or has_kind(before[-1:], "unknown")) and has_kind([*before, *after], "negation")


def _lists_measures(terms: list[Term]) -> bool:
    """As in "CDR / CDR-SB 0.5 / 2"."""
    return any(
        first.meaning in MEASURES and mark.text == "/" and second.meaning in MEASURES
        for first, mark, second in zip(terms, terms[1:], terms[2:], strict=False)
    )


def _is_everyday(before: list[Term], term: Term, after: list[Term]) -> bool:
    if term.text == "non":  # it denies the next word alone
        return not has_kind(after[:1], "fact", "quality")
    if term.kind == "subject":
        if term.meaning == "foreign":
            return is_cue(term, "everyday")
        # "A:" heads an assessment, "T" is a temperature and "B" a name.
        states = [each.meaning for each in after[:4] if each.kind == "quality"]
        if term.text == "b":
            return not has_meaning(before, "trails", "trails_a")
        return term.text in ("a", "t", "n") and not (states and states[0] in _MARKER_STATES)
    if term.meaning == "gradual":  # a sudden worsening is no sudden onset
        cues = ("onset",) if term.negated else ("onset", "course")
        return not has_cue([*before, term, *after], *cues)
    if term.text in ("male", "female"):
        return any(each.kind == "unknown" or is_cue(each, "professional") for each in after[:1])
    if term.kind != "quality":
        return False
    if term.text in ("up", "down"):  # "picks it up", but not "is up" or "down from 24"
        is_sized = has_kind(after[:2], "number", "time", "when")
        return not (is_sized or has_cue(before[-2:], "copula") or has_kind(before[-1:], "subject"))
    if term.meaning in COMPARISONS:
        return not has_kind([*before, *after], "side", "lean", "time", "when")
    return is_cue(term, "verb_of_a_score") and has_kind(after[:2], "number")


def as_rated(mention: Mention, items: Items) -> Mention:
    """Lawton's scale, medial temporal atrophy and white matter lesions, as the ratings that the report holds."""
    if mention.subject == "iadl" and "iadl_of_5" in items and "iadl" not in items:
        return replace(mention, subject="iadl_of_5")
    if mention.subject == "lesions" and _is_of_lesion_volume(mention, items):
        return replace(mention, subject="white_matter_lesions", side=None)
    if mention.subject == "lesions" and "fazekas" in items:
        is_denied = bool(mention.denial) or any((q.meaning == "normal") != q.negated for q in mention.qualities)
        grade = Quantity("1", relation="≤" if is_denied else "≥", setting=mention.setting)
        numbers = mention.numbers or [grade]
        return replace(mention, subject="fazekas", side=None, qualities=[], denial="", numbers=numbers)
    is_graded = any(not number.unit and number.digits in _MTA_GRADES for number in mention.numbers)
    has_only_rating = members("mta", None, items) and not members("medial_temporal", None, items)
    if not (mention.subject == "mta" or (mention.subject == "medial_temporal" and (is_graded or has_only_rating))):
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
