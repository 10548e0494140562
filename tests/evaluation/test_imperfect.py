import numpy as np
import pytest
from clinical.builders import assess

from emad.evaluation import imperfect
from emad.language import rewards
from emad.language.layout import rendered
from emad.training.loop import Schedule


def test_most_imperfect_references_omit_the_conflict_and_none_says_anything_false():
    case, random = assess(mmse=17, cdr=1, faq=2), np.random.default_rng(0)
    reports = [rendered(imperfect.imperfect_report(case, random)) for _ in range(200)]
    omitted = [rewards.omitted(report, case) for report in reports]
    assert {fact.topic for facts in omitted for fact in facts} == {"conflict"}
    assert np.mean([bool(facts) for facts in omitted]) == pytest.approx(0.7, abs=0.1)
    assert {rewards.faithfulness(report, case) for report in reports} == {1}


def test_the_trial_trains_a_copy_and_scores_it_before_and_after_grpo(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr("emad.model.decoding.MAX_REPORT_TOKENS", 8)  # so every draft is cut short
    for name in ("TUNING", "GRPO"):
        one_step = {"schedule": Schedule(steps=1, batch=1, learning_rate=1e-3)}
        monkeypatch.setattr(imperfect, name, getattr(imperfect, name).model_copy(update=one_step))
    table = imperfect.imperfect_references_table(real_data, tmp_path, None, 2)
    assert [row[1].value for row in table.rows] == [1, 1, 1, 0, 1]
    assert {path.parent.name for path in tmp_path.glob("*/log.jsonl")} == {"imperfect", "grpo"}
