from datetime import timedelta

import pytest
import time_machine

from inventory.holds import place_hold
from inventory.snapshot import snapshot
from inventory.terms import Length, today
from tests.inventory.factories import BlockFactory, HoldFactory

pytestmark = pytest.mark.django_db


def free_today(block):
    return snapshot().timelines[block.pk].free_on(today())


def test_an_unchanged_snapshot_costs_one_query(django_assert_num_queries):
    first = snapshot()
    with django_assert_num_queries(1):
        assert snapshot() is first


def test_a_hold_shows_in_the_next_snapshot():
    block = BlockFactory(count=128)
    assert free_today(block) == 128
    place_hold(block=block, count=8, term=Length(months=1).term_from(today()), actor="test")
    assert free_today(block) == 120


def test_an_expired_hold_is_free_with_no_write():
    hold = HoldFactory(count=64)
    assert free_today(hold.block) == 64
    with time_machine.travel(hold.expires_at + timedelta(seconds=1)):
        assert free_today(hold.block) == 128
