"""Trains byte-level tokenizers for the report language: one of words, and one of phrases for a small decoder."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from emad.clinical.items import rated
from emad.language.prompt import evidence_text
from emad.language.write.draft import SECTIONS, completed, finding_phrases, open_conclusions, rendered
from emad.training.examples import Example
from emad.training.run import Run

VOCABULARY_SIZE = 2200  # at most
TOKENIZER_CASES = 1500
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
_SPECIAL_TOKENS = ["<pad>", "<start>", "<end>"]


def write_tokenizers(run: Run) -> None:
    examples, random = run.examples(run.config.sft), np.random.default_rng(0)
    sample = [examples.draw(random) for _ in range(TOKENIZER_CASES)]
    texts: list[str] = []  # that the text encoder and the grounder read
    for example in sample:
        texts += [text for text, _ in example.inputs.lines]
        texts += [completed(line.text, example.assessment) for line in example.report]
        texts += map(evidence_text, example.case.evidence)
    decoder = run.config.network.decoder
    if decoder.phrase_tokens and not decoder.pretrained:
        phrase_tokenizer(_phrases(sample)).save(str(run.folder.path / "decoder_tokenizer.json"), pretty=False)
    else:
        texts += [text for example in sample for text in (example.inputs.instruction, rendered(example.report))]
    word_tokenizer(texts).save(str(run.folder.path / "tokenizer.json"), pretty=False)


def word_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """BPE, in which a word, a tag, an id or a placeholder can be one token."""
    tokenizer = Tokenizer(models.BPE())
    as_bytes = pre_tokenizers.ByteLevel(False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(_PIECE), "isolated"), as_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY_SIZE,
        special_tokens=_SPECIAL_TOKENS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def phrase_tokenizer(phrases: Iterable[str]) -> Tokenizer:
    """Each phrase is one token. A text is cut into the fewest tokens, and what is no phrase falls into bytes."""
    as_bytes = pre_tokenizers.ByteLevel(False, use_regex=False)
    spelt = [piece for phrase in phrases for piece, _ in as_bytes.pre_tokenize_str(phrase)]
    tokens = dict.fromkeys([*_SPECIAL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet()), *spelt])
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens]))
    tokenizer.pre_tokenizer, tokenizer.decoder = as_bytes, decoders.ByteLevel()
    tokenizer.add_special_tokens(_SPECIAL_TOKENS)
    return tokenizer


def _phrases(sample: Sequence[Example]) -> Iterator[str]:
    """Each tag and conclusion, the two halves of each finding, and the words of a cohort's own reports."""
    yield from (f"<{slash}{section}>\n" for section in SECTIONS for slash in ("", "/"))
    yield from (f"{line}\n" for line in open_conclusions())
    for example in sample:
        yield example.inputs.instruction.removeprefix("<sMRI><clinical>").partition("\n")[0] + "\n"
        halves = {"".join(pair): pair for pair in map(finding_phrases, rated(example.case.evidence))}
        for text in (line.text for line in example.report if line.text not in open_conclusions()):
            yield from (halves[text][0], f"{halves[text][1]}\n") if text in halves else re.findall(r" ?[^\W\d]+", text)
