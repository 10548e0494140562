"""One thing that the criteria conclude of a case."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from emad.core.report import Section, Stage, Topic

SECTION_OF: dict[Topic, Section] = {
    "history": "Reasoning",
    "circumstance": "Reasoning",
    "change": "Reasoning",
    "conflict": "Reasoning",
    "stage": "Diagnosis",
    "course": "Diagnosis",
    "cause": "Diagnosis",
    "pattern": "Diagnosis",
    "flag": "Diagnosis",
    "next_step": "Diagnosis",
    "confidence": "Confidence",
}


@dataclass(frozen=True)
class Conclusion:
    """Two conclusions are equal if they say the same, whatever they rest on."""

    topic: Topic
    name: str
    evidence: tuple[str, ...] = field(default=(), compare=False)
    stage: Stage | None = None  # the stage that it names, if it names one
    words: Mapping[str, str] = field(default_factory=dict, compare=False)  # for its other slots, such as {since}

    @property
    def section(self) -> Section:
        return SECTION_OF[self.topic]
