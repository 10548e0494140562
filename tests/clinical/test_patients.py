"""Patients and courses, each with what its report must and must not say. The oracle also judges every visit.

`visits_of` says how visits are written. In what is expected, `stages` and `flags` are whole lists, in which a possible
flag ends in "?"; `says` and `steps` must be there, and with "!=" must not.
"""

import oracle
import pytest
from clinical.courses import followed, visits_of, written

MCI, DEMENTIA = "mmse=25 cdr=0.5", "mmse=21 cdr=1"
CSF, BLOOD = "csf_assay=lumipulse", "plasma_assay=lumipulse"
LIMBIC = "amnestic=yes mta_left=3 mta_right=3"
TREATED = f"{MCI} anti_amyloid_treatment=yes"
WELL = "education_years=14 mmse=29 faq=1"
LEWY = "fluctuation=yes rem_sleep_disorder=yes"


def check(visits, expected, favoured=None):
    cases = followed(visits_of(*visits.split("|")), favoured=favoured)
    reports = [written(case) for case in cases]
    case, report = cases[-1], reports[-1]
    text = " ".join([report["diagnosis"]["summary"], *(sentence["text"] for sentence in report["sentences"])])
    facts = report["biomarkers"] | {
        "stages": ",".join(case.stages),
        "severity": case.staging.severity or "",
        "cause": report["diagnosis"]["likely_cause"],
        "flags": ",".join(flag.id + "?" * (flag.certainty == "possible") for flag in case.flags),
        "conflicts": ",".join(report["diagnosis"]["conflicts"]),
    }
    lists = {"says": text.replace(" ", "_"), "steps": [step for each in case.on("next_step") for step in each.steps]}
    for name, _, value in (each.partition("=") for each in expected.split()):
        if name in facts:
            assert (name, facts[name]) == (name, value), text
        else:
            assert (value in lists[name.rstrip("!")]) != name.endswith("!"), f"{name}={value}: {text}"
    assert [fault for report in reports for fault in oracle.faults(report)] == []


def table(**rows):
    return pytest.mark.parametrize(("visits", "expected"), rows.values(), ids=list(rows))


@table(
    reading_heads_its_specimen=(
        f"{MCI} {CSF} csf_amyloid=positive csf_abeta42_40=0.09",
        "A=positive conflicts=reading_contradicted",
    ),
    blood_reading_heads_its_specimen=(
        f"{MCI} {BLOOD} plasma_amyloid=positive plasma_ptau217=0.1",
        "A=positive conflicts=reading_contradicted",
    ),
    negative_reading_against_a_ratio=(
        f"{MCI} {CSF} csf_amyloid=negative csf_abeta42_40=0.04",
        "A=borderline cause=disputed",
    ),
    borderline_turns_positive=(f"{MCI} {CSF} csf_abeta42_40=0.066 csf_abeta42=450", "A=positive"),
    borderline_never_turns_negative=(
        f"{MCI} {CSF} csf_abeta42_40=0.066 csf_abeta42=950",
        "A=borderline steps=confirm_by_pet",
    ),
    strong_overrules_weak=(
        f"{MCI} {BLOOD} plasma_ptau217=0.7 amyloid_pet=negative",
        "A=negative says=would_be_positive",
    ),
    weak_yields_to_strong_borderline=(
        f"{MCI} {CSF} csf_abeta42=950 amyloid_pet_centiloid=18",
        "A=borderline says=would_be_negative",
    ),
    abeta42_above_range_is_strong=(
        f"{MCI} csf_assay=elecsys2 csf_abeta42=2700 tau_pet=positive",
        "A=negative says=unexplained",
    ),
    clear_beats_borderline=(f"{MCI} {CSF} csf_abeta42_40=0.1 amyloid_pet_centiloid=18", "A=negative"),
    equals_disagree=(
        f"{MCI} {CSF} csf_abeta42_40=0.1 amyloid_pet=positive",
        "A=borderline says=biomarkers_that_disagree",
    ),
    blood_needs_impairment=(f"cdr=0 mmse=29 {BLOOD} plasma_ptau217=0.7", "A=unknown says=not_counted"),
    uncounted_blood_is_not_overruled=(
        f"cdr=0 {BLOOD} plasma_ptau217=0.7 amyloid_pet=negative",
        "says=not_counted says!=stronger",
    ),
    by_blood_beside_a_lone_abeta42=(
        f"{MCI} plasma_amyloid=positive csf_assay=lumipulse csf_abeta42=415 csf_ptau181=28",
        "A=positive says=(by_blood_test)",
    ),
    by_blood=(f"{MCI} plasma_amyloid=positive", "cause=alzheimers says=(by_blood_test)"),
    normal_abeta42_with_raised_tau=(
        f"{DEMENTIA} {CSF} {LIMBIC} csf_abeta42=800 csf_ptau181=85",
        "A=borderline T=positive flags=",
    ),
    normal_abeta42_with_raised_blood=(f"{DEMENTIA} {CSF} {BLOOD} csf_abeta42=800 plasma_ptau217=0.8", "A=borderline"),
    normal_abeta42_with_grey_blood=(f"{DEMENTIA} {CSF} {BLOOD} csf_abeta42=800 plasma_ptau217=0.25", "A=borderline"),
    normal_blood_with_tau_pet=(f"{DEMENTIA} plasma_amyloid=negative tau_pet=positive", "A=borderline"),
    low_abeta42_with_normal_tau=(f"{MCI} {CSF} csf_abeta42=420 csf_ptau181=25", "A=borderline"),
    weak_negative_with_typical_fdg=(
        f"{DEMENTIA} {BLOOD} {LIMBIC} age=79 plasma_ptau217=0.12 fdg_pet=temporoparietal",
        "cause=less_likely flags= steps=confirm_by_csf_or_pet",
    ),
    weak_negative_with_limbic_signs=(
        f"{DEMENTIA} {LIMBIC} plasma_amyloid=negative",
        "flags= steps=confirm_by_csf_or_pet",
    ),
    weak_negative_alone=(f"{DEMENTIA} fazekas=0 plasma_amyloid=negative", "A=negative steps!=confirm_by_csf_or_pet"),
    kidneys_explain_it=(f"{MCI} {BLOOD} plasma_ptau217=0.64 egfr=50", "A=borderline says=kidney"),
    kidneys_do_not_explain_twice=(f"{MCI} {BLOOD} plasma_ptau217=0.65 egfr=30", "A=positive says!=kidney"),
    failing_kidneys_explain_any=(f"{MCI} {BLOOD} plasma_ptau217=2 egfr=29", "A=borderline"),
    kidneys_and_a_reading=(f"{MCI} plasma_amyloid=positive egfr=45", "A=borderline says=(positive) says!=is_positive"),
    kidneys_raise_nfl=(f"{MCI} plasma_assay=simoa plasma_nfl=50 egfr=45", "N=borderline"),
    elecsys_generations_agree=(f"{MCI} csf_assay=Elecsys csf_abeta42=700", "A=positive"),
    elecsys_generations_differ=(f"{MCI} csf_assay=Elecsys csf_abeta42=1005", "A=borderline steps=elecsys_generation"),
    nfl_of_another_assay=(f"{MCI} {BLOOD} plasma_nfl=80", "N=unknown"),
    unrated_csf_beside_a_negative=(f"{MCI} csf_abeta42=400 plasma_amyloid=negative", "says=CSF_supplied_and_not_rated"),
    only_tau_is_open=(
        f"{MCI} {CSF} csf_abeta42_40=0.04 csf_ptau181=56 csf_ttau=600",
        "A=positive T=borderline N=positive says=though_tau_is_not_established",
    ),
    mta_shows_neurodegeneration=(
        f"{MCI} age=67 amyloid_pet=positive mta_left=1 mta_right=2",
        "N=positive says!=neurodegeneration_is_not",
    ),
    cleared=(f"{TREATED} {LIMBIC} amyloid_pet_centiloid=3", "A=positive cause=cleared flags= says=(amyloid_cleared)"),
    cleared_at_an_open_stage=(
        "mmse=28 anti_amyloid_treatment=yes amyloid_pet=negative",
        "cause=cleared says!=pathology_is_present",
    ),
)
def test_amyloid(visits, expected):
    check(visits, expected)


@table(
    lone_low_test=(f"{WELL} moca=27 ravlt_immediate=50 trails_a=52", "stages=CN,MCI says=One_low_score"),
    lone_low_test_with_decline=(f"{WELL} trails_a=52 decline=yes", "stages=MCI"),
    lone_low_test_far_from_its_limit=(f"{WELL} trails_a=110", "stages=MCI"),
    lone_low_test_beside_a_borderline_one=(f"{WELL} moca=24 trails_a=52", "stages=MCI"),
    lone_memory_test=(f"{WELL} logical_memory_delayed=4", "stages=MCI"),
    lone_memory_test_with_a_second=(
        f"{WELL} logical_memory_delayed=4 ravlt_immediate=50 mta_left=3 amyloid_pet=negative",
        "stages=CN,MCI flags=",
    ),
    little_schooling=("education_years=6 moca=17 mmse=25 faq=1", "stages=CN,MCI"),
    no_schooling=("education_years=0 mmse=17 rudas=27 independent=yes decline=no", "stages=CN"),
    subjective=(f"{WELL} cdr=0 decline=yes ravlt_immediate=52", "stages=CN says=with_subjective_decline"),
    subjective_at_cdr_half=(
        f"{WELL} cdr=0.5 decline=yes ravlt_immediate=52 amyloid_pet=positive",
        "stages=CN,MCI says=subjective cause=pathology",
    ),
    subjective_needs_a_memory_test=(f"{WELL} cdr=0.5 decline=yes", "stages=MCI says!=subjective"),
    behaviour_is_not_subjective=(f"{WELL} decline=yes ravlt_immediate=52 behaviour_change=yes", "says!=subjective"),
    language_is_not_subjective=(f"{WELL} decline=yes ravlt_immediate=52 presentation=language", "says!=subjective"),
    normal_tests_with_lost_function=("mmse=28 faq=15 decline=yes", "stages=MCI,Dementia"),
    behaviour_change_is_decline=("mmse=28 faq=15 behaviour_change=yes", "stages=MCI,Dementia"),
    unless_decline_is_denied=("mmse=28 faq=15 behaviour_change=yes decline=no", "stages="),
    lawton_beside_an_impaired_test=("mmse=22 iadl=4", "stages=Dementia"),
    lawton_with_decline=("mmse=25 iadl=4 decline=yes", "stages=MCI,Dementia"),
    lawton_in_a_frail_body=("age=91 mmse=26 iadl=2 gait_disorder=yes", "stages=CN,MCI,Dementia says=does_not_count"),
    lawton_of_tasks_never_done=("mmse=28 iadl=6 decline=no", "stages=CN conflicts="),
    lawton_out_of_five=("mmse=22 iadl_of_5=5", "stages=MCI"),
    lawton_out_of_five_lost=("mmse=22 iadl_of_5=2", "stages=Dementia"),
    scales_disagree=("mmse=23 cdr=0.5 cdr_sb=1.5 faq=11", "stages=MCI,Dementia conflicts=function_disagrees"),
    cdr_half_abstains=("mmse=23 cdr=0.5 faq=11", "stages=Dementia conflicts="),
    cdr_one_stands=("mmse=23 cdr=1 faq=1", "stages=Dementia conflicts=function_disagrees"),
    boxes_stand=("mmse=23 cdr_sb=4.5 independent=yes", "stages=Dementia conflicts=function_disagrees"),
    aphasia=(
        "mmse=18 cdr=0.5 faq=1 presentation=language amyloid_pet=positive",
        "stages=MCI,Dementia says=aphasia flags=",
    ),
    clinician_decides=("mmse=22 faq=14 clinical_stage=MCI", "stages=MCI conflicts=clinician_disagrees"),
    clinician_in_delirium=("mmse=15 clinical_stage=Dementia delirium=yes", "stages="),
    clinician_against_a_marked_test=("mmse=14 faq=0 clinical_stage=CN", "stages="),
    clinician_against_dementia=(f"{DEMENTIA} clinical_stage=CN", "stages="),
    clinician_in_an_acute_visit=("mmse=29 cdr=0 clinical_stage=Dementia onset=sudden", "says!=in_the_range_of"),
    moca_of_mild_dementia=("moca=15 faq=12", "stages=Dementia severity=mild"),
    moca_of_moderate_dementia=("moca=7 faq=18", "severity=moderate"),
    presentation_outranks_amnestic=(
        f"{MCI} amnestic=yes presentation=executive",
        "says=an_executive conflicts=presentation_disagrees",
    ),
)
def test_stage(visits, expected):
    check(visits, expected)


@pytest.mark.parametrize(
    ("visits", "favoured", "stages"),
    [
        ("mmse=22 faq=7", "Dementia", "Dementia"),
        ("mmse=22 faq=11 independent=yes", "Dementia", "MCI,Dementia"),
        (f"{WELL} trails_a=52", "MCI", "CN,MCI"),
        ("mmse=22 iadl=6", "MCI", "MCI,Dementia"),
        ("mmse=19 cdr_sb=1.5", "Dementia", "MCI,Dementia"),
        (f"{WELL} decline=yes", "CN", "CN,MCI"),
        (f"{WELL} decline=yes ravlt_immediate=52", "CN", "CN"),
    ],
)
def test_the_model_does_not_settle_what_is_in_doubt(visits, favoured, stages):
    check(visits, f"stages={stages}", favoured)


def test_the_models_choice_does_not_make_a_blood_test_count_later():
    check("mmse=25 faq=1 plasma_amyloid=positive | mmse=25 faq=1", "stages=MCI A=unknown", "MCI")


@table(
    lewy_features_carry=(
        f"moca=19 faq=12 {LEWY} | moca=17 | moca=16 plasma_amyloid=positive",
        "stages=Dementia flags=lewy_body says=co-pathology says=from_2020-03-01",
    ),
    until_contradicted=(f"{DEMENTIA} {LEWY} | {DEMENTIA} fluctuation=no", "flags=lewy_body?"),
    other_history_does_not=(f"{MCI} other_cause=yes gds15=9 | {MCI}", "flags= conflicts="),
    presentation_carries=(
        f"{MCI} amnestic=yes presentation=memory | {MCI}",
        "says=recorded_an_amnestic_presentation_(from",
    ),
    acute_history_does_not=(f"{DEMENTIA} {LEWY} onset=sudden | mmse=29 faq=0", "stages=CN flags="),
    an_acute_visit_has_no_floor=(f"{DEMENTIA} | mmse=24 onset=sudden", "stages= says=last_found_to_be_dementia"),
    delirium_between=(
        f"{MCI} | months=6 mmse=12 delirium=yes | months=6 mmse=24 cdr=0.5",
        "stages=MCI flags= says=Stable",
    ),
    dementia_is_a_floor=(
        f"{DEMENTIA} | mmse=26 | mmse=24",
        "stages=Dementia says=with_those_of_the_visit_of_2020-03-01",
    ),
    the_floor_stands_alone=(f"{MCI} | mmse=25 decline=no", "stages=MCI says=do_not_show_a_recovery"),
    the_floor_without_scores=(f"{MCI} | gds15=1", "stages=MCI"),
    worse_scores_open_upwards=(f"{MCI} | mmse=21", "stages=MCI,Dementia"),
    kept_function_lowers_the_floor=(f"{DEMENTIA} | mmse=23 faq=2", "stages=MCI"),
    a_new_cdr_has_no_floor=(f"{DEMENTIA} | mmse=23 cdr=0.5 faq=2", "stages=MCI says=Improved"),
    recovery=(
        "moca=20 faq=2 decline=yes gds15=9 | moca=27 faq=1 | moca=27 faq=1",
        "stages=CN flags= says!=cognitive_decline",
    ),
    leaving_out_is_no_recovery=("mmse=22 faq=15 | mmse=28 faq=15 | mmse=28", "stages=Dementia"),
    a_presentation_outlasts_an_answer_that_agrees=(
        f"{MCI} presentation=language | {MCI} amnestic=no | {MCI}",
        "flags=frontotemporal?",
    ),
    and_not_one_that_differs=(f"{MCI} presentation=language | {MCI} amnestic=yes | {MCI}", "flags= conflicts="),
    severity_by_cdr_lasts=("mmse=15 cdr=2 | mmse=21 faq=15 | mmse=21 faq=15", "severity=moderate"),
    severity_by_test_lasts=("mmse=6 faq=28 | faq=28", "severity=severe steps!=amyloid"),
    a_negative_test_holds_in_the_same_illness=(
        f"age=57 {DEMENTIA} behaviour_change=yes fdg_pet=frontotemporal amyloid_pet=negative | months=40 mmse=14 cdr=2",
        "A=negative cause=frontotemporal",
    ),
    until_the_stage_changes=(f"{MCI} amyloid_pet=negative | months=36 {DEMENTIA}", "A=unknown says=no_longer_counts"),
    a_negative_test_in_health_lapses=("cdr=0 amyloid_pet=negative | months=30 cdr=0", "A=unknown"),
    so_does_one_of_an_acute_visit=(f"{MCI} onset=sudden amyloid_pet=negative | months=30 {MCI}", "A=unknown"),
    clearance=(f"{MCI} amyloid_pet_centiloid=90 | {TREATED} | {MCI} amyloid_pet_centiloid=4", "cause=cleared flags="),
    subjective_to_mci=(
        f"{WELL} cdr=0 decline=yes ravlt_immediate=50 plasma_amyloid=positive | months=30 {MCI}",
        "A=positive says=Progressed",
    ),
    a_fall_across_tests=("mmse=28 faq=2 | months=24 moca=15 faq=3", "stages=MCI says=a_loss_of_6 says!=table"),
    which_is_not_forgotten=("mmse=28 faq=2 | months=24 moca=15 faq=3 | faq=3", "says=a_loss_of_6 says!=Stable"),
    a_swap_of_equivalent_tests=("mmse=23 faq=12 | moca=15 faq=12", "severity=mild flags= says=Stable says!=rogressed"),
    stable=(f"{MCI} | mmse=27 cdr=0.5 | mmse=24 cdr=0.5 | {MCI}", "says=Stable_since_the_visit_of_2020-03-01"),
    a_rise_after_a_stroke_is_not_stable=("mmse=24 onset=sudden | mmse=29 cdr=0", "says=improvement says!=Stable"),
    only_what_varied_is_named=(
        f"{MCI} faq=1 | mmse=29 cdr=0.5 faq=1 | mmse=27 cdr=0.5 faq=1",
        "says=on_the_MMSE_have_varied",
    ),
    a_decline_that_is_not_measured_again=(
        "mmse=29 faq=1 | mmse=26 | mmse=22 | faq=2",
        "says=MMSE_from_29_to_22 says!=Stable",
    ),
    a_fall_from_the_best=(
        "mmse=22 | mmse=28 | mmse=29 | mmse=23",
        "flags=rapid_decline says=(29_to_23 says!=stable says!=improve",
    ),
    a_late_fall_in_proven_disease=(
        f"{MCI} amyloid_pet=positive | months=30 mmse=20 cdr=1 | months=24 mmse=15 cdr=2",
        "severity=moderate flags= says=CDR_was_1 says!=prion",
    ),
    shrinking_within_the_norms=(
        f"{MCI} amyloid_pet=positive hippocampus_ml=4 | {MCI} hippocampus_ml=3.8 | {MCI} hippocampus_ml=3.61",
        "says=Losing_volume says=still_in_the_normal_range says!=atrophy says!=Stable",
    ),
    shrinking_that_ageing_could_explain=(
        f"{MCI} amyloid_pet=positive hippocampus_ml=4 | {MCI} hippocampus_ml=3.78",
        "says!=No_hippocampal_atrophy",
    ),
    a_new_rating_does_not_deny_the_last_scan=(
        f"{MCI} amnestic=yes amyloid_pet=positive scan=hippocampus_left | {MCI} mta_left=0 mta_right=0",
        "cause=typical_alzheimers says!=No_hippocampal",
    ),
    an_old_rating_does_not_deny_the_last_scan=(
        f"{MCI} mta_left=0 mta_right=0 scan=parietal_cortex_left | {MCI}",
        "N=unknown says=showed_cortical_atrophy",
    ),
)
def test_record(visits, expected):
    check(visits, expected)


@table(
    aria_by_delirium=(
        "mmse=19 delirium=yes anti_amyloid_treatment=yes",
        "stages= flags=aria,delirium says=Urgent:_MRI",
    ),
    aria_by_sudden_onset=(f"{TREATED} onset=sudden", "flags=aria,sudden_onset"),
    aria_by_subacute_onset=(
        f"{TREATED} onset=subacute",
        "flags=aria,rapid_decline says=Urgent:_MRI says!=treatable_cause says!=prion",
    ),
    aria_by_scores_and_microbleeds=(
        f"{TREATED} microbleeds=2 | months=4 mmse=17 faq=14 microbleeds=9",
        "flags=aria,rapid_decline,amyloid_angiopathy says=up_from_2 says!=rogressed says!=prion",
    ),
    aria_by_new_hallucinations=(f"{TREATED} | {MCI} hallucinations=yes", "flags=aria,lewy_body?"),
    not_by_an_old_gait_disorder=(f"{TREATED} gait_disorder=yes | {MCI} gait_disorder=yes", "flags="),
    silent_aria=(f"{TREATED} microbleeds=0 | {MCI} microbleeds=1", "flags=aria says=Prompt_review says!=Urgent:_MRI"),
    silent_aria_without_a_count=(f"{TREATED} microbleeds=5", "flags=aria,amyloid_angiopathy"),
    treatment_lately_stopped=(f"{TREATED} | anti_amyloid_treatment=no | months=5 delirium=yes", "flags=aria,delirium"),
    treatment_long_stopped=(f"{TREATED} | anti_amyloid_treatment=no | months=7 delirium=yes", "flags=delirium"),
    microbleeds_without_treatment=(
        f"{MCI} amyloid_pet=positive microbleeds=15",
        "flags=amyloid_angiopathy says=angiopathy_if_lobar,_hypertensive_if_deep",
    ),
    only_its_profile_names_prion_disease=(
        f"{DEMENTIA} {CSF} csf_ttau=5000 csf_ptau181=50 onset=subacute",
        "flags=prion_profile,rapid_decline says=prion_disease",
    ),
    depression=(
        "moca=20 faq=11 gds15=12 onset=subacute",
        "stages=MCI,Dementia flags=rapid_decline,depression steps=mood says!=prion",
    ),
    mood_does_not_displace_imaging=(f"{DEMENTIA} gds15=6", "steps=scan steps=mood"),
    one_lewy_feature=(f"{MCI} rem_sleep_disorder=yes", "flags=lewy_body? steps=dat_scan steps=amyloid"),
    parkinsonism_with_dat=(f"{MCI} parkinsonism=yes dat_scan=abnormal", "flags=lewy_body? steps!=dat_scan"),
    lewy_bodies_lead=(
        f"{DEMENTIA} {LEWY} amyloid_pet=positive",
        "cause=lewy_body says=with_Alzheimer's_co-pathology says!=due_to_Alzheimer's",
    ),
    possible_needs_impairment=("mmse=29 cdr=0 rem_sleep_disorder=yes", "flags="),
    possible_is_not_for_severe_dementia=("mmse=4 cdr=3 parkinsonism=yes", "flags="),
    possible_is_not_for_a_sudden_onset=(f"{DEMENTIA} parkinsonism=yes onset=sudden", "flags=sudden_onset"),
    delirium_explains_lewy_features=("delirium=yes hallucinations=yes fluctuation=yes", "flags=delirium"),
    unless_they_came_before_it=(
        f"{DEMENTIA} hallucinations=yes fluctuation=yes | delirium=yes",
        "flags=delirium,lewy_body",
    ),
    semantic_variant=(
        f"{MCI} presentation=language fdg_pet=frontotemporal mta_left=4 amyloid_pet=negative",
        "flags=frontotemporal cause=frontotemporal",
    ),
    frontotemporal_by_the_last_scan=(
        f"{MCI} scan=frontal_cortex_left | {MCI} presentation=behaviour",
        "flags=frontotemporal says=the_scan_at",
    ),
    amyloid_lowers_frontotemporal=(
        f"{MCI} behaviour_change=yes fdg_pet=frontotemporal amyloid_pet=positive",
        "flags=frontotemporal? cause=alzheimers",
    ),
    a_presentation_alone=(f"{MCI} presentation=behaviour", "flags=frontotemporal? steps=fdg_pet"),
    non_amnestic_with_behaviour=(
        f"{MCI} amnestic=no behaviour_change=yes plasma_amyloid=negative",
        "flags=frontotemporal?",
    ),
    non_amnestic_with_fdg=(f"{MCI} amnestic=no fdg_pet=frontotemporal", "flags=frontotemporal? steps!=fdg_pet"),
    late=(f"{MCI} {LIMBIC} amyloid_pet=negative", "flags=late"),
    late_by_a_weak_negative=(
        f"age=75 {MCI} {LIMBIC} plasma_amyloid=negative",
        "flags=late? steps=confirm_by_csf_or_pet",
    ),
    late_by_negative_tau=(
        f"age=86 {DEMENTIA} {LIMBIC} amyloid_pet=positive tau_pet=negative",
        "flags=late? cause=without_tau says!=typical",
    ),
    late_by_the_last_memory_test=(
        f"{MCI} logical_memory_delayed=1 mta_left=3 amyloid_pet=negative | {MCI}",
        "flags=late",
    ),
    never_late_with_typical_fdg=(
        f"{MCI} {LIMBIC} amyloid_pet=negative fdg_pet=temporoparietal",
        "flags= says=unexplained",
    ),
)
def test_flags(visits, expected):
    check(visits, expected)


@pytest.mark.parametrize(("index", "certainty"), [(0.3, []), (0.31, ["possible"])])
def test_hydrocephalus_is_possible_with_a_gait_disorder_and_an_index_over_the_guidelines(index, certainty):
    ((visit, scan),) = visits_of(f"{MCI} gait_disorder=yes scan=")
    scan = [item.model_copy(update={"value": index}) if item.id == "evans_index" else item for item in scan]
    (case,) = followed([(visit, scan)])
    assert [flag.certainty for flag in case.flags] == certainty
    assert oracle.faults(written(case)) == []


def test_no_flag_or_conflict_is_dropped_for_length():
    first = f"age=60 mmse=28 cdr=0.5 {LEWY} amyloid_pet=positive plasma_amyloid=negative fazekas=3 microbleeds=8"
    case = followed(visits_of(first, "mmse=18 cdr=1 faq=2 gds15=8 other_cause=yes scan=parietal_cortex_left"))[-1]
    impression = [each for each in case.conclusions if each.section == "Diagnosis"]
    assert [each.name for each in impression] == [
        *("rapid_decline", "rapid_decline_step", "consistent", "lewy_body", "co_pathology"),
        *("vascular", "amyloid_angiopathy", "depression", "young_onset", "overruled_negative"),
        *("function_disagrees", "other_cause", "stage_progressed", "several"),
    ]
    assert len(impression[-1].steps) == 3
    assert oracle.faults(written(case)) == []
