from celery import shared_task

from planner.sales.quotes import warn_of_expiry


@shared_task
def sweep_quotes() -> None:
    warn_of_expiry()
