"""What each sentence on the cause and on the markers would mean to a clinician."""

import re

from oracle import atrophy, biology, flags, frameworks, scores
from oracle.meaning import VALUES, Meaning, among

RESEARCH_TERM = "a research term for raised risk and not a clinical diagnosis"
UNSUPPORTED = "(?:do not support|give no evidence of) Alzheimer's disease"
LIKELIHOOD = "which (?:gives|indicates) an? {} likelihood of Alzheimer's disease"
CLASSED = "(?:a profile consistent with|which is classed as) Alzheimer's pathologic change"
CAUSES = {
    "(?:Amyloid status is unknown|There is no rated amyloid result), so the underlying biology cannot be classified": (
        "amyloid_unknown"
    ),
    "Amyloid status is (?:borderline|indeterminate), so the underlying biology cannot be classified": (
        "amyloid_borderline"
    ),
    "Amyloid and tau are both positive, (?:a biomarker profile consistent with|which is the biological profile of) "
    "Alzheimer's disease": "alzheimers_disease",
    f"Amyloid is positive without tau or neurodegeneration, {CLASSED}": "alzheimers_change",
    f"Amyloid and neurodegeneration are positive without tau, {CLASSED} with a suspected second pathology": (
        "alzheimers_and_other_change"
    ),
    "Amyloid is positive, which (?:places the biomarkers in|falls within) the Alzheimer's continuum, "
    "though tau or neurodegeneration is not established": "alzheimers_continuum",
    "Amyloid is negative, so the biomarkers do not support Alzheimer's disease, and the abnormal ones are "
    "(?:classed as|called) non-Alzheimer's pathologic change": "non_alzheimers_change",
    f"Amyloid, tau and neurodegeneration are all negative, so the biomarkers {UNSUPPORTED}": "normal_biomarkers",
    f"Amyloid is negative, so the biomarkers {UNSUPPORTED}": "outside_continuum",
    "The NIA-AA likelihoods (?:apply only to|are graded only for) an established clinical syndrome, "
    "so none is given": "likelihood_not_applicable",
    f"Amyloid and injury markers are positive, {LIKELIHOOD.format('high')} as the cause": "likelihood_high",
    f"Amyloid and injury markers are positive, {LIKELIHOOD.format('high')} without excluding a second cause": (
        "likelihood_high_second_cause"
    ),
    f"One kind of biomarker is positive and the other is not established, {LIKELIHOOD.format('intermediate')} "
    "as the cause": "likelihood_intermediate",
    "Amyloid and injury markers are negative, so Alzheimer's disease is (?:unlikely to be|not supported as) "
    "the cause": "likelihood_lowest",
    "Under the NIA-AA likelihoods, the biomarkers (?:are uninformative about|do not establish) the cause": (
        "likelihood_uninformative"
    ),
    "A core biomarker is abnormal, which under the revised criteria (?:is consistent with|indicates) "
    "the biology of Alzheimer's disease": "core_positive",
    "The biomarker results (?:are discordant|disagree), so the abnormal one needs confirmation "
    "before the revised criteria are applied": "core_discordant",
    f"No core biomarker is abnormal, so the revised criteria {UNSUPPORTED}": "core_negative",
    "No core biomarker (?:settles|decides) amyloid status, so the revised criteria cannot be applied": (
        "core_not_assessable"
    ),
    "The amnestic presentation and the biomarkers (?:meet|fulfil) the IWG criteria "
    "for typical Alzheimer's disease": "iwg_met",
    "The IWG criteria for typical Alzheimer's disease are not (?:met|fulfilled)": "iwg_not_met",
    "The available evidence is not enough to (?:apply|decide) the IWG criteria": "iwg_not_established",
    "Amyloid was proven before treatment, which under the revised criteria (?:is consistent with|indicates) "
    "the biology of Alzheimer's disease": "core_treated",
    "Amnestic impairment with positive amyloid (?:is|counts as) Alzheimer's disease under the IWG criteria of 2024": (
        "iwg_alzheimers_disease"
    ),
    "Amyloid is positive, but the IWG criteria of 2024 also (?:need|require) a presentation typical of "
    "Alzheimer's disease, which is not established": "iwg_phenotype_not_established",
    "Amyloid is positive without impairment, which the IWG criteria of 2024 call asymptomatic at risk, "
    "and not Alzheimer's disease": "iwg_at_risk",
    f"Amyloid is negative, so the IWG criteria of 2024 {UNSUPPORTED}": "iwg_not_supported",
    "The IWG criteria of 2024 (?:need|require) both a clear amyloid result and to know whether there is impairment, "
    "so they cannot be applied": "iwg_not_assessable",
}


def meanings(chart):
    yield from _causes(chart)
    yield from _without_impairment(chart)
    yield from _grounds(chart)


def _causes(chart):
    reached = frameworks.causes(chart) & {chart.diagnosis["cause"]}
    tau, injury = biology.tau_tests(chart), biology.neurodegeneration_tests(chart)
    mentions = {
        "Amyloid": biology.amyloid_tests(chart),
        "Amyloid(,| and) tau": tau,
        "Amyloid(, tau)? and neurodegeneration": injury,
        "Amyloid and injury": tau + injury,
        "A core biomarker": chart.having("abnormal", frameworks.CORE),
    }
    for words, cause in CAUSES.items():
        yield Meaning(words, cause in reached, [names for start, names in mentions.items() if re.match(start, words)])


def _without_impairment(chart):
    at_risk = scores.is_unimpaired(chart) and biology.amyloid(chart) == "+"
    framework, with_tau = chart.diagnosis["criteria"], biology.tau(chart) == "+"
    preclinical = "is called preclinical Alzheimer's"
    terms = {
        f"Without impairment this {preclinical} disease, {RESEARCH_TERM}": framework == "nia-aa-2018" and with_tau,
        f"Without impairment this {preclinical} pathologic change, {RESEARCH_TERM}": framework == "nia-aa-2018"
        and not with_tau,
        f"Positive amyloid without impairment {preclinical} disease, {RESEARCH_TERM}": framework == "nia-aa-2011",
        "Without impairment this is the asymptomatic stage, and symptoms may never follow": framework == "aa-2024",
        "Positive biomarkers without impairment are called asymptomatic at risk": framework == "iwg-2",
    }
    for words, is_its_term in terms.items():
        yield Meaning(words, at_risk and is_its_term, [biology.amyloid_tests(chart)])


def _grounds(chart):
    deciding, treated = biology.amyloid_tests(chart), biology.is_treated(chart)
    yield Meaning(f"Amyloid status rests on a blood test alone: {VALUES}", among(set(deciding) & set(biology.PLASMA)))
    uncounted = [name for name in biology.deciding_blood(chart) if name not in deciding]
    yield Meaning(
        "A blood test decides amyloid status only in a person known to be impaired, "
        f"so this result is not counted: {VALUES}",
        not biology.is_known_to_be_impaired(chart) and among(uncounted),
    )
    yield Meaning(
        f"CSF and PET outrank a blood test, so this result does not decide amyloid status: {VALUES}",
        bool(deciding) and among(uncounted),
    )
    yield Meaning(
        "Anti-amyloid treatment is given only for proven amyloid, so amyloid counts as positive", treated, deciding
    )
    yield Meaning(
        "After anti-amyloid treatment a negative PET shows clearance, so amyloid still counts as positive",
        treated and chart.having("normal", biology.PET),
        [*deciding, list(biology.PET)],
    )
    diseased = biology.amyloid(chart) == "+" and scores.is_impaired(chart)
    is_old_scan = any(chart.items[name]["earlier"] for name in chart.rated(flags.HIPPOCAMPAL))
    shrunken = chart.having("abnormal", flags.HIPPOCAMPAL)
    yield Meaning(
        "Amnesia, hippocampal atrophy and positive amyloid agree, as they do in typical Alzheimer's disease",
        diseased and frameworks.amnesia(chart) and shrunken,
        [frameworks.amnesia(chart), shrunken],
    )
    yield Meaning(
        "Posterior atrophy that spares the hippocampi, with positive amyloid, fits young-onset or atypical "
        "Alzheimer's disease",
        diseased and atrophy.pattern(chart) == ("posterior", None) and chart.ratings(flags.HIPPOCAMPAL) == {"normal"},
        [*atrophy.lost(chart, *atrophy.CORTEX), deciding],
    )
    yield Meaning(
        "No hippocampal atrophy was found, which does not exclude early or atypical Alzheimer's disease",
        diseased and chart.ratings(flags.HIPPOCAMPAL) == {"normal"} and not is_old_scan,
        chart.rated(flags.HIPPOCAMPAL),
    )
    yield Meaning(
        "Positive amyloid does not exclude the other cause that is flagged, since the two often occur together",
        diseased and flags.raised(chart).keys() & {"lewy_body", "frontotemporal", "vascular", "hydrocephalus"},
    )
    yield Meaning(
        f"Neurodegeneration, which names no cause, is shown by {VALUES}",
        among(chart.having("abnormal", biology.neurodegeneration_tests(chart))),
    )
    yield Meaning(
        f"The amyloid tests (?:conflict|disagree) with each other, so amyloid status is borderline: {VALUES}",
        among(chart.having("normal", deciding), chart.having("abnormal", deciding)),
    )
    yield Meaning(
        f"The CSF results differ about amyloid, and the one that counts is {VALUES}",
        among(biology.deciding_csf(chart) if len(chart.ratings(biology.CSF_ORDER)) > 1 else []),
    )
