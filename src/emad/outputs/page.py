"""report.html, and the page of a letter that was checked against it. Each is one file that works offline."""

import base64
import re
from collections import Counter
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from emad.catalogue.structures import SEGMENT_NUMBERS
from emad.core.errors import ReportError
from emad.core.evidence import Evidence
from emad.core.files import replace_file, unwritable
from emad.core.nilearn_files import nilearn_file
from emad.core.report import Report
from emad.outputs import charts, percentile_map, slices
from emad.outputs.files import PAGE, PDF, is_whole
from emad.outputs.view_model import DRIVERS_NOTE, ReportView, dated_value, percent, status_text

if TYPE_CHECKING:
    from emad.letters.checking import CheckedLetter

_SIGNATURE = b"<!-- emad check -->"  # near the start of letter.html
# The gravest first. Each has a symbol as well as a colour.
_SYMBOLS = {"contradicted": "✗", "unverifiable": "?", "supported": "✓", "not_checked": "–"}
_FIGURE = re.compile(r'<figure class="planes" data-region="(\w+)"(.*?)</figure>', re.DOTALL)
_JPEG = re.compile(r'src="data:image/jpeg;base64,([\w+/=]+)"')

TEMPLATES = Environment(
    loader=PackageLoader("emad.outputs", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "base64": lambda content: base64.b64encode(content).decode(),
    "convention": slices.convention,
    "dated_value": dated_value,
    "kind": lambda shape: type(shape).__name__,
    "percent": percent,
    "points": lambda points: " ".join(f"{x:g},{y:g}" for x, y in points),
    "region_colour": slices.region_colour,
    "status_text": status_text,
}


def page(report: Report, brain: slices.Brain | None, pdf: bytes | None = None) -> str:
    """`pdf` is the file that is written beside the page, if one is."""
    sides_known = bool(report.scan and report.scan.sides_known)
    return TEMPLATES.get_template("report.html").render(
        _evidence_panel(report),
        courses=charts.course_panels(report),
        drivers_note=DRIVERS_NOTE,
        notable=charts.notable_measures(report.evidence),
        gauge_key=charts.GAUGE_KEY,
        viewer=brain and _viewer(report, brain),
        hemispheres=brain and percentile_map.percentile_map(report, brain),
        map_title=percentile_map.TITLE,
        map_key=percentile_map.KEY,
        printed_mask=brain and slices.mask_pictures(brain, sides_known, pixels=260),  # on paper, in place of the viewer
        pdf=pdf and {"name": PDF, "content": pdf},
    )


def _evidence_panel(report: Report) -> dict[str, object]:
    """What aside.html needs, apart from the viewer."""
    view = ReportView(report)
    return {
        "report": report,
        "view": view,
        "gauges": charts.gauges(report),
        "plots": charts.curves(report) | charts.change_plots(report),
        "regions": {item.id: _regions(item, view.items) for item in report.evidence},
        "letters": {plane: letters for plane, (_, letters) in slices.PLANES.items()},
    }


def _regions(item: Evidence, items: dict[str, Evidence]) -> list[str]:
    """The measured regions that an item leads to: its own, or those that it was computed from."""
    if item.labels:
        return [item.id]
    return [region for name in item.derived_from if name in items for region in _regions(items[name], items)]


def _viewer(report: Report, brain: slices.Brain) -> dict[str, object]:
    from emad.outputs.nifti import viewer_file  # here, so that only a scan loads its library

    regions, stills = {}, {}
    for item in report.evidence:
        if item.labels:
            place = brain.place(item.labels)
            regions[item.id] = {"labels": item.labels, "colour": slices.region_colour(item.labels), **asdict(place)}
            stills[item.id] = slices.region_stills(brain, item.labels, place)
    framing = {"narrowest": slices.NARROWEST_MM, "margin": slices.MARGIN}
    return {
        "settings": {"regions": regions, "segments": SEGMENT_NUMBERS, **framing},
        "image": viewer_file(brain.image),
        "labels": viewer_file(brain.labels),
        "resampled": brain.resampled,
        "stills": stills,
        "niivue": _niivue(),
    }


@cache
def _niivue() -> Markup:
    return Markup(nilearn_file("_assets/js/niivue.umd.js").read_text(encoding="utf-8"))


def letter_page(letter: "CheckedLetter", report: Report, folder: Path | None) -> str:
    """Each sentence marked with its verdict, beside its evidence. `folder` is the report's, which has the slices."""
    stills = _stored_stills(folder, report) if folder else {}
    counts: Counter[str] = Counter(sentence.verdict for sentence in letter.sentences)
    return TEMPLATES.get_template("letter.html").render(
        _evidence_panel(report),
        viewer={"stills": stills, "resampled": False} if stills else None,
        passages=_passages(letter),
        sentences=letter.sentences,
        omitted=letter.omitted,
        coverage=letter.coverage,
        symbols=_SYMBOLS,
        counts={verdict: counts[verdict] for verdict in _SYMBOLS},
        has_columns=bool(re.search(r"\S(?: {3,}|\t+| \| )\S", letter.text)),
    )


def _passages(letter: "CheckedLetter") -> list[tuple[str, int | None]]:
    """The whole text, once and in order. Each piece has its sentence's number, or None if it lies between two."""
    passages: list[tuple[str, int | None]] = []
    position = 0
    for number, sentence in enumerate(letter.sentences):
        start, end = sentence.span
        passages += [(letter.text[position:start], None), (letter.text[start:end], number)]
        position = end
    return [*passages, (letter.text[position:], None)]


def _stored_stills(folder: Path, report: Report) -> dict[str, dict[str, bytes]]:
    """The JPEGs of the report's page, by evidence id and plane, since a report folder does not hold the scan.

    There are none unless the folder is as this report left it: another page might show another person.
    """
    if not report.scan or not is_whole(folder, report.provenance.files):
        return {}
    figures = _FIGURE.findall((folder / PAGE).read_text(encoding="utf-8"))
    jpegs = {name: map(base64.b64decode, _JPEG.findall(body)) for name, body in figures}
    return {name: dict(zip(slices.PLANES, pictures, strict=True)) for name, pictures in jpegs.items()}


def write_letter_page(path: Path, page: str) -> None:
    """Replaces only an earlier page of this kind, and so never the letter or a report's own page."""
    if path.suffix.lower() not in (".html", ".htm") or path.name.lower() == PAGE:
        raise ReportError(f"{path} is no name for the checked letter. Give one that ends in .html, other than {PAGE}.")
    try:
        if path.exists() and _SIGNATURE not in path.read_bytes()[:100]:
            raise ReportError(f"{path} exists, and is not a page that `emad check` wrote. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, page.encode())
    except OSError as error:
        raise unwritable(path, error) from None
