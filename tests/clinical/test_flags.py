"""The flags for what is urgent or not Alzheimer's disease, their place beside the cause, and the next steps."""

import pytest
from clinical.builders import assess

MILD_DEMENTIA = {"age": 75, "cdr": 1, "mmse": 21, "faq": 12}
IMAGED = MILD_DEMENTIA | {"scan": ("normal", "normal")}
AMNESTIC_ATROPHY = {"amnestic": True, "scan": ("abnormal", "normal")}


@pytest.mark.parametrize(
    ("values", "flag", "evidence"),
    [
        ({"microbleeds": 5}, "amyloid_angiopathy", "microbleeds"),
        ({"csf_ttau": 1401, "csf_ptau181": 56}, "prion_profile", "csf_ttau csf_ptau181"),
        ({"csf_ttau": ">1300", "csf_ptau181": 40, "csf_assay": "elecsys"}, "prion_profile", "csf_ttau csf_ptau181"),
        ({"onset": "subacute"}, "rapid_decline", "onset"),
        ({"onset": "sudden"}, "sudden_onset", "onset"),
        ({"delirium": True}, "delirium", "delirium"),
        ({"fluctuation": True, "parkinsonism": True}, "lewy_body", "fluctuation parkinsonism"),
        ({"hallucinations": True, "dat_scan": "abnormal"}, "lewy_body", "hallucinations dat_scan"),
        ({"behaviour_change": True, "fdg_pet": "frontotemporal"}, "frontotemporal", "behaviour_change fdg_pet"),
        (AMNESTIC_ATROPHY | {"amyloid_pet": "negative"}, "late", "amnestic hippocampus_left amyloid_pet"),
        ({"fazekas": 3}, "vascular", "fazekas"),
        ({"gds15": 5}, "depression", "gds15"),
        ({"age": 64, "moca": 22}, "young_onset", "age moca"),
    ],
    ids=str,
)
def test_a_flag_cites_its_evidence(values, flag, evidence):
    assert [(each.id, each.evidence) for each in assess(**values).flags] == [(flag, tuple(evidence.split()))]


@pytest.mark.parametrize(
    "values",
    [
        {"csf_ttau": 1400, "csf_ptau181": 20},
        {"csf_ttau": 1800, "csf_ptau181": 200},
        {"csf_ttau": ">1300", "csf_ptau181": ">120", "csf_assay": "elecsys"},
        {"csf_ttau": 9000},
        {"hallucinations": True, "parkinsonism": False, "dat_scan": "normal"},
        {"dat_scan": "abnormal"},
        {"behaviour_change": True, "fdg_pet": "temporoparietal"},
        AMNESTIC_ATROPHY,
        AMNESTIC_ATROPHY | {"amyloid_pet": "positive"},
        {"fazekas": 2, "gds15": 4, "microbleeds": 4, "anti_amyloid_treatment": True},
        {"age": 65, "moca": 22},
        {"age": 50, "moca": 24},
    ],
    ids=str,
)
def test_short_of_its_rule_no_flag_is_raised(values):
    assert assess(**values).flags == ()


def test_an_urgent_flag_comes_before_the_stage_and_the_others_after_it():
    case = assess(age=60, cdr=2, mmse=12, csf_ttau=9800, csf_ptau181=68)
    assert [each.name for each in case.on("urgent", "flag", "stage")] == [
        "prion_profile",
        "prion_profile_step",
        "consistent",
        "young_onset",
    ]


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ({"delirium": True}, "delirium_step"),
        ({"mmse": 14, "onset": "sudden", "unread": ("CT",)}, "sudden_onset_step unread"),
        (IMAGED | {"unread": ("PiB",)}, "unread"),
        ({"cdr": 0, "moca": 5}, "review follow_up"),
        ({"age": 70}, "test"),
        ({"moca": 20}, "function scan amyloid"),
        ({"moca": 24, "faq": 0}, "history neuropsychology follow_up"),
        ({"moca": 24, "faq": 0, "decline": True}, "neuropsychology rating follow_up"),
        ({"moca": 20, "faq": 7}, "rating scan amyloid"),
        (MILD_DEMENTIA | {"gds15": 9}, "scan mood amyloid"),
        (MILD_DEMENTIA | {"csf_abeta42": 400}, "scan csf_assay follow_up"),
        (MILD_DEMENTIA | {"plasma_ptau217": 1, "plasma_assay": "in-house"}, "scan cutoffs follow_up"),
        (MILD_DEMENTIA, "scan amyloid follow_up"),
        (MILD_DEMENTIA | {"fazekas": 1}, "amyloid follow_up"),
        (IMAGED, "amyloid follow_up"),
        (IMAGED | {"egfr": 40}, "amyloid_without_blood follow_up"),
        (IMAGED | {"amyloid_pet_centiloid": 20}, "confirm_by_csf follow_up"),
        (IMAGED | {"csf_assay": "elecsys1", "csf_abeta42": 980}, "confirm_by_csf_or_pet follow_up"),
        (IMAGED | {"csf_assay": "lumipulse", "csf_abeta42_40": 0.065}, "confirm_by_pet follow_up"),
        (IMAGED | {"amyloid_pet": "positive"}, "follow_up"),
        (IMAGED | {"amyloid_pet": "positive", "age": 55, "family_history": True}, "genetics follow_up"),
        (IMAGED | {"amyloid_pet": "positive", "microbleeds": 9, "fazekas": 3}, "microbleeds vascular follow_up"),
        (IMAGED | {"hallucinations": True, "parkinsonism": True}, "follow_up"),
        (IMAGED | {"cdr": 3, "mmse": 5}, ""),
        ({"cdr": 0, "mmse": 29, "apoe": "ε4/ε4"}, ""),
    ],
    ids=str,
)
def test_the_next_steps_follow_the_order_of_a_work_up(values, steps):
    case = assess(**values)
    urgent = [each.name for each in case.on("urgent") if each.name.endswith("_step")]
    assert urgent + [step for each in case.on("next_step") for step in each.steps] == steps.split()


@pytest.mark.parametrize(
    ("values", "relations"),
    [
        (MILD_DEMENTIA | AMNESTIC_ATROPHY, ["typical_alzheimers"]),
        (IMAGED | {"fazekas": 3}, ["alzheimers", "vascular", "no_atrophy"]),
        (MILD_DEMENTIA | {"scan": ("borderline", "normal")}, ["alzheimers"]),
        (AMNESTIC_ATROPHY | {"cdr": 0}, ["at_risk"]),
    ],
    ids=str,
)
def test_findings_are_related_to_positive_amyloid(values, relations):
    assert [each.name for each in assess(**values, amyloid_pet="positive").on("cause", "flag", "caveat")] == relations


@pytest.mark.parametrize(("age", "flag"), [(64, "young_onset"), (65, "late")])
def test_late_is_not_offered_for_a_young_onset(age, flag):
    case = assess(**MILD_DEMENTIA | AMNESTIC_ATROPHY | {"age": age, "amyloid_pet": "negative"})
    assert [each.id for each in case.flags] == [flag]
