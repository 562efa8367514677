import pytest

from planner.models.requests import Request
from tests.planner.factories import RequestFactory

pytestmark = pytest.mark.usefixtures("block_a")

QUESTION = {"gpu": "H100", "count": 128, "start": "2027-03-01", "months": 3}
BODY = QUESTION | {"name": "Sample Customer", "email": "customer@example.com"}


def post(client, **changes):
    return client.post("/api/v1/requests", BODY | changes, content_type="application/json")


def patch(client, token, **changes):
    return client.patch(f"/api/v1/requests/{token}", changes, content_type="application/json")


def test_a_request_that_does_not_fit_is_still_taken(client, settings):
    response = post(client, count=512)
    sent = response.json()
    assert (response.status_code, sent["reference"]) == (201, Request.objects.get(source="api").reference)
    assert sent["booking_url"] == f"{settings.PLANNER_SITE_URL}/book/{sent['token']}/"
    assert client.get(f"/api/v1/requests/{sent['token']}").json() == sent


def test_an_option_is_chosen_by_its_key_and_one_that_is_not_on_offer_is_a_conflict(client):
    option = client.get("/api/v1/fit", QUESTION).json()["options"][0]
    assert post(client, option=option["key"]).json()["chosen_option"] == option
    assert post(client, option=option["key"], count=8).status_code == 409


@pytest.mark.parametrize(
    ("field", "value"),
    [("months", 37), ("count", 100_001), ("name", "A\nB"), ("email", "x"), ("notes", "x" * 5001)],
)
def test_bad_input_names_its_field_and_stores_nothing(client, field, value):
    response = post(client, **{field: value})
    assert (response.status_code, list(response.json()["errors"])) == (422, [field])
    assert not Request.objects.exists()


def test_an_amendment_changes_only_what_it_names_and_drops_the_chosen_option(client):
    key = client.get("/api/v1/fit", QUESTION).json()["options"][0]["key"]
    sent = post(client, region="eu", notes="Kept", option=key).json()
    changed = {"months": None, "weeks": 2, "end": "2027-03-15", "region": None, "chosen_option": None}
    assert patch(client, sent["token"], weeks=2, region=None).json() == sent | changed
    assert list(patch(client, sent["token"], count=None).json()["errors"]) == ["count"]


def test_the_notes_can_be_amended_after_the_start_has_passed(client, new_year):
    token = post(client).json()["token"]
    new_year.move_to("2027-04-01T09:00Z")
    assert patch(client, token, notes="Still keen").json()["notes"] == "Still keen"


def test_a_withdrawn_request_cannot_be_amended_and_a_won_one_cannot_be_withdrawn(client):
    token = post(client).json()["token"]
    assert client.delete(f"/api/v1/requests/{token}").json()["status"] == "withdrawn"
    assert patch(client, token, count=8).status_code == 409
    assert client.delete(f"/api/v1/requests/{RequestFactory(status='won').private_token}").status_code == 409


def test_staff_list_requests_by_status_without_their_private_links(client, staff_api):
    RequestFactory()
    won = RequestFactory(status="won")
    response = staff_api.get("/api/v1/requests?status=won")
    assert [item["reference"] for item in response.json()["items"]] == [won.reference]
    assert won.private_token not in response.text
    assert client.get("/api/v1/requests").status_code == 401
