"""The verdicts of the closed and the free reader on each kind of result: they agree, and truth is not house style."""

import datetime
import random
from functools import cache

import pytest
from clinical.builders import assess, hippocampus
from language.mutations import MUTATIONS, spliced
from language.samples import check, sample_of, samples

from emad.catalogue.measure import Choice, Number, YesNo
from emad.catalogue.variables import VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.causes import FRAMEWORK_NAMES
from emad.core.evidence import Evidence
from emad.language import rewards
from emad.language.gate import release, screen
from emad.language.read.closed import read_closed
from emad.language.read.free.reader import read_free
from emad.language.write.draft import Line, rendered

READERS = (read_closed, read_free)


def any_value(values, chance):
    if isinstance(values, YesNo):
        return chance.random() < 0.4
    if isinstance(values, Choice):
        return chance.choice(values.words)
    if isinstance(values, Number):
        whole = [each for each in range(int(values.least), int(values.most) + 1) if each or not values.above_least]
        return chance.choice(values.only or whole)
    return float(f"{values.least * (values.most / values.least) ** chance.random():.3g}")


@cache
def varied():
    """Simulated people, and cases that draw on every variable of the catalogue."""
    chance, cases = random.Random(5), []
    given = [row for row in VARIABLES.values() if row.values and row.id != "plasma_assay" and not row.ratio_of]
    for _ in range(150):
        values = {row.id: any_value(row.values, chance) for row in given if chance.random() < 0.25}
        cases.append(assess(chance.choice(list(FRAMEWORK_NAMES)), **values))
    return [*samples()[:100], *(sample_of(case, seed) for seed, case in enumerate(cases))]


def verdict(text, **values):
    return check(text, assess(**values), read_free).verdict


def test_the_free_reader_supports_emads_own_sentences_with_or_without_their_full_stop():
    for number, sample in enumerate(varied()):
        for sentence in sample.sentences:
            for text in (sentence.text[:-1], sentence.text)[: 1 if number % 5 else 2]:
                checked = check(text, sample.case, read_free)
                assert (checked.verdict, set(checked.evidence)) == ("supported", set(sentence.evidence)), checked


def test_the_readers_agree_on_every_sentence_that_the_closed_one_reads():
    chance, verdicts = random.Random(6), []
    for sample in varied()[::3]:
        for sentence in sample.sentences:
            other = chance.choice(chance.choice(varied()).sentences).text
            changed = [mutation(sentence.text, chance) for mutation in chance.sample(MUTATIONS, 2)]
            for text in filter(None, [*changed, other, spliced(sentence.text, other, chance)]):
                if not read_closed(text, sample.case.items).unread:
                    closed, free = (check(text, sample.case, reader) for reader in READERS)
                    assert closed.verdict == free.verdict, (closed, free)
                    verdicts.append(closed.verdict)
    assert min(map(verdicts.count, ("supported", "contradicted", "unverifiable"))) > 150


@pytest.mark.parametrize("reader", READERS)
def test_the_criteria_are_not_met_without_a_history(reader):
    text = "The history and the scores meet the criteria for mild cognitive impairment (MCI)."
    scores, history = {"mmse": 23, "faq": 1}, {"decline": True, "onset": "gradual", "other_cause": False}
    assert check(text, assess(**scores), reader).verdict == "unverifiable"
    assert check(text, assess(**scores, **history), reader).verdict == "supported"
    assert check(text, assess(mmse=30, cdr=0), reader).verdict == "contradicted"


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("The MMSE is normal.", "above its cut-off"),
        ("The left hippocampus (3.1 mL) is not rated.", "in doubt because of motion"),
        ("The right hippocampus (3 mL) is normal.", "not the value as the evidence gives it"),
    ],
)
def test_a_true_sentence_can_be_out_of_house_style(reader, text, refusal):
    doubted = hippocampus("left", "unrated", 3.1).model_copy(update={"doubt": "motion"})
    case = Assessment.of([*assess(mmse=29).items.values(), doubted, hippocampus("right", "normal", 3.4)], "nia-aa-2018")
    assert check(text, case, reader).verdict == "supported"
    assert refusal in screen(text, "Reasoning", case, reader).refusal


@pytest.mark.parametrize("text", ["The MRI is normal.", "Normal MRI", "The scan shows no abnormality."])
def test_the_mri_is_never_normal(text):
    assert verdict(text, scan=("normal", "normal")) == "unverifiable"


@pytest.mark.parametrize("reader", READERS)
def test_a_result_of_an_earlier_visit_is_not_released_without_its_date(reader):
    result = assess(tau_pet="positive").items["tau_pet"]
    for earlier in (False, True):
        carried = result.model_copy(update={"earlier": earlier, "date": datetime.date(2022, 6, 1)})
        case = Assessment.of([carried], "nia-aa-2018")
        assert screen("Tau PET is positive.", "Reasoning", case, reader).passes != earlier


def test_release_and_rewards_take_a_reader():
    case, text = assess(mmse=22, cdr=1), "She scored 22/30 on the MMSE, which is impaired."
    draft = rendered([Line("Reasoning", text)])
    for reader, passes in zip(READERS, (False, True), strict=True):
        released = release(draft, case, lambda _: [["mmse"]], reader)
        assert (text in [each.text for each in released]) == passes
        assert rewards.faithfulness(draft, case, reader) == passes


@pytest.mark.parametrize(
    ("text", "true_of", "false_of"),
    [
        ("ACE-III 74/100.", {"ace3": 74}, {"ace3": 84}),
        ("Her Addenbrooke's was in the impaired range.", {"ace3": 74}, {"ace3": 95}),
        ("RUDAS was 21/30.", {"rudas": 21}, {"rudas": 25}),
        ("Lawton IADL 5/8.", {"iadl": 5}, {"iadl": 8}),
        ("She needs help with daily activities.", {"iadl": 3, "mmse": 20}, {"iadl": 8, "mmse": 20}),
        ("GDS 7/15.", {"gds15": 7}, {"gds15": 2}),
        ("The GDS-15 was low.", {"gds15": 1}, {"gds15": 9}),
        ("Amyloid PET was positive.", {"amyloid_pet": "positive"}, {"amyloid_pet": "negative"}),
        ("Amyloid PET was not performed.", {"tau_pet": "positive"}, {"amyloid_pet": "negative"}),
        ("No amyloid PET.", {"mmse": 22}, {"amyloid_pet": "positive"}),
        ("No PET was done.", {"mmse": 22}, {"fdg_pet": "normal"}),
        ("Plasma was not tested.", {"mmse": 22}, {"plasma_nfl": 14}),
        ("Amyloid was not tested.", {"mmse": 22}, {"csf_assay": "elecsys", "csf_ptau181_abeta42": 0.08}),
        ("Tau PET was negative.", {"tau_pet": "negative"}, {"tau_pet": "positive"}),
        ("FDG-PET showed temporoparietal hypometabolism.", {"fdg_pet": "temporoparietal"}, {"fdg_pet": "occipital"}),
        ("The DaTscan was abnormal.", {"dat_scan": "abnormal"}, {"dat_scan": "normal"}),
        ("MTA 3 on the left and 1 on the right.", {"mta_left": 3, "mta_right": 1}, {"mta_left": 1, "mta_right": 3}),
        ("MTA score 2 bilaterally.", {"mta_left": 2, "mta_right": 2}, {"mta_left": 2, "mta_right": 3}),
        ("Fazekas 2.", {"fazekas": 2}, {"fazekas": 3}),
        ("There are no microbleeds.", {"microbleeds": 0}, {"microbleeds": 2}),
        ("NfL was 41 pg/mL.", {"plasma_nfl": 41}, {"plasma_nfl": 14}),
        ("eGFR 38 ml/min/1.73m2.", {"egfr": 38}, {"egfr": 83}),
        ("He has visual hallucinations.", {"hallucinations": True}, {"hallucinations": False}),
        ("No parkinsonism or RBD.", *({"parkinsonism": False, "rem_sleep_disorder": each} for each in (False, True))),
        ("The history includes gradual memory loss.", *({"onset": o, "amnestic": True} for o in ("gradual", "sudden"))),
        ("Onset was gradual.", {"onset": "gradual"}, {"onset": "sudden"}),
        ("The history includes parkinsonism.", {"parkinsonism": True, "fluctuation": True}, {"parkinsonism": False}),
    ],
)
def test_a_letters_sentence_is_true_of_one_case_and_false_of_another(text, true_of, false_of):
    assert (verdict(text, **true_of), verdict(text, **false_of)) == ("supported", "contradicted")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Onset was gradual.", {"mmse": 22}),
        ("The history includes hypertension.", {"parkinsonism": True}),
        ("No imaging was done.", {"fazekas": 1}),
        ("No MRI was provided.", {"fazekas": 1}),
        ("The MTA on the left is twice that of the right.", {"mta_left": 2, "mta_right": 0}),
        ("MTA 3/2.", {"mta_left": 3, "mta_right": 2}),
        ("Next step: a CDR, to settle the stage.", {"mmse": 22, "cdr": 1}),
        ("Amyloid PET is negative.", {"amyloid_pet": "positive", "amyloid_pet_centiloid": 2}),
    ],
)
def test_what_the_evidence_leaves_open_is_unverifiable(text, values):
    assert verdict(text, **values) == "unverifiable"


@pytest.mark.parametrize(("slope", "expected"), [("normal", "stable"), ("abnormal", "fallen")])
def test_a_slow_decline_is_not_stable(slope, expected):
    change = {"name": "", "group": "change", "unit": "points a year", "derived_from": ("mmse",), "prior_value": 24}
    direction = "low" if slope == "abnormal" else None
    evidence = [
        *assess(mmse=22).items.values(),
        Evidence(id="mmse_change", value=-2, status="normal", **change),
        Evidence(id="mmse_trend", value=-2, status=slope, direction=direction, **change),
    ]
    case = Assessment.of(evidence, "nia-aa-2018")
    texts = {"stable": "The MMSE is stable.", "fallen": "The MMSE has fallen."}
    assert [word for word, text in texts.items() if check(text, case, read_free).verdict == "supported"] == [expected]
