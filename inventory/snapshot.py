"""The catalogue and every block's timeline, kept in memory for readers. Writers never trust it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache, wraps
from threading import Lock, RLock
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import ref

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from inventory.catalogue import GpuSpec
from inventory.common.errors import Refused
from inventory.gpu_names import match_gpu
from inventory.models import Allocation, AllocationQuerySet, Block, GpuSpelling, GpuType, Rate, Region
from inventory.signals import capacity_changed
from inventory.taken import CLAIM_FIELDS, taken_by
from inventory.timeline import Timeline
from inventory.versions import advance_version, blocks_changed_between, current_version

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Owner = TypeVar("Owner", bound="Snapshot | Timeline")
CACHED_RESULTS_PER_FUNCTION = 256


def cached_on_snapshot(
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Keep the results of `function(snapshot, ...)` on that snapshot, so that they are dropped with it.

    The first argument may instead be one of its timelines, which lasts until its own block changes.
    Whatever else the result depends on, such as today's date or the language, must be an argument.
    """

    @wraps(function)
    def cached(snapshot: Owner, *args: Any, **kwargs: Any) -> Result:
        if function not in snapshot.caches:
            snapshot.caches.setdefault(function, _cached_in_turn(function, ref(snapshot)))
        return snapshot.caches[function](*args, **kwargs)

    return cached


def _cached_in_turn(function: Callable[..., Result], owner: ref[Any]) -> Callable[..., Result]:
    """Threads take turns, or after a write each of them would work out the same result.

    The reference is weak, so that an outdated snapshot is freed at once, and not by a later collection.
    """
    turn = RLock()

    @lru_cache(CACHED_RESULTS_PER_FUNCTION)
    def cached(*args: Any, **kwargs: Any) -> Result:
        return function(owner(), *args, **kwargs)

    def call(*args: Any, **kwargs: Any) -> Result:
        with turn:
            return cached(*args, **kwargs)

    return call


@dataclass(eq=False)
class Snapshot:
    """Shared between threads: read its model instances, and never change them."""

    version: str | None
    gpus: dict[str, GpuType]
    spellings: dict[str, str]
    regions: list[Region]
    blocks: list[Block]
    timelines: dict[int, Timeline]
    expiries: dict[int, datetime]  # by block: when the first of its holds expires
    reread_from: "Snapshot | None" = None
    caches: dict[object, Callable[..., Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def catalogue(self) -> "Snapshot":
        """The snapshot on which to cache what no hold or reservation changes. Its timelines may be old."""
        return self.reread_from or self

    def blocks_with_expired_holds(self) -> set[int]:
        now = timezone.now()
        return {pk for pk, expiry in self.expiries.items() if expiry <= now}

    @cached_property
    def specs(self) -> list[GpuSpec]:
        return [gpu.spec() for gpu in self.gpus.values()]

    @cached_on_snapshot
    def blocks_of(self, gpu: GpuType, *, unlisted_too: bool = False) -> Sequence[Block]:
        return [block for block in self.blocks if block.gpu_id == gpu.pk and (block.listed or unlisted_too)]

    def gpu(self, spelling: str) -> GpuType:
        return self.gpus.get(spelling) or self.gpus[match_gpu(spelling, self.specs, self.spellings)]

    def region(self, name_or_slug: str) -> Region:
        wanted = name_or_slug.strip().casefold()
        for region in self.regions:
            if wanted in (region.slug, region.name.casefold()):
                return region
        raise Refused(_("There is no region called “%s”.") % name_or_slug[:80], field="region")


_latest: Snapshot | None = None
# After a write, one thread reloads while the others wait for its result. Loading takes no row lock.
_loading = Lock()


def current_snapshot() -> Snapshot:
    """The present state. It costs one query, unless something was written or a hold has expired."""
    global _latest
    version = current_version()
    with _loading:
        expired = _latest.blocks_with_expired_holds() if _latest else set()
        if _latest is None or version is None or _latest.version != version or expired:
            written = blocks_changed_between(_latest.version, version) if _latest else None
            if _latest is None or written is None:
                _latest = _load(version)
            else:
                _latest = _reread(_latest, version, block_ids=written | expired)
        return _latest


def _load(version: str | None) -> Snapshot:
    # A write may commit between these queries. Reading blocks first means that none of them is
    # seen without its GPU type, its region or the reservations that it arrived with.
    blocks = list(Block.objects.all())
    gpus = {gpu.pk: gpu for gpu in GpuType.objects.all()}
    regions = {region.pk: region for region in Region.objects.all()}
    blocks = [block for block in blocks if block.gpu_id in gpus and block.region_id in regions]
    rates = stored_rates(Rate.objects.all())
    for block in blocks:
        block.gpu, block.region = gpus[block.gpu_id], regions[block.region_id]
        block.rates_by_months = rates[block.pk]
    timelines, expiries = _timelines_of(blocks, Allocation.objects.live())
    return Snapshot(
        version=version,
        gpus={gpu.name: gpu for gpu in gpus.values()},
        spellings=dict(GpuSpelling.objects.values_list("spelling", "gpu__name")),
        regions=list(regions.values()),
        blocks=blocks,
        timelines=timelines,
        expiries=expiries,
    )


def stored_rates(rates: QuerySet[Rate]) -> defaultdict[int, dict[int, Decimal]]:
    """Each block's `rates_by_months`, by its id. A prefetch would make a queryset for every block."""
    by_block: defaultdict[int, dict[int, Decimal]] = defaultdict(dict)
    for block_id, months, price in rates.values_list("block", "months", "price_per_gpu_hour"):
        by_block[block_id][months] = price
    return by_block


def _reread(old: Snapshot, version: str | None, *, block_ids: set[int]) -> Snapshot:
    """A copy of the snapshot with the timelines of these blocks read again."""
    blocks = [block for block in old.blocks if block.pk in block_ids]
    timelines, expiries = _timelines_of(blocks, Allocation.objects.live().filter(block__in=block_ids))
    kept = {pk: expiry for pk, expiry in old.expiries.items() if pk not in block_ids}
    timelines, expiries = old.timelines | timelines, kept | expiries
    return replace(old, version=version, timelines=timelines, expiries=expiries, reread_from=old.catalogue)


def _timelines_of(
    blocks: list[Block], live: AllocationQuerySet
) -> tuple[dict[int, Timeline], dict[int, datetime]]:
    taken: defaultdict[int, list[tuple[date, date, int, str, int | None]]] = defaultdict(list)
    expiries: dict[int, datetime] = {}
    rows = live.values_list("block", "status", "expires_at", *CLAIM_FIELDS)
    for block_id, status, expires_at, start, end, count, kind, follows_id in rows:
        taken[block_id].append((start, end, count, kind, follows_id))
        if expires_at and status == Allocation.Status.HELD:
            expiries[block_id] = min(expires_at, expiries.get(block_id, expires_at))
    return {block.pk: block.timeline_with(taken_by(taken[block.pk])) for block in blocks}, expiries


def announce_change(*, freed_gpu_ids: Iterable[int] = (), allocations_of: Block | None = None) -> None:
    """Outdate every process's snapshot after a bulk write. `save()` and `delete()` do so by themselves.

    Call it in the writing transaction, once its blocks are locked. Alerts for `freed_gpu_ids` are matched at
    once. If only one block's allocations changed, name it in `allocations_of`, and readers reread only those.
    """
    advance_version(allocations_of.pk if allocations_of else None)
    if gpu_ids := set(freed_gpu_ids):
        capacity_changed.send(Block, gpu_ids=gpu_ids)
