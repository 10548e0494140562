"""Simulated cases, each with its reference report, and the check of one sentence against a case."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from clinical.builders import favouring, norms, report_of, sentences_of

from emad.clinical.assessment import Assessment
from emad.cohorts.cases import case_of
from emad.cohorts.simulate import every_combination, simulated
from emad.core.report import STAGES
from emad.language.judge import check_reading
from emad.language.write.draft import Line
from emad.language.write.outline import outline, worded


@dataclass(frozen=True)
class Sample:
    case: Assessment
    lines: list[Line]

    @cached_property
    def sentences(self):
        return sentences_of(self.lines, self.case)

    @cached_property
    def report(self):
        return report_of(self.case, self.sentences)


def reference_report(case, random, option=None):
    """With an `option`, every choice of words is the first (0) or the last (-1), which holds the others out."""

    def pick(choice):
        options = choice[1].split("|")
        return options[random.integers(len(options)) if option is None else option]

    choose = partial(re.sub, r"\[([^\[\]]*\|[^\[\]]*)\]", pick)
    return [Line(entry.section, worded(entry, case.items, choose), entry.evidence) for entry in outline(case)]


def check(sentence, case, reader):
    return check_reading(sentence, reader(sentence, case.items), case)


def sample_of(case, seed=0):
    return Sample(case, reference_report(case, np.random.default_rng(seed)))


@cache
def samples(count=300):
    """As often as a clinic has each kind of data, and in rare combinations, by turns."""
    random, made = np.random.default_rng(7), []
    for number, rare in enumerate(every_combination(count // 2, norms(), seed=7)):
        for record in (simulated(str(number), norms(), random), rare):
            case, trained = case_of(record, norms()), 60 <= (record.visit.age or 60) <= 96
            plausible = (None, (record.label,), STAGES[:2], STAGES[1:])[number % 4]
            opinion = favouring(record.label if trained else None, (0.9, 0.9, 0.5)[number % 3], plausible)
            unread = ("PET result",) if number % 10 == 9 else ()
            found = Assessment.of(case.evidence, case.framework, opinion, unread, case.history, case.visit.date)
            made.append(sample_of(found, len(made)))
    return made
