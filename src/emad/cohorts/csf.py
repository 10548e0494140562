"""Craig-Schapiro's CSF cohort."""

from pathlib import Path

from emad.cohorts.labelled_scans import study_rows
from emad.cohorts.records import Record
from emad.core.errors import ClinicalError
from emad.readers.rows import read_rows


def read_csf(table: Path) -> list[Record]:
    """The source merges CDR 0.5 and 1 as impaired, and does not name its assay, which is most likely INNOTEST."""
    records = []
    for given, row in zip(study_rows(table), read_rows(table, {})[0], strict=True):
        if isinstance(row.visit, ClinicalError):
            raise row.visit
        records.append(
            Record(
                visit=row.visit.model_copy(update={"csf_assay": "innotest"}),
                person=given["id"],
                study="CSF cohort",
                label="CN" if given["group"] == "Control" else "Impaired",
                fold=int(given["fold"]),
            )
        )
    return records
