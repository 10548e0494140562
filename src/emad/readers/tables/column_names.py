"""A `Column`, by its name or a user's correction: which variable it is or resembles, and how strictly it is read.

A name may also show that its column is no evidence. It is matched whole, so "MMSE change" is never an MMSE.
"""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from emad.catalogue.measure import Number, Variable
from emad.catalogue.variables import VARIABLES
from emad.core.cells import SCAN_COLUMNS
from emad.core.visit import LABORATORY_UNITS, READABLE
from emad.readers.tables.notation import CONCENTRATION
from emad.readers.tables.sheets import squash, tidy

_READ = {name: variable for name, variable in VARIABLES.items() if variable.values}


# What a user says that columns hold, by index: a variable, one of SCAN_COLUMNS or DATE_ORDERS, or "" for nothing.
Corrections = Mapping[int, str]
DATE_ORDERS = ("date (dd/mm/yyyy)", "date (mm/dd/yyyy)")

# Lawton's IADL has eight items or five, and only a header or a cell can say which.
OUT_OF_FIVE = re.compile(r"(/|(out )?of|max|0 ?([-–_ ]|to)) ?5[)\]]?$", re.IGNORECASE)
_LONGEST_NAME = 80
_SIMILAR = 0.75  # difflib's ratio for a name and a slip in typing it


def name_pattern(variable: Variable, names: str) -> re.Pattern[str]:
    """One of a row's patterns, with the top of its scale filled in."""
    if isinstance(variable.values, Number):
        names = names.replace("<most>", f"{variable.values.most:g}")
    return re.compile(names)


# Matched against `name_key`.
_SPELLINGS = {
    "id": re.compile(
        "id(no|number)?|(subject|subj|participant|patient|person|case)(id|code|no|number)?"
        "|recordid|ptid|rid|naccid|oasisid"
    ),
    "date": re.compile(
        "((visit|exam|vis|assessment)?date|date(of|at)(visit|exam|assessment))(yyyymmdd|ddmmyyyy|mmddyyyy)?"
    ),
    **{name: re.compile(name) for name in SCAN_COLUMNS},
    **{
        name: name_pattern(variable, "|".join(filter(None, [name.replace("_", ""), variable.columns])))
        for name, variable in _READ.items()
    },
}
_LOOKALIKES = {
    name_pattern(variable, lookalike.columns): lookalike.why
    for variable in VARIABLES.values()
    for lookalike in variable.lookalikes
    if not (lookalike.median_within or lookalike.all_within)
}
# Words of a header that identifies, administers or gives the diagnosis. Such a column is no evidence.
_NOT_EVIDENCE = re.compile(
    r"\b((first|last|sur|fore|given|family|full)?name|initials|dob|birth(date|day|year)?|dateofbirth|born|mrn|nhs|ssn"
    r"|(hospital|record|chart|insurance|accession|row) ?(no|nr|number)|u?id|address|street|city|(post|zip) ?code"
    r"|phone|telephone|mobile|e ?mail|site|notes?|comments?|remarks?|consent(ed)?|date|stamp|rater|examiner|clinician"
    r"|physician|doctor|consultant|gp|referrer|entered|redcap|complete|viscode2?|diagnos[ie]s|dx|dxchange)\b"
    r"|^(visit|session|series|hospital|clinic|cent(re|er)|ward|study|cohort|arm|(diagnostic )?group|label|zip|index"
    r"|units?|specimen|sample|no|nr|number|#)( (no|nr|number|code|type))?$"
)


@dataclass(frozen=True)
class Column:
    name: str  # as the user wrote it
    variable: str | None = None  # None if the column is not read
    unit: str = ""  # the concentration unit in its name
    doubt: str = ""  # why a column that looks like a variable is not read
    heading: str = ""  # of the group that it stands in, such as "CSF biomarkers"
    alternatives: tuple[str, ...] = ()  # other variables that go by this name, as plasma and CSF NfL do by "NfL"
    could_be: tuple[str, ...] = ()  # for a column in doubt: the variables of which a user's choice would settle it
    inferred: bool = False  # its cells, and not its name, chose it among the alternatives
    role: str = ""  # where a layout declares the column: the variable of its `Field`, "form status" or "system"
    item: Literal["numbered", "checkbox"] | None = None  # it is one of several that make up a scale or a question

    @property
    def is_ignored(self) -> bool:
        return not (self.variable or self.role)


def name_column(name: str, markers: Mapping[str, str]) -> Column:
    """Go by the name alone."""
    name = tidy(name)
    if len(name) > _LONGEST_NAME:
        return Column(name[:_LONGEST_NAME] + "…")
    unit = match[0] if (match := CONCENTRATION.search(name)) else ""
    key = name_key(name)
    for marker, marker_unit in markers.items():
        if squash(name) == squash(marker):
            return Column(name, marker)
        if key in (squash(marker), squash(marker + marker_unit)):
            return Column(name, marker, unit)
    if name in _READ:  # an id itself has no alternatives
        return Column(name, name)
    if OUT_OF_FIVE.search(name) and _SPELLINGS["iadl"].fullmatch(name_key(OUT_OF_FIVE.sub("", name))):
        return Column(name, "iadl_of_5")
    # A user's own marker takes the place of the variable of its id, and goes by that id alone.
    known = [variable for variable, pattern in _SPELLINGS.items() if variable not in markers and pattern.fullmatch(key)]
    if fitting := [variable for variable in known if not unit or variable in LABORATORY_UNITS]:
        return Column(name, fitting[0], unit, alternatives=tuple(fitting[1:]))
    return Column(name, doubt=next((why for pattern, why in _LOOKALIKES.items() if pattern.fullmatch(key)), ""))


def corrected_column(name: str, correction: str, markers: Mapping[str, str]) -> Column:
    """It keeps its name, by which outputs cite it, and the unit in that name."""
    if correction in DATE_ORDERS:
        return Column(correction, "date")
    if correction not in (*READABLE, *SCAN_COLUMNS, *markers):
        return Column(name, doubt="it was left out by choice")
    if correction == "clinical_stage" and is_named_diagnosis(name):
        return Column(name, doubt="a diagnosis is never read as the clinician's stage; name the column clinical_stage")
    unit = CONCENTRATION.search(name)
    return Column(name, correction, unit[0] if unit and correction in (*LABORATORY_UNITS, *markers) else "")


def is_named_diagnosis(name: str) -> bool:
    return squash(name) in ("diagnosis", "diagnoses", "dx")


def is_strict(column: Column, markers: Mapping[str, str]) -> bool:
    """Whether a fault in this column refuses the report, or only leaves the value unread."""
    if column.variable is None or column.variable in markers or column.variable not in VARIABLES:
        return True
    return VARIABLES[column.variable].strict and not column.inferred


def may_be_evidence(name: str) -> bool:
    """False for a header that plainly identifies the person, administers the visit or gives the diagnosis."""
    words = re.sub(r"[\s_.,:/()-]+", " ", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name)).strip().lower()
    return bool(words) and not _NOT_EVIDENCE.search(words)


def nearest_name(name: str, markers: Mapping[str, str], cutoff: float = _SIMILAR) -> str | None:
    """The known name most like this one, if their similarity, from 0 to 1, reaches the cutoff."""
    key = name_key(tidy(name))
    names = {squash(known): known for known in (*READABLE, *markers)}
    if close := difflib.get_close_matches(key, names, n=1, cutoff=_SIMILAR):
        return names[close[0]]
    for word in re.split(r"[\W_]+", name):  # as in "MMSE at baseline"
        if (variable := name_column(word, markers).variable) not in (None, "id", *SCAN_COLUMNS):
            return variable
    return next((names[match] for match in difflib.get_close_matches(key, names, n=1, cutoff=cutoff)), None)


def name_key(name: str) -> str:
    """What the spellings are matched against."""
    return squash(CONCENTRATION.sub("", name, count=1))
