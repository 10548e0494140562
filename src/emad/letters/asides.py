"""The parts of a sentence that claim nothing of the patient: relatives, plans, conditions and general facts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from emad.language.read.free.terms import Term, has_kind, has_meaning, has_word
from emad.letters.cues import has_cue, is_cue

RELATIVE, PLAN, CONDITION, GENERAL, QUESTION = "a relative", "a plan", "a condition", "people in general", "a question"
# In place of an aside, so that nothing after it is taken for a statement on the subject before it.
_GAP = [Term("joint", "break"), Term("subject", "foreign"), Term("joint", "break")]
_END = Term("neutral", "")  # what follows the last term
_DETERMINERS = ("her", "his", "your", "the", "a", "an", "own", "late", "older", "younger", "elder", "eldest", "both")
_OF_ANY_SCORE = ("a", "an", "any", "scores", "values", "levels", "normal")


def without_asides(terms: list[Term], heading: str) -> tuple[list[Term], list[str]]:
    """The terms that are about the patient, and what the others are about. `heading` is its section's aside."""
    if terms and terms[-1].text == "?":
        return [], [QUESTION]
    if _is_general(terms):
        return [], [GENERAL]
    kept: list[Term] = []
    asides, aside, outside_brackets = [], heading, heading
    for clause in _clauses(terms):
        if clause[0].meaning == "open":
            outside_brackets = aside
        elif clause[0].meaning == "close":
            aside = outside_brackets
        aside = _opened(clause, is_first=clause[0] is terms[0]) or ("" if _ends(aside, clause) else aside)
        if has_word(clause[:2], "who") and has_cue(kept[-3:], "relative") and not has_cue(clause, "informing"):
            aside = RELATIVE
        if aside != CONDITION and _gives_own_result(clause, needs_own=aside == RELATIVE):
            aside = ""
        if aside:
            asides.append(aside)
            kept += _GAP if kept[-3:] != _GAP else []
        else:  # whoever else is named here is a companion or an informant
            kept += [replace(term, kind="neutral") if is_cue(term, "relative") else term for term in clause]
    return kept, list(dict.fromkeys(asides))


def _clauses(terms: list[Term]) -> Iterator[list[Term]]:
    """Cut at each joint, and before a pronoun that begins a plan or a reported statement."""
    clause: list[Term] = []
    for term, following in pairwise([*terms, _END]):
        is_planner = is_cue(term, "pronoun") and is_cue(following, "plan") and not has_cue(clause, "condition", "plan")
        is_report = term.text == "that" and (is_cue(following, "patient") or following.text == "the")
        is_condition = term.kind == "mood" and is_cue(term, "condition") and term.text != "until"
        begins_clause = term.kind == "joint" or is_planner or is_report or is_condition
        if begins_clause and any(each.kind != "joint" for each in clause):
            yield clause
            clause = []
        clause.append(term)
    if clause:
        yield clause


def _is_general(terms: list[Term]) -> bool:
    is_result = any(term.quantity and not term.quantity.relation for term in terms) and has_cue(terms, "past")
    words = [term for term, after in pairwise([*terms, _END]) if after.text not in ("not", "be")]
    is_usual = any(is_cue(term, "general") and term.kind != "subject" for term in words)
    return is_usual and not is_result and not has_cue(terms, "patient") and not _is_a_note(terms)


def _is_a_note(terms: list[Term]) -> bool:
    """As "MMSE 22": a measure with its result straight after it."""
    terms = [term for term in terms if term.text != "of"]
    numbers = [after.quantity for term, after in pairwise(terms) if term.kind == "subject"]
    return any(number and not number.relation for number in numbers)


def _opened(clause: list[Term], *, is_first: bool) -> str:
    """The aside that a clause begins, if it begins one."""
    words = [term for term in clause if term.kind != "joint"]
    if not words:
        return ""
    is_inverted = is_first and words[0].text in ("should", "were") and len(words) > 1 and is_cue(words[1], "patient")
    if is_inverted or any(term.kind == "mood" and is_cue(term, "condition") for term in words):
        return CONDITION
    if _is_a_threshold(clause, words):
        return GENERAL
    if _is_about_relative(clause):
        return RELATIVE
    is_order = is_first and is_cue(words[0], "order") and not has_cue(words, "copula", "past") and not _is_a_note(words)
    plans = [place for place, term in enumerate(words) if is_cue(term, "plan")]
    # In "the MRI that I requested showed ...", the plan was carried out.
    is_done = all(words[place].text.endswith("ed") and has_cue(words[place:], "copula") for place in plans)
    return PLAN if is_order or not is_done else ""


def _is_a_threshold(clause: list[Term], words: list[Term]) -> bool:
    """As in "a score of 26 or more is normal"."""
    numbers = [term.quantity for term in words if term.quantity]
    is_any_score = words[0].text in _OF_ANY_SCORE or words[0].kind == "number"
    are_bounds = all(number.relation in ("<", "≤", ">", "≥") and number.unit != "percentile" for number in numbers)
    is_said_of = has_kind(words, "quality", "fact") and not has_cue(clause, "patient")
    is_any_score |= any(term.text == "normal" and after.text in ("is", "being") for term, after in pairwise(words))
    return bool(numbers) and are_bounds and is_any_score and is_said_of


def _gives_own_result(clause: list[Term], *, needs_own: bool) -> bool:
    """The patient's result may stand in a plan, as "her MMSE of 26" does."""
    words = [term for term in clause if term.text not in ("score", "is", "was", "of")]
    if needs_own != has_word(words, "own"):
        return False
    words = [term for term in words if term.text != "own"]
    return any(
        owner.text in ("her", "his", "your")
        and measure.kind == "subject"
        and result.quantity
        and not (result.quantity.relation or result.quantity.role)
        for owner, measure, result in zip(words, words[1:], words[2:], strict=False)
    )


def _is_about_relative(clause: list[Term]) -> bool:
    if has_meaning(clause, "relative"):
        return True
    for place, term in enumerate(clause):
        if is_cue(term, "relative"):
            before = [each for each in clause[:place] if each.text not in _DETERMINERS][-1:]
            after = list(takewhile(lambda each: each.text not in ("that", "was", "."), clause[place + 1 :]))
            has_verb = bool(after) or has_word(clause[place + 1 : place + 2], "was")
            is_companion = has_cue(before, "beside") and not (before[0].text == "and" and has_verb)
            # "The FAQ (daughter) was 5": the test is named first, or nothing is said of them.
            is_companion |= any(each.kind == "subject" and each.meaning != "foreign" for each in clause[:place])
            is_companion |= clause[0].meaning == "open" and not has_verb
            if not (is_companion or has_cue(after, "informing") or has_cue(clause, "informant")):
                return True
    return False


def _ends(aside: str, clause: list[Term]) -> bool:
    if aside == RELATIVE:
        return has_cue(clause[:2], "contrast")
    if aside == GENERAL:
        return True
    if aside == CONDITION:
        return clause[0].text == ";"
    return (
        has_cue([term for term in clause if term.kind == "joint"], "grounds")
        or has_cue(clause, "past")
        or (has_cue(clause, "concluding") and not has_word(clause, "to"))
        or (clause[0].text == "that" and has_cue(clause, "copula") and not has_cue(clause, "plan"))
    )
