"""Whether a block has room for a hold or a reservation, read from the database.

Maintenance stops further sales, but takes nothing back: what was held or sold before it can still be
revised, confirmed and made smaller.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from inventory.common.terms import Term
from inventory.models import Allocation, Block
from inventory.taken import CLAIM_FIELDS, GpuClaim, taken_by
from inventory.timeline import Timeline


@dataclass(frozen=True)
class Room:
    # How many GPUs it could have throughout its term, where that is fewer than it has. Otherwise enough.
    free: int
    # The first day on which it could not have all of them.
    short_from: date | None


def room_for(
    allocation: Allocation, term: Term, *, before: Timeline | None = None, ignoring_maintenance: bool = False
) -> Room:
    """The room for a new or changed allocation on these of its days.

    `before` is the block's timeline before the change, if part of that has been saved already.
    """
    block = allocation.block
    touching = Allocation.objects.live().filter(block=block, start__lt=term.end, end__gt=term.start)
    stored = {pk: GpuClaim(*fields) for pk, *fields in touching.values_list("pk", *CLAIM_FIELDS)}
    claims = [*(claim for pk, claim in stored.items() if pk != allocation.pk), allocation.claim]
    sales = [claim for claim in claims if claim.kind != Allocation.Kind.MAINTENANCE]
    sold = block.timeline_with(taken_by(sales))
    if ignoring_maintenance or len(sales) == len(claims):
        spare = {day: sold.free_on(day) for day in _steps(term, sold)}
    else:
        after = block.timeline_with(taken_by(claims))
        before = before or block.timeline_with(taken_by(stored.values()))
        spare = {
            day: min(sold.free_on(day), after.free_on(day) - min(before.free_on(day), 0))
            for day in _steps(term, sold, after, before)
        }
    short_from = min((day for day, left in spare.items() if left < 0), default=None)
    return Room(allocation.count + min(spare.values()), short_from)


def timeline_without(block: Block, allocations: Iterable[Allocation]) -> Timeline:
    """The block's timeline if these gave their GPUs back, read from the database."""
    others = block.allocations.live().exclude(pk__in=[each.pk for each in allocations])
    return block.timeline_with(taken_by(others.values_list(*CLAIM_FIELDS)))


def _steps(term: Term, *timelines: Timeline) -> set[date]:
    return {term.start, *(day for each in timelines for day in each.days if term.start < day < term.end)}
