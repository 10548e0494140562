"""From a draft to released sentences, with a fake grounder."""

import random
from dataclasses import replace

import oracle
import pytest
from clinical.builders import assess, hippocampus, report_of
from language.mutations import MUTATIONS
from language.samples import sample_of, samples

from emad.clinical.assessment import Assessment
from emad.clinical.cutoffs import Cutoff, Cutoffs
from emad.core.visit import Reading
from emad.language.gate import release
from emad.language.write.draft import Line, rendered
from emad.language.write.phrases import filled

VALUES = {"mmse": 22, "cdr": 1, "csf_assay": "elecsys", "csf_abeta42": 500, "csf_ptau181": 40}
SAMPLE = sample_of(assess(scan=("abnormal", "normal"), **VALUES))
CASE = SAMPLE.case
FALSE_MMSE = "The MMSE ({mmse}) is normal."
TRUE_MMSE = "The MMSE (22 points) is impaired."


def to_everything(case):
    return lambda texts: [list(case.items) for _ in texts]


def grounding(sample, otherwise):
    """Links each reference sentence to its own evidence."""
    known = {sentence.text: list(sentence.evidence) for sentence in sample.sentences}
    return lambda texts: [known.get(text, otherwise) for text in texts]


def draft_with(about, text):
    """The reference, with the first line that holds `about` replaced by `text`, or left out."""
    old = next(line for line in SAMPLE.lines if about in line.text)
    return rendered(
        replace(line, text=text) if line is old else line for line in SAMPLE.lines if text or line is not old
    )


def faults(sentences, case=CASE):
    return oracle.faults(report_of(case, sentences))


def about_mmse(sentences):
    return [(sentence.text, sentence.author) for sentence in sentences if "MMSE" in sentence.text]


def test_every_sentence_of_a_true_draft_is_released_and_no_other():
    for sample in samples()[:80]:
        released = release(rendered(sample.lines), sample.case, grounding(sample, []))
        assert sorted((each.text, each.author) for each in released) == sorted(
            (each.text, "model") for each in sample.sentences
        )


def test_a_false_sentence_is_stated_by_rule_in_its_place():
    released = release(draft_with("{mmse}", FALSE_MMSE), CASE, grounding(SAMPLE, ["mmse"]))
    assert about_mmse(released) == about_mmse(released[:1]) == [(TRUE_MMSE, "rule")]
    assert faults(released) == []


def test_a_false_diagnosis_is_replaced():
    false = "The findings are consistent with normal cognition (CN)."
    released = release(draft_with("mild dementia", false), CASE, to_everything(CASE))
    stage = next(sentence for sentence in released if sentence.section == "Diagnosis")
    assert (stage.text, stage.author) == ("The findings are consistent with mild dementia.", "rule")


def test_an_item_that_was_left_out_is_added():
    released = release(draft_with("{mmse}", None), CASE, to_everything(CASE))
    assert about_mmse(released) == [(TRUE_MMSE, "rule")]


@pytest.mark.parametrize(
    "text", ["The MMSE ({mmse}) is normal.", "Cognitive testing shows no impairment: the MMSE is normal."]
)
def test_a_screening_test_is_only_ever_above_its_cut_off(text):
    case = assess(mmse=29)
    released = release(rendered([Line("Reasoning", text)]), case, to_everything(case))
    assert about_mmse(released) == [("The MMSE (29 points) is above its cut-off.", "rule")]


def test_a_volume_in_doubt_is_not_quoted_and_the_cause_is_given():
    doubted = hippocampus("left", "unrated").model_copy(update={"doubt": "motion"})
    case = Assessment.of([doubted, hippocampus("right", "normal")], "nia-aa-2018")
    draft = rendered([Line("Reasoning", "The left hippocampus ({hippocampus_left}) is not rated.")])
    texts = [each.text for each in release(draft, case, to_everything(case)) if "hippocampus_left" in each.evidence]
    assert texts == ["Because of motion, no rating is given for the left hippocampus."]


def test_a_repeated_sentence_is_released_once():
    released = release(rendered(SAMPLE.lines * 2), CASE, to_everything(CASE))
    assert sorted(each.text for each in released) == sorted(each.text for each in SAMPLE.sentences)


def test_links_that_a_sentence_does_not_need_are_cut():
    assert release(rendered(SAMPLE.lines), CASE, to_everything(CASE))[0].evidence == ("mmse",)


@pytest.mark.parametrize("links", [[], ["cdr"]])
def test_a_wrongly_grounded_measurement_is_not_released(links):
    true = "The MMSE score ({mmse}) is in the impaired range."
    released = release(draft_with("{mmse}", true), CASE, lambda texts: [links] * len(texts))
    assert about_mmse(released) == [(TRUE_MMSE, "rule")]


@pytest.mark.parametrize("link", ["hippocampus_left", "csf_ptau181", "mmse"])
def test_a_grounder_that_always_gives_one_link_leaves_no_fault(link):
    assert faults(release(rendered(SAMPLE.lines), CASE, lambda texts: [[link] for _ in texts])) == []


@pytest.mark.parametrize("draft", ["", "<Reasoning>\nthe the {nothing} (\n</Diagnosis>\n<Confidence>\n.\n{mmse"])
def test_an_empty_or_garbage_draft_still_gives_a_whole_true_report(draft):
    for sample in samples()[:100]:
        released = release(draft, sample.case, to_everything(sample.case))
        assert faults(released, sample.case) == []
        assert {each.author for each in released} == {"rule"}
        assert {"Diagnosis", "Confidence"} <= {each.section for each in released}


def test_a_decoder_that_errs_at_random_still_gives_a_true_report():
    chance = random.Random(4)

    def spoiled(line, case):
        text = filled(line.text, case.items)
        changed = chance.choice(MUTATIONS)(text, chance) if chance.random() < 0.4 else None
        return Line(line.section, changed or text)

    for sample in samples()[:60]:
        case = sample.case
        draft = rendered([spoiled(line, case) for line in sample.lines if chance.random() < 0.8])
        assert faults(release(draft, case, to_everything(case)), case) == []


@pytest.mark.parametrize(("value", "status"), [(35, "abnormal"), (10, "normal")])
def test_a_users_own_marker_is_stated_by_rule(value, status):
    rule = Cutoff(id="nfl", name="Serum NfL", unit="pg/mL", marker="N", abnormal="> 20", source="Our laboratory")
    case = assess(cutoffs=Cutoffs.with_defaults([rule]), markers={"nfl": Reading(value=value)}, **VALUES)
    draft = rendered(line for line in sample_of(case).lines if not line.text.startswith("Serum NfL"))
    released = release(draft, case, to_everything(case))
    assert [each.text for each in released if each.author == "rule"] == [f"Serum NfL ({value} pg/mL) is {status}."]
    assert faults(released, case) == []
