"""One capacity table, and ways to save it."""

import csv
import io

import openpyxl

HEADINGS = ["reference", "gpu", "region", "count", "earliest_start", "min_term_months", "price_per_gpu_hour"]
ROWS = [
    ["FRA-1", "H100", "Frankfurt", "1024", "2027-03-01", "12", "2.10"],
    ["ZRH-1", "H200", "Zürich", "128", "2027-04-01", "3", "3.25"],
]


def as_csv(rows, *, separator=",", encoding="utf-8", line_end="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(formats=None, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell, number_format in (formats or {}).items():
            sheet[cell].number_format = number_format
        for cells in merged:
            sheet.merge_cells(cells)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()
