"""A decoder that writes free prose: its prompt, its rewards, and what the gate releases of it."""

import pytest
from clinical.builders import assess

from emad.language import rewards
from emad.language.gate import release, screen
from emad.language.prompt import results_in_words
from emad.language.read.free.reader import read_prose
from emad.language.write.draft import SECTIONS
from emad.training.config import read_config

CASE = assess(age=74, sex="female", mmse=21, faq=14, apoe="ε3/ε3", amyloid_pet_centiloid=80)
REASONING = [
    "This woman of 74 has an impaired MMSE of 21/30.",
    "Daily function is impaired, with an FAQ of 14.",
    "She does not carry APOE ε4.",
    "Amyloid PET is positive (80 Centiloids).",
]
DIAGNOSIS = ["She has dementia.", "She is on the Alzheimer's continuum."]


def draft(reasoning=REASONING, diagnosis=DIAGNOSIS, confidence=("Confidence is moderate.",)):
    sections = {"Reasoning": reasoning, "Diagnosis": diagnosis, "Confidence": confidence}
    return "".join("\n".join([f"<{name}>", *lines, f"</{name}>\n"]) for name, lines in sections.items())


def paid(text):
    return {name: reward(text, CASE) for name, reward in rewards.rewards_under(read_prose).items()}


def released(text, **reader):
    sentences = release(text, CASE, lambda texts: [list(CASE.items)] * len(texts), **reader)
    return [sentence.text for sentence in sentences if sentence.author == "model"]


def test_true_prose_earns_every_reward_and_is_released_only_by_the_free_reader():
    assert set(paid(draft()).values()) == {1}
    assert set(released(draft(), reader=read_prose)) == {*REASONING, *DIAGNOSIS, "Confidence is moderate."}
    assert released(draft()) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("woman of 74", "man of 74"),
        ("of 74", "of 75"),
        ("21/30", "22/30"),
        ("impaired MMSE", "borderline MMSE"),
        ("impaired MMSE", "impaired MoCA"),
        ("impaired MMSE", "severely impaired MMSE"),
        ("function is impaired", "function is again impaired"),
        ("function is impaired", "function is preserved"),
        ("does not carry", "carries"),
        ("is positive", "is negative"),
        ("is positive", "was repeated in hospital and is positive"),
        ("has dementia", "has MCI"),
        ("has dementia", "has no dementia"),
        ("has dementia", "has severe dementia"),
        ("has dementia", "has vascular dementia"),
        ("has dementia", "has dementia, with an MMSE of 12"),
        ("is on the Alzheimer's continuum", "has Alzheimer's disease"),
        ("is on the", "is not on the"),
        ("is moderate", "is high"),
    ],
)
def test_what_is_false_or_invented_is_neither_paid_nor_released(old, new):
    assert draft().count(old) == 1
    wrong = draft().replace(old, new)
    assert paid(wrong)["faithfulness"] < 0.5
    assert set(released(wrong, reader=read_prose)) < set(released(draft(), reader=read_prose))


def test_a_list_of_keywords_covers_nothing():
    words = ["MMSE FAQ APOE amyloid PET.", "The MMSE, the FAQ and amyloid PET.", "MMSE, FAQ, dementia, confidence."]
    assert rewards.coverage(draft(words, ["CN, MCI, dementia, Alzheimer's."], ["Confidence."]), CASE, read_prose) == 0


def test_naming_two_stages_earns_no_category():
    assert rewards.category(draft(diagnosis=["She has dementia.", "She has MCI."]), CASE, read_prose) == 0


def test_leaving_a_result_out_costs_as_much_as_getting_it_wrong():
    silent, wrong = paid(draft(REASONING[1:])), paid(draft().replace("21/30", "22/30"))
    assert silent["faithfulness"] == 1 and silent["completeness"] == wrong["completeness"] < 0.5


def test_a_true_conclusion_that_would_mislead_is_refused():
    provisional = assess(mmse=21, cdr=None, decline=False)
    assert not screen("This is not dementia.", "Diagnosis", assess(mmse=30, cdr=0), read_prose).passes
    assert not screen("She has MCI.", "Diagnosis", provisional, read_prose).passes
    without_tau = assess(mmse=21, cdr=1, amyloid_pet_centiloid=80, tau_pet="negative", fdg_pet="normal")
    refused = screen("This is not Alzheimer's disease.", "Diagnosis", without_tau, read_prose)
    assert refused.verdict == "supported" and not refused.passes


PROVISIONAL = assess(age=70, mmse=21)  # the scores allow MCI or dementia, and the model chooses MCI
WITHOUT_TAU = assess(mmse=21, cdr=1, amyloid_pet_centiloid=80, tau_pet="negative", fdg_pet="normal")
AT_RISK = assess(mmse=29, cdr=0, amyloid_pet_centiloid=80, tau_pet="positive", favoured="CN")
MILD = assess(age=74, mmse=21, faq=2)
ATROPHIED = assess(age=74, scan=("abnormal", "normal"), amyloid_pet_centiloid=2)


@pytest.mark.parametrize(
    ("case", "misleading", "sound"),
    [
        (PROVISIONAL, "He has MCI, with an impaired MMSE.", "Provisionally he has MCI, with an impaired MMSE."),
        (PROVISIONAL, "He has MCI, with low confidence.", "Confidence is low."),
        (PROVISIONAL, "Provisionally he has MCI, not dementia.", "Provisionally he has MCI."),
        (PROVISIONAL, "He needs no MRI.", "No MRI was done."),
        (WITHOUT_TAU, "He has dementia, but not Alzheimer's disease.", "He has dementia, not MCI."),
        (WITHOUT_TAU, "Confidence is high that this is Alzheimer's pathologic change.", "Confidence is high."),
        (AT_RISK, "She has Alzheimer's disease.", "She has preclinical Alzheimer's disease."),
        (CASE, "Positive amyloid PET shows dementia.", "An FAQ of 14 shows dementia."),
        (CASE, "She has dementia because she is 74.", "She has dementia due to Alzheimer's pathology."),
        (CASE, "The impaired MMSE is due to her age of 74.", "The MMSE is impaired at the age of 74."),
        (CASE, "Amyloid PET was performed.", "Amyloid PET was performed and is positive."),
        (CASE, "Amyloid PET is 80 Centiloids.", "Amyloid is positive, with a PET of 80 Centiloids."),
        (CASE, "Amyloid PET may be positive.", "Amyloid PET is positive."),
        (CASE, "The MMSE was abandoned.", "The MMSE was impaired."),
        (CASE, "The MMSE is slightly below the cut-off.", "The MMSE is below the cut-off."),
        (CASE, "Mrs Jones is a woman of 74.", "She is a woman of 74."),
        (ATROPHIED, "The left hippocampus is smaller than the right.", "The left hippocampus is small."),
        (ATROPHIED, "The right hippocampus is normal, which is reassuring.", "The right hippocampus is normal."),
        (MILD, "An FAQ of 2 and an MMSE of 21 are abnormal.", "An FAQ of 2 is normal, and an MMSE of 21 is abnormal."),
        (MILD, "She is 74, and the MMSE is 21.", "She is 74, and the FAQ is 2."),
        (ATROPHIED, "Amyloid PET has cleared.", "Amyloid PET is negative."),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_would_mislead_passes_in_no_section_and_its_sound_twin_does(case, misleading, sound):
    assert not any(screen(misleading, section, case, read_prose).passes for section in SECTIONS)
    assert any(screen(sound, section, case, read_prose).passes for section in SECTIONS)


def test_the_preset_paper_pays_one_slip_in_a_whole_report_no_less_than_saying_almost_nothing():
    weights = read_config("paper").grpo.rewards

    def total(text):
        return sum(weights.get(name, 0) * value for name, value in paid(text).items())

    slip = draft([*REASONING, "Her family history is positive."])
    assert total(draft()) > total(slip) > total(draft(["She is 74."]))


def test_a_quoted_limit_is_no_tag():
    assert rewards.format_reward(draft(["CSF Aβ42 is >1700 pg/mL, and p-tau is <8 pg/mL."]), CASE) == 1
    assert rewards.format_reward(draft(["The MMSE is 21.</Reasoning>"]), CASE) == 0


def test_the_prompt_holds_each_number_that_a_report_may_quote():
    lines = results_in_words([*CASE.items.values()]).splitlines()
    assert {"Age 74", "Amyloid PET 80 (over 30, over 10)"} < set(lines)
    assert "MMSE 21 (under 23, under 26, under 24, over 20)" in lines
