"""Opening a person's folder: finishing a killed change, and reading the record or migrating old reports to one.

Release 0.3.0 and earlier kept no record.

One visit's report may lie in the folder itself. Any other is in a folder within it that is named by its date.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from emad.catalogue.measure import LaboratoryValue
from emad.catalogue.variables import VARIABLES
from emad.clinical.carrying import own_evidence, visit_name
from emad.clinical.cutoffs import Cutoff, Cutoffs
from emad.core.checksum import checksum
from emad.core.errors import Code, ReportError, first_problem
from emad.core.evidence import Evidence, Finding
from emad.core.files import unwritable
from emad.core.report import Report
from emad.core.visit import Reading, Visit
from emad.outputs.files import DATED_FOLDER, DICOM_SOURCE, FORMATS, JSON, MEASUREMENT, SEG, folder_name
from emad.outputs.index import is_batch_folder
from emad.pipeline.choices import Choices
from emad.store.record import (
    HOME,
    RECORD,
    Channel,
    Record,
    RecordedScan,
    RecordedVisit,
    facts_in,
    values_of,
    without_facts,
)
from emad.store.report_folder import stored_report
from emad.store.submissions import Submission, submitted
from emad.store.transaction import JOURNAL, finish_journal, locked

RENAMED = ".emad-rename"  # it holds the name that the folder is to take

# The migration is the one place that reads a report's words, which are those of the releases and no longer change.
_BY_THE_APP = "the form's field"
_CODES: dict[str, Code] = {
    "Table ": "cell",
    "The table's ": "column",
    "Only one of the file's": "column",
    "Another row names the same scan": "shared_scan",
}
# Checksums of the sources of cut-offs that a release shipped and this one does not. Any other source is a user's.
_RETIRED_SOURCES = {"12437ac9db31", "26848f0faf4d", "38b75f265069", "646f412d467d", "c49509129da2", "cccccb02b826"}
_RULE = re.compile(r"abnormal ([<>≤≥]) ?([\d.]+)")
_SIGNS = {"≤": "<=", "≥": ">="}


@dataclass(frozen=True)
class Person:
    home: Path
    record: Record
    version: str  # of what the record was read from, by which another run's change is noticed

    @classmethod
    def open(cls, home: Path) -> "Person | None":
        """None if the folder is no one's. A change that a killed run had begun is completed first."""
        home = recovered(home)
        version, record = stored_version(home), _stored_record(home)
        folders = [HOME, *sorted(path.name for path in home.glob(DATED_FOLDER) if not path.is_symlink())]
        others = [name for name in folders if not (record and record.visit_in(name))]
        reports = {name: report for name in others if (report := stored_report(home / name))}
        if record:
            return cls(home, _as_the_user_left_it(record, home, reports), version)
        if HOME in reports:
            person_id = reports[HOME].id
            own = {name: each for name, each in reports.items() if name == HOME or (person_id and each.id == person_id)}
        else:
            own = {name: each for name, each in reports.items() if each.id and folder_name(each.id) == home.name}
        if not own:
            return None
        return cls(home, _record_from_reports(home, own, in_batch=is_batch_folder(home.parent)), version)

    @classmethod
    def of(cls, home: Path, person_id: str | None) -> "Person":
        """With an empty record, if they have none yet. Refuses another person's folder."""
        if home.exists() and not home.is_dir():
            raise ReportError(f"{home} is a file. Give a folder.")
        person = cls.open(home)
        if person is None or not (person.record.visits or person.record.id == person_id):
            return cls(home, Record(id=person_id), stored_version(home))
        if person.record.id != person_id:
            whose = person.record.id or "a person with no id"
            raise ReportError(f"{home} holds the report of {whose}. Choose another folder.")
        return person

    @classmethod
    def around(cls, folder: Path, person_id: str | None) -> tuple["Person", str]:
        """The person whose visit a report in this folder would be, and its name within theirs."""
        if person_id and re.fullmatch(DATED_FOLDER, folder.name):
            above = cls.open(folder.parent)
            if above and above.record.id == person_id:
                return above, folder.name
            if above is None and folder.parent.name == folder_name(person_id):
                return cls.of(folder.parent, person_id), folder.name
        return cls.of(folder, person_id), HOME


def recovered(home: Path) -> Path:
    """Completes a change that was begun. Gives the folder, which has a new name if the person has a new id."""
    try:
        if (home / JOURNAL).exists():
            with locked(home):
                if (home / JOURNAL).exists():
                    finish_journal(home)
        if (home / RENAMED).exists():
            renamed = home.with_name(Path((home / RENAMED).read_text(encoding="utf-8")).name)
            if not renamed.exists() or renamed.samefile(home):  # Windows and macOS take p1 for P1
                home = home.rename(renamed)
            (home / RENAMED).unlink()
    except OSError as error:
        raise unwritable(home, error) from None
    return home


def stored_version(home: Path) -> str:
    paths = [home / RECORD] if (home / RECORD).exists() else [home / JSON, *sorted(home.glob(f"{DATED_FOLDER}/{JSON}"))]
    return checksum(b"".join(path.read_bytes() for path in paths if path.is_file()))


def _stored_record(home: Path) -> Record | None:
    path = home / RECORD
    if not path.exists():
        return None
    try:
        return Record.model_validate_json(path.read_bytes())
    except OSError as error:
        raise ReportError(f"{path} cannot be read ({error.strerror}).") from None
    except ValidationError as error:
        raise ReportError(f"{path} is not a record that this emad reads: {first_problem(error)}.") from None


def _as_the_user_left_it(record: Record, home: Path, unrecorded: dict[str, Report]) -> Record:
    """A visit whose folder was taken away is gone, and a report of theirs that was put there is a visit."""
    visits = tuple(visit for visit in record.visits if (home / visit.folder).is_dir())
    record = record.with_(visits=visits, facts=record.facts if visits else {})
    for folder, report in unrecorded.items():
        if record.id and report.id == record.id and all(report.date != visit.date for visit in record.visits):
            visit = RecordedVisit(key=record.last_key + 1, folder=folder, date=report.date)
            record = _with_report(record, visit, home, report, "command")
    return record


def _record_from_reports(home: Path, reports: Mapping[str, Report], *, in_batch: bool) -> Record:
    """`reports` are one person's, by their folders within `home`."""
    record = Record(id=next(iter(reports.values())).id)
    for folder, report in reports.items():
        record = record.with_visit(RecordedVisit(key=record.last_key + 1, folder=folder, date=report.date))
    for visit in record.visits:
        record = _with_report(record, visit, home, reports[visit.folder], "table" if in_batch else "command")
    return record


def _with_report(record: Record, visit: RecordedVisit, home: Path, report: Report, channel: Channel) -> Record:
    """The record with what was given for this report as its visit."""
    cutoffs = tuple(_own_cutoffs(report))
    markers = {rule.id for rule in cutoffs if rule.name}
    carried = {visit_name(earlier.date) for earlier in report.history}
    items = [item for item in own_evidence(report.evidence) if item.group != "imaging" and not item.derived_from]
    given = [item for item in items if item.origin not in carried]
    values = values_of(_visit_of(report, given, markers))
    files, has_measurement = report.provenance.files, (home / visit.folder / MEASUREMENT).exists()
    scan = None
    if report.scan or report.provenance.scan:
        scan = RecordedScan(
            voxels=report.provenance.scan or "not known",
            segmenters=(report.provenance.segmenter or "") + (report.provenance.cortex_segmenter or ""),
            is_dicom=DICOM_SOURCE in files or SEG in files,
            is_kept=has_measurement,
        )
    findings = tuple(_standing_findings(report))
    by_channel = [item for item in given if not (item.origin or "").startswith(_BY_THE_APP)]
    if by_channel or (scan and not has_measurement):
        # A scan that was not kept cannot be reported on, so a run that changes the visit without it leaves it out.
        last_scan = scan if channel == "table" or not has_measurement else None
        visit = submitted(visit, Submission(channel, _visit_of(report, by_channel, markers), findings, last_scan))
        visit = visit.with_(last_read={channel: visit.last_read[channel].with_(read_on=None)})
    dates = {each.date for each in record.others(visit)}
    visit = visit.with_(
        values=dict(sorted(without_facts(values).items())),
        unread=report.unread,
        findings=findings,
        scan=scan,
        choices=Choices(criteria=report.diagnosis.criteria, cutoffs=cutoffs or None),
        had_own_norms="local controls" in (report.provenance.norms or ""),
        formats=tuple(sorted(name for name, names in FORMATS.items() if names[0] in files)),
        prior=tuple(earlier for earlier in report.history if earlier.date not in dates),
    )
    facts = facts_in(values_of(_visit_of(report, items, markers))) | record.facts | facts_in(values)
    return record.with_visit(visit).with_(facts=dict(sorted(facts.items())))


def _visit_of(report: Report, items: list[Evidence], markers: set[str]) -> Visit:
    fields: dict[str, object] = {"id": report.id, "date": report.date, "unread": report.unread}
    own_markers = {}
    for item in items:
        if item.id in markers or item.id not in VARIABLES:
            own_markers[item.id] = Reading(value=float(item.value), bound=item.bound)
        elif isinstance(VARIABLES[item.id].values, LaboratoryValue):
            fields[item.id] = Reading(value=float(item.value), bound=item.bound)
        else:
            fields[item.id] = item.value
    origins = {item.id: item.origin for item in items if item.origin}
    return Visit.model_validate(fields | {"markers": own_markers, "origins": origins})


def _own_cutoffs(report: Report) -> Iterator[Cutoff]:
    """Those that rated one of its values. The rest of the user's file was not stored."""
    shipped = {rule.source for rule in Cutoffs.with_defaults().rules}
    items = {item.id: item for item in own_evidence(report.evidence) if item.group != "imaging"}
    for item in items.values():
        source, rule = item.cutoff_source, _RULE.match(item.cutoff or "")
        if not (source and rule) or source in shipped or source.startswith("z of "):
            continue
        if checksum(source.encode()) in _RETIRED_SOURCES:
            continue
        sign, variable = _SIGNS.get(rule[1], rule[1]), VARIABLES.get(item.id)
        fields: dict[str, object] = {"id": item.id, "abnormal": f"{sign} {rule[2]}", "source": source}
        if len(item.limits) == 3:
            fields["grey_zone"] = item.limits[1:]
        if item.marked_limit is not None:
            fields["marked"] = f"{sign[0]}= {item.marked_limit:g}"
        if variable is None or variable.name != item.name:
            fields |= {"name": item.name, "unit": item.unit, "marker": item.marker, "test": item.group == "cognition"}
        elif variable.assay in items and item.id != "plasma_nfl":
            fields["assay"] = items[variable.assay].value
        yield Cutoff.model_validate(fields)


def _standing_findings(report: Report) -> Iterator[Finding]:
    """Those on how the table was read. All others are found again from the values."""
    for finding in report.findings:
        if code := next((code for start, code in _CODES.items() if finding.message.startswith(start)), None):
            yield finding.model_copy(update={"code": code})
