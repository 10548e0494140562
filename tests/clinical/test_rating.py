"""Values and their ratios, rated against the shipped cut-offs and the tests' norms."""

import pytest
from clinical.builders import rated


@pytest.mark.parametrize(
    ("name", "normal", "abnormal", "direction"),
    [
        ("rudas", 23, 22, "low"),
        ("gds15", 4, 5, "high"),
        ("cdr", 0, 0.5, "high"),
        ("cdr_sb", 0, 0.5, "high"),
        ("faq", 5, 6, "high"),
    ],
)
def test_a_score_has_a_sharp_cutoff(name, normal, abnormal, direction):
    items = [rated(**{name: value})[name] for value in (normal, abnormal)]
    assert [(item.status, item.direction) for item in items] == [("normal", None), ("abnormal", direction)]


@pytest.mark.parametrize(
    ("name", "years", "marked", "impaired", "borderline"),
    [
        ("mmse", None, 20, 23, 26),
        ("mmse", 16, 20, 26, 26),
        ("mmse", 15, 20, 23, 26),
        ("mmse", 8, 17, 20, 23),
        ("mmse", 4, 12, 12, 23),
        ("moca", 9, 13, 22, 25),
        ("moca", 8, 10, 19, 22),
        ("moca", 0, 5, 5, 22),
        ("ace3", None, 58, 82, 87),
        ("ace3", 5, 48, 72, 77),
        ("ace3", 4, 34, 34, 77),
    ],
)
def test_the_highest_score_in_each_band_of_a_screening_test(name, years, marked, impaired, borderline):
    items = [rated(education_years=years, **{name: points})[name] for points in range(101 if name == "ace3" else 31)]
    assert max(item.value for item in items if item.marked) == marked
    assert max(item.value for item in items if item.status == "abnormal") == impaired
    assert max(item.value for item in items if item.status != "normal") == borderline


@pytest.mark.parametrize(
    ("name", "abnormal", "borderline", "normal"),
    [
        # Predicted 13.12 with an SD of 4.06, so z is -1.5 at 7.03 and -1 at 9.06.
        ("logical_memory_delayed", 7, (8, 9), 10),
        # Predicted 14.88 with an SD of 4.12, so z is -1.5 at 8.70 and -1 at 10.76.
        ("craft_story_delayed", 8, (9, 10), 11),
        # A scaled score of 10.65 with an SD of 2.36: 7 is up to 33 words, and 8 up to 36.
        ("ravlt_immediate", 33, (34, 36), 37),
        # 32.1 s with an SD of 10.8, and 88.9 s with an SD of 41.1.
        ("trails_a", 49, (43, 48), 42),
        ("trails_b", 151, (130, 150), 129),
    ],
)
def test_a_woman_of_75_with_16_years_of_school_against_the_norms(name, abnormal, borderline, normal):
    person = {"age": 75, "sex": "female", "education_years": 16}
    found = [rated(**person, **{name: points})[name].status for points in (abnormal, *borderline, normal)]
    assert found == ["abnormal", "borderline", "borderline", "normal"]


@pytest.mark.parametrize(
    ("assay", "name", "cutoff"),
    [
        ("elecsys", "csf_abeta42", 980),
        ("elecsys", "csf_ptau181", 24),
        ("elecsys", "csf_ttau", 266),
        ("elecsys2", "csf_abeta42", 1030),
        ("elecsys2", "csf_ptau181", 27),
        ("elecsys2", "csf_ttau", 300),
        ("lumipulse", "csf_abeta42", 599),
        ("lumipulse", "csf_ptau181", 56.5),
        ("lumipulse", "csf_ttau", 404),
        ("alzbio3", "csf_abeta42", 192),
        ("alzbio3", "csf_ptau181", 23),
        ("alzbio3", "csf_ttau", 93),
    ],
)
def test_csf_is_borderline_within_five_percent_of_its_cutoff(assay, name, cutoff):
    found = [rated(csf_assay=assay, **{name: cutoff * share})[name].status for share in (0.949, 0.95, 1, 1.05, 1.051)]
    below, above = ("abnormal", "normal") if name == "csf_abeta42" else ("normal", "abnormal")
    assert found == [below, "borderline", "borderline", "borderline", above]


@pytest.mark.parametrize(
    ("centiloids", "status"),
    [(-20, "normal"), (9.9, "normal"), (10, "borderline"), (30, "borderline"), (31, "abnormal")],
)
def test_pet_has_a_grey_zone(centiloids, status):
    assert rated(amyloid_pet_centiloid=centiloids)["amyloid_pet_centiloid"].status == status


@pytest.mark.parametrize(
    ("abeta42", "status"), [(580, "abnormal"), (590, "borderline"), (720, "borderline"), (730, "normal")]
)
def test_the_lumipulse_ratio_has_a_grey_zone(abeta42, status):
    ratio = rated(csf_assay="lumipulse", csf_abeta42=abeta42, csf_abeta40=10000)["csf_abeta42_40"]
    assert (ratio.value, ratio.status) == (abeta42 / 10000, status)
    assert ratio.derived_from == ("csf_abeta42", "csf_abeta40")


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({"csf_abeta42": 200}, "csf_abeta42"),
        ({"csf_abeta42": 200, "csf_assay": "innotest"}, "csf_abeta42"),
        ({"csf_abeta40": 9000, "csf_assay": "lumipulse"}, "csf_abeta40"),
        ({"plasma_ptau217": 2, "plasma_assay": "in-house"}, "plasma_ptau217"),
        ({"trails_a": 200, "age": 85}, "trails_a"),
        ({"adas13": 70}, "adas13"),
        ({"logical_memory_delayed": 0}, "logical_memory_delayed"),
        ({"apoe": "ε4/ε4"}, "apoe"),
    ],
)
def test_without_a_cutoff_a_value_is_unrated_and_says_why(values, name):
    item = rated(**values)[name]
    assert (item.status, item.direction) == ("unrated", None)
    assert item.cutoff


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("csf_abeta42", ">1700", "normal"),
        ("csf_abeta42", "<200", "abnormal"),
        ("csf_abeta42", ">900", "unrated"),
        ("csf_abeta42", "<1700", "unrated"),
        ("csf_ptau181", "<8", "normal"),
        ("csf_ptau181", ">120", "abnormal"),
        ("csf_ptau181", "<24", "unrated"),
    ],
)
def test_a_censored_value_is_rated_only_where_its_bound_settles_it(name, value, status):
    item = rated(csf_assay="elecsys", **{name: value})[name]
    assert (item.status, item.value_text) == (status, f"{value} pg/mL")


@pytest.mark.parametrize(
    ("ptau", "abeta42", "text", "status"),
    [
        (40, 500, "0.08", "abnormal"),
        (17, ">1700", "<0.01", "normal"),
        (85, ">1700", "<0.05", "unrated"),
        (20, "<200", ">0.1", "abnormal"),
        (">120", "<200", ">0.6", "abnormal"),
        ("<8", ">2000", "<0.004", "normal"),
        ("<8", 200, "<0.04", "unrated"),
    ],
)
def test_a_ratio_inherits_its_bound(ptau, abeta42, text, status):
    ratio = rated(csf_assay="elecsys2", csf_ptau181=ptau, csf_abeta42=abeta42)["csf_ptau181_abeta42"]
    assert (ratio.value_text, ratio.status) == (text, status)


@pytest.mark.parametrize(("ptau", "abeta42"), [(">120", ">1700"), ("<8", "<200")])
def test_values_censored_the_same_way_give_no_ratio(ptau, abeta42):
    assert "csf_ptau181_abeta42" not in rated(csf_assay="elecsys2", csf_ptau181=ptau, csf_abeta42=abeta42)


def test_zero_and_no_are_evidence_and_a_missing_value_is_not():
    assert {name: item.value for name, item in rated(mmse=0, decline=False).items()} == {"mmse": 0, "decline": "no"}
