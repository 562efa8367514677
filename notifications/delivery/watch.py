"""A worker's own clock. It shows that the worker lives, and keeps messages leaving without a broker."""

import logging
import threading
from collections.abc import Callable

from django.db import close_old_connections

from notifications import health
from notifications.delivery.dispatcher import dispatch, stopping

logger = logging.getLogger(__name__)

PERIOD_SECONDS = 3


def start() -> None:
    # Two threads, because a long dispatch must not silence the heartbeat. The worker waits for both to end.
    for chore in (dispatch, lambda: health.note_alive(health.WORKER)):
        threading.Thread(target=_repeat, args=[chore], name="watch").start()


def _repeat(chore: Callable[[], None]) -> None:
    while True:
        try:
            chore()
        except Exception:
            logger.exception("A periodic chore of the worker failed.")
        close_old_connections()
        if stopping.wait(PERIOD_SECONDS) or not threading.main_thread().is_alive():
            return
