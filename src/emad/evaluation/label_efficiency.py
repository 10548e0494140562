"""GTX-Distill's label efficiency: R@3 against the share of labelled sentences, beside the teacher, a control and BM25.

All that a run is told of a measure, beyond its share of the labels, is the measure's name and group in the catalogue.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from random import Random

import numpy as np
from matplotlib.figure import Figure

from emad.catalogue import MEASURES
from emad.core.checksum import checksum
from emad.core.errors import EmadError
from emad.core.files import staging_folder
from emad.evaluation.bootstrap import interval, mean, resamples
from emad.evaluation.letter_grounding import Scores, read_documents, run_scores
from emad.evaluation.prose import bm25_scores, ranking_scores
from emad.evaluation.tables import Cell, Table
from emad.training.letter_grounding import Recipe, train_letter_grounder
from emad.training.letter_sentences import Annotated

logger = logging.getLogger(__name__)
SHARES = (0.02, 0.05, 0.1, 0.25, 1.0)
RECIPE = Recipe(teacher_length=0.4, spellings=False)
RETAINED = 0.95  # of the fully supervised R@3, as in the paper

_Recalls = dict[str, np.ndarray]  # by method: R@3 in the sample itself, and then in each bootstrap resample


def label_efficiency_tables(labelled: Sequence[Path], test: Path | None, out: Path) -> list[Table]:
    """Trains at each share, or finds it trained in `out/grounders`, and writes `out/grounding.png`."""
    if not labelled:
        logger.warning("The grounding table is left out. Give labelled letters with --labelled to train it on.")
        return []
    if test and test.resolve() in map(Path.resolve, labelled):
        raise EmadError(f"{test} is given both to train on and to test on. Give other letters with --prose.")
    splits = [read_documents(path) for path in labelled]
    sentences = [sentence for training, _ in splits for document in training for sentence in document]
    documents = [each for part in (read_documents(test) if test else [kept for _, kept in splits]) for each in part]
    tested = [sentence for document in documents for sentence in document if sentence.measures]
    if not sentences or not tested:
        raise EmadError("Grounding needs sentences with evidence to train on (--labelled) and to test on (--prose).")
    weights = resamples([number for number, document in enumerate(documents) for each in document if each.measures])

    found: dict[float, _Recalls] = {}
    counts = {}
    for share in SHARES:
        recipe, texts = replace(RECIPE, share=share), [each.text for each in tested]
        pool = recipe.pool(sentences)
        scores = run_scores(_trained(sentences, recipe, out / "grounders"), texts)
        scores |= {"BM25": _bm25(texts, pool), "BM25 with the copies": _bm25(texts, recipe.examples(pool))}
        found[share] = {name: mean([*map(_recall_at_3, own, tested)], weights) for name, own in scores.items()}
        counts[share] = f"{share:.0%} ({len(pool):,})"
    _plot(found, counts).savefig(out / "grounding.png", dpi=100)
    return [_table(found, counts, f"{len(tested)} sentences of {len(documents)} letters or cases")]


def _trained(sentences: Sequence[Annotated], recipe: Recipe, parent: Path) -> Path:
    """The folder is named for all that it was trained on, and appears only when it is whole."""
    given = recipe, [(each.text, sorted(each.measures)) for each in sentences], [m.name for m in MEASURES.values()]
    folder = parent / f"{recipe.share:g}-{checksum(repr(given).encode())}"
    if not folder.exists():
        parent.mkdir(parents=True, exist_ok=True)
        with staging_folder(parent) as staging:
            train_letter_grounder(sentences, staging, recipe)
            staging.rename(folder)
    return folder


def _bm25(texts: Sequence[str], labelled: Sequence[Annotated]) -> Scores:
    """A measure's document is its name and the sentences that are labelled with it."""
    about = {measure: [each.text for each in labelled if measure in each.measures] for measure in MEASURES}
    return bm25_scores(texts, {measure: " ".join([MEASURES[measure].name, *own]) for measure, own in about.items()})


def _recall_at_3(scores: Mapping[str, float], sentence: Annotated) -> float:
    """Ties fall at random, since the catalogue begins with measures that most letters state."""
    shuffled = Random(sentence.text).sample(list(scores), len(scores))
    return ranking_scores(sorted(shuffled, key=lambda measure: -scores[measure]), set(sentence.measures))[1]


def _supervised(found: Mapping[float, _Recalls]) -> np.ndarray:
    """The best method with all the labels, so that a weak teacher does not flatter its student."""
    return max(found[1.0].values(), key=lambda recall: recall[0])


def _table(found: Mapping[float, _Recalls], counts: Mapping[float, str], tested: str) -> Table:
    rows: list[list[Cell]] = []
    least = "no share"
    for share in sorted(found, reverse=True):
        student = found[share]["Student"]
        gain, retained = student - found[share]["Control"], student / _supervised(found)
        rows.insert(0, [counts[share], *map(interval, [*found[share].values(), gain, retained])])
        if retained[0] >= RETAINED:
            least = f"{share:.0%}"
    title = f"R@3 among {len(MEASURES)} measures, on {tested}. Least share of labels that keeps {RETAINED:.0%}: {least}"
    return Table(title, ["Labels", *found[1.0], "Student less control", "Student over the best at 100%"], rows)


def _plot(found: Mapping[float, _Recalls], counts: Mapping[float, str]) -> Figure:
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
