"""How the findings of an impaired person with positive amyloid bear on one another."""

from collections.abc import Iterator, Sequence

from emad.clinical.biomarkers import amyloid
from emad.clinical.causes import amnesia
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import hippocampal_ratings
from emad.clinical.items import abnormal, ids
from emad.clinical.staging import Staging
from emad.core.evidence import Items
from emad.core.report import AtrophyPattern, Flag

_SECOND_CAUSES = ("lewy_body", "frontotemporal", "vascular", "hydrocephalus")


def relations(
    items: Items, staging: Staging, flags: Sequence[Flag], pattern: AtrophyPattern | None
) -> Iterator[Conclusion]:
    result = amyloid(items)
    if result.status != "positive" or not staging.is_impaired:
        return
    ratings = hippocampal_ratings(items)
    is_current = not any(item.earlier for item in ratings) and not any(item.doubt for item in items.values())
    spares_hippocampi = {item.status for item in ratings} == {"normal"} and is_current
    if amnesia(items) and abnormal(ratings):
        yield Conclusion("cause", "typical", (*amnesia(items), *ids(abnormal(ratings)), *result.evidence))
    elif spares_hippocampi and pattern and pattern.id == "posterior":
        yield Conclusion("cause", "hippocampal_sparing", (*pattern.evidence, *ids(ratings), *result.evidence))
    elif spares_hippocampi:
        yield Conclusion("cause", "no_atrophy", (*ids(ratings), *result.evidence))
    if others := [name for flag in flags if flag.id in _SECOND_CAUSES for name in flag.evidence]:
        yield Conclusion("cause", "mixed", (*result.evidence, *others))
