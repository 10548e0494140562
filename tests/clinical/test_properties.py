"""What must hold of the criteria for any values at all."""

from itertools import pairwise
from typing import get_args

import oracle
from clinical.builders import BRAIN_IDS, assess, leaning_of
from hypothesis import given, settings
from hypothesis import strategies as st
from language.samples import sample_of

from emad.catalogue.variables import CSF_ASSAYS, LEWY_CORE_FEATURES
from emad.clinical.reported_stage import Opinion
from emad.core.report import STAGES, Framework
from emad.language.gate import screen
from emad.language.read.closed import read_closed


def some_of(**strategies):
    return st.fixed_dictionaries({}, optional=strategies)


def laboratory(low, high):
    return st.integers(low, high) | st.builds("{}{}".format, st.sampled_from("<>"), st.integers(low, high))


statuses = st.sampled_from(["normal", "borderline", "abnormal"])
SCALES = {
    "mmse": range(30, 9, -1),
    "moca": range(30, 3, -1),
    "ace3": range(100, 29, -3),
    "rudas": range(30, 15, -1),
    "logical_memory_delayed": range(14, -1, -1),
    "ravlt_immediate": range(50, 9, -4),
    "trails_b": range(60, 301, 20),
    "cdr": [0, 0.5, 1, 2, 3],
    "cdr_sb": [0, 0.5, 2, 3, 4, 4.5, 10, 16],
    "faq": range(13),
    "iadl": range(8, -1, -1),
    "independent": [True, False],
}  # each from best to worst


def few_of(count, **strategies):
    """With every value drawn, the worst would nearly always decide."""
    names = st.lists(st.sampled_from(list(strategies)), max_size=count, unique=True)
    return names.flatmap(lambda chosen: st.fixed_dictionaries({name: strategies[name] for name in chosen}))


def merged(*parts):
    return st.builds(lambda *drawn: {name: value for part in drawn for name, value in part.items()}, *parts)


scores = merged(
    few_of(5, **{name: st.sampled_from(list(steps)) for name, steps in SCALES.items()}),
    some_of(education_years=st.integers(0, 20), gds15=st.integers(0, 15), adas13=st.integers(0, 85)),
    st.fixed_dictionaries({"age": st.integers(55, 90)}),
)
histories = merged(
    some_of(decline=st.booleans(), amnestic=st.booleans()),
    few_of(
        3,
        onset=st.sampled_from(["gradual", "subacute", "sudden"]),
        **dict.fromkeys(
            ("other_cause", "delirium", "behaviour_change", "gait_disorder", *LEWY_CORE_FEATURES), st.booleans()
        ),
    ),
)
pet_reads = st.sampled_from(["positive", "negative"])
markers = merged(
    st.fixed_dictionaries(
        {"csf_assay": st.sampled_from([*CSF_ASSAYS, None])},
        optional={
            "csf_abeta42": laboratory(100, 2600),
            "csf_abeta40": laboratory(3000, 20000),
            "csf_ptau181": laboratory(8, 120),
            "csf_ttau": laboratory(50, 2000),
            "scan": st.tuples(statuses, statuses),
            "brain": st.dictionaries(st.sampled_from(BRAIN_IDS), statuses | st.just("abnormal"), max_size=5),
        },
    ),
    few_of(
        4,
        amyloid_pet_centiloid=st.integers(-10, 60),
        amyloid_pet=pet_reads,
        tau_pet=pet_reads,
        fdg_pet=st.sampled_from(["normal", "frontotemporal", "occipital"]),
        dat_scan=st.sampled_from(["normal", "abnormal"]),
        mta_left=st.integers(0, 4),
        mta_right=st.integers(0, 4),
        fazekas=st.integers(0, 3),
        plasma_nfl=st.integers(5, 60),
    ),
)
blood_and_treatment = some_of(
    plasma_assay=st.just("lumipulse"),
    plasma_ptau217=st.sampled_from([0.1, 0.25, 0.9]),
    egfr=st.sampled_from([40, 80]),
    anti_amyloid_treatment=st.sampled_from([False, False, True]),
)
settings_of_a_run = st.fixed_dictionaries(
    {"framework": st.sampled_from(get_args(Framework)), "favoured": st.sampled_from([*STAGES, None])}
)
everything = merged(settings_of_a_run, scores, histories, markers, blood_and_treatment)
estimates = st.lists(st.integers(1, 100), min_size=3, max_size=3).map(
    lambda weights: {
        stage: weight**3 / sum(each**3 for each in weights) for stage, weight in zip(STAGES, weights, strict=True)
    }
)
TOLD_ALZHEIMERS = ("alzheimers", "likelihood_high", "likelihood_intermediate", "core_positive", "iwg_met", "iwg_alz")


def gravity(stages):
    return STAGES.index(stages[0]), STAGES.index(stages[-1])


@given(scores, histories, st.sampled_from(list(SCALES)))
def test_a_worse_score_never_gives_a_milder_range(scores, history, name):
    """Where no stage is allowed there is no range."""
    ranges = [assess(**scores | history | {name: value}).staging.allowed for value in SCALES[name]]
    for better, worse in pairwise(gravity(allowed) for allowed in ranges if allowed):
        assert worse[0] >= better[0] and worse[1] >= better[1]


@given(scores, histories, estimates, estimates)
def test_whatever_the_model_makes_of_a_scan_it_never_gives_a_milder_stage(scores, history, with_scan, without_scan):
    before = assess(favoured=Opinion(without_scan), **scores, **history)
    after = assess(favoured=Opinion(with_scan, without_scan), scan=("normal", "normal"), **scores, **history)
    assert after.staging == before.staging
    if after.stage != "Undetermined":
        assert STAGES.index(after.stage) >= gravity(before.stages)[1]
    if leaning := leaning_of(after.choice):
        assert STAGES.index(leaning) >= STAGES.index(leaning_of(before.choice) or before.stages[0])


@given(settings_of_a_run, scores, markers)
def test_biomarkers_never_move_the_stage(run, scores, markers):
    without, with_markers = assess(**run, **scores), assess(**run, **scores, **markers)
    assert (with_markers.staging, with_markers.stage) == (without.staging, without.stage)
    assert with_markers.confidence == without.confidence


@given(markers, scores, histories)
def test_scores_never_move_atn_by_csf_pet_or_mri(markers, scores, history):
    assert assess(**markers, **scores, **history).biomarkers == assess(**markers, age=scores["age"]).biomarkers


@given(everything, st.sampled_from(["ε2/ε2", "ε3/ε4", "ε4/ε4"]))
def test_apoe_moves_nothing(values, apoe):
    outcomes = [assess(**values), assess(**values, apoe=apoe)]
    first, second = (
        (c.stage, c.biomarkers, c.on("stage", "cause", "flag", "next_step", "conflict", "confidence")) for c in outcomes
    )
    assert first == second


@given(everything, st.sampled_from("ATN"))
def test_untested_is_never_negative(values, letter):
    tests = {
        "A": ("csf_abeta42", "amyloid_pet", "plasma_ptau217", "anti_amyloid"),
        "T": ("csf_ptau181", "tau_pet"),
        "N": ("csf_ttau", "scan", "brain", "mta", "fdg_pet", "plasma_nfl"),
    }[letter]
    case = assess(**{name: value for name, value in values.items() if not name.startswith(tests)})
    assert getattr(case.biomarkers, letter) == "unknown"


@given(everything, st.booleans())
def test_an_amyloid_negative_person_is_never_told_alzheimers(values, by_pet):
    others = {name: value for name, value in values.items() if not name.startswith(("csf_", "amyloid", "anti"))}
    negative = {"amyloid_pet_centiloid": 0} if by_pet else {"csf_abeta42": 1200, "csf_assay": "elecsys2"}
    case = assess(**others, **negative, csf_ptau181=90 if by_pet else 20)
    assert case.biomarkers.A == "negative"
    assert not case.cause.name.startswith(TOLD_ALZHEIMERS)


@given(settings_of_a_run, histories, markers, st.integers(24, 30), st.integers(0, 5))
def test_an_unimpaired_person_is_never_told_impaired(run, history, markers, mmse, faq):
    case = assess(**run, **history | {"delirium": False, "onset": "gradual"}, **markers, cdr=0, mmse=mmse, faq=faq)
    prose = " ".join(sentence.text for sentence in sample_of(case).sentences)
    assert case.stage == "CN"
    assert not any(words in prose for words in ("MCI", "dementia", "impaired", "likelihood of Alzheimer's"))


@given(everything, st.sampled_from(["decline", "onset", "other_cause"]))
def test_meets_needs_the_history(values, missing):
    told = {"decline": True, "onset": "gradual", "other_cause": False, "amnestic": True, missing: None}
    case = assess(**values | told | {"amyloid_pet_centiloid": 80})
    assert not [each for each in case.conclusions if each.name in ("meets", "iwg_met")]


@settings(max_examples=400)
@given(everything)
def test_the_oracle_agrees_with_the_criteria_and_their_wording(values):
    case = assess(**values)
    sample = sample_of(case)
    assert oracle.faults(sample.report) == []
    for each in sample.sentences:
        assert screen(each.text, each.section, case, read_closed).passes, each.text
