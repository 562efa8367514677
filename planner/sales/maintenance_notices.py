"""Telling customers of maintenance, and telling the same people when it is cancelled or over early."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from inventory import holds
from inventory.common.actions import Action
from inventory.common.history import history_of, log_action
from inventory.common.models import HistoryLine
from inventory.common.terms import Term, today
from inventory.maintenance import put_back, shortage_in
from inventory.models import Allocation
from notifications.models.messages import Message
from notifications.outbox import still_true
from planner.sales.contacts import Recipient, people_of
from planner.sales.reservation_notices import email_person

NOTICE, CALLED_OFF = "maintenance.notice", "maintenance.called_off"

# Its data also lists the notices, by ids alone: messages are pruned, perhaps months before the days come.
TOLD = Action("maintenance.told", "Emailed the customers of {reservations:list}.")
TOLD_OF = Action("allocation.told_of_maintenance", "Emailed the customer about maintenance {window}.")
TOLD_OF_END = Action("maintenance.told_of_end", "Emailed those who had been told of it.")


class Told(NamedTuple):
    """Somebody whom a notice reached, the days that it named, and whether its figures still stand."""

    person: Recipient
    reservation: Allocation
    term: Term
    is_current: bool


@still_true(NOTICE, CALLED_OFF)
def window_is_unchanged(message: Message) -> bool:
    windows = Allocation.objects.live() if message.kind == NOTICE else Allocation.objects.all()
    window = windows.filter(reference=message.key.partition(":")[0]).first()
    return window is not None and message.key.startswith(_key(window))


@transaction.atomic
def tell_of_maintenance(*, window: Allocation, actor: str) -> list[Allocation]:
    """Email each affected customer once about the window as it now is. Returns those with no address."""
    window = holds.lock_allocation(window)
    affected = shortage_in(window).reservations
    told = [each for each in affected if people_of(each)]
    subject = format_lazy(_("Maintenance may affect your GPUs from {term}"), term=window.term)
    # Figures that come back after others were announced are news again, so they need a new key.
    earlier_figures = sum(line.data["figures"] != _key(window) for line in _announcements(window))
    notices = []
    for reservation in told:
        same = [each for each in told if each.sold_to_id and each.sold_to_id == reservation.sold_to_id]
        if reservation == (same := same or [reservation])[0]:
            context = {"window": window, "reservations": same}
            for person in people_of(reservation):
                key = f"{_key_for(window, reservation, person)}:{earlier_figures}"
                email_person(person, reservation, NOTICE, subject, "maintenance", key=key, **context)
                notices.append({"key": key, "reservation": reservation.pk, "contact": person.contact_id})
        log_action(reservation, TOLD_OF, actor=actor, window=window)
    if told:
        references = [each.reference for each in told]
        said = {"term": window.term, "figures": _key(window), "notices": notices}
        log_action(window, TOLD, actor=actor, reservations=references, **said)
    return [each for each in affected if each not in told]


@transaction.atomic
def call_off_maintenance(*, window: Allocation, actor: str) -> Allocation:
    """Put the GPUs back, and email whoever still expects them to be out. Doing so twice changes nothing."""
    before = holds.lock_allocation(window)
    if not before.is_live or before.end <= today():
        return before
    window = put_back(window=before, actor=actor)
    subject = _("The maintenance is over early") if window.is_live else _("The maintenance is cancelled")
    expecting = who_expects(window)
    for person, reservation, term, _is_current in expecting:
        key = f"{_key_for(window, reservation, person)}:off"
        context = {"window": window, "term": term}
        email_person(person, reservation, CALLED_OFF, subject, "maintenance_called_off", key=key, **context)
    if expecting:
        log_action(window, TOLD_OF_END, actor=actor)
    return window


def who_expects(window: Allocation) -> list[Told]:
    """Those who were last told of days that are not over, and who are still the customer's contacts."""
    reached = (told for line in _announcements(window) for told in _reached_by(line, window))
    latest = {told.person.email: told for told in reached}
    return [told for told in latest.values() if told.term.end > today()]


def _reached_by(announcement: HistoryLine, window: Allocation) -> Iterator[Told]:
    said = announcement.data
    term = Term(*(date.fromisoformat(said["term"][name]) for name in ("start", "end")))
    notices = {notice["key"]: notice for notice in said["notices"]}
    # One that a worker has in hand may arrive, even if it is withdrawn now.
    unsent = Message.objects.filter(key__in=notices, lease=None).exclude(status=Message.Status.SENT)
    for key in unsent.values_list("key", flat=True):
        del notices[key]
    for notice in notices.values():
        reservation = Allocation.objects.get(pk=notice["reservation"])
        people = (each for each in people_of(reservation) if each.contact_id == notice["contact"])
        yield from (Told(each, reservation, term, said["figures"] == _key(window)) for each in people)


def _announcements(window: Allocation) -> QuerySet[HistoryLine]:
    return history_of(window).filter(action=TOLD.name).order_by("pk")


def _key(window: Allocation) -> str:
    """What a message's key starts with, so that its check can tell whether the figures still stand."""
    return f"{window}:{window.start:%y%m%d}:{window.term.days}:{window.count}:"


def _key_for(window: Allocation, reservation: Allocation, person: Recipient) -> str:
    return f"{_key(window)}{reservation.pk}:{person.contact_id or 0}"
