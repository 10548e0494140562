"""What the history says: whether there is decline, which symptom leads, and what earlier visits were told."""

from emad.clinical.change import declining_scores
from emad.clinical.items import ids, present, word
from emad.core.evidence import Items
from emad.core.report import EarlierVisit, History


def has_decline(items: Items) -> bool:
    """By the history or, unless the history denies it, by falling scores or a change in behaviour."""
    if told := word(items, "decline"):
        return told == "yes"
    return bool(declining_scores(items)) or word(items, "behaviour_change") == "yes"


def is_amnestic(items: Items) -> bool | None:
    """Whether memory is the leading complaint. None if the history does not say."""
    if presentation := word(items, "presentation"):
        return presentation == "memory"
    return {"yes": True, "no": False, None: None}[word(items, "amnestic")]


def leading_symptom(items: Items) -> tuple[str, ...]:
    """The item that `is_amnestic` went by."""
    return ids(present(items, ("presentation", "amnestic")))[:1]


def reported(items: Items, *names: str) -> tuple[str, ...]:
    return tuple(name for name in names if word(items, name) == "yes")


def last_asked(history: History, *names: str) -> EarlierVisit | None:
    """The last visit that recorded any of these. What was told during an acute illness does not last."""
    return next((visit for visit in reversed(history) if not visit.is_acute and present(visit.items, names)), None)


def was_reported(history: History, name: str) -> bool:
    visit = last_asked(history, name)
    return visit is not None and word(visit.items, name) == "yes"
