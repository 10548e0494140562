"""Our BERT, Longformer and Llama, and our wrappers of the hub's models, against those of transformers."""

import pytest
import torch
import transformers

from emad.model.backbones import Bert, Llama
from emad.model.folder import ModelFolder
from emad.model.hub import HubCausal, HubLongformer, checkpoint_layers

SIZES = {"vocab_size": 50, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
PRESENT = torch.arange(24) < torch.tensor([[24], [13]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize(("kind", "window"), [("Bert", None), ("Longformer", 4), ("Longformer", 8)])
def test_encoders(kind, window):
    own = {"attention_window": window, "type_vocab_size": 1} if window else {}
    config = getattr(transformers, f"{kind}Config")(**SIZES, **own, intermediate_size=128, initializer_range=0.2)
    theirs = getattr(transformers, f"{kind}Model")(config, add_pooling_layer=False).eval()
    ours = Bert(50, 64, 2, config.max_position_embeddings, window)
    ours.load_state_dict(theirs.state_dict())
    words, positions = torch.randn(2, 24, 64), torch.randint(2, 30, (2, 24))
    first = {"global_attention_mask": (torch.arange(24) == 0).long().expand(2, -1)} if window else {}
    wanted = theirs(inputs_embeds=words, attention_mask=PRESENT.long(), position_ids=positions, **first)
    assert torch.allclose(ours(words, PRESENT, positions)[PRESENT], wanted.last_hidden_state[PRESENT], atol=1e-4)
    if window:  # a stored model whose pretrained Longformer ran in our own code gives the same features
        from_hub = HubLongformer(config).eval()
        from_hub.load_state_dict(ours.state_dict())
        assert from_hub(words, PRESENT, positions).equal(wanted.last_hidden_state)
        assert not from_hub.train()(words, PRESENT, positions).equal(wanted.last_hidden_state)  # dropout


@pytest.mark.parametrize("from_hub", [False, True])
def test_llama_whole_and_a_token_at_a_time_after_padding(from_hub, tmp_path):
    config = transformers.LlamaConfig(**SIZES, intermediate_size=160, tie_word_embeddings=True, initializer_range=0.2)
    theirs, ours = transformers.LlamaForCausalLM(config).eval(), Llama(50, 64, 2)
    ours.model.load_state_dict(theirs.model.state_dict())
    if from_hub:
        config.to_json_file(tmp_path / "decoder_architecture.json", use_diff=False)
        ours = HubCausal(ModelFolder(tmp_path)).eval()
        ours.model.load_state_dict(theirs.state_dict())
    words = torch.randn(1, 90, 64)
    wanted = theirs(inputs_embeds=words).logits
    assert torch.allclose(ours(words), wanted, atol=1e-4)
    scored = torch.arange(90)[None] % 7 == 0
    assert torch.allclose(ours(words, scored=scored), wanted[scored], atol=1e-4)

    cache, padded, present = ours.new_cache(), torch.cat([torch.randn(1, 3, 64), words], 1), torch.arange(93)[None] >= 3
    steps = [ours(padded[:, :8], present[:, :8], cache)]
    steps += [ours(padded[:, end - 1 : end], present[:, :end], cache) for end in range(9, 94)]
    assert torch.allclose(torch.cat(steps, 1), wanted[:, 4:], atol=1e-3)


@pytest.fixture
def grouped(tmp_path):
    """A decoder from the hub, in which each pair of heads shares its keys and values."""
    sizes = SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(**sizes, intermediate_size=96, initializer_range=0.1)
    config.to_json_file(tmp_path / "decoder_architecture.json", use_diff=False)
    return HubCausal(ModelFolder(tmp_path)).eval().requires_grad_(False)


def test_checkpointed_layers_run_again_and_give_the_same_gradient(grouped):
    words, calls = torch.randn(1, 9, 64, requires_grad=True), []
    grouped.model.model.layers[0].input_layernorm.register_forward_hook(lambda *_: calls.append(1))
    with torch.enable_grad():
        (plain,) = torch.autograd.grad(grouped(words).square().sum(), words)
        checkpoint_layers(grouped)
        (checkpointed,) = torch.autograd.grad(grouped(words).square().sum(), words)
    assert len(calls) == 1 + 2 and torch.allclose(plain, checkpointed)


def test_frozen_weights_in_bf16_give_nearly_the_same_logits(grouped):
    words = torch.randn(1, 12, 64)
    wanted = grouped(words)
    grouped.freeze_in_bf16()
    assert {weight.dtype for weight in grouped.parameters()} == {torch.bfloat16}
    cache, padded, present = grouped.new_cache(), torch.cat([words[:, :2], words], 1), torch.arange(14)[None] >= 2
    grouped(padded[:, :13], present[:, :13], cache)
    assert torch.allclose(grouped(words).float(), wanted, atol=0.1)
    assert torch.allclose(grouped(padded[:, 13:], present, cache).float(), wanted[:, -1:], atol=0.1)
