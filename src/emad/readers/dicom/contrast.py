"""What a header says of a series: modality, weighting, body part, contrast agent and distortion correction.

Names count only where tags cannot tell.
"""

import re
from dataclasses import dataclass
from typing import Literal

from emad.core.scan import DistortionCorrection
from emad.readers.dicom.parsing import SIEMENS_XA, Tags
from emad.readers.images.distortion import correction_of

LONGEST_GRADIENT_ECHO_MS = 12  # beyond which a gradient echo is T2*-weighted
_LONGEST_SPIN_ECHO_MS = 35
_MODALITIES = {"CT": "CT", "PT": "PET", "NM": "nuclear medicine", "US": "ultrasound", "CR": "X-ray", "DX": "X-ray"}
_GE_COMPONENTS = {"1": "PHASE", "2": "REAL", "3": "IMAGINARY"}  # in (0043,102F), where 0 is the magnitude
_NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}
_COMPUTED = {"PROJECTION", "MIP", "MAX_IP", "MIN_IP", "MNIP", "MAP", "T1_MAP", "T2_MAP", "ADC", "FA", "SUB", "SCREEN"}
_COMPUTED |= {"QSM", "SWI", "FAT"}
_REFORMATTED = {"MPR", "REFORMATTED", "RESAMPLED"}
_UNINFORMATIVE = {"", "UNKNOWN", "MIXED", "OTHER"}

# English, German, French, Spanish, Portuguese, Italian, Dutch and the Scandinavian languages.
_WITHOUT = "pre|before|without|w ?o|no|non|ohne|vor|sans|avant|sin|sem|senza|zonder|utan|uten|uden"
_AGENT = (
    r"gad(o\w*|avist)?|gd|[ck]ontrast\w*|km|mdc|ce|inj\w*"
    r"|dotarem|clariscan|prohance|multihance|magnevist|omniscan|elucirem|vueway"
)
# "Pre and post" names the whole examination, so it says nothing of one series.
_BOTH = re.compile(
    rf"\b(pre (and )?post|(w|with) (and )?(w ?o|without)|(wo|without) (and )?(w|with))\b( ({_AGENT})\b)?"
)
_BEFORE = re.compile(rf"\b({_WITHOUT}) ?({_AGENT}|con|c|iv)\b( ({_AGENT})\b)*|\b(nati(v|ve|f)|unenhanced)\b|\bpre$")
_NOT_INJECTION = r"op|surg|treat|ther|tx|rt|rad|fossa|proc|shunt|dbs|biops|resec|trauma|ictal|tap|lp|stim|ant"
_AFTER = re.compile(
    rf"(\b|post|t1w?|mprage)({_AGENT})\b|\+ ?c\b|\bc ?\+|\b(t1w?|w|with) ?c\b|\bcet1"
    rf"|(\b|t1w?|mprage)post(\b(?! ({_NOT_INJECTION}))|con|c\b)"
)
_NO_AGENT = re.compile(
    rf"[^a-z]*|n ?a|n|nil|none|null|nein|keine?s?|aucun|unknown|anonym\w*|removed|({_WITHOUT}|not)\b.*"
)

_SCOUT_NAME = re.compile(r"scout|locali[sz]er|survey|\bloc\b|calibration")
# Sequences whose timing can pass for a T1's: angiograms, balanced steady state, susceptibility, nulled white matter.
_LOOKALIKE_NAME = re.compile(
    r"\b(tof|mra|inv ?[12])(\b|\d)|angio|field ?map"
    r"|ciss|fiesta|tru(e ?)?fi|ssfp|\bb ?[ft]fe\b"
    r"|qsm|\b(swi|swan)\b|[tr]2 ?star"
    r"|fgatir|\bwm ?n(ull\w*|mprage)?\b"
)
_T1_NAME = re.compile(r"t1(?!\d)|mp ?2?rage|spgr|bravo|tfe")
_PREPARED_NAME = re.compile(r"mp ?2?rage|bravo|\bir ?f?spgr|tfe|tfl|mdeft")
_SPIN_ECHO_NAME = re.compile(r"\b(space|spc|cube|vista|[tf]se)\b")
_OTHER_NAME = re.compile(r"t2(?!\d)|flair|\b(pdw?|dwi|dti|adc|bold|fmri|asl)\b")
_HEAD = re.compile(r"head|brain")
_OTHER_BODY_PART = re.compile(r"neck|\bhals\b|\bcou\b|carotid|spine|cervical|plexus|chest|heart|abdomen|liver|pelvis")

# A magnetisation-prepared gradient echo, such as MPRAGE, has the best contrast between grey and white matter.
Sequence = Literal["prepared", "gradient echo", "spin echo"]


@dataclass(frozen=True)
class Contrast:
    unusable: str | None  # why no option can have it read
    objection: str | None  # why only --series can
    t1_by: Literal["tags", "name"] | None
    sequence: Sequence
    other_body_part: bool
    derived: bool
    reformatted: bool
    gadolinium: bool
    named_pre_contrast: bool
    distortion_correction: DistortionCorrection | None


def read_contrast(tags: Tags) -> Contrast:
    kinds = image_kinds(tags)
    name = _plain_words(tags.text("SeriesDescription", "ProtocolName"))
    body_part = f"{_plain_words(tags.text('BodyPartExamined'))} {name}"
    sequence = _sequence(tags, name)
    is_t1 = _t1_by_tags(tags, kinds, sequence)
    return Contrast(
        unusable=_unusable(tags),
        objection=_objection(kinds, name, is_t1),
        t1_by="tags" if is_t1 else "name" if _T1_NAME.search(name) else None,
        sequence=sequence,
        other_body_part=bool(_OTHER_BODY_PART.search(body_part)) and not _HEAD.search(name),
        derived="DERIVED" in kinds and "UNI" not in kinds,  # an MP2RAGE's T1-weighted image is computed from two
        reformatted=bool(kinds & _REFORMATTED),
        gadolinium=_shows_gadolinium(tags, name),
        named_pre_contrast=bool(_BEFORE.search(_BOTH.sub(" ", name))),
        distortion_correction=correction_of(kinds) or correction_of(name.upper().split()),
    )


def image_kinds(tags: Tags) -> frozenset[str]:
    """The words of the image type, with those that Siemens XA and GE keep in private tags."""
    siemens = tags.private_words(0x0021, SIEMENS_XA, 0x75)
    ge = {_GE_COMPONENTS[code] for code in tags.private_words(0x0043, "GEMS_PARM_01", 0x2F) & _GE_COMPONENTS.keys()}
    return tags.words("FrameType", "ImageType") | tags.words("ComplexImageComponent") | siemens | ge


def _unusable(tags: Tags) -> str | None:
    if (modality := tags.text("Modality").upper()) != "MR":
        return _MODALITIES.get(modality, "not MRI")
    return None if tags.text("PhotometricInterpretation").startswith("MONOCHROME") else "a colour image"


def _objection(kinds: frozenset[str], name: str, is_t1: bool | None) -> str | None:
    if "LOCALIZER" in kinds or _SCOUT_NAME.search(name):
        return "a scout"
    if kinds & _COMPUTED:
        return "a projection or a computed map"
    if kinds & _NOT_MAGNITUDE:
        return "not a magnitude image"
    if is_t1 is False:
        return "not T1-weighted by its tags"
    if _LOOKALIKE_NAME.search(name) or (is_t1 is None and _OTHER_NAME.search(name) and not _T1_NAME.search(name)):
        return "not T1-weighted by its name"
    return None


def _sequence(tags: Tags, name: str) -> Sequence:
    stated = tags.words("ScanningSequence", "EchoPulseSequence")
    if stated & {"SE", "SPIN"} or (not stated and _SPIN_ECHO_NAME.search(name)):
        return "spin echo"
    names = f"{name} {_plain_words(tags.text('SequenceName', 'PulseSequenceName'))}"
    inverted = (tags.number("InversionTimes", "InversionTime") or 0) >= 300  # shorter ones suppress fat
    if inverted or "MP" in tags.words("SequenceVariant") or _PREPARED_NAME.search(names):
        return "prepared"
    return "gradient echo"


def _t1_by_tags(tags: Tags, kinds: frozenset[str], sequence: Sequence) -> bool | None:
    """None where the tags do not say."""
    flags = ("EchoPlanarPulseSequence", "TimeOfFlightContrast", "PhaseContrast", "AngioFlag")
    if "EP" in tags.words("ScanningSequence") or any(tags.text(flag) in ("Y", "YES") for flag in flags):
        return False
    if "UNI" in kinds:  # it carries the timing of one of the two images that it was computed from
        return True
    if sequence != "spin echo" and (_is_balanced(tags) or _nulls_white_matter(tags)):
        return False
    stated = tags.text("AcquisitionContrast")
    return _t1_by_timing(tags, sequence) if stated in _UNINFORMATIVE else stated == "T1"


def _is_balanced(tags: Tags) -> bool:
    """TrueFISP, CISS or FIESTA. At their repetition time, a spoiled sequence has a much smaller flip angle."""
    if re.search(r"tfi|ci3d|fiesta", tags.text("SequenceName", "PulseSequenceName").lower()):
        return True
    return 0 < (tags.number("RepetitionTime") or 0) < 15 and (tags.number("FlipAngle") or 0) >= 35


def _nulls_white_matter(tags: Tags) -> bool:
    """FGATIR. GE's IR-SPGR has as short an inversion time, but gives its repetition time as a few ms."""
    inversion = tags.number("InversionTimes", "InversionTime") or 0
    return 0 < inversion < 700 and (tags.number("RepetitionTime") or 0) >= 2000


def _t1_by_timing(tags: Tags, sequence: Sequence) -> bool | None:
    """Bounds in ms, set wide of usual protocols. A time of 0 is one that was not recorded."""
    echo, repetition = tags.number("EffectiveEchoTime", "EchoTime"), tags.number("RepetitionTime")
    inversion = tags.number("InversionTimes", "InversionTime")
    if not echo or not repetition:
        return None
    spin_echo = sequence == "spin echo"
    gradient_echo = bool(tags.words("ScanningSequence", "EchoPulseSequence") & {"GR", "GRADIENT"}) or repetition < 100
    if echo > (LONGEST_GRADIENT_ECHO_MS if gradient_echo and not spin_echo else _LONGEST_SPIN_ECHO_MS):
        return False
    if inversion and inversion >= 300:
        return inversion <= 1600
    if repetition <= 1000:
        return True
    if spin_echo or echo > LONGEST_GRADIENT_ECHO_MS:  # proton density
        return False
    return True if sequence == "prepared" else None  # an anonymiser may have dropped the inversion time


def _shows_gadolinium(tags: Tags, name: str) -> bool:
    """`name` is the series' name in `_plain_words`."""
    named_agent = not _NO_AGENT.fullmatch(_plain_words(tags.text("ContrastBolusAgent")))
    injected = tags.text("ContrastBolusAgentAdministered") == "YES" or bool(tags.number("ContrastBolusVolume"))
    return named_agent or injected or bool(_AFTER.search(_BEFORE.sub(" ", _BOTH.sub(" ", name))))


def _plain_words(text: str) -> str:
    """In lower case, with single spaces for all punctuation but the plus of "T1 +C"."""
    return re.sub(r"[^a-z0-9+]+", " ", text.lower().replace("*", " star")).strip()
