"""Reads the sentences that state a conclusion or a circumstance, each by what its words would mean to a clinician."""

import re

from oracle import atrophy, cause_wordings, conflicts, course, flags, next_steps, stage_wordings
from oracle.meaning import NAMES, Meaning, among
from oracle.phrases import is_quoted_rightly, listed

HISTORY = {
    "(?:The history describes|There is a history of) cognitive decline": ("decline", "yes"),
    "The history (?:describes|gives) no cognitive decline": ("decline", "no"),
    "(?:Onset|Symptoms had an onset that) was gradual": ("onset", "gradual"),
    "Memory is the (?:leading|main) complaint": ("amnestic", "yes"),
    "Memory is not the (?:leading|main) complaint": ("amnestic", "no"),
    "Another condition that could (?:explain|account for) symptoms is recorded": ("other_cause", "yes"),
    "No other condition that could (?:explain|account for) symptoms is recorded": ("other_cause", "no"),
    "There is a (?:family history|history in the family) of dementia": ("family_history", "yes"),
    "There is no (?:family history|history in the family) of dementia": ("family_history", "no"),
    "The person is independent in daily life": ("independent", "yes"),
    "The person is not independent in daily life": ("independent", "no"),
}


def read(text, chart):
    """The ids of the items that the sentence speaks of, and what it gets wrong; None for another kind of sentence."""
    if found := _person(text, chart) or _genotype(text, chart) or _doubt(text, chart):
        return found
    topics = (stage_wordings, cause_wordings, atrophy, conflicts, flags, next_steps, course)
    for meanings in (_circumstances, *(topic.meanings for topic in topics)):
        for meaning in meanings(chart):
            if found := meaning.read(text, chart):
                return found
    return None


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
