"""A case: one visit's evidence and image, what each network may be shown of it, and that as the network's inputs.

It is the one path from values and volumes to those inputs, for training and for use alike.
"""

from dataclasses import dataclass, replace

import numpy as np

from emad.anatomy.norms import Norms, Volumes
from emad.anatomy.rating import Doubts, imaging_evidence
from emad.anatomy.windows import encoder_image
from emad.clinical.assessment import Assessment
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.clinical.staging import staging
from emad.core.evidence import Evidence
from emad.core.report import Framework, History
from emad.core.visit import Visit
from emad.language.prompt import (
    ESTIMATOR_INPUTS,
    clinical_line,
    distances,
    instruction,
    is_model_input,
    lines_with_statuses,
    results_in_words,
    values,
)
from emad.model.config import NetworkConfig
from emad.model.inputs import Inputs


@dataclass(frozen=True)
class Case:
    visit: Visit
    evidence: tuple[Evidence, ...]
    framework: Framework
    image: np.ndarray | None = None  # in the view that the network was trained on
    history: History = ()

    def without(self, *names: str) -> "Case":
        """Without some variables or groups of evidence. "imaging" is "volumes" and "image" together."""
        groups = {*names, "imaging"} if "volumes" in names else set(names)
        kept = tuple(item for item in self.evidence if groups.isdisjoint((item.id, item.group, *item.derived_from)))
        return replace(self, evidence=kept, image=None if {"imaging", "image"} & set(names) else self.image)

    def for_estimate(self, reads_markers: bool = False) -> "Case":
        """What the estimate may read: no volume in doubt, nor the image that it came from.

        Markers and genes speak to cause and risk, so they are withheld wherever the report can give a stage,
        unless the estimator `reads_markers`, as the paper's does.
        """
        unusable = [item.id for item in self.evidence if item.doubt or not is_model_input(item, ESTIMATOR_INPUTS)]
        if any(item.doubt for item in self.evidence):
            unusable.append("image")
        if not reads_markers and staging({item.id: item for item in self.evidence}).allowed:
            unusable += ["biomarker", "genetics", "family_history"]
        return self.without(*unusable)

    def shown(self, network: NetworkConfig) -> "Case":
        """What its decoder is shown: the same in training, in evaluation and in a report."""
        evidence = tuple(item for item in self.evidence if is_model_input(item, network.measures))
        framework = network.criteria or self.framework
        return replace(self, evidence=evidence, framework=framework, history=()).without(*network.withheld)

    def inputs(self, network: NetworkConfig) -> Inputs:
        """The decoder's prompt, and the values for the estimator's linear head."""
        image = None if self.image is None else encoder_image(self.image)
        numbers = values({item.id: item for item in self.evidence})
        if not network.reads_distances:
            return Inputs(image, lines_with_statuses(Assessment.of(self.evidence, self.framework)), "", numbers)
        shown = self.shown(network)
        text = instruction(shown.framework) + (results_in_words(shown.evidence) if network.reader == "free" else "")
        return Inputs(image, [*map(clinical_line, shown.evidence)], text, numbers, [*map(distances, shown.evidence)])


def evidence_of(
    visit: Visit,
    volumes: Volumes | None,
    sides_known: bool,
    cutoffs: Cutoffs,
    norms: Norms,
    doubts: Doubts | None = None,
) -> list[Evidence]:
    imaging = [] if volumes is None else imaging_evidence(volumes, sides_known, visit, norms, doubts)
    return [*clinical_evidence(visit, cutoffs), *imaging]
