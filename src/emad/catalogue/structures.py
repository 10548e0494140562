"""The catalogue's brain structures and other scan measures: their names, mask labels, colours and totals.

They are in the order that a report shows them.
"""

from collections.abc import Mapping

from emad.catalogue.measure import SIDES, ImagingMeasure, Noise, Side, Structure, Volumetric

_RESCANS = "emad's repeatability under rescanning and repositioning (docs/results.md)"
_BRAIN_CODE = ("12738006", "Brain")
_ANY_LOBE = "(?:bi)?(?:frontal|temporal|parietal|occipital)"


def _lobe_in_prose(adjective: str) -> tuple[str, str]:
    """As in "the frontal lobes" and "frontal and parietal atrophy", but not "frontal lobe function"."""
    return (
        f"{adjective} (?:lobes?|lobar|cort(?:ex|ices|ical))(?: volumes?)?"
        "(?! (?:(?:dys)?function|sign|symptom|syndrome|epilep|seizure|test|task|batter|feature|dement|degenerat))",
        f"{adjective}(?=(?:,| and| or| left| right| {_ANY_LOBE})* (?:lobe|lobar|cort|atrophy|volume))",
    )


# fmt: off
_STRUCTURES = (
    Structure(
        id="hippocampus", name="Hippocampus", phrase="hippocampus", plural="hippocampi", worse="low", marker="N",
        labels=(17, 53), is_brain=True, freesurfer="Hippocampus", noise=Noise(5, _RESCANS, ageing=1),
        snomed=("5366008", "Hippocampus"), colour=(255, 196, 0), colour_name="yellow",
        required=True, estimator_input=True,
        prose=("hippocamp(?:us|i|al|uses)(?: formations?)?(?: volumes?)?", "hc", "hcv", "hipp(?:o|oc)?"),
    ),
    Structure(
        id="amygdala", name="Amygdala", phrase="amygdala", plural="amygdalae", worse="low",
        labels=(18, 54), is_brain=True, freesurfer="Amygdala",
        snomed=("4958002", "Amygdala"), colour=(255, 110, 199), colour_name="pink",
        required=True, estimator_input=True,
        prose=("amygdal(?:a|ae|as|ar|oid)(?: volumes?)?",),
    ),
    Structure(
        id="temporal_horn", name="Temporal horn", phrase="temporal horn", plural="temporal horns", worse="high",
        labels=(5, 44), is_brain=False, freesurfer="Inf-Lat-Vent",
        snomed=("53118009", "Inferior Horn of Lateral Ventricle"), colour=(0, 229, 255), colour_name="cyan",
        required=True, estimator_input=True,
        prose=(
            "(?:temporal|inferior) horns?(?: of the lateral ventricles?)?", "inferior lateral ventricles?", "horns?",
        ),
    ),
    Structure(
        id="lateral_ventricle", name="Lateral ventricle", phrase="lateral ventricle", plural="lateral ventricles",
        worse="high", labels=(4, 43), is_brain=False, freesurfer="Lateral-Ventricle",
        noise=Noise(10, _RESCANS, ageing=3),
        snomed=("66720007", "Lateral Ventricle"), colour=(92, 150, 255), colour_name="blue",
        required=True, estimator_input=True,
        prose=("(?:lateral |lat )?ventric(?:les?|ular)(?: system| volumes)?",),
    ),
    Structure(
        id="frontal_cortex", name="Frontal cortex", phrase="frontal cortex", plural="frontal cortices", worse="low",
        labels=(1301, 2301), is_brain=True,
        snomed=("83251001", "Frontal lobe"), colour=(240, 100, 80), colour_name="red",
        prose=_lobe_in_prose("(?:bi)?frontal"),
    ),
    Structure(
        id="temporal_cortex", name="Temporal cortex", phrase="temporal cortex", plural="temporal cortices", worse="low",
        labels=(1305, 2305), includes=("entorhinal_cortex",), is_brain=True,
        snomed=("78277001", "Temporal lobe"), colour=(60, 200, 170), colour_name="teal",
        prose=_lobe_in_prose("(?:bi)?temporal"),
    ),
    Structure(
        id="parietal_cortex", name="Parietal cortex", phrase="parietal cortex", plural="parietal cortices", worse="low",
        labels=(1306, 2306), is_brain=True,
        snomed=("16630005", "Parietal lobe"), colour=(190, 225, 80), colour_name="lime",
        prose=_lobe_in_prose("(?:bi)?parietal"),
    ),
    Structure(
        id="occipital_cortex", name="Occipital cortex", phrase="occipital cortex", plural="occipital cortices",
        worse="low", labels=(1304, 2304), is_brain=True,
        snomed=("31065004", "Occipital lobe"), colour=(165, 105, 235), colour_name="purple",
        prose=_lobe_in_prose("(?:bi)?occipital"),
    ),
    Structure(
        id="entorhinal_cortex", name="Entorhinal cortex", phrase="entorhinal cortex", plural="entorhinal cortices",
        worse="low", normed=False, labels=(1006, 2006), is_brain=True,
        snomed=("3937002", "Entorhinal Cortex"), colour=(255, 140, 30), colour_name="orange",
        prose=("entorhinal(?: cort(?:ex|ices|ical))?(?: volumes?)?",),
    ),
    Structure(  # as T1 shows them, which is less than FLAIR does
        id="white_matter_lesions", name="White-matter lesions", phrase="the white-matter lesion volume", worse="high",
        normed=False, labels=(77,), is_brain=True,
        snomed=("68523003", "Cerebral White Matter"), colour=(255, 60, 255), colour_name="magenta",
        prose=(
            "(?:white matter (?:lesion|hypointensity)|wml|lesion) (?:volume|load|burden)",
            "volume of (?:the )?white matter (?:lesions|hypointensities)",
        ),
    ),
)

# The rest of the mask. It counts in the totals, and is not reported by itself.
_OTHER_BRAIN = Structure(  # FreeSurfer has no number for brain tissue at large; its "Cerebral-Exterior" pair stands in
    id="other_brain_tissue", name="Other brain tissue", plural="other brain tissue", labels=(1, 40), is_brain=True,
    snomed=_BRAIN_CODE, colour=(110, 220, 130),
)
_OTHER_FLUID = Structure(
    id="other_fluid", name="Other fluid", labels=(24,), is_brain=False,
    snomed=("65216001", "Cerebrospinal Fluid"), colour=(180, 150, 255),
)
SEGMENTS = (*_STRUCTURES, _OTHER_BRAIN, _OTHER_FLUID)
BRAIN = tuple(label for row in (_OTHER_BRAIN, *_STRUCTURES) if row.is_brain for label in row.labels)
INTRACRANIAL = (*BRAIN, *(label for row in SEGMENTS if not row.is_brain for label in row.labels))

_DERIVED = (
    ImagingMeasure(  # hippocampus / (hippocampus + temporal horn)
        id="hippocampal_occupancy", name="Hippocampal occupancy", phrase="hippocampal occupancy",
        plural="hippocampal occupancies", unit="%", worse="low",
        estimator_input=True,
        prose=("(?:hippocampal )?occupanc(?:y|ies)(?: (?:scores?|ratios?|index|fraction))?", "hoc"),
    ),
    ImagingMeasure(  # 200 × (left − right) / (left + right), which is abnormal in either direction
        id="hippocampal_asymmetry", name="Hippocampal asymmetry", phrase="hippocampal asymmetry", unit="%",
        estimator_input=True,
        prose=(
            "(?:left right|side to side|right left) (?:discrepancy|disparity|imbalance)",
            "(?:volume |size )?(?:difference|discrepancy|disparity) between (?:the )?(?:2 )?(?:sides|hippocampi)",
            "(?:volume |size )?(?:difference|discrepancy|disparity) between (?:the )?left and right",
            "laterality index", "(?:side to side|left right) difference",
            "(?:(?:left|right|l|r)(?: to |[ /])(?:left|right|l|r) )?(?:hippocampal )?(?:volume )?asymmetry(?: index)?",
            "(?:side to side|interhemispheric) (?:hippocampal )?(?:volume )?asymmetry(?: index)?",
        ),
    ),
    ImagingMeasure(  # the greatest width of the frontal horns, over the skull's inner width in the same axial plane
        id="evans_index", name="Evans index", phrase="the Evans index", worse="high", normed=False,
        prose=("evans?(?: (?:index|ratio))?",),
    ),
    Volumetric(
        id="brain", name="Whole brain", phrase="[whole-brain|total brain] volume", worse="low", normed=False,
        labels=BRAIN, noise=Noise(5, _RESCANS, ageing=0.5), snomed=_BRAIN_CODE,
        required=True, estimator_input=True,
        prose=(
            "(?:whole|total|global|overall) (?:brain|cerebral)(?: parenchymal?)?",
            "(?:brain|cerebral|parenchymal)(?: tissue| parenchymal?)? (?:volume|size)",
            "(?:global|generali[sz]ed|diffuse|cerebral|brain)(?= (?:cerebral |brain )?(?:atrophy|volume loss))",
            "the brain(?= (?:measures|is|has|itself))", "tbv", "wbv",
        ),
    ),
    Volumetric(
        id="icv", name="Intracranial volume", phrase="intracranial volume", normed=False,
        labels=INTRACRANIAL, snomed=("1101003", "Cranial Cavity"),
        required=True, estimator_input=True,
        prose=(
            "(?:estimated )?(?:total )?intracranial(?: (?:volume|capacity|cavity|vault|space))?", "e?t?icv", "e?tiv",
            "head size", "cranial (?:capacity|volume|vault)",
        ),
    ),
)
# fmt: on

STRUCTURES = {row.id: row for row in _STRUCTURES}
IMAGING: dict[str, ImagingMeasure] = {row.id: row for row in (*_STRUCTURES, *_DERIVED)}
VOLUMES = {row.id: row for row in IMAGING.values() if isinstance(row, Volumetric)}
FRONTOTEMPORAL = ("frontal_cortex", "temporal_cortex")
POSTERIOR = ("parietal_cortex", "occipital_cortex")
LOBES = (*FRONTOTEMPORAL, *POSTERIOR)
CORTEX = (*LOBES, "entorhinal_cortex")
THROUGHOUT_THE_BRAIN = (*CORTEX, "white_matter_lesions")  # so they share any doubt about the brain

# The label of each side.
PAIRED: dict[str, dict[Side, int]] = {
    row.id: {side: row.label(side) for side in SIDES} for row in _STRUCTURES if row.paired
}
OTHER_BRAIN: dict[Side, int] = {side: _OTHER_BRAIN.label(side) for side in SIDES}
OTHER_CSF = _OTHER_FLUID.label()


def _labels_of(structure: Structure, side: Side | None) -> tuple[int, ...]:
    """Its own label first, and then those of the structures that it includes."""
    parts = (structure, *(STRUCTURES[name] for name in structure.includes))
    return tuple(label for part in parts for label in ((part.label(side),) if side else part.labels))


# The labels of each volume, by evidence id. A paired structure's bare id is the total of both sides.
REGIONS: dict[str, tuple[int, ...]] = {
    **{row.evidence_id(side): _labels_of(row, side) for row in _STRUCTURES if row.paired for side in SIDES},
    **{row.id: _labels_of(row, None) if isinstance(row, Structure) else row.labels for row in VOLUMES.values()},
}
REQUIRED_REGIONS = tuple(
    dict.fromkeys(row.evidence_id(side) for row in VOLUMES.values() if row.required for side in (*row.sides, None))
)
# Each label's place in the mask, from 1, for the page's viewer, which has only a byte for each voxel.
SEGMENT_NUMBERS = {label: number for number, label in enumerate((n for row in SEGMENTS for n in row.labels), 1)}


def with_totals(volumes_ml: Mapping[str, float]) -> dict[str, float]:
    """With the total of each paired structure of which both sides are known."""
    sides = {name: [STRUCTURES[name].evidence_id(side) for side in SIDES] for name in PAIRED}
    known = {name: pair for name, pair in sides.items() if volumes_ml.keys() >= set(pair)}
    return {**volumes_ml, **{name: sum(volumes_ml[side] for side in pair) for name, pair in known.items()}}
