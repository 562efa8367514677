"""Hosts' schedules, read in a fixed number of queries however many hosts or days there are.

The rows are read afresh each time. A host whose rows are as before keeps the same schedule, and so the
slots that were worked out from it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Case, F, Q, QuerySet, When
from django.utils import timezone

from bookings.models import BusyFeed, Call, DateOverride, Host, Hours
from bookings.models.hosts import MAX_HORIZON_DAYS, clock_span
from bookings.slots import Schedule, Span

# A call this far outside a range can still count against a day's cap, or a buffer, within it.
MARGIN = timedelta(days=2)
RULES = ("buffer_before_minutes", "buffer_after_minutes", "notice_hours", "horizon_days", "daily_cap")


class Rows(NamedTuple):
    """All that is stored of one host's schedule, from a day on."""

    since: date
    zone: str
    rules: dict[str, Any]
    hours: list[Any]
    overrides: list[Any]
    readings: list[str]
    calls: list[Any]


_schedules: dict[int, tuple[Rows, Schedule]] = {}
_busy_by_reading: Mapping[str, list[Span]] = {}


def schedules_of(hosts: Iterable[Host], *, without: Call | None = None) -> dict[Host, Schedule]:
    since = timezone.now() - MARGIN
    first_day = since.date()
    calls = Call.objects.standing().filter(start__gt=since)
    if without:
        calls = calls.exclude(pk=without.pk)
    overrides = DateOverride.objects.filter(Q(first_day__gte=first_day) | Q(last_day__gte=first_day))
    hours_by_host = _by_host(Hours.objects.all(), "weekday", "opens", "closes")
    overrides_by_host = _by_host(overrides, "first_day", "last_day", "opens", "closes")
    readings_by_host, busy = _read_feeds()
    calls_by_host = _by_host(calls, "start")
    found = {}
    for host in hosts:
        pk = host.pk
        rows = Rows(
            since=first_day,
            zone=host.zone,
            rules={name: getattr(host, name) for name in RULES},
            hours=hours_by_host[pk],
            overrides=overrides_by_host[pk],
            readings=readings_by_host[pk],
            calls=calls_by_host[pk],
        )
        kept = _schedules.get(pk)
        if kept is None or kept[0] != rows:
            kept = _schedules[pk] = rows, _schedule(rows, busy)
        found[host] = kept[1]
    return found


def _by_host(rows: QuerySet[Any], *columns: str) -> defaultdict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows.order_by().values_list("host_id", *columns):
        grouped[row[0]].append(row[1:])
    return grouped


def _read_feeds() -> tuple[defaultdict[int, list[str]], Mapping[str, list[Span]]]:
    """Each host's readings, and their busy times. The database sends those only for a new reading."""
    global _busy_by_reading
    known, readings_by_host, busy = _busy_by_reading, defaultdict(list), {}
    if_new = Case(When(~Q(reading__in=list(known)), then=F("busy")))
    for host_id, reading, spans in BusyFeed.objects.values_list("host_id", "reading", if_new):
        readings_by_host[host_id].append(reading)
        busy[reading] = known[reading] if spans is None else [(start, end) for start, end in spans]
    _busy_by_reading = busy
    return readings_by_host, busy


def _schedule(rows: Rows, busy: Mapping[str, list[Span]]) -> Schedule:
    return Schedule(
        zone=ZoneInfo(rows.zone),
        weekly=_weekly(rows.hours),
        overrides=_dated(rows.overrides, since=rows.since),
        busy=[span for reading in rows.readings for span in busy[reading]],
        calls=[int(start.timestamp()) for (start,) in rows.calls],
        **rows.rules,
    )


def _weekly(rows: list[Any]) -> dict[int, list[Span]]:
    weekly: dict[int, list[Span]] = {}
    for weekday, opens, closes in rows:
        weekly.setdefault(weekday, []).append(clock_span(opens, closes))
    return weekly


def _dated(rows: list[Any], *, since: date) -> dict[date, list[Span]]:
    """Each date's hours. A day off beats any hours given for the same date."""
    hours: dict[date, list[Span]] = {}
    days_off: dict[date, list[Span]] = {}
    furthest = since + timedelta(days=MAX_HORIZON_DAYS) + 2 * MARGIN
    for first_day, last_day, opens, closes in rows:
        first, last = max(first_day, since), min(last_day or first_day, furthest)
        for day in map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)):
            if opens is None:
                days_off[day] = []
            else:
                hours.setdefault(day, []).append(clock_span(opens, closes))
    return hours | days_off
