"""The search against trying every count, term and block, day by day."""

import random
from datetime import date
from decimal import Decimal
from math import ceil

import pytest
from django.db import transaction

from inventory.common.forms import require_valid
from inventory.common.terms import DAY, Term, add_months, today
from inventory.models import Allocation
from inventory.snapshot import announce_change
from planner.admin.offers import initial_offer
from planner.requests.lifecycle import submit_request
from planner.sales.drafts import LineOffer
from planner.sales.quotes import offer_lines
from planner.sizing_tool.forms import SizingForm
from tests.inventory.factories import BlockFactory, RegionFactory, ReservationFactory, gpu

pytestmark = pytest.mark.django_db
HORIZON_DAYS = 6 * 366
JOBS = [
    {"model": "Llama 3.1 70B", "job": "finetune", "tokens": "30B"},
    {"model": "Llama 3.1 8B", "job": "pretrain", "tokens": "300B"},
    {"model": "30B", "job": "lora", "tokens": "20B"},
    {"model": "Llama 3.1 70B", "requests": "200", "months": "2"},
]


def random_blocks(rng):
    blocks = []
    for _ in range(rng.randint(2, 6)):
        opens, price = today() + rng.randint(-30, 90) * DAY, rng.choice([200, 240, rng.randint(150, 400)])
        months, weeks = rng.choice([(0, 0), (0, 2), (0, 6), (0, 9), (1, 0), (3, 0)])
        block = BlockFactory(
            gpu=gpu(rng.choice(["H100", "H200"])),
            region=RegionFactory(name=rng.choice(["Frankfurt", "Berlin"])),
            count=rng.choice([32, 60, 128]),
            earliest_start=opens,
            available_until=rng.choice([None, opens + rng.randint(40, 400) * DAY]),
            min_term_months=months,
            min_term_weeks=weeks,
            min_gpus=rng.choice([None, None, 32]),
            price_per_gpu_hour=rng.choice([None, *[Decimal(price) / 100] * 5]),
            rates={each: f"{price * rng.uniform(0.006, 0.011):.2f}" for each in rng.sample([1, 2, 4, 12], 2)},
        )
        for _ in range(rng.randint(0, 4)):
            start = opens + rng.randint(0, 120) * DAY
            term = Term(start, start + rng.randint(5, 90) * DAY)
            if (count := min(8 * rng.randint(1, 8), block.free_during(term))) > 0:
                ReservationFactory(block=block, count=count, start=term.start, end=term.end)
        blocks.append(block)
    return blocks


def free_by_day(block, since):
    taken = list(Allocation.objects.filter(block=block))
    days = (since + number * DAY for number in range(HORIZON_DAYS))
    return [
        block.count - sum(each.count for each in taken if each.start <= day < each.end)
        if block.earliest_start <= day < (block.available_until or date.max)
        else 0
        for day in days
    ]


def brute_force(planned, blocks):
    """The finish and total of every count in every block, for the job's own term and up to 13 months."""
    sizing, bounds = planned.sized.sizing, planned.bounds
    for block in blocks:
        supply = next(each.supply for each in planned.sized.options if each.name == block.gpu.name)
        free = free_by_day(block, bounds.start)
        for count in range(block.smallest_slice, block.count + 1, 8):
            if not (option := sizing.on(supply, count)).fits:
                continue
            free_for = [0]  # the days for which this count stays free, from each day
            for on_day in reversed(free):
                free_for.append(free_for[-1] + 1 if on_day >= count else 0)
            starts = [
                (bounds.start + number * DAY, days) for number, days in enumerate(free_for[:-400:-1]) if days
            ]
            for months in range(14):
                for start, days in starts:
                    finish = (
                        start + ceil(option.days[1]) * DAY
                        if option.days
                        else add_months(start, bounds.months)
                    )
                    end = max(
                        finish, start + 7 * DAY, block.min_term.end_from(start), add_months(start, months)
                    )
                    if (end - start).days <= days:
                        if price := block.price_for(Term(start, end)):
                            yield finish, price.amount * count * (end - start).days * 24
                        break


def quoted_total(plan):
    """Request the plan, and send the quote that the offer form starts from."""
    request = submit_request(
        need=plan.need, name="Sample", email="a@example.com", option_key=plan.key, actor="test"
    )
    form = initial_offer(request, None, option_key="")
    assert (form["block"], form["count"], form["start"]) == (plan.block.pk, plan.count, plan.term.start)
    assert form["term"] == plan.length.code
    return offer_lines(
        request=request, lines=[LineOffer(plan.block, plan.count, plan.term, None)], actor="test"
    ).total


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 60))]
)
def test_no_plan_is_cheaper_or_sooner_and_each_is_quoted_at_its_total(seed):
    rng = random.Random(seed)
    blocks = random_blocks(rng)
    bounds = {
        "start": today() + rng.choice([0, rng.randint(1, 60)]) * DAY,
        "deadline": rng.choice([None, today() + rng.randint(70, 200) * DAY]),
        "budget": rng.choice([None, rng.randint(30_000, 150_000)]),
    }
    form = require_valid(SizingForm(JOBS[seed % len(JOBS)] | bounds))
    planned = form.planned(form.find_model(hub=None))
    result, possible = planned.as_asked, set(brute_force(planned, blocks))

    unbeaten = {
        (finish, total)
        for finish, total in possible
        if not any(
            day <= finish and cost <= total and (day, cost) != (finish, total) for day, cost in possible
        )
    }
    assert {(plan.finish, plan.total.amount) for plan in result.frontier} == unbeaten
    within = [
        (finish, total)
        for finish, total in possible
        if finish <= (bounds["deadline"] or date.max) and total <= (bounds["budget"] or total)
    ]
    assert bool(result.plans) == bool(within)
    if within:
        assert result.plans[0].total.amount == min(total for _, total in within)
        assert result.plans[-1].finish == min(finish for finish, _ in within)
    for plan in result.plans or result.nearest:
        with transaction.atomic():
            assert quoted_total(plan) == plan.total
            transaction.set_rollback(True)
        announce_change()
