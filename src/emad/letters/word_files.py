"""A Word file's text as Word shows it, and the sizes of its pictures.

It is read from the elements: `Paragraph.text` leaves out insertions, fields, symbols and text boxes.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from reportlab.pdfbase.rl_codecs import RL_Codecs

from emad.core.errors import EmadError

RL_Codecs.register()  # for the Symbol font

_OTHER_PARTS = [getattr(RELATIONSHIP_TYPE, kind) for kind in ("FOOTNOTES", "ENDNOTES", "HEADER", "FOOTER", "COMMENTS")]
_UNREADABLE = {
    "altChunk": "text in another format. Open it in Word and save it again",
    "subDoc": "a link to another document. Paste that in as text",
    "control": "an ActiveX control. Type its value as text",
    "relIds": "a SmartArt diagram. Type its words as text",
    "OLEObject": "an embedded file, such as a spreadsheet. Paste that in as text",
}
_PICTURE_PROGRAM = re.compile("Picture|PBrush|Photo|Image|Draw|StaticMetafile|StaticDib", re.IGNORECASE)
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WINGDINGS = {0x6F: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☒", 0xFB: "✗", 0xFC: "✓", 0xE0: "→", 0xE8: "→"}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_CENTIMETRES = {"pt": 2.54 / 72, "in": 2.54, "cm": 1.0, "mm": 0.1}
_EMU_PER_CM = 360_000


def read_word(content: bytes, name: str) -> tuple[str, list[float]]:
    """The text of the body, then of the notes, headers, footers and comments; and the body's pictures' areas in cm²."""
    document = docx.Document(io.BytesIO(content))
    styles = {style.get(qn("w:styleId")): style for style in document.styles.element}
    links = document.part.rels.values()
    others = [parse_xml(link.target_part.blob) for kind in _OTHER_PARTS for link in links if link.reltype == kind]
    texts = []
    for root in (document.element.body, *others):
        _remove_unseen(root)
        _refuse_unreadable(root, name)
        texts.append("\n".join(_lines(root, styles)).strip("\n"))
    # The headers of the first, odd and even pages are often the same.
    return "\n\n".join(dict.fromkeys(filter(str.strip, texts))), list(_picture_areas_cm2(document.element.body))


def _kind(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _is_on(switch: Any) -> bool:
    return switch is not None and switch.get(qn("w:val")) not in ("0", "false", "off")


def _remove_unseen(root: Any) -> None:
    """Tracked deletions, the second form of what is stored in two, and the results of fields in a field's code."""
    unseen = [*root.iter(qn("w:del"), qn("w:moveFrom")), *root.findall(".//{*}trPr/{*}del/../..")]
    for forms in root.iter("{*}AlternateContent"):
        unseen += forms[1:]
    in_code = []
    for element in root.iter(qn("w:fldChar"), qn("w:t")):
        mark = element.get(qn("w:fldCharType"))
        if mark == "begin":
            in_code.append(True)
        elif mark and in_code:
            in_code[-1:] = [False] if mark == "separate" else []
        elif any(in_code):
            unseen.append(element)
    for element in unseen:
        element.getparent().remove(element)


def _refuse_unreadable(root: Any, name: str) -> None:
    for element in root.iter(*(f"{{*}}{kind}" for kind in _UNREADABLE)):
        if not _PICTURE_PROGRAM.search(element.get("ProgID", "")):  # an old letterhead's logo is an embedded file
            raise EmadError(f"{name} holds {_UNREADABLE[_kind(element)]}.")


def _outermost(container: Any, *tags: str) -> Iterator[Any]:
    """Through whatever wraps them: content controls, custom XML, tracked insertions."""
    for child in container:
        yield from [child] if child.tag in map(qn, tags) else _outermost(child, *tags)


def _lines(container: Any, styles: dict[str, Any]) -> Iterator[str]:
    for block in _outermost(container, "w:p", "w:tbl"):
        if _kind(block) == "tbl":
            yield from ["", *_table_lines(block, styles), ""]
            continue
        text = _text(block, styles)
        # Headings, notes and the items of a list stay together, as they do in a text file.
        yield from [text] if re.search(r"[\w:)]\s*$", text) else [text, ""]
        for box in _outermost(block, "w:txbxContent"):
            yield from ["", *_lines(box, styles), ""]


def _table_lines(table: Any, styles: dict[str, Any]) -> Iterator[str]:
    for row in _outermost(table, "w:tr"):
        cells = ["\n".join(_lines(cell, styles)) for cell in _outermost(row, "w:tc")]
        if row.find(".//{*}tbl") is None:
            yield "\t".join(" ".join(cell.split()) for cell in cells)
        else:  # the outer table only lays out the page
            yield "\n\n".join(cells)


def _text(element: Any, styles: dict[str, Any]) -> str:
    kind = _kind(element)
    if kind in ("pPr", "txbxContent"):
        return ""
    if kind == "t":
        return element.text or ""
    if kind == "sym":
        return _symbol(int(element.get(qn("w:char")), 16), element.get(qn("w:font"), ""))
    if kind == "textpath":  # WordArt
        return f" {element.get('string', '')} "
    if kind == "checkBox":
        state = element.find(qn("w:checked"))
        return "☒" if _is_on(element.find(qn("w:default")) if state is None else state) else "☐"
    if kind == "ddList":
        chosen = [*element.findall(qn("w:result")), *element.findall(qn("w:default"))]
        entries = [entry.get(qn("w:val")) for entry in element.findall(qn("w:listEntry"))] or [""]
        return entries[int(chosen[0].get(qn("w:val"))) if chosen else 0]
    text = "".join(_text(child, styles) for child in element)
    if kind == "r":
        return _as_formatted(text, element, styles)
    if kind == "den":  # of an equation's fraction
        return f"/{text}"
    return text.translate(_SUPERSCRIPTS) if kind == "sup" else _CHARACTERS.get(kind, text)


def _as_formatted(text: str, run: Any, styles: dict[str, Any]) -> str:
    formats = {_kind(each): each for each in run.findall(f"{qn('w:rPr')}/*")}
    if "rStyle" in formats and (style := styles.get(formats["rStyle"].get(qn("w:val")))) is not None:
        formats = {_kind(each): each for each in style.findall(f"{qn('w:rPr')}/*")} | formats
    if any(_is_on(formats.get(kind)) for kind in ("vanish", "strike", "dstrike")):
        return ""
    font = formats["rFonts"].get(qn("w:ascii")) if "rFonts" in formats else None
    if font in ("Symbol", "Wingdings") and run.find(qn("w:sym")) is None:
        text = re.sub("[!-~\uf020-\uf0ff]", lambda match: _symbol(ord(match[0]), font), text)
    if "vertAlign" in formats and formats["vertAlign"].get(qn("w:val")) == "superscript":
        return text.translate(_SUPERSCRIPTS)
    return text


def _symbol(code: int, font: str) -> str:
    """Word stores a symbol font's character as its byte, or as that plus 0xF000."""
    if font == "Symbol":
        return bytes([code & 0xFF]).decode("symbol", errors="replace")
    if font == "Wingdings":
        return _WINGDINGS.get(code & 0xFF, "\ufffd")
    return "\ufffd" if code >> 8 == 0xF0 else chr(code)


def _picture_areas_cm2(body: Any) -> Iterator[float]:
    for drawing in body.iter(qn("wp:inline"), qn("wp:anchor")):
        if list(drawing.iter(qn("a:blip"), qn("c:chart"))):
            extent = drawing.find(qn("wp:extent"))
            yield int(extent.get("cx")) * int(extent.get("cy")) / _EMU_PER_CM**2
    for shape in body.findall(".//{*}imagedata/.."):  # as Word 2003 stored pictures
        sides = re.findall(r"(?:^|;)\s*(?:width|height):([\d.]+)(pt|in|cm|mm)", shape.get("style", ""))
        if len(sides) == 2:
            width, height = (float(length) * _CENTIMETRES[unit] for length, unit in sides)
            yield width * height
