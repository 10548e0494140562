"""A letter's plain text, Word or PDF file to its text, or its refusal as too large, damaged or only a picture.

A table's row is a line, with tabs or spaces between its cells.
"""

import io
import logging
import re
import zipfile
from pathlib import Path

from emad.core.errors import ClinicalError, EmadError
from emad.readers.tables.sheets import decoded

MAX_KILOBYTES = 200  # of text
MAX_MEGABYTES = 10  # of a Word or PDF file, which may hold a letterhead's pictures; and of a Word file's unpacked text
MAX_UNPACKED_MEGABYTES = 100
MAX_PAGES = 20
PICTURE_NOTE = "[A picture was not read.]"
_LOGO_CM2 = 40  # a logo or a signature is at most about 10 by 4 cm
_SCAN_CM2 = 150  # a quarter of an A4 page
_MAX_STAMP_WORDS = 40  # of what a fax machine or a records system prints on a scan
_NOT_TEXT = re.compile(r"\A(?:%PDF|\{\\rtf)|[\x00-\x08\x0e-\x19]")
_ONE_LETTER = "Give one person's letter."
_THE_ORIGINAL = "Give the file that it was printed from."


def read_text(path: Path) -> str:
    reader = {".docx": _word_text, ".pdf": _pdf_text}.get(path.suffix.lower())
    if reader is None:
        return _plain_text(_content(path, MAX_KILOBYTES * 1000, f"{MAX_KILOBYTES} kB"), path.name)
    content = _content(path, MAX_MEGABYTES * 10**6, f"{MAX_MEGABYTES} MB")
    try:
        text = reader(content, path.name)
    except EmadError:
        raise
    except Exception:  # neither library has one root for what a damaged file raises
        why = f"it is damaged, needs a password, or is not a {path.suffix} file"
        raise EmadError(f"{path.name} cannot be opened: {why}.") from None
    if not text.strip():
        raise EmadError(f"{path.name} has no text: it is empty, or is a picture. {_THE_ORIGINAL}")
    if len(text) > MAX_KILOBYTES * 1000:
        raise EmadError(f"The text of {path.name} is over the limit of {MAX_KILOBYTES} kB. {_ONE_LETTER}")
    return text


def _content(path: Path, limit_bytes: int, limit: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit_bytes + 1)
    except OSError as error:
        raise EmadError(f"{path} cannot be read: {error.strerror}. Give a text, .docx or .pdf file.") from None
    if len(content) > limit_bytes:
        raise EmadError(f"{path.name} is over the limit of {limit}. {_ONE_LETTER}")
    return content


def _plain_text(content: bytes, name: str) -> str:
    try:
        text = decoded(content)
    except ClinicalError:
        text = None
    if text is None or _NOT_TEXT.search(text):
        raise EmadError(f"{name} is not plain text. Save it as .docx, .pdf or UTF-8 text.")
    return text


def _word_text(content: bytes, name: str) -> str:
    from emad.letters.word_files import read_word

    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    markup_bytes = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    if markup_bytes > MAX_MEGABYTES * 10**6 or sum(part.file_size for part in parts) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise EmadError(f"{name} is over the limit of size when it is unpacked. {_ONE_LETTER}")
    text, areas_cm2 = read_word(content, name)
    return _with_pictures(text, areas_cm2, name)


def _pdf_text(content: bytes, name: str) -> str:
    import pypdf

    from emad.letters.pdf_files import read_page

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = pypdf.PdfReader(io.BytesIO(content))
    if len(reader.pages) > MAX_PAGES:
        raise EmadError(f"{name} is over the limit of {MAX_PAGES} pages. {_ONE_LETTER}")
    root = reader.root_object
    if "/Collection" in root or root.get("/NeedsRendering") == pypdf.generic.BooleanObject(True):
        raise EmadError(f"{name} is a portfolio or an XFA form, whose text is not on its pages. Print it to a new PDF.")
    places = [f"Page {number} of {name}" for number in range(1, len(reader.pages) + 1)]
    pages = [read_page(page, place) for page, place in zip(reader.pages, places, strict=True)]
    # A picture that lies behind a page of text is the stationery, on the letter's short last page too.
    stationery = {number for text, pictures in pages if _is_prose(text) for number, _ in pictures if number}
    texts = []
    for place, (text, pictures) in zip(places, pages, strict=True):
        areas_cm2 = [area for number, area in pictures if _is_prose(text) or number not in stationery]
        texts.append(_with_pictures(text, areas_cm2, place))
    return "\n".join(texts)


def _is_prose(text: str) -> bool:
    return len(text.split()) > _MAX_STAMP_WORDS


def _with_pictures(text: str, areas_cm2: list[float], place: str) -> str:
    if sum(areas_cm2) > _SCAN_CM2 and not _is_prose(text):
        raise EmadError(f"{place} is a picture, with little or no text. {_THE_ORIGINAL}")
    return f"{text}\n\n{PICTURE_NOTE}\n" if text.strip() and max(areas_cm2, default=0) > _LOGO_CM2 else text
