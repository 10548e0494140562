"""What each number in a whole-head label map is, and how bright it may look in a T1."""

from collections.abc import Sequence

import numpy as np

from emad.catalogue.measure import Side

LABEL_COUNT = 600
CORTEX, VENTRICLE = 3, 4  # the left's, whose brightness the right's share
CSF_AROUND = 24
CSF_IN_SULCI = 599  # ours: the part of 24 that a tight skull-stripping leaves
ALVEUS = {"left": 597, "right": 598}  # ours: the white-matter sheet on top of the hippocampus

# Ours: the top 2 mm of FreeSurfer's amygdala, which run into the basal forebrain and which manual protocols leave out.
AMYGDALA_ROOF = 596
DURA = 595  # ours: the part of 24 that lines the skull, or lies between cerebrum and cerebellum
CHOROID_IN_HORN = {"left": 137, "right": 164}

# The choroid plexus (136, 163) counts with the ventricle that it lies in.
MEMBERS: dict[str, dict[Side, tuple[int, ...]]] = {
    "hippocampus": {"left": (17, 597), "right": (53, 598)},
    "amygdala": {"left": (18,), "right": (54,)},
    "temporal_horn": {"left": (5,), "right": (44,)},
    "lateral_ventricle": {"left": (4, 136), "right": (43, 163)},
}
FLUID = (4, 43, 5, 44, 14, 15, 72, 136, 137, 163, 164, CSF_AROUND, CSF_IN_SULCI)


def _is_one_of(labels: Sequence[int]) -> np.ndarray:
    """A look-up table, by label number."""
    return np.isin(np.arange(LABEL_COUNT), labels)


IS_INTRACRANIAL = _is_one_of([*range(1, 500), *ALVEUS.values(), AMYGDALA_ROOF, CSF_IN_SULCI])
IS_BRAIN = IS_INTRACRANIAL & ~_is_one_of(FLUID)
IS_WHITE = _is_one_of((2, 41))
IS_CORTEX = _is_one_of((3, 42))
IS_CEREBELLUM = _is_one_of((7, 46, 8, 47))
IS_LESION = _is_one_of((25, 57))
IS_CEREBRAL_WHITE = IS_WHITE | IS_LESION
IS_RIGHT_WHITE = _is_one_of((41, 57))
IS_VENTRICLE = _is_one_of((4, 43, 5, 44))
IS_VENTRICLE_BODY = _is_one_of(sum(MEMBERS["lateral_ventricle"].values(), ()))
IS_DEEP_GREY = _is_one_of((10, 49, 11, 50, 12, 51, 13, 52, 26, 58))
IS_MEASURED_GREY = IS_CORTEX | _is_one_of((17, 53, 18, 54, *ALVEUS.values()))
IS_CISTERN = _is_one_of((CSF_AROUND, CSF_IN_SULCI))
_ENHANCING = ((136, 137, 163, 164), (502,), (509,), (514,))  # choroid plexus, arteries, mucosa, veins

# Brightness as a range on a scale where CSF is -1, cortex 0 and white matter 1.
_INSIDE: dict[tuple[int, ...], tuple[float, float]] = {
    (2, 41): (1, 1),
    (3, 42): (-0.1, 0.1),
    (7, 46): (0.8, 1.2),
    (8, 47): (-0.1, 0.4),
    (10, 49): (0.4, 1.0),
    (11, 50, 26, 58): (0.1, 0.55),
    (12, 51): (0.35, 0.85),
    (13, 52): (0.75, 1.2),
    (16, 28, 60, 85): (0.65, 1.15),
    (25, 57, 77, 30, 62): (0.0, 1.0),  # white-matter lesions and perivascular spaces
    (4, 43, 14, 15, 72): (-1, -0.9),
    (5, 44): (-1, -0.6),
    (136, 137, 163, 164): (-0.8, 0.1),
    (CSF_AROUND, CSF_IN_SULCI): (-1.1, -0.7),
}
# Brightness as a share of white matter's.
_OUTSIDE: dict[tuple[int, ...], tuple[float, float]] = {
    (502,): (0.1, 1.6),  # arteries
    (506,): (0.1, 0.4),  # eyes
    (507,): (0.4, 1.5),  # fat and muscle
    (508, 530): (0.4, 0.9),
    (509,): (0.1, 0.9),  # mucosa
    (511,): (0.3, 1.4),  # skin
    (512,): (0.7, 1.1),  # spinal cord
    (514,): (0.2, 0.9),  # veins
    (515,): (0.02, 0.35),  # compact bone
    (516,): (0.1, 1.3),  # marrow
}


def draw_brightness(random: np.random.Generator, stripped: bool, gadolinium: bool = False) -> np.ndarray:
    """A brightness for each label number, with white matter at 1."""
    grey = random.uniform(0.48, 0.78)
    fluid = grey * random.uniform(0.12, 0.55)
    level = np.zeros(LABEL_COUNT)
    for labels, limits in _INSIDE.items():
        level[list(labels)] = random.uniform(*limits)
    # Hippocampus and amygdala look alike, so that their border has to be learnt from shape.
    limbic = random.uniform(-0.05, 0.35)
    level[[17, 53]] = limbic
    level[[18, 54, AMYGDALA_ROOF]] = limbic + random.normal(0, 0.06)
    level[list(ALVEUS.values())] = limbic + random.uniform(0, 0.4)
    brightness = np.interp(level, [-2, 0, 2], [2 * fluid - grey, grey, 2 - grey]) * IS_INTRACRANIAL
    if not stripped:
        for labels, limits in _OUTSIDE.items():
            brightness[list(labels)] = random.uniform(*limits)
    elif (tightness := random.random()) < 0.7:
        brightness[[CSF_AROUND, CSF_IN_SULCI] if tightness < 0.3 else [CSF_AROUND]] = 0
    brightness = brightness.clip(0).astype(np.float32)
    return _enhanced(brightness, random) if gadolinium else brightness


def _enhanced(brightness: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """After gadolinium: blood and plexus are bright, and grey matter, with its richer supply, is nearer to white."""
    gain = random.uniform(0, 0.4) * (1 - brightness[CORTEX])
    greyness = ((1 - brightness) / (1 - brightness[CORTEX])).clip(0, 1)
    result = np.where(IS_BRAIN, brightness + gain * greyness, brightness)
    for labels in _ENHANCING:
        result[list(labels)] = random.uniform(1.0, 2.2) * (brightness[list(labels)] > 0)
    return result.astype(np.float32)


def shares(structure: str, side: Side) -> np.ndarray:
    """How much of a voxel with each label number is the structure. The horn's plexus is a sheet, and half fluid."""
    share = _is_one_of(MEMBERS[structure][side]).astype(np.float32)
    share[CHOROID_IN_HORN[side]] = 0.5 * (structure == "temporal_horn")
    return share
