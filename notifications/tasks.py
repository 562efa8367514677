from typing import Any

from celery import shared_task, signals

from notifications import health, matching, outbox
from notifications.delivery import dispatcher, watch


@shared_task
def deliver() -> None:
    dispatcher.dispatch()


@shared_task
def sweep_outbox() -> None:
    health.note_alive(health.BEAT)
    dispatcher.dispatch()


@shared_task
def sweep_alerts() -> None:
    matching.sweep()


@shared_task
def prune_messages() -> None:
    outbox.prune()


@signals.worker_init.connect
def start_watch(**_: Any) -> None:
    watch.start()


@signals.worker_shutting_down.connect
def stop_claiming(**_: Any) -> None:
    dispatcher.stopping.set()
