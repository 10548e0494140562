"""Earlier visits: how one is kept and named, and which of its values, history and results carry forward or lapse."""

import datetime
from collections.abc import Iterable, Iterator, Sequence

from emad.catalogue.variables import AMYLOID_PET, ASSAYS, LASTING, LEWY_CORE_FEATURES, VARIABLES
from emad.clinical.biomarkers import CSF_AMYLOID_RANKS, PLASMA_AMYLOID_RANKS, amyloid, is_by_blood, specimen_results
from emad.clinical.change import changes, years_between
from emad.clinical.items import is_users_own, last_asked, present, word
from emad.clinical.scores import is_amnestic
from emad.clinical.staging import CN, Allowed, Staging, has_recovered, staging_over_visits
from emad.clinical.treatment import TREATMENT, is_treated
from emad.core.evidence import Evidence, Items
from emad.core.report import EarlierVisit, History, Report
from emad.core.visit import Visit

_LASTING_ANSWERS = {  # they hold until a later visit gives another
    "decline": "yes",
    "onset": "gradual",
    **dict.fromkeys((*LEWY_CORE_FEATURES, "behaviour_change", "gait_disorder"), "yes"),
}
# A negative PET turns positive in 13% a year over 70 (Jack et al. 2013, PMID 24132377). The limit is emad's own.
NEGATIVE_AMYLOID_LASTS_YEARS = 2
# Results that are read together, so that a newer one replaces them all.
_AMYLOID_TESTS = {
    **dict.fromkeys((*CSF_AMYLOID_RANKS, "csf_abeta40"), "CSF amyloid"),
    **dict.fromkeys((*PLASMA_AMYLOID_RANKS, "plasma_abeta42"), "plasma amyloid"),
    **dict.fromkeys(AMYLOID_PET, "amyloid PET"),
}


def visit_name(date: datetime.date | None) -> str:
    return f"the visit of {date}" if date else "an earlier visit"


def own_visit(report: Report) -> EarlierVisit:
    """The report's visit, as later reports keep it."""
    diagnosis, scan = report.diagnosis, report.scan
    return EarlierVisit(
        date=report.date,
        stages=diagnosis.allowed if diagnosis.stage == "Undetermined" else (diagnosis.stage,),
        allowed=diagnosis.allowed,
        acute=diagnosis.acute,
        biomarkers=report.biomarkers,
        evidence=own_evidence(report.evidence),
        segmenter=report.provenance.segmenter,
        distortion_correction=scan.distortion_correction if scan else None,
        mask_edited=bool(scan and scan.edited),
        unread=report.unread,
    )


def own_evidence(evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
    return tuple(item for item in evidence if item.group != "change" and not item.earlier)


def with_lasting_values(visit: Visit, history: Sequence[EarlierVisit]) -> Visit:
    """Fills in sex, schooling and APOE, on which ratings depend."""
    values: dict[str, object] = {}
    origins = dict(visit.origins)
    for earlier in history:
        for item in present(earlier.items, LASTING):
            if visit.value(item.id) is None and values.get(item.id) != item.value:
                values[item.id], origins[item.id] = item.value, visit_name(earlier.date)
    # A cell that was not read may have held a result that would carry forward.
    unread = [*visit.unread, *(header for earlier in history for header in earlier.unread)]
    return visit.model_copy(update=values | {"origins": origins, "unread": tuple(dict.fromkeys(unread))})


def with_earlier_visits(
    evidence: Iterable[Evidence], history: History, date: datetime.date | None, comparable: History | None = None
) -> tuple[Evidence, ...]:
    """A visit's own evidence, what carries forward to it, and its changes.

    `comparable` is the history without the scans that cannot be compared with this visit's.
    """
    items = {item.id: item for item in evidence}
    moved = {item.id: item for item in changes(history if comparable is None else comparable, items.values(), date)}
    items |= {item.id: item for item in (*_earlier_history(history, items), *_treatment(history, items))}
    staging = staging_over_visits(items | moved, history, date)
    items |= _with_earlier_results(history, items, date, staging)
    update = {"impaired_before": _is_known_to_be_impaired(staging, history)}
    items |= {item.id: item.model_copy(update=update) for item in present(items, PLASMA_AMYLOID_RANKS)}
    return (*items.values(), *moved.values())


def _earlier_history(history: History, items: Items) -> Iterator[Evidence]:
    for name, answer in _LASTING_ANSWERS.items():
        visit = last_asked(history, name)
        if name in items or visit is None or word(visit.items, name) != answer:
            continue
        if name != "decline" or not _has_recovered_since(visit, history, items):
            yield _as_earlier(visit.items[name], visit, {})
    if "presentation" not in items:
        yield from _leading_symptom(history, items)


def _leading_symptom(history: History, items: Items) -> Iterator[Evidence]:
    """A presentation lasts while each later answer on memory agrees with it."""
    answers = {is_amnestic(items)} - {None}
    for visit in (visit for visit in reversed(history) if not visit.is_acute):
        if not answers and "amnestic" in visit.items:
            yield _as_earlier(visit.items["amnestic"], visit, {})
        answers |= {is_amnestic(visit.items)} - {None}
        if "presentation" in visit.items:
            if len(answers) == 1:
                yield _as_earlier(visit.items["presentation"], visit, {})
            return


def _has_recovered_since(first: EarlierVisit, history: History, items: Items) -> bool:
    visits = [visit for visit in history[history.index(first) :] if not visit.is_acute]
    later = [*(visit.items for visit in visits[1:]), items]
    return any(has_recovered(scores, visits[:count]) for count, scores in enumerate(later, 1))


def _treatment(history: History, items: Items) -> Iterator[Evidence]:
    """Treatment that has ended has still been given."""
    if not any(is_treated(visit.items) for visit in history):
        return
    last = next(visit for visit in reversed(history) if TREATMENT in visit.items)
    item = items.get(TREATMENT) or _as_earlier(last.items[TREATMENT], last, {})
    yield item.model_copy(update={"treated_before": item.value == "no"})


def _is_known_to_be_impaired(staging: Staging, history: History) -> bool:
    """Where this visit leaves the question open, the last one that settled it answers."""
    stages = [*(visit.allowed_stages for visit in history if not visit.is_acute), staging.allowed]
    settled = [each for each in stages if each == CN or (each and "CN" not in each)]
    return bool(settled) and settled[-1] != CN


def _with_earlier_results(history: History, items: Items, date: datetime.date | None, staging: Staging) -> Items:
    """With the latest result of each test that this visit lacks, as it was rated at its own visit.

    No ratio is computed here, so none can mix two dates.
    """
    newer = dict(items)
    later_stages = [] if staging.acute else [staging.allowed]
    for visit in reversed(history):
        sample = _not_repeated(visit.items, newer)
        lapsed = _lapsed_tests(visit, newer, date, later_stages)
        for item in sample.values():
            newer[item.id] = _as_earlier(item, visit, sample)
            if item.status != "unrated" and (why := lapsed.get(_test_of(item))):
                unrated = {"status": "unrated", "direction": None, "lapsed": True, "limits": (), "cutoff": why}
                newer[item.id] = newer[item.id].model_copy(update=unrated)
        if not visit.is_acute:
            later_stages.append(visit.allowed_stages)
    return newer


def _test_of(item: Evidence) -> str:
    return item.id if is_users_own(item) else _AMYLOID_TESTS.get(item.id, item.id)


def _assay_id(item: Evidence) -> str | None:
    return None if is_users_own(item) or item.id not in VARIABLES else VARIABLES[item.id].assay


def _not_repeated(items: Items, newer: Items) -> dict[str, Evidence]:
    """An assay's name stays behind if there are newer results of its fluid, lest it be taken for theirs."""
    repeated = {_test_of(item) for item in newer.values() if item.status != "unrated" or item.lapsed}
    results = {
        name: item
        for name, item in items.items()
        if item.group in ("biomarker", "radiology") and name not in (*newer, "egfr") and _test_of(item) not in repeated
    }
    assays = {_assay_id(item) for item in results.values()} - {_assay_id(item) for item in newer.values()}
    return {name: item for name, item in results.items() if name not in ASSAYS or name in assays}


def _as_earlier(item: Evidence, visit: EarlierVisit, sample: Items) -> Evidence:
    """A ratio no longer leads to its parts once one of them has been measured again."""
    origin = ", ".join(filter(None, [visit_name(visit.date), item.origin]))
    parts = item.derived_from if set(item.derived_from) <= set(sample) else ()
    assay = word(visit.items, _assay_id(item) or "")
    return item.model_copy(
        update={"earlier": True, "date": visit.date, "assay": assay, "origin": origin, "derived_from": parts}
    )


def _lapsed_tests(
    visit: EarlierVisit, newer: Items, date: datetime.date | None, later_stages: Sequence[Allowed]
) -> dict[str, str]:
    """The visit's negative amyloid tests that no longer count, and why.

    One that was taken during impairment still explains that impairment, until the stage changes.
    """
    years, since = years_between(visit.date, date), amyloid(newer)
    then = set(() if visit.is_acute else visit.allowed_stages)
    if since.status == "positive" and not is_by_blood(since):
        why = "amyloid has been found since"
    elif then and "CN" not in then and not any(stages and then.isdisjoint(stages) for stages in later_stages):
        return {}
    elif years is None:
        why = "its age is not known"
    elif round(years, 2) > NEGATIVE_AMYLOID_LASTS_YEARS:
        why = f"it is over {NEGATIVE_AMYLOID_LASTS_YEARS} years old"
    else:
        return {}
    tests = {(_test_of(visit.items[each.evidence[0]]), each.status) for each in specimen_results(visit.items)}
    negative = [test for test, status in tests if status == "negative" and (test, "positive") not in tests]
    return dict.fromkeys(negative, f"this negative test no longer counts, because {why}")
