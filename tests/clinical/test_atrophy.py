"""The pattern of atrophy, and what the cortex, the lesions and the ventricles' width mean for N and the flags."""

import pytest
from clinical.builders import assess, whole_brain
from language.samples import sample_of

from emad.clinical.assessment import Assessment
from emad.core.report import EarlierVisit

YOUNG_ONSET = {"age": 58, "cdr": 1, "mmse": 21, "amyloid_pet": "positive"}


def with_abnormal(names, **values):
    return assess(brain=dict.fromkeys(names.split(), "abnormal"), **values)


@pytest.mark.parametrize(
    ("abnormal", "pattern"),
    [
        ("hippocampus_left", "medial temporal"),
        ("hippocampus_left entorhinal_cortex_left", "medial temporal"),
        ("hippocampus_left hippocampus_right temporal_cortex_left", "medial temporal"),
        ("parietal_cortex_left", "posterior"),
        ("occipital_cortex_left occipital_cortex_right parietal_cortex_right", "posterior"),
        ("parietal_cortex_left parietal_cortex_right temporal_cortex_left hippocampus_left", "posterior"),
        ("frontal_cortex_left frontal_cortex_right hippocampus_right", "frontal or temporal"),
        ("temporal_cortex_left", "frontal or temporal"),
        ("temporal_cortex_left hippocampus_left", "one-sided, on the left"),
        ("frontal_cortex_right parietal_cortex_right", "one-sided, on the right"),
        ("frontal_cortex_left parietal_cortex_right", "diffuse"),
    ],
)
def test_the_pattern_is_named_and_makes_n_positive(abnormal, pattern):
    case = with_abnormal(abnormal)
    assert case.atrophy_pattern.name == pattern
    assert set(case.atrophy_pattern.evidence) == set(case.marker("N").evidence) == set(abnormal.split())
    assert case.biomarkers.N == "positive"
    assert f"The pattern of atrophy is {pattern}." in [sentence.text for sentence in sample_of(case).sentences]


def test_a_borderline_counterpart_is_not_spared():
    statuses = {"temporal_cortex_left": "abnormal", "hippocampus_left": "abnormal", "hippocampus_right": "borderline"}
    assert assess(brain=statuses).atrophy_pattern.id == "medial_temporal"


def test_a_borderline_lobe_is_no_finding():
    case = assess(brain={"frontal_cortex_left": "borderline"})
    assert (case.atrophy_pattern, case.biomarkers.N) == (None, "negative")


def test_without_lobes_a_small_hippocampus_is_no_pattern():
    assert assess(scan=("abnormal", "abnormal")).atrophy_pattern is None


def test_with_a_region_in_doubt_atrophy_counts_and_has_no_pattern():
    case = assess(brain={"parietal_cortex_left": "abnormal", "frontal_cortex_left": "doubt"})
    assert (case.atrophy_pattern, case.biomarkers.N) == (None, "positive")


@pytest.mark.parametrize("names", ["hippocampus_left hippocampus_right", "hippocampus_left", "parietal_cortex_left"])
def test_a_scan_with_a_region_in_doubt_does_not_make_n_negative(names):
    brain = dict.fromkeys(names.split(), "doubt")
    assert assess(brain=brain).biomarkers.N == "unknown"
    assert assess(brain=brain, fdg_pet="normal").biomarkers.N == "negative"


@pytest.mark.parametrize(
    ("abnormal", "values", "flags"),
    [
        ("frontal_cortex_left", {"behaviour_change": True}, {"frontotemporal": "behaviour_change frontal_cortex_left"}),
        ("frontal_cortex_left parietal_cortex_left", {"behaviour_change": True}, {}),
        ("frontal_cortex_left", {"behaviour_change": False}, {}),
        ("white_matter_lesions", {}, {"vascular": "white_matter_lesions"}),
        ("evans_index", {"gait_disorder": True}, {"hydrocephalus": "gait_disorder evans_index"}),
        ("evans_index", {}, {}),
        ("", {"gait_disorder": True}, {}),
    ],
    ids=str,
)
def test_flags_from_the_scan(abnormal, values, flags):
    assert {flag.id: " ".join(flag.evidence) for flag in with_abnormal(abnormal, **values).flags} == flags


def test_hydrocephalus_is_read_for_before_any_amyloid_test():
    case = with_abnormal("evans_index", gait_disorder=True, cdr=1, mmse=21, faq=12)
    assert case.on("next_step")[0].steps == ("hydrocephalus", "amyloid", "follow_up")


def test_posterior_atrophy_with_amyloid_is_atypical_alzheimers_disease():
    causes = [each.name for each in with_abnormal("parietal_cortex_left", **YOUNG_ONSET).on("caveat")]
    assert "hippocampal_sparing" in causes
    assert "no_atrophy" not in causes


def test_a_visit_without_a_scan_recalls_what_the_last_one_showed():
    scan = whole_brain({"parietal_cortex_left": "abnormal", "white_matter_lesions": "abnormal"})
    case = Assessment.of(assess(mmse=20).items.values(), "nia-aa-2018", history=(EarlierVisit(evidence=scan),))
    assert "The last scan, at an earlier visit, showed cortical atrophy and extensive white-matter disease." in [
        sentence.text for sentence in sample_of(case).sentences
    ]
