"""Hidden and struck-through rows and cells, which whoever saved the workbook may not mean to import."""

from collections.abc import Collection

from inventory.files.headings import FileLayout
from inventory.files.readings import Reading
from inventory.files.report import ImportReport
from inventory.files.table import Row, Table, name_rows


def review_marks(table: Table, layout: FileLayout, readings: Collection[str], report: ImportReport) -> None:
    """Drop the rows that the user chose to leave out, and caution about the marks that remain."""
    kinds = [
        (Reading.SKIP_HIDDEN, "hidden or filtered out", lambda row: row.is_hidden),
        (Reading.SKIP_STRUCK, "struck through", _is_struck),
    ]
    for reading, how, is_marked in kinds:
        if reading.of(layout) in readings and (numbers := [r.number for r in table.rows if is_marked(r)]):
            table.rows = [row for row in table.rows if not is_marked(row)]
            report.note(f"{table.name}: Left out as {how}: {name_rows(numbers)}.")
    for reading, how, is_marked in kinds:
        if numbers := [row.number for row in table.rows if is_marked(row)]:
            report.caution(
                f"{table.name}: Rows that are {how} are imported like any other: {name_rows(numbers)}.",
                other_reading=reading.of(layout),
            )
    partly_struck = [row for row in table.rows if row.struck and not _is_struck(row)]
    for column, heading in table.headings.items():
        if numbers := [row.number for row in partly_struck if column in row.struck]:
            report.caution(
                f"{table.name}: Struck-through text under “{heading}” is read like any other:"
                f" {name_rows(numbers)}. Delete it if it no longer holds."
            )


def _is_struck(row: Row) -> bool:
    """Whether the row as a whole is struck through: its reference, or most of its cells."""
    return bool(row.struck) and (
        "reference" in row.struck or 2 * len(row.struck) > sum(map(bool, row.cells.values()))
    )
