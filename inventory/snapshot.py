"""The catalogue and every block's timeline, kept in memory for readers. Writers never trust it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from threading import Lock
from uuid import UUID, uuid4

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from inventory.catalogue import GpuSpec
from inventory.errors import Refused
from inventory.gpu_names import match_gpu
from inventory.models import Allocation, Block, CapacityVersion, GpuSpelling, GpuType, Region
from inventory.signals import capacity_changed
from inventory.timeline import Timeline


@dataclass(eq=False)
class Snapshot:
    """Shared between threads: read its model instances, and never change them."""

    version: UUID | str | None
    next_expiry: datetime | None
    gpus: dict[str, GpuType]
    spellings: dict[str, str]
    regions: list[Region]
    blocks: list[Block]
    timelines: dict[int, Timeline]

    @cached_property
    def specs(self) -> list[GpuSpec]:
        return [gpu.spec() for gpu in self.gpus.values()]

    @cached_property
    def _blocks_by_gpu(self) -> dict[tuple[int, bool], list[Block]]:
        grouped = defaultdict(list)
        for block in self.blocks:
            for unlisted_too in (False, True) if block.listed else (True,):
                grouped[block.gpu_id, unlisted_too].append(block)
        return dict(grouped)

    def blocks_of(self, gpu: GpuType, *, unlisted_too: bool = False) -> Sequence[Block]:
        return self._blocks_by_gpu.get((gpu.pk, unlisted_too), ())

    def gpu(self, spelling: str) -> GpuType:
        return self.gpus.get(spelling) or self.gpus[match_gpu(spelling, self.specs, self.spellings)]

    def region(self, name_or_slug: str) -> Region:
        wanted = name_or_slug.strip().casefold()
        for region in self.regions:
            if wanted in (region.slug, region.name.casefold()):
                return region
        raise Refused(_("There is no region called “%s”.") % name_or_slug[:80], field="region")


_latest: Snapshot | None = None
# After a write one thread loads, and the others share its work. Loading waits for no row lock.
_loading = Lock()


def snapshot() -> Snapshot:
    """The present state, for one query as long as nothing was written and no hold has expired."""
    global _latest
    with connection.cursor() as cursor:
        # Every public answer runs this, and the ORM takes longer to build it than the database to run it.
        cursor.execute("SELECT value FROM inventory_capacityversion")
        (version,) = cursor.fetchone() or (None,)
    with _loading:
        expired = _latest and _latest.next_expiry and _latest.next_expiry <= timezone.now()
        if _latest is None or version is None or _latest.version != version or expired:
            _latest = _load(version)
        return _latest


def _load(version: UUID | str | None) -> Snapshot:
    # A write may commit between these queries. Reading blocks first means that none of them is
    # seen without its GPU type, its region or the reservations that it arrived with.
    blocks = list(Block.objects.all())
    gpus = {gpu.pk: gpu for gpu in GpuType.objects.all()}
    regions = {region.pk: region for region in Region.objects.all()}
    blocks = [block for block in blocks if block.gpu_id in gpus and block.region_id in regions]
    for block in blocks:
        block.gpu, block.region = gpus[block.gpu_id], regions[block.region_id]

    taken: defaultdict[int, list[tuple[date, date, int]]] = defaultdict(list)
    expiries = []
    rows = Allocation.objects.live().values_list("block", "start", "end", "count", "status", "expires_at")
    for block_id, start, end, count, status, expires_at in rows:
        taken[block_id].append((start, end, count))
        if expires_at and status == Allocation.Status.HELD:
            expiries.append(expires_at)
    return Snapshot(
        version=version,
        next_expiry=min(expiries, default=None),
        gpus={gpu.name: gpu for gpu in gpus.values()},
        spellings=dict(GpuSpelling.objects.values_list("spelling", "gpu__name")),
        regions=list(regions.values()),
        blocks=blocks,
        timelines={block.pk: block.timeline_with(taken[block.pk]) for block in blocks},
    )


def announce_change(*, freed_gpu_ids: Iterable[int] = ()) -> None:
    """Outdate every process's snapshot. Call it in the writing transaction, once its blocks are locked."""
    if not CapacityVersion.objects.update(value=uuid4()):
        CapacityVersion.objects.update_or_create(pk=1, defaults={"value": uuid4()})
    if gpu_ids := set(freed_gpu_ids):
        capacity_changed.send(Block, gpu_ids=gpu_ids)
