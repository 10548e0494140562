"""`emad evaluate check`: the checker's verdicts on true texts and planted errors, and its grounding of sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from emad.clinical.assessment import Assessment
from emad.core.evidence import Evidence
from emad.evaluation.clinical.labelled_letters import (
    LabelledLetter,
    LabelledSentence,
    read_cases,
    read_letters,
    read_real_letters,
)
from emad.evaluation.ranking import bm25_ranking, chance_scores, ranking_scores
from emad.evaluation.result_table import Table, count_of
from emad.language.judge.ruling import Checked, Verdict
from emad.letters.checking import CheckedLetter, check_sentence, check_text

_GRAVEST_FIRST: tuple[Verdict, ...] = ("contradicted", "unverifiable", "supported", "not_checked")


@dataclass(frozen=True)
class Outcome:
    """What the checker made of a planted error."""

    text: str
    verdict: Verdict


@dataclass(frozen=True)
class Trial:
    gold: LabelledSentence
    checked: Checked
    items: tuple[Evidence, ...]

    @property
    def is_right(self) -> bool:
        """Sentences that were labelled with three verdicts have "unverifiable" where they rest on no evidence."""
        is_about_nothing = self.gold.verdict == "unverifiable" and not self.gold.evidence
        return self.checked.verdict == self.gold.verdict or (is_about_nothing and self.checked.verdict == "not_checked")


def evaluate_real_letters(path: Path, every: int = 1) -> list[Table]:
    """With `every` of 4, only the fourth text, the eighth and so on."""
    letters = read_real_letters(path)[every - 1 :: every]
    checked = [check_text(letter.text, letter.assessment) for letter in letters]
    true_verdicts = [{sentence.verdict for sentence in each.sentences} for each in checked]
    errors = []
    for letter, true in zip(letters, checked, strict=True):
        for phrase, false in letter.errors:
            # An error in a sentence that was contradicted while it was true does not count as caught.
            is_false_alarm = _verdict_on(true, phrase, letter.text.index(phrase)) == "contradicted"
            errors.append("unverifiable" if is_false_alarm else _planted(letter.text, phrase, false, letter.assessment))
    counted = {
        "True texts with a contradiction": ["contradicted" in verdicts for verdicts in true_verdicts],
        "True texts that exit 0": [each.passes for each in checked],
        "Planted errors caught (contradicted)": [verdict == "contradicted" for verdict in errors],
        "Planted errors called supported": [verdict == "supported" for verdict in errors],
    }
    return [_share_table(f"{len(letters)} real texts", counted)]


def evaluate_letters(folder: Path) -> list[Table]:
    letters = read_letters(folder)
    checked = [check_text(letter.letter, letter.assessment) for letter in letters]
    true = [verdict for pair in zip(letters, checked, strict=True) for verdict in _sentence_verdicts(*pair)]
    errors = [outcome.verdict for letter in letters for outcome in error_outcomes(letter)]
    counted = {
        "True sentences contradicted": [verdict == "contradicted" for verdict in true],
        "Planted errors caught (contradicted)": [verdict == "contradicted" for verdict in errors],
        "Planted errors called supported": [verdict == "supported" for verdict in errors],
        "Correct letters that exit 0": [each.passes for each in checked],
    }
    return [_share_table(f"{len(letters)} letters", counted)]


def _sentence_verdicts(letter: LabelledLetter, checked: CheckedLetter) -> Iterator[Verdict]:
    end = 0
    for sentence in letter.sentences:
        start = letter.letter.find(sentence.text, end)
        start = letter.letter.index(sentence.text) if start < 0 else start
        end = start + len(sentence.text)
        yield _verdict_on(checked, sentence.text, start)


def error_outcomes(letter: LabelledLetter) -> Iterator[Outcome]:
    for error in letter.errors:
        yield Outcome(error.false, _planted(letter.letter, error.true, error.false, letter.assessment))


def _planted(text: str, true: str, false: str, assessment: Assessment) -> Verdict:
    """The verdict on a false phrase, put in the place of a true one."""
    return _verdict_on(check_text(text.replace(true, false, 1), assessment), false, text.index(true))


def _verdict_on(letter: CheckedLetter, phrase: str, start: int) -> Verdict:
    """The gravest on any sentence that overlaps the phrase, since the checker may have cut the text otherwise."""
    overlapping = [each for each in letter.sentences if each.span[0] < start + len(phrase) and start < each.span[1]]
    return min((each.verdict for each in overlapping), key=_GRAVEST_FIRST.index, default="not_checked")


def evaluate_sentences(path: Path) -> list[Table]:
    trials = [
        Trial(gold, check_sentence(gold.text, case.assessment), case.evidence)
        for case in read_cases(path)
        for gold in case.sentences
    ]
    counted = {"Verdict right": [trial.is_right for trial in trials]}
    for name, label in (("True", "supported"), ("False", "contradicted"), ("Unverifiable", "unverifiable")):
        verdicts = [trial.checked.verdict for trial in trials if trial.gold.verdict == label]
        counted[f"{name} sentences called supported"] = [verdict == "supported" for verdict in verdicts]
    return [_grounding(trials), _share_table("Verdicts", counted)]


def _grounding(trials: Sequence[Trial]) -> Table:
    grounded = [(trial, set(trial.gold.evidence)) for trial in trials if trial.gold.evidence and trial.items]
    scores = {
        "emad": [ranking_scores(trial.checked.evidence, gold) for trial, gold in grounded],
        "BM25": [ranking_scores(bm25_ranking(trial.gold.text, trial.items), gold) for trial, gold in grounded],
        "Chance": [chance_scores(len(trial.items), len(gold)) for trial, gold in grounded],
    }
    rows = [[name, *(f"{fmean(column):.3f}" for column in zip(*each, strict=True))] for name, each in scores.items()]
    title = f"Grounding, on {len(grounded)} sentences with gold evidence"
    return Table(title, ("Ranking", "R@1", "R@3", "MAP"), rows if grounded else [])


def _share_table(title: str, counted: Mapping[str, Sequence[bool]]) -> Table:
    rows = [[name, count_of(hits), f"{fmean(hits):.1%}" if hits else ""] for name, hits in counted.items()]
    return Table(title, ("Measure", "Count", "Share"), rows)
