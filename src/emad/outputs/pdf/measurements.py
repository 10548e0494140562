"""The PDF's second page: what was measured on the scan, and how it and the scores have changed."""

import io
from collections.abc import Callable, Sequence

from reportlab.platypus import Flowable, Image, Spacer

from emad.core.report import Report
from emad.outputs import charts, percentile_map
from emad.outputs.brain import Brain
from emad.outputs.courses import CoursePlot, course_panels
from emad.outputs.digest import Digest
from emad.outputs.pdf.typesetting import WIDTH, Story, bold, drawing, heading, key, note, status, table, text, tinted
from emad.outputs.shapes import LINE, SOFT
from emad.outputs.slices import jpeg, mask_pictures
from emad.outputs.volume_table import volume_table

PLOTS_ACROSS = 6
_PLOT_WIDTH = WIDTH / PLOTS_ACROSS - 4


def measurements(digest: Digest, brain: Brain | None) -> Callable[[], Story]:
    """The page may be laid out several times, so its pictures are drawn once, beforehand."""
    report = digest.report
    if brain is None or report.scan is None:
        return lambda: _courses(report)
    hemispheres = percentile_map.percentile_map(report, brain)
    pictures, caption = mask_pictures(brain, report.scan.sides_known, pixels=400)
    encoded = [jpeg(picture) for picture in pictures]
    return lambda: [
        *_map(report, hemispheres),
        *_volumes(report),
        *_mask(encoded, caption),
        *_courses(report),
        *_curves(digest),
    ]


def _map(report: Report, hemispheres: Sequence[percentile_map.Hemisphere]) -> Story:
    pattern = report.atrophy_pattern
    rows = [
        [text(bold(each.title), centred=True) for each in hemispheres],
        [drawing(each.chart, WIDTH / 2 - 6) for each in hemispheres],
    ]
    style = [("ALIGN", (0, 0), (-1, -1), "CENTER"), ("LINEBEFORE", (1, 0), (-1, -1), 0.5, LINE)]
    return [
        heading(f"{percentile_map.TITLE}. Pattern: {pattern.name}" if pattern else percentile_map.TITLE),
        table(rows, [1] * len(hemispheres), *style[: len(hemispheres)], ruled=False),
        key(percentile_map.KEY),
    ]


def _volumes(report: Report) -> Story:
    volumes = volume_table(report)
    sides, total = (["Left", "Right"], "Total, mL") if volumes.has_sides else (["Both sides", ""], "")
    rows = [[note("Structure"), *(note(each, centred=True) for each in sides), note(total), note("% of head")]]
    spans = [] if volumes.has_sides else [("SPAN", (1, 0), (2, 0))]
    for number, row in enumerate(volumes.rows, 1):
        values = [
            text(bold(item.value_text), tinted(SOFT, item.percentile_text or ""), status(item), size=8, centred=True)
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
    side = WIDTH / len(pictures) - 3
    images = [Image(io.BytesIO(picture), side, side) for picture in pictures]
    return [heading("The mask that was measured"), table([images], [1] * len(images), ruled=False), note(caption)]


def _courses(report: Report) -> Story:
    story = []
    for panel in course_panels(report):
        cells = [_course(plot) for plot in panel.plots]
        story += [heading(panel.title, panel.remark), _plots(cells, [plot.stands_out for plot in panel.plots])]
    return story


def _course(plot: CoursePlot) -> Story:
    trend = (plot.trend.value_text, status(plot.trend)) if plot.trend else ("No trend is rated",)
    return [text(bold(plot.title), size=7.5), note(plot.caption), note(*trend), drawing(plot.chart, _PLOT_WIDTH)]


def _curves(digest: Digest) -> Story:
    """Left out where volumes are plotted over time, since those plots have the same bands and take the room."""
    curves = charts.curves(digest.report)
    if not curves or not curves.keys().isdisjoint(digest.report.charts.courses):
        return []
    items = [digest.items[name] for name in curves]
    cells = [
        [text(bold(item.name), size=7.5), note(item.value_text, status(item)), drawing(curves[item.id], _PLOT_WIDTH)]
        for item in items
    ]
    return [
        heading("Against healthy people", "By age; the band runs from the 5th to the 95th percentile"),
        _plots(cells, [charts.stands_out(item) for item in items]),
    ]


def _plots(cells: Sequence[Story], stand_out: Sequence[bool]) -> Flowable:
    """Those that stand out, and as many of the others as fill the last row."""
    ranked = [cell for first in (True, False) for cell, flag in zip(cells, stand_out, strict=True) if flag == first]
    padded: list[object] = [*ranked, *[""] * PLOTS_ACROSS]
    rows = [padded[start : start + PLOTS_ACROSS] for start in range(0, max(sum(stand_out), 1), PLOTS_ACROSS)]
    return table(rows, [1] * PLOTS_ACROSS, ("VALIGN", (0, 0), (-1, -1), "BOTTOM"), ruled=False)
