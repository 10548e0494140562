"""Drawings as plain shapes, so that the page and the PDF show the same ones. y runs downwards."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
INK, SOFT, LINE = "#17212b", "#55616f", "#d5dbe3"
STATUS_COLOURS = {"abnormal": "#b3261e", "borderline": "#8a5a00", "normal": "#1d6b43", "unrated": SOFT}


@dataclass(frozen=True)
class Area:
    points: list[Point]
    colour: str


@dataclass(frozen=True)
class Line:
    points: list[Point]
    colour: str
    width: float = 1
    dashed: bool = False


@dataclass(frozen=True)
class Dot:
    at: Point
    colour: str
    radius: float = 4.5


@dataclass(frozen=True)
class Label:
    at: Point
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"
    colour: str = SOFT


Shape = Area | Line | Dot | Label


@dataclass(frozen=True)
class Chart:
    width: float
    height: float
    description: str  # for those who cannot see it
    shapes: list[Shape]


def box(left: float, top: float, right: float, bottom: float, colour: str) -> Area:
    return Area([(left, top), (right, top), (right, bottom), (left, bottom)], colour)
