"""The limits on webhooks in flight, with senders that hang."""

import threading

import pytest

from benchmarks.loopback import wait_until
from notifications.delivery import dispatcher, lanes
from notifications.delivery.outcomes import DeliveryOutcome
from notifications.models.messages import Endpoint, Message

HANGING = "https://hooks.example.com/hang"


@pytest.fixture
def answers():
    """Each release lets one receiver answer."""
    return threading.Semaphore(0)


@pytest.fixture
def lane(answers):
    def send(message):
        answers.acquire()
        return DeliveryOutcome("Sent", delivered=True)

    lane = lanes.Lane("webhook", send, dispatcher.WEBHOOK_SENDERS, threading.Event())
    yield lane
    answers.release(1_000)
    lane.close()


def to(url):
    endpoint = Endpoint(url=url)
    return Message(endpoint=endpoint, recipient=endpoint.host)


def start_what_fits(lane, messages):
    due = {number: (each.recipient, each.endpoint.url) for number, each in enumerate(messages)}
    fitting = [messages[number] for number in lane.with_room(due)]
    for message in fitting:
        lane.start(message)
    return fitting


def test_an_address_that_hangs_leaves_senders_for_the_others_on_its_host(lane):
    neighbour = to("https://hooks.example.com/well")
    started = start_what_fits(lane, [*(to(HANGING) for _ in range(300)), neighbour])
    assert started[lanes.MAX_PER_ADDRESS :] == [neighbour]
    assert lane.full_destinations() == {HANGING}


def test_a_host_that_hangs_leaves_senders_for_other_hosts(lane):
    other = to("https://well.example.com/")
    started = start_what_fits(lane, [*(to(f"https://hooks.example.com/{n}") for n in range(500)), other])
    assert started[lanes.MAX_PER_HOST :] == [other]
    assert lane.full_destinations() == {"hooks.example.com"}


def test_each_answer_makes_room_for_one_more_message(lane, answers):
    start_what_fits(lane, [to(HANGING) for _ in range(100)])
    answers.release()
    lane.forget(wait_until(lane.finished))
    assert lane.full_destinations() == set()
    assert len(start_what_fits(lane, [to(HANGING) for _ in range(100)])) == 1
