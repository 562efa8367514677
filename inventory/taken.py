"""The GPUs that a block's allocations take together.

A renewal's GPUs come out of the customer's first refusal, so the two never count twice. The first refusal
itself is left as it is, and so is whole again the moment that the renewal's hold is released or expires.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

FIRST_REFUSAL = "first_refusal"
Taken = tuple[date, date, int]


class GpuClaim(NamedTuple):
    """The fields of an allocation that say what it takes."""

    start: date
    end: date
    gpus: int
    kind: str
    follows_id: int | None


CLAIM_FIELDS = ("start", "end", "count", "kind", "follows_id")


def taken_by(claims: Iterable[tuple[date, date, int, str, int | None]]) -> list[Taken]:
    """Starts, ends and counts for a `Timeline`, from the `CLAIM_FIELDS` of one block's allocations."""
    taken: list[Taken] = []
    refusals: list[GpuClaim] = []
    followers: defaultdict[int | None, list[Taken]] = defaultdict(list)
    for start, end, count, kind, follows_id in claims:
        if kind == FIRST_REFUSAL and follows_id:
            refusals.append(GpuClaim(start, end, count, kind, follows_id))
            continue
        taken.append((start, end, count))
        if follows_id:
            followers[follows_id].append((start, end, count))
    for refusal in refusals:
        taken += left_of(refusal, followers[refusal.follows_id])
    return taken


def left_of(refusal: GpuClaim, followers: list[Taken]) -> Iterator[Taken]:
    inside = {day for each in followers for day in each[:2] if refusal.start < day < refusal.end}
    for first, end in pairwise(sorted({refusal.start, refusal.end, *inside})):
        used = sum(count for since, until, count in followers if since <= first < until)
        if used < refusal.gpus:
            yield first, end, refusal.gpus - used
