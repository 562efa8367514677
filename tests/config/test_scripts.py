"""What people send who know only the names of the routes and their fields."""

import pytest

from inventory.terms import today
from tests.inventory.factories import BlockFactory, RegionFactory

pytestmark = pytest.mark.django_db


def post(client, path, **body):
    return client.post(f"/api/v1/{path}", body, "application/json")


def test_an_empty_value_in_a_query_counts_as_left_out(client):
    BlockFactory()
    blanks = dict.fromkeys(("weeks", "region", "backup_gpu", "backup_count", "latest_start", "min_count"), "")
    answer = client.get("/api/v1/fit", {"gpu": "H100", "count": 8, "start": today(), "months": 1} | blanks)
    assert answer.json()["verdict"] == "fits"


@pytest.mark.parametrize("term", [{"months": 3}, {"weeks": 2}])
def test_an_option_of_a_fit_can_be_held_as_it_came(staff_api, term):
    BlockFactory()
    fit = staff_api.get("/api/v1/fit", {"gpu": "H100", "count": 8, "start": today()} | term)
    option = fit.json()["options"][0]
    assert post(staff_api, "holds", **option).json()["end"] == option["end"]


def test_a_hold_takes_numbers_as_text_and_null_for_what_is_left_out(staff_api):
    hold = {"block": BlockFactory().reference, "start": today(), "months": "3", "customer": None}
    assert post(staff_api, "holds", **hold, count="64").json()["count"] == 64
    assert list(post(staff_api, "holds", **hold, count=True).json()["errors"]) == ["count"]


def test_stock_takes_numbers_as_text_and_a_currency_in_lower_case(staff_api):
    row = {"gpu": "H100", "region": RegionFactory().slug, "price_per_gpu_hour": "2.1", "currency": "usd"}

    def report(free):
        return staff_api.put(
            "/api/v1/stock", {"stock": [row | {"free_per_machine": free}]}, "application/json"
        )

    [stored] = report(["8", 2]).json()["stock"]
    assert (stored["free_per_machine"], stored["currency"]) == ([8, 2], "USD")
    assert [report(free).status_code for free in ([-1], [True], [1.5])] == [422] * 3


@pytest.mark.parametrize(
    ("given", "tokens"), [("8k", 8192), ("128K", 131072), ("1M", 2**20), ("8,000", 8000)]
)
def test_a_context_is_read_as_the_names_of_models_write_it(client, given, tokens):
    assert post(client, "sizing", model="70B", context=given).json()["context"] == tokens
    assert client.get("/size/", {"context": given}).context["answer"].question.job.context == tokens


def test_stock_for_a_region_that_is_not_there_says_how_to_add_it(staff_api):
    row = {"gpu": "H100", "region": "frankfurt", "free_per_machine": [8]}
    refusal = staff_api.put("/api/v1/stock", {"stock": [row]}, "application/json")
    assert "Add it under Regions" in refusal.json()["errors"]["stock.0.region"][0]
