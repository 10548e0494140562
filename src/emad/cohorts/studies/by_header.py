"""Importing a user's own table, or one of BIDS, by its column names, with its diagnoses read as stage labels.

The layout comes from the header, and the table is read as a batch's is.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.adni import MISSING
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.loni import genotype
from emad.cohorts.studies.observations import Observation, observed
from emad.cohorts.studies.study_layout import Layout, Session, Study
from emad.cohorts.studies.visits import CohortBuilder
from emad.core.errors import ClinicalError
from emad.core.visit import READABLE
from emad.readers.tables.clinical_table import Guide, Table, read_table
from emad.readers.tables.codebook import Codebook, Description
from emad.readers.tables.column_names import Column
from emad.readers.tables.fields import Field, Value, calendar_day, coded, each_of, total
from emad.readers.tables.table_values import read_visit_rows

MAPPABLE = (*(variable for variable in READABLE if variable != "id"), "label")
_STAGES = coded(
    {
        "CN|NC|HC|NL|SMC|SCD|(healthy |normal )?(elderly |older )?controls?|healthy( elderly| older adults?)?"
        "|(cognitively )?(normal|unimpaired|healthy)( controls?)?|non-?demented controls?"
        "|subjective (cognitive decline|memory complaints?)": "CN",
        "[ELa]?MCI|((early|late|amnestic|non-?amnestic) )?mild cognitive impairment( due to .*)?": "MCI",
        "AD|demented|((mild|moderate|severe|probable) )*(alzheimer(['’]?s)?( disease)?( dementia)?"
        "|((AD|frontotemporal|vascular|mixed|lewy body|semantic) )?dementia( (with|due to|of the) .*)?)": "Dementia",
        "(cognitively )?impaired": "Impaired",
    }
)
_AROUND_A_DIAGNOSIS = re.compile(
    r"^(patients?|participants?|subjects?|people) with | (group|patients?|participants?|subjects?)$|\.$"
    r"|(?<=impairment) \([EL]?MCI\)| \((AD|FTD|bvFTD|DLB|CN|NC|HC|SCD)\)",
    re.IGNORECASE,
)
_NOT_YET_OR_NOT_AT_ALL = re.compile(r"\b(preclinical|prodromal|risk|no|not|non|without)\b", re.IGNORECASE)


def _years_of_education(participant: str, level: str) -> str:
    """Clinica's `education_level` holds years for ADNI and OASIS-3, and a level from 1 to 5 for OASIS-1."""
    if not re.match(r"(sub-)?(ADNI|OAS(IS)?3)\d", participant):
        raise ValueError("may be a level and not years. If years, give --column education_years=education_level")
    return level


def _acquired(time: str) -> object:
    """To keep people anonymous, BIDS has dates shifted to 1925 or earlier, by the same days for all of a person's."""
    shifted = re.match(r"(1[0-8]\d\d|19[01]\d|192[0-5])-(\d\d)-(\d\d)", time)
    return calendar_day(*shifted.groups()) if shifted else time


# BIDS's and Clinica's own names. They yield to a column with a usual name.
OTHER_NAMES = (
    Field("date", "acq_time", _acquired),
    Field("date", "examination_date"),
    Field("education_years", "participant_id+education_level", _years_of_education, MISSING),
    Field("apoe", "apoe_gen1+apoe_gen2", genotype),
    Field("csf_abeta42", "adni_abeta"),
    Field("csf_ttau", "adni_tau"),
    Field("csf_ptau181", "adni_ptau"),
    Field("logical_memory_delayed", "logmem_delay", missing=MISSING),
    Field("logical_memory_delayed", "neurobat_ldeltotal", missing=MISSING),
    Field("trails_a", "neurobat_traascor", missing=MISSING),
    Field("trails_b", "neurobat_trabscor", missing=MISSING),
    Field("ravlt_immediate", "neurobat_ravlt_immediate", missing=MISSING),
    Field("ravlt_immediate", "+".join(f"neurobat_avtot{trial}" for trial in range(1, 6)), total(15), MISSING),
    Field("moca", "moca_moca", missing=MISSING),
    Field("cdr", "cdr_cdglobal", missing=MISSING),
)
_FIELDS = (Field("visit", "visit", str), Field("report", "report", str), Field("fold", "fold", str), *OTHER_NAMES)
_SCANS = Layout("scans", (), "scans", row_is="scan")


def add_own_table(
    cohort: CohortBuilder, path: Path, columns: Mapping[str, str], defaults: Mapping[str, Value], codebook: Codebook
) -> None:
    """A study that is one table with a row for each visit, and is named after its file. People keep the table's ids.

    `columns` names the column of a variable, and `defaults` holds values for the rows that lack them.
    """
    download = Download.of([path])
    rows = list(read_by_header(path, path.name, Layout(path.name, _FIELDS), columns, codebook, cohort.dropped))
    counts = Counter(row.get("person") for row in rows)
    observations = []
    for row in rows:
        observations.append(row.lasting)
        # A visit without a code is named by its date, or else by its event, or else by its person's id alone.
        event = "_".join(filter(None, map(row.get, ("event", "instrument", "instance"))))
        code = row.get("visit") or str(row.get("date") or event)
        if not code and counts[row.get("person")] > 1:
            reason = "It shares its id with another row, and has no date or visit code."
            cohort.dropped.append(Dropped("row", row.get("person"), row.place, reason))
            continue
        visit = replace(row, values={**defaults, **row.values, "visit": Value(code, row.place)})
        observations.append(visit)
        if row.get("scan"):
            observations.append(replace(visit, layout=_SCANS))
    study = Study(path.stem, (), person=str, session=Session, scans=lambda _: ())
    cohort.add_study(study, download, {download.roots[0]: observations})


def read_by_header(
    path: Path, name: str, layout: Layout, columns: Mapping[str, str], codebook: Codebook, dropped: list[Dropped]
) -> Iterator[Observation]:
    """The layout has the fields that are not known by name. `columns` is the user's own, by variable."""
    chosen = [Field(variable, column) for variable, column in columns.items()]
    usual = (*layout.fields, *each_of("label", "diagnosis, dx"))
    fields = [*chosen, *(field for field in usual if field.variable not in columns)]
    for index, field in enumerate(fields):
        if field.variable == "label":
            fields[index] = replace(field, convert=partial(_stage, codebook.get(field.keys[0], Description())))
    table = read_table(path, Guide({}, codebook, fields=tuple(fields), any_size=True))
    unchosen = [Column(column.name) if column.variable in columns else column for column in table.columns]
    table = replace(table, columns=unchosen, label=f"{name},")
    key = next((field.columns for field in layout.fields if field.variable == "person"), None)
    _check_columns(table, name, key)
    for column in (column for column in table.columns if column.doubt):
        dropped.append(Dropped("column", "", f"{layout.name}, column {column.name}", f"Not read: {column.doubt}."))
    if unknown := [column.name for column in table.columns if column.name and column.is_ignored and not column.doubt]:
        dropped.append(Dropped("column", "", layout.name, f"Not read: {'; '.join(unknown)}. --column can name one."))
    for number, row in read_visit_rows(table, None if key else table.id_indices[0], table.rows).items():
        if "id" in row.values:
            row.values["person"] = row.values.pop("id")
        yield from observed(row, layout, table.place(number), dropped)


def _check_columns(table: Table, name: str, key: str | None) -> None:
    """`key` is the layout's column of people. Without one, any id column will do."""
    roles = [column.role for column in table.columns]
    if not ("person" in roles if key else table.id_indices):
        raise ClinicalError(f"{name} has no {key or 'id'} column.")
    if roles.count("label") > 1:
        raise ClinicalError(f"{name} has several columns of diagnoses. Choose one with --column label=NAME.")
    if problems := table.repeated_columns(name):
        raise ClinicalError(f"{problems[0]} Or choose one with --column.")


def _stage(description: Description, text: str) -> object:
    """By the words of the code's level, such as "Healthy Group", or else by a code that is plain itself."""
    level = description.meaning(text)
    with suppress(ValueError):
        return _STAGES(_AROUND_A_DIAGNOSIS.sub("", level))
    if not _NOT_YET_OR_NOT_AT_ALL.search(level):
        with suppress(ValueError):
            return _STAGES(text)
    raise ValueError("names no stage: CN, MCI or dementia")
