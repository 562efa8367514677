"""Long reports share one interpreter lock with every page of their process."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
TURN_SECONDS = 0.001


def giving_way(items: Iterable[T]) -> Iterator[T]:
    """Yield the items of a long loop, and let other threads run after each millisecond of work on them.

    Python would switch every five. A page would then get half the time, and wait again after each query.
    """
    turn_ends = 0.0
    for item in items:
        if time.perf_counter() > turn_ends:
            time.sleep(0)
            turn_ends = time.perf_counter() + TURN_SECONDS
        yield item
