"""The emails and webhooks that an alert's owner gets."""

from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.utils.translation import gettext

from inventory.common.formatting import long_moment
from inventory.common.language import in_english, in_its_language, number
from notifications.alerts.vacancies import Vacancy
from notifications.links import absolute
from notifications.models.alerts import Alert
from notifications.models.messages import Endpoint, Message
from notifications.outbox import always_true, draft_email, draft_webhook

CONFIRM = "alert.confirm"
AVAILABLE = "alert.available"  # checked in `checks.py`
LAPSED = "alert.lapsed"
TEMPLATES = {
    CONFIRM: "notifications/email/alert_confirm.txt",
    AVAILABLE: "notifications/email/alert_available.txt",
    LAPSED: "notifications/email/alert_lapsed.txt",
}
RECENT = timedelta(minutes=1)
Channel = Message.Channel

# `lifecycle.py` withdraws these when the alert changes.
always_true(CONFIRM, LAPSED)


def key_of(alert: Alert, channel: str) -> str:
    """The key of an alert's message. It stays the same until the alert is reactivated."""
    return f"alert:{alert.public_id}:{alert.arming}:{channel}"


@in_its_language
def confirmation(alert: Alert) -> Message:
    """The confirmation email. Anybody can cause it, so it repeats nothing that they typed."""
    subject = gettext("Confirm your alert for %(alert)s") % {"alert": alert}
    return _email(alert, CONFIRM, "confirm", subject, confirm_url=absolute(alert.link("confirm")))


@in_its_language
def lapse_notice(alert: Alert) -> Message:
    subject = gettext("Your alert for %(alert)s has lapsed") % {"alert": alert}
    return _email(alert, LAPSED, "lapsed", subject, days=settings.PLANNER_ALERT_LIFETIME.days)


@in_its_language
def available_notice(alert: Alert, vacancy: Vacancy, channel: str) -> Message:
    """The email or the webhook that says that an alert's GPUs are free."""
    if channel == Channel.WEBHOOK and alert.endpoint:
        return _available_webhook(alert, vacancy, alert.endpoint)
    subject, url = _available_subject(vacancy), absolute(vacancy.url)
    email = _email(alert, AVAILABLE, Channel.EMAIL, subject, vacancy=vacancy, url=url)
    email.payload = {"data": vacancy.figures}  # never sent: `is_up_to_date` reads it
    return email


@in_its_language
def unwritten_notice(alert: Alert, vacancy: Vacancy, channel: str) -> Message:
    """As `available_notice`, but an email has only a subject. Its check writes the rest before sending."""
    if channel == Channel.WEBHOOK:
        return available_notice(alert, vacancy, channel)
    email = Message(kind=AVAILABLE, about=alert, key=key_of(alert, channel), channel=channel)
    email.recipient, email.subject = alert.email, _available_subject(vacancy)
    return _with_stable_id(email)


def is_up_to_date(notice: Message, vacancy: Vacancy) -> bool:
    """Whether a notice already has this vacancy's figures, as of a moment that is recent enough."""
    stated = (notice.payload or {}).get("data", {})
    if any(stated.get(name) != value for name, value in vacancy.figures.items() if name != "as_of"):
        return False
    return vacancy.as_of - datetime.fromisoformat(stated["as_of"]) < RECENT


def _available_subject(vacancy: Vacancy) -> str:
    values = {"count": number(vacancy.count), "gpu": vacancy.gpu, "region": vacancy.region}
    return gettext("Available now: %(count)s × %(gpu)s in %(region)s") % values


def _email(alert: Alert, kind: str, key_suffix: str, subject: str, **context: Any) -> Message:
    urls = alert.email_urls()
    email = draft_email(
        kind=kind,
        about=alert,
        key=key_of(alert, key_suffix),
        to=alert.email,
        subject=subject,
        template=TEMPLATES[kind],
        context={"alert": alert, **urls, **context},
        unsubscribe_url=urls["unsubscribe_url"],
    )
    return _with_stable_id(email)


@in_english
def _available_webhook(alert: Alert, vacancy: Vacancy, endpoint: Endpoint) -> Message:
    moment = long_moment(vacancy.as_of)
    webhook = draft_webhook(
        kind=AVAILABLE,
        about=alert,
        key=key_of(alert, Channel.WEBHOOK),
        endpoint=endpoint,
        event="capacity.available",
        data={
            "alert_id": alert.public_id,
            "requested_count": alert.count,
            "min_count": alert.min_count,
            "held": False,
            **vacancy.figures,
        },
        text=f"{vacancy}, as of {moment}. Nothing is held for you. {absolute(vacancy.url)}",
    )
    return _with_stable_id(webhook)


def _with_stable_id(draft: Message) -> Message:
    """Derive the id from the key, so that it is the same even if a withdrawn message was pruned."""
    draft.uid = f"msg_{sha256(draft.key.encode()).hexdigest()[:28]}"
    return draft
