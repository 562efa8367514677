"""The messages about a call: invitations, reminders, and the webhook event for the operator's systems."""

from dataclasses import replace
from datetime import timedelta
from enum import StrEnum
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import meetings
from bookings.briefs import Facts, admin_link, brief, brief_text, what_to_bring
from bookings.calendars.itip import Meeting, Participant, invitation
from bookings.clock import Clock
from bookings.models import Call, Host
from inventory.common.formatting import utc_text
from inventory.common.language import in_english, in_its_language
from inventory.payloads import account_json
from notifications.events import publish
from notifications.links import absolute
from notifications.models.messages import Message
from notifications.outbox import queue_email, still_true, withdraw
from planner.requests.deals import deal_json

INVITATION, REMINDER = "call.invitation", "call.reminder"
REMINDER_LEADS = (timedelta(days=1), timedelta(hours=1))


class Change(StrEnum):
    BOOKED = "booked"
    MOVED = "moved"
    UPDATED = "updated"
    CANCELLED = "cancelled"


@in_its_language
def announce(call: Call, change: Change, *, before: Call | None = None) -> None:
    """Queue every message for a change, in its transaction. `before` is the call before the change."""
    clock = Clock.of_customer(call)
    subject = _subject(change, when=clock.when(call.start))
    for address in call.attendees:
        meeting = meetings.for_customer(call) if address == call.email else meetings.for_guest(call)
        calendar = invitation(meeting, to=address)
        options = {"subject": subject, "key": _invitation_key(call), "calendar": calendar}
        _email_attendee(call, address, kind=INVITATION, change=change, **options)

    withdraw(about=call, kinds=[REMINDER])
    _tell_staff(call, change, before=before)
    if change != Change.CANCELLED:
        _queue_reminders(call)


@in_english
def _tell_staff(call: Call, change: Change, *, before: Call | None) -> None:
    sections = brief(call)
    is_new_host = before is not None and before.host != call.host
    meeting = meetings.for_host(call, brief=brief_text(call, sections))
    _email_host(call, call.host, meeting, change=Change.BOOKED if is_new_host else change, sections=sections)
    if before and is_new_host:
        old_host_only = [Participant(before.host.email, before.host.name)]
        meeting = replace(
            meeting, start=before.start, end=before.end, cancelled=True, attendees=old_host_only
        )
        _email_host(call, before.host, meeting, change="handed over", sections={})
    text = f"Call {call} with {call.host} was {change}: {Clock.of_host(call).when(call.start)}."
    publish(f"call.{change}", data=_event_data(call), text=text, about=call)


def _invitation_key(call: Call) -> str:
    """A unique message key that starts with the call's revision."""
    return f"{INVITATION}:{call.uid}:{call.sequence}:{uuid4()}"


def _subject(change: Change, *, when: str) -> str:
    subjects = {
        Change.BOOKED: _("Your call: %(when)s"),
        Change.MOVED: _("Your call has moved: %(when)s"),
        Change.UPDATED: _("New details for your call: %(when)s"),
        Change.CANCELLED: _("Your call is cancelled: %(when)s"),
    }
    return subjects[change] % {"when": when}


def _email_attendee(call: Call, address: str, *, change: str, **options: Any) -> None:
    """Email the customer or a guest. A guest gets nothing that the customer wrote, and no private link."""
    context: dict[str, Any] = {
        "change": change,
        "when": Clock.of_customer(call).when(call.start),
        "host_name": call.host.name,
        "meeting_url": call.meeting_url,
        "reference": call.reference,
        "links": [call.meeting_url],
    }
    if address == call.email:
        template = "bookings/email/customer.txt"
        context |= {"call_url": absolute(call.private_path), "bring": what_to_bring(call)}
    else:
        template = "bookings/email/guest.txt"
        context["booked_by"] = call.booked_by
    queue_email(
        to=address, template=template, context=context, about=call, reply_to=call.host.email, **options
    )


def _email_host(call: Call, host: Host, meeting: Meeting, *, change: str, sections: dict[str, Facts]) -> None:
    when = Clock(ZoneInfo(host.zone)).when(meeting.start)
    queue_email(
        kind=INVITATION,
        key=_invitation_key(call),
        to=host.email,
        subject=f"Call {change}: {call.name}, {when}",
        template="bookings/email/host.txt",
        context={
            "call": call,
            "change": change,
            "when": when,
            "brief": sections,
            "admin_url": admin_link(call),
            "links": [call.meeting_url],
        },
        about=call,
        reply_to=call.booked_by,
        calendar=invitation(meeting, to=host.email),
    )


def _queue_reminders(call: Call) -> None:
    subject = _("Reminder of your call: %(when)s") % {"when": Clock.of_customer(call).when(call.start)}
    for lead in REMINDER_LEADS:
        if call.start - lead <= timezone.now():
            continue
        for number, address in enumerate(call.attendees):
            key = f"{REMINDER}:{call.uid}:{call.sequence}:{lead // timedelta(hours=1)}h:{number}"
            options = {"subject": subject, "key": key, "due_at": call.start - lead}
            _email_attendee(call, address, kind=REMINDER, change="reminder", **options)


@still_true(INVITATION)
def no_later_revision_was_sent(message: Message) -> bool:
    """Drop a retry once a newer invitation was sent: "Your call" must not follow its cancellation."""
    if not message.last_result:
        return True
    revision = message.key.rpartition(":")[0]
    sent = Message.objects.filter(
        content_type=message.content_type_id,
        object_id=message.object_id,
        kind=INVITATION,
        recipient=message.recipient,
        status=Message.Status.SENT,
    )
    return not sent.filter(pk__gt=message.pk).exclude(key__startswith=f"{revision}:").exists()


@still_true(REMINDER)
def call_is_unchanged(message: Message) -> bool:
    """Whether the call has not started, and is still at the revision that the reminder was written for."""
    uid, sequence = message.key.split(":")[1:3]
    calls = Call.objects.filter(status=Call.Status.BOOKED, start__gt=timezone.now())
    return calls.filter(uid=uid, sequence=int(sequence)).exists()


def _event_data(call: Call) -> dict[str, Any]:
    no_deal = account_json(None, label=call.company, owner=call.host.user) | {"total": None, "currency": None}
    return {
        **(deal_json(call.request) if call.request else no_deal),
        "contact": {"name": call.name, "email": call.email} if call.booked_by else None,
        "reference": call.reference,
        "status": call.status,
        "start": utc_text(call.start),
        "host": call.host.name,
        "request": call.request.reference if call.request else None,
        "name": call.name,
        "email": call.email,
        "company": call.company,
        "answers": call.answers,
        "campaign": call.campaign,
    }
