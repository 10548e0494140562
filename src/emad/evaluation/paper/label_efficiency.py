"""GTX-Distill's label efficiency: trains at each share of the labelled sentences, then tabulates and plots R@3.

The student stands beside its teacher, a control and BM25. All that a run is told of a measure, beyond its share of the
labels, is the measure's name and group in the catalogue.
"""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from random import Random

import numpy as np
from matplotlib.figure import Figure

from emad.catalogue import MEASURES, measure_and_side
from emad.core.checksum import checksum
from emad.core.errors import EmadError
from emad.core.files import replace_file
from emad.evaluation.bootstrap import Metrics, interval, mean, resamples
from emad.evaluation.clinical.labelled_letters import LabelledCase, LabelledLetter, read_cases, read_letters
from emad.evaluation.ranking import bm25_scores, ranking_scores
from emad.evaluation.result_table import Cell, Table
from emad.training.gtx_distill_letters import Annotated, Recipe, grounders_scores

logger = logging.getLogger(__name__)
SHARES = (0.02, 0.05, 0.1, 0.25, 1.0)
RECIPE = Recipe()
_VALIDATION_EVERY = 5  # every fifth letter of a folder is kept out of training
RETAINED = 0.95  # of the fully supervised R@3, as in the paper

Scores = list[dict[str, float]]  # for each sentence, by measure


def label_efficiency_tables(labelled: Sequence[Path], test: Path | None, out: Path) -> list[Table]:
    """Trains at each share, or finds it trained in `out/grounders`, and writes `out/grounding.png`."""
    if not labelled:
        logger.warning("The grounding table is left out. Give labelled letters with --labelled to train it on.")
        return []
    if test and test.resolve() in map(Path.resolve, labelled):
        raise EmadError(f"{test} is given both to train on and to test on. Give other letters with --prose.")
    splits = [_documents(path) for path in labelled]
    sentences = [sentence for training, _ in splits for document in training for sentence in document]
    documents = [each for part in (_documents(test) if test else [kept for _, kept in splits]) for each in part]
    tested = [sentence for document in documents for sentence in document if sentence.measures]
    if not sentences or not tested:
        raise EmadError("Grounding needs sentences with evidence to train on (--labelled) and to test on (--prose).")
    weights = resamples([number for number, document in enumerate(documents) for each in document if each.measures])

    found: dict[float, Metrics] = {}  # by share: each method's R@3
    counts = {}
    for share in SHARES:
        recipe, texts = replace(RECIPE, share=share), [each.text for each in tested]
        pool = recipe.pool(sentences)
        scores = _scores(sentences, texts, recipe, out / "grounders")
        scores |= {"BM25": _bm25(texts, pool), "BM25 with the copies": _bm25(texts, recipe.examples(pool))}
        found[share] = {name: mean([*map(_recall_at_3, own, tested)], weights) for name, own in scores.items()}
        counts[share] = f"{share:.0%} ({len(pool):,})"
    _plot(found, counts).savefig(out / "grounding.png", dpi=100)
    return [_table(found, counts, f"{len(tested)} sentences of {len(documents)} letters or cases")]


def _documents(path: Path) -> tuple[list[list[Annotated]], list[list[Annotated]]]:
    """A folder's letters or a file's cases, each as its sentences. -> those to train on, and those for validation."""
    if not path.is_dir():
        return [*map(_annotated, read_cases(path))], []
    letters = [_annotated(letter) for letter in read_letters(path)]
    training = [letter for number, letter in enumerate(letters, 1) if number % _VALIDATION_EVERY]
    return training, letters[_VALIDATION_EVERY - 1 :: _VALIDATION_EVERY]


def _annotated(document: LabelledLetter | LabelledCase) -> list[Annotated]:
    """A change is about the measure that changed."""
    measure_of = {item.id: item.measure for item in document.evidence} if isinstance(document, LabelledCase) else {}

    def measures(evidence: Sequence[str]) -> frozenset[str]:
        return frozenset(measure_and_side(measure_of.get(name, name))[0] for name in evidence) & MEASURES.keys()

    return [Annotated(each.text, measures(each.evidence)) for each in document.sentences]


def _scores(sentences: Sequence[Annotated], tested: Sequence[str], recipe: Recipe, folder: Path) -> dict[str, Scores]:
    """They are kept in a file that is named for all that they depend on."""
    labels = [(each.text, sorted(each.measures)) for each in sentences]
    given = recipe, labels, tested, [each.name for each in MEASURES.values()]
    path = folder / f"{recipe.share:g}-{checksum(repr(given).encode())}.json"
    if not path.exists():
        found = {name: each.tolist() for name, each in grounders_scores(sentences, tested, recipe).items()}
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(path, json.dumps(found).encode())
    stored = json.loads(path.read_bytes())
    return {name: [dict(zip(MEASURES, row, strict=True)) for row in rows] for name, rows in stored.items()}


def _bm25(texts: Sequence[str], labelled: Sequence[Annotated]) -> Scores:
    """A measure's document is its name and the sentences that are labelled with it."""
    about = {measure: [each.text for each in labelled if measure in each.measures] for measure in MEASURES}
    return bm25_scores(texts, {measure: " ".join([MEASURES[measure].name, *own]) for measure, own in about.items()})


def _recall_at_3(scores: Mapping[str, float], sentence: Annotated) -> float:
    """Ties fall at random, since the catalogue begins with measures that most letters state."""
    shuffled = Random(sentence.text).sample(list(scores), len(scores))
    return ranking_scores(sorted(shuffled, key=lambda measure: -scores[measure]), set(sentence.measures))[1]


def _supervised(found: Mapping[float, Metrics]) -> np.ndarray:
    """The best method with all the labels, so that a weak teacher does not flatter its student."""
    return max(found[1.0].values(), key=lambda recall: recall[0])


def _table(found: Mapping[float, Metrics], counts: Mapping[float, str], tested: str) -> Table:
    rows: list[list[Cell]] = []
    enough = []
    for share, recalls in found.items():
        gain, retained = recalls["Student"] - recalls["Control"], recalls["Student"] / _supervised(found)
        rows.append([counts[share], *map(interval, [*recalls.values(), gain, retained])])
        if retained[0] >= RETAINED:
            enough.append(share)
    least = f"{min(enough):.0%}" if enough else "no share"
    title = f"R@3 among {len(MEASURES)} measures, on {tested}. Least share of labels that keeps {RETAINED:.0%}: {least}"
    return Table(title, ["Labels", *found[1.0], "Student less control", "Student over the best at 100%"], rows)


def _plot(found: Mapping[float, Metrics], counts: Mapping[float, str]) -> Figure:
    figure = Figure((7, 4.2), layout="constrained")
    axes, shares = figure.subplots(), np.array(list(found))
    for number, name in enumerate(found[1.0]):
        value, low, high = np.array([astuple(interval(each[name])) for each in found.values()]).T
        apart = shares * 1.03 ** (number - 2)  # so that the intervals do not hide each other
        axes.errorbar(apart, value, abs(np.array([low, high]) - value), marker="os^vx"[number], lw=1, label=name)
    axes.axhline(RETAINED * _supervised(found)[0], color="0.5", ls=":", label=f"{RETAINED:.0%} of the best at 100%")
    axes.set(xscale="log", xlabel="Share of the labels (sentences)", ylabel="R@3, with its 95% interval")
    axes.set_xticks(shares, list(counts.values()))
    axes.minorticks_off()
    axes.legend(loc="lower right")
    return figure
