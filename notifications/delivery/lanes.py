"""A lane is the sender threads of one channel. They send, and never touch the database."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from django.utils import timezone

from notifications.delivery.outcomes import DeliveryAttempt, DeliveryOutcome, internal_error
from notifications.models.messages import Message

logger = logging.getLogger(__name__)

# Webhooks in flight. An address that hangs cannot use up its host's senders, nor a host everyone's.
MAX_PER_ADDRESS = 24
MAX_PER_HOST = 120

Destination = tuple[str, str | None]  # a message's recipient, and its address if it is a webhook


class Lane:
    """A message is in flight from `start` until `forget`. It never waits for a thread."""

    def __init__(
        self, channel: str, send: Callable[[Message], DeliveryOutcome], senders: int, wake: threading.Event
    ) -> None:
        self.channel, self._send, self._senders, self._wake = channel, send, senders, wake
        self._pool = ThreadPoolExecutor(senders, thread_name_prefix=channel)
        self.in_flight: dict[Future[DeliveryAttempt], Message] = {}

    @property
    def free_senders(self) -> int:
        return self._senders - len(self.in_flight)

    def full_destinations(self) -> set[str]:
        """The hosts and addresses that are at their limit."""
        counts = self._counts()
        return {name for each in self._destinations() for name in _at_limit(each, counts)}

    def with_room(self, due: Mapping[int, Destination]) -> list[int]:
        """The ids of those messages that their host and address have room for, taking them in order."""
        counts, fitting = self._counts(), []
        for pk, destination in due.items():
            if not _at_limit(destination, counts):
                fitting.append(pk)
                counts.update(_limits(destination).keys())
        return fitting

    def start(self, message: Message) -> None:
        future = self._pool.submit(self._attempt, message)
        self.in_flight[future] = message
        future.add_done_callback(lambda _: self._wake.set())

    def finished(self) -> list[Future[DeliveryAttempt]]:
        return [future for future in self.in_flight if future.done()]

    def forget(self, futures: Iterable[Future[DeliveryAttempt]]) -> None:
        for future in futures:
            del self.in_flight[future]

    def close(self) -> None:
        self._pool.shutdown()

    def _destinations(self) -> list[Destination]:
        return [(each.recipient, each.endpoint.url) for each in self.in_flight.values() if each.endpoint]

    def _counts(self) -> Counter[str]:
        return Counter(name for each in self._destinations() for name in _limits(each))

    def _attempt(self, message: Message) -> DeliveryAttempt:
        at, started = timezone.now(), time.monotonic()
        try:
            outcome = self._send(message)
        except Exception as error:
            logger.exception("Sending message %s failed.", message.uid)
            outcome = internal_error(error)
        return DeliveryAttempt(message, outcome, at, round((time.monotonic() - started) * 1000))


def _limits(destination: Destination) -> dict[str, int]:
    """The limits that a webhook counts against, by its host and by its address. An email has none."""
    host, address = destination
    return {host: MAX_PER_HOST, address: MAX_PER_ADDRESS} if address else {}


def _at_limit(destination: Destination, counts: Counter[str]) -> list[str]:
    return [name for name, limit in _limits(destination).items() if counts[name] >= limit]
