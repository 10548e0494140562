"""What must be said of earlier visits, and what each such sentence means."""

import re

from oracle import biology, change, scores, staging
from oracle.change import NOISE, years
from oracle.meaning import NAMES, VALUES, Meaning, among
from oracle.scores import ORDER, in_words

MARKERS = {"A": "Amyloid", "T": "Tau", "N": "Neurodegeneration"}
NOISE_WORDS = "beyond measurement noise"
SCAN_FINDINGS = {
    "hippocampal atrophy": "^hippocampus",
    "cortical atrophy": "_cortex",
    "extensive white-matter disease": "^white_matter_lesions$",
    "a raised Evans index": "^evans_index$",
}
CARRIED_IF_YES = (
    "hallucinations",
    "fluctuation",
    "rem_sleep_disorder",
    "parkinsonism",
    "behaviour_change",
    "gait_disorder",
)
LASTING = {"decline": "yes", "onset": "gradual"} | dict.fromkeys(CARRIED_IF_YES, "yes")


def visit_of(date):
    return f"the visit of {date}" if date else "an earlier visit"


def meanings(chart):
    """A wording that names a visit is offered for each earlier date. With any other date, it is unreadable."""
    declining, acute = change.declining(chart), change.is_acute(chart)
    yield Meaning(
        "A fall from the person's own earlier scores can be the first sign of disease, "
        "though the stage is still normal",
        declining and chart.stage == scores.CN,
        [declining],
    )
    worse = chart.having("abnormal", change.of_scores(chart))
    yield Meaning(f"The acute illness may explain the worsening in {VALUES}", acute and among(worse), changes=worse)
    falls = f"(?:{'|'.join(_earlier_falls(chart).values())})"
    yield Meaning(f"An earlier decline was not measured again: {falls}(?:; {falls})*", _earlier_falls(chart))
    for date in dict.fromkeys(visit.date for visit in chart.history):
        yield from _since(chart, date)
    for visit in reversed(chart.history):
        yield from (meaning for meaning in _then_and_now(chart, visit) if meaning.holds)
    yield from _marker_changes(chart, "A")
    yield Meaning(r"(?:The stage|The global CDR|Amyloid status) (?:has progressed|has improved|was) .+", False)
    scan = chart.last_scan
    found = scan.having("abnormal", scan.items) if scan is not chart else []
    shown = [words for words, pattern in SCAN_FINDINGS.items() if any(re.search(pattern, name) for name in found)]
    words = f"The last scan, at {visit_of(scan.date)}, showed {'(?:,| and) '.join(shown)}"
    yield Meaning(words, shown, due="what the last scan showed")


def reasoning(chart):
    earlier = [name for name, item in chart.items.items() if item["earlier"]]
    ends = {"abnormal": "still stand", "borderline": "still stand", "normal": "have not been repeated"}
    for status, end in ends.items():
        yield Meaning(f"Earlier results that were {status} {end}: {VALUES}", among(chart.having(status, earlier)))
    grown = [name for name in change.of_volumes(chart) if change.has_improved(chart, name)]
    words = f"A change opposite to atrophy, which may come from the scanner or the outline, is seen in {VALUES}"
    yield Meaning(words, among(grown), changes=grown)
    words = f"No volumes were measured at this visit, and the last scan is from {visit_of(chart.last_scan.date)}"
    yield Meaning(words, chart.last_scan is not chart)
    yield from _marker_changes(chart, "T")
    yield from _marker_changes(chart, "N")


def _series(chart, name):
    """The visits at which a score was measured, the first one first."""
    return [visit for visit in (*change.without_delirium(chart), chart) if visit.has(name)]


def _earlier_falls(chart):
    """For each score that had declined beyond noise and was not repeated, the words for that."""
    falls = {}
    for name in NOISE.keys() - chart.items.keys():
        *before, last = _series(chart, name) or [None]
        starts = [
            visit for visit in before if change.worsening(name, visit.value(name), last.value(name)) > NOISE[name]
        ]
        if starts:
            values = "|".join(f"{visit.value(name):g}" for visit in starts)
            score = re.escape(last.items[name]["name"])
            falls[name] = f"{score} from (?:{values}) to {last.value(name):g} by {visit_of(last.date)}"
    *before, last = [visit for visit in change.without_delirium(chart) if visit.has("mmse", "moca")] or [None]
    for visit in [] if chart.has("mmse", "moca") else before:
        for pair in change.swapped_tests(visit, last):
            if (lost := change.points_lost(visit, last, pair)) > change.CROSSWALK_NOISE:
                score = f"{last.items[pair[1]]['name']} {last.value(pair[1]):g} at {visit_of(last.date)}"
                falls[f"a loss of {lost}"] = f"{score}, a loss of {lost:g} MMSE points by conversion"
    return dict(sorted(falls.items()))


def _is_steady(chart, name):
    """Whether the score has stayed within noise of its first."""
    if name == change.CROSSWALK:
        return abs(chart.value(name)) <= change.CROSSWALK_NOISE
    score = change.measured(chart, name)
    values = [visit.value(score) for visit in _series(chart, score)]
    return all(round(abs(value - values[0]), 6) <= NOISE[score] for value in values)


def _since(chart, date):
    since, of_scores = f"Since {visit_of(date)},", change.of_scores(chart)
    from_then = [name for name in change.changes(chart) if chart.items[name]["date"] == date]
    shrinking = chart.having("abnormal", change.of_volumes(chart))
    within_norms = [name for name in shrinking if chart.status(change.measured(chart, name)) == "normal"]
    lists = {
        f"{since} there is decline {NOISE_WORDS} in": [] if change.is_acute(chart) else change.declining(chart),
        f"{since} there is a worsening that noise could still explain in": chart.having("borderline", from_then),
        f"{since} there is improvement {NOISE_WORDS} in": [
            name for name in of_scores if change.has_improved(chart, name)
        ],
        f"{since} atrophy has advanced {NOISE_WORDS} and ageing in": shrinking,
        f"Volumes are still in the normal range, but since {visit_of(date)} they have changed by more than noise "
        "and ageing in": within_norms,
    }
    for words, names in lists.items():
        dated = [name for name in names if name in from_then]
        yield Meaning(f"{words} {VALUES}", among(dated), changes=dated)
    steady = [name for name in of_scores if _is_steady(chart, name)]
    yield Meaning(f"{since} scores are stable on {NAMES}", steady == of_scores and among(steady), changes=steady)
    tests = chart.given(["mmse", "moca"]) if any(change.swapped_tests(visit, chart) for visit in chart.history) else []
    varied = [name for name in of_scores if name not in steady or change.measured(chart, name) in tests]
    words = f"{since} scores on {NAMES} have varied, with no clear trend"
    yield Meaning(words, not change.declining(chart) and among(varied), changes=varied)


def _move(before, now):
    if not before or not now or before & now:
        return None
    return "progressed" if ORDER.index(min(now)) > ORDER.index(min(before)) else "improved"


def _has_equivalent_test(chart, visit):
    """The MMSE at one visit and the MoCA at the other, alike once converted."""
    losses = [change.points_lost(visit, chart, pair) for pair in change.swapped_tests(visit, chart)]
    return any(abs(lost) <= change.CROSSWALK_NOISE for lost in losses)


def _settled(chart):
    return [visit for visit in chart.staged if visit.stages != scores.ANY]


def _then_and_now(chart, visit):
    since, before, now, acute = visit_of(visit.date), visit.stages, staging.stages_now(chart), change.is_acute(chart)
    differs = f"The stage was {in_words(before)} at {since}, and is now {in_words(now)}"
    yield Meaning(differs, before != now)
    words = f"{differs}, but the MMSE and the MoCA on which this rests are equivalent"
    yield Meaning(words, before != now and _has_equivalent_test(chart, visit))
    words = f"The stage was last found to be {in_words(before)}, at {since}"
    yield Meaning(words, [visit] == _settled(chart)[-1:] and (acute or not now))
    move = None if acute or visit.acute else _move(before, now)
    yield Meaning(f"The stage has {move} from {in_words(before)} to {in_words(now)} since {since}", move)
    cdrs = visit.value("cdr"), chart.value("cdr")
    if None not in cdrs:
        yield Meaning(f"The global CDR was {cdrs[0]:g} at {since}, and is now {cdrs[1]:g}", cdrs[0] != cdrs[1], ["cdr"])


def _marker_changes(chart, letter):
    now = biology.WORDS[biology.profile(chart)["ATN".index(letter)]]
    for visit in chart.history:
        words = f"{MARKERS[letter]} status was {visit.biomarkers[letter]} at {visit_of(visit.date)}, and is now {now}"
        has_turned = visit is chart.history[-1] and {visit.biomarkers[letter], now} == {"positive", "negative"}
        due = f"the change of {letter}" if has_turned and chart.rated(chart.new(chart.marking(letter))) else ""
        yield Meaning(words, visit.biomarkers[letter] != now, due=due)


def headline_holds(chart, words):
    """`words` are the summary's own on the course; they may be empty only if nothing has got worse."""
    acute, of_scores = change.is_acute(chart), change.of_scores(chart)
    since = {name: f"since {visit_of(chart.items[name]['date'])}" for name in change.changes(chart)}
    worse = set() if acute else {f"Declining {since[name]}" for name in change.declining(chart)}
    for name in chart.having("abnormal", change.of_volumes(chart)):
        is_normal = chart.status(change.measured(chart, name)) == "normal"
        worse.add(f"{'Losing volume' if is_normal else 'Atrophy advancing'} {since[name]}")
    moves = {
        f"{move.title()} from {in_words(visit.stages)} since {visit_of(visit.date)}"
        for visit in chart.staged
        if (move := not acute and _move(visit.stages, staging.stages_now(chart)))
    }
    is_stable = all(_is_steady(chart, name) for name in of_scores) and not worse
    stable = {f"Stable {since[name]}" for name in of_scores if is_stable}
    return words in worse | moves | stable if words else not worse


def faults(chart, sentences):
    if any(visit.date and chart.date and visit.date > chart.date for visit in chart.history):
        yield "the report knows a later visit"
    if chart.history:
        yield from _unstated_changes(chart, " ".join(sentence["text"] for sentence in sentences))
        yield from _trend_faults(chart)
        yield from _forgotten(chart)
        yield from _carrying_faults(chart)


def _unstated_changes(chart, text):
    before, now = [visit.stages for visit in _settled(chart)[-1:]], staging.stages_now(chart)
    is_new = before not in ([], [now]) and not (staging.is_carried(chart) and before[0] & now)
    if is_new and not re.search("The stage (has|was) ", text):
        yield "a change of stage is not stated"
    last = chart.history[-1]
    told = f"The global CDR was|The stage [^.]+ {visit_of(last.date)}"
    cdrs = {last.value("cdr"), chart.value("cdr")}
    if len(cdrs - {None}) == 2 and not last.acute and not change.is_acute(chart) and not re.search(told, text):
        yield "a change of CDR is not stated"
    if not chart.affirmed(["delirium"]) and not change.declining(chart) and "An earlier decline" not in text:
        for name in _earlier_falls(chart).keys() & NOISE:
            first, *_, last = (visit.value(name) for visit in _series(chart, name))
            if change.worsening(name, first, last) > NOISE[name]:
                yield f"the earlier decline in {name} is not stated"


def _trend_faults(chart):
    """Of scores alone, and only what the specification settles: the slope, and the clear cases of its rating."""
    for name in chart.given(NOISE):
        series = _series(chart, name)
        if len(series) < 2:
            continue
        if not chart.has(f"{name}_trend"):
            yield f"{name} has no trend"
            continue
        times, values = [years(series[0].date, visit.date) for visit in series], [visit.value(name) for visit in series]
        if None not in times and times[-1] >= 0.5:
            centred = [time - sum(times) / len(times) for time in times]
            slope = sum(time * value for time, value in zip(centred, values, strict=True)) / sum(t * t for t in centred)
            if abs(slope - chart.value(f"{name}_trend")) > 0.051:
                yield f"the trend of {name} is not its slope of {slope:.2f}"
        status, is_beyond_noise = (
            chart.status(f"{name}_trend"),
            change.worsening(name, values[0], values[-1]) > NOISE[name],
        )
        if status == ("normal" if is_beyond_noise else "abnormal"):
            yield f"the trend of {name} is rated {status}"


def _forgotten(chart):
    for name in ("sex", "education_years", "apoe", *biology.CSF_ORDER, *biology.PET, "tau_pet", "fdg_pet", "dat_scan"):
        kin = next((tests for tests in (biology.CSF_ORDER, biology.PET) if name in tests), [name])
        if any(visit.has(name) for visit in chart.history) and not chart.has(*kin):
            yield f"{name} is not carried forward"
    calm = [visit for visit in chart.history if not visit.acute]
    answers = {name: visit.value(name) for visit in calm for name in visit.group("history")}
    lasting = [name for name, word in LASTING.items() if answers.get(name) == word]
    may_have_recovered = any(
        visit.ratings(visit.group("cognition", "function")) == {"normal"} for visit in (*calm[1:], chart)
    )
    for name in lasting + ["anti_amyloid_treatment"] * change.was_treated(chart):
        if not chart.has(name) and not (name == "decline" and may_have_recovered):
            yield f"{name} is not carried forward"
    if answers.keys() & {"amnestic", "presentation"} and scores.amnestic(chart) is None:
        yield "the presentation is not carried forward"
    for name in set(chart.group("history")) - set(chart.new(chart.items)):
        if name not in (*lasting, "amnestic", "presentation", "anti_amyloid_treatment"):
            yield f"{name} is carried forward, and should not be"


def _carrying_faults(chart):
    for name, item in chart.items.items():
        if item["earlier"] and (item["date"], item["value"]) not in [
            (each.date, each.value(name)) for each in chart.history
        ]:
            yield f"{name} is not the result of its date"
        if item["group"] == "biomarker" and any(
            chart.items[part]["date"] != item["date"] for part in item["derived_from"]
        ):
            yield f"{name} mixes dates"
    for name in biology.amyloid_tests(chart) if biology.amyloid(chart) == "-" else ():
        item = chart.items[name]
        age, then = years(item["date"], chart.date), [visit for visit in chart.staged if visit.date == item["date"]]
        was_impaired = then and scores.CN not in then[0].allowed
        if item["earlier"] and (age is None or age > 2.01) and not was_impaired:
            yield f"the negative {name} has not lapsed"
