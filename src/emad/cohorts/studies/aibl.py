"""AIBL's data extract. Its RIDs are numbers that ADNI uses too."""

import re
from functools import partial

from emad.cohorts.studies import loni
from emad.cohorts.studies.layout import Field, Layout, Session, Study, coded, identified, sex_by_code

person = identified(loni.RID, loni.rid_in("aibl"), "12")
_RID = Field("person", "RID", person)


def _session(name: str) -> Session | None:
    match = re.fullmatch(r"(?:sub-)?(?:aibl[_-]?)?(\d{1,5})([_-].*|)", name, re.IGNORECASE)
    return None if match is None or re.match("_S_", match[2]) else loni.session_of(person(match[1]), match[2])


def _visits(name: str, *fields: Field) -> Layout:
    keys = (_RID, Field("visit", "VISCODE", str.lower), Field("date", "EXAMDATE"))
    return Layout(name, (*keys, *fields), name, missing=(-4,), date_order="month first")


def _people(name: str, *fields: Field) -> Layout:
    return Layout(name, (_RID, *fields), name, row_is="person", missing=(-4,))


AIBL = Study(
    "aibl",
    (
        _visits("aibl_pdxconv", Field("label", "DXCURREN", coded({"1": "CN", "2": "MCI", "3": "Dementia"}))),
        _visits("aibl_mmse", Field("mmse", "MMSCORE")),
        _visits("aibl_cdr", Field("cdr", "CDGLOBAL")),
        _visits("aibl_neurobat", Field("logical_memory_delayed", "LDELTOTAL")),
        _people("aibl_ptdemog", Field("sex", "PTGENDER", sex_by_code), Field("birth", "PTDOB", loni.birth)),
        _people("aibl_apoeres", Field("apoe", "APGEN1+APGEN2", loni.genotype)),
    ),
    person,
    _session,
    partial(loni.loni_scans, person=person),
)
