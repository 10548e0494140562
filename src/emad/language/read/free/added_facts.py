"""The words of a decoder's prose that add a fact of their own, such as a degree, a time, a name or a reason."""

import re
from collections.abc import Sequence

from emad.language.read.free.terms import CAUSE_FACTS, Term

# The free reader passes over words such as "severely", "repeated" and "referred", since a letter's author knows more
# than the record. A decoder does not, so of those words it may use only the ones that add no fact.
_FACTLESS_WORDS = """
    achieve add adult allele allow amount analysis appear area assay assess assessment basis best biological brief
    call came carry carried carries case cause class classified clinical come conclude conclusion confidence concerns
    consider consistent compatible current demonstrate describe diagnose diagnosis domain everyday evidence
    examination explanation fall favor favour feature find findings fit fluid follow found function gave give given
    hold held impression include indicate individual interpret keep lie life likely limit line look made make manage
    margin marker match mean measure note objective obtain opinion old paired patient pattern perform person picture
    place point present presentation probable put questionnaire range rate reach read record reflect regard relative
    report rest return reveal said sample say scale screen see seem seen show shown side sign sit stage staging stand
    stood suggest summary support suspect take taken test testing think tracer typical view year yield zone
"""
_FACTLESS = re.compile(f"(?:{'|'.join(_FACTLESS_WORDS.split())})(?:s|es|d|ed|ing|ly)?")
_FACTLESS_GROUPS = ("grammar", "results", "idiom")
# Except for these, which tell of a time, a degree, a doubt, an informant, an adjustment, a scale or other people.
_FACT_IN_THOSE_GROUPS = re.compile(
    r"after(wards)?|again|already|before|eventually|initially|once|still|subsequently|and steady|.* a delay"
    r"|just|very|well|or so|more or less|by (a|some) .*|with (ease|room to spare)|a (good|great|fair) .*"
    r"|could|may|might|must|no doubt|without (doubt|question)|family|informant|relatives|carer|caregiver|people"
    r"|.*(adjust|correct|matched|normed).*|.* scale|memory (clinic|service)|(nia aa|iwg|dsm).*"
)
# The reader also takes "abandoned" and "at floor" for impaired, "has cleared" for negative, and "ruled out" for not.
# Each says more than the evidence does, so a rating or a denial may use these words alone.
_PLAIN_WORDS = """
    a an the of on in to for as at is are was were be been has have her his its their with do does can not no non
    neither nor none without absent absence against unlikely yet normal normally abnormal abnormally abnormality
    borderline impaired impairment unimpaired deficit positive negative low high small large raised elevated reduced
    decreased increased enlarged enlargement dilated atrophy atrophic volume loss preserved intact unremarkable
    equivocal intermediate indeterminate inconclusive uncertain unclear gray grey zone within inside outside above
    below over under near close cutoff range limit limits reference expected lower upper end smaller larger higher
    symmetric symmetrical asymmetric independent independently independence dependent functionally amyloid tau
    pathology pathological done performed measured tested assessed recorded obtained available unavailable supplied
    provided rated unrated known unknown classified established determined undetermined left
"""
_PLAIN = frozenset(_PLAIN_WORDS.split())
_NAME = re.compile(r"(mr|mrs|ms|miss) \w+")  # it could only be that of someone in the training reports
# The judge checks each fact, and not that one explains another. Only the criteria's cause may be given as a reason.
_GIVES_A_REASON = re.compile(r"because( of)?|due|owing|thanks|caus(ed|es|ing)")


def adds_a_fact(term: Term, following: Sequence[Term]) -> bool:
    if _GIVES_A_REASON.fullmatch(term.text):
        return next((each.meaning for each in following if each.kind != "neutral"), None) not in CAUSE_FACTS
    if term.kind in ("quality", "negation"):
        return not _PLAIN.issuperset(term.text.replace(term.value, "").split())  # a result's own word is plain too
    if term.kind != "neutral":
        return bool(_NAME.fullmatch(term.text))
    if term.meaning in _FACTLESS_GROUPS:
        return bool(_FACT_IN_THOSE_GROUPS.fullmatch(term.text))
    return not _FACTLESS.fullmatch(term.text)
