"""A worker's background threads: one records its heartbeat, and one polls the outbox without the broker."""

import gc
import logging
import threading
from collections.abc import Callable
from functools import partial

from celery import bootsteps
from django.db import close_old_connections

from notifications import health
from notifications.delivery.dispatcher import dispatch, stopping

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
HEARTBEAT_SECONDS = 5


class Watch(bootsteps.StartStopStep):
    """The Celery boot step that starts and stops both threads."""

    def start(self, worker: object) -> None:
        gc.freeze()  # as in the web process: no collection need walk the code
        # Two threads, because a long dispatch must not silence the heartbeat. The process waits for both.
        heartbeat = partial(health.record_heartbeat, health.WORKER)
        threading.Thread(target=_repeat, args=[dispatch, POLL_SECONDS], name="outbox").start()
        threading.Thread(target=_repeat, args=[heartbeat, HEARTBEAT_SECONDS], name="heartbeat").start()

    def close(self, worker: object) -> None:
        """Claim no more, and finish what is in flight. Celery calls this first when it is told to stop."""
        stopping.set()


def _repeat(job: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            job()
        except Exception:
            logger.exception("A periodic job of the worker failed.")
        close_old_connections()
        if stopping.wait(seconds) or not threading.main_thread().is_alive():
            return
