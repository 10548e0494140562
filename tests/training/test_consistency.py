import pytest
from clinical.builders import assess

from emad.language.prose import read_prose
from emad.training.consistency import Consistency, premise

NORMAL = "Cognitive testing is normal: the MMSE ({mmse}) is normal.\nThe CDR ({cdr}) is normal.\n"
IMPAIRED = "Cognitive testing is abnormal: the MMSE ({mmse}) is impaired.\nThe CDR ({cdr}) is abnormal.\n"
CN, DEMENTIA = (f"The findings are consistent with {each}.\n" for each in ("normal cognition (CN)", "dementia"))


@pytest.fixture(scope="module")
def reward():
    judge = Consistency("cross-encoder/nli-deberta-v3-xsmall")
    return lambda reasoning, diagnosis: judge(draft(reasoning, diagnosis), assess(mmse=20, cdr=1))


def draft(reasoning, diagnosis):
    return f"<Reasoning>\n{reasoning}</Reasoning>\n<Diagnosis>\n{diagnosis}</Diagnosis>\n"


def test_a_diagnosis_is_paid_where_it_follows_from_the_reasoning(reward):
    assert reward(NORMAL, CN) == reward(IMPAIRED, DEMENTIA) == 1
    assert reward(IMPAIRED, CN) == 0 and reward(NORMAL, DEMENTIA) < 1


@pytest.mark.parametrize(
    "restated", [DEMENTIA, "A test or rating shows an abnormality.\n", "The MMSE shows dementia.\n"]
)
def test_restating_the_diagnosis_in_the_reasoning_earns_nothing(reward, restated):
    assert premise(draft(NORMAL + restated, DEMENTIA)) == premise(draft(NORMAL, DEMENTIA)) != ""
    assert reward(restated, DEMENTIA) == 0


@pytest.mark.parametrize("restated", ["She has dementia.\n", "The MMSE shows dementia.\n", "Cognition is impaired.\n"])
def test_restating_the_diagnosis_in_free_prose_earns_nothing(restated):
    judge, case = Consistency("cross-encoder/nli-deberta-v3-xsmall", read_prose), assess(mmse=20, cdr=1)
    assert judge(draft("Her MMSE is abnormal at 20.\n", "She has dementia.\n"), case) == 1
    assert judge(draft(restated, "She has dementia.\n"), case) == 0


def test_naming_two_stages_earns_nothing(reward):
    assert reward(IMPAIRED, CN + DEMENTIA) == 0
