"""A, T and N. A marker is "+", "-", "~" (borderline) or "?" (untested)."""

from oracle import atrophy, scores

WORDS = {"+": "positive", "-": "negative", "~": "borderline", "?": "unknown"}
CSF_ORDER = ("csf_abeta42_40", "csf_ptau181_abeta42", "csf_ttau_abeta42", "csf_abeta42")
PET = ("amyloid_pet_centiloid", "amyloid_pet")
PLASMA = ("plasma_ptau217_abeta42", "plasma_ptau217")
RANGE_ENDS = {
    "csf_abeta42": {"elecsys": 1700, "elecsys2": 2500},
    "csf_ttau": {"elecsys": 1300, "elecsys2": 1300},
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


def is_treated(chart):
    return chart.value("anti_amyloid_treatment") == "yes"


def _first_clear(chart, ranked):
    """A borderline result yields to a clear one of a lower rank."""
    rated = chart.rated(ranked)
    return ([name for name in rated if chart.status(name) != "borderline"] or rated)[:1]


def deciding_csf(chart):
    if has_prion_profile(chart):
        return []
    if is_above_range(chart, "csf_abeta42") and chart.rated(["csf_abeta42"]):
        return ["csf_abeta42"]
    very_high = chart.has("csf_ttau") and (chart.value("csf_ttau") > 1400 or is_above_range(chart, "csf_ttau"))
    if very_high and not chart.has("csf_ptau181"):
        return _first_clear(chart, [name for name in CSF_ORDER if name != "csf_ttau_abeta42"])
    return _first_clear(chart, CSF_ORDER)


def amyloid_tests(chart):
    """The items that decide A. A laboratory's own marker ranks with CSF and PET."""
    if is_treated(chart):
        return ["anti_amyloid_treatment"]
    direct = deciding_csf(chart) + chart.rated(name for name in chart.marking("A") if name not in CSF_ORDER + PLASMA)
    if direct or has_prion_profile(chart) or not is_known_to_be_impaired(chart):
        return direct
    return deciding_blood(chart)


def is_known_to_be_impaired(chart):
    """By the last visit that settles it."""
    for stages in (set(scores.allowed_stages(chart)), *(set(visit["stages"]) for visit in reversed(chart.history))):
        if stages == {"CN"} or (stages and "CN" not in stages):
            return stages != {"CN"}
    return False


def deciding_blood(chart):
    return _first_clear(chart, [name for name in chart.given(PLASMA) if len(chart.items[name]["limits"]) > 1])


def amyloid(chart):
    if is_treated(chart):
        return "+"
    tests = amyloid_tests(chart)
    seen = chart.ratings(tests)
    raised_by_kidneys = (
        "abnormal" in seen and set(tests) <= set(PLASMA) and chart.has("egfr") and chart.value("egfr") < 60
    ) and not any(chart.items[name]["earlier"] for name in tests)
    if {"normal", "abnormal"} <= seen or seen == {"borderline"} or raised_by_kidneys:
        return "~"
    return "+" if "abnormal" in seen else "-" if seen else "?"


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
    return "?" if sign == "-" and not imaged else sign


def profile(chart):
    return amyloid(chart) + tau(chart) + neurodegeneration(chart)
