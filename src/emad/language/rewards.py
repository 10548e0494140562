"""The executable rewards, each from a draft and its assessment to 0 … 1, and whether a draft is consistent.

Those that judge sentences take a reader: the closed one, unless the decoder is trained on free text.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from emad.clinical.assessment import Assessment
from emad.clinical.conclusion import Conclusion
from emad.language.gate import screen
from emad.language.read.claims import Reader
from emad.language.read.closed import read_closed
from emad.language.write.draft import (
    Fact,
    Line,
    completed,
    is_on_scores,
    is_well_formed,
    open_conclusions,
    parsed,
    reference_draft,
    stated,
)

Reward = Callable[[str, Assessment], float]


def rewards_under(reader: Reader) -> dict[str, Reward]:
    """By the names that `grpo.rewards` gives weights to."""
    judging = {"nia_aa": nia_aa, "faithfulness": faithfulness, "completeness": completeness}
    return {"format": format_reward} | {name: partial(reward, reader=reader) for name, reward in judging.items()}


def format_reward(draft: str, assessment: Assessment) -> float:
    """R_F: the three sections, in order, with a sentence or more in the Diagnosis and the Confidence."""
    return float(is_well_formed(draft))


def nia_aa(draft: str, assessment: Assessment, reader: Reader = read_closed) -> float:
    """R_NIA-AA: the mean of category alignment, biomarker consistency and feature coverage."""
    parts = (category, biomarkers, coverage)
    return sum(part(draft, assessment, reader) for part in parts) / len(parts)


def category(draft: str, assessment: Assessment, reader: Reader = read_closed) -> float:
    """It gives the stage or else its range, and no likeliest stage from outside that."""
    said = stated(draft, reader)
    return float(said.allowed == assessment.stages and said.likeliest in (None, *assessment.stages))


def biomarkers(draft: str, assessment: Assessment, reader: Reader = read_closed) -> float:
    """It states A, T, N and the cause as the criteria do, and nothing else of them."""
    marks = _marks(draft, assessment, reader)
    return float(not any(_is_on_biology(fact) for fact in (*marks.omitted, *marks.faults)))


def coverage(draft: str, assessment: Assessment, reader: Reader = read_closed) -> float:
    """The share of the findings that it states truly. Each false one counts as one more, so keywords earn nothing."""
    marks = _marks(draft, assessment, reader)
    wanted, omitted = (sum(isinstance(fact, str) for fact in facts) for facts in (marks.wanted, marks.omitted))
    false = marks.faults.count(None)
    return (wanted - omitted) / (wanted + false) if wanted + false else 1.0


def completeness(draft: str, assessment: Assessment, reader: Reader = read_closed) -> float:
    """1 if nothing is left out, and otherwise half of the stated share, so that silence costs as much as an error."""
    marks = _marks(draft, assessment, reader)
    omitted = len(marks.omitted)
    return (1 - omitted / len(marks.wanted)) / 2 if omitted else 1.0


def faithfulness(draft: str, assessment: Assessment, reader: Reader = read_closed) -> float:
    """1 if every sentence is true, and otherwise half of the true share. Saying a thing twice does not add to it."""
    truths = true_sentences(draft, assessment, reader)
    return 1.0 if truths and all(truths) else sum(truths) / max(len(truths), 1) / 2


def is_consistent(draft: str, assessment: Assessment, reader: Reader = read_closed) -> bool:
    """With the criteria: it has the stage, A/T/N, the cause and every finding right."""
    return nia_aa(draft, assessment, reader) == 1


def is_faultless(draft: str, assessment: Assessment, reader: Reader = read_closed) -> bool:
    """It is also well formed, says nothing false, and leaves nothing out."""
    return all(reward(draft, assessment) == 1 for reward in rewards_under(reader).values())


def true_sentences(draft: str, assessment: Assessment, reader: Reader = read_closed) -> list[bool]:
    return _marks(draft, assessment, reader).truths


def omitted(draft: str, assessment: Assessment, reader: Reader = read_closed) -> set[Fact]:
    return _marks(draft, assessment, reader).omitted


def _is_on_biology(fact: Fact | None) -> bool:
    return isinstance(fact, Conclusion) and fact.topic in ("summary", "biology", "cause") and not is_on_scores(fact)


@dataclass(frozen=True)
class _Marks:
    wanted: set[Fact]
    omitted: set[Fact]
    truths: list[bool]  # for each line: the gate lets it by, and it is no repetition
    faults: list[Conclusion | None]  # for each line that is not true: the conclusion whose wording it has, if any


@dataclass(frozen=True)
class _Case:
    """A key for the cache, since an assessment cannot be hashed."""

    identity: int
    assessment: Assessment = field(compare=False)


def _marks(draft: str, assessment: Assessment, reader: Reader) -> _Marks:
    wanted, screened = _answer_key(_Case(id(assessment), assessment), reader)
    said: set[Fact] = set()
    truths, faults = [], []
    for line in parsed(draft):
        if line not in screened:
            screened[line] = _says(line, assessment, reader)
        truths.append(not screened[line] <= said)
        if not truths[-1]:
            faults.append(open_conclusions().get(line.text))
        said |= screened[line]
    return _Marks(wanted, wanted - said, truths, faults)


@lru_cache(maxsize=256)
def _answer_key(case: _Case, reader: Reader) -> tuple[set[Fact], dict[Line, frozenset[Fact]]]:
    """The facts that a draft must state, and what each line says that has been screened, at first the reference's.

    Every reward asks about the same lines, and a group's drafts share most of them.
    """
    reference = reference_draft(case.assessment)
    # The criteria do not settle the likeliest stage.
    wanted = {fact for fact in reference if isinstance(fact, str) or fact.topic != "leaning"}
    if reader is not read_closed:
        wanted = {fact for fact in wanted if _is_wanted_in_prose(fact, case.assessment)}
    return wanted, {Line(line.section, line.text): frozenset([fact]) for fact, line in reference.items()}


def _is_wanted_in_prose(fact: Fact, assessment: Assessment) -> bool:
    """Free prose need give no ratio, nor any summary."""
    if isinstance(fact, str):
        return not assessment.items[fact].derived_from
    return fact.topic in ("stage", "confidence") or (fact.topic == "cause" and assessment.biomarkers.A != "unknown")


def _says(line: Line, assessment: Assessment, reader: Reader) -> frozenset[Fact]:
    """Nothing, unless it passes the gate."""
    drawn = open_conclusions().get(line.text)
    if drawn and drawn.topic == "leaning":
        is_open = len(assessment.stages) > 1 and drawn.stage in assessment.stages
        return frozenset([Conclusion("leaning", drawn.name)] if is_open else [])
    if drawn and drawn not in assessment.conclusions:
        return frozenset()
    return screen(completed(line.text, assessment), line.section, assessment, reader).says
