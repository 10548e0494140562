"""What a user may choose of how a visit is judged: the criteria, a laboratory's cut-offs, and local norms."""

from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ConfigDict

from emad.anatomy.norms import Norms
from emad.clinical.cutoffs import Cutoff, Cutoffs, own_cutoffs
from emad.core.errors import ClinicalError
from emad.core.files import StrPath
from emad.core.report import Framework


class Choices(BaseModel):
    """None is no choice, which leaves an earlier one or else emad's default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    criteria: Framework | None = None
    cutoffs: tuple[Cutoff, ...] | None = None
    norms: Norms | None = None

    @classmethod
    def read(
        cls, criteria: Framework | None = None, cutoffs: StrPath | None = None, norms: StrPath | None = None
    ) -> "Choices":
        if criteria not in (None, *get_args(Framework)):
            known = ", ".join(get_args(Framework))
            raise ClinicalError(f"There are no criteria named {criteria}. Choose from {known}.")
        return cls(
            criteria=criteria,
            cutoffs=None if cutoffs is None else own_cutoffs(Path(cutoffs)),
            norms=None if norms is None else Norms.read(Path(norms)),
        )

    def over(self, earlier: "Choices") -> "Choices":
        return earlier.model_copy(update={name: chosen for name, chosen in self if chosen is not None})

    @property
    def framework(self) -> Framework:
        return self.criteria or "nia-aa-2018"

    @property
    def all_cutoffs(self) -> Cutoffs:
        return Cutoffs.with_defaults(self.cutoffs or ())

    @property
    def marker_units(self) -> dict[str, str]:
        """Of the markers that the cut-offs add."""
        return {rule.id: rule.unit for rule in self.cutoffs or () if rule.name}


DEFAULTS = Choices()
