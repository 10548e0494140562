"""What each sentence on the cause and on the markers would mean to a clinician."""

import re

from oracle import atrophy, biology, change, flags, frameworks, scores, staging
from oracle.chart import once
from oracle.meaning import NAMES, VALUES, Meaning, among

RESEARCH_TERM = "a research term for raised risk and not a clinical diagnosis"
UNSUPPORTED = "(?:do not support|give no evidence of) Alzheimer's disease"
LIKELIHOOD = "which (?:gives|indicates) an? {} likelihood of Alzheimer's disease"
CLASSED = "(?:a profile consistent with|which is classed as) Alzheimer's pathologic change"
CAUSES = {
    "Amyloid status is unknown": "amyloid_unknown",
    "Amyloid status is borderline": "amyloid_borderline",
    "Amyloid and tau are both positive, (?:a biomarker profile consistent with|which is the biological profile of) "
    "Alzheimer's disease": "alzheimers_disease",
    f"Amyloid is positive without tau or neurodegeneration, {CLASSED}": "alzheimers_change",
    f"Amyloid and neurodegeneration are positive without tau, {CLASSED} with a suspected second pathology": (
        "alzheimers_and_other_change"
    ),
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


def verdicts(chart):
    yield from _frameworks(chart)
    yield from _without_impairment(chart)
    shown = among(chart.having("abnormal", biology.neurodegeneration_tests(chart)))
    yield Meaning(f"Neurodegeneration is shown by {NAMES}", shown, due="what shows neurodegeneration")
    csf = biology.csf_results(chart)
    counted = [name for _, _, names in biology.voices(chart) for name in names if name in csf]
    words = f"The CSF results differ about amyloid, and the one that counts is {VALUES}"
    yield Meaning(words, len(chart.ratings(csf)) > 1 and among(counted))


def _frameworks(chart):
    reached = frameworks.causes(chart, flags.leading(chart)) & {chart.diagnosis["cause"]}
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
    markers = {"tau": biology.tau(chart), "neurodegeneration": biology.neurodegeneration(chart)}
    still_open = " or ".join(name for name, sign in markers.items() if sign in "~?")
    continuum = "Amyloid is positive, which (?:places the biomarkers in|falls within) the Alzheimer's continuum"
    yield Meaning(f"{continuum}, though {still_open} is not established", "alzheimers_continuum" in reached)


def _without_impairment(chart):
    at_risk = staging.is_unimpaired(chart) and biology.amyloid(chart) == "+"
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
        due = "the term for being at risk" if framework.startswith("nia-aa") else ""  # the others need more than A
        yield Meaning(words, at_risk and is_its_term, [biology.amyloid_tests(chart)], due=due)


def _typical_signs(chart):
    """Amnesia and hippocampal atrophy, or nothing."""
    return frameworks.amnesia(chart) + flags.small_hippocampi(chart) if flags.has_amnesia_with_atrophy(chart) else []


@once
def likely_cause(chart):
    """The first row that fits, in the table of docs/criteria.md."""
    amyloid, impaired, acute = biology.amyloid(chart), staging.is_impaired(chart), change.is_acute(chart)
    positive, negative, is_typical = amyloid == "+", amyloid == "-", flags.has_amnesia_with_atrophy(chart)
    is_lasting = impaired and not acute and not biology.has_prion_profile(chart)
    treated = change.was_treated(chart) and not staging.is_unimpaired(chart)
    rows = {
        **dict.fromkeys(flags.leading(chart), True),
        "cleared": treated and biology.is_cleared(chart),
        "treated": treated,
        "at_risk": positive and staging.is_unimpaired(chart),
        "pathology": positive and not is_lasting,
        "without_tau": positive and biology.tau(chart) == "-",
        "short_of_criteria": positive and frameworks.needs_more(chart),
        "typical_alzheimers": positive and is_typical,
        "alzheimers": positive,
        "no_pathology": negative and staging.is_unimpaired(chart),
        "not_alzheimers": negative and biology.rests_on_strong(chart),
        "less_likely": negative,
        "disputed": biology.is_disputed(chart),
        "borderline": amyloid == "~",
        "suspected": is_lasting and (is_typical or chart.value("fdg_pet") == "temporoparietal"),
        "unknown": is_lasting,
    }
    return next((name for name, fits in rows.items() if fits), "")


def likely_causes(chart):
    """After a flag that leads, a second sentence may tell of amyloid."""
    first, amyloid, tests = likely_cause(chart), biology.amyloid(chart), biology.amyloid_tests(chart)
    second = {"+": "co_pathology", "-": "not_alzheimers" if biology.rests_on_strong(chart) else "less_likely"}
    second |= {"~": "disputed" if biology.is_disputed(chart) else "borderline"}
    reached = {*flags.leading(chart), second.get(amyloid)} if flags.leading(chart) else {first}
    borne_out_by = biology.tau_tests(chart) + [
        name for sign, _, names in biology.voices(chart) if sign == amyloid for name in names
    ]
    by_amyloid, is_due = among(tests, context=borne_out_by), "The impairment is likely due to"
    underlying, present = "The underlying impairment is due to Alzheimer's disease", "Alzheimer's pathology is present"
    neither = "Alzheimer's disease is neither shown nor excluded"
    wordings = {
        "lewy_body": (f"{is_due} Lewy body disease, given {VALUES}", flags.quotes(chart, "lewy_body")),
        "frontotemporal": (
            f"The picture points to frontotemporal degeneration, given {flags.GROUNDS}",
            flags.quotes(chart, "frontotemporal"),
        ),
        "co_pathology": (f"There is Alzheimer's co-pathology, given {VALUES}", by_amyloid),
        "typical_alzheimers": (
            f"{is_due} Alzheimer's disease, given {VALUES}, and amnesia with hippocampal atrophy is typical of it",
            by_amyloid,
        ),
        "alzheimers": (f"{is_due} Alzheimer's disease, given {VALUES}(?<!typical of it)", by_amyloid),
        "treated": (f"{underlying}, for which anti-amyloid treatment has been given", True),
        "cleared": (
            f"{underlying}, whose amyloid has been cleared by treatment, as shown by {VALUES}",
            among(chart.having("normal", biology.PET)),
        ),
        "without_tau": (
            f"Amyloid is positive but tau is not, so {present} and may not be the cause: {VALUES}",
            by_amyloid,
        ),
        "short_of_criteria": (
            f"{present}, given {VALUES}, but the chosen criteria need more to name it as the cause",
            by_amyloid,
        ),
        "pathology": (f"{present}, given {VALUES}, but it is not shown to cause symptoms", by_amyloid),
        "at_risk": (
            f"Amyloid is positive, given {VALUES}, which without impairment means a raised risk of "
            "Alzheimer's disease and is no diagnosis",
            by_amyloid,
        ),
        "not_alzheimers": (f"Alzheimer's disease is unlikely, given {VALUES}", by_amyloid),
        "less_likely": (
            f"Alzheimer's disease is less likely, given {VALUES}, though this alone does not exclude it",
            by_amyloid,
        ),
        "no_pathology": (f"There is no sign of amyloid pathology in {VALUES}", by_amyloid),
        "borderline": (f"{neither}, since amyloid is borderline in {VALUES}", by_amyloid),
        "disputed": (neither, True),
        "suspected": (
            f"Alzheimer's disease is suspected, given {flags.GROUNDS}, but amyloid status is unknown",
            among(_typical_signs(chart) + chart.saying("fdg_pet", "temporoparietal")),
        ),
        "unknown": ("The cause is not established, and amyloid status is unknown", True),
    }
    for name, (words, quotes) in wordings.items():
        yield Meaning(
            words,
            name in reached and quotes,
            due=f"the cause {name}" * (name in (first, *flags.leading(chart), "co_pathology")),
        )


def caveats(chart):
    amyloid, earlier = biology.amyloid(chart), [name for name, item in chart.items.items() if item["earlier"]]
    for sign, word in (("+", "positive"), ("-", "negative")):
        words = f"Amyloid would be {word} by {VALUES}, but a stronger test decides"
        specimens = biology.overruled(chart, sign) or [[]]
        yield from (Meaning(words, among(names), due="an overruled specimen") for names in specimens)
    diseased, hippocampi = (
        likely_cause(chart) in ("alzheimers", "typical_alzheimers", "treated", "cleared"),
        chart.ratings(atrophy.HIPPOCAMPAL),
    )
    blood = chart.having("borderline", [*biology.PLASMA, "plasma_nfl"])
    of_alzheimers = chart.having("abnormal", ["tau_pet", "csf_ptau181"]) + chart.saying("fdg_pet", "temporoparietal")
    wordings = {
        "A blood test decides amyloid status only in a person known to be impaired, "
        f"so this result is not counted: {VALUES}": not biology.is_known_to_be_impaired(chart)
        and among(biology.blood_results(chart)),
        "An earlier negative amyloid test no longer counts, because amyloid can turn positive with time: "
        f"{VALUES}": among([name for name in earlier if chart.items[name]["lapsed"]]),
        f"Poor kidney function can raise blood markers, so a raised one counts as borderline: {VALUES}": chart.having(
            "abnormal", ["egfr"]
        )
        and among(blood),
        "The language presentation may be an aphasia, which lowers test scores by itself": chart.saying(
            "presentation", "language"
        ),
        "The visuospatial presentation suggests the posterior variant of the disease, "
        "posterior cortical atrophy": diseased and chart.saying("presentation", "visuospatial"),
        f"This leaves {VALUES} unexplained": amyloid == "-" and among(of_alzheimers),
        f"The CSF could not be rated, and might say otherwise: {VALUES}": among(biology.unrated(chart, "csf_")),
        f"The pattern on {VALUES} is not that of typical Alzheimer's disease": among(
            chart.saying("fdg_pet", "frontotemporal", "occipital", "other", "normal")
        ),
        "The hippocampi are spared, as they can be in young-onset or atypical Alzheimer's disease": diseased
        and hippocampi == {"normal"}
        and atrophy.pattern(chart),
        "No hippocampal atrophy was found, which does not exclude early or atypical Alzheimer's disease": diseased
        and hippocampi == {"normal"}
        and not set(chart.rated(atrophy.HIPPOCAMPAL)) & set(earlier),
    }
    yield from (Meaning(words, holds) for words, holds in wordings.items())
    own = scores.own_stages(chart)
    words = f"This visit's scores alone would fit {scores.in_words(own)}, but they do not show a recovery"
    yield Meaning(words, own and not own & staging.allowed_stages(chart))
