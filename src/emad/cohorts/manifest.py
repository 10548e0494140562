"""A cohort file as the input of a batch of reports: a row for each visit."""

from collections import Counter, defaultdict
from pathlib import Path

from emad.catalogue.variables import VARIABLES
from emad.cohorts.records import read_numbered_records
from emad.core.errors import ClinicalError
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.readers.tables.table_visits import Row


def manifest_rows(path: Path) -> tuple[list[Row], list[Finding]]:
    """A row for each visit. Only its values and its scan are passed on: a report measures the scan itself."""
    numbered = read_numbered_records(path)
    if not numbered:
        raise ClinicalError(f"{path.name} is empty.")
    records = numbered.values()
    dates = defaultdict(list)
    for record in records:
        dates[record.person].append(record.visit.date)
    # Visits that can be put in order are their person's course. Any other stands alone, under its own id.
    courses = {person for person, days in dates.items() if all(days) and len(set(days)) == len(days) > 1}
    alone = Counter(record.visit.id or record.person for record in records if record.person not in courses)
    rows = []
    for number, record in numbered.items():
        name = record.person if record.person in courses else record.visit.id or record.person
        place = f"cohort line {number}"  # a file's name may be a patient's
        origins = dict.fromkeys(record.visit.origins, place)
        visit: Visit | ClinicalError = record.visit.model_copy(update={"id": name, "origins": origins})
        if not name or (record.person not in courses and (alone[name] > 1 or name in courses)):
            fault = "shares its id with another" if name else "has no id"
            visit = ClinicalError(f"{place} {fault}. Give each its own.")
        variables = frozenset([*VARIABLES, *record.visit.markers, "scan"])
        rows.append(Row(name, place, visit, record.scan, record.series, (), record.visit.date, variables))
    unscanned = [record for record in records if not record.scan]
    tallies = {
        "volumes and no scan, and are reported without imaging": sum(bool(each.volumes_ml) for each in unscanned),
        "a prior visit, which a batch does not compare with": sum(bool(each.prior) for each in records),
        "their own cut-offs; a batch takes them from --cutoffs": sum(bool(each.cutoffs) for each in records),
    }
    notes = [f"{count} of the cohort's {len(rows)} visits have {what}." for what, count in tallies.items() if count]
    return rows, [Finding(severity="info", message=note, code="column") for note in notes]
