"""What the biomarkers say of the cause, under each framework. None means not established, and is never False."""

from emad.clinical.biomarkers import biomarkers, deciding
from emad.clinical.staging import Items
from emad.clinical.variables import FUNCTION
from emad.core.report import Biomarkers, Framework, ReportedStage

Truth = bool | None

FRAMEWORK_NAMES: dict[Framework, str] = {
    "nia-aa-2018": "NIA-AA 2011 stages with the AT(N) framework of 2018",
    "nia-aa-2011": "NIA-AA 2011",
    "aa-2024": "Alzheimer's Association revised criteria of 2024",
    "iwg-2": "IWG-2",
}
CORE_1 = ("amyloid_pet_centiloid", "csf_abeta42_40", "csf_ptau181_abeta42", "csf_ttau_abeta42", "plasma_ptau217")
IWG_MARKERS = ("csf_abeta42", "csf_abeta42_40", "csf_ptau181", "csf_ttau", "amyloid_pet_centiloid")
MEMORY_TESTS = ("logical_memory_delayed", "ravlt_immediate")
_TRUTH = {"positive": True, "abnormal": True, "yes": True, "negative": False, "normal": False, "no": False}


def all_of(*truths: Truth) -> Truth:
    return False if False in truths else None if None in truths else True


def any_of(*truths: Truth) -> Truth:
    return True if True in truths else None if None in truths else False


def cause(items: Items, stage: ReportedStage, framework: Framework) -> str:
    markers = biomarkers(items)
    amyloid, tau, injury = (_TRUTH.get(marker) for marker in (markers.A, markers.T, markers.N))
    if framework == "aa-2024":
        return _revised(items, amyloid)
    if framework == "iwg-2":
        return _iwg(items, stage, amyloid)
    if framework == "nia-aa-2011":
        return _likelihood(items, stage, markers)
    return "amyloid_borderline" if markers.A == "borderline" else _atn(amyloid, tau, injury)


def cause_evidence(items: Items, framework: Framework) -> tuple[str, ...]:
    if framework == "nia-aa-2018" and biomarkers(items).A in ("unknown", "borderline"):
        return tuple(item.id for item in items.values() if item.marker == "A")
    if framework in ("nia-aa-2018", "nia-aa-2011"):
        return tuple(item.id for group in ("A", "T", "N") for item in deciding(items, group))
    names = (*CORE_1, "csf_abeta42") if framework == "aa-2024" else (*IWG_MARKERS, *MEMORY_TESTS, *FUNCTION)
    history = ("decline", "amnestic", "onset", "other_cause") if framework == "iwg-2" else ()
    rated = [name for name in names if name in items and items[name].status != "unrated"]
    return (*rated, *(name for name in history if name in items))


def _atn(amyloid: Truth, tau: Truth, injury: Truth) -> str:
    """Jack et al. 2018."""
    if amyloid is None:
        return "amyloid_unknown"
    if not amyloid:
        profiles = {True: "non_alzheimers_change", False: "normal_biomarkers", None: "outside_continuum"}
        return profiles[any_of(tau, injury)]
    if tau:
        return "alzheimers_disease"
    if tau is None or injury is None:
        return "alzheimers_continuum"
    return "alzheimers_and_other_change" if injury else "alzheimers_change"


def _likelihood(items: Items, stage: ReportedStage, markers: Biomarkers) -> str:
    """McKhann et al. and Albert et al. 2011, for which p-tau counts as a marker of injury."""
    if stage not in ("MCI", "Dementia"):
        return "likelihood_not_applicable"
    tested = [_TRUTH.get(marker) for marker in (markers.T, markers.N) if marker != "unknown"]
    amyloid, injury = _TRUTH.get(markers.A), any_of(*tested) if tested else None
    atypical = stage == "Dementia" and _excluded(items) is True
    if amyloid is False and injury is False:
        return "likelihood_lowest"
    if amyloid and injury:
        return "likelihood_high_second_cause" if atypical else "likelihood_high"
    return (
        "likelihood_intermediate" if not atypical and {amyloid, injury} == {True, None} else "likelihood_uninformative"
    )


def _revised(items: Items, amyloid: Truth) -> str:
    """Jack et al. 2024. A positive ratio or plasma result beside a negative amyloid marker counts as discordant."""
    seen = {_abnormal(items, name) for name in CORE_1}
    if True in seen:
        return "core_discordant" if False in seen or amyloid is False else "core_positive"
    return "core_negative" if False in seen else "core_not_assessable"


def _iwg(items: Items, stage: ReportedStage, amyloid: Truth) -> str:
    """Dubois et al. 2014, typical Alzheimer's disease. Where PET and CSF disagree, pathology is not established."""
    impaired = None if stage == "Undetermined" else stage != "CN"
    progressive, stated = (
        _TRUTH[str(items[name].value)] if name in items else None for name in ("decline", "amnestic")
    )
    tested = True if any(_abnormal(items, name) for name in MEMORY_TESTS) else None
    tau = any_of(_abnormal(items, "csf_ttau"), _abnormal(items, "csf_ptau181"))
    pathology = all_of(amyloid, any_of(tau, _abnormal(items, "amyloid_pet_centiloid")))
    excluded = _excluded(items)
    phenotype = all_of(impaired, progressive, tested if stated is None else stated)
    met = all_of(phenotype, None if excluded is None else not excluded, pathology)
    return {True: "iwg_met", False: "iwg_not_met", None: "iwg_not_established"}[met]


def _excluded(items: Items) -> Truth:
    return any_of(*(items[name].status == "abnormal" if name in items else None for name in ("onset", "other_cause")))


def _abnormal(items: Items, name: str) -> Truth:
    return _TRUTH.get(items[name].status) if name in items else None
