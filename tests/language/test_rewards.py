"""The reference draft earns every reward, and each kind of fault in a draft loses its own."""

import pytest
from clinical.builders import assess
from language.samples import samples

from emad.language import rewards
from emad.language.gate import screen
from emad.language.read.closed import read_closed
from emad.language.read.free.reader import read_prose
from emad.language.write.draft import completed, reference_draft, rendered, stated

CASE = assess(mmse=17, cdr=1, faq=12, amyloid_pet_centiloid=80)
DRAFT = rendered(reference_draft(CASE).values())
OPEN = assess(age=70, mmse=22, favoured=None)


def edited(old, new, draft=DRAFT):
    assert draft.count(old) == 1
    return draft.replace(old, new)


def test_each_conclusion_of_a_draft_follows_what_it_rests_on():
    assert DRAFT.splitlines() == [
        "<Reasoning>",
        "The MMSE ({mmse}) is impaired.",
        "The global CDR ({cdr}) is abnormal.",
        "The FAQ ({faq}) is abnormal.",
        "Taken together, the tests show marked cognitive impairment.",
        "By these ratings, the person needs help in daily life.",
        "Amyloid PET ({amyloid_pet_centiloid}) is raised.",
        "Amyloid (A) counts as positive.",
        "Amyloid is positive, which places the biomarkers in the Alzheimer's continuum, "
        "though {open} is not established.",
        "</Reasoning>",
        "<Diagnosis>",
        "The findings are consistent with {severity}dementia{led}.",
        "The impairment is likely due to Alzheimer's disease, given {values}.",
        "</Diagnosis>",
        "<Confidence>",
        "Confidence in the stage is high, because the rating and test scores allow no other.",
        "</Confidence>",
    ]


def test_the_gate_passes_every_line_of_a_reference_as_the_rewards_take_it_to():
    for each in samples():
        for fact, line in reference_draft(each.case).items():
            assert screen(completed(line.text, each.case), line.section, each.case, read_closed).says == {fact}, line


def test_every_reference_earns_every_reward_in_full():
    assert all(rewards.is_faultless(rendered(reference_draft(each.case).values()), each.case) for each in samples())


def test_so_does_every_reference_with_its_slots_filled_under_the_free_reader():
    for case in (each.case for each in samples()[:60]):
        draft = "".join(f"{completed(line, case)}\n" for line in rendered(reference_draft(case).values()).splitlines())
        assert rewards.is_faultless(draft, case, read_prose), draft


def test_what_a_draft_concludes_is_read_without_its_case():
    for case in (each.case for each in samples()):
        said = stated(rendered(reference_draft(case).values()), read_closed)
        assert (said.allowed, said.biomarkers) == (case.stages, case.biomarkers)


def test_a_conclusion_that_the_criteria_do_not_reach_keeps_its_slots_open():
    assert completed("Alzheimer's disease is unlikely, given {values}.", CASE).endswith("given {values}.")


@pytest.mark.parametrize("draft", ["", DRAFT.replace("</Confidence>\n", ""), DRAFT + DRAFT])
def test_format(draft):
    assert rewards.format_reward(draft, CASE) == 0


def test_a_wrong_stage_loses_the_category():
    draft = edited("{severity}dementia", "{severity}mild cognitive impairment (MCI)")
    assert (rewards.category(draft, CASE), rewards.nia_aa(draft, CASE)) == (0, pytest.approx(2 / 3))
    assert not rewards.is_consistent(draft, CASE)


@pytest.mark.parametrize(
    ("stage", "paid"), [("dementia", 1), ("mild cognitive impairment (MCI)", 1), ("normal cognition (CN)", 0)]
)
def test_any_allowed_stage_may_be_the_likeliest(stage, paid):
    line = f"The model finds {stage} the likeliest.\n</Diagnosis>"
    draft = edited("</Diagnosis>", line, rendered(reference_draft(OPEN).values()))
    assert rewards.category(draft, OPEN) == rewards.is_faultless(draft, OPEN) == paid


@pytest.mark.parametrize(
    "wrong", ["", "Amyloid (A) counts as negative.\n", "Amyloid (A) counts as positive.\nTau (T) counts as positive.\n"]
)
def test_a_marker_that_is_left_out_wrong_or_invented_loses_the_biomarkers(wrong):
    draft = edited("Amyloid (A) counts as positive.\n", wrong)
    assert (rewards.category(draft, CASE), rewards.biomarkers(draft, CASE)) == (1, 0)


def test_a_false_finding_costs_more_coverage_than_silence():
    assert rewards.coverage(edited("The FAQ ({faq}) is abnormal.\n", ""), CASE) == pytest.approx(3 / 4)
    assert rewards.coverage(edited("({faq}) is abnormal", "({faq}) is normal"), CASE) == pytest.approx(3 / 5)


def test_a_list_of_keywords_covers_nothing():
    words = "MMSE CDR FAQ amyloid PET dementia conflict confidence.\nThe MMSE, the CDR, the FAQ and amyloid PET.\n"
    assert rewards.coverage(f"<Reasoning>\n{words}</Reasoning>\n", CASE) == 0


def test_one_false_or_repeated_sentence_costs_more_than_half_of_faithfulness():
    count = len(rewards.true_sentences(DRAFT, CASE))
    assert rewards.faithfulness(edited("{mmse}", "{cdr}"), CASE) == pytest.approx((count - 1) / count / 2)
    padded = edited("Amyloid (A) counts as positive.\n", "Amyloid (A) counts as positive.\n" * 2)
    assert rewards.faithfulness(padded, CASE) == pytest.approx(count / (count + 1) / 2)
    assert rewards.faithfulness("", CASE) == 0
