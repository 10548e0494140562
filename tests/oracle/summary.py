"""Whether the one-line summary contradicts the stage, the markers or the flags."""

import re

from oracle import biology, choice, course, flags, scores

STAGES = {"normal cognition": scores.CN, "mci|mild cognitive impairment": scores.MCI, "dementia": scores.DEMENTIA}
# The signs of A that each phrase can be said of.
AMYLOID = {
    "positive amyloid|with biomarkers of alzheimer|preclinical|at risk": "+",
    "negative amyloid|without biomarker support": "-",
    "borderline amyloid": "~",
    "amyloid status unknown": "?",
}
FLAGS = {
    "prion": "prion_profile",
    "rapid": "rapid_decline",
    "sudden": "sudden_onset",
    "delirium": "delirium",
    "lewy": "lewy_body",
    "frontotemporal": "frontotemporal",
    r"\blate\b": "late",
    "vascular|white-matter": "vascular",
    "hydrocephalus": "hydrocephalus",
    "depress": "depression",
    "young": "young_onset",
}


def _named(table, text):
    return {meaning for words, meaning in table.items() if re.search(words, text)}


def faults(chart):
    if not (line := chart.diagnosis["summary"]):
        return
    line_without_flags, _, flagged = line.partition(". Flagged:")
    verdict, _, over_time = line_without_flags.partition(". ")
    verdict, flagged = verdict.lower(), flagged.lower()
    headline = re.sub(r"\(.*?\)", "", verdict)
    leaning = re.search(r"leans towards ([^)]+)", verdict)
    stages = scores.allowed_stages(chart) if chart.stage == "Undetermined" else {chart.stage}
    checks = {
        "the stage": _named(STAGES, headline) == stages,
        "the leaning": not leaning or _named(STAGES, leaning[1]) <= choice.leanings(chart),
        "what is known of function": ("provisional" in verdict) == scores.is_provisional(chart),
        "amyloid status": _named(AMYLOID, verdict) <= {biology.amyloid(chart)},
        "the course": course.headline_holds(chart, over_time),
        "the flags": _named(FLAGS, flagged) == set(flags.raised(chart)),
    }
    yield from (f"the summary contradicts {what}: {line}" for what, holds in checks.items() if not holds)
