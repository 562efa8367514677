"""A block costs 2.40, or 2.10 from 12 months, or 1.75 from 36."""

import html
import re
from datetime import date
from decimal import Decimal
from io import BytesIO

import pytest
from pypdf import PdfReader

from inventory.common.money import Money
from inventory.common.terms import Length, Term
from inventory.snapshot import current_snapshot
from notifications.alerts.matching import sweep
from planner.sizing_tool.supply import supplies
from tests.inventory.factories import BlockFactory, ReservationFactory
from tests.inventory.files.samples import command
from tests.notifications.alerts.steps import notices
from tests.notifications.factories import ClusterAlertFactory
from tests.planner.desk.offers import desk_url
from tests.planner.factories import RequestFactory
from tests.planner.fit.conftest import MARCH
from tests.support.open_forms import OpenForm

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("new_year")]
NEED = {"gpu": "H100", "count": 64, "start": "2027-03-01"}
CASES = [
    ("2027-04-12", "2.40", "154,828.80"),
    ("2028-02-29", "2.40", "1,345,536.00"),
    ("2028-03-01", "2.10", "1,180,569.60"),
    ("2030-03-01", "1.75", "2,946,048.00"),
]


def tiered(**more):
    usual = {
        "earliest_start": MARCH,
        "price_per_gpu_hour": Decimal("2.40"),
        "rates": {12: "2.10", 36: "1.75"},
    }
    return BlockFactory(**usual | more)


def options(client, **need):
    return client.get("/api/v1/fit", NEED | need).json()["options"]


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())


def h100_supply():
    return next(supply for supply in supplies(current_snapshot()) if supply.gpu.name == "H100")


@pytest.mark.slow
@pytest.mark.parametrize(("end", "price", "total"), CASES)
def test_a_term_has_one_price_everywhere(client, admin_client, end, price, total):
    block, term = tiered(), Term(MARCH, date.fromisoformat(end))
    length = Length.of(term)
    stored = {"start": MARCH, "months": length.months, "weeks": length.weeks, "days": length.days}
    gpu_request = RequestFactory(**stored)
    ClusterAlertFactory(count=64, hooked=True, **stored)
    sweep()
    [option] = options(client, end=end)
    [row] = client.get("/api/v1/capacity").json()["capacity"]
    reached = [rate for rate in row["rates"] if Length(rate["months"]).end_from(MARCH) <= term.end]
    amounts = {
        "block": block.price_for(term).amount,
        "fit": option["price_per_gpu_hour"],
        "capacity": [row, *reached][-1]["price_per_gpu_hour"],
        "webhook": notices(channel="webhook").get().payload["data"]["price_per_gpu_hour"],
        "sizing": h100_supply().reserved(64, term.whole_months).price.amount,
    }
    assert {where: Decimal(amount) for where, amount in amounts.items()} == dict.fromkeys(
        amounts, Decimal(price)
    )
    assert option["total"] == total.replace(",", "")
    assert f"€{price} per GPU-hour" in notices(channel="email").get().text
    with_totals = {
        "planner": text_of(client.get("/", NEED | {"last_day": term.last_day})),
        "request form": text_of(client.get("/request/", NEED | {"end": end, "option": option["key"]})),
        "command": command("fit", "--gpu=H100", "--count=64", "--start=2027-03-01", f"--end={end}"),
        "offer": text_of(admin_client.get(desk_url("offer", gpu_request.pk))),
        "desk": text_of(admin_client.get(desk_url("change", gpu_request.pk))),
    }
    assert OpenForm(admin_client, desk_url("offer", gpu_request.pk)).send()
    with_totals["quote"] = text_of(client.get(f"{gpu_request.private_path}quote/", follow=True))
    pdf = PdfReader(BytesIO(client.get(f"{gpu_request.private_path}quote.pdf").getvalue()))
    with_totals["order form"] = pdf.pages[0].extract_text()
    assert [
        where for where, text in with_totals.items() if f"€{total}" not in text or f"€{price}" not in text
    ] == []


def test_a_snapshot_prices_a_term_with_no_query(django_assert_num_queries):
    tiered()
    [block] = current_snapshot().blocks
    with django_assert_num_queries(0):
        assert block.price_for(Length(35).term_from(MARCH)) == Money(Decimal("2.10"), "EUR")


def test_a_month_that_ends_short_still_reaches_its_rate():
    block = tiered(rates={1: "2.30"})
    assert block.price_for(Term(date(2027, 1, 31), date(2027, 2, 28))).amount == Decimal("2.30")
    assert block.price_for(Term(date(2027, 3, 1), date(2027, 3, 31))).amount == Decimal("2.40")


def test_a_day_short_of_a_year_gets_the_hint_and_its_link_gives_the_year(client):
    tiered()
    page = client.get("/", NEED | {"term": "until", "last_day": "2028-02-28"})
    hint = "A term of 12 months, to 29 February 2028, costs €164,966.40 less in all: €1,180,569.60 at €2.10"
    assert hint in text_of(page)
    assert hint in command("fit", "--gpu=H100", "--count=64", "--start=2027-03-01", "--end=2028-02-29")
    link = html.unescape(re.search(r'href="([^"#]+)#answer">Switch to 12 months', page.text)[1])
    switched = text_of(client.get(link))
    assert "€1,180,569.60" in switched
    assert "× €2.10 = €1,180,569.60. That is its rate from 12 months." in switched
    assert "less in all" not in switched


def test_there_is_no_hint_where_the_longer_term_costs_more_or_is_not_free(client):
    block = tiered(count=64)
    assert "less in all" not in client.get("/", NEED | {"months": 10}).text
    assert "less in all" in client.get("/", NEED | {"months": 11}).text
    ReservationFactory(block=block, count=8, start=date(2028, 2, 15))
    assert "less in all" not in client.get("/", NEED | {"months": 11}).text


def test_the_cheapest_block_depends_on_the_term(client):
    tiered(reference="TIERED")
    tiered(reference="FLAT", price_per_gpu_hour=Decimal("2.20"), rates={})
    assert [options(client, months=months)[0]["block"] for months in (6, 12)] == ["FLAT", "TIERED"]
    assert [str(h100_supply().reserved(64, months).price) for months in (None, 6, 12)] == [
        "€2.20",
        "€2.20",
        "€2.10",
    ]
    ClusterAlertFactory(count=64, start=MARCH, months=12, hooked=True)
    sweep()
    assert notices(channel="webhook").get().payload["data"]["block"] == "TIERED"


def test_a_shortened_term_is_offered_where_it_is_cheapest(client):
    tiered(reference="TIERED", available_until=date(2027, 12, 1))
    tiered(reference="FLAT", available_until=date(2027, 12, 1), price_per_gpu_hour=Decimal("2.20"), rates={})
    assert [(option["block"], option["months"]) for option in options(client, months=12)] == [("FLAT", 9)]


def test_sizing_takes_a_longer_terms_rate_even_where_it_is_higher():
    tiered(rates={12: "2.90"})
    assert str(h100_supply().reserved(64, 12).price) == "€2.90"


@pytest.mark.parametrize(
    ("block", "cell", "lowest"),
    [
        ({}, "from €1.75 Under 12 months €2.40 From 12 months €2.10 From 36 months €1.75", "1.7500"),
        ({"min_term_months": 12}, "from €1.75 Under 36 months €2.10 From 36 months €1.75", "1.7500"),
        ({"min_term_months": 36}, "36 months €1.75", "1.7500"),
        (
            {"available_until": date(2029, 3, 1)},
            "from €2.10 Under 12 months €2.40 From 12 months €2.10",
            "2.1000",
        ),
        ({"rates": {60: "1.50"}}, "None €2.40", "2.4000"),
        (
            {"price_per_gpu_hour": None, "rates": {12: "2.10"}},
            "from €2.10 Under 12 months On request From 12 months €2.10",
            "2.1000",
        ),
    ],
)
def test_the_table_and_the_api_give_the_lowest_price_that_can_be_had(client, block, cell, lowest):
    tiered(**block)
    assert f"{cell} Select" in text_of(client.get("/"))
    assert client.get("/api/v1/capacity").json()["capacity"][0]["from_price_per_gpu_hour"] == lowest
