"""The outline of a report: what it says and in what order, and the sentence that a rule writes for each entry.

A rule words whatever the decoder leaves unsaid.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from emad.catalogue.measure import Group
from emad.catalogue.structures import CORTEX
from emad.catalogue.variables import VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import ids, in_group, is_users_own, measured, rated
from emad.clinical.remarks import score_summaries
from emad.core.evidence import GRAVEST_FIRST, Evidence, Items
from emad.core.report import Section
from emad.language.write.conclusions import template
from emad.language.write.phrases import chosen, clause, predicate, value


@dataclass(frozen=True)
class Statement:
    """Evidence items that one sentence reports."""

    items: Sequence[Evidence]
    values: bool = True  # whether it quotes them
    lead: str = ""
    section: Section = "Reasoning"

    @property
    def evidence(self) -> tuple[str, ...]:
        return ids(self.items)


Entry = Statement | Conclusion


def outline(assessment: Assessment) -> list[Entry]:
    on_scores = [*score_summaries(assessment.items)]
    entries: list[Entry] = [
        Statement(in_group(assessment.items, "person")),
        *assessment.on("history"),
        *_scores(assessment),
        *on_scores,
        *_imaging(assessment),
        *_biomarkers(assessment),
        *assessment.on("change"),
        *_circumstances(assessment, "unread"),
        *(each for each in assessment.on("summary", "biology") if each not in on_scores),
        *(conclusion for conclusion in assessment.conclusions if conclusion.set_aside),
        *(conclusion for conclusion in assessment.conclusions if conclusion.section != "Reasoning"),
    ]
    return [entry for entry in entries if isinstance(entry, Conclusion) or entry.items]


def _circumstances(assessment: Assessment, *names: str) -> list[Conclusion]:
    return [conclusion for conclusion in assessment.on("circumstance") if conclusion.name in names]


def _of_this_visit(assessment: Assessment, group: Group, *, users_own: bool = False) -> list[Evidence]:
    return [item for item in in_group(assessment.items, group) if not item.earlier and is_users_own(item) == users_own]


def _scores(assessment: Assessment) -> Iterator[Entry]:
    tests = _of_this_visit(assessment, "cognition")
    yield Statement(rated(tests))
    yield Statement([item for item in tests if item.status == "unrated"])
    yield from (Statement([item]) for item in _of_this_visit(assessment, "cognition", users_own=True))
    yield from _circumstances(assessment, "lone_low_test")
    scales = [item for item in in_group(assessment.items, "function") if not isinstance(item.value, str)]
    yield Statement(scales, lead="[on clinical rating, |clinically, |]")
    yield from _circumstances(assessment, "lawton_not_counted")
    yield Statement(in_group(assessment.items, "behaviour"))


def _imaging(assessment: Assessment) -> Iterator[Entry]:
    trusted = {item.id: item for item in in_group(assessment.items, "imaging") if not item.doubt}
    hippocampi, asymmetry = measured(trusted, "hippocampus"), measured(trusted, "hippocampal_asymmetry")
    cortex, other_causes = measured(trusted, *CORTEX), measured(trusted, "white_matter_lesions", "evans_index")
    others = [item for item in trusted.values() if item not in (*hippocampi, *asymmetry, *cortex, *other_causes)]
    yield Statement(hippocampi, lead="[on MRI, |on the scan, |]")
    elsewhere = "[elsewhere, |beyond that, ]" if hippocampi else "[on MRI, |on the scan, ]"
    yield Statement([item for item in others if item.status == "abnormal"], False, elsewhere)
    yield Statement([item for item in others if item.status == "borderline"], False)
    yield Statement([item for item in others if item.status == "normal" and not item.derived_from], False)
    yield Statement([item for item in asymmetry if item.status == "abnormal"])
    for status in ("abnormal", "borderline", "normal"):
        yield Statement([item for item in cortex if item.status == status], False)
    yield Statement(rated(other_causes))
    yield from _circumstances(assessment, "volumes_in_doubt", "no_norms", "beyond_norms")
    yield Statement([item for item in in_group(assessment.items, "radiology") if not item.earlier])
    yield from _circumstances(assessment, "no_scan", "no_volumes")


def _biomarkers(assessment: Assessment) -> Iterator[Entry]:
    results, amyloid = _of_this_visit(assessment, "biomarker"), assessment.marker("A")
    # The caveat on the kidneys tells of a positive reading that counts as borderline.
    results = [item for item in results if (item.value, item.status) != ("positive", "borderline")]
    deciding = [item for item in results if item.id in amyloid.evidence]
    yield Statement(deciding)
    others = [item for item in rated(results) if item not in deciding]
    yield Statement([item for item in others if item.marker == "A"])
    yield from _circumstances(assessment, "outranked")
    yield Statement([item for item in others if item.marker != "A" and not isinstance(item.value, str)])
    yield Statement([item for item in others if item.marker != "A" and isinstance(item.value, str)])
    # An assay's name, a ratio or only a part of one is not worth a sentence while it is unrated.
    unrated = [item for item in results if item.status == "unrated" and not item.derived_from]
    yield Statement([item for item in unrated if VARIABLES[item.id].worse is not None])
    yield from (Statement([item]) for item in _of_this_visit(assessment, "biomarker", users_own=True))
    yield from _circumstances(assessment, "no_biomarkers", "apoe_carrier", "apoe_non_carrier")


def worded(entry: Entry, items: Items, choose: Callable[[str], str] = chosen) -> str:
    """Its sentence, with its values as references. `choose` settles the choices of words in a template."""
    if isinstance(entry, Conclusion):
        return choose(template(entry, items))
    item = entry.items[0]
    if is_users_own(item):
        return f"{item.name} ({value(item)}) is {'not rated' if item.status == 'unrated' else item.status}."
    text = choose(_person(entry) if item.group == "person" else _clauses(entry))
    return text[0].upper() + text[1:]


def _clauses(statement: Statement) -> str:
    """A clause for each thing that is said of the items, the gravest first."""
    alike: dict[str, list[Evidence]] = {}
    for item in statement.items:
        alike.setdefault(predicate(item), []).append(item)
    groups = sorted(alike.values(), key=lambda group: GRAVEST_FIRST.index(group[0].status))
    text = " ".join(clause(groups[0], statement.values))
    for before, group in pairwise(groups):
        turns_to_normal = group[0].status == "normal" and before[0].status != "normal"
        text += (", [whereas|while] " if turns_to_normal else ", and ") + " ".join(clause(group, statement.values))
    return f"{statement.lead}{text}."


def _person(statement: Statement) -> str:
    known = {item.id: item.value for item in statement.items}
    noun = {"female": "woman", "male": "man"}[str(known["sex"])] if "sex" in known else "person"
    age = " aged {age}" if "age" in known else ""
    schooling = " with {education_years} of [education|schooling]" if "education_years" in known else ""
    return f"[This is|The report concerns] a {noun}{age}{schooling}."
