"""The evaluation's metrics: of classification, their bootstrap intervals, and those of text."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

from emad.evaluation.bootstrap import classification_metrics, interval, mean, resamples
from emad.evaluation.paper.text_metrics import text_metrics

ENCODER = "cross-encoder/nli-MiniLM2-L6-H768"


def test_the_figures_of_a_resample_are_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=90)
    shares = softmax(np.eye(3)[truth] + random.integers(3, size=(90, 3)), 1)
    chosen, weights = shares.argmax(1), resamples(range(90))[:2]
    weighted, odds = {"sample_weight": weights[1]}, np.log(1 / shares[:, :1] - 1)
    wanted = {
        "AUC": metrics.roc_auc_score(truth, shares, multi_class="ovr", **weighted),
        "Accuracy": metrics.accuracy_score(truth, chosen, **weighted),
        "Balanced accuracy": metrics.balanced_accuracy_score(truth, chosen, **weighted),
        "Sensitivity": metrics.recall_score(truth > 0, chosen > 0, **weighted),
        "Specificity": metrics.recall_score(truth == 0, chosen == 0, **weighted),
        "Macro-F1": metrics.f1_score(truth, chosen, average="macro", **weighted),
        "Brier": metrics.brier_score_loss(truth, shares, scale_by_half=True, **weighted),
        "Calibration slope": LogisticRegression(C=np.inf, tol=1e-9).fit(odds, truth > 0, **weighted).coef_.item(),
    }
    found = {name: each[1] for name, each in classification_metrics(shares, chosen, truth, weights).items()}
    assert found == pytest.approx(wanted, abs=1e-4)


def test_more_visits_of_the_same_people_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=100)
    once = interval(mean(values, resamples(range(100))))
    assert interval(mean(np.repeat(values, 5), resamples(np.repeat(range(100), 5)))) == once
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)


@torch.inference_mode()
def test_bert_score_is_the_f1_of_greedy_matching_at_four_fifths_of_the_depth():
    texts = "The MMSE is low.", "The left hippocampus is reduced, and the MMSE is impaired."
    tokenizer, model = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER).eval()
    layers = [model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states for text in texts]
    draft, reference = (torch.nn.functional.normalize(each[5][0, 1:-1]) for each in layers)
    precision, recall = ((draft @ reference.T).amax(axis).mean().item() for axis in (1, 0))
    bert_score = text_metrics(ENCODER)[f"BERTScore ({ENCODER})"]
    assert bert_score(*texts) == pytest.approx(2 * precision * recall / (precision + recall), abs=1e-5)
    assert bert_score("", texts[1]) == 0


def test_each_text_metric_ranks_the_same_text_over_a_near_one_over_another():
    reference = "The left hippocampus is reduced, and the MMSE is impaired."
    texts = reference, "The left hippocampus is small, and the MMSE is low.", "Nobody came to see us yesterday"
    for name, score in text_metrics(ENCODER).items():
        same, near, far = (score(text, reference) for text in texts)
        assert same == pytest.approx(1, abs=0.01) and same > near > far, name
