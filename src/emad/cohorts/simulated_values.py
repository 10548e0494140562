"""Random, plausible values for a simulated person: clinical results, brain volumes, and doubts about those volumes.

`level` is 0, 1 or 2, for CN, MCI or Dementia.
Means are round figures near those of ADNI and OASIS. Spreads are wide, some scores come from another level altogether,
and rare findings are made common, so that conflicts, flags and borderline values are frequent enough to learn.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from emad.anatomy.norms import CortexNorms, Norms, Volumes
from emad.anatomy.rating import Doubts
from emad.catalogue import measure_and_side
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import CORTEX, LOBES, STRUCTURES, THROUGHOUT_THE_BRAIN, VOLUMES, with_totals
from emad.catalogue.variables import CSF_ASSAYS, LEWY_CORE_FEATURES, VARIABLES
from emad.core.report import STAGES
from emad.core.visit import Reading

Values = dict[str, Any]
Draw = Callable[[str, float], float]  # an evidence id and a z-score -> mL

# How often it is given, its mean and spread at each level, and its range.
_TESTS = {
    "mmse": (0.7, (29, 26, 21), (1.3, 2.8, 4.5), (0, 30)),
    "moca": (0.25, (27, 23, 16), (2, 3, 5), (0, 30)),
    "ace3": (0.14, (93, 82, 64), (4, 8, 14), (0, 100)),
    "rudas": (0.08, (28, 24, 18), (2, 3, 5), (0, 30)),
    "adas13": (0.12, (9, 18, 30), (4, 6, 9), (0, 85)),
    "ravlt_immediate": (0.14, (45, 33, 22), (9, 9, 7), (0, 75)),
    "logical_memory_delayed": (0.16, (12, 5, 1), (3.5, 3.5, 2), (0, 25)),
    "craft_story_delayed": (0.08, (15, 8, 3), (4, 4, 3), (0, 25)),
    "trails_a": (0.13, (35, 50, 80), (12, 22, 35), (12, 150)),
    "trails_b": (0.13, (90, 160, 260), (40, 75, 70), (25, 300)),
}
# How often each feature of the history is present, where it was asked about.
_FEATURES = dict.fromkeys(LEWY_CORE_FEATURES, 0.3) | {
    "delirium": 0.12,
    "behaviour_change": 0.55,
    "gait_disorder": 0.6,
    "anti_amyloid_treatment": 0.25,
}
_PRESENTATIONS = {"memory": 0.4, "language": 0.2, "behaviour": 0.16, "visuospatial": 0.14, "executive": 0.1}
_PLASMA_LEVELS = {"lumipulse": 0.27, "alzpath": 0.48}  # of p-tau217 in pg/mL, near the middle of each grey zone

# How far each structure's z-score moves with one latent degree of atrophy.
_LOADINGS = {"hippocampus": -1, "amygdala": -0.8, "temporal_horn": 0.9, "lateral_ventricle": 0.5}
_WITH_CORTEX = 0.8  # volumes from another tool's table have none
# The lobes that each pattern of atrophy takes. The medial temporal pattern needs none.
_PATTERNS = (
    ("temporal_cortex",),
    ("parietal_cortex",),
    ("parietal_cortex", "occipital_cortex"),
    ("parietal_cortex", "temporal_cortex"),
    ("frontal_cortex",),
    ("frontal_cortex", "temporal_cortex"),
    ("frontal_cortex", "parietal_cortex"),
    LOBES,
)
_IN_DOUBT = 0.12
_TEMPORAL = ("hippocampus", "amygdala", "temporal_horn")
_WHOLE_BRAIN = ("brain", *THROUGHOUT_THE_BRAIN)
# Each cause of doubt, with the measures that it takes on one side, and those that it takes on both.
_DOUBTS = (
    ("motion or poor contrast", (), (*_TEMPORAL, *_WHOLE_BRAIN)),
    ("motion or poor contrast", (), ("lateral_ventricle",)),
    ("thick slices", (), (*_TEMPORAL, *_WHOLE_BRAIN)),
    ("noise", (), (*_TEMPORAL, *_WHOLE_BRAIN)),
    ("coarse voxels", (), (*_TEMPORAL, *_WHOLE_BRAIN)),
    ("a lesion or signal loss", _TEMPORAL, _WHOLE_BRAIN),
    ("a lesion or signal loss", (), _WHOLE_BRAIN),
    ("extensive white-matter lesions", (), CORTEX),
    ("missing data", (*_TEMPORAL, "lateral_ventricle"), _WHOLE_BRAIN),
    ("signal loss", (), tuple(VOLUMES)),
    ("skull-stripping that cut into the brain", (), tuple(VOLUMES)),
)


def person(age: int, sex: str, random: Generator) -> Values:
    drawn = {"age": (0.95, age), "sex": (0.8, sex), "education_years": (0.55, int(random.integers(2, 21)))}
    return _some(drawn, random)


def history(level: int, random: Generator) -> Values:
    """With mood and behaviour."""
    drawn = {
        "decline": _chance(0.85 if level else 0.3, random),
        "onset": random.choice(["gradual", "subacute", "sudden"], p=[0.8, 0.1, 0.1]).item(),
        "amnestic": _chance(0.8, random),
        "other_cause": _chance(0.15, random),
    }
    share = random.choice([0.4, 1.0])
    told = _some({name: (share, value) for name, value in drawn.items()}, random)
    if _chance(0.3, random) or not told:
        told["family_history"] = _chance(0.4, random)
    if _chance(0.25, random):
        told["presentation"] = random.choice(list(_PRESENTATIONS), p=list(_PRESENTATIONS.values())).item()
        if "amnestic" in told and _chance(0.85, random):  # the two seldom disagree
            told["amnestic"] = told["presentation"] == "memory"
    if _chance(0.1, random):
        told["clinical_stage"] = STAGES[_sometimes_another(level, random)]
    asked = random.choice([0, 0.3, 0.8], p=[0.4, 0.35, 0.25])
    features = {name: (asked, _chance(present, random)) for name, present in _FEATURES.items()}
    mood = {"gds15": (0.3, _score(4, 4, 0, 15, random)), "npi_q": (0.15, _score(2 + 3 * level, 4, 0, 36, random))}
    return told | _some(features | mood, random)


def tests(level: int, random: Generator) -> Values:
    level = _sometimes_another(level, random)
    battery = 4 if _chance(0.08, random) else 1  # some people have a full battery, so each test is likelier
    scores = {
        name: _score(means[level], spreads[level], *limits, random)
        for name, (share, means, spreads, limits) in _TESTS.items()
        if name == "mmse" or _chance(battery * share, random)
    }
    if len(scores) > 1 and not _chance(_TESTS["mmse"][0], random):
        del scores["mmse"]
    return scores


def rating(level: int, random: Generator) -> Values:
    cdr = float(random.choice(([0], [0.5], [0.5, 1, 1, 1, 1, 2, 3])[level]))
    boxes = ([0, 0, 0, 0, 0.5], np.arange(0.5, 4.5, 0.5), [*np.arange(4.5, 16.5, 0.5), *np.arange(3, 8, 0.5), 17, 18])
    both = {"cdr": cdr, "cdr_sb": float(random.choice(boxes[_sometimes_another(level, random)]))}
    return {name: both[name] for name in (["cdr"], ["cdr"], ["cdr", "cdr_sb"], ["cdr_sb"])[random.integers(4)]}


def daily_function(level: int, random: Generator) -> Values:
    level = _sometimes_another(level, random)
    faq = _score((0.5, 3.5, 13)[level], (2, 3, 6)[level], 0, 30, random)
    drawn = {
        "faq": (0.55, faq),
        "iadl": (0.3, _score((8, 7.5, 3.5)[level], (0.5, 1, 2)[level], 0, 8, random)),
        "independent": (0.3, _chance((0.95, 0.85, 0.15)[level], random)),
    }
    if _chance(0.25, random):  # the five-item form in place of the full one
        drawn["iadl_of_5"] = (drawn.pop("iadl")[0], _score((5, 4.6, 2)[level], (0.4, 0.8, 1.3)[level], 0, 5, random))
    return _some(drawn, random) or {"faq": faq}


def apoe(amyloid: bool, random: Generator) -> Values:
    alleles = random.choice([2, 3, 4], 2, p=[0.08, 0.52, 0.4] if amyloid else [0.15, 0.7, 0.15])
    return {"apoe": "/".join(f"ε{allele}" for allele in sorted(alleles))}


def csf(level: int, amyloid: bool, random: Generator) -> Values:
    assay = random.choice(CSF_ASSAYS).item()
    # Log shifts from the assay's cut-offs. The two taus share theirs.
    tau = (0.35 if _chance(0.4 + 0.15 * level if amyloid else 0.22, random) else -0.35) + random.normal(0, 0.15)
    shifts = np.array([-0.35 if amyloid else 0.4, tau, tau]) + random.normal(0, [0.28, 0.15, 0.25])
    levels = [VARIABLES[name].assay_levels[assay] for name in ("csf_abeta42", "csf_ptau181", "csf_ttau")]
    abeta, ptau, ttau = (np.array(levels) * np.exp(shifts)).tolist()
    if _chance(0.04, random):  # as in prion disease
        ttau = random.uniform(2000, 9000)
    ratio = (0.045 if amyloid else 0.085) * np.exp(random.normal(0, 0.2))
    censored = assay == "elecsys1" and abeta > 1700
    drawn = {
        "csf_abeta42": (0.94, Reading(value=1700, bound=">") if censored else Reading(value=round(abeta))),
        "csf_abeta40": (0.3, Reading(value=round(float(np.clip(abeta / ratio, 600, 50000))))),
        "csf_abeta42_40": (0.08, Reading(value=round(float(ratio), 3))),
        "csf_ptau181": (0.82, Reading(value=round(ptau, 1))),
        "csf_ttau": (0.75, Reading(value=round(ttau))),
        "csf_nfl": (0.12, _level(800 + 400 * level, 0.5, 0, random)),
        "csf_assay": (0.85, assay),
    }
    reading = {"csf_amyloid": _laboratory_reading(amyloid, random)}
    if _chance(0.05, random):  # a letter often gives the reading without the numbers
        return reading
    return _some(drawn, random) | (reading if _chance(0.1, random) else {})


def pet(level: int, amyloid: bool, random: Generator) -> Values:
    """With the DaT scan."""
    positive = amyloid != _chance(0.2, random)  # one scan in five disagrees with the fluids
    centiloids = _score(70, 35, -30, 200, random) if positive else _score(2, 12, -30, 200, random)
    patterns = ["temporoparietal", "frontotemporal", "frontotemporal", "occipital", "other"]
    drawn = {
        "amyloid_pet_centiloid": (0.45, centiloids),
        "amyloid_pet": (0.3, "positive" if positive != _chance(0.1, random) else "negative"),
        "tau_pet": (0.2, "positive" if _chance(0.6 if amyloid else 0.15, random) else "negative"),
        "fdg_pet": (0.3, random.choice(patterns).item() if _chance(0.3 + 0.25 * level, random) else "normal"),
        "dat_scan": (0.2, "abnormal" if _chance(0.5, random) else "normal"),
    }
    return _some(drawn, random) or {"amyloid_pet_centiloid": centiloids}


def plasma(level: int, amyloid: bool, random: Generator) -> Values:
    assay = "lumipulse" if _chance(0.7, random) else "alzpath"
    ptau = _level(_PLASMA_LEVELS[assay] * (2 if amyloid else 0.6), 0.4, 2, random)
    drawn = {
        "plasma_ptau217": (0.85, ptau),
        "plasma_abeta42": (0.25, _level(45, 0.2, 1, random)),
        "plasma_nfl": (0.3, _level(20 + 10 * level, 0.5, 1, random)),
    }
    results = _some(drawn, random) or {"plasma_ptau217": ptau}
    if _chance(0.12, random):
        results, assay = {"plasma_nfl": drawn["plasma_nfl"][1]}, "simoa"
    if _chance(0.18, random):
        results = {"plasma_amyloid": _laboratory_reading(amyloid, random)} | (results if _chance(0.5, random) else {})
    beside = {"plasma_assay": (0.85, assay), "egfr": (0.35, _level(66, 0.25, 0, random))}
    return results | _some(beside, random)


def radiology(level: int, random: Generator) -> Values:
    """A radiologist's ratings."""
    mta, has_mta = random.normal(0.8 + 0.8 * level, 0.7), _chance(0.8, random)
    drawn = {
        "mta_left": (0.96 * has_mta, _score(mta, 0.4, 0, 4, random)),
        "mta_right": (0.96 * has_mta, _score(mta, 0.4, 0, 4, random)),
        "fazekas": (0.65, int(random.integers(4))),
        "microbleeds": (0.3, int(random.poisson(8 if _chance(0.3, random) else 1.5))),
    }
    return _some(drawn, random)


def _laboratory_reading(amyloid: bool, random: Generator) -> str:
    if _chance(0.15, random):
        return "borderline"
    return "positive" if amyloid != _chance(0.12, random) else "negative"


def drawn_volumes(level: int, age: float, sex: str, norms: Norms, random: Generator) -> dict[str, float]:
    """In mL, from z-scores under the norms."""
    icv = random.normal(1600 if sex == "male" else 1420, 120)
    atrophy = random.normal((0, 1.0, 1.9)[level], 0.75)

    def draw(name: str, z_score: float) -> float:
        mean, spread = norms.expected(name, min(max(age, norms.ages[0]), norms.ages[1]), sex, icv)
        return math.exp(mean + spread * z_score)

    volumes = {"icv": icv, "brain": icv * random.normal(0.93 - 0.0024 * age - 0.012 * atrophy, 0.025)}
    for structure, loading in _LOADINGS.items():
        asymmetry = random.normal(0, 1.0 if _chance(0.15, random) else 0.35)
        volumes |= _both_sides(structure, loading * atrophy + random.normal(0, 0.6), asymmetry, draw)
    if norms.cortex and _chance(_WITH_CORTEX, random):
        volumes |= _lobes(level, norms.cortex, draw, random) | _without_norms(atrophy, random)
    return with_totals(volumes)


def drawn_doubts(volumes: Volumes, random: Generator) -> Doubts:
    """For most scans, none."""
    if not _chance(_IN_DOUBT, random):
        return {}
    cause, one_side, both_sides = _DOUBTS[random.integers(len(_DOUBTS))]
    spared = SIDES[random.integers(2)]
    doubts = {}
    for name in volumes:
        measure, side = measure_and_side(name)
        if measure in both_sides or (measure in one_side and side != spared):
            doubts[name] = cause
    return doubts


def _lobes(level: int, cortex: CortexNorms, draw: Draw, random: Generator) -> dict[str, float]:
    """Some people have a pattern of atrophy, and in a third of those it takes one hemisphere alone."""
    atrophied = _PATTERNS[random.integers(len(_PATTERNS))] if _chance((0.2, 0.45, 0.7)[level], random) else ()
    side = random.choice([-1, 1]) if _chance(1 / 3, random) else 0
    volumes: dict[str, float] = {}
    for lobe in LOBES:
        loss = random.uniform(2.2, 5.5) if lobe in atrophied else 0
        mean_z, asymmetry = (-loss / 2, side * loss / 2) if side else (-loss, 0)
        volumes |= _both_sides(lobe, mean_z + random.normal(0, 0.8), asymmetry + random.normal(0, 0.5), draw)
    # A loss in every lobe shows only beyond what a scanner could cause.
    factor = math.exp(-2 * cortex.level_spread) if atrophied == LOBES and not side else 1
    return {name: factor * ml for name, ml in volumes.items()}


def _without_norms(atrophy: float, random: Generator) -> dict[str, float]:
    """What else comes with the lobes. Heavy lesions and a high Evans index are far commoner here than in life."""
    entorhinal = STRUCTURES["entorhinal_cortex"]
    return {
        **{entorhinal.evidence_id(side): 2 * math.exp(random.normal(-0.1 * atrophy, 0.12)) for side in SIDES},
        "white_matter_lesions": math.exp(random.normal(1.2, 1.2)),
        "evans_index": random.uniform(0.34, 0.45) if _chance(0.2, random) else random.uniform(0.22, 0.33),
    }


def _both_sides(structure: str, mean_z: float, asymmetry: float, draw: Draw) -> dict[str, float]:
    left, right = (STRUCTURES[structure].evidence_id(side) for side in SIDES)
    return {left: draw(left, mean_z + asymmetry), right: draw(right, mean_z - asymmetry)}


def _some(drawn: Mapping[str, tuple[float, Any]], random: Generator) -> Values:
    """Each value comes with the share of people for whom it is known."""
    return {name: value for name, (share, value) in drawn.items() if _chance(share, random)}


def _chance(share: float, random: Generator) -> bool:
    return bool(random.random() < share)


def _score(mean: float, spread: float, least: int, most: int, random: Generator) -> int:
    return round(min(max(random.normal(mean, spread), least), most))


def _level(median: float, log_spread: float, decimals: int, random: Generator) -> Reading:
    """Within three spreads of the median, so that it is never beyond what a laboratory could report."""
    return Reading(value=round(median * float(np.exp(log_spread * np.clip(random.normal(), -3, 3))), decimals))


def _sometimes_another(level: int, random: Generator) -> int:
    return int(random.integers(3)) if _chance(0.12, random) else level
