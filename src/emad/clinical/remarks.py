"""The Reasoning's remarks: the history, APOE, what was missing or not counted, and summaries of scores and A/T/N."""

from collections.abc import Iterator, Mapping

from emad.catalogue.measure import AtnGroup
from emad.clinical import biomarkers, scores
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import earlier_scan, ids, in_group, present, rated, word
from emad.clinical.treatment import TREATMENT
from emad.core.evidence import Items
from emad.core.report import History

MARKER_NAMES: dict[AtnGroup, str] = {"A": "amyloid", "T": "tau", "N": "neurodegeneration"}
_WITH_OWN_SENTENCE = ("decline", "onset", "other_cause", "amnestic", "family_history")
_SAID_IN_THE_IMPRESSION = (("other_cause", "yes"), ("onset", "sudden"), ("onset", "subacute"))


def history_remarks(items: Items) -> Iterator[Conclusion]:
    """A sentence for each main item, and lists of the features that are there and are not."""
    history = in_group(items, "history")
    current = [item for item in history if not item.earlier and not item.treated_before]
    for item in current:
        if item.id in _WITH_OWN_SENTENCE and (item.id, item.value) not in _SAID_IN_THE_IMPRESSION:
            yield Conclusion("history", f"{item.id}_{item.value}", (item.id,))
    if "presentation" in ids(current):
        yield Conclusion("history", "presentation", ("presentation",))
    features = [item for item in current if item.id not in _WITH_OWN_SENTENCE]
    for name, answer in (("features_present", "yes"), ("features_absent", "no")):
        if listed := ids(item for item in features if item.value == answer):
            yield Conclusion("history", name, listed)
    repeated = "amnestic" if "presentation" in items else None  # the leading symptom says it
    if carried := ids(item for item in history if item.earlier and not item.treated_before and item.id != repeated):
        yield Conclusion("history", "carried", carried)
    if any(item.treated_before for item in history):
        yield Conclusion("history", "treatment_stopped", (TREATMENT,))
    if independent := word(items, "independent"):
        yield Conclusion("history", f"independent_{independent}", ("independent",))


def circumstances(items: Items, history: History, *, has_unread_cells: bool) -> Iterator[Conclusion]:
    """With cells unread, nothing is called absent."""
    if test := scores.lone_low_test(items):
        yield Conclusion("circumstance", "lone_low_test", (test.id,))
    if ignored := ids(scale for scale in scores.low_lawton(items) if scale.id not in scores.function_by_scale(items)):
        yield Conclusion("circumstance", "lawton_not_counted", ignored)
    imaging = in_group(items, "imaging")
    if in_doubt := ids(item for item in imaging if item.doubt and item.labels):
        yield Conclusion("circumstance", "volumes_in_doubt", in_doubt)
    trusted = [item for item in imaging if not item.doubt and item.marker]
    if trusted and not any(item.percentile is not None for item in imaging):
        name = "beyond_norms" if rated(imaging) else "no_norms"  # those with a published cut-off need no norms
        yield Conclusion("circumstance", name, ids(present(items, ("age", "icv"))))
    results = [item for item in in_group(items, "biomarker") if item.id not in ("csf_assay", "plasma_assay", "egfr")]
    if has_unread_cells:
        yield Conclusion("circumstance", "unread")
    else:
        if not imaging and not earlier_scan(items, history):
            yield Conclusion("circumstance", "no_volumes" if in_group(items, "radiology") else "no_scan")
        if not results:
            yield Conclusion("circumstance", "no_biomarkers")
    csf = biomarkers.csf_results(items)
    if {"normal", "abnormal"} <= {item.status for item in csf} and not biomarkers.amyloid(items).discordant:
        yield Conclusion("circumstance", "outranked", biomarkers.specimen_result(csf, items).evidence)
    if genotype := word(items, "apoe"):
        yield Conclusion("circumstance", "apoe_carrier" if "4" in genotype else "apoe_non_carrier", ("apoe",))


def score_summaries(items: Items) -> Iterator[Conclusion]:
    """A bare CDR of 0.5 does not show that function is kept."""
    if tests := scores.cognition(items):
        yield Conclusion("summary", f"tests_{tests}", ids(scores.rated_tests(items)))
    if (daily := scores.function(items)) and (daily != "kept" or scores.scales_that_show("kept", items)):
        yield Conclusion("summary", f"function_{daily}", tuple(scores.function_by_scale(items)))


def marker_summaries(markers: Mapping[AtnGroup, biomarkers.MarkerResult]) -> Iterator[Conclusion]:
    for group, result in markers.items():
        if (group, result.status) == ("N", "positive"):
            yield Conclusion("biology", "neurodegeneration", result.evidence)
        elif result.status != "unknown":
            yield Conclusion("summary", f"{MARKER_NAMES[group]}_{result.status}", result.evidence)
