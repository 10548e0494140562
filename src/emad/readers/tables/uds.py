"""The columns and codes of the Uniform Data Set, in NACC's files and in a centre's own export."""

from emad.readers.tables.fields import Codes, Field, calendar_day, coded, number, sex_by_code, total
from emad.readers.tables.notation import parse_date

_NOT_DONE: Codes = {
    95.0: "means not done, for a physical problem",
    96.0: "means not done, for a cognitive or behavioural problem",
    97.0: "means not done, for another problem",
    98.0: "means not done, as the person declined",
}
_NOT_TIMED: Codes = {900 + float(code): reason for code, reason in _NOT_DONE.items()}  # 95 to 98 are real times
_GENOTYPES = {"1": "e3/e3", "2": "e3/e4", "3": "e2/e3", "4": "e4/e4", "5": "e2/e4", "6": "e2/e2"}
_FAQ = "BILLS+TAXES+SHOPPING+GAMES+STOVE+MEALPREP+EVENTS+PAYATTN+REMDATES+TRAVEL"
_NPI_SYMPTOMS = ("DEL", "HALL", "AGIT", "DEPD", "ANX", "ELAT", "APA", "DISN", "IRR", "MOT", "NITE", "APP")
_FINDINGS = {
    "hallucinations": "BEVHALL",
    "fluctuation": "COGFLUC",
    "rem_sleep_disorder": "BEREM",
    "gait_disorder": "MOGAIT",
    "parkinsonism": "PARKSIGN",
    "delirium": "DELIR",
}
_UNKNOWN = (-4, 8, 9)  # not on the form, not assessed, and unknown or indeterminate
_ELEVATED = coded({"0": "negative", "1": "positive"})


def _age(month: str, year: str, visit: str) -> float:
    """The UDS does not ask for the day of birth."""
    return round((parse_date(visit, None) - calendar_day(year, month, "15")).days / 365.25, 1)


def _moca(raw: str, education: str) -> float | None:
    """With the point for twelve years of school or fewer."""
    if raw in ("", "-4", "88"):
        return None
    if education in ("", "-4", "99"):
        raise ValueError("lacks the point for education, since the years of school are not known")
    return number(raw) + (number(education) <= 12 and number(raw) < 30)


def _npi_severity(*cells: str) -> float:
    """Each symptom has a cell for whether it is present and then, if it is, one for its severity."""
    severities = []
    for present, severity in zip(cells[::2], cells[1::2], strict=True):
        if present == "1" and severity in ("1", "2", "3"):
            severities.append(int(severity))
        elif present != "0":
            raise ValueError("has a symptom that was not rated, so there is no total")
    return float(sum(severities))


NPI_Q = Field("npi_q", "+".join(f"{name}+{name}SEV" for name in _NPI_SYMPTOMS), _npi_severity, skips_questions=True)


def _test(variable: str, columns: str, *missing: float) -> Field:
    return Field(variable, columns, missing=(-4, *missing), reasons=_NOT_DONE)


# NACC derives the age for its own files. A centre's export has only what the forms ask.
DATE_AND_AGE = (Field("date", "VISITDATE"), Field("age", "BIRTHMO+BIRTHYR+VISITDATE", _age))
FIELDS = (
    Field("age", "NACCAGE"),
    *(Field("sex", column, sex_by_code, (-4, 8, 9)) for column in ("NACCSEX", "SEX", "BIRTHSEX")),
    Field("education_years", "EDUC", missing=(-4, 99)),
    Field("apoe", "NACCAPOE", coded(_GENOTYPES), (-4, 9)),
    _test("mmse", "NACCMMSE", 88),
    _test("moca", "NACCMOCA", 88, 99),
    Field("moca", "MOCATOTS+EDUC", _moca, (-4, 88), skips_questions=True),
    Field("cdr", "CDRGLOB", missing=(-4, 99)),
    Field("cdr_sb", "CDRSUM", missing=(-4, 99)),
    Field("faq", _FAQ, total(3), (-4, 9), {8: "has an activity that the person never did, so there is no total"}),
    Field("ravlt_immediate", "+".join(f"REY{trial}REC" for trial in range(1, 6)), total(15), (-4, 88), _NOT_DONE),
    _test("logical_memory_delayed", "MEMUNITS"),
    _test("craft_story_delayed", "CRAFTDRE"),  # it replaced Logical Memory in UDS 3
    Field("trails_a", "TRAILA", reasons=_NOT_TIMED),
    Field("trails_b", "TRAILB", reasons=_NOT_TIMED),
    *(Field("gds15", column, missing=(-4, 88)) for column in ("NACCGDS", "GDS")),
    NPI_Q,
    *(Field(variable, column, missing=_UNKNOWN) for variable, column in _FINDINGS.items()),
    Field("amyloid_pet", "AMYLPET", _ELEVATED, _UNKNOWN),
    Field("tau_pet", "TAUPET", _ELEVATED, _UNKNOWN),
)
