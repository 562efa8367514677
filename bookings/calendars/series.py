"""The occurrences of the events that share a UID: the rule's, minus exclusions, plus moved ones."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import chain

from bookings.calendars.events import CalendarEvent, Duration, Moment
from bookings.calendars.recurrence import expand
from bookings.slots import Span

# No two zones are further apart than this, so a wall-clock window this much wider misses nothing.
_ZONE_SLACK = timedelta(hours=26)
# A RECURRENCE-ID may be written in another zone, or from before the series changed its time of day.
_SAME_OCCURRENCE_SECONDS = 23 * 3600


def busy_spans(events: list[CalendarEvent], *, low: datetime, high: datetime) -> Iterator[Span]:
    """Every busy occurrence that touches the wall-clock range, and possibly some just outside it."""
    originals = _newest([event for event in events if not event.replaces])
    versions: dict[int, list[CalendarEvent]] = {}
    for event in events:
        if event.replaces:
            versions.setdefault(event.replaces.instant, []).append(event)
    changes = [_newest(versions[instant])[-1] for instant in sorted(versions)]

    excluded = {original.key(moment) for original in originals for moment in original.excluded}
    for original in originals:
        yield from _unchanged(original, changes, low, high)
    nearby = [
        change
        for change in changes
        if change.busy and low - _reach(change) < change.start.wall < high + _ZONE_SLACK
    ]
    for original in originals:
        nearby = _without_leftovers(nearby, original)
    for change in nearby:
        if change.replaces and not _is_among(change.replaces, excluded):
            yield change.length.span_from(change.start)


def _without_leftovers(changes: list[CalendarEvent], original: CalendarEvent) -> list[CalendarEvent]:
    """Leave out the changes to occurrences that the series has since lost, by being cut short or altered.

    Dropping a real meeting is the worse mistake, so the series must be the newer of the two. Programs need
    not raise SEQUENCE when they end a series, so one that has an end wins a tie.
    """
    has_end = any(re.search("UNTIL=|COUNT=", rule, re.IGNORECASE) for rule in original.rules)
    older = {
        index: change.replaces
        for index, change in enumerate(changes)
        if change.replaces
        and (change.sequence < original.sequence or (has_end and change.sequence == original.sequence))
    }
    if not older:
        return changes
    walls = [moment.wall for moment in older.values()]
    found = _occurrences(original, min(walls) - 2 * _ZONE_SLACK, max(walls) + 2 * _ZONE_SLACK)
    starts = [] if original.cancelled else [start for start, _ in found]
    days, instants = {start.wall.date() for start in starts}, sorted(start.instant for start in starts)

    def still_occurs(moment: Moment) -> bool:
        after = bisect_right(instants, moment.instant - _SAME_OCCURRENCE_SECONDS)
        is_near = after < len(instants) and instants[after] < moment.instant + _SAME_OCCURRENCE_SECONDS
        return is_near or moment.wall.date() in days

    return [each for index, each in enumerate(changes) if index not in older or still_occurs(older[index])]


def _newest(events: list[CalendarEvent]) -> list[CalendarEvent]:
    highest = max((event.sequence for event in events), default=0)
    return [event for event in events if event.sequence == highest]


def _is_among(moment: Moment, keys: set[date | int]) -> bool:
    return bool(keys) and (moment.wall.date() in keys or moment.instant in keys)


def _unchanged(
    original: CalendarEvent, changes: list[CalendarEvent], low: datetime, high: datetime
) -> Iterator[Span]:
    """The occurrences that have no event of their own, though an earlier change may carry on to them."""
    replaced = [change.replaces for change in changes if change.replaces]
    skipped = {original.key(moment) for moment in [*original.excluded, *replaced]}
    carried_on = [
        (change.replaces.instant, _shift(change.replaces, change.start), change)
        for change in reversed(changes)
        if change.replaces and change.replaces_later_ones
    ]
    if not original.busy and not carried_on:
        return
    reach = max([_reach(original), *(abs(shift) + _reach(change) for _, shift, change in carried_on)])
    moved_by = max((abs(shift) for _, shift, _ in carried_on), default=timedelta())
    for start, length in _occurrences(original, low - reach, high + moved_by + _ZONE_SLACK):
        if _is_among(start, skipped):
            continue
        for since, shift, change in carried_on:  # the latest first
            if since < start.instant:
                if change.busy:
                    yield change.length.span_from(start.at(start.wall + shift))
                break
        else:
            if original.busy:
                yield length.span_from(start)


def _occurrences(event: CalendarEvent, low: datetime, high: datetime) -> Iterator[tuple[Moment, Duration]]:
    def expand_all(rules: list[str]) -> Iterator[datetime]:
        start = event.start
        for rule in rules:
            yield from expand(
                rule, first=start.wall, zone=start.zone, low=low, high=high, all_day=start.all_day
            )

    yield from event.added
    excluded = set(expand_all(event.excluding_rules))
    later = (wall for wall in expand_all(event.rules) if wall != event.start.wall)
    for wall in chain([event.start.wall], later):
        if wall not in excluded:
            yield event.start.at(wall), event.length


def _shift(before: Moment, after: Moment) -> timedelta:
    if before.zone is after.zone:
        return after.wall - before.wall
    return timedelta(seconds=after.instant - before.instant)


def _reach(event: CalendarEvent) -> timedelta:
    return timedelta(days=event.length.days, seconds=event.length.seconds) + _ZONE_SLACK
