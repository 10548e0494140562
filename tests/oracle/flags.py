"""The table of flags in docs/criteria.md, and the sentences that tell of them."""

from oracle import atrophy, biology, change, frameworks, scores, staging
from oracle.chart import once
from oracle.meaning import VALUES, Meaning, among

URGENT = ("aria", "prion_profile", "rapid_decline", "sudden_onset", "delirium")
LEADING = ("lewy_body", "frontotemporal")
LEWY_CORE = ("hallucinations", "fluctuation", "rem_sleep_disorder", "parkinsonism")
EARLIER = "an earlier visit"  # stands in a flag's grounds for volumes and tests that only an earlier visit has
SCAN = r"the scan at (?:the visit of [\d-]+|an earlier visit)"
GROUNDS = f"(?:{SCAN}|(?P<values>.+?)(?:, and {SCAN})?)"
LATE = r"limbic-predominant age-related TDP-43 encephalopathy \(LATE\)"
PROBABLE = {
    "aria": r"ARIA \(amyloid-related imaging abnormalities\) is suspected, "
    "given (?P<values>.+?)(?:, up from {before})?",
    "prion_profile": "Total tau is very high and out of proportion to p-tau, as in prion disease or an acute brain "
    f"injury, so the CSF is not read for amyloid: {VALUES}",
    "rapid_decline": f"The decline is rapid, given {VALUES}",
    "sudden_onset": "Onset was sudden, which suggests stroke, delirium or another acute illness before a degenerative "
    "disease",
    "delirium": "Delirium is recorded, and can by itself explain impaired scores",
    "lewy_body": f"There are features of Lewy body disease: {VALUES}",
    "frontotemporal": f"There are features of frontotemporal degeneration: {GROUNDS}",
    "late": f"Amnesia and hippocampal atrophy without amyloid point to {LATE}",
    "vascular": f"There is extensive white-matter disease, which suggests a vascular contribution, given {GROUNDS}",
    "amyloid_angiopathy": "There are multiple microbleeds: amyloid angiopathy if lobar, hypertensive if deep",
    "hydrocephalus": f"Hydrocephalus is suspected, given {GROUNDS}",
    "depression": f"There are depressive symptoms, which can lower scores, given {VALUES}",
    "young_onset": "Onset is under the age of 65, at which atypical and inherited diseases are more common",
}
POSSIBLE = {
    "lewy_body": f"Lewy body disease is possible, given {VALUES}",
    "frontotemporal": f"Frontotemporal degeneration is possible, given {GROUNDS}",
    "late": f"Amnesia and hippocampal atrophy at this age make {LATE} possible",
    "hydrocephalus": f"Hydrocephalus is possible, given {GROUNDS}",
}
STEPS = {
    "aria": "Urgent: MRI of the brain to look for ARIA, and review by the prescriber",
    "silent_aria": "Prompt review of the MRI by the prescriber is needed",
    "prion_profile": "Urgent: specialist review, with diffusion-weighted MRI and CSF RT-QuIC",
    "rapid_decline": "Urgent: a search for a treatable cause, with MRI, blood tests and a review of medication",
    "sudden_onset": "Urgent: brain imaging and a search for an acute cause, if not yet done",
    "delirium": "Urgent: find the cause of the delirium, and test again once it has cleared",
}


def _on_scan(chart, names):
    return names if chart.last_scan is chart else [EARLIER] * bool(names)


def small_hippocampi(chart):
    volumes = _on_scan(chart, atrophy.lost(chart.last_scan, "hippocampus"))
    return volumes + chart.having("abnormal", ["mta_left", "mta_right"])


def has_amnesia_with_atrophy(chart):
    return bool(frameworks.amnesia(chart) and small_hippocampi(chart))


def _lewy_body(chart):
    core, dat = chart.affirmed(LEWY_CORE), chart.having("abnormal", ["dat_scan"])
    if chart.affirmed(["delirium"]):
        lasting = [visit for visit in chart.history if not visit.acute]
        answers = {name: visit.value(name) for visit in lasting for name in visit.given(LEWY_CORE)}
        core = [name for name in core if name in LEWY_CORE[2:] or answers.get(name) == "yes"]
    is_probable = len(core) >= 2 or (dat and set(core) - {"parkinsonism"})
    return is_probable and [[name] for name in core + dat], [core + dat]


def _frontotemporal(chart):
    scan, fdg = chart.last_scan, chart.saying("fdg_pet", "frontotemporal")
    led, behaviour = chart.saying("presentation", "language", "behaviour"), chart.affirmed(["behaviour_change"])
    is_posterior = atrophy.lost(scan, "parietal_cortex", "occipital_cortex")
    anterior = [] if is_posterior else _on_scan(chart, atrophy.lost(scan, "frontal_cortex", "temporal_cortex"))
    both = [led + behaviour, fdg + anterior]
    if biology.amyloid(chart) == "+":
        return None, both
    return both, [led + (behaviour + fdg if scores.amnestic(chart) is False else [])]


def _late(chart):
    if chart.value("fdg_pet") == "temporoparietal" or chart.within("age", 0, 64.999):
        return None, None
    *_, tested = [
        chart,
        *(
            visit
            for visit in (*chart.history, chart)
            if visit.has(*scores.MEMORY) and (visit is chart or not visit.acute)
        ),
    ]
    had_amnesia = (
        tested is not chart and tested.having("abnormal", scores.MEMORY) and scores.amnestic(chart) is not False
    )
    signs = [frameworks.amnesia(chart) or [EARLIER] * bool(had_amnesia), small_hippocampi(chart)]
    negative = biology.amyloid_tests(chart) if biology.amyloid(chart) == "-" else []
    possible = [*signs, negative + chart.having("normal", ["tau_pet"])]
    return biology.rests_on_strong(chart) and [*signs, negative], chart.within("age", 75, 200) and possible


def _hydrocephalus(chart):
    scan, gait = chart.last_scan, chart.affirmed(["gait_disorder"])
    wide = [name for name in scan.given(["evans_index"]) if scan.value(name) > 0.3 and not scan.items[name]["doubt"]]
    return [gait, _on_scan(chart, scan.having("abnormal", ["evans_index"]))], [gait, _on_scan(chart, wide)]


@once
def raised(chart):
    """Each flag that holds, with its certainty and its grounds: lists of ids, of which it must cite one from each."""
    impaired = [visit for visit in chart.staged if scores.CN not in visit.allowed] + [chart]
    lesions = _on_scan(chart, chart.last_scan.having("abnormal", ["white_matter_lesions"]))
    only_probable = {
        "aria": [["anti_amyloid_treatment"], change.aria_symptoms(chart) + change.new_microbleeds(chart)],
        "prion_profile": biology.has_prion_profile(chart) and [["csf_ttau"], ["csf_ptau181"]],
        "rapid_decline": [change.rapid_decline(chart)],
        "sudden_onset": [chart.saying("onset", "sudden")],
        "delirium": [chart.affirmed(["delirium"])],
        "vascular": [lesions + chart.saying("fazekas", 3)],
        "amyloid_angiopathy": chart.within("microbleeds", 5, 10_000) and [["microbleeds"]],
        "depression": chart.within("gds15", 5, 15) and [["gds15"]],
        "young_onset": staging.is_impaired(chart)
        and any(visit.within("age", 0, 64.999) for visit in impaired)
        and [["age"]],
    }
    rules = {flag: (grounds, None) for flag, grounds in only_probable.items()}
    rules |= {rule.__name__[1:]: rule(chart) for rule in (_lewy_body, _frontotemporal, _late, _hydrocephalus)}
    may_be_possible = staging.is_impaired(chart) and not staging.is_severe(chart) and chart.value("onset") != "sudden"
    found = {}
    for flag, (probable, possible) in rules.items():
        if probable and all(probable):
            found[flag] = "probable", probable
        elif may_be_possible and possible and all(possible):
            found[flag] = "possible", possible
    return found


def certainty(chart, flag):
    return raised(chart).get(flag, [None])[0]


def leading(chart):
    """The flags that are the likely cause."""
    return [flag for flag in LEADING if certainty(chart, flag) == "probable" and staging.is_impaired(chart)]


def _grounds(chart, flag):
    """Without a list for which an earlier visit can stand."""
    return [names for names in raised(chart).get(flag, (None, []))[1] if EARLIER not in names]


def quotes(chart, flag):
    """The test of what a sentence on this flag quotes."""
    context = [name for names in raised(chart).get(flag, (None, []))[1] for name in names]
    context += chart.given(["amnestic", "presentation"]) if flag == "frontotemporal" else []
    return flag in raised(chart) and among(*_grounds(chart, flag), context=context)


def _meaning(chart, flag, level, words):
    holds = certainty(chart, flag) == level and (quotes(chart, flag) if "<values>" in words else True)
    leads = flag in leading(chart)  # the cause tells of it
    return Meaning(
        words, holds, _grounds(chart, flag), chart.given(["rapid_loss"]), "" if leads else f"the flag {flag}"
    )


def urgent_meanings(chart):
    before = change.last_value(chart, "microbleeds")
    for flag in URGENT:
        yield _meaning(chart, flag, "probable", PROBABLE[flag].format(before="$^" if before is None else f"{before:g}"))
    due = raised(chart).keys() & URGENT
    if "aria" in due:
        due = due - {"rapid_decline"} if change.aria_symptoms(chart) else due - {"aria"} | {"silent_aria"}
    due -= {"rapid_decline"} if "prion_profile" in due else set()
    yield from (Meaning(words, flag in due, due=f"the step for {flag}") for flag, words in STEPS.items())


def meanings(chart):
    for level, wordings in (("probable", PROBABLE), ("possible", POSSIBLE)):
        yield from (_meaning(chart, flag, level, words) for flag, words in wordings.items() if flag not in URGENT)


def faults(chart, given):
    ids = [flag["id"] for flag in given]
    yield from (f"the flag {flag} is raised without grounds" for flag in ids if flag not in raised(chart))
    yield from (f"the flag {flag} is missing" for flag in raised(chart) if flag not in ids)
    if ids != sorted(ids, key=lambda flag: (flag != "aria", flag not in URGENT)):
        yield "the urgent flags do not come first"
    for flag in given:
        name, cited = flag["id"], set(flag["evidence"])
        if certainty(chart, name) not in (None, flag["certainty"]):
            yield f"the flag {name} is not {flag['certainty']}"
        if cited - set(chart.items) or any(
            chart.has(*names) and cited.isdisjoint(names) for names in _grounds(chart, name)
        ):
            yield f"the flag {name} does not cite its evidence"
