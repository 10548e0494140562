"""A table of measured figures."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


Cell = str | Interval


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    protocol: str = ""  # of the training run, in the paper's tables

    def markdown(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        protocol = f"Protocol: {self.protocol}\n\n" if self.protocol else ""
        return f"### {self.title}\n\n{protocol}" + "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def count_of(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}"
