"""The specification's "Over time": what must be said of earlier visits, and what each such sentence means."""

import re

from oracle import biology, scores
from oracle.meaning import NAMES, VALUES, Meaning, among

# A change up to this is noise: points, or percent of a volume.
NOISE = {"mmse": 2, "moca": 3, "ace3": 7, "rudas": 2, "adas13": 3.7, "cdr_sb": 0.5, "faq": 2, "iadl": 1}
RISES_WITH_DISEASE = ("adas13", "cdr_sb", "faq", "lateral_ventricle", "temporal_horn", "white_matter_lesions")
STAGES = {"normal cognition": scores.CN, "MCI": scores.MCI, "dementia": scores.DEMENTIA}
ORDER = list(STAGES.values())
MARKERS = {"A": "Amyloid", "T": "Tau", "N": "Neurodegeneration"}
NOISE_WORDS = "beyond measurement noise"
SCAN_FINDINGS = {
    "hippocampal atrophy": "^hippocampus",
    "cortical atrophy": "_cortex",
    "extensive white-matter disease": "^white_matter_lesions$",
    "a raised Evans index": "^evans_index$",
}


def years(before, after):
    """Between two ISO dates, or None."""

    def day(date):
        year, month, day = map(int, date.split("-"))
        year, month = (year - 1, month + 9) if month < 3 else (year, month - 3)
        return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day

    return (day(after) - day(before)) / 365.25 if before and after else None


def value_at(visit, name):
    return next((item["value"] for item in visit["evidence"] if item["id"] == name), None)


def _visit(date):
    return f"the visit of {date}" if date else "an earlier visit"


def _changes(chart, *kinds):
    return [name for name in chart.group("change") if name.endswith(kinds or ("_change", "_trend"))]


def _measured(chart, name):
    return chart.items[chart.items[name]["derived_from"][0]]


def _is_volume(chart, name):
    return _measured(chart, name)["group"] == "imaging"


def _has_improved(chart, name):
    item, now = chart.items[name], _measured(chart, name)["value"]
    worse_is_up = name.startswith(RISES_WITH_DISEASE)
    return item["status"] == "normal" and item["direction"] and (now > item["prior_value"]) != worse_is_up


def declining(chart):
    if chart.value("delirium") == "yes":
        return []
    return [name for name in chart.having("abnormal", _changes(chart)) if not _is_volume(chart, name)]


def was_scanned(chart):
    return any(value_at(visit, "icv") for visit in chart.history)


def rapid_losses(chart):
    """Each date since which 6 MMSE points a year or their equivalent were lost, with the points."""
    if chart.value("delirium") == "yes":
        return []
    found = []
    tested = [(visit, _pairs(visit, chart)) for visit in chart.history if value_at(visit, "delirium") != "yes"]
    tested = [(visit, pairs) for visit, pairs in tested if pairs]
    for visit, pairs in tested:
        interval = years(visit["date"], chart.date)
        if interval is not None and (interval <= 13 / 12 or visit is tested[-1][0]):
            for before, after in pairs:
                lost = _as_mmse(before, value_at(visit, before)) - _as_mmse(after, chart.value(after))
                if round(lost, 1) >= 6 * max(1, interval - 1 / 12):
                    found.append((visit["date"], round(lost, 1)))
    return found


def _pairs(visit, chart):
    then, now = [test for test in scores.SCREENING if value_at(visit, test) is not None], chart.given(scores.SCREENING)
    across = [(before, after) for before in then for after in now if {before, after} == {"mmse", "moca"}]
    return [(test, test) for test in then if test in now] or across


def _as_mmse(test, score):
    """The MoCA by Fasnacht et al. 2022."""
    if test != "moca":
        return 0.3 * score if test == "ace3" else score
    if score <= 18:
        return score + 7
    return max(mmse for least, mmse in ((19, 25), (20, 26), (21, 27), (23, 28), (25, 29), (27, 30)) if score >= least)


def meanings(chart):
    """A wording that names a visit is offered for each earlier date. With any other date, it is unreadable."""
    yield from _earlier_results(chart)
    yield from _measured_changes(chart)
    dates = [visit["date"] for visit in chart.history] + [chart.items[name]["date"] for name in _changes(chart)]
    for date in dict.fromkeys(dates):
        yield from _since(chart, date)
    for visit in reversed(chart.history):
        yield from (meaning for meaning in _then_and_now(chart, visit) if meaning.holds)
    yield Meaning(r"(?:The stage|The global CDR|\w+ status) (?:has progressed|has improved|was) .+", False)


def _earlier_results(chart):
    earlier = [name for name, item in chart.items.items() if item["earlier"]]
    ends = {"abnormal": "still stand", "borderline": "still stand", "normal": "have not been repeated"}
    for status, end in ends.items():
        yield Meaning(f"Earlier results that were {status} {end}: {VALUES}", among(chart.having(status, earlier)))
    tests = biology.amyloid_tests(chart)
    retested = {*chart.marking("A"), *chart.given(biology.PLASMA)} - set(earlier)
    yield Meaning(
        f"Amyloid was not tested again, so its status rests on {VALUES}",
        not retested and among([name for name in tests if name in earlier]),
    )
    yield Meaning(
        f"An earlier negative amyloid test no longer counts, because amyloid can turn positive with time: {VALUES}",
        among([name for name in earlier if chart.items[name]["lapsed"]]),
    )


def _measured_changes(chart):
    trends, last = _changes(chart, "_trend"), _changes(chart, "_change")
    better = [name for name in _changes(chart) if _has_improved(chart, name)]
    volumes = [name for name in _changes(chart) if _is_volume(chart, name)]
    worse_scores = set(chart.having("abnormal", _changes(chart))) - set(volumes)
    lists = {
        f"During delirium, which may explain it, there is worsening {NOISE_WORDS} in": worse_scores
        if chart.value("delirium") == "yes"
        else [],
        f"Since it was last measured, there is worsening {NOISE_WORDS} in": chart.having("abnormal", last),
        f"Since it was last measured, there is improvement {NOISE_WORDS} in": set(better) & set(last) - set(volumes),
        "Over all visits, there is a worsening that noise or ageing could still explain in": chart.having(
            "borderline", trends
        ),
        f"Over all visits, there is improvement {NOISE_WORDS} in": set(better) & set(trends) - set(volumes),
        "A change opposite to atrophy, which may come from the scanner or the outline, is seen in": set(better)
        & set(volumes),
    }
    for words, names in lists.items():
        yield Meaning(f"{words} {VALUES}", among(names), changes=names)
    steady = [name for name in chart.having("normal", trends) if not chart.items[name]["direction"]]
    yield Meaning(f"Over all visits, change is within measurement noise for {NAMES}", among(steady), changes=steady)
    yield Meaning(
        "A fall from the person's own earlier scores can be the first sign of disease, "
        "though the stage is still normal",
        declining(chart) and chart.stage == scores.CN,
        [declining(chart)],
    )


def _since(chart, date):
    since = _visit(date)
    from_then = [name for name in _changes(chart) if chart.items[name]["date"] == date]
    falling = [name for name in declining(chart) if name in from_then]
    yield Meaning(f"Since {since}, there is decline {NOISE_WORDS} in {VALUES}", among(falling), changes=falling)
    shrinking = [name for name in chart.having("abnormal", from_then) if _is_volume(chart, name)]
    yield Meaning(
        f"Since {since}, atrophy has advanced {NOISE_WORDS} and ageing in {VALUES}", among(shrinking), changes=shrinking
    )
    of_scores = [name for name in _changes(chart) if not _is_volume(chart, name)]
    yield Meaning(
        f"Since {since}, no decline {NOISE_WORDS} is seen in {NAMES}, which does not exclude a slow one",
        chart.ratings(of_scores) == {"normal"} and not rapid_losses(chart) and among(of_scores),
        changes=of_scores,
    )
    for then, lost in rapid_losses(chart):
        if then == date:
            words = f"Since {since}, the loss on {NAMES} amounts to {lost:g} MMSE points"
            yield Meaning(words, chart.has("rapid_loss") and among(["rapid_loss"]), changes=["rapid_loss"])
    scans = [visit for visit in chart.history if value_at(visit, "icv")]
    is_last = bool(scans) and scans[-1]["date"] == date and not chart.has("icv")
    yield Meaning(f"No volumes were measured at this visit, and the last scan is from {since}", is_last)
    found = [item["id"] for item in scans[-1]["evidence"] if item.get("status") == "abnormal"] if is_last else []
    shown = [words for words, pattern in SCAN_FINDINGS.items() if any(re.search(pattern, name) for name in found)]
    verb = "were" if len(shown) > 1 else "was"
    yield Meaning(f"The last scan, at {since}, showed {' and '.join(shown)}, which {verb} not measured again", shown)


def _stages_now(chart):
    return scores.allowed_stages(chart) if chart.stage == "Undetermined" else {chart.stage}


def _in_words(stages):
    return "open" if len(stages) == 3 else " or ".join(words for words, stage in STAGES.items() if stage in stages)


def _move(before, now):
    if not before or not now or before & now:
        return None
    return "progressed" if ORDER.index(min(now)) > ORDER.index(min(before)) else "improved"


def _has_equivalent_test(chart, visit):
    """The MMSE at one visit and the MoCA at the other, alike once converted."""
    pairs = [pair for pair in _pairs(visit, chart) if pair[0] != pair[1]]
    return any(
        abs(_as_mmse(before, value_at(visit, before)) - _as_mmse(after, chart.value(after))) <= NOISE["mmse"]
        for before, after in pairs
    )


def _then_and_now(chart, visit):
    since, before, now = _visit(visit["date"]), set(visit["stages"]), _stages_now(chart)
    move = _move(before, now)
    yield Meaning(
        f"The stage was {_in_words(before)} at {since}, and is now {_in_words(now)}, "
        "but the MMSE and the MoCA on which this rests are equivalent",
        before != now and _has_equivalent_test(chart, visit),
    )
    is_last_staged = before and visit is [each for each in chart.history if each["stages"]][-1]
    yield Meaning(f"The stage was last found to be {_in_words(before)}, at {since}", is_last_staged and not now)
    yield Meaning(f"The stage has {move} from {_in_words(before)} to {_in_words(now)} since {since}", move)
    yield Meaning(f"The stage was {_in_words(before)} at {since}, and is now {_in_words(now)}", before != now)
    cdrs = value_at(visit, "cdr"), chart.value("cdr")
    if None not in cdrs:
        yield Meaning(f"The global CDR was {cdrs[0]:g} at {since}, and is now {cdrs[1]:g}", cdrs[0] != cdrs[1], ["cdr"])
    for (letter, name), sign in zip(MARKERS.items(), biology.profile(chart), strict=True):
        then, status = visit["biomarkers"][letter], biology.WORDS[sign]
        yield Meaning(f"{name} status was {then} at {since}, and is now {status}", then != status)


def headline_holds(chart, words):
    """`words` are the summary's own on the course; they may be empty only if nothing has got worse."""
    now = _stages_now(chart)
    changed_test = any(_has_equivalent_test(chart, visit) for visit in chart.history)
    true = {f"Declining since {_visit(chart.items[name]['date'])}" for name in declining(chart)}
    for visit in chart.history:
        if move := _move(set(visit["stages"]), now):
            true.add(f"{move.title()} from {_in_words(visit['stages'])} since {_visit(visit['date'])}")
    volumes = [name for name in chart.having("abnormal", _changes(chart)) if _is_volume(chart, name)]
    true |= {f"Atrophy advancing since {_visit(chart.items[name]['date'])}" for name in volumes}
    by_test = {move for move in true if move.startswith(("Progressed", "Improved"))} if changed_test else set()
    return words in true if words else not true - by_test


def faults(chart, sentences):
    text = " ".join(sentence["text"] for sentence in sentences)
    if any(visit["date"] and chart.date and visit["date"] > chart.date for visit in chart.history):
        yield "the report knows a later visit"
    if declining(chart) and re.search("stable|unchanged", text):
        yield "someone who is declining is called stable"
    if chart.history:
        yield from _unstated_changes(chart, text)
        yield from _trend_faults(chart)
        yield from _carrying_faults(chart)


def _unstated_changes(chart, text):
    last = chart.history[-1]
    is_new_stage = last["stages"] and _stages_now(chart) not in (set(), set(last["stages"]))
    if is_new_stage and not re.search("The stage (has|was) ", text):
        yield "a change of stage is not stated"
    cdrs = {value_at(last, "cdr"), chart.value("cdr")}
    if len(cdrs) == 2 and None not in cdrs and value_at(last, "delirium") != "yes" and "The global CDR was" not in text:
        yield "a change of CDR is not stated"
    for (letter, name), sign in zip(MARKERS.items(), biology.profile(chart), strict=True):
        if {last["biomarkers"][letter], biology.WORDS[sign]} == {"positive", "negative"}:
            is_retested = any(not chart.items[each]["earlier"] for each in chart.marking(letter))
            if is_retested and f"{name} status was" not in text:
                yield f"a change of {letter} is not stated"


def _trend_faults(chart):
    """Of scores alone, and only what the specification settles: the slope, and the clear cases of its rating."""
    for name in chart.given(NOISE):
        visits = [visit for visit in chart.history if value_at(visit, "delirium") != "yes"]
        points = [(visit["date"], value) for visit in visits if (value := value_at(visit, name)) is not None]
        if not points:
            continue
        if not chart.has(f"{name}_trend"):
            yield f"{name} has no trend"
            continue
        points.append((chart.date, chart.value(name)))
        times, values = [years(points[0][0], date) for date, _ in points], [value for _, value in points]
        if None not in times and times[-1] >= 0.5:
            centred = [time - sum(times) / len(times) for time in times]
            slope = sum(time * value for time, value in zip(centred, values, strict=True)) / sum(t * t for t in centred)
            if abs(slope - chart.value(f"{name}_trend")) > 0.051:
                yield f"the trend of {name} is not its slope of {slope:.2f}"
        worsening = [(value - values[0]) * (1 if name in RISES_WITH_DISEASE else -1) for value in values]
        status, is_beyond_noise = chart.status(f"{name}_trend"), round(worsening[-1], 6) > NOISE[name]
        if status == ("normal" if is_beyond_noise else "abnormal"):
            yield f"the trend of {name} is rated {status}"


def _carrying_faults(chart):
    for name in ("sex", "education_years", "apoe", *biology.CSF_ORDER, *biology.PET, "tau_pet", "fdg_pet"):
        kin = next((tests for tests in (biology.CSF_ORDER, biology.PET) if name in tests), [name])
        if any(value_at(visit, name) is not None for visit in chart.history) and not chart.has(*kin):
            yield f"{name} is not carried forward"
    was_treated = any(value_at(visit, "anti_amyloid_treatment") == "yes" for visit in chart.history)
    if was_treated and not biology.is_treated(chart):
        yield "anti_amyloid_treatment is not carried forward"
    for name, item in chart.items.items():
        if item["earlier"] and not any(
            (visit["date"], value_at(visit, name)) == (item["date"], item["value"]) for visit in chart.history
        ):
            yield f"{name} is not the result of its date"
        if item["group"] == "biomarker" and any(
            chart.items[part]["date"] != item["date"] for part in item["derived_from"]
        ):
            yield f"{name} mixes dates"
    for name in biology.amyloid_tests(chart) if biology.amyloid(chart) == "-" else ():
        age = years(chart.items[name]["date"], chart.date)
        if chart.items[name]["earlier"] and (age is None or age > 2.01):
            yield f"the negative {name} has not lapsed"
