"""When a host is free: the slot arithmetic, in whole seconds since the Unix epoch.

Integers compare quickly and cannot be mistaken for wall-clock times. A zone matters at one point
only, where a day's hours become instants.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

CALL_MINUTES = 30
CALL_SECONDS = CALL_MINUTES * 60
DAY_MINUTES = 24 * 60
DAY_SECONDS = DAY_MINUTES * 60
NEVER = 2**62

Span = tuple[int, int]
"""A half-open range: seconds since the epoch, or for hours, minutes on the clock since midnight."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Schedule:
    """All that decides one host's slots."""

    zone: ZoneInfo
    weekly: Mapping[int, Sequence[Span]]  # Monday is 0
    overrides: Mapping[date, Sequence[Span]] = field(default_factory=dict)  # no hours: a day off
    buffer_before_minutes: int = 0
    buffer_after_minutes: int = 0
    notice_hours: int = 0
    horizon_days: int = 60
    daily_cap: int | None = None
    busy: Sequence[Span] = ()
    calls: Sequence[int] = ()  # their starts
    _starts_by_day: dict[int, list[int]] = field(default_factory=dict, init=False, repr=False)

    def starts_around(self, now: int) -> list[int]:
        """Every free start that the horizon takes in at some time of this UTC day, worked out once."""
        day = now - now % DAY_SECONDS
        if day not in self._starts_by_day:
            self._starts_by_day[day] = _free_starts(self, day, day + (self.horizon_days + 1) * DAY_SECONDS)
        return self._starts_by_day[day]


def merge(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, and join those that overlap or touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if not merged or start > merged[-1][1]:
            merged.append((start, end))
        elif end > merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
    return merged


def free_slots(schedule: Schedule, *, start: int, end: int, now: int) -> list[int]:
    """The starts in [start, end) at which the host can take a call, in order."""
    start = max(start, now + schedule.notice_hours * 3600)
    end = min(end, now + schedule.horizon_days * DAY_SECONDS)
    starts = schedule.starts_around(now)
    return starts[bisect_left(starts, start) : bisect_left(starts, end)]


def slots_of_any(schedules: Iterable[Schedule], *, start: int, end: int, now: int) -> list[int]:
    """The starts in [start, end) at which at least one host can take a call, in order."""
    # Slots, notice and horizon all fall on whole minutes, so the answer holds until the next one.
    starts = _slots_of_any(tuple(schedules), now + -now % 60)
    return starts[bisect_left(starts, start) : bisect_left(starts, end)]


@lru_cache(maxsize=16)
def _slots_of_any(schedules: tuple[Schedule, ...], now: int) -> list[int]:
    return sorted(set().union(*(free_slots(each, start=now, end=NEVER, now=now) for each in schedules)))


def clashes(schedule: Schedule, *, start: int) -> bool:
    """Whether a call at `start` would run into a busy time, another call or a buffer."""
    return bisect_right(_ruled_out(schedule, start, start + 1), start) % 2 == 1


@lru_cache(maxsize=16_384)
def instant(zone: ZoneInfo, day: date, minute: int = 0) -> int:
    """The first moment at which the zone's clocks show that minute of the day, or a later one."""
    wall = datetime.combine(day, time()) + timedelta(minutes=minute)
    first, second = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    if first <= second:
        return first
    # The clocks skip this time, so find the moment of the jump.
    gap = range(second, first + 1)
    return gap[bisect_left(gap, wall, key=lambda at: datetime.fromtimestamp(at, zone).replace(tzinfo=None))]


def _free_starts(schedule: Schedule, start: int, end: int) -> list[int]:
    ruled_out = _ruled_out(schedule, start, end)
    return [
        slot
        for opens, closes in _open_spans(schedule, start, end)
        for slot in range(opens, closes - CALL_SECONDS + 1, CALL_SECONDS)
        if start <= slot < end and not bisect_right(ruled_out, slot) % 2
    ]


def _ruled_out(schedule: Schedule, start: int, end: int) -> list[int]:
    """The edges of the spans in which no call may start: a moment after an odd number is inside one."""
    before, after = schedule.buffer_before_minutes * 60, schedule.buffer_after_minutes * 60
    lead = CALL_SECONDS + after - 1
    spans = [
        (busy_start - lead, busy_end + before)
        for busy_start, busy_end in schedule.busy
        if busy_start - lead < end and busy_end + before > start
    ]
    # Two calls share the gap between them, which must hold the longer of the buffers.
    apart = CALL_SECONDS + max(before, after)
    spans += [(call - apart + 1, call + apart) for call in schedule.calls]
    return [edge for span in merge(spans) for edge in span]


def _open_spans(schedule: Schedule, start: int, end: int) -> Iterator[Span]:
    """The host's hours on each of their days that touches the range and is under the cap."""
    zone, calls = schedule.zone, sorted(schedule.calls)
    weekly = {weekday: merge(hours) for weekday, hours in schedule.weekly.items()}
    first, last = (datetime.fromtimestamp(at, zone).toordinal() for at in (start, end))
    # One day more, for zones that turn the clocks back across midnight.
    for day in map(date.fromordinal, range(first, last + 2)):
        hours = merge(schedule.overrides[day]) if day in schedule.overrides else weekly.get(day.weekday())
        if hours and (schedule.daily_cap is None or _count_on(day, zone, calls) < schedule.daily_cap):
            for opens, closes in hours:
                yield instant(zone, day, opens), instant(zone, day, closes)


def _count_on(day: date, zone: ZoneInfo, starts: Sequence[int]) -> int:
    return bisect_left(starts, instant(zone, day, DAY_MINUTES)) - bisect_left(starts, instant(zone, day))
