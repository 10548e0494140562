"""The one path from values and volumes to the network's inputs, for training and for use alike."""

from dataclasses import dataclass, replace

import numpy as np

from emad.anatomy.norms import Norms, Volumes
from emad.anatomy.rating import imaging_evidence
from emad.anatomy.views import encoder_image
from emad.clinical.assessment import Assessment
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.core.evidence import Evidence
from emad.core.report import Framework
from emad.core.visit import Visit
from emad.model.inputs import Inputs
from emad.narrative.prompt import clinical_lines, instruction


@dataclass(frozen=True)
class Case:
    visit: Visit
    evidence: tuple[Evidence, ...]
    framework: Framework
    slab: np.ndarray | None = None

    def without_biology(self) -> "Case":
        """What the stage is estimated from. Fluid and PET markers and genes speak to cause and risk, never to stage."""
        kept = (item for item in self.evidence if item.group not in ("biomarker", "genetics"))
        return replace(self, evidence=tuple(item for item in kept if item.id != "family_history"))

    def inputs(self, age_is_trained: bool) -> Inputs:
        lines = clinical_lines(Assessment.of(self.evidence, self.framework, None), age_is_trained)
        return Inputs(None if self.slab is None else encoder_image(self.slab), lines, instruction(self.framework))


def evidence_of(
    visit: Visit, volumes: Volumes | None, sides_known: bool, cutoffs: Cutoffs, norms: Norms
) -> list[Evidence]:
    imaging = [] if volumes is None else imaging_evidence(volumes, sides_known, visit, norms)
    return [*clinical_evidence(visit, cutoffs), *imaging]
