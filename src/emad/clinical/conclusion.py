"""One thing that the criteria conclude of a case."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from emad.core.report import Section, Stage, Topic

_SECTIONS: dict[Topic, Section] = {
    **dict.fromkeys(("history", "circumstance", "change", "summary", "biology"), "Reasoning"),
    "confidence": "Confidence",
}  # every other topic is in the Impression


@dataclass(frozen=True)
class Conclusion:
    """Two conclusions are equal if they say the same, whatever they rest on."""

    topic: Topic
    name: str
    evidence: tuple[str, ...] = field(default=(), compare=False)
    stage: Stage | None = None  # the stage that it names, if it names one
    words: Mapping[str, str] = field(default_factory=dict, compare=False)  # for its other slots, such as {since}
    quoted: tuple[str, ...] | None = field(default=None, compare=False)  # what its sentence lists, if not all of it
    set_aside: bool = field(default=False, compare=False)  # the Impression has no room for it
    steps: tuple[str, ...] = field(default=(), compare=False)  # the next steps, by name

    @property
    def section(self) -> Section:
        return "Reasoning" if self.set_aside else self.own_section

    @property
    def own_section(self) -> Section:
        """Where it stands in a draft, and in a report that has room for it."""
        return _SECTIONS.get(self.topic, "Diagnosis")
