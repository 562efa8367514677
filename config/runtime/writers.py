"""Keeps requests that wait for a database lock from taking every web thread."""

import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import OperationalError, connection
from django.http import HttpRequest, HttpResponseBase

from config.runtime.threads import WEB_WRITERS

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# They are POSTs only for their bodies' sake, and take long enough to look like writes that are held up.
READING_PATHS = ("/api/v1/sizing", "/api/v1/plans")
WRITING_STATEMENTS = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class WriterSlots:
    """A burst of writers queues for a slot. While no slot changes hands, further writers are refused."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._last_taken = time.monotonic()

    def take(self) -> None:
        while not self._free.acquire(timeout=self._seconds_left()):
            if not self._seconds_left():
                raise OperationalError("Other writes are held up, most likely by a lock.")
        self._last_taken = time.monotonic()

    def give_back(self) -> None:
        self._free.release()

    def _seconds_left(self) -> float:
        return max(self._last_taken + settings.PLANNER_WRITE_QUEUE_SECONDS - time.monotonic(), 0)


class WriterLimitMiddleware:
    """A request takes a slot before it can hold a lock, and keeps it until its response is ready.

    A POST does so at its first query, as even one that only reads may be waiting for another's write.
    The few GETs and `READING_PATHS` that write, such as to count against a rate limit, hold one only from
    a write or transaction until their next plain read.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.slots = WriterSlots(WEB_WRITERS)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        has_slot, only_reads = False, request.method in SAFE_METHODS or request.path_info in READING_PATHS

        def take_slot_to_write(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
            nonlocal has_slot
            writes = connection.in_atomic_block or sql.startswith(WRITING_STATEMENTS)
            if not has_slot and (writes or not only_reads):
                self.slots.take()
                has_slot = True
            elif has_slot and only_reads and not writes:
                self.slots.give_back()
                has_slot = False
            return execute(sql, *arguments)

        try:
            with connection.execute_wrapper(take_slot_to_write):
                return self.get_response(request)
        finally:
            if has_slot:
                self.slots.give_back()
