"""What a report concludes from earlier visits: results that carry forward, and change in scores and volumes."""

import json
import re
from dataclasses import replace

import oracle
import pytest
from clinical.builders import LABORATORY, reading

from emad.core.visit import Visit
from emad.evaluation.clinical.trends import paquid_table
from emad.model.runtime import NetworkSession
from emad.pipeline.history import history_through

POSITIVE_CSF = {"csf_assay": "elecsys2", "csf_abeta42": 610, "csf_ptau181": 33}
MCI = {"mmse": 26, "cdr": 0.5}
POSITIVE_BLOOD = {"plasma_assay": "lumipulse", "plasma_ptau217": 0.9}


@pytest.fixture(autouse=True)
def written_by_rule(monkeypatch):
    monkeypatch.setattr(NetworkSession, "draft", lambda _, cases: [""] * len(cases))


def items(report):
    return {item.id: item for item in report.evidence}


def text(report):
    return " ".join(sentence.text for sentence in report.sentences)


@pytest.fixture
def course(reporter):
    """The last report of visits that are given as (year, values), in none of which the oracle finds a fault."""

    def last_report(*visits):
        history = ()
        for year, values in visits:
            values = {name: reading(value) if name in LABORATORY else value for name, value in values.items()}
            scan = values.pop("scan", None)
            visit = Visit(id="a", age=year - 1950, date=f"{year}-03-01", **values)
            report = reporter.report(visit, scan, history, ())
            assert oracle.faults(report.model_dump(mode="json")) == []
            history = history_through(report)
        return report

    return last_report


@pytest.mark.parametrize(
    ("first", "year", "later", "amyloid", "words"),
    [
        (POSITIVE_CSF, 2026, {}, "positive", "ratio (0.0541) and CSF p-tau (33 pg/mL), each from 2020-03-01"),
        (POSITIVE_CSF, 2021, {"plasma_assay": "lumipulse", "plasma_ptau217": 0.05}, "positive", "still stand"),
        ({"amyloid_pet": "negative"}, 2022, {}, "negative", "(negative, from 2020-03-01)"),
        ({"amyloid_pet": "negative"}, 2023, {}, "negative", "(negative, from 2020-03-01)"),
        ({"amyloid_pet": "negative"}, 2023, {"mmse": 21, "cdr": 1}, "unknown", "no longer counts"),
        (
            {"amyloid_pet": "negative", "mmse": 29, "cdr": 0},
            2023,
            {"mmse": 29, "cdr": 0},
            "unknown",
            "no longer counts",
        ),
        (POSITIVE_CSF | {"csf_ptau181": 10}, 2023, {}, "negative", "(0.0164, from 2020-03-01)"),
        (POSITIVE_CSF | {"csf_ptau181": 10}, 2023, {"mmse": 21, "cdr": 1}, "unknown", "no longer counts"),
        ({"amyloid_pet": "negative"}, 2021, POSITIVE_CSF, "positive", "was negative at the visit of 2020-03-01"),
        (POSITIVE_CSF, 2021, {"amyloid_pet": "negative"}, "borderline", "The results conflict with each other"),
        (POSITIVE_CSF, 2021, {"csf_assay": "elecsys2", "csf_abeta42": 1600}, "borderline", "and is now borderline"),
        (POSITIVE_CSF, 2021, POSITIVE_CSF | {"csf_abeta42": 1600, "csf_ptau181": 15}, "negative", "is now negative"),
        (
            {"anti_amyloid_treatment": True},
            2022,
            {"amyloid_pet": "negative"},
            "positive",
            "has been cleared by treatment",
        ),
        (
            {"anti_amyloid_treatment": True},
            2022,
            {"anti_amyloid_treatment": False},
            "positive",
            "treatment has been given",
        ),
    ],
    ids=str,
)
def test_amyloid_carries_forward_and_a_negative_test_lapses(course, first, year, later, amyloid, words):
    report = course((2020, MCI | first), (year, MCI | later))
    assert amyloid == report.biomarkers.A and words in text(report)


def test_no_ratio_mixes_dates_and_an_earlier_result_keeps_its_assay(course):
    report = course(
        (2020, MCI | {"csf_assay": "elecsys2", "csf_abeta42": 610, "csf_ttau": 1500}),
        (2021, MCI | {"csf_assay": "lumipulse", "csf_ptau181": 40}),
    )
    found = items(report)
    assert "csf_ptau181_abeta42" not in found and report.flags == ()
    assert (found["csf_abeta42"].assay, found["csf_abeta42"].status, found["csf_ptau181"].status) == (
        "elecsys2",
        "abnormal",
        "normal",
    )


@pytest.mark.parametrize(
    ("first", "later", "words"),
    [
        ({"mmse": 30, "cdr": 0}, {"mmse": 27, "cdr": 0}, "can be the first sign of disease"),
        ({"mmse": 30, "cdr": 0}, {"mmse": 27, "cdr": 0}, "Next steps: neuropsychological testing;"),
        ({"mmse": 30}, {"mmse": 27, "faq": 0, "decline": False}, "no decline conflicts with a measured decline"),
        ({"mmse": 28}, {"mmse": 21}, "a loss of 7 MMSE points"),
        ({"mmse": 28}, {"mmse": 21, "delirium": True}, "The acute illness may explain the worsening in the MMSE"),
        (MCI, {"mmse": 29, "cdr": 0}, "has improved from MCI to normal cognition"),
        (MCI, MCI | {"mmse": 25}, "scores are stable on the MMSE"),
        (MCI, {"ace3": 70, "cdr": 0.5, "faq": 7}, "was MCI at the visit of 2020-03-01, and is now MCI or dementia"),
    ],
    ids=str,
)
def test_what_a_change_in_scores_means(course, first, later, words):
    assert words in text(course((2020, first), (2021, later)))


def with_left_hippocampus(measured, share):
    volumes = measured.volumes
    return replace(measured, volumes=volumes | {"hippocampus_left": share * volumes["hippocampus_left"]})


def test_atrophy_is_followed_across_a_visit_without_a_scan(course, measured):
    scans = [
        (2020, MCI | {"scan": measured}),
        (2021, MCI),
        (2024, MCI | {"scan": with_left_hippocampus(measured, 0.65)}),
    ]
    report = course(*scans)
    assert (items(report)["hippocampus_left_trend"].status, report.diagnosis.course) == (
        "abnormal",
        "Atrophy advancing since the visit of 2020-03-01",
    )
    later = course(*scans, (2025, MCI))
    assert "showed hippocampal atrophy" in text(later) and "structural imaging" not in text(later)
    assert later.charts.courses["hippocampus_left"] == report.charts.courses["hippocampus_left"]


@pytest.mark.parametrize("share", [0.5, 4.93])
def test_a_volume_that_changed_too_much_to_be_real_loses_its_rating(course, measured, share):
    report = course((2020, {"scan": measured}), (2021, {"scan": with_left_hippocampus(measured, share)}))
    found = [items(report)[name] for name in ("hippocampus_left", "hippocampus_left_change", "hippocampal_asymmetry")]
    assert {(item.status, item.doubt) for item in found} == {("unrated", "a change too large to be real")}
    assert report.scan.quality == "doubtful" and report.biomarkers.N != "positive"


def test_the_cortex_of_a_brain_that_changed_too_much_to_be_real_is_not_rated(course, measured):
    lost = {name: 0.6 * ml for name, ml in measured.volumes.items() if name == "brain" or "parietal" in name}
    report = course((2020, {"scan": measured}), (2021, {"scan": replace(measured, volumes=measured.volumes | lost)}))
    assert {items(report)[name].status for name in ("parietal_cortex_left", "white_matter_lesions")} == {"unrated"}
    assert report.atrophy_pattern is None and report.biomarkers.N != "positive"


def test_the_oracle_catches_a_false_account_of_the_cdr(course):
    stored = course((2020, {"mmse": 21, "cdr": 1}), (2022, {"mmse": 17, "cdr": 2})).model_dump_json()
    faults = oracle.faults(json.loads(stored.replace("The global CDR was 1", "The global CDR was 0.5")))
    assert any(each.startswith("false") for each in faults)


def test_on_paquid_a_steady_fall_is_abnormal_and_a_steady_score_is_not(real_data):
    shares = {row[0].split(" (")[0]: int(re.search(r"(\d+)%", row[1])[1]) for row in paquid_table(real_data).rows}
    assert shares["Fell steadily by 6 or more"] >= 90 and shares["Stayed within 2 of the first score"] <= 10


@pytest.mark.parametrize(
    ("visits", "amyloid"),
    [
        ([MCI, POSITIVE_BLOOD], "positive"),
        ([MCI | POSITIVE_BLOOD, {"mmse": 15, "delirium": True}], "positive"),
        ([MCI | POSITIVE_BLOOD, {"moca": 23}, {"moca": 23}], "positive"),
        ([MCI | POSITIVE_BLOOD, {"mmse": 29, "cdr": 0}], "unknown"),
        ([MCI, {"mmse": 29, "cdr": 0}, POSITIVE_BLOOD], "unknown"),
        ([POSITIVE_BLOOD], "unknown"),
    ],
    ids=str,
)
def test_a_blood_test_counts_while_the_person_is_known_to_be_impaired(course, visits, amyloid):
    report = course(*enumerate(visits, 2020))
    assert amyloid == report.biomarkers.A
    assert ("so this result is not counted: plasma p-tau217" in text(report)) == (amyloid == "unknown")


def test_a_raised_blood_test_that_an_earlier_pet_outranks_reaches_the_impression(course):
    report = course((2020, MCI | {"amyloid_pet": "negative"}), (2021, MCI | POSITIVE_BLOOD))
    assert report.biomarkers.A == "negative"
    assert "Amyloid would be positive by plasma p-tau217 (0.9 pg/mL), but a stronger test decides." in text(report)


def test_a_visit_without_scores_keeps_the_last_stage_and_one_in_delirium_names_it(course):
    visits = (2020, MCI), (2021, {"mmse": 21, "cdr": 1})
    report = course(*visits, (2022, POSITIVE_BLOOD))
    assert report.diagnosis.stage == "Dementia" and "with those of the visit of 2021-03-01" in text(report)
    report = course(*visits, (2022, {"delirium": True}))
    assert "The stage was last found to be dementia, at the visit of 2021-03-01." in text(report)


def test_delirium_is_no_rapid_dementia_and_its_cdr_is_no_baseline(course):
    visits = (2020, MCI), (2021, {"mmse": 15, "cdr": 2, "delirium": True})
    report = course(*visits)
    assert [flag.id for flag in report.flags] == ["delirium"]
    assert "Urgent: find the cause of the delirium" in text(report)
    assert "The global CDR was" not in text(course(*visits, (2022, MCI)))


@pytest.mark.parametrize(
    ("before", "after", "headline"),
    [
        ({"mmse": 28}, {"moca": 22}, ""),
        ({"moca": 21}, {"mmse": 28}, "Stable"),
        ({"mmse": 29}, {"moca": 17}, "Progressed"),
        ({"mmse": 28, "cdr": 0}, {"moca": 22, "cdr": 0.5}, "Progressed"),
    ],
    ids=str,
)
def test_a_change_of_test_alone_is_neither_progress_nor_improvement(course, before, after, headline):
    report = course((2020, before | {"faq": 0}), (2021, after | {"faq": 0}))
    assert report.diagnosis.course.partition(" ")[0] == headline
    assert ("are equivalent" in text(report)) == (not headline)


def test_no_decline_is_said_only_of_the_scores_that_were_compared(course):
    report = course((2020, {"mmse": 28, "trails_b": 60, "faq": 0}), (2024, {"mmse": 28, "trails_b": 120, "faq": 0}))
    assert "scores are stable on the MMSE and the FAQ." in text(report)


def test_an_old_scan_does_not_show_that_there_is_no_atrophy_now(course):
    rated = MCI | {"mta_left": 0, "mta_right": 0, "amyloid_pet": "positive"}
    assert "No hippocampal atrophy" in text(course((2020, rated)))
    assert "No hippocampal atrophy" not in text(course((2020, rated), (2024, MCI)))
