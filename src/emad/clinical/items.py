"""The plain questions that rules ask of the evidence."""

from collections.abc import Iterable

from emad.catalogue.measure import Group
from emad.catalogue.variables import VARIABLES
from emad.core.evidence import Evidence, Items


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


def in_group(items: Items, group: Group) -> list[Evidence]:
    return [item for item in items.values() if item.group == group]


def present(items: Items, names: Iterable[str]) -> list[Evidence]:
    return [items[name] for name in names if name in items]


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
