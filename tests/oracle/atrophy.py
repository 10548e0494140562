"""The pattern of atrophy, as docs/criteria.md defines it, and the sentences that name it."""

from oracle.chart import once
from oracle.meaning import VALUES, Meaning, among

LOBES = ("frontal_cortex", "temporal_cortex", "parietal_cortex", "occipital_cortex")
CORTEX = (*LOBES, "entorhinal_cortex")
REGIONS = ("hippocampus", *CORTEX)
HIPPOCAMPAL = ("hippocampus", "hippocampus_left", "hippocampus_right", "mta_left", "mta_right")
OTHER_SIDE = {"left": "right", "right": "left"}
WORDS = {
    ("medial_temporal", None): "medial temporal",
    ("posterior", None): "posterior",
    ("frontotemporal", None): "frontal or temporal",
    ("diffuse", None): "diffuse",
    ("one_sided", "left"): "one-sided, on the left",
    ("one_sided", "right"): "one-sided, on the right",
}


def of(*regions):
    return [f"{region}{side}" for region in regions for side in ("", "_left", "_right")]


def lost(chart, *regions):
    return chart.having("abnormal", of(*regions))


def is_in_doubt(chart):
    return any(chart.items[name]["doubt"] for name in chart.given(of(*REGIONS)))


@once
def pattern(chart):
    """Its id and side, or None."""
    if is_in_doubt(chart) or not lost(chart, *REGIONS) or not chart.rated(of(*LOBES)):
        return None
    regions = [region for region in REGIONS if lost(chart, region)]
    for side, other in OTHER_SIDE.items():
        sides = {(chart.status(f"{region}_{side}"), chart.status(f"{region}_{other}")) for region in regions}
        if len(regions) >= 2 and lost(chart, *LOBES) and sides == {("abnormal", "normal")}:
            return "one_sided", side
    front, back = lost(chart, "frontal_cortex"), lost(chart, "parietal_cortex", "occipital_cortex")
    if back:
        return "diffuse" if front else "posterior", None
    return "medial_temporal" if lost(
        chart, "hippocampus", "entorhinal_cortex"
    ) and not front else "frontotemporal", None


def meanings(chart):
    yield Meaning(f"There is hippocampal atrophy, given {VALUES}", among(chart.having("abnormal", HIPPOCAMPAL)))
    for named, words in WORDS.items():
        due = "" if named[0] == "medial_temporal" else "the pattern of atrophy"  # "hippocampal atrophy" may tell of it
        yield Meaning(f"The pattern of atrophy is {words}", pattern(chart) == named, lost(chart, *REGIONS), due=due)


def faults(chart, given):
    named = given and (given["id"], given["side"])
    if named != pattern(chart):
        yield f"the pattern of atrophy is {named}, not {pattern(chart)}"
