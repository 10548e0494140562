"""A, T and N. A marker is "+", "-", "~" (borderline) or "?" (untested)."""

from oracle import atrophy, change, scores, staging
from oracle.chart import once

WORDS = {"+": "positive", "-": "negative", "~": "borderline", "?": "unknown"}
STRONG_CSF = ("csf_amyloid", "csf_abeta42_40", "csf_ptau181_abeta42")
CSF_ORDER = (*STRONG_CSF, "csf_ttau_abeta42", "csf_abeta42")
PET = ("amyloid_pet_centiloid", "amyloid_pet")
PLASMA = ("plasma_amyloid", "plasma_ptau217_abeta42", "plasma_ptau217")
RANGE_ENDS = {
    "csf_abeta42": {"elecsys": 1700, "elecsys1": 1700, "elecsys2": 2500, "elecsys_unspecified": 2500},
    "csf_ttau": dict.fromkeys(("elecsys", "elecsys1", "elecsys2", "elecsys_unspecified"), 1300),
}


def gravest(chart, names):
    seen = chart.ratings(names)
    return "+" if "abnormal" in seen else "~" if "borderline" in seen else "-" if seen else "?"


def is_above_range(chart, name):
    item = chart.items.get(name)
    if not item or item["bound"] == "<":
        return False
    end = RANGE_ENDS[name].get(item["assay"] if item["earlier"] else chart.value("csf_assay"))
    if item["bound"] == ">":
        return item["value"] >= min(RANGE_ENDS[name].values())
    return end is not None and item["value"] > end


def has_prion_profile(chart):
    total, phosphorylated = chart.items.get("csf_ttau"), chart.items.get("csf_ptau181")
    if not total or not phosphorylated or total["bound"] == "<" or phosphorylated["bound"] == ">":
        return False
    if total["date"] != phosphorylated["date"]:
        return False
    very_high = total["value"] > 1400 or is_above_range(chart, "csf_ttau")
    least, censored = 25 * phosphorylated["value"], total["bound"] or phosphorylated["bound"]
    return very_high and (total["value"] >= least if censored else total["value"] > least)


def is_strong(chart, name):
    return name in STRONG_CSF + PET or (name == "csf_abeta42" and is_above_range(chart, name))


def csf_results(chart):
    """Those that can speak of amyloid, in their order."""
    very_high = chart.has("csf_ttau") and (chart.value("csf_ttau") > 1400 or is_above_range(chart, "csf_ttau"))
    unfit = (
        CSF_ORDER if has_prion_profile(chart) else ["csf_ttau_abeta42"] * (very_high and not chart.has("csf_ptau181"))
    )
    usable = [name for name in chart.rated(CSF_ORDER) if name not in unfit]
    return sorted(usable, key=lambda name: not is_strong(chart, name))


def blood_results(chart):
    """A number needs two cut-offs."""
    usable = [name for name in chart.rated(PLASMA) if name == PLASMA[0] or len(chart.items[name]["limits"]) > 1]
    return [] if has_prion_profile(chart) else usable


def voice_of(chart, results):
    """The sign that a specimen gives, whether it is strong, and the results behind it."""
    sign, clear = gravest(chart, results[:1]), [name for name in results if chart.status(name) != "borderline"]
    if sign == "~" and gravest(chart, clear[:1]) == "+":
        return "+", is_strong(chart, results[0]), [results[0], clear[0]]
    is_lone_abeta42 = results[0] == "csf_abeta42" and sign == "+" and chart.status("csf_ptau181") == "normal"
    return "~" if is_lone_abeta42 else sign, is_strong(chart, results[0]), results[:1]


@once
def voices(chart):
    each_for_itself = [[name] for name in chart.rated(chart.marking("A")) if name not in CSF_ORDER + PLASMA]
    blood = blood_results(chart) if is_known_to_be_impaired(chart) else []
    return [voice_of(chart, results) for results in (csf_results(chart), *each_for_itself, blood) if results]


def rests_on_strong(chart):
    return any(strong for _, strong, _ in voices(chart))


def _deciding(chart):
    equals = [voice for voice in voices(chart) if voice[1] == rests_on_strong(chart)]
    return [voice for voice in equals if voice[0] != "~"] or equals


def amyloid_tests(chart):
    """The items that decide A."""
    if change.was_treated(chart):
        return ["anti_amyloid_treatment"]
    return [name for _, _, names in _deciding(chart) for name in names]


def is_known_to_be_impaired(chart):
    """By the last visit that settles it."""
    for stages in (staging.allowed_stages(chart), *(visit.allowed for visit in reversed(chart.staged))):
        if stages == {scores.CN} or (stages and scores.CN not in stages):
            return stages != {scores.CN}
    return False


def against_a_negative(chart):
    abnormal = chart.having("abnormal", csf_results(chart))
    if rests_on_strong(chart):
        return [name for name in abnormal if is_strong(chart, name)]
    others = chart.rated(["csf_ptau181", "tau_pet", *PLASMA])
    return abnormal + [name for name in others if chart.status(name) != "normal"]


@once
def amyloid(chart):
    signs = {sign for sign, _, _ in _deciding(chart)}
    if change.was_treated(chart):
        return "+"
    if len(signs) > 1 or (signs == {"-"} and against_a_negative(chart)):
        return "~"
    return signs.pop() if signs else "?"


def is_disputed(chart):
    """Whether A is borderline although a result that would decide it is clear."""
    return amyloid(chart) == "~" and chart.ratings(amyloid_tests(chart)) != {"borderline"}


def overruled(chart, sign):
    """The results of each clear specimen that says `sign` and that A does not follow."""
    if change.was_treated(chart) or amyloid(chart) == sign or not rests_on_strong(chart):
        return []
    return [names for _, strong, names in voices(chart) if gravest(chart, names) == sign and not strong]


def is_by_blood(chart):
    is_doubted_negative = is_disputed(chart) and {sign for sign, _, _ in _deciding(chart)} == {"-"}
    tests = amyloid_tests(chart) + (against_a_negative(chart) if is_doubted_negative else [])
    return bool(tests) and set(tests) <= set(PLASMA)


def is_cleared(chart):
    scans = chart.ratings(chart.new(PET) or PET)
    return change.was_treated(chart) and "normal" in scans and "abnormal" not in scans


def unrated(chart, fluid):
    results = [name for name in chart.group("biomarker") if name.startswith(fluid) and "assay" not in name]
    return [name for name in results if chart.status(name) == "unrated"]


def tau_tests(chart):
    return chart.rated(["tau_pet"]) or chart.rated(chart.marking("T"))


def tau(chart):
    return gravest(chart, tau_tests(chart))


def neurodegeneration_tests(chart):
    return chart.rated(chart.marking("N")) + atrophy.lost(chart, *atrophy.CORTEX)


def neurodegeneration(chart):
    tests = neurodegeneration_tests(chart)
    looks = ("radiology",) if atrophy.is_in_doubt(chart) else ("radiology", "imaging")
    imaged = any(name == "fdg_pet" or chart.items[name]["group"] in looks for name in tests)
    sign = gravest(chart, tests)
    return "?" if sign == "-" and (not imaged or atrophy.lost(chart.last_scan, *atrophy.REGIONS)) else sign


def profile(chart):
    return amyloid(chart) + tau(chart) + neurodegeneration(chart)
