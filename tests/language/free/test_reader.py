"""The free reader on single sentences: its spelling, its numbers and units, and its verdicts on labelled prose."""

import textwrap
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from language.samples import check, reference_report
from letters.patient import sentences

from emad.clinical.assessment import Assessment
from emad.core.evidence import Evidence
from emad.evaluation.clinical.labelled_letters import read_cases
from emad.evaluation.clinical.letter_check import Trial
from emad.language.read.free.reader import read_free
from emad.language.read.free.spelling import spelled
from emad.language.write.phrases import filled

CASES = read_cases(Path(__file__).parents[2] / "data" / "prose_tuning.json")
WORDS = sorted({word for case in CASES for each in case.sentences for word in each.text.split()})


def check_sentence(text, case):
    return check(text, case, read_free)


@cache
def tuning():
    return [
        Trial(gold, check_sentence(gold.text, case.assessment), case.evidence)
        for case in CASES
        for gold in case.sentences
    ]


def verdict(text, case):
    return check_sentence(text, CASES[case].assessment).verdict


def with_item(**fields):
    return Assessment.of([Evidence(group="biomarker", **fields)], "nia-aa-2018", None)


def test_no_tuning_sentence_is_wrongly_supported():
    assert [t.gold.text for t in tuning() if t.checked.verdict == "supported" != t.gold.verdict] == []


def test_nearly_every_tuning_verdict_is_right():
    assert np.mean([t.checked.verdict == t.gold.verdict for t in tuning()]) >= 0.97


def test_a_supported_sentence_falls_with_a_clause_that_cannot_be_checked():
    for case in CASES:
        for each in case.sentences[::4]:
            text = each.text.removesuffix(".") + ", and the thalami are calcified."
            assert check_sentence(text, case.assessment).verdict != "supported", text


@pytest.mark.parametrize("framework", ["nia-aa-2018", "nia-aa-2011", "aa-2024", "iwg-2", "iwg-2024"])
def test_emads_own_reports_are_supported_sentence_for_sentence(framework):
    random = np.random.default_rng(0)
    for labelled in CASES * 3:
        case = Assessment.of(labelled.evidence, framework, None)
        lines = reference_report(case, random)
        written = [filled(line.text, case.items) for line in lines]
        for width in (40, 72, 10_000):
            assert sentences(textwrap.fill(" ".join(written), width)) == written
        for line, text in zip(lines, written, strict=True):
            checked = check_sentence(text, case)
            assert (checked.verdict, set(checked.evidence)) == ("supported", set(line.evidence)), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The left hippocampus measures 3.8 cc.", "supported"),
        ("The left hippocampus measures 3,81 cm³.", "supported"),
        ("The left hippocampus measures 3,800 mm³.", "supported"),
        ("The left hippocampus measures 3.80 mL.", "contradicted"),
        ("The left hippocampus measures 3.81 mm³.", "contradicted"),
        ("The right hippocampus measures 3.81 mL.", "contradicted"),
        ("The hippocampi total 7.7 mL.", "supported"),
        ("The left hippocampus is at the twenty-eighth percentile.", "supported"),
        ("MMSE 20.", "contradicted"),
        ("MMSE 21/25.", "contradicted"),
        ("CDR 1.", "contradicted"),
        ("CDR 0.", "contradicted"),
        ("She scored 21 on the MMSE.", "contradicted"),
        ("In summary.", "unverifiable"),
        ("He and his wife attended.", "unverifiable"),
    ],
)
def test_numbers_units_and_sides(text, expected):
    assert verdict(text, 0) == expected


def test_one_false_claim_outweighs_one_that_cannot_be_checked():
    checked = check_sentence("MMSE was 28 and he takes warfarin.", CASES[0].assessment)
    assert (checked.verdict, checked.evidence) == ("contradicted", ("mmse",))
    assert checked.reason == "MMSE is 21 points (abnormal)"


def test_a_test_that_was_not_done_has_no_evidence():
    checked = check_sentence("Amyloid PET wasn't done.", CASES[0].assessment)
    assert (checked.verdict, checked.evidence) == ("supported", ())


@pytest.mark.parametrize(
    ("said", "expected"),
    [(">1700", "supported"), ("above 1000", "supported"), ("1800", "unverifiable"), ("900", "contradicted")],
)
def test_a_censored_value(said, expected):
    case = with_item(id="csf_abeta42", name="CSF Aβ42", value=1700, bound=">", unit="pg/mL", status="normal")
    assert check_sentence(f"Aβ42 was {said} pg/mL.", case).verdict == expected


def test_a_users_own_marker():
    case = with_item(id="nfl", name="Serum NfL", value=41, unit="pg/mL", status="abnormal", direction="high")
    texts = ["Serum NfL (41 pg/mL) is abnormal.", "Serum NfL is raised at 41.", "Serum NfL is normal."]
    assert [check_sentence(text, case).verdict for text in texts] == ["supported", "supported", "contradicted"]


def test_one_side_is_unverifiable_where_the_report_has_only_totals():
    total = Evidence(id="hippocampus", name="", group="imaging", value=5, unit="mL", status="abnormal", direction="low")
    case = Assessment.of([total], "nia-aa-2018", None)
    assert check_sentence("There is hippocampal atrophy.", case).verdict == "supported"
    assert check_sentence("There is left hippocampal atrophy.", case).verdict == "unverifiable"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("three hundred and eighty-two", "382"),
        ("one thousand one hundred and forty-six", "1146"),
        ("zero point five", "0.5"),
        ("seven and a half", "7.5"),
        ("1,146 and 0,088", "1146 and 0.088"),
        ("A−T+(N)+", "a_negative t_positive n_positive"),
        ("Aβ1-42, t-tau", "abeta42, ttau"),
    ],
)
def test_spelling(text, expected):
    assert spelled(text) == expected


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=16), st.sampled_from(CASES))
def test_any_jumble_gets_a_verdict_and_cites_only_the_report(words, case):
    checked = check_sentence(" ".join(words), case.assessment)
    assert checked.reason
    assert set(checked.evidence) <= case.assessment.items.keys()
