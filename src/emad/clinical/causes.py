"""What the biomarkers say of the cause, under each framework. None means not established, and is never False."""

from emad.catalogue.variables import AMYLOID_PET, MEMORY_TESTS
from emad.clinical.biomarkers import (
    CSF_AMYLOID_RANKS,
    PLASMA_AMYLOID_RANKS,
    MarkerResult,
    amyloid,
    has_prion_profile,
    is_by_blood,
    tau,
)
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import abnormal, ids, present, rated, word
from emad.clinical.scores import amnesia
from emad.clinical.staging import Allowed
from emad.clinical.symptoms import is_amnestic
from emad.clinical.treatment import is_treated
from emad.core.evidence import Items
from emad.core.report import Framework

Truth = bool | None

FRAMEWORK_NAMES: dict[Framework, str] = {
    "nia-aa-2018": "NIA-AA 2011 stages with the AT(N) framework of 2018",
    "nia-aa-2011": "NIA-AA 2011",
    "aa-2024": "Alzheimer's Association revised criteria of 2024",
    "iwg-2": "IWG-2",
    "iwg-2024": "IWG 2024",
}
ALZHEIMERS_CAUSES = (  # those under which a framework says Alzheimer's disease
    "alzheimers_disease",
    "likelihood_high",
    "likelihood_high_second_cause",
    "core_positive",
    "core_treated",
    "iwg_met",
    "iwg_alzheimers_disease",
)
SHORT_OF_ALZHEIMERS = (  # those under which positive amyloid is not enough for a framework
    "likelihood_uninformative",
    "core_discordant",
    "core_not_assessable",
    "iwg_not_met",
    "iwg_not_established",
    "iwg_phenotype_not_established",
)
WITHOUT_VERDICT = ("amyloid_unknown", "amyloid_borderline")  # these say no more than the Impression does
CORE_1 = (*AMYLOID_PET, *(name for name in CSF_AMYLOID_RANKS if name != "csf_abeta42"), *PLASMA_AMYLOID_RANKS)
_IWG_2_EXCLUSIONS = ("hallucinations", "fluctuation", "parkinsonism", "gait_disorder")
_TRUTH = {"positive": True, "abnormal": True, "yes": True, "negative": False, "normal": False, "no": False}


def all_of(*truths: Truth) -> Truth:
    if False in truths:
        return False
    return None if None in truths else True


def any_of(*truths: Truth) -> Truth:
    if True in truths:
        return True
    return None if None in truths else False


def cause(items: Items, stages: Allowed, framework: Framework, injury: MarkerResult, *, has_rival: bool) -> Conclusion:
    """`stages` is the report's stage or its range; a choice of MCI or dementia counts only if CN is not allowed.

    `injury` is N. A rival is an acute illness, or another disease that is the likely cause.
    """
    match framework:
        case "nia-aa-2018":
            return _atn_2018(items, injury)
        case "nia-aa-2011":
            return _likelihood_2011(items, stages, injury, has_rival)
        case "aa-2024":
            return _revised_2024(items)
        case "iwg-2":
            return _iwg_2(items, stages)
        case "iwg-2024":
            return _iwg_2024(items, stages)


def preclinical(items: Items, stages: Allowed, framework: Framework, found: Conclusion) -> Conclusion | None:
    """The framework's own term for an unimpaired person with positive markers. IWG 2024 has it as a cause."""
    if stages != ("CN",) or amyloid(items).status != "positive":
        return None
    terms = {
        "nia-aa-2018": "preclinical_disease" if found.name == "alzheimers_disease" else "preclinical_change",
        "nia-aa-2011": "preclinical_2011",
        "aa-2024": "asymptomatic_2024" if found.name in ("core_positive", "core_treated") else None,
        "iwg-2": "asymptomatic_iwg" if _iwg_2_pathology(items) else None,
    }
    name = terms.get(framework)
    return Conclusion("biology", name, amyloid(items).evidence) if name else None


def _atn_2018(items: Items, n: MarkerResult) -> Conclusion:
    """Jack et al. 2018."""
    a, t = amyloid(items), tau(items)
    if a.status in ("unknown", "borderline"):
        unrated = ids(item for item in items.values() if item.marker == "A")
        return Conclusion("biology", f"amyloid_{a.status}", a.evidence or unrated)
    has_tau, has_injury = _TRUTH.get(t.status), _TRUTH.get(n.status)
    if a.status == "negative":
        profiles = {True: "non_alzheimers_change", False: "normal_biomarkers", None: "outside_continuum"}
        name = profiles[any_of(has_tau, has_injury)]
    elif has_tau:
        name = "alzheimers_disease"
    elif has_tau is None or has_injury is None:
        name = "alzheimers_continuum"
    else:
        name = "alzheimers_and_other_change" if has_injury else "alzheimers_change"
    unsettled = [marker for marker, has in (("tau", has_tau), ("neurodegeneration", has_injury)) if has is None]
    words = {"open": " or ".join(unsettled)}
    return Conclusion("biology", name, (*a.evidence, *t.evidence, *n.evidence), words=words)


def _likelihood_2011(items: Items, stages: Allowed, n: MarkerResult, has_rival: bool) -> Conclusion:
    """McKhann et al. and Albert et al. 2011, for which p-tau counts as a marker of injury."""
    a, t = amyloid(items), tau(items)
    tested = [_TRUTH.get(result.status) for result in (t, n) if result.status != "unknown"]
    has_amyloid, has_injury = _TRUTH.get(a.status), any_of(*tested) if tested else None
    atypical = (stages == ("Dementia",) and _is_excluded(items)) or has_prion_profile(items) or has_rival
    if not _is_impaired(stages):
        grade = "not_applicable"
    elif has_amyloid is False and has_injury is False:
        grade = "lowest"
    elif has_amyloid and has_injury:
        grade = "high_second_cause" if atypical or t.status == "negative" else "high"
    elif {has_amyloid, has_injury} == {True, None} and not atypical:
        grade = "intermediate"
    else:
        grade = "uninformative"
    return Conclusion("biology", f"likelihood_{grade}", (*a.evidence, *t.evidence, *n.evidence))


def _revised_2024(items: Items) -> Conclusion:
    """Jack et al. 2024: one abnormal Core 1 marker suffices. Aβ42 alone is not one."""
    a = amyloid(items)
    unusable = CSF_AMYLOID_RANKS if has_prion_profile(items) else ()
    core = [item for item in rated(present(items, CORE_1)) if item.id not in unusable]
    statuses = {item.status for item in core}
    said = {a.status, *("positive" if each == "abnormal" else "negative" for each in statuses - {"borderline"})}
    if is_treated(items):
        name = "core_treated"
    elif {"positive", "negative"} <= said:
        name = "core_discordant"
    elif a.status == "positive" and "abnormal" in statuses:
        name = "core_positive"
    elif a.status == "negative" and "normal" in statuses:
        name = "core_negative"
    else:
        name = "core_not_assessable"
    return Conclusion("biology", name, tuple(dict.fromkeys([*a.evidence, *ids(core)])))


def _iwg_2(items: Items, stages: Allowed) -> Conclusion:
    """Dubois et al. 2014, typical Alzheimer's disease. Amnesia must show on a memory test."""
    complaint = is_amnestic(items) is not False
    phenotype = all_of(_is_impaired(stages), _told(items, "decline"), complaint, _fails_memory_test(items))
    other_signs = tuple(name for name in _IWG_2_EXCLUSIONS if word(items, name) == "yes")
    excluded = any_of(_is_excluded(items), bool(other_signs))
    met = all_of(phenotype, None if excluded is None else not excluded, _iwg_2_pathology(items))
    name = {True: "iwg_met", False: "iwg_not_met", None: "iwg_not_established"}[met]
    tests = rated(present(items, ("csf_ptau181", "csf_ttau", *MEMORY_TESTS)))
    history = present(items, ("decline", "amnestic", "presentation", "onset", "other_cause", *other_signs))
    return Conclusion("biology", name, (*amyloid(items).evidence, *ids([*tests, *history])))


def _iwg_2_pathology(items: Items) -> Truth:
    """Positive amyloid PET, or CSF amyloid together with raised tau. These criteria know no blood test."""
    result = amyloid(items)
    if is_by_blood(result):
        return None
    by_pet = bool(abnormal(present(items, AMYLOID_PET))) or is_treated(items)
    raised_tau = any_of(*(_is_abnormal(items, name) for name in ("csf_ttau", "csf_ptau181")))
    pet_was_negative = any(item.status == "normal" for item in present(items, AMYLOID_PET))
    support = any_of(raised_tau, True if by_pet else False if pet_was_negative else None)
    return all_of(_TRUTH.get(result.status), support)


def _iwg_2024(items: Items, stages: Allowed) -> Conclusion:
    """Dubois et al. 2024: the disease is a phenotype together with positive markers. The amnestic one is an input."""
    result, impaired = amyloid(items), _is_impaired(stages)
    has_markers = _TRUTH.get(result.status)
    evidence = result.evidence
    if has_markers is None or impaired is None:
        name = "iwg_not_assessable"
    elif not has_markers:
        name = "iwg_not_supported"
    elif not impaired:
        name = "iwg_at_risk"
    elif amnesia(items) and not _is_excluded(items):
        name, evidence = "iwg_alzheimers_disease", (*evidence, *amnesia(items))
    else:
        name = "iwg_phenotype_not_established"
    return Conclusion("biology", name, evidence)


def _is_impaired(stages: Allowed) -> Truth:
    if stages == ("CN",):
        return False
    return True if stages and "CN" not in stages else None


def _fails_memory_test(items: Items) -> Truth:
    tests = rated(present(items, MEMORY_TESTS))
    return any_of(*(_TRUTH.get(test.status) for test in tests)) if tests else None


def _is_excluded(items: Items) -> Truth:
    """Whether the onset or another condition speaks against Alzheimer's disease."""
    return any_of(*(items[name].status == "abnormal" if name in items else None for name in ("onset", "other_cause")))


def _told(items: Items, name: str) -> Truth:
    return _TRUTH.get(word(items, name) or "")


def _is_abnormal(items: Items, name: str) -> Truth:
    return _TRUTH.get(items[name].status) if name in items else None
