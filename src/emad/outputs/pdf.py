"""report.pdf: one page or, with a scan or earlier visits, two at most."""

import io
import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from textwrap import shorten

from reportlab.platypus import Flowable, Image, Spacer

from emad.core.evidence import Evidence
from emad.core.report import Report
from emad.outputs import charts, percentile_map
from emad.outputs.flow_sheet import Verdict
from emad.outputs.shapes import LINE, SOFT, STATUS_COLOURS, Chart
from emad.outputs.slices import Brain, mask_pictures
from emad.outputs.typesetting import (
    WIDTH,
    Block,
    Story,
    bold,
    coloured,
    document,
    drawing,
    grid,
    heading,
    joined,
    key,
    note,
    padding,
    table,
    text,
)
from emad.outputs.view_model import DRIVERS_NOTE, ReportView, VolumeTable, dated_value, percent, status_text

WASH, FLAG, WHITE = "#f4f7fa", "#fff7e2", "#ffffff"
LONGEST_NOTE = 400  # characters; a list of ignored columns can run to thousands
MOST_GAUGES = 20  # more would leave no room for legible type
_MARKER_COLOURS = {"positive": "abnormal", "negative": "normal", "borderline": "borderline", "unknown": "unrated"}
PLOTS_ACROSS, PICTURES_ACROSS = 4, 3
_PLOT_WIDTH, _PICTURE_SIDE = WIDTH / PLOTS_ACROSS - 4, 132


def pdf(report: Report, brain: Brain | None) -> bytes:
    view = ReportView(report)
    blocks: list[Block] = [partial(part, view) for part in (_impression, _flow_sheet, _clinical, _remarks)]
    blocks += [*_measurements(view, brain), partial(_notes, view)]
    may_split = bool(report.history or (brain and report.scan))
    return document(view.title, partial(_header, view), blocks, partial(_footer, view), may_split)


def _header(view: ReportView) -> Story:
    who = [text(bold(view.report.id or "No id"), size=15), text(" · ".join(view.person), colour=SOFT)]
    title = text(coloured("#1f5a9e", bold("emad")), "Cognitive stage and Alzheimer's biology", colour=SOFT)
    caution = text(coloured(STATUS_COLOURS["borderline"], bold(view.scan_caution)))
    return [table([[who, [title, caution]]], [1.7, 1]), Spacer(0, 6)]


def _footer(view: ReportView, page_number: str) -> Story:
    made = " · ".join(f"{name} {words}" for name, words in view.provenance)
    return [note(bold(view.report.notice), page_number), note(made)]


def _impression(view: ReportView) -> Story:
    sentences = [text(sentence.text, size=10, after=2.5) for sentence in view.impression]
    return [*_urgent(view), *_headline(view), heading("Impression"), *sentences, Spacer(0, 4), _summary(view)]


def _urgent(view: ReportView) -> Story:
    names = ", ".join(view.headline.urgent)
    if not names and not view.urgent:
        return []
    title = text(bold(f"Urgent: {names}" if names else "Urgent"), size=13, colour=WHITE)
    sentences = [text(sentence.text, size=10, colour=WHITE, before=2) for sentence in view.urgent]
    return [_coloured_box([title, *sentences], STATUS_COLOURS["abnormal"]), Spacer(0, 5)]


def _headline(view: ReportView) -> Story:
    headline = view.headline
    story = [text(bold(headline.stage), size=16)]
    if headline.qualifier:
        story.append(text(f"({headline.qualifier})", colour=SOFT))
    story.append(text(headline.cause[:1].upper() + headline.cause[1:], size=12))
    if headline.course:
        story.append(text(bold(headline.course), size=10, before=1))
    cautions = [text(bold("Flagged:"), f"{', '.join(headline.flags)}.")] if headline.flags else []
    if view.unread:
        unread = f"{shorten(view.unread, LONGEST_NOTE)}. These cells are filled for this person, and played no part."
        cautions.append(text(bold("Not read:"), unread, size=8))
    warnings = [*view.warnings, *view.findings("warning", "scan", "mask")]
    cautions += [text(bold("Warning."), each.message, size=8) for each in warnings]
    return [*story, Spacer(0, 4), _coloured_box(cautions, FLAG)] if cautions else story


def _coloured_box(content: Story, colour: str) -> Flowable:
    return table([[content]], [1], *padding(5), ("BACKGROUND", (0, 0), (0, 0), colour), ruled=False)


def _summary(view: ReportView) -> Flowable:
    findings = [note("KEY FINDINGS")]
    for item in view.key_findings:
        percentile = coloured(SOFT, item.percentile_text or "")
        findings.append(text(bold(item.name, dated_value(item)), percentile, _status(item), size=8.5, before=2))
    biology = []
    for marker in view.markers:
        colour = STATUS_COLOURS[_MARKER_COLOURS[marker.status]]
        symbol, status = coloured(colour, bold(marker.symbol)), coloured(colour, bold(marker.status))
        biology += [text(symbol, marker.name, status, size=8.5), note(marker.grounds)]
    limits = [text(sentence.text, size=8) for sentence in view.section("Confidence")]
    if view.shares:
        shares = " · ".join(f"{name} {percent(share)}" for name, share in view.shares.items())
        limits += [text(bold(shares), before=2), note(view.shares_note)]
    if view.group("imaging"):
        limits.append(text(bold("Scan quality:"), f"{view.quality}.", size=8, before=2))
    if view.missing:
        limits.append(text(bold("Not supplied:"), view.missing, size=8, before=2))
    style = [*padding(5), ("BACKGROUND", (2, 0), (2, 0), WASH), ("GRID", (0, 0), (-1, -1), 0.5, LINE)]
    return table([[findings, biology, limits]], [1.15, 1.1, 1], *style, ruled=False)


def _flow_sheet(view: ReportView) -> Story:
    if (sheet := view.flow_sheet) is None:
        return []
    rows = [["", *map(note, sheet.dates), note("Change")]]
    for row in sheet.rows:
        *earlier, now = row.cells
        cells = (row.name, *earlier, bold(now), _verdict(row.verdict) if row.verdict else "")
        rows.append([text(cell, size=8) for cell in cells])
    shares = [1.9, *[1] * len(sheet.dates), 2.6]
    return [heading(sheet.title, sheet.remark), table(rows, shares), Spacer(0, 2), note(sheet.key)]


def _clinical(view: ReportView) -> Story:
    items = [item for group in view.clinical.values() for item in group if item.id not in ("age", "sex")]
    gauges = charts.gauges(view.report)
    drawn = [item for item in items if item.id in gauges] if len(gauges) <= MOST_GAUGES else []
    story = [heading("Clinical values")] if items else []
    if drawn:
        cells = [[_value(item), drawing(gauges[item.id], 140)] for item in drawn]
        half = (len(cells) + 1) // 2
        rows = [left + right for left, right in zip_longest(cells[:half], cells[half:], fillvalue=["", ""])]
        gutter = [("LINEBEFORE", (2, 0), (2, -1), 0.5, LINE), ("LEFTPADDING", (2, 0), (2, -1), 8)]
        story += [table(rows, [110, 143, 118, 143], *gutter), key(charts.GAUGE_KEY), Spacer(0, 3)]
    if others := [_value(item) for item in items if item not in drawn]:
        gutters = [("LINEBEFORE", (1, 0), (-1, -1), 0.5, LINE), ("LEFTPADDING", (1, 0), (-1, -1), 8)]
        columns = grid(others, math.ceil(len(others) / 3))
        story.append(table(list(zip(*columns, strict=True)), [1] * len(columns), *gutters))
    return story


def _value(item: Evidence) -> Flowable:
    """The status follows its own value, so that it is not read as that of the next name."""
    when = ", ".join(filter(None, [f"from {item.date_text}", item.assay])) if item.earlier else ""
    return text(f"{item.name}:", bold(item.value_text), _status(item), when and coloured(SOFT, when), size=8.5)


def _remarks(view: ReportView) -> Story:
    story = [heading("Remarks"), text(*view.remarks, size=8.5)] if view.remarks else []
    drivers = [text(bold(f"{evidence}:"), f"{effect}.", size=8.5) for evidence, effect in view.drivers.items()]
    return [*story, heading("What drove the estimate", DRIVERS_NOTE), *drivers] if drivers else story


def _measurements(view: ReportView, brain: Brain | None) -> list[Block]:
    """Beside a scan there is room for one row of each kind of plot. Its pictures are drawn once, beforehand."""
    report, panels = view.report, charts.course_panels(view.report)
    if brain is None or report.scan is None:
        return [partial(_course_panel, panel, len(panel.plots)) for panel in panels]
    return [
        partial(_map, report, percentile_map.percentile_map(report, brain)),
        partial(_volumes, view.volumes),
        partial(_mask, *mask_pictures(brain, report.scan.sides_known, pixels=480)),
        *(partial(_course_panel, panel, PLOTS_ACROSS) for panel in panels),
        partial(_curves, view),
    ]


def _map(report: Report, hemispheres: dict[str, Chart]) -> Story:
    pattern = report.atrophy_pattern
    rows = [
        [text(bold(title), centred=True) for title in hemispheres],
        [drawing(chart, WIDTH / 2 - 6) for chart in hemispheres.values()],
    ]
    style = [("ALIGN", (0, 0), (-1, -1), "CENTER"), ("LINEBEFORE", (1, 0), (-1, -1), 0.5, LINE)]
    return [
        heading(f"{percentile_map.TITLE}. Pattern: {pattern.name}" if pattern else percentile_map.TITLE),
        table(rows, [1] * len(hemispheres), *style[: len(hemispheres)], ruled=False),
        key(percentile_map.KEY),
    ]


def _volumes(volumes: VolumeTable) -> Story:
    sides, total = (["Left", "Right"], "Total, mL") if volumes.has_sides else (["Both sides", ""], "")
    rows = [[note("Structure"), *(note(each, centred=True) for each in sides), note(total), note("% of head")]]
    spans = [] if volumes.has_sides else [("SPAN", (1, 0), (2, 0))]
    for number, row in enumerate(volumes.listed, 1):
        values = [
            text(bold(item.value_text), coloured(SOFT, item.percentile_text or ""), _status(item), size=8, centred=True)
            for item in row.items
        ]
        if len(values) == 1:
            values.append("")
            spans.append(("SPAN", (1, number), (2, number)))
        rows.append([text(row.name, size=8), *values, text(row.total_text, size=8), text(row.share_text, size=8)])
    return [
        heading("Volumes"),
        table(rows, [2.4, 3.9, 3.9, 0.95, 1], *spans),
        Spacer(0, 2),
        note(volumes.definitions, bold(volumes.not_assessed)),
    ]


def _mask(pictures: Sequence[bytes], caption: str) -> Story:
    images = [Image(io.BytesIO(picture), _PICTURE_SIDE, _PICTURE_SIDE) for picture in pictures]
    rows = [[*row, ""] for row in grid(images, PICTURES_ACROSS)]
    rows[0][-1] = note(caption)
    widths = [_PICTURE_SIDE + 3] * PICTURES_ACROSS
    return [heading("The mask that was measured"), table(rows, [*widths, WIDTH - sum(widths)], ruled=False)]


def _course_panel(panel: charts.CoursePanel, most: int) -> Story:
    plots = [plot for plot in panel.plots if plot.stands_out][:most]
    cells = [
        _plot(plot.title, plot.caption, _verdict(plot.verdict) if plot.verdict else "No trend is rated", plot.chart)
        for plot in plots
    ]
    return _plots(panel.title, panel.remark, cells) if cells else []


def _curves(view: ReportView) -> Story:
    """Left out where volumes are plotted over time, since those plots have the same bands and take the room."""
    curves, notable = charts.curves(view.report), charts.notable_measures(view.report.evidence)
    if not curves or not curves.keys().isdisjoint(view.report.charts.courses):
        return []
    items = sorted((view.items[name] for name in curves), key=lambda item: item.measure not in notable)
    cells = [_plot(item.name, item.value_text, _status(item), curves[item.id]) for item in items[:PLOTS_ACROSS]]
    return _plots("Against healthy people", "By age; the band runs from the 5th to the 95th percentile", cells)


def _plot(title: str, caption: str, verdict: str, chart: Chart) -> Story:
    return [text(bold(title), coloured(SOFT, caption), size=7.5), note(verdict), drawing(chart, _PLOT_WIDTH)]


def _plots(title: str, remark: str, cells: Sequence[Story]) -> Story:
    at_bottom = ("VALIGN", (0, 0), (-1, -1), "BOTTOM")
    return [heading(title, remark), table(grid(cells, PLOTS_ACROSS), [1] * PLOTS_ACROSS, at_bottom, ruled=False)]


def _notes(view: ReportView) -> Story:
    """They come last, since they are of more use to whoever ran emad than to whoever reads the report."""
    messages = [each.message for each in view.findings("warning", "input")]
    messages += [shorten(each.message, LONGEST_NOTE) for each in view.findings("info", None, "input", "scan", "mask")]
    return [heading("Notes on the input"), *map(note, messages)] if messages else []


def _status(item: Evidence) -> str:
    words = status_text(item).replace(" ", "\xa0")
    return words and coloured(STATUS_COLOURS[item.status], bold(words))


def _verdict(verdict: Verdict) -> str:
    return joined(verdict.change.value_text, _status(verdict.change), verdict.period and coloured(SOFT, verdict.period))
