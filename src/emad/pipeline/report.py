"""A visit, its measurement and its history to a checked report."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version

from emad.anatomy.measurement import Measurement
from emad.anatomy.norms import Norms
from emad.anatomy.rating import imaging_evidence
from emad.anatomy.windows import cut
from emad.case import Case
from emad.catalogue.structures import REGIONS, THROUGHOUT_THE_BRAIN, VOLUMES
from emad.clinical.carrying import with_earlier_visits, with_lasting_values
from emad.clinical.change import IMPLAUSIBLE_CHANGE, implausible_volumes
from emad.clinical.items import ids
from emad.clinical.rating import clinical_evidence
from emad.core.evidence import Evidence, Finding
from emad.core.report import Charts, EarlierVisit, History, Provenance, Report, ScanSummary, Share
from emad.core.visit import Visit
from emad.pipeline.charts import courses, curves, scales, trends
from emad.pipeline.choices import Choices
from emad.pipeline.findings import clinical_findings, header_findings, history_findings, missing, scan_warning
from emad.pipeline.generator import ReportGenerator, Written
from emad.pipeline.history import with_comparable_scans
from emad.pipeline.reporter import MeasuredBy

_NO_NORMS_CAUSE = "segmenters that the norms do not fit"
_NO_NORMS = scan_warning(
    "The volumes are not rated, because the norms do not fit the segmenters that measured them. "
    "Give the scan again, to have it measured anew."
)


def build_report(
    visit: Visit,
    measured: Measurement | None,
    history: History,
    findings: Sequence[Finding],
    choices: Choices,
    measured_by: MeasuredBy,
    norms: Norms,
    generator: ReportGenerator,
) -> Report:
    """Volumes are rated only if the norms are those of the segmenter that measured them."""
    visit = with_lasting_values(visit, history)
    clinical = clinical_evidence(visit, choices.all_cutoffs)
    evidence, comparable, implausible = tuple(clinical), history, list[Evidence]()
    if measured:
        findings = [*findings, *_scan_findings(measured, visit)]
        doubts = dict(measured.doubts)
        if norms.segmenter != measured_by.segmenter:
            findings.append(_NO_NORMS)
            doubts = dict.fromkeys(measured.volumes, _NO_NORMS_CAUSE) | doubts
        rated_volumes = partial(imaging_evidence, measured.volumes, measured.scan.sides_known, visit, norms)
        evidence = (*clinical, *rated_volumes(doubts))
        correction = measured.scan.distortion_correction
        scan = EarlierVisit(evidence=evidence, segmenter=measured_by.segmenter, distortion_correction=correction)
        comparable, warnings = with_comparable_scans(history, scan)
        findings += warnings
        implausible = implausible_volumes(comparable, evidence, visit.date)
        if "brain" in ids(implausible):
            implausible += [item for item in evidence if item.measure in THROUGHOUT_THE_BRAIN and not item.doubt]
        if implausible:
            doubts |= dict.fromkeys(ids(implausible), IMPLAUSIBLE_CHANGE)
            evidence = (*clinical, *rated_volumes(doubts))
    evidence = with_earlier_visits(evidence, history, visit.date, comparable)
    image = cut(measured, generator.config.view, generator.slab_place) if measured else None
    (written,) = generator.write([Case(visit, evidence, choices.framework, image, history)])
    items = written.assessment.items
    of_history = history_findings(visit, items, implausible) if history else ()
    report = assembled(visit, written, [*findings, *of_history], measured_by, norms, generator)
    charts = Charts(
        curves=curves(evidence, visit, norms, measured.volumes) if measured else {},
        scales=scales(evidence),
        trends=trends(items, visit.date),
        courses=courses(comparable, items, visit, norms),
    )
    return report.model_copy(update={"charts": charts, "scan": measured and _scan_summary(measured, report.findings)})


def assembled(
    visit: Visit,
    written: Written,
    findings: Sequence[Finding],
    measured_by: MeasuredBy,
    norms: Norms,
    generator: ReportGenerator,
) -> Report:
    """Without its charts and its scan's summary."""
    assessment = written.assessment
    trained_ages = None if written.diagnosis.probabilities else generator.config.ages
    has_scan = "icv" in assessment.items
    return Report(
        id=visit.id,
        date=visit.date,
        diagnosis=written.diagnosis,
        biomarkers=assessment.biomarkers,
        flags=assessment.flags,
        atrophy_pattern=assessment.atrophy_pattern,
        evidence=tuple(assessment.items.values()),
        sentences=tuple(written.sentences),
        findings=(*findings, *clinical_findings(assessment, trained_ages)),
        missing=missing(assessment),
        unread=assessment.unread,
        history=assessment.history,
        provenance=Provenance(
            emad=version("emad"),
            model=generator.checksum,
            reader=generator.config.reader,
            segmenter=measured_by.segmenter if has_scan else None,
            cortex_segmenter=measured_by.cortex_segmenter if has_scan else None,
            norms=norms.source if has_scan else None,
        ),
    )


def _scan_findings(measured: Measurement, visit: Visit) -> list[Finding]:
    findings = (*measured.findings, *header_findings(measured.scan.subject, visit))
    return [finding.model_copy(update={"about": finding.about or "scan"}) for finding in findings]


def _scan_summary(measured: Measurement, findings: Sequence[Finding]) -> ScanSummary:
    doubtful = any(finding.about == "scan" and finding.severity == "warning" for finding in findings)
    return ScanSummary(
        quality="doubtful" if doubtful else "passed",
        sides_known=measured.scan.sides_known,
        spacing_mm=measured.labels.grid.spacing_mm.round(2).tolist(),
        distortion_correction=measured.scan.distortion_correction,
        edited=measured.edited,
        volumes={
            name: Share(volume_ml=round(volume, 2), percent_of_icv=round(100 * volume / measured.volumes["icv"], 3))
            for name, volume in measured.volumes.items()
            if name in (REGIONS if measured.scan.sides_known else VOLUMES)  # the latter has the totals only
        },
    )
