"""Over simulated courses: strong amyloid results count, nothing is forgotten, and no report contradicts itself."""

import datetime
from functools import cache

import numpy as np
import oracle
from clinical.courses import followed, simulated_course, written
from oracle import contradictions

from emad.catalogue.variables import AMYLOID_PET, LEWY_CORE_FEATURES, VARIABLES
from emad.clinical.biomarkers import CSF_AMYLOID_RANKS, PLASMA_AMYLOID_RANKS
from emad.clinical.flags import URGENT
from emad.cohorts import simulated_values
from emad.core.report import STAGES
from emad.core.visit import Visit

STRONG = (*AMYLOID_PET, "csf_amyloid", "csf_abeta42_40", "csf_ptau181_abeta42")
LASTING_HISTORY = (*LEWY_CORE_FEATURES, "behaviour_change", "gait_disorder", "amnestic", "presentation")
GRADES = (None, "mild", "moderate", "severe")


@cache
def courses():
    return [(course, followed(*course)) for course in map(simulated_course, range(250))]


def with_every_amyloid_test(seed):
    """Each specimen is drawn for itself, so that they often disagree."""
    random, values = np.random.default_rng(seed), {"age": 70, "cdr": 0.5}
    for draw in (simulated_values.csf, simulated_values.pet, simulated_values.plasma):
        values |= draw(1, bool(random.random() < 0.3), random) if random.random() < 0.7 else {}
    return followed([(Visit(**values), ())])[0]


def test_amyloid_is_never_negative_against_a_result_as_strong():
    """Very high total tau is the one limit: it makes the CSF unfit to speak of amyloid, and the report says so."""
    cases = [case for _, cases in courses() for case in cases] + [with_every_amyloid_test(seed) for seed in range(500)]
    negative = [case for case in cases if case.biomarkers.A == "negative"]
    for case in negative:
        items, has_very_high_tau = case.items, "csf_ttau" in case.items and case.items["csf_ttau"].value > 1300
        names = (*AMYLOID_PET, *PLASMA_AMYLOID_RANKS, *(() if has_very_high_tau else CSF_AMYLOID_RANKS))
        results = [items[name] for name in names if name in items]
        strong = [item for item in results if item.id in STRONG or (item.id == "csf_abeta42" and item.bound == ">")]
        if any(item.status == "normal" for item in strong) or case.marker("A").strong:
            assert "abnormal" not in [item.status for item in strong], results
        else:
            assert "abnormal" not in [item.status for item in results], results
            assert "borderline" not in [item.status for item in strong], results
    assert len(negative) > 250


def leaving_things_out(visit, random):
    """The same answers and scores a year later, without some of them, and with no test or scan repeated."""
    repeatable = [name for name, row in VARIABLES.items() if row.group in ("history", "cognition", "function")]
    share = random.choice([0, 0.5, 0.8])
    values = {name: visit.value(name) for name in repeatable if random.random() < share}
    if "presentation" not in values and visit.presentation and visit.amnestic != (visit.presentation == "memory"):
        values.pop("amnestic", None)  # by itself, it would contradict the presentation
    return Visit(**values, age=visit.age and visit.age + 1, date=visit.date + datetime.timedelta(365))


def test_a_visit_that_only_leaves_things_out_forgets_nothing():
    """The stage is the criteria's range, before the model's choice. An acute visit has nothing to hand on."""
    random, compared = np.random.default_rng(0), 0
    for (visits, framework, _), cases in courses():
        later = leaving_things_out(visits[-1][0], random)
        before, after = cases[-1], followed([*visits, (later, ())], framework)[-1]
        if before.staging.acute or after.staging.acute:
            continue
        compared += 1
        grounds = {name for flag in before.flags if flag.id not in (*URGENT, "depression") for name in flag.evidence}
        for item in (before.items[name] for name in grounds):
            if item.group in ("biomarker", "radiology") or item.id in LASTING_HISTORY:
                assert after.items[item.id].value == item.value
        assert lasting_flags(before, after) <= {flag.id for flag in after.flags}, later
        if then := before.staging.allowed:
            now = after.staging.allowed or STAGES
            is_graver = STAGES.index(now[0]) > STAGES.index(then[-1])  # as when a CDR of 0 no longer outweighs a test
            assert STAGES.index(now[0]) >= STAGES.index(then[0]) and (len(now) <= len(then) or is_graver), later
        if before.staging.severity != "mild" and not {"cdr", "cdr_sb", "mmse", "moca"} & after.items.keys():
            assert GRADES.index(after.staging.severity) >= GRADES.index(before.staging.severity)
    assert compared > 150


def lasting_flags(before, after):
    """Mood and the pace of an illness are judged anew, and LATE goes when its negative amyloid test lapses."""
    has_lapsed = any(item.lapsed for item in after.items.values())
    return {flag.id for flag in before.flags} - {"aria", "rapid_decline", "depression", "late" if has_lapsed else None}


def test_no_sentence_contradicts_another_or_the_headline():
    assert [fault for _, cases in courses() for case in cases for fault in contradictions.faults(written(case))] == []


def test_the_oracle_finds_no_fault_in_a_course():
    assert [fault for _, cases in courses()[:100] for case in cases for fault in oracle.faults(written(case))] == []
