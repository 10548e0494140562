"""Run by test_extending.py against a copy of emad whose catalogue has a thalamus. Prints what became of it, as JSON."""

import json
import sys
from pathlib import Path

import numpy as np

from emad.anatomy.measure import counted
from emad.anatomy.norms import Norms
from emad.anatomy.rating import imaging_evidence
from emad.anatomy.scaling import Scaling
from emad.anatomy.segment import LABEL_TYPE
from emad.catalogue.structures import INTRACRANIAL, SEGMENT_NUMBERS
from emad.cohorts.records import read_records
from emad.core.visit import Visit
from emad.core.volume import Volume
from emad.language.prompt import is_model_input
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.outputs.slices import Brain, picture, region_colour

stored = Path(sys.argv[1])
# A slab of 1 mL for each label.
voxels = np.repeat(np.array(INTRACRANIAL, LABEL_TYPE), 1000).reshape(-1, 10, 10)
labels = Volume(voxels, np.eye(4))
volumes = counted(labels)
without = counted(Volume(np.where(np.isin(voxels, (1010, 2010)), 0, voxels), np.eye(4)))

norms, visit = Norms.read(stored / "norms-1.json"), Visit(age=70)
evidence = {item.id: item for item in imaging_evidence(volumes, True, visit, norms)}
brain = Brain.of(Volume(np.arange(voxels.size, dtype=np.float32).reshape(voxels.shape), np.eye(4)), labels)
outlined = np.asarray(picture(brain, {1010: region_colour((1010,))}, "Axial", brain.place((1010,)), 200))
older = read_records(stored / "cohort-1.jsonl")[0]
older_scaling = Scaling(factors=dict.fromkeys(without, 1.0))

measures = ModelFolder(stored / "model-2").read("network", NetworkConfig).measures

found = {
    "volumes": volumes,
    "volumes_without": without,
    "evidence": evidence["thalamus_left"].model_dump(),
    "is_model_input": {name: is_model_input(item, measures) for name, item in evidence.items()},
    "outline_pixels": int((outlined == (1, 2, 250)).all(axis=-1).sum()),
    "segments": len({SEGMENT_NUMBERS.get(label, 0) for label in np.unique(labels.voxels).tolist()}),
    "cohort_evidence": [item.id for item in imaging_evidence(older.volumes_ml, True, visit, norms)],
    "scaled": list(older_scaling.applied(volumes)),
}
sys.stdout.write(json.dumps(found))
