"""One invented person with three visits, and short ways to get a letter's sentences and its verdict on her."""

from emad.evaluation.clinical.labelled_letters import LabelledLetter
from emad.letters.checking import check_text
from emad.letters.passages import passages

_FIRST = {
    "age": 72,
    "sex": "female",
    "education_years": 12,
    "apoe": "ε3/ε4",
    "mmse": 27,
    "moca": 24,
    "cdr": 0.5,
    "faq": 1,
}
_SECOND = {"age": 73, "mmse": 25, "moca": 21, "cdr": 0.5, "faq": 4}
_LAST = {"age": 74, "mmse": 22, "moca": 17, "ace3": 68, "cdr": 1, "faq": 12, "decline": True, "onset": "gradual"}
_LAST |= {
    "csf_assay": "elecsys2",
    "csf_abeta42": 610,
    "csf_ptau181": 41,
    "csf_ttau": 395,
    "mta_left": 3,
    "mta_right": 1,
}
_SCAN = {"hippocampus_left": (2.61, 2), "hippocampus_right": (3.02, 18)}
VISITS = [
    {"date": "2022-06-14", "values": _FIRST},
    {"date": "2023-03-20", "values": _SECOND},
    {"date": "2024-03-01", "values": _LAST, "scan": _SCAN},
]
CASE = LabelledLetter(visits=VISITS, letter="", sentences=()).assessment
_GRAVEST_FIRST = ("contradicted", "unverifiable", "supported", "not_checked")


def verdict(text, case=CASE):
    """The gravest verdict on any sentence of the text."""
    return min((each.verdict for each in check_text(text, case).sentences), key=_GRAVEST_FIRST.index)


def sentences(text):
    return [passage.text for passage in passages(text) if not passage.is_title]
