"""Put on the segmenter's scale what is on another: another tool's volumes, and an earlier segmenter's norms.

What emad measures is never rescaled.
"""

import math
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np
from pydantic import BaseModel, ConfigDict

from emad.anatomy.norms import Curve, Norms, Volumes, is_lobe, normed_scale
from emad.catalogue.structures import with_totals
from emad.model.folder import ModelFolder

_CONVERTED = ", converted from an earlier segmenter"


class Scaling(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    factors: dict[str, float]

    @classmethod
    def fit(cls, pairs: Sequence[tuple[Volumes, Volumes]]) -> "Scaling":
        """From the table's and the segmenter's volumes of the same scans. Each side has its own factor, since
        FreeSurfer does not treat the two alike."""
        tables, measured = zip(*pairs, strict=True)
        factors = {name: sum(row[name] for row in measured) / sum(row[name] for row in tables) for name in tables[0]}
        return cls(factors={name: round(factor, 4) for name, factor in factors.items()})

    def applied(self, table: Volumes) -> dict[str, float]:
        """A region that this scaling has no factor for is left out, and so is not known."""
        return with_totals({name: table[name] * self.factors[name] for name in table if name in self.factors})


class Line(BaseModel):
    """new = intercept + slope × old, on the scale of `normed_scale`."""

    intercept: float
    slope: float


class Conversion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    before: str  # the two segmenters' checksums
    after: str
    scans: int
    head_size_ratio: float
    lines: dict[str, Line]
    norms_before: Norms | None = None  # the earlier model's own, which still rate what it measured
    earlier: "Conversion | None" = None  # the one that led to `before`

    @classmethod
    def fit(cls, pairs: Sequence[tuple[Volumes, Volumes]], before: str, after: str) -> "Conversion":
        """From both segmenters' volumes of the same scans.

        Each line matches the mean and the spread. A regression would narrow the norms, and flag more healthy people.
        """
        rows = [(normed_scale(old), normed_scale(new)) for old, new in pairs]
        lines = {}
        for name in filterfalse(is_lobe, rows[0][0]):
            old, new = np.array([(first[name], second[name]) for first, second in rows]).T
            slope = new.std() / old.std()
            lines[name] = Line(intercept=round(new.mean() - slope * old.mean(), 5), slope=round(slope, 5))
        ratio = math.exp(np.mean([math.log(new["icv"] / old["icv"]) for old, new in pairs]))
        return cls(before=before, after=after, scans=len(pairs), head_size_ratio=round(ratio, 5), lines=lines)

    def applied(self, norms: Norms) -> Norms:
        """The lobes' curves are not carried over."""
        norms = norms.without_lobes()
        curves = {name: self._converted(curve, self.lines[name]) for name, curve in norms.curves.items()}
        source = norms.source.removesuffix(_CONVERTED) + _CONVERTED
        return norms.model_copy(update={"curves": curves, "segmenter": self.after, "source": source})

    def _converted(self, curve: Curve, line: Line) -> Curve:
        constant, age, sex, head_size, late_age = (line.slope * weight for weight in curve.mean)
        constant += line.intercept - head_size * math.log(self.head_size_ratio)
        return Curve(
            mean=(constant, age, sex, head_size, late_age),
            log_spread=(curve.log_spread[0] + math.log(line.slope), curve.log_spread[1]),
        )


def conversions(folder: ModelFolder) -> list[Conversion]:
    """The oldest first."""
    chain: list[Conversion] = []
    conversion = folder.read("conversion", Conversion) if (folder.path / "conversion.json").is_file() else None
    while conversion:
        chain.insert(0, conversion)
        conversion = conversion.earlier
    return chain


def norms_on_scale_of(norms: Norms, folder: ModelFolder, segmenter: str) -> Norms | None:
    """None if they were fitted for another segmenter than that of this checksum, and the folder cannot convert them."""
    for conversion in conversions(folder):
        if norms.segmenter == conversion.before != segmenter:
            norms = conversion.applied(norms)
    return norms if norms.segmenter == segmenter else None
