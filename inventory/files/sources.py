"""Which tables of which files hold blocks, and which hold reservations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from inventory.common.errors import Refused
from inventory.files.csv_text import UNICODE_ENCODINGS
from inventory.files.headings import CAPACITY, RESERVATIONS, FileLayout
from inventory.files.marks import review_marks
from inventory.files.report import ImportReport
from inventory.files.sheets import Progress, Sheet
from inventory.files.table import Document, Table


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes
    layout: FileLayout


def read_tables(
    sources: Sequence[Source],
    *,
    encoding: str | None,
    readings: Collection[str],
    report: ImportReport,
    progress: Progress,
) -> dict[str, list[Table]]:
    """By the layout's name. A capacity workbook brings its reservations, unless another file does."""
    tables: dict[str, list[Table]] = {}
    for source in sources:
        try:
            document = Document(source.data, encoding=encoding)
            sheets = _sheets_by_layout(document)
            layouts = [source.layout]
            if len(sources) == 1 and source.layout is CAPACITY and sheets[RESERVATIONS.name]:
                layouts.append(RESERVATIONS)
            found = {
                each.name: document.tables(each, sheets=sheets[each.name], progress=progress)
                for each in layouts
            }
        except Refused as refusal:
            raise Refused(f"{source.name}: {refusal}", field=refusal.field) from None
        _add_notes(source, document, [table for each in found.values() for table in each], report)
        for layout in layouts:
            for table in found[layout.name]:
                review_marks(table, layout, readings, report)
        tables |= found
    return tables


def _sheets_by_layout(document: Document) -> dict[str, list[Sheet]]:
    """A sheet with both layouts' columns counts as reservations if another sheet has the blocks."""
    blocks = document.sheets_of(CAPACITY) if document.is_workbook else []
    reservations = document.sheets_of(RESERVATIONS) if document.is_workbook else []
    blocks = [sheet for sheet in blocks if sheet not in reservations] or blocks
    return {
        CAPACITY.name: blocks,
        RESERVATIONS.name: [sheet for sheet in reservations if sheet not in blocks],
    }


def _add_notes(source: Source, document: Document, tables: list[Table], report: ImportReport) -> None:
    read = {table.name for table in tables}
    if unread := [each.name for each in document.sheets + document.hidden_sheets if each.name not in read]:
        report.note(f"{source.name}: Sheets that were not read: {', '.join(unread)}.")
    for layout in (CAPACITY, RESERVATIONS) if source.layout is CAPACITY else (RESERVATIONS,):
        for sheet in document.hidden_sheets_of(layout):
            report.caution(
                f"{source.name}: The sheet “{sheet.name}” has the columns of {layout.name}, but is hidden and"
                " is not read. Unhide it to import it."
            )
    if document.encoding in UNICODE_ENCODINGS:
        report.note(f"{source.name}: Read as {document.encoding}.")
    elif document.encoding:
        report.note(
            f"{source.name}: Read as {document.encoding}. If accents look wrong, choose the encoding."
        )
    for table in tables:
        table.name = f"{source.name}, sheet {table.name}" if table.name else source.name
        for note in table.notes + ([] if table.rows else ["There are no rows under the headings."]):
            report.note(f"{table.name}: {note}")
        for caution in table.cautions:
            report.caution(f"{table.name}: {caution}")
