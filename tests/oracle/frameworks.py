"""What each framework makes of the markers and the syndrome."""

from oracle import biology, change, scores, staging

CORE = (*biology.PET, *biology.CSF_ORDER[:4], *biology.PLASMA)
EXCLUDE_IWG_2 = ("gait_disorder", "hallucinations", "fluctuation", "parkinsonism")


def causes(chart, has_rival):
    """The acceptable values of `diagnosis.cause`: one, except where the specification leaves a choice."""
    frameworks = {
        "nia-aa-2018": by_2018,
        "nia-aa-2011": lambda chart: by_2011(chart, has_rival),
        "aa-2024": by_2024,
        "iwg-2": by_iwg_2,
        "iwg-2024": by_iwg_2024,
    }
    found = frameworks[chart.diagnosis["criteria"]](chart)
    return found if isinstance(found, set) else {found}


def is_atypical(chart):
    return chart.value("onset") in ("sudden", "subacute") or chart.value("other_cause") == "yes"


def amnesia(chart):
    """The evidence that shows amnesia."""
    if scores.amnestic(chart) is False:
        return []
    history = chart.affirmed(["amnestic"]) + chart.saying("presentation", "memory")
    return history + [name for name in scores.impaired_tests(chart) if name in scores.MEMORY]


def by_2018(chart):
    a, t, n = biology.profile(chart)
    if a == "+":
        named = {"--": "alzheimers_change", "-+": "alzheimers_and_other_change"}
        return "alzheimers_disease" if t == "+" else named.get(t + n, "alzheimers_continuum")
    if a == "-":
        return (
            "non_alzheimers_change" if "+" in t + n else "normal_biomarkers" if t == n == "-" else "outside_continuum"
        )
    return "amyloid_borderline" if a == "~" else "amyloid_unknown"


def by_2011(chart, has_rival):
    """An atypical course lowers the grade in dementia, so a stage left open may take either grade."""
    if not staging.is_impaired(chart):
        return "likelihood_not_applicable"
    # Normal fluids alone leave N unknown, and what is unknown is no negative marker of injury.
    of_n = [] if biology.neurodegeneration(chart) == "?" else biology.neurodegeneration_tests(chart)
    injury = biology.gravest(chart, biology.tau_tests(chart) + of_n)
    pair = (biology.amyloid(chart) + injury).replace("~", "?")
    typical = {"++": "high", "--": "lowest", "+?": "intermediate", "?+": "intermediate"}
    possible = {"++": "high_second_cause", "--": "lowest"}
    if biology.tau(chart) == "-":
        typical["++"] = possible["++"]
    if has_rival or biology.has_prion_profile(chart) or change.is_acute(chart):  # atypical at any stage
        typical = possible
    stages = staging.stages_now(chart)
    return {
        "likelihood_"
        + (possible if is_atypical(chart) and stage == scores.DEMENTIA else typical).get(pair, "uninformative")
        for stage in stages
    }


def by_2024(chart):
    if change.was_treated(chart):
        return "core_treated"
    clear = chart.ratings(biology.PET + biology.PLASMA if biology.has_prion_profile(chart) else CORE) - {"borderline"}
    amyloid = biology.amyloid(chart)
    if len(clear) == 2 or (clear, amyloid) in (({"abnormal"}, "-"), ({"normal"}, "+")):
        return "core_discordant"
    if clear == {"normal"}:
        return {"core_negative"} if amyloid == "-" else {"core_negative", "core_not_assessable"}
    return "core_positive" if clear and amyloid == "+" else "core_not_assessable"


def by_iwg_2(chart):
    """A stands for low Aβ42, so that its ratios and PET can overrule it. Plasma decides nothing."""
    amyloid = "?" if biology.is_by_blood(chart) else biology.amyloid(chart)
    support = {biology.gravest(chart, names) for names in (["csf_ttau"], ["csf_ptau181"], biology.PET)}
    if change.was_treated(chart):
        support = {"+"}
    memory = chart.ratings(scores.MEMORY)
    denied = scores.amnestic(chart) is False or chart.value("decline") == "no" or memory == {"normal"}
    excluded = is_atypical(chart) or chart.affirmed(EXCLUDE_IWG_2)
    if staging.is_unimpaired(chart) or denied or excluded or amyloid == "-" or support == {"-"}:
        return "iwg_not_met"
    history = all(chart.has(name) for name in ("decline", "onset", "other_cause"))
    met = staging.is_impaired(chart) and "abnormal" in memory and history and amyloid == "+" and "+" in support
    return "iwg_met" if met else "iwg_not_established"


def by_iwg_2024(chart):
    amyloid, impaired = biology.amyloid(chart), staging.is_impaired(chart)
    if amyloid in "?~" or not (impaired or staging.is_unimpaired(chart)):
        return "iwg_not_assessable"
    if amyloid == "-":
        return "iwg_not_supported"
    if not impaired:
        return "iwg_at_risk"
    return "iwg_alzheimers_disease" if amnesia(chart) and not is_atypical(chart) else "iwg_phenotype_not_established"


def needs_more(chart):
    """Whether the framework stops short of naming Alzheimer's disease, though A is positive."""
    short = ("iwg_not", "iwg_phenotype", "core_discordant", "core_not", "likelihood_uninformative")
    return chart.diagnosis["cause"].startswith(short)
