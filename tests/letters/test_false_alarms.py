"""Letters as real clinicians write them: few false alarms, errors still caught, and the limits of what is checked.

The sentences in this file are our own.
"""

import pytest
from clinical.builders import assess
from letters.patient import CASE, verdict

from emad.core.errors import EmadError
from emad.evaluation.clinical.letter_check import evaluate_real_letters
from emad.letters.checking import MAX_SENTENCES, check_text

FULL = assess(
    scan=("normal", "normal"),
    **{"age": 74, "sex": "male", "education_years": 10, "mmse": 25, "cdr": 0.5, "cdr_sb": 2, "fazekas": 1},
    **{"trails_b": 80, "ravlt_immediate": 45, "apoe": "ε3/ε3", "hallucinations": False, "delirium": True},
    **{"plasma_assay": "lumipulse", "plasma_ptau217": 0.05, "microbleeds": 4},
)


@pytest.mark.parametrize(
    "text",
    [
        "We went on to an 18F-FDG PET.",
        "He has had migraine since the age of 30.",
        "He lives with his 69-year-old wife.",
        "At 47 years, he gave up smoking.",
        "Denies olfactory and visual hallucinations.",
        "Allergies: tramadol (hallucinations).",
        "Memory disorder (780.93).",
        "Memantine is licensed for an MMSE of 3 to 19.",
        "His MMSE of 25 is normal.",
        "His MMSE was 25/30 (cut-off 27).",
        "25/30 on the MMSE with a deficit on copying.",
        "His MMSE score was 25 and his FAST score was 3.",
        "The two scales' correlation with the MMSE was 0.91.",
        "CN: grossly intact.",
        "No hallucinations (mRS = 1).",
        "Fazekas was 1 periventricular and 0 in the deep white matter.",
        "There is 1 microbleed in the thalamus and 3 in the cerebellum.",
        "CSF studies were unremarkable.",
        "He has executive dysfunction.",
        "He has had learning difficulties since school.",
        "He is at an increased risk of falling.",
        "No cough or SOB.",
        "Plasma osmolality was 290.",
        "The pacemaker paces the right ventricle 100% of the time.",
        "The MMSE was 25. No abnormal findings were made on examination.",
        "A non-pharmacological management of delirium was begun.",
        "His MMSE was 25¹.",
        "He scored 25/30 on the MMSE when tested with spelling and 23/30 when tested with serial sevens.",
        "Trails B z = -2.1.",
        "His MMSE fell to a point where we thought of more help at home.",
        "The MMSE was 25. From 2011 to 2014, he remained stable.",
        "The long work-up of the spring, whose details are in the letter that went to his own doctor and to the "
        "family, left us in the end with some doubt about a dementia and about its cause.",
    ],
)
def test_a_true_sentence_raises_no_alarm(text):
    assert check_text(text, FULL).passes


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        ("This {}-year-old woman came with her 78-year-old husband.", 74, 64),
        ("A 74-year-old right-handed {} was referred.", "woman", "man"),
        ("I saw Mrs J, aged {}, today. She is 80 in her own account.", 74, 84),
        ("{}F, retired.", 74, 47),
        ("She was first seen in June 2022. She was anxious. MMSE {} points.", 27, 19),
        ("A 72-year-old woman came to us. Her MMSE was {}.", 27, 19),
        ("Her MMSE was {}. We began donepezil. Her MMSE is 22.", 25, 19),
        ("Before the pandemic her MMSE was {}.", 27, 19),
        ("On admission her MMSE was {}.", 25, 19),
        ("Her MMSE was 27. Her MMSE is {}.", 22, 25),
        ("Her MMSE was {}.", 22, 25),
    ],
)
def test_a_value_is_contradicted_only_if_no_visit_that_it_can_mean_bears_it_out(text, true, false):
    assert (verdict(text.format(true)), verdict(text.format(false))) == ("supported", "contradicted")


def test_a_score_in_hospital_may_be_another_sitting_if_the_letter_also_gives_todays():
    assert verdict("On admission her MMSE was 14. Today it is 22.") == "unverifiable"


def test_a_grade_may_be_a_roman_numeral():
    assert [verdict(f"Fazekas {grade}.", FULL) for grade in ("I", "III")] == ["supported", "contradicted"]


def test_silence_is_not_taken_for_approval():
    letters = (check_text(text, CASE) for text in ("She is well.", "Her MMSE is 22, and her MoCA 17."))
    assert [letter.coverage for letter in letters] == [f"Checked on {n} of the record's 16 results." for n in (0, 2)]


def test_too_many_sentences_are_refused():
    with pytest.raises(EmadError, match="over the limit"):
        check_text("She is well. " * (MAX_SENTENCES + 1), CASE)


def test_on_real_texts_few_alarms_are_false_and_most_errors_are_caught(real_data):
    (table,) = evaluate_real_letters(real_data / "letters" / "labelled.jsonl")
    contradicted, passing, caught, supported = (float(row[2].rstrip("%")) for row in table.rows)
    assert contradicted <= 5 and passing >= 70 and caught >= 85 and supported == 0
