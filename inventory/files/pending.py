"""Records that an import will add or change, kept in memory until the whole file is known to be valid."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Generic, TypeVar

from inventory.common.actions import Action, format_sentence
from inventory.common.batches import batches
from inventory.common.history import unsaved_history_line
from inventory.common.models import HistoryLine
from inventory.files.records import Record, TableReader
from inventory.files.report import Changes
from inventory.files.sheets import Progress
from inventory.files.table import Row
from inventory.files.text_cells import read_reference
from inventory.models import Allocation, Block

BATCH_ROWS = 1_000
M = TypeVar("M", Block, Allocation)

# The report and the history describe a record in the same words.
BLOCK_SUMMARY = (
    "{count:,} {gpu} in {region} from {start:date}{end:?, unavailable from {end:date}},"
    " minimum term {min_term:length}{price:?, {price:money} per GPU-hour}"
    "{rates:?, {rates:rates}}{unlisted:?, unlisted}"
)
RESERVATION_SUMMARY = (
    "{count:,} GPUs in {block} from {term:term}{customer:?, for {customer}}"
    "{price:?, at {price:money} per GPU-hour}"
)
DIFFERENCES = "{changes:changes}"
BLOCK_IMPORTED = Action("block.imported", f"Imported: {BLOCK_SUMMARY}.")
IMPORTED = Action("reservation.imported", f"Imported: {RESERVATION_SUMMARY}.")
CHANGED = Action("import.changed", f"Changed by import: {DIFFERENCES}.")


class PendingRecords(Generic[M]):
    """The existing records that a file can touch, and its new ones, by reference."""

    model: type[M]
    summary: str
    imported: Action

    def __init__(self, existing: dict[str, M]) -> None:
        self.records: dict[str, M] = existing
        self.changes = Changes()
        self.differences: dict[str, dict[str, list[object]]] = {}
        self.rows: dict[str, tuple[TableReader, Row]] = {}  # where each reference was read
        self.references_by_lower_case = {reference.casefold(): reference for reference in existing}

    def summary_data(self, new: M) -> dict[str, Any]:
        """The values that `summary` and `imported` name."""
        raise NotImplementedError

    def read_reference(self, cell: str) -> str:
        """Earlier releases stored ="00417" with its wrapper. The same file must still find that record."""
        reference = read_reference(cell)
        wrapped = f'="{reference}"'
        return wrapped if wrapped in self.records and reference not in self.records else reference

    def claim_reference(self, record: Record) -> bool:
        """Refuse a repeated reference in any letter case, as “fra-1” would double the GPUs of FRA-1."""
        reference = record.values["reference"]
        if reference in self.rows:
            record.refuse("reference", f"Row {self.rows[reference][1].number} has this reference too.")
            return False
        if reference:
            self.rows[reference] = record.reader, record.row
            first = self.references_by_lower_case.setdefault(reference.casefold(), reference)
            if first != reference and reference not in self.records:
                record.refuse(
                    "reference",
                    f"This differs from {first} only in letter case. Write it the same, or rename it.",
                )
                return False
        return True

    def refuse(self, reference: str, column: str, message: str) -> None:
        reader, row = self.rows[reference]
        reader.refuse(row, column, message)

    def add(self, new: M) -> None:
        self.records[new.reference] = new
        self.changes.added[new.reference] = format_sentence(self.summary, self.summary_data(new))

    def change(
        self, existing: M, values: dict[str, Any], related: Mapping[str, Sequence[object]] | None = None
    ) -> None:
        """Set the record's fields. `related` has the old and new values of what is saved beside it."""
        differences = {}
        for name, value in values.items():
            if (old := getattr(existing, name)) != value:
                differences[name] = [_without_trailing_zeros(old), _without_trailing_zeros(value)]
                setattr(existing, name, value)
        differences |= {
            name: list(map(_without_trailing_zeros, both)) for name, both in (related or {}).items()
        }
        if differences:
            self.differences[existing.reference] = differences
            self.changes.changed[existing.reference] = format_sentence(DIFFERENCES, {"changes": differences})
        else:
            self.changes.unchanged += 1

    def save(self, *, actor: str, progress: Progress) -> None:
        names = {name for differences in self.differences.values() for name in differences}
        fields = names & {field.name for field in self.model._meta.fields}
        pending = [self.records[reference] for reference in (*self.changes.added, *self.changes.changed)]
        for batch in batches(progress(pending, "Saving"), BATCH_ROWS):
            self.model.objects.bulk_create(each for each in batch if each.reference in self.changes.added)
            # bulk_update builds a CASE for every cell, which is far slower than this upsert.
            self.model.objects.bulk_create(
                [each for each in batch if fields and each.reference in self.differences],
                update_conflicts=True,
                update_fields=sorted(fields),
                unique_fields=["id"],
            )
            HistoryLine.objects.bulk_create(self._history_line(each, actor) for each in batch)

    def forget(self) -> None:
        """Free the records once they are saved. `changes` stays."""
        for by_reference in (self.records, self.rows, self.differences, self.references_by_lower_case):
            by_reference.clear()

    def _history_line(self, saved: M, actor: str) -> HistoryLine:
        if differences := self.differences.get(saved.reference):
            worded = CHANGED.sentence.replace(DIFFERENCES, self.changes.changed[saved.reference])
            return unsaved_history_line(saved, CHANGED, actor=actor, worded=worded, changes=differences)
        worded = self.imported.sentence.replace(self.summary, self.changes.added[saved.reference])
        data = self.summary_data(saved)
        return unsaved_history_line(saved, self.imported, actor=actor, worded=worded, **data)


def _without_trailing_zeros(value: object) -> object:
    return f"{value.normalize():f}" if isinstance(value, Decimal) else value
