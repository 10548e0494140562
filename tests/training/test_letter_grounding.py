"""GTX-Distill on letters, and the table of its label efficiency, with a tiny teacher."""

from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from emad.core.errors import EmadError
from emad.evaluation.paper import label_efficiency
from emad.model import SHIPPED
from emad.training.gtx_distill_letters import Annotated, Recipe, Variations, grounders_scores

LETTERS = Path(__file__).parents[1] / "data" / "letters" / "tuning"


@pytest.fixture(scope="module")
def tiny_teacher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    tokenizer = Tokenizer.from_file(str(SHIPPED / "tokenizer.json"))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=tokenizer.get_vocab_size(), **sizes)).save_pretrained(folder)
    return str(folder)


def test_only_the_share_of_the_labels_is_used(tiny_teacher):
    sentences = [Annotated(f"Her MMSE is {score}.", frozenset(["mmse"])) for score in range(8)]
    pool = Recipe(share=0.25).pool(sentences)
    assert pool == Recipe(share=0.5).pool(sentences)[:2]
    relabelled = [each if each in pool else Annotated(each.text, frozenset(["faq"])) for each in sentences]
    first, second = (
        grounders_scores(each, ["MMSE 24"], Recipe(tiny_teacher, 0.25, 0.005)) for each in (sentences, relabelled)
    )
    assert np.array_equal(first["Student"], second["Student"]) and not np.allclose(first["Student"], first["Control"])


def test_label_efficiency_is_measured_at_each_share_and_resumes(tiny_teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(label_efficiency, "SHARES", (0.1, 1.0))
    monkeypatch.setattr(
        label_efficiency, "RECIPE", replace(label_efficiency.RECIPE, teacher=tiny_teacher, length=0.005)
    )
    (table,) = label_efficiency.label_efficiency_tables([LETTERS], None, tmp_path)
    assert "80 sentences of 8 letters" in table.title and table.title.endswith("no share")
    assert [row[0] for row in table.rows] == ["10% (64)", "100% (642)"]
    few, every = (dict(zip(table.header, row, strict=True)) for row in table.rows)
    assert every["BM25"].value > few["BM25"].value > 0.6
    assert (tmp_path / "grounding.png").exists()

    monkeypatch.setattr(label_efficiency, "grounders_scores", None)
    assert label_efficiency.label_efficiency_tables([LETTERS], None, tmp_path) == [table]
    prose = LETTERS.parents[1] / "prose_tuning.json"
    with pytest.raises(TypeError, match="not callable"):  # other labels are trained on anew
        label_efficiency.label_efficiency_tables([LETTERS, prose], None, tmp_path)
    assert len(list((tmp_path / "grounders").iterdir())) == 2
    with pytest.raises(EmadError, match="to test on"):
        label_efficiency.label_efficiency_tables([prose], None, tmp_path)
    with pytest.raises(EmadError, match="both to train on and to test on"):
        label_efficiency.label_efficiency_tables([LETTERS], LETTERS, tmp_path)


def test_label_efficiency_is_left_out_without_labelled_letters(tmp_path, caplog):
    assert label_efficiency.label_efficiency_tables([], None, tmp_path) == []
    assert "--labelled" in caplog.text


def test_a_label_follows_the_name_that_is_put_in():
    variations = Variations(Random(0))
    renamed = [variations.renamed(Annotated("She had 24 on the MMSE", frozenset(["mmse"]))) for _ in range(40)]
    assert len({each.measures for each in renamed}) > 5
    for each in renamed:
        (measure,) = each.measures
        assert each.text.removeprefix("She had 24 on the ") in variations.names[measure]
