"""Writing calls as calendars: iTIP messages (RFC 5546), downloads and a host's feed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from icalendar import Calendar, Event, vCalAddress

from inventory.common.formatting import one_line, utc_text

STAND_IN_ORGANIZER = "calls@gpu-planner.invalid"


@dataclass(frozen=True)
class Participant:
    email: str
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class Meeting:
    uid: str
    sequence: int
    changed_at: datetime
    start: datetime
    end: datetime
    title: str
    description: str
    link: str
    organizer: Participant
    attendees: Sequence[Participant]
    cancelled: bool = False


def invitation(meeting: Meeting, *, to: str) -> str:
    """The REQUEST or CANCEL that tells the attendee with the address `to` the meeting's current details.

    A calendar ignores an invitation from its own owner. So if that attendee is also the organiser, their
    copy names a stand-in, and asks for no reply.
    """
    organizer = meeting.organizer.email.lower()
    if to.lower() == organizer:
        meeting = replace(meeting, organizer=replace(meeting.organizer, email=STAND_IN_ORGANIZER))
    event = _event(meeting)
    listed = set()
    for person in meeting.attendees:
        if (address := person.email.lower()) not in listed:
            listed.add(address)
            parameters = {
                "CUTYPE": "INDIVIDUAL",
                "ROLE": "REQ-PARTICIPANT",
                "PARTSTAT": "ACCEPTED" if address == organizer else "NEEDS-ACTION",
                "RSVP": "FALSE" if address == organizer else "TRUE",
            }
            event.add("ATTENDEE", _address(person), parameters=parameters)
    return _text(_calendar("CANCEL" if meeting.cancelled else "REQUEST"), [event])


def publication(meetings: Iterable[Meeting], *, name: str = "") -> str:
    """A calendar to import or subscribe to. RFC 5546 allows it no attendees."""
    calendar = _calendar("PUBLISH")
    if name:
        calendar.add("X-WR-CALNAME", one_line(name))
    return _text(calendar, map(_event, meetings))


def google_link(meeting: Meeting) -> str:
    dates = "/".join(f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}" for at in (meeting.start, meeting.end))
    query = {"text": meeting.title, "dates": dates, "details": meeting.description, "location": meeting.link}
    return "https://calendar.google.com/calendar/render?action=TEMPLATE&" + urlencode(query, quote_via=quote)


def outlook_link(meeting: Meeting, *, host: str) -> str:
    """`host` is outlook.office.com for Microsoft 365, and outlook.live.com for a personal account."""
    query = {
        "rru": "addevent",
        "subject": meeting.title,
        "startdt": utc_text(meeting.start),
        "enddt": utc_text(meeting.end),
        "body": meeting.description,
        "location": meeting.link,
    }
    return f"https://{host}/calendar/0/action/compose?" + urlencode(query, quote_via=quote)


def _calendar(method: str) -> Calendar:
    calendar = Calendar()
    calendar.add("PRODID", "-//GPU Planner//Calls//EN")
    calendar.add("VERSION", "2.0")
    calendar.add("METHOD", method)
    return calendar


def _text(calendar: Calendar, events: Iterable[Event]) -> str:
    for event in events:
        calendar.add_component(event)
    return calendar.to_ical().decode()


def _event(meeting: Meeting) -> Event:
    event = Event()
    event.add("UID", meeting.uid)
    event.add("SEQUENCE", meeting.sequence)
    event.add("DTSTAMP", meeting.changed_at.astimezone(UTC))
    event.add("DTSTART", meeting.start.astimezone(UTC))
    event.add("DTEND", meeting.end.astimezone(UTC))
    event.add("SUMMARY", one_line(meeting.title))
    event.add("DESCRIPTION", "\n".join(map(one_line, meeting.description.splitlines())))
    event.add("STATUS", "CANCELLED" if meeting.cancelled else "CONFIRMED")
    event.add("ORGANIZER", _address(meeting.organizer))
    if meeting.link:
        event.add("LOCATION", one_line(meeting.link))
    return event


def _address(person: Participant) -> vCalAddress:
    address = vCalAddress("mailto:" + quote(person.email, safe="@+'"))
    if person.name:
        # Parsers disagree on whether a backslash escapes anything in a parameter.
        address.params["CN"] = one_line(person.name).replace("\\", " ")
    return address
