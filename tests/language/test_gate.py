"""The gate on single sentences: true ones pass, and whatever passes, the oracle finds true."""

import random

import oracle
import pytest
from clinical.builders import assess
from language.mutations import MUTATIONS, spliced
from language.samples import samples

from emad.clinical.assessment import Assessment
from emad.core.evidence import Evidence
from emad.language.gate import screen
from emad.language.read.closed import read_closed

VALUES = {"mmse": 22, "adas13": 30, "cdr": 1, "csf_assay": "elecsys", "csf_abeta42": ">1700", "csf_ptau181": 24}
CASE = assess(scan=("abnormal", "normal"), **VALUES)


def screened(text, section, case):
    return screen(text, section, case, read_closed)


def wrongly_supported(spoil):
    """`spoil` makes a new text from a sentence and the sample that it belongs to."""
    faults, tried = [], 0
    for sample in samples():
        for sentence in sample.sentences:
            if text := spoil(sentence.text, sample):
                result, tried = screened(text, sentence.section, sample.case), tried + 1
                if result.passes:
                    faults += oracle.sentence_faults({"text": text, "evidence": result.evidence}, sample.report)
    assert tried > 300
    return faults


def test_every_reference_sentence_is_supported_by_the_evidence_that_it_cites():
    for sample in samples():
        for sentence in sample.sentences:
            result = screened(sentence.text, sentence.section, sample.case)
            assert (result.refusal, set(result.evidence)) == ("", set(sentence.evidence)), sentence.text


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_no_false_mutation_is_supported(mutation):
    chance = random.Random(1)
    assert wrongly_supported(lambda text, _: mutation(text, chance)) == []


def test_no_false_splice_is_supported():
    chance = random.Random(2)
    assert wrongly_supported(lambda text, sample: spliced(text, chance.choice(sample.sentences).text, chance)) == []


def test_no_false_sentence_of_another_case_is_supported():
    chance = random.Random(3)
    assert wrongly_supported(lambda *_: chance.choice(chance.choice(samples()).sentences).text) == []


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (
            "The left hippocampus (2.71 mL, percentile 2) is reduced, while the right hippocampus is normal.",
            "supported",
        ),
        ("The right hippocampus is not reduced.", "supported"),
        ("Both hippocampi are reduced.", "contradicted"),
        ("The left hippocampus (3.4 mL) is reduced.", "contradicted"),
        ("The left hippocampus (right 3.4 mL) is reduced.", "unverifiable"),
        ("CSF Aβ42 (1700 pg/mL) is normal.", "contradicted"),
        ("CSF p-tau is not raised.", "contradicted"),
        ("The ADAS-Cog is not impaired.", "unverifiable"),
        ("No MRI was provided.", "contradicted"),
        ("CSF total tau is normal.", "unverifiable"),
        ("The MMSE is down.", "unverifiable"),
        ("The MMSE is probably impaired.", "unverifiable"),
        ("The MMSE is impaired", "unverifiable"),
        ("", "unverifiable"),
    ],
)
def test_verdicts(text, verdict):
    result = screened(text, "Reasoning", CASE)
    assert (result.verdict, result.passes) == (verdict, verdict == "supported")


@pytest.mark.parametrize(
    "text",
    [
        "On MRI, the MMSE (22 points) is impaired.",
        "On clinical rating, CSF Aβ42 is normal.",
        "The CDR is abnormal, so amyloid status is negative.",
        "On MRI, so amyloid status is negative.",
        "The MMSE and and the CDR are abnormal.",
    ],
)
def test_true_parts_do_not_make_a_true_sentence(text):
    assert not screened(text, "Reasoning", CASE).passes


def test_a_smaller_left_side_is_not_reduced_asymmetry():
    item = Evidence(id="hippocampal_asymmetry", name="", group="imaging", value=-30, status="abnormal", direction="low")
    case = Assessment.of([item], "nia-aa-2018", None)
    verdicts = [
        screened(f"Hippocampal asymmetry is {word}.", "Reasoning", case).verdict for word in ("abnormal", "reduced")
    ]
    assert verdicts == ["supported", "contradicted"]
