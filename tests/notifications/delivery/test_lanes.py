"""Senders that hang, on a machine so slow that each counts as slow before the next has started."""

import threading
from dataclasses import replace

import pytest

from notifications.delivery import dispatcher, lanes
from notifications.delivery.outcomes import Outcome
from notifications.models.messages import Endpoint, Message


@pytest.fixture
def lane(monkeypatch):
    monkeypatch.setattr(lanes, "PATIENCE_SECONDS", -1)
    monkeypatch.setattr(lanes, "FRESH_SECONDS", 3_600)
    over = threading.Event()
    hanging = replace(dispatcher.WEBHOOKS, send=lambda message: Outcome(str(over.wait())))
    lane = lanes.Lane(hanging, threading.Event())
    yield lane
    over.set()
    lane.close()


def to(url):
    endpoint = Endpoint(url=url)
    return Message(endpoint=endpoint, recipient=endpoint.host)


def test_an_address_that_hangs_leaves_senders_for_the_others_on_its_host(lane):
    neighbour = to("https://hooks.example.com/well")
    lane.add([*(to("https://hooks.example.com/hang") for _ in range(300)), neighbour])
    assert lane.crowded == {"https://hooks.example.com/hang"}
    assert (len(lane.in_hand()), lane.in_hand()[-1]) == (lanes.MOST_PER_ADDRESS + 1, neighbour)


def test_a_host_that_hangs_leaves_senders_for_other_hosts(lane):
    other = to("https://well.example.com/")
    lane.add([*(to(f"https://hooks.example.com/{number}") for number in range(500)), other])
    assert lane.crowded == {"hooks.example.com"}
    assert (len(lane.in_hand()), lane.in_hand()[-1]) == (lanes.MOST_PER_HOST + 1, other)
