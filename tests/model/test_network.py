"""The shipped network and estimator in torch: fusion, prompts, the report loss, sampling and the diagnosis."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from clinical.builders import norms

from emad.anatomy.windows import SLAB_SHAPE
from emad.cohorts.cases import case_of
from emad.cohorts.records import Record
from emad.core.visit import Visit
from emad.language.write.draft import STAGE_ANSWERS, open_conclusions
from emad.model.config import NetworkConfig
from emad.model.encoders import BidirectionalCrossAttention
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.model.inputs import Inputs
from emad.model.network import Network


def inputs(image=None, **values):
    case = case_of(Record(person="one", visit=Visit(**values)), norms(), image)
    return case.inputs(ModelFolder.open().read("network", NetworkConfig))


SLAB = np.random.default_rng(0).integers(255, size=SLAB_SHAPE, dtype=np.uint8)
SHORT, LONG = inputs(mmse=17), inputs(SLAB, age=78, sex="female", mmse=29, cdr=0)


@pytest.fixture(scope="module")
def network():
    return Network.load(ModelFolder.open())


@pytest.fixture(scope="module")
def estimator(network):
    return Estimator.load(ModelFolder.open(), network)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def embedded(network, text):
    return network.decoder.embed(network.decoder.tokens(text))


def test_fusion_adds_attention_over_the_other_modality_to_each_projection():
    torch.manual_seed(0)
    fusion, image, text = BidirectionalCrossAttention(4, 6, 32), torch.randn(1, 1, 4), torch.randn(1, 3, 6)
    z_image, z_text = fusion(image, torch.tensor([[True]]), text, torch.tensor([[True, False, False]]))
    image, text = fusion.image_projection(image), fusion.text_projection(text)
    # With one token present, attention returns that token's value.
    assert torch.allclose(z_text, text + fusion.text_to_image.output(fusion.text_to_image.value(image)), atol=1e-5)
    attended = fusion.image_to_text.output(fusion.image_to_text.value(text[:, :1]))
    assert torch.allclose(z_image, image + attended, atol=1e-5)


def test_fused_features_take_the_places_of_the_placeholders(network):
    short, long = network([SHORT, LONG])
    words = embedded(network, "Criteria: nia-aa-2018\n")
    assert len(short) == 1 + (1 + len(SHORT.lines)) + len(words)
    assert len(long) == 8 + (1 + len(LONG.lines)) + len(words)
    assert torch.equal(long[-len(words) :], words)


def test_the_image_and_the_numbers_reach_the_estimate(estimator):
    other_image = replace(LONG, image=-LONG.image)
    other_age = inputs(SLAB, age=95, sex="female", mmse=29, cdr=0)
    logits = estimator([LONG, other_image, other_age])
    assert (logits[1:] - logits[0]).abs().amax(1).min() > 1e-3


def test_a_simulated_case_can_be_kept_to_the_weights_of_its_own_variables():
    with torch.inference_mode(False), torch.enable_grad():
        estimator = Estimator.load(ModelFolder.open())
        batch = estimator.batch_of([Inputs(None, [], "", {"mmse": 1.0, "faq": 1.0})])
        estimator.linear_head(batch, {"faq"})[0, 2].backward()
    assert [name for name, slope in zip(estimator.config.variables, estimator.slopes.grad, strict=True) if slope] == [
        "faq"
    ]
    assert estimator.intercept.grad is None


def test_a_case_is_read_and_written_the_same_alone_as_in_a_batch(network, estimator):
    cases = [SHORT, LONG]
    assert torch.allclose(estimator(cases), torch.cat([estimator([case]) for case in cases]), atol=1e-4)
    alone = [network.decoder.write(network([case]))[0] for case in cases]
    assert network.decoder.write(network(cases)) == alone


def test_report_loss_by_hand(network, monkeypatch):
    # Token 5 has half of the probability at every place, and the others share the rest.
    size = network.decoder.tokenizer.get_vocab_size()
    logits = torch.zeros(size).index_fill(0, torch.tensor(5), math.log(size - 1))
    monkeypatch.setattr(network.decoder.causal, "forward", lambda _, scored: logits.expand(int(scored.sum()), -1))
    monkeypatch.setattr(network.decoder, "tokens", lambda text: [5] * text.count("x"))
    ends = 2 * math.log(2 * (size - 1))
    assert network.report_loss([SHORT, LONG], ["x", "xxx"]).item() == pytest.approx((4 * math.log(2) + ends) / 6)


def test_each_conclusion_is_one_token_of_the_shipped_decoder(network):
    """After a change of such a wording the decoder must be trained again, or rules would write that sentence."""
    assert [line for line in open_conclusions() if len(network.decoder.tokens(f"{line}\n")) != 1] == []
    assert network.config.stage_answers == STAGE_ANSWERS


def test_samples_that_share_rows_are_those_of_the_policy(network):
    """The commonest sample must be about as common as the decoder says."""
    torch.manual_seed(0)
    prompts = network([SHORT, inputs(age=75, mmse=25)])
    samples = network.decoder.sample(prompts, group=400, temperature=2.0)
    for prompt, own in zip(prompts, (samples[:400], samples[400:]), strict=True):
        commonest, count = Counter(map(tuple, own)).most_common(1)[0]
        chance = network.decoder([prompt], [commonest], 2.0)[0].sum().exp().item()
        assert 0.05 < chance < 0.98 and count / 400 == pytest.approx(chance, abs=0.08)


def test_the_decoders_own_diagnosis_follows_the_scores(network):
    scores = ({"mmse": 30, "faq": 0}, {"mmse": 26, "faq": 4}, {"mmse": 17, "faq": 20})
    assert network.stage_logits([inputs(age=75, **each) for each in scores]).argmax(1).tolist() == [0, 1, 2]


def test_the_moca_has_a_weight_and_cannot_settle_a_milder_stage(estimator):
    assert estimator.slopes[estimator.config.variables.index("moca")] < 0
    assert "mmse" in estimator.config.calibrated_on and "moca" not in estimator.config.calibrated_on


def test_a_prompt_with_its_own_generator_is_sampled_the_same_alone_as_in_a_batch(network):
    def sampled(cases, seeds):
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        return network.decoder.sample(network(cases), group=6, temperature=3.0, generators=generators)

    assert sampled([SHORT, LONG], [1, 2]) == sampled([SHORT], [1]) + sampled([LONG], [2])
    assert sampled([SHORT], [1]) != sampled([SHORT], [2])
