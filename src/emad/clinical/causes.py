"""The cause: the verdict of each framework on the biomarkers, and then the likely cause that the Impression gives."""

from emad.catalogue.variables import AMYLOID_PET, MEMORY_TESTS
from emad.clinical import biomarkers
from emad.clinical.atrophy import hippocampal_atrophy
from emad.clinical.biomarkers import CSF_AMYLOID_RANKS, PLASMA_AMYLOID_RANKS, has_prion_profile, neurodegeneration, tau
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import Picture, flag_conclusion
from emad.clinical.items import abnormal, having, ids, present, rated, reported, word
from emad.clinical.scores import amnesia, is_amnestic
from emad.clinical.staging import CN, DEMENTIA, Allowed
from emad.clinical.treatment import TREATMENT, is_treated
from emad.clinical.truth import Truth, all_of, any_of
from emad.core.evidence import Items
from emad.core.report import CauseNote, Framework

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
ALZHEIMERS = ("alzheimers", "typical_alzheimers", "treated", "cleared")  # likely causes that name that disease
NOT_ALZHEIMERS = ("not_alzheimers", "less_likely", "no_pathology")
CORE_1 = (*AMYLOID_PET, *(name for name in CSF_AMYLOID_RANKS if name != "csf_abeta42"), *PLASMA_AMYLOID_RANKS)
_IWG_2_EXCLUSIONS = ("hallucinations", "fluctuation", "parkinsonism", "gait_disorder")
_TRUTH = {"positive": True, "abnormal": True, "yes": True, "negative": False, "normal": False, "no": False}


def verdict(case: Picture, stages: Allowed, framework: Framework) -> Conclusion:
    """`stages` is the report's stage or its range; a choice of MCI or dementia counts only if CN is not allowed."""
    match framework:
        case "nia-aa-2018":
            return _atn_2018(case)
        case "nia-aa-2011":
            return _likelihood_2011(case, stages)
        case "aa-2024":
            return _revised_2024(case)
        case "iwg-2":
            return _iwg_2(case, stages)
        case "iwg-2024":
            return _iwg_2024(case, stages)


def preclinical(case: Picture, stages: Allowed, framework: Framework, found: Conclusion) -> list[Conclusion]:
    """The framework's own term for an unimpaired person with positive markers. IWG 2024 has it as a cause."""
    if stages != CN or case.amyloid.status != "positive":
        return []
    terms = {
        "nia-aa-2018": "preclinical_disease" if found.name == "alzheimers_disease" else "preclinical_change",
        "nia-aa-2011": "preclinical_2011",
        "aa-2024": "asymptomatic_2024" if found.name in ("core_positive", "core_treated") else None,
        "iwg-2": "asymptomatic_iwg" if _iwg_2_pathology(case) else None,
    }
    name = terms.get(framework)
    return [Conclusion("biology", name, case.amyloid.evidence)] if name else []


def _atn_2018(case: Picture) -> Conclusion:
    """Jack et al. 2018."""
    a, t, n = case.amyloid, tau(case.items), neurodegeneration(case.items, case.history)
    if a.status in ("unknown", "borderline"):
        unrated = ids(item for item in case.items.values() if item.marker == "A")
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


def _likelihood_2011(case: Picture, stages: Allowed) -> Conclusion:
    """McKhann et al. and Albert et al. 2011, for which p-tau counts as a marker of injury."""
    a, t, n = case.amyloid, tau(case.items), neurodegeneration(case.items, case.history)
    tested = [_TRUTH.get(result.status) for result in (t, n) if result.status != "unknown"]
    has_amyloid, has_injury = _TRUTH.get(a.status), any_of(*tested) if tested else None
    has_other_cause = case.staging.acute or case.leading_flags or has_prion_profile(case.items)
    atypical = has_other_cause or (stages == DEMENTIA and _is_excluded(case.items))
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


def _revised_2024(case: Picture) -> Conclusion:
    """Jack et al. 2024: one abnormal Core 1 marker suffices. Aβ42 alone is not one."""
    items, a = case.items, case.amyloid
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


def _iwg_2(case: Picture, stages: Allowed) -> Conclusion:
    """Dubois et al. 2014, typical Alzheimer's disease. Amnesia must show on a memory test."""
    items = case.items
    memory_tests = rated(present(items, MEMORY_TESTS))
    fails_test = any_of(*(_TRUTH.get(test.status) for test in memory_tests)) if memory_tests else None
    has_decline = _TRUTH.get(word(items, "decline") or "")
    phenotype = all_of(_is_impaired(stages), has_decline, is_amnestic(items) is not False, fails_test)
    other_signs = reported(items, *_IWG_2_EXCLUSIONS)
    excluded = any_of(_is_excluded(items), bool(other_signs))
    met = all_of(phenotype, None if excluded is None else not excluded, _iwg_2_pathology(case))
    name = {True: "iwg_met", False: "iwg_not_met", None: "iwg_not_established"}[met]
    taus = rated(present(items, ("csf_ptau181", "csf_ttau")))
    history = present(items, ("decline", "amnestic", "presentation", "onset", "other_cause", *other_signs))
    return Conclusion("biology", name, case.amyloid.evidence + ids([*taus, *memory_tests, *history]))


def _iwg_2_pathology(case: Picture) -> Truth:
    """Positive amyloid PET, or CSF amyloid together with raised tau. These criteria know no blood test."""
    if biomarkers.is_by_blood(case.amyloid):
        return None
    items, scans = case.items, present(case.items, AMYLOID_PET)
    by_pet: Truth = None
    if abnormal(scans) or is_treated(items):
        by_pet = True
    elif any(scan.status == "normal" for scan in scans):
        by_pet = False
    raised_tau = (_TRUTH.get(items[name].status) if name in items else None for name in ("csf_ttau", "csf_ptau181"))
    return all_of(_TRUTH.get(case.amyloid.status), any_of(by_pet, *raised_tau))


def _iwg_2024(case: Picture, stages: Allowed) -> Conclusion:
    """Dubois et al. 2024: the disease is a phenotype together with positive markers. The amnestic one is an input."""
    has_markers, impaired = _TRUTH.get(case.amyloid.status), _is_impaired(stages)
    if has_markers is None or impaired is None:
        name = "iwg_not_assessable"
    elif not has_markers:
        name = "iwg_not_supported"
    elif not impaired:
        name = "iwg_at_risk"
    elif amnesia(case.items) and not _is_excluded(case.items):
        return Conclusion("biology", "iwg_alzheimers_disease", case.amyloid.evidence + amnesia(case.items))
    else:
        name = "iwg_phenotype_not_established"
    return Conclusion("biology", name, case.amyloid.evidence)


def _is_impaired(stages: Allowed) -> Truth:
    if stages == CN:
        return False
    return True if stages and "CN" not in stages else None


def _is_excluded(items: Items) -> Truth:
    """Whether the onset or another condition speaks against Alzheimer's disease."""
    return any_of(*(items[name].status == "abnormal" if name in items else None for name in ("onset", "other_cause")))


def likely_causes(case: Picture, stages: Allowed, found: Conclusion) -> list[Conclusion]:
    """A probable flag leads. The part that Alzheimer's disease plays follows, if it is known or must be asked.

    `found` is the framework's verdict.
    """
    causes = [flag_conclusion(case, "cause", flag) for flag in case.leading_flags]
    result = case.amyloid
    if result.status == "positive":
        causes.append(_with_positive_amyloid(case, stages, found))
    elif result.status == "negative":
        name = "no_pathology" if stages == CN else "not_alzheimers" if result.strong else "less_likely"
        causes.append(Conclusion("cause", name, result.evidence))
    elif result.status == "borderline":
        causes.append(Conclusion("cause", "disputed" if result.discordant else "borderline", result.evidence))
    elif not causes and _has_impairment_to_explain(case):
        signs = signs_of_alzheimers(case)
        causes.append(Conclusion("cause", "suspected" if signs else "unknown", ids(present(case.items, signs))))
    return causes


def _with_positive_amyloid(case: Picture, stages: Allowed, found: Conclusion) -> Conclusion:
    items, markers, taus = case.items, case.amyloid.evidence, tau(case.items)
    if case.leading_flags:
        return Conclusion("cause", "co_pathology", markers)
    if stages == CN:
        return Conclusion("cause", "at_risk", markers)
    if is_treated(items):  # treatment is given only for impairment
        cleared = ids(biomarkers.cleared_pet(items))
        return Conclusion("cause", "cleared" if cleared else "treated", (TREATMENT, *cleared), quoted=cleared)
    if not _has_impairment_to_explain(case):
        return Conclusion("cause", "pathology", markers)
    if taus.status == "negative":
        return Conclusion("cause", "without_tau", markers + taus.evidence)
    if found.name in SHORT_OF_ALZHEIMERS:
        return Conclusion("cause", "short_of_criteria", markers)
    markers += taus.evidence if taus.status == "positive" else ()
    if typical := _typical_signs(case):
        return Conclusion("cause", "typical_alzheimers", markers + ids(present(items, typical)), quoted=markers)
    return Conclusion("cause", "alzheimers", markers)


def _has_impairment_to_explain(case: Picture) -> bool:
    return case.staging.is_impaired and not case.staging.acute and not has_prion_profile(case.items)


def signs_of_alzheimers(case: Picture) -> tuple[str, ...]:
    """Those that point to it whatever the amyloid."""
    return _typical_signs(case) + having(case.items, "fdg_pet", "temporoparietal")


def _typical_signs(case: Picture) -> tuple[str, ...]:
    memory, atrophy = amnesia(case.items), hippocampal_atrophy(case.with_last_scan)
    return memory + atrophy if memory and atrophy else ()


def cause_notes(items: Items) -> tuple[CauseNote, ...]:
    result = biomarkers.amyloid(items)
    notes: dict[CauseNote, object] = {
        "by_blood_test": biomarkers.is_by_blood(result),
        "cleared": biomarkers.cleared_pet(items),
        "csf_not_rated": result.status == "negative" and biomarkers.unrated_csf(items),
    }
    return tuple(note for note, holds in notes.items() if holds)
