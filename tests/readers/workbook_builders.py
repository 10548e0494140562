"""Small XLSX workbooks, written by hand from their cells. An int among the cells is a date."""

import io
import zipfile


def xml_cell(reference, value):
    if isinstance(value, tuple):  # a formula, with its saved result
        return f'<c r="{reference}"><f>{value[0]}</f><v>{value[1]}</v></c>'
    if isinstance(value, str):
        return f'<c r="{reference}" t="inlineStr"><is><t>{value}</t></is></c>'
    return f'<c r="{reference}" s="{int(isinstance(value, int))}"><v>{value}</v></c>'


def workbook(*sheets, merged=(), hidden=(), settings=""):
    """Each sheet maps row numbers to cells, which start in column B."""
    content, numbers = io.BytesIO(), range(len(sheets))
    with zipfile.ZipFile(content, "w") as archive:
        states = ["hidden" if n in hidden else "visible" for n in numbers]
        names = "".join(f'<sheet name="Sheet{n}" state="{states[n]}" r:id="r{n}"/>' for n in numbers)
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = "".join(
            f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in numbers
        )
        root = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets>{settings}</workbook>')
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        formats = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
        archive.writestr("xl/styles.xml", f"<styleSheet>{formats}</styleSheet>")
        for n, sheet in enumerate(sheets):
            rows = "".join(
                f'<row r="{r}">' + "".join(xml_cell(f"{chr(66 + c)}{r}", v) for c, v in enumerate(row)) + "</row>"
                for r, row in sheet.items()
            )
            merges = "".join(f'<mergeCell ref="{span}"/>' for span in merged)
            xml = f"<worksheet><sheetData>{rows}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"
            archive.writestr(f"xl/worksheets/{n}.xml", xml)
    return content.getvalue()
