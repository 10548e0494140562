"""The `medium` preset, from a table of written reports to a released report, with a tiny pretrained decoder."""

import json
from pathlib import Path

import pytest
from huggingface_hub.errors import GatedRepoError
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

import emad
from emad.core.errors import ModelError
from emad.model.folder import ModelFolder
from emad.model.inputs import Inputs
from emad.model.network import Network

TABLE = Path(__file__).parents[1] / "data" / "written_reports" / "clinic.csv"
STEPS = "schedule = { steps = 2, batch = 2, warm_up_steps = 1 }"
PROSE = "<Reasoning>\nThe FAQ is abnormal at 14.\nThe MMSE is 12.\n<Diagnosis>\nShe has dementia.\n"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    rows = TABLE.read_text(encoding="utf-8").splitlines(keepends=True)
    (data / "clinic.csv").write_text("".join([*rows[:25], *rows[201:207]]), encoding="utf-8")
    emad.import_cohort({"table": data / "clinic.csv"}, out=data / "cohort.jsonl")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.save_pretrained(data / "decoder")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 32}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(data / "decoder")
    (data / "tiny.toml").write_text(f"""
        preset = "medium"
        gradient_checkpointing = true
        network.decoder.pretrained = "{(data / "decoder").as_posix()}"
        pretrain.{STEPS}
        estimator.{STEPS}
        grounder.{STEPS}
        sft = {{ drafts = 2, validation_cases = 2, max_tokens = 8, {STEPS} }}
        grpo = {{ validation_cases = 2, max_tokens = 8, rewards.consistency = 0, {STEPS} }}
    """)
    return data


@pytest.fixture(scope="module")
def run(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("emad.training.tokenizer.TOKENIZER_CASES", 20)
        return emad.train(data / "tiny.toml", data, data / "run").parent


def test_the_model_writes_a_report_that_names_its_reader(run, tmp_path, monkeypatch):
    values = {"age": 74, "sex": "female", "mmse": 21, "faq": 14}
    monkeypatch.setattr("emad.model.config.MAX_REPORT_TOKENS", 4)  # two steps teach it nothing
    report = emad.report(values=values, model=run / "model", out=tmp_path / "untaught")
    assert report.provenance.reader == "free" and {sentence.author for sentence in report.sentences} == {"rule"}
    assert not report.diagnosis.withheld

    monkeypatch.setattr("emad.model.decoder.Decoder.write", lambda *_: [PROSE])
    monkeypatch.setattr("emad.pipeline.generator.LEAST_SCORE", -1e9)
    report = emad.report(values=values | {"apoe": "4/4"}, model=run / "model", out=tmp_path / "taught")
    by_model = [sentence.text for sentence in report.sentences if sentence.author == "model"]
    assert by_model == ["The FAQ is abnormal at 14.", "She has dementia."]
    assert "genetics" in {driver.without for driver in report.diagnosis.drivers}


def test_a_prompt_begins_with_the_bos_token(run):
    network = Network.load(ModelFolder.open(run / "model"))
    assert network([Inputs(None, [("age", 0.0)], "A<sMRI><clinical>")])[0][0].equal(network.decoder.embed([1])[0])


def test_the_decoders_own_diagnosis_is_scored_before_and_after_grpo(run, monkeypatch):
    drafts = iter([["No stage."] * 6, [PROSE] * 6])
    monkeypatch.setattr("emad.evaluation.paper.drafting.greedy_drafts", lambda *_, **__: next(drafts))
    emad.evaluate(run, ["diagnosis"], ablations=False)
    table = json.loads((run / "tables" / "diagnosis.json").read_text())[-1]
    accuracy = {name: cells[1]["value"] for name, *cells in table["rows"] if "likeliest" not in name}
    assert "decoder's own diagnosis: three classes, 6 held-out" in table["title"]
    assert accuracy == {"No RFT": 0, "All rewards": 0.5, "Change by GRPO": 0.5}  # three of the six have dementia


def test_written_reports_are_refused_for_the_closed_reader(data, tmp_path):
    (tmp_path / "closed.toml").write_text((data / "tiny.toml").read_text() + 'network.reader = "closed"')
    with pytest.raises(ModelError, match=r'network\.reader = "free"'):
        emad.train(tmp_path / "closed.toml", data, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_gated_model_is_reported_before_training_starts(data, tmp_path, monkeypatch):
    def refuse(name):
        raise OSError("You are trying to access a gated repo.") from GatedRepoError.__new__(GatedRepoError)

    monkeypatch.setattr("transformers.AutoConfig.from_pretrained", refuse)
    with pytest.raises(ModelError, match=r"gated model.*Accept its licence.*hf auth login"):
        emad.train(data / "tiny.toml", data, tmp_path / "run")
    assert not (tmp_path / "run").exists()
