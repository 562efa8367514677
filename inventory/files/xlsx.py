"""An xlsx file's XML, made fit for openpyxl, and what openpyxl's read-only mode does not report of it.

openpyxl refuses a whole workbook over one odd colour, view or property, and knows no Strict Open XML.
So it gets a copy that has only the sheets' names and cells, and the styles are read here.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from inventory.common.errors import Refused
from inventory.files.sheets import (
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    MIN_CELLS_PER_RECORD,
    TooManyRows,
)

STRICT_NAMESPACES = {
    b"purl.oclc.org/ooxml/spreadsheetml/main": b"schemas.openxmlformats.org/spreadsheetml/2006/main",
    b"purl.oclc.org/ooxml/officeDocument/": b"schemas.openxmlformats.org/officeDocument/2006/",
}
SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml")
UNREAD_PART = re.compile(r"docProps/|xl/(chartsheets|charts|drawings|media|theme|worksheets/_rels)/")
FORMULA_WITHOUT_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
MERGED_CELLS = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
ROW = re.compile(rb"<(?:\w+:)?row\b[^<>]*>")
COLUMNS = re.compile(rb"<(?:\w+:)?col\b[^<>]*>")
HIDDEN = re.compile(rb"""\s(hidden=["'](1|true)|(ht|width)=["']0(\.0*)?)["']""")


class CellStyle(NamedTuple):
    number_format: str = "General"
    is_struck: bool = False


@dataclass
class Package:
    """`data` is the copy for openpyxl. The other fields are as in `Sheet`, by the path of a sheet's XML."""

    data: io.BytesIO = field(default_factory=io.BytesIO)
    styles: dict[int, CellStyle] = field(default_factory=dict)
    has_uncalculated: bool = False
    merged: dict[str, dict[tuple[int, int], int]] = field(default_factory=dict)
    hidden_rows: dict[str, set[int]] = field(default_factory=dict)
    hidden_columns: dict[str, set[int]] = field(default_factory=dict)


def unpack(data: bytes) -> Package:
    """Also enforces the limits, before the slow parsing."""
    package, records = Package(), 0
    with (
        zipfile.ZipFile(io.BytesIO(data)) as archive,
        zipfile.ZipFile(package.data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Refused(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB.")
        for name in sorted(set(archive.namelist())):
            if UNREAD_PART.match(name):
                continue
            xml = archive.read(name)
            for strict, usual in STRICT_NAMESPACES.items():
                xml = xml.replace(strict, usual)
            if name == "xl/styles.xml":
                package.styles = _styles(_parse(xml))
                continue
            if name == "xl/workbook.xml":
                xml = _only_sheets_and_epoch(_parse(xml))
            elif SHEET_PART.fullmatch(name):
                records += _count_records(xml) - 1  # less its headings
                if records > MAX_ROWS:
                    raise TooManyRows
                package.has_uncalculated |= bool(FORMULA_WITHOUT_RESULT.search(xml))
                package.merged[name] = _vertical_merges(xml)
                package.hidden_rows[name] = _hidden_rows(xml)
                package.hidden_columns[name] = _hidden_columns(xml)
                xml = _only_cells(xml)
            copy.writestr(name, xml)
    return package


def _parse(xml: bytes) -> Element:
    from openpyxl.xml.functions import fromstring  # which refuses entity bombs

    root: Element = fromstring(xml)
    return root


def _styles(root: Element) -> dict[int, CellStyle]:
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    formats = {str(number): code for number, code in BUILTIN_FORMATS.items()} | {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/{*}numFmt")
    }
    struck_fonts = {
        str(index)
        for index, font in enumerate(root.iterfind("{*}fonts//{*}font"))
        if any(each.get("val") not in ("0", "false") for each in font.iterfind("{*}strike"))
    }
    return {
        index: CellStyle(formats.get(each.get("numFmtId", ""), "General"), each.get("fontId") in struck_fonts)
        for index, each in enumerate(root.iterfind("{*}cellXfs//{*}xf"))
    }


def _only_sheets_and_epoch(root: Element) -> bytes:
    workbook = Element(root.tag)
    for each in root.iterfind("{*}workbookPr[@date1904]"):
        workbook.append(Element(each.tag, date1904=each.attrib["date1904"]))
    workbook.extend(root.findall("{*}sheets"))
    return bytes(tostring(workbook))


def _only_cells(xml: bytes) -> bytes:
    root = re.search(rb"<(\w+:|)worksheet\b[^<>]*>", xml)
    if root is None:
        return xml
    prefix = root[1]
    xml = re.sub(rb"<(%bsheetData) ?/>" % prefix, rb"<\1></\1>", xml)
    start, end = xml.find(b"<%bsheetData" % prefix), xml.rfind(b"</%bsheetData>" % prefix)
    if not 0 < start < end:
        return xml
    # Without a dimension, openpyxl would parse the whole sheet in search of one.
    head = xml[: root.end()] + b'<%bdimension ref="A1"/>' % prefix
    return b"".join([head, memoryview(xml)[start:end], b"</%bsheetData></%bworksheet>" % (prefix, prefix)])


def _count_records(xml: bytes) -> int:
    starts = chain((row.start() for row in ROW.finditer(xml)), [len(xml)])
    return sum(
        xml.count(b"</v>", start, end) + xml.count(b"</is>", start, end) >= MIN_CELLS_PER_RECORD
        for start, end in pairwise(starts)
    )


def _vertical_merges(xml: bytes) -> dict[tuple[int, int], int]:
    from openpyxl.worksheet.cell_range import CellRange

    ranges = (CellRange(each.decode()) for each in MERGED_CELLS.findall(xml))
    return {(each.min_row, each.min_col - 1): each.max_row for each in ranges if each.max_row > each.min_row}


def _hidden_rows(xml: bytes) -> set[int]:
    hidden, number = set(), 0
    for row in ROW.finditer(xml):
        number = _attribute(row[0], b"r") or number + 1
        if HIDDEN.search(row[0]):
            hidden.add(number)
    return hidden


def _hidden_columns(xml: bytes) -> set[int]:
    return {
        index
        for tag in filter(HIDDEN.search, COLUMNS.findall(xml))
        for index in range(_attribute(tag, b"min") - 1, min(_attribute(tag, b"max"), MAX_COLUMNS))
    }


def _attribute(tag: bytes, name: bytes) -> int:
    found = re.search(rb"""\s%b=["'](\d+)""" % name, tag)
    return int(found[1]) if found else 0
