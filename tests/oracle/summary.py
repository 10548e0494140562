"""Whether the one-line summary contradicts the stage, the markers or the flags."""

import re

from oracle import biology, cause_wordings, change, choice, conflicts, course, flags, scores, staging

STAGES = {
    "normal cognition|subjective decline": scores.CN,
    "mci|mild cognitive impairment": scores.MCI,
    "dementia": scores.DEMENTIA,
}
# The signs of A that each phrase can be said of.
AMYLOID = {
    "positive amyloid|at risk|co-pathology|treated alzheimer|due to alzheimer": "+",
    "without biomarker support": "-",
    "borderline amyloid|biomarkers that disagree": "~",
    "amyloid status unknown|cause not established": "?",
}
FLAGS = {
    r"\baria\b": "aria",
    "prion": "prion_profile",
    "rapid": "rapid_decline",
    "sudden": "sudden_onset",
    "delirium": "delirium",
    "lewy": "lewy_body",
    "frontotemporal": "frontotemporal",
    r"\blate\b": "late",
    "vascular|white-matter": "vascular",
    "microbleeds": "amyloid_angiopathy",
    "hydrocephalus": "hydrocephalus",
    "depress": "depression",
    "young": "young_onset",
}
PARTS = r"(?:Urgent: ([^.]+)\. )?([^.]+)(?:\. (?!Flagged)([^.]+))?(?:\. Flagged: (.+))?"


def _named(table, text):
    return {meaning for words, meaning in table.items() if re.search(words, text)}


def faults(chart):
    if not (line := chart.diagnosis["summary"]):
        return
    urgent, verdict, over_time, flagged = re.fullmatch(PARTS, line).groups("")
    urgent, verdict, flagged = urgent.lower(), verdict.lower(), flagged.lower()
    headline, leaning = re.sub(r"\(.*?\)", "", verdict), re.search(r"leans towards ([^);]+)", verdict)
    raised, amyloid, cause = flags.raised(chart), biology.amyloid(chart), cause_wordings.likely_cause(chart)
    severity = re.search(r"(mild|moderate|severe) dementia", headline)
    possible = {flag for flag in raised if flags.certainty(chart, flag) == "possible"}
    tells_of_amyloid = cause not in flags.LEADING or amyloid == "+"
    checks = {
        "the stage": _named(STAGES, headline) == staging.stages_now(chart),
        "the severity": (severity and severity[1]) == staging.severity(chart),
        "the complaint": ("subjective" in headline) == staging.is_subjective(chart),
        "the leaning": not leaning or _named(STAGES, leaning[1]) <= choice.leanings(chart),
        "what is known of function": ("provisional" in verdict) == staging.is_provisional(chart),
        "the conflicts": ("the scores conflict" in verdict) == conflicts.of_the_scores(chart),
        "the acute illness": ("acute" in verdict) == (change.is_acute(chart) and bool(staging.allowed_stages(chart))),
        "amyloid status": _named(AMYLOID, verdict) <= {amyloid},
        "the cause": ("due to alzheimer" in verdict) == (cause in ("alzheimers", "typical_alzheimers")),
        "the blood test": ("by blood test" in verdict) == (tells_of_amyloid and biology.is_by_blood(chart)),
        "the clearance": ("cleared" in verdict) == biology.is_cleared(chart),
        "the course": course.headline_holds(chart, over_time),
        "what is urgent": _named(FLAGS, urgent) == raised.keys() & flags.URGENT,
        "the flags": _named(FLAGS, f"{urgent} {verdict} {flagged}") == set(raised),
        "the flags' certainty": _named(FLAGS, " ".join(re.findall("possible [^,]+", flagged))) == possible,
    }
    yield from (f"the summary contradicts {what}: {line}" for what, holds in checks.items() if not holds)
