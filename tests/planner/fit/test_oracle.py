"""The fit check against an oracle that tries every block, day and term, and shares no search code."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from random import Random

import pytest
from dateutil.relativedelta import relativedelta
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from inventory.common.terms import Length, long_date
from inventory.holds import place_hold
from inventory.models import Allocation, Block, GpuType, Region
from inventory.needs import Need, Place
from inventory.snapshot import Snapshot, announce_change
from planner.fit import find_fit

pytestmark = pytest.mark.usefixtures("new_year")

TODAY = date(2027, 1, 4)
DAYS = [TODAY + timedelta(days=number) for number in range(800)]
LAST_CHANGE = 420
LENGTHS = [Length(weeks=weeks) for weeks in (1, 2, 3)] + [Length(months=months) for months in range(1, 7)]
FIGURES = {"memory_mib": 1, "bandwidth_tb_s": 1, "watts": 1}
FIRST = GpuType(pk=901, name="First", memory_gb=80, bf16_tflops=1000, per_machine=8, **FIGURES)
BACKUP = GpuType(pk=902, name="Backup", memory_gb=160, bf16_tflops=1500, per_machine=4, **FIGURES)
REGIONS = [
    Region(pk=901 + n, name=code, slug=code.lower(), country=code)
    for n, code in enumerate(["DE", "FR", "NO"])
]


@dataclass
class Scenario:
    need: Need
    blocks: list[Block]
    taken: dict[int, list[tuple[date, date, int]]]
    free: dict[int, list[int]]


@dataclass(frozen=True)
class OracleOption:
    block: int
    start: date
    end: date
    count: int
    changes: tuple[str, ...]
    fits: bool
    # Days late, days shorter or longer, GPUs fewer or more, another GPU, another region.
    costs: tuple[int, ...]


def scenario_of(seed):
    """Build a scenario from a plain seed. Hypothesis's examples vary, and could miss the rarest result."""
    random = Random(seed)
    start, count = random.choice(DAYS[:90]), random.randint(1, 72)
    need = Need(
        gpu=FIRST,
        count=count,
        start=start,
        length=random.choice(LENGTHS),
        place=random.choice([Place(), Place(eu_only=True), Place(REGIONS[0])]),
        backup_gpu=random.choice([None, BACKUP]),
        latest_start=random.choice([None, start + timedelta(days=random.randint(0, 220))]),
        min_count=random.choice([None, random.randint(1, count)]),
    )
    scenario = Scenario(need, [], {}, {})
    for pk in range(901, 901 + random.randint(1, 4)):
        _add_block(scenario, pk, random)
    return scenario


def _add_block(scenario, pk, random):
    opens = random.choice([0, random.randrange(300)])
    closes = random.choice([len(DAYS), random.randint(opens + 1, LAST_CHANGE)])
    minimum = random.choice([Length(), Length(), random.choice(LENGTHS)])
    block = Block(
        pk=pk,
        reference=f"B{pk}",
        gpu=random.choice([FIRST, FIRST, BACKUP]),
        region=random.choice(REGIONS),
        count=random.randint(4, 100),
        earliest_start=DAYS[opens],
        available_until=DAYS[closes] if closes < len(DAYS) else None,
        min_term_months=minimum.months,
        min_term_weeks=minimum.weeks,
        min_gpus=random.choice([None, None, random.randint(1, 40)]),
        listed=random.random() < 0.9,
    )
    free, taken = [block.count * (opens <= day < closes) for day in range(len(DAYS))], []
    for _ in range(random.randint(0, 6)):
        first, end = sorted(random.sample(range(opens, min(closes, LAST_CHANGE) + 1), 2))
        if count := random.randint(0, min(free[first:end])):
            free[first:end] = [left - count for left in free[first:end]]
            taken.append((DAYS[first], DAYS[end], count))
    scenario.blocks.append(block)
    scenario.free[pk], scenario.taken[pk] = free, taken


@cache
def end_of(start, months, weeks):
    return start + relativedelta(months=months, weeks=weeks)


def free_during(scenario, block, start, length):
    end = end_of(start, length.months, length.weeks)
    return min(scenario.free[block.pk][(start - TODAY).days : (end - TODAY).days])


def size_of(length):
    return 30 * length.months + 7 * length.weeks


def oracle_options(scenario, block):
    """For each start and term, the largest near count that the block can give."""
    need, machine = scenario.need, block.gpu.per_machine
    backup, moved = block.gpu is BACKUP, not need.place.covers(block.region)
    if not block.listed or (backup and not need.backup_gpu) or (moved and need.place.eu_only):
        return
    wanted, requested = need.count_of(block.gpu), size_of(need.length)
    most = max(wanted, block.smallest_slice)
    least = wanted / 2 if backup else min(wanted / 2, need.min_count or wanted)
    shortest = max(requested / 2, size_of(block.min_term))
    lengths = [each for each in LENGTHS if shortest <= size_of(each) <= max(requested, shortest)]
    fits_until = need.latest_start or need.start
    last = max(end_of(need.start, 6, 0), fits_until)
    for start in DAYS[DAYS.index(need.start) : DAYS.index(last) + 1]:
        for length in lengths:
            count = min(most, free_during(scenario, block, start, length) // machine * machine)
            if max(least, block.smallest_slice) <= count <= 2 * wanted:
                costs = (
                    (start - need.start).days,
                    abs(size_of(length) - requested),
                    abs(count - wanted),
                    backup,
                    moved,
                )
                names = ("start", "term", "count", "gpu", "region")
                changes = tuple(name for name, cost in zip(names, costs, strict=True) if cost)
                inside = start <= fits_until and (need.min_count or wanted) <= count <= wanted
                fits = inside and set(changes) <= {"start", "count"}
                yield OracleOption(
                    block.pk, start, end_of(start, length.months, length.weeks), count, changes, fits, costs
                )


def first_date_as_requested(scenario):
    need = scenario.need
    blocks = [
        block
        for block in scenario.blocks
        if block.listed and block.gpu is FIRST and need.place.covers(block.region)
        if block.smallest_slice <= need.count_of(FIRST) and size_of(block.min_term) <= size_of(need.length)
    ]
    for day in DAYS[DAYS.index(need.start) : LAST_CHANGE + 1]:
        if any(free_during(scenario, block, day, need.length) >= need.count_of(FIRST) for block in blocks):
            return day
    return None


def snapshot_of(scenario):
    timelines = {block.pk: block.timeline_with(scenario.taken[block.pk]) for block in scenario.blocks}
    return Snapshot(None, {"First": FIRST, "Backup": BACKUP}, {}, REGIONS, scenario.blocks, timelines, {})


def beats(one, other):
    return one.costs != other.costs and all(a <= b for a, b in zip(one.costs, other.costs, strict=True))


def compare_with_oracle(scenario):
    result = find_fit(scenario.need, snapshot=snapshot_of(scenario))
    possible = {
        (option.block, option.start, option.end, option.count): option
        for block in scenario.blocks
        for option in oracle_options(scenario, block)
    }
    assert result.verdict == (
        "fits" if any(option.fits for option in possible.values()) else "near" if possible else "none"
    )
    if not possible:
        first = first_date_as_requested(scenario)
        assert first is None or f"would fit is {long_date(first)}" in result.reason
        return "none"

    shown = [possible[each.block.pk, each.term.start, each.term.end, each.count] for each in result.options]
    assert [(option.changes, option.fits) for option in shown] == [
        (each.changes, each.fits) for each in result.options
    ]
    fewest = min(len(option.changes) for option in possible.values())
    assert all(len(option.changes) == fewest or option.fits for option in shown)
    for option in shown:
        assert not any(beats(other, option) for other in possible.values() if other.fits >= option.fits)
    if fewest == 1:
        singles = {option.changes for option in possible.values() if len(option.changes) == 1}
        assert singles <= {option.changes for option in shown} or len(shown) == 5
    return f"{result.verdict} with {min(len(shown[0].changes), 2)} changes"


@pytest.mark.slow
def test_no_fit_and_no_better_option_is_missed_and_none_is_made_up():
    seen = Counter(compare_with_oracle(scenario_of(seed)) for seed in range(400))
    assert len(seen) == 6, f"some kind of result was never tried: {seen}"


@pytest.mark.django_db
@settings(max_examples=25)
@given(scenario=st.integers().map(scenario_of))
def test_every_option_can_really_be_held(scenario):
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
        result = find_fit(scenario.need)
        assert result.as_json() == find_fit(scenario.need, snapshot=snapshot_of(scenario)).as_json()
        for option in result.options:
            with transaction.atomic():
                assert place_hold(
                    block=option.block, count=option.count, term=option.term, actor="test"
                ).is_live_hold
                transaction.set_rollback(True)
        transaction.set_rollback(True)
