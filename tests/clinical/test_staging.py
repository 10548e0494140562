"""The stage: those that are allowed, the model's choice, conflicts, confidence, wording and severity."""

import pytest
from clinical.builders import FULL_HISTORY, assess, favouring, leaning_of

from emad.clinical.reported_stage import Opinion

CN, MCI, DEMENTIA = ("CN",), ("MCI",), ("Dementia",)
ANY, IMPAIRED = CN + MCI + DEMENTIA, MCI + DEMENTIA
FUNCTION = {"kept": {"faq": 5}, "unknown": {}, "doubtful": {"faq": 6}, "lost": {"faq": 9}}


@pytest.mark.parametrize(
    ("values", "row"),
    [
        ({"mmse": 27}, [CN, ANY, (), ()]),
        ({"mmse": 27, "decline": True}, [CN + MCI, ANY, IMPAIRED, IMPAIRED]),
        ({"mmse": 26}, [CN + MCI, ANY, IMPAIRED, DEMENTIA]),
        ({"mmse": 26, "decline": False}, [CN, CN, (), ()]),
        ({"mmse": 23}, [MCI, IMPAIRED, IMPAIRED, DEMENTIA]),
        ({"mmse": 23, "decline": False}, [(), (), (), ()]),
        ({"mmse": 20}, [IMPAIRED, IMPAIRED, IMPAIRED, DEMENTIA]),
        ({"mmse": 30, "moca": 22}, [CN + MCI, IMPAIRED, IMPAIRED, DEMENTIA]),
        ({"mmse": 30, "moca": 22, "decline": True}, [MCI, IMPAIRED, IMPAIRED, DEMENTIA]),
        ({"mmse": 20, "onset": "sudden"}, [(), (), (), ()]),
        ({}, [(), (), (), ()]),
        ({"cdr": 0, "mmse": 23}, [CN, CN, (), ()]),
        ({"cdr": 0, "mmse": 23, "decline": True}, [(), (), (), ()]),
        ({"cdr": 0, "moca": 13}, [(), (), (), ()]),
        ({"cdr": 0.5, "moca": 22}, [MCI, MCI, IMPAIRED, DEMENTIA]),
        ({"cdr": 0.5, "mmse": 23}, [MCI, IMPAIRED, IMPAIRED, DEMENTIA]),
        ({"cdr": 0.5, "mmse": 20}, [IMPAIRED, IMPAIRED, IMPAIRED, DEMENTIA]),
        ({"cdr": 0.5, "mmse": 24}, [MCI, MCI, IMPAIRED, IMPAIRED]),
        ({"cdr": 1, "mmse": 30, "onset": "sudden", "other_cause": True}, [DEMENTIA] * 4),
        ({"cdr": 1, "mmse": 15, "delirium": True}, [(), (), (), ()]),
    ],
    ids=str,
)
def test_the_table_by_daily_function(values, row):
    assert [assess(**values, **function).staging.allowed for function in FUNCTION.values()] == row


@pytest.mark.parametrize(
    ("values", "allowed"),
    [
        ({"cdr_sb": 0}, CN),
        ({"cdr_sb": 2.5, "mmse": 23}, MCI),
        ({"cdr_sb": 3}, IMPAIRED),
        ({"cdr_sb": 4.5}, DEMENTIA),
        ({"cdr": 0.5, "cdr_sb": 4.5, "mmse": 30, "other_cause": True}, DEMENTIA),
        ({"moca": 20, "iadl": 8}, MCI),
        ({"moca": 20, "iadl": 5}, IMPAIRED),
        ({"moca": 20, "iadl": 4}, DEMENTIA),
        ({"moca": 20, "iadl": 2, "independent": True}, IMPAIRED),
        ({"moca": 20, "faq": 0, "independent": False}, IMPAIRED),
        ({"moca": 20, "faq": 12, "other_cause": True}, IMPAIRED),
        ({"moca": 20, "faq": 12, "gds15": 10}, DEMENTIA),
        ({"moca": 20, "faq": 12, "gds15": 11}, IMPAIRED),
        ({"ace3": 59, "faq": 0}, MCI),
        ({"ace3": 58, "faq": 0}, IMPAIRED),
        ({"mmse": 18, "education_years": 8, "faq": 0}, MCI),
        ({"mmse": 13, "education_years": 4, "faq": 0}, CN + MCI),
        ({"mmse": 12, "education_years": 4, "faq": 0}, IMPAIRED),
    ],
    ids=str,
)
def test_other_scales_and_schooling(values, allowed):
    assert assess(**values).staging.allowed == allowed


@pytest.mark.parametrize("scores", [{"ravlt_immediate": 20, "logical_memory_delayed": 0, "faq": 5}, {"adas13": 60}])
def test_unrated_tests_are_not_read_as_normal(scores):
    assert assess(favoured="CN", **scores).staging.allowed == ()


def estimate(cn, mci, dementia):
    return {"CN": cn, "MCI": mci, "Dementia": dementia}


@pytest.mark.parametrize(
    ("values", "opinion", "stage", "leaning"),
    [
        ({"mmse": 22}, Opinion(estimate(0.5, 0.4, 0.1)), "MCI", None),
        ({"mmse": 22}, Opinion(estimate(0.5, 0.39, 0.11)), "Undetermined", "MCI"),
        ({"mmse": 22}, Opinion(estimate(1, 0, 0)), "Undetermined", "Dementia"),
        ({"mmse": 22}, None, "Undetermined", None),
        ({"cdr": 0}, favouring("Dementia"), "CN", None),
        ({"cdr": 0, "mmse": 15}, favouring("Dementia"), "Undetermined", None),
        ({"moca": 22}, Opinion(estimate(0, 0.9, 0.1), proven=False), "Undetermined", "MCI"),
        ({"moca": 5}, Opinion(estimate(0, 0.1, 0.9), proven=False), "Dementia", None),
        # With the scan, and then without it.
        ({"mmse": 22}, Opinion(estimate(0, 0.9, 0.1), estimate(0, 0.8, 0.2)), "MCI", None),
        ({"mmse": 22}, Opinion(estimate(0, 0.9, 0.1), estimate(0, 0.7, 0.3)), "Undetermined", "MCI"),
        ({"mmse": 22}, Opinion(estimate(0, 0.7, 0.3), estimate(0, 0.4, 0.6)), "Undetermined", "Dementia"),
        ({"mmse": 22}, Opinion(estimate(0, 0.1, 0.9), estimate(0, 0.7, 0.3)), "Dementia", None),
    ],
    ids=str,
)
def test_the_model_chooses_only_decisively_and_among_the_allowed(values, opinion, stage, leaning):
    choice = assess(favoured=opinion, **values).choice
    assert (choice.stage, leaning_of(choice)) == (stage, leaning)


def test_shares_are_given_only_over_several_allowed_stages():
    assert assess(favoured=Opinion(estimate(0.5, 0.3, 0.2)), mmse=22).choice.shares == {"MCI": 0.6, "Dementia": 0.4}
    assert assess(favoured=Opinion(estimate(0.49, 0.4, 0.11)), mmse=26, cdr=0.5).choice.shares is None


@pytest.mark.parametrize(
    ("values", "conflict", "evidence"),
    [
        ({"cdr": 0, "mmse": 23}, "normal_rating", "cdr mmse"),
        ({"cdr": 0, "faq": 6}, "normal_rating", "cdr faq"),
        ({"cdr": 2, "mmse": 22, "faq": 0}, "function_disagrees", "cdr faq"),
        ({"cdr": 1, "independent": True}, "function_disagrees", "cdr independent"),
        ({"cdr": 2, "mmse": 29}, "advanced_rating_with_normal_test", "cdr mmse"),
        ({"cdr": 0.5, "cdr_sb": 0}, "impossible_boxes", "cdr cdr_sb"),
        ({"cdr": 2, "cdr_sb": 4.5}, "impossible_boxes", "cdr cdr_sb"),
        ({"mmse": 29, "faq": 12}, "impaired_function_with_normal_tests", "faq mmse"),
        ({"mmse": 12, "faq": 3}, "marked_test_with_kept_function", "mmse faq"),
        ({"cdr": 1, "mmse": 18, "decline": False}, "no_decline", "decline mmse cdr"),
        ({"moca": 25, "faq": 12, "decline": False}, "no_decline", "decline faq"),
        ({"cdr": 1, "mmse": 18, "other_cause": True}, "other_cause", "other_cause"),
    ],
    ids=str,
)
def test_a_conflict_is_named_with_its_values_and_lowers_confidence(values, conflict, evidence):
    case = assess(**values)
    assert [(each.name, each.evidence) for each in case.on("conflict")] == [(conflict, tuple(evidence.split()))]
    assert case.confidence != "high"


@pytest.mark.parametrize("cdr", [0.5, 1])
def test_a_normal_screening_test_is_no_conflict_with_mild_disease(cdr):
    assert assess(cdr=cdr, mmse=29).on("conflict") == []


@pytest.mark.parametrize(
    ("scores", "opinion", "confidence", "provisional"),
    [
        ({"cdr": 0, "mmse": 29}, None, "high", False),
        ({"cdr": 0.5, "mmse": 26}, favouring("CN", plausible=CN + MCI), "high", False),
        ({"cdr": 0.5, "mmse": 26}, favouring("CN", plausible=CN), "moderate", False),
        ({"cdr": 1}, None, "moderate", False),
        ({"mmse": 22, "faq": 2}, None, "moderate", False),
        ({"cdr": 0.5, "mmse": 22}, favouring("MCI"), "moderate", False),
        ({"cdr": 0.5, "mmse": 22}, favouring("MCI", 0.5), "low", False),
        ({"mmse": 10}, favouring("Dementia"), "low", True),
        ({}, None, "low", False),
    ],
    ids=str,
)
def test_confidence(scores, opinion, confidence, provisional):
    case = assess(favoured=opinion, **scores)
    assert (case.confidence, case.staging.provisional) == (confidence, provisional)


@pytest.mark.parametrize(
    ("values", "wording"),
    [
        ({"cdr": 0.5, "moca": 22, "faq": 2}, "meets"),
        ({"cdr": 1, "mmse": 18, "faq": 15}, "meets"),
        ({"cdr": 0, "mmse": 29}, "consistent"),
        ({"cdr": 0.5, "mmse": 29}, "consistent"),
        ({"cdr": 1, "mmse": 18, "faq": 0}, "consistent"),
        ({"cdr": 1, "mmse": 18, "other_cause": True}, "consistent"),
        ({"cdr": 1, "mmse": 18, "decline": None}, "consistent"),
        ({"mmse": 22}, "provisional"),
    ],
    ids=str,
)
def test_meets_needs_the_history_an_impaired_test_and_function_to_match(values, wording):
    assert [each.name for each in assess(**FULL_HISTORY | values).on("stage")] == [wording]


def test_meets_cites_the_history():
    assert {"decline", "other_cause"} <= set(assess(**FULL_HISTORY, cdr=1, mmse=18).on("stage")[0].evidence)


@pytest.mark.parametrize(
    ("values", "severity"),
    [
        ({"cdr": 1, "mmse": 10}, "mild"),
        ({"cdr": 1, "mmse": 9}, None),
        ({"cdr_sb": 9.5}, "moderate"),
        ({"cdr": 3}, "severe"),
        ({"mmse": 21, "faq": 20}, "mild"),
        ({"moca": 14, "faq": 20}, "mild"),
        ({"moca": 13, "faq": 20}, "moderate"),
        ({"moca": 3, "faq": 20}, "moderate"),
        ({"moca": 2, "faq": 20}, "severe"),
        ({"mmse": 21, "faq": 21}, None),
        ({"mmse": 15, "faq": 20, "presentation": "language"}, None),
        ({"cdr": 1, "faq": 21, "presentation": "language"}, "mild"),
        ({"mmse": 9, "faq": 20}, "severe"),
        ({"mmse": 9, "faq": 20, "education_years": 3}, None),
        ({"mmse": 9, "faq": 2}, None),
    ],
    ids=str,
)
def test_severity(values, severity):
    assert assess(favoured="Dementia", **values).staging.severity == severity


@pytest.mark.parametrize(
    "values",
    [{"cdr": 1, "mmse": 5}, {"cdr": 0.5, "faq": 25, "mmse": 4}, {"mmse": 22, "moca": 2, "independent": False}],
    ids=str,
)
def test_dementia_is_not_called_mild_beside_a_score_in_the_severe_band(values):
    case = assess(**values)
    assert (case.stage, case.staging.severity) == ("Dementia", None)
