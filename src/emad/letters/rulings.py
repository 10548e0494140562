"""The rulings on a letter's claim, at this visit or an earlier one, by the reading that is kindest to the letter.

A claim is tested at the visit that its time points to, and a change from that visit.
"""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from emad.catalogue import MEASURES
from emad.catalogue.variables import LASTING
from emad.clinical.assessment import Assessment
from emad.clinical.carrying import visit_name
from emad.clinical.change import changes
from emad.clinical.items import present
from emad.clinical.reported_stage import StageChoice
from emad.clinical.truth import all_of
from emad.core.evidence import Evidence
from emad.core.report import EarlierVisit, History
from emad.language.judge import items_of, judge
from emad.language.judge.ruling import Ruling
from emad.language.read.claims import PRESENT, TRENDS, Claim, Predicate, Setting, When
from emad.language.topics import change_of, name_of
from emad.letters.times import ANY_VISIT, EARLIER, IN_HOSPITAL

_STATES = ("normal", "abnormal", "low", "high", "atrophic", "under_cutoff", "over_cutoff")

# How many days from a visit a test can be dated, and still be that visit's. A score from a few weeks before may be
# another sitting's, but a scan or a sample is seldom repeated within months.
_SAME_SITTING_DAYS, _SAME_WORK_UP_DAYS = 3, 180
_SCORE_GROUPS = ("cognition", "function", "behaviour")
_PREFERENCE = {True: 0, None: 1, False: 2}


@dataclass(frozen=True)
class LetterJudge:
    assessment: Assessment
    claims: Sequence[Claim]  # of the whole letter

    def ruled(self, claim: Claim) -> Iterator[tuple[Claim, Ruling]]:
        """A measure's numbers and the words for them are ruled on apart."""
        parts = [claim]
        if claim.subject in MEASURES and claim.numbers and claim.predicates and claim.says(*_STATES):
            states = tuple(said for said in claim.predicates if said.meaning in (*_STATES, "borderline"))
            others = tuple(said for said in claim.predicates if said not in states)
            parts = [replace(claim, predicates=others), replace(claim, predicates=states, numbers=())]
        for part in parts:
            rulings = self._rulings(part)
            borderline = tuple(Predicate("borderline") if said.meaning in _STATES else said for said in part.predicates)
            if not _hold(rulings) and _hold(kinder := self._rulings(replace(part, predicates=borderline))):
                # By the clinician's own cut-off. For a score that is usual, and for a marker it is open to doubt.
                is_score = all(item.group in _SCORE_GROUPS for item in items_of(part, self.assessment))
                rulings = kinder if is_score else rulings
                part = part.doubted()
            elif not _hold(rulings) and self._second_number_holds(part):
                part = part.doubted()
            yield from ((part, ruling) for ruling in rulings)

    def _rulings(self, claim: Claim) -> list[Ruling]:
        when = claim.setting.when
        if when == IN_HOSPITAL and not self._has_another_value(claim):
            claim = replace(claim, setting=Setting(ANY_VISIT))
        rulings = _judge_in_time(claim, self.assessment)
        if _hold(rulings):
            return rulings
        if when and when.visits == "earlier" and not (when.periods or claim.numbers):
            return []  # "she was previously independent" may be of a time before any visit
        if when is None and self._may_be_of_an_earlier_visit(claim):
            states = tuple(said for said in claim.predicates if said.meaning not in TRENDS)
            if not (states or claim.numbers):
                return []  # a change between two earlier visits
            then = _judge_in_time(replace(claim, predicates=states, setting=Setting(EARLIER)), self.assessment)
            is_held_earlier = any(each.evidence for each in then)
            is_only_held_earlier = claim.numbers and is_held_earlier and not items_of(claim, self.assessment)
            return then if _hold(then) or is_only_held_earlier else rulings
        return rulings

    def _may_be_of_an_earlier_visit(self, claim: Claim) -> bool:
        """An earlier score as a letter's only one is more likely to have been copied from the letter before."""
        if claim.subject == "age" or not items_of(claim, self.assessment):
            return True
        return claim.setting.may_be_past and (self._tells_a_story or self._has_another_value(claim))

    @property
    def _tells_a_story(self) -> bool:
        """Whether it introduces the patient at the age of an earlier visit."""
        ages = (claim for claim in self.claims if claim.subject == "age")
        return any(not all(ruling.truth for ruling in _judge_in_time(claim, self.assessment)) for claim in ages)

    def _has_another_value(self, claim: Claim) -> bool:
        own = (other for other in self.claims if other.subject == claim.subject and other.setting.when != ANY_VISIT)
        return len({number.value for other in own for number in other.numbers}) > 1

    def _second_number_holds(self, claim: Claim) -> bool:
        """Of "MMSE 25 (22)", either may be today's."""
        seconds = (other for other in self.claims if other.subject == claim.subject and other.setting.when == ANY_VISIT)
        return any(_hold(_judge_in_time(replace(other, setting=PRESENT), self.assessment)) for other in seconds)


def _hold(rulings: list[Ruling]) -> bool:
    return all(ruling.truth for ruling in rulings)


def _judge_in_time(claim: Claim, assessment: Assessment) -> list[Ruling]:
    """Where the words can mean several visits, the claim is true if it is true of one that has its subject."""
    when, past = claim.setting.when, claim.setting.past
    tried = list(_at(past, claim, assessment) if past else _from_baselines(claim, assessment))
    if when and when.or_now:
        now = list(_from_baselines(claim, assessment))
        # If the report lacks that visit, the claim may be true of it.
        tried = [*now, *tried] if tried else [_not_contradicted(rulings) for rulings in now]
    if not tried:
        time = when or claim.setting.since
        reason = f'the report holds no {name_of(claim.subject)} for "{time.words if time else "an earlier visit"}"'
        return [Ruling(None, reason, tuple(item.id for item in items_of(claim, assessment)))]
    informed = [rulings for rulings in tried if any(ruling.evidence for ruling in rulings)] or tried
    return min(informed, key=lambda rulings: _PREFERENCE[all_of(*(ruling.truth for ruling in rulings))])


def _at(when: When, claim: Claim, assessment: Assessment) -> Iterator[list[Ruling]]:
    visits = [(visit.date, _as_it_was(visit, assessment)) for visit in _earlier_visits(assessment)]
    if when.visits == "any":
        visits.append((assessment.date, assessment))
    visits = [(date, then) for date, then in visits if items_of(claim, then) or claim.subject in ("stage", "cause")]
    for place, days_off in _meant(when, [date for date, _ in visits]):
        date, then = visits[place]
        is_score = all(item.group in _SCORE_GROUPS for item in items_of(claim, then))
        rulings = list(judge(claim, then))
        if days_off is None or (is_score and days_off > _SAME_SITTING_DAYS):  # it may be a test that the report lacks
            rulings = _not_contradicted(rulings)
        yield rulings if then is assessment else [_dated(ruling, date, assessment) for ruling in rulings]


def _not_contradicted(rulings: list[Ruling]) -> list[Ruling]:
    doubt = "its time may be one that the report lacks; "
    return [Ruling(None, doubt + each.reason, each.evidence) if each.truth is False else each for each in rulings]


def _meant(when: When, dates: list[datetime.date | None]) -> list[tuple[int, int | None]]:
    """The places of the visits that the words can mean, the latest first, and how many days off each is, if known."""
    places = list(reversed(range(len(dates))))
    if when.visits in ("last", "first"):
        return [(place, 0) for place in (places[:1] if when.visits == "last" else places[-1:])]
    if not when.periods:
        return [(place, None if when.is_dated else 0) for place in places]
    gaps = {place: _days_outside(when, date) for place in places if (date := dates[place])}
    nearest = min([*gaps.values(), _SAME_WORK_UP_DAYS])
    undated = [(place, None if when.is_dated else 0) for place in places if place not in gaps]
    return [*((place, gap) for place, gap in gaps.items() if gap == nearest), *undated]


def _days_outside(when: When, date: datetime.date) -> int:
    return min(max((first - date).days, (date - last).days, 0) for first, last in when.periods)


def _dated(ruling: Ruling, date: datetime.date | None, assessment: Assessment) -> Ruling:
    """The ruling also cites the change since then, which is where the report shows an earlier value."""
    parts = [f"at {visit_name(date)}, {part.replace(' is ', ' was ', 1)}" for part in ruling.reason.split("; ") if part]
    now = present(assessment.items, ruling.evidence)
    since = [change.id for item in now if (change := change_of(item, assessment.items))]
    return Ruling(ruling.truth, "; ".join(parts), (*ruling.evidence, *since))


def _earlier_visits(assessment: Assessment) -> History:
    """A report that was stored without its history still has the earlier value of each change."""
    if assessment.history:
        return assessment.history
    pairs = [(item, change) for item in assessment.items.values() if (change := change_of(item, assessment.items))]
    unrated = {"status": "unrated", "direction": None, "percentile": None}
    evidence = tuple(item.model_copy(update=unrated | {"value": change.prior_value}) for item, change in pairs)
    return (EarlierVisit(date=pairs[0][1].date, evidence=evidence),) if pairs else ()


def _as_it_was(visit: EarlierVisit, assessment: Assessment) -> Assessment:
    items = {name: assessment.items[name] for name in LASTING if name in assessment.items} | dict(visit.items)
    choice = StageChoice(visit.stages[0] if len(visit.stages) == 1 else "Undetermined")
    return Assessment(
        items, assessment.framework, choice, visit.unread, stored_markers=visit.biomarkers, date=visit.date
    )


def _from_baselines(claim: Claim, assessment: Assessment) -> Iterator[list[Ruling]]:
    """A change with no time named is from the last visit; but if it gives its size, from whichever visit fits."""
    about_change = claim.says(*TRENDS) or any(number.role == "change" for number in claim.numbers)
    visits = [visit for visit in assessment.history if items_of(claim, _as_it_was(visit, assessment))]
    if not (about_change and visits):
        yield list(judge(claim, assessment))
    elif since := claim.setting.since:
        for place, _ in _meant(since, [visit.date for visit in visits]):
            yield list(judge(claim, _changed_since(visits[place], assessment, is_last=place == len(visits) - 1)))
    else:
        for visit in reversed(visits if claim.numbers or claim.sized else visits[-1:]):
            yield list(judge(claim, _changed_since(visit, assessment, is_last=visit is visits[-1])))


def _changed_since(visit: EarlierVisit, assessment: Assessment, *, is_last: bool) -> Assessment:
    """The case, with each change counted from this visit. Volumes that the report would not compare are left out."""
    results = [item for item in assessment.items.values() if item.group != "change"]
    comparable = [item for item in results if item.group != "imaging" or change_of(item, assessment.items)]
    plain = [_difference(item, visit) for item in comparable if _has_two_numbers(item, visit)]
    items = {item.id: item for item in (*results, *plain, *changes((visit,), comparable, assessment.date))}
    return replace(assessment, items={**items, **assessment.items} if is_last else items)


def _has_two_numbers(item: Evidence, visit: EarlierVisit) -> bool:
    both = (item, visit.items.get(item.id))
    is_plain = item.group != "imaging" and not item.earlier
    return is_plain and all(each and not isinstance(each.value, str) and not each.bound for each in both)


def _difference(item: Evidence, visit: EarlierVisit) -> Evidence:
    """For a measure whose noise is not known, any difference is a change."""
    before = float(visit.items[item.id].value)
    difference = round(float(item.value) - before, 6)
    return Evidence(
        id=f"{item.id}_change",
        name=f"{item.name}, change",
        group="change",
        value=difference,
        unit=item.unit,
        direction=None if not difference else "low" if difference < 0 else "high",
        derived_from=(item.id,),
        prior_value=before,
        date=visit.date,
    )
