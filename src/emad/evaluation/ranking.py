"""Scores for a ranking of evidence, and two baselines: chance and BM25."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from emad.core.evidence import Evidence

_K1, _B = 1.5, 0.75  # BM25's usual settings


def ranking_scores(ranked: Sequence[str], gold: set[str]) -> tuple[float, float, float]:
    """R@1, R@3 and average precision. A gold item that is not ranked counts as missed."""
    places = [place for place, name in enumerate(ranked, 1) if name in gold]
    at_one, at_three = (sum(place <= k for place in places) / min(k, len(gold)) for k in (1, 3))
    return at_one, at_three, sum(hits / place for hits, place in enumerate(places, 1)) / len(gold)


def chance_scores(items: int, gold: int) -> tuple[float, float, float]:
    """What `ranking_scores` comes to, on average, over every order of the items."""
    at_one, at_three = (min(k, items) * gold / items / min(k, gold) for k in (1, 3))
    others = (gold - 1) / max(items - 1, 1)
    return at_one, at_three, fmean((1 + (place - 1) * others) / place for place in range(1, items + 1))


def bm25_ranking(text: str, items: Sequence[Evidence]) -> list[str]:
    """Each item is a document of its id, name, value, percentile and status."""
    documents = {
        item.id: f"{item.id} {item.name} {item.value_text} {item.percentile_text or ''} {item.status}" for item in items
    }
    (scores,) = bm25_scores([text], documents)
    return sorted(scores, key=lambda name: -scores[name])


def bm25_scores(queries: Sequence[str], texts: Mapping[str, str]) -> list[dict[str, float]]:
    """For each query, the score of each text, by its name."""
    documents = {name: Counter(_words(text)) for name, text in texts.items()}
    holding = Counter(word for document in documents.values() for word in document)
    rarity = {word: math.log(1 + (len(texts) - count + 0.5) / (count + 0.5)) for word, count in holding.items()}
    usual = fmean(document.total() for document in documents.values())

    def score(words: Sequence[str], counts: Counter[str]) -> float:
        damping = _K1 * (1 - _B + _B * counts.total() / usual)
        return sum(rarity[w] * counts[w] * (_K1 + 1) / (counts[w] + damping) for w in words if w in counts)

    return [{name: score(words, counts) for name, counts in documents.items()} for words in map(_words, queries)]


def _words(text: str) -> list[str]:
    return re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", text.lower())
