"""Anti-amyloid treatment, the signs of its complication ARIA, and whether a visit falls in an acute illness.

ARIA stands for amyloid-related imaging abnormalities.
"""

import datetime

from emad.clinical.change import rapid_decline, years_between
from emad.clinical.items import having, last_value, reported, score, word
from emad.core.evidence import Items
from emad.core.report import History

TREATMENT = "anti_amyloid_treatment"
ARIA_RISK_LASTS_YEARS = 0.5  # after treatment has stopped; emad's own figure
MOST_MICROBLEEDS = 4  # more exclude treatment: doi:10.1016/j.tjpad.2025.100150


def is_treated(items: Items) -> bool:
    """Now or ever."""
    return word(items, TREATMENT) == "yes" or (TREATMENT in items and items[TREATMENT].treated_before)


def is_acute(items: Items, history: History, date: datetime.date | None) -> bool:
    """Whether this visit may fall in an acute illness, so that its scores need not show the lasting level."""
    return bool(_acute_illness(items) or aria_symptoms(items, history, date))


def aria_symptoms(items: Items, history: History, date: datetime.date | None) -> tuple[str, ...]:
    if not _is_at_risk(items, history, date):
        return ()
    current = [name for name in reported(items, "gait_disorder", "hallucinations") if not items[name].earlier]
    new = [name for name in current if history and last_value(history, name) != "yes"]
    return (*_acute_illness(items), *rapid_decline(items), *new)


def new_microbleeds(items: Items, history: History, date: datetime.date | None) -> tuple[str, ...]:
    """More than were last counted or, if they never were, more than treatment allows."""
    count = score(items, "microbleeds")
    if count is None or items["microbleeds"].earlier or not _is_at_risk(items, history, date):
        return ()
    before = last_value(history, "microbleeds")
    return ("microbleeds",) if count > (MOST_MICROBLEEDS if before is None else float(before)) else ()


def _acute_illness(items: Items) -> tuple[str, ...]:
    return reported(items, "delirium") + having(items, "onset", "sudden")


def _is_at_risk(items: Items, history: History, date: datetime.date | None) -> bool:
    """On treatment, or not known to have been off it for long."""
    if not is_treated(items):
        return False
    answers = [(visit.date, word(visit.items, TREATMENT)) for visit in history] + [(date, word(items, TREATMENT))]
    denials: list[datetime.date | None] = []
    for day, answer in answers:
        if answer == "yes":
            denials.clear()
        elif answer == "no":
            denials.append(day)
    years_off = years_between(denials[0], date) if denials else None
    return years_off is None or years_off <= ARIA_RISK_LASTS_YEARS
