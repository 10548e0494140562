"""How surely a letter was read: what unknown words, hedges, unclear denials and stray numbers put in doubt.

Words that the reader does not know are passed over, but make what is near them uncertain.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from emad.catalogue import MEASURES
from emad.catalogue.variables import TESTS, VARIABLES
from emad.language.read.claims import KNOWLEDGE, TRENDS, Quantity
from emad.language.read.free.phrases import LISTING, PERSONAL, Phrase, has_clinical_fact
from emad.language.read.free.terms import FINDINGS, HISTORY_FACTS, Term, has_kind, has_meaning, has_word
from emad.language.topics import TOPICS, has_sides, measures_of, rows_of, scale_of
from emad.letters.cues import has_cue, is_cue

# Words for these are also everyday words, so that an unknown word near one is likelier to be the true subject.
LOOSE_TOPICS = (
    "memory", "cognition", "function", "history", "testing", "screening", "rating", "stage", "cause", "mri", "volumes",
    "biomarkers", "csf", "fluid", "ratio", "comparison",
)  # fmt: skip
_NEAR = 2  # terms
_FOREIGN = Term("subject", "foreign")
_SAID_OF_A_FACT = ("negative", "rated", "settled")


def is_plain(terms: list[Term]) -> bool:
    """Whether every word is known, and none names something that a report never holds."""
    return not (has_kind(terms, "unknown") or has_meaning(terms, "foreign"))


def with_unknown_words_passed(phrases: list[Phrase]) -> list[Phrase]:
    found = []
    subject, has_result = "", False  # what the phrases so far are about
    for number, phrase in enumerate(phrases):
        named = phrase.first("subject")
        spoken_of = named or subject
        terms = [_judged(place, phrase.terms, spoken_of) for place in range(len(phrase.terms))]
        if not _is_plain_statement(phrases[: number + 1]):
            terms = [_uncertain(term) if term.meaning in HISTORY_FACTS else term for term in terms]
        if not named and has_result and phrase.joint == "with":  # "29/30, with a deficit on drawing"
            terms = [_uncertain(term) if term.kind == "quality" else term for term in terms]
        if not named and phrase.all("unknown"):
            judged = replace(phrase, terms=terms)
            terms = _without_subject(judged, subject, has_result)
            if _leaves_unchecked(judged, terms, subject):
                found.append(replace(phrase, supposed=True))  # it is reported as unread
                continue
        elif phrase.strays:
            terms = [_FOREIGN]
        if spoken_of not in ("", "hippocampal_asymmetry") and not has_sides(spoken_of):
            terms = [term for term in terms if term.kind != "side" or term.meaning == "both"]
        phrase = replace(phrase, terms=list(_known(terms)))
        if phrase.first("subject") and not phrase.bracketed:
            subject, has_result = phrase.first("subject") or "", False
        has_result |= bool(phrase.all("number"))
        found.append(phrase)
    return [phrase for phrase in found if phrase.terms]


def _is_plain_statement(phrases: list[Phrase]) -> bool:
    """Whether a symptom in the last of them is stated outright: not in brackets, nor within reach of a denial."""
    *before, last = phrases
    is_in_a_denied_list = last.joint in LISTING and any(each.all("negation") for each in before[-1:])
    return not (last.bracketed or (is_in_a_denied_list and not any(term.negated for term in last.terms)))


def _known(terms: list[Term]) -> Iterator[Term]:
    """Without the unknown words, and without a negation that can only be of one of them."""
    for place, term in enumerate(terms):
        after = [each.kind for each in terms[place + 1 :] if each.kind != "neutral"]
        denies_unknown = term.kind == "negation" and after[:1] == ["unknown"] and "subject" not in after
        if term.kind != "unknown" and not denies_unknown:
            yield term


def _without_subject(phrase: Phrase, subject: str, has_result: bool) -> list[Term]:
    """A phrase in unknown words goes on from the subject before it only if its number can be its result."""
    facts = phrase.all("fact")
    numbers = [term.quantity for term in phrase.all("number") if term.quantity and _can_be(term.quantity, subject)]
    is_of_a_side = phrase.all("side") and has_sides(subject)
    if any(is_of_a_side or _is_marked_as(number, subject) for number in numbers):
        return phrase.terms
    if numbers and not has_result:
        return [_uncertain(term) for term in phrase.terms]
    if has_result and subject in MEASURES and _is_a_comment(phrase):
        return [_uncertain(term) for term in phrase.terms if term.kind != "number"]
    if has_clinical_fact(facts):
        return [term for term in phrase.terms if term.kind in ("fact", "neutral") or term.meaning in _SAID_OF_A_FACT]
    is_new_clause = has_result and phrase.joint in ("break", "and")
    changes_subject = is_new_clause or phrase.all("number", "quality", "negation", "side")
    return [*facts, _FOREIGN] if changes_subject and not phrase.bracketed else facts


def _leaves_unchecked(phrase: Phrase, kept: list[Term], subject: str) -> bool:
    """Whether a side or a number that may well be the subject's was passed over, as in "..., its twin being 3.9"."""
    if phrase.joint not in ("comma", "with") or has_kind(kept, "side", "number"):
        return False
    for term, after in pairwise([*phrase.terms, _FOREIGN]):
        if after.kind == "unknown" or after.text in ("on", "for", "in"):  # "the right knee", "losing 3 on orientation"
            continue
        if term.kind == "side" and term.meaning != "both" and has_sides(subject):
            return True
        if term.quantity and not term.quantity.relation and _can_be(term.quantity, subject):
            return True
    return False


def _is_a_comment(phrase: Phrase) -> bool:
    """As in "..., an improvement on her debut": a direction comes before any word that could be another subject."""
    first = phrase.all("quality", "unknown", "number", "fact")[0]
    is_direction = first.kind == "quality" and first.meaning in (*TRENDS, "normal", "abnormal", "low", "high")
    following = phrase.terms[phrase.terms.index(first) + 1 :][:1]
    is_an_adjective = has_kind(following, "unknown")  # "..., with normal reflexes"
    return phrase.joint in ("comma", "with", "open") and is_direction and not is_an_adjective


def _judged(place: int, terms: list[Term], subject: str) -> Term:
    term = terms[place]
    if term.quantity:
        return _judged_number(place, terms, term.quantity, subject)
    if term.kind not in ("quality", "fact", "subject"):
        return term
    if term.kind == "fact":
        is_in_doubt = _is_fact_in_doubt(terms[:place], term, terms[place + 1 :])
    else:
        reach = len(terms) if subject in LOOSE_TOPICS else _NEAR
        is_in_doubt = has_kind(terms[max(place - reach, 0) : place + reach + 1], "unknown")
    is_only_named = term.kind == "subject" and term.meaning in FINDINGS and not has_cue(terms, "finding")
    is_only_named &= not has_kind(terms, "negation")
    is_in_doubt |= _is_negation_in_doubt(terms[:place], term)
    return _uncertain(term) if is_in_doubt or is_only_named or has_cue(terms[:place], "hedge") else term


def _is_negation_in_doubt(before: list[Term], term: Term) -> bool:
    """Whether it is unclear how far a negation reaches: to this fact, quality or test."""
    if term.kind == "fact":
        if term.negated and term.meaning != "gradual":  # "it is not odd that she has dementia"
            return has_word(before, "that") and not has_cue(before, "believing")
        turned = (each for each in before if each.kind == "quality" and each.meaning not in KNOWLEDGE)
        return any(each.negated for each in turned)
    if term.kind == "quality":  # what is "not as high as" something may still be high
        return term.negated and has_word(before[-1:], "as")
    is_far = has_kind(before[:-_NEAR], "negation") and has_cue(before[-_NEAR:], "on_a_test")
    return term.meaning in VARIABLES and is_far


def _is_fact_in_doubt(before: list[Term], fact: Term, after: list[Term]) -> bool:
    """A diagnosis is the patient's only if every word between them is known. A feature may have one adjective."""
    if fact.meaning == "genotype":  # its spelling can mean nothing else
        return False
    near = sum(term.kind == "unknown" for term in (*before[-_NEAR:], *after[:1]))
    if fact.meaning in (*HISTORY_FACTS, "gradual"):
        is_said_of_patient = has_cue(before, "patient") and has_cue(before, "finding")
        is_anchored = fact.negated or fact.meaning == "gradual" or is_said_of_patient
        return near > is_anchored
    between = takewhile(lambda term: not (is_cue(term, "patient") or term.text in ("that", "diagnosis")), before[::-1])
    return fact.meaning not in PERSONAL and (near > 0 or has_kind(between, "unknown"))


def _judged_number(place: int, terms: list[Term], number: Quantity, subject: str) -> Term:
    term = terms[place]
    if number.digits[0] in "+-" and subject in TESTS and number.role != "change":  # a z-score
        return replace(term, kind="neutral", quantity=None)
    if number.unit == "percentile" and subject in VARIABLES:  # of the test's own norms, which the report lacks
        return replace(term, kind="neutral", quantity=None)
    if subject == "memory" and (number.top or not number.unit):  # most often a part of another test
        return _uncertain(term)
    if subject in ("mri", "csf", "biomarkers", "fluid", "history") and not number.unit:
        return replace(term, kind="unknown", quantity=None)
    if not (number.role or number.top) and has_cue(terms[max(place - 2, 0) : place + 2], "bound"):
        return _uncertain(term)  # "the trial's floor of 24"
    if subject in ("", "foreign") or _is_marked_as(number, subject):
        return term
    before, after = terms[max(place - 1, 0)], terms[min(place + 1, len(terms) - 1)]
    is_beside_subject = "subject" in (before.kind, after.kind)
    is_bare = not (number.unit or number.top)
    counts_something_else = is_bare and after.kind == "unknown" and after.text.endswith(("s", "ren"))
    if (counts_something_else and not is_beside_subject) or is_cue(after, "counted") or _is_no_result(number, subject):
        return replace(term, kind="unknown", quantity=None)
    is_labelled = before.kind == "unknown" and not before.text.endswith(("ed", "ing", "ly")) and after.text in ("", ".")
    is_a_gap = after.text.startswith(("lower", "higher", "less", "more", "short", "below", "above")) and not number.role
    if (is_labelled and is_bare) or (is_a_gap and number.unit == "points"):
        return _uncertain(term)  # "in room 4", "5 points lower than the MMSE"
    has_unknown = has_kind(terms, "unknown")
    if has_unknown and term.setting.since and not (number.role or number.top or term.setting.when):
        return _uncertain(term)  # an unknown verb may make it a change
    if has_unknown and not is_beside_subject and (subject in LOOSE_TOPICS or not _can_be(number, subject)):
        return _uncertain(term)
    return term


def _is_no_result(number: Quantity, subject: str) -> bool:
    """A length of time beside a test that is not timed, or the volume of a sample."""
    if number.unit in ("years", "s"):
        return all(row.unit != number.unit for row in rows_of(subject))
    return number.unit == "mL" and subject == "csf"


def _is_marked_as(number: Quantity, subject: str) -> bool:
    """Whether its unit or its top score is the subject's own."""
    if subject in TOPICS and not has_sides(subject):
        return False
    rows = rows_of(subject)
    if number.top is not None:
        return number.top in (scale.most for scale in map(scale_of, measures_of(subject)) if scale)
    if number.unit == "percentile":
        return any(row.group == "imaging" for row in rows)
    return number.unit not in ("", "points", "years") and any(row.unit == number.unit for row in rows)


def _can_be(number: Quantity, subject: str) -> bool:
    if subject not in MEASURES and subject != "mta":
        return False
    scale = scale_of(measures_of(subject)[0])
    if scale is None:
        return number.top is None
    is_on_scale = scale.least <= number.value <= scale.most or number.unit == "percentile"
    return is_on_scale and number.top in (None, scale.most)


def _uncertain(term: Term) -> Term:
    return replace(term, setting=replace(term.setting, certain=False))
