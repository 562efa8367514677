"""The busy times in a calendar feed."""

import re
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from bookings.calendars.components import MAX_FEED_BYTES, Component, read_components
from bookings.calendars.events import CalendarEvent, read_event, read_free_busy
from bookings.calendars.recurrence import MAX_OCCURRENCES, TooManyOccurrences
from bookings.calendars.series import busy_spans
from bookings.calendars.timezones import FeedZones
from bookings.slots import Span, instant, merge
from inventory.common.errors import Refused

MAX_WARNINGS = 20
FEED_CPU_SECONDS = 20
_START_DAY = re.compile(rb"\nDTSTART[^:\n]{0,200}:([0-9]{8})")


@dataclass(frozen=True)
class BusyTimes:
    spans: list[Span]
    warnings: list[str]


def read_busy_times(
    data: bytes, *, start: date, end: date, zone: ZoneInfo, except_uids: Container[str] = ()
) -> BusyTimes:
    """The merged busy times from midnight on `start` to midnight on `end`.

    `zone` is also that of all-day and floating times. A bad event is skipped with a warning. A feed
    that is not a calendar, or is past a limit, is refused.
    """
    builder = _BusyTimesBuilder(
        instant(zone, start), instant(zone, end), time.thread_time() + FEED_CPU_SECONDS
    )
    low, high = (datetime.combine(day, datetime.min.time()) for day in (start, end))
    _require_few_events(data, start=start, end=end)
    components = read_components(data)
    zones = FeedZones(components, host_zone=zone, until=high + timedelta(days=366), warn=builder.warn)
    series: dict[str, list[CalendarEvent]] = {}
    for number, component in enumerate(components, start=1):
        label = _label(component, number)
        with builder.skip_on_error(label):
            if component.name == "VEVENT" and component.text("UID") not in except_uids:
                event = read_event(component, zones)
                series.setdefault(label, []).append(event)
            elif component.name == "VFREEBUSY":
                builder.add(read_free_busy(component, zones))
    for label, events in series.items():
        with builder.skip_on_error(label):
            builder.add(busy_spans(events, low=low, high=high))
    return BusyTimes(merge(builder.spans), builder.warnings)


def _require_few_events(data: bytes, *, start: date, end: date) -> None:
    """Refuse a feed with too many events in the range. Counting them is far quicker than parsing them."""
    first, last = (day.isoformat().replace("-", "").encode() for day in (start, end))
    if sum(first < day < last for day in _START_DAY.findall(data, 0, MAX_FEED_BYTES)) > MAX_OCCURRENCES:
        raise TooManyOccurrences


def _label(component: Component, number: int) -> str:
    """Name an event for a warning. Never by its title: staff read warnings, and a calendar is private."""
    uid = component.text("UID")
    return f"with UID {uid!r}" if uid else f"number {number}"


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


@dataclass
class _BusyTimesBuilder:
    start: int
    end: int
    deadline: float
    spans: list[Span] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, spans: Iterable[Span]) -> None:
        for seen, (start, end) in enumerate(spans):
            if seen % 1024 == 1023:
                self._check_time()
            if start < end and start < self.end and end > self.start:
                self.spans.append((max(start, self.start), min(end, self.end)))
                if len(self.spans) > MAX_OCCURRENCES:
                    raise TooManyOccurrences

    def warn(self, warning: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(warning)
        elif len(self.warnings) == MAX_WARNINGS:
            self.warnings.append("There are more warnings, which are not listed.")

    @contextmanager
    def skip_on_error(self, label: str) -> Iterator[None]:
        self._check_time()
        try:
            yield
        # dateutil raises IndexError or TypeError for some impossible rules.
        except (IndexError, OverflowError, TypeError, ValueError) as error:
            self.warn(f"Skipped the event {label[:200]}: {_printable(str(error))[:200]}.")

    def _check_time(self) -> None:
        if time.thread_time() > self.deadline:
            raise Refused(f"The calendar takes longer than the limit of {FEED_CPU_SECONDS} seconds to read.")
