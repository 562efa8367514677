"""Telling the owner of a webhook address, once, that it keeps failing."""

from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext

from inventory.common.admin import admin_url
from inventory.common.language import in_its_language
from notifications.links import absolute
from notifications.models.alerts import OPEN, Alert
from notifications.models.messages import Attempt, Endpoint, Message, Subscription
from notifications.outbox import draft_email, queue, still_true

KIND = "webhook.failing"
# By the schedule of retries, about an hour after the first.
LASTING_FAILURES = 10


def report_failure(endpoint: Endpoint, message: Message) -> None:
    """Email the owner that a message keeps failing, unless they know, or a later one has arrived."""
    attempts = Attempt.objects.filter(message__endpoint=endpoint, at__gt=message.created_at)
    unreported = Endpoint.objects.filter(pk=endpoint.pk, url=endpoint.url, failure_reported_at=None)
    if not unreported.exists() or attempts.exclude(message=message).filter(delivered=True).exists():
        return
    if unreported.update(failure_reported_at=timezone.now()) and (notice := _notice(endpoint.pk)):
        queue([notice])


@still_true(KIND)
def is_still_failing(message: Message) -> bool:
    """Write the notice again, with today's links and cause."""
    if notice := _notice(getattr(message.about, "endpoint_id", None) or 0):
        message.take_content(notice)
    return notice is not None


def _notice(endpoint_id: int) -> Message | None:
    """The email to the owner, if the address still fails and is still in use."""
    endpoint = Endpoint.objects.filter(pk=endpoint_id).exclude(failure_reported_at=None).first()
    if endpoint is None:
        return None
    attempt = Attempt.objects.filter(message__endpoint=endpoint).first()
    context = {"endpoint": endpoint, "attempt": attempt}
    if alert := Alert.objects.filter(endpoint=endpoint, status__in=OPEN).first():
        return _notice_for_alert(alert, context)
    if subscription := Subscription.objects.filter(endpoint=endpoint, active=True).first():
        return draft_email(
            kind=KIND,
            about=subscription,
            to=settings.PLANNER_SALES_EMAIL,
            subject=f"Events are not reaching {subscription}",
            template="notifications/email/subscription_failing.txt",
            context=context | {"subscription": subscription, "url": absolute(admin_url(subscription))},
        )
    return None


@in_its_language
def _notice_for_alert(alert: Alert, context: dict[str, Any]) -> Message:
    urls = alert.email_urls()
    return draft_email(
        kind=KIND,
        about=alert,
        to=alert.email,
        subject=gettext("The webhook of your alert for %(alert)s is failing") % {"alert": alert},
        template="notifications/email/alert_webhook_failing.txt",
        context=context | urls | {"alert": alert},
        unsubscribe_url=urls["unsubscribe_url"],
    )
