"""The layout of NACC's download: its ids, and its Uniform Data Set, CSF and MRI tables.

The tables are known by their columns, since their names vary.
"""

import re
from dataclasses import replace
from functools import partial

from emad.cohorts.studies import loni
from emad.cohorts.studies.study_layout import Layout, Session, Study, identified
from emad.readers.tables import uds
from emad.readers.tables.fields import Field, calendar_day, coded

person = identified(r"NACC(\d{6})", "NACC{}".format, "NACC123456")
_ID = Field("person", "NACCID", person)


def _session(name: str) -> Session | None:
    match = re.search(r"(NACC\d{6})(.*)", name, re.IGNORECASE)
    return loni.session_of(person(match[1]), match[2]) if match else None


_UDS = (
    _ID,
    Field("visit", "NACCVNUM", lambda text: text.removesuffix(".0")),
    Field("date", "VISITYR+VISITMO+VISITDAY", calendar_day),
    Field("date", "VISITDATE"),
    Field(
        "label",
        "NACCUDSD",
        coded({"1": "CN", "3": "MCI", "4": "Dementia"}),
        reasons={2: "means impaired but not MCI, which is none of emad's stages"},
    ),
    *uds.FIELDS,
)
# The method column says ELISA or Luminex and not which kit, so no assay is recorded and the values stay unrated.
_CSF = (
    _ID,
    Field("date", "CSFLPYR+CSFLPMO+CSFLPDY", calendar_day),
    Field("csf_abeta42", "CSFABETA"),
    Field("csf_ttau", "CSFTTAU"),
    Field("csf_ptau181", "CSFPTAU"),
)
_UDS_TABLE = Layout("the UDS table", _UDS, marks="NACCID+VISITYR+VISITMO+VISITDAY", missing=(-4,))
_MRI = (_ID, Field("date", "MRIYR+MRIMO+MRIDY", calendar_day), Field("scan", "NACCMRFI"))

NACC = Study(
    "nacc",
    (
        _UDS_TABLE,
        replace(_UDS_TABLE, marks="NACCID+VISITDATE"),  # since UDS 4
        Layout("the CSF table", _CSF, marks="NACCID+CSFLPYR", row_is="sample", missing=(-4,)),
        Layout("the MRI table", _MRI, marks="NACCID+NACCMRFI+MRIYR", row_is="scan", missing=(-4,)),
    ),
    person,
    _session,
    partial(loni.loni_scans, person=person),
)
