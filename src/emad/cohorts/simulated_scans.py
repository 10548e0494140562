"""What a simulated person's scan measures. `level` is 0, 1 or 2, for CN, MCI or Dementia."""

import math
from collections.abc import Callable

from numpy.random import Generator

from emad.anatomy.norms import CortexNorms, Norms, Volumes
from emad.anatomy.rating import Doubts
from emad.catalogue import measure_and_side
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import CORTEX, LOBES, STRUCTURES, THROUGHOUT_THE_BRAIN, VOLUMES, with_totals

Draw = Callable[[str, float], float]  # an evidence id and a z-score -> mL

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


def drawn_volumes(level: int, age: float, sex: str, norms: Norms, random: Generator) -> dict[str, float]:
    """In mL, from z-scores under the norms."""
    icv = random.normal(1600 if sex == "male" else 1420, 120)
    atrophy = random.normal((0, 1.0, 1.9)[level], 0.75)

    def draw(name: str, z_score: float) -> float:
        mean, spread = norms.expected(name, min(max(age, norms.ages[0]), norms.ages[1]), sex, icv)
        return math.exp(mean + spread * z_score)

    volumes = {"icv": icv, "brain": icv * random.normal(0.93 - 0.0024 * age - 0.012 * atrophy, 0.025)}
    for structure, loading in _LOADINGS.items():
        asymmetry = random.normal(0, 1.0 if random.random() < 0.15 else 0.35)
        volumes |= _both_sides(structure, loading * atrophy + random.normal(0, 0.6), asymmetry, draw)
    if norms.cortex and random.random() < _WITH_CORTEX:
        volumes |= _lobes(level, norms.cortex, draw, random) | _without_norms(atrophy, random)
    return with_totals(volumes)


def drawn_doubts(volumes: Volumes, random: Generator) -> Doubts:
    """For most scans, none."""
    if random.random() >= _IN_DOUBT:
        return {}
    cause, one_side, both_sides = _DOUBTS[random.integers(len(_DOUBTS))]
    spared, doubts = SIDES[random.integers(2)], {}
    for name in volumes:
        measure, side = measure_and_side(name)
        if measure in both_sides or (measure in one_side and side != spared):
            doubts[name] = cause
    return doubts


def _lobes(level: int, cortex: CortexNorms, draw: Draw, random: Generator) -> dict[str, float]:
    """Some people have a pattern of atrophy, and in a third of those it takes one hemisphere alone."""
    atrophied = _PATTERNS[random.integers(len(_PATTERNS))] if random.random() < (0.2, 0.45, 0.7)[level] else ()
    side = random.choice([-1, 1]) if random.random() < 1 / 3 else 0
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
        "evans_index": random.uniform(0.34, 0.45) if random.random() < 0.2 else random.uniform(0.22, 0.33),
    }


def _both_sides(structure: str, mean_z: float, asymmetry: float, draw: Draw) -> dict[str, float]:
    left, right = (STRUCTURES[structure].evidence_id(side) for side in SIDES)
    return {left: draw(left, mean_z + asymmetry), right: draw(right, mean_z - asymmetry)}
