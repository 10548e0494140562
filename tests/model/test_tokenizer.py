import pytest

from emad.model.tokenizer import END, train_phrase_tokenizer

REPORT = "<Reasoning>\nThe left hippocampus ({hippocampus_left}) and the MMSE are within normal limits.\n"


@pytest.fixture(scope="module")
def tokenizer():
    return train_phrase_tokenizer([REPORT, " flag_late flag_vascular{fazekas}"], 400)


def pieces(tokenizer, text):
    return [tokenizer.decode([token]) for token in tokenizer.encode(text).ids]


def test_a_phrase_a_value_and_a_conclusions_name_are_one_token_each(tokenizer):
    assert "|".join(pieces(tokenizer, REPORT)) == (
        "<Reasoning>\n|The left hippocampus| ({hippocampus_left})| and| the MMSE| are| within normal limits|.\n"
    )
    assert pieces(tokenizer, " flag_vascular flag_late") == [" flag_vascular", " flag_late"]


def test_an_unknown_phrase_falls_into_words_or_bytes_and_reads_back(tokenizer):
    assert pieces(tokenizer, " the left MMSE") == [" the", " left", " MMSE"]
    text = "Aβ42 ≥ 1,700 (Größe)\n"
    assert tokenizer.decode([*tokenizer.encode(text).ids, END]) == text
