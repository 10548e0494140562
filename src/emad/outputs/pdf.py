"""report.pdf: a page of conclusions and, with a scan or earlier visits, a page of measurements."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby, zip_longest
from textwrap import shorten

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, Image, Spacer

from emad.catalogue.structures import STRUCTURES
from emad.core.evidence import Evidence
from emad.core.report import Report, Sentence
from emad.outputs import charts
from emad.outputs.brain import Brain
from emad.outputs.courses import course_panels
from emad.outputs.digest import NOT_ASSESSED, Digest, dated_value, percent
from emad.outputs.shapes import LINE, SOFT, STATUS_COLOURS, Chart
from emad.outputs.slices import jpeg, overview
from emad.outputs.typesetting import FONT, bold, drawing, heading, joined, note, status, table, text, tinted

MARGIN, FOOT = 40, 62
WIDTH = A4[0] - 2 * MARGIN
WASH, FLAG = "#f4f7fa", "#fff7e2"
LONGEST_NOTE = 400  # characters; a list of ignored columns can run to thousands
_MARKER_COLOURS = {"positive": "abnormal", "negative": "normal", "borderline": "borderline", "unknown": "unrated"}
_PADDED = [(f"{side}PADDING", (0, 0), (-1, -1), 6) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
_ANY_HEIGHT = 1e9
Story = list[Flowable]


def pdf(report: Report, brain: Brain | None) -> bytes:
    """What does not fit its page is set smaller, so that nothing is cut and there is never a third."""
    digest, encoded = Digest(report), io.BytesIO()
    pages = [partial(_conclusions, digest)]
    if report.charts.courses or (brain and report.scan):
        pages.append(partial(_measurements, digest, brain))
    canvas = Canvas(encoded, A4, invariant=True, initialFontName=FONT)
    canvas.setTitle("emad report")
    for number, page in enumerate(pages, 1):
        _fill(canvas, page, FOOT, A4[1] - FOOT - MARGIN + 10)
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


def _conclusions(digest: Digest) -> Story:
    parts = (_headline, _flow_sheet, _summary, _prose, _clinical, _drivers, _notes)
    return [_header(digest), Spacer(0, 6), *(flowable for part in parts for flowable in part(digest))]


def _measurements(digest: Digest, brain: Brain | None) -> Story:
    return [_header(digest), Spacer(0, 6), *_courses(digest), *_imaging(digest, brain)]


def _foot(digest: Digest, page_number: str) -> Story:
    made = " · ".join(f"{name} {words}" for name, words in digest.provenance)
    return [note(bold(digest.report.notice), page_number), note(made)]


def _header(digest: Digest) -> Flowable:
    who = [text(bold(digest.report.id or "No id"), size=15), text(" · ".join(digest.person), colour=SOFT)]
    title = text(tinted("#1f5a9e", bold("emad")), "Cognitive stage and Alzheimer's biology", colour=SOFT)
    return table([[who, title]], [1.8, 1])


def _headline(digest: Digest) -> Story:
    headline = digest.headline
    story = [
        text(bold(headline.stage), size=16),
        *([text(f"({headline.qualifier})", colour=SOFT)] if headline.qualifier else []),
        text(headline.cause[0].upper() + headline.cause[1:], size=12, after=5),
    ]
    if headline.course:
        story.append(text(bold(headline.course), size=12, after=5))
    remarks = [text(bold("Flagged:"), f"{', '.join(headline.flags)}.")] if headline.flags else []
    if digest.unread:
        unread = shorten(digest.unread, LONGEST_NOTE)
        remarks.append(
            text(bold("Not read:"), f"{unread}. These cells are filled for this person, and played no part.")
        )
    return [*story, _tinted_box(remarks), Spacer(0, 5)] if remarks else story


def _tinted_box(content: Story) -> Flowable:
    return table([[content]], [1], *_PADDED, ("BACKGROUND", (0, 0), (0, 0), FLAG), ruled=False)


def _flow_sheet(digest: Digest) -> Story:
    if (sheet := digest.flow_sheet) is None:
        return []
    rows = [["", *map(note, sheet.dates), note("Trend")]]
    for row in sheet.rows:
        *earlier, now = row.cells
        trend = [row.change.value_text, status(row.change)] if row.change else []
        rows.append([*(text(cell, size=8) for cell in (row.name, *earlier, bold(now))), text(*trend, size=8)])
    return [heading(sheet.title, sheet.remark), table(rows, [2, *[1] * len(sheet.dates), 2.4]), Spacer(0, 6)]


def _summary(digest: Digest) -> Story:
    stage = [note(f"CONFIDENCE IN THE STAGE: {digest.report.diagnosis.confidence.upper()}")]
    if digest.shares:
        shares = " · ".join(f"{name} {percent(share)}" for name, share in digest.shares.items())
        stage += [text(bold(shares), before=2), note(digest.stage_note)]
    else:
        stage.append(text(digest.stage_note, size=8, before=2))
    biology = [note("BIOLOGY")]
    for marker in digest.markers:
        colour = STATUS_COLOURS[_MARKER_COLOURS[marker.status]]
        biology.append(
            text(tinted(colour, bold(marker.symbol)), marker.name, tinted(colour, bold(marker.status)), before=2)
        )
        biology.append(note(marker.grounds))
    key = [text(bold(item.name, dated_value(item)), status(item), before=2) for item in digest.key_findings]
    doubts = [finding.message for finding in digest.findings("warning", "scan", "mask")]
    conflicts = [finding.message for finding in digest.conflicts]
    checks = [
        [note("SCAN QUALITY"), text(bold(f"{digest.quality}."), *doubts, size=8)],
        [note("CONFLICTS AND CAUTIONS"), *(text(message, size=8, after=2) for message in conflicts or ["None."])],
        [note("NOT SUPPLIED"), text(digest.missing, size=8)],
    ]
    flags = (doubts, digest.conflicts, False)
    tints = [("BACKGROUND", (column, 1), (column, 1), FLAG if flag else WASH) for column, flag in enumerate(flags)]
    rows = [[stage, biology, [note("KEY FINDINGS"), *key, note(digest.tally)]], checks]
    story = [table(rows, [1, 1, 1.15], *_PADDED, *tints, ("GRID", (0, 0), (-1, -1), 0.5, LINE), ruled=False)]
    if warnings := [text(bold("Warning."), each.message, size=8) for each in digest.findings("warning", None)]:
        story += [Spacer(0, 5), _tinted_box(warnings)]
    return story


def _prose(digest: Digest) -> Story:
    def topic(sentence: Sentence) -> str:
        group = digest.items[sentence.evidence[0]].group if sentence.evidence else "absent"
        return {"history": "person", "function": "cognition", "genetics": "biomarker"}.get(group, group)

    story = [heading("Impression"), _paragraph(digest.sections["Impression"], 10)]
    if reasoning := digest.sections["Reasoning"]:
        story += [heading("Reasoning"), *(_paragraph(run, 9) for _, run in groupby(reasoning, topic))]
    if any(sentence.author == "rule" for sentence in digest.report.sentences):
        story.append(note("* Written by rule; the rest by the model, and checked."))
    return story


def _notes(digest: Digest) -> Story:
    """Last on the page, since they are of more use to whoever ran emad than to whoever reads the report."""
    messages = [each.message for each in digest.findings("warning", "input")]
    messages += [shorten(each.message, LONGEST_NOTE) for each in digest.findings("info", None, "input", "scan", "mask")]
    return [heading("Notes on the input"), *map(note, messages)] if messages else []


def _paragraph(sentences: Iterable[Sentence], size: float) -> Flowable:
    by_rule = tinted(SOFT, "*")
    return text(
        *(joined(each.text, by_rule if each.author == "rule" else "") for each in sentences), size=size, after=3
    )


def _clinical(digest: Digest) -> Story:
    gauges = charts.gauges(digest.report)
    items = [item for group in digest.clinical.values() for item in group if item.id not in ("age", "sex")]
    cells: list[list[object]] = [
        [
            [text(item.name, bold(item.value_text), _when(item), size=8.5)],
            drawing(gauges[item.id], 96),
            text(status(item), size=8),
            "",
        ]
        for item in items
        if item.id in gauges
    ]
    blank: list[object] = [""] * 4
    half = (len(cells) + 1) // 2
    rows = [left + right for left, right in zip_longest(cells[:half], cells[half:], fillvalue=blank)]
    story = [heading("Clinical values", "Against their cut-offs" * bool(rows))] if items else []
    story += [table(rows, [5.2, 5, 2.6, 0.2] * 2)] if rows else []
    others = [
        joined(f"{item.name}:", bold(item.value_text), _when(item), status(item))
        for item in items
        if item.id not in gauges
    ]
    listed = [part for each in others for part in ("·", each)][1:]
    return story + ([text(tinted(SOFT, "Other values:"), *listed, size=8.5, before=3)] if others else [])


def _when(item: Evidence) -> str:
    return tinted(SOFT, ", ".join(filter(None, [f"from {item.date_text}", item.assay]))) if item.earlier else ""


def _drivers(digest: Digest) -> Story:
    if not digest.drivers:
        return []
    pushes = "; ".join(f"{name}: {push}" for name, push in digest.drivers)
    remark = "Each kind of evidence's push, in percentage points. The model never reads the CDR, fluids, PET or genes"
    return [heading("What drove the estimate", remark), text(f"{pushes}.", size=8.5)]


def _imaging(digest: Digest, brain: Brain | None) -> Story:
    if brain is None or (scan := digest.report.scan) is None:
        return []
    side = WIDTH / 4 - 3
    pictures = [Image(io.BytesIO(jpeg(each)), side, side) for each in overview(brain, scan.sides_known, 480).values()]
    sides = ["Left", "Right"] if scan.sides_known else ["Both sides", ""]
    rows = [[note("Structure"), *(note(each, centred=True) for each in sides), note("Total, mL"), note("% of head")]]
    for row in digest.structures:
        cells = [
            text(bold(item.value_text), tinted(SOFT, item.percentile_text or ""), status(item), size=8, centred=True)
            for item in row.items
        ]
        total = [row.total_text, row.share_text]
        rows.append(
            [text(row.name, size=8.5), *cells, *[""] * (2 - len(cells)), *(text(each, size=8.5) for each in total)]
        )
    spans = [
        ("SPAN", (1, number), (2, number)) for number, row in enumerate(digest.structures, 1) if len(row.items) == 1
    ]
    spans += [("SPAN", (1, 0), (2, 0))] * (not scan.sides_known)
    view = "Radiological view" if scan.sides_known else "Left and right are unknown"
    key = ", ".join(f"{row.phrase} {row.colour_name}" for row in STRUCTURES.values() if row.id in scan.volumes)
    key = key[0].upper() + key[1:]
    story = [heading("The mask that was measured", f"{view}. {key}"), table([pictures], [1] * 4, ruled=False)]
    story += [
        heading("Volumes"),
        table(rows, [2.4, 3.9, 3.9, 0.95, 1], *spans),
        Spacer(0, 2),
        note(digest.formulas, NOT_ASSESSED),
    ]
    has_volumes_over_time = not digest.report.charts.curves.keys().isdisjoint(digest.report.charts.courses)
    if not has_volumes_over_time and (curves := charts.curves(digest.report)):
        story += [heading("Against healthy people", "By age; the band runs from the 5th to the 95th percentile")]
        story.append(_plots(sorted(digest.group("imaging"), key=lambda item: item.side == "right"), curves))
    return story


def _courses(digest: Digest) -> Story:
    story = []
    for panel in course_panels(digest.report):
        cells = [
            [
                text(bold(plot.title), size=7.5),
                note(plot.caption),
                note(plot.trend.value_text, status(plot.trend)) if plot.trend else note("No trend is rated"),
                drawing(plot.chart, WIDTH / 5 - 6),
            ]
            for plot in panel.plots
        ]
        story += [heading(panel.title, panel.remark), _grid(cells, 5)]
    return story


def _plots(items: Sequence[Evidence], plots: dict[str, Chart], across: int = 5) -> Flowable:
    cells = [
        [
            text(bold(item.name), size=7.5),
            note(item.value_text, status(item)),
            drawing(plots[item.id], WIDTH / across - 6),
        ]
        for item in items
        if item.id in plots
    ]
    return _grid(cells, across)


def _grid(cells: Sequence[object], across: int) -> Flowable:
    filled = [*cells, *[""] * (-len(cells) % across)]
    return table([filled[start : start + across] for start in range(0, len(filled), across)], [1] * across, ruled=False)
