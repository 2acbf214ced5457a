"""Workbooks made in memory."""

import io
import struct
import zipfile

import openpyxl
import xlwt

HEADER = ["name", "size", "score"]
ROWS = [("a", 10, 1.234), ("b", 20, 2.5), ("c", 30, 4.5)]
TABLE = [HEADER, *ROWS]
README = [["About this file"], ["Author", "Jo"], ["Exported", "2024-01-31"]]


class Percent(float):
    """A number that is shown as a percentage."""


def xlsx(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for i, row in enumerate(rows, 1):
            for j, cell in enumerate(row, 1):
                if isinstance(cell, Percent):
                    sheet.cell(i, j).number_format = "0.0%"
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.write(i, j, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods(sheets, after=""):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            start = '<table:table-cell office:value-type="string">'
            return f"{start}<text:p>{value}</text:p></table:table-cell>"
        kind = "percentage" if isinstance(value, Percent) else "float"
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}"/>'

    def table(name, rows):
        cells = ("".join(map(cell, row or [None])) for row in rows)
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
        return f'<table:table table:name="{name}">{body}{after}</table:table>'

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        + "".join(table(name, rows) for name, rows in sheets.items())
        + "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def xlsb(sheets, last_row=None):
    def record(kind, body=b""):
        start = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
        return bytes([*start, len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(j, value):
        start = struct.pack("<II", j, isinstance(value, Percent))
        if isinstance(value, str):
            return record(6, start + text(value))
        return b"" if value is None else record(5, start + struct.pack("<d", value))

    def sheet(rows):
        body = b"".join(
            record(0, struct.pack("<I13x", i)) + b"".join(cell(*pair) for pair in enumerate(row))
            for i, row in [*enumerate(rows), *([last_row] if last_row else [])]
        )
        return record(129) + record(148, bytes(16)) + record(145) + body + record(146) + record(130)

    entries = [struct.pack("<II", 0, i) + text(f"r{i}") + text(n) for i, n in enumerate(sheets)]
    links = "".join(
        f'<Relationship Id="r{i}" Target="worksheets/{i}.bin"/>' for i in range(len(sheets))
    )
    styles = [record(47, struct.pack("<HH12x", 0, number)) for number in (0, 10)]
    book = [record(131), *(record(156, entry) for entry in entries), record(144), record(132)]
    return zipped(
        {
            "xl/workbook.bin": b"".join(book),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{links}</Relationships>",
            "xl/styles.bin": b"".join([record(617, struct.pack("<I", 2)), *styles, record(618)]),
            **{f"xl/worksheets/{i}.bin": sheet(rows) for i, rows in enumerate(sheets.values())},
        }
    )


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def merged(*ranges):
    return lambda book: [book.active.merge_cells(cells) for cells in ranges]
