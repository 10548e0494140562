"""Rulings on numbers: results, percentiles, cut-offs, earlier results and changes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from emad.catalogue.variables import MTA, SCREENING_TESTS
from emad.clinical.items import is_users_own
from emad.clinical.truth import Truth, all_of, any_of
from emad.core.evidence import Evidence, Items
from emad.language.judge.ruling import Ruling
from emad.language.judge.states import compared_pair
from emad.language.read.claims import COMPARISONS, TRENDS, Claim, Quantity
from emad.language.topics import change_of, scale_of
from emad.language.write.phrases import is_abnormal_either_way, is_paired

_ROUGHLY = 0.15  # the latitude of "twice the size"
_SAME_UNIT = {"words": "points", "": "points", "age": "years"}


def rule_numbers(claim: Claim, items: list[Evidence], evidence: Items) -> Iterator[Ruling]:
    """`items` are those that the claim is about, and `evidence` is all of the case's."""
    alike = defaultdict(list)  # values, percentiles, earlier values and cut-offs are each matched with the items
    for number in claim.numbers:
        alike[number.unit == "percentile", number.role == "earlier", number.role == "limit"].append(number)
    compared = compared_pair(claim, evidence) if claim.says(*COMPARISONS) else []
    for numbers in alike.values():
        is_range = any(number.relation in ("≤", "≥") for number in numbers)
        if not items:
            yield Ruling.absent(claim.subject)
        elif len(numbers) == len(compared or items) == 2 and not is_range:
            yield _rule_pair(numbers, claim, compared or items, evidence)
        else:
            for number in numbers:
                yield _rule_gap(number, claim, evidence) or _rule_number(number, claim, items, evidence)


def _rule_pair(numbers: list[Quantity], claim: Claim, items: list[Evidence], evidence: Items) -> Ruling:
    """Two numbers for two items: in the order of the sides, if the sides are named."""
    orders = permutations(items) if claim.side in (None, "both") else [tuple(items)]
    truths = [
        all_of(*(_fits(n, claim, item, evidence) for n, item in zip(numbers, each, strict=True))) for each in orders
    ]
    return Ruling.on(any_of(*truths), [_source(numbers[0], claim, item, evidence) for item in items])


def _rule_gap(number: Quantity, claim: Claim, evidence: Items) -> Ruling | None:
    """The gap between the sides, as in "twice the size of the right" or "28% smaller". None for another number."""
    if not claim.compared_side or number.unit == "percentile" or not (both := compared_pair(claim, evidence)):
        return None
    this, other = (float(item.value) for item in both)
    if other == 0 and number.unit in ("times", "%"):
        return Ruling.on(None, both)
    if number.unit == "times":
        near = _is_plain(number) and abs(this / other - number.value) <= _ROUGHLY * number.value
        return Ruling.on(near or number.fits(this / other), both)
    shares = (100 / other, 200 / (this + other)) if number.unit == "%" else (1,)  # of the other, or of their mean
    fits = any(number.fits(abs(this - other) * share) for share in shares)
    is_surely_a_gap = number.unit == "%" and both[0].unit != "%"
    return Ruling.on(fits, both) if fits or is_surely_a_gap else None


def _rule_number(number: Quantity, claim: Claim, items: list[Evidence], evidence: Items) -> Ruling:
    truths = [_fits(number, claim, item, evidence) for item in items]
    cited = [_source(number, claim, item, evidence) for item in items]
    if not is_paired(claim.subject) and claim.subject != "mta":  # in "screening was 24", it tells the test
        decided = [each for each in truths if each is not None]
        truth = any(decided) if decided else None
        return Ruling.on(truth, [item for item, each in zip(cited, truths, strict=True) if each == truth])
    if _is_total(number, items):
        return Ruling.on(True, items)
    side_unsaid = {True, False} <= set(truths) and not (claim.side or claim.plural)
    return Ruling.on(None if side_unsaid else all_of(*truths), cited)


def _is_plain(number: Quantity) -> bool:
    return number.relation in ("", "about")


def _is_total(number: Quantity, items: list[Evidence]) -> bool:
    volumes = [float(item.value) for item in items if item.unit == "mL"]
    stated = number.unit in ("mL", "") and number.role in ("", "now") and _is_plain(number)
    return stated and len(volumes) == 2 and number.fits(sum(volumes))


def _is_change(number: Quantity, claim: Claim, item: Evidence) -> bool:
    moving = claim.since_earlier or claim.says(*TRENDS)
    return number.role == "change" or number.rate or (moving and number.unit == "%" and item.unit == "mL")


def _source(number: Quantity, claim: Claim, item: Evidence, evidence: Items) -> Evidence:
    about_change = number.role == "earlier" or _is_change(number, claim, item)
    return (change_of(item, evidence) if about_change else None) or item


def _fits(number: Quantity, claim: Claim, item: Evidence, evidence: Items) -> Truth:
    if isinstance(item.value, str) or (number.unit == "years" and item.unit != "years"):
        return None
    if number.role in ("limit", "gap") or number.unit == "times":
        return _fits_cutoff(number, item)
    if number.unit == "percentile":
        return _fits_percentile(number, item.percentile)
    change = change_of(item, evidence)
    if number.role == "earlier":
        return _fits_value(number, item.model_copy(update={"value": change.prior_value})) if change else None
    as_change = _fits_change(number, claim, item, change) if change else None
    trends = set() if number.role or number.top else {said.meaning for said in claim.predicates}.intersection(TRENDS)
    if _is_change(number, claim, item) or (number.unit == "points" and trends - {"stable"}):
        return as_change
    # "Up 4" and "a MoCA of 15 has fallen" do not say which kind of number they give.
    as_value = _fits_value(number, item)
    return as_change if trends and not as_value else as_value


def _fits_cutoff(number: Quantity, item: Evidence) -> Truth:
    """As in "the cut-off of 24", "nine points under the cut-off", "twice the upper limit"."""
    if not (known := item.limits):
        return None
    if number.role == "limit":  # "impaired at 25 or less" is the same rule as "a cut-off of 26"
        return number.value in known or (item.id in SCREENING_TESTS and number.value - 1 in known)
    if item.percentile is not None or not known[0]:
        return None
    value = float(item.value)
    return number.fits(abs(value - known[0]) if number.role == "gap" else value / known[0])


def _fits_percentile(number: Quantity, percentile: float | None) -> Truth:
    if percentile is None or number.role == "earlier":
        return None
    return number.fits(percentile) or (not number.relation and number.value == 99 < percentile)


def _fits_value(number: Quantity, item: Evidence) -> Truth:
    scale = None if is_users_own(item) else scale_of(item.id)
    top_score = scale.most if scale else None
    if number.unit == "%" and item.unit != "%":
        return item.value == top_score if number.value == 100 and top_score else None  # full marks
    if number.unit and _SAME_UNIT.get(number.unit, number.unit) != _SAME_UNIT.get(item.unit, item.unit):
        return False
    if number.top not in (None, top_score):
        return None if item.id in MTA else False  # "MTA 3/2" gives two sides, in an order that varies
    value = float(item.value)
    if item.bound:
        return _fits_bound(number, value, item.bound)
    if item.unit == "%" and item.group == "imaging" and not number.unit and 0 < number.value < 1 < value:  # 0.7 for 70%
        value /= 100
    if is_abnormal_either_way(item) and not number.signed:
        value = abs(value)
    if item.id == "age" and number.fits(math.floor(value)):
        return True
    return number.fits(value, exact=item.group in ("function", "radiology"))


def _fits_bound(number: Quantity, limit: float, bound: str) -> Truth:
    """The true value of ">1700" is somewhere beyond it."""
    shortfall = limit - number.value if bound == ">" else number.value - limit
    if shortfall >= 0 and number.relation in (bound, {">": "≥", "<": "≤"}[bound]):
        return True
    is_short = shortfall > 0 or (shortfall == 0 and not number.relation)
    return False if is_short and number.relation != "about" else None


def _fits_change(number: Quantity, claim: Claim, item: Evidence, change: Evidence) -> Truth:
    """The yearly rate where one is named; the whole change where its start is; otherwise either."""
    before = float(change.prior_value or 0)
    whole = float(item.value) - before
    if number.unit == "mL":
        sizes = [] if number.rate else [whole]
    elif number.unit and (number.unit == "%") != change.unit.startswith("%"):
        sizes = []
    elif number.rate:
        sizes = [float(change.value)] if change.unit.endswith("a year") else []
    else:
        sizes = [100 * whole / before if item.labels else whole]
        sizes += [] if claim.setting.since and change.date else [float(change.value)]
    return any(number.fits(size if number.signed else abs(size)) for size in sizes) if sizes else None
