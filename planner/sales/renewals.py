"""Renewals and expansions: whether one fits and at what price, its request, and its quote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils.translation import gettext as _

from inventory import holds
from inventory.common.actions import Action
from inventory.common.errors import Conflict, Refused
from inventory.common.history import log_action
from inventory.common.language import number
from inventory.common.money import Money
from inventory.common.terms import DAY, Length, Term, long_date, today
from inventory.models import Allocation
from inventory.needs import Need, Place
from inventory.room import room_for
from planner.costs import cost_of
from planner.models.quotes import Quote
from planner.models.requests import Request
from planner.requests.lifecycle import amend_request, record_request, submit_request
from planner.sales import quotes
from planner.sales.contacts import Recipient, people_of
from planner.sales.drafts import Draft, LineOffer

FOLLOWED = Action("allocation.followed", "Request {request} asks for {count:,} GPUs from {term:term}.")


@dataclass(frozen=True)
class Outlook:
    """Whether a renewal or an expansion fits now, and its price. Nothing is held."""

    line: LineOffer
    # How many of the GPUs are free throughout, and the first day on which not all are.
    free: int
    short_from: date | None
    price: Money | None

    @property
    def fits(self) -> bool:
        return self.short_from is None

    @property
    def total(self) -> Money | None:
        return self.price and cost_of(price=self.price, count=self.line.count, term=self.line.term)

    @property
    def shortage(self) -> str:
        """Why it does not fit, or "" if it does."""
        if self.short_from is None:
            return ""
        line = self.line
        values = {"free": number(self.free), "count": number(line.count), "gpu": line.block.gpu}
        values |= {"term": line.term, "day": long_date(self.short_from - DAY)}
        text = _("%(free)s of the %(count)s %(gpu)s are free for the whole term, %(term)s.") % values
        if self.short_from > line.term.start:
            values["first"] = long_date(self.short_from)
            text += " " + _("All %(count)s are free until %(day)s, and fewer from %(first)s.") % values
        return text


def renewal(reservation: Allocation, *, length: Length, count: int | None = None) -> LineOffer:
    """The line that carries a reservation on from its end, at the block's rate for the new term."""
    _require_running(reservation, last_chance=reservation.end)
    if Allocation.objects.renewed().filter(pk=reservation.pk).exists():
        raise Conflict(_("Reservation %s has already been renewed.") % reservation)
    block, term = reservation.block, length.term_from(reservation.end)
    price = None if block.price_for(term) else reservation.price
    return LineOffer(block, count or reservation.count, term, price, length, follows=reservation)


def expansion(reservation: Allocation, *, count: int, start: date) -> LineOffer:
    """The line that adds `count` GPUs to a reservation until its end, at its rate."""
    _require_running(reservation, last_chance=reservation.term.last_day)
    first, last = max(reservation.start, today()), reservation.term.last_day
    if not first <= start <= last:
        days = {"first": long_date(first), "last": long_date(last)}
        raise Refused(_("Choose a day from %(first)s to %(last)s.") % days, field="start")
    return LineOffer(reservation.block, count, Term(start, reservation.end), follows=reservation)


def outlook(line: LineOffer) -> Outlook:
    """The customer's first refusal counts as free, and so does the hold of a quote that this would revise."""
    request = open_request_for(line)
    held = Allocation.objects.holds().filter(quotes__request=request, block=line.block, follows=line.follows)
    wanted = (held.first() if request else None) or Allocation(block=line.block, follows=line.follows)
    wanted.count, wanted.start, wanted.end = line.count, line.term.start, line.term.end
    room = room_for(wanted, line.term)
    return Outlook(line, min(max(room.free, 0), line.count), room.short_from, Draft([line]).price_of(line))


def open_request_for(line: LineOffer) -> Request | None:
    """The open request that already asks to renew this reservation, or to expand it, as the line does."""
    assert line.follows, "Only a renewal or an expansion has one."
    asking = Request.objects.filter(follows=line.follows, status__in=Request.OPEN).order_by("pk")
    to_renew = Q(start__gte=F("follows__end"))
    if not line.renews:
        return asking.exclude(to_renew).last()
    # A ramp that is renewed together has one request, which follows only one of its reservations.
    on_offer = Quote.objects.renewing(line.follows).select_related("request").first()
    return on_offer.request if on_offer else asking.filter(to_renew).last()


@transaction.atomic
def file_request(*, line: LineOffer, name: str, email: str, actor: str, notes: str = "") -> Request:
    """Send sales a contact's renewal or expansion, whether or not it fits. A second one amends the first."""
    [line] = _locked([line])
    if request := open_request_for(line):
        if request.quotes.open().exists():
            raise Conflict(_("There is already a quote for this. Answer it, or ask us to change it."))
        return amend_request(request=request, need=_need(line), notes=notes or request.notes, actor=actor)
    request = submit_request(name=name, email=email, notes=notes, actor=actor, **_request_fields(line))
    return _logged(request, line, actor=actor)


@transaction.atomic
def offer(*, lines: Sequence[LineOffer], actor: str, contact: Recipient | None = None, **terms: Any) -> Quote:
    """Quote a renewal or an expansion in one step. It revises the quote of an open request for the same.

    A new request goes to `contact`, or else to the customer's first, if it has any. `terms` are those of
    `offer_lines`. A refusal names its field with no line before it.
    """
    first, *_others = lines = _locked(lines)
    assert first.follows, "Only a renewal or an expansion is offered here."
    if short := next((each for each in map(outlook, lines) if not each.fits), None):
        raise DoesNotFit(short)
    if (request := open_request_for(first)) is None:
        name, email, language, _id = contact or next(iter(people_of(first.follows)), Recipient("", ""))
        fields = _request_fields(replace(first, count=sum(each.count for each in _like_first(lines))))
        name = name or fields["company"] or str(first.follows)
        request = record_request(name=name, email=email, language=language, actor=actor, **fields)
        _logged(request, first, actor=actor)
    elif contact and contact.email.lower() != request.email.lower():
        if request.email:
            message = f"Request {request} for this is open, and its quotes go to {request.email}."
            raise Refused(message, field="email")
        Request.objects.filter(pk=request.pk).update(email=contact.email)
    if customer := first.follows.sold_to:
        legal = {"buyer_address": customer.address, "buyer_vat_id": customer.vat_id}
        terms = legal | {"buyer_name": customer.legal_name} | terms
    try:
        return quotes.offer_lines(request=request, lines=lines, actor=actor, **terms)
    except Refused as refusal:
        refusal.field = refusal.field and refusal.field.rpartition(".")[2]
        raise


class DoesNotFit(Conflict):
    def __init__(self, short: Outlook) -> None:
        self.free, self.short_from = short.free, short.short_from
        super().__init__(f"{short.line.block}: {short.shortage}", field="count")


def at_price(line: LineOffer, amount: Decimal | None) -> LineOffer:
    """The line at another price, if one is given, in the currency that it has anyway."""
    currency = (Draft([line]).price_of(line) or line.block).currency
    return line if amount is None else replace(line, price=Money(amount, currency))


def ending_with(reservation: Allocation) -> list[Allocation]:
    """The customer's other reservations that end on the same day and are not renewed: the rest of a ramp."""
    same_day = Allocation.objects.to_renew().filter(sold_to=reservation.sold_to_id, end=reservation.end)
    others = same_day.exclude(pk=reservation.pk).select_related("block__gpu").order_by("start", "pk")
    return list(others) if reservation.sold_to_id else []


def blocks_around(reservations: Sequence[Allocation]) -> set[int]:
    """The blocks that an offer for these may touch: their own, and those of the quotes that it may revise."""
    requests = Request.objects.filter(
        Q(follows__in=reservations) | Q(quotes__holds__follows__in=reservations)
    )
    quoted = Allocation.objects.filter(quotes__request__in=requests)
    return {*(each.block_id for each in reservations), *quoted.values_list("block", flat=True)}


def _require_running(reservation: Allocation, *, last_chance: date) -> None:
    if reservation.status != Allocation.Status.RESERVED or reservation.kind != Allocation.Kind.SALE:
        raise Conflict(_("%s is not a reservation that can be carried on.") % reservation)
    if last_chance < today():
        raise Conflict(_("Reservation %s has ended. Please send a new request.") % reservation)


def _locked(lines: Sequence[LineOffer]) -> list[LineOffer]:
    """Lock every block that the offer may touch, and refuse a line whose reservation has changed."""
    reservations = [line.follows for line in lines if line.follows]
    holds.lock_blocks(blocks_around(reservations))
    locked = []
    for line, seen in zip(lines, reservations, strict=True):
        stored = holds.lock_allocation(seen)
        if (stored.taken, stored.status) != (seen.taken, seen.status):
            raise Conflict(_("Reservation %s has just changed. Check it, and try again.") % stored)
        if line.renews:
            renewal(stored, length=Length.of(line.term))
        locked.append(replace(line, follows=stored))
    return locked


def _like_first(lines: Sequence[LineOffer]) -> list[LineOffer]:
    """The lines that one need can describe: those of the first one's GPU type, region and term."""
    needs = [replace(_need(line), count=0) for line in lines]
    return [line for line, need in zip(lines, needs, strict=True) if need == needs[0]]


def _need(line: LineOffer) -> Need:
    block, length = line.block, line.length or Length.of(line.term)
    return Need(
        gpu=block.gpu, count=line.count, start=line.term.start, length=length, place=Place(block.region)
    )


def _request_fields(line: LineOffer) -> dict[str, Any]:
    reservation = line.follows
    assert reservation, "Only a renewal or an expansion has them."
    company = reservation.sold_to.name if reservation.sold_to else reservation.customer
    return {"need": _need(line), "company": company, "follows": reservation}


def _logged(request: Request, line: LineOffer, *, actor: str) -> Request:
    assert line.follows, "Only a renewal or an expansion is logged here."
    log_action(line.follows, FOLLOWED, actor=actor, request=request, count=line.count, term=line.term)
    return request
