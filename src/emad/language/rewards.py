"""The executable rewards. Each is a plain function from a draft and the criteria's view of its case to 0 … 1.

Those that judge sentences take a reader: the closed one, unless the decoder is trained on free text.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from emad.clinical.assessment import Assessment
from emad.clinical.items import rated
from emad.core.report import Section
from emad.language.claims import Reader
from emad.language.closed.reader import read_closed
from emad.language.gate import Fact, Screened, screen
from emad.language.layout import filled, is_well_formed, parsed
from emad.language.prose_conclusions import named_stage
from emad.language.reference import Statement, outline
from emad.language.release import facts_of

Reward = Callable[[str, Assessment], float]
_BIOMARKER = re.compile(r"csf|amyloid|tau\b|aβ|abeta|plasma|centiloid", re.IGNORECASE)


def rewards_under(reader: Reader) -> dict[str, Reward]:
    """By the names that `grpo.rewards` gives weights to."""
    judging = {"nia_aa": nia_aa, "faithfulness": faithfulness, "completeness": completeness}
    return {"format": format_reward} | {name: partial(reward, reader=reader) for name, reward in judging.items()}


def format_reward(draft: str, case: Assessment) -> float:
    """R_F: the three sections, in order, each with a sentence or more."""
    return float(is_well_formed(draft))


def nia_aa(draft: str, case: Assessment, reader: Reader = read_closed) -> float:
    """R_NIA-AA: the mean of category alignment, biomarker consistency and feature coverage."""
    return (category(draft, case, reader) + thresholds(draft, case, reader) + coverage(draft, case, reader)) / 3


def category(draft: str, case: Assessment, reader: Reader = read_closed) -> float:
    return float(stated_stage(draft, reader) == case.stage)


def thresholds(draft: str, case: Assessment, reader: Reader = read_closed) -> float:
    """The cause is stated where it is wanted, and all that is said of a biomarker agrees with its cut-off."""
    agree = all(result.passes for text, result in screened(draft, case, reader) if _BIOMARKER.search(text))
    return float(agree and omitted(draft, case, reader).isdisjoint([case.cause, *case.likely_causes]))


def coverage(draft: str, case: Assessment, reader: Reader = read_closed) -> float:
    """The share of the wanted items and conclusions that true sentences state; keywords earn nothing."""
    return 1 - len(omitted(draft, case, reader)) / len(_wanted(case, reader))


def completeness(draft: str, case: Assessment, reader: Reader = read_closed) -> float:
    """1 if nothing is left out, and otherwise half of the coverage, so that silence costs as much as an error."""
    share = coverage(draft, case, reader)
    return share if share == 1 else share / 2


def faithfulness(draft: str, case: Assessment, reader: Reader = read_closed) -> float:
    """1 if every sentence is true, and otherwise half of the true share. Saying a thing twice does not add to it."""
    truths = true_sentences(draft, case, reader)
    return 1.0 if truths and all(truths) else sum(truths) / max(len(truths), 1) / 2


def is_faultless(draft: str, case: Assessment, reader: Reader = read_closed) -> bool:
    """It is well formed, says nothing false, and leaves nothing out."""
    return format_reward(draft, case) == nia_aa(draft, case, reader) == faithfulness(draft, case, reader) == 1


def true_sentences(draft: str, case: Assessment, reader: Reader = read_closed) -> list[bool]:
    said: set[Fact] = set()
    truths = []
    for _, result in screened(draft, case, reader):
        truths.append(result.passes and not result.says <= said)
        said |= result.says
    return truths


def omitted(draft: str, case: Assessment, reader: Reader = read_closed) -> set[Fact]:
    return _wanted(case, reader) - {fact for _, result in screened(draft, case, reader) for fact in result.says}


def stated_stage(draft: str, reader: Reader = read_closed) -> str | None:
    """The stage that the Diagnosis names, if it names exactly one."""
    lines = [line for line in parsed(draft) if line.section == "Diagnosis"]
    stages: set[str] = set()
    for claim in (claim for line in lines for claim in reader(line.text, {}).claims):
        if claim.conclusion and claim.conclusion.topic == "stage":
            stages.add(claim.conclusion.stage or "Undetermined")
        elif stage := named_stage(claim):
            stages.add(stage)
    return stages.pop() if len(stages) == 1 else None


def screened(draft: str, case: Assessment, reader: Reader) -> list[tuple[str, Screened]]:
    """Each sentence, with the gate's verdict on it."""
    lines = [(filled(line.text, case.items), line.section) for line in parsed(draft)]
    return [(text, _screen(text, section, _CaseKey(id(case), case), reader)) for text, section in lines]


@dataclass(frozen=True)
class _CaseKey:
    """Lets a cache tell cases apart, which cannot be hashed."""

    identity: int
    case: Assessment = field(compare=False)


@lru_cache(maxsize=8192)
def _screen(sentence: str, section: Section, key: _CaseKey, reader: Reader) -> Screened:
    """Every reward asks about the same sentences, and the drafts of one case share many."""
    return screen(sentence, section, key.case, reader)


def _wanted(case: Assessment, reader: Reader) -> set[Fact]:
    """All of the outline, unless the draft is free prose, in which flags and next steps cannot be checked.

    Prose must give each rated result, each abnormal volume, the stage, the confidence and, where amyloid was
    tested, the cause.
    """
    entries = outline(case)
    if reader is read_closed:
        return {fact for entry in entries for fact in facts_of(entry)}
    results = rated(item for entry in entries if isinstance(entry, Statement) for item in entry.items)
    own = [item for item in results if not item.derived_from and (item.group != "imaging" or item.status == "abnormal")]
    cause = [] if case.biomarkers.A == "unknown" else case.likely_causes[-1:]
    return {*(item.id for item in own), case.on("stage")[0], *case.on("confidence"), *cause}
