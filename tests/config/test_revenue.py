from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest

from config.reports.money.idle import idle_gpus
from config.reports.money.ledger import NO_PRICE
from config.reports.money.pipeline import pipeline
from config.reports.money.reservations import booked_revenue, realised_prices, up_for_renewal
from config.reports.money.views import REPORTS
from inventory.common.errors import Refused
from inventory.common.money import Money
from inventory.common.terms import DAY, Length, Term, today
from inventory.maintenance import take_out
from inventory.models import Allocation
from inventory.reservations import change_reservation, give_back
from planner.fit import find_fit
from planner.sales import quotes, renewals
from planner.sales.drafts import ExtraOffer, LineOffer
from tests.config.test_reports import download
from tests.inventory.factories import (
    BlockFactory,
    HoldFactory,
    RegionFactory,
    ReservationFactory,
    StaffFactory,
    gpu,
)
from tests.planner.desk.deals import END, JUNE, MARCH, YEAR, deal, ramp, rated_block
from tests.planner.factories import RequestFactory

PAGE = "/admin/reports/revenue/"
ALWAYS = Term(date.min, date.max)
APRIL = date(2027, 4, 1)


@pytest.fixture(autouse=True)
def january(db, time_machine):
    time_machine.move_to(datetime(2027, 1, 4, 9, tzinfo=UTC))


def win(quote):
    return quotes.accept(request=quote.request, version=quote.version, actor="customer")


def sold(block, price="2.00", currency="EUR", **more):
    agreed = {"price_per_gpu_hour": price and Decimal(price), "currency": currency if price else ""}
    return ReservationFactory(**{"block": block, "count": 8, "start": MARCH, "end": APRIL} | agreed | more)


def amounts(ledger, by, currency="EUR"):
    return {name: (sums.first, sums.second) for name, sums in ledger.by(by, currency).items()}


def test_a_ramps_revenue_follows_its_steps_and_leaves_out_extras():
    extras = [ExtraOffer("Storage", Decimal(4000), "month")]
    win(deal(ramp(rated_block("FRA-1")), extras=extras))
    months = booked_revenue(ALWAYS).by("month", "EUR")
    assert len(months) == 12
    assert months[MARCH].total.amount == 64 * 31 * 24 * Decimal("2.10")
    assert months[JUNE].total.amount == 256 * 30 * 24 * Decimal("2.10")


def test_holds_first_refusals_maintenance_and_released_reservations_are_not_revenue():
    block = rated_block("FRA-1")
    first_refusal = {"first_refusal_months": 12, "first_refusal_until": date(2027, 12, 1)}
    quote = win(deal([LineOffer(block, 64, YEAR)], **first_refusal))
    take_out(block=block, count=16, term=Term(JUNE, JUNE + 2 * DAY), reason="Cooling", actor="ops")
    HoldFactory(block=block), sold(block, status="released")
    assert Allocation.objects.first_refusals().exists()
    for ledger in (booked_revenue(ALWAYS), realised_prices(ALWAYS), up_for_renewal(ALWAYS)):
        assert (ledger.currencies, ledger.total("EUR").records) == (["EUR"], {quote.hold_id})
    assert booked_revenue(ALWAYS).total("EUR").total == quote.total


def test_currencies_stay_apart_and_no_price_is_not_a_price_of_zero(admin_client):
    block = rated_block("FRA-1")
    sold(block, owner=StaffFactory(username="=sam")), sold(block, "3.00", "USD"), sold(block, "0", "GBP")
    sold(block, None)
    rows = download(admin_client, f"{PAGE}?csv")
    assert [(row["currency"], row["revenue"], row["owner"]) for row in rows] == [
        ("EUR", "11904.00", "'=sam"),
        ("GBP", "0.00", ""),
        ("USD", "17856.00", ""),
        ("", "", ""),
    ]
    assert {(row["month"], row["gpu"], row["region"], row["gpu_hours"]) for row in rows} == {
        ("2027-03", "H100", "Frankfurt", "5952")
    }
    page = admin_client.get(PAGE).text
    for words in ("€11,904.00 is booked", "$17,856.00 is booked", "1 reservation with no agreed price"):
        assert words in page


def test_a_period_cuts_a_reservation_at_its_months(admin_client):
    sold(rated_block("FRA-1"), start=date(2025, 12, 15), end=date(2028, 2, 1))
    months = {
        period: [row["month"] for row in download(admin_client, f"{PAGE}?period={period}&csv")]
        for period in ("past", "next", "all")
    }
    assert months["all"] == ["2025-12", *months["past"], *months["next"], "2028-01"]


def test_the_pipeline_has_a_quote_at_its_total_and_a_request_at_its_choice_or_the_lowest_list_price():
    block = rated_block("FRA-1", count=1024)
    BlockFactory(price_per_gpu_hour="3.00"), BlockFactory(price_per_gpu_hour="1.00", currency="USD")
    terms = {"prepay_percent": Decimal(30), "prepay_discount_percent": Decimal(5)}
    extras = [ExtraOffer("Storage", Decimal("4000.01"), "month")]
    quote = deal(ramp(block), RequestFactory(owner=StaffFactory(username="quoted")), extras=extras, **terms)
    RequestFactory(
        count=256, start=MARCH, first_count=60, full_from=JUNE, owner=StaffFactory(username="ramp")
    )
    chooser = RequestFactory(count=2000, start=MARCH, min_count=512, owner=StaffFactory(username="chose"))
    option = find_fit(chooser.need).options[0]
    chooser.chosen = option.as_json()
    chooser.save()
    unpriced = RequestFactory(gpu=gpu("B200"))
    RequestFactory(status="lost"), win(deal([LineOffer(block, 8, YEAR)]))

    ledger = pipeline()
    assert amounts(ledger, "owner") == {
        "quoted": (quote.total.amount, 0),
        "ramp": (0, (64 * 92 + 256 * 274) * 24 * Decimal("2.10")),
        "chose": (0, option.total.amount),
    }
    assert (ledger.currencies, ledger.total(NO_PRICE).records) == (["EUR", NO_PRICE], {unpriced.pk})


def test_a_quote_that_has_run_out_no_longer_counts_as_quoted(time_machine):
    deal([LineOffer(rated_block("FRA-1"), 256, YEAR, Money(Decimal(1), "EUR"))])
    time_machine.shift(timedelta(days=8))
    assert amounts(pipeline(), "gpu") == {"H100": (0, 256 * 366 * 24 * Decimal("2.10"))}


def test_the_realised_price_is_weighted_by_hours_and_compared_with_the_rate_of_its_term():
    block = rated_block("FRA-1")
    sold(block, "2.00", count=24, end=END, discount_percent=10), sold(block, "2.40")
    other_currency, no_list = sold(block, currency="USD"), sold(BlockFactory())
    ledger = realised_prices(Term(MARCH, APRIL))
    realised, listed = (price.amount for price in ledger.total("EUR").per_gpu_hour)
    assert (realised, listed) == (Decimal("1.95"), Decimal("2.175"))  # 3 parts at 1.80 of 2.10, 1 at 2.40
    assert ledger.total(NO_PRICE).records == {other_currency.pk, no_list.pk}


def test_a_ramp_and_its_expansion_at_the_blocks_rate_are_at_list_price():
    quote = win(deal(ramp(rated_block("FRA-1", count=512))))
    first = Allocation.objects.get(pk=quote.hold_id)
    win(renewals.offer(lines=[renewals.expansion(first, count=8, start=JUNE)], actor="sales"))
    assert realised_prices(ALWAYS).total("EUR").first_as_percent_of_second == 100


def test_all_of_a_ramp_is_in_talks_once_it_is_quoted_for_renewal():
    quote = win(deal(ramp(rated_block("FRA-1"))))
    lines = [renewals.renewal(each, length=Length(12)) for each in Allocation.objects.order_by("pk")]
    renewals.offer(lines=lines, actor="sales")
    assert amounts(up_for_renewal(ALWAYS), "gpu") == {"H100": (quote.total.amount, 0)}


def test_what_is_renewed_or_ended_early_is_not_up_for_renewal():
    block = rated_block("FRA-1")
    _, asked, renewed, ended = (sold(block, count=count) for count in (8, 16, 32, 64))
    renewals.offer(lines=[renewals.renewal(asked, length=Length(12))], actor="sales")
    win(renewals.offer(lines=[renewals.renewal(renewed, length=Length(12))], actor="sales"))
    give_back(reservation=ended, since=MARCH + 9 * DAY, keep=0, reason="Done", actor="sales")
    ledger = up_for_renewal(Term(today(), date(2028, 1, 1)))
    assert amounts(ledger, "month") == {MARCH: (16 * 744 * 2, 8 * 744 * 2)}


def test_idle_gpus_are_those_that_nobody_has_on_the_days_that_the_block_is_open():
    block = rated_block("FRA-1", available_until=date(2027, 4, 11))
    sold(block, count=248), HoldFactory(block=block, count=8, start=APRIL, end=APRIL + DAY)
    take_out(block=block, count=16, term=Term(MARCH, MARCH + 2 * DAY), reason="Cooling", actor="ops")
    unpriced = BlockFactory(region=RegionFactory(name="Oslo"))
    ledger = idle_gpus(Term(today(), END))
    hourly = 24 * Decimal("2.40")
    assert amounts(ledger, "month") == {MARCH: (8 * 29 * hourly, 0), APRIL: ((256 * 10 - 8) * hourly, 0)}
    assert ledger.total(NO_PRICE).records == {unpriced.pk}


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTS)
def test_each_report_has_a_picture_and_a_csv_that_adds_up_to_its_answer(admin_client, name):
    assert "money-chart" not in admin_client.get(f"{PAGE}?report={name}").text
    sold(rated_block("FRA-1"), end=JUNE), RequestFactory()
    rows = download(admin_client, f"{PAGE}?report={name}&csv")
    for by in (*REPORTS[name].dimensions, "nonsense"):
        response = admin_client.get(f"{PAGE}?report={name}&by={by}")
        (section,) = response.context["sections"]
        assert "money-chart" in response.text
        in_csv = sum(Decimal(amount) for row in rows for amount in list(row.values())[7:9])
        assert in_csv == sum(row.sums.total.amount for row in section.rows) == section.total.total.amount > 0


class Desk:
    """Random deals, and random changes to them."""

    def __init__(self, random, blocks):
        self.random, self.blocks = random, blocks

    def price(self, block):
        return Money(Decimal(self.random.randrange(1, 60_000)) / 10_000, block.currency)

    def terms(self):
        return {
            "prepay_percent": Decimal(30),
            "prepay_discount_percent": Decimal(self.random.choice(["0", "3.33"])),
        }

    def day_in(self, reservation):
        return max(today(), reservation.start + self.random.randrange(reservation.term.days) * DAY)

    def new_deal(self, _):
        block, start = self.random.choice(self.blocks), today() + self.random.randint(9, 60) * DAY
        term = Term(start, start + self.random.randint(20, 400) * DAY)
        lines = [
            LineOffer(block, 24, term, self.price(block)),
            LineOffer(block, 8, Term(start + 11 * DAY, term.end)),
        ]
        win(deal(lines[: self.random.randint(1, 2)], **self.terms()))

    def renew(self, reservation):
        line = renewals.renewal(reservation, length=self.random.choice([Length(5), Length(days=45)]))
        win(renewals.offer(lines=[line], actor="sales", **self.terms()))

    def expand(self, reservation):
        line = renewals.expansion(reservation, count=8, start=self.day_in(reservation) + DAY)
        win(renewals.offer(lines=[line], actor="sales"))

    def end_early(self, reservation):
        give_back(
            reservation=reservation, since=self.day_in(reservation), keep=0, reason="Done", actor="sales"
        )

    def shrink(self, reservation):
        give_back(
            reservation=reservation, since=self.day_in(reservation), keep=8, reason="Less", actor="sales"
        )

    def grow(self, reservation):
        change_reservation(
            reservation=reservation, count=40, term=reservation.term, from_today=True, actor="sales"
        )


def trade(random, blocks, time_machine):
    """Thirty steps through the desk's own functions. Returns how many of each kind went through."""
    desk, done = Desk(random, blocks), Counter()
    steps = [desk.new_deal, desk.new_deal, desk.renew, desk.expand, desk.end_early, desk.shrink, desk.grow]
    for _ in range(30):
        running = list(Allocation.objects.reservations().filter(kind="sale", end__gt=today()).order_by("pk"))
        step = random.choice(steps) if running else desk.new_deal
        try:
            step(running and random.choice(running))
            done[step.__name__] += 1
        except Refused:
            pass
        time_machine.shift(timedelta(days=random.randrange(12)))
    return done


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 9))])
def test_revenue_by_month_adds_up_to_the_reservations_values_to_the_cent(time_machine, seed):
    rates = {"count": 4096, "price_per_gpu_hour": "2.3457", "rates": {6: "1.9999"}}
    blocks = [BlockFactory(currency=currency, **rates) for currency in ("EUR", "USD")]
    assert len(trade(Random(seed), blocks, time_machine)) >= 4

    values, by_day = defaultdict(Decimal), defaultdict(Decimal)
    reservations = Allocation.objects.reservations()
    for each in reservations:
        values[each.currency] += each.value.amount
        daily = each.count * 24 * each.price_per_gpu_hour * (1 - each.discount_percent / 100)
        for number in range(each.term.days):
            by_day[each.currency, (each.start + number * DAY).replace(day=1)] += daily
    ledger, middle = booked_revenue(ALWAYS), today().replace(day=1)
    halves = booked_revenue(Term(date.min, middle)), booked_revenue(Term(middle, date.max))
    assert ledger.currencies == sorted(values)
    for currency, value in values.items():
        months = ledger.by("month", currency)
        assert sum(sums.first for sums in months.values()) == value
        assert sum(half.total(currency).first for half in halves) == value
        for month, sums in months.items():
            assert sums.first == round(sums.first, 2)
            assert abs(sums.first - by_day[currency, month]) <= Decimal("0.02") * len(sums.records)
