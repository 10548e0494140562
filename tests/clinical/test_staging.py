"""The table under "Who decides", row by row."""

from dataclasses import replace

import pytest
from clinical.builders import FULL_HISTORY, assess

CN, MCI, DEMENTIA = ("CN",), ("MCI",), ("Dementia",)
TABLE = [
    ({"cdr": 0}, CN),
    ({"cdr": 0, "mmse": 24, "faq": 5}, CN),
    ({"cdr": 0, "moca": 12}, CN),
    ({"cdr": 0, "mmse": 23}, ()),
    ({"cdr": 0, "faq": 6}, ()),
    ({"cdr": 0, "cdr_sb": 4.5}, ()),
    ({"cdr": 0.5}, MCI),
    ({"cdr": 0.5, "mmse": 24}, MCI),
    ({"cdr": 0.5, "faq": 5}, MCI),
    ({"cdr": 0.5, "faq": 6}, MCI + DEMENTIA),
    ({"cdr": 0.5, "faq": 8}, MCI + DEMENTIA),
    ({"cdr": 0.5, "faq": 9}, DEMENTIA),
    ({"cdr": 0.5, "mmse": 23}, MCI + DEMENTIA),
    ({"cdr": 0.5, "mmse": 23, "faq": 5}, MCI),
    ({"cdr": 0.5, "mmse": 23, "cdr_sb": 4}, MCI),
    ({"cdr": 0.5, "cdr_sb": 4.5, "faq": 0}, DEMENTIA),
    ({"cdr": 1}, DEMENTIA),
    ({"cdr": 2, "mmse": 30}, DEMENTIA),
    ({"cdr": 3, "faq": 0}, DEMENTIA),
    ({"cdr_sb": 0}, CN),
    ({"cdr_sb": 0, "mmse": 23}, ()),
    ({"cdr_sb": 0.5}, MCI),
    ({"cdr_sb": 4}, MCI),
    ({"cdr_sb": 4, "faq": 9}, DEMENTIA),
    ({"cdr_sb": 4.5}, DEMENTIA),
    ({"mmse": 23, "faq": 5}, MCI),
    ({"mmse": 30, "moca": 25, "faq": 0}, MCI),
    ({"mmse": 23, "faq": 6}, MCI + DEMENTIA),
    ({"mmse": 23, "faq": 8}, MCI + DEMENTIA),
    ({"mmse": 23, "faq": 9}, DEMENTIA),
    ({"mmse": 24, "faq": 5}, CN + MCI),
    ({"mmse": 24, "faq": 6}, ()),
    ({"mmse": 30}, CN + MCI + DEMENTIA),
    ({"mmse": 21}, CN + MCI + DEMENTIA),
    ({"mmse": 20}, MCI + DEMENTIA),
    ({"faq": 0}, ()),
    ({"faq": 20}, ()),
    ({}, ()),
]


@pytest.mark.parametrize(("scores", "allowed"), TABLE, ids=str)
def test_scores_allow_these_stages(scores, allowed):
    assert assess(**scores).staging.allowed == allowed


@pytest.mark.parametrize("scores", [{"ravlt_immediate": 20, "logical_memory_delayed": 0, "faq": 5}, {"adas13": 60}])
def test_unrated_tests_are_not_read_as_normal(scores):
    assert assess(favoured="CN", **scores).stage == "Undetermined"


@pytest.mark.parametrize(
    ("scores", "favoured", "stage"),
    [
        ({"cdr": 0.5, "faq": 7}, "Dementia", "Dementia"),
        ({"cdr": 0.5, "faq": 7}, "MCI", "MCI"),
        ({"cdr": 0}, "Dementia", "CN"),
        ({"cdr": 0, "mmse": 15}, "Dementia", "Undetermined"),
        ({"cdr": 1}, None, "Dementia"),
        ({"cdr": 0.5, "faq": 7}, None, "Undetermined"),
    ],
)
def test_the_model_chooses_only_among_the_allowed(scores, favoured, stage):
    assert assess(favoured=favoured, **scores).stage == stage


@pytest.mark.parametrize(
    ("values", "conflict"),
    [
        ({"cdr": 0.5, "mmse": 10, "faq": 2}, "tests_below_rating"),
        ({"cdr": 0.5, "moca": 6}, "tests_below_rating"),
        ({"cdr": 2, "mmse": 22, "faq": 0}, "function_against_rating"),
        ({"cdr": 0, "cdr_sb": 4, "mmse": 29}, "boxes_against_rating"),
        ({"cdr": 0.5, "cdr_sb": 0, "mmse": 28}, "boxes_against_rating"),
        ({"cdr": 0, "mmse": 23}, "scores_against_rating"),
        ({"cdr": 0, "faq": 6}, "scores_against_rating"),
        ({"cdr": 0, "moca": 12}, "scores_against_rating"),
        ({"cdr": 1, "mmse": 29}, "tests_against_rating"),
        ({"cdr_sb": 5, "mmse": 30}, "tests_against_rating"),
        ({"cdr": 0.5, "cdr_sb": 5, "mmse": 30}, "tests_against_rating"),
        ({"cdr": 0, "cdr_sb": 6}, "boxes_against_rating"),
        ({"cdr": 2, "cdr_sb": 1}, "boxes_against_rating"),
        ({"mmse": 29, "faq": 12}, "function_against_tests"),
        ({"cdr": 0.5, "mmse": 30, "faq": 9}, "function_against_tests"),
        ({"cdr": 1, "mmse": 18, "decline": False}, "history_against_scores"),
    ],
    ids=str,
)
def test_a_conflict_is_named_and_lowers_confidence(values, conflict):
    case = assess(**values)
    assert list(case.conflicts) == [conflict]
    assert case.confidence != "high"


@pytest.mark.parametrize(
    ("scores", "confidence", "provisional"),
    [
        ({"cdr": 0, "mmse": 29}, "high", False),
        ({"cdr": 1, "mmse": 18}, "high", False),
        ({"cdr": 1}, "moderate", False),
        ({"cdr": 0, "ravlt_immediate": 10}, "moderate", False),
        ({"mmse": 22, "faq": 2}, "moderate", False),
        ({"cdr": 0.5, "mmse": 22}, "moderate", False),
        ({"mmse": 10}, "low", True),
        ({}, "low", False),
    ],
    ids=str,
)
def test_confidence(scores, confidence, provisional):
    case = assess(**scores)
    assert (case.confidence, case.staging.provisional) == (confidence, provisional)


@pytest.mark.parametrize(
    ("values", "wording"),
    [
        ({"cdr": 0.5, "moca": 22, "faq": 2}, "meets_MCI"),
        ({"cdr": 1, "mmse": 18, "faq": 15}, "meets_Dementia"),
        ({"cdr": 0, "mmse": 29}, "consistent_CN"),
        ({"cdr": 0.5, "mmse": 29}, "consistent_MCI"),
        ({"cdr": 0.5, "mmse": 30, "faq": 9}, "consistent_Dementia"),
        ({"cdr": 1, "mmse": 18, "faq": 0}, "consistent_Dementia"),
        ({"cdr": 1, "mmse": 18, "other_cause": True}, "consistent_Dementia"),
        ({"cdr": 1, "mmse": 18, "decline": None}, "consistent_Dementia"),
        ({"mmse": 22}, "provisional_MCI"),
    ],
    ids=str,
)
def test_meets_needs_the_history_an_impaired_test_and_function_to_match(values, wording):
    assert wording in assess(**FULL_HISTORY | values).diagnosis


def test_meets_cites_the_history():
    assert {"decline", "other_cause"} <= set(assess(**FULL_HISTORY, cdr=1, mmse=18).diagnosis["meets_Dementia"])


@pytest.mark.parametrize(
    ("values", "plausible", "confidence"),
    [
        ({"mmse": 26, "cdr": 0.5}, ("CN", "MCI"), "high"),
        ({"mmse": 26, "cdr": 0.5}, ("CN",), "moderate"),
        ({"mmse": 22, "cdr": 0.5}, ("CN", "MCI"), "moderate"),
        ({"mmse": 22, "cdr": 0.5}, ("MCI", "Dementia"), "low"),
        ({"mmse": 26}, ("MCI",), "moderate"),
        ({"mmse": 26}, ("CN", "MCI"), "low"),
        ({"age": 70}, ("MCI",), "low"),
    ],
)
def test_confidence_follows_the_conformal_set(values, plausible, confidence):
    assert replace(assess(**values), plausible=plausible).confidence == confidence
