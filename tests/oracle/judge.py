"""Everything that is wrong with a report."""

import re

from oracle import (
    atrophy,
    biology,
    choice,
    conflicts,
    course,
    flags,
    frameworks,
    measurements,
    next_steps,
    scores,
    statements,
    summary,
)
from oracle.chart import Chart
from oracle.phrases import UnreadableError


def faults(report: dict) -> list[str]:
    chart, sentences = Chart(report), report["sentences"]
    cited = {name for sentence in sentences for name in sentence["evidence"]}
    abnormal = [name for name in chart.items if chart.status(name) == "abnormal"]
    return [
        *_rating_faults(chart),
        *choice.faults(chart),
        *_biology_faults(chart, report["biomarkers"], sentences),
        *atrophy.faults(chart, report["atrophy_pattern"], sentences),
        *flags.faults(chart, report["flags"], sentences),
        *conflicts.unnamed(chart, sentences),
        *next_steps.faults(chart, sentences),
        *course.faults(chart, sentences),
        *summary.faults(chart),
        *(fault for sentence in sentences for fault in sentence_faults(sentence, report)),
        *(f"{name} is abnormal and uncited" for name in abnormal if name not in cited),
    ]


def sentence_faults(sentence: dict, report: dict) -> list[str]:
    chart, text, cited = Chart(report), sentence["text"], sentence["evidence"]
    try:
        spoken, errors = statements.read(text, chart) or measurements.read(text, chart)
    except UnreadableError:
        return [f"unreadable: {text}"]
    return [
        *(f"false, as {error}: {text}" for error in errors),
        *(f"does not cite {' or '.join(names)}: {text}" for names in _uncited(spoken, cited, chart)),
        *(f"cites {name}, which does not exist: {text}" for name in cited if not chart.has(name)),
    ]


def _uncited(spoken, cited, chart):
    """Each entry of `spoken` is an id that must be cited, or a list of ids of which one must be."""
    choices = ([entry] if isinstance(entry, str) else entry for entry in spoken)
    return [names for names in choices if chart.has(*names) and set(names).isdisjoint(cited)]


def _rating_faults(chart):
    for name, item in chart.items.items():
        if item["doubt"] and item["status"] != "unrated":
            yield f"{name} is in doubt and still rated"
    for name in chart.given(scores.SCREENING):
        status, marked = scores.screening_result(chart, name)
        if chart.status(name) != status:
            yield f"{name} is rated {chart.status(name)}, not {status}"
        if chart.items[name]["marked"] != marked:
            yield f"{name} should {'' if marked else 'not '}be marked"


def _biology_faults(chart, biomarkers, sentences):
    for letter, sign in zip("ATN", biology.profile(chart), strict=True):
        if biomarkers[letter] != biology.WORDS[sign]:
            yield f"{letter} is {biomarkers[letter]}, not {biology.WORDS[sign]}"
    if (cause := chart.diagnosis["cause"]) not in (causes := frameworks.causes(chart)):
        yield f"the cause is {cause}, not {' or '.join(sorted(causes))}"
    text = " ".join(sentence["text"] for sentence in sentences)
    if biology.neurodegeneration(chart) == "+" and "Neurodegeneration, which" not in text:
        yield "the report does not say what shows neurodegeneration"
    told_of_disease = cause.startswith("alzheimers_") or cause in ("core_positive", "core_treated")
    if scores.is_unimpaired(chart) and told_of_disease and not re.search("preclinical|asymptomatic", text):
        yield "an unimpaired person with positive markers is not told of as at risk or preclinical"
