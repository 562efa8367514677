"""The dispatcher's queries: claim, check, renew and record. A lease keeps other workers off a message."""

import logging
import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from notifications.delivery.lanes import Lane
from notifications.delivery.outcomes import (
    MAX_ACCOUNT_FAILURES,
    DeliveryAttempt,
    DeliveryOutcome,
    internal_error,
    retry_delay,
)
from notifications.failing import LASTING_FAILURES, report_failure
from notifications.models.messages import Attempt, Endpoint, Message
from notifications.outbox import CHECKS, withdraw_all

logger = logging.getLogger(__name__)

Status = Message.Status
UNLEASED = {"lease": None, "leased_until": None}
MAX_RESULT_CHARACTERS = 300
DATABASE_UNAVAILABLE = (OperationalError, InterfaceError)
MISSING_CHECK_DELAY = timedelta(minutes=1)
ORDER = ("priority", "due_at", "pk")
# While the mail account has taken nothing for the first of these, it is probed as often as the second.
ACCOUNT_DOWN_AFTER, PROBE_EVERY = timedelta(seconds=90), timedelta(seconds=20)


def claim(channel: str, *, limit: int, lane: Lane | None = None) -> list[Message]:
    """Lease the most urgent due messages, except those whose host or address has no room in the lane."""
    now = timezone.now()
    due = Message.objects.filter(status=Status.PENDING, channel=channel, due_at__lte=now)
    due = due.filter(Q(leased_until=None) | Q(leased_until__lte=now))
    if full := lane and lane.full_destinations():
        due = due.exclude(recipient__in=full).exclude(endpoint__url__in=full)
    if not due.exists():  # so that an idle worker never takes SQLite's write lock
        return []
    lease = uuid.uuid4()
    with transaction.atomic():
        first = due.select_for_update(skip_locked=True, of=["self"]).order_by(*ORDER)
        rows = first.values_list("pk", "recipient", "endpoint__url")[:limit]
        destinations = {pk: (recipient, address) for pk, recipient, address in rows}
        claimed = Message.objects.filter(pk__in=lane.with_room(destinations) if lane else destinations)
        claimed.update(lease=lease, leased_until=_lease_end())
        return list(claimed.order_by(*ORDER).select_related("endpoint"))


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PLANNER_LEASE_SECONDS)


def _held(messages: Collection[Message]) -> QuerySet[Message]:
    """The messages whose lease is still ours. It can run out, and queueing or resending again ends it."""
    ids, leases = [message.pk for message in messages], {message.lease for message in messages}
    return Message.objects.filter(pk__in=ids, lease__in=leases)


def renew(messages: Collection[Message]) -> None:
    _held(messages).update(leased_until=_lease_end())


def release(messages: Collection[Message]) -> None:
    _held(messages).update(**UNLEASED)


def run_checks(messages: Sequence[Message]) -> list[Message]:
    """Run the "still true?" checks: withdraw what no longer holds, and return the rest in order.

    A kind that was never declared has no check. Another program may queue such messages, and they are sent.
    """
    by_kind, passed = defaultdict(list), []
    for message in messages:
        if message.kind in CHECKS:
            by_kind[message.kind].append(message)
        elif message.needs_check:
            _postpone_unchecked(message)
        else:
            passed.append(message)
    for same_kind in by_kind.values():
        passed += _check_isolating_errors(same_kind)
    passed_ids = {message.pk for message in passed}
    return [message for message in messages if message.pk in passed_ids]


def _postpone_unchecked(message: Message) -> None:
    """Leave a message pending, for as long as it takes, until a worker that has its check claims it."""
    logger.warning("Message %s waits: this worker has no check for the kind %s.", message.uid, message.kind)
    _held([message]).update(
        due_at=timezone.now() + MISSING_CHECK_DELAY,
        failures=max(message.failures, 1),  # so that it counts as retrying, and staff can resend it
        last_result=f"Not sent yet: this worker has not loaded the check for “{message.kind}” messages.",
        **UNLEASED,
    )


def _check_isolating_errors(messages: list[Message]) -> list[Message]:
    """Check messages of one kind. If the check raises, only the message that caused it fails."""
    try:
        return _check(messages)
    except DATABASE_UNAVAILABLE:
        raise
    except Exception as error:
        if len(messages) > 1:
            return [passed for message in messages for passed in _check_isolating_errors([message])]
        logger.exception("The check of message %s failed.", messages[0].uid)
        record([DeliveryAttempt(messages[0], internal_error(error), timezone.now())])
        return []


@transaction.atomic
def _check(messages: list[Message]) -> list[Message]:
    before = {message.pk: message.content() for message in messages}
    passed = list(CHECKS[messages[0].kind](messages))
    passed_ids = {message.pk for message in passed}
    if untrue := [message for message in messages if message.pk not in passed_ids]:
        withdraw_all(_held(untrue))
        release(untrue)
    for message in passed:
        if message.content() != before[message.pk]:
            _held([message]).update(**message.content())
    return passed


@transaction.atomic
def record(attempts: Sequence[DeliveryAttempt]) -> None:
    """Save each attempt, and update the status of each message whose lease is still ours."""
    rows = Message.objects.filter(pk__in=[attempt.message.pk for attempt in attempts])
    locked = rows.select_for_update().order_by("pk").values_list("pk", "lease", "status")
    states = {pk: (lease, status) for pk, lease, status in locked}
    attempts = [attempt for attempt in attempts if attempt.message.pk in states]
    Attempt.objects.bulk_create([_attempt_row(attempt) for attempt in attempts])
    delivered = defaultdict(list)
    for attempt in attempts:
        lease, status = states[attempt.message.pk]
        if attempt.outcome.gone and (endpoint := attempt.message.endpoint):
            Endpoint.objects.filter(pk=endpoint.pk, url=endpoint.url).update(gone_at=timezone.now())
        if lease != attempt.message.lease:
            continue
        if attempt.outcome.delivered:  # even if it was withdrawn on its way: it did arrive
            delivered[attempt.outcome.result].append(attempt.message.pk)
        elif status == Status.PENDING:
            _retry_or_fail(attempt.message, attempt.outcome)
        else:
            release([attempt.message])
    for result, ids in delivered.items():
        sent = Message.objects.filter(pk__in=ids)
        sent.update(status=Status.SENT, finished_at=timezone.now(), last_result=result, **UNLEASED)
    _end_reported_failures(attempts)
    if any(attempt.outcome.account_fault and attempt.message.awaits_account for attempt in attempts):
        _spare_mail_server()


def _end_reported_failures(attempts: Sequence[DeliveryAttempt]) -> None:
    working = [attempt.message.endpoint for attempt in attempts if attempt.outcome.delivered]
    reported = [endpoint.pk for endpoint in working if endpoint and endpoint.failure_reported_at]
    Endpoint.objects.filter(pk__in=reported).update(failure_reported_at=None)


def _spare_mail_server() -> None:
    """While it takes no email at all, put off those that wait for it, so that only a few probe it at a time.

    If it takes some, the refusal concerns one email after all, and must not hold up the others.
    """
    now = timezone.now()
    recent = Attempt.objects.filter(at__gt=now - ACCOUNT_DOWN_AFTER, message__channel=Message.Channel.EMAIL)
    if not recent.filter(delivered=True).exists():
        soon = Message.objects.awaiting_account().filter(due_at__lt=now + PROBE_EVERY)
        unlocked = soon.select_for_update(skip_locked=True).values("pk")
        Message.objects.filter(pk__in=unlocked).update(due_at=now + PROBE_EVERY)


def _attempt_row(attempt: DeliveryAttempt) -> Attempt:
    return Attempt(
        message_id=attempt.message.pk,
        at=attempt.at,
        duration_ms=attempt.duration_ms,
        delivered=attempt.outcome.delivered,
        status_code=attempt.outcome.status_code,
        result=attempt.outcome.result[:MAX_RESULT_CHARACTERS],
    )


def _retry_or_fail(message: Message, outcome: DeliveryOutcome) -> None:
    now, failures = timezone.now(), message.failures + 1
    if outcome.account_fault:
        failures = min(failures, MAX_ACCOUNT_FAILURES)
    delay = retry_delay(outcome, failures=failures)
    changes = {"due_at": now + delay} if delay else {"status": Status.FAILED, "finished_at": now}
    Message.objects.filter(pk=message.pk).update(
        failures=failures,
        last_result=outcome.result[:MAX_RESULT_CHARACTERS],
        awaits_account=outcome.account_fault,
        **changes,
        **UNLEASED,
    )
    if message.endpoint and (outcome.permanent or failures >= LASTING_FAILURES):
        report_failure(message.endpoint, message)
