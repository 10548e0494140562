"""A PDF page's text as it is shown, with its form fields and comments, and the sizes of its pictures.

pypdf's layout mode keeps a table's rows, but passes over form XObjects, fields and turned text.
So all that a page shows is first drawn into one content stream.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from pypdf import PageObject, Transformation
from pypdf.generic import ContentStream, DictionaryObject, FloatObject, NameObject, TextStringObject

from emad.core.errors import EmadError

_Operation = tuple[list[Any], bytes]
_MAX_OPERATIONS = 500_000  # XObjects that draw each other multiply
_MAX_UNKNOWN_SHARE = 0.02  # a bullet or a ligature with no Unicode value does not refuse a letter
_SUPERSCRIPT_SCALE = 0.85  # word processors use 0.58 to 0.83 of the line's size
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_UNKNOWN = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
_CM_PER_POINT = 2.54 / 72
_HIDDEN = 2 | 32  # an annotation's flags Hidden and NoView
_HELVETICA = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}


@dataclass(frozen=True)
class _Run:
    text: str
    size: float
    baseline: float
    degrees: int


@dataclass
class _Drawing:
    """What a page shows. `@@0@@` stands for `values[0]`, since no one font has every character of a field."""

    pdf: Any
    operations: list[_Operation] = field(default_factory=list)
    fonts: DictionaryObject = field(default_factory=DictionaryObject)
    values: list[str] = field(default_factory=list)
    pictures: list[int] = field(default_factory=list)  # each one's object number; 0 for an inline picture

    def draw(self, stream: Any, resources: Any, matrix: Any) -> None:
        self.operations += [([], b"q"), (_numbers(matrix), b"cm")]
        for operands, operator in ContentStream(stream, self.pdf, "bytes").operations:
            if len(self.operations) > _MAX_OPERATIONS:
                raise ValueError("The page does not end.")
            drawn = _entry(resources, "/XObject", operands[0]) if operator == b"Do" else None
            if operator == b"Tf":
                self._use_font(_entry(resources, "/Font", operands[0]), operands[1])
            elif _entry(drawn, "/Subtype") == "/Form":
                self.draw_form(drawn, resources)
            elif operator in (b"Do", b"INLINE IMAGE"):
                self.pictures.append(drawn.indirect_reference.idnum if drawn else 0)
                self.operations.append(([], b"picture"))
            elif operator != b"Ts":  # pypdf would move the rest of the line above its beginning
                self.operations.append((operands, operator))
        self.operations.append(([], b"Q"))

    def draw_form(self, form: Any, resources: Any) -> None:
        self.draw(form, _entry(form, "/Resources") or resources, _entry(form, "/Matrix") or Transformation().ctm)

    def write(self, value: str, x: float, y: float) -> None:
        self.operations += [([], b"q"), ([], b"BT"), (_numbers([x, y]), b"Td")]
        self._use_font(DictionaryObject({NameObject(key): NameObject(name) for key, name in _HELVETICA.items()}), 10)
        self.operations += [([TextStringObject(f"@@{len(self.values)}@@")], b"Tj"), ([], b"ET"), ([], b"Q")]
        self.values.append(value)

    def page(self, degrees: int = 0) -> PageObject:
        """Turned so that text at this angle is upright."""
        page, contents = PageObject(self.pdf), ContentStream(None, self.pdf)
        turn = _numbers(round(each) for each in Transformation().rotate(-degrees).ctm)
        contents.operations = [([], b"q"), (turn, b"cm"), *self.operations, ([], b"Q")]
        contents.set_data(contents.get_data())  # so that pypdf parses it as it would a file's
        page[NameObject("/Contents")] = contents
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): self.fonts})
        return page

    def _use_font(self, font: Any, size: float) -> None:
        name = NameObject(f"/F{id(font)}")  # two XObjects may give one name to different fonts
        if font is not None:
            self.fonts[name] = font
        self.operations.append(([name, FloatObject(size)], b"Tf"))


def read_page(page: PageObject, place: str) -> tuple[str, list[tuple[int, float]]]:
    """The text, and the object number and area in cm² of each picture. `place` names the page in a refusal."""
    drawing = _Drawing(page.pdf)
    drawing.draw(_entry(page, "/Contents"), _entry(page, "/Resources"), Transformation().ctm)
    comments = list(_draw_annotations(page, drawing))
    runs, areas_cm2 = _survey(drawing.page())
    angles = sorted({run.degrees for run in runs})
    text = "\n\n".join(drawing.page(degrees).extract_text(extraction_mode="layout") for degrees in angles)
    shown = "".join(run.text for run in runs)
    if _digits(text) < _digits(shown) or len(_UNKNOWN.findall(shown)) > _MAX_UNKNOWN_SHARE * len(shown) + 1:
        raise EmadError(f"{place} has text in a font that cannot be read. Give the file that it was printed from.")
    text = _UNKNOWN.sub("\ufffd", _with_superscripts(text, runs))
    text = re.sub(r" ?@@(\d+)@@ ?", lambda match: f" {drawing.values[int(match[1])]} ", text)
    return "\n\n".join([text, *comments]), list(zip(drawing.pictures, areas_cm2, strict=True))


def _entry(holder: Any, *keys: str) -> Any:
    for key in keys:
        holder = holder[key] if isinstance(holder, dict) and key in holder else None
    return holder


def _numbers(values: Any) -> list[FloatObject]:
    return [FloatObject(value) for value in values]


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _draw_annotations(page: PageObject, drawing: _Drawing) -> Iterator[str]:
    """Fields, typed text and stamps are drawn where they stand. The comments are yielded."""
    for reference in page.annotations or []:
        annotation = reference.get_object()
        kind = _entry(annotation, "/Subtype")
        if kind in (None, "/Link", "/Popup") or (_entry(annotation, "/F") or 0) & _HIDDEN:
            continue
        left = min(annotation["/Rect"][0::2])
        bottom, top = sorted(annotation["/Rect"][1::2])
        value = _field_value(annotation) if kind == "/Widget" else _string(_entry(annotation, "/Contents"))
        appearance = _entry(annotation, "/AP", "/N")
        if value and kind in ("/Widget", "/FreeText"):
            drawing.write(value, left, max((bottom + top) / 2 - 4, top - 14))  # the baseline of its first line
            continue
        if _entry(appearance, "/BBox"):
            x, y = appearance["/BBox"][:2]
            drawing.operations += [([], b"q"), (_numbers([1, 0, 0, 1, left - x, bottom - y]), b"cm")]
            drawing.draw_form(appearance, None)
            drawing.operations.append(([], b"Q"))
        if value:
            yield value


def _field_value(widget: Any) -> str:
    if widget.get_inherited("/FT") == "/Btn" and "/AS" in widget:
        return "☐" if widget["/AS"] == "/Off" else "☒"
    value = widget.get_inherited("/V")
    options = [option.get_object() for option in widget.get_inherited("/Opt") or []]
    labels = {_string(option[0]): _string(option[1]) for option in options if isinstance(option, list)}
    chosen = map(_string, value if isinstance(value, list) else [value])
    return ", ".join(labels.get(each, each) for each in chosen)


def _string(value: Any) -> str:
    return "\n".join(value.splitlines()) if isinstance(value, str) else ""


def _survey(page: PageObject) -> tuple[list[_Run], list[float]]:
    """The page's runs of text in the order of drawing, and its pictures' areas in cm²."""
    runs, areas_cm2 = [], []

    def on_text(text: str, page_matrix: Any, text_matrix: Any, _font: Any, size: float) -> None:
        a, b, c, d, _, y = Transformation(text_matrix).transform(Transformation(page_matrix)).ctm
        if text.strip():
            runs.append(_Run(text, size * math.hypot(c, d), y, round(math.degrees(math.atan2(b, a)) / 90) % 4 * 90))

    def on_operation(operator: bytes, _operands: Any, matrix: Any, _text_matrix: Any) -> None:
        if operator == b"picture":
            areas_cm2.append(abs(matrix[0] * matrix[3] - matrix[1] * matrix[2]) * _CM_PER_POINT**2)

    page.extract_text(visitor_text=on_text, visitor_operand_before=on_operation)
    return runs, areas_cm2


def _with_superscripts(text: str, runs: list[_Run]) -> str:
    """Small digits that follow a number are a note's mark or a power, and no part of the number."""
    before = ""  # the line up to the mark, without spaces
    for line, mark in pairwise(runs):
        before, digits = (before + "".join(line.text.split()))[-20:], mark.text.strip()
        is_small = mark.size < _SUPERSCRIPT_SCALE * line.size and -1 < mark.baseline - line.baseline < line.size
        if is_small and re.search(r"\d[.,]?$", before) and re.fullmatch(r"\d[\d,–-]*", digits):
            words = r"\s*".join(map(re.escape, before))
            text = re.sub(rf"({words}){re.escape(digits)}", rf"\g<1>{digits.translate(_SUPERSCRIPTS)}", text, count=1)
        is_new_line = abs(mark.baseline - line.baseline) > 1 or "\n" in line.text
        if is_small or is_new_line or line.size < _SUPERSCRIPT_SCALE * mark.size:
            before = ""
    return text
