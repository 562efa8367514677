"""A call as each of its three audiences sees it in a calendar.

Anyone can type any address as a colleague's, so nothing that the customer wrote, not even their
name, is in what a guest gets. No calendar holds the private link, because calendars are shared.
"""

from dataclasses import replace
from email.utils import parseaddr

from django.conf import settings
from django.utils.translation import gettext as _

from bookings.calendars.itip import Meeting, Participant
from bookings.models import Call


def for_guest(call: Call) -> Meeting:
    lines = [_("A 30-minute call about GPU capacity, with %(host)s.") % {"host": call.host.name}]
    if call.meeting_url:
        lines.append(_("Join: %(link)s") % {"link": call.meeting_url})
    lines.append(_("Reference: %(reference)s") % {"reference": call.reference})
    return Meeting(
        uid=str(call.uid),
        sequence=call.sequence,
        changed_at=call.changed_at,
        start=call.start,
        end=call.end,
        title=_("GPU capacity call with %(operator)s") % {"operator": settings.PLANNER_OPERATOR_NAME},
        description="\n".join(lines),
        link=call.meeting_url,
        # The organiser is the sender, not the host: a calendar ignores an invitation from its own owner,
        # and the organiser of a UID must stay the same when the call is handed over.
        organizer=Participant(parseaddr(settings.PLANNER_FROM_EMAIL)[1], settings.PLANNER_OPERATOR_NAME),
        attendees=[Participant(call.host.email, call.host.name), *map(Participant, call.attendees)],
        cancelled=call.status == Call.Status.CANCELLED,
    )


def for_customer(call: Call) -> Meeting:
    meeting = for_guest(call)
    hint = _("To move or cancel the call, use the link in your confirmation email.")
    return replace(meeting, description=f"{meeting.description}\n{hint}")


def for_host(call: Call, *, brief: str) -> Meeting:
    who = f"{call.name}, {call.company}" if call.company else call.name
    return replace(for_guest(call), title=f"Call with {who}", description=brief)
