"""Fifty threads, each with its own connection, on whichever database the suite runs on."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.db import connection

from inventory import holds
from inventory.blocks import save_block
from inventory.common.errors import Refused
from inventory.common.terms import DAY, Length, today
from inventory.files.headings import CAPACITY, RESERVATIONS
from inventory.files.imports import import_files
from inventory.files.sources import Source
from inventory.models import Allocation, Block, Region
from inventory.stock import add_regions
from tests.inventory.factories import BlockFactory, RegionFactory, ReservationFactory

pytestmark = pytest.mark.django_db(transaction=True)
RACERS = 50
TERM = Length(months=3).term_from(today() + DAY)  # still to come if the run passes midnight


@pytest.fixture
def block():
    """Its last 16 GPUs are free."""
    block = BlockFactory(count=128)
    ReservationFactory(block=block, count=112, start=TERM.start, end=TERM.end)
    return block


def widen_the_gap(monkeypatch, *, seconds):
    """Whoever has read what is free waits that long for a third rival to have read it too."""
    read_free, readers, crowd = holds.room_for, [], threading.Event()

    def room_for(allocation, term, **options):
        found = read_free(allocation, term, **options)
        readers.append(allocation)
        if len(readers) >= 3:
            crowd.set()
        crowd.wait(timeout=seconds)
        return found

    monkeypatch.setattr(holds, "room_for", room_for)
    return readers


def race(attempt):
    start = threading.Barrier(RACERS)

    def run(number):
        try:
            connection.ensure_connection()
            start.wait(timeout=30)
            with suppress(Refused):
                attempt(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(RACERS) as pool:
        list(pool.map(run, range(RACERS)))


def free(block):
    block.refresh_from_db()
    return block.count - sum(each.count for each in Allocation.objects.live())


def test_fifty_racing_for_the_last_gpus_take_exactly_those(block, monkeypatch):
    readers = widen_the_gap(monkeypatch, seconds=0.2)
    race(lambda _: holds.place_hold(block=block, count=8, term=TERM, actor="racer"))
    assert (len(readers), Allocation.objects.holds().count(), free(block)) == (RACERS, 2, 0)


def test_the_same_race_oversells_with_the_lock_off(block, monkeypatch):
    widen_the_gap(monkeypatch, seconds=60)
    monkeypatch.setattr(holds, "lock", lambda block: block)
    # SQLite's lock is the IMMEDIATE transaction itself.
    place_hold = holds.place_hold.__wrapped__ if connection.vendor == "sqlite" else holds.place_hold
    race(lambda _: place_hold(block=block, count=8, term=TERM, actor="racer"))
    assert free(block) < 0


def test_holds_imports_growth_and_a_shrinking_block_race_without_overselling(block, monkeypatch):
    widen_the_gap(monkeypatch, seconds=0.2)
    reservation = Allocation.objects.get()

    def import_one(number):
        data = f"reference,block,count,start,end\nR-{number},{block},16,{TERM.start},{TERM.end}".encode()
        import_files([Source("file", data, RESERVATIONS)], actor="racer")

    def shrink(_):
        edited = Block.objects.get()
        edited.count = 112
        save_block(block=edited)

    ways = [
        lambda _: holds.place_hold(block=block, count=16, term=TERM, actor="racer"),
        lambda _: holds.change_allocation(allocation=reservation, count=128, term=TERM, actor="racer"),
        import_one,
        shrink,
    ]
    race(lambda number: ways[number % len(ways)](number))
    assert free(block) == 0


def test_imports_at_once_do_not_add_one_block_in_two_letter_cases():
    RegionFactory(name="Frankfurt")
    references = ["FRA-1", "fra-1"]

    def add(reference):
        text = f"reference,gpu,region,count,start,min_term_months\n{reference},H100,Frankfurt,64,now,0"
        # Both have passed their checks before either writes, unless one waits for the other.
        with suppress(Refused), closing(connection):
            import_files([Source("a.csv", text.encode(), CAPACITY)], actor="test", approve=meet)

    def meet(_report):
        with suppress(threading.BrokenBarrierError):
            barrier.wait()

    barrier = threading.Barrier(len(references), timeout=1)
    with ThreadPoolExecutor(len(references)) as pool:
        list(pool.map(add, references))
    assert Block.objects.count() == 1


@pytest.mark.slow
def test_reports_that_add_overlapping_regions_at_once_never_deadlock():
    race(
        lambda number: add_regions(
            Region(name=name, slug=name) for name in (f"a{number}", "b", f"c{number % 2}")
        )
    )
    assert Region.objects.count() == RACERS + 3
