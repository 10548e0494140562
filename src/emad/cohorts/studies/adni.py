"""The layouts of the ADNI and AIBL downloads: their tables, columns, codes and ids.

ADNI's tables go by their old and new names, with ADNIMERGE for what they leave open. AIBL's are of like form.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from emad.cohorts.studies import loni
from emad.cohorts.studies.study_layout import Layout, Session, Study, identified
from emad.readers.tables.fields import Field, RowRefused, coded, each_of, number, sex_by_code, total

adni_person = identified(r"(?:\d{3}_?S_?)?" + loni.RID, loni.rid_in("adni"), "2 or 011_S_0002")
aibl_person = identified(loni.RID, loni.rid_in("aibl"), "12")  # its RIDs are numbers that ADNI uses too
_CURRENT = coded({"1|CN|NL": "CN", "2|MCI": "MCI", "3|Dementia|AD": "Dementia"})
_CHANGE = coded({"[179]": "CN", "[248]": "MCI", "[356]": "Dementia"})
_MERGED = coded({"(.* to )?(CN|NL)": "CN", "(.* to )?MCI": "MCI", "(.* to )?Dementia": "Dementia"})
MISSING = (-1, -4, -5)


def _visit(code: str) -> str | None:
    """None for a code that is of one phase only, such as v06 or init: that row joins a visit by its date."""
    code = code.lower()
    if code == "f":
        raise RowRefused("is a failed screening")
    if match := re.fullmatch(r"m(\d+)", code):
        return loni.month_code(match[1])
    if code in ("sc", "scmri", "v01", "v02", "4_sc"):
        return "sc"
    return "bl" if code in ("bl", "v03", "4_bl") else None


def _session(name: str) -> Session | None:
    match = re.search(r"(\d{3}_?S_?\d{4,5})(.*)", name)
    return loni.session_of(adni_person(match[1]), match[2]) if match else loni.rid_session("adni", name)


def _limit(name: str) -> Callable[[str], str | None]:
    """The comment says "Abeta42>1700" or "Tau<80, PTau<8" where the value's own cell is blank or extrapolated."""
    pattern = re.compile(rf"(?<![a-z-]){name} ?([<>]) ?(\d+)", re.IGNORECASE)
    return lambda comment: match[1] + match[2] if (match := pattern.search(comment)) else None


def _median_only(batch: str) -> None:
    if batch.upper() != "MEDIAN":
        raise RowRefused("is one run of a sample, whose MEDIAN row is read")


def _passed_quality_control(flag: str) -> None:
    if flag in ("0", "-1", "-2"):
        raise RowRefused("means that the PET scan did not pass quality control")


_PERSON = each_of("person", "RID, PTID", adni_person)
_WHEN = (*each_of("visit", "VISCODE2, VISCODE", _visit), *each_of("date", "EXAMDATE, VISDATE, SCANDATE, DRAWDTE"))


def _table(name: str, *fields: Field, files: str | None = None, **options: Any) -> Layout:
    """`options` are those of `Layout`."""
    return Layout(name, (*_PERSON, *_WHEN, *fields), files or name, missing=MISSING, **options)


def _people(name: str, *fields: Field) -> Layout:
    return Layout(name, (*_PERSON, *fields), name, row_is="person", missing=MISSING)


_samples = partial(_table, row_is="sample")
_TAU = (Field("csf_ttau", "TAU"), Field("csf_ptau181", "PTAU"))
_CSF = (Field("csf_abeta42", "ABETA"), *_TAU)
_LAYOUTS = (
    _table(
        "DXSUM",
        *each_of("label", "DIAGNOSIS, DXCURREN", _CURRENT),
        Field("label", "DXCHANGE", _CHANGE),
        files="DXSUM(_PDXCONV)?(_ADNIALL)?",
    ),
    _table("MMSE", Field("mmse", "MMSCORE")),
    _table("MOCA", Field("moca", "MOCA")),
    _table(
        "CDR",
        Field("cdr", "CDGLOBAL"),
        Field("cdr_sb", "CDRSB"),
        Field("cdr_sb", "CDMEMORY+CDORIENT+CDJUDGE+CDCOMMUN+CDHOME+CDCARE", total(3)),
    ),
    _table("FAQ", Field("faq", "FAQTOTAL")),
    _table("GDSCALE", Field("gds15", "GDTOTAL")),
    _table("NPIQ", Field("npi_q", "NPISCORE")),
    _table("ADAS", Field("adas13", "TOTAL13"), files="ADAS(_ADNIGO23?)?"),
    _table("ADASSCORES", Field("adas13", "TOTALMOD")),
    _table(
        "NEUROBAT",
        Field("ravlt_immediate", "AVTOT1+AVTOT2+AVTOT3+AVTOT4+AVTOT5", total(15)),
        Field("logical_memory_delayed", "LDELTOTAL"),
        Field("trails_a", "TRAASCOR"),
        Field("trails_b", "TRABSCOR"),
    ),
    _samples(
        "UPENNBIOMK_ROCHE_ELECSYS",
        Field("csf_abeta42", "COMMENT", _limit("abeta(?:42)?")),
        Field("csf_ttau", "COMMENT", _limit("t?-?tau")),
        Field("csf_ptau181", "COMMENT", _limit("p-?tau")),
        Field("csf_abeta42", "ABETA42"),
        Field("csf_abeta40", "ABETA40"),
        *_TAU,
        assay="elecsys1",
    ),
    _samples("UPENNBIOMK9", *_CSF, assay="elecsys1"),
    _table(
        "ADNIMERGE",
        Field("label", "DX", _MERGED),  # DX_bl is the group at entry
        Field("age", "AGE+Years_bl", lambda entry, years: round(number(entry) + number(years), 1)),
        Field("sex", "PTGENDER", sex_by_code),
        Field("education_years", "PTEDUCAT"),
        Field("mmse", "MMSE"),
        Field("moca", "MOCA"),
        Field("cdr_sb", "CDRSB"),
        Field("faq", "FAQ"),
        Field("adas13", "ADAS13"),
        Field("ravlt_immediate", "RAVLT_immediate"),
        Field("logical_memory_delayed", "LDELTOTAL"),
        Field("trails_b", "TRABSCOR"),
        *_CSF,
        assay="elecsys1",
    ),
    # The same names as Elecsys, on a scale about five times lower.
    _samples("UPENNBIOMK_MASTER", Field("keep", "BATCH", _median_only), *_CSF, assay="alzbio3"),
    _samples(
        "UPENN_PLASMA_FUJIREBIO_QUANTERIX",
        Field("plasma_ptau217", "pT217_F"),
        Field("plasma_abeta42", "AB42_F"),
        Field("plasma_ptau217_abeta42", "pT217_AB42_F"),
        Field("plasma_nfl", "NfL_Q"),
        assay="lumipulse",
        not_read={"NfL_F": "it is NfL by Lumipulse, and the cut-offs are for Simoa, which NfL_Q holds"},
    ),
    _samples(
        "UCBERKELEY_AMY_6MM",
        Field("keep", "qc_flag", _passed_quality_control, missing=()),
        Field("amyloid_pet_centiloid", "CENTILOIDS", missing=()),  # -4 is a value
    ),
    _people(
        "PTDEMOG",
        Field("sex", "PTGENDER", sex_by_code),
        Field("education_years", "PTEDUCAT"),
        Field("birth", "PTDOBMM+PTDOBYY", lambda month, year: loni.birth(f"{month}/{loni.birth_year(year).year}")),
        Field("birth", "PTDOB", loni.birth),
        Field("birth", "PTDOBYY", loni.birth_year),
    ),
    _people("APOERES", Field("apoe", "GENOTYPE"), Field("apoe", "APGEN1+APGEN2", loni.genotype)),
)

ADNI = Study(
    "adni",
    _LAYOUTS,
    adni_person,
    _session,
    partial(loni.loni_scans, person=identified(r"(\d{3}_S_\d+)", adni_person, "011_S_0002")),
    folded={"sc": "bl"},  # the entry MMSE and CDR are taken at screening, and the other tests at baseline
    shares_ids=True,
)

_AIBL_RID = Field("person", "RID", aibl_person)


def _aibl_table(name: str, *fields: Field) -> Layout:
    keys = (_AIBL_RID, Field("visit", "VISCODE", str.lower), Field("date", "EXAMDATE"))
    return Layout(name, (*keys, *fields), name, missing=(-4,), date_order="month first")


def _aibl_people(name: str, *fields: Field) -> Layout:
    return Layout(name, (_AIBL_RID, *fields), name, row_is="person", missing=(-4,))


AIBL = Study(
    "aibl",
    (
        _aibl_table("aibl_pdxconv", Field("label", "DXCURREN", coded({"1": "CN", "2": "MCI", "3": "Dementia"}))),
        _aibl_table("aibl_mmse", Field("mmse", "MMSCORE")),
        _aibl_table("aibl_cdr", Field("cdr", "CDGLOBAL")),
        _aibl_table("aibl_neurobat", Field("logical_memory_delayed", "LDELTOTAL")),
        _aibl_people("aibl_ptdemog", Field("sex", "PTGENDER", sex_by_code), Field("birth", "PTDOB", loni.birth)),
        _aibl_people("aibl_apoeres", Field("apoe", "APGEN1+APGEN2", loni.genotype)),
    ),
    aibl_person,
    partial(loni.rid_session, "aibl"),
    partial(loni.loni_scans, person=aibl_person),
    shares_ids=True,
)
