"""The two imaging measures that are rated by published cut-offs, and not by emad's norms."""

from bisect import bisect
from dataclasses import dataclass
from statistics import mean

# Brix's limits, for ages under 70, 70 to 74, 75 to 79, and 80 or over. They were set on people aged 65 to 84.
_EVANS_AGES = (70, 75, 80)
_EVANS_LIMITS = {"male": (0.34, 0.36, 0.37, 0.37), "female": (0.32, 0.33, 0.34, 0.36)}
_USUAL_EVANS_LIMIT = 0.3  # which 29% of healthy older people pass
# Fazekas 3 begins at 17.1 mL on FLAIR (Joo). T1 shows 0.65 of FLAIR's volume, and Fazekas 2 begins there at 0.321% of
# the head (Cedres), which is 4.8 mL in a head of 1500 mL.
_FAZEKAS_3_ML, _FAZEKAS_2_ML = 11, 5


@dataclass(frozen=True)
class ImagingCutoff:
    """A value above the first limit is abnormal, and above the second, borderline."""

    limits: tuple[float, float]
    rule: str
    source: str


def imaging_cutoff(measure: str, age: float, sex: str | None) -> ImagingCutoff | None:
    if measure == "white_matter_lesions":
        rule = f"abnormal above {_FAZEKAS_3_ML} mL (about Fazekas 3), borderline above {_FAZEKAS_2_ML} mL (Fazekas 2)"
        return ImagingCutoff((_FAZEKAS_3_ML, _FAZEKAS_2_ML), rule, "after Joo 2022 and Cedres 2020")
    if measure == "evans_index":
        band = bisect(_EVANS_AGES, age)
        limit = round(mean(limits[band] for name, limits in _EVANS_LIMITS.items() if sex in (name, None)), 3)
        rule = f"abnormal above {limit:g} for this age and sex, borderline above {_USUAL_EVANS_LIMIT:g}"
        return ImagingCutoff((limit, _USUAL_EVANS_LIMIT), rule, "Brix 2017")
    return None
