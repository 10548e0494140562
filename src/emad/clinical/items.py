"""The plain questions that rules ask of the evidence, at this visit and at earlier ones."""

from collections.abc import Iterable

from emad.catalogue.measure import Group
from emad.catalogue.variables import VARIABLES
from emad.core.evidence import Evidence, Items
from emad.core.report import EarlierVisit, History


def is_users_own(item: Evidence) -> bool:
    """A marker or test that a cut-off file defines. It may have taken the id of a variable, on another scale."""
    variable = VARIABLES.get(item.id)
    if variable is None:
        return item.group in ("biomarker", "cognition")
    return (item.name, item.group, item.unit) != (variable.name, variable.group, variable.unit)


def score(items: Items, name: str) -> float | None:
    item = items.get(name)
    return None if item is None or is_users_own(item) else float(item.value)


def word(items: Items, name: str) -> str | None:
    item = items.get(name)
    return item.value if item and isinstance(item.value, str) else None


def having(items: Items, name: str, *words: str) -> tuple[str, ...]:
    """The item's id, as evidence, if its value is one of these words."""
    return (name,) if word(items, name) in words else ()


def reported(items: Items, *names: str) -> tuple[str, ...]:
    return tuple(name for name in names if word(items, name) == "yes")


def in_group(items: Items, group: Group) -> list[Evidence]:
    return [item for item in items.values() if item.group == group]


def present(items: Items, names: Iterable[str]) -> list[Evidence]:
    return [items[name] for name in names if name in items]


def standard(items: Items, names: Iterable[str]) -> list[Evidence]:
    """Those that are present as the catalogue defines them, and not as a user's own marker of that id."""
    return [item for item in present(items, names) if not is_users_own(item)]


def measured(items: Items, *measures: str) -> list[Evidence]:
    """What the scan gave for these measures: each side or, where the sides are not known, the total."""
    return [item for item in in_group(items, "imaging") if item.measure in measures]


def rated(found: Iterable[Evidence]) -> list[Evidence]:
    """A value with no cut-off is neither normal nor abnormal, and so is no ground for a conclusion."""
    return [item for item in found if item.status != "unrated"]


def abnormal(found: Iterable[Evidence]) -> list[Evidence]:
    return [item for item in found if item.status == "abnormal"]


def ids(found: Iterable[Evidence]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item.id for item in found))


def last_asked(history: History, *names: str) -> EarlierVisit | None:
    """The last visit that recorded any of these. What was told during an acute illness does not last."""
    return next((visit for visit in reversed(history) if not visit.is_acute and present(visit.items, names)), None)


def in_delirium(items: Items) -> bool:
    return word(items, "delirium") == "yes"


def last_value(history: History, name: str) -> float | str | None:
    return next((visit.items[name].value for visit in reversed(history) if name in visit.items), None)


def earlier_scan(items: Items, history: History) -> EarlierVisit | None:
    """The last visit with a scan, if this visit has none."""
    scanned = (visit for visit in reversed(history) if in_group(visit.items, "imaging"))
    return None if in_group(items, "imaging") else next(scanned, None)
