"""Building a cohort's visits: each person's rows joined, their values merged, and scans and named files matched."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from emad.catalogue.variables import CSF
from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.observations import KEYS, Observation, Tables
from emad.cohorts.studies.study_layout import LISTED, NOT_T1, Acquisition, Birth, Session, Study
from emad.core.visit import READABLE, Visit
from emad.readers.tables.fields import Value
from emad.readers.tables.typed_values import as_typed

_DAYS_A_YEAR = 365.25
_CSF = ("csf_assay", *CSF)


class Rank(NamedTuple):
    """Of a row in its visit. A value comes from the lowest."""

    joined_by_date: bool
    table: int  # its table's place among the study's
    folded: bool = False  # its visit code counts as another
    days_away: int = 0


@dataclass(eq=False)
class StudyVisit:
    """A visit that is being put together."""

    study: Study
    person: str
    code: str
    rows: list[tuple[Rank, Observation]] = field(default_factory=list)
    dated: list[tuple[Rank, Observation]] = field(default_factory=list)  # those of `rows` that say when it was
    values: dict[str, Value] = field(default_factory=dict)
    scan: Acquisition | None = None

    @property
    def id(self) -> str:
        return f"{self.person}_{self.code}" if self.code else self.person

    def add(self, rank: Rank, row: Observation) -> None:
        """A sample or a row that joins by date dates only an undated visit, or the window would widen with each."""
        self.rows.append((rank, row))
        if row.day is not None and (not self.dated or (row.layout.row_is == "visit" and not rank.joined_by_date)):
            self.dated.append((rank, row))

    @property
    def dating_row(self) -> Observation | None:
        return min(self.dated, key=lambda each: each[0])[1] if self.dated else None

    @property
    def day(self) -> int | None:
        return self.dating_row.day if self.dating_row else None

    def days_to(self, day: int | None) -> int | None:
        """From the nearest of its rows: a visit's tests can lie months apart."""
        if day is None:
            return None
        return min((day - row.day for _, row in self.dated if row.day is not None), key=abs, default=None)

    def gap(self, day: int | None) -> int:
        """In days either way, and 0 unless both days are known."""
        return abs(self.days_to(day) or 0)

    @property
    def is_empty(self) -> bool:
        """A visit needs a value, label or scan of its own. What holds for the person at all times is not enough."""
        own = {variable for _, row in self.rows for variable in row.values} - {"date"}
        return not (self.scan or "volumes_ml" in self.values or own.intersection([*READABLE, "label"]))


People = dict[str, list[StudyVisit]]


class CohortBuilder:
    """The visits of the studies that are being imported, and what is left out of them."""

    def __init__(self, window_days: int) -> None:
        self.window_days = window_days
        self.studies: list[tuple[Study, People]] = []
        self.visits: list[StudyVisit] = []
        self.dropped: list[Dropped] = []
        self._by_name: dict[str, list[StudyVisit]] = defaultdict(list)

    def add_study(self, study: Study, download: Download, tables: Tables) -> None:
        people = self._gather(study, [row for rows in tables.values() for row in rows if row.layout.row_is != "scan"])
        self._match_scans(people, [*_listed_scans(tables, download, self.dropped), *study.scans(download)])
        self.studies.append((study, people))
        for visit in chain.from_iterable(people.values()):
            self.visits.append(visit)
            for name in {visit.id, *(re.findall(r"/(I\d+)$", visit.scan.place) if visit.scan else ())}:
                self._by_name[name].append(visit)

    def _gather(self, study: Study, observations: Sequence[Observation]) -> People:
        names = dict.fromkeys(row.layout.name for row in observations)
        places = {name: place for place, name in enumerate(names)}
        rows_of = defaultdict(list)
        for row in observations:
            rows_of[row.get("person")].append(row)
        people = {}
        for person, rows in sorted(rows_of.items()):
            visits = self._join(study, person, [row for row in rows if row.layout.row_is != "person"], places)
            about = _finest_births([row for row in rows if row.layout.row_is == "person"])
            lasting = _merged([(Rank(False, places[row.layout.name]), row) for row in about], self.dropped)
            for visit in visits:
                visit.values = lasting | _merged(visit.rows, self.dropped)
                _add_age(visit, self.dropped)
            if visits:
                people[person] = sorted(visits, key=lambda visit: (visit.day is None, visit.day or 0, visit.code))
            else:
                self.dropped.append(Dropped("person", person, rows[0].place, "No table has a visit of theirs."))
        return people

    def _join(self, study: Study, person: str, rows: list[Observation], places: dict[str, int]) -> list[StudyVisit]:
        """One person's rows join by visit code, or else by date."""
        visits: dict[str, StudyVisit] = {}

        def add(code: str, rank: Rank, row: Observation) -> None:
            visits.setdefault(code, StudyVisit(study, person, code)).add(rank, row)

        loose = []
        for row in sorted(rows, key=lambda row: row.layout.row_is == "sample"):
            code = study.folded.get(row.get("visit"), row.get("visit"))
            joins = code in visits and visits[code].gap(row.day) <= self.window_days
            if code is not None and (row.layout.row_is == "visit" or joins):
                add(code, Rank(False, places[row.layout.name], folded=code != row.get("visit")), row)
            else:
                loose.append(row)
        for row in loose:
            try:
                if row.day is None:
                    raise LookupError("It has no date, and no code of one of the person's visits.")
                visit = self._visit_of(Session(person, day=row.day), list(visits.values()))
                visit.add(Rank(True, places[row.layout.name], days_away=visit.gap(row.day)), row)
            except LookupError as why:
                if row.layout.row_is == "visit" and row.get("date"):
                    add(str(row.get("date")), Rank(True, places[row.layout.name]), row)
                else:
                    self.dropped.append(Dropped("row", person, row.place, str(why)))
        return list(visits.values())

    def _match_scans(self, people: People, scans: Sequence[Acquisition]) -> None:
        """A scan can serve only the visit nearest to it, and a visit takes the nearest of those."""
        not_t1 = "Its description is not that of a T1. If it is one, list it in scans.csv."
        self.dropped += [
            Dropped("scan", scan.session.person, scan.place, not_t1) for scan in scans if scan.rank == NOT_T1
        ]
        offers = defaultdict(list)
        for scan in (scan for scan in scans if scan.rank != NOT_T1):
            try:
                offers[self._visit_of(scan.session, people.get(scan.session.person, []))].append(scan)
            except LookupError as why:
                self.dropped.append(Dropped("scan", scan.session.person, scan.place, str(why)))
        for visit, offered in offers.items():
            offered.sort(key=lambda scan: (scan.rank != LISTED, visit.gap(scan.session.day), scan.rank))
            visit.scan = used = offered[0]
            why_not = f"Visit {visit.id} uses {used.place}."
            self.dropped += [
                Dropped("scan", visit.person, scan.place, why_not) for scan in offered if scan.path != used.path
            ]

    def _visit_of(self, session: Session, visits: Sequence[StudyVisit]) -> StudyVisit:
        """Of one person's visits, that of the session's code or else the nearest. A `LookupError` says why none is."""
        if not visits:
            raise LookupError("The person has no visit in the tables.")
        if session.visit is not None:
            code = visits[0].study.folded.get(session.visit, session.visit).lower()
            same = [visit for visit in visits if visit.code.lower() == code]
            if same and same[0].gap(session.day) <= self.window_days:
                return same[0]
            if session.day is None:
                raise LookupError(f"The person has no visit {session.visit} in the tables.")
        if session.day is None:
            if len(visits) > 1:
                raise LookupError("It has no visit code or date, and the person has several visits.")
            return visits[0]
        dated = [visit for visit in visits if visit.dated]
        if not dated:
            raise LookupError("None of the person's visits has a date.")
        nearest = min(dated, key=lambda visit: (visit.gap(session.day), visit.day))
        if (gap := nearest.gap(session.day)) > self.window_days:
            raise LookupError(f"The nearest visit is {gap} days away, outside the window of {self.window_days}.")
        return nearest

    def visit_named(self, name: str) -> tuple[StudyVisit, int]:
        """With the days between the visit and the name's date. A `LookupError` says why there is none.

        A name is a visit's id, LONI's id of its image, or the study's own id with a visit code or a date.
        """
        image = re.search(r"(?<![^_])I\d+(?![^_.])", name)
        found = [(visit, 0) for visit in self._by_name.get(name) or self._by_name.get(image[0] if image else "", [])]
        why = "Its name is that of no person or visit in the cohort."
        for session, visits in () if found else self._sessions(name):
            try:
                visit = self._visit_of(session, visits)
                found.append((visit, visit.gap(session.day)))
            except LookupError as error:
                why = str(error)
        if len(found) > 1:
            why = f"Its name fits both {found[0][0].id} and {found[1][0].id}. Name it after one."
        if len(found) != 1:
            raise LookupError(why)
        return found[0]

    def _sessions(self, name: str) -> list[tuple[Session, list[StudyVisit]]]:
        """The name as each study that has such a person reads it, with that person's visits.

        A name that fits two people is refused, even if only one of them has a matching visit.
        """
        try:
            read = [(study, session, people) for study, people in self.studies if (session := study.session(name))]
        except ValueError as error:
            raise LookupError(f"The date in its name {error}.") from None
        known = [(session, people[session.person]) for _, session, people in read if session.person in people]
        fits = {session.person for session, _ in known}
        if any(visits[0].study.shares_ids for _, visits in known):
            # The other study's person may only be missing from its tables.
            fits |= {session.person for study, session, _ in read if study.shares_ids}
        if len(fits) > 1:
            first, second, *_ = sorted(fits)
            raise LookupError(f"Its name fits both {first} and {second}. Name it after one.")
        return known


def _listed_scans(tables: Tables, download: Download, dropped: list[Dropped]) -> Iterator[Acquisition]:
    """Those that a table names: by a path relative to itself, or by the name of a file or folder in the download."""
    named: dict[str, list[Path]] = defaultdict(list)
    for path in (*download.images, *download.folders):
        named[path.name].append(path)
    for table, rows in tables.items():
        for row in rows:
            if row.layout.row_is != "scan" or not (name := row.get("scan")):
                continue
            beside = table.parent / name.replace("\\", "/")
            found = [beside] if beside.exists() else named.get(name) or named.get(name.removesuffix(".zip"), [])
            is_own = row.layout.files is not None
            if row.day is None and not is_own:
                dropped.append(Dropped("scan", row.get("person"), row.place, "It has no date."))
            elif len(found) == 1:
                session = Session(row.get("person"), row.get("visit"), row.day)
                yield Acquisition(session, found[0], row.place, LISTED if is_own else 0, row.get("series"))
            else:
                reason = "Several files have its name." if found else "Its file or folder was not found."
                dropped.append(Dropped("scan", row.get("person"), row.place, reason))


def _finest_births(rows: Sequence[Observation]) -> list[Observation]:
    """A year of birth agrees with a month in that year, and gives way to it."""
    vague = {Birth(birth.year) for row in rows if (birth := row.get("birth")) and birth.month}
    return [
        replace(row, values={name: value for name, value in row.values.items() if name != "birth"})
        if row.get("birth") in vague
        else row
        for row in rows
    ]


def _merged(rows: Iterable[tuple[Rank, Observation]], dropped: list[Dropped]) -> dict[str, Value]:
    """Each variable from the row of best rank that has it. CSF values come together, so that assays never mix."""
    offers: dict[str, list[tuple[Rank, Observation, dict[str, Value]]]] = defaultdict(list)
    for rank, row in rows:
        groups: dict[str, dict[str, Value]] = defaultdict(dict)
        for variable in sorted(row.values.keys() - KEYS):
            groups["CSF values" if variable in _CSF else variable][variable] = row.values[variable]
        for name, group in groups.items():
            offers[name].append((rank, row, group))
    values: dict[str, Value] = {}
    for name, offered in offers.items():
        best, row, group = min(offered, key=lambda offer: offer[0])
        rivals = [other for rank, other, its in offered if rank == best and _plain(its) != _plain(group)]
        if rivals:
            reason = f"It disagrees with {rivals[0].place} about {name}, so neither is used."
            dropped.append(Dropped("value", row.get("person"), row.place, reason))
            continue
        values |= group
        for _, other, its in offered:
            if _differ(group, its):
                reason = f"It gives {_stated(its)}, and {row.place} gives {_stated(group)}, which is used."
                dropped.append(Dropped("value", row.get("person"), other.place, reason))
    return values


def _differ(used: dict[str, Value], other: dict[str, Value]) -> bool:
    """Whether two rows contradict each other. Two assays are expected to differ, and a birth is never quoted."""
    first, second = _plain(used), _plain(other)
    if first.get("csf_assay") != second.get("csf_assay"):
        return False
    return any(first[variable] != second[variable] for variable in first.keys() & second.keys() - {"birth"})


def _stated(group: dict[str, Value]) -> str:
    return ", ".join(f"{variable} {as_typed(each.value)}" for variable, each in group.items())


def _plain(group: dict[str, Value]) -> dict[str, object]:
    return {variable: each.value for variable, each in group.items()}


def _add_age(visit: StudyVisit, dropped: list[Dropped]) -> None:
    source = visit.values.get("birth") or visit.values.get("entry_age")
    if "age" in visit.values or source is None or visit.day is None:
        return
    born = source.value.middle.toordinal() if isinstance(source.value, Birth) else -source.value * _DAYS_A_YEAR
    age = round((visit.day - born) / _DAYS_A_YEAR, 1)
    try:
        visit.values["age"] = Value(Visit(age=age).age, f"{source.origin}, and the day of the visit")
    except ValueError:
        dropped.append(Dropped("value", visit.person, source.origin, f"It gives an impossible age, {age:g}."))
