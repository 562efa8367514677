"""Who can take a call and when, read in a fixed number of queries however many hosts or days there are."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from bookings.models import BusyFeed, Call, DateOverride, Host, Hours
from bookings.models.hosts import MAX_HORIZON_DAYS, clock_span
from bookings.slots import DAY_SECONDS, Schedule, Span, free_slots
from inventory.needs import Place
from planner.models.requests import Request

# A call this far outside a range can still count against a day's cap, or a buffer, within it.
MARGIN = timedelta(days=2)


@dataclass(frozen=True)
class Availability:
    """The hosts who may take one call, as they stood at `now`. Times are seconds since the epoch."""

    schedules: dict[Host, Schedule]
    now: int

    def slots(self, start: int = 0, end: int | None = None) -> list[int]:
        """The starts at which at least one of the hosts is free."""
        end = self.now + MAX_HORIZON_DAYS * DAY_SECONDS if end is None else end
        found: set[int] = set()
        for schedule in self.schedules.values():
            found.update(free_slots(schedule, start=start, end=end, now=self.now, other_than=found))
        return sorted(found)

    def hosts_free_at(self, start: datetime) -> list[Host]:
        at = int(start.timestamp())
        return [
            host
            for host, schedule in self.schedules.items()
            if not start.microsecond and free_slots(schedule, start=at, end=at + 1, now=self.now)
        ]


def as_datetime(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def availability_for(
    *, request: Request | None = None, place: Place | None = None, moving: Call | None = None
) -> Availability:
    """The request's owner; or, with no owner who has a slot, the hosts who cover the place.

    A call that is `moving` does not stand in its own way, and its present host stays among the choices.
    """
    if moving:
        request, place = moving.request, Place(moving.region)
    if request:
        place = Place(request.region, request.eu_only)
    now = int(timezone.now().timestamp())
    schedules = schedules_of(Host.objects.filter(active=True), without=moving)

    def only(hosts: Iterable[Host]) -> Availability:
        return Availability({host: schedules[host] for host in hosts}, now)

    owner_id = request.owner_id if request else None
    chosen = [host for host in schedules if owner_id and host.user_id == owner_id]
    if not only(chosen).slots():
        chosen = _covering(list(schedules), place or Place())
    ids = {host.pk for host in chosen} | ({moving.host_id} if moving else set())
    return only(host for host in schedules if host.pk in ids)


def schedules_of(hosts: Iterable[Host], *, without: Call | None = None) -> dict[Host, Schedule]:
    hosts = list(hosts)
    since = timezone.now() - MARGIN
    calls = Call.objects.standing().filter(start__gt=since)
    if without:
        calls = calls.exclude(pk=without.pk)
    overrides = DateOverride.objects.filter(Q(first_day__gte=since.date()) | Q(last_day__gte=since.date()))
    hours_by_host = _by_host(Hours.objects.all(), "weekday", "opens", "closes")
    overrides_by_host = _by_host(overrides, "first_day", "last_day", "opens", "closes")
    busy_by_host = _busy_in(tuple(BusyFeed.objects.values_list("host_id", Cast("busy", TextField()))))
    calls_by_host = _by_host(calls, "start")
    return {
        host: Schedule(
            zone=ZoneInfo(host.zone),
            weekly=_weekly(hours_by_host[host.pk]),
            overrides=_dated(overrides_by_host[host.pk], since=since.date()),
            buffer_before_minutes=host.buffer_before_minutes,
            buffer_after_minutes=host.buffer_after_minutes,
            notice_hours=host.notice_hours,
            horizon_days=host.horizon_days,
            daily_cap=host.daily_cap,
            busy=busy_by_host.get(host.pk, ()),
            calls=[int(start.timestamp()) for (start,) in calls_by_host[host.pk]],
        )
        for host in hosts
    }


def _by_host(rows: QuerySet[Any], *columns: str) -> defaultdict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows.order_by().values_list("host_id", *columns):
        grouped[row[0]].append(row[1:])
    return grouped


@lru_cache(maxsize=1)
def _busy_in(feeds: tuple[tuple[int, str], ...]) -> dict[int, list[Span]]:
    """Kept by the feeds' own text, so it is parsed only after a change and is never stale."""
    busy: dict[int, list[Span]] = {}
    for host_id, spans in feeds:
        busy.setdefault(host_id, []).extend(map(tuple, json.loads(spans)))
    return busy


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


def _covering(hosts: list[Host], place: Place) -> list[Host]:
    """A place that no host covers falls to all of them, so that no customer is left without a call."""
    if place == Place():
        return hosts
    covers: dict[int, bool] = {}
    for link in Host.regions.through.objects.select_related("region"):
        covers[link.host_id] = covers.get(link.host_id, False) or place.covers(link.region)
    return [host for host in hosts if covers.get(host.pk, True)] or hosts
