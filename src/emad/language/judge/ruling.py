"""What the evidence says of one claim, and the verdict on a sentence that follows from its claims' rulings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

from emad.clinical.carrying import visit_name
from emad.clinical.truth import Truth, all_of
from emad.core.evidence import Evidence
from emad.language.topics import name_of

Verdict = Literal["supported", "contradicted", "unverifiable", "not_checked"]
_VERDICTS: dict[Truth, Verdict] = {True: "supported", False: "contradicted", None: "unverifiable"}


@dataclass(frozen=True)
class Ruling:
    truth: Truth  # None: the report holds no evidence either way
    reason: str
    evidence: tuple[str, ...] = ()

    @classmethod
    def on(cls, truth: Truth, items: Sequence[Evidence]) -> "Ruling":
        """A ruling whose reason is what the items hold."""
        return cls(truth, "; ".join(map(described, items)), tuple(item.id for item in items))

    @classmethod
    def absent(cls, subject: str) -> "Ruling":
        return cls(None, f"the report holds no {name_of(subject)}")


@dataclass(frozen=True)
class Checked:
    text: str
    evidence: tuple[str, ...]  # best first
    verdict: Verdict
    reason: str
    span: tuple[int, int] = (0, 0)  # in a letter: where the sentence starts and ends in its text


def verdict_on(sentence: str, rulings: list[Ruling]) -> Checked:
    truth = all_of(*(ruling.truth for ruling in rulings))
    deciding = [ruling for ruling in rulings if ruling.truth is truth]
    reasons = dict.fromkeys(part for ruling in deciding for part in ruling.reason.split("; ") if part)
    # The items of rulings that rest on one or two; then each broader ruling's best, then each one's second.
    cited = [ruling.evidence for ruling in (*deciding, *rulings)]
    narrow = [name for names in cited if len(names) <= 2 for name in names]
    best_first = dict.fromkeys(filter(None, chain(narrow, *zip_longest(*cited))))
    return Checked(sentence, tuple(best_first), _VERDICTS[truth], "; ".join(reasons))


def described(item: Evidence) -> str:
    """As in "Left hippocampus is 2.6 mL (percentile 2, abnormal)"."""
    if item.group == "change" and item.prior_value is not None:
        noise = "beyond" if item.direction else "within"
        notes = [f"from {item.prior_value:g} at {visit_name(item.date)}", item.cutoff and f"{noise} noise"]
    else:
        notes = [item.percentile_text, None if isinstance(item.value, str) or item.status == "unrated" else item.status]
    note = ", ".join(filter(None, notes))
    return f"{item.name} is {item.value_text}" + (f" ({note})" if note else "")
