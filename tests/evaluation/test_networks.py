"""`emad evaluate networks`: what changes in a report when each network is removed."""

import shutil

from emad.cohorts.cases import case_of
from emad.cohorts.records import Record
from emad.core.visit import Visit
from emad.evaluation.clinical.released_reports import removal_table
from emad.model.folder import ModelFolder


def test_each_removal_changes_what_that_network_decides_and_no_more(reporter):
    small = {"hippocampus": 2.0, "amygdala": 0.8, "temporal_horn": 1.0, "lateral_ventricle": 20}
    volumes = {
        f"{name}{side}": ml * (1 if side else 2) for name, ml in small.items() for side in ("_left", "_right", "")
    }
    records = [
        Record(person="staged by the estimator", visit=Visit(age=75, mmse=8)),
        Record(person="atrophied", visit=Visit(age=55, cdr=1), volumes_ml=volumes | {"icv": 1500, "brain": 1100}),
    ]
    table = removal_table("Two", reporter.folder, [case_of(record, reporter.norms) for record in records])
    stage_cause_and_facts = {name: (stage, cause, facts) for name, stage, cause, _, facts in table.rows}
    assert stage_cause_and_facts["Estimator"] == ("1", "0", "1")
    assert stage_cause_and_facts["Segmenters"] == ("0", "1", "1")
    assert stage_cause_and_facts["Decoder's draft"][:2] == stage_cause_and_facts["Grounder"][:2] == ("0", "0")


def test_a_model_of_free_prose_is_read_by_its_own_reader(reporter, monkeypatch, tmp_path):
    """The rules leave the genotype itself unsaid, so here the decoder adds a fact."""
    monkeypatch.setattr("emad.model.runtime.NetworkSession.draft", lambda *_: ["She carries one copy of APOE ε4."])
    monkeypatch.setattr("emad.pipeline.generator.LEAST_SCORE", -1e9)
    folder = ModelFolder(shutil.copytree(reporter.folder.path, tmp_path / "model"))
    folder.write("network", reporter.generator.config.model_copy(update={"reader": "free"}))
    case = case_of(Record(person="carrier", visit=Visit(age=75, sex="female", apoe="ε3/ε4")), reporter.norms)
    facts = {name: cells[3] for name, *cells in removal_table("One", folder, [case]).rows}
    assert (facts["Decoder's draft"], facts["Grounder"]) == ("1", "0")
