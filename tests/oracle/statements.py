"""Reads the sentences that state a conclusion or a circumstance, each by what its words would mean to a clinician."""

import re

from oracle import (
    atrophy,
    cause_wordings,
    change,
    conflicts,
    course,
    flags,
    next_steps,
    scores,
    stage_wordings,
    summaries,
)
from oracle.chart import once
from oracle.meaning import NAMES, VALUES, Meaning, among
from oracle.phrases import PRESENTATIONS, is_quoted_rightly, listed

HISTORY = {
    "(?:The history describes|There is a history of) cognitive decline": ("decline", "yes"),
    "The history (?:describes|gives) no cognitive decline": ("decline", "no"),
    "(?:Onset|Symptoms had an onset that) was gradual": ("onset", "gradual"),
    "Memory is the (?:leading|main) complaint": ("amnestic", "yes"),
    "Memory is not the (?:leading|main) complaint": ("amnestic", "no"),
    "No other condition that could (?:explain|account for) symptoms is recorded": ("other_cause", "no"),
    "There is a (?:family history|history in the family) of dementia": ("family_history", "yes"),
    "There is no (?:family history|history in the family) of dementia": ("family_history", "no"),
    **{f"The leading symptom is in the {word} domain": ("presentation", word) for word in PRESENTATIONS},
    "The person is independent in daily life": ("independent", "yes"),
    "The person is not independent in daily life": ("independent", "no"),
}


def read(text, chart):
    """The ids of the items that the sentence speaks of, and what it gets wrong; None for another kind of sentence."""
    if found := _person(text, chart) or _genotype(text, chart) or _doubt(text, chart):
        return found
    readings = [meaning.read(text, chart) for _, meaning in wordings_of(text, chart)]
    return min(readings, key=lambda reading: len(reading[1]), default=None)


@once
def meanings(chart):
    """Every wording with its topic. Those of the Impression are in its order."""
    topics = {
        "urgent": flags.urgent_meanings,
        "stage": stage_wordings.meanings,
        "leaning": summaries.leanings,
        "cause": cause_wordings.likely_causes,
        "pattern": atrophy.meanings,
        "flag": flags.meanings,
        "caveat": cause_wordings.caveats,
        "conflict": conflicts.meanings,
        "course": course.meanings,
        "next step": next_steps.meanings,
        "confidence": stage_wordings.confidence,
        "circumstance": _circumstances,
        "change": course.reasoning,
        "summary": summaries.meanings,
        "biology": cause_wordings.verdicts,
    }
    return [(topic, meaning) for topic, of_topic in topics.items() for meaning in of_topic(chart)]


def wordings_of(text, chart):
    return [(topic, meaning) for topic, meaning in meanings(chart) if meaning.match(text)]


def _person(text, chart):
    parts = re.fullmatch(
        r"(?:This is|The report concerns) a (woman|man|person)(?: aged (\S+ years?))?"
        r"(?: with (\S+ years?) of (?:education|schooling))?\.",
        text,
    )
    if not parts:
        return None
    right = {
        name: chart.has(name) and is_quoted_rightly(figures, chart.items[name])
        for name, figures in (("age", parts[2]), ("education_years", parts[3]))
        if figures
    }
    if parts[1] != "person":
        right["sex"] = chart.value("sex") == {"woman": "female", "man": "male"}[parts[1]]
    return list(right), [f"{name} is wrong" for name, holds in right.items() if not holds]


def _genotype(text, chart):
    parts = re.fullmatch(
        r"The APOE genotype is (\S+), which (?:(raises) risk but (?:is not diagnostic|plays no part in the diagnosis)"
        r"|(?:does not raise|adds no) risk)\.",
        text,
    )
    if not parts:
        return None
    holds = parts[1] == chart.value("apoe") and bool(parts[2]) == ("ε4" in parts[1])
    return ["apoe"], [] if holds else ["the genotype or its risk is wrong"]


def _doubt(text, chart):
    parts = re.fullmatch(r"Because of (.+), no rating is given for (.+)\.", text)
    if not parts:
        return None
    names, errors = listed(parts[2], chart, with_values=False)
    doubts = [chart.items[name]["doubt"] for name in chart.given(names)]
    if not all(doubt and doubt in parts[1] for doubt in doubts):
        errors.append("that is not the doubt about each of them")
    return names, errors


def _circumstances(chart):
    for words, (name, value) in HISTORY.items():
        yield Meaning(words, chart.value(name) == value, [name])
    for words, value in (("includes", "yes"), ("is negative for", "no")):
        features = [name for name in chart.group("history") if chart.value(name) == value]
        yield Meaning(f"The history {words} {NAMES}", among(features))
    carried = [name for name in chart.group("history") if chart.items[name]["earlier"]]
    yield Meaning(f"Earlier visits recorded {VALUES}", among(carried))
    stopped = change.was_treated(chart) and chart.value("anti_amyloid_treatment") == "no"
    yield Meaning("Anti-amyloid treatment was given earlier, and has been stopped", stopped)
    lone, uncounted = scores.lone_test(chart), scores.function_at(chart, "not counted")
    words = f"One low score among normal ones is common in health, so {NAMES} counts as borderline"
    yield Meaning(words, among(lone), due="the lone low test")
    words = f"Without an impaired test or decline, {NAMES} does not count as a loss of function"
    yield Meaning(words, among(uncounted), due="the Lawton score that is not counted")
    volumes, ratings, all_read = chart.group("imaging"), chart.group("radiology"), not chart.unread
    measured = set(chart.group("biomarker")) - {"csf_assay", "plasma_assay", "egfr", "dat_scan"}
    yield Meaning("No MRI was (?:provided|available)", all_read and not volumes and not ratings)
    yield Meaning(
        "No volumes were measured, because the scan itself was not (?:provided|supplied)", all_read and not volumes
    )
    yield Meaning("No CSF, PET or plasma biomarker was (?:provided|available)", all_read and not measured)
    yield Meaning("Some filled cells were not read, so this report may lack results that exist", chart.unread)
    yield Meaning(
        "The other volumes are not rated, because the age is outside the norms",
        chart.rated(volumes) and set(chart.rated(volumes)) <= {"white_matter_lesions", "evans_index"},
    )
    yield Meaning(
        "Volumes are not rated, because the age is (?:missing or outside|unknown or beyond) the norms",
        volumes and not chart.ratings(volumes),
    )
