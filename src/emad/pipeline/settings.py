"""The choices that hold for every case of a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

from emad.clinical.cutoffs import Cutoffs
from emad.core.device import Device
from emad.core.errors import ClinicalError, ModelError
from emad.core.report import Framework

if TYPE_CHECKING:
    from emad.pipeline.reporter import Reporter

Place = str | PathLike[str]
Result = TypeVar("Result")


def optional_path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


@dataclass(frozen=True)
class Settings:
    criteria: Framework
    cutoffs: Cutoffs
    norms: Path | None
    model: Path | None
    device: Device

    @classmethod
    def read(
        cls,
        criteria: Framework = "nia-aa-2018",
        cutoffs: Place | None = None,
        norms: Place | None = None,
        model: Place | None = None,
        device: Device = "auto",
    ) -> "Settings":
        if criteria not in get_args(Framework):
            raise ClinicalError(
                f"There are no criteria named {criteria}. Choose from {', '.join(get_args(Framework))}."
            )
        if device not in get_args(Device):
            raise ModelError(f"There is no device named {device}. Choose from {', '.join(get_args(Device))}.")
        return cls(criteria, Cutoffs.read(optional_path(cutoffs)), optional_path(norms), optional_path(model), device)

    @property
    def marker_units(self) -> dict[str, str]:
        return {name: rule.unit for name, rule in self.cutoffs.new_markers.items()}

    @cached_property
    def reporter(self) -> "Reporter":
        # Imported here, so that bad input is refused in the second before torch has loaded.
        from emad.model.folder import ModelFolder
        from emad.pipeline.reporter import Reporter

        return Reporter(ModelFolder.open(self.model, self.device), self.cutoffs, self.criteria, self.norms)

    def without_networks(self) -> "Settings":
        """A copy that has not loaded its `reporter`, to send to another process."""
        return replace(self)

    def check_model(self) -> None:
        """Refuses a model folder or norms that cannot be used."""
        _ = self.reporter.identity

    def compute(self, work: Callable[["Reporter"], Result]) -> Result:
        """Work that fails on the GPU, as when its memory runs out, is done again on the CPU."""
        try:
            return work(self.reporter)
        except RuntimeError as error:
            from emad.model.device import uses_gpu, warn_of_gpu_failure

            if not uses_gpu(self.device):
                raise
            warn_of_gpu_failure(error)
        return work(self._on_cpu.reporter)

    @cached_property
    def _on_cpu(self) -> "Settings":
        return replace(self, device="cpu")
