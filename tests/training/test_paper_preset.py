"""A researcher's path: an invented ADNI download, its import, `paper` at tiny sizes, every table, and a report."""

import csv
import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import pytest
import torch
from cohorts.downloads import AIBL, written
from peft import AutoPeftModelForCausalLM
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tokenizers import Tokenizer
from transformers import (
    BertConfig,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    LongformerConfig,
    LongformerModel,
    PreTrainedTokenizerFast,
)

import emad
from emad.cohorts.records import read_records
from emad.core.errors import ModelError
from emad.evaluation.paper import cross_validation, label_efficiency
from emad.evaluation.paper.evaluate import across_seeds
from emad.model import SHIPPED
from emad.model.folder import ModelFolder
from emad.model.inputs import Inputs
from emad.model.network import Network
from emad.training.log import read_log
from emad.training.stages import finished_run

LETTERS = Path(__file__).parents[1] / "data" / "letters" / "tuning"
JUDGE = "cross-encoder/nli-MiniLM2-L6-H768"
# By diagnosis: MMSE, sum of boxes, FAQ, MoCA, and a report's words for it.
SCORES = {
    "CN": (29, 0, 0, 28, "She is cognitively normal"),
    "MCI": (26, 1.5, 2, 21, "This is mild cognitive impairment"),
    "Dementia": (21, 5, 14, 15, "She has dementia"),
}
PEOPLE = 9  # one of each diagnosis in each of three folds, with two visits
STEPS = "schedule = { steps = 2, batch = 2, parts = 2, warm_up_steps = 1, checkpoint_steps = 2, workers = 0 }"


def write_download(folder, scan):
    """Each person has the same scan and a report at baseline."""
    rows = ["RID,PTID,VISCODE,EXAMDATE,DX,AGE,Years_bl,PTGENDER,ABETA,MMSE,CDRSB,FAQ,MOCA"]
    folds, reports = ["subject,fold"], {}
    for rid in range(1, PEOPLE + 1):
        label, name = list(SCORES)[rid % 3], f"011_S_{rid:04}"
        mmse, boxes, faq, moca, words = SCORES[label]
        for years, code in enumerate(("bl", "m12")):
            person = f"{rid},{name},{code},{2010 + years}-03-15,{label},{65 + rid},{years},Female"
            rows.append(f"{person},{500 + 100 * rid},{mmse},{boxes},{faq},{moca}")
        folds.append(f"{name},{(rid - 1) // 3}")
        reports[f"reports/{name}_bl.txt"] = f"Her MMSE is {mmse}. The FAQ is {faq} [evidence: faq]. {words}."
        (image := folder / f"adni/ADNI/{name}/MPRAGE/2010-03-16_09_30_00.0/I{rid}").mkdir(parents=True)
        shutil.copy(scan, image)
    tables = {"adni/ADNIMERGE_14Oct2024.csv": "\n".join(rows), "folds.csv": "\n".join(folds)}
    return written(folder, tables | reports | {f"aibl/{name}": text for name, text in AIBL.items()})


def write_pretrained_models(folder):
    """In the hub's format."""
    words = Tokenizer.from_file(str(SHIPPED / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", model_max_length=512)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 32}
    sizes["vocab_size"] = words.get_vocab_size()
    torch.manual_seed(0)
    models = {
        "llama": LlamaForCausalLM(LlamaConfig(**sizes)),
        "longformer": LongformerModel(LongformerConfig(attention_window=64, **sizes)),
        "bert": BertModel(BertConfig(**sizes)),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)


@pytest.fixture(scope="module")
def data(tmp_path_factory, template, reporter, measure_once):
    data = tmp_path_factory.mktemp("data")
    nib.save(nib.Nifti1Image(template.voxels, template.affine), data / "t1.nii")
    write_download(data, data / "t1.nii")
    measured = {}

    def measure(scan, _):
        return measured.get("scan") or measured.setdefault("scan", measure_once(reporter, scan))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("emad.cohorts.prepare_scans.measure", measure)
        studies = {"adni": data / "adni", "aibl": data / "aibl"}
        emad.import_cohort(studies, out=data / "cohort.jsonl", reports=data / "reports", folds=data / "folds.csv")
    write_pretrained_models(data)
    (data / "tiny.toml").write_text(f"""
        preset = "paper"
        network.image_encoder = {{ width = 32, layers = 1 }}
        network.text_encoder.pretrained = "{(data / "longformer").as_posix()}"
        network.decoder.pretrained = "{(data / "llama").as_posix()}"
        pretrain.{STEPS}
        estimator.{STEPS}
        grounder.{STEPS}
        sft = {{ drafts = 2, labelled = 2, max_tokens = 6, {STEPS} }}
        grpo = {{ labelled = 2, max_tokens = 6, {STEPS} }}
    """)
    return data


@pytest.fixture(scope="module", autouse=True)
def few_cases_for_the_tokenizer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("emad.training.tokenizer.TOKENIZER_CASES", 10)
        yield


@pytest.fixture(scope="module")
def run(data):
    return emad.train(data / "tiny.toml", data, data / "run").parent


@pytest.fixture(scope="module")
def tables(data, run):
    with pytest.MonkeyPatch.context() as patch:
        recipe = replace(label_efficiency.RECIPE, teacher=str(data / "bert"), length=0.002)
        patch.setattr(label_efficiency, "RECIPE", recipe)
        patch.setattr(label_efficiency, "SHARES", (1.0,))
        found = emad.evaluate(run, encoder=JUDGE, labelled=[LETTERS])
    return {table.title: table for table in found}


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_baseline_has_its_scan_and_the_report_that_is_named_as_adni_names_it(data):
    records = [record for record in read_records(data / "cohort.jsonl") if record.images]
    assert [record.visit.id for record in records] == [f"adni-{rid}_bl" for rid in range(1, PEOPLE + 1)]
    assert all(record.report[0].text == f"Her MMSE is {record.visit.mmse:g}." for record in records)


def test_the_split_is_in_a_file_that_an_import_reads_back(data, run, tmp_path):
    split = {row["subject"]: (row["fold"], row["role"]) for row in rows_of(run / "split.csv")}
    assert [split[f"adni-{rid}"] for rid in (1, 4, 7)] == [("0", "test"), ("1", "validation"), ("2", "training")]
    again = emad.import_cohort(
        {"adni": data / "adni"}, out=tmp_path / "c.jsonl", folds=run / "split.csv", measure=False
    )
    assert all(str(record.fold) == split[record.person][0] for record in again.records)


def test_the_decoder_is_validated_on_people_that_it_does_not_learn_from(run):
    trained = finished_run(run)
    assert {record.fold for record in trained.examples(trained.config.sft).people.records} == {2}
    for stage in ("sft", "grpo"):
        events, last = EventAccumulator(str(run / stage)).Reload(), read_log(run / stage)[-1]
        assert [event.step for event in events.Scalars("stage")] == [1, 2] and last["validation"] == 0
        assert events.Scalars("validation loss")[0].value == pytest.approx(last["validation loss"], rel=1e-3)


def test_peft_loads_the_adapter_onto_the_pretrained_decoder(data, run):
    decoder, ids = Network.load(ModelFolder.open(run / "model")).decoder, torch.tensor([[5, 300, 41]])
    with torch.no_grad():
        ours = decoder.causal(decoder.embed(ids))
        adapted = AutoPeftModelForCausalLM.from_pretrained(run / "grpo" / "adapter")(ids).logits
        pretrained = LlamaForCausalLM.from_pretrained(data / "llama")(ids).logits
    assert (ours - adapted).abs().max() < (ours - pretrained).abs().max() / 3
    saved = torch.load(run / "sft" / "checkpoint.pt")["model"]
    assert {"lora_" in name for name in saved if ".decoder." in name} == {True}  # without the frozen weights


def test_a_pretrained_longformer_can_tell_which_word_belongs_to_which_line(run):
    encoders = Network.load(ModelFolder.open(run / "model")).encoders
    cases = [[("faq", 0.0), ("moca", 0.0)], [("moca", 0.0), ("faq", 0.0)]]
    with torch.no_grad():
        lines = encoders.encode(encoders.batch_of([Inputs(None, lines, "") for lines in cases])).text
    assert not torch.allclose(lines[0, 1], lines[1, 2], atol=0.01)


def test_every_table_is_written_and_names_the_protocol(run, tables):
    protocol = "no-label-scores (the diagnosis is made without cdr, cdr_sb, mmse, logical_memory_delayed)"
    texts = {path.stem: path.read_text(encoding="utf-8") for path in (run / "tables").glob("*.md")}
    assert texts.keys() == {"diagnosis", "drafts", "likeness", "grounding"}
    assert "".join(texts.values()).count(f"Protocol: {protocol}") == len(tables) == 10
    own = [row[0] for row in tables["The decoder's own diagnosis: three classes, 7 held-out visits"].rows]
    assert {"SFT on the MRI alone: the likeliest stage", "No RFT", "Change by GRPO"} < set(own)
    drafts = {name: cells for name, *cells in tables["The raw decoder on 7 held-out visits"].rows}
    assert {"Format reward", "Format and NIA-AA rewards"} < drafts.keys()
    assert [cell.value for cell in drafts["The 3 written references"][:6]] == [1] * 6


def test_each_visit_has_its_predictions_and_its_drafts_in_a_file(run, tables):
    estimates = [row for row in rows_of(run / "tables" / "predictions.csv") if row["model"] == "emad"]
    assert len({row["id"] for row in estimates}) == len(estimates) == 2 * PEOPLE + 1  # with AIBL's one
    assert all(sum(float(row[f"p_{stage.lower()}"]) for stage in SCORES) == pytest.approx(1) for row in estimates)
    assert set(Counter(row["id"] for row in rows_of(run / "tables" / "decoder_predictions.csv")).values()) == {4}
    lines = (run / "tables" / "drafts.jsonl").read_text(encoding="utf-8").splitlines()
    drafts = {row["id"]: row for row in map(json.loads, lines)}
    assert drafts["adni-1_m12"]["stages"] == ["MCI"] and drafts["aibl-12_bl"]["stages"] == []
    assert "This is mild cognitive impairment." in drafts["adni-1_bl"]["reference"]
    assert not any("MMSE" in row["reference"] for row in drafts.values())


def test_the_baselines_learn_from_the_same_people_as_the_estimator(run, monkeypatch):
    folds = []
    monkeypatch.setattr(cross_validation, "_add", lambda *given: folds.extend(record.fold for record in given[3]))
    cross_validation.out_of_fold(finished_run(run), [0])
    assert set(folds) == {2} and [path.name for path in (run / "estimator").glob("without-*")] == ["without-fold-1"]


def test_another_seed_trains_another_model_and_the_tables_are_averaged(data, run, tables, tmp_path):
    other = emad.train(data / "tiny.toml", data, tmp_path, seed=1).parent
    assert (other / "split.csv").read_bytes() == (run / "split.csv").read_bytes()
    assert all(read_log(other / stage)[0]["text"] != read_log(run / stage)[0]["text"] for stage in ("pretrain", "sft"))
    title = "The decoder's own diagnosis: three classes, 7 held-out visits"
    own = next(table for table in emad.evaluate(other, ["diagnosis"], ablations=False) if table.title == title)
    first, second = tables[title].rows[0][1].value, own.rows[0][1].value
    combined = next(table for table in across_seeds([run, other]) if table.title.startswith(title))
    assert combined.rows[0][1] == f"{(first + second) / 2:.3f} ± {abs(first - second) / 2**0.5:.3f}"
    with pytest.raises(ModelError, match="its own --seed"):
        across_seeds([run, run])


def test_the_model_reports_on_a_scan(data, run, tmp_path, monkeypatch, measure_once, reporter):
    monkeypatch.setattr("emad.model.config.MAX_REPORT_TOKENS", 4)  # two steps teach it nothing
    monkeypatch.setattr(type(reporter), "measure", lambda _, scan: measure_once(reporter, scan))
    values = {"age": 74, "sex": "female", "mmse": 21, "faq": 14}
    report = emad.report(data / "t1.nii", values=values, model=run / "model", out=tmp_path)
    assert report.diagnosis.stage == "Dementia" and "mmse" in report.diagnosis.withheld
    assert "hippocampus_left" in {name for sentence in report.sentences for name in sentence.evidence}
