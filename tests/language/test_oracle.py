"""The oracle, the tests' independent checker of reports, catches each kind of fault that is planted in one."""

import copy
import random
import re
import sys
from pathlib import Path

import oracle
import pytest
from clinical.builders import FULL_HISTORY, assess
from language import mutations
from language.samples import sample_of, samples
from oracle import contradictions

VALUES = {"age": 74, "mmse": 22, "cdr": 1, "csf_assay": "elecsys", "csf_abeta42": ">1700", "csf_ptau181": 40}


@pytest.fixture(scope="module")
def report():
    return sample_of(assess(scan=("abnormal", "normal"), **VALUES)).report


def judged(text, report):
    """The kinds of fault in a sentence that cites everything."""
    found = oracle.sentence_faults({"text": text, "evidence": [item["id"] for item in report["evidence"]]}, report)
    return {re.match(r"\w+", each)[0] for each in found}


def test_it_is_independent():
    sources = [path.read_text(encoding="utf-8") for path in Path(oracle.__file__).parent.glob("*.py")]
    imported = {name for text in sources for name in re.findall(r"(?m)^\s*(?:from|import) (\w+)", text)}
    assert imported - sys.stdlib_module_names == {"oracle"}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("The left hippocampus (2.71 mL, percentile 2) is reduced, while the right hippocampus is normal.", None),
        ("The MMSE (22 points) is not normal, and CSF Aβ42 (>1700 pg/mL) is normal.", None),
        ("The right hippocampus (2.71 mL) is normal.", "false"),
        ("The left hippocampus (2.71 mL, percentile 3) is reduced.", "false"),
        ("The left hippocampus is enlarged.", "false"),
        ("Both hippocampi are reduced.", "false"),
        ("CSF Aβ42 (1700 pg/mL) is normal.", "false"),
        ("CSF total tau is normal.", "false"),
        ("Amyloid (A) counts as positive.", "false"),
        ("On MRI, the MMSE is impaired.", "false"),
        ("The MMSE is down.", "unreadable"),
        ("This is a woman aged 74 years.", "false"),
        ("No MRI was provided.", "false"),
        ("The history and the scores meet the criteria for dementia.", "false"),
        ("Amyloid and tau are both positive, which is the biological profile of Alzheimer's disease.", "false"),
        ("The MMSE ({mmse}) is impaired.", "false"),
        ("The MMSE is impaired", "unreadable"),
        ("The patient should start donepezil.", "unreadable"),
    ],
)
def test_it_judges_a_sentence_by_its_meaning(report, text, fault):
    assert judged(text, report) == {fault} - {None}


@pytest.mark.parametrize(
    ("part", "key", "value", "fault"),
    [
        ("diagnosis", "stage", "MCI", "the stage is MCI"),
        ("diagnosis", "allowed", ["MCI", "Dementia"], "the allowed stages"),
        ("diagnosis", "severity", "moderate", "severity"),
        ("diagnosis", "acute", True, "acute"),
        ("diagnosis", "confidence", "low", "confidence"),
        ("diagnosis", "likely_cause", "alzheimers", "the likely cause"),
        ("diagnosis", "provisional", True, "provisional"),
        ("diagnosis", "cause", "alzheimers_disease", "the cause"),
        ("biomarkers", "A", "positive", "A is positive"),
        ("biomarkers", "T", "unknown", "T is unknown"),
        ("biomarkers", "N", "negative", "N is negative"),
    ],
)
def test_it_catches_a_wrong_verdict(report, part, key, value, fault):
    spoiled = copy.deepcopy(report)
    spoiled[part][key] = value
    assert oracle.faults(report) == []
    assert any(each.startswith(fault) for each in oracle.faults(spoiled))


def test_it_catches_wrong_citations_and_omissions(report):
    sentence = {"text": "The MMSE is impaired.", "evidence": ["cdr", "moca"]}
    assert sorted(each for each in oracle.faults(report | {"sentences": [sentence]}) if "cite" in each) == [
        "cites moca, which does not exist: The MMSE is impaired.",
        "csf_ptau181 is abnormal and uncited",
        "does not cite mmse: The MMSE is impaired.",
        "hippocampus_left is abnormal and uncited",
        "mmse is abnormal and uncited",
    ]


@pytest.mark.parametrize("mutation", mutations.MUTATIONS)
def test_it_catches_mutations(mutation):
    """A changed direction or subject can leave a sentence true, as when "reduced" becomes "abnormal"."""
    chance = random.Random(0)
    caught = [
        bool(oracle.sentence_faults({"text": text, "evidence": sentence.evidence}, sample.report))
        for sample in samples()[:60]
        for sentence in sample.sentences
        if (text := mutation(sentence.text, chance))
    ]
    assert len(caught) > 50
    assert sum(caught) / len(caught) >= (0.95 if mutation in (mutations.direction, mutations.subject) else 1)


def written(**values):
    """A report in which the oracle finds no fault."""
    made = sample_of(assess(**values)).report
    assert oracle.faults(made) == []
    return copy.deepcopy(made)


def finds(fault, spoiled):
    return any(each.startswith(fault) for each in oracle.faults(spoiled))


DEMENTIA = {"age": 74, "mmse": 22, "cdr": 1}
OPEN = {"age": 74, "mmse": 22, "cdr": 0.5, "faq": 7}
SCAN = {"scan": ("normal", "normal")}
PRION = {"csf_assay": "elecsys", "csf_abeta42": 500, "csf_ptau181": 20, "csf_ttau": ">1300"}
PLASMA = {"plasma_assay": "lumipulse", "plasma_ptau217": 0.9}


@pytest.mark.parametrize(
    ("values", "name", "change", "fault"),
    [
        ({"mmse": 26, "education_years": 16}, "mmse", {"status": "borderline"}, "mmse is rated"),
        ({"moca": 20, "education_years": 8.5}, "moca", {"status": "abnormal"}, "moca is rated"),
        ({"moca": 26}, "moca", {"status": "borderline"}, "moca is rated"),
        ({"ace3": 35, "education_years": 4}, "ace3", {"marked": True}, "ace3 should not be marked"),
        ({"ace3": 58}, "ace3", {"marked": False}, "ace3 should be marked"),
        (PLASMA | {"plasma_ptau217": 0.5, "egfr": 45}, "plasma_ptau217", {"status": "abnormal"}, "plasma_ptau217 is"),
        ({"rudas": 22}, "rudas", {"status": "normal"}, "rudas is rated"),
        ({"scan": ("abnormal", "normal")}, "hippocampus_left", {"doubt": "motion"}, "hippocampus_left is in doubt"),
        ({"scan": ("abnormal", "normal")}, "hippocampus_left", {"doubt": "motion"}, "N is positive"),
    ],
)
def test_it_catches_a_wrong_rating(values, name, change, fault):
    spoiled = written(**values)
    next(item for item in spoiled["evidence"] if item["id"] == name).update(change)
    assert finds(fault, spoiled)


def estimate(mci):
    return {"CN": 0.0, "MCI": mci, "Dementia": 1 - mci}


@pytest.mark.parametrize(
    ("values", "part", "change", "fault"),
    [
        (OPEN, "diagnosis", {"probabilities": estimate(0.7)}, "the stage is MCI"),
        (OPEN, "diagnosis", {"drivers": [{"without": "imaging", "probabilities": estimate(0.6)}]}, "the stage is MCI"),
        (OPEN, "diagnosis", {"shares": estimate(0.9)}, "the shares are over"),
        (DEMENTIA | {"delirium": True}, "diagnosis", {"allowed": ["Dementia"]}, "the allowed stages"),
        ({"mmse": 22, "iadl": 3, "independent": True}, "diagnosis", {"allowed": ["Dementia"]}, "the allowed stages"),
        ({"mmse": 22, "faq": 12, "gds15": 11}, "diagnosis", {"allowed": ["Dementia"]}, "the allowed stages"),
        (DEMENTIA | PRION, "biomarkers", {"A": "positive"}, "A is positive"),
        (DEMENTIA | PLASMA | {"plasma_ptau217": 0.5, "egfr": 38}, "biomarkers", {"A": "positive"}, "A is positive"),
        (PLASMA | {"cdr": 0}, "biomarkers", {"A": "positive"}, "A is positive"),
        ({"amyloid_pet": "negative", "anti_amyloid_treatment": True}, "biomarkers", {"A": "negative"}, "A is negative"),
        ({"csf_assay": "elecsys", "csf_ptau181": 60, "tau_pet": "negative"}, "biomarkers", {"T": "positive"}, "T is"),
        ({"csf_assay": "elecsys", "csf_ttau": 150}, "biomarkers", {"N": "negative"}, "N is negative"),
        (
            {"framework": "iwg-2024", "cdr": 0, "amyloid_pet": "positive"},
            "diagnosis",
            {"cause": "iwg_alzheimers_disease"},
            "the cause",
        ),
        (
            DEMENTIA | FULL_HISTORY | {"framework": "iwg-2", "amyloid_pet": "positive"},
            "diagnosis",
            {"cause": "iwg_met"},
            "the cause",
        ),
        (DEMENTIA, "diagnosis", {"summary": "Mild cognitive impairment"}, "the summary contradicts the stage"),
        (DEMENTIA, "diagnosis", {"summary": "Dementia, with positive amyloid"}, "the summary contradicts amyloid"),
        (
            {"mmse": 30, "faq": 0},
            "diagnosis",
            {"summary": "Normal cognition (the model leans towards MCI)"},
            "the summary contradicts the leaning",
        ),
        (DEMENTIA | {"gds15": 7}, "diagnosis", {"summary": "Mild dementia"}, "the summary contradicts the flags"),
    ],
)
def test_it_catches_a_broken_rule(values, part, change, fault):
    spoiled = written(**values)
    spoiled[part] |= change
    assert finds(fault, spoiled)


@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("prion_profile", PRION),
        ("rapid_decline", {"onset": "subacute"}),
        ("sudden_onset", {"onset": "sudden"}),
        ("delirium", {"delirium": True}),
        ("lewy_body", {"hallucinations": True, "dat_scan": "abnormal"}),
        ("frontotemporal", {"behaviour_change": True, "fdg_pet": "frontotemporal"}),
        ("late", {"amnestic": True, "amyloid_pet": "negative", "scan": ("abnormal", "abnormal")}),
        ("amyloid_angiopathy", {"microbleeds": 5}),
        ("lewy_body", {"rem_sleep_disorder": True}),
        ("frontotemporal", {"presentation": "behaviour"}),
        ("vascular", {"fazekas": 3}),
        ("depression", {"gds15": 5}),
        ("young_onset", {"age": 64}),
    ],
)
def test_it_holds_each_flag_to_its_rule(report, flag, values):
    flagged = written(**DEMENTIA | values)
    (raised,) = flagged["flags"]
    reasoning = [sentence | {"section": "Reasoning"} for sentence in flagged["sentences"]]
    assert finds(f"the flag {flag} is missing", flagged | {"flags": []})
    assert finds(f"the flag {flag} does not cite", flagged | {"flags": [raised | {"evidence": ["mmse"]}]})
    told = "cause" if flag == flagged["diagnosis"]["likely_cause"] else "flag"
    assert finds(f"no sentence tells of the {told} {flag}", flagged | {"sentences": reasoning})
    other = {"possible": "probable", "probable": "possible"}[raised["certainty"]]
    assert finds(f"the flag {flag} is not {other}", flagged | {"flags": [raised | {"certainty": other}]})
    assert finds(f"the flag {flag} is raised without", report | {"flags": [raised]})


@pytest.mark.parametrize(
    ("values", "words", "fault"),
    [
        ({"cdr": 0, "moca": 5}, "A normal rating", "conflict"),
        ({"cdr": 1, "faq": 2}, "The measures of daily function", "conflict"),
        ({"cdr": 1, "cdr_sb": 1}, "its sum of boxes", "conflict"),
        ({"mmse": 30, "faq": 12}, "Impaired daily function", "conflict"),
        ({"mmse": 15, "faq": 0}, "A very low test score", "conflict"),
        (DEMENTIA | {"decline": False}, "A history of no decline", "conflict"),
        (DEMENTIA | {"other_cause": True}, "Another condition", "another possible cause"),
        (DEMENTIA | {"delirium": True}, "Urgent:", "the step for delirium"),
        ({"fdg_pet": "occipital"}, "Neurodegeneration", "what shows neurodegeneration"),
        ({"cdr": 0, "amyloid_pet": "positive"}, "preclinical", "the term for being at risk"),
        (DEMENTIA | PLASMA | {"amyloid_pet": "negative"}, "would be positive", "an overruled specimen"),
        ({"csf_amyloid": "positive", "amyloid_pet": "negative"}, "with each other", "the conflict of amyloid"),
    ],
)
def test_it_misses_a_sentence_that_must_be_there(values, words, fault):
    whole = written(**values)
    rest = [each for each in whole["sentences"] if words not in each["text"]]
    assert finds(f"no sentence tells of {fault}", whole | {"sentences": rest})


IMAGING_STEP = "Next step: structural imaging by MRI or CT, with routine blood tests if not yet done."
AMYLOID_STEP = "Next step: an amyloid test by CSF or PET, if knowing the cause would change care."
CONFLICT = "A normal rating conflicts with an impaired score: the global CDR (0) and the MoCA (5 points)."
LEWY = "There are features of Lewy body disease: visual hallucinations and the DaT scan (abnormal)."


@pytest.mark.parametrize(
    ("text", "true_of", "false_of"),
    [
        (AMYLOID_STEP, DEMENTIA, DEMENTIA | {"delirium": True}),
        (AMYLOID_STEP, {"cdr": 0.5} | SCAN, {"cdr": 0} | SCAN),
        (AMYLOID_STEP, {"cdr": 2} | SCAN, {"cdr": 3} | SCAN),
        (AMYLOID_STEP, DEMENTIA | SCAN, DEMENTIA | SCAN | {"amyloid_pet": "positive"}),
        (IMAGING_STEP, DEMENTIA, DEMENTIA | {"fazekas": 1}),
        (CONFLICT, {"cdr": 0, "moca": 5}, {"cdr": 0, "moca": 6}),
        (LEWY, {"hallucinations": True, "dat_scan": "abnormal"}, {"hallucinations": False, "dat_scan": "abnormal"}),
        ("No MRI was provided.", DEMENTIA, DEMENTIA | {"unread": ("MRI result",)}),
        ("No CSF, PET or plasma biomarker was provided.", DEMENTIA, DEMENTIA | {"unread": ("PET result",)}),
        ("The ACE-III (88 points) is above its cut-off.", {"ace3": 88}, {"ace3": 87}),
        ("FDG PET (frontotemporal) is abnormal.", {"fdg_pet": "frontotemporal"}, {"fdg_pet": "occipital"}),
        ("The eGFR (38 mL/min/1.73 m²) is reduced.", {"egfr": 38}, {"egfr": 83}),
    ],
)
def test_a_sentence_is_true_of_one_case_and_false_of_another(text, true_of, false_of):
    assert judged(text, written(**true_of)) == set()
    assert judged(text, written(**false_of)) == {"false"}


@pytest.mark.parametrize("text", ["The MMSE is normal.", "Cognitive testing shows no impairment: the MMSE is normal."])
def test_a_screening_test_is_never_normal(text):
    assert judged(text, written(mmse=30)) == {"false"}


@pytest.mark.parametrize(
    ("headline", "texts", "subject"),
    [
        ("Mild dementia", ["The findings are consistent with mild cognitive impairment (MCI)."], "the stage"),
        ("Mild dementia", ["The findings are consistent with moderate dementia."], "the severity"),
        ("Dementia, amyloid status unknown", ["Amyloid (A) counts as positive."], "amyloid"),
        ("", ["Neurodegeneration is shown by FDG PET.", "Though neurodegeneration is not established."], "neuro"),
        ("", ["No hippocampal atrophy was found.", "There is hippocampal atrophy."], "the hippocampi"),
        ("Dementia, likely due to Alzheimer's disease", ["Alzheimer's disease is unlikely."], "Alzheimer's disease"),
        (
            "Dementia. Stable since the visit of 2020-01-01",
            ["An earlier decline was not measured again."],
            "the scores'",
        ),
        ("Dementia. Progressed from MCI", ["The acute illness may explain the worsening in the FAQ."], "progression"),
        ("", ["Scores are stable on the FAQ.", "There is a worsening in the FAQ."], "the course of the FAQ"),
    ],
)
def test_it_catches_a_contradiction_by_the_words_alone(headline, texts, subject):
    def found(headline, texts):
        told = {"diagnosis": {"summary": headline}, "sentences": [{"text": text} for text in texts]}
        return any(each.startswith(f"a contradiction about {subject}") for each in contradictions.faults(told))

    assert found(headline, texts)
    assert not found("", texts[-1:])


def test_it_catches_an_impression_that_is_out_of_order_or_too_long():
    signs = {"presentation": "visuospatial", "fdg_pet": "occipital", "brain": {"parietal_cortex_left": "abnormal"}}
    whole = written(**DEMENTIA | PLASMA | signs | {"plasma_ptau217": 0.1, "amyloid_pet": "positive"})
    sentences = whole["sentences"]
    impression = [each for each in sentences if each["section"] == "Diagnosis"]
    set_aside = sentences[sentences.index(impression[0]) - 1] | {"section": "Diagnosis"}
    assert finds("the Impression is out of order", whole | {"sentences": sentences[::-1]})
    assert finds("the Impression is too long", whole | {"sentences": [*impression[:-1], set_aside, impression[-1]]})


def test_it_catches_a_fourth_step_and_mood_in_place_of_imaging():
    whole = written(**DEMENTIA, gds15=8)
    *rest, steps, _ = whole["sentences"]
    assert judged(steps["text"].replace("; and ", "; reassessment within a year; and "), whole) == {"false"}
    mood_alone = steps | {"text": "Next step: an assessment of mood."}
    assert finds("mood displaces imaging", whole | {"sentences": [*rest, mood_alone]})
