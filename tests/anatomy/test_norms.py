"""Fitting norms, rating volumes against them, and putting tables and older norms on the segmenter's scale."""

import math
from pathlib import Path

import numpy as np
import pytest

from emad.anatomy.norms import Control, Norms
from emad.anatomy.rating import imaging_evidence
from emad.anatomy.scaling import Conversion, Scaling
from emad.anatomy.windows import WINDOW_STRUCTURES
from emad.core.errors import ModelError
from emad.core.visit import Visit


def volumes(age, icv=1500.0, **z_scores):
    """A world in which every structure is 4 mL at 60, falls by 0.5% a year, and has a spread of 10%."""
    typical = 4 * math.exp(-0.005 * (age - 60)) * (icv / 1500) ** 0.5
    sided = {f"{name}_{side}": typical for name in WINDOW_STRUCTURES for side in ("left", "right")}
    sided = {name: ml * math.exp(0.1 * z_scores.get(name, 0)) for name, ml in sided.items()}
    return (
        sided
        | {name: sided[f"{name}_left"] + sided[f"{name}_right"] for name in WINDOW_STRUCTURES}
        | {"brain": 1100, "icv": icv}
    )


def controls(count):
    random, names = np.random.default_rng(0), [name for name in volumes(60) if name.endswith(("left", "right"))]
    return [
        Control(
            age,
            random.choice(["female", "male"]),
            volumes(age, random.normal(1500, 150), **dict(zip(names, random.normal(size=8), strict=True))),
        )
        for age in np.linspace(50, 90, count)
    ]


@pytest.fixture(scope="module")
def norms():
    return Norms.fit(controls(4000), "invented", "")


def rated(norms, age, sides_known=True, **z_scores):
    return {
        item.id: item for item in imaging_evidence(volumes(age or 70, **z_scores), sides_known, Visit(age=age), norms)
    }


@pytest.mark.parametrize(("age", "icv", "z_score"), [(55, 1300, -2), (70, 1500, 0), (88, 1750, 1)])
def test_the_fit_recovers_a_known_z_score(norms, age, icv, z_score):
    found = norms.z_scores(volumes(age, icv, hippocampus_left=z_score), age, "female")
    assert found["hippocampus_left"] == pytest.approx(z_score, abs=0.15)


def test_tissue_is_abnormal_when_small_and_fluid_when_large(norms):
    z_scores = {"hippocampus_left": -2.5, "hippocampus_right": 2.5, "amygdala_left": -1.42}
    items = rated(norms, 70, temporal_horn_left=2.5, temporal_horn_right=-2.5, **z_scores)
    assert (items["hippocampus_left"].status, items["hippocampus_left"].direction) == ("abnormal", "low")
    assert (items["temporal_horn_left"].status, items["temporal_horn_left"].direction) == ("abnormal", "high")
    assert items["hippocampus_right"].status == items["temporal_horn_right"].status == "normal"
    assert items["amygdala_left"].status == "borderline"
    assert items["hippocampal_occupancy_left"].value == pytest.approx(100 / (1 + math.exp(0.5)), abs=0.05)
    assert items["hippocampal_asymmetry"].value == pytest.approx(-200 * math.tanh(0.25), abs=0.05)
    assert items["hippocampal_occupancy_left"].status == items["hippocampal_asymmetry"].status == "abnormal"


@pytest.mark.parametrize("age", [None, 49, 91])
def test_outside_the_norms_ages_there_are_volumes_and_no_percentile(norms, age):
    items = rated(norms, age, hippocampus_left=-4)
    assert {(item.status, item.percentile) for item in items.values()} == {("unrated", None)}
    assert items["hippocampus_left"].value > 0


def test_unknown_sides_give_totals_only(norms):
    items = rated(norms, 60, sides_known=False)
    assert set(items) == {*WINDOW_STRUCTURES, "brain", "icv", "hippocampal_occupancy"}
    assert (items["hippocampus"].value, items["hippocampus"].labels) == (8, (17, 53))


def test_too_few_controls_are_refused():
    with pytest.raises(ModelError, match="30 controls or more"):
        Norms.fit(controls(29), "", "")


def test_scaling_moves_the_table_and_keeps_its_differences():
    table = {name: ml for name, ml in volumes(60).items() if name not in WINDOW_STRUCTURES}
    scaling = Scaling.fit([(table, table | {"hippocampus_left": 3.0})])
    assert scaling.applied(table | {"hippocampus_left": 2.0})["hippocampus"] == pytest.approx(1.5 + 4)


def test_controls_of_one_sex_give_the_other_the_same_norms():
    women = Norms.fit([Control(each.age, "female", each.volumes) for each in controls(200)], "", "")
    assert math.exp(women.expected("hippocampus_left", 60, "male", 1500)[0]) == pytest.approx(4, rel=0.04)


def test_only_the_hippocampus_is_abnormal_at_the_fourth_percentile(norms):
    items = rated(norms, 70, hippocampus_left=-1.8, amygdala_left=-1.8, lateral_ventricle_left=1.8)
    assert items["hippocampus_left"].status == "abnormal"
    assert items["amygdala_left"].status == items["lateral_ventricle_left"].status == "borderline"


def test_a_volume_in_doubt_keeps_its_value_and_passes_the_doubt_to_its_ratios(norms):
    resected = volumes(70) | {"hippocampus_left": 0.0, "temporal_horn_left": 0.0}
    evidence = imaging_evidence(resected, True, Visit(age=70), norms, {"hippocampus_left": "a lesion"})
    doubted = {item.id: (item.value, item.status, item.percentile) for item in evidence if item.doubt == "a lesion"}
    assert doubted == {
        "hippocampus_left": (0, "unrated", None),
        "hippocampal_occupancy_left": (0, "unrated", None),
        "hippocampal_asymmetry": (-200, "unrated", None),
    }


def test_measurement_error_widens_the_spread_and_leaves_the_mean(norms):
    random = np.random.default_rng(1)
    noisy = [
        Control(each.age, each.sex, each.volumes | {"hippocampus_left": each.volumes["hippocampus_left"] * error})
        for each, error in zip(controls(2000), np.exp(random.normal(0, 0.075, 2000)), strict=True)
    ]
    widened = norms.widened(noisy)
    mean, spread = widened.expected("hippocampus_left", 70, None, 1500)
    assert mean == norms.expected("hippocampus_left", 70, None, 1500)[0]
    assert spread == pytest.approx(math.hypot(0.1, 0.075), rel=0.05)
    assert widened.expected("amygdala_left", 70, None, 1500)[1] == pytest.approx(math.hypot(0.1, 0.06), rel=0.04)


def test_converted_norms_give_a_person_the_same_percentile_on_the_new_scale(norms):
    def remeasured(old):
        return {name: 1.1 * ml if name == "icv" else 0.8 * ml**1.2 for name, ml in old.items()}

    conversion = Conversion.fit([(each.volumes, remeasured(each.volumes)) for each in controls(40)], "old", "new")
    converted, person = conversion.applied(norms), volumes(80, 1300, hippocampus_left=-2, temporal_horn_right=1)
    assert converted.segmenter == "new"
    assert converted.z_scores(remeasured(person), 80, "male") == pytest.approx(
        norms.z_scores(person, 80, "male"), abs=0.01
    )


def test_norms_fitted_with_the_released_segmenter_are_converted_and_others_refused(reporter, tmp_path):
    stored = Path(__file__).parents[1] / "data" / "stored" / "norms-1.json"
    before, after = Norms.read(stored), reporter.norms_for(reporter.measured_by, Norms.read(stored))
    assert before.segmenter != after.segmenter == reporter.measured_by.segmenter
    assert (after.controls, after.ages, after.curves.keys()) == (before.controls, before.ages, before.curves.keys())
    assert "converted" in after.source
    (tmp_path / "other.json").write_text(before.model_copy(update={"segmenter": "0" * 12}).model_dump_json())
    with pytest.raises(ModelError, match="another segmenter"):
        reporter.norms_for(reporter.measured_by, Norms.read(tmp_path / "other.json"))
