"""Offers, and the customer's answers to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from inventory import holds
from inventory.common.actions import Action
from inventory.common.errors import Conflict, Refused
from inventory.common.history import log_action
from inventory.common.language import in_english
from inventory.common.money import Money
from inventory.common.terms import Length
from inventory.first_refusal import give_first_refusal
from inventory.groups import place_together
from inventory.models import Allocation, Block
from inventory.room import room_for
from planner.models.quotes import Quote, latest_quote
from planner.models.requests import Request
from planner.models.wording import AS_SCHEDULED, IN_THE_CONTRACT, QuoteWording
from planner.sales import notices, queue
from planner.sales.drafts import Draft, ExtraOffer, LineOffer, following
from planner.sales.expiry import expiry_after, set_expiry, update_expiry
from planner.sales.transitions import SALES, Event, apply, close_quote, lock_request, require

SENT = Action("quote.sent", "Sent for {total:money}, on hold {hold}.")
SIGNED = Action("quote.signed", "Signed. The GPUs are held until {until:moment}, for the {confirmation}.")


@dataclass(frozen=True)
class Signature:
    """Who accepts, and for whom. The fields are those of `Quote`."""

    signer_name: str
    signer_role: str = ""
    legal_entity: str = ""
    entity_address: str = ""
    entity_vat_id: str = ""
    purchase_order: str = ""


def offer(
    *,
    request: Request,
    block: Block,
    count: int,
    start: date,
    length: Length,
    price: Money,
    actor: str,
    valid_days: int | None = None,
    wording: Mapping[str, str] | None = None,
    remarks: str = "",
    replaces: int | None = None,
) -> Quote:
    """`offer_lines` for one line. A refusal names its field with no line before it."""
    line = LineOffer(block, count, length.term_from(start), price, length)
    rest: dict[str, Any] = {"valid_days": valid_days, "wording": wording, "remarks": remarks}
    try:
        return offer_lines(request=request, lines=[line], actor=actor, replaces=replaces, **rest)
    except Refused as refusal:
        refusal.field = refusal.field and refusal.field.removeprefix("lines.0.")
        raise


@transaction.atomic
def offer_lines(
    *,
    request: Request,
    lines: Sequence[LineOffer],
    actor: str,
    extras: Sequence[ExtraOffer] = (),
    prepay_percent: Decimal = Decimal(0),
    prepay_discount_percent: Decimal = Decimal(0),
    valid_days: int | None = None,
    wording: Mapping[str, str] | None = None,
    remarks: str = "",
    buyer_name: str = "",
    buyer_address: str = "",
    buyer_vat_id: str = "",
    confirmation: str | None = None,
    first_refusal_months: int | None = None,
    first_refusal_until: date | None = None,
    replaces: int | None = None,
    salesperson: User | None = None,
) -> Quote:
    """Place the holds, freeze the quote and email it, all or nothing. Refusals are as in `Draft`.

    An earlier quote is replaced without letting go of its GPUs. `replaces` is the latest version that
    the salesperson saw, or 0 for none: with it, a second click or a colleague's quote is a refusal.
    `valid_days`, `wording` and `confirmation` are the operator's defaults unless they are given.
    First refusal is on the months after the lines that end last, and is held with them from now on.
    A request that has no owner becomes the `salesperson`'s, so replies to the quote go to them.
    """
    request = lock_request(request, also_blocks=[line.block.pk for line in lines])
    require(Event.OFFERED, request)
    previous, defaults = latest_quote(request), QuoteWording.current()
    blocks = {block: holds.lock(block) for block in {line.block for line in lines}}
    lines = [replace(line, block=blocks[line.block]) for line in following(request, lines)]
    draft = Draft(lines, extras, prepay_percent, prepay_discount_percent)
    if refusals := draft.refusals():
        raise refusals[0]
    if previous and replaces not in (None, previous.version):
        raise Conflict(f"Quote {previous} was sent while this form was open. Read it before you revise it.")
    if previous and previous.status in Quote.OPEN:
        close_quote(previous, Quote.Status.REPLACED, actor=actor)

    _require_one_renewal(lines)
    if salesperson and not request.owner_id:
        queue.assign(request=request, owner=salesperson, actor=actor)
        request.owner = salesperson
    with_refusal = bool(first_refusal_months or first_refusal_until)
    group = request.reference if len(lines) > 1 or with_refusal else ""
    placed = _hold(request, lines, previous, days=valid_days or defaults.valid_days, group=group, actor=actor)
    if with_refusal:
        _give_first_refusal(placed, months=first_refusal_months, until=first_refusal_until, actor=actor)
    quote = Quote(
        request=request,
        version=previous.version + 1 if previous else 1,
        remarks=remarks,
        first_refusal_months=first_refusal_months or 0,
        first_refusal_until=first_refusal_until,
        buyer_name=buyer_name,
        buyer_address=buyer_address,
        buyer_vat_id=buyer_vat_id,
        **(defaults.seller | defaults.wording | dict(wording or {})),
    )
    quote.seller_name = defaults.seller_name or settings.PLANNER_OPERATOR_NAME
    quote.confirmation = defaults.confirmation if confirmation is None else confirmation
    if prepay_percent and quote.prepayment == IN_THE_CONTRACT:
        quote.prepayment = AS_SCHEDULED
    send(quote, draft, placed=placed, actor=actor)
    return quote


def send(quote: Quote, draft: Draft, *, placed: Sequence[Allocation], actor: str) -> None:
    """Freeze a new version on one hold per line, and tell the customer. The request and blocks are locked."""
    pricing = draft.pricing()
    assert pricing, "A draft that nothing refuses has a price."
    for line, hold in zip(pricing.lines, placed, strict=True):
        line.hold = hold
    for name, value in pricing.lines[0].figures.items():
        setattr(quote, name, value)
    quote.prepay_percent, quote.prepay_discount_percent = draft.prepay_percent, draft.prepay_discount_percent
    freeze(quote, hold=placed[0], start=pricing.span.start)
    quote.save(lines=pricing.lines, extras=pricing.extras)
    log_action(quote, SENT, actor=actor, total=quote.total, hold=", ".join(map(str, placed)))
    reason = f"Version {quote.version}: {quote.summary}, {quote.total}"
    quote.request = apply(Event.OFFERED, request=quote.request, actor=actor, reason=reason)
    notices.quote_sent(quote)


def freeze(quote: Quote, *, hold: Allocation, start: date | None = None) -> None:
    """Copy the first line's hold and block onto the quote, unsaved. `start` is the earliest of any line."""
    quote.hold, quote.count, quote.start = hold, hold.count, hold.start
    quote.copy_block(hold.block)
    set_expiry(quote, hold=hold, start=start or hold.start)


@transaction.atomic
def accept(*, request: Request, version: int, actor: str, signature: Signature | None = None) -> Quote:
    """Record the signer and reserve the GPUs, if `version` is still on offer. Twice changes nothing.

    A quote that needs a countersignature or a deposit is only signed, and its GPUs stay held for `confirm`.
    """
    quote = _lock_version(request, version)
    if quote.state in (Quote.Status.ACCEPTED, Quote.Status.SIGNED):
        return quote
    _require_waiting(quote)
    _require_gpus(quote)
    for name, value in vars(signature or Signature("")).items():
        setattr(quote, name, value)
    quote.signed_at = timezone.now()
    quote.save()
    if quote.confirmation:
        _wait_for_confirmation(quote, actor=actor)
    else:
        apply(Event.ACCEPTED, request=request, actor=actor, reason=_version_and_total(quote))
    quote.refresh_from_db()
    return quote


@transaction.atomic
def confirm(*, request: Request, version: int, actor: str) -> Quote:
    """Record the countersignature or the deposit, which reserves the GPUs. Doing so twice changes nothing."""
    quote = _lock_version(request, version)
    if quote.status != Quote.Status.ACCEPTED:
        if quote.is_waiting:
            raise Conflict("The customer has not signed this quote yet.")
        if not quote.is_signed:
            raise Conflict(f"This quote is {quote.state.label.lower()}, so it can no longer be confirmed.")
        _require_gpus(quote)
        reason = f"Version {version}, {quote.total}, with its {quote.confirmation}"
        apply(Event.ACCEPTED, request=request, actor=actor, reason=reason)
        quote.refresh_from_db()
    return quote


@transaction.atomic
def decline(*, request: Request, version: int, actor: str, reason: str = "") -> Quote:
    """Give the GPUs back and leave the request open. Doing so twice changes nothing."""
    quote = _lock_version(request, version)
    if quote.status != Quote.Status.DECLINED:
        _require_waiting(quote)
        apply(Event.DECLINED, request=request, actor=actor, reason=reason)
        quote.refresh_from_db()
    return quote


@transaction.atomic
def extend(*, request: Request, version: int, days: int, actor: str) -> Quote:
    """Give more time to answer, or to confirm once signed. The holds follow, and the customer is told."""
    quote = _lock_version(request, version)
    if not quote.is_signed:
        _require_waiting(quote)
    until = expiry_after(quote.span.start, days=days)
    if until <= quote.expires_at:
        raise Refused(
            "The quote already lasts that long, or to the end of the term's first day.", field="days"
        )
    quote.hold = holds.extend_hold(hold=quote.hold, until=until, actor=actor, origin=SALES)
    update_expiry(quote, hold=quote.hold, actor=actor)
    return quote


def _hold(
    request: Request, lines: Sequence[LineOffer], previous: Quote | None, *, days: int, group: str, actor: str
) -> list[Allocation]:
    try:
        return place_together(
            wanted=[(line.block, line.count, line.term) for line in lines],
            instead_of=list(previous.holds.all()) if previous else [],
            until=expiry_after(min(line.term.start for line in lines), days=days),
            follows=[line.follows for line in lines],
            group=group,
            customer=f"{request.company[:180]} {request}".strip(),
            actor=actor,
            origin=SALES,
        )
    except holds.NotEnoughCapacity as refusal:
        refusal.field = f"lines.{refusal.position}.count"
        raise


def _require_one_renewal(lines: Sequence[LineOffer]) -> None:
    """The request's own earlier quote has been closed by now."""
    for reservation in (line.follows for line in lines if line.follows and line.renews):
        if Allocation.objects.renewed().filter(pk=reservation.pk).exists():
            raise Conflict(f"Reservation {reservation} has already been renewed.")
        if other := Quote.objects.renewing(reservation).first():
            raise Conflict(
                f"Quote {other} already offers to renew {reservation}. Revise it, or take it back."
            )


def _give_first_refusal(
    placed: Sequence[Allocation], *, months: int | None, until: date | None, actor: str
) -> None:
    if not months:
        raise Refused("Say how many months the first refusal is on.", field="first_refusal_months")
    if not until:
        raise Refused("Say until when the first refusal lasts.", field="first_refusal_until")
    end = max(hold.end for hold in placed)
    for hold in (hold for hold in placed if hold.end == end):
        give_first_refusal(allocation=hold, months=months, until=until, actor=actor, origin=SALES)


def _wait_for_confirmation(quote: Quote, *, actor: str) -> None:
    until = expiry_after(quote.span.start, days=quote.confirm_days)
    if until > quote.valid_until:
        quote.hold = holds.extend_hold(hold=quote.hold, until=until, actor=actor, origin=SALES)
    quote.status = Quote.Status.SIGNED
    set_expiry(quote, hold=quote.hold, start=quote.span.start)
    quote.save()
    log_action(quote, SIGNED, actor=actor, until=quote.confirm_by, confirmation=quote.confirmation)
    apply(Event.SIGNED, request=quote.request, actor=actor, reason=_version_and_total(quote))
    notices.quote_signed(quote)


@in_english
def _version_and_total(quote: Quote) -> str:
    return f"Version {quote.version}, {quote.total}"


def _lock_version(request: Request, version: int) -> Quote:
    quote = latest_quote(lock_request(request))
    if quote is None:
        raise Conflict(_("There is no quote for this request yet."))
    if quote.version != version:
        raise Conflict(_("The quote has been revised. Read version %d first.") % quote.version)
    return quote


def _require_waiting(quote: Quote) -> None:
    if quote.state == Quote.Status.EXPIRED:
        raise Conflict(_("This quote has expired, so it can no longer be answered."))
    if not quote.is_waiting:
        raise Conflict(_("This quote was %s, so it can no longer be answered.") % quote.state.label.lower())


def _require_gpus(quote: Quote) -> None:
    """A server whose clock runs ahead may have seen a hold expire, and sold its GPUs."""
    for hold in quote.holds.select_related("block"):
        if not hold.is_live_hold or room_for(hold, hold.term).short_from:
            raise Conflict(_("These GPUs are no longer free. Ask us for a new quote."))
