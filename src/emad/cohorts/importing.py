"""The library's `import_cohort`: study downloads to a cohort file, with volumes, images, reports and folds."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from zipfile import BadZipFile

import numpy as np

from emad.anatomy.scaling import Scaling
from emad.cohorts.dropped import Dropped, dropped_path, write_dropped
from emad.cohorts.freesurfer import add_volumes, find_segmentations
from emad.cohorts.prepare_scans import with_measurements
from emad.cohorts.records import Record, ReportSentence, check_unused, write_records
from emad.cohorts.split import check_split, given_folds, oasis_releases, with_folds
from emad.cohorts.studies.adni import ADNI, AIBL
from emad.cohorts.studies.bids import add_bids
from emad.cohorts.studies.by_header import MAPPABLE, add_own_table
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.nacc import NACC
from emad.cohorts.studies.oasis import OASIS1, OASIS2, OASIS3
from emad.cohorts.studies.observations import read_download
from emad.cohorts.studies.visits import CohortBuilder, StudyVisit
from emad.cohorts.written_reports import read_reports
from emad.core.errors import ClinicalError
from emad.core.files import StrPath
from emad.core.visit import READABLE
from emad.model.folder import ModelFolder
from emad.readers.tables.codebook import Codebook, read_dictionary
from emad.readers.tables.column_names import is_named_diagnosis
from emad.readers.tables.fields import RowValues, Value
from emad.readers.tables.sheets import squash
from emad.readers.tables.table_visits import read_visit

logger = logging.getLogger(__name__)
STUDIES = {study.name: study for study in (ADNI, AIBL, NACC, OASIS1, OASIS2, OASIS3)}
PREPARED = "prepared-scans"


@dataclass(frozen=True)
class Imported:
    records: list[Record]
    dropped: list[Dropped]  # what was left out, and why
    dropped_path: Path  # the same, as a table


def import_cohort(
    studies: Mapping[str, StrPath | Sequence[StrPath]],
    *,
    out: StrPath,
    freesurfer: StrPath | Sequence[StrPath] = (),
    slabs: StrPath | None = None,
    folds: StrPath | None = None,
    reports: StrPath | None = None,
    columns: Mapping[str, str] = MappingProxyType({}),
    values: Mapping[str, object] = MappingProxyType({}),
    dictionary: StrPath | None = None,
    window_days: int = 90,
    measure: bool = True,
    workers: int = 1,
    model: StrPath | None = None,
) -> Imported:
    """Write a cohort file, and beside it the table of what was left out.

    Args:
        studies: The files and folders of each study, under "adni", "aibl", "nacc", "oasis1", "oasis2" or "oasis3";
            the top folders of data sets under "bids"; and tables with a row for each visit under "table".
        out: The cohort file to write. It must not exist.
        freesurfer: Subjects folders, or tables from asegstats2table, for visits whose scan is not measured.
        slabs: An .npz with `ids` and `slabs`, which gives an image to visits whose scan is not measured.
        folds: A table with `subject` and `fold`. Anyone who is not in it gets a stratified fold.
        reports: A folder of the visits' written reports, each named after its visit. A "table" may instead
            have a column `report`.
        columns: For BIDS and "table": the column of a variable, or of "label".
        values: For "table": clinical values for each row that lacks them, such as the assay.
        dictionary: For "table": the REDCap project's data dictionary, which explains the codes of a raw export.
        window_days: The most days between a visit and its scan or sample.
        measure: Whether to segment the scans and store their views, which training needs.
        workers: Scans measured at once. More than one needs the `if __name__ == "__main__"` guard in a script.
        model: The model folder whose segmenter measures the scans, in place of the shipped one.
    """
    out = Path(out)
    check_unused(out)
    table = dropped_path(out)
    folder = ModelFolder.open(None if model is None else Path(model))
    codebook = read_dictionary(dictionary)
    segmentations = [each for path in _paths(freesurfer) for each in find_segmentations(path)]
    cohort = CohortBuilder(window_days)
    _add_studies(cohort, {name: _paths(places) for name, places in studies.items()}, columns, values, codebook)
    _check_studies(cohort, columns)
    if segmentations:
        add_volumes(cohort, segmentations, folder.read("scaling", Scaling))
    _drop_empty_visits(cohort)
    written = read_reports(cohort, None if reports is None else Path(reports))
    records = [_record(visit, written.get(visit)) for visit in cohort.visits]
    if slabs is not None:
        records = _with_slabs(records, Path(slabs), cohort.dropped)
    records = with_folds(records, given_folds(cohort, None if folds is None else Path(folds)))
    check_split(records)
    if len(releases := oasis_releases(records)) > 1:
        listed = " and ".join(releases)
        logger.warning("Warning: %s share people, so theirs get no fold and are never held out.", listed)
    if measure and any(record.scan for record in records):
        records = with_measurements(records, folder, out.absolute().parent / PREPARED, workers, cohort.dropped)
    # These may lie in a study's folder, where they were listed as tables that the study does not have.
    own = {table.name, *(path.name for path in _paths(freesurfer) + _paths(folds or ()))}
    dropped = [
        each for each in dict.fromkeys(cohort.dropped) if each.what != "table" or Path(each.place).name not in own
    ]
    _warn_of_scale(records)
    write_dropped(dropped, table)
    write_records(records, out)
    return Imported(records, dropped, table)


def _paths(places: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(places)] if isinstance(places, str | os.PathLike) else [Path(place) for place in places]


def _add_studies(
    cohort: CohortBuilder,
    paths: Mapping[str, list[Path]],
    columns: Mapping[str, str],
    values: Mapping[str, object],
    codebook: Codebook,
) -> None:
    kinds = (*STUDIES, "bids", "table")
    if not any(paths.values()) or paths.keys() - set(kinds):
        raise ClinicalError(f"Give the download of at least one study, from: {', '.join(kinds)}.")
    _check_columns(columns)
    if (values or codebook) and not paths.get("table"):
        raise ClinicalError("--set and --dictionary are for the rows of a --table, and there is none.")
    typed, _ = read_visit(None, None, [f"{name}={value}" for name, value in values.items()])
    if typed.id:
        raise ClinicalError("--set id: a cohort's people need their own ids. Give them in the table's id column.")
    defaults = {name: Value(getattr(typed, name), origin) for name, origin in typed.origins.items()}
    for name, study in STUDIES.items():
        if paths.get(name):
            download = Download.of(paths[name])
            cohort.add_study(study, download, read_download(study, download, cohort.dropped))
    for folder in paths.get("bids", []):
        add_bids(cohort, folder, columns)
    for path in paths.get("table", []):
        add_own_table(cohort, path, columns, defaults, codebook)


def _check_columns(columns: Mapping[str, str]) -> None:
    if unknown := [variable for variable in columns if variable not in MAPPABLE]:
        raise ClinicalError(f"--column: there is no variable {unknown[0]}. Choose from: {', '.join(MAPPABLE)}.")
    stage = columns.get("clinical_stage")
    if stage and (is_named_diagnosis(stage) or squash(stage) == squash(columns.get("label", ""))):
        raise ClinicalError(
            f"--column clinical_stage={stage}: a cohort's label cannot be the clinician's stage, since each report "
            f"would then repeat its label. Give it as --column label={stage} alone."
        )


def _check_studies(cohort: CohortBuilder, columns: Mapping[str, str]) -> None:
    by_header = [visit for visit in cohort.visits if visit.study not in STUDIES.values()]
    for variable, column in columns.items():
        if not any(variable in visit.values for visit in by_header):
            raise ClinicalError(f"--column {variable}={column}: no visit in BIDS or a table gets a value from it.")
    if repeated := [name for name, count in Counter(study.name for study, _ in cohort.studies).items() if count > 1]:
        raise ClinicalError(
            f"Two studies are named {repeated[0]}. A BIDS data set is named after its folder, and a table after its "
            "file: rename it."
        )
    if empty := [study.name for study, people in cohort.studies if not people]:
        row = next((each for each in reversed(cohort.dropped) if each.what == "row"), None)
        why = f" For example, {row.place}: {row.reason}" if row else ""
        raise ClinicalError(f"No visit of {empty[0]} could be read.{why}")


def _drop_empty_visits(cohort: CohortBuilder) -> None:
    for visit in (visit for visit in cohort.visits if visit.is_empty):
        _, first = visit.rows[0]
        cohort.dropped.append(Dropped("visit", visit.person, first.place, f"{visit.id} has no value, label or scan."))
    cohort.visits = [visit for visit in cohort.visits if not visit.is_empty]
    if not cohort.visits:
        raise ClinicalError("No visit has a value, a label or a scan.")


def _record(visit: StudyVisit, report: tuple[ReportSentence, ...] | None) -> Record:
    values, scan = visit.values, visit.scan
    clinical = {name: values[name] for name in READABLE if name in values}
    if visit.dating_row and "date" in visit.dating_row.values:
        clinical["date"] = visit.dating_row.values["date"]
    origins = {name: values[name].origin for name in ("label", "volumes_ml") if name in values}
    return Record(
        visit=RowValues(clinical).visit(markers=()).model_copy(update={"id": visit.id}),
        person=visit.person,
        study=visit.study.name,
        **{name: values[name].value for name in ("label", "volumes_ml", "table_ml") if name in values},
        scan=scan.path if scan else None,
        series=scan.series if scan else None,
        scan_gap_days=visit.days_to(scan.session.day) if scan else None,
        report=report,
        origins=origins | ({"scan": scan.place} if scan else {}),
    )


def _with_slabs(records: list[Record], path: Path, dropped: list[Dropped]) -> list[Record]:
    try:
        with np.load(path) as stored:
            ids = set(map(str, stored["ids"].tolist())) if "slabs" in stored else set()
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
        raise ClinicalError(f"{path} cannot be read as an .npz with the arrays ids and slabs.") from None
    visits = [str(record.visit.id) for record in records]
    if ids.isdisjoint(visits):
        raise ClinicalError(f"{path.name} has a slab for no visit of this cohort, whose ids are like {visits[0]}.")
    dropped += [Dropped("scan", name, path.name, "No visit has this id.") for name in sorted(ids.difference(visits))]
    return [r.model_copy(update={"slabs": path.absolute()}) if r.visit.id in ids else r for r in records]


def _warn_of_scale(records: Sequence[Record]) -> None:
    if count := sum(bool(each.table_ml) and not each.images and each.study != "oasis1" for each in records):
        logger.warning(
            "Warning: %d visits have FreeSurfer's volumes, rescaled by factors that were fitted on OASIS-1. Another "
            "version of FreeSurfer can differ by a quarter or more in small structures. Give the scans if you can.",
            count,
        )
