import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast
from typer.testing import CliRunner

from emad.catalogue import MEASURES
from emad.cli.main import app
from emad.core.errors import EmadError, ModelError
from emad.evaluation import label_efficiency
from emad.evaluation.letter_grounding import annotated_sentences, split_letters
from emad.model import SHIPPED
from emad.model.letter_grounder import LetterGrounder, token_ids
from emad.model.tokenizer import padded
from emad.training.letter_grounding import Recipe, train_letter_grounder
from emad.training.letter_networks import Student
from emad.training.letter_sentences import Annotated, Variations

LETTERS = Path(__file__).parents[1] / "data" / "letters" / "tuning"


@pytest.fixture(scope="module")
def tiny_teacher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    tokenizer = Tokenizer.from_file(str(SHIPPED / "letter_grounder_tokenizer.json"))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=tokenizer.get_vocab_size(), **sizes)).save_pretrained(folder)
    return str(folder)


def test_the_command_trains_a_student_and_its_control_and_measures_them(tiny_teacher, tmp_path):
    (tmp_path / "letters").mkdir()
    for path in sorted(LETTERS.iterdir())[:5]:
        shutil.copy(path, tmp_path / "letters")
    command = ["train-grounder", str(tmp_path / "letters"), "--out", str(tmp_path / "run"), "--teacher", tiny_teacher]
    result = CliRunner().invoke(app, [*command, "--length", "0.005"], catch_exceptions=False)

    student, control = (LetterGrounder.load(tmp_path / "run" / name) for name in ("student", "control"))
    training, validation = split_letters(tmp_path / "letters")
    assert [letter.name for letter in validation] == ["05"]
    assert student.config.annotated == round(len(annotated_sentences(training, None)) / 4)
    assert not np.allclose(student.scores(["MMSE 24/30"]), control.scores(["MMSE 24/30"]))
    for row in ("Teacher,", "Student,", "Control,", "BM25", "in 1 letters", '"nothing"'):
        assert row in result.output
    with pytest.raises(ModelError, match="not empty"):
        CliRunner().invoke(app, command, catch_exceptions=False)


def test_only_the_share_of_the_labels_is_used(tiny_teacher, tmp_path):
    sentences = [Annotated(f"Her MMSE is {score}.", frozenset(["mmse"])) for score in range(8)]
    pool = Recipe(share=0.25).pool(sentences)
    assert pool == Recipe(share=0.5).pool(sentences)[:2]
    relabelled = [each if each in pool else Annotated(each.text, frozenset(["faq"])) for each in sentences]
    for name, given in (("first", sentences), ("second", relabelled)):
        train_letter_grounder(given, tmp_path / name, Recipe(tiny_teacher, 0.25, 0.005))
    first, second = (tmp_path / name / "student" / "letter_grounder.safetensors" for name in ("first", "second"))
    assert first.read_bytes() == second.read_bytes()


def test_without_spellings_a_measure_has_only_its_name_in_tables():
    assert Variations(Random(0), spellings=False).names == {name: [each.name] for name, each in MEASURES.items()}


def test_label_efficiency_is_measured_at_each_share_and_resumes(tiny_teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(label_efficiency, "SHARES", (0.1, 1.0))
    monkeypatch.setattr(
        label_efficiency, "RECIPE", replace(label_efficiency.RECIPE, teacher=tiny_teacher, length=0.005)
    )
    monkeypatch.setattr("emad.training.letter_sentences.names_of", None)  # nothing may read the spellings
    (table,) = label_efficiency.label_efficiency_tables([LETTERS], None, tmp_path)
    assert "80 sentences of 8 letters" in table.title and table.title.endswith("no share")
    assert [row[0] for row in table.rows] == ["10% (64)", "100% (642)"]
    few, every = (dict(zip(table.header, row, strict=True)) for row in table.rows)
    assert every["BM25"].value > few["BM25"].value > 0.6
    assert (tmp_path / "grounding.png").exists()

    monkeypatch.setattr(label_efficiency, "train_letter_grounder", None)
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


def test_numpy_gives_the_scores_that_torch_trained():
    shipped, sentences = LetterGrounder.load(), ["", "Aβ42/40 was 0.05, and the left hippocampus is small.", "CDR 1"]
    torch.manual_seed(0)
    student = Student(torch.randn(shipped.tokenizer.get_vocab_size(), 16), len(shipped.config.measures)).eval()
    stored = LetterGrounder(shipped.config, shipped.tokenizer, student.stored_weights())
    expected = student(padded(token_ids(shipped.tokenizer, sentences))).detach().numpy()
    assert expected.std() > 0.2
    np.testing.assert_allclose(stored.scores(sentences), expected, atol=0.01)


def test_a_label_follows_the_name_that_is_put_in():
    variations = Variations(Random(0))
    renamed = [variations.renamed(Annotated("She had 24 on the MMSE", frozenset(["mmse"]))) for _ in range(40)]
    assert len({each.measures for each in renamed}) > 5
    for each in renamed:
        (measure,) = each.measures
        assert each.text.removeprefix("She had 24 on the ") in variations.names[measure]
    assert all(variations.names[measure] for measure in MEASURES)
    assert any("folstein" in name for name in variations.names["mmse"])
