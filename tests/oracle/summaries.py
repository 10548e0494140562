"""The sentences that sum up the tests, daily function and each marker, and the one on the likeliest stage."""

from oracle import biology, choice, scores
from oracle.meaning import Meaning

TESTS = {
    "normal": "show no cognitive impairment",
    "borderline": "are borderline",
    "impaired": "show cognitive impairment",
    "marked": "show marked cognitive impairment",
}
FUNCTION = {
    "kept": "the person is independent in daily life",
    "doubtful": "independence in daily life is in doubt",
    "lost": "the person needs help in daily life",
}
STAGES = {"CN": r"normal cognition \(CN\)", "MCI": r"mild cognitive impairment \(MCI\)", "Dementia": "dementia"}


def meanings(chart):
    for level, words in TESTS.items():
        yield Meaning(f"Taken together, the tests {words}", scores.worst_test(chart) == level)
    for level, words in FUNCTION.items():
        holds = scores.function(chart) == level and bool(level != "kept" or scores.kept_function(chart))
        yield Meaning(f"By these ratings, {words}", holds)
    for name, found in zip(("Amyloid", "Tau", "Neurodegeneration"), biology.profile(chart), strict=True):
        for sign in "+~-":
            yield Meaning(rf"{name} \({name[0]}\) counts as {biology.WORDS[sign]}", found == sign)


def leanings(chart):
    for stage, words in STAGES.items():
        holds = chart.stage == "Undetermined" and stage in choice.leanings(chart)
        yield Meaning(f"The model finds {words} the likeliest", holds)
