"""The `paper` preset with a real decoder from the hub, a Longformer in the hub's format, and whole brains."""

import json

import pytest
import torch
from training import tiny
from transformers import AutoModelForCausalLM, AutoTokenizer, LongformerConfig, LongformerModel

import emad
from emad.model.folder import ModelFolder
from emad.model.network import Network

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEP = "schedule = { steps = 1, batch = 1, parts = 1, warm_up_steps = 1, workers = 0 }"


def test_a_step_of_every_stage(tmp_path, monkeypatch):
    monkeypatch.setattr("emad.training.pretraining.TOKENIZER_CASES", 100)
    data, longformer = tiny.write_cohort(tmp_path), tmp_path / "longformer"
    tokenizer = AutoTokenizer.from_pretrained("cross-encoder/nli-MiniLM2-L6-H768")  # RoBERTa's, as Longformer's is
    tokenizer.save_pretrained(longformer)
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    LongformerModel(LongformerConfig(vocab_size=len(tokenizer), attention_window=8, **sizes)).save_pretrained(
        longformer
    )
    (data / "paper.toml").write_text(f"""
        preset = "paper"
        network.image_encoder = {{ width = 32, layers = 3 }}
        network.text_encoder.pretrained = "{longformer.as_posix()}"
        network.decoder.pretrained = "{DECODER}"
        pretrain.schedule = {{ steps = 1, batch = 2, parts = 1, workers = 0 }}
        estimator.{STEP}
        grounder.{STEP}
        sft = {{ drafts = 1, max_tokens = 6, {STEP} }}
        grpo = {{ group = 2, max_tokens = 6, rewards.brevity = 1, {STEP} }}
    """)
    folder = ModelFolder.open(emad.train(data / "paper.toml", data, tmp_path / "run", (), {"brevity": tiny.brevity}))

    logs = {path.parent.name: json.loads(path.read_text()) for path in (tmp_path / "run").rglob("log.jsonl")}
    assert logs.keys() == {"pretrain", "without-fold-1", "grounder", "sft", "grpo"}
    assert logs["sft"]["text"] < 6  # an untrained decoder's is near ln 49152 = 10.8
    assert (tmp_path / "run" / "sft" / "checkpoint.pt").stat().st_size < 1e8  # without the frozen decoder

    decoder, original = Network.load(folder).decoder, AutoModelForCausalLM.from_pretrained(DECODER, dtype=torch.float32)
    ids = torch.tensor([decoder.tokens("The hippocampus is part of the")])
    with torch.no_grad():
        ours, theirs = decoder.causal(decoder.embed(ids)).softmax(2), original(ids).logits.softmax(2)
    assert not ours.equal(theirs) and ours.numpy() == pytest.approx(theirs.numpy(), abs=0.1)
