"""What the open requests are worth."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import cache
from statistics import mode
from typing import Any

from django.db.models import QuerySet
from django.utils.text import capfirst

from config.reports.money.ledger import Group, Ledger
from config.reports.needs import needs_of
from inventory.common.long_work import giving_way
from inventory.common.money import Money
from inventory.common.terms import Term, today
from inventory.models import GpuType
from inventory.needs import Need, Place
from inventory.snapshot import Snapshot, current_snapshot
from planner.models.quotes import Quote
from planner.models.requests import Request

ListPrice = Callable[[GpuType, Place, int], Money | None]


def pipeline() -> Ledger:
    """By the month of the start: first what is quoted, and second what is not yet."""
    ledger, snapshot = Ledger(), current_snapshot()
    quoted = _add_quotes(ledger, Quote.objects.waiting() | Quote.objects.signed())
    list_price = _list_prices(snapshot)
    requests = Request.objects.filter(status__in=Request.OPEN)
    for row, need in needs_of(
        requests, snapshot, "pk", "owner__username", "chosen_option", "chosen_combination"
    ):
        if row.pk in quoted:
            continue
        chosen, owner = row.chosen_option or row.chosen_combination, row.owner__username or ""
        if chosen and chosen["total"]:
            _add_choice(ledger, row.pk, chosen, owner)
        else:
            _add_need(ledger, row.pk, need, owner, list_price)
    return ledger


def _month(start: date) -> date:
    return max(start, today()).replace(day=1)


def _add_quotes(ledger: Ledger, quotes: QuerySet[Quote]) -> set[int]:
    """Each line takes its share of the total, extras and discount included. Returns the requests' keys."""
    quoted = set()
    quotes = quotes.select_related("request__owner").prefetch_related("lines", "extras")
    for quote in giving_way(quotes.iterator(2_000)):
        quoted.add(quote.request_id)
        lines, total, owner = quote.pricing.lines, quote.total, str(quote.request.owner or "")
        weights = [line.total.amount for line in lines]
        if not any(weights):
            weights = [Decimal(1)] * len(lines)
        shared = Decimal(0)
        for number, line in enumerate(lines, 1):
            so_far = (total * (sum(weights[:number]) / sum(weights, Decimal(0)))).rounded().amount
            group = Group(_month(line.start), line.gpu_name, line.region_name, owner)
            ledger.add(
                quote.request_id, group, line.count * line.term.hours, Money(so_far - shared, total.currency)
            )
            shared = so_far
    return quoted


def _add_choice(ledger: Ledger, pk: int, chosen: dict[str, Any], owner: str) -> None:
    for line in chosen.get("lines", [chosen]):
        term = Term(date.fromisoformat(line["start"]), date.fromisoformat(line["end"]))
        group = Group(_month(term.start), line["gpu"], line["region_name"], owner)
        ledger.add(
            pk, group, line["count"] * term.hours, second=Money(Decimal(line["total"]), line["currency"])
        )


def _add_need(ledger: Ledger, pk: int, need: Need, owner: str, list_price: ListPrice) -> None:
    gpu_hours = sum(count * term.hours for count, term in need.steps)
    price = list_price(need.gpu, need.place, need.term.whole_months)
    region = need.place.region.name if need.place.region else capfirst(str(need.place))
    group = Group(_month(need.start), need.gpu.name, region, owner)
    ledger.add(pk, group, gpu_hours, second=price and (price * gpu_hours).rounded())


def _list_prices(snapshot: Snapshot) -> ListPrice:
    @cache
    def list_price(gpu: GpuType, place: Place, months: int) -> Money | None:
        """The lowest of the blocks that have not closed, in the currency that most of them have."""
        prices = [
            price
            for block in snapshot.blocks_of(gpu, unlisted_too=True)
            if place.covers(block.region) and (block.available_until or date.max) > today()
            if (price := block.price_for_months(months))
        ]
        if not prices:
            return None
        currency = mode(price.currency for price in prices)
        return min((price for price in prices if price.currency == currency), key=lambda price: price.amount)

    return list_price
