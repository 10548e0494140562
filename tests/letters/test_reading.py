"""The verdicts on what letters say, in sentences and tables, of this visit and earlier ones, and what they omit."""

from dataclasses import replace
from pathlib import Path

import pytest
from clinical.builders import assess
from hypothesis import given, settings
from hypothesis import strategies as st
from letters.patient import CASE, verdict

from emad.evaluation.clinical.labelled_letters import read_letters
from emad.evaluation.clinical.letter_check import error_outcomes
from emad.letters.checking import check_text

LETTERS = Path(__file__).parents[1] / "data" / "letters"
TUNING, FURTHER = read_letters(LETTERS / "tuning"), read_letters(LETTERS / "further")
WORDS = sorted({word for letter in TUNING for word in letter.letter.split()})


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        # When
        ("Her MMSE on 1 March 2024 was {}/30.", 22, 25),
        ("When seen by you in June 2022 her MMSE was {}/30.", 27, 22),
        ("MMSE {}/30 (14/06/2022), 22/30 (03/01/2024)", 27, 25),
        ("MMSE 22 (was {}).", 25, 29),
        ("MMSE was {} last year and is now 22.", 25, 27),
        ("At her last visit the MoCA was {}.", 21, 24),
        ("Her MMSE has fallen by {} points since 2022.", 5, 3),
        ("Her MMSE is {} points below her baseline.", "five", "two"),
        ("Her MMSE scores were {}, 25 and 22 in 2022, 2023 and 2024 respectively.", 27, 25),
        ("MMSE 27 → 25 → {}", 22, 20),
        ("I first saw her in June 2022. Her MMSE was {}.", 27, 19),
        ("She started donepezil in March 2023 and her MMSE is now {}.", 22, 19),
        ("Previous assessment (20 March 2023):\nMMSE {}/30\n\nToday:\nMMSE 22/30", 25, 22),
        ("She has progressed from MCI to {} dementia.", "mild", "severe"),
        ("MMSE 22/30 (Mar 2023: {}/30)", 25, 22),
        ("Between 2022 and 2024 her MMSE fell from {} to 22.", 27, 25),
        ("Her MMSE is 22. Two summers ago it was {}.", 27, 19),
        ("She has shed {} MMSE points since we first met.", "five", "twelve"),
        ("Her MMSE is 22. That is {} than last March's 25.", "lower", "higher"),
        ("The MMSE, {} when she first came to us, is now 22.", 27, 25),
        ("MMSE 22/30, a drop of {} points in a year.", "three", "nine"),
        # Who
        ("I am afraid that this is now a {} dementia.", "mild", "severe"),
        ("Discussed at MDT, who agreed dementia of {} severity.", "mild", "moderate"),
        ("Family history: none\nMMSE {}", 22, 28),
        ("The FAQ, completed by her daughter, was {}.", 12, 3),
        ("Her mother had dementia, and her own MMSE is {}.", 22, 28),
        ("FAQ (husband) {}", 12, 5),
        ("I would rate her CDR as {}.", 1, 0.5),
        ("I will start donepezil 5 mg, as her MMSE is {}.", 22, 26),
        # Which numbers are results
        ("Total tau {} ng/L <300", 395, 295),
        ("CSF Aβ42 {} pg/mL (normal range 1030-1700)", 610, 1030),
        ("ACE-III {}/100 (attention 14/18, memory 12/26).", 68, 78),
        ("MoCA {}/30, where 26 or more is normal.", 17, 26),
        ("With much coaxing she scraped {} on the MMSE.", 22, 11),
        ("MMSE {}, with good effort, after 2 attempts.", 22, 26),
        ("Participant: female, {} y, 12 years of education.", 74, 64),
        ("MMSE/MoCA 22/{}", 17, 22),
        # One predicate for a list of values
        ("The {} and the MMSE of 22 are abnormal.", "FAQ of 12", "right MTA score of 1"),
        # A subject from before
        ("We repeated the MMSE. She scored {}. She has 3 children.", 22, 28),
        ("The left hippocampus is small. The right is {}.", "normal", "small"),
        ("Left hippocampus:\n- Volume {} mL\n- 2nd percentile", 2.61, 3.02),
        # Tables
        ("Test    Jun 2022   Mar 2023   Mar 2024\nMMSE    27         {}         22", 25, 22),
        ("Date MMSE MoCA\n14/06/2022 27 {}\n01/03/2024 22 17", 24, 17),
        ("| Test | Previous | Current |\n|---|---|---|\n| MMSE | 25 | {} |", 22, 25),
        ("Test\tScore\tCut-off\nMoCA\t{}/30\t26", 17, 26),
        ("| | Left (mL) | Centile | Right (mL) | Centile |\n| Hippocampus | 2.61 | 2 | 3.02 | {} |", 18, 2),
        ("Date | Test | Score\n14/06/2022 | MMSE | {}\n01/03/2024 | MoCA | 17", 27, 22),
        ("Test | 06/22 | 03/23 | 03/24\nMMSE | 27 | {} | 22", 25, 22),
        ("Test | Visit 1 | Visit 2\nMMSE | {} | 25", 27, 29),
        ("Region | Side | Volume\nHippocampus | {} | 2.61 mL", "Left", "Right"),
        ("MMSE:  22/30    MoCA:  {}/30\nCDR:   1        FAQ:   12", 17, 22),
        ("Visit; MMSE; MoCA\n14Jun2022; 27; {}\n01Mar2024; 22; 17", 24, 17),
        ("Structure / mL / percentile\nL hippocampus   2.61   {}", 2, 18),
        # Sides and genotypes
        ("Medial temporal atrophy is graded 3 on the {}.", "left", "right"),
        ("MTA is worse on the {}.", "left", "right"),
        ("APOE {}", "e3/e4", "e4/e4"),
    ],
)
def test_the_right_value_is_supported_and_a_wrong_one_contradicted(text, true, false):
    assert (verdict(text.format(true)), verdict(text.format(false))) == ("supported", "contradicted")


@pytest.mark.parametrize(
    "text",
    [
        "Dear Dr R,",
        "Her mother had dementia in her eighties.",
        "Her brother's MMSE was 12 before he died.",
        "Family history:\nMother: MCI, aged 80",
        "She does not have vascular dementia.",
        "She retired at the age of 60 and left school aged 15.",
        "She came with her husband, aged 78.",
        "Reason for referral: MCI",
        "SCREENING VISIT 2 - SUMMARY",
        "R/v 6/12 with repeat MMSE.",
        "No further imaging is required.",
        "She takes donepezil 10 mg at night.",
        "I will repeat the MMSE in 6 months.",
        "Plan:\nMoCA 1 year after the MRI",
        "If her MMSE falls below 10 we will stop donepezil.",
        "An MMSE of 26 or more is normal.",
        "Many people with MCI stay well.",
        "She was seen with her husband. He has noticed that she repeats herself.",
        "There was a sudden worsening during an infection.",
        "B12 512, TSH 1.9, both normal.",
        "MRI shows an old infarct.",
        "She has no parkinsonism.",
        "She cares for her husband. His MMSE is 12.",
        "She nursed residents with severe dementia.",
        "The average MMSE for her age is 28.",
        "The MMSE took 10 minutes.",
        "The LP was uneventful.",
        "At 16 she left school.",
        "Anti-amyloid treatment needs an MMSE of 24 or more.",
    ],
)
def test_what_claims_nothing_about_the_evidence_is_not_checked(text):
    assert verdict(text) == "not_checked"


@pytest.mark.parametrize(
    "text",
    [
        "Amyloid PET was positive.",
        "In 2019 her MMSE was 29.",
        "Her MMSE on 1 February 2024 was 25.",
        "On the ward she scored 14 on the MMSE.",
        "Her GP recorded an MMSE of 26 before referring her.",
        "The MoCA is 5 points lower than the MMSE.",
        "MMSE 25 (22).",
        "Her mother had dementia. She was 80. Her MMSE was 12.",
    ],
)
def test_what_the_report_cannot_settle_is_unverifiable(text):
    assert verdict(text) == "unverifiable"


@pytest.mark.parametrize(
    "text",
    [
        "MMSE 22 (29).",
        "MMSE 22, a marked improvement on her debut.",
        "Hippocampal atrophy is present, with the brunt borne by the right.",
    ],
)
def test_a_true_result_does_not_vouch_for_a_number_a_direction_or_a_side_beside_it(text):
    (checked,) = check_text(text, CASE).sentences
    assert (checked.verdict, checked.reason) == ("not_checked", "it could not be read with certainty")


def test_a_date_cannot_be_placed_in_a_report_without_one():
    case = replace(CASE, date=None, history=(), items={"mmse": CASE.items["mmse"]})
    verdicts = [verdict(f"Her MMSE on 1 March 2024 was {score}/30.", case) for score in (22, 27)]
    assert verdicts == ["supported", "unverifiable"]


def test_what_the_report_does_not_assess_is_never_supported():
    assert verdict("The MRI is normal.", assess(scan=("normal", "normal"))) == "not_checked"
    assert verdict("Amyloid PET was not performed.", assess(mmse=22, unread=("PiB",))) == "not_checked"
    text = "The history and the scores meet the criteria for mild cognitive impairment (MCI)."
    assert verdict(text, assess(mmse=23, faq=1)) == "not_checked"


@pytest.mark.parametrize(
    ("text", "name", "answer"),
    [
        ("Nobody has noticed any hallucinations.", "hallucinations", False),
        ("His alertness fluctuates a good deal.", "fluctuation", True),
        ("The delirium has not cleared.", "delirium", True),
        ("The delirium has resolved.", "delirium", False),
        ("She continues anti-amyloid therapy.", "anti_amyloid_treatment", True),
    ],
)
def test_history_is_read_the_right_way_round(text, name, answer):
    assert [verdict(text, assess(**{name: each})) for each in (answer, not answer)] == ["supported", "contradicted"]


@pytest.mark.parametrize(
    ("values", "text", "true", "false"),
    [
        ({"mmse": 28, "clinical_stage": "MCI"}, "She has {}.", "mild cognitive impairment", "dementia"),
        ({"presentation": "language"}, "She has a {} presentation.", "language", "visuospatial"),
        ({"presentation": "language"}, "She has {} presentation.", "a non-amnestic", "an amnestic"),
        ({"presentation": "behaviour"}, "The leading symptom is {}.", "behavioural", "memory"),
        ({"csf_amyloid": "positive"}, "CSF amyloid was {}.", "positive", "negative"),
        ({"plasma_amyloid": "negative"}, "The blood amyloid test was {}.", "negative", "positive"),
        ({"iadl_of_5": 4}, "Her Lawton IADL was {}.", "4/5", "2/5"),
        ({"iadl_of_5": 4}, "Her Lawton IADL was {}.", "4", "4/8"),
        ({"csf_assay": "elecsys1", "csf_abeta42": 700}, "CSF was analysed on the Elecsys {}.", "Gen I", "Gen II"),
    ],
    ids=str,
)
def test_the_clinicians_and_the_laboratorys_own_words_are_checked(values, text, true, false):
    assert [verdict(text.format(each), assess(**values)) for each in (true, false)] == ["supported", "contradicted"]


def test_what_the_record_leaves_open_of_csf_is_not_contradicted():
    case = assess(csf_assay="elecsys_unspecified", csf_abeta42=700, csf_amyloid="negative")
    assert verdict("CSF was analysed on the Elecsys II.", case) == "not_checked"
    assert verdict("CSF amyloid was negative.", case) == "not_checked"
    assert verdict("CSF amyloid was low.", case) == "supported"


def test_a_blood_marker_that_poor_kidneys_make_borderline_may_be_called_either():
    case = assess(age=75, plasma_assay="simoa", plasma_nfl=50, egfr=45)
    verdicts = [verdict(f"Plasma NfL was {word}.", case) for word in ("raised", "borderline", "normal")]
    assert verdicts == ["not_checked", "supported", "not_checked"]


def test_left_unrated_names_no_side():
    assert verdict("CSF Aβ42 (610 pg/mL) is left unrated", assess(csf_abeta42=610)) == "supported"


def test_a_reason_gives_what_the_letter_says_and_what_the_record_has():
    (checked,) = check_text("In June 2022 her MMSE was 29/30.", CASE).sentences
    assert checked.reason == (
        "the letter says MMSE was 29/30 (June 2022), "
        "but in the record at the visit of 2022-06-14, MMSE was 27 points (normal)"
    )


def test_abnormal_findings_that_are_left_out_are_listed():
    letter = check_text("She has dementia. MMSE 22. CSF was abnormal. Her mother's MoCA was 17.", CASE)
    assert [item.id for item in letter.omitted] == ["moca", "ace3", "cdr", "faq", "mta_left", "hippocampus_left"]


def test_no_true_sentence_of_the_letters_that_shaped_the_rules_is_contradicted():
    for letter in (*TUNING, *FURTHER):
        checked = check_text(letter.letter, letter.assessment).sentences
        assert [each.text for each in checked if each.verdict == "contradicted"] == []


@pytest.mark.parametrize("letter", [*TUNING[::6], *FURTHER[::11]], ids=lambda letter: letter.name)
def test_planted_errors_are_caught(letter):
    """Letter 13's plasma assay is the Lumipulse, for which NfL has no limits. Letter 25's error names no test."""
    missed = {each.text: each.verdict for each in error_outcomes(letter) if each.verdict != "contradicted"}
    known = {"13": "Plasma NfL was raised.", "25": "In contrast, processing speed and set shifting were impaired."}
    assert missed == ({known[letter.name]: "not_checked"} if letter.name in known and letter in TUNING else {})


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([*"     \n\t", " | "])), min_size=1, max_size=20))
def test_any_jumble_gets_verdicts_whose_spans_are_in_order(words):
    text, end = "".join(map("".join, words)), 0
    for each in check_text(text, CASE).sentences:
        assert each.reason and set(each.evidence) <= CASE.items.keys()
        assert end <= each.span[0] and text[slice(*each.span)].split() == each.text.split()
        end = each.span[1]
