"""The rates that a capacity file gives its blocks."""

from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

from inventory.common.batches import batches
from inventory.common.limits import MAX_RATES
from inventory.common.terms import Length
from inventory.files.pending import BATCH_ROWS
from inventory.files.rate_headings import rate_column
from inventory.files.records import BASE_PRICE, Record
from inventory.files.report import ImportReport
from inventory.models import Block, Rate


class RateRows:
    """Changes each block's `rates_by_months` in memory, and then saves what differs."""

    def __init__(self, report: ImportReport) -> None:
        self.report = report
        self.changed: list[tuple[Block, int]] = []

    def read(self, record: Record, block: Block) -> dict[str, tuple[Decimal | None, Decimal | None]]:
        """Give the block the row's rates. Return the old and new price of each that changes, by column."""
        columns = record.reader.rate_columns
        if not columns:
            return {}
        old = block.rates_by_months
        given = old | {months: record.values[column] for months, column in columns.items()}
        new = block.rates_by_months = {months: p for months, p in sorted(given.items()) if p is not None}
        changed = [months for months in columns if old.get(months) != new.get(months)]
        self.changed += [(block, months) for months in changed]
        if len(new) > MAX_RATES:
            message = f"A block has at most {MAX_RATES} rates, and this one would have {len(new)}."
            record.refuse(rate_column(max(columns.keys() & new.keys())), message)
        self._caution_if_rising(record.values.get(BASE_PRICE, block.price_per_gpu_hour), new)
        return {rate_column(months): (old.get(months), new.get(months)) for months in changed}

    def _caution_if_rising(self, base: Decimal | None, rates: dict[int, Decimal]) -> None:
        for (_, shorter), (months, longer) in pairwise([(0, base), *rates.items()]):
            if shorter is not None and longer is not None and longer > shorter:
                self.report.caution(
                    f"In some rows, the rate from {Length(months)} is higher than that of a shorter term."
                    " Every price is read as that of one GPU for one hour."
                )

    def save(self) -> None:
        """Call it once the blocks are saved."""
        for batch in batches(self.changed, BATCH_ROWS):
            Rate.objects.bulk_create(
                _rates(batch),
                update_conflicts=True,
                update_fields=["price_per_gpu_hour"],
                unique_fields=["block", "months"],
            )
            Block.objects.filter(pk__in=[block.pk for block, _ in batch]).update()
            cleared = [(block, months) for block, months in batch if months not in block.rates_by_months]
            for term in {months for _, months in cleared}:
                blocks = [block for block, months in cleared if months == term]
                Rate.objects.filter(block__in=blocks, months=term).delete()


def _rates(changed: Iterable[tuple[Block, int]]) -> list[Rate]:
    return [
        Rate(block_id=block.pk, months=months, price_per_gpu_hour=block.rates_by_months[months])
        for block, months in changed
        if months in block.rates_by_months
    ]
