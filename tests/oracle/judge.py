"""Everything that is wrong with a report."""

from oracle import (
    atrophy,
    biology,
    cause_wordings,
    choice,
    contradictions,
    course,
    flags,
    frameworks,
    impression,
    measurements,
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
        *_biology_faults(chart, report["biomarkers"]),
        *atrophy.faults(chart, report["atrophy_pattern"]),
        *flags.faults(chart, report["flags"]),
        *course.faults(chart, sentences),
        *summary.faults(chart),
        *impression.faults(chart, sentences),
        *contradictions.faults(report),
        *(fault for sentence in sentences for fault in _sentence_faults(sentence, chart)),
        *(f"{name} is abnormal and uncited" for name in abnormal if name not in cited),
    ]


def sentence_faults(sentence: dict, report: dict) -> list[str]:
    return _sentence_faults(sentence, Chart(report))


def _sentence_faults(sentence, chart):
    text, cited = sentence["text"], sentence["evidence"]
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
    for name in chart.having("abnormal", chart.new([*biology.PLASMA, "plasma_nfl"])):
        limits = chart.items[name]["limits"]
        is_twice = bool(limits) and chart.value(name) >= 2 * limits[0] and chart.within("egfr", 30, 60)
        if chart.status("egfr") == "abnormal" and not is_twice:
            yield f"{name} is rated abnormal, though the kidneys may have raised it"


def _biology_faults(chart, biomarkers):
    for letter, sign in zip("ATN", biology.profile(chart), strict=True):
        if biomarkers[letter] != biology.WORDS[sign]:
            yield f"{letter} is {biomarkers[letter]}, not {biology.WORDS[sign]}"
    if (cause := chart.diagnosis["cause"]) not in (causes := frameworks.causes(chart, flags.leading(chart))):
        yield f"the cause is {cause}, not {' or '.join(sorted(causes))}"
    if (likely := chart.diagnosis["likely_cause"]) != cause_wordings.likely_cause(chart):
        yield f"the likely cause is {likely or 'none'}, not {cause_wordings.likely_cause(chart) or 'none'}"
