"""Whether an alert's message is still true, asked before each attempt to send it."""

from collections.abc import Sequence

from notifications.alerts.locks import lock_alerts
from notifications.alerts.messages import AVAILABLE, Channel, news, news_key, tells_of
from notifications.alerts.offers import Offer, offers_for
from notifications.models.alerts import OPEN, Alert
from notifications.models.messages import Message
from notifications.outbox import still_true_in_bulk

WAITS = {Channel.EMAIL: "email_waits", Channel.WEBHOOK: "webhook_waits"}


@still_true_in_bulk(AVAILABLE)
def capacity_is_still_free(messages: Sequence[Message]) -> list[Message]:
    """Bring true messages up to date. The channel of a false one waits for the next time."""
    alerts = current_alerts(messages)
    offers = offers_for(alerts.values())
    if any(alert not in offers for alert in alerts.values()):
        # Look again under the lock: a report that is committing now would find the channel not yet waiting.
        lock_alerts(*Alert.Kind.values)
        alerts = current_alerts(messages)
        offers = offers_for(alerts.values())
        _wait_again([message for message, alert in alerts.items() if alert not in offers])
    return [_refreshed(message, alert, offers[alert]) for message, alert in alerts.items() if alert in offers]


def current_alerts(messages: Sequence[Message]) -> dict[Message, Alert]:
    """Each message's alert, unless that was since cancelled, changed or armed again."""
    found = (
        Alert.objects.filter(status__in=OPEN).with_wish().in_bulk({message.object_id for message in messages})
    )
    pairs = ((message, found.get(message.object_id)) for message in messages)
    return {
        message: alert
        for message, alert in pairs
        if alert and message.key == news_key(alert, message.channel)
    }


def _refreshed(message: Message, alert: Alert, offer: Offer) -> Message:
    if not tells_of(message, offer):
        message.take_content(news(alert, offer, message.channel))
    return message


def _wait_again(messages: list[Message]) -> None:
    # A message that arrived once and is only being resent has had its one firing.
    unsent = Message.objects.filter(pk__in=[message.pk for message in messages]).exclude(
        attempts__delivered=True
    )
    for channel, field in WAITS.items():
        alerts = Alert.objects.filter(
            pk__in=list(unsent.filter(channel=channel).values_list("object_id", flat=True))
        )
        alerts.exclude(status=Alert.Status.LAPSED).update(status=Alert.Status.WAITING, **{field: True})
