"""The letter grounder: what it is trained on, and how it ranks evidence beside its teacher, its control and BM25."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emad.catalogue import MEASURES, measure_and_side
from emad.core.errors import EmadError, ModelError
from emad.core.evidence import Evidence
from emad.evaluation.bootstrap import interval, mean, resamples
from emad.evaluation.labelled_letters import LabelledLetter, read_letters
from emad.evaluation.prose import LabelledCase, bm25_ranking, chance_scores, ranking_scores, read_cases
from emad.evaluation.tables import Cell, Table
from emad.model import SHIPPED
from emad.model.letter_grounder import LetterGrounder
from emad.training.letter_sentences import Annotated

VALIDATION_EVERY = 5  # every fifth letter of a folder is kept out of training
Scores = list[dict[str, float]]  # for each sentence, by measure


@dataclass(frozen=True)
class _Sentence:
    letter: str
    text: str
    evidence: set[str]  # the labelled ids
    items: list[Evidence]  # what its letter's record holds


def split_letters(folder: Path) -> tuple[list[LabelledLetter], list[LabelledLetter]]:
    """-> the letters to train on, and those for validation."""
    numbered = list(enumerate(read_letters(folder), 1))
    training = [letter for number, letter in numbered if number % VALIDATION_EVERY]
    return training, [letter for number, letter in numbered if not number % VALIDATION_EVERY]


def annotated_sentences(letters: Sequence[LabelledLetter], prose: Path | None) -> list[Annotated]:
    return [sentence for each in (*letters, *(read_cases(prose) if prose else ())) for sentence in _annotated(each)]


def read_documents(path: Path) -> tuple[list[list[Annotated]], ...]:
    """A folder's letters or a file's cases, each as its sentences. -> those to train on, and those for validation."""
    parts = split_letters(path) if path.is_dir() else (read_cases(path), [])
    return tuple([_annotated(each) for each in part] for part in parts)


def _annotated(document: LabelledLetter | LabelledCase) -> list[Annotated]:
    """A change is about the measure that changed."""
    measure_of = {item.id: item.measure for item in document.evidence} if isinstance(document, LabelledCase) else {}

    def measures(evidence: Sequence[str]) -> frozenset[str]:
        return frozenset(measure_and_side(measure_of.get(name, name))[0] for name in evidence) & MEASURES.keys()

    return [Annotated(each.text, measures(each.evidence)) for each in document.sentences]


def grounding_tables(letters: Sequence[LabelledLetter], runs: Sequence[Path] = ()) -> list[Table]:
    """The shipped grounder, or the teacher, student and control of each run. Intervals resample letters."""
    sentences = [sentence for letter in letters for sentence in _sentences(letter)]
    if not any(sentence.evidence for sentence in sentences):
        raise EmadError("No sentence of these letters is labelled with evidence.")
    texts = [sentence.text for sentence in sentences]
    scores: dict[str, Scores] = {}
    for run in runs:
        annotated = _load(run / "student").config.annotated
        scores |= {f"{name}, {annotated} annotated": each for name, each in run_scores(run, texts).items()}
    if not runs:
        shipped = _load(SHIPPED)
        scores["Shipped"] = _by_measure(shipped, shipped.scores(texts))
    return [_ranking_table(sentences, scores), _nothing_table(sentences, scores)]


def run_scores(run: Path, texts: Sequence[str]) -> dict[str, Scores]:
    """Those of the teacher, the student and the control in a folder of `emad train-grounder`."""
    from emad.training.letter_grounding import TEACHER_FILE
    from emad.training.letter_networks import Teacher

    student, control = _load(run / "student"), _load(run / "control")
    teacher = Teacher(student.config.teacher, len(student.config.measures)).restore(run / TEACHER_FILE)
    found = {"Teacher": teacher.scores(texts), "Student": student.scores(texts), "Control": control.scores(texts)}
    return {name: _by_measure(student, each) for name, each in found.items()}


def _load(folder: Path) -> LetterGrounder:
    if grounder := LetterGrounder.load(folder):
        return grounder
    raise ModelError(f"{folder} holds no letter grounder. `emad train-grounder` writes one.")


def _by_measure(grounder: LetterGrounder, scores: np.ndarray) -> Scores:
    return [dict(zip(grounder.config.measures, row, strict=True)) for row in scores.tolist()]


def _sentences(letter: LabelledLetter) -> list[_Sentence]:
    case = letter.assessment
    earlier = {item.id: item for visit in case.history for item in visit.evidence}
    items = [item for item in (earlier | dict(case.items)).values() if item.group != "change"]
    return [_Sentence(letter.name, each.text, set(each.evidence), items) for each in letter.sentences]


def _ranking_table(sentences: Sequence[_Sentence], scores: dict[str, Scores]) -> Table:
    """A grounder gives both sides of a structure one score, so they rank in the record's order."""
    grounded = [(row, sentence) for row, sentence in enumerate(sentences) if sentence.evidence]
    weights = resamples([sentence.letter for _, sentence in grounded])

    def means(figures: Callable[[int, _Sentence], Sequence[float]]) -> list[np.ndarray]:
        return [mean(column, weights) for column in np.array([figures(*each) for each in grounded]).T]

    def learnt(own: Scores) -> list[np.ndarray]:
        return means(lambda row, sentence: _ranking_figures(sentence, own[row]))

    found = {name: learnt(own) for name, own in scores.items()}
    rows: list[list[Cell]] = [[name, *map(interval, figures)] for name, figures in found.items()]
    for name, figures in found.items():
        if name.startswith("Student"):
            control = found[name.replace("Student", "Control")]
            gains = (own - other for own, other in zip(figures, control, strict=True))
            rows.append([f"{name}, less its control", *map(interval, gains)])
    bm25 = means(lambda _, sentence: ranking_scores(bm25_ranking(sentence.text, sentence.items), sentence.evidence))
    chance = means(lambda _, sentence: chance_scores(len(sentence.items), len(sentence.evidence)))
    rows += [["BM25", *map(interval, bm25), ""], ["Chance", *map(interval, chance), ""]]
    title = f"Grounding of {len(grounded)} sentences in {len({sentence.letter for sentence in sentences})} letters"
    return Table(title, ("Ranking", "R@1", "R@3", "MAP", "R@3 in the whole catalogue"), rows)


def _ranking_figures(sentence: _Sentence, scores: dict[str, float]) -> tuple[float, ...]:
    in_record = sorted(sentence.items, key=lambda item: -scores.get(item.measure, -np.inf))
    in_catalogue = sorted(scores, key=lambda measure: -scores[measure])
    _, at_three, _ = ranking_scores(in_catalogue, {measure_and_side(name)[0] for name in sentence.evidence})
    return *ranking_scores([item.id for item in in_record], sentence.evidence), at_three


def _nothing_table(sentences: Sequence[_Sentence], scores: dict[str, Scores]) -> Table:
    about_nothing = np.array([not sentence.evidence for sentence in sentences])
    rows = []
    for name, own in scores.items():
        called_nothing = np.array([max(each.values()) <= 0 for each in own])
        counts = (f"{called_nothing[among].sum()} of {among.sum()}" for among in (about_nothing, ~about_nothing))
        rows.append([name, *counts])
    return Table('Sentences called "nothing"', ("Grounder", "Of those about nothing", "Of those about a measure"), rows)
