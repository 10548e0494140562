"""A scan and a visit to a checked report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from emad.anatomy.conversion import read_norms
from emad.anatomy.measure import Measurement, measure
from emad.anatomy.norms import Norms
from emad.anatomy.segmenters import CortexSegmenter, Segmenters
from emad.case import Case, evidence_of
from emad.catalogue.structures import THROUGHOUT_THE_BRAIN
from emad.clinical.carrying import with_earlier_visits, with_lasting_values
from emad.clinical.change import IMPLAUSIBLE_CHANGE, implausible_volumes
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.items import ids
from emad.core.charts import Charts
from emad.core.evidence import Evidence, Finding
from emad.core.report import EarlierVisit, Framework, History, Provenance, Report
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.model.folder import ModelFolder
from emad.pipeline.charts import courses, curves, scales, trends
from emad.pipeline.findings import clinical_findings, missing
from emad.pipeline.history import check_same_person, history_findings, with_comparable_scans
from emad.pipeline.scan_summary import scan_findings, scan_summary
from emad.pipeline.writer import Writer, Written


@dataclass(frozen=True)
class Reporter:
    """Loads each network once, when it is first needed."""

    folder: ModelFolder
    cutoffs: Cutoffs
    framework: Framework = "nia-aa-2018"
    own_norms: Path | None = None

    @cached_property
    def segmenters(self) -> Segmenters:
        return Segmenters.load(self.folder)

    @cached_property
    def segmenter_checksum(self) -> str:
        return Segmenters.checksum_of(self.folder)

    @cached_property
    def cortex_checksum(self) -> str | None:
        return CortexSegmenter.checksum_of(self.folder)

    @property
    def measuring_checksum(self) -> str:
        """Of all the segmenters."""
        return self.segmenter_checksum + (self.cortex_checksum or "")

    @cached_property
    def writer(self) -> Writer:
        return Writer.load(self.folder)

    @cached_property
    def norms(self) -> Norms:
        path = self.own_norms or self.folder.file("norms.json")
        return read_norms(path, self.folder, self.segmenter_checksum)

    @cached_property
    def identity(self) -> str:
        """All that decides a report besides its scan and its values."""
        weights = (self.measuring_checksum, self.writer.checksum)
        return repr((version("emad"), weights, self.norms, self.cutoffs, self.framework))

    def measure(self, scan: Scan) -> Measurement:
        return measure(scan, self.segmenters)

    def report(
        self, visit: Visit, measured: Measurement | None, history: History | None, findings: Sequence[Finding]
    ) -> Report:
        """`history` has the person's earlier visits, if there are any."""
        history = history or ()
        visit = with_lasting_values(visit, history)
        evidence = self._evidence(visit, measured, {})
        comparable, warnings, implausible = history, list[Finding](), []
        if measured:
            correction = measured.scan.distortion_correction
            scan = EarlierVisit(evidence=evidence, segmenter=self.segmenter_checksum, distortion_correction=correction)
            comparable, warnings = with_comparable_scans(history, scan)
            implausible = implausible_volumes(comparable, evidence, visit.date)
            if "brain" in ids(implausible):
                implausible += [item for item in evidence if item.measure in THROUGHOUT_THE_BRAIN and not item.doubt]
            evidence = self._evidence(visit, measured, dict.fromkeys(ids(implausible), IMPLAUSIBLE_CHANGE))
        evidence = with_earlier_visits(evidence, history, visit.date, comparable)
        image = self.writer.image(measured) if measured else None
        (written,) = self.writer.write([Case(visit, evidence, self.framework, image, history)])
        items = written.assessment.items
        of_scan = scan_findings(measured, visit) if measured else []
        of_history = history_findings(visit, items, implausible) if history else ()
        report = self.assembled(visit, written, [*findings, *of_scan, *warnings, *of_history])
        charts = Charts(
            curves=curves(evidence, visit, self.norms, measured.volumes) if measured else {},
            scales=scales(evidence),
            trends=trends(items, visit.date),
            courses=courses(comparable, items, visit, self.norms, self.segmenter_checksum),
        )
        return report.model_copy(
            update={"charts": charts, "scan": measured and scan_summary(measured, report.findings)}
        )

    def with_visits(self, history: History, visits: Sequence[Visit]) -> History:
        """Adds dated visits that have no report, each staged as its own report would stage it."""
        for visit in visits:
            if visit.date is None or any(earlier.date == visit.date for earlier in history):
                continue
            later = tuple(earlier for earlier in history if earlier.date and earlier.date > visit.date)
            before = tuple(earlier for earlier in history if earlier not in later)
            check_same_person(before, visit)
            visit = with_lasting_values(visit, before)
            evidence = with_earlier_visits(self._evidence(visit, None, {}), before, visit.date)
            case, _ = self.writer.assess(Case(visit, evidence, self.framework, history=before))
            history = (*before, case.as_earlier_visit(), *later)
        return history

    def _evidence(self, visit: Visit, measured: Measurement | None, doubts: Mapping[str, str]) -> tuple[Evidence, ...]:
        if measured is None:
            return tuple(evidence_of(visit, None, True, self.cutoffs, self.norms))
        volumes, sides_known = measured.volumes, measured.scan.sides_known
        return tuple(evidence_of(visit, volumes, sides_known, self.cutoffs, self.norms, {**measured.doubts, **doubts}))

    def assembled(self, visit: Visit, written: Written, findings: Sequence[Finding]) -> Report:
        case = written.assessment
        untrained = None if written.diagnosis.probabilities else self.writer.ages
        segmenter, norms = (self.segmenter_checksum, self.norms.source) if "icv" in case.items else (None, None)
        return Report(
            id=visit.id,
            date=visit.date,
            diagnosis=written.diagnosis,
            biomarkers=case.biomarkers,
            flags=case.flags,
            atrophy_pattern=case.atrophy_pattern,
            evidence=tuple(case.items.values()),
            sentences=tuple(written.sentences),
            findings=(*findings, *clinical_findings(case, untrained)),
            missing=missing(case),
            unread=case.unread,
            history=case.history,
            provenance=Provenance(
                emad=version("emad"),
                model=self.writer.checksum,
                reader=self.writer.config.reader,
                segmenter=segmenter,
                cortex_segmenter=segmenter and self.cortex_checksum,
                norms=norms,
            ),
        )
