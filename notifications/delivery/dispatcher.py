"""The loop that empties the outbox: claim, check, send, record. It does all the database work.

It claims only what it can start at once, so no message waits between its check and its sending.
"""

import logging
import threading
import time

from django.conf import settings
from django.db import connection

from notifications.delivery import leases, mail, webhook
from notifications.delivery.lanes import Lane
from notifications.models.messages import Message

logger = logging.getLogger(__name__)

# Each takes three file descriptors, and a process is often allowed only 1,024.
WEBHOOK_SENDERS = 240
# Mail servers limit the connections of one client, often to about ten.
EMAIL_SENDERS = 8
# Half the senders: the next batch is claimed and checked while this one is sent.
BATCH_SIZE = WEBHOOK_SENDERS // 2
POLL_SECONDS = 0.1
DATABASE_PAUSE_SECONDS = 0.5

_running = threading.Lock()
_requested = threading.Event()
_wake = threading.Event()
stopping = threading.Event()


def dispatch() -> None:
    """Send all that is due. One thread in a process does so; a second only wakes the first."""
    _requested.set()
    _wake.set()
    while _requested.is_set() and _running.acquire(blocking=False):
        try:
            _requested.clear()
            Dispatcher().run()
        finally:
            _running.release()


class Dispatcher:
    def __init__(self) -> None:
        self.lanes = [
            Lane(Message.Channel.WEBHOOK, webhook.send, WEBHOOK_SENDERS, _wake),
            Lane(Message.Channel.EMAIL, mail.send, EMAIL_SENDERS, _wake),
        ]
        self.unstarted: list[Message] = []  # claimed, but the database failed before they could start
        self.renewed_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return bool(self.unstarted) or any(lane.in_flight for lane in self.lanes)

    def run(self) -> None:
        try:
            while self._step():
                pass
        finally:
            for lane in self.lanes:
                lane.close()

    def _step(self) -> bool:
        """Record what has finished and start what is due. Return whether there is more to do."""
        _wake.clear()
        try:
            self._record_finished()
            self._maintain_leases()
            more_due = [self._start_batch(lane) for lane in self.lanes if not stopping.is_set()]
        except leases.DATABASE_UNAVAILABLE as error:
            logger.warning("The database is unavailable (%s).", type(error).__name__)
            connection.close()
            time.sleep(DATABASE_PAUSE_SECONDS)
            return self.busy and not stopping.is_set()
        if self.busy and not any(more_due):
            _wake.wait(POLL_SECONDS)
        return self.busy or any(more_due)

    def _record_finished(self) -> None:
        """A result is kept until it is written, so a restart of the database repeats no message."""
        for lane in self.lanes:
            if finished := lane.finished():
                leases.record([future.result() for future in finished])
                lane.forget(finished)

    def _maintain_leases(self) -> None:
        if self.unstarted:
            leases.release(self.unstarted)
            self.unstarted = []
        if time.monotonic() - self.renewed_at > settings.PLANNER_LEASE_SECONDS / 3:
            leases.renew([message for lane in self.lanes for message in lane.in_flight.values()])
            self.renewed_at = time.monotonic()

    def _start_batch(self, lane: Lane) -> bool:
        """Claim, check and start the most urgent due messages. Return whether more may be due."""
        if not (limit := min(lane.free_senders, BATCH_SIZE)):
            return False
        claimed = self.unstarted = leases.claim(lane.channel, limit=limit, lane=lane)
        passed = leases.run_checks(claimed)
        mail.find_letterheads(passed)
        for message in passed:
            mail.find_attachment(message)
        for message in passed:  # only now, as a failure of the database releases all that were claimed
            lane.start(message)
        self.unstarted = []
        return bool(claimed)
