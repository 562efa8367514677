"""What an alert's owner is told."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils.translation import gettext

from notifications.alerts.offers import Offer
from notifications.links import absolute
from notifications.models.alerts import Alert
from notifications.models.messages import Endpoint, Message
from notifications.outbox import draft_email, draft_webhook

CONFIRM = "alert.confirm"
AVAILABLE = "alert.available"
LAPSED = "alert.lapsed"
RECENT = timedelta(minutes=1)
Channel = Message.Channel


def news_key(alert: Alert, channel: str) -> str:
    """One key, and so one id, for each arming and channel, however often the message is withdrawn."""
    return f"alert:{alert.public_id}:{alert.arming}:{channel}"


def news(alert: Alert, offer: Offer, channel: str) -> Message:
    if channel == Channel.WEBHOOK and alert.endpoint:
        return _webhook_news(alert, alert.endpoint, offer)
    url = absolute(offer.url)
    email = _email(
        alert,
        kind=AVAILABLE,
        key=news_key(alert, channel),
        subject=gettext("Available now: %(count)s × %(gpu)s in %(region)s")
        % {"count": f"{offer.count:,}", "gpu": offer.gpu, "region": offer.region},
        template="available",
        offer=offer,
        url=url,
        links=[url],
        alert_url=absolute(alert.link("alert")),
    )
    email.payload = {"data": offer.as_json()}
    return email


def tells_of(message: Message, offer: Offer) -> bool:
    """Whether news already has this offer's figures, as of a moment that is recent enough."""
    told, figures = (message.payload or {}).get("data", {}), offer.as_json()
    if any(told.get(name) != value for name, value in figures.items() if name != "as_of"):
        return False
    return offer.as_of - datetime.fromisoformat(told["as_of"]) < RECENT


def _webhook_news(alert: Alert, endpoint: Endpoint, offer: Offer) -> Message:
    data = {
        "alert_id": str(alert.public_id),
        "requested_count": alert.count,
        "held": False,
        **offer.as_json(),
    }
    return draft_webhook(
        kind=AVAILABLE,
        key=news_key(alert, Channel.WEBHOOK),
        about=alert,
        endpoint=endpoint,
        event="capacity.available",
        data=data,
        text=f"{offer}, as of {offer.as_of:%H:%M} UTC. Nothing is held for you. {absolute(offer.url)}",
    )


def confirmation(alert: Alert) -> Message:
    """Anybody can cause this email, so it repeats nothing that they typed."""
    return _email(
        alert,
        kind=CONFIRM,
        subject=gettext("Confirm your alert for %(alert)s") % {"alert": alert},
        template="confirm",
        confirm_url=absolute(alert.link("confirm")),
    )


def lapse_notice(alert: Alert) -> Message:
    return _email(
        alert,
        kind=LAPSED,
        key=f"alert:{alert.public_id}:{alert.arming}:lapsed",
        subject=gettext("Your alert for %(alert)s has lapsed") % {"alert": alert},
        template="lapsed",
        alert_url=absolute(alert.link("alert")),
        days=settings.PLANNER_ALERT_LIFETIME.days,
    )


def _email(
    alert: Alert, *, kind: str, subject: str, template: str, key: str | None = None, **context: Any
) -> Message:
    unsubscribe_url = absolute(alert.link("unsubscribe"))
    context |= {
        "alert": alert,
        "alerts_url": absolute(alert.link("alerts")),
        "unsubscribe_url": unsubscribe_url,
    }
    return draft_email(
        kind=kind,
        key=key,
        about=alert,
        to=alert.email,
        subject=subject,
        template=f"notifications/email/alert_{template}.txt",
        context=context,
        unsubscribe_url=unsubscribe_url,
    )
