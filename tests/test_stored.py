"""Files as releases 0.2.0 and 0.3.0 write them. They are never edited: a new format version adds its own."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import emad
from emad.anatomy.norms import Norms
from emad.app.drafts import Draft
from emad.clinical.cutoffs import Cutoffs, own_cutoffs
from emad.clinical.rating import clinical_evidence
from emad.cohorts.records import read_records
from emad.model.config import SegmenterConfig
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.model.inputs import Inputs
from emad.model.network import Network
from emad.model.sea_head import Grounder, Segmenter
from emad.readers.tables.typed_values import read_form
from emad.store.report_folder import read_report

STORED = Path(__file__).parent / "data" / "stored"


def holds(opened, stored):
    """Whether every stored value is still there; a later version may add more. `elecsys` is the first generation."""
    if isinstance(stored, dict):
        return all(name in opened and holds(opened[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == ("elecsys1" if stored == "elecsys" else stored)


def test_each_opens_whole():
    opened = {
        "report-1/report.json": read_report(STORED / "report-1"),
        "report-1-charts/report.json": read_report(STORED / "report-1-charts"),
        "report-1-elecsys/report.json": read_report(STORED / "report-1-elecsys"),
        "cohort-1-elecsys.jsonl": read_records(STORED / "cohort-1-elecsys.jsonl")[0],
        "draft-elecsys.json": Draft.model_validate_json((STORED / "draft-elecsys.json").read_bytes()),
        "norms-1.json": Norms.read(STORED / "norms-1.json"),
        "cohort-1.jsonl": read_records(STORED / "cohort-1.jsonl")[0],
    }
    for name, value in opened.items():
        assert holds(value.model_dump(mode="json"), json.loads((STORED / name).read_bytes())), name


def test_stored_evidence_gains_its_measure_and_side(tmp_path):
    stored = json.loads((STORED / "report-1-charts" / "report.json").read_bytes())
    assert not any("measure" in item for item in stored["evidence"])
    change = {"name": "", "group": "change", "value": -3.0, "derived_from": ["hippocampus_right"]}
    stored["evidence"].append({"id": "hippocampus_right_change", **change})
    (tmp_path / "report.json").write_text(json.dumps(stored))
    found = {item.id: (item.measure, item.side) for item in read_report(tmp_path).evidence}
    assert found["mmse"] == ("mmse", None)
    assert found["temporal_horn_left"] == ("temporal_horn", "left")
    assert found["hippocampal_occupancy_right"] == ("hippocampal_occupancy", "right")
    assert found["hippocampal_asymmetry"] == ("hippocampal_asymmetry", None)
    assert found["hippocampus_right_change"] == ("hippocampus", "right")


def test_a_stored_report_serves_as_a_prior_and_for_a_check(tmp_path):
    report = emad.report(id="example", values={"mmse": 20}, prior=STORED / "report-1", out=tmp_path / "report")
    assert [item.value for item in report.evidence if item.group == "change"] == [-6, -6]
    assert (report.biomarkers.A, report.history[0].stages) == ("positive", ("MCI",))
    (tmp_path / "letter.txt").write_text("Her MMSE was 26. Her MoCA was 29.")
    verdicts = [each.verdict for each in emad.check(tmp_path / "letter.txt", STORED / "report-1")]
    assert verdicts == ["supported", "contradicted"]


def statuses(visit, cutoffs=None):
    return {
        item.id: item.status
        for item in clinical_evidence(visit, Cutoffs.with_defaults(own_cutoffs(cutoffs) if cutoffs else ()))
    }


def test_a_stored_cohorts_elecsys_is_rated_as_the_first_generation():
    (record,) = read_records(STORED / "cohort-1-elecsys.jsonl")
    assert (record.visit.csf_ptau181.value, statuses(record.visit)["csf_ptau181"]) == (27, "abnormal")


@pytest.mark.parametrize(
    ("assay", "status"), [("elecsys1", "abnormal"), ("Elecsys", "abnormal"), ("elecsys2", "normal")]
)
def test_a_stored_cutoff_file_holds_for_the_first_generation_and_for_nfl_without_an_assay(assay, status):
    visit = read_form({"age": "75", "csf_assay": assay, "csf_ptau181": "22", "plasma_nfl": "30"}, {}).visit
    found = statuses(visit, STORED / "cutoffs-elecsys.toml")
    assert (found["csf_ptau181"], found["plasma_nfl"]) == (status, "abnormal")


def test_a_stored_reports_elecsys_is_the_first_generation_in_a_follow_up_and_a_check(tmp_path):
    values = {"date": "2025-03-01", "mmse": 24, "cdr": 0.5}
    report = emad.report(id="example", values=values, prior=STORED / "report-1-elecsys", out=tmp_path / "report")
    (ptau,) = (item for item in report.evidence if item.id == "csf_ptau181")
    assert (ptau.assay, ptau.status, report.biomarkers.A) == ("elecsys1", "abnormal", "positive")
    (tmp_path / "letter.txt").write_text("CSF was analysed on the Elecsys. CSF was analysed on the Elecsys II.")
    verdicts = [each.verdict for each in emad.check(tmp_path / "letter.txt", STORED / "report-1-elecsys")]
    assert verdicts == ["supported", "contradicted"]


def test_a_batch_resumes_over_a_stored_report(tmp_path):
    for stored in ("report-1", "report-1-charts"):
        shutil.copytree(STORED / stored, tmp_path / stored / "example")
        (tmp_path / "visits.csv").write_text(f"id,mmse,date\nexample,20,{read_report(STORED / stored).date or ''}\n")
        (outcome,) = emad.batch(tmp_path / "visits.csv", out=tmp_path / stored)
        assert (outcome.status, outcome.cells["mmse"]) == ("ok", 20)


def test_an_imported_cohort_opens_whole_with_its_paths_resolved():
    path = STORED / "cohort-1-imported.jsonl"
    for record, line in zip(read_records(path), path.read_bytes().splitlines(), strict=True):
        stored = json.loads(line)
        files = {name: (STORED.resolve() / stored[name]).as_posix() for name in ("scan", "images") if name in stored}
        assert holds(record.model_dump(mode="json"), stored | files)


@torch.inference_mode()
def test_a_stored_model_computes_what_the_release_that_wrote_it_did():
    folder = ModelFolder.open(STORED / "model-2")
    case = Inputs(
        np.linspace(-1, 1, 17920).reshape(5, 56, 64),
        [("age unrated", 0.3), ("mmse abnormal 22", -1.0)] * 4,
        "<sMRI><clinical>Criteria: nia-aa-2018\n",
        {"age": 0.3, "mmse": -1.0},
    )
    assert Estimator.load(folder)([case])[0].tolist() == pytest.approx([-0.697018, 1.107738, 0.909283], abs=1e-4)
    assert Network.load(folder).report_loss([case], ["mmse abnormal"]).item() == pytest.approx(4.901983, abs=1e-4)
    assert Grounder.load(folder)(["The MMSE is low."], ["MMSE abnormal"]).item() == pytest.approx(-1.850349, abs=1e-4)
    image = torch.linspace(-1, 1, 32**3).reshape(1, 1, 32, 32, 32)
    for part, wanted in (("head", (-3.123092, 0.077570)), ("structures", (-1.760049, 0.104346))):
        network = Segmenter(folder.read(part, SegmenterConfig)).eval()
        folder.load_into(network, folder.read_weights(part))
        logits = network(image, torch.zeros(1, dtype=torch.long), [["left hippocampus"]])
        assert (logits.mean().item(), logits.std().item()) == pytest.approx(wanted, abs=1e-4)


def test_a_stored_model_is_exported_once_and_writes_a_report(tmp_path, monkeypatch, caplog):
    model = shutil.copytree(STORED / "model-2", tmp_path / "model")

    def report(out):
        return emad.report(values={"age": 75, "mmse": 17, "cdr": 1}, model=model, out=tmp_path / out)

    without_torch = {"target": "emad.core.extras.find_spec", "name": lambda name: None}
    with monkeypatch.context() as patch, pytest.raises(emad.EmadError, match=r"must be exported .* `train` extra"):
        patch.setattr(**without_torch)
        report("refused")
    with caplog.at_level("INFO", "emad"):
        report("first")
    assert "Exporting" in caplog.text
    monkeypatch.setattr(**without_torch)
    diagnosis = report("second").diagnosis
    assert diagnosis.stage == "Dementia"
    assert diagnosis.probabilities == pytest.approx({"CN": 0.2292, "MCI": 0.3524, "Dementia": 0.4184}, abs=2e-4)
