"""The curves, scales and noise bands of a report's charts agree with how its values were rated."""

import datetime

import pytest

from emad.anatomy.rating import imaging_evidence
from emad.clinical.change import changes
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.core.report import EarlierVisit
from emad.core.visit import Visit
from emad.pipeline.charts import curves, scales, trends


@pytest.mark.parametrize("age", [18, 70, 93])
def test_a_value_on_a_curve_has_that_curves_percentile(reporter, measured, age):
    def rated(volumes):
        return {item.id: item for item in imaging_evidence(volumes, True, visit, reporter.norms)}

    visit, volumes = Visit(age=age, sex="female"), measured.volumes
    drawn = curves(list(rated(volumes).values()), visit, reporter.norms, volumes)
    at = drawn["hippocampus_left"].ages.index(age)
    horn = volumes["hippocampus_right"] * (100 / drawn["hippocampal_occupancy_right"].p95[at] - 1)
    items = rated(volumes | {"hippocampus_left": drawn["hippocampus_left"].p5[at], "temporal_horn_right": horn})
    assert (items["hippocampus_left"].percentile, items["hippocampal_occupancy_right"].percentile) == (5, 95)


def test_a_scale_has_the_assays_cutoff_and_all_that_is_borderline(reporter):
    visit = Visit(mmse=29, adas13=20, amyloid_pet_centiloid=-20, csf_assay="elecsys", csf_abeta42={"value": 2400})
    found = scales(clinical_evidence(visit, Cutoffs.with_defaults()))
    assert {name: (each.span, each.cutoff, each.worse, each.borderline) for name, each in found.items()} == {
        "mmse": ((0, 30), 23, "low", (23, 26)),
        "csf_abeta42": ((0, 2760), 980, "low", (931, 1029)),
        "amyloid_pet_centiloid": ((-23, 60), 30, "high", (10, 30)),
    }


def test_a_trend_has_the_band_that_its_status_was_judged_by(reporter, measured):
    before, after = (
        [imaging_evidence(measured.volumes | {"hippocampus_left": volume}, True, Visit(), reporter.norms)[0]]
        for volume in (4.0, 3.76)
    )
    then, now = datetime.date(2020, 1, 1), datetime.date(2024, 1, 1)
    change, _ = changes([EarlierVisit(date=then, evidence=before)], after, now)
    trend = trends({item.id: item for item in (*after, change)}, now)[change.id]
    assert (trend.values, trend.noise, trend.ageing, change.status) == ((4, 3.76), (3.8, 4.2), 3.64, "borderline")
