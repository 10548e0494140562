"""A next step is a judgement, so it is false only if it is forbidden, has no grounds, or asks for what is there."""

import re

from oracle import biology, change, conflicts, flags, scores, staging
from oracle.meaning import Meaning

MOST = 3
UNREAD = "a review of the cells that were not read, which may change this report"
IMAGING = "structural imaging by MRI or CT, with routine blood tests if not yet done"
MOOD = "an assessment of mood"
IF_IT_MATTERS, TO_SETTLE = "if knowing the cause would change care", "to settle amyloid status"


def meanings(chart):
    steps = _clinical_steps(chart) | _investigations(chart)
    if change.is_acute(chart) or biology.has_prion_profile(chart) or chart.unread:
        steps = dict.fromkeys(steps, False) | {UNREAD: chart.unread}
    for holds in (True, False):
        step = "(?:" + "|".join(re.escape(words) for words in steps if steps[words] or not holds) + ")"
        between = f"{{0,{MOST - 2}}}" if holds else "*"
        yield Meaning(f"Next step(?:: {step}|s: {step}(?:; {step}){between}; and {step})", holds)


def _clinical_steps(chart):
    allowed, raised = staging.allowed_stages(chart), flags.raised(chart)
    amyloid_results = [*chart.marking("A"), *biology.PLASMA]
    is_open, is_severe = len(allowed) != 1, staging.is_severe(chart)
    is_well = allowed == {scores.CN} and not (scores.has_declined(chart) or chart.having("abnormal", amyloid_results))
    return {
        UNREAD: chart.unread,
        "a radiologist's read of the scan for hydrocephalus": "hydrocephalus" in raised
        or bool(chart.affirmed(["gait_disorder"]) and chart.group("radiology")),
        "a review of the conflicting values with someone who knows the person": conflicts.exist(chart),
        "a cognitive test, such as the MoCA": scores.worst_test(chart) is None,
        "a measure of daily function, such as the FAQ": not chart.has("faq"),
        "an informant's history of any decline": not chart.has("decline"),
        "neuropsychological testing": {scores.CN, scores.MCI} <= allowed
        or (allowed == {scores.CN} and (scores.has_declined(chart) or change.declining(chart))),
        "a CDR, to settle the stage": not chart.has("cdr") and is_open,
        MOOD: "depression" in raised,
        "an offer of genetic counselling": "young_onset" in raised and chart.affirmed(["family_history"]),
        "a radiologist's read of where the microbleeds lie": "amyloid_angiopathy" in raised,
        "a review of vascular risk factors": "vascular" in raised,
        "reassessment within a year": not (is_well or is_severe or raised.keys() & flags.URGENT),
    }


def is_unscanned(chart):
    return not chart.last_scan.has("icv") and not chart.group("radiology", "imaging")


def _investigations(chart):
    csf, plasma = biology.unrated(chart, "csf_"), biology.unrated(chart, "plasma_")
    may_test, amyloid = staging.is_impaired(chart) and not staging.is_severe(chart), biology.amyloid(chart)
    is_suspect = chart.value("fdg_pet") == "temporoparietal" or flags.has_amnesia_with_atrophy(chart)
    confirms = may_test and (amyloid == "~" or (amyloid == "-" and not biology.rests_on_strong(chart) and is_suspect))
    by_csf, by_pet = (confirms and not chart.rated(tests) for tests in (biology.STRONG_CSF, biology.PET))
    is_named = "probable" in [flags.certainty(chart, flag) for flag in (*flags.LEADING, "late")]
    lewy_body, frontotemporal = (may_test and flags.certainty(chart, flag) == "possible" for flag in flags.LEADING)
    return {
        IMAGING: is_unscanned(chart),
        "a radiologist's read of the scan, or a new scan": chart.group("imaging") and not chart.group("radiology"),
        "the generation of the Elecsys assay": chart.value("csf_assay") == "elecsys_unspecified",
        "the name of the CSF assay, so that its values can be rated": csf and not chart.has("csf_assay"),
        "the name of the plasma assay, so that the blood test can be rated": plasma and not chart.has("plasma_assay"),
        "the laboratory's cut-offs, so that its results can be rated": csf + plasma,
        "a DaT scan": lewy_body and not chart.has("dat_scan"),
        "FDG PET": frontotemporal and not chart.has("fdg_pet"),
        f"an amyloid test by blood (p-tau217), CSF or PET, {IF_IT_MATTERS}": may_test
        and amyloid == "?"
        and not is_named,
        f"an amyloid test by CSF or PET, {IF_IT_MATTERS}": may_test and amyloid == "?" and not is_named,
        f"a CSF amyloid ratio or amyloid PET, {TO_SETTLE}": by_csf and by_pet,
        f"a CSF amyloid ratio, {TO_SETTLE}": by_csf,
        f"amyloid PET, {TO_SETTLE}": by_pet,
    }
