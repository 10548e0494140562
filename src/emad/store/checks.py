"""The checks that refuse a stale, empty or misdated change to a record, or find it to be of another person."""

import datetime
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from emad.clinical.carrying import visit_name
from emad.clinical.change import years_between
from emad.clinical.items import score, word
from emad.core.errors import ClinicalError, ReportError
from emad.core.evidence import Finding
from emad.core.report import EarlierVisit
from emad.core.scan import Subject
from emad.core.visit import Visit
from emad.store.record import Record, RecordedVisit, Values, differing, raw_value, values_of

_MOST_DAYS_AHEAD = 366  # anonymised research data has dates that were shifted by up to a year
_AGE_TOLERANCE_YEARS = 2  # ages are rounded, and are often those of some months before


class Demographics(NamedTuple):
    """The person's age and sex at one visit."""

    date: datetime.date | None
    age: float | None
    sex: str | None

    @classmethod
    def at(cls, visit: Visit | EarlierVisit) -> "Demographics":
        if isinstance(visit, Visit):
            return cls(visit.date, visit.age, visit.sex)
        return cls(visit.date, score(visit.items, "age"), word(visit.items, "sex"))


def ages_in(visits: Iterable[RecordedVisit]) -> list[Demographics]:
    """Sex is the person's, and no visit's."""
    ages = ((visit.date, visit.values["age"].value) for visit in visits if "age" in visit.values)
    return [Demographics(date, age, None) for date, age in ages if isinstance(age, int | float)]


def demographics_in(record: Record, visits: Iterable[RecordedVisit]) -> list[Demographics]:
    """With the visits that they know from a prior report."""
    found: list[Demographics] = []
    for visit in visits:
        found += [*map(Demographics.at, visit.prior), Demographics.at(record.as_visit(visit))]
    return found


def check_same_person(now: Demographics, others: Iterable[Demographics]) -> None:
    for other in reversed(list(others)):
        if now.sex and other.sex and now.sex != other.sex:
            variable, misfit = "sex", f"sex is {now.sex}, and was {other.sex}"
        elif not _ages_fit(now, other):
            variable, misfit = "age", f"age of {now.age:g} does not fit the age of {other.age:g}"
        else:
            continue
        raise ReportError(
            f"At {visit_name(now.date) if now.date else 'this visit'} the {misfit} at {visit_name(other.date)}. "
            "Correct the one that is wrong, or give each person an id of their own.",
            "other_person",
            variable,
        )


def check_is_correction(given: Values, stored: Values) -> None:
    """A visit's sex or age may be mistyped. Where both differ, or most other values too, it is another person's."""
    ages = [age for values in (given, stored) if isinstance(age := raw_value(values, "age"), int | float)]
    has_other_age = len(ages) == 2 and abs(round(ages[0] - ages[1])) > _AGE_TOLERANCE_YEARS
    shared, differ = given.keys() & stored.keys(), differing(given, stored)
    has_other_sex = "sex" in shared & differ
    agree = [name not in differ for name in shared - {"age", "sex"}]
    if (has_other_age and has_other_sex) or ((has_other_age or has_other_sex) and 2 * sum(agree) < len(agree)):
        raise ReportError(
            f"The stored visit is of {_person_in(stored)}, and this one of {_person_in(given)}. "
            "Give each person an id of their own, or correct one value at a time.",
            "other_person",
        )


def _person_in(values: Values) -> str:
    sex, age = raw_value(values, "sex"), raw_value(values, "age")
    return f"a {sex or ''} person".replace("  ", " ") + (f" of {age:g}" if isinstance(age, int | float) else "")


def _ages_fit(now: Demographics, other: Demographics) -> bool:
    if now.age is None or other.age is None:
        return True
    aged, years = now.age - other.age, years_between(other.date, now.date)
    return aged > -1 if years is None else abs(round(aged - years)) <= _AGE_TOLERANCE_YEARS


def other_scans_findings(subject: Subject, others: Iterable[RecordedVisit]) -> list[Finding]:
    """If a scan's header names another patient than that of one of these visits does."""
    for visit in others:
        if visit.scan and subject.is_another_than(visit.scan.subject):
            message = f"The scan's header names another patient than that of {visit_name(visit.date)}."
            return [Finding(severity="warning", message=f"{message} Check whose it is.", about="input")]
    return []


def check_date(date: datetime.date | None, most_days_ahead: int = _MOST_DAYS_AHEAD) -> None:
    if date and (date - datetime.date.today()).days > most_days_ahead:
        raise ClinicalError(f"The date {date} lies in the future.", variable="date")


def check_dates_differ(date: datetime.date | None, others: Sequence[RecordedVisit]) -> None:
    for other in others:
        if date is None:
            raise ReportError("This person has other visits, so this one needs its date.", variable="date")
        if other.date is None:
            raise ReportError("This person's other visit has no date. Give that one its date first.", variable="date")
        if other.date == date:
            raise ReportError(f"This person already has a visit on {date}.", variable="date")


def check_has_content(visit: RecordedVisit, given: Visit) -> None:
    if not (visit.scan or visit.values or visit.unread or values_of(given)):
        raise ClinicalError("There is nothing to report on: no scan and no clinical value was given.")


def check_revision(record: Record, revision: int | None) -> None:
    if revision not in (None, record.revision):
        raise ReportError(
            "This patient has been changed elsewhere since this page was opened, so this was not saved. "
            "Load the page again, to see the values as they are now.",
            "stale",
        )
