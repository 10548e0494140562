from emad.model.inputs import END
from emad.training.tokenizer import phrase_tokenizer

PHRASES = ["<Reasoning>\n", "CSF Aβ42 ({csf_abeta42})", " is reduced.\n", " is normal.\n", " is"]
TOKENIZER = phrase_tokenizer(PHRASES)


def pieces(text):
    return [TOKENIZER.decode([token]) for token in TOKENIZER.encode(text).ids]


def test_a_text_is_cut_into_the_fewest_phrases():
    assert pieces("".join(PHRASES[:3])) == PHRASES[:3]


def test_what_is_no_phrase_falls_into_bytes_and_reads_back():
    assert pieces(" is low") == [" is", " ", "l", "o", "w"]
    text = "Aβ42 ≥ 1,700 (Größe)\n"
    assert TOKENIZER.decode([*TOKENIZER.encode(text).ids, END]) == text
