"""A decoder's free prose: the evidence that it copies its numbers from, and the reader that checks what it wrote."""

import re
from dataclasses import replace

from emad.clinical.assessment import Assessment
from emad.core.evidence import Evidence, Items
from emad.core.report import ReaderName
from emad.language.claims import Reader, Reading
from emad.language.closed.reader import read_closed
from emad.language.free.mentions import bound
from emad.language.free.phrases import phrases
from emad.language.free.reader import own_names, read_whole, reading_of
from emad.language.free.spelling import spelled
from emad.language.free.terms import Term, terms

# The free reader passes over words such as "severely", "repeated" and "referred", since a letter's author knows more
# than the record. A decoder does not, so of those words it may use only the ones that add no fact.
_FACTLESS_WORDS = """
    achieve add adult allele allow amount analysis appear area assay assess assessment basis best biological brief
    call came carry carried carries case cause class classified clinical come concern conclude conclusion confidence
    confirm consider consistent compatible current demonstrate describe diagnose diagnosis domain everyday evidence
    examination explanation fall favor favour feature find findings fit fluid follow found function gave give given
    hold held impression include indicate individual interpret keep lie life likely limit line look made make
    manage margin marker match mean measure need note objective obtain opinion old paired patient pattern perform
    person picture place point present presentation probable put questionnaire range rate reach read record reflect
    regard relative report rest return reveal said sample say scale screen see seem seen show shown side sign sit
    stage staging stand stood suggest summary support suspect take taken test testing think tracer typical view working
    year yield zone
"""
_FACTLESS = re.compile(f"(?:{'|'.join(_FACTLESS_WORDS.split())})(?:s|es|d|ed|ing|ly)?")
_FACTLESS_GROUPS = ("grammar", "results", "idiom")
# Except for these, which tell of a time, a degree, an informant or an adjustment.
_FACT_IN_THOSE_GROUPS = re.compile(
    r"after(wards)?|again|already|before|eventually|initially|still|subsequently|and steady|very|by (a|some) .*"
    r"|with (ease|room to spare)|a (good|great|fair) .*|family|informant|relatives|carer|caregiver"
    r"|.*(adjust|correct|matched|normed).*"
)


def read_prose(sentence: str, items: Items) -> Reading:
    """The free reader, as it reads a decoder's sentence: a word that adds a fact of its own is left unread."""
    if whole := read_whole(sentence, items):
        return whole
    found = list(terms(spelled(sentence), own_names(items)))
    reading = reading_of(bound(phrases(found)))
    added = [f'nothing in the evidence bears out "{term.text}"' for term in found if _adds_a_fact(term)]
    return replace(reading, unread=(*reading.unread, *added))


READERS: dict[ReaderName, Reader] = {"closed": read_closed, "free": read_prose}


def results_in_words(case: Assessment) -> str:
    """The evidence as text for the prompt. Prose has ordinary numbers, and a fused vector cannot carry their digits."""
    lines = [_in_words(item) for item in case.items.values()]
    markers = [f"{group} {status}" for group, status in case.biomarkers if status != "unknown"]
    return "".join(f"{line}\n" for line in [*lines, *markers])


def _adds_a_fact(term: Term) -> bool:
    if term.kind != "neutral":
        return False
    if term.meaning in _FACTLESS_GROUPS:
        return bool(_FACT_IN_THOSE_GROUPS.fullmatch(term.text))
    return not _FACTLESS.fullmatch(term.text)


def _in_words(item: Evidence) -> str:
    value = item.value if isinstance(item.value, str) else f"{item.bound or ''}{item.value:.10g}"
    status = "" if item.status == "unrated" else item.status
    return " ".join(filter(None, [item.name, value, item.percentile_text, status]))
