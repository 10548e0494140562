"""Cuts a sentence's terms into phrases, settles each one's subject and side, and scopes negations and conditions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise, takewhile

from emad.catalogue.measure import SIDES
from emad.language.read.claims import COMPARISONS, KNOWLEDGE
from emad.language.read.free.terms import Term, has_meaning, has_word
from emad.language.topics import ABILITIES, measures_of

_COMPARATIVES = (*COMPARISONS, "greater")
LISTING = ("and", "or", "comma")
PERSONAL = ("she", "he", "female", "male", "decade", "elderly")  # facts that a negation passes over
_VERBS = ("is", "are", "was", "were")
_NAMES_A_FINDING = re.compile(r"(?:atrophy|ity|ology|ment|tion|loss|plaques?|tangles|osis)$")
_OPPOSITE_RELATIONS = {"<": "≥", "≤": ">", ">": "≤", "≥": "<"}

_PET = "amyloid_pet_centiloid"
# Two subjects in one phrase that name one thing.
_JOINED = {
    ("A", "csf"): "csf_abeta",
    ("A", _PET): "uptake",
    ("uptake", _PET): "uptake",
    ("amyloid_pet", _PET): "amyloid_pet",
    ("T", "csf"): "csf_tau",
    ("T", _PET): "tau_pet",
    **{("uptake", scan): scan for scan in ("tau_pet", "fdg_pet", "dat_scan")},
    ("T", "plasma_ptau217"): "plasma_ptau217",
    ("csf_ptau181", "plasma_ptau217"): "plasma_ptau217",
    ("nfl", "csf"): "csf_nfl",
    ("nfl", "plasma_ptau217"): "plasma_nfl",
    ("N", "mri"): "mri_injury",
    ("N", "csf"): "csf_injury",
    ("N", "biomarkers"): "N",
    ("mri", _PET): _PET,
    ("mri", "A"): _PET,
    ("mri", "lesions"): "lesions",
    ("mri", "foreign"): "foreign",
    ("mri", "comparison"): "comparison",
    ("mri", "biomarkers"): "mri",
    ("A", "ratio"): "csf_abeta42_40",
    ("uptake", "foreign"): "foreign",
    ("csf", "foreign"): "foreign",
    ("memory", "screening"): "screening",
    **{("memory", test): "foreign" for test in measures_of("screening")},  # a subscore
    ("hippocampus", "hippocampal_asymmetry"): "hippocampal_asymmetry",
    ("hippocampus", "hippocampal_occupancy"): "hippocampal_occupancy",
}


@dataclass
class Phrase:
    joint: str  # what ties it to the phrase before
    terms: list[Term] = field(default_factory=list)
    bracketed: bool = False
    supposed: bool = False

    def all(self, *kinds: str) -> list[Term]:
        return [term for term in self.terms if term.kind in kinds]

    def first(self, kind: str) -> str | None:
        return next((term.meaning for term in self.all(kind)), None)

    @property
    def is_clause(self) -> bool:
        """Whether it has a verb of its own."""
        return has_word(self.terms, *_VERBS)

    @property
    def strays(self) -> bool:
        """Whether it is a clause about something else in plain words: "and works", "but the examination was normal"."""
        if self.joint not in ("and", "break") or self.all("subject", "side", "number", "lean", "echo", "time"):
            return False
        if any(fact.meaning not in ("she", "he") for fact in self.all("fact")):
            return False
        if not self.all("quality"):
            return not self.all("negation") and has_meaning(self.terms, "showing")
        before_verb = takewhile(lambda term: term.text not in _VERBS, self.terms)
        return self.is_clause and has_meaning(before_verb, "things")

    def precedes(self, kind: str, other: str) -> bool:
        """Whether both kinds are here, and the first of `kind` stands before the first of `other`."""
        found = self.all(kind, other)
        return bool(self.all(other)) and found[0].kind == kind


def phrases(terms: Iterable[Term]) -> list[Phrase]:
    found = [part for phrase in _split(terms) for part in _cut(_leaning(_one_subject(phrase)))]
    _pair_csf_with_pet(found)
    _spread_negation(found)
    _mark_supposed(found)
    for phrase in found:
        _negate(phrase)
        _drop_unasserted(phrase)
    return found


def _split(terms: Iterable[Term]) -> list[Phrase]:
    found, depth = [Phrase("break")], 0
    for term in terms:
        if term.kind != "joint":
            found[-1].terms.append(term)
            continue
        depth = max(0, depth + {"open": 1, "close": -1}.get(term.meaning, 0))
        empty = found.pop().joint if not found[-1].terms else None
        found.append(Phrase("break" if empty == "break" else term.meaning, bracketed=depth > 0))
    return _rejoined([phrase for phrase in found if phrase.terms])


def _rejoined(found: list[Phrase]) -> list[Phrase]:
    """Make one phrase of "2.6 and 2.8 mL on the left and right"."""
    for place, (before, phrase) in enumerate(pairwise(found)):
        paired = has_meaning(phrase.all("side"), "left,right", "right,left")
        if paired and phrase.joint == "and" and before.terms[-1].kind == "number" and phrase.precedes("number", "side"):
            return _rejoined([*found[:place], replace(before, terms=before.terms + phrase.terms), *found[place + 2 :]])
    return found


def _one_subject(phrase: Phrase) -> Phrase:
    """Merge subjects that name one thing. A low ability is an impaired one, whichever way its test is scored."""
    is_of_time = phrase.all("time") or has_word(phrase.terms, "time", "times")
    if has_meaning(phrase.all("subject"), *ABILITIES) and not is_of_time:
        lacks = [term for term in phrase.all("quality") if term.meaning in ("low", "decreased")]
        phrase.terms = [replace(term, meaning="impaired") if term in lacks else term for term in phrase.terms]
    for first, second in combinations(phrase.all("subject"), 2):
        # "Left hippocampus 3.8 right hippocampus 3.9" has two subjects.
        stand_apart = first.meaning == second.meaning and len(phrase.all("side")) > 1
        if (subject := joined(first.meaning, second.meaning)) and not stand_apart:
            kept, dropped = (second, first) if subject == second.meaning != first.meaning else (first, second)
            phrase.terms = [replace(t, meaning=subject) if t is kept else t for t in phrase.terms if t is not dropped]
            return _one_subject(phrase)
    return phrase


def joined(first: str, second: str) -> str | None:
    """The one subject that two come to, as "MRI" and "hippocampus" do, if they come to one."""
    if named := _JOINED.get((first, second)) or _JOINED.get((second, first)):
        return named
    narrow, wide = sorted((first, second), key=lambda subject: len(measures_of(subject)))
    is_within = bool(measures_of(narrow)) and set(measures_of(narrow)) <= set(measures_of(wide))
    return narrow if first == second or is_within else None


def _leaning(phrase: Phrase) -> Phrase:
    """The side of "worse on the left" belongs to the comparison, and not to what else is said."""
    content = [term for term in phrase.terms if term.kind not in ("neutral", "fact")]
    for comparative, side in pairwise(content):
        is_compared = comparative.meaning in _COMPARATIVES and side.kind == "side" and side.meaning in SIDES
        if is_compared and any(term is not side for term in phrase.all("side")):
            phrase.terms = [replace(term, kind="lean") if term is side else term for term in phrase.terms]
    return phrase


def _cut(phrase: Phrase) -> Iterator[Phrase]:
    for kind in ("subject", "side"):
        places = [place for place, term in enumerate(phrase.terms) if term.kind == kind]
        if len(places) > 1 and (kind == "subject" or len({term.meaning for term in phrase.all("side")}) > 1):
            place = _cutting_place(phrase.terms, places[0], places[1])
            yield from _cut(Phrase(phrase.joint, phrase.terms[:place], phrase.bracketed))
            yield from _cut(Phrase("with", phrase.terms[place:], phrase.bracketed))
            return
    yield phrase


def _cutting_place(terms: list[Term], first: int, second: int) -> int:
    """What stands between two subjects goes to the first, unless the first has had its like already."""
    counted = terms[second - 1].quantity
    if terms[first].meaning == "mri" and counted and not counted.unit:  # "the MRI has 7 microbleeds"
        return second - 1
    had = {term.kind for term in terms[:first]}
    for place in range(first + 1, second):
        kind = terms[place].kind
        if kind == "negation" or (kind in ("quality", "number") and kind in had):
            return place
        if kind == "quality" and terms[first].meaning == "age":  # "a woman of 70 has an impaired MMSE"
            return place
        if kind == "side" and all(term.kind == "side" for term in terms[place:second]):
            return place
        had.add(kind)
    return second


def _pair_csf_with_pet(found: list[Phrase]) -> None:
    """In "CSF and PET are negative", the CSF is its amyloid."""
    for pair in pairwise(found):
        subjects = {phrase.first("subject") for phrase in pair}
        are_listed = subjects in ({"csf", _PET}, {"csf", "uptake"}) and pair[1].joint in ("and", "or")
        untested = any(has_meaning(phrase.terms, "done") for phrase in pair)
        denied = any(phrase.all("negation") and not phrase.all("quality") for phrase in pair)
        if are_listed and not (untested or denied):
            for phrase in pair:
                phrase.terms = [replace(t, meaning="csf_abeta") if t.meaning == "csf" else t for t in phrase.terms]


def _spread_negation(found: list[Phrase]) -> None:
    """In "no A, B or C" the negation holds for each."""
    for place, phrase in enumerate(found):
        listed = list(takewhile(lambda each: each.joint in LISTING or each.bracketed, found[place + 1 :]))
        last = max((index for index, each in enumerate(listed) if each.joint == "or"), default=-1)
        for each in listed[: last + 1] if phrase.all("negation") else []:
            if not each.all("negation") and not each.bracketed:
                each.terms.insert(0, Term("negation", "no"))


def _mark_supposed(found: list[Phrase]) -> None:
    """Advice and conditions run to the end of their clause. Of two alternatives, neither is asserted."""
    for before, phrase in pairwise([Phrase("break"), *found]):
        phrase.supposed = bool(phrase.all("mood")) or (before.supposed and phrase.joint != "break")
        if phrase.joint == "or" and not phrase.all("negation"):
            before.supposed = phrase.supposed = True


def _negate(phrase: Phrase) -> None:
    """A negation turns the next thing said or, failing that, the last. One that finds neither stays."""
    for negation in phrase.all("negation"):
        place = next(place for place, term in enumerate(phrase.terms) if term is negation)
        if turnable := [index for index, term in enumerate(phrase.terms) if _can_turn(term)]:
            after = [index for index in turnable if index > place]
            for index in _run_from(after or turnable[::-1], phrase.terms):
                phrase.terms[index] = _turned(phrase.terms[index])
            del phrase.terms[place]


def _run_from(places: list[int], terms: list[Term]) -> list[int]:
    """The first place, and those that only repeat it: "no progressive volume loss", "no abnormal enlargement"."""
    head = terms[places[0]]
    plain = (*KNOWLEDGE, *_COMPARATIVES)
    if head.kind != "quality" or head.meaning in plain:
        return places[:1]
    return list(takewhile(lambda place: terms[place].kind == "quality" and terms[place].meaning not in plain, places))


def _turned(term: Term) -> Term:
    if term.quantity:
        return replace(term, quantity=replace(term.quantity, relation=_OPPOSITE_RELATIONS[term.quantity.relation]))
    return replace(term, negated=not term.negated)


def _can_turn(term: Term) -> bool:
    if term.quantity:
        return term.quantity.relation in _OPPOSITE_RELATIONS and term.quantity.role != "limit"
    return term.kind == "quality" or (term.kind == "fact" and term.meaning not in PERSONAL)


def is_doubt(term: Term) -> bool:
    """Whether a quality says that something is not known."""
    return term.meaning in KNOWLEDGE and term.negated != (term.meaning == "inconclusive")


def _drop_unasserted(phrase: Phrase) -> None:
    """There is no claim of atrophy in "atrophy could not be assessed"."""
    if any(map(is_doubt, phrase.all("quality"))):
        findings = [term for term in phrase.all("quality") if _NAMES_A_FINDING.search(term.text)]
        phrase.terms = [term for term in phrase.terms if term not in findings]


def has_clinical_fact(terms: Iterable[Term]) -> bool:
    """Whether they hold a fact besides the person's sex and age."""
    return any(term.kind == "fact" and term.meaning not in PERSONAL for term in terms)
