from celery import shared_task

from bookings import feeds


@shared_task
def refresh_feeds() -> None:
    """One task for each feed that is due, so that a slow calendar holds up no other."""
    for feed_id in feeds.claim_due_feeds():
        refresh_feed.delay(feed_id)


@shared_task
def refresh_feed(feed_id: int) -> None:
    feeds.refresh_feed(feed_id)
