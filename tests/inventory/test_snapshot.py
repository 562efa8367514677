import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from threading import Barrier, BrokenBarrierError

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from inventory import versions
from inventory.common.terms import Length, today
from inventory.holds import place_hold, release
from inventory.models import Block, GpuSpelling
from inventory.openings import openings_by_block
from inventory.snapshot import announce_change, cached_on_snapshot, current_snapshot
from tests.inventory.factories import BlockFactory, HoldFactory, RegionFactory, gpu

pytestmark = pytest.mark.django_db


def free_today(block):
    return current_snapshot().timelines[block.pk].free_on(today())


def hold_in(block, count=8, **more):
    return place_hold(
        block=block, count=count, term=Length(months=1).term_from(today()), actor="test", **more
    )


def test_an_unchanged_snapshot_costs_one_query(django_assert_num_queries):
    first = current_snapshot()
    with django_assert_num_queries(1):
        assert current_snapshot() is first


def test_a_hold_shows_in_the_next_snapshot():
    block = BlockFactory(count=128)
    assert free_today(block) == 128
    hold_in(block)
    assert free_today(block) == 120


def test_a_plain_save_shows_in_the_next_snapshot():
    block = BlockFactory()
    for record, name, value, read in [
        (block.gpu, "watts", 1, lambda snapshot: snapshot.gpus["H100"]),
        (block.region, "country", "FI", lambda snapshot: snapshot.regions[0]),
        (block, "count", 8, lambda snapshot: snapshot.blocks[0]),
    ]:
        current_snapshot()
        setattr(record, name, value)
        record.save()
        assert getattr(read(current_snapshot()), name) == value
    GpuSpelling.objects.create(gpu=block.gpu, spelling="big")
    assert current_snapshot().gpu("big") == block.gpu


def test_a_plain_delete_shows_in_the_next_snapshot():
    hold = HoldFactory(count=64)
    spelling = GpuSpelling.objects.create(gpu=gpu(), spelling="big")
    assert free_today(hold.block) == 64
    hold.delete()
    assert free_today(hold.block) == 128
    for record, collection in [(spelling, "spellings"), (hold.block, "blocks"), (RegionFactory(), "regions")]:
        assert getattr(current_snapshot(), collection)
        record.delete()
        assert not getattr(current_snapshot(), collection)
    gpu().delete()
    assert "H100" not in current_snapshot().gpus


def test_saving_an_allocation_rereads_only_its_block_unless_it_moves():
    hold, other = HoldFactory(count=64), BlockFactory()
    home, before = hold.block, current_snapshot()
    hold.count = 32
    hold.save()
    assert free_today(home) == 96
    assert current_snapshot().timelines[other.pk] is before.timelines[other.pk]
    hold.block = other
    hold.save()
    assert (free_today(home), free_today(other)) == (128, 96)


def test_a_bulk_write_shows_once_it_is_announced():
    block = BlockFactory(count=128)
    current_snapshot()
    Block.objects.update(count=8)
    announce_change()
    assert free_today(block) == 8


def test_an_expired_hold_is_free_with_no_write():
    hold = HoldFactory(count=64)
    assert free_today(hold.block) == 64
    with time_machine.travel(hold.expires_at + timedelta(seconds=1)):
        assert free_today(hold.block) == 128


def test_holds_have_only_their_own_blocks_read_again(django_assert_num_queries):
    one, two, untouched = BlockFactory.create_batch(3, count=128)
    released = hold_in(two)
    before = current_snapshot()
    hold_in(one)
    release(allocation=released, actor="test")
    with django_assert_num_queries(2):
        after = current_snapshot()
    assert [free_today(block) for block in (one, two, untouched)] == [120, 128, 128]
    assert after.timelines[untouched.pk] is before.timelines[untouched.pk]
    assert before.timelines[one.pk].free_on(today()) == 128


def test_an_expiry_outlasts_a_write_to_another_block():
    one, two = BlockFactory.create_batch(2, count=128)
    soon = timezone.now() + timedelta(hours=1)
    hold_in(one, until=soon)
    hold_in(one, 16, until=soon + timedelta(hours=1))
    current_snapshot()
    hold_in(two)
    assert free_today(one) == 104
    for hours, free in ((0, 112), (1, 128)):
        with time_machine.travel(soon + timedelta(hours=hours, seconds=1)):
            assert (free_today(one), free_today(two)) == (free, 120)


def test_a_hold_that_was_seen_and_rolled_back_is_forgotten():
    one, two = BlockFactory.create_batch(2, count=128)
    with transaction.atomic():
        hold_in(one)
        assert free_today(one) == 120
        transaction.set_rollback(True)
    hold_in(two)
    assert (free_today(one), free_today(two)) == (128, 120)


@pytest.mark.parametrize("holds_after", [1, 5])
def test_no_write_is_missed_behind_later_holds(holds_after, monkeypatch):
    monkeypatch.setattr(versions, "MAX_VERSION_CHARACTERS", 50)
    resized, held, busy = BlockFactory.create_batch(3, count=128)
    current_snapshot()
    hold_in(held)
    for _ in range(holds_after):
        hold_in(busy)
    assert free_today(held) == 120
    resized.count = 256
    resized.save()
    for _ in range(holds_after):
        hold_in(busy)
    assert (free_today(resized), free_today(busy)) == (256, 128 - 16 * holds_after)


def test_a_hold_leaves_the_openings_of_other_blocks_and_the_catalogue_cached():
    held, _untouched = BlockFactory.create_batch(2, count=128)
    before = current_snapshot()
    _, kept = openings_by_block(before, today())
    hold_in(held)
    after = current_snapshot()
    changed, same = openings_by_block(after, today())
    assert (changed[0].count, same is kept, after.catalogue is before) == (120, True, True)
    RegionFactory(name="Oslo", country="NO")
    assert current_snapshot().catalogue is current_snapshot()


def test_an_outdated_snapshot_is_freed_with_its_cached_results_before_any_collection(request):
    gc.disable()
    request.addfinalizer(gc.enable)
    BlockFactory()
    openings_by_block(current_snapshot(), today())
    outdated = weakref.ref(current_snapshot())
    announce_change()
    current_snapshot()
    assert outdated() is None


def test_threads_that_want_one_result_at_once_work_it_out_once():
    both_inside = Barrier(2)

    @cached_on_snapshot
    def result(snapshot):
        with suppress(BrokenBarrierError):
            both_inside.wait(timeout=0.3)
        return object()

    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(result, [current_snapshot()] * 2)
    assert one is other
