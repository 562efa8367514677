"""The indexed answers of reports against the plain search of every block."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest

from config.reports.demand import Simulation
from inventory.block_index import DAYS_INDEXED, BlockIndex
from inventory.common.terms import Length
from inventory.needs import Ramp
from inventory.slices import best_slice
from planner.fit import find_fit, lines_of
from planner.fit.bulk import best_fit, verdict_on
from tests.planner.fit.test_oracle import FIRST, TODAY, _add_block, scenario_of, snapshot_of

pytestmark = [pytest.mark.usefixtures("new_year"), pytest.mark.slow]


def market(seed):
    """Up to 24 blocks with rates, and 25 needs: some late, some ramps, and some beyond the index."""
    random, scenario = Random(seed), scenario_of(seed)
    for pk in range(910, 910 + random.randrange(20)):
        _add_block(scenario, pk, random)
    for block in scenario.blocks:
        block.price_per_gpu_hour = Decimal(random.randint(2, 5))
        block.rates_by_months = {3: Decimal(random.randint(1, 4))} if random.random() < 0.5 else {}
    needs = []
    for _ in range(25):
        need = scenario_of(random.random()).need
        plain, kind = replace(need, latest_start=None, min_count=None), random.randrange(8)
        if kind == 0:
            need = replace(need, start=TODAY - timedelta(days=9))
        elif kind == 1:
            need = replace(plain, start=TODAY + timedelta(days=DAYS_INDEXED - 30))
        elif kind == 2:
            need = replace(plain, count=need.count * 4)
        elif kind < 5 and need.count > 16:
            ramp = Ramp(random.randint(1, need.count - 8), need.start + timedelta(days=random.randint(1, 50)))
            need = replace(plain, length=Length(3), ramp=ramp)
        needs.append(need)
    return snapshot_of(scenario), needs


def test_every_verdict_is_that_of_the_fit_answer():
    seen = Counter()
    for seed in range(40):
        snapshot, needs = market(seed)
        index = BlockIndex(snapshot)
        for need in needs:
            verdict = find_fit(need, snapshot=snapshot, unlisted_too=True).verdict
            assert verdict_on(need, index) == verdict, (seed, need)
            seen[verdict, bool(need.ramp)] += 1
    assert len(seen) == 6


def test_the_best_fit_is_that_of_the_fit_answer_as_gpus_are_taken():
    for seed in range(40):
        snapshot, needs = market(seed)
        index = BlockIndex(snapshot)
        for need in needs:
            fit = find_fit(need, snapshot=replace(snapshot, timelines=index.timelines), unlisted_too=True)
            choice = best_fit(need, index)
            assert choice == (fit.choices[0] if fit.verdict == "fits" else None), (seed, need)
            for line in lines_of(choice) if choice else ():
                index.take(line.block, line.count, line.term)


def test_the_simulation_of_demand_takes_the_best_slice_of_all_blocks():
    for seed in range(40):
        snapshot, needs = market(seed)
        simulation, timelines = Simulation(snapshot), dict(snapshot.timelines)
        blocks = snapshot.blocks_of(FIRST, unlisted_too=True)
        for asked in needs:
            need = replace(asked, count=asked.count_of(FIRST), ramp=None).from_today()
            best = best_slice(need, blocks, timelines)
            assert simulation.take(need, minimums=True) == (best.count if best else 0), (seed, need)
            if best:
                term = need.length.term_from(best.start)
                timelines[best.block.pk] = timelines[best.block.pk].less(best.count, term)
        assert [each.free for each in simulation.index.timelines.values()] == [
            each.free for each in timelines.values()
        ]
