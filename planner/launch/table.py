"""The Launch Instance table: each VM size of each GPU type, by region and market."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from inventory.common.money import Money
from inventory.models import GpuType, Market, Stock
from inventory.needs import Need, Place
from inventory.snapshot import Snapshot
from inventory.stock import launch_url
from notifications.alerts.vacancies import vm_stock


@dataclass(frozen=True)
class VmTile:
    """One VM size in one row. While the stock is unknown, it links both to a launch and to an alert."""

    size: int
    price_per_hour: Money | None
    launch_url: str
    notify_url: str


@dataclass(frozen=True)
class LaunchRow:
    stock: Stock
    tiles: list[VmTile]


@dataclass(frozen=True)
class GpuCard:
    """The card of one GPU type, with a row for each region and market."""

    gpu: GpuType
    sizes: list[int]
    rows: list[LaunchRow]

    @property
    def memory_gb(self) -> list[tuple[int, int]]:
        return [(size, size * self.gpu.memory_gb) for size in self.sizes]

    @property
    def in_stock(self) -> bool:
        return any(row.stock.free_at_once >= self.sizes[0] for row in self.rows)

    @property
    def is_known(self) -> bool:
        return bool(self.rows) and all(row.stock.is_all_counted for row in self.rows)


@dataclass(frozen=True)
class VmLink:
    url: str
    in_stock: bool


def vm_link(need: Need) -> VmLink | None:
    """Link to the smallest VM that holds the need, if there is one, and say whether it is free on demand."""
    size = next((each for each in need.gpu.spec().vm_sizes() if each >= need.count), None)
    if not (need.gpu.sold_as_vm and size):
        return None
    query = {"gpu": need.gpu.name, "count": size} | ({"region": need.place.code} if need.place.code else {})
    return VmLink(
        url=f"{reverse('planner:launch')}?{urlencode(query)}",
        in_stock=is_in_stock(need.gpu, size, need.place),
    )


def is_in_stock(gpu: GpuType, size: int, place: Place) -> bool:
    rows = vm_stock().filter(gpu=gpu, market=Market.ON_DEMAND)
    return any(row.free_at_once >= size and place.covers(row.region) for row in rows)


def vm_types(snapshot: Snapshot, *, also: GpuType | None) -> list[GpuType]:
    """The types whose stock is reported, and the one asked for. An empty install has all that may be VMs."""
    stocked = set(vm_stock().values_list("gpu", flat=True))
    is_empty = not (stocked or snapshot.blocks)
    gpus = [gpu for gpu in snapshot.gpus.values() if gpu.sold_as_vm]
    return [gpu for gpu in gpus if is_empty or gpu.pk in stocked or gpu == also]


def gpu_cards(gpus: list[GpuType], *, size: int | None, market: str, place: Place) -> list[GpuCard]:
    """Build a card for each GPU type that is sold in this size, or in any size if none is given."""
    listed = vm_stock().filter(gpu__in=gpus).order_by("region__name", "market")
    stocks = [stock for stock in listed if place.covers(stock.region) and market in ("", stock.market)]
    cards = []
    for gpu in gpus:
        if sizes := [each for each in gpu.spec().vm_sizes() if size in (None, each)]:
            rows = [
                LaunchRow(stock, [_tile(stock, each) for each in sizes])
                for stock in stocks
                if stock.gpu_id == gpu.pk
            ]
            cards.append(GpuCard(gpu, sizes, rows))
    return cards


def _tile(stock: Stock, size: int) -> VmTile:
    enough = stock.free_at_once >= size
    criteria = {"gpu": stock.gpu.name, "count": size, "region": stock.region.slug, "market": stock.market}
    return VmTile(
        size=size,
        price_per_hour=stock.price * size if stock.price else None,
        launch_url=launch_url(stock, count=size) if enough or not stock.is_all_counted else "",
        notify_url="" if enough else f"{reverse('notifications:vm_alert')}?{urlencode(criteria)}",
    )
