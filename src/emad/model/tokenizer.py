"""Byte-level tokenizers for the report language: one of words, and one of phrases for a small decoder."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from torch import Tensor, nn

PAD, START, END = 0, 1, 2
_PIECE = "|".join(
    (
        r" ?\{[a-z0-9_.]+\}",  # a value's placeholder, such as {mmse}
        r"</?\w+>\n",  # a section's tag
        r"\.\n",  # the end of a sentence
        r" ?\p{L}[\p{L}\p{N}_/'-]*",  # a word or an id
        r" ?\d{1,2}(?:\.5(?!\d))?",  # a score, whole or half
        r"[^\s\p{L}\p{N}]",  # punctuation
        r" \(",
        r"\s",
    )
)
_JOINER = r"(?:and|is|are|whereas|while)\b"  # the words on which lists and statements turn
_ID = r"\p{L}+_[\w-]*"
_WORD = r"[\p{L}\p{N}][\p{L}\p{N}/'-]*"
_PHRASE = "|".join(
    (
        r" \([^()\n]*\)",  # a parenthesis, with its placeholders
        r" ?\{[a-z0-9_.]+\}",
        r"</?\w+>\n",
        r"\.\n",
        f" ?{_ID}",
        f" {_JOINER}",
        f" ?{_WORD}(?: (?!{_JOINER}|{_ID}){_WORD})*",  # the words up to the next joiner or punctuation
        r"[\s\S]",
    )
)
_SPECIAL_TOKENS = ["<pad>", "<start>", "<end>"]


def train_tokenizer(texts: Iterable[str], size: int) -> Tokenizer:
    """BPE, in which a word, a tag, an id or a placeholder can be one token."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = _splitter(_PIECE)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=_SPECIAL_TOKENS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def train_phrase_tokenizer(texts: Iterable[str], size: int) -> Tokenizer:
    """The commonest phrases are one token each, which makes a report under half as long as in words.

    A text is cut into the fewest tokens. Any other phrase falls into known phrases and words, or else into bytes.
    """
    splitter = _splitter(_PHRASE)
    phrases = Counter(phrase for text in texts for phrase, _ in splitter.pre_tokenize_str(text))
    commonest = [phrase for phrase, _ in phrases.most_common()]
    words = [word for phrase in commonest for word in re.findall("Ġ?[^Ġ]+", phrase)]  # Ġ is a space, in bytes
    tokens = list(dict.fromkeys([*_SPECIAL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet()), *commonest, *words]))
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens[:size]]))
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoders.ByteLevel()
    tokenizer.add_special_tokens(_SPECIAL_TOKENS)
    return tokenizer


def _splitter(pattern: str) -> pre_tokenizers.PreTokenizer:
    return pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(pattern), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )


def padded(rows: Sequence[Sequence[float]]) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD)
