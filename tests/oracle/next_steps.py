"""A next step is a judgement, so it is false only if it is forbidden, has no grounds, or asks for what is there."""

import re

from oracle import biology, conflicts, course, flags, scores
from oracle.meaning import Meaning

URGENT_STEPS = {
    "prion_profile": "urgent specialist review, with diffusion-weighted MRI and CSF RT-QuIC",
    "rapid_decline": "a prompt work-up for rapidly progressive dementia",
    "sudden_onset": "a prompt search for stroke, delirium and other acute causes",
    "delirium": "find the cause of the delirium, and test again once it has cleared",
}


def meanings(chart):
    holding = flags.raised(chart)
    urgent = {words: flag in holding for flag, words in URGENT_STEPS.items()}
    for words, holds in (urgent | _clinical_steps(chart) | _investigations(chart)).items():
        yield Meaning(f"Next step: {words}", holds)


def faults(chart, sentences):
    steps = [sentence["text"] for sentence in sentences if sentence["text"].startswith("Next step")]
    urgent = [URGENT_STEPS[flag] for flag in flags.raised(chart) if flag in URGENT_STEPS]
    if urgent and not (steps and re.search("|".join(urgent), steps[0])):
        yield "the step for an urgent flag does not come first"


def _clinical_steps(chart):
    allowed, informant = scores.allowed_stages(chart), "a history from someone who knows the person"
    return {
        "review the cells that were not read, which may change this report": chart.unread,
        f"review the conflicting values, with {informant}": conflicts.exist(chart),
        "a cognitive test, such as the MoCA": scores.worst_test(chart) is None and not chart.has("moca"),
        "a measure of daily function, such as the FAQ": not chart.has("faq"),
        f"{informant}, to tell whether there has been decline": not chart.has("decline"),
        "neuropsychological testing, to tell normal cognition from MCI": {scores.CN, scores.MCI} <= allowed
        or (allowed == {scores.CN} and course.declining(chart)),
        "a CDR, to settle the stage": not chart.has("cdr") and len(allowed) != 1,
        "assess mood, and test cognition again once it has improved": chart.within("gds15", 5, 15),
    }


def _investigations(chart):
    unrated = [name for name in chart.group("biomarker") if chart.status(name) == "unrated" and "assay" not in name]
    csf, plasma = ([name for name in unrated if name.startswith(fluid)] for fluid in ("csf_", "plasma_"))
    volumes, ratings = chart.group("imaging"), chart.group("radiology")
    severe = scores.rating(chart) == 3 or chart.diagnosis["severity"] == "severe"
    may_test = (volumes or ratings or course.was_scanned(chart)) and not scores.is_unimpaired(chart) and not severe
    amyloid, has_pet, has_csf = biology.amyloid(chart), chart.has(*biology.PET), chart.has(*biology.CSF_ORDER)
    return {
        "name the CSF assay, so that the CSF values can be rated": csf and not chart.has("csf_assay"),
        "name the plasma assay, so that the blood test can be rated": plasma and not chart.has("plasma_assay"),
        "supply the laboratory's cut-offs, so that its results can be rated": unrated,
        "structural imaging, by MRI or CT": not volumes and not ratings and not course.was_scanned(chart),
        "have a radiologist read the scan for hydrocephalus": "hydrocephalus" in flags.raised(chart),
        "have a radiologist read the scan, or repeat it": volumes and not ratings,
        "an amyloid test by CSF or PET, if knowing the cause would change care": may_test
        and amyloid in "?~"
        and not (has_pet and has_csf),
        "amyloid PET, to settle the borderline result": may_test and amyloid == "~" and not has_pet,
        "CSF testing, to settle the borderline result": may_test and amyloid == "~" and not has_csf,
    }
