"""Workbooks, written by hand."""

import io
import zipfile


def workbook(**sheets):
    """The least that makes an xlsx file. A sheet maps cell addresses to values."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        listing = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("xl/workbook.xml", f"<workbook><sheets>{listing}</sheets></workbook>")
        base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        link = f'<Relationship Id="{{0}}" Type="{base}/{{1}}" Target="{{2}}"/>'.format
        root = link("book", "officeDocument", "xl/workbook.xml")
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        links = "".join(link(name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, values in sheets.items():
            body = "".join(
                f'<c r="{at}" t="{"str" if isinstance(value, str) else "n"}"><v>{value}</v></c>'
                for at, value in values.items()
            )
            archive.writestr(
                f"xl/worksheets/{name}.xml",
                '<worksheet><dimension ref="A1:XFD1048576"/>'
                f"<sheetData><row>{body}</row></sheetData></worksheet>",
            )
    return buffer.getvalue()


def open_document(rows):
    """An ods file that ends, as LibreOffice's do, in a million empty rows."""
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    cell = '<table:table-cell table:number-columns-repeated="{}" {}/>'.format
    filled = row(rows, cell(90, 'office:value-type="float" office:value="1.5"'))
    sheet = f'<table:table table:name="s">{filled}{row(10**6, cell(1000, ""))}</table:table>'
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    return buffer.getvalue()
