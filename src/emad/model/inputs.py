"""What the networks are given, as tokens and padded batches: cases, prompts, sentences and evidence texts.

Training in torch and reports in ONNX Runtime both start here.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from tokenizers import Tokenizer

PAD, START, END = 0, 1, 2  # in emad's own tokenizers
UNKNOWN_WORD = 1  # in a segmenter's vocabulary
MAX_LINE_TOKENS = 20
MAX_SENTENCE_TOKENS = 192
DISTANCES = 20  # numbers for each line
DECODER = "decoder"  # the name of its log-odds among the estimator's variables
_USUAL_LOG_ODDS = 2  # which bring them near the range -2 to 2

Lines = Sequence[tuple[str, float]]  # each clinical item's text, and its value as a number
Array = TypeVar("Array")  # of NumPy or torch
Item = TypeVar("Item")


@dataclass(frozen=True)
class Inputs:
    """One case."""

    image: np.ndarray | None  # x_v
    lines: Lines  # x_t
    instruction: str  # the decoder's prompt, in which <sMRI> and <clinical> mark the places of the fused features
    values: dict[str, float] = field(default_factory=dict)  # standardised, for the estimator's linear head
    distances: Sequence[Sequence[float]] = ()  # for each line, of its value from its limits


class Batch(NamedTuple, Generic[Array]):
    """B cases as arrays. An exported graph takes those that it needs, by these names."""

    images: Array  # (B, X, Y, Z), zero for a case without a scan
    has_scan: Array  # (B,)
    ids: Array  # (B, tokens)
    numbers: Array  # (B, tokens): the value of each token's line
    line_numbers: Array  # (B, tokens): the start token is line 1, and padding is line 0
    distances: Array  # (B, lines + 1, DISTANCES)
    values: Array  # (B, variables), NaN where one is missing
    has_volumes: Array  # (B,): whether they were measured


def batch_of(
    cases: Sequence[Inputs], shape: tuple[int, ...], tokenizer: Tokenizer, variables: Sequence[str], start: int = START
) -> Batch[np.ndarray]:
    """`shape` is that of an image, `tokenizer` and `start` are the text encoder's, and `variables` the estimator's."""
    ids, numbers, line_numbers = [], [], []
    distances = np.zeros((len(cases), 1 + max(len(case.lines) for case in cases), DISTANCES), np.float32)
    for row, case in enumerate(cases):
        lines = [[start], *(line_tokens(tokenizer, text) for text, _ in case.lines)]
        lengths = [len(line) for line in lines]
        ids.append([token for line in lines for token in line])
        numbers.append(np.repeat([0, *(value for _, value in case.lines)], lengths))
        line_numbers.append(np.repeat(np.arange(len(lines)) + 1, lengths))
        distances[row, 1 : 1 + len(case.distances)] = np.reshape(case.distances, (-1, DISTANCES))
    return Batch(
        images=np.array([np.zeros(shape) if case.image is None else case.image for case in cases], np.float32),
        has_scan=np.array([case.image is not None for case in cases]),
        ids=padded(ids),
        numbers=padded(numbers, np.float32),
        line_numbers=padded(line_numbers),
        distances=distances,
        values=np.array([[case.values.get(name, np.nan) for name in variables] for case in cases], np.float32),
        has_volumes=np.array(["hippocampus" in case.values for case in cases]),
    )


def line_tokens(tokenizer: Tokenizer, text: str) -> list[int]:
    return tokens(tokenizer, text)[:MAX_LINE_TOKENS]


def tokens(tokenizer: Tokenizer, text: str) -> list[int]:
    return tokenizer.encode(text, add_special_tokens=False).ids


def with_log_odds(cases: Sequence[Inputs], stage_logits: np.ndarray) -> list[Inputs]:
    """With the decoder's log-odds of impairment among their values, from its logits (B, 3)."""
    normal, mild, dementia = stage_logits.T
    log_odds = ((np.logaddexp(mild, dementia) - normal) / _USUAL_LOG_ODDS).tolist()
    return [replace(case, values={**case.values, DECODER: odds}) for case, odds in zip(cases, log_odds, strict=True)]


def prompt_parts(instruction: str, image: Array, text: Array) -> list[str | Array]:
    """The instruction's pieces, with the fused features in the places of their placeholders."""
    features = {"<sMRI>": image, "<clinical>": text}
    return [features.get(piece, piece) for piece in re.split(f"({'|'.join(features)})", instruction)]


def split_answers(tokenizer: Tokenizer, answers: Sequence[str]) -> tuple[list[int], list[int]]:
    """The tokens with which all the answers begin, and each answer's next one."""
    options = [tokens(tokenizer, answer) for answer in answers]
    place = next(place for place, each in enumerate(zip(*options, strict=False)) if len(set(each)) > 1)
    return options[0][:place], [option[place] for option in options]


def sentence_tokens(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    """For the grounder."""
    return [[START, *tokenizer.encode(text).ids][:MAX_SENTENCE_TOKENS] for text in texts]


def words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())


def word_ids(vocabulary: Sequence[str], texts: Sequence[Sequence[str]]) -> np.ndarray:
    """For a segmenter: Q evidence texts for each of B images -> (B, Q, words)."""
    known = {word: number for number, word in enumerate(vocabulary, UNKNOWN_WORD + 1)}
    rows = [[known.get(word, UNKNOWN_WORD) for word in words(text)] or [UNKNOWN_WORD] for row in texts for text in row]
    return padded(rows).reshape(len(texts), len(texts[0]), -1)


def padded(rows: Sequence[Any], kind: type = np.int64) -> np.ndarray:
    array: np.ndarray = np.full((len(rows), max(map(len, rows))), PAD, kind)
    for filled, row in zip(array, rows, strict=True):
        filled[: len(row)] = row
    return array


def in_buckets(
    work: Callable[[list[Item]], Iterable[Any]], items: Sequence[Item], length: Callable[[Item], int], size: int
) -> list[Any]:
    """Each item's result, in the items' order. `work` gets `size` items of similar length, to save padding."""
    order = sorted(range(len(items)), key=lambda row: length(items[row]))
    results: dict[int, Any] = {}
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        results.update(zip(rows, work([items[row] for row in rows]), strict=True))
    return [results[row] for row in range(len(items))]
