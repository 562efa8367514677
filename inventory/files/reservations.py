"""Read a reservations file's rows as reservations."""

from functools import partial
from typing import Any

from inventory.common.errors import Refused
from inventory.files.pending import IMPORTED, RESERVATION_SUMMARY, PendingRecords
from inventory.files.records import Reader, Record
from inventory.files.report import ImportReport
from inventory.files.sales import SaleColumns
from inventory.files.sheets import Progress
from inventory.files.text_cells import read_name
from inventory.models import Allocation, Block
from inventory.reservations import set_sale_details

SALE_DETAILS = {"customer", "sold_to", "owner", "price_per_gpu_hour", "currency", "purchase_order"}


class ReservationRows(PendingRecords[Allocation]):
    model = Allocation
    summary = RESERVATION_SUMMARY
    imported = IMPORTED

    def __init__(
        self, existing: dict[str, Allocation], blocks: PendingRecords[Block], report: ImportReport
    ) -> None:
        super().__init__(existing)
        self.blocks, self.sales = blocks, SaleColumns(report)
        following = [each for each in existing.values() if each.follows_id and each.is_live]
        self.parts = {each.follows_id: each for each in following if each.kind == Allocation.Kind.PART}
        self.first_refusals = {each.follows_id: each for each in following if each.is_first_refusal}

    def readers(self) -> dict[str, Reader]:
        return {
            "reference": self.read_reference,
            "block": self._read_block,
            "customer": partial(read_name, max_chars=200),
        }

    def read_record(self, record: Record) -> None:
        given = record.values
        if not self.claim_reference(record) or not record.is_valid or not given["block"]:
            return
        existing = self.records.get(given["reference"])
        values = {name: given[name] for name in ("block", "count", "end")}
        values["start"] = record.start_in("start", existing.start if existing else None)
        if "customer" in given:
            values["customer"] = given["customer"] or ""
        if values["end"] <= values["start"]:
            record.refuse("end", f"This must come after the start, {values['start']}.")
        elif existing is None:
            values |= self.sales.read(record, None)[0]
            self.add(Allocation(reference=given["reference"], status=Allocation.Status.RESERVED, **values))
        elif existing.pk in self.parts and (values["count"], values["start"]) != (
            existing.count,
            existing.start,
        ):
            message = (
                f"This has been changed to {existing.count:,} GPUs from {existing.start}, with its earlier "
                f"days kept as {self.parts[existing.pk]}. Give those figures, or they would be counted twice."
            )
            record.refuse("count" if values["count"] != existing.count else "start", message)
        elif existing.pk in self.first_refusals and (
            moved := [name for name in ("block", "end") if values[name] != getattr(existing, name)]
        ):
            message = (
                f"First refusal {self.first_refusals[existing.pk]} follows this in {existing.block} from "
                f"{existing.end}. Release that first, or change the reservation on the desk."
            )
            record.refuse(moved[0], message)
        elif existing.status == Allocation.Status.RESERVED:
            sale, contacts = self.sales.read(record, existing)
            self.change(existing, values | sale, {"contact": [None, ", ".join(contacts)]} if contacts else {})
        else:
            record.refuse(
                "reference",
                f"This is not a reservation: it is {existing.state}. An import cannot change that.",
            )

    def save(self, *, actor: str, progress: Progress) -> None:
        self.sales.customers.save()
        super().save(actor=actor, progress=progress)
        for reference, differences in self.differences.items():
            changed = self.records[reference]
            if changed.pk in self.parts or changed.pk in self.first_refusals:
                names = differences.keys() & SALE_DETAILS
                set_sale_details(changed, {name: getattr(changed, name) for name in names})

    def summary_data(self, new: Allocation) -> dict[str, Any]:
        figures = {"count": new.count, "block": new.block, "term": new.term, "price": new.price}
        return figures | {"customer": new.customer}

    def _read_block(self, cell: str) -> Block | None:
        """None for a block whose own row is bad, which is reported there."""
        reference = self.blocks.read_reference(cell)
        if reference not in self.blocks.records and reference not in self.blocks.rows:
            if other_case := self.blocks.references_by_lower_case.get(reference.casefold()):
                raise Refused(f"There is no block with this reference. Write it as {other_case}.")
            raise Refused(
                "There is no block with this reference. Import it first, or together with this file."
            )
        return self.blocks.records.get(reference)
