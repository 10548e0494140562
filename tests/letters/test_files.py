"""Word and PDF letters are read as they are shown, and any file that cannot be read is refused with its cause."""

import io
import zipfile

import docx
import pypdf
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls
from docx.shared import Cm
from PIL import Image
from pypdf.annotations import FreeText, Text
from pypdf.generic import DictionaryObject, NameObject
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from emad.core.errors import EmadError
from emad.letters.files import MAX_MEGABYTES, MAX_PAGES, PICTURE_NOTE, read_text

PROSE = "She came with her daughter, and lives alone near the harbour. " * 4
NAMESPACES = f'{nsdecls("w", "m")} xmlns:mc="urn:mc" xmlns:o="urn:o" xmlns:dgm="urn:dgm"'


def lines(path):
    return [" ".join(line.split()) for line in read_text(path).splitlines() if line.strip()]


def w(tags, *content):
    """`w("p r", x)` is x in a run in a paragraph."""
    markup = "".join(content)
    for tag in reversed(tags.split()):
        name = tag if ":" in tag else f"w:{tag}"
        markup = f"<{name}>{markup}</{name}>"
    return markup


def run(text, formats=""):
    return w("r", w("rPr", formats), f'<w:t xml:space="preserve">{text}</w:t>')


def cell(text):
    return w("tc p", run(text))


def mark(kind, content=""):
    return w("r", f'<w:fldChar w:fldCharType="{kind}">{content}</w:fldChar>')


def word(path, markup):
    document = docx.Document()
    document.element.body[:0] = list(docx.oxml.parse_xml(f"<w:body {NAMESPACES}>{markup}</w:body>"))
    document.save(path)
    return path


def word_with_picture(path, width_cm, text):
    document, image = docx.Document(), io.BytesIO()
    Image.new("L", (8, 8)).save(image, "png")
    document.add_paragraph(text)
    document.add_picture(image, width=Cm(width_cm))
    document.save(path)
    return path


DROP_DOWN = w("ffData ddList", '<w:result w:val="1"/><w:listEntry w:val="0"/><w:listEntry w:val="0.5"/>')
BOX = w("txbxContent", w("p", run("MoCA 19")), w("p", run("3 words recalled")))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (w("del", run("22")) + w("ins", run("28")), "28"),
        (w("smartTag", run("2")) + w("hyperlink", run("8")) + w("sdt sdtContent fldSimple", run("/30")), "28/30"),
        (run("22", "<w:strike/>") + run("type here", "<w:vanish/>") + run("28", '<w:vanish w:val="0"/>'), "28"),
        (run("28") + run("3", '<w:vertAlign w:val="superscript"/>'), "28³"),
        (run("Aβ") + run("42", '<w:vertAlign w:val="subscript"/>'), "Aβ42"),
        (w("r", '<w:sym w:font="Symbol" w:char="F0B3"/>') + run("e4", '<w:rFonts w:ascii="Symbol"/>'), "≥ε4"),
        (w("r", '<w:sym w:font="Wingdings" w:char="F0FE"/><w:sym w:font="Webdings" w:char="F021"/>'), "☒\ufffd"),
        (w("m:oMath m:f", w("m:num m:r m:t", "28"), w("m:den m:r m:t", "30")), "28/30"),
        (mark("begin", DROP_DOWN) + mark("end"), "0.5"),
        (mark("begin", w("ffData checkBox", '<w:default w:val="0"/><w:checked/>')) + mark("end"), "☒"),
        (
            mark("begin") * 2 + mark("separate") + run("F") + mark("end") + mark("separate") + run("she") + mark("end"),
            "she",
        ),
    ],
    ids=range(11),
)
def test_a_paragraph_is_read_as_word_shows_it(tmp_path, markup, expected):
    assert lines(word(tmp_path / "letter.DOCX", w("p", markup))) == [expected]


@pytest.mark.parametrize(
    "rows",
    [
        w("tr", cell("FAQ"), cell("3")),
        w("tr", cell("FAQ"), w("sdt sdtContent", cell("3"))),
        w("sdt sdtContent customXml tr", cell("FAQ"), cell("3")),
        w("tr tc tbl tr", cell("FAQ"), cell("3")),
        w("tr", w("trPr del"), cell("CDR")) + w("tr", cell("FAQ"), cell("3")),
    ],
    ids=range(5),
)
def test_a_row_is_a_line_whatever_wraps_it(tmp_path, rows):
    assert read_text(word(tmp_path / "a.docx", w("tbl", rows))) == "FAQ\t3"


def test_a_text_box_stored_in_two_forms_is_read_once(tmp_path):
    markup = w("p", run("Scores"), w("r mc:AlternateContent", w("mc:Choice", BOX), w("mc:Fallback", BOX)))
    assert lines(word(tmp_path / "a.docx", markup)) == ["Scores", "MoCA 19", "3 words recalled"]


def test_notes_headers_footers_and_comments_follow_the_body(tmp_path):
    document = docx.Document()
    document.add_comment(document.add_paragraph("Body").runs, "Comment")
    document.sections[0].header.add_paragraph("Header")
    document.sections[0].footer.add_paragraph("Footer")
    notes = f"<w:footnotes {NAMESPACES}>{w('footnote p', run('Note'))}</w:footnotes>".encode()
    document.part.relate_to(Part(PackURI("/word/footnotes.xml"), "text/xml", notes), RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(tmp_path / "a.docx")
    assert lines(tmp_path / "a.docx") == ["Body", "Note", "Header", "Footer", "Comment"]


@pytest.mark.parametrize(
    ("markup", "message"),
    [
        (w("altChunk"), "another format"),
        (w("p r object", '<o:OLEObject ProgID="Excel.Sheet.12"/>'), "embedded file"),
        (w("p r drawing dgm:relIds"), "SmartArt"),
    ],
)
def test_a_word_file_with_text_out_of_reach_is_refused(tmp_path, markup, message):
    with pytest.raises(EmadError, match=message):
        read_text(word(tmp_path / "a.docx", w("p", run(PROSE)) + markup))


def test_a_logo_in_word_is_passed_over_and_a_large_picture_is_noted(tmp_path):
    old_logo = w("p", run("FAQ 3"), w("r object", '<o:OLEObject ProgID="Word.Picture.8"/>'))
    assert lines(word(tmp_path / "a.docx", old_logo)) == ["FAQ 3"]
    assert lines(word_with_picture(tmp_path / "a.docx", 4, "FAQ 3")) == ["FAQ 3"]
    assert lines(word_with_picture(tmp_path / "a.docx", 16, PROSE)) == [PROSE.strip(), PICTURE_NOTE]


def pdf(path, draw, text="FAQ:"):
    page = Canvas(str(path))
    page.drawString(50, 700, text)
    draw(page)
    page.save()
    return path


def picture(page, width, height, y=0):
    page.drawImage(ImageReader(Image.new("L", (8, 8))), 0, y, width, height)


def scan_in_strips(page):
    for y in range(0, 600, 20):
        page.drawInlineImage(Image.new("L", (8, 8)), 0, y, 500, 20)


def unmapped_font(path):
    writer = pypdf.PdfWriter(clone_from=pdf(path, lambda _: None, "FAQ 3"))
    font = writer.pages[0]["/Resources"]["/Font"]["/F1"]
    font[NameObject("/Subtype")] = NameObject("/Type3")
    font[NameObject("/CharProcs")] = DictionaryObject({NameObject("/glyph1"): DictionaryObject()})
    writer.write(path)


def in_xobject(page):
    page.beginForm("score")
    page.setFont("Courier", 12)
    page.drawString(0, 0, "3")
    page.endForm()
    page.translate(120, 700)
    page.doForm("score")


def turned(page):
    page.rotate(90)
    page.drawString(100, -30, "MoCA 19")


def raised(page):
    page.drawString(90, 700, "12")
    page.setFontSize(8)
    page.drawString(90 + page.stringWidth("12", "Helvetica", 12), 704, "3")


def signed_overleaf(page):
    picture(page, 200, 80)
    page.showPage()
    picture(page, 150, 60)


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (in_xobject, ["FAQ: 3"]),
        (turned, ["FAQ:", "MoCA 19"]),
        (raised, ["FAQ: 12³"]),
        (signed_overleaf, ["FAQ:"]),
        (lambda page: page.acroForm.textfield(value="3", x=100, y=694, height=20), ["FAQ: 3"]),
        (lambda page: page.acroForm.choice(value="b", options=[("3", "b")], x=100, y=694, height=20), ["FAQ: 3"]),
        (lambda page: page.acroForm.checkbox(checked=True, x=100, y=694), ["FAQ: ☒"]),
    ],
)
def test_a_pdf_is_read_as_it_is_shown(tmp_path, draw, expected):
    assert lines(pdf(tmp_path / "a.pdf", draw)) == expected


def test_a_pdf_with_a_table_and_a_notes_mark(tmp_path):
    prose = Paragraph("Her MoCA was 19.<super>2</super> She drives.", getSampleStyleSheet()["Normal"])
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build([prose, Table([["Test", "2022"], ["FAQ", "1"]], colWidths=90)])
    assert lines(tmp_path / "a.pdf") == ["Her MoCA was 19.² She drives.", "Test 2022", "FAQ 1"]


def test_an_annotated_pdf_that_is_encrypted_with_no_password(tmp_path):
    writer = pypdf.PdfWriter(clone_from=pdf(tmp_path / "a.pdf", lambda _: None))
    writer.add_annotation(0, Text(text="Ask her son.", rect=(0, 0, 9, 9)))
    writer.add_annotation(0, FreeText(text="≥ 3", rect=(100, 694, 200, 714)))
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write(tmp_path / "b.pdf")
    assert lines(tmp_path / "b.pdf") == ["FAQ: ≥ 3", "Ask her son."]


def test_stationery_that_fills_the_page_is_no_scan(tmp_path):
    def draw(page):
        picture(page, 595, 842)
        page.showPage()
        picture(page, 595, 842)
        page.drawString(50, 700, "Yours sincerely")

    assert lines(pdf(tmp_path / "a.pdf", draw, PROSE)) == [PROSE.strip(), PICTURE_NOTE, "Yours sincerely"]


def scanned(path):
    Image.new("L", (8, 8)).save(path)


def long_pdf(path):
    writer = pypdf.PdfWriter()
    for _ in range(MAX_PAGES + 1):
        writer.add_blank_page(10, 10)
    writer.write(path)


def locked_pdf(path):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(10, 10)
    writer.encrypt("secret")
    writer.write(path)


def packed(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(MAX_MEGABYTES * 10**6 + 1))


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.pdf", scanned, "is a picture"),
        ("a.pdf", lambda path: pdf(path, lambda page: picture(page, 500, 400), "Fax, page 1"), "Page 1 of a.pdf is a"),
        ("a.pdf", lambda path: pdf(path, scan_in_strips, "Fax, page 1"), "is a picture"),
        ("a.pdf", lambda path: pdf(path, lambda page: page.rect(9, 9, 9, 9), ""), "has no text"),
        ("a.pdf", unmapped_font, "font that cannot be read"),
        ("a.docx", lambda path: word_with_picture(path, 16, "See below."), "is a picture"),
        ("a.pdf", long_pdf, "limit of 20 pages"),
        ("a.pdf", locked_pdf, "needs a password"),
        ("a.pdf", lambda path: path.write_bytes(bytes(MAX_MEGABYTES * 10**6 + 1)), "limit of 10 MB"),
        ("a.docx", packed, "when it is unpacked"),
        ("a.docx", lambda path: path.write_text("MMSE 22"), "not a .docx file"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(EmadError, match=message):
        read_text(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04\x14\x00\x00\x00word/document.xml", "not plain text"),
        (b"%PDF-1.7 MMSE 24.", "not plain text"),
        (rb"{\rtf1 MMSE 24.}", "not plain text"),
        (bytes(range(256)), "not plain text"),
        (b"MMSE 24. " * 30_000, "over the limit"),
    ],
    ids=range(5),
)
def test_what_is_not_a_report_is_refused(tmp_path, content, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(EmadError, match=message):
        read_text(tmp_path / "text")


@pytest.mark.parametrize("name", ["missing.txt", "."])
def test_what_is_not_a_file_is_refused(tmp_path, name):
    with pytest.raises(EmadError, match="cannot be read"):
        read_text(tmp_path / name)
