"""Booking as a customer would, and reading the invitations that follow."""

from zoneinfo import ZoneInfo

from icalendar import Calendar

from bookings.calls import book_call
from notifications.models.messages import Message
from tests.bookings.factories import slot

CUSTOMER = "customer@example.com"


def book(start=None, **answers):
    answers = {"zone": ZoneInfo("Europe/Berlin"), "name": "Sample Customer", "email": CUSTOMER} | answers
    return book_call(start=start or slot(), actor="customer", **answers)


def invitations_to(address):
    """The calendars sent to an address, oldest first."""
    messages = Message.objects.filter(recipient=address).exclude(calendar="").order_by("pk")
    return [Calendar.from_ical(message.calendar) for message in messages]


def revisions_sent_to(address):
    return [(each["METHOD"], each.events[0]["SEQUENCE"]) for each in invitations_to(address)]
