"""GTX-Distill for letters: tunes a pretrained teacher, and trains a small student and a control on augmented text.

The teacher learns from a few annotated sentences, and then labels many more.
"""

import logging
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from emad.catalogue import MEASURES
from emad.model.hub import from_hub
from emad.model.inputs import PAD, in_buckets, padded
from emad.model.losses import distillation_loss, multi_positive_info_nce

logger = logging.getLogger(__name__)
_MOST_TOKENS = 128  # of a sentence; the rest is not read
_BUCKET_SIZE = 64  # sentences
_SIMILAR_WORDS = 8
_EMBEDDING_WIDTH, _WINDOW, _FEATURES = 64, 5, 192
TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
_TEACHER_BATCH, _ANNOTATED_BATCH, _UNANNOTATED_BATCH = 24, 24, 64
_TEACHER_STEPS, _STUDENT_STEPS = 96, 2000
_ANNOTATED_VARIATIONS, _UNANNOTATED_VARIATIONS = 16_000, 6400
_TEMPERATURE = 2.0
_SCORES = ("cognition", "function", "behaviour")  # groups whose names fit in the same sentences


@dataclass(frozen=True)
class Annotated:
    text: str
    measures: frozenset[str] = frozenset()  # what it is about


@dataclass(frozen=True)
class Recipe:
    teacher: str = TEACHER
    share: float = 0.25  # of the sentences, whose labels are used
    length: float = 1.0  # scales the steps and the generated text
    seed: int = 0

    def scaled(self, count: float) -> int:
        return math.ceil(self.length * count)

    def pool(self, sentences: Sequence[Annotated]) -> list[Annotated]:
        """The sentences whose labels are used. A smaller share is the beginning of a larger one."""
        return Random(self.seed).sample(sentences, len(sentences))[: max(round(self.share * len(sentences)), 1)]

    def examples(self, pool: Sequence[Annotated]) -> list[Annotated]:
        """The labelled text that a student and its control learn from."""
        variations = Variations(Random(self.seed))
        return [variations.annotated(pool) for _ in range(self.scaled(_ANNOTATED_VARIATIONS))]


def grounders_scores(sentences: Sequence[Annotated], tested: Sequence[str], recipe: Recipe) -> dict[str, np.ndarray]:
    """Trains a teacher, a student and its control. -> for each, its scores (tested, measures)."""
    torch.manual_seed(recipe.seed)
    pool, texts = recipe.pool(sentences), [sentence.text for sentence in sentences]
    variations = Variations(Random(recipe.seed))
    teacher = Teacher(recipe.teacher, len(MEASURES)).eval()

    logger.info("Tuning the teacher on %d of %d sentences", len(pool), len(sentences))
    _tune_teacher(teacher, pool, variations, recipe.scaled(_TEACHER_STEPS))

    similar = teacher.similar_words(re.findall(r"\w+", " ".join(texts).lower()))
    texts += [variations.unannotated(texts, similar) for _ in range(recipe.scaled(_UNANNOTATED_VARIATIONS))]
    logger.info("The teacher scores %d unannotated sentences", len(texts))
    teacher_scores = torch.from_numpy(teacher.scores(texts))

    annotated = recipe.examples(pool)
    labelled = _Batches(token_ids(teacher.tokenizer, [each.text for each in annotated]), _labels(annotated))
    distilled = _Batches(token_ids(teacher.tokenizer, texts), teacher_scores)
    scores = {"Teacher": teacher.scores(tested)}
    for name, unannotated in (("Student", distilled), ("Control", None)):
        logger.info("Training the %s", name.lower())
        student = _train_student(teacher.word_embeddings, labelled, unannotated, recipe)
        scores[name] = student(torch.from_numpy(padded(token_ids(teacher.tokenizer, tested)))).detach().numpy()
    return scores


class Teacher(nn.Module):
    """A pretrained sentence encoder. Each measure has a vector, which starts as the mean embedding of its names."""

    def __init__(self, name: str, measures: int) -> None:
        super().__init__()
        self.encoder = from_hub(AutoModel, name)
        self.encoder.embeddings.requires_grad_(False)
        self.tokenizer: Tokenizer = from_hub(AutoTokenizer, name).backend_tokenizer
        self.tokenizer.no_padding()
        self.measures = nn.Parameter(torch.zeros(measures, self.encoder.config.hidden_size))

    @property
    def word_embeddings(self) -> Tensor:
        return self.encoder.get_input_embeddings().weight.detach()

    @torch.no_grad()
    def start_from_names(self, names: Iterable[Sequence[str]]) -> None:
        for row, own in enumerate(names):
            self.measures[row] = self._encoded(sorted(set(own)))[1].mean(0)

    def forward(self, sentences: Sequence[str]) -> Tensor:
        """-> (sentences, measures), from the whole sentence's cosine and its nearest token's."""
        tokens, whole = self._encoded(sentences)
        measures = functional.normalize(self.measures, dim=1).T
        return 10 * (whole @ measures + (tokens @ measures).amax(1)) - 8  # "nothing" is a cosine of 0.4

    @torch.no_grad()
    def scores(self, sentences: Sequence[str]) -> np.ndarray:
        def length(sentence: str) -> int:
            return len(token_ids(self.tokenizer, [sentence])[0])

        return torch.stack(in_buckets(self, sentences, length, _BUCKET_SIZE)).numpy()

    def similar_words(self, words: Iterable[str]) -> Mapping[str, Sequence[str]]:
        """For each word in its vocabulary, the whole words with the nearest embeddings."""
        vocabulary = dict(sorted(pair for pair in self.tokenizer.get_vocab().items() if pair[0].isalnum()))
        candidates, known = list(vocabulary), sorted(vocabulary.keys() & set(words))
        unit = functional.normalize(self.word_embeddings, dim=1)
        cosines = unit[[vocabulary[word] for word in known]] @ unit[list(vocabulary.values())].T
        nearest = cosines.topk(_SIMILAR_WORDS + 1).indices[:, 1:].tolist()
        return {word: [candidates[index] for index in row] for word, row in zip(known, nearest, strict=True)}

    def _encoded(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """-> unit vectors for the tokens (B, N, C), which are zero for padding, and for the sentences (B, C)."""
        ids = torch.from_numpy(padded(token_ids(self.tokenizer, sentences)))
        hidden = self.encoder(input_ids=ids, attention_mask=ids != PAD).last_hidden_state * (ids != PAD)[..., None]
        return functional.normalize(hidden, dim=2), functional.normalize(hidden.sum(1), dim=1)


class Student(nn.Module):
    """Word pieces, one convolution and pooling. Its embeddings start as the principal components of pretrained ones."""

    def __init__(self, pretrained: Tensor, measures: int) -> None:
        super().__init__()
        centred = functional.normalize(pretrained - pretrained.mean(0), dim=1)
        components = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -_EMBEDDING_WIDTH:]
        self.embeddings = nn.Embedding.from_pretrained(components / components.std(0), freeze=False, sparse=True)
        self.convolution = nn.Linear(_WINDOW * components.shape[1], _FEATURES)
        self.hidden = nn.Linear(2 * _FEATURES, 2 * _FEATURES)
        self.measures = nn.Linear(2 * _FEATURES, measures)
        nn.init.constant_(self.measures.bias, -4)

    def forward(self, ids: Tensor) -> Tensor:
        """Padded token ids (B, N) -> (B, measures)."""
        mask = (ids != PAD)[..., None]
        embedded = self.embeddings(ids) * mask
        if self.training:  # whole tokens are dropped, so that it learns from more than one word of a sentence
            embedded = embedded * (torch.rand(mask.shape) > 0.05)
        windows = functional.pad(embedded, (0, 0, _WINDOW // 2, _WINDOW // 2)).unfold(1, _WINDOW, 1).flatten(2)
        features = self.convolution(windows).relu() * mask
        pooled = torch.cat([features.max(1).values, features.sum(1) / mask.sum(1)], 1)
        pooled = functional.dropout(pooled, 0.1, self.training)
        return self.measures(pooled + self.hidden(pooled).relu())


def token_ids(tokenizer: Tokenizer, sentences: Sequence[str]) -> list[list[int]]:
    """Each has a start token, so none is empty."""
    return [tokenizer.encode(sentence).ids[:_MOST_TOKENS] for sentence in sentences]


class Variations:
    """Makes new sentences from given ones, by changing the measures that they name and by joining them."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.names = {each.id: [each.name] for each in MEASURES.values()}
        self._measure_named = {name.lower(): measure for measure, names in self.names.items() for name in names}
        longest_first = sorted(self._measure_named, key=len, reverse=True)
        self._any_name = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)

    def annotated(self, pool: Sequence[Annotated]) -> Annotated:
        """One training example. A measure's bare name is among them: it is the evidence's own text."""
        draw = self.random.random()
        if draw < 0.2:
            measure = self.random.choice(list(self.names))
            return Annotated(self.random.choice(self.names[measure]), frozenset([measure]))
        if draw < 0.6:
            return self.renamed(self.random.choice(pool))
        if draw < 0.7:
            first, second = (self.renamed(each) for each in self.random.choices(pool, k=2))
            return Annotated(self._joined(first.text, second.text), first.measures | second.measures)
        return self.random.choice(pool)

    def unannotated(self, texts: Sequence[str], similar_words: Mapping[str, Sequence[str]]) -> str:
        """A sentence whose meaning may have changed, so that only a teacher can label it."""
        first, second = (self.renamed(Annotated(text)).text for text in self.random.choices(texts, k=2))
        draw = self.random.random()
        if draw < 0.15:
            first = self._joined(first, second)
        elif draw < 0.3:
            start, end = first.split(), second.split()
            first = " ".join(start[: len(start) // 2 + 1] + end[len(end) // 2 :])

        def reworded(word: re.Match[str]) -> str:
            others = similar_words.get(word[0].lower())
            return self.random.choice(others) if others and self.random.random() < 0.25 else word[0]

        return re.sub(r"\w+", reworded, first)

    def renamed(self, sentence: Annotated) -> Annotated:
        """The sentence with each name of a measure changed for a name of that measure or a like one."""
        replacements: dict[str, str] = {}

        def replaced(name: re.Match[str]) -> str:
            old = self._measure_named[name[0].lower()]
            if MEASURES[old].group == "person" or (sentence.measures and old not in sentence.measures):
                return name[0]
            alike = [measure for measure in self.names if _kind(measure) == _kind(old)]
            new = replacements.setdefault(old, self.random.choice(alike) if self.random.random() < 0.7 else old)
            return self.random.choice(self.names[new])

        text = self._any_name.sub(replaced, sentence.text)
        return Annotated(text, frozenset(replacements.get(measure, measure) for measure in sentence.measures))

    def _joined(self, first: str, second: str) -> str:
        return first.rstrip(".") + self.random.choice((", ", "; ", " and ", ", and ")) + second


def _kind(measure: str) -> str:
    group = MEASURES[measure].group
    return "score" if group in _SCORES else group


class _Batches:
    """Sentences with their targets. A batch holds sentences of similar length, which saves most of the padding."""

    def __init__(self, ids: Sequence[Sequence[int]], targets: Tensor) -> None:
        self.lengths = torch.tensor([len(each) for each in ids])
        self.ids, self.targets = torch.from_numpy(padded(ids)), targets

    def draw(self, size: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
        rows = torch.randint(len(self.ids), (4 * size,), generator=random)
        quarters = rows[self.lengths[rows].argsort(stable=True)].view(4, size)
        rows = quarters[torch.randint(4, (), generator=random)]
        return self.ids[rows, : int(self.lengths[rows].max())], self.targets[rows]


def _tune_teacher(teacher: Teacher, pool: Sequence[Annotated], variations: Variations, steps: int) -> None:
    def loss() -> Tensor:
        batch = sorted((variations.annotated(pool) for _ in range(_TEACHER_BATCH)), key=lambda each: len(each.text))
        texts, short = [each.text for each in batch], 2 * _TEACHER_BATCH // 3  # the long ones are padded apart
        return multi_positive_info_nce(torch.cat([teacher(texts[:short]), teacher(texts[short:])]), _labels(batch))

    teacher.start_from_names(variations.names.values())
    groups = [{"params": teacher.encoder.encoder.parameters(), "lr": 1.5e-4}, {"params": [teacher.measures]}]
    _fit([torch.optim.AdamW(groups, 1e-3, fused=True)], loss, steps)


def _train_student(pretrained: Tensor, annotated: _Batches, unannotated: _Batches | None, recipe: Recipe) -> Student:
    """Without `unannotated` it is the control: the same start, annotated batches and steps, and no distillation."""
    torch.manual_seed(recipe.seed)
    student = Student(pretrained, len(MEASURES))
    for_annotated, for_unannotated = (torch.Generator().manual_seed(recipe.seed + offset) for offset in (0, 1))

    def loss() -> Tensor:
        ids, labels = annotated.draw(_ANNOTATED_BATCH, for_annotated)
        total = multi_positive_info_nce(student(ids), labels)
        if unannotated:
            ids, teacher_scores = unannotated.draw(_UNANNOTATED_BATCH, for_unannotated)
            total = total + distillation_loss(student(ids), teacher_scores, _TEMPERATURE) / len(ids)
        return total

    dense = [weight for weight in student.parameters() if weight is not student.embeddings.weight]
    optimisers = [
        torch.optim.AdamW(dense, 4e-3, weight_decay=0.05, fused=True),
        torch.optim.SparseAdam([student.embeddings.weight], 1e-2),
    ]
    _fit(optimisers, loss, recipe.scaled(_STUDENT_STEPS))
    return student.eval()


def _fit(optimisers: Sequence[torch.optim.Optimizer], loss: Callable[[], Tensor], steps: int) -> None:
    """The learning rate rises over the first tenth of the steps, and then falls to zero."""

    def rate(step: int) -> float:
        return min(10 * (step + 1) / steps, 1 - step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate) for optimiser in optimisers]
    for _ in range(steps):
        loss().backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()


def _labels(sentences: Sequence[Annotated]) -> Tensor:
    return torch.tensor([[measure in sentence.measures for measure in MEASURES] for sentence in sentences])
