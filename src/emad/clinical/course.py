"""What the earlier visits add to a report: how the stage, the scores and the markers have moved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from emad.catalogue import MEASURES
from emad.catalogue.measure import AtnGroup
from emad.clinical.atrophy import cortical_atrophy
from emad.clinical.biomarkers import MarkerResult, amyloid_results
from emad.clinical.carrying import visit_name
from emad.clinical.change import (
    RAPID_LOSS,
    declining_scores,
    has_equivalent_screening,
    is_of_volume,
    last_changes,
    trends,
    worsened,
)
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import abnormal, ids, in_group, measured, present, score, word
from emad.clinical.scores import function, global_cdr, staging_evidence
from emad.clinical.staging import Allowed
from emad.core.evidence import Evidence, Items
from emad.core.report import STAGES, EarlierVisit, History, Report, Stage

SHORT_STAGES: dict[Stage, str] = {"CN": "normal cognition", "MCI": "MCI", "Dementia": "dementia"}
_MARKER_NAMES: dict[AtnGroup, str] = {"A": "amyloid", "T": "tau", "N": "neurodegeneration"}


def own_visit(report: Report) -> EarlierVisit:
    """The report's visit, as later reports keep it."""
    diagnosis, scan = report.diagnosis, report.scan
    return EarlierVisit(
        date=report.date,
        stages=diagnosis.allowed if diagnosis.stage == "Undetermined" else (diagnosis.stage,),
        biomarkers=report.biomarkers,
        evidence=own_evidence(report.evidence),
        segmenter=report.provenance.segmenter,
        distortion_correction=scan.distortion_correction if scan else None,
        mask_edited=bool(scan and scan.edited),
        unread=report.unread,
    )


def own_evidence(evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
    return tuple(item for item in evidence if item.group != "change" and not item.earlier)


def last_scan(history: History) -> EarlierVisit | None:
    return next((visit for visit in reversed(history) if in_group(visit.items, "imaging")), None)


def clinical_course(items: Items, stages: Allowed, history: History) -> Iterator[Conclusion]:
    """For the Impression, after the stage."""
    moves = [*_stage_change(items, stages, history), *_cdr_change(items, history)]
    yield from moves
    of_scores = [item for item in trends(items) if not is_of_volume(item)]
    if declining := declining_scores(items):
        yield from _since_each_visit("declining", declining)
        if stages == ("CN",):
            yield Conclusion("course", "declining_while_normal", ids(declining))
    elif of_scores and not moves and all(item.status == "normal" for item in [*of_scores, *_present_loss(items)]):
        yield _since("no_clear_decline", of_scores)


def biological_course(items: Items, markers: Mapping[AtnGroup, MarkerResult], history: History) -> Iterator[Conclusion]:
    """For the Impression, after the cause."""
    for group, result in markers.items():
        yield from _marker_change(group, result, items, history)
    deciding = present(items, markers["A"].evidence)
    if deciding and all(item.earlier for item in [*deciding, *amyloid_results(items)]):
        yield Conclusion("course", "amyloid_from_earlier", ids(deciding))
    if lapsed := ids(item for item in items.values() if item.lapsed):
        yield Conclusion("course", "amyloid_lapsed", lapsed)
    yield from _since_each_visit("atrophy_progressing", [item for item in worsened(items) if is_of_volume(item)])
    if not in_group(items, "imaging") and (scan := last_scan(history)):
        yield from _earlier_findings(scan)


def _earlier_findings(scan: EarlierVisit) -> Iterator[Conclusion]:
    """A visit without a scan has no volumes, but what the last one showed is still there."""
    findings = {
        "hippocampal atrophy": abnormal(measured(scan.items, "hippocampus")),
        "cortical atrophy": cortical_atrophy(scan.items),
        "extensive white-matter disease": abnormal(measured(scan.items, "white_matter_lesions")),
        "a raised Evans index": abnormal(measured(scan.items, "evans_index")),
    }
    if shown := [words for words, found in findings.items() if found]:
        words = {"since": visit_name(scan.date), "before": " and ".join(shown)}
        yield Conclusion("course", "earlier_atrophy", words=words | {"was": "was" if len(shown) == 1 else "were"})


def earlier_results(items: Items, history: History) -> Iterator[Conclusion]:
    """For the Reasoning."""
    for status in ("abnormal", "borderline", "normal"):
        if results := ids(item for item in items.values() if item.earlier and item.status == status):
            yield Conclusion("change", f"earlier_{status}", results)
    if (scan := last_scan(history)) and not in_group(items, "imaging"):
        yield Conclusion("change", "earlier_scan", words={"since": visit_name(scan.date)})


def measured_changes(items: Items) -> Iterator[Conclusion]:
    """For the Reasoning: each change that the Impression does not quote."""
    for loss in _present_loss(items):
        words = {"since": visit_name(loss.date), "lost": f"{-float(loss.value):g}"}
        yield Conclusion("change", "rapid_loss", (loss.id,), words=words)
    overall = trends(items)
    starts = {(item.derived_from, item.date, item.prior_value) for item in overall}
    recent = [item for item in last_changes(items) if (item.derived_from, item.date, item.prior_value) not in starts]
    in_delirium = [] if declining_scores(items) else [item for item in worsened(items) if not is_of_volume(item)]
    better = [item for item in overall if _is_better(item)]
    groups = {
        "worse_in_delirium": in_delirium,
        "worse_than_last": abnormal(recent),
        "better_than_last": [item for item in recent if _is_better(item) and not is_of_volume(item)],
        "uncertain": [item for item in overall if item.status == "borderline"],
        "improved": [item for item in better if not is_of_volume(item)],
        "against_atrophy": [item for item in better if is_of_volume(item)],
        "within_noise": [item for item in overall if item.direction is None],
    }
    yield from (Conclusion("change", name, ids(found)) for name, found in groups.items() if found)


def _present_loss(items: Items) -> list[Evidence]:
    return present(items, [RAPID_LOSS])


def _is_better(change: Evidence) -> bool:
    return change.direction not in (None, MEASURES[change.measure].worse)


def _since(name: str, found: Sequence[Evidence]) -> Conclusion:
    dates = [item.date for item in found if item.date]
    first = min(dates) if len(dates) == len(found) else None
    return Conclusion("course", name, ids(found), words={"since": visit_name(first)})


def _since_each_visit(name: str, changes: Sequence[Evidence]) -> Iterator[Conclusion]:
    """A conclusion for each visit that a change is counted from, the earliest first, so no rate gets another's dates.

    Of a measure's trend and last change, the first is the one that is quoted.
    """
    starts = {change.derived_from: change.date for change in reversed(changes)}
    for start in sorted(set(starts.values()), key=str):
        cited = ids(change for change in changes if starts[change.derived_from] == start)
        yield Conclusion("course", name, cited, words={"since": visit_name(start)})


def _from_to(name: str, evidence: Iterable[str], then: EarlierVisit, before: str, now: str) -> Conclusion:
    words = {"since": visit_name(then.date), "before": before, "now": now}
    return Conclusion("course", name, tuple(evidence), words=words)


def _stage_change(items: Items, stages: Allowed, history: History) -> Iterator[Conclusion]:
    """From the last visit whose stage was clearly another, however long ago; else from a range that differed."""
    staged = [visit for visit in reversed(history) if visit.stages]
    if not staged:
        return
    if not stages:
        then, name = staged[0], "stage_last_known"
    elif clearly_other := next((visit for visit in staged if set(visit.stages).isdisjoint(stages)), None):
        then = clearly_other
        name = "stage_progressed" if STAGES.index(stages[0]) > STAGES.index(then.stages[0]) else "stage_improved"
    elif staged[0].stages != stages:
        then, name = staged[0], "stage_differs"
    else:
        return
    if stages and _only_the_test_differs(then.items, items):
        name = "stage_differs_by_test"
    yield _from_to(name, staging_evidence(items), then, stage_words(then.stages), stage_words(stages))


def _only_the_test_differs(before: Items, after: Items) -> bool:
    """The MoCA's cut-off is stricter than the MMSE's, so a change of test can move the stage by itself."""
    same_ratings = (global_cdr(before), function(before)) == (global_cdr(after), function(after))
    return same_ratings and has_equivalent_screening(before, after)


def stage_words(stages: Allowed) -> str:
    return "open" if stages in ((), STAGES) else " or ".join(SHORT_STAGES[stage] for stage in stages)


def _cdr_change(items: Items, history: History) -> Iterator[Conclusion]:
    now = score(items, "cdr")
    for then in reversed(history if now is not None else ()):
        if (before := score(then.items, "cdr")) not in (None, now) and word(then.items, "delirium") != "yes":
            yield _from_to("cdr_changed", ["cdr"], then, f"{before:g}", f"{now:g}")
            return


def _marker_change(group: AtnGroup, result: MarkerResult, items: Items, history: History) -> Iterator[Conclusion]:
    """A marker that is known now is compared with its last known status, if it had one."""
    statuses = [(visit, getattr(visit.biomarkers, group)) for visit in history if visit.biomarkers]
    known = [(visit, status) for visit, status in statuses if status != "unknown"]
    if not statuses or (group == "N" and result.status == "unknown" and not in_group(items, "imaging")):
        return  # a visit without a scan says nothing of N
    then, before = known[-1] if known and result.status != "unknown" else statuses[-1]
    is_new = not result.evidence or not all(item.earlier for item in present(items, result.evidence))
    if before != result.status and is_new:
        yield _from_to(f"{_MARKER_NAMES[group]}_changed", result.evidence, then, before, result.status)
