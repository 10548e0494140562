"""The PDF's first page: what a clinician needs, and last what whoever ran emad needs."""

from collections.abc import Iterable
from itertools import groupby, zip_longest
from textwrap import shorten

from reportlab.platypus import Flowable, Spacer

from emad.core.evidence import Evidence
from emad.core.report import Sentence
from emad.outputs import charts, drivers
from emad.outputs.digest import Digest, dated_value, percent
from emad.outputs.pdf.typesetting import Story, bold, drawing, heading, joined, key, note, status, table, text, tinted
from emad.outputs.shapes import LINE, SOFT, STATUS_COLOURS

WASH, FLAG = "#f4f7fa", "#fff7e2"
LONGEST_NOTE = 400  # characters; a list of ignored columns can run to thousands
_MARKER_COLOURS = {"positive": "abnormal", "negative": "normal", "borderline": "borderline", "unknown": "unrated"}
_PADDED = [(f"{side}PADDING", (0, 0), (-1, -1), 6) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]


def conclusions(digest: Digest) -> Story:
    parts = (_headline, _flow_sheet, _summary, _prose, _clinical, _drivers, _notes)
    return [flowable for part in parts for flowable in part(digest)]


def _headline(digest: Digest) -> Story:
    headline = digest.headline
    story = [
        text(bold(headline.stage), size=16),
        *([text(f"({headline.qualifier})", colour=SOFT)] if headline.qualifier else []),
        text(headline.cause[0].upper() + headline.cause[1:], size=12, after=5),
    ]
    if headline.course:
        story.append(text(bold(headline.course), size=12, after=5))
    if headline.flags:
        story += [_tinted_box([text(bold("Flagged:"), f"{', '.join(headline.flags)}.")]), Spacer(0, 5)]
    return story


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
    stage = [note(f"CONFIDENCE IN THE STAGE: {digest.confidence.upper()}")]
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
    findings = [text(bold(item.name, dated_value(item)), status(item), before=2) for item in digest.key_findings]
    doubts = [finding.message for finding in digest.findings("warning", "scan", "mask")]
    conflicts = [finding.message for finding in digest.conflicts]
    checks = [
        [note("SCAN QUALITY"), text(bold(f"{digest.quality}."), *doubts, size=8)],
        [note("CONFLICTS AND CAUTIONS"), *(text(message, size=8, after=2) for message in conflicts or ["None."])],
        _lacking(digest),
    ]
    flags = (doubts, digest.conflicts, digest.unread)
    tints = [("BACKGROUND", (column, 1), (column, 1), FLAG if flag else WASH) for column, flag in enumerate(flags)]
    rows = [[stage, biology, [note("KEY FINDINGS"), *findings, note(digest.tally)]], checks]
    story = [table(rows, [1, 1, 1.15], *_PADDED, *tints, ("GRID", (0, 0), (-1, -1), 0.5, LINE), ruled=False)]
    if warnings := [text(bold("Warning."), each.message, size=8) for each in digest.findings("warning", None)]:
        story += [Spacer(0, 5), _tinted_box(warnings)]
    return story


def _lacking(digest: Digest) -> Story:
    if not digest.unread:
        return [note("NOT SUPPLIED"), text(digest.missing, size=8)]
    unread = shorten(digest.unread, LONGEST_NOTE)
    return [note("NOT READ"), text(f"{unread}. These cells are filled for this person, and played no part.", size=8)]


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
    marked = (f"{each.text}\xa0*" if each.author == "rule" else each.text for each in sentences)
    return text(*marked, size=size, after=3)


def _clinical(digest: Digest) -> Story:
    gauges = charts.gauges(digest.report)
    items = [item for group in digest.clinical.values() for item in group if item.id not in ("age", "sex")]
    cells: list[list[object]] = [
        [
            [text(item.name, bold(item.value_text.replace(" ", "\xa0")), _when(item), size=8.5)],
            drawing(gauges[item.id], 118),
            text(status(item), size=8),
            "",
        ]
        for item in items
        if item.id in gauges
    ]
    blank: list[object] = [""] * 4
    half = (len(cells) + 1) // 2
    rows = [left + right for left, right in zip_longest(cells[:half], cells[half:], fillvalue=blank)]
    story = [heading("Clinical values")] if items else []
    story += [table(rows, [4.4, 6.2, 2.6, 0.1] * 2), key(charts.GAUGE_KEY)] if rows else []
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
    pushes = [text(bold(f"{push.evidence}:"), f"{push.effect}.", size=8.5) for push in drivers.pushes(digest.report)]
    return [heading("What drove the estimate", drivers.EXPLANATION), *pushes] if pushes else []
