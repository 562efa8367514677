import threading

import pytest
from django.db import OperationalError
from django.utils import timezone

from benchmarks.loopback import wait_until
from notifications.delivery import dispatcher, lanes, leases, mail
from notifications.delivery.outcomes import RETRY_SECONDS, DeliveryAttempt, DeliveryOutcome
from notifications.models.messages import Message
from notifications.outbox import CHECKS, always_true, still_true, still_true_in_bulk, withdraw
from tests.inventory.factories import gpu
from tests.notifications.delivery.messages import a_webhook, an_email, fresh, make_due, webhooks

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("still_clock")]


def claim():
    return leases.claim("email", limit=10)


def record(message, *, delivered):
    leases.record([DeliveryAttempt(message, DeliveryOutcome("Result", delivered=delivered), timezone.now())])


def test_the_check_runs_before_each_attempt(receiver, drain):
    answers = [True, False]
    still_true("sample")(lambda message: answers.pop(0))
    receiver.answer(500)
    message = a_webhook(receiver.url())
    drain()
    make_due()
    drain()
    assert (fresh(message).status, len(receiver.requests)) == ("withdrawn", 1)


def test_content_that_a_check_refreshes_is_sent_and_kept(receiver, drain):
    @still_true("sample")
    def refresh(message):
        message.take_content(Message(payload={"data": {"count": 16}}))
        return True

    message = a_webhook(receiver.url())
    drain()
    assert receiver.requests[0].json["data"] == fresh(message).payload["data"] == {"count": 16}


def test_a_message_that_breaks_its_check_fails_alone(drain, mailoutbox):
    still_true_in_bulk("sample")(lambda messages: [message for message in messages if int(message.text)])
    broken, _ = an_email("not a number"), an_email("1")
    drain()
    assert [email.body for email in mailoutbox] == ["1\n"]
    assert (fresh(broken).status, fresh(broken).failures) == ("pending", 1)


def test_a_message_whose_check_is_not_loaded_waits_for_a_worker_that_has_it(drain, mailoutbox, still_clock):
    always_true("sample")
    message = an_email()
    del CHECKS["sample"]
    for _ in range(len(RETRY_SECONDS) + 2):
        drain()
        assert (fresh(message).status, mailoutbox) == ("pending", [])
        assert fresh(message).due_at > timezone.now()
        still_clock.shift(leases.MISSING_CHECK_DELAY)
    assert "has not loaded the check for “sample”" in fresh(message).last_result
    always_true("sample")
    drain()
    assert (fresh(message).status, len(mailoutbox)) == ("sent", 1)


def test_a_kind_that_was_never_declared_is_sent_without_a_check(drain, mailoutbox):
    message = an_email(kind="crm.welcome")
    drain()
    assert (fresh(message).status, len(mailoutbox)) == ("sent", 1)


def test_a_lease_keeps_others_off_until_it_runs_out(still_clock, settings):
    message = an_email()
    [first] = claim()
    assert claim() == []
    still_clock.shift(settings.PLANNER_LEASE_SECONDS + 1)
    [second] = claim()
    record(first, delivered=False)
    assert (fresh(message).lease, fresh(message).failures) == (second.lease, 0)


@pytest.mark.parametrize(("delivered", "status"), [(True, "sent"), (False, "withdrawn")])
def test_a_message_withdrawn_on_its_way_shows_what_really_happened(delivered, status):
    message = an_email(about=gpu())
    [claimed] = claim()
    withdraw(about=gpu())
    record(claimed, delivered=delivered)
    assert fresh(message).status == status


def test_a_message_revived_on_its_way_still_sends_its_new_content(drain, mailoutbox):
    an_email("Old", key="once", about=gpu())
    [claimed] = claim()
    withdraw(about=gpu())
    an_email("New", key="once", about=gpu())
    record(claimed, delivered=True)
    drain()
    assert [email.body for email in mailoutbox] == ["New\n"]


def test_a_message_erased_on_its_way_leaves_nothing_behind():
    an_email()
    [claimed] = claim()
    Message.objects.all().delete()
    record(claimed, delivered=True)
    assert not claimed.attempts.exists()


@pytest.mark.slow
@pytest.mark.parametrize("step", ["run_checks", "record"])
def test_a_message_is_sent_once_despite_an_outage_of_the_database(
    transactional_db, drain, mailoutbox, monkeypatch, step
):
    real = getattr(leases, step)

    def fail_once(batch):
        if not batch:
            return real(batch)
        monkeypatch.setattr(leases, step, real)
        raise OperationalError

    monkeypatch.setattr(leases, step, fail_once)
    message = an_email()
    drain()
    assert (fresh(message).status, len(mailoutbox)) == ("sent", 1)


def test_a_send_that_outlasts_its_lease_is_not_made_twice(
    receiver, drain, settings, still_clock, monkeypatch
):
    settings.PLANNER_LEASE_SECONDS = 0.3
    renew, renewals = leases.renew, []

    def renew_then_use_up_most_of_the_lease(messages):
        renew(messages)
        still_clock.shift(0.2)
        renewals.append(messages)
        if len(renewals) == 4:
            receiver.release()

    monkeypatch.setattr(leases, "renew", renew_then_use_up_most_of_the_lease)
    a_webhook(receiver.url("/hang"))
    drain()
    assert len(renewals) >= 4
    assert len(receiver.requests) == 1


def test_a_receiver_that_hangs_holds_up_no_other_address_and_no_email(receiver, drain, mailoutbox):
    webhooks(receiver.url("/hang"), 300)
    a_webhook(receiver.url("/well"))
    an_email()
    hanging = []

    def release_once_the_others_are_through():
        try:
            wait_until(lambda: mailoutbox and any(request.path == "/well" for request in receiver.requests))
            hanging.append(len(receiver.requests) - 1)
        finally:
            receiver.release()

    threading.Thread(target=release_once_the_others_are_through).start()
    drain()
    assert hanging[0] <= lanes.MAX_PER_ADDRESS
    assert (
        len({request.headers["webhook-id"] for request in receiver.requests}) == len(receiver.requests) == 301
    )


def test_a_backlog_of_untrue_webhooks_for_one_address_does_not_end_the_dispatch(receiver, drain):
    still_true("outdated")(lambda message: False)
    webhooks(receiver.url("/outdated"), dispatcher.BATCH_SIZE + 1, kind="outdated")
    behind = a_webhook(receiver.url("/well"))
    drain()
    assert (fresh(behind).status, len(receiver.requests)) == ("sent", 1)
    assert not Message.objects.filter(status="pending").exists()


def test_a_message_is_checked_only_when_a_sender_is_free_for_it(drain, mailoutbox, monkeypatch):
    monkeypatch.setattr(dispatcher, "EMAIL_SENDERS", 1)
    still_true("sample")(lambda message: not mailoutbox)
    first, second = an_email(), an_email()
    drain()
    assert (fresh(first).status, fresh(second).status) == ("sent", "withdrawn")


def test_a_sender_that_raises_fails_only_its_own_attempt(drain, monkeypatch):
    monkeypatch.setattr(
        mail, "send", lambda message: DeliveryOutcome("Sent", delivered=bool(int(message.text)))
    )
    broken, well = an_email("not a number"), an_email("1")
    drain()
    assert (fresh(broken).status, fresh(broken).failures, fresh(well).status) == ("pending", 1, "sent")


def test_a_hundred_messages_are_claimed_and_recorded_in_a_few_queries(django_assert_max_num_queries):
    webhooks("https://hooks.example.com/", 100)
    with django_assert_max_num_queries(15):
        claimed = leases.run_checks(leases.claim("webhook", limit=100))
        leases.record(
            [
                DeliveryAttempt(message, DeliveryOutcome("HTTP 200", delivered=True), timezone.now())
                for message in claimed
            ]
        )
    assert Message.objects.filter(status="sent").count() == 100
