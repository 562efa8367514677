from celery import shared_task

from inventory import holds


@shared_task
def expire_holds() -> None:
    holds.expire_holds()
