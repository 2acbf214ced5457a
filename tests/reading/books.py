"""Workbooks made in memory."""

import io
import zipfile

import openpyxl
import xlwt

HEADER = ["name", "size", "score"]
ROWS = [("a", 10, 1.234), ("b", 20, 2.5), ("c", 30, 4.5)]
TABLE = [HEADER, *ROWS]
README = [["About this file"], ["Author", "Jo"], ["Exported", "2024-01-31"]]


def xlsx(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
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


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def merged(*ranges):
    return lambda book: [book.active.merge_cells(cells) for cells in ranges]
