"""Where the brain has lost tissue: the pattern of atrophy, named from the ratings of its regions.

The rule is emad's own. It has not been tested on people with dementia.
"""

from emad.catalogue.measure import Side
from emad.catalogue.structures import CORTEX, FRONTOTEMPORAL, LOBES, POSTERIOR
from emad.catalogue.variables import MTA
from emad.clinical.items import abnormal, ids, measured, rated, standard
from emad.core.evidence import Evidence, Items
from emad.core.report import AtrophyPattern, PatternId

_REGIONS = ("hippocampus", *CORTEX)
_NAMES: dict[PatternId, str] = {
    "medial_temporal": "medial temporal",
    "posterior": "posterior",
    "frontotemporal": "frontal or temporal",
    "one_sided": "one-sided",
    "diffuse": "diffuse",
}


def hippocampal_ratings(items: Items) -> list[Evidence]:
    """By measured volume, or by a radiologist's MTA score."""
    return rated([*measured(items, "hippocampus"), *standard(items, MTA)])


def hippocampal_atrophy(items: Items) -> tuple[str, ...]:
    return ids(abnormal(hippocampal_ratings(items)))


def frontotemporal_atrophy(items: Items) -> tuple[str, ...]:
    """With the back of the brain atrophied too, it is not frontotemporal."""
    return () if abnormal(measured(items, *POSTERIOR)) else ids(abnormal(measured(items, *FRONTOTEMPORAL)))


def has_region_in_doubt(items: Items) -> bool:
    """Whether there may be atrophy that could not be rated."""
    return any(item.doubt for item in measured(items, *_REGIONS))


def atrophy_pattern(items: Items) -> AtrophyPattern | None:
    """A region stands out only against the others, so the lobes must be rated, and no region in doubt."""
    regions = measured(items, *_REGIONS)
    atrophied = abnormal(regions)
    if not atrophied or not rated(measured(items, *LOBES)) or has_region_in_doubt(items):
        return None
    side = _only_side(atrophied, regions)
    pattern = "one_sided" if side else _by_region({item.measure for item in atrophied})
    name = f"{_NAMES[pattern]}, on the {side}" if side else _NAMES[pattern]
    return AtrophyPattern(id=pattern, name=name, side=side, evidence=ids(atrophied))


def _only_side(atrophied: list[Evidence], regions: list[Evidence]) -> Side | None:
    """The side on which a lobe and another region are atrophied, if the same regions of the other side are normal."""
    measures, side = {item.measure for item in atrophied}, atrophied[0].side
    counterparts = [item for item in regions if item.measure in measures and item.side != side]
    is_widespread = len(measures) > 1 and not measures.isdisjoint(LOBES)
    return side if is_widespread and all(item.status == "normal" for item in counterparts) else None


def _by_region(atrophied: set[str]) -> PatternId:
    """Alzheimer's disease reaches the temporal cortex from either end, so that lobe names a pattern only when alone."""
    is_frontal, is_posterior = "frontal_cortex" in atrophied, not atrophied.isdisjoint(POSTERIOR)
    if is_frontal and is_posterior:
        return "diffuse"
    if is_posterior:
        return "posterior"
    if is_frontal or atrophied == {"temporal_cortex"}:
        return "frontotemporal"
    return "medial_temporal"
