"""Importing FreeSurfer's volumes from tables, aseg.stats and label maps, and matching them to visits."""

import nibabel as nib
import numpy as np
import pytest
from cohorts.downloads import ADNIMERGE, AIBL, VOLUMES_MM3, aseg_stats, imported, written

import emad
from emad.anatomy.scaling import Scaling
from emad.cohorts.freesurfer import find_segmentations
from emad.model.folder import ModelFolder

FACTORS = ModelFolder.open().read("scaling", Scaling).factors
ADNI = {"ADNIMERGE.csv": ADNIMERGE, "ADNI/022_S_0034/MPRAGE/2010-05-02_09_30_00.0/I77/a.dcm": ""}


def assert_scaled(record, icv=1500, brain=1100):
    expected = {"hippocampus_left": 3.5, "hippocampus_right": 3.6, "amygdala_left": 1.4, "icv": icv, "brain": brain}
    assert {name: record.volumes_ml[name] / FACTORS[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["table", "subjects folder"])
def test_subjects_are_matched_by_code_date_or_image(tmp_path, caplog, kind):
    names = ["011_S_0012_bl", "011_S_0012_2011-04-01", "ADNI_022_S_0034_MR_MPRAGE_S9_I77", "011_S_0012", "bert"]
    if kind == "table":
        header = "\t".join(["Measure:volume", *VOLUMES_MM3, "BrainSegVolNotVent", "EstimatedTotalIntraCranialVol"])
        rows = ["\t".join(map(str, [name, *VOLUMES_MM3.values(), 1100000, 1.5e6])) for name in names]
        given = written(tmp_path, {"aseg.txt": "\n".join([header, *rows])}) / "aseg.txt"
    else:
        files = {f"{name}/stats/aseg.stats": aseg_stats() for name in names}
        given = written(tmp_path / "subjects", files | {f"{names[0]}/mri/aseg.mgz": ""})
    records, dropped = imported(tmp_path, "adni", ADNI, freesurfer=given)
    for record in records.values():
        assert_scaled(record)
    assert "3 visits have FreeSurfer's volumes" in caplog.text
    assert all(line in dropped for line in ("the person has several visits", "no person or visit in the cohort"))


def test_impossible_damaged_and_doubled_results_are_left_out(tmp_path):
    files = {
        "011_S_0012_bl/stats/aseg.stats": aseg_stats(etiv=5_000_000),
        "011_S_0012_m12/stats/aseg.stats": aseg_stats()[:-30],
        **{f"{version}/022_S_0034/stats/aseg.stats": aseg_stats() for version in ("v6", "v7")},
    }
    records, dropped = imported(tmp_path, "adni", ADNI, freesurfer=written(tmp_path / "subjects", files))
    assert [record.volumes_ml for record in records.values()] == [None] * 3
    assert all(line in dropped for line in ("Its icv comes to", "may be cut short", "same visit. Keep one"))


def test_a_head_that_is_far_too_large_for_its_brain_is_listed(tmp_path):
    subjects = written(tmp_path / "subjects", {"011_S_0012_bl/stats/aseg.stats": aseg_stats(etiv=2_200_000)})
    records, dropped = imported(tmp_path, "adni", ADNI, freesurfer=subjects)
    assert (records["adni-12_bl"].volumes_ml, "for a head of 2200 mL" in dropped) == (None, True)


def test_fastsurfers_statistics_are_read_if_they_show_the_size_of_the_head(tmp_path):
    without_head = "\n".join(line for line in aseg_stats().splitlines() if "eTIV" not in line)
    by_ratio = "# Measure BrainSeg, BrainSegVol, Brain, 1200000, mm^3\n# Measure r, BrainSegVol-to-eTIV, Ratio, 0.8, \n"
    files = {
        "011_S_0012_bl/stats/aseg+DKT.VINN.stats": aseg_stats(),
        "011_S_0012_m12/stats/aseg+DKT.stats": by_ratio + without_head,
        "022_S_0034/stats/aseg+DKT.stats": without_head,
    }
    records, dropped = imported(tmp_path, "adni", ADNI, freesurfer=written(tmp_path / "subjects", files))
    assert_scaled(records["adni-12_bl"])
    assert_scaled(records["adni-12_m12"])
    assert "aseg+DKT.stats: It has no volume for icv" in dropped


def test_a_label_map_gives_the_head_size_only_if_it_labels_the_fluid_around_the_brain(tmp_path):
    sizes = {17: 35, 53: 36, 18: 14, 54: 15, 5: 5, 44: 6, 4: 150, 43: 150, 1002: 10900, 502: 900}
    for name, fluid in (("011_S_0012_bl_synthseg.nii.gz", 3689), ("011_S_0012_m12_aseg.nii.gz", 10)):
        labels = np.repeat([*sizes, 24, 0], [*sizes.values(), fluid, 20000])[:20000].reshape(20, 20, 50)
        nib.save(nib.Nifti1Image(labels.astype(np.int16), np.diag([5, 5, 4, 1])), tmp_path / name)
    records, dropped = imported(tmp_path, "adni", ADNI, freesurfer=tmp_path)
    assert_scaled(records["adni-12_bl"])
    assert records["adni-12_m12"].volumes_ml is None
    assert "does not show the head's size" in dropped


def test_a_real_aseg_stats_and_its_label_map_agree(real_data):
    folder = real_data / "freesurfer" / "aomic"
    stated, counted = (find_segmentations(folder / name)[0].read() for name in ("aseg.stats", "aseg.mgz"))
    assert (stated["hippocampus_left"], stated["icv"]) == pytest.approx((4.2804, 1560.839))
    assert counted["hippocampus_left"] == pytest.approx(4.418)
    assert counted["brain"] == pytest.approx(stated["brain"], rel=0.03)


def test_the_real_oasis1_table(real_data, tmp_path):
    folder = real_data / "oasis1"
    options = {"freesurfer": folder / "freesurfer_volumes.csv", "folds": folder / "folds.csv"}
    result = emad.import_cohort({"oasis1": folder}, out=tmp_path / "cohort.jsonl", **options)
    overview = emad.show_cohort(tmp_path / "cohort.jsonl")
    counts = {"people": 416, "visits": 436, "CN": 135, "MCI": 70, "Dementia": 30, "no label": 201}
    assert (overview.studies, overview.leak, result.dropped) == ({"oasis1": counts}, None, [])
    assert overview.missing["volumes_ml"] == {"oasis1": 436 - 403}
    given = {tuple(line.split(",")) for line in options["folds"].read_text().split()[1:]}
    assert {(record.person, str(record.fold)) for record in result.records} == given


@pytest.mark.parametrize(
    ("studies", "name", "visit"),
    [
        ("adni", "12_bl", "adni-12_bl"),
        ("aibl", "12_bl", "aibl-12_bl"),
        ("adni aibl", "adni-12_2011-04-01", "adni-12_m12"),
        ("adni aibl", "AIBL_12_m18", "aibl-12_m18"),
        ("adni aibl", "011_S_0012_bl", "adni-12_bl"),
        ("adni aibl", "12_bl", None),
        ("adni aibl", "sub-0012_m18", None),  # only AIBL's tables have this visit
        ("adni aibl", "34_bl", None),  # only ADNI's have this person
    ],
)
def test_a_bare_rid_names_nobody_beside_both_adni_and_aibl(tmp_path, studies, name, visit):
    folders = {study: written(tmp_path / study, {"adni": ADNI, "aibl": AIBL}[study]) for study in studies.split()}
    given = written(tmp_path / "subjects", {f"{name}/stats/aseg.stats": aseg_stats()})
    result = emad.import_cohort(folders, out=tmp_path / "cohort.jsonl", freesurfer=given, measure=False)
    assert [record.visit.id for record in result.records if record.volumes_ml] == ([visit] if visit else [])
    assert any("fits both adni-" in each.reason for each in result.dropped) == (visit is None)


def test_a_table_may_group_thousands_and_a_limit_is_no_volume(tmp_path):
    sizes = {name: f"{size:,}" for name, size in VOLUMES_MM3.items()} | {"eTIV": ">1500000"}
    table = "\t".join(["subject", *sizes]) + "\n" + "\t".join(["bert", *sizes.values()])
    volumes = find_segmentations(written(tmp_path, {"aseg.tsv": table}) / "aseg.tsv")[0].read()
    assert (volumes["hippocampus_left"], "icv" in volumes) == (3.5, False)
