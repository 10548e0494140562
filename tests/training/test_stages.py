"""Whole tiny runs of `train`: each stage, no leak of held-out people, resuming, refused settings, and the tables."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
import torch
from training import tiny

import emad
from emad.anatomy.norms import Norms
from emad.clinical.cutoffs import Cutoff
from emad.cohorts.records import read_records, write_records
from emad.core.errors import ModelError
from emad.core.visit import Visit
from emad.language.write.draft import Line
from emad.model.config import EstimatorConfig
from emad.model.folder import SHIPPED, ModelFolder
from emad.training import loop
from emad.training.config import read_config
from emad.training.examples import Examples
from emad.training.people import People
from emad.training.run import Run
from emad.training.stages import finished_run

PARTS = ("estimator", "network", "grounder")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tiny.write_cohort(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return tiny.train(data, tmp_path_factory.mktemp("run"), stages=()).parent


def begun(run, out):
    """A new run folder with the tokenizer, which is the slowest thing to make at this size."""
    (out / "model").mkdir(parents=True)
    for name in ("model.json", "network.json", "tokenizer.json", "decoder_tokenizer.json"):
        shutil.copy(run / "model" / name, out / "model")
    return out


def same_weights(one, other):
    pairs = [[ModelFolder.open(folder / "model").read_weights(part) for folder in (one, other)] for part in PARTS]
    return all(a.keys() == b.keys() and all(a[name].equal(b[name]) for name in a) for a, b in pairs)


def changed(run, before, after, part="network"):
    old, new = (ModelFolder(run / stage).read_weights(part) for stage in (before, after))
    new = {name if name in old else name.replace("base_layer.", ""): weight for name, weight in new.items()}
    return {name for name in old if not old[name].equal(new[name])}


def log(run, stage):
    return [json.loads(row) for row in (run / stage / "log.jsonl").read_text().splitlines()]


def test_a_run_makes_a_calibrated_folder_that_reports(run, tmp_path):
    # So few steps teach little, and the rules write the rest.
    report = emad.report(values={"age": 75, "mmse": 17, "cdr": 1}, model=run / "model", out=tmp_path / "report")
    assert report.diagnosis.stage == "Dementia" and report.diagnosis.plausible
    assert oracle.faults(report.model_dump(mode="json")) == []


def test_each_stage_moves_only_its_own_weights(run):
    by_sft = changed(run, "language", "sft")
    assert all(any(part in name for name in by_sft) for part in ("fusion", "encoder.layer.1", "image_encoder.layers.1"))
    assert not any(name.startswith("decoder") or ".0." in name or "embeddings" in name for name in by_sft)
    by_grpo = changed(run, "sft", "grpo")
    assert by_grpo and all("lora_" in name for name in by_grpo)
    assert changed(run, "grounder", "model", "grounder")


def test_training_leaves_the_callers_arithmetic_as_it_was(run):
    assert sys.float_info.min / 2 > 0


def test_every_loss_and_reward_is_logged_and_drawn(run):
    terms = {"pretrain": {"contrast", "image", "text"}, "sft": {"text", "distillation", "grounding"}}
    terms["grpo"] = {"kl", "reward: format", "reward: nia_aa", "reward: brevity", "groups with equal rewards"}
    for stage, names in terms.items():
        assert [row["step"] for row in log(run, stage)] == [1, 2, 3, 4]
        assert names <= log(run, stage)[0].keys() and (run / stage / "curves.png").stat().st_size > 1000
    assert all(row["distillation"] > 0 for row in log(run, "sft")[1:])  # the student begins as the teacher


def test_grpo_starts_at_the_sft_policy_and_clips_only_on_a_second_update(run):
    first, second, third, fourth = log(run, "grpo")
    assert first["kl"] == 0 < second["kl"]
    assert first["clipped tokens"] == third["clipped tokens"] == 0 < second["clipped tokens"]
    assert second["surrogate"] < first["surrogate"] and fourth["surrogate"] < third["surrogate"]
    # A group's advantages sum to zero, unless a sample was cut off and so left out of the loss.
    whole = [step["surrogate"] for step in (first, third) if not step["cut off"]]
    assert whole and whole == pytest.approx([0] * len(whole), abs=1e-4)


def test_grpo_teaches_the_shipped_decoder_what_is_paid(data, tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "model")
    shutil.copytree(SHIPPED, tmp_path / "sft")
    (tmp_path / "own.toml").write_text("""
        data.cohorts = ["cohort.jsonl"]
        [grpo]
        hard_share = 0
        labelled = 0
        validation_cases = 0
        temperature = 3.5  # the shipped decoder is so sure that its groups would otherwise tie
        rewards = { format = 0, nia_aa = 0, consistency = 0, faithfulness = 0, completeness = 0, silent = 1 }
        schedule = { steps = 20, batch = 4, learning_rate = 2e-3, warm_up_steps = 1, checkpoint_steps = 20 }
    """)
    emad.train(tmp_path / "own.toml", data, tmp_path, ["grpo"], {"silent": lambda draft, _: "{mmse}" not in draft})
    paid = [row["reward: silent"] for row in log(tmp_path, "grpo")]
    assert np.mean(paid[:3]) < 0.75 and min(paid[-4:]) > 0.9


def test_a_fixed_number_of_references_is_all_that_supervised_training_sees(data, reporter):
    config = read_config("small")
    examples = Examples(
        People([], config.network), reporter.norms, config.language.model_copy(update={"references": 5})
    )
    batches = (loop.MicroBatch(step, 0, 16, np.random.default_rng(step)) for step in range(4))
    assert len({str(example.inputs.lines) for batch in batches for example in examples.batch(batch)[0]}) == 5


def test_a_decoder_that_learnt_no_real_label_serves_the_estimator_of_every_fold(run, data, tmp_path):
    (tmp_path / "own.toml").write_text(tiny.CONFIG.replace("real_share = 0.1\n", ""))
    out = begun(run, tmp_path / "run")
    shutil.copy(run / "model" / "norms.json", out / "model")
    with pytest.raises(ModelError, match="the estimator reads its decoder"):
        emad.train(tmp_path / "own.toml", data, out, ["estimator"])
    model = ModelFolder.open(emad.train(tmp_path / "own.toml", data, out, (), {"brevity": tiny.brevity}))
    assert not any(name.startswith("encoders") for name in model.read_weights("estimator"))
    assert "decoder" in model.read("estimator", EstimatorConfig).variables
    table = emad.evaluate(out, ["diagnosis"])[0]
    assert "The decoder" in [row[0] for row in table.rows] and not (out / "folds" / "1" / "pretrain").exists()


def test_calibration_uses_only_training_people_whom_the_scoring_estimator_never_saw(run, data):
    people = json.loads((run / "estimator" / "held_out.json").read_text())["logits"]
    folds = {record.person: record.fold for record in read_records(data / "cohort.jsonl")}
    assert {folds[person] for person in people} == {1, 2}
    assert ModelFolder.open(run / "model").read("estimator", EstimatorConfig).calibration.people == len(people)


def test_a_calibration_persons_logits_do_not_depend_on_their_label(run, data, tmp_path):
    def altered(record):
        return record.model_copy(update={"label": "MCI"}) if (record.fold, record.label) == (1, "Dementia") else record

    write_records(map(altered, records := read_records(data / "cohort.jsonl")), tmp_path / "cohort.jsonl")
    shutil.copy(data / "tiny.toml", tmp_path)
    tiny.train(tmp_path, begun(run, tmp_path / "run"), tiny.STAGES[:3])
    old, new = (json.loads((f / "estimator/held_out.json").read_text())["logits"] for f in (run, tmp_path / "run"))
    assert {record.fold for record in records if old.get(record.person) != new.get(record.person)} == {2}


def test_a_run_is_neither_continued_nor_scored_under_another_split(run, data, tmp_path):
    out = shutil.copytree(run, tmp_path / "run")
    (tmp_path / "other.toml").write_text(tiny.CONFIG.replace("held_out_fold = 0", "held_out_fold = 1"))
    with pytest.raises(ModelError, match="other data, folds or protocol"):
        emad.train(tmp_path / "other.toml", data, out, ["norms"])
    dealt = [r.model_copy(update={"fold": (r.fold + 1) % 3}) for r in read_records(data / "cohort.jsonl")]
    write_records(dealt, tmp_path / "cohort.jsonl")
    with pytest.raises(ModelError, match="other data, folds or protocol"):
        emad.train(data / "tiny.toml", tmp_path, out, ["norms"])
    (out / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | {"data": str(tmp_path)}))
    with pytest.raises(ModelError, match="folds have changed"):
        finished_run(out)


def test_a_stage_that_is_run_again_leaves_those_after_it_to_be_run(run, data, tmp_path):
    tiny.train(data, out := shutil.copytree(run, tmp_path / "run"), ["grounder"])
    with pytest.raises(ModelError, match="not finished: sft, grpo must"):
        finished_run(out)


def test_a_reports_estimate_does_not_read_what_defined_the_label(run, tmp_path):
    given = [{"age": 75, "mmse": 22} | rating for rating in ({}, {"cdr": 0.5, "apoe": "4/4"})]
    plain, rated = (emad.report(values=each, model=run / "model", out=tmp_path).diagnosis for each in given)
    assert plain.probabilities == rated.probabilities and rated.withheld == ("cdr", "apoe")
    with_faq = emad.report(values={"age": 75, "mmse": 22, "faq": 7}, model=run / "model", out=tmp_path).diagnosis
    assert (plain.uncalibrated, with_faq.uncalibrated) == ((), ("faq",))
    assert "It is not calibrated for FAQ" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_held_out_people_and_what_defines_the_label_change_no_estimate(run, data, tmp_path):
    def altered(record):
        if record.fold == 0:
            return record.model_copy(update={"label": "CN", "volumes_ml": None, "images": data / "1.npz"})
        return record.model_copy(update={"visit": record.visit.model_copy(update={"cdr": 3.0})})

    write_records(map(altered, read_records(data / "cohort.jsonl")), tmp_path / "cohort.jsonl")
    shutil.copy(data / "tiny.toml", tmp_path)
    other = tiny.train(tmp_path, begun(run, tmp_path / "run"), tiny.STAGES[:4])
    for name in ("norms.json", "estimator.json", "estimator.safetensors"):
        assert (other / name).read_bytes() == (run / "model" / name).read_bytes(), name


def test_a_run_killed_in_every_stage_resumes_to_the_same_weights(run, data, tmp_path, monkeypatch):
    save, kills = loop._save, []

    def save_and_die(folder, state):
        save(folder, state)
        if len(state["log"]) == 2:
            kills.append(folder.name)
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_save", save_and_die)
    out, left = begun(run, tmp_path), list(tiny.STAGES)
    while left:
        try:
            tiny.train(data, out, left[:1])
            left.pop(0)
        except KeyboardInterrupt:
            pass
    assert kills == ["volumes", "pretrain", "without-fold-1", "without-fold-2", "language", "grounder", "sft", "grpo"]
    assert same_weights(run, out)


def test_two_processes_match_one(run, data, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    subprocess.run([*launcher, tiny.__file__, data, begun(run, tmp_path), *tiny.STAGES], check=True)
    assert same_weights(run, tmp_path)


def test_mixed_precision_gives_nearly_the_same_losses(run, data, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    subprocess.run([sys.executable, tiny.__file__, data, begun(run, tmp_path), *tiny.STAGES], check=True)
    assert log(run, "pretrain")[0]["contrast"] != log(tmp_path, "pretrain")[0]["contrast"]
    for stage, term in (("pretrain", "contrast"), ("language", "text"), ("sft", "grounding")):
        assert log(run, stage)[0][term] == pytest.approx(log(tmp_path, stage)[0][term], rel=0.03)


def test_the_tables_are_written_for_a_run(run, monkeypatch):
    monkeypatch.setattr("emad.training.tokenizer.TOKENIZER_CASES", 100)
    titles = [table.title for table in emad.evaluate(run, ["diagnosis", "drafts", "grounding"], cases=4)]
    assert len(titles) == 10 and not (run / "tables" / "grounding.md").exists()  # it was given no letters
    assert {path.name for path in (run / "folds/1/estimator").glob("without-*")} == {"without-fold-0", "without-fold-2"}
    three_classes = json.loads((run / "tables" / "diagnosis.json").read_text())[2]
    rows = {name: dict(zip(three_classes["header"][1:], cells, strict=True)) for name, *cells in three_classes["rows"]}
    assert rows["Majority class"]["Balanced accuracy"]["value"] == pytest.approx(1 / 3, abs=0.05)
    assert rows["MMSE"]["AUC"]["low"] > 0.6
    assert all((run / "tables" / f"{name}.png").exists() for name in ("diagnosis", "drafts"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("held_out_fold = 0", "held_out_fold = 7", "no labelled person .* in fold 7"),
        ("held_out_fold = 0", "validation_fold = 7", "validation_fold: no labelled person"),
        ("held_out_fold = 0", "validation_fold = 0", "must differ"),
        ("held_out_fold = 0", 'label_defining = ["CDR"]', "CDR is not a clinical variable"),
        ('["cohort.jsonl"]', '["cohort.jsonl", "cohort.jsonl"]', "given more than once"),
        ("[network]", "[network]\nimage_shape = [5, 28, 32]", r"image_shape must be \[5, 56, 64\]"),
        ("brevity = 1", "brevity = 1, nia = 1", "there is no reward nia"),
        ("consistency = 0, brevity = 1 }", 'brevity = 1 }\nnli = "./absent"', "absent cannot be loaded"),
        (", brevity = 1", "", "brevity needs a weight"),
        ("queue = 6", "queue = ", "not TOML"),
        ("queue = 6", "queues = 6", "pretrain.queues"),
        ("[data]", 'preset = "large"\n[data]', "no preset large"),
    ],
)
def test_a_bad_configuration_is_refused_before_anything_is_written(data, tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text(tiny.CONFIG.replace(old, new))
    with pytest.raises(ModelError, match=cause):
        emad.train(tmp_path / "bad.toml", data, tmp_path / "run", tiny.STAGES, {"brevity": tiny.brevity})
    assert not (tmp_path / "run").exists()


def test_a_schedule_that_the_processes_cannot_share_is_refused_before_anything_is_written(data, tmp_path, monkeypatch):
    monkeypatch.setattr("emad.training.checks.accelerator", lambda: SimpleNamespace(num_processes=2))
    (tmp_path / "bad.toml").write_text(tiny.CONFIG.replace(f"volumes.{tiny.SCHEDULE}", ""))
    with pytest.raises(ModelError, match=r"pretrain\.volumes: `parts` must be a multiple of the 2 processes"):
        emad.train(tmp_path / "bad.toml", data, tmp_path / "run", tiny.STAGES, {"brevity": tiny.brevity})
    assert not (tmp_path / "run").exists()


def test_volumes_imported_from_freesurfer_make_no_norms(run, data, tmp_path):
    imported = {"images": None, "origins": {"volumes_ml": "aseg.stats"}}
    records = [r.model_copy(update=imported) if r.label == "CN" else r for r in read_records(data / "cohort.jsonl")]
    write_records(records, tmp_path / "cohort.jsonl")
    model = emad.train(data / "tiny.toml", tmp_path, tmp_path / "run", ["norms"])
    own, shipped, fitted = (ModelFolder.open(each).read("norms", Norms) for each in (model, None, run / "model"))
    assert own == shipped != fitted


def test_a_stage_names_the_one_that_it_starts_from(data, tmp_path):
    with pytest.raises(ModelError, match="stage pretrain has not been run"):
        tiny.train(data, tmp_path, ["norms", "sft"])


def with_an_own_marker(record):
    """Which the networks are not shown."""
    visit = Visit(id=record.visit.id, age=record.visit.age, mmse=record.visit.mmse, markers={"gfap": {"value": 300}})
    cutoff = Cutoff(id="gfap", name="GFAP", abnormal="> 200", source="a laboratory")
    return record.model_copy(update={"visit": visit, "cutoffs": (cutoff,), "prior": None})


@pytest.mark.parametrize("own_report", [False, True])
def test_a_reference_states_nothing_that_the_networks_are_not_shown(data, reporter, own_report):
    report = tuple(Line("Reasoning", f"It is {{{name}}}.", (name,)) for name in ("age", "gfap")) if own_report else None
    records = [with_an_own_marker(r).model_copy(update={"report": report}) for r in read_records(data / "cohort.jsonl")]
    config, random = read_config("small"), np.random.default_rng(0)
    examples = Examples(
        People(records, config.network), reporter.norms, config.sft.model_copy(update={"real_share": 1})
    )
    for example in (examples.draw(random) for _ in range(10)):
        assert example.report and "gfap" not in example.assessment.items
        assert not any("gfap" in line.evidence for line in example.report)


def test_the_estimator_trains_where_real_people_have_every_score_that_it_reads(run, data, tmp_path):
    scores = {"moca": 20, "adas13": 20, "ravlt_immediate": 30, "logical_memory_delayed": 5, "faq": 2, "ace3": 70}
    scores |= {"trails_a": 50, "trails_b": 150}
    records = read_records(data / "cohort.jsonl")
    complete = [record.model_copy(update={"visit": record.visit.model_copy(update=scores)}) for record in records]
    write_records(complete, tmp_path / "cohort.jsonl")
    shutil.copy(data / "tiny.toml", tmp_path)
    model = tiny.train(tmp_path, begun(run, tmp_path / "run"), tiny.STAGES[:4])
    calibrated_on = ModelFolder.open(model).read("estimator", EstimatorConfig).calibrated_on
    assert "moca" in calibrated_on and "ace3" not in calibrated_on


def test_no_held_out_person_reaches_the_small_preset(real_data, tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "model")
    run = Run(read_config("small"), real_data, tmp_path)
    rows = [row.split(",") for row in (real_data / "oasis1" / "folds.csv").read_text().splitlines()]
    rows += [row.split(",") for row in (real_data / "csf" / "craig_schapiro.csv").read_text().splitlines()]
    held_out = {row[0] for row in rows if row[-1] == "0"}
    assert len(held_out) > 140 and len(run.people.labelled) > 400
    assert not {record.person for record in run.people.records} & held_out
