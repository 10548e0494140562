"""The consistency reward: whether, by NLI, a draft's Reasoning entails its Diagnosis."""

import pytest
from clinical.builders import assess

from emad.language.read.free.reader import read_prose
from emad.training.nli_reward import Consistency, premise

NLI = "cross-encoder/nli-deberta-v3-xsmall"
UNIMPAIRED, IMPAIRED = (f"Taken together, the tests show {no}cognitive impairment.\n" for no in ("no ", ""))
INDEPENDENT, DEPENDENT = (
    f"By these ratings, the person {each} in daily life.\n" for each in ("is independent", "needs help")
)
CN, MCI, DEMENTIA = (
    f"The findings are consistent with {each}.\n"
    for each in ("normal cognition (CN)", "mild cognitive impairment (MCI)", "dementia")
)
REASONINGS = {CN: UNIMPAIRED + INDEPENDENT, MCI: IMPAIRED + INDEPENDENT, DEMENTIA: IMPAIRED + DEPENDENT}


@pytest.fixture(scope="module")
def reward():
    judge = Consistency(NLI)
    return lambda reasoning, diagnosis: judge(draft(reasoning, diagnosis), assess(mmse=20, cdr=1))


def draft(reasoning, diagnosis):
    return f"<Reasoning>\n{reasoning}</Reasoning>\n<Diagnosis>\n{diagnosis}</Diagnosis>\n"


def test_each_stage_is_paid_only_where_it_follows_from_the_reasoning(reward):
    for right, reasoning in REASONINGS.items():
        assert [stage for stage in REASONINGS if reward(reasoning, stage) == 1] == [right]


def test_drafts_are_judged_the_same_together_as_alone(reward):
    pairs, judge = [(reasoning, stage) for reasoning in REASONINGS.values() for stage in REASONINGS], Consistency(NLI)
    judge.judge_all([draft(*pair) for pair in pairs])
    assert [judge(draft(*pair), None) for pair in pairs] == [reward(*pair) for pair in pairs]


@pytest.mark.parametrize("restated", [DEMENTIA, "The person has cognitive impairment, and needs help in daily life.\n"])
def test_restating_the_diagnosis_in_the_reasoning_earns_nothing(reward, restated):
    assert premise(draft(UNIMPAIRED + restated, DEMENTIA)) == premise(draft(UNIMPAIRED, DEMENTIA)) != ""
    assert reward(restated, DEMENTIA) == reward("", DEMENTIA) == 0.5


@pytest.mark.parametrize("restated", ["She has dementia.\n", "The MMSE shows dementia.\n", "Cognition is impaired.\n"])
def test_restating_the_diagnosis_in_free_prose_earns_nothing(restated):
    finding = "Her MMSE is abnormal at 20.\n"
    assert premise(draft(finding + restated, "She has dementia.\n"), read_prose) == finding.strip()


def test_naming_two_stages_earns_nothing(reward):
    assert reward(REASONINGS[DEMENTIA], CN + DEMENTIA) == 0
