"""How the lobes, the white-matter lesions and the Evans index are rated, and the flags and findings that follow."""

import math
from pathlib import Path

import numpy as np
import oracle
import pytest
from clinical.builders import assess
from clinical.builders import rated as rated_values
from language.samples import sample_of

from emad.anatomy.norms import Control, Norms
from emad.anatomy.rating import imaging_evidence
from emad.anatomy.windows import WINDOW_STRUCTURES
from emad.catalogue.structures import LOBES, with_totals
from emad.clinical.assessment import Assessment
from emad.core.visit import Visit
from emad.pipeline.charts import curves
from emad.pipeline.findings import clinical_findings

SIDES = ("left", "right")
SIDED_LOBES = [f"{lobe}_{side}" for lobe in LOBES for side in SIDES]


def volumes(level=1.0, **others):
    """Every lobe is 60 mL, times the scan's level and its own factor."""
    deep = {f"{name}_{side}": 4.0 for name in WINDOW_STRUCTURES for side in SIDES}
    lobes = {name: 60 * level * others.pop(name, 1) for name in SIDED_LOBES}
    return with_totals(deep | lobes) | {"brain": 1100, "icv": 1500} | others


@pytest.fixture(scope="module")
def norms():
    """People differ by 6% in all their cortex, and by 4% in each lobe."""
    random = np.random.default_rng(0)

    def drawn():
        factors = np.exp(random.normal(0, 0.04, len(SIDED_LOBES)))
        return volumes(math.exp(random.normal(0, 0.06)), **dict(zip(SIDED_LOBES, factors, strict=True)))

    controls = [Control(age, None, drawn()) for age in np.linspace(50, 90, 1000)]
    return Norms.fit(controls, "invented", "").with_lobes(controls, "invented people", "cortex")


def rated(norms, found, age=70, sex=None, doubts=None):
    return {item.id: item for item in imaging_evidence(found, True, Visit(age=age, sex=sex), norms, doubts)}


def assessed(norms, lesions_ml, **values):
    imaging = rated(norms, volumes(white_matter_lesions=lesions_ml), values["age"])
    return Assessment.of((rated_values(**values) | imaging).values(), "nia-aa-2018")


def abnormal_lobes(norms, found):
    items = rated(norms, found)
    return [name for name in SIDED_LOBES if items[name].status == "abnormal"]


@pytest.mark.parametrize("level", [0.9, 1, 1.25])
@pytest.mark.parametrize("count", [0, 1, 4])
def test_small_lobes_alone_are_abnormal_whatever_the_scanner_does_to_all(norms, level, count):
    assert abnormal_lobes(norms, volumes(level, **dict.fromkeys(SIDED_LOBES[:count], 0.84))) == SIDED_LOBES[:count]


def test_a_loss_everywhere_beyond_what_healthy_scans_show_is_abnormal(norms):
    assert abnormal_lobes(norms, volumes(0.76)) == SIDED_LOBES


def test_a_lobes_curve_is_the_one_that_it_was_rated_by(norms):
    visit, found = Visit(age=70), volumes(1.2)
    drawn = curves(list(rated(norms, found).values()), visit, norms, found)["frontal_cortex_left"]
    on_the_line = found | {"frontal_cortex_left": drawn.p5[drawn.ages.index(70)]}
    assert rated(norms, on_the_line)["frontal_cortex_left"].percentile == pytest.approx(5, abs=1)


def test_norms_without_lobes_or_of_another_cortex_segmenter_give_plain_volumes(reporter, tmp_path):
    other = reporter.norms.cortex.model_copy(update={"segmenter": "0" * 12})
    (tmp_path / "other.json").write_text(reporter.norms.model_copy(update={"cortex": other}).model_dump_json())
    for path in (tmp_path / "other.json", Path(__file__).parents[1] / "data" / "stored" / "norms-1.json"):
        items = rated(reporter.norms_for(reporter.measured_by, Norms.read(path)), volumes())
        assert {(items[name].value, items[name].status) for name in SIDED_LOBES} == {(60, "unrated")}
        assert items["hippocampus_left"].percentile


@pytest.mark.parametrize(
    ("index", "age", "sex", "status"),
    [
        (0.30, 55, "female", "normal"),
        (0.33, 55, "female", "abnormal"),
        (0.33, 69, "female", "abnormal"),
        (0.33, 70, "female", "borderline"),
        (0.37, 74, "male", "abnormal"),
        (0.37, 88, "male", "borderline"),
        (0.35, 72, None, "abnormal"),
        (0.45, None, "male", "unrated"),
    ],
)
def test_the_evans_index_is_rated_for_age_and_sex(norms, index, age, sex, status):
    assert rated(norms, volumes(evans_index=index), age, sex)["evans_index"].status == status


def test_the_evans_index_shares_a_ventricles_doubt(norms):
    item = rated(norms, volumes(evans_index=0.45), doubts={"lateral_ventricle_left": "noise"})["evans_index"]
    assert (item.status, item.doubt) == ("unrated", "noise")


@pytest.mark.parametrize(("volume_ml", "status"), [(0, "normal"), (7, "borderline"), (25, "abnormal")])
def test_lesions_are_rated_by_their_volume(norms, volume_ml, status):
    assert rated(norms, volumes(white_matter_lesions=volume_ml))["white_matter_lesions"].status == status


def test_published_cutoffs_hold_at_an_age_beyond_the_norms(norms):
    evidence = rated(norms, volumes(evans_index=0.43, white_matter_lesions=22), age=99)
    case = Assessment.of([*evidence.values(), *assess(gait_disorder=True).items.values()], "nia-aa-2018")
    assert [flag.id for flag in case.flags] == ["vascular", "hydrocephalus"]
    assert evidence["hippocampus_left"].status == "unrated"
    assert oracle.faults(sample_of(case).report) == []


@pytest.mark.parametrize(("lesions_ml", "conflicting"), [(38.8, [0, 1]), (8, [0]), (1, [3])])
def test_a_fazekas_grade_conflicts_with_a_lesion_volume_two_grades_away(norms, lesions_ml, conflicting):
    cases = [assessed(norms, lesions_ml, age=70, mmse=25, fazekas=grade) for grade in range(4)]
    assert [grade for grade, case in enumerate(cases) if case.on("conflict")] == conflicting


@pytest.mark.parametrize(("age", "words"), [(94, "older than the norms"), (18, "younger than the norms")])
def test_a_person_beyond_the_norms_is_told_so_and_not_to_refit_them(norms, age, words):
    (finding,) = clinical_findings(assessed(norms, 2, age=age), None)
    assert words in finding.message and "50 to 90" in finding.message
