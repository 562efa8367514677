import csv
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from inventory import holds
from inventory.common.history import history_of
from inventory.common.terms import DAY, add_months, today
from planner.fit import find_fit
from planner.models.requests import Request
from planner.sales.prospects import fitting_now
from tests.inventory.factories import BlockFactory, RegionFactory, ReservationFactory, StaffFactory
from tests.planner.desk.offers import desk_url, fresh, offer
from tests.planner.factories import QuoteFactory, RequestFactory

QUEUE = "/admin/planner/request/"


def listed(client, **query):
    return set(client.get(QUEUE, query).context["cl"].result_list)


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def test_the_queue_shows_value_and_whether_each_request_fits_now(sales, block):
    offer(RequestFactory(company="Held Ltd", count=8), block)
    RequestFactory(company="Fitting Ltd", count=64)
    RequestFactory(company="Vast Ltd", count=2048, months=0, weeks=3)
    rows = sales.get(QUEUE).text.split("<tr")
    for company, value, fit in [
        ("Held", "96", "Held"),
        ("Fitting", "768", "Fits"),
        ("Vast", "1,433.6", "No fit"),
    ]:
        (row,) = [row for row in rows if f"{company} Ltd" in row]
        assert f">{value}<" in row
        assert f">{fit}<" in row


def test_the_queue_opens_on_open_requests_and_a_search_looks_at_all(sales, gpu_request):
    lost = RequestFactory(status="lost", company="Gone Away")
    assert listed(sales) == {gpu_request}
    assert listed(sales, q="gone") == listed(sales, stage="lost") == {lost}
    assert listed(sales, stage="nonsense") == listed(sales, owner="nonsense") == set()


def test_overdue_means_a_missed_date_or_two_days_without_a_first_answer(sales):
    late = {
        RequestFactory(next_action_on=today() - DAY, status="won"),
        RequestFactory(created_at=days_ago(3)),
    }
    RequestFactory(next_action_on=today(), created_at=days_ago(3))
    RequestFactory(created_at=days_ago(1))
    RequestFactory(created_at=days_ago(3), status="in_talks")
    assert listed(sales, stage="overdue") == late


def test_open_requests_from_one_address_or_company_are_flagged(sales):
    twins = {
        *RequestFactory.create_batch(2, email="twice@example.com", company=""),
        RequestFactory(company="Twin Labs"),
        RequestFactory(company="twin labs"),
    }
    RequestFactory(company="")
    RequestFactory(company="Back Again")
    RequestFactory(company="Back Again", status="lost")
    assert listed(sales, duplicate="likely") == twins
    assert sales.get(QUEUE).text.count("Duplicate?") == 4


def test_bulk_assignment_asks_who_and_writes_each_history(sales, staff_in):
    chosen, left, colleague = RequestFactory.create_batch(2), RequestFactory(), staff_in("Sales").user
    selection = {"action": "assign", "_selected_action": [request.pk for request in chosen]}
    assert "Assign 2 requests" in sales.post(QUEUE, selection | {"index": 0}).text
    sales.post(QUEUE, selection | {"owner": colleague.pk})
    assert listed(sales, owner=colleague.pk) == set(chosen)
    assert history_of(chosen[0]).get().text == f"Assigned to {colleague}."
    sales.post(QUEUE, {"action": "take", "_selected_action": [left.pk], "index": 0})
    assert listed(sales, owner="me") == {left}


def test_the_export_has_plain_columns_and_no_formula(sales, block):
    gpu_request = RequestFactory(company="=1+1")
    response = sales.post(QUEUE, {"action": "export_csv", "_selected_action": [gpu_request.pk], "index": 0})
    (row,) = csv.DictReader(response.getvalue().decode("utf-8-sig").splitlines())
    assert (row["company"], row["count"], row["fits_now"]) == ("'=1+1", "64", "fits")


def test_quotes_export_with_totals_that_a_spreadsheet_can_add(sales):
    quote = QuoteFactory()
    selection = {"action": "export_csv", "_selected_action": [quote.pk], "index": 0}
    response = sales.post(reverse("admin:planner_quote_changelist"), selection)
    (row,) = csv.DictReader(response.getvalue().decode("utf-8-sig").splitlines())
    assert (row["total"], row["currency"]) == (str(quote.total.amount), "EUR")


def test_the_tabs_count_within_the_other_filters(sales, gpu_request):
    RequestFactory(owner=sales.user, status="won")
    tabs = sales.get(QUEUE, {"owner": "me"}).context["cl"].tabs
    assert {tab["name"]: tab["count"] for tab in tabs if tab["count"]} == {"won": 1, "all": 1}


def grow_to(rows):
    """Doubles the table inside the database, which takes a tenth of the time that the ORM would."""
    columns = [
        field.column for field in Request._meta.fields if field.column not in ("id", "reference", "email")
    ]
    names = ", ".join(map(connection.ops.quote_name, columns))
    with connection.cursor() as cursor:
        while (count := Request.objects.count()) < rows:
            cursor.execute(
                f"INSERT INTO planner_request (reference, email, {names}) "
                f"SELECT 'R{count}-' || id, id || '-{count}@example.com', {names} FROM planner_request "
                f"LIMIT {rows - count}"
            )


@pytest.mark.slow
def test_each_list_takes_no_more_queries_with_50_000_requests_than_with_three(sales, block):
    lists = [QUEUE, f"{QUEUE}?stage=all&duplicate=likely", desk_url("fitting")]
    lists.append(reverse("admin:planner_quote_changelist"))

    def count_queries(url):
        with CaptureQueriesContext(connection) as queries:
            assert sales.get(url).status_code == 200
        return len(queries)

    QuoteFactory()
    RequestFactory.create_batch(2, owner=StaffFactory(), region=block.region)
    sales.get(QUEUE)
    few = [count_queries(url) for url in lists]
    QuoteFactory.create_batch(10, hold__block=BlockFactory(count=1024))
    sales.get(QUEUE)
    grow_to(50_000)
    assert [url for url, most in zip(lists, few, strict=True) if count_queries(url) > most] == []


def test_when_capacity_frees_up_the_requests_that_fit_are_listed_oldest_first(sales, block):
    taken = ReservationFactory(block=block, count=128, end=add_months(today(), 30))
    newest, oldest, middle = (RequestFactory(created_at=days_ago(age)) for age in (1, 9, 5))
    RequestFactory(count=256)
    RequestFactory(status="lost")
    RequestFactory(region=RegionFactory(name="Oslo"))
    assert list(fitting_now()) == []
    holds.release(allocation=taken, actor="sales")
    found = sales.get(desk_url("fitting")).context["prospects"]
    assert [(each.request, each.rivals) for each in found] == [
        (oldest, []),
        (middle, []),
        (newest, [oldest, middle]),
    ]
    offer(oldest, block)
    assert [each.request for each in fitting_now()] == [middle, fresh(newest)]


@pytest.mark.parametrize(
    "leeway",
    [
        {},
        {"min_count": 32},
        {"min_count": 8},
        {"latest_start": add_months(today(), 4)},
        {"start": today() - DAY},
    ],
)
@pytest.mark.parametrize("count", [20, 64])
def test_the_list_of_what_fits_agrees_with_the_fit_answer(db, count, leeway):
    ReservationFactory(block=BlockFactory(min_gpus=24, listed=False), count=96)
    gpu_request = RequestFactory(count=count, **leeway)
    fits = find_fit(gpu_request.need, unlisted_too=True).verdict == "fits"
    assert len(list(fitting_now())) == fits
