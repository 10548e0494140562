"""report.pdf: a page of conclusions and, with a scan or earlier visits, a page of measurements."""

import io
import math
from collections.abc import Callable
from functools import partial

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, Spacer

from emad.core.report import Report
from emad.outputs.brain import Brain
from emad.outputs.digest import Digest
from emad.outputs.pdf.conclusions import conclusions
from emad.outputs.pdf.measurements import measurements
from emad.outputs.pdf.typesetting import FONT, MARGIN, WIDTH, Story, bold, note, table, text, tinted
from emad.outputs.shapes import SOFT, STATUS_COLOURS

FOOT = 62
_ANY_HEIGHT = 1e9


def pdf(report: Report, brain: Brain | None) -> bytes:
    """What does not fit its page is set smaller, so that nothing is cut and there is never a third."""
    digest, encoded = Digest(report), io.BytesIO()
    pages: list[Callable[[], Story]] = [partial(conclusions, digest)]
    if report.charts.courses or (brain and report.scan):
        pages.append(measurements(digest, brain))
    canvas = Canvas(encoded, A4, invariant=True, initialFontName=FONT)
    canvas.setTitle(digest.title)
    for number, page in enumerate(pages, 1):
        _fill(canvas, partial(_page, digest, page), FOOT, A4[1] - FOOT - MARGIN + 10)
        _fill(canvas, partial(_foot, digest, f"Page {number} of {len(pages)}."), 20, FOOT - 26)
        canvas.showPage()
    canvas.save()
    return encoded.getvalue()


def _fill(canvas: Canvas, build: Callable[[], Story], bottom: float, height: float) -> None:
    """The story is built anew for each scale, because a table keeps the widths that it was first laid out in."""
    scale, story = 1.0, build()
    while (needed := _height(story, WIDTH / scale) * scale) > height:
        scale *= min(math.sqrt(height / needed), 0.98)
        story = build()
    canvas.saveState()
    canvas.scale(scale, scale)
    Frame(MARGIN / scale, bottom / scale, WIDTH / scale, height / scale, 0, 0, 0, 0).addFromList(story, canvas)
    canvas.restoreState()


def _height(story: Story, width: float) -> float:
    return sum(each.wrap(width, _ANY_HEIGHT)[1] + each.getSpaceBefore() + each.getSpaceAfter() for each in story)


def _page(digest: Digest, content: Callable[[], Story]) -> Story:
    return [_header(digest), Spacer(0, 6), *content()]


def _foot(digest: Digest, page_number: str) -> Story:
    made = " · ".join(f"{name} {words}" for name, words in digest.provenance)
    return [note(bold(digest.report.notice), page_number), note(made)]


def _header(digest: Digest) -> Flowable:
    who = [text(bold(digest.report.id or "No id"), size=15), text(" · ".join(digest.person), colour=SOFT)]
    title = text(tinted("#1f5a9e", bold("emad")), "Cognitive stage and Alzheimer's biology", colour=SOFT)
    caution = text(tinted(STATUS_COLOURS["borderline"], bold(digest.scan_caution)))
    return table([[who, [title, caution]]], [1.7, 1])
