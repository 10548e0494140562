import numpy as np
import pytest
from clinical.builders import assess
from language.samples import samples

from emad.language import rewards
from emad.language.layout import rendered
from emad.language.prose import READERS
from emad.language.reference import reference_report

CASE = assess(mmse=17, cdr=1, faq=2, amyloid_pet_centiloid=80)
DRAFT = rendered(reference_report(CASE, np.random.default_rng(0), 0))


def edited(old, new):
    assert DRAFT.count(old) == 1
    return DRAFT.replace(old, new)


@pytest.mark.parametrize(("reader", "count"), [("closed", None), ("free", 60)])
def test_every_reference_earns_every_reward_in_full(reader, count):
    paid = rewards.rewards_under(READERS[reader]).values()
    assert {pay(rendered(each.lines), each.case) for each in samples()[:count] for pay in paid} == {1}


@pytest.mark.parametrize("draft", ["", DRAFT.replace("</Confidence>\n", ""), DRAFT + DRAFT])
def test_format(draft):
    assert rewards.format_reward(draft, CASE) == 0


def test_a_wrong_stage_loses_the_category_and_its_share_of_coverage():
    draft = edited("consistent with dementia", "consistent with mild cognitive impairment (MCI)")
    # MMSE, CDR, FAQ and PET; no scan; one conflict; stage, cause and next step; confidence.
    assert (rewards.category(draft, CASE), rewards.coverage(draft, CASE)) == (0, pytest.approx(9 / 10))
    assert rewards.nia_aa(draft, CASE) == pytest.approx((0 + 1 + 9 / 10) / 3)


def test_a_marker_on_the_wrong_side_of_its_cut_off_loses_the_thresholds():
    draft = edited("is raised", "is normal")
    assert (rewards.category(draft, CASE), rewards.thresholds(draft, CASE)) == (1, 0)


def test_a_list_of_keywords_covers_nothing():
    words = "MMSE CDR FAQ amyloid PET dementia conflict confidence.\nThe MMSE, the CDR, the FAQ and amyloid PET.\n"
    assert rewards.coverage(f"<Reasoning>\n{words}</Reasoning>\n", CASE) == 0


def test_one_false_or_repeated_sentence_costs_more_than_half_of_faithfulness():
    count = len(rewards.true_sentences(DRAFT, CASE))
    assert rewards.faithfulness(edited("{mmse}", "{cdr}"), CASE) == pytest.approx((count - 1) / count / 2)
    padded = edited("No MRI was provided.\n", "No MRI was provided.\n" * 2)
    assert rewards.faithfulness(padded, CASE) == pytest.approx(count / (count + 1) / 2)
    assert rewards.faithfulness("", CASE) == 0
