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


@dataclass(frozen=True)
class Picture:
    at: Point  # its top left corner
    width: float
    height: float
    jpeg: bytes


@dataclass(frozen=True)
class Tag:
    """Centred lines of text with a white edge, to be read over a picture. `at` is on the first one's baseline."""

    at: Point
    lines: list[str]
    evidence: str  # the id of the item that it names
    bold: bool = False


Shape = Area | Line | Dot | Label | Picture | Tag


@dataclass(frozen=True)
class Chart:
    width: float
    height: float
    description: str  # for those who cannot see it
    shapes: list[Shape]


Key = list[tuple[Chart, str]]  # each swatch, with its meaning


def swatch(colour: str | None) -> Chart:
    """Without a colour, it is hatched."""
    area = box(0.5, 0.5, 15.5, 10.5, colour or "#ffffff")
    hatching = [] if colour else [Line([(x, 10.5), (x + 7, 0.5)], SOFT, 0.7) for x in (0.5, 4.5, 8.5)]
    return Chart(16, 11, "", [area, *hatching, Line([*area.points, area.points[0]], SOFT, 0.5)])


def box(left: float, top: float, right: float, bottom: float, colour: str) -> Area:
    return Area([(left, top), (right, top), (right, bottom), (left, bottom)], colour)
