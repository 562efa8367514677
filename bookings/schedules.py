"""Hosts' schedules, read in a few queries however many days there are."""

import json
from collections import defaultdict
from datetime import date, timedelta
from functools import lru_cache, partial
from itertools import chain
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from bookings.models import BusyFeed, Call, DateOverride, Host, Hours
from bookings.models.hosts import MAX_HORIZON_DAYS, minutes_span
from bookings.slots import Schedule, Span

# A call this far outside a range can still count against a day's cap, or a buffer, within it.
MARGIN = timedelta(days=2)
HOSTS_PER_READ = 30


def schedules_of(hosts: list[Host], *, without: Call | None = None) -> dict[Host, Schedule]:
    """Each host's schedule, as if the call `without` were not booked."""
    since = timezone.now() - MARGIN
    first_day = since.date()
    calls = Call.objects.standing().filter(start__gt=since)
    if without:
        calls = calls.exclude(pk=without.pk)
    overrides = DateOverride.objects.filter(Q(first_day__gte=first_day) | Q(last_day__gte=first_day))
    hours_by_host = _by_host(Hours.objects.all(), "weekday", "opens", "closes")
    overrides_by_host = _by_host(overrides, "first_day", "last_day", "opens", "closes")
    reader = BusyTimesReader(hosts)
    calls_by_host = _by_host(calls, "start")
    return {
        host: Schedule(
            zone=ZoneInfo(host.zone),
            weekly=_hours_by_weekday(tuple(hours_by_host[host.pk])),
            overrides=_hours_by_date(rows, since=first_day) if (rows := overrides_by_host[host.pk]) else {},
            buffer_before_minutes=host.buffer_before_minutes,
            buffer_after_minutes=host.buffer_after_minutes,
            notice_hours=host.notice_hours,
            horizon_days=host.horizon_days,
            daily_cap=host.daily_cap,
            busy=cast(list[Span], SimpleLazyObject(partial(reader.busy_times, host))),
            calls=[int(start.timestamp()) for (start,) in calls_by_host[host.pk]],
        )
        for host in hosts
    }


def _by_host(rows: QuerySet[Any], *columns: str | Cast) -> defaultdict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows.order_by().values_list("host_id", *columns):
        grouped[row[0]].append(row[1:])
    return grouped


class BusyTimesReader:
    """Reads busy times only when asked. Once a few hosts cover every slot, the rest are not needed."""

    def __init__(self, hosts: list[Host]) -> None:
        self._ids = [host.pk for host in hosts]
        self._texts: dict[int, list[Any]] = {}

    def busy_times(self, host: Host) -> list[Span]:
        if host.pk not in self._texts:
            batch = self._ids[self._ids.index(host.pk) :][:HOSTS_PER_READ]
            found = _by_host(BusyFeed.objects.filter(host__in=batch), Cast("busy", TextField()))
            self._texts |= {pk: found[pk] for pk in batch}
        return list(chain.from_iterable(_decode(text) for (text,) in self._texts[host.pk]))


@lru_cache(maxsize=256)
def _decode(text: str) -> list[Span]:
    return [(start, end) for start, end in json.loads(text)]


@lru_cache(maxsize=256)
def _hours_by_weekday(rows: tuple[Any, ...]) -> dict[int, list[Span]]:
    weekly: dict[int, list[Span]] = {}
    for weekday, opens, closes in rows:
        weekly.setdefault(weekday, []).append(minutes_span(opens, closes))
    return weekly


def _hours_by_date(rows: list[Any], *, since: date) -> dict[date, list[Span]]:
    """Each date's hours. A day off takes precedence over any hours given for the same date."""
    hours: dict[date, list[Span]] = {}
    days_off: dict[date, list[Span]] = {}
    furthest = since + timedelta(days=MAX_HORIZON_DAYS) + 2 * MARGIN
    for first_day, last_day, opens, closes in rows:
        first, last = max(first_day, since), min(last_day or first_day, furthest)
        for day in map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)):
            if opens is None:
                days_off[day] = []
            else:
                hours.setdefault(day, []).append(minutes_span(opens, closes))
    return hours | days_off
