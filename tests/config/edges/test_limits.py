import pytest

from benchmarks.past_limits import PAST_LIMITS
from inventory.models import Block
from planner.models.requests import Request
from tests.bookings.factories import CallFactory, HostFactory, slot


@pytest.mark.slow
@pytest.mark.parametrize("case", PAST_LIMITS, ids=lambda case: case.name)
def test_an_input_just_past_a_limit_is_refused_with_the_limit(case, admin_client, monkeypatch):
    # The count must end a feed, not a slow machine.
    monkeypatch.setattr("bookings.calendars.recurrence.RULE_CPU_SECONDS", 120)
    monkeypatch.setattr("bookings.calendars.busy.FEED_CPU_SECONDS", 120)
    assert case.stated in case.send(admin_client, case.make())
    assert not Block.objects.exists()
    assert not Request.objects.exists()


def test_a_fourth_coming_call_for_one_address_is_refused_with_the_limit(db, client, limited):
    host, caller = HostFactory(), {"name": "Sample", "email": "sample@example.com", "zone": "UTC"}
    for days in (4, 5, 6):
        CallFactory(host=host, start=slot(days), **caller)
    response = client.post("/api/v1/calls", caller | {"start": slot(7)}, "application/json")
    assert response.status_code in (409, 422)
    assert "3" in response.json()["detail"]
