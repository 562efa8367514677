from datetime import UTC, datetime, time, timedelta

import factory
from django.utils import timezone
from factory.django import DjangoModelFactory

from bookings.models import Call, Host, Hours


def slot(days=7, hour=10, minute=0):
    """A time that a factory's host offers."""
    return datetime.combine(timezone.now().date() + timedelta(days=days), time(hour, minute), UTC)


class HostFactory(DjangoModelFactory):
    """Takes calls from 09:00 to 17:00 every day, unless `hours` lists (weekday, opens, closes)."""

    class Meta:
        model = Host
        skip_postgeneration_save = True

    name = factory.Sequence("Sample Host {}".format)
    email = factory.Sequence("host-{}@example.com".format)
    zone = "UTC"
    meeting_url = "https://meet.example.com/sample"

    @factory.post_generation
    def hours(self, create, given):
        rows = [(weekday, time(9), time(17)) for weekday in range(7)] if given is None else given
        Hours.objects.bulk_create(Hours(host=self, weekday=day, opens=a, closes=b) for day, a, b in rows)


class CallFactory(DjangoModelFactory):
    class Meta:
        model = Call

    host = factory.SubFactory(HostFactory)
    start = factory.LazyFunction(slot)
    zone = "Europe/Berlin"
    host_zone = factory.SelfAttribute("host.zone")
    name = "Sample Customer"
    email = factory.Sequence("caller-{}@example.com".format)
