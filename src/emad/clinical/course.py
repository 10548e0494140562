"""The conclusions that are drawn from earlier visits. `change` computes the differences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from emad.catalogue import MEASURES
from emad.catalogue.measure import AtnGroup
from emad.catalogue.structures import CORTEX
from emad.clinical.biomarkers import MarkerResult
from emad.clinical.carrying import visit_name
from emad.clinical.change import (
    CROSSWALK,
    RAPID_LOSS,
    declining_scores,
    is_of_volume,
    last_crosswalk,
    not_repeated,
    trends,
    worsened,
    worsening,
)
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import abnormal, earlier_scan, ids, in_delirium, in_group, measured, present, score
from emad.clinical.remarks import MARKER_NAMES
from emad.clinical.scores import function, global_cdr, rated_tests, staging_evidence
from emad.clinical.staging import CN, Allowed, Staging, stage_words
from emad.core.evidence import Evidence, Items
from emad.core.report import STAGES, EarlierVisit, History, Topic

_LASTING_FINDINGS = {  # of a scan, with the measures that show each
    "hippocampal atrophy": ("hippocampus",),
    "cortical atrophy": CORTEX,
    "extensive white-matter disease": ("white_matter_lesions",),
    "a raised Evans index": ("evans_index",),
}


def clinical_course(items: Items, staging: Staging, stages: Allowed, history: History) -> Iterator[Conclusion]:
    """For the Impression: the stage, and then the scores."""
    lasting = tuple(visit for visit in history if not visit.is_acute)
    new_stage = _stage_change(items, staging, stages, lasting)
    new_cdr = None if staging.acute else _cdr_change(items, lasting)
    if new_stage:
        yield new_stage
    if staging.acute:
        if worse := [change for change in worsened(items) if not is_of_volume(change)]:
            yield Conclusion("course", "worse_while_acute", ids(worse))
    elif declining := declining_scores(items):
        yield from _since_each_visit("declining", declining)
        if stages == CN:
            yield Conclusion("course", "declining_while_normal", ids(declining))
    elif RAPID_LOSS not in items:
        yield from _without_decline(items, history, has_moved=bool(new_stage or new_cdr))
    if new_cdr and not (new_stage and new_stage.words["since"] == new_cdr.words["since"]):
        yield new_cdr
    if falls := "; ".join(_falls_not_measured_again(items, history)):
        yield Conclusion("course", "earlier_decline", words={"fall": falls})


def _stage_change(items: Items, staging: Staging, stages: Allowed, history: History) -> Conclusion | None:
    """From the last visit whose stage was clearly another, however long ago. An acute illness is no progression."""
    staged = [visit for visit in reversed(history) if visit.stages not in ((), STAGES)]
    if not staged:
        return None
    if not stages or staging.acute:
        then, name = staged[0], "stage_last_known"
    elif clearly_other := next((visit for visit in staged if set(visit.stages).isdisjoint(stages)), None):
        then = clearly_other
        name = "stage_progressed" if STAGES.index(stages[0]) > STAGES.index(then.stages[0]) else "stage_improved"
    elif staged[0].stages != stages and not staging.carried_from:
        then, name = staged[0], "stage_differs"
    else:
        return None
    if name != "stage_last_known" and _only_the_test_differs(then.items, items):
        name = "stage_differs_by_test"
    return _from_to("course", name, staging_evidence(items), then, stage_words(then.stages), stage_words(stages))


def _only_the_test_differs(before: Items, after: Items) -> bool:
    """The MoCA's cut-off is stricter than the MMSE's, so a change of test can move the stage by itself."""
    same_ratings = (global_cdr(before), function(before)) == (global_cdr(after), function(after))
    is_swap = {ids(rated_tests(before)), ids(rated_tests(after))} == {("mmse",), ("moca",)}
    return same_ratings and is_swap and worsening(before, rated_tests(after)[0]) == 0


def _cdr_change(items: Items, history: History) -> Conclusion | None:
    now = score(items, "cdr")
    for then in reversed(history):
        before = score(then.items, "cdr")
        if now is not None and before not in (None, now):
            return _from_to("course", "cdr_changed", ["cdr"], then, f"{before:g}", f"{now:g}")
    return None


def _without_decline(items: Items, history: History, *, has_moved: bool) -> Iterator[Conclusion]:
    changes = [change for change in [*trends(items), *present(items, [CROSSWALK])] if not is_of_volume(change)]
    varied = _beyond_noise_of_the_first(items, history)
    if varied and (uncertain := [change for change in changes if change.status == "borderline"]):
        yield from _since_each_visit("uncertain", uncertain)
    elif better := [change for change in changes if _is_better(change) and change.id != CROSSWALK]:
        yield from _since_each_visit("improving", better)
    elif not has_moved and (cited := [change for change in changes if change.measure in varied or not varied]):
        since = {"since": visit_name(min((change.date for change in cited if change.date), default=None))}
        yield Conclusion("course", "varying" if varied else "stable", ids(cited), words=since)


def _beyond_noise_of_the_first(items: Items, history: History) -> set[str]:
    """The scores that have, at some visit, been beyond noise of their first. As in a trend, delirium is left out."""
    first: dict[str, Evidence] = {}
    varied: set[str] = set()
    for visit in (*(visit.items for visit in history if not in_delirium(visit.items)), items):
        scores = [*in_group(visit, "cognition"), *in_group(visit, "function")]
        varied.update(item.id for item in scores if worsening(first, item))
        first = {item.id: item for item in scores} | first
    crosswalk = items.get(CROSSWALK)
    return varied | {crosswalk.measure} if crosswalk and crosswalk.direction else varied


def _falls_not_measured_again(items: Items, history: History) -> Iterator[str]:
    for visit, changes in not_repeated(history, items):
        for change in abnormal(changes)[-1:]:
            test = visit.items[change.derived_from[0]]
            yield f"{test.name} from {change.prior_value:g} to {test.value:g} by {visit_name(visit.date)}"
    for visit, change in last_crosswalk(history, items):
        if change.status == "abnormal":
            test = visit.items[change.measure]
            lost = f"a loss of {-float(change.value):g} MMSE points by conversion"
            yield f"{test.name} {test.value:g} at {visit_name(visit.date)}, {lost}"


def biological_course(items: Items, amyloid: MarkerResult, history: History) -> Iterator[Conclusion]:
    """For the Impression, after the clinical course."""
    yield from _marker_change("course", "A", amyloid, items, history)
    shrinking = [change for change in worsened(items) if is_of_volume(change)]
    still_normal = all(items[change.derived_from[0]].status == "normal" for change in shrinking)
    yield from _since_each_visit("loss_within_norms" if still_normal else "atrophy_progressing", shrinking)
    if scan := earlier_scan(items, history):  # this visit has no volumes, but what that scan showed is still there
        shown = [name for name, measures in _LASTING_FINDINGS.items() if abnormal(measured(scan.items, *measures))]
        if shown:
            words = {"since": visit_name(scan.date), "before": " and ".join(shown)}
            yield Conclusion("course", "earlier_atrophy", words=words)


def changes_in_detail(items: Items, markers: Mapping[AtnGroup, MarkerResult], history: History) -> Iterator[Conclusion]:
    """For the Reasoning: the earlier results, and what neither the Impression nor the table of visits makes plain."""
    carried = [item for item in items.values() if item.earlier and item.group != "history"]
    for status in ("abnormal", "borderline", "normal"):
        if results := ids(item for item in carried if item.status == status):
            yield Conclusion("change", f"earlier_{status}", results)
    if scan := earlier_scan(items, history):
        yield Conclusion("change", "earlier_scan", words={"since": visit_name(scan.date)})
    if opposite := ids(change for change in trends(items) if is_of_volume(change) and _is_better(change)):
        yield Conclusion("change", "against_atrophy", opposite)
    yield from _marker_change("change", "T", markers["T"], items, history)
    yield from _marker_change("change", "N", markers["N"], items, history)


def _is_better(change: Evidence) -> bool:
    return change.direction not in (None, MEASURES[change.measure].worse)


def _since_each_visit(name: str, changes: Sequence[Evidence]) -> Iterator[Conclusion]:
    """A conclusion for each visit that a change is counted from, the earliest first, so no rate gets another's dates.

    Of a measure's trend and last change, the first is the one that is quoted.
    """
    starts = {change.derived_from: change.date for change in reversed(changes)}
    for start in sorted(set(starts.values()), key=str):
        cited = ids(change for change in changes if starts[change.derived_from] == start)
        yield Conclusion("course", name, cited, words={"since": visit_name(start)})


def _from_to(topic: Topic, name: str, evidence: Iterable[str], then: EarlierVisit, before: str, now: str) -> Conclusion:
    words = {"since": visit_name(then.date), "before": before, "now": now}
    return Conclusion(topic, name, tuple(evidence), words=words)


def _marker_change(
    topic: Topic, group: AtnGroup, result: MarkerResult, items: Items, history: History
) -> Iterator[Conclusion]:
    """A marker that was measured anew is compared with its last known status."""
    statuses = [(visit, getattr(visit.biomarkers, group)) for visit in history if visit.biomarkers]
    known = [(visit, status) for visit, status in statuses if status != "unknown"]
    is_new = not all(item.earlier for item in present(items, result.evidence))
    if known and is_new and known[-1][1] != result.status:
        yield _from_to(topic, f"{MARKER_NAMES[group]}_changed", result.evidence, *known[-1], result.status)
