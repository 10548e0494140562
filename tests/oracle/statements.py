"""Reads the sentences that state a conclusion or a circumstance, each by what its words would mean to a clinician."""

import re

from oracle import biology, scores
from oracle.measurements import is_quoted_rightly

STAGES = {r"normal cognition \(CN\)": "CN", r"mild cognitive impairment \(MCI\)": "MCI", "dementia": "Dementia"}
UNSUPPORTED = "(?:do not support|give no evidence of) Alzheimer's disease"
LIKELIHOOD = "which (?:gives|indicates) an? {} likelihood of Alzheimer's disease"
CLASSED = "(?:a profile consistent with|which is classed as) Alzheimer's pathologic change"
AT_ODDS = "(?:conflicts with|is at odds with)"
HISTORY = {
    "(?:The history describes|There is a history of) cognitive decline": ("decline", "yes"),
    "The history (?:describes|gives) no cognitive decline": ("decline", "no"),
    "(?:Onset|Symptoms had an onset that) was gradual": ("onset", "gradual"),
    "Onset was sudden, which (?:is atypical and needs explaining|calls for a search for another cause)": (
        "onset",
        "sudden",
    ),
    "Memory is the (?:leading|main) complaint": ("amnestic", "yes"),
    "Memory is not the (?:leading|main) complaint": ("amnestic", "no"),
    "Another condition that could (?:explain|account for) symptoms is recorded": ("other_cause", "yes"),
    "No other condition that could (?:explain|account for) symptoms is recorded": ("other_cause", "no"),
    "There is a (?:family history|history in the family) of dementia": ("family_history", "yes"),
    "There is no (?:family history|history in the family) of dementia": ("family_history", "no"),
}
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
    "Amyloid is negative, so the biomarkers do not support Alzheimer's disease and (?:point to|suggest) "
    "a different pathology": "non_alzheimers_change",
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
    "No core biomarker gives a clear result, so the revised criteria cannot be (?:applied|assessed)": (
        "core_not_assessable"
    ),
    "The amnestic presentation and the biomarkers (?:meet|fulfil) the IWG criteria "
    "for typical Alzheimer's disease": "iwg_met",
    "The IWG criteria for typical Alzheimer's disease are not (?:met|fulfilled)": "iwg_not_met",
    "The available evidence is not enough to (?:apply|decide) the IWG criteria": "iwg_not_established",
}


def read(text, chart):
    """The ids of the items that the sentence speaks of, and what it gets wrong; None for another kind of sentence."""
    if found := _person(text, chart) or _genotype(text, chart):
        return found
    for meanings in (_stage, _cause, _advice, _confidence, _conflicts, _circumstances):
        for pattern, holds, spoken in meanings(chart):
            if re.fullmatch(rf"{pattern}\.", text):
                return spoken, [] if holds else ["it does not hold"]
    return None


def _person(text, chart):
    parts = re.fullmatch(
        r"(?:This is|The report concerns) a (woman|man|person)(?: aged (\S+ years?))?"
        r"(?: with (\S+ years?) of (?:education|schooling))?\.",
        text,
    )
    if not parts:
        return None
    right = {
        name: chart.has(name) and is_quoted_rightly(figures, chart.items[name])
        for name, figures in (("age", parts[2]), ("education_years", parts[3]))
        if figures
    }
    if parts[1] != "person":
        right["sex"] = chart.value("sex") == {"woman": "female", "man": "male"}[parts[1]]
    return list(right), [f"{name} is wrong" for name, holds in right.items() if not holds]


def _genotype(text, chart):
    parts = re.fullmatch(
        r"The APOE genotype is (\S+), which (?:(raises) risk but (?:is not diagnostic|plays no part in the diagnosis)"
        r"|(?:does not raise|adds no) risk)\.",
        text,
    )
    if not parts:
        return None
    holds = parts[1] == chart.value("apoe") and bool(parts[2]) == ("ε4" in parts[1])
    return ["apoe"], [] if holds else ["the genotype or its risk is wrong"]


def _stage(chart):
    provisional, allowed = scores.is_provisional(chart), scores.allowed_stages(chart)
    basis = [chart.group("cognition") + chart.group("function")]
    for words, stage in STAGES.items():
        said = chart.stage == stage and stage in allowed
        opening = "(?:The findings are|Overall, the picture is|Taken together, the scores are)"
        yield f"{opening} consistent with {words}", said and not provisional, basis
        opening = "Provisionally, as daily function was not assessed, the (?:findings|test scores) are"
        yield f"{opening} consistent with {words}", said and provisional, basis
        opening = "With the history, the (?:presentation|picture) meets the criteria for"
        yield f"{opening} {words}", said and scores.meets_criteria(chart), ["decline", *basis]
    untrained = chart.has("age") and chart.diagnosis["probabilities"] is None
    reasons = {
        "too little is known of cognition and daily function": scores.rating(chart) is None and not chart.tests,
        "the scores contradict one another": not allowed and scores.conflicts(chart),
        "the scores leave it open and the model was not trained on this age": len(allowed) > 1 and untrained,
    }
    for reason, holds in reasons.items():
        opening = "The cognitive stage (?:is undetermined|cannot be determined), because"
        yield f"{opening} {reason}", holds and chart.stage == "Undetermined", []


def _cause(chart):
    reached = biology.cause(chart)
    tau, atrophy = ([name for name in chart.marking(letter) if chart.ratings([name])] for letter in "TN")
    mentions = {
        "Amyloid": biology.amyloid_tests(chart),
        "Amyloid(,| and) tau": tau,
        "Amyloid(, tau)? and neurodegeneration": atrophy,
        "Amyloid and injury": tau + atrophy,
        "A core biomarker": [name for name in biology.CORE if chart.status(name) == "abnormal"],
    }
    for words, cause in CAUSES.items():
        yield words, cause == reached, [names for mention, names in mentions.items() if re.match(mention, words)]


def _advice(chart):
    """Advice is a judgement, so it is false only when it asks for what the report already has."""
    fluid = [name for name in chart.items if name.startswith("csf_") and name != "csf_assay"]
    unrated = [name for name in fluid if chart.status(name) == "unrated"]
    wanting = {
        "A Clinical Dementia Rating": not chart.has("cdr"),
        "A questionnaire on daily activities, such as the FAQ,": not chart.has("faq"),
        "A cognitive test, such as the MMSE,": not chart.has("mmse"),
        "A conclusive amyloid test, by CSF or PET,": biology.amyloid(chart) in "?~",
        "Amyloid PET": not chart.has("amyloid_pet_centiloid"),
        "CSF amyloid testing": not chart.has("csf_abeta42"),
        "CSF phosphorylated tau": not chart.has("csf_ptau181"),
        "A structural MRI": not chart.group("imaging"),
    }
    for test, holds in wanting.items():
        yield f"{test} would (?:settle the most|be the most useful next step)", holds, []
    rated = "would allow the CSF values to be (?:rated|interpreted)"
    yield f"Naming the CSF assay {rated}", unrated and not chart.has("csf_assay"), []
    yield f"Supplying the laboratory's cut-offs {rated}", unrated, []


def _confidence(chart):
    allowed, rated = scores.allowed_stages(chart), scores.rating(chart) is not None
    plausible = chart.diagnosis.get("plausible")
    left = None if plausible is None else allowed & set(plausible)
    reasons = {
        ("low", "neither the scores nor the model's estimate single out one stage"): len(allowed) > 1
        and left not in (None, {chart.stage}),
        ("moderate", "the model's estimate singles out this stage, though daily function was not assessed"): left
        == {chart.stage}
        and scores.is_provisional(chart),
        ("moderate", "the model's estimate favours another stage than the scores allow"): left == set(),
        ("low", "no stage could be assigned"): chart.stage == "Undetermined",
        ("low", "the stage rests on cognitive tests alone"): scores.is_provisional(chart),
        ("moderate", "part of the clinical evidence conflicts"): scores.conflicts(chart),
        ("moderate", "the scores allow more than one stage"): len(allowed) > 1,
        ("moderate", "no Clinical Dementia Rating was provided"): not rated,
        ("moderate", "no rated cognitive test was provided"): not chart.tests,
        ("high", "the rating and test scores allow no other"): rated
        and chart.tests
        and len(allowed) == 1
        and left != set(),
    }
    for (level, reason), holds in reasons.items():
        pattern = f"Confidence (?:in the stage )?is {level}, (?:because|as) {reason}"
        yield pattern, holds and chart.diagnosis["confidence"] == level, []


def _conflicts(chart):
    found, rating = scores.conflicts(chart), ["cdr" if chart.has("cdr") else "cdr_sb"]
    wordings = {
        "normal rating": (f"The clinical rating is normal, which {AT_ODDS} an impaired test or function score", rating),
        "dementia rating": (f"The clinical rating indicates dementia, which {AT_ODDS} the normal test scores", rating),
        "independent": (f"The clinical rating indicates dementia, which {AT_ODDS} the normal FAQ score", ["faq"]),
        "very low": (f"The clinical rating indicates mild impairment, which {AT_ODDS} a very low test score", rating),
        "boxes": (f"The global CDR {AT_ODDS} its sum of boxes", ["cdr", "cdr_sb"]),
        "function": (f"Daily function is impaired, which {AT_ODDS} the normal test scores", ["faq"]),
        "history": (f"The history reports no decline, which {AT_ODDS} the impaired scores", ["decline"]),
    }
    for conflict, (words, spoken) in wordings.items():
        yield words, conflict in found, spoken
    yield (
        "The amyloid tests (?:conflict|disagree) with each other, so amyloid status is borderline",
        biology.amyloid_conflicts(chart),
        biology.amyloid_tests(chart),
    )
    volumes = biology.gravest(chart, ["hippocampus_left", "hippocampus_right", "hippocampus"])
    yield (
        "Hippocampal volume and CSF total tau (?:conflict|disagree) about neurodegeneration, "
        "which is rated positive on one of them alone",
        {volumes, biology.gravest(chart, ["csf_ttau"])} == {"+", "-"},
        ["csf_ttau"],
    )


def _circumstances(chart):
    for words, (name, value) in HISTORY.items():
        yield words, chart.value(name) == value, [name]
    volumes = chart.group("imaging")
    measured = [name for name in chart.group("biomarker") if not isinstance(chart.value(name), str)]
    yield "No MRI was (?:provided|available)", not volumes, []
    yield "No CSF, PET or plasma biomarker was (?:provided|available)", not measured, []
    yield (
        "Volumes are not rated, because the age is (?:missing or outside|unknown or beyond) the norms",
        volumes and not chart.ratings(volumes),
        [],
    )
