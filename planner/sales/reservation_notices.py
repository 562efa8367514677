"""The emails about a reservation that was changed, or is about to end."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse
from django.utils.functional import lazy
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from inventory.common.admin import admin_url
from inventory.common.language import ENGLISH, in_language
from inventory.common.terms import Term, long_date
from inventory.models import Allocation
from inventory.reservations import parts_of, whole_value
from notifications.links import absolute
from notifications.models.messages import Message
from notifications.outbox import always_true, queue_email, still_true
from planner.sales.contacts import Recipient, owner_address, people_of

CHANGED, RENEWAL_DUE = "reservation.changed", "reservation.renewal_due"

always_true(CHANGED)


@still_true(RENEWAL_DUE)
def is_still_to_renew(message: Message) -> bool:
    reservation = Allocation.objects.to_renew().filter(pk__in=[message.object_id]).first()
    return reservation is not None and message.key.startswith(_key(reservation))


def reservation_changed(reservation: Allocation) -> None:
    """Tell the customer its new figures, and the owner too where that changes what it is worth."""
    context: dict[str, Any] = {"parts": parts_of(reservation), "value": whole_value(reservation)}
    _email_customer(reservation, CHANGED, _has_changed(reservation), "reservation_changed", **context)
    if reservation.price:
        _email_owner(
            reservation, CHANGED, f"Reservation {reservation} changed", "changed_for_sales", **context
        )


def reservation_slipped(reservation: Allocation, *, before: Term) -> None:
    """Tell the contacts of a reservation that has no request to tell it through."""
    context: dict[str, Any] = {"allocation": reservation, "before": before}
    _email_customer(reservation, CHANGED, _has_changed(reservation), "slipped", **context)


def renewal_due(reservations: Sequence[Allocation], *, days: int) -> None:
    """Remind a customer and their owner of the reservations that end together, `days` or fewer from now."""
    first = reservations[0]
    key, last_day = f"{_key(first)}{days}", first.term.last_day
    subject = format_lazy(_("Your GPUs are reserved until {day}"), day=lazy(long_date, str)(last_day))
    _email_customer(first, RENEWAL_DUE, subject, "renewal_due", key=key, reservations=reservations)
    _email_owner(
        first,
        RENEWAL_DUE,
        f"To renew: {first}, whose last day is {long_date(last_day)}",
        "renewal_due_for_sales",
        key=f"{key}:owner",
        reservations=reservations,
    )


def _has_changed(reservation: Allocation) -> object:
    return format_lazy(_("Your reservation {reservation} has changed"), reservation=reservation)


def _key(allocation: Allocation) -> str:
    """What a message's key starts with, so that its check can tell whether the figures still stand."""
    return f"renewal:{allocation.pk}:{allocation.end}:"


def _email_customer(
    reservation: Allocation,
    kind: str,
    subject: object,
    template: str,
    key: str = "",
    **context: object,
) -> None:
    for position, person in enumerate(people_of(reservation)):
        email_person(person, reservation, kind, subject, template, key and f"{key}:{position}", **context)


def email_person(
    person: Recipient,
    reservation: Allocation,
    kind: str,
    subject: object,
    template: str,
    key: str = "",
    **context: object,
) -> None:
    """Email a contact in their language, which a lazy subject follows. It holds no private link."""
    context |= {"reservation": reservation}
    if reservation.sold_to_id:
        context["url"] = absolute(reverse("planner:account_login"))
    with in_language(person.language):
        queue_email(
            kind=kind,
            to=person.email,
            subject=str(subject),
            template=f"planner/email/{template}.txt",
            context={"person": person, **context},
            about=reservation,
            key=key,
            reply_to=owner_address(reservation),
        )


def _email_owner(
    reservation: Allocation, kind: str, subject: str, template: str, key: str = "", **context: object
) -> None:
    context |= {"reservation": reservation, "people": people_of(reservation)}
    with in_language(ENGLISH):
        queue_email(
            kind=kind,
            to=owner_address(reservation),
            subject=subject,
            template=f"planner/email/{template}.txt",
            context={"url": absolute(admin_url(reservation)), **context},
            about=reservation,
            key=key,
        )
