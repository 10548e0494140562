"""A letter in plain text, in any usual encoding, is cut into its sentences, bullets and lines of notes."""

import pytest
from letters.patient import sentences

from emad.core.report import NOTICE
from emad.letters.files import read_text

LETTER = """\
# Memory clinic report

FINDINGS
========
Dr. Lee saw her, and approx. 3.8 cm³ of left hippocampus was measured on
MRI. Her score on the MMSE was
24. CDR was 0.5.

**Biomarkers:**
- Amyloid-negative
- p-tau 16 pg/mL, within
  normal limits
1. No atrophy
MoCA: 20
FAQ 4

## Alzheimer’s dementia
"""
SENTENCES = [
    "Dr. Lee saw her, and approx. 3.8 cm³ of left hippocampus was measured on MRI.",
    "Her score on the MMSE was 24.",
    "CDR was 0.5.",
    "Amyloid-negative",
    "p-tau 16 pg/mL, within normal limits",
    "No atrophy",
    "MoCA: 20",
    "FAQ 4",
    "Alzheimer’s dementia",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_letter_as_people_save_it(tmp_path, encoding, newline):
    path = tmp_path / "letter.txt"
    path.write_text(LETTER, encoding=encoding, newline=newline)
    assert sentences(read_text(path)) == SENTENCES


def test_emads_notice_is_no_claim():
    assert sentences(f"{NOTICE}\nMMSE 24.") == ["MMSE 24."]


def test_a_minus_sign_is_not_a_bullet():
    assert sentences("-2 Centiloids on PET.") == ["-2 Centiloids on PET."]
