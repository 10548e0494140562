"""The table of flags in the product specification, and the sentences that tell of them."""

import re

from oracle import atrophy, biology, course, frameworks, scores
from oracle.meaning import VALUES, Meaning, among

URGENT = ("prion_profile", "rapid_decline", "sudden_onset", "delirium")
LEWY_CORE = ("hallucinations", "fluctuation", "rem_sleep_disorder", "parkinsonism")
HIPPOCAMPAL = ("hippocampus", "hippocampus_left", "hippocampus_right", "mta_left", "mta_right")
WORDINGS = {
    "prion_profile": "Total tau is very high and out of proportion to p-tau, as in prion disease or an acute brain "
    f"injury, so the CSF is not read for amyloid: {VALUES}",
    "rapid_decline": "The decline is rapid, which is unusual for Alzheimer's disease and can have a reversible or a "
    "prion cause",
    "sudden_onset": "Onset was sudden, which suggests stroke, delirium or another acute illness before a degenerative "
    "disease",
    "delirium": "Delirium is recorded, and can by itself explain impaired scores",
    "lewy_body": f"Lewy body disease needs thought, given {VALUES}",
    "frontotemporal": f"Frontotemporal degeneration needs thought, given {VALUES}",
    "late": "Amnesia and hippocampal atrophy without amyloid fit limbic-predominant age-related TDP-43 "
    r"encephalopathy \(LATE\)",
    "vascular": f"A vascular contribution needs thought, given {VALUES}",
    "hydrocephalus": f"Hydrocephalus needs thought, given {VALUES}",
    "depression": "Depression, which can lower scores and does not exclude Alzheimer's disease, needs thought, "
    f"given {VALUES}",
    "young_onset": "Impairment under the age of 65 is of young onset, in which atypical and inherited diseases "
    "are more common",
}


def raised(chart):
    """Each flag that holds, with its grounds: lists of ids, of which it must cite one from each."""
    onset, core, dat = chart.value("onset"), chart.affirmed(LEWY_CORE), chart.having("abnormal", ["dat_scan"])
    is_posterior = atrophy.lost(chart, "parietal_cortex", "occipital_cortex")
    anterior = [] if is_posterior else atrophy.lost(chart, "frontal_cortex", "temporal_cortex")
    grounds = {
        "prion_profile": biology.has_prion_profile(chart) and [["csf_ttau"], ["csf_ptau181"]],
        "rapid_decline": [
            (["rapid_loss"] if course.rapid_losses(chart) else []) + (["onset"] if onset == "subacute" else [])
        ],
        "sudden_onset": onset == "sudden" and [["onset"]],
        "delirium": [chart.affirmed(["delirium"])],
        "lewy_body": len(core + dat) >= 2 and [[name] for name in core + dat],
        "frontotemporal": [
            chart.affirmed(["behaviour_change"]),
            anterior + (["fdg_pet"] if chart.value("fdg_pet") == "frontotemporal" else []),
        ],
        "late": biology.amyloid(chart) == "-"
        and not chart.within("age", 0, 64.999)
        and [frameworks.amnesia(chart), chart.having("abnormal", HIPPOCAMPAL), biology.amyloid_tests(chart)],
        "vascular": [
            chart.having("abnormal", ["white_matter_lesions"]) + (["fazekas"] if chart.value("fazekas") == 3 else [])
        ],
        "hydrocephalus": [chart.affirmed(["gait_disorder"]), chart.having("abnormal", ["evans_index"])],
        "depression": chart.within("gds15", 5, 15) and [["gds15"]],
        "young_onset": scores.is_impaired(chart) and chart.has("age") and chart.value("age") < 65 and [["age"]],
    }
    return {flag: lists for flag, lists in grounds.items() if lists and all(lists)}


def meanings(chart):
    holding = raised(chart)
    for flag, words in WORDINGS.items():
        grounds = holding.get(flag, [])
        yield Meaning(words, among(*grounds) if grounds and VALUES in words else bool(grounds), grounds)


def faults(chart, given, sentences):
    holding, ids = raised(chart), [flag["id"] for flag in given]
    diagnosis = [sentence["text"] for sentence in sentences if sentence.get("section") == "Diagnosis"]
    yield from (f"the flag {flag} is raised without grounds" for flag in ids if flag not in holding)
    yield from (f"the flag {flag} is missing" for flag in holding if flag not in ids)
    if ids != sorted(ids, key=lambda flag: flag not in URGENT):
        yield "the urgent flags do not come first"
    for flag in given:
        cited = set(flag["evidence"])
        if cited - set(chart.items) or any(cited.isdisjoint(names) for names in holding.get(flag["id"], [])):
            yield f"the flag {flag['id']} does not cite its evidence"
    for flag in holding:
        if not any(re.match(WORDINGS[flag], text) for text in diagnosis):
            yield f"the flag {flag} reaches no Diagnosis sentence"
