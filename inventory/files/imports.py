"""Import blocks and reservations: all of them in one step, or nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from django.db import IntegrityError, transaction

from inventory.blocks import BlockIsCommitted, lock_references, oversold
from inventory.common.batches import batches
from inventory.common.errors import Conflict
from inventory.common.terms import long_date, today
from inventory.files.capacity import BlockRows
from inventory.files.dates import DateOrder
from inventory.files.existing import existing_records
from inventory.files.headings import CAPACITY, RESERVATIONS
from inventory.files.pending import BATCH_ROWS
from inventory.files.records import TableReader
from inventory.files.report import BadFile, ImportReport
from inventory.files.reservations import ReservationRows
from inventory.files.sheets import Progress, no_progress
from inventory.files.sources import Source, read_tables
from inventory.files.table import Table
from inventory.holds import lock_every_block
from inventory.models import Allocation, Block
from inventory.signals import reservations_imported
from inventory.snapshot import announce_change
from inventory.taken import taken_by
from inventory.versions import blocks_changed_between, current_version


@dataclass(frozen=True)
class CheckedImport:
    """What the files would write, checked against the records as they were at `version`."""

    version: str | None
    blocks: BlockRows
    reservations: ReservationRows
    report: ImportReport


def import_files(
    sources: Sequence[Source],
    *,
    actor: str,
    dry_run: bool = False,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    readings: Collection[str] = (),
    approve: Callable[[ImportReport], None] | None = None,
    progress: Progress = no_progress,
) -> ImportReport:
    """Raise BadFile with every bad cell. `approve` sees the report before any write, and may refuse.

    `readings` are the choices of `Reading.of`.
    """
    as_read = ImportReport()
    tables = read_tables(sources, encoding=encoding, readings=readings, report=as_read, progress=progress)
    options: dict[str, Any] = {
        "date_order": date_order,
        "readings": readings,
        "approve": approve,
        "progress": progress,
    }
    return import_tables(tables, actor=actor, dry_run=dry_run, as_read=as_read, **options)


def import_tables(
    tables: Mapping[str, list[Table]],
    *,
    actor: str,
    dry_run: bool = False,
    as_read: ImportReport | None = None,
    date_order: DateOrder | None = None,
    readings: Collection[str] = (),
    approve: Callable[[ImportReport], None] | None = None,
    progress: Progress = no_progress,
) -> ImportReport:
    """As `import_files`, for tables by the name of their layout. They are checked before any lock is taken.

    Only if their records change meanwhile are they checked and approved again, under the locks.
    """

    def check(*, locked: bool) -> CheckedImport:
        version, report = current_version(), deepcopy(as_read or ImportReport())
        existing_blocks, allocations = existing_records(tables, locked=locked)
        blocks = BlockRows(existing_blocks, report)
        reservations = ReservationRows(allocations, blocks, report)
        for layout, rows in ((CAPACITY, blocks), (RESERVATIONS, reservations)):
            for table in tables.get(layout.name, []):
                report.changes[layout.name] = rows.changes
                reader = TableReader(
                    table, layout, rows.readers(), date_order=date_order, readings=readings, report=report
                )
                for record in reader.records(progress):
                    rows.read_record(record)
        blocks.regions.note_missing_countries()
        reservations.sales.explain()
        _refuse_overselling(blocks, reservations)
        if report.problems:
            report.problems.sort(key=lambda problem: (problem.source, problem.row))
            raise BadFile(report)
        if approve:
            approve(report)
        return CheckedImport(version, blocks, reservations, report)

    checked = check(locked=False)
    if dry_run or _save_if_current(checked, actor=actor, progress=progress):
        return checked.report
    del checked  # a large import would take twice the memory
    with transaction.atomic():
        lock_references()
        checked = check(locked=True)
        _save(checked, actor=actor, progress=progress)
    return checked.report


def _save_if_current(checked: CheckedImport, *, actor: str, progress: Progress) -> bool:
    """Lock the import's blocks, and save it unless a write since its check could have made that untrue."""
    ids = sorted(block.pk for block in checked.blocks.records.values() if block.pk)
    with transaction.atomic():
        lock_references()
        _lock(ids)
        written = blocks_changed_between(checked.version, current_version())
        if written is None or not written.isdisjoint(ids):
            return False
        _save(checked, actor=actor, progress=progress)
    return True


def _lock(sorted_ids: list[int]) -> None:
    """Lock blocks without loading them, which would take a second longer for a large file."""
    for batch in batches(sorted_ids, BATCH_ROWS):
        list(lock_every_block().filter(pk__in=batch).values_list("pk"))


def _refuse_overselling(blocks: BlockRows, reservations: ReservationRows) -> None:
    """Check each block as the files together leave it, and refuse the rows that oversell it."""
    commitments = defaultdict(list)
    for allocation in reservations.records.values():
        if allocation.is_live and not allocation.is_maintenance and allocation.end > today():
            commitments[allocation.block.reference].append(allocation)
    changes = reservations.changes
    for reference, live in commitments.items():
        block = blocks.records[reference]
        affected = oversold(block, live)
        imported = [
            each for each in affected if each.reference in changes.added or each.reference in changes.changed
        ]
        _refuse_reservations(block, live, imported, reservations)
        hardware = [name for name in ("gpu", "region") if name in blocks.differences.get(reference, ())]
        if hardware and (sold := [each for each in live if each.pk]):
            blocks.refuse(reference, hardware[0], str(BlockIsCommitted(block=block, affected=sold)))
        elif reference in blocks.changes.changed and len(imported) < len(affected):
            refusal = BlockIsCommitted(block=block, affected=affected)
            blocks.refuse(reference, _column_at_fault(block, affected), str(refusal))


def _refuse_reservations(
    block: Block, live: list[Allocation], imported: list[Allocation], reservations: ReservationRows
) -> None:
    timeline = block.timeline_with(taken_by(each.claim for each in live if imported))
    for each in imported:
        term = each.term.since(today()) or each.term
        if term.start < block.earliest_start:
            column, message = "start", f"{block} opens on {long_date(block.earliest_start)}."
        elif block.available_until and term.end > block.available_until:
            column, message = "end", f"{block} is unavailable from {long_date(block.available_until)}."
        else:
            wanted = block.count - timeline.free_during(term)
            column, message = (
                "count",
                f"{block} has {block.count:,} GPUs, and up to {wanted:,} would be taken in this term.",
            )
        reservations.refuse(each.reference, column, message)


def _column_at_fault(block: Block, affected: list[Allocation]) -> str:
    if any(max(each.start, today()) < block.earliest_start for each in affected):
        return "earliest_start"
    if block.available_until and any(each.end > block.available_until for each in affected):
        return "available_until"
    return "count"


def _save(checked: CheckedImport, *, actor: str, progress: Progress) -> None:
    blocks, reservations = checked.blocks, checked.reservations
    try:
        blocks.regions.save()
        blocks.save(actor=actor, progress=progress)
        reservations.save(actor=actor, progress=progress)
    except IntegrityError:
        raise Conflict(
            "Somebody has just added or moved one of these records. Nothing was imported; try again."
        ) from None
    # Matching alerts reads every block again, and both copies of a large file's would be held at once.
    blocks.forget()
    reservations.forget()
    announce_change(freed_gpu_ids=blocks.gpus_by_id)
    changes = reservations.changes
    if changes.added or changes.changed:
        reservations_imported.send(
            Allocation, added=[*changes.added], changed=[*changes.changed], actor=actor
        )
