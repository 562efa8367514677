"""Find the table in a file: its headings under any title, and its records without totals or remarks."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from inventory.common.errors import Refused
from inventory.common.formatting import one_line
from inventory.common.limits import MAX_STAFF_MONTHS
from inventory.files import csv_text, workbook
from inventory.files.headings import FileLayout, is_status_heading
from inventory.files.rate_headings import is_like_rate_heading
from inventory.files.sheets import (
    MAX_COLUMNS,
    MAX_FILE_BYTES,
    MAX_ROWS,
    Progress,
    Sheet,
    StruckText,
    TooManyRows,
    no_progress,
)

ROWS_ABOVE_HEADINGS = 50
ROWS_NAMED = 10
TOTAL = re.compile(r"\W*(grand |sub-? ?)?(totals?|sum|summe|gesamt|totaal|totale)(\s|:|$)", re.IGNORECASE)
# Excel's Subtotal command writes “Frankfurt Total”.
GROUP_TOTAL = re.compile(r".*\s((sub-? ?)?total|ergebnis|summe):?$", re.IGNORECASE)
REMARK = re.compile(r"^#|\s")
FIGURE = re.compile(r"[\d\s.,'’€$£]+")
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (xls) or has a password",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed with gzip",
}


@dataclass(frozen=True, slots=True)
class Row:
    """`number` is the one that a spreadsheet shows. `overflow` is a cell beyond the last heading.

    `struck` names the columns whose cells are struck through.
    """

    number: int
    cells: dict[str, str]
    overflow: str = ""
    is_hidden: bool = False
    struck: tuple[str, ...] = ()


def name_rows(numbers: Sequence[int]) -> str:
    named = ", ".join(map(str, numbers[:ROWS_NAMED]))
    more = f" and {len(numbers) - ROWS_NAMED:,} more" if len(numbers) > ROWS_NAMED else ""
    return f"{'row' if len(numbers) == 1 else 'rows'} {named}{more}"


@dataclass
class Table:
    name: str
    headings: dict[str, str]
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def column(self, name: str) -> list[str]:
        return [row.cells[name] for row in self.rows] if name in self.headings else []


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    number: int
    cells: list[str]
    indexes: dict[str, list[int]]
    missing: list[str]


@dataclass
class MergedCells:
    """Copies a merged cell into each of its rows. A count is not copied: its GPUs would be sold twice."""

    sheet: Sheet
    indexes: list[int]
    running: dict[int, tuple[int, str]] = field(default_factory=dict)

    def fill(self, number: int, cells: list[str]) -> None:
        for index in self.indexes if self.sheet.merged else ():
            if last := self.sheet.merged.get((number, index)):
                self.running[index] = last, cells[index]
            last, cell = self.running.get(index, (0, ""))
            if number <= last:
                cells[index] = cell


class Document:
    """A CSV, TSV or xlsx file, told apart by content."""

    def __init__(self, data: bytes, *, encoding: str | None = None) -> None:
        if len(data) > MAX_FILE_BYTES:
            raise Refused(f"The file is larger than {MAX_FILE_BYTES // 2**20} MB.")
        for start, kind in OTHER_FORMATS.items():
            if data.startswith(start):
                raise Refused(f"The file is {kind}. Save it as xlsx or CSV.")
        self.encoding = None
        self.is_workbook = data.startswith(b"PK\x03\x04")
        if self.is_workbook:
            sheets = workbook.read_sheets(data)
        else:
            content, self.encoding = csv_text.decode(data, encoding)
            sheets = csv_text.sheets_by_separator(content)
        self.sheets = [sheet for sheet in sheets if not sheet.is_hidden]
        self.hidden_sheets = [sheet for sheet in sheets if sheet.is_hidden]

    def tables(
        self, layout: FileLayout, *, sheets: Sequence[Sheet] = (), progress: Progress = no_progress
    ) -> list[Table]:
        """One table for each sheet, or each of these sheets, that has the layout's columns."""
        headers = [header for sheet in sheets or self.sheets if (header := self._find_header(sheet, layout))]
        headers.sort(key=lambda header: len(header.missing))
        complete = [header for header in headers if not header.missing]
        if not complete:
            if hidden := self.hidden_sheets_of(layout):
                raise Refused(f"The sheet “{hidden[0].name}” is hidden. Unhide it to import it.")
            raise Refused(_missing_headings_message(layout, headers))
        tables: list[Table] = []
        for header in complete if self.is_workbook else complete[:1]:
            tables.append(_read(header, layout, progress))
            if sum(len(table.rows) for table in tables) > MAX_ROWS:
                raise TooManyRows
        return tables

    def sheets_of(self, layout: FileLayout) -> list[Sheet]:
        return [sheet for sheet in self.sheets if self._has_columns(sheet, layout)]

    def hidden_sheets_of(self, layout: FileLayout) -> list[Sheet]:
        found = []
        for sheet in self.hidden_sheets:
            with suppress(Refused):  # it is not imported, so its damage does no harm
                found += [sheet] if self._has_columns(sheet, layout) else []
        return found

    def _has_columns(self, sheet: Sheet, layout: FileLayout) -> bool:
        header = self._find_header(sheet, layout)
        return header is not None and not header.missing

    def _find_header(self, sheet: Sheet, layout: FileLayout) -> Header | None:
        best = None
        try:
            for number, cells in enumerate(islice(sheet.rows(), ROWS_ABOVE_HEADINGS + 1), start=1):
                indexes = layout.match(cells[:MAX_COLUMNS])
                missing = [name for name in layout.required if name not in indexes]
                if len(indexes) > 1 and (best is None or len(missing) < len(best.missing)):
                    best = Header(sheet, number, [cell.strip() for cell in cells], indexes, missing)
                if not missing:
                    break
        except Refused:
            if self.is_workbook:  # in a text file, it shows only that this is the wrong separator
                raise
        return best


def _missing_headings_message(layout: FileLayout, headers: list[Header]) -> str:
    needed = f"A file of {layout.name} needs the columns {', '.join(layout.required)}."
    if not headers:
        return f"No row of headings was found. {needed}"
    best = headers[0]
    known = {index for indexes in best.indexes.values() for index in indexes}
    unknown = [
        f"“{one_line(cell[:40])}”" for index, cell in enumerate(best.cells) if cell and index not in known
    ]
    advice = (
        f" If it is there under another name, rename it. Not recognised: {', '.join(unknown[:10])}."
        if unknown
        else ""
    )
    return f"The headings in row {best.number} lack {', '.join(best.missing)}. {needed}{advice}"


def _read(header: Header, layout: FileLayout, progress: Progress) -> Table:
    indexes = _one_index_each(header, layout)
    table = Table(header.sheet.name, {name: header.cells[index] for name, index in indexes.items()})
    unclear = (name for name in header.indexes if name not in indexes)
    table.cautions += [f"{_rivals(header, name)}, so neither is read. Rename one." for name in unclear]
    if ignored := [cell for index, cell in enumerate(header.cells) if cell and index not in indexes.values()]:
        table.notes.append(f"Ignored columns: {', '.join(ignored[:20])}.")
    if status_headings := [f"“{one_line(cell[:40])}”" for cell in ignored if is_status_heading(cell)]:
        table.cautions.append(
            f"Nothing is read from {' or '.join(status_headings[:5])}, so {layout.if_status_ignored}."
        )
    if layout.has_rates and (unread := [f"“{one_line(c[:40])}”" for c in ignored if is_like_rate_heading(c)]):
        table.cautions.append(
            f"No rate is read from {' or '.join(unread[:5])}. A rate is the price per GPU-hour from a term of"
            f" 1 to {MAX_STAFF_MONTHS} months, under a heading such as “price_12m” or “1 yr price”."
        )
    if hidden := [f"“{header.cells[i]}”" for i in indexes.values() if i in header.sheet.hidden_columns]:
        table.cautions.append(
            f"Hidden columns are read like any other: {', '.join(hidden)}."
            " Delete a column that is not meant to be imported."
        )
    skipped = []
    for row, filled in progress(_filled_rows(header, indexes), "Reading"):
        if row.cells == table.headings or _is_total_or_remark(row, filled):
            skipped.append(str(row.number))
        else:
            table.rows.append(row)
        if max(len(table.rows), len(skipped)) > MAX_ROWS:
            raise TooManyRows
    if skipped:
        table.notes.append(f"Skipped as totals, remarks or repeated headings: row {', '.join(skipped[:20])}.")
    return table


def _one_index_each(header: Header, layout: FileLayout) -> dict[str, int]:
    for name, indexes in header.indexes.items():
        if len(indexes) > 1 and name not in layout.lenient:
            raise Refused(f"{_rivals(header, name)}. Rename one.")
    return {name: indexes[0] for name, indexes in header.indexes.items() if len(indexes) == 1}


def _rivals(header: Header, name: str) -> str:
    headings = " and ".join(f"“{header.cells[index]}”" for index in header.indexes[name])
    return f"In row {header.number}, {headings} could each be the column {name}"


def _filled_rows(header: Header, indexes: dict[str, int]) -> Iterator[tuple[Row, list[str]]]:
    width = len(header.cells)
    merged = MergedCells(header.sheet, [index for name, index in indexes.items() if name != "count"])
    for number, cells in islice(enumerate(header.sheet.rows(), start=1), header.number, None):
        if filled := list(filter(None, map(str.strip, cells))):
            # In a text file, a cell too many means that an unquoted separator has shifted the others.
            overflow = "" if header.sheet.name else "".join(cells[width:]).strip()
            cells += [""] * (width - len(cells))
            merged.fill(number, cells)
            # Most cells repeat, and sharing their text saves a large file tens of megabytes.
            by_column = {name: sys.intern(cells[index].strip()) for name, index in indexes.items()}
            struck = tuple(
                name
                for name, index in indexes.items()
                if type(cells[index]) is StruckText and by_column[name]
            )
            yield Row(number, by_column, overflow, number in header.sheet.hidden_rows, struck), filled


def _is_total_or_remark(row: Row, filled: list[str]) -> bool:
    """A remark, a ruled line or a total. A row with a start date is never a total."""
    if len(filled) == 1 and REMARK.search(filled[0]) and len(re.split("[,;\t|]", filled[0])) < 5:
        return True
    if not "".join(filled).strip("-=_:`"):
        return True
    start = row.cells.get("earliest_start") or row.cells.get("start", "")
    if start.strip("-–") and not TOTAL.match(start):
        return False
    unlabelled = not row.cells["reference"] and all(map(FIGURE.fullmatch, filled))
    return unlabelled or any(TOTAL.match(cell) or GROUP_TOTAL.match(cell) for cell in filled[:2])
