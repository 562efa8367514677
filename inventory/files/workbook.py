"""An xlsx workbook's sheets, with each cell as the text that means the same."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from inventory.common.errors import Refused
from inventory.files.sheets import MAX_COLUMNS, Sheet, StruckText
from inventory.files.xlsx import CellStyle, Package, unpack

UNCALCULATED = "#UNCALCULATED!"
EXCEL_MAX_ROWS = 2**20
PLAIN = CellStyle()


def read_sheets(data: bytes) -> list[Sheet]:
    with _refusing_damage():
        package = unpack(data)
        book = _open(package, results=True)
        formulas = _open(package, results=False) if package.has_uncalculated else None
        return [
            Sheet(
                sheet.title,
                partial(_rows, sheet, formulas[sheet.title] if formulas else None, package.styles),
                merged=package.merged.get(sheet._worksheet_path, {}),
                hidden_rows=package.hidden_rows.get(sheet._worksheet_path, ()),
                hidden_columns=package.hidden_columns.get(sheet._worksheet_path, ()),
                is_hidden=sheet.sheet_state in ("hidden", "veryHidden"),
            )
            for sheet in book.worksheets
        ]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile, zlib, the XML parser or int() raise
        raise Refused(
            "The file is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from error


def _open(package: Package, *, results: bool) -> Any:
    import openpyxl  # here, so that other commands and workers need not load it

    with warnings.catch_warnings(action="ignore"):  # about the parts that the copy lacks
        return openpyxl.load_workbook(
            package.data, read_only=True, data_only=results, keep_links=False, rich_text=True
        )


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    for row in islice(sheet.iter_rows(), EXCEL_MAX_ROWS):
        yield row[:MAX_COLUMNS]


def _rows(sheet: Any, formulas: Any | None, styles: Mapping[int, CellStyle]) -> Iterator[list[str]]:
    with _refusing_damage():
        if formulas is None:
            yield from ([_text(cell, styles) for cell in row] for row in _cells(sheet))
            return
        for row, formula_row in zip(_cells(sheet), _cells(formulas), strict=True):
            yield [
                UNCALCULATED if _lacks_result(*pair) else _text(pair[0], styles)
                for pair in zip(row, formula_row, strict=True)
            ]


def _lacks_result(cell: Any, formula_cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and formula_cell.data_type == "f"


def _text(cell: Any, styles: Mapping[int, CellStyle]) -> str:
    value = cell.value
    if value is None:
        return ""
    style = styles.get(cell._style_id, PLAIN)
    text = _value_text(value, style.number_format, epoch=cell.parent.parent.epoch)
    # Text in several fonts is a list of strings, and of pieces that have a font of their own.
    pieces = value if isinstance(value, list) else ()
    if style.is_struck or any(not isinstance(each, str) and each.font.strike for each in pieces):
        return StruckText(text)
    return text


def _value_text(value: object, number_format: str, *, epoch: datetime) -> str:
    if isinstance(value, date):
        return _date_text(value, number_format)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if _date_letters(number_format):
        return _serial_text(value, number_format, epoch)
    number = f"{value:.15g}"  # the digits that Excel keeps
    if re.fullmatch(r"\d+\.\d{3}", number):
        number += "0"  # so that it cannot be taken for thousands
    return number + _shown_unit(number_format)


def _serial_text(serial: float, number_format: str, epoch: datetime) -> str:
    from openpyxl.utils.datetime import from_excel

    try:
        moment = from_excel(serial, epoch)
    except (OverflowError, ValueError):
        return "#VALUE!"
    return _date_text(moment, number_format) if isinstance(moment, date) else str(moment)


def _date_text(day: date, number_format: str) -> str:
    """A cell that shows Jun-29 holds 1 June 2029, but means the month."""
    is_month = day.day == 1 and _date_letters(number_format) == {"m", "y"}
    return day.isoformat()[: 7 if is_month else 10]


@lru_cache(maxsize=256)
def _date_letters(number_format: str) -> set[str]:
    """The parts of a date or time that the format shows. It has none if it is that of a number."""
    from openpyxl.styles.numbers import is_date_format

    codes = re.sub(r'"[^"]*"|\[[^\]]*\]|\\.', "", number_format.split(";")[0].lower())
    return set(codes) & set("dmyhs") if is_date_format(number_format) else set()


@lru_cache(maxsize=256)
def _shown_unit(number_format: str) -> str:
    """A currency or a unit of time that the cell shows through its format alone."""
    shown = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r'"\1"', number_format.split(";")[0])
    unit = re.search(r'[€£$¥₹%]|(?<=") ?([A-Z]{3}|zł|Kč|kr|weeks?|years?) ?(?=")', re.sub(r"_.", "", shown))
    return f" {unit[0].strip()}" if unit else ""
