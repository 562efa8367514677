"""Current capacity: what each listed block really has free, and from when."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from inventory.limits import MAX_MONTHS_AHEAD
from inventory.models import Block
from inventory.snapshot import Snapshot
from inventory.terms import Length, add_months
from inventory.timeline import Timeline

SHORTEST_TERM = Length(weeks=1)


@dataclass(frozen=True)
class Opening:
    """`count` GPUs, in whole machines, are free from `start` for the block's minimum term or longer."""

    block: Block
    count: int
    start: date
    end: date | None


@lru_cache(maxsize=1)
def current_openings(known: Snapshot, since: date) -> tuple[Opening, ...]:
    """By GPU type, then soonest first."""
    found = [
        opening
        for block in known.blocks
        if block.listed
        for opening in _openings_in(block, known.timelines[block.pk], since)
    ]
    return tuple(sorted(found, key=lambda opening: (opening.block.gpu_id, opening.start, -opening.count)))


def _openings_in(block: Block, timeline: Timeline, since: date) -> Iterator[Opening]:
    """One for each day on which more can be taken than the opening before still offers."""
    horizon = add_months(since, MAX_MONTHS_AHEAD)
    last = None
    for start in [since, *(day for day in timeline.days if since < day <= horizon)]:
        free = timeline.free_during((block.min_term or SHORTEST_TERM).term_from(start))
        count = free - free % block.gpu.per_machine
        covered = last and count <= last.count and (last.end is None or start < last.end)
        if count >= block.smallest_slice and not covered:
            end = next(timeline.stretches(count, since=start)).end
            last = Opening(block, count, start, None if end == date.max else end)
            yield last
