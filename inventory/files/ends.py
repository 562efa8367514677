"""Whether a table's ends are the first days without the GPUs, or the last days with them."""

from collections.abc import Collection
from datetime import date

from inventory.common.terms import DAY, Term, add_months, long_date
from inventory.files import dates
from inventory.files.headings import FileLayout, heading_words
from inventory.files.readings import Reading
from inventory.files.report import ImportReport
from inventory.files.table import Row, Table, name_rows

INCLUSIVE_WORDS = {"last", "through", "inclusive", "incl"}
EXCLUSIVE_WORDS = {"exclusive", "excl"}
# A longer term is rarely agreed in weeks, and one in seven has such a length by chance.
MAX_TERM_WEEKS = 13


class EndColumn:
    """The heading decides, then the user's choice. With neither, ends are exclusive, and are checked."""

    def __init__(self, table: Table, layout: FileLayout, readings: Collection[str]) -> None:
        self.table, self.layout = table, layout
        self.heading = table.headings.get(layout.end, "")
        self.choice = Reading.INCLUSIVE_ENDS.of(layout)
        words = set(heading_words(self.heading).split())
        self.is_inclusive = bool(self.heading and not words & EXCLUSIVE_WORDS and self.choice in readings)
        self.is_inclusive |= bool(words & INCLUSIVE_WORDS)
        self.is_settled = self.is_inclusive or bool(words & EXCLUSIVE_WORDS)
        self.doubtful: list[tuple[Row, date]] = []

    def end_of(self, cell: str, day: date) -> date:
        """The first day without the GPUs, for a cell that was read as `day`."""
        return _day_after(cell, day) if self.is_inclusive else day

    def check(self, row: Row, start: date | None, end: date | None) -> None:
        """Remember an end that looks inclusive."""
        if self.is_settled or end is None:
            return
        if dates.is_now(row.cells[self.layout.start]):
            start = None
        if (
            dates.months_named(row.cells[self.layout.end])
            or (end + DAY).day == 1
            or (start and _is_a_day_short(start, end))
        ):
            self.doubtful.append((row, end))

    def explain(self, report: ImportReport) -> None:
        if self.is_inclusive:
            report.note(f"{self.table.name}: “{self.heading}” is read as the last day or month included.")
        if not self.doubtful:
            return
        row, end = self.doubtful[0]
        cell = row.cells[self.layout.end]
        left_out = Term(end, _day_after(cell, end))
        report.caution(
            f"{self.table.name}: “{self.heading}” is read as the first day without the GPUs, but looks like"
            f" the last day or month with them in {name_rows([row.number for row, _ in self.doubtful])}."
            f" For “{cell}”, {left_out if left_out.days > 1 else long_date(end)} {self.layout.if_left_out}.",
            other_reading=self.choice,
        )


def _day_after(cell: str, day: date) -> date:
    months = dates.months_named(cell)
    return add_months(day, months) if months else day + DAY


def _is_a_day_short(start: date, end: date) -> bool:
    """Whether the term is empty, or lacks one day of whole months or weeks."""
    if _is_whole_months(start, end):
        return start == end
    weeks, days = divmod((end + DAY - start).days, 7)
    return _is_whole_months(start, end + DAY) or (not days and weeks <= MAX_TERM_WEEKS)


def _is_whole_months(start: date, end: date) -> bool:
    return add_months(start, (end.year - start.year) * 12 + end.month - start.month) == end
