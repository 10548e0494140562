"""Single reports end to end: conclusions, warnings and refusals, also with a prior or own cut-offs and norms."""

import json
import shutil

import nibabel as nib
import numpy as np
import oracle
import pytest

import emad
from emad.anatomy.registration import template_path
from emad.case import Case
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.core.errors import ClinicalError, ModelError, ReportError
from emad.core.scan import Scan, Subject
from emad.core.visit import Visit
from emad.evaluation.clinical.staging import brainlat_tables
from emad.outputs.documents import documents
from emad.pipeline.findings import header_findings
from emad.store.report_folder import read_report

ID = "<script>alert(1)</script>"


def items(report):
    return {item.id: item for item in report.evidence}


def text(report):
    return " ".join(sentence.text for sentence in report.sentences)


@pytest.mark.parametrize(("mmse", "cdr", "stage"), [(30, 0, "CN"), (17, 1, "Dementia"), (18, 0, "Undetermined")])
def test_one_scan_at_75_gets_the_stage_of_its_scores_and_volumes_in_the_decoders_words(
    reporter, measured, mmse, cdr, stage
):
    report = reporter.report(Visit(age=75, mmse=mmse, cdr=cdr), measured)
    assert report.diagnosis.stage == stage
    assert sum(report.diagnosis.probabilities.values()) == pytest.approx(1)
    assert f"({mmse} points)" in text(report) and items(report)["hippocampus_left"].value_text in text(report)
    assert {
        each.author
        for each in report.sentences
        if "hippocampus_left" in each.evidence[:2] and each.section == "Reasoning"
    } == {"model"}
    assert oracle.faults(report.model_dump(mode="json")) == []


@pytest.mark.parametrize(
    ("values", "summary"),
    [
        ({"mmse": 30}, "Stage open: normal cognition, MCI or dementia (provisional; the model leans towards normal"),
        ({"mmse": 12}, "Dementia (provisional), cause not established"),
        ({"moca": 21}, "Cognitive impairment: MCI or dementia (provisional; the model leans towards MCI), cause not"),
        ({"ace3": 40}, "Cognitive impairment: MCI or dementia (provisional), cause not established"),
        ({"mmse": 26, "cdr": 0.5, "amyloid_pet": "negative"}, "Mild cognitive impairment, without biomarker support"),
        ({"cdr": 1, "amyloid_pet": "positive", "tau_pet": "positive"}, "Mild dementia, likely due to Alzheimer's"),
        ({"cdr": 0, "amyloid_pet": "positive"}, "Normal cognition, at risk: amyloid is positive"),
        ({"mmse": 14, "onset": "sudden"}, "Urgent: sudden onset. Stage undetermined, cause not established"),
        ({"moca": 5, "cdr": 0}, "Stage undetermined (the scores conflict)"),
    ],
    ids=str,
)
def test_the_headline(reporter, values, summary):
    report = reporter.report(Visit(age=75, **values))
    assert report.diagnosis.summary.startswith(summary)
    assert oracle.faults(report.model_dump(mode="json")) == []


@pytest.mark.parametrize("values", [{"moca": 19, "decline": True}, {"mmse": 23}, {"mmse": 26}, {"mmse": 19}], ids=str)
def test_a_normal_scan_never_gives_a_milder_stage_or_leaning(reporter, measured, values):
    without, with_scan = (reporter.report(Visit(age=90, **values), scan) for scan in (None, measured))
    assert with_scan.biomarkers.N == "negative"
    assert with_scan.diagnosis.stage in (without.diagnosis.stage, "Undetermined", "Dementia")
    mildest = without.diagnosis.allowed[0]
    assert with_scan.diagnosis.shares[mildest] <= without.diagnosis.shares[mildest]


def test_a_filled_cell_that_was_not_read_is_named_and_nothing_is_called_absent(tmp_path):
    (tmp_path / "visits.csv").write_text("id,age,mmse,PiB uptake\na,70,22,high\nb,70,22,\n")
    filled, empty = (emad.report(clinical=tmp_path / "visits.csv", id=name, out=tmp_path / name) for name in "ab")
    assert (filled.unread, filled.missing, empty.unread) == (("PiB uptake",), (), ())
    assert "No CSF, PET" in text(empty) and "No CSF, PET" not in text(filled)
    assert "PiB uptake" in (tmp_path / "a" / "report.html").read_text().split('class="staging"')[0].split("<main>")[1]
    (tmp_path / "letter.txt").write_text("Amyloid PET was not performed.")
    assert [emad.check(tmp_path / "letter.txt", each)[0].verdict for each in (filled, empty)] == [
        "not_checked",
        "supported",
    ]


@pytest.mark.parametrize("values", [{"mmse": 17, "cdr": 1}, {"moca": 27, "amyloid_pet_centiloid": 80}], ids=str)
def test_guessing_ahead_changes_no_word_of_the_draft(reporter, values):
    visit = Visit(age=75, **values)
    case = Case(visit, tuple(clinical_evidence(visit, Cutoffs.with_defaults())), "nia-aa-2018")
    (alone,), (in_a_batch, _) = reporter.generator.write([case]), reporter.generator.write([case, case])
    assert alone.draft == in_a_batch.draft


def test_outside_the_trained_ages_there_is_no_estimate_and_the_table_still_holds(reporter):
    settled, left_open = (reporter.report(Visit(age=48, mmse=17, cdr=cdr)) for cdr in (1, None))
    assert (settled.diagnosis.stage, settled.diagnosis.probabilities) == ("Dementia", None)
    assert (left_open.diagnosis.stage, left_open.diagnosis.probabilities) == ("Undetermined", None)


def test_each_volume_is_that_of_its_labels_on_the_scans_grid(lopsided_report):
    labels, scan = nib.load(lopsided_report / "labels.nii.gz"), nib.load(lopsided_report.parent / "t1.nii")
    assert labels.shape == scan.shape and labels.affine == pytest.approx(scan.affine)
    volumes = [item for item in read_report(lopsided_report).evidence if item.labels]
    assert len(volumes) == 21
    for item in volumes:
        assert item.value == pytest.approx(
            np.isin(labels.dataobj, item.labels).sum() * 0.92**3 / 1000, rel=0.005, abs=0.0005
        )


def test_a_shrunken_hippocampus_is_flagged_on_its_side_alone(lopsided_report):
    report = read_report(lopsided_report)
    assert (items(report)["hippocampus_left"].status, items(report)["hippocampus_right"].status) == (
        "abnormal",
        "normal",
    )
    assert (report.biomarkers.A, report.biomarkers.N) == ("unknown", "positive")
    assert "Alzheimer" not in text(report) and "prior" not in text(report)


def test_unknown_sides_are_named_nowhere(reporter, template):
    found = reporter.measure(Scan(template, sides_known=False))
    report = reporter.report(Visit(age=70), found)
    html = documents(report, (found.scan.volume, found.labels), with_pdf=False)[1]["report.html"].decode()
    assert not any(side in text(report) + " ".join(items(report)) for side in ("left", "right"))
    assert items(report)["hippocampus"].value_text in text(report)
    assert ">L<" not in html and not any(name.endswith(("left", "right")) for name in report.scan.volumes)


@pytest.mark.usefixtures("scans_measured_once")
def test_a_rescan_shows_no_change_and_a_fallen_score_does(lopsided_report, tmp_path):
    values = {"age": 64, "mmse": 19, "cdr": 1, "date": "2026-03-01"}
    report = emad.report(lopsided_report.parent / "t1.nii", id=ID, values=values, prior=lopsided_report, out=tmp_path)
    changes = {name: (item.value, item.status) for name, item in items(report).items() if item.group == "change"}
    assert changes.pop("mmse_change") == changes.pop("mmse_trend") == (-3, "abnormal")
    assert len(changes) == 10 and set(changes.values()) == {(0, "normal")}
    assert "-3 points a year" in text(report)
    assert oracle.faults(report.model_dump(mode="json")) == []


@pytest.mark.usefixtures("scans_measured_once")
def test_real_rescans_show_no_change(real_data, tmp_path):
    for first, second in (("1003", "1023"), ("1018", "1038")):
        scans = [real_data / "manual_labels" / f"{name}_t1.nii.gz" for name in (first, second)]
        emad.report(scans[0], id="a", out=tmp_path / first)
        report = emad.report(scans[1], id="a", prior=tmp_path / first, out=tmp_path / second)
        assert [item.direction for item in report.evidence if item.group == "change"] == [None] * 10


@pytest.mark.parametrize(
    ("person", "date", "cause"),
    [("another", "2025-01-01", "same person"), (None, "2025-01-01", "same person"), (ID, "2020-01-01", "after this")],
)
def test_a_prior_of_another_person_or_a_later_day_is_refused(lopsided_report, tmp_path, person, date, cause):
    with pytest.raises(ReportError, match=cause):
        emad.report(id=person, values={"mmse": 20, "date": date}, prior=lopsided_report, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_report_replaces_only_its_own_visit(lopsided_report, tmp_path):
    folder = shutil.copytree(lopsided_report, tmp_path / "report")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(ReportError, match="holds the report of <script>"):
        emad.report(id="another", values={"mmse": 20}, out=folder)
    with pytest.raises(ReportError, match="another visit"):
        emad.report(id=ID, values={"mmse": 20, "date": "2025-03-01"}, out=folder)
    emad.report(id=ID, values={"mmse": 20, "date": "2024-03-01"}, out=folder)
    set_aside, *others = sorted(folder.glob("[!.]*"))
    assert [path.name for path in others] == ["notes.txt", "record.json", "report.html", "report.json"]
    assert set_aside.read_bytes() == (lopsided_report / "measurement.npz").read_bytes()
    (folder / "record.json").unlink()
    (folder / "report.json").write_text("{}")
    with pytest.raises(ReportError, match="not part of an emad report"):
        emad.report(id=ID, values={"mmse": 20}, out=folder)


def test_nothing_to_report_on_is_refused(tmp_path):
    with pytest.raises(ClinicalError, match="nothing to report"):
        emad.report(id="a", out=tmp_path)


def test_a_laboratorys_cutoffs_and_new_marker_reach_the_text(tmp_path):
    (tmp_path / "lab.toml").write_text(
        '[[cutoff]]\nid = "csf_abeta42"\nassay = "innotest"\nabnormal = "< 550"\nsource = "Ours"\n'
        '[[cutoff]]\nid = "csf_nfl"\nname = "CSF NfL"\nunit = "pg/mL"\nmarker = "N"\n'
        'abnormal = "> 1500"\nsource = "Ours"\n'
    )
    values = {"age": 70, "cdr": 0.5, "csf_assay": "innotest", "csf_abeta42": 400, "csf_nfl": 2400}
    report = emad.report(values=values, cutoffs=tmp_path / "lab.toml", out=tmp_path / "report")
    assert (report.biomarkers.A, report.biomarkers.T, report.biomarkers.N) == ("positive", "unknown", "positive")
    assert any(f"CSF NfL (2400 pg/mL) is {word}." in text(report) for word in ("raised", "elevated"))


@pytest.mark.usefixtures("scans_measured_once")
def test_norms_from_ones_own_controls_move_the_percentiles(lopsided_report, tmp_path):
    """Among controls who all have this small left hippocampus, it is normal."""
    stored, random = json.loads((lopsided_report / "report.json").read_text(encoding="utf-8")), np.random.default_rng(0)
    for number in range(40):
        evidence = [
            e | {"value": e["value"] * random.normal(1, 0.08)} if e["labels"] else e for e in stored["evidence"]
        ]
        evidence = [e | {"value": 55 + number / 2} if e["id"] == "age" else e for e in evidence]
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "report.json").write_text(
            json.dumps(
                stored
                | {"id": str(number), "diagnosis": stored["diagnosis"] | {"allowed": ["CN"]}, "evidence": evidence}
            )
        )
    second_visit = shutil.copytree(tmp_path / "0", tmp_path / "0 again")
    norms = emad.fit_norms([second_visit, *(tmp_path / str(number) for number in range(40))], tmp_path / "norms.json")
    assert norms.controls == 40
    scan = lopsided_report.parent / "t1.nii"
    report = emad.report(scan, values={"age": 62, "sex": "m"}, norms=tmp_path / "norms.json", out=tmp_path / "report")
    assert 30 <= items(report)["hippocampus_left"].percentile <= 70

    (tmp_path / "other.json").write_text(norms.model_copy(update={"segmenter": "another"}).model_dump_json())
    with pytest.raises(ModelError, match="another segmenter"):
        emad.report(values={"age": 62}, norms=tmp_path / "other.json", out=tmp_path / "refused")


def test_biomarkers_and_genes_move_neither_the_estimate_nor_the_stage(reporter):
    scores = {"age": 75, "mmse": 28, "faq": 1}
    biology = {"amyloid_pet_centiloid": 95, "apoe": "ε4/ε4", "family_history": True}
    plain, loaded = (reporter.report(Visit(**values)).diagnosis for values in (scores, scores | biology))
    assert (loaded.stage, loaded.probabilities) == (plain.stage, plain.probabilities)


def test_a_ratio_outranks_abeta42_and_the_report_says_so(tmp_path):
    values = {"csf_assay": "elecsys2", "csf_abeta42": 900, "csf_ptau181": 12}
    report = emad.report(values=values, out=tmp_path)
    assert report.biomarkers.A == "negative" and "the one that counts is the p-tau/Aβ42 ratio (0.0133)" in text(report)


def test_with_no_id_a_report_is_not_replaced_by_that_of_another_scan(lopsided_report, tmp_path):
    stored = read_report(lopsided_report).model_copy(update={"id": None, "date": None})
    (tmp_path / "report.json").write_text(stored.model_dump_json(), encoding="utf-8")
    with pytest.raises(ReportError, match="another scan"):
        emad.report(template_path(), out=tmp_path)


def test_a_patient_is_refused_as_a_control(lopsided_report, tmp_path):
    with pytest.raises(ReportError, match="its stage is MCI"):
        emad.fit_norms([lopsided_report], tmp_path / "norms.json")


def test_on_brainlat_few_controls_are_impaired_and_no_patient_is_normal(real_data):
    everyone, left_out = (
        [dict(zip(table.header, row, strict=True)) for row in table.rows] for table in brainlat_tables(real_data, None)
    )
    assert int(everyone[0]["Called impaired"].split()[0]) <= 0.12 * 71
    for _, alzheimers, _ in (everyone, left_out):
        count = int(alzheimers["BrainLat"].removeprefix("Alzheimer's dementia ").strip("()"))
        assert alzheimers["CN"] == "0" and int(alzheimers["MCI"]) <= 0.25 * count


def test_a_header_that_contradicts_the_row_is_reported():
    scan = Subject(age=74, sex="male")
    assert header_findings(scan, Visit(age=74.9, sex="male")) == header_findings(scan, Visit()) == []
    age, sex = header_findings(scan, Visit(age=61, sex="female"))
    assert "age 74, and the clinical values 61" in age.message and "sex male" in sex.message
