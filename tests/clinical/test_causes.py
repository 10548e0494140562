"""A, T and N, and the cause under each framework."""

import pytest
from clinical.builders import FULL_HISTORY, assess

# Values, and the hippocampi, that give each letter each state. A "?" is untested.
AMYLOID = {"+": {"csf_abeta42_40": 0.04}, "-": {"csf_abeta42_40": 0.1}, "~": {"csf_abeta42_40": 0.065}, "?": {}}
TAU = {"+": {"csf_ptau181": 90}, "-": {"csf_ptau181": 30}, "~": {"csf_ptau181": 56}, "?": {}}
SCAN = {"+": ("abnormal", "normal"), "-": ("normal", "normal"), "~": ("normal", "borderline"), "?": None}
SIGNS = {"positive": "+", "negative": "-", "borderline": "~", "unknown": "?"}
MCI, DEMENTIA = {"cdr": 0.5}, {"cdr": 1}
BLOOD = {"plasma_assay": "Lumipulse", "plasma_ptau217": 0.9}
AMNESIA = {"age": 75, "logical_memory_delayed": 1}


def with_profile(profile, framework, **values):
    amyloid, tau, scan = profile
    return assess(framework, scan=SCAN[scan], csf_assay="lumipulse", **AMYLOID[amyloid], **TAU[tau], **values)


@pytest.mark.parametrize(
    ("values", "profile"),
    [
        ({}, "???"),
        ({"csf_abeta42": 300, "csf_ptau181": 90, "csf_ttau": 900, "csf_assay": None}, "???"),
        ({"scan": ("unrated", "unrated")}, "???"),
        ({"csf_abeta42": 400, "csf_abeta40": 4000}, "-??"),
        ({"csf_abeta42": 800, "csf_abeta40": 20000}, "+??"),
        ({"csf_abeta42": 600, "csf_abeta40": 9000}, "~??"),
        ({"csf_abeta42": 400, "csf_abeta40": 6000}, "+??"),
        ({"csf_abeta42": 400, "csf_abeta42_40": 0.09}, "-??"),
        ({"csf_abeta42": 1150, "csf_ptau181": 58, "csf_ttau": 520, "csf_assay": "elecsys2"}, "+++"),
        ({"csf_abeta42": 560, "csf_ptau181": 9.5, "csf_ttau": 115, "csf_assay": "elecsys2"}, "--?"),
        ({"csf_abeta42": 1000, "csf_ptau181": 23, "csf_ttau": 350, "csf_assay": "elecsys2"}, "+-+"),
        ({"csf_abeta42": ">1700", "csf_ptau181": 85, "csf_assay": "elecsys"}, "-+?"),
        ({"csf_abeta42": 2600, "csf_ptau181": 85, "csf_assay": "elecsys2"}, "++?"),
        ({"csf_abeta42": 2600, "csf_ptau181": 40, "csf_assay": "elecsys2"}, "-+?"),
        ({"csf_abeta42": 480, "csf_ptau181": 68, "csf_ttau": 9800}, "?++"),
        ({"csf_abeta42": 480, "csf_ptau181": 68, "csf_ttau": 9800, "amyloid_pet": "negative"}, "-++"),
        ({"amyloid_pet": "positive", "amyloid_pet_centiloid": 0}, "~??"),
        ({"amyloid_pet": "negative", "anti_amyloid_treatment": True}, "+??"),
        (BLOOD | MCI, "+??"),
        (BLOOD | MCI | {"plasma_ptau217": 0.6, "egfr": 59}, "~??"),
        (BLOOD | MCI | {"plasma_ptau217": 0.1, "egfr": 30}, "-??"),
        (BLOOD | MCI | {"plasma_ptau217": 0.36, "plasma_abeta42": 100}, "~??"),
        (BLOOD | MCI | {"amyloid_pet": "negative"}, "-??"),
        (BLOOD | {"cdr": 0}, "???"),
        ({"csf_ptau181": 90, "tau_pet": "negative"}, "?-?"),
        ({"csf_ttau": 200, "plasma_nfl": 10, "plasma_assay": "simoa", "age": 70}, "???"),
        ({"csf_ttau": 200, "fdg_pet": "normal"}, "??-"),
        ({"plasma_nfl": 50, "plasma_assay": "simoa", "age": 70, "scan": ("normal", "normal")}, "??+"),
        ({"mta_left": 2, "mta_right": 1, "age": 70}, "??+"),
        ({"mta_left": 2, "mta_right": 1, "age": 80}, "??~"),
        ({"mta_left": 2, "mta_right": 2, "age": 85}, "??-"),
        ({"mta_left": 0, "mta_right": 3, "age": 85}, "??+"),
        ({"csf_abeta42": 100, "csf_abeta40": 1000, "csf_assay": "alzbio3"}, "+??"),
        ({"csf_abeta42": 400, "amyloid_pet_centiloid": 0}, "-??"),
        ({"csf_abeta42": 900, "amyloid_pet_centiloid": 80}, "+??"),
        ({"csf_abeta42": 400, "amyloid_pet_centiloid": 20}, "~??"),
        ({"csf_abeta42": 900, "amyloid_pet_centiloid": 20}, "~??"),
        ({"csf_ptau181": 90}, "?+?"),
        ({"csf_ttau": 900}, "??+"),
        ({"csf_ttau": 200, "scan": ("normal", "abnormal")}, "??+"),
        ({"csf_ttau": 200, "scan": ("borderline", "normal")}, "??~"),
    ],
    ids=str,
)
def test_profile(values, profile):
    markers = assess(**{"csf_assay": "lumipulse"} | values).biomarkers
    assert SIGNS[markers.A] + SIGNS[markers.T] + SIGNS[markers.N] == profile


def test_amyloid_tests_that_disagree_are_a_conflict_and_markers_of_injury_are_not():
    case = assess(scan=SCAN["-"], csf_assay="lumipulse", csf_abeta42_40=0.04, amyloid_pet_centiloid=0, csf_ttau=500)
    assert [(each.name, each.evidence) for each in case.on("conflict")] == [
        ("amyloid_disagrees", ("csf_abeta42_40", "amyloid_pet_centiloid"))
    ]
    assert case.marker("N").evidence == ("csf_ttau",)


@pytest.mark.parametrize(
    ("framework", "term"),
    [
        ("nia-aa-2018", "preclinical_disease"),
        ("nia-aa-2011", "preclinical_2011"),
        ("aa-2024", "asymptomatic_2024"),
        ("iwg-2", "asymptomatic_iwg"),
        ("iwg-2024", "iwg_at_risk"),
    ],
)
def test_an_unimpaired_person_with_positive_markers_is_told_of_in_the_frameworks_words(framework, term):
    terms = [
        [each.name for each in with_profile("++?", framework, amyloid_pet="positive", cdr=cdr).on("biology")]
        for cdr in (0, 1)
    ]
    assert (term in terms[0], term in terms[1]) == (True, False)


@pytest.mark.parametrize(
    ("profiles", "cause"),
    [
        ("+++ ++- ++?", "alzheimers_disease"),
        ("+--", "alzheimers_change"),
        ("+-+", "alzheimers_and_other_change"),
        ("+?+ +-? +~- +-~", "alzheimers_continuum"),
        ("-++ -+- --+ -?+", "non_alzheimers_change"),
        ("---", "normal_biomarkers"),
        ("-?- --? -~- --~", "outside_continuum"),
        ("?++ ???", "amyloid_unknown"),
        ("~++ ~--", "amyloid_borderline"),
    ],
)
def test_atn_2018(profiles, cause):
    assert {with_profile(profile, "nia-aa-2018").cause.name for profile in profiles.split()} == {cause}


@pytest.mark.parametrize(
    ("profiles", "values", "likelihood"),
    [
        ("+++ ++- +?+", MCI, "high"),
        ("+-+", MCI, "high_second_cause"),
        ("+++", MCI | {"hallucinations": True, "parkinsonism": True}, "high_second_cause"),
        ("??+", MCI | {"hallucinations": True, "parkinsonism": True}, "uninformative"),
        ("+++", MCI | {"onset": "sudden"}, "high_second_cause"),
        ("+?? ??+ ?+? ~++", MCI, "intermediate"),
        ("--- -?- --?", DEMENTIA, "lowest"),
        ("+-- -++ -?? ?-- ???", MCI, "uninformative"),
        ("--~ -~-", MCI, "uninformative"),
        ("+++", DEMENTIA | {"other_cause": True}, "high_second_cause"),
        ("+??", DEMENTIA | {"onset": "sudden"}, "uninformative"),
        ("+++", {"cdr": 0}, "not_applicable"),
        ("+++", {}, "not_applicable"),
    ],
    ids=str,
)
def test_likelihoods_2011(profiles, values, likelihood):
    found = {with_profile(profile, "nia-aa-2011", **values).cause.name for profile in profiles.split()}
    assert found == {f"likelihood_{likelihood}"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"amyloid_pet_centiloid": 80}, "core_positive"),
        ({"csf_abeta42": 500, "csf_ptau181": 40}, "core_positive"),
        ({"amyloid_pet_centiloid": 0}, "core_negative"),
        ({"csf_abeta42": 500, "csf_ptau181": 40, "amyloid_pet_centiloid": 0}, "core_discordant"),
        ({"csf_abeta42": 1500, "csf_ptau181": 90}, "core_positive"),
        ({"csf_abeta42": 1500, "csf_ptau181": 20, "csf_ttau": 600}, "core_discordant"),
        ({"csf_abeta42": 500, "csf_ptau181": 40, "csf_ttau": 9000}, "core_not_assessable"),
        (BLOOD | MCI, "core_positive"),
        (BLOOD | {"cdr": 0}, "core_not_assessable"),
        ({"csf_abeta42": 500}, "core_not_assessable"),
        ({"csf_ptau181": 90}, "core_not_assessable"),
        ({"amyloid_pet_centiloid": 20}, "core_not_assessable"),
        ({"plasma_ptau217": 2}, "core_not_assessable"),
    ],
    ids=str,
)
def test_revised_criteria_2024(values, cause):
    assert assess("aa-2024", csf_assay="elecsys2", **values).cause.name == cause


@pytest.mark.parametrize(
    ("profile", "values", "cause"),
    [
        ("++?", {}, "iwg_met"),
        ("+-?", {"csf_ttau": 500}, "iwg_met"),
        ("???", {"amyloid_pet_centiloid": 80}, "iwg_met"),
        ("++?", {"amnestic": None}, "iwg_met"),
        ("+?+", {}, "iwg_not_established"),
        ("++?", {"amyloid_pet_centiloid": 0}, "iwg_not_established"),
        ("++?", {"logical_memory_delayed": None}, "iwg_not_established"),
        ("++?", {"logical_memory_delayed": 14}, "iwg_not_met"),
        ("++?", {"other_cause": None}, "iwg_not_established"),
        ("++?", {"decline": None}, "iwg_not_established"),
        ("++?", {"delirium": True}, "iwg_not_established"),
        ("-++", {}, "iwg_not_met"),
        ("++?", {"cdr": 0, "decline": None}, "iwg_not_met"),
        ("++?", {"amnestic": False}, "iwg_not_met"),
        ("++?", {"decline": False}, "iwg_not_met"),
        ("++?", {"onset": "sudden"}, "iwg_not_met"),
        ("++?", {"other_cause": True}, "iwg_not_met"),
        ("++?", {"parkinsonism": True}, "iwg_not_met"),
    ],
    ids=str,
)
def test_iwg_2(profile, values, cause):
    assert with_profile(profile, "iwg-2", **FULL_HISTORY | MCI | AMNESIA | values).cause.name == cause


@pytest.mark.parametrize(
    ("profile", "values", "cause"),
    [
        ("++?", MCI | {"amnestic": True}, "iwg_alzheimers_disease"),
        ("+??", DEMENTIA | AMNESIA, "iwg_alzheimers_disease"),
        ("++?", MCI, "iwg_phenotype_not_established"),
        ("++?", MCI | AMNESIA | {"amnestic": False}, "iwg_phenotype_not_established"),
        ("++?", {"cdr": 0, "amnestic": True}, "iwg_at_risk"),
        ("-++", MCI, "iwg_not_supported"),
        ("?++", MCI, "iwg_not_assessable"),
        ("++?", {}, "iwg_not_assessable"),
    ],
    ids=str,
)
def test_iwg_2024(profile, values, cause):
    assert with_profile(profile, "iwg-2024", **values).cause.name == cause


def test_a_subacute_onset_lowers_the_likelihood_of_a_dementia_that_the_model_chose():
    case = with_profile("+??", "nia-aa-2011", favoured="Dementia", moca=12, faq=7, onset="subacute")
    assert (case.stage, case.cause.name) == ("Dementia", "likelihood_uninformative")


@pytest.mark.parametrize(("total_tau", "amyloid"), [(900, "positive"), (4000, "negative")])
def test_a_total_tau_that_may_be_a_prion_profile_does_not_make_amyloid_positive(total_tau, amyloid):
    assert amyloid == assess(csf_assay="lumipulse", csf_abeta42=900, csf_ttau=total_tau).biomarkers.A
