"""What to buy next: the demand that today's blocks cannot hold."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache
from heapq import merge
from itertools import groupby, repeat
from typing import Any

from django.db.models import Count, DateField, F, IntegerField, QuerySet, Sum, Value
from django.utils import timezone

from config.reports.needs import NEED_FIELDS, needs_of
from inventory.block_index import BlockIndex
from inventory.common.long_work import giving_way
from inventory.common.terms import Length, Term, add_months, today
from inventory.models import Block, GpuType
from inventory.needs import Need, Place
from inventory.slices import Slice, best_slice
from inventory.snapshot import Snapshot, current_snapshot
from notifications.models.alerts import Alert
from planner.fit import lines_of
from planner.fit.bulk import best_fit
from planner.models.requests import Request
from planner.sales.prospects import has_gpus
from planner.sales.queue import DUPLICATE

LOST_WITHIN = timedelta(days=180)


@dataclass
class Demand:
    """The GPUs wanted of one type, in one place, from one month."""

    gpu: GpuType
    place: Place
    month: date
    free: int
    wanted_by: dict[str, int] = field(default_factory=lambda: {"open": 0, "alerts": 0, "lost": 0})
    # The GPUs that customers do without, because their smallest count is met.
    spared: int = 0
    # Free, but only for a longer term or in a larger slice than is wanted.
    below_minimum: int = 0
    unmet: int = 0

    @property
    def wanted(self) -> int:
        return sum(self.wanted_by.values())


class Simulation:
    """Needs take GPUs out of the blocks in turn, so that no GPU is counted for two."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.index = BlockIndex(snapshot)
        self.without_minimums = cache(_without_minimums)

    def take(self, need: Need, *, minimums: bool) -> int:
        """Take the most GPUs that one block can give the need, and return how many that is."""
        found = self._as_asked(need, minimums) or self._within_leeway(need, minimums)
        if not found:
            return 0
        self.index.take(found.block, found.count, need.length.term_from(found.start))
        return found.count

    def take_ramp(self, need: Need) -> bool:
        """Take both steps of a ramp, if one block has them."""
        if ramp := best_fit(need, self.index):
            for line in lines_of(ramp):
                self.index.take(line.block, line.count, line.term)
        return ramp is not None

    def _as_asked(self, need: Need, minimums: bool) -> Slice | None:
        """The cheapest block that has every GPU from the start, which no other slice can beat."""
        for block in self.index.for_need(need, minimums=minimums):
            found = self._best_slice(need, [block], minimums)
            if found and (found.count, found.start) == (need.count, need.start):
                return found
        return None

    def _within_leeway(self, need: Need, minimums: bool) -> Slice | None:
        if not need.latest_start and not need.min_count:
            return None
        return self._best_slice(need, self.index.for_leeway(need, minimums=minimums), minimums)

    def _best_slice(self, need: Need, blocks: Iterable[Block], minimums: bool) -> Slice | None:
        sold = blocks if minimums else map(self.without_minimums, blocks)
        return best_slice(need, sold, self.index.timelines)


def cluster_demand() -> list[Demand]:
    """Demand by GPU type, place and start month, with the most unmet first."""
    snapshot = current_snapshot()
    rows = [row for gpu in snapshot.gpus.values() for row in _demand_for(gpu, snapshot)]
    return sorted(rows, key=lambda row: (-row.unmet, row.month, row.gpu.pk, str(row.place)))


def _demand_for(gpu: GpuType, snapshot: Snapshot) -> Iterable[Demand]:
    """No need takes another type's GPUs, so only one type's index and unmet needs are in memory at a time."""
    rows: dict[tuple[GpuType, Place, date], Demand] = {}

    def row_of(need: Need) -> Demand:
        key = (need.gpu, need.place, need.start.replace(day=1))
        if key not in rows:
            rows[key] = Demand(*key, free=_free_in_month(snapshot, *key))
        return rows[key]

    simulation, not_met = Simulation(snapshot), []
    for source, need in _needs(gpu, snapshot):
        is_met = need.ramp and simulation.take_ramp(need)
        for part in _parts(need):
            row = row_of(part)
            row.wanted_by[source] += part.count
            if taken := part.count if is_met else simulation.take(part, minimums=True):
                row.spared += part.count - taken
            else:
                not_met.append((row, part))
    for row, need in giving_way(not_met):
        if taken := simulation.take(need, minimums=False):
            row.below_minimum += taken
            row.spared += need.count - taken
        else:
            row.unmet += need.count
    return rows.values()


def _needs(gpu: GpuType, snapshot: Snapshot) -> Iterator[tuple[str, Need]]:
    """Each need with its source, place by place and then oldest first. A request with a hold has its GPUs.

    A need that can go anywhere must not take the GPUs of one that cannot, so the regions come first.
    """
    without_gpus = Request.objects.filter(~has_gpus())
    lost = without_gpus.filter(status=Request.Status.LOST, closed_at__gte=timezone.now() - LOST_WITHIN)
    no_ramp = {"first_count": Value(None, IntegerField()), "full_from": Value(None, DateField())}
    sources: dict[str, QuerySet[Any]] = {
        "open": without_gpus.filter(status__in=Request.OPEN),
        "alerts": Alert.objects.waiting().filter(kind=Alert.Kind.CLUSTER).annotate(**no_ramp),
        "lost": lost.exclude(lost_reason=DUPLICATE),
    }
    order = (F("region_id").asc(nulls_last=True), "-eu_only", "created_at")
    streams = (
        zip(repeat(source), needs_of(records.filter(gpu=gpu).order_by(*order), snapshot, "email"))
        for source, records in sources.items()
    )
    for _place, in_one_place in groupby(merge(*streams, key=_place_order), key=_place_order):
        seen = set()
        for source, (row, need) in in_one_place:
            # Records that agree in these are one need, such as a request and the alert that was set for it.
            if (key := (row.email, *row[: len(NEED_FIELDS)])) not in seen:
                seen.add(key)
                yield source, need


def _place_order(record: tuple[str, tuple[Any, Need]]) -> tuple[bool, int, bool]:
    _source, (row, _need) = record
    return row.region is None, row.region or 0, not row.eu_only


def _parts(need: Need) -> list[Need]:
    """A ramp is its first GPUs for the whole term, and the rest from the day that they are wanted."""
    if not need.ramp:
        return [need]
    (first, _), (full, later) = need.steps
    plain = replace(need, ramp=None, latest_start=None, min_count=None)
    added = replace(plain, count=full - first, start=later.start, length=Length.of(later))
    return [part for part in (replace(plain, count=first), added) if part.count]


def _without_minimums(block: Block) -> Block:
    """A copy with no minimum term and no smallest slice."""
    block = copy(block)
    block.min_term_months, block.min_term_weeks, block.min_gpus = 0, 0, None
    return block


def _free_in_month(snapshot: Snapshot, gpu: GpuType, place: Place, month: date) -> int:
    term = Term(max(month, today()), add_months(month, 1))
    blocks = [block for block in snapshot.blocks_of(gpu, unlisted_too=True) if place.covers(block.region)]
    return sum(max(snapshot.timelines[block.pk].free_during(term), 0) for block in blocks)


def vm_demand() -> list[dict[str, Any]]:
    """VM alerts that still wait. Each is unmet, or it would have fired."""
    waiting = Alert.objects.waiting().filter(kind=Alert.Kind.VM)
    grouped = waiting.values("gpu__name", "region__name", "eu_only").annotate(
        alerts=Count("pk"), gpus=Sum("size")
    )
    return [
        {**row, "place": row["region__name"] or Place(eu_only=row["eu_only"])}
        for row in grouped.order_by("-gpus")
    ]
