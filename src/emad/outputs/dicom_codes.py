"""The codes by which the DICOM files name what emad measures."""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from emad.catalogue.measure import Structure, Volumetric
from emad.catalogue.structures import LOBES
from emad.core.report import AtrophyPattern

OWN_SCHEME = "99EMAD"  # for what DICOM's own tables lack. A scheme that begins with 99 is private
ATROPHY_PATTERN = Code("atrophy_pattern", OWN_SCHEME, "Pattern of atrophy")
EVANS_INDEX = Code("evans_index", OWN_SCHEME, "Evans index")
SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
_LESIONS = "white_matter_lesions"


def site(measure: Volumetric) -> Code:
    number, meaning = measure.snomed
    return Code(number, "SCT", meaning)


def tissue(measure: Volumetric) -> Code | None:
    """What was measured, where that is only a part of the site: a lobe's cortex is not the whole lobe."""
    if measure.id in LOBES:
        return codes.SCT.CerebralCortex
    if measure.id == _LESIONS:
        return codes.DCM.WhiteMatterT1Hypointensity
    return None


def category(structure: Structure) -> Code:
    if structure.id == _LESIONS:
        return codes.SCT.MorphologicallyAbnormalStructure
    if structure.paired or structure.is_brain:
        return codes.SCT.AnatomicalStructure
    return codes.SCT.BodySubstance


def pattern(found: AtrophyPattern) -> Code:
    value = f"{found.id}_{found.side}" if found.side else found.id
    return Code(value, OWN_SCHEME, found.name.capitalize())
