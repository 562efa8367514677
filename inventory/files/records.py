"""Turn a table's cells into values, and report every cell that cannot be read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from typing import Any

from inventory.common.errors import Refused
from inventory.common.formatting import one_line
from inventory.common.terms import Length, today
from inventory.files import dates, numbers, text_cells
from inventory.files.dates import AmbiguousDate, DateOrder
from inventory.files.ends import EndColumn
from inventory.files.headings import FileLayout, heading_words
from inventory.files.rate_headings import months_of_column, read_rate_heading
from inventory.files.report import ImportProblem, ImportReport
from inventory.files.sheets import Progress
from inventory.files.table import Row, Table
from inventory.files.workbook import UNCALCULATED

Reader = Callable[[str], Any]

MAX_CELL_CHARS = 500
BASE_PRICE = "price_per_gpu_hour"
NO_PRICE = {"on request", "price on request", "on application", "poa", "por", "tbc", "tbd", "auf anfrage"}
NO_PRICE |= {"upon request", "contact sales", "contact us", "call", "ask"}
NO_END = {"open", "open-ended", "open ended", "ongoing", "indefinite", "unlimited", "never", "no end"}


@dataclass(frozen=True, slots=True)
class Record:
    """A row's values, for the columns that the file has. An empty or invalid cell gives None."""

    reader: "TableReader"
    row: Row
    values: dict[str, Any]
    is_valid: bool

    def start_in(self, column: str, existing: date | None) -> date:
        """The start date. “Now” keeps an existing earlier start, so that a file reads the same on any day."""
        start: date = self.values[column]
        return min(start, existing) if existing and dates.is_now(self.row.cells[column]) else start

    def refuse(self, column: str, message: str) -> None:
        self.reader.refuse(self.row, column, message)


class TableReader:
    """Reads a table's rows. `readers` are for the columns that need the database or a model's limits."""

    def __init__(
        self,
        table: Table,
        layout: FileLayout,
        readers: Mapping[str, Reader],
        *,
        date_order: DateOrder | None,
        readings: Collection[str],
        report: ImportReport,
    ) -> None:
        self.table, self.layout, self.date_order, self.report = table, layout, date_order, report
        self.ends = EndColumn(table, layout, readings)
        self.rate_columns = self._find_rate_columns()
        every_reader = self._standard_readers() | dict(readers)
        # A column repeats few values, and reading each only once saves seconds on a large file.
        self.readers = {
            name: lru_cache(4096)(every_reader[name])
            for name in table.headings
            if name in every_reader and name not in layout.lenient
        }
        self.read_price = lru_cache(4096)(numbers.read_price)
        self.heading_currencies = {
            column: numbers.currency_in_heading(table.headings.get(column, ""))
            for column in (BASE_PRICE, *self.rate_columns.values())
        }

    def _find_rate_columns(self) -> dict[int, str]:
        """By months. A heading that names only a term counts if its cells look like prices."""
        found = {}
        for column, heading in self.table.headings.items():
            if not (months := months_of_column(column)):
                continue
            rate = read_rate_heading(heading)
            if (rate and rate.says_price) or any(map(_looks_like_price, set(self.table.column(column)))):
                found[months] = column
                if heading != column:
                    self.report.note(
                        f"“{one_line(heading)}” is the price per GPU-hour from {Length(months)}."
                    )
            else:
                self.report.note(f"“{one_line(heading)}” is ignored, as no cell under it looks like a price.")
        return dict(sorted(found.items()))

    def records(self, progress: Progress) -> Iterator[Record]:
        """Yield invalid rows too, so that the caller's checks can report the rest of their problems."""
        for row in progress(self.table.rows, f"Checking {self.layout.name}"):
            problems_before = len(self.report.problems)
            if row.overflow:
                message = (
                    "The row has more cells than headings. Put a value with a separator in quotation marks."
                )
                self.report.problems.append(
                    ImportProblem(self.table.name, row.number, "after the last", row.overflow, message)
                )
                continue
            values = {name: self._value(row, name) for name in self.readers}
            for column in self.heading_currencies:
                self._read_price_and_currency(row, column, values)
            self.ends.check(row, values[self.layout.start], values.get(self.layout.end))
            yield Record(self, row, values, is_valid=len(self.report.problems) == problems_before)
        self.ends.explain(self.report)

    def refuse(self, row: Row, column: str, message: str) -> None:
        heading, cell = self.table.headings.get(column, column), row.cells.get(column, "")
        self.report.problems.append(ImportProblem(self.table.name, row.number, heading, cell, message))

    def _value(self, row: Row, column: str) -> Any:
        cell, required = row.cells[column], column in self.layout.required
        if not required and cell.casefold() in text_cells.EMPTY_CELLS and not (column == "listed" and cell):
            return None
        try:
            check_cell(cell)
            return self.readers[column](cell)
        except Refused as refusal:
            self.report.needs_date_order |= isinstance(refusal, AmbiguousDate)
            self.refuse(row, column, str(refusal))
            return None

    def _read_price_and_currency(self, row: Row, column: str, values: dict[str, Any]) -> None:
        """All of a row's prices are in one currency. Its own column overrules the headings."""
        cell, in_heading = values.get(column), self.heading_currencies[column]
        if cell and cell.casefold() in NO_PRICE:
            values[column] = None
            if column != BASE_PRICE:
                self.report.caution(
                    f"“{one_line(self.table.headings[column])}” gives no price in some rows. Such a term is"
                    " offered at the price of a shorter one, if the block has any."
                )
        elif cell:
            stated = values.get("currency") or in_heading
            has_own_column = row.cells.get("currency", "").casefold() not in text_cells.EMPTY_CELLS
            try:
                if in_heading not in ("", stated) and not has_own_column:
                    raise Refused(f"The row has prices in both {stated} and {in_heading}.")
                values[column], values["currency"] = self.read_price(cell, stated=stated)
            except Refused as refusal:
                self.refuse(row, column, str(refusal))

    def _standard_readers(self) -> dict[str, Reader]:
        prices = [BASE_PRICE, *self.rate_columns.values()]
        numeric = {*prices, "count"} - self.layout.lenient
        marks = numbers.decimal_marks(cell for name in numeric for cell in self.table.column(name))
        term_heading = heading_words(self.table.headings.get("min_term_months", "")).split()
        unit = next((unit for unit in ("week", "year") if unit in term_heading), "month")
        dated = [name for name in (self.layout.start, self.layout.end) if name in self.table.headings]
        readers: dict[str, Reader] = {
            "count": partial(numbers.read_count, decimal_marks=marks),
            "min_gpus": partial(numbers.read_count, decimal_marks=marks),
            "min_term_months": partial(numbers.read_minimum, unit=unit),
            **dict.fromkeys(prices, str),
            "currency": numbers.read_currency,
            "country": text_cells.read_country,
            "listed": text_cells.read_yes_or_no,
        }
        return readers | {name: self._date_reader(name, dated) for name in dated}

    def _date_reader(self, column: str, dated: list[str]) -> Reader:
        order = self.date_order or self._evident_order(column, dated)

        def read(cell: str) -> date | None:
            if column == "available_until" and cell.casefold() in NO_END:
                return None
            day = dates.read_date(cell, today=today(), order=order)
            if order is None and dates.reads_two_ways(cell):
                self.report.note(
                    "Dates with dots are read day-first. If that is wrong, choose the date order."
                )
            return self.ends.end_of(cell, day) if column == self.layout.end else day

        return read

    def _evident_order(self, column: str, dated: list[str]) -> DateOrder | None:
        """The date order shown by the column's own dates, or else its heading, or else other dates."""
        heading = heading_words(self.table.headings[column])
        patterns = {"dd mm y": DateOrder.DAY_FIRST, "mm dd y": DateOrder.MONTH_FIRST}
        orders = (
            dates.evident_orders(self.table.column(column))
            or {order for pattern, order in patterns.items() if pattern in heading}
            or dates.evident_orders(cell for name in dated for cell in self.table.column(name))
        )
        return orders.pop() if len(orders) == 1 else None


def _looks_like_price(cell: str) -> bool:
    """Whether it is a price with decimals or a currency, and so neither a count nor a date."""
    try:
        price = numbers.read_price(cell[:MAX_CELL_CHARS])
    except Refused:
        return False
    return bool(price.currency or numbers.decimal_marks([cell]))


def check_cell(cell: str) -> None:
    if not cell:
        raise Refused("This cell must not be empty.")
    if len(cell) > MAX_CELL_CHARS:
        raise Refused(f"This cell has more than {MAX_CELL_CHARS} characters.")
    if cell == UNCALCULATED:
        raise Refused("This formula has no result. Open the workbook in a spreadsheet, and save it again.")
    if text_cells.SPREADSHEET_ERROR.fullmatch(cell):
        raise Refused("This cell holds a spreadsheet error, not a value.")
