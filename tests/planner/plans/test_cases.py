"""The right plan in each kind of situation."""

from datetime import date
from decimal import Decimal

import pytest

from inventory.models import Market
from tests.inventory.factories import BlockFactory, RegionFactory, ReservationFactory, StockFactory, gpu
from tests.planner.plans.jobs import LORA, MODEL, fine_tune

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("on_1_march")]


def block(price="2.40", **options):
    return BlockFactory(price_per_gpu_hour=price, **{"count": 80, "min_gpus": 80} | options)


def figures(plan, *names):
    return tuple(plan[name] for name in names)


@pytest.mark.parametrize("obstacle", ["opens late", "sold out"])
def test_a_cheaper_block_that_is_not_free_in_time_is_no_plan(ask, obstacle):
    dearer = block("3.00")
    cheap = block("1.00", gpu=gpu("H200"), earliest_start=date(2027, 6 if obstacle == "opens late" else 3, 1))
    if obstacle == "sold out":
        ReservationFactory(block=cheap, count=80, end=date(2031, 1, 1))
    job = fine_tune(days=28, on=80)
    assert [plan["block"] for plan in ask(**job, deadline="2027-04-15")["plans"]] == [dearer.reference]
    assert figures(ask("sizing", **job, deadline_days=45)["recommendation"], "gpu", "count") == ("H100", 80)


def test_a_short_run_is_priced_at_the_minimum_term(ask):
    block(min_term_months=12)
    (plan,) = ask(**fine_tune(days=28, on=80))["plans"]
    assert figures(plan, "finish", "end", "total") == ("2027-03-29", "2028-03-01", "1686528.00")
    assert "The job needs 28 days, but this block’s minimum term is 12 months." in plan["notes"]


def test_a_rate_for_less_than_a_minimum_in_weeks_does_not_shorten_that_minimum(ask):
    stored = block(min_term_weeks=9, rates={1: "2.30", 2: "2.20", 3: "2.10"})
    (plan,) = ask(**fine_tune(days=28, on=80))["plans"]
    assert figures(plan, "end", "price_per_gpu_hour") == ("2027-05-03", "2.2000")
    assert [(months, str(price)) for months, price in stored.tiers] == [(0, "€2.20"), (3, "€2.10")]


def test_a_minimum_in_weeks_holds_where_a_rate_s_months_are_shorter_from_that_start(ask):
    block(min_term_weeks=13, rates={3: "2.10"}, earliest_start=date(2028, 2, 1))
    (plan,) = ask(**fine_tune(days=28, on=80))["plans"]
    assert figures(plan, "end", "price_per_gpu_hour") == ("2028-05-02", "2.1000")


def test_a_run_of_hours_is_priced_at_the_shortest_term_that_a_customer_can_ask_for(ask):
    block()
    (plan,) = ask(**fine_tune(days=1, on=80))["plans"]
    assert figures(plan, "finish", "end") == ("2027-03-02", "2027-03-08")


def test_each_count_is_priced_as_it_would_be_quoted_and_the_cheaper_wins(ask):
    block(min_gpus=56, min_term_months=1)
    job = fine_tune(days=28, on=80)
    few, many = (ask(**job, count=count)["plans"][0] for count in (56, 80))
    assert figures(few, "end", "total") == ("2027-04-10", f"{56 * 40 * 24 * Decimal('2.40')}")
    assert figures(many, "end", "total") == ("2027-04-01", f"{80 * 31 * 24 * Decimal('2.40')}")
    plans = ask(**job)["plans"]
    assert Decimal(plans[0]["total"]) <= Decimal(few["total"])
    assert figures(plans[-1], "labels", "count") == (["soonest"], 80)


def test_a_longer_term_is_taken_where_its_rate_makes_it_cheaper(ask):
    block(rates={12: "2.10"})
    (plan,) = ask(**fine_tune(days=350, on=80))["plans"]
    assert figures(plan, "end", "price_per_gpu_hour", "finish") == ("2028-03-01", "2.1000", "2028-02-14")
    assert "has a lower rate and costs less in all" in plan["notes"][0]


def test_a_short_month_is_not_hunted_for(ask):
    block(min_term_months=1)
    (plan,) = ask(**fine_tune(days=10, on=80), start="2028-01-20")["plans"]
    assert figures(plan, "start", "end") == ("2028-01-20", "2028-02-20")


def test_a_vm_in_stock_is_a_plan_at_the_slow_end_and_spot_is_only_shown_beside_it(ask):
    block(count=8, min_gpus=8)
    StockFactory(free_per_machine=[1], price_per_gpu_hour="3.00")
    StockFactory(free_per_machine=[8], price_per_gpu_hour="1.00", market=Market.SPOT)
    answer = ask(**LORA)
    plan, hours = answer["plans"][0], answer["plans"][0]["days"][1] * 24
    assert figures(plan, "market", "block", "count") == ("on_demand", None, 1)
    assert (plan["total"], plan["spot"]["total"]) == (f"{hours * 3:.2f}", f"{hours:.2f}")
    assert {each["market"] for each in answer["frontier"]} <= {"on_demand", "reserved"}
    assert "cannot be held for a later day" in " ".join(ask(**LORA, start="2027-04-01")["plans"][0]["notes"])


def test_a_vm_that_is_sold_out_or_only_on_spot_is_no_plan_but_gets_an_alert(ask):
    StockFactory(free_per_machine=[0], price_per_gpu_hour="3.00")
    StockFactory(free_per_machine=[8], price_per_gpu_hour="1.00", market=Market.SPOT)
    answer = ask(**LORA)
    assert answer["plans"] == answer["nearest"] == []
    assert answer["alert_url"].endswith("gpu=H100&count=1&market=on_demand")


class TestNothingMeetsTheBounds:
    @pytest.fixture(autouse=True)
    def blocks(self, on_1_march):
        block("3.00", reference="NOW")
        block("2.00", reference="LATER", earliest_start=date(2027, 5, 1))
        block("1.00", reference="LAST", earliest_start=date(2027, 7, 1))

    @pytest.mark.parametrize(
        ("bounds", "nearest", "reason"),
        [
            (
                {"deadline": "2027-04-15", "budget": "120k"},
                {"LATER": ["deadline"], "NOW": ["budget"]},
                "both your deadline of 15 April 2027 and your budget of €120,000",
            ),
            ({"deadline": "2027-03-28"}, {"NOW": ["deadline"]}, "the soonest is done by 29 March 2027"),
            ({"budget": "53759.99"}, {"LAST": ["budget"]}, "the cheapest costs €53,760."),
            (
                {"deadline": "2027-03-10", "budget": 100},
                {"LAST": ["deadline", "budget"], "NOW": ["deadline", "budget"]},
                "the deadline or the budget",
            ),
        ],
    )
    def test_the_nearest_plans_name_what_they_exceed(self, ask, bounds, nearest, reason):
        answer = ask(**fine_tune(days=28, on=80), **bounds)
        assert answer["plans"] == []
        assert {plan["block"]: plan["changes"] for plan in answer["nearest"]} == nearest
        assert reason in answer["reason"]
        assert answer["call_url"].endswith("/book/")

    def test_the_page_titles_the_nearest_plans_by_what_they_exceed(self, client):
        page = client.get("/size/", fine_tune(days=28, on=80) | {"deadline": "2027-04-15", "budget": "120k"})
        assert all(title in page.text for title in ("Misses the deadline", "Over budget"))

    def test_a_bound_that_is_met_exactly_is_met(self, ask):
        answer = ask(**fine_tune(days=28, on=80), deadline="2027-03-29", budget="161,280.00")
        assert [plan["block"] for plan in answer["plans"]] == ["NOW"]

    def test_the_alert_is_for_what_would_meet_both_if_it_were_free(self, ask, client):
        job = fine_tune(days=28, on=80)
        url = ask(**job, deadline="2027-04-15", budget="120k")["alert_url"]
        assert url.endswith("gpu=H100&count=80&start=2027-03-01&term=4w")
        assert client.get(url).status_code == 200
        assert ask(**job, budget=100)["alert_url"] is None


def test_a_plan_in_between_is_shown_only_if_it_saves_much_time_for_little_money(ask):
    block("3.00"), block("1.00", earliest_start=date(2027, 7, 1))
    between = block("2.00", earliest_start=date(2027, 5, 1))
    job = fine_tune(days=28, on=80)
    assert [plan["labels"] for plan in ask(**job)["plans"]] == [["cheapest"], ["soonest"]]
    between.price_per_gpu_hour = Decimal("1.10")
    between.save()
    assert [plan["labels"] for plan in ask(**job)["plans"]] == [["cheapest"], ["balanced"], ["soonest"]]


def test_a_bare_parameter_count_with_a_load_is_sized_as_a_typical_model_and_says_so(ask, client):
    block(min_gpus=8)
    question = {"model": "70B", "requests": 50, "context": "32k"}
    assert "we sized a typical dense model" in ask(**question)["notes"][0]
    assert "can serve a typical 70B model" in client.get("/size/", question).text
    assert "sized for a typical model" in client.get("/size/brief/", question).text


def test_serving_takes_the_fewest_gpus_that_hold_the_load_for_its_months(ask):
    block(min_gpus=8, rates={6: "2.00"})
    question = {"model": MODEL, "requests": 400, "context": "8k"}
    fewest = ask("sizing", **question, gpu="H100")["options"][0]["count"]
    (plan,) = ask(**question, months=6)["plans"]
    assert figures(plan, "count", "end", "days", "price_per_gpu_hour") == (
        fewest,
        "2027-09-01",
        None,
        "2.0000",
    )


def test_prices_on_request_and_in_other_currencies_are_listed_apart(ask):
    block("3.00"), block("3.10")
    on_request, dollars = block(None), block("0.50", currency="USD")
    job = fine_tune(days=28, on=80)
    answer = ask(**job)
    assert [plan["price_per_gpu_hour"] for plan in answer["plans"]] == ["3.0000"]
    assert [figures(plan, "block", "total") for plan in answer["on_request"]] == [
        (on_request.reference, None)
    ]
    assert [plan["block"] for plan in answer["other_currencies"]] == [dollars.reference]
    assert ask(**job, budget="$1M")["plans"][0]["block"] == dollars.reference
    assert "no prices in GBP" in str(ask(**job, budget="£1M", status=422))


def test_a_region_is_never_left(ask):
    block("1.00", region=RegionFactory(name="London", country="GB"))
    frankfurt, job = block("3.00"), fine_tune(days=28, on=80)
    for place in ({"region": "Frankfurt"}, {"region": "eu"}, {"eu_only": True}):
        assert [plan["block"] for plan in ask(**job, **place)["plans"]] == [frankfurt.reference]
    assert "London is not in the EU" in str(ask(**job, region="london", eu_only=True, status=422))


def test_a_plan_that_goes_against_the_guidance_says_so(ask):
    block(gpu=gpu("L40S"), fabric="100 Gb/s Ethernet")
    notes = " ".join(ask(**fine_tune(days=28, on=80))["plans"][0]["notes"])
    assert "we usually suggest H200, not L40S" in notes
    assert "has no NVLink" in notes
    assert "This block has 100 Gb/s Ethernet" in notes


def test_a_very_large_block_is_searched_up_to_its_last_machine(ask):
    block(count=99_992, min_gpus=None)
    plans = ask(model="70B", job="pretrain", tokens="900T")["frontier"]
    assert plans[0]["count"] < 20_000
    assert plans[-1]["count"] > 90_000


SERVING = {"model": MODEL, "requests": 50}
WAIT = "This plan does not start until 1 August 2027, a wait of 153 days."


@pytest.mark.parametrize(
    ("bounds", "title", "note"),
    [
        ({}, "Cheapest", f"{WAIT} Another plan, with 80 × H100, can start on 1 March 2027, for €178,560."),
        (
            {"budget": "100k"},
            "Cheapest",
            f"{WAIT} Another plan, with 80 × H100, can start on 1 March 2027, "
            "but at €178,560 that is over your budget.",
        ),
        ({"start": "2027-08-01"}, "Cheapest and soonest", None),
    ],
)
def test_a_cheapest_serving_plan_that_starts_later_names_the_wait_and_the_soonest_start(
    ask, client, bounds, title, note
):
    block("3.00"), block("1.00", earliest_start=date(2027, 8, 1))
    question = SERVING | bounds
    assert [each for each in ask(**question)["plans"][0]["notes"] if "wait" in each] == [note] * bool(note)
    page = client.get("/size/", question)
    assert page.context["plans"]["best"].title == title
    assert (f'size-notes warn"><li>{note}' in page.text) == bool(note)
    assert (WAIT in client.get("/size/brief/", question).text) == bool(note)


@pytest.mark.parametrize("trains", [False, True])
def test_the_only_plan_names_its_wait_too(ask, trains):
    block(earliest_start=date(2027, 8, 1))
    (plan,) = ask(**fine_tune(days=28, on=80) if trains else SERVING)["plans"]
    assert plan["notes"][0] == WAIT


@pytest.mark.parametrize(
    ("budget", "title"), [("150k", "Soonest within your budget"), ("1M", "Soonest start")]
)
def test_a_plan_is_called_the_soonest_only_if_none_over_the_budget_is_sooner(client, budget, title):
    (
        block("3.00"),
        block("2.00", earliest_start=date(2027, 5, 1)),
        block("1.00", earliest_start=date(2027, 8, 1)),
    )
    assert client.get("/size/", SERVING | {"budget": budget}).context["plans"]["others"][-1].title == title
