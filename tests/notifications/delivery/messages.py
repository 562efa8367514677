"""Queueing a message in one line."""

from django.utils import timezone

from notifications.models.messages import Endpoint, Message
from notifications.outbox import draft_webhook, queue, queue_email, queue_webhook

TEMPLATE = "sample.txt"


def an_email(body="Hello.", **details):
    usual = {"kind": "sample", "to": "ada@example.com", "subject": "Sample", "context": {"body": body}}
    return queue_email(template=TEMPLATE, **usual | details)


def _usual_webhook(url):
    endpoint = Endpoint.objects.create(url=url)
    return {
        "kind": "sample",
        "endpoint": endpoint,
        "event": "sample.sent",
        "data": {"count": 8},
        "text": "Hello.",
    }


def a_webhook(url="https://hooks.example.com/in", **details):
    return queue_webhook(**_usual_webhook(url) | details)


def webhooks(url, count, **details):
    usual = _usual_webhook(url) | details
    queue(draft_webhook(**usual) for _ in range(count))


def make_due():
    Message.objects.filter(status="pending").update(due_at=timezone.now())


def fresh(message):
    return Message.objects.get(pk=message.pk)
