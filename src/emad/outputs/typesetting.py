"""Text, tables and charts as reportlab's flowables, and these laid out on one or two A4 pages."""

import io
import math
from collections.abc import Callable, Sequence
from functools import partial
from xml.sax.saxutils import escape

import font_source_sans_pro as fonts
from PIL import Image
from reportlab.graphics import shapes as graphics
from reportlab.lib.colors import HexColor, white
from reportlab.lib.enums import TA_CENTER, TA_LEFT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, Paragraph, Table

from emad.outputs.shapes import INK, LINE, SOFT, Area, Chart, Dot, Key, Line, Picture, Shape, Tag

Story = list[Flowable]
Block = Callable[[], Story]  # it stays on one page, and is built anew each time that it is laid out
MARGIN = 40
FOOT = 50
WIDTH = A4[0] - 2 * MARGIN
ROOM = A4[1] - FOOT - MARGIN + 10
_ANY_HEIGHT = 1e9
_UNNOTICED_SCALE = 0.9  # type this much smaller is better than a page that is nearly blank
FONT, BOLD = "SourceSansPro", "SourceSansProSemibold"
for _name in (FONT, BOLD):
    pdfmetrics.registerFont(TTFont(_name, fonts.font_files_ttf[_name]))
pdfmetrics.registerFontFamily(FONT, FONT, BOLD, FONT, BOLD)
_GLYPHS = pdfmetrics.getFont(FONT).face.charToGlyph


def document(title: str, header: Block, blocks: list[Block], footer: Callable[[str], Story], may_split: bool) -> bytes:
    """What does not fit its page is set smaller, so that nothing is cut and there is never a third.

    `footer` is given the words that number its page.
    """
    pages = _paged(blocks, ROOM - _height(header(), WIDTH)) if may_split else [blocks]
    canvas = Canvas(None, A4, invariant=True, initialFontName=FONT)
    canvas.setTitle(title)
    for number, page in enumerate(pages, 1):
        _fill(canvas, [header, *page], FOOT, ROOM)
        _fill(canvas, [partial(footer, f"Page {number} of {len(pages)}.")], 20, FOOT - 26)
        canvas.showPage()
    return canvas.getpdfdata()


def _paged(blocks: list[Block], room: float) -> list[list[Block]]:
    """The first page is filled first. Where two are too few, they share the excess."""
    heights = [_height(block(), WIDTH) for block in blocks]
    if sum(heights) * _UNNOTICED_SCALE <= room:
        return [blocks]
    split = min(range(len(blocks) - 1, 0, -1), key=lambda at: max(sum(heights[:at]), sum(heights[at:]), room))
    return [blocks[:split], blocks[split:]] if any(heights[split:]) else [blocks]


def _fill(canvas: Canvas, blocks: Sequence[Block], bottom: float, height: float) -> None:
    """The story is built anew for each scale, because a table keeps the widths that it was first laid out in."""
    scale = 1.0
    while True:
        story = [flowable for block in blocks for flowable in block()]
        needed = _height(story, WIDTH / scale) * scale
        if needed <= height:
            break
        scale *= min(math.sqrt(height / needed), 0.98)
    canvas.saveState()
    canvas.scale(scale, scale)
    Frame(MARGIN / scale, bottom / scale, WIDTH / scale, height / scale, 0, 0, 0, 0).addFromList(story, canvas)
    canvas.restoreState()


def _height(story: Story, width: float) -> float:
    return sum(each.wrap(width, _ANY_HEIGHT)[1] + each.getSpaceBefore() + each.getSpaceAfter() for each in story)


class Markup(str):
    """Text that is already reportlab's markup. Any other string is escaped."""


def _printable(words: str) -> str:
    """A character that the font lacks is written as its code point, so that two ids never look alike."""
    return "".join(each if ord(each) in _GLYPHS or each.isspace() else f"[U+{ord(each):04X}]" for each in words)


def joined(*parts: str) -> Markup:
    return Markup(" ".join(part if isinstance(part, Markup) else escape(_printable(part)) for part in parts if part))


def bold(*parts: str) -> Markup:
    return Markup(f"<b>{joined(*parts)}</b>")


def coloured(colour: str, *parts: str) -> Markup:
    return Markup(f'<font color="{colour}">{joined(*parts)}</font>')


def text(
    *parts: str, size: float = 9, colour: str = INK, before: float = 0, after: float = 0, centred: bool = False
) -> Paragraph:
    style = ParagraphStyle(
        "text",
        fontName=FONT,
        fontSize=size,
        leading=1.25 * size,
        textColor=colour,
        spaceBefore=before,
        spaceAfter=after,
        alignment=TA_CENTER if centred else TA_LEFT,
    )
    return Paragraph(joined(*parts), style)


def note(*parts: str, centred: bool = False) -> Paragraph:
    return text(*parts, size=7.5, colour=SOFT, centred=centred)


def heading(title: str, remark: str = "") -> Paragraph:
    remark = remark and Markup(f'&nbsp; <font size="7.5">{coloured(SOFT, remark)}</font>')
    return text(bold(title), remark, size=11, before=9, after=3)


def table(rows: Sequence[Sequence[object]], shares: Sequence[float], *style: tuple, ruled: bool = True) -> Table:
    """`shares` are the columns' relative widths."""
    base: list[tuple] = [
        ("FONTNAME", (0, 0), (-1, -1), FONT),
        ("LEADING", (0, 0), (-1, -1), 1),  # so that an empty cell takes no height
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE" if ruled else "TOP"),
    ]
    base += [(f"{side}PADDING", (0, 0), (-1, -1), 1.5) for side in ("TOP", "BOTTOM")]
    base += [("LEFTPADDING", (0, 0), (-1, -1), 0), ("RIGHTPADDING", (0, 0), (-1, -1), 3)]
    base += [("LINEBELOW", (0, 0), (-1, -1), 0.4, LINE)] * ruled
    return Table(rows, [f"{100 * share / sum(shares)}%" for share in shares], style=[*base, *style], hAlign="LEFT")


def padding(points: float) -> list[tuple]:
    """A table's style, for all sides of all its cells."""
    return [(f"{side}PADDING", (0, 0), (-1, -1), points) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]


def grid(cells: Sequence[object], across: int) -> list[list[object]]:
    """The rows of a table that is filled from left to right."""
    padded = [*cells, *[""] * across]
    return [padded[start : start + across] for start in range(0, len(cells), across)]


def key(entries: Key) -> Table:
    cells = [cell for swatch, meaning in entries for cell in (drawing(swatch, 11), note(meaning))]
    widths = [width for _, meaning in entries for width in (14, pdfmetrics.stringWidth(meaning, FONT, 7.5) + 10)]
    style = [("VALIGN", (0, 0), (-1, -1), "MIDDLE"), ("FONTNAME", (0, 0), (-1, -1), FONT), *padding(0)]
    return Table([cells], widths, style=style, hAlign="LEFT", spaceBefore=2)


def drawing(chart: Chart, width: float) -> graphics.Drawing:
    scale = width / chart.width
    drawn = graphics.Drawing(width, chart.height * scale, initialFontName=FONT)
    shapes = [_drawn(shape, chart.height) for shape in chart.shapes]
    drawn.add(graphics.Group(*shapes, transform=(scale, 0, 0, scale, 0, 0)))
    return drawn


def _drawn(shape: Shape, height: float) -> graphics.Shape:
    if isinstance(shape, Picture):
        bottom = height - shape.at[1] - shape.height
        return graphics.Image(shape.at[0], bottom, shape.width, shape.height, Image.open(io.BytesIO(shape.jpeg)))
    if isinstance(shape, Tag):
        return _tag(shape, height)
    colour = HexColor(shape.colour)
    if isinstance(shape, Area | Line):
        points = [each for x, y in shape.points for each in (x, height - y)]
        if isinstance(shape, Area):
            return graphics.Polygon(points, fillColor=colour, strokeColor=None)
        dashes = [3, 2] if shape.dashed else None
        return graphics.PolyLine(points, strokeColor=colour, strokeWidth=shape.width, strokeDashArray=dashes)
    x, y = shape.at[0], height - shape.at[1]
    if isinstance(shape, Dot):
        return graphics.Circle(x, y, shape.radius, fillColor=colour, strokeColor=white)
    return graphics.String(x, y, shape.text, fontName=FONT, fontSize=11, fillColor=colour, textAnchor=shape.anchor)


def _tag(tag: Tag, height: float) -> graphics.Group:
    """Each line lies on a white patch."""
    font, drawn = BOLD if tag.bold else FONT, graphics.Group()
    for number, line in enumerate(tag.lines):
        x, y, width = tag.at[0], height - tag.at[1] - 12 * number, pdfmetrics.stringWidth(line, font, 11) + 4
        drawn.add(graphics.Rect(x - width / 2, y - 2.5, width, 12, 3, 3, fillColor=white, strokeColor=None))
        drawn.add(graphics.String(x, y, line, fontName=font, fontSize=11, fillColor=HexColor(INK), textAnchor="middle"))
    return drawn
