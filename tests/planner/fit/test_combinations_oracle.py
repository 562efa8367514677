"""Ramps and splits against an oracle that tries every set of blocks, count and day."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from itertools import combinations
from random import Random

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from inventory.common.terms import Length
from inventory.holds import place_hold
from inventory.models import Allocation, Block, GpuType, Region
from inventory.needs import Need, Place, Ramp
from inventory.snapshot import announce_change
from planner.fit import find_fit
from tests.planner.fit.test_oracle import BACKUP, DAYS, FIRST, REGIONS, TODAY, Scenario, end_of, snapshot_of

pytestmark = pytest.mark.usefixtures("new_year")

MACHINE = FIRST.per_machine


def scenario_of(seed):
    """Small blocks, many of them sold whole or nearly so, which is what makes a split hard to find."""
    random = Random(seed)
    need = Need(
        gpu=FIRST,
        count=random.randint(17, 160),
        start=random.choice(DAYS[:30]),
        length=Length(months=random.randint(1, 4)),
        place=random.choice([Place(), Place(eu_only=True), Place(REGIONS[0])]),
    )
    if random.random() < 0.25:
        day = need.start + timedelta(days=random.randint(1, need.term.days - 7))
        need = replace(need, ramp=Ramp(random.randint(1, need.count_of(FIRST) - MACHINE), day))
    scenario = Scenario(need, [], {}, {})
    for pk in range(901, 901 + random.randint(2, 8)):
        count, opens = random.randint(8, 100), random.choice([0, 0, 0, random.randrange(100)])
        block = Block(
            pk=pk,
            reference=f"B{pk}",
            gpu=random.choice([FIRST] * 9 + [BACKUP]),
            region=random.choice(REGIONS),
            count=count,
            earliest_start=DAYS[opens],
            min_term_months=random.choice([0, 0, 1, 3]),
            min_gpus=random.choice([None, count // MACHINE * MACHINE, random.randint(1, count)]),
            listed=random.random() < 0.9,
            currency=random.choice(["EUR"] * 5 + ["USD"]),
            price_per_gpu_hour=random.choice([None, *map(Decimal, range(2, 6))]),
        )
        block.rates_by_months = {}
        free, taken = [count * (day >= opens) for day in range(200)], []
        for _ in range(random.randint(0, 2)):
            first, end = sorted(random.sample(range(opens, 130), 2))
            if gone := random.randint(0, min(free[first:end])):
                free[first:end] = [left - gone for left in free[first:end]]
                taken.append((DAYS[first], DAYS[end], gone))
        scenario.blocks.append(block)
        scenario.free[pk], scenario.taken[pk] = free, taken
    return scenario


def free(scenario, block, start):
    return min(scenario.free[block.pk][(start - TODAY).days : (scenario.need.term.end - TODAY).days])


def usable(scenario, place):
    need = scenario.need
    return [
        block
        for block in scenario.blocks
        if block.listed and block.gpu is FIRST and place.covers(block.region)
        if block.min_term_months <= need.length.months
    ]


def oracle_split(scenario, place):
    """The fewest blocks that add up to the need, and whether so few can lie in one region."""
    need, blocks = scenario.need, usable(scenario, place)
    for size in range(1, len(blocks) + 1):
        regions = []
        for group in combinations(blocks, size):
            totals = {0}
            for block in group:
                counts = range(block.smallest_slice, free(scenario, block, need.start) + 1, MACHINE)
                totals = {total + count for total in totals for count in counts}
            if need.count_of(FIRST) in totals and len({block.currency for block in group}) == 1:
                regions.append(len({block.region for block in group}))
        if regions:
            return (size, 1 in regions) if size > 1 else None
    return None


def oracle_ramps(scenario, place):
    """The first count and the day of the rest, for every ramp in one block."""
    need, wanted = scenario.need, scenario.need.count_of(FIRST)
    return {
        (count, day)
        for block in usable(scenario, place)
        if need.ramp or free(scenario, block, need.start) < wanted
        for day in DAYS[DAYS.index(need.start) + 1 : DAYS.index(need.term.end) - 6]
        if free(scenario, block, day) >= wanted
        for count in range(block.smallest_slice, wanted - block.smallest_slice + 1, MACHINE)
        if free(scenario, block, need.start) >= count
    }


def assert_keeps_the_rules(scenario, combination):
    need, lines = scenario.need, combination.lines
    assert sum(line.count for line in lines) == need.count_of(FIRST)
    assert len({line.block.currency for line in lines}) == 1
    assert lines[0].term == need.term
    assert (len({line.term.start for line in lines}) > 1) == (combination.kind == "ramp")
    for line in lines:
        block, start = line.block, line.term.start
        assert block in usable(scenario, Place(eu_only=need.place.eu_only))
        assert line.count >= block.smallest_slice
        assert line.count % MACHINE == 0
        assert line.term.end == need.term.end
        assert block == lines[0].block or end_of(start, block.min_term_months, 0) <= need.term.end
        assert sum(each.count for each in lines if each.block == block and each.term.start <= start) <= free(
            scenario, block, start
        )


def compare_with_oracle(scenario):
    need, result = scenario.need, find_fit(scenario.need, snapshot=snapshot_of(scenario))
    found = {each.kind: each for each in result.combinations}
    for combination in result.combinations:
        assert_keeps_the_rules(scenario, combination)
    if need.ramp:
        asked = (FIRST.whole_machines(need.ramp.first_count), need.ramp.full_from)
        assert (result.verdict == "fits") == (asked in oracle_ramps(scenario, need.place))
        if result.verdict == "fits":
            first, rest = found["ramp"].lines
            assert (first.count, rest.term.start) == asked
            return ["the asked ramp"]
    elif result.verdict == "fits":
        assert not found
        return ["fits"]

    place, seen = need.place, []
    if (
        any(not place.covers(line.block.region) for each in found.values() for line in each.lines)
        or not found
    ):
        assert not oracle_split(scenario, place)
        assert need.ramp or not oracle_ramps(scenario, place)
        place = Place(eu_only=place.eu_only)
    if split := found.get("split"):
        in_one_region = len({line.block.region for line in split.lines}) == 1
        assert (len(split.lines), in_one_region) == oracle_split(scenario, place)
        seen.append(f"{min(len(split.lines), 3)} blocks, in one region: {in_one_region}")
    else:
        assert oracle_split(scenario, place) is None
    if not need.ramp and (ramps := oracle_ramps(scenario, place)):
        first, rest = found["ramp"].lines
        missing = [(need.count_of(FIRST) - count) * (day - need.start).days for count, day in ramps]
        assert (first.block, rest.count * (rest.term.start - need.start).days) == (rest.block, min(missing))
    if "ramp" in found:
        seen.append(f"a ramp on {found['ramp'].fabrics} fabrics")
    return seen or ["nothing"]


@pytest.mark.slow
def test_no_split_over_fewer_blocks_and_no_fuller_ramp_is_missed():
    seen = Counter(kind for seed in range(400) for kind in compare_with_oracle(scenario_of(seed)))
    assert len(seen) == 9, f"some kind of result was never tried: {seen}"


def with_a_combination(seed):
    scenarios = (scenario_of(seed + step) for step in range(1000))
    return next(each for each in scenarios if find_fit(each.need, snapshot=snapshot_of(each)).combinations)


@pytest.mark.django_db
@settings(max_examples=25)
@given(seed=st.integers())
def test_all_the_lines_of_a_combination_can_really_be_held_together(seed):
    scenario = with_a_combination(seed)
    with transaction.atomic():
        GpuType.objects.bulk_create([FIRST, BACKUP])
        Region.objects.bulk_create(REGIONS)
        Block.objects.bulk_create(scenario.blocks)
        Allocation.objects.bulk_create(
            Allocation(
                reference=f"{pk}-{n}", block_id=pk, start=start, end=end, count=count, status="reserved"
            )
            for pk, taken in scenario.taken.items()
            for n, (start, end, count) in enumerate(taken)
        )
        announce_change()
        found = find_fit(scenario.need).combinations
        assert found
        for combination in found:
            with transaction.atomic():
                for line in combination.lines:
                    hold = place_hold(block=line.block, count=line.count, term=line.term, actor="test")
                    assert hold.is_live_hold
                transaction.set_rollback(True)
        transaction.set_rollback(True)
