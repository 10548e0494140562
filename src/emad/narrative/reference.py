"""Reference reports for training: written by rule, with varied wording and order, and with their grounding labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from emad.clinical.assessment import Assessment, Conclusions
from emad.clinical.biomarkers import deciding
from emad.clinical.variables import FUNCTION, TESTS
from emad.core.evidence import Evidence
from emad.core.report import Section
from emad.narrative import phrases
from emad.narrative.conclusions import WORDINGS, chosen
from emad.narrative.layout import Line

Draft = tuple[str, tuple[str, ...]]  # a template, and the evidence behind it
_GRAVEST_FIRST = ("abnormal", "borderline", "normal", "unrated")
_HIPPOCAMPI = ("hippocampus_left", "hippocampus_right", "hippocampus")


def reference_report(case: Assessment, random: np.random.Generator, option: int | None = None) -> list[Line]:
    """With an `option`, every choice of words is the first (0) or the last (-1), which holds the others out."""
    workup = [[*_imaging(case)], [*_biomarkers(case)]]
    if random.random() < 0.25:
        workup.reverse()
    history = {key: ids for key, ids in case.circumstances.items() if ids and case.items[ids[0]].group == "history"}
    reasoning = [
        *_person(case),
        *_worded(history),
        *_scores(case),
        *workup[0],
        *workup[1],
        *_change(case),
        *_worded(case.conflicts),
    ]
    sections: dict[Section, Sequence[Draft]] = {
        "Reasoning": reasoning,
        "Diagnosis": _worded(case.diagnosis),
        "Confidence": _worded(case.certainty),
    }
    return [
        Line(section, capitalised(chosen(template, random if option is None else None, option or 0)), evidence)
        for section, drafts in sections.items()
        for template, evidence in drafts
    ]


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _worded(conclusions: Conclusions) -> list[Draft]:
    return [(WORDINGS[key], evidence) for key, evidence in conclusions.items()]


def _told(case: Assessment, *keys: str) -> list[Draft]:
    return _worded({key: case.circumstances[key] for key in keys if key in case.circumstances})


def _present(case: Assessment, names: Sequence[str]) -> list[Evidence]:
    return [case.items[name] for name in names if name in case.items]


def _sentence(items: Sequence[Evidence], values: bool = True, lead: str = "", tail: str = "") -> Iterator[Draft]:
    """The items in one sentence, a clause for each thing that is said of them, the gravest first."""
    groups: dict[str, list[Evidence]] = {}
    for item in items:
        groups.setdefault(phrases.predicate(item), []).append(item)
    text, before = "", None
    for group in sorted(groups.values(), key=lambda group: _GRAVEST_FIRST.index(group[0].status)):
        joint = "" if before is None else ", [whereas|while] " if group[0].status == "normal" != before else ", and "
        text, before = text + joint + phrases.clause(group, values), group[0].status
    if items:
        yield f"{lead}{text}{tail}.", tuple(item.id for item in items)


def _person(case: Assessment) -> Iterator[Draft]:
    known = _present(case, ("age", "sex", "education_years"))
    noun = {"female": "woman", "male": "man"}[str(case.items["sex"].value)] if "sex" in case.items else "person"
    age = " aged {age}" if "age" in case.items else ""
    schooling = " with {education_years} of [education|schooling]" if "education_years" in case.items else ""
    if known:
        yield f"[This is|The report concerns] a {noun}{age}{schooling}.", tuple(item.id for item in known)


def _scores(case: Assessment) -> Iterator[Draft]:
    tests = _present(case, TESTS)
    rated = [item for item in tests if item.status != "unrated"]
    impaired = any(item.status == "abnormal" for item in rated)
    lead = (
        "cognitive testing [shows impairment|is abnormal]: "
        if impaired
        else "cognitive testing [is normal|shows no impairment]: "
    )
    yield from _sentence(rated, lead=lead if impaired or rated == tests else "")
    yield from _sentence([item for item in tests if item.status == "unrated"])
    yield from _sentence(_present(case, FUNCTION), lead="[on clinical rating, |clinically, |]")


def _imaging(case: Assessment) -> Iterator[Draft]:
    hippocampi = _present(case, _HIPPOCAMPI)
    yield from _sentence(hippocampi, lead="[on MRI, |on the scan, |]")
    others = [
        item
        for item in case.items.values()
        if item.group == "imaging" and item.id not in (*_HIPPOCAMPI, "hippocampal_asymmetry")
    ]
    yield from _sentence([item for item in others if item.status == "abnormal"], False, "[elsewhere, |beyond that, ]")
    yield from _sentence([item for item in others if item.status == "borderline"], False)
    yield from _sentence([item for item in others if item.status == "normal" and "occupancy" not in item.id], False)
    yield from _sentence([item for item in _present(case, ["hippocampal_asymmetry"]) if item.status == "abnormal"])
    yield from _told(case, "no_scan", "no_norms")


def _biomarkers(case: Assessment) -> Iterator[Draft]:
    fluid = [item for item in case.items.values() if item.group == "biomarker" and item.id in phrases.NAMED]
    rated = [item for item in fluid if item.status != "unrated"]
    amyloid = [item for item in rated if item.marker == "A"]
    whole = {item.id for item in deciding(case.items, "A")} <= {item.id for item in amyloid}
    tail = f", so amyloid status is {case.biomarkers.A}" if whole and "amyloid_disagrees" not in case.conflicts else ""
    yield from _sentence(amyloid, tail=tail)
    yield from _sentence([item for item in rated if item.marker != "A" and not item.derived_from])
    yield from _sentence([item for item in rated if item.marker != "A" and item.derived_from])
    yield from _sentence([i for i in fluid if i.status == "unrated" and not i.derived_from and i.id != "csf_abeta40"])
    yield from _told(case, "no_biomarkers", "apoe_carrier", "apoe_non_carrier")


def _change(case: Assessment) -> Iterator[Draft]:
    changes = [item for item in case.items.values() if item.group == "change"]
    lead = "[since the prior report|compared with the prior report], "
    yield from _sentence([item for item in changes if item.direction], lead=lead)
    yield from _sentence([item for item in changes if not item.direction], False, lead)
