"""What reservations are worth. Holds, first refusals and maintenance are none."""

from collections.abc import Iterator
from datetime import date

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet

from config.reports.money.ledger import Group, Ledger
from inventory.common.long_work import giving_way
from inventory.common.money import Money
from inventory.common.terms import Term
from inventory.models import Allocation
from inventory.snapshot import current_snapshot
from inventory.usage import months_of
from planner.models.requests import Request

FIELDS = ("block", "owner", "count", "start", "end", "price_per_gpu_hour", "currency", "discount_percent")


def booked_revenue(window: Term) -> Ledger:
    ledger = Ledger()
    for reservation, group, days, value in _by_month(window):
        ledger.add(reservation.pk, group, reservation.count * days.hours, value)
    return ledger


def realised_prices(window: Term) -> Ledger:
    """First the revenue, and second what the same GPU-hours would cost at the list price of their term."""
    ledger, rated_as = Ledger(), _terms_that_set_the_rate()
    for reservation, group, days, value in _by_month(window):
        gpu_hours = reservation.count * days.hours
        listed = reservation.block.price_for(rated_as.get(reservation.pk, reservation.term))
        if value and listed and listed.currency == value.currency:
            ledger.add(reservation.pk, group, gpu_hours, value, (listed * gpu_hours).rounded())
        else:
            ledger.add(reservation.pk, group, gpu_hours)
    return ledger


def _terms_that_set_the_rate() -> dict[int, Term]:
    """For GPUs that were added to others and end with them, or were split off them: the others' term."""
    reservations = Allocation.objects.reservations()
    lines = reservations.filter(quotes__status="accepted").values_list(
        "pk", "quotes", "block", "start", "end"
    )
    terms, firsts = {}, dict[tuple[object, ...], date]()
    for pk, quote, block, start, end in lines.order_by("start"):
        terms[pk] = Term(firsts.setdefault((quote, block, end), start), end)
    added = Q(block=F("follows__block"), end=F("follows__end"))
    following = reservations.filter(added | Q(kind=Allocation.Kind.PART), follows__isnull=False).order_by(
        "pk"
    )
    for pk, own_start, other, start, end in following.values_list(
        "pk", "start", "follows", "follows__start", "follows__end"
    ):
        term = terms.get(other) or Term(start, end)
        terms[pk] = Term(min(own_start, term.start), term.end)
    return terms


def up_for_renewal(window: Term) -> Ledger:
    """By the month of the last day: first those with an open request to renew, and second the rest."""
    renewing = Request.objects.filter(status__in=Request.OPEN, start__gte=F("follows__end"))
    in_talks, ledger = set(renewing.values_list("follows", flat=True)), Ledger()
    # A request names one reservation, but its quote may renew the rest of a ramp too.
    quoted = Allocation.objects.holds().filter(kind=Allocation.Kind.SALE, end__gt=F("follows__end"))
    in_talks.update(quoted.values_list("follows", flat=True))
    for reservation, owner in _with_owners(Allocation.objects.to_renew().filter(end__lte=window.end)):
        value = reservation.value
        amounts = (value, None) if reservation.pk in in_talks else (None, value)
        group = _group(reservation, reservation.term.last_day, owner)
        ledger.add(reservation.pk, group, reservation.count * reservation.term.hours, *amounts)
    return ledger


def _by_month(window: Term) -> Iterator[tuple[Allocation, Group, Term, Money | None]]:
    """Each month of each reservation. Only running totals are rounded, so its months add up to its value."""
    touching = Allocation.objects.reservations().filter(start__lt=window.end, end__gt=window.start)
    for reservation, owner in _with_owners(touching):
        inside = Term(max(reservation.start, window.start), min(reservation.end, window.end))
        before = reservation.value_until(inside.start)
        for days in months_of(inside):
            so_far = reservation.value_until(days.end)
            value = Money(so_far.amount - before.amount, so_far.currency) if so_far and before else None
            yield reservation, _group(reservation, days.start, owner), days, value
            before = so_far


def _with_owners(reservations: QuerySet[Allocation]) -> Iterator[tuple[Allocation, str]]:
    blocks = {block.pk: block for block in current_snapshot().blocks}
    logins: dict[int | None, str] = dict(User.objects.values_list("pk", "username"))
    for reservation in giving_way(reservations.only(*FIELDS).iterator()):
        # A block that is newer than the snapshot is read on its own.
        reservation.block = blocks.get(reservation.block_id) or reservation.block
        yield reservation, logins.get(reservation.owner_id, "")


def _group(reservation: Allocation, day: date, owner: str) -> Group:
    return Group(day.replace(day=1), reservation.block.gpu.name, reservation.block.region.name, owner)
