"""Read a capacity file's rows as blocks, and export blocks as such rows."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from django.db.models import QuerySet

from inventory.files.headings import CAPACITY
from inventory.files.pending import BLOCK_IMPORTED, BLOCK_SUMMARY, PendingRecords
from inventory.files.rate_headings import rate_column
from inventory.files.rates import RateRows
from inventory.files.records import BASE_PRICE, Reader, Record
from inventory.files.regions import RegionReader
from inventory.files.report import ImportReport
from inventory.files.sheets import Progress
from inventory.files.text_cells import read_name
from inventory.gpu_names import match_gpu, names_a_machine
from inventory.models import Block, GpuSpelling, GpuType, Rate
from inventory.snapshot import stored_rates

VALUES_OF_EMPTY_CELLS = {
    "available_until": None,
    "min_gpus": None,
    "fabric": "",
    "price_per_gpu_hour": None,
    "listed": True,
}


class BlockRows(PendingRecords[Block]):
    model = Block
    summary = BLOCK_SUMMARY
    imported = BLOCK_IMPORTED

    def __init__(self, existing: dict[str, Block], report: ImportReport) -> None:
        super().__init__(existing)
        self.report = report
        self.rates = RateRows(report)
        self.regions = RegionReader(report)
        self.gpus = {gpu.name: gpu for gpu in GpuType.objects.all()}
        self.specs = [gpu.spec() for gpu in self.gpus.values()]
        self.spellings = dict(GpuSpelling.objects.values_list("spelling", "gpu__name"))
        self.gpus_by_id = {gpu.pk: gpu for gpu in self.gpus.values()}

    def readers(self) -> dict[str, Reader]:
        return {
            "reference": self.read_reference,
            "gpu": self._read_gpu,
            "region": self.regions.read,
            "fabric": partial(read_name, max_chars=80),
        }

    def read_record(self, record: Record) -> None:
        self.regions.set_country(record)
        if not self.claim_reference(record) or not record.is_valid:
            return
        block = self.records.get(record.values["reference"])
        values = _field_values(record, block)
        if block:
            block.gpu, block.region = self.gpus_by_id[block.gpu_id], self.regions.by_id[block.region_id]
            self._caution_if_repriced(record, block, values.get("currency", block.currency))
            self.change(block, values, self.rates.read(record, block))
        else:
            block = Block(reference=record.values["reference"], **values)
            self.rates.read(record, block)
            self.add(block)
            if (block.price or block.rates_by_months) and "currency" not in values:
                self.report.note(f"Prices that name no currency are read as {block.currency}.")
        if block.available_until and block.available_until <= block.earliest_start:
            record.refuse(
                "available_until", f"This must come after the earliest start, {block.earliest_start}."
            )
        if block.min_gpus and block.min_gpus > block.count:
            record.refuse("min_gpus", f"The smallest slice is more than the block's {block.count:,} GPUs.")

    def _caution_if_repriced(self, record: Record, block: Block, currency: str) -> None:
        stored = [*map(rate_column, block.rates_by_months), *([BASE_PRICE] if block.price else [])]
        if currency != block.currency and any(column not in record.values for column in stored):
            self.report.caution(
                f"Some blocks change from {block.currency} to {currency}, and have prices for which the file"
                " has no column. Those keep their amounts, in the new currency."
            )

    def save(self, *, actor: str, progress: Progress) -> None:
        super().save(actor=actor, progress=progress)
        self.rates.save()

    def forget(self) -> None:
        super().forget()
        self.rates.changed.clear()

    def summary_data(self, new: Block) -> dict[str, Any]:
        return {
            "count": new.count,
            "gpu": new.gpu,
            "region": new.region,
            "start": new.earliest_start,
            "end": new.available_until,
            "min_term": new.min_term,
            "price": new.price,
            "rates": [[months, new.price_for_months(months)] for months in new.rates_by_months],
            "unlisted": not new.listed,
        }

    def _read_gpu(self, cell: str) -> GpuType:
        name = match_gpu(cell, self.specs, self.spellings)
        if cell != name:
            self.report.gpu_spellings[read_name(cell, max_chars=100)] = name
            if names_a_machine(cell):
                self.report.caution(
                    "A GPU is named as a machine, as in “8x H100”. The count is still read as GPUs, not"
                    " machines, and the price as that of one GPU."
                )
        return self.gpus[name]


def _field_values(record: Record, existing: Block | None) -> dict[str, Any]:
    """An empty cell clears its field, and a column that is absent leaves it alone."""
    given = record.values
    values = {name: given[name] for name in ("gpu", "region", "count")}
    values["earliest_start"] = record.start_in(
        "earliest_start", existing.earliest_start if existing else None
    )
    values["min_term_months"] = given["min_term_months"].months
    values["min_term_weeks"] = given["min_term_months"].weeks
    values |= {
        name: empty if given[name] is None else given[name]
        for name, empty in VALUES_OF_EMPTY_CELLS.items()
        if name in given
    }
    return values | ({"currency": given["currency"]} if given.get("currency") else {})


def export_rows(blocks: QuerySet[Block]) -> Iterator[list[object]]:
    """The headings, then a row for each block, which an import reads back as it is."""
    rates = stored_rates(Rate.objects.filter(block__in=blocks.values("pk")))
    terms = sorted({months for own in rates.values() for months in own})
    yield [*(column.name for column in CAPACITY.columns), *map(rate_column, terms)]
    for block in blocks.select_related("gpu", "region").iterator(chunk_size=2_000):
        yield [
            block.reference,
            block.gpu.name,
            block.region.name,
            block.count,
            block.earliest_start,
            block.min_term if block.min_term_weeks else block.min_term_months,
            block.available_until,
            block.min_gpus,
            block.fabric,
            _price_cell(block.price_per_gpu_hour),
            block.currency,
            block.region.country,
            "yes" if block.listed else "no",
            *(_price_cell(rates[block.pk].get(months)) for months in terms),
        ]


def _price_cell(price: Decimal | None) -> str:
    """Never three decimals, which could be read as thousands."""
    return "" if price is None else f"{price:.4f}".removesuffix("00")
