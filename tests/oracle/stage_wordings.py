"""What each sentence on the stage and on confidence in it would mean to a clinician."""

from oracle import change, conflicts, scores, staging
from oracle.course import visit_of
from oracle.meaning import Meaning
from oracle.phrases import PRESENTATIONS
from oracle.scores import CN, DEMENTIA, MCI

MILD = r"mild cognitive impairment \(MCI\)"
STAGES = {r"normal cognition \(CN\)": CN, MILD: MCI, "dementia": DEMENTIA}
PLAIN = "(?:The findings are|Overall, the picture is|Taken together, the scores are)"
PROVISIONAL = "Provisionally, as daily function is not known, the (?:findings|test scores) are"
ACUTE = "but during an acute illness they may not show the lasting level"


def meanings(chart):
    yield from _stages(chart)
    yield from _ranges(chart)
    yield from _no_stage(chart)


def _led(chart):
    """The leading symptom, which may be left out."""
    by_memory = {True: "an amnestic", False: "a non-amnestic"}.get(scores.amnestic(chart))
    words = PRESENTATIONS.get(chart.value("presentation"), by_memory)
    return f"(?:, with {words} presentation)?" if words else ""


def _with_earlier(chart):
    return f"The findings, with those of (?:{'|'.join(visit_of(visit.date) for visit in chart.staged)}),"


def _meets_criteria(chart):
    history = [chart.value(name) for name in ("decline", "onset", "other_cause")] == ["yes", "gradual", "no"]
    fits = (chart.stage, scores.function(chart)) in ((MCI, "kept"), (DEMENTIA, "lost"))
    return history and fits and scores.impaired_tests(chart) and not conflicts.exist(chart)


def _stages(chart):
    provisional, acute = staging.is_provisional(chart), change.is_acute(chart)
    basis = [chart.rated(chart.group("cognition", "function"))]
    for words, stage in STAGES.items():
        said = chart.stage == stage and stage in staging.allowed_stages(chart)
        yield Meaning(f"The scores are in the range of {words}, {ACUTE}", said and acute, basis)
        severity = f"(?:{staging.severity(chart)} )?" if stage == DEMENTIA else ""
        by_clinician = said and scores.clinicians_stage(chart) == stage
        yield Meaning(f"The clinician's diagnosis is {severity}{words}{_led(chart)}", by_clinician, ["clinical_stage"])
        said &= not acute
        subjective = f"There is subjective cognitive decline, and tests and daily function show {words}"
        yield Meaning(subjective, said and stage == CN and staging.is_subjective(chart), basis)
        openings = {
            f"{PLAIN} consistent with": not provisional,
            f"{PROVISIONAL} consistent with": provisional,
            "The history and the (?:scores|findings) meet the criteria for": _meets_criteria(chart),
            f"{_with_earlier(chart)} are consistent with": staging.is_carried(chart),
        }
        for opening, holds in openings.items():
            yield Meaning(f"{opening} {severity}{words}{_led(chart)}", said and holds, basis)


def _ranges(chart):
    allowed, apart = staging.allowed_stages(chart), "scores do not (?:separate|distinguish)"
    ranges = {
        f"The {apart} normal cognition from {MILD}": allowed == {CN, MCI},
        "The decline is subjective so far, since tests and daily function are normal, "
        f"but early {MILD} is not excluded": allowed == {CN, MCI} and staging.is_subjective(chart),
        f"There is cognitive impairment{_led(chart)}, and the {apart} {MILD} from dementia": allowed == scores.IMPAIRED,
        f"The scores are impaired, {ACUTE}": allowed == scores.IMPAIRED and change.is_acute(chart),
        f"No test is in the impaired range, but tests alone (?:do not exclude|cannot rule out) {MILD} "
        "or mild dementia": allowed == scores.ANY and not scores.impaired_tests(chart),
        f"{_with_earlier(chart)} allow {scores.in_words(allowed)}{_led(chart)}": staging.is_carried(chart),
    }
    for words, holds in ranges.items():
        yield Meaning(
            words, holds and chart.stage == "Undetermined", [chart.rated(chart.group("cognition", "function"))]
        )


def _no_stage(chart):
    unrated = scores.rating(chart) is None
    reasons = {
        "too little is known of cognition and daily function": unrated and scores.worst_test(chart) is None,
        "the scores and the history do not fit one stage": conflicts.exist(chart),
        "cognition cannot be staged during delirium": chart.value("delirium") == "yes",
        "scores after a sudden onset may not show the lasting level": unrated and chart.value("onset") == "sudden",
    }
    for reason, holds in reasons.items():
        words = f"The cognitive stage (?:is undetermined|cannot be determined), because {reason}"
        yield Meaning(words, holds and not staging.allowed_stages(chart))


def confidence(chart):
    allowed, rated, tested = staging.allowed_stages(chart), scores.rating(chart) is not None, scores.worst_test(chart)
    disputed, staged = chart.diagnosis["disputed"], chart.stage != "Undetermined"
    reasons = {
        ("low", "none could be assigned"): not staged,
        ("low", "the scores may reflect an acute illness"): change.is_acute(chart),
        ("moderate", "it rests on an earlier visit"): staging.is_carried(chart),
        ("high", "the clinician's stage and the scores agree"): scores.clinicians_stage(chart)
        in scores.by_scores(chart),
        ("low", "the scores allow more than one"): len(allowed) > 1,
        ("low", "daily function is not known"): scores.function(chart) == "unknown",
        ("moderate", "the scores allow more than one and the model chose among them"): len(allowed) > 1 and staged,
        ("moderate", "the model, which does not see the CDR, finds it unlikely"): len(allowed) == 1 and disputed,
        ("moderate", "part of the clinical evidence speaks against it"): conflicts.exist(chart)
        or chart.value("other_cause") == "yes",
        ("moderate", "scores have declined since an earlier visit"): change.declining(chart),
        ("moderate", "it does not rest on a CDR"): not chart.has("cdr"),
        ("moderate", "it does not rest on a cognitive test"): not tested,
        ("high", "the rating and test scores allow no other"): rated and tested and len(allowed) == 1 and not disputed,
    }
    for (level, reason), holds in reasons.items():
        words = f"Confidence in the stage is {level}, (?:because|as) {reason}"
        yield Meaning(words, holds and chart.diagnosis["confidence"] == level)
