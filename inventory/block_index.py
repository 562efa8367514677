"""Which blocks may have room for a need, for reports that ask about thousands of needs.

A set of one GPU type's blocks is an integer with a bit for each. There is one such set for every count and
day, so a term costs an AND over its days, however many blocks there are.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import reduce
from itertools import pairwise
from operator import and_, or_

from inventory.common.terms import Length, Term, today
from inventory.models import Block, GpuType
from inventory.needs import Need, Place, price_order
from inventory.snapshot import Snapshot, cached_on_snapshot

# Later days are not indexed, and rule out no block.
DAYS_INDEXED = 4 * 366
EVERY_BLOCK = -1


class BlockIndex:
    """The snapshot's blocks, listed or not, less what has been taken out of `timelines`.

    It never leaves out a block that has room, but may name one that has not: check each against its timeline.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.timelines, self.first_day = snapshot, dict(snapshot.timelines), today()
        # By GPU type's id: each block and run of days that `take` lowered, with its free GPUs before and now.
        self._lowered: defaultdict[int, list[tuple[int, slice, int, int]]] = defaultdict(list)
        # By GPU type's id and count: each day's blocks, and how many of `_lowered` they reflect.
        self._days: dict[tuple[int, int], tuple[list[int], int]] = {}

    def take(self, block: Block, count: int, term: Term) -> None:
        timeline = self.timelines[block.pk] = self.timelines[block.pk].less(count, term)
        bit, lowered = _bits(self.snapshot, block.gpu)[block.pk], self._lowered[block.gpu_id]
        for start, end in pairwise(day for day in timeline.days if term.start <= day <= term.end):
            left = timeline.free_on(start)
            lowered.append((bit, _days_of(start, end, self.first_day), left + count, left))

    def for_need(self, need: Need, *, minimums: bool = True) -> Iterator[Block]:
        """The blocks that may have all its GPUs from its start, cheapest first. A ramp needs both steps."""
        found = EVERY_BLOCK
        for count, term in need.steps:
            found &= self._throughout(need.gpu, count, term)
        return self._allowed_cheapest_first(need, found, minimums)

    def for_leeway(self, need: Need, *, minimums: bool = True) -> Iterator[Block]:
        """Those that may have its smallest count, from a day up to its latest start, cheapest first."""
        fewest = need.gpu.whole_machines(need.min_count or need.count)
        in_every_term = Term(max(need.latest_start or need.start, need.start), need.term.end)
        return self._allowed_cheapest_first(need, self._throughout(need.gpu, fewest, in_every_term), minimums)

    def on_some_day(self, gpu: GpuType, count: int, term: Term) -> Iterator[Block]:
        """The blocks, anywhere, that may have that many GPUs free on at least one day of the term."""
        days = _days_of(term.start, term.end, self.first_day)
        is_indexed = days.stop < DAYS_INDEXED
        found = reduce(or_, self._blocks_by_day(gpu, count)[days], 0) if is_indexed else EVERY_BLOCK
        return _members(_by_price(self.snapshot, gpu, 0), found)

    def _allowed_cheapest_first(self, need: Need, found: int, minimums: bool) -> Iterator[Block]:
        found = found and found & _in_place(self.snapshot, need.gpu, need.place)
        if found and minimums:
            found &= _selling_term(self.snapshot, need.gpu, need.length)
            found &= _selling_count(self.snapshot, need.gpu, need.count_of(need.gpu))
        return _members(_by_price(self.snapshot, need.gpu, need.term.whole_months) if found else (), found)

    def _throughout(self, gpu: GpuType, count: int, term: Term) -> int:
        days = self._blocks_by_day(gpu, count)[_days_of(term.start, term.end, self.first_day)]
        # One day in a fortnight is enough to turn most needs away, once the blocks fill up.
        found = reduce(and_, days[::14], EVERY_BLOCK)
        return found and reduce(and_, days, found)

    def _blocks_by_day(self, gpu: GpuType, count: int) -> list[int]:
        key, lowered = (gpu.pk, count), self._lowered[gpu.pk]
        if key not in self._days:
            if count > _largest(self.snapshot, gpu):
                return [0] * DAYS_INDEXED
            self._days[key] = _blocks_by_day(self.snapshot, gpu, count, self.first_day).copy(), 0
        by_day, seen = self._days[key]
        for bit, days, before, after in lowered[seen:]:
            if after < count <= before:
                by_day[days] = [blocks ^ bit for blocks in by_day[days]]
        self._days[key] = by_day, len(lowered)
        return by_day


def _days_of(start: date, end: date, first_day: date) -> slice:
    return slice(_number_of(start, first_day), _number_of(end, first_day))


def _number_of(day: date, first_day: date) -> int:
    return min(max((day - first_day).days, 0), DAYS_INDEXED)


def _members(blocks: Sequence[tuple[int, Block]], found: int) -> Iterator[Block]:
    return (block for bit, block in (blocks if found else ()) if bit & found)


def _blocks(snapshot: Snapshot, gpu: GpuType) -> Sequence[Block]:
    return snapshot.blocks_of(gpu, unlisted_too=True)


@cached_on_snapshot
def _bits(snapshot: Snapshot, gpu: GpuType) -> dict[int, int]:
    return {block.pk: 1 << number for number, block in enumerate(_blocks(snapshot, gpu))}


def _set_of(snapshot: Snapshot, gpu: GpuType, blocks: Iterable[Block]) -> int:
    bits = _bits(snapshot, gpu)
    return sum(bits[block.pk] for block in blocks)


@cached_on_snapshot
def _largest(snapshot: Snapshot, gpu: GpuType) -> int:
    return max((block.count for block in _blocks(snapshot, gpu)), default=0)


@cached_on_snapshot
def _blocks_by_day(snapshot: Snapshot, gpu: GpuType, count: int, first_day: date) -> list[int]:
    flips = [0] * (DAYS_INDEXED + 1)
    for block_id, bit in _bits(snapshot, gpu).items():
        for stretch in snapshot.timelines[block_id].stretches(count, since=first_day):
            days = _days_of(stretch.start, stretch.end, first_day)
            flips[days.start] ^= bit
            flips[days.stop] ^= bit
    by_day, blocks = [], 0
    for flip in flips[:-1]:
        if flip:  # days with no change share one integer
            blocks ^= flip
        by_day.append(blocks)
    return by_day


@cached_on_snapshot
def _by_price(snapshot: Snapshot, gpu: GpuType, months: int) -> list[tuple[int, Block]]:
    ordered = sorted(
        _blocks(snapshot, gpu), key=lambda each: price_order(each, each.price_for_months(months))
    )
    bits = _bits(snapshot, gpu)
    return [(bits[block.pk], block) for block in ordered]


@cached_on_snapshot
def _in_place(snapshot: Snapshot, gpu: GpuType, place: Place) -> int:
    return _set_of(snapshot, gpu, (each for each in _blocks(snapshot, gpu) if place.covers(each.region)))


@cached_on_snapshot
def _selling_count(snapshot: Snapshot, gpu: GpuType, count: int) -> int:
    return _set_of(snapshot, gpu, (each for each in _blocks(snapshot, gpu) if each.smallest_slice <= count))


@cached_on_snapshot
def _selling_term(snapshot: Snapshot, gpu: GpuType, length: Length) -> int:
    """The blocks whose minimum term this length meets from some start: a month has 28 to 31 days."""
    most_days = length.months * 31 + length.weeks * 7 + length.days

    def is_met(minimum: Length) -> bool:
        if length.months and minimum.months:
            return minimum.months <= length.months
        return minimum.months * 28 + minimum.weeks * 7 <= most_days

    return _set_of(snapshot, gpu, (each for each in _blocks(snapshot, gpu) if is_met(each.min_term)))
