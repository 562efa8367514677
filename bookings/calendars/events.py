"""Parsing the times of a VEVENT or a VFREEBUSY."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from icalendar import vDuration

from bookings.calendars.components import Component, ContentLine
from bookings.calendars.recurrence import is_date, parse_time
from bookings.calendars.timezones import FeedZones
from bookings.slots import Span


class Moment(NamedTuple):
    """A wall-clock time and its zone."""

    wall: datetime
    zone: tzinfo
    all_day: bool = False

    @property
    def instant(self) -> int:
        return int(datetime.combine(self.wall, self.wall.time(), self.zone).timestamp())

    def at(self, wall: datetime) -> "Moment":
        return Moment(wall, self.zone, self.all_day)


@dataclass(frozen=True, slots=True)
class Duration:
    """Days follow the calendar across a clock change, and seconds do not (RFC 5545, 3.3.6)."""

    days: int = 0
    seconds: int = 0

    def span_from(self, start: Moment) -> Span:
        begins = start.instant
        days_end = start.at(start.wall + timedelta(days=self.days)).instant if self.days else begins
        return begins, days_end + self.seconds


@dataclass(frozen=True, slots=True)
class CalendarEvent:
    start: Moment
    length: Duration
    busy: bool
    cancelled: bool
    sequence: int
    rules: list[str]
    excluding_rules: list[str]
    added: list[tuple[Moment, Duration]]
    excluded: list[Moment]
    replaces: Moment | None  # the RECURRENCE-ID
    replaces_later_ones: bool

    def key(self, moment: Moment) -> date | int:
        """The date or instant by which an EXDATE or a RECURRENCE-ID identifies an occurrence."""
        return moment.wall.date() if self.start.all_day or moment.all_day else moment.instant


def read_event(component: Component, zones: FeedZones) -> CalendarEvent:
    """Parse a VEVENT, or raise ValueError with the reason why its times cannot be read."""
    replaced = component.first("RECURRENCE-ID")
    cancelled = component.text("STATUS").upper() == "CANCELLED"
    # The notice that one occurrence is cancelled need not repeat its start.
    start_line = component.first("DTSTART") or (replaced if cancelled else None)
    if not start_line:
        raise ValueError("it has no readable DTSTART")
    start = _moment(start_line.value, start_line, zones, zones.host_zone)
    length = _length(component, start, zones)
    sequence = component.text("SEQUENCE")
    return CalendarEvent(
        start=start,
        length=length,
        busy=not cancelled and component.text("TRANSP").upper() != "TRANSPARENT",
        cancelled=cancelled,
        sequence=int(sequence) if sequence.isdecimal() else 0,
        rules=[line.value for line in component.all("RRULE")],
        excluding_rules=[line.value for line in component.all("EXRULE")],
        added=[_read_rdate(text, line, zones, start, length) for text, line in _values(component, "RDATE")],
        excluded=[_moment(text, line, zones, start.zone) for text, line in _values(component, "EXDATE")],
        replaces=_moment(replaced.value, replaced, zones, start.zone) if replaced else None,
        replaces_later_ones=bool(replaced and replaced.parameter("RANGE").upper() == "THISANDFUTURE"),
    )


def read_free_busy(component: Component, zones: FeedZones) -> list[Span]:
    periods = (
        _period(text, line, zones, zones.host_zone)
        for text, line in _values(component, "FREEBUSY")
        if line.parameter("FBTYPE").upper() != "FREE"
    )
    return [length.span_from(start) for start, length in periods]


def _values(component: Component, name: str) -> Iterator[tuple[str, ContentLine]]:
    return ((text, line) for line in component.all(name) for text in line.value.split(",") if text.strip())


def _moment(text: str, line: ContentLine, zones: FeedZones, floating: tzinfo) -> Moment:
    parsed = parse_time(text)
    # Some programs write a VALUE=DATE as its midnight.
    if is_date(text) or (line.parameter("VALUE").upper() == "DATE" and parsed.time() == time()):
        return Moment(parsed.replace(tzinfo=None), zones.host_zone, all_day=True)
    if parsed.tzinfo:
        return Moment(parsed.replace(tzinfo=None), parsed.tzinfo)
    tzid = line.parameter("TZID")
    return Moment(parsed, zones.find(tzid) if tzid else floating)


def _length(component: Component, start: Moment, zones: FeedZones) -> Duration:
    """An all-day event lasts at least its day: some programs give it the same end as its start, or none."""
    length = _stated_length(component, start, zones)
    if start.all_day or component.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE":
        return max(Duration(days=1), length, key=lambda each: each.span_from(start))
    return _forwards(length)


def _stated_length(component: Component, start: Moment, zones: FeedZones) -> Duration:
    if end := component.first("DTEND"):
        return _between(start, _moment(end.value, end, zones, start.zone))
    if duration := component.text("DURATION"):
        return _duration(duration)
    if not start.all_day and any(line.name == "DTEND" for line in component.lines):
        raise ValueError("it has no readable DTEND")
    return Duration()


def _forwards(length: Duration) -> Duration:
    if length.days < 0 or length.seconds < 0:
        raise ValueError("it ends before it starts")
    return length


def _between(start: Moment, end: Moment) -> Duration:
    if start.all_day and end.all_day:
        return Duration(days=(end.wall - start.wall).days)
    return Duration(seconds=end.instant - start.instant)


def _duration(text: str) -> Duration:
    text = "".join(text.upper().split())
    whole, days = vDuration.from_ical(text), vDuration.from_ical(text.partition("T")[0])
    return Duration(days=days.days, seconds=int((whole - days).total_seconds()))


def _read_rdate(
    text: str, line: ContentLine, zones: FeedZones, start: Moment, length: Duration
) -> tuple[Moment, Duration]:
    if "/" in text:
        return _period(text, line, zones, start.zone)
    moment = _moment(text, line, zones, start.zone)
    return start.at(datetime.combine(moment.wall, start.wall.time())) if moment.all_day else moment, length


def _period(text: str, line: ContentLine, zones: FeedZones, floating: tzinfo) -> tuple[Moment, Duration]:
    begins, _, ends = text.partition("/")
    start = _moment(begins, line, zones, floating)
    if "P" in ends.upper():
        return start, _forwards(_duration(ends))
    return start, _forwards(_between(start, _moment(ends, line, zones, floating)))
