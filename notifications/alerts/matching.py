"""Firing alerts: in the transaction that freed the GPUs, when an alert is activated, and in a sweep."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from inventory.common.batches import batches
from inventory.common.money import Money
from inventory.common.terms import Length, today
from inventory.models import GpuType, Stock
from inventory.needs import Need, Place
from inventory.slices import slices_for
from inventory.snapshot import Snapshot, current_snapshot
from notifications.alerts.lapse import lapse_alerts
from notifications.alerts.locks import lock_alerts
from notifications.alerts.messages import Channel, available_notice, unwritten_notice
from notifications.alerts.vacancies import Vacancy, vacancies_for, vm_stock
from notifications.models.alerts import Alert
from notifications.outbox import queue

Matches = dict[Alert, Vacancy]
Turn = tuple[datetime | None, int]  # when an alert was activated, and its id: they sort oldest first
# A cluster alert has no market, and the index of criteria holds the market but not the kind.
NO_MARKET = ""
# No message leaves until the first batch has committed.
BATCH_SIZE = 250
# Writing hundreds of emails would hold the transaction open, and other writers up.
MAX_EMAILS_WRITTEN_AT_ONCE = 100


def match_stock(stock: Iterable[Stock]) -> None:
    """Fire the VM alerts that this stock satisfies."""
    if free := [row for row in stock if row.free_at_once and row.gpu.sold_as_vm]:
        lock_alerts(Alert.Kind.VM)
        _fire_oldest_first(Alert.Kind.VM, _satisfied_vms(free))


def match_clusters(gpu_ids: Collection[int]) -> None:
    """Fire the cluster alerts that a block of these GPU types satisfies."""
    lock_alerts(Alert.Kind.CLUSTER)
    for_these_gpus = Q(gpu__in=gpu_ids, market=NO_MARKET) | Q(backup_gpu__in=gpu_ids)
    if Alert.objects.waiting().filter(for_these_gpus).exists():
        _fire_oldest_first(Alert.Kind.CLUSTER, _satisfied_clusters(current_snapshot(), gpu_ids))


def sweep() -> None:
    """Lapse old alerts, and fire those that no signal reached. It locks only when one is due."""
    lapse_alerts()
    snapshot = current_snapshot()
    clusters = _satisfied_clusters(snapshot, [gpu.pk for gpu in snapshot.gpus.values()])
    for kind, satisfied in ((Alert.Kind.VM, _satisfied_vms(vm_stock())), (Alert.Kind.CLUSTER, clusters)):
        if satisfied:
            with transaction.atomic():
                lock_alerts(kind)
                _fire_oldest_first(kind, satisfied)


def fire(matches: Matches) -> None:
    """Queue a message on each channel that waits, in the order given. The caller holds the lock."""
    if not matches:
        return
    draft = available_notice if len(matches) <= MAX_EMAILS_WRITTEN_AT_ONCE else unwritten_notice
    queue(
        draft(alert, vacancy, channel)
        for alert, vacancy in matches.items()
        for channel in _channels_of(alert)
    )
    Alert.objects.filter(pk__in=[alert.pk for alert in matches]).update(
        status=Alert.Status.FIRED, email_waits=False, webhook_waits=False, fired_at=timezone.now()
    )


def _channels_of(alert: Alert) -> Iterator[str]:
    if alert.webhook_waits and alert.has_live_webhook:
        yield Channel.WEBHOOK
    if alert.email_waits:
        yield Channel.EMAIL


def _satisfied_vms(stock: Iterable[Stock]) -> set[Turn]:
    return {turn for row in stock if row.free_at_once for turn in _waiting_for(row)}


def _waiting_for(stock: Stock) -> QuerySet[Alert, Turn]:
    # Each place has its own query, because neither database narrows the index by an OR of them.
    # `eu_only__in` is a comparison that the index serves, where `eu_only=False` would become a NOT.
    alerts = Alert.objects.waiting().filter(
        gpu=stock.gpu_id, market=stock.market, size__lte=stock.free_at_once
    )
    cheap_enough = Q(max_price=None)
    if price := stock.price:
        cheap_enough |= Q(max_price__gte=price.amount, currency=price.currency)
    alerts = alerts.filter(cheap_enough)
    here = alerts.filter(region=stock.region_id, eu_only__in=[False])
    anywhere = alerts.filter(region=None, eu_only__in=[False, True] if stock.region.in_eu else [False])
    return here.union(anywhere, all=True).values_list("armed_at", "pk")


def _satisfied_clusters(snapshot: Snapshot, gpu_ids: Collection[int]) -> set[Turn]:
    """The alerts that a block of these GPU types could hold, as first choice or as backup."""
    satisfied: set[Turn] = set()
    for gpu in snapshot.gpus.values():
        blocks = snapshot.blocks_of(gpu) if gpu.pk in gpu_ids else []
        if most := max((max(snapshot.timelines[block.pk].free) for block in blocks), default=0):
            clusters = Alert.objects.waiting().filter(market=NO_MARKET, latest_start__gte=today())
            first = clusters.annotate(fewest=Coalesce("min_count", "size")).filter(gpu=gpu, fewest__lte=most)
            backups = clusters.filter(backup_gpu=gpu, backup_size__lte=most)
            satisfied.update(_that_fit(first, gpu, snapshot, counts=("size", "min_count")))
            satisfied.update(_that_fit(backups, gpu, snapshot, counts=("backup_size", "backup_size")))
    return satisfied


def _that_fit(
    alerts: QuerySet[Alert], gpu: GpuType, snapshot: Snapshot, *, counts: tuple[str, str]
) -> Iterator[Turn]:
    """The alerts that could start within their window on this GPU type.

    `counts` names the fields that hold the most and the fewest GPUs of this type. Alerts are read in order of
    start, so that those which differ only in their dates can share one search.
    """
    regions = {region.pk: region for region in snapshot.regions}
    first_days: dict[tuple[Any, ...], date] = {}
    columns = ["armed_at", "pk", "start", "latest_start", *counts, "region", "eu_only"]
    columns += ["max_price", "currency", "months", "weeks", "days"]
    for row in alerts.order_by("start").values_list(*columns).iterator(chunk_size=2_000):
        (armed_at, pk, start, latest_start), criteria = row[:4], row[4:]
        size, min_count, region_id, eu_only, amount, currency, *length = criteria
        if amount and not Length(*length).months:  # the start decides how many months, and so which rate
            criteria += (start,)
        if first_days.get(criteria, date.min) < start:
            need = Need(
                gpu=gpu,
                count=size,
                min_count=min_count,
                start=start,
                latest_start=date.max,
                length=Length(*length),
                place=Place(regions.get(region_id), eu_only),
            )
            limit = Money(amount, currency) if amount else None
            found = slices_for(need, snapshot.blocks_of(gpu), snapshot.timelines, max_price=limit)
            first_days[criteria] = min((each.start for each in found), default=date.max)
        if first_days[criteria] <= latest_start:
            yield armed_at, pk


def _fire_oldest_first(kind: str, satisfied: Collection[Turn]) -> None:
    """Fire the oldest batch in this transaction, and each further one in its own, right after the commit.

    Sending then starts while thousands are still to be written, and other writers get their turn. An alert
    waits until its messages commit, so if the process dies between two batches, the sweep fires the rest.
    """
    if not satisfied:
        return
    oldest, *later = batches([pk for _, pk in sorted(satisfied)], BATCH_SIZE)
    _fire_batch(oldest)

    def fire_later_batches() -> None:
        for batch in later:
            with transaction.atomic():
                lock_alerts(kind)
                _fire_batch(batch)

    if later:
        # The change is committed by then, so no fault may fail its caller.
        transaction.on_commit(fire_later_batches, robust=True)


def _fire_batch(ids: Collection[int]) -> None:
    """Fire those that still wait and fit. The caller holds the lock."""
    alerts = Alert.objects.waiting().filter(pk__in=ids).order_by("armed_at", "pk").with_related()
    vacancies = vacancies_for(alerts)
    fire({alert: vacancies[alert] for alert in alerts if alert in vacancies})
