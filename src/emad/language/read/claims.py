"""What a sentence claims, whichever reader read it. The judge sees claims, and never the reader."""

import datetime
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from emad.clinical.conclusion import Conclusion
from emad.core.evidence import Items
from emad.core.report import STAGES, Stage

# The meanings of a predicate that several modules tell apart. The rest are states (judge/states.py), such as "normal"
# and "low", and facts (judge/facts.py), such as "is".
TRENDS = ("fell", "rose", "worsened", "improved", "stable", "changed")
COMPARISONS = ("smaller", "larger", "worse", "better", "faster")  # of one side with the other
KNOWLEDGE = ("done", "rated", "settled", "inconclusive")
CONCLUDING_SUBJECTS = ("stage", "cognition", "cause")

# How a fact is put. Of a family history: "there is one", "it is unknown", "it is not established", "none is recorded".
Stance = Literal["asserted", "unknown", "unproven", "unrecorded"]
ABOUT = 0.05  # the share by which a value may differ from "about" a number
_COMPARE = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}


@dataclass(frozen=True)
class When:
    """The time that a letter's words point to."""

    words: str
    visits: Literal["this", "last", "first", "earlier", "any"] = "any"  # those that it can mean
    periods: tuple[tuple[datetime.date, datetime.date], ...] = ()  # the first and last day of each reading of a date
    is_dated: bool = False  # it names a date, though one without a year may have no period
    or_now: bool = False  # it was named of something else, so what is said may be of this visit after all


@dataclass(frozen=True)
class Setting:
    """When a thing is said to hold, and how surely that was read. By default: at this visit, and surely."""

    when: When | None = None
    since: When | None = None  # the time from which a change is counted
    certain: bool = True  # no word near it could change its meaning. Only then can it be contradicted
    may_be_past: bool = False  # words that were not read may put it at an earlier visit

    @property
    def past(self) -> When | None:
        """Its time, unless that is this visit. To say "today" is the same as to name no time."""
        return self.when if self.when and self.when.visits != "this" else None


PRESENT = Setting()


@dataclass(frozen=True)
class Predicate:
    """One thing that is said of a subject."""

    meaning: str
    negated: bool = False
    value: str = ""  # what a fact needs besides its meaning: the "female" of "is female"
    stance: Stance = "asserted"


@dataclass(frozen=True)
class Quantity:
    """A number as it was written."""

    digits: str
    unit: str = ""  # as the catalogue spells it, or "percentile", "times" or "age"
    factor: float = 1.0  # from the unit that was written to `unit`
    relation: str = ""  # <, ≤, >, ≥ or "about"
    role: str = ""  # the result "now", an "earlier" one, the "change", a cut-off ("limit") or the "gap" to one
    top: float | None = None  # the 30 of 22/30
    rate: bool = False  # it is per year
    setting: Setting = PRESENT

    @property
    def value(self) -> float:
        return float(self.digits) * self.factor

    @property
    def signed(self) -> bool:
        return self.digits[0] in "+-"

    def fits(self, value: float, *, exact: bool = False) -> bool:
        """A number may be rounded to the precision written, unless it is `exact`, as a rating is."""
        if self.relation in _COMPARE:
            return _COMPARE[self.relation](value, self.value)
        slack = 0.0 if exact else self._precision / 2
        if self.relation == "about":
            slack = max(slack, ABOUT * abs(self.value))
        return abs(value - self.value) <= slack + 1e-9

    @property
    def _precision(self) -> float:
        """Closing zeros count as rounding only in thousands: 3800 mm³ for 3812, but never an MMSE of 20 for 21."""
        digits, _, exponent = self.digits.lstrip("+-").partition("e")
        whole, _, decimals = digits.partition(".")
        closing_zeros = 0 if decimals else len(whole) - len(whole.rstrip("0"))
        significant = 2 if self.factor < 1 else 3
        rounded_places = max(0, min(closing_zeros, len(whole) - significant))
        return 10.0 ** (rounded_places - len(decimals) + int(exponent or 0)) * self.factor


@dataclass(frozen=True)
class Claim:
    """What a sentence says of one subject. It is true if each of its predicates and numbers is."""

    subject: str  # a measure of the catalogue, a user's own marker, or a topic of topics.py
    side: str | None = None  # "left", "right", "both", or both in the order of their numbers, as "right,left"
    predicates: tuple[Predicate, ...] = ()
    numbers: tuple[Quantity, ...] = ()
    compared_side: str | None = None  # the left, in "the left is smaller than the right"
    plural: bool = False  # "the hippocampi are small" needs both, where "hippocampal atrophy" needs one
    since_earlier: bool = False  # it is said against an earlier visit
    sized: bool = False  # another claim gives the values that it changed between, so only the sign is claimed here
    setting: Setting = PRESENT
    background: bool = False  # "on MRI, ...": it need only exist, since nothing is said of it
    conclusion: Conclusion | None = None  # the conclusion of the criteria that the whole sentence words
    wording: str = ""  # for a conclusion: the sentence, with the evidence that it quotes

    def doubted(self) -> "Claim":
        return replace(self, setting=replace(self.setting, certain=False))

    def says(self, *meanings: str) -> bool:
        return any(predicate.meaning in meanings for predicate in self.predicates)


def named_stage(claim: Claim) -> Stage | None:
    """The stage that the claim asserts, if it asserts one."""
    if claim.subject == "cognition" and claim.predicates == (Predicate("normal"),):
        return "CN"
    asserted = (stage for stage in STAGES if Predicate("is", value=stage) in claim.predicates)
    return next(asserted, None) if claim.subject == "stage" else None


@dataclass(frozen=True)
class Reading:
    claims: tuple[Claim, ...] = ()
    unread: tuple[str, ...] = ()  # for each part that could not be read, why
    asides: tuple[str, ...] = ()  # in a letter: whom or what the parts that claim nothing are about


# A reader takes a sentence. It also takes the evidence, but only for the names of a user's own markers.
Reader = Callable[[str, Items], Reading]
