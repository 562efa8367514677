"""Current capacity: what each listed block has free, and from when."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from itertools import chain

from inventory.common.limits import MAX_MONTHS, MAX_MONTHS_AHEAD
from inventory.common.money import Money
from inventory.common.moved import renamed_argument
from inventory.common.terms import Length, Term, add_months
from inventory.models import Block, PriceTier
from inventory.snapshot import Snapshot, cached_on_snapshot
from inventory.timeline import Timeline

SHORTEST_TERM = Length(weeks=1)


@dataclass(frozen=True, slots=True)
class Opening:
    """`count` GPUs, in whole machines, are free from `start` for the block's minimum term or longer."""

    block: Block
    count: int
    start: date
    end: date | None

    @property
    def tiers(self) -> list[PriceTier]:
        """The block's tiers that a customer's term can reach from this start."""
        first, *longer = self.block.tiers
        longest = min(Term(self.start, self.block.available_until or date.max).whole_months, MAX_MONTHS)
        return [first, *(tier for tier in longer if tier.months <= longest)]

    @property
    def lowest_price(self) -> Money | None:
        prices = (tier.price for tier in self.tiers if tier.price)
        return min(prices, key=lambda price: price.amount, default=None)

    @property
    def order(self) -> tuple[int, date, int]:
        return self.block.gpu_id, self.start, -self.count


@renamed_argument(known="snapshot")
@cached_on_snapshot
def current_openings(snapshot: Snapshot, since: date) -> tuple[Opening, ...]:
    """List the openings of all listed blocks, by GPU type and then soonest first."""
    openings = chain.from_iterable(openings_by_block(snapshot, since))
    return tuple(sorted(openings, key=lambda each: each.order))


@cached_on_snapshot
def openings_by_block(snapshot: Snapshot, since: date) -> list[list[Opening]]:
    """List the openings of each listed block that has any, soonest first."""
    listed = (block for block in snapshot.blocks if block.listed)
    return [own for block in listed if (own := _openings_in(snapshot.timelines[block.pk], block, since))]


@cached_on_snapshot
def _openings_in(timeline: Timeline, block: Block, since: date) -> list[Opening]:
    """List an opening for each day on which more GPUs can be reserved than the previous one still offers."""
    horizon = add_months(since, MAX_MONTHS_AHEAD)
    length = block.min_term or SHORTEST_TERM
    per_machine, smallest = block.gpu.per_machine, block.smallest_slice
    openings, offered, end = [], 0, since
    for step in range(bisect_right(timeline.days, since) - 1, bisect_right(timeline.days, horizon)):
        start = max(timeline.days[step], since)
        least = offered + per_machine if start < end else smallest
        if timeline.free[step] >= least and (free := timeline.free_during(length.term_from(start))) >= least:
            offered = free - free % per_machine
            end = timeline.first_day_short_of(offered, since=start)
            openings.append(Opening(block, offered, start, None if end == date.max else end))
    return openings
