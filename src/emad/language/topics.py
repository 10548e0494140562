"""The subjects that a claim can have: the name, the scale and the sides of each, and the evidence it stands for.

A topic is a subject wider than one measure.
"""

from emad.catalogue import MEASURES
from emad.catalogue.measure import SIDES, Direction, Group, Measure, Number, Side
from emad.catalogue.structures import CORTEX, FRONTOTEMPORAL, IMAGING, POSTERIOR, STRUCTURES
from emad.catalogue.variables import AMYLOID_PET, CDR, FUNCTION, MEMORY_TESTS, MTA, SCREENING_TESTS, TESTS, VARIABLES
from emad.clinical.biomarkers import CSF_AMYLOID_RANKS
from emad.clinical.items import is_users_own
from emad.core.evidence import Evidence, Items
from emad.language.write.phrases import is_paired, is_result

_RESULTS = [row for row in VARIABLES.values() if is_result(row)]
_CSF = tuple(row.id for row in _RESULTS if row.specimen == "csf")
_PLASMA = tuple(row.id for row in _RESULTS if row.specimen == "plasma")
_CSF_AMYLOID = tuple(name for name in CSF_AMYLOID_RANKS if MEASURES[name].worse == "low")  # not the ratios to tau
_INJURY = tuple(row.id for row in MEASURES.values() if row.marker == "N")
TOPICS: dict[str, tuple[str, ...]] = {
    "mri": tuple(IMAGING),
    "volumes": tuple(IMAGING),  # what is measured on the MRI, which is less than the MRI
    "medial_temporal": ("hippocampus", "amygdala"),
    "cortex": CORTEX,
    "frontotemporal_cortex": FRONTOTEMPORAL,
    "temporoparietal_cortex": ("temporal_cortex", "parietal_cortex"),
    "posterior_cortex": POSTERIOR,
    "csf_spaces": tuple(row.id for row in STRUCTURES.values() if not row.is_brain),
    "mta": MTA,
    "biomarkers": tuple(row.id for row in _RESULTS if row.group == "biomarker" and row.id != "egfr"),
    "fluid": (*_CSF, *_PLASMA),
    "plasma": _PLASMA,
    "csf": _CSF,
    "csf_abeta": _CSF_AMYLOID,
    "csf_tau": ("csf_ptau181", "csf_ttau"),
    "nfl": ("csf_nfl", "plasma_nfl"),
    "ratio": tuple(row.id for row in VARIABLES.values() if row.ratio_of),
    "pet": tuple(row.id for row in MEASURES.values() if "PET" in row.name.replace(",", "").split()),
    "uptake": AMYLOID_PET,
    "A": (*_CSF_AMYLOID, *AMYLOID_PET),
    "T": (*(row.id for row in MEASURES.values() if row.marker == "T"), "csf_ttau"),
    "N": _INJURY,
    "csf_injury": tuple(name for name in _INJURY if name in _CSF),
    "mri_injury": (*(name for name in _INJURY if name in IMAGING), *CORTEX),
    "cognition": (*TESTS, *FUNCTION),
    "stage": (*TESTS, *FUNCTION),
    "cause": (*_CSF_AMYLOID, *AMYLOID_PET),
    "testing": TESTS,
    "screening": SCREENING_TESTS,
    "memory": MEMORY_TESTS,
    "trails": ("trails_a", "trails_b"),
    "function": FUNCTION,
    "rating": CDR,
    "history": tuple(row.id for row in MEASURES.values() if row.group == "history"),
    "comparison": (),  # with an earlier visit: every change
    "lesions": (),
    "foreign": (),  # whatever a report never holds
}
_TOPIC_NAMES = {
    "mri": "MRI", "volumes": "MRI volumes", "medial_temporal": "medial temporal volumes", "csf_spaces": "CSF spaces",
    "mta": "MTA score", "fluid": "fluid markers", "plasma": "plasma markers", "csf": "CSF markers",
    "csf_abeta": "CSF amyloid", "csf_tau": "CSF tau", "nfl": "NfL", "pet": "PET", "uptake": "amyloid PET",
    "A": "amyloid", "T": "tau", "N": "neurodegeneration", "csf_injury": "CSF marker of neurodegeneration",
    "mri_injury": "MRI marker of neurodegeneration", "testing": "cognitive tests", "screening": "screening test",
    "memory": "memory test", "trails": "Trail Making Test", "function": "daily function", "rating": "CDR",
    "comparison": "comparison with an earlier visit", "lesions": "rating of white matter lesions",
    "frontotemporal_cortex": "frontal and temporal cortex", "temporoparietal_cortex": "temporal and parietal cortex",
    "posterior_cortex": "parietal and occipital cortex",
}  # fmt: skip
_TAKES_USERS_OWN: dict[str, Group] = {"testing": "cognition", "biomarkers": "biomarker"}
_MTA_SIDES: dict[str, Side] = dict(zip(MTA, SIDES, strict=True))
# "Low" says of these that performance is poor, whichever way the test is scored.
ABILITIES = ("cognition", "testing", "screening", "memory", "function", "trails", *TOPICS["trails"])


def subject_of(item: Evidence) -> str:
    """The subject that names an item alone. A user's own marker may have any id, even a topic's."""
    return f"own_{item.id}" if is_users_own(item) else item.measure


def name_of(subject: str) -> str:
    """As a clinician would call it."""
    return MEASURES[subject].name if subject in MEASURES else _TOPIC_NAMES.get(subject, subject.removeprefix("own_"))


def measures_of(subject: str) -> tuple[str, ...]:
    return TOPICS.get(subject, (subject,))


def rows_of(subject: str) -> list[Measure]:
    """Its rows in the catalogue. A user's own marker has none."""
    return [MEASURES[name] for name in measures_of(subject) if name in MEASURES]


def scale_of(measure: str) -> Number | None:
    """The range of a score or a count."""
    values = VARIABLES[measure].values if measure in VARIABLES else None
    return values if isinstance(values, Number) else None


def has_sides(subject: str) -> bool:
    return subject != "N" and any(is_paired(name) or name in MTA for name in measures_of(subject))


def members(subject: str, side: str | None, items: Items) -> list[Evidence]:
    """The subject's evidence, on the sides that are named. Where a report has only totals, one side has none."""
    if subject == "comparison":
        return [item for item in items.values() if item.group == "change"]
    results = [item for item in items.values() if item.group != "change"]
    named = [each for each in (side or "").split(",") if each in SIDES] if has_sides(subject) else []
    found = [
        item
        for measure in measures_of(subject)
        for each_side in named or (None, *SIDES)
        for item in results
        if item.measure == measure and (item.side or _MTA_SIDES.get(measure)) == each_side
    ]
    if subject == "mta" and named == ["right", "left"]:  # each side of it is a measure of its own
        found.reverse()
    own = [item for item in results if is_users_own(item) and item not in found]
    return found + [item for item in own if subject == subject_of(item) or item.group == _TAKES_USERS_OWN.get(subject)]


def change_of(item: Evidence, items: Items) -> Evidence | None:
    """Its change since the last visit."""
    return items.get(f"{item.id}_change")


def worse(item: Evidence) -> Direction | None:
    """The way in which an item goes wrong."""
    if item.measure in MEASURES and not is_users_own(item):
        return MEASURES[item.measure].worse
    return item.worse or item.direction
