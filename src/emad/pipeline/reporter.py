"""A model folder at work: it measures scans, chooses the norms that fit them, and writes reports.

It loads each network when that is first needed. The networks' libraries are imported late, so that bad input is
refused before they have loaded.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

from emad.anatomy.norms import Norms
from emad.core.checksum import checksum
from emad.core.device import Device
from emad.core.errors import ModelError
from emad.core.evidence import Finding
from emad.core.files import StrPath
from emad.core.report import History, Report
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.pipeline.choices import DEFAULTS, Choices

if TYPE_CHECKING:
    from emad.anatomy.measurement import Measurement
    from emad.anatomy.segmenters import Segmenters
    from emad.model.folder import ModelFolder
    from emad.pipeline.generator import ReportGenerator

Result = TypeVar("Result")


class MeasuredBy(BaseModel):
    """The segmenters that measured a scan, by checksum, and the norms that were shipped with them."""

    model_config = ConfigDict(frozen=True)

    segmenter: str
    cortex_segmenter: str | None
    norms: Norms | None = None

    @property
    def checksums(self) -> str:
        return self.segmenter + (self.cortex_segmenter or "")


@dataclass(frozen=True)
class Reporter:
    model: StrPath | None = None  # by default, the shipped one
    device: Device = "auto"

    def __post_init__(self) -> None:
        if self.device not in get_args(Device):
            raise ModelError(f"There is no device named {self.device}. Choose from {', '.join(get_args(Device))}.")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Another process loads the networks for itself."""
        return Reporter, (self.model, self.device)

    def measure(self, scan: Scan) -> "Measurement":
        from emad.anatomy.measure import measure

        return measure(scan, self.segmenters)

    def report(
        self,
        visit: Visit,
        measured: "Measurement | None" = None,
        history: History = (),
        findings: Sequence[Finding] = (),
        choices: Choices = DEFAULTS,
        measured_by: MeasuredBy | None = None,
    ) -> Report:
        """The checked report on a visit.

        Args:
            visit: Its clinical values.
            measured: Its scan's measurement.
            history: The person's earlier visits, the first one first.
            findings: What the report must say of how its input was read.
            choices: The criteria, cut-offs and norms.
            measured_by: For a measurement that may be of other segmenters than this model's.
        """
        from emad.pipeline.report import build_report

        by = measured_by or self.measured_by
        norms = self.norms_for(by, choices.norms) if measured else self.norms
        return self.compute(
            lambda own: build_report(visit, measured, history, findings, choices, by, norms, own.generator)
        )

    def compute(self, work: Callable[["Reporter"], Result]) -> Result:
        """Work that fails on the GPU, as when its memory runs out, is done again on the CPU."""
        try:
            return work(self)
        except RuntimeError as error:
            if "torch" not in sys.modules:  # only a network from the hub runs in it
                raise
            from emad.model.device import uses_gpu, warn_of_gpu_failure

            if not uses_gpu(self.device):
                raise
            warn_of_gpu_failure(error)
        return work(self._on_cpu)

    def check(self, choices: Choices) -> None:
        """Refuses norms that the user has just given, if they do not fit this model."""
        if choices.norms:
            self.norms_for(self.measured_by, choices.norms)

    def norms_for(self, measured_by: MeasuredBy, own: Norms | None) -> Norms:
        """The first that fit these segmenters, of a user's own, those kept with a measurement, and the model's."""
        from emad.anatomy.scaling import conversions, norms_on_scale_of

        is_current = measured_by.checksums == self.measured_by.checksums
        retired = (each.norms_before for each in conversions(self.folder) if each.before == measured_by.segmenter)
        for norms in filter(None, (own, self.norms if is_current else measured_by.norms, *retired, self.norms)):
            if fitting := norms_on_scale_of(norms, self.folder, measured_by.segmenter):
                return fitting.for_cortex_segmenter(measured_by.cortex_segmenter)
            if norms is own and is_current:
                raise ModelError("Your norms were fitted for another segmenter, whose volumes differ. Fit them again.")
        if is_current:
            raise ModelError("The model's norms were fitted for another segmenter. Run the stage `norms` again.")
        return self.norms

    @cached_property
    def folder(self) -> "ModelFolder":
        from emad.model.folder import ModelFolder

        return ModelFolder.open(None if self.model is None else Path(self.model), self.device)

    @cached_property
    def segmenters(self) -> "Segmenters":
        from emad.anatomy.segmenters import Segmenters

        return Segmenters.load(self.folder)

    @cached_property
    def generator(self) -> "ReportGenerator":
        from emad.pipeline.generator import ReportGenerator

        return ReportGenerator.load(self.folder)

    @cached_property
    def norms(self) -> Norms:
        """The model folder's own."""
        return Norms.read(self.folder.file("norms.json"))

    @cached_property
    def measured_by(self) -> MeasuredBy:
        from emad.anatomy.segmenters import CortexSegmenter, Segmenters

        segmenter, cortex = Segmenters.checksum_of(self.folder), CortexSegmenter.checksum_of(self.folder)
        return MeasuredBy(segmenter=segmenter, cortex_segmenter=cortex, norms=self.norms)

    @cached_property
    def identity(self) -> str:
        """A checksum of all that decides a report besides its record. It refuses a model that cannot be used."""
        return checksum(repr((version("emad"), self.measured_by, self.generator.checksum)).encode())

    @cached_property
    def _on_cpu(self) -> "Reporter":
        return replace(self, device="cpu")
