"""Ramps and splits with known answers, from the planner to the request and the call."""

import json
import re
from datetime import date
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bookings.briefs import brief
from inventory.common.terms import Length
from inventory.models import Block, Rate
from inventory.needs import Need, Place, Ramp
from inventory.snapshot import announce_change
from notifications.models.messages import Message
from planner.admin.offers import initial_offer
from planner.api.fit import FitAnswer
from planner.fit import find_fit
from planner.models.requests import Request
from planner.sales.prospects import fitting_now
from tests.bookings.factories import CallFactory
from tests.inventory.factories import BlockFactory, RegionFactory, ReservationFactory, gpu
from tests.planner.fit.conftest import JUNE, MARCH, SEPTEMBER
from tests.planner.fit.test_entry_points import command
from tests.support.open_forms import OpenForm

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("new_year")]

NEXT_MARCH = date(2028, 3, 1)
YEAR = {"gpu": "H100", "start": "2027-03-01", "months": 12}
RAMP = YEAR | {"count": 256, "first_count": 64, "full_from": "2027-06-01"}
CONTACT = {"name": "Kim", "email": "kim@example.com"}
TWO_FABRICS = (
    "These are two separate fabrics. That suits serving and separate jobs, but not one training run."
)


def block(reference, count, price="2.40", **fields):
    return BlockFactory(reference=reference, count=count, price_per_gpu_hour=price, **fields)


def fit(count, **fields):
    return find_fit(Need(gpu=gpu(), count=count, start=MARCH, length=Length(12), **fields))


def shares(count, **fields):
    return [
        [(str(line.block), line.count) for line in each.lines] for each in fit(count, **fields).combinations
    ]


def send(client, need, **more):
    return client.post("/api/v1/requests", need | CONTACT | more, content_type="application/json")


def send_with_combination(client, need):
    key = client.get("/api/v1/fit", need).json()["combinations"][0]["key"]
    assert send(client, need, option=key).status_code == 201
    return Request.objects.get()


@pytest.fixture
def helsinki():
    region = RegionFactory(name="Helsinki", country="FI")
    return block("HEL-1", 1024, region=region), block("HEL-2", 512, region=region)


@pytest.fixture
def filling_up():
    """64 are free from March, and 256 from June. Only a whole year meets its minimum and its better rate."""
    filling = block("FRA-1", 256, min_term_months=12)
    Rate.objects.create(block=filling, months=12, price_per_gpu_hour=Decimal("2.10"))
    ReservationFactory(block=filling, count=192, start=MARCH, end=JUNE)
    return filling


def offered_lines(request):
    """The lines that the offer form starts from."""
    first = initial_offer(request, None, option_key="")
    lines = [first, *first["lines"]]
    return [
        (str(Block.objects.get(pk=each["block"])), each["count"], each["start"], each["term"])
        for each in lines
    ]


def test_1500_gpus_are_split_into_1024_and_480_on_two_fabrics(client, helsinki):
    need = YEAR | {"count": 1500}
    answer = client.get("/api/v1/fit", need).json()
    [split] = answer["combinations"]
    assert [(line["block"], line["count"]) for line in split["lines"]] == [("HEL-1", 1024), ("HEL-2", 480)]
    assert (split["kind"], split["total"], split["currency"]) == ("split", "31706726.40", "EUR")
    assert (answer["verdict"], [option["count"] for option in answer["options"]]) == ("near", [1024])
    assert FitAnswer(**answer).model_dump(mode="json") == answer == json.loads(command(need, "--json"))
    for text in (client.get("/", need).text, command(need)):
        assert "Split 1,504 GPUs over 2 blocks" in text
        assert TWO_FABRICS in text
        assert "€31,706,726.40" in text


def test_a_ramp_adds_192_to_64_in_one_block_at_the_rate_of_the_whole_year(client, filling_up):
    [ramp] = client.get("/api/v1/fit", YEAR | {"count": 256}).json()["combinations"]
    names = ("block", "count", "start", "end", "price_per_gpu_hour", "total")
    assert [tuple(line[name] for name in names) for line in ramp["lines"]] == [
        ("FRA-1", 64, "2027-03-01", "2028-03-01", "2.1000", "1180569.60"),
        ("FRA-1", 192, "2027-06-01", "2028-03-01", "2.1000", "2651443.20"),
    ]
    page = client.get("/", YEAR | {"count": 256}).text
    assert "€1,180,569.60 + €2,651,443.20 = €3,832,012.80" in page
    assert "separate fabrics" not in page


def test_a_minimum_of_24_months_for_6_is_near_but_not_called_close(client):
    block("A", 64, min_term_months=24)
    need = YEAR | {"count": 64, "months": 6}
    assert client.get("/api/v1/fit", need).json()["verdict"] == "near"
    answer = client.get("/", need, headers={"HX-Request": "true", "HX-Target": "answer"}).text
    assert "4 times the GPU-hours that you asked for: 1,122,816, not 282,624." in answer
    assert "close" not in answer
    key = client.get("/api/v1/fit", need).json()["options"][0]["key"]
    assert "4 times the GPU-hours" in client.get("/request/", need | {"option": key}).text
    page = client.get("/", need | {"months": 18}).text
    assert "but close." in page
    assert "times the GPU-hours" not in page


def test_a_need_that_fits_one_block_has_no_combinations(helsinki):
    assert shares(1024) == shares(1500, min_count=1000) == []


def test_a_split_is_offered_where_no_option_is_near(client):
    for name in "ABC":
        block(name, 64)
    assert (fit(192).verdict, shares(192)) == ("none", [[("A", 64), ("B", 64), ("C", 64)]])
    assert "Not in one block, but as a split." in client.get("/", YEAR | {"count": 192}).text


def test_one_region_beats_a_lower_price_and_fewer_blocks_beat_both(helsinki):
    block("FRA-1", 1024, price="1.00")
    assert shares(1500) == [[("HEL-1", 1024), ("HEL-2", 480)]]
    assert shares(2000) == [[("FRA-1", 1024), ("HEL-1", 976)]]


def test_a_smaller_and_cheaper_block_takes_the_rest():
    block("A", 128), block("B", 128, price="2.60"), block("C", 64, price="1.50")
    assert shares(192) == [[("A", 128), ("C", 64)]]


def test_blocks_that_are_sold_whole_must_add_up_exactly():
    for name, count in {"A": 128, "B": 96, "C": 80, "D": 64}.items():
        block(name, count, min_gpus=count)
    assert shares(176) == [[("B", 96), ("C", 80)]]
    assert shares(184) == []


@pytest.mark.parametrize(
    "change", [{"currency": "USD"}, {"listed": False}, {"min_term_months": 24}, {"min_gpus": 2000}]
)
def test_a_block_whose_rules_forbid_it_is_in_no_split(helsinki, change):
    Block.objects.filter(reference="HEL-2").update(**change)
    announce_change()
    assert shares(1500) == []


def test_a_named_region_is_left_openly_and_the_eu_never(client):
    frankfurt = block("FRA-1", 64).region
    block("OSL-1", 64, region=RegionFactory(name="Oslo", country="NO"))
    assert shares(128, place=Place(eu_only=True)) == []
    assert shares(128, place=Place(frankfurt)) == [[("FRA-1", 64), ("OSL-1", 64)]]
    page = client.get("/", YEAR | {"count": 128, "region": "frankfurt"}).text
    assert "64 of the GPUs are outside Frankfurt." in page


def test_a_ramp_into_another_block_stands_on_its_own_term(client):
    block("A", 64)
    later = block("B", 192, earliest_start=JUNE, min_term_months=6)
    Rate.objects.create(block=later, months=12, price_per_gpu_hour=2)
    [ramp] = fit(256).combinations
    assert [(line.count, line.term.start, str(line.price)) for line in ramp.lines] == [
        (64, MARCH, "€2.40"),
        (192, JUNE, "€2.40"),
    ]
    assert TWO_FABRICS in client.get("/", YEAR | {"count": 256}).text
    later.min_term_months = 12
    later.save()
    assert shares(256) == []


def test_a_split_with_a_price_on_request_has_no_total(client):
    block("A", 64), block("B", 64, price=None)
    sent = send_with_combination(client, YEAR | {"count": 128})
    assert sent.chosen_combination["total"] is None
    assert "Total: on request." in client.get(sent.private_path).text


def test_combinations_cost_no_query(client, helsinki):
    result = fit(1500)
    with CaptureQueriesContext(connection) as queries:
        assert result.as_json()["combinations"]
    assert not queries


def test_a_chosen_split_reaches_the_request_its_emails_the_call_and_the_offer(client, helsinki):
    need = YEAR | {"count": 1500}
    [split] = client.get("/api/v1/fit", need).json()["combinations"]
    link = f"/request/?gpu=H100&count=1500&start=2027-03-01&term=12m&option={split['key']}"
    assert link.replace("&", "&amp;") in client.get("/", need).text
    assert client.post(link, CONTACT).status_code == 302

    sent = Request.objects.get()
    state = client.get(f"/api/v1/requests/{sent.private_token}").json()
    assert (state["chosen_combination"], state["chosen_option"]) == (split, None)
    assert offered_lines(sent) == [("HEL-1", 1024, MARCH, "12m"), ("HEL-2", 480, MARCH, "12m")]
    sections = brief(CallFactory(request=sent))
    emails = [message.text for message in Message.objects.filter(kind__startswith="request.")]
    assert len(emails) == 2
    for text in (
        client.get(sent.private_path).text,
        dict(sections[f"Request {sent}"])["Chosen option"],
        *emails,
    ):
        words = " ".join(text.split())
        assert "480 × H100 in Helsinki (block HEL-2)" in words
        assert TWO_FABRICS in words
    assert "480 × H100 in HEL-2" in dict(sections["Fit"])["Split"]


def test_a_chosen_option_is_one_line_which_follows_a_renamed_block(client, helsinki):
    need = YEAR | {"count": 1500}
    send(client, need, option=client.get("/api/v1/fit", need).json()["options"][0]["key"])
    helsinki[0].reference = "HEL-ONE"
    helsinki[0].save()
    assert offered_lines(Request.objects.get()) == [("HEL-ONE", 1024, MARCH, "12m")]


@pytest.mark.parametrize(
    ("change", "words"), [({"count": 8}, "no longer"), ({"price_per_gpu_hour": 3}, "price")]
)
def test_a_split_that_changed_before_it_was_sent_is_refused(client, helsinki, change, words):
    key = fit(1500).combinations[0].key
    Block.objects.filter(reference="HEL-2").update(**change)
    announce_change()
    response = send(client, YEAR | {"count": 1500}, option=key)
    assert (response.status_code, Request.objects.count()) == (409, 0)
    assert words in response.text


def test_the_private_page_follows_a_chosen_ramp(client, filling_up):
    sent = send_with_combination(client, YEAR | {"count": 256})
    assert "Your chosen option is free right now.<" in client.get(sent.private_path).text

    Rate.objects.update(price_per_gpu_hour="2.20")
    announce_change()
    page = client.get(sent.private_path).text
    assert "Total: €4,014,489.60." in page
    assert "The total when you chose it was €3,832,012.80." in page

    # Each line alone would still fit.
    ReservationFactory(block=filling_up, count=8, start=SEPTEMBER)
    assert "no longer on offer" in client.get(sent.private_path).text


def test_amending_keeps_swaps_or_drops_a_combination(client, helsinki):
    sent = send_with_combination(client, YEAR | {"count": 1500})
    OpenForm(client, f"{sent.private_path}amend/").send(notes="Two clusters suit us.")
    sent.refresh_from_db()
    assert (sent.notes, len(sent.chosen_combination["lines"])) == ("Two clusters suit us.", 2)

    OpenForm(client, f"{sent.private_path}amend/").send(option=fit(1500).options[0].key)
    sent.refresh_from_db()
    assert (sent.chosen_option["count"], sent.chosen_combination) == (1024, None)


def test_a_ramp_that_is_asked_for_fits_where_its_full_count_would_not(client, filling_up):
    answer = client.get("/api/v1/fit", RAMP).json()
    assert (answer["verdict"], answer["options"]) == ("fits", [])
    assert answer["reason"] == (
        "FRA-1 has 64 H100 free from 1 March 2027, and 256 from 1 June 2027 to 29 February 2028."
    )
    assert [(each["fits"], each["total"]) for each in answer["combinations"]] == [(True, "3832012.80")]
    assert json.loads(command(RAMP, "--json")) == answer
    page = client.get("/", RAMP).text
    assert "Yes, that fits." in page
    assert "Requested, but not free" not in page

    sent = send_with_combination(client, RAMP)
    assert sent.need.ramp == Ramp(64, JUNE)
    assert "64 at first, and all from 1 June 2027" in client.get(sent.private_path).text
    OpenForm(client, f"{sent.private_path}amend/").send(first_count="", full_from="", option="none")
    assert Request.objects.get().need.ramp is None


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"first_count": 128}, "FRA-1 has 64 H100 free from 1 March 2027 to 31 May 2027, not 128."),
        ({"full_from": "2027-05-01"}, "FRA-1 has 64 H100 free from 1 May 2027 to 29 February 2028, not 256."),
    ],
)
def test_a_ramp_that_is_too_steep_gets_the_one_that_is_free(client, filling_up, change, reason):
    answer = client.get("/api/v1/fit", RAMP | change).json()
    assert (answer["verdict"], answer["reason"]) == ("near", reason)
    [ramp] = answer["combinations"]
    assert [(line["count"], line["start"]) for line in ramp["lines"]] == [
        (64, "2027-03-01"),
        (192, "2027-06-01"),
    ]
    assert not any(each["fits"] for each in [ramp, *answer["options"]])


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"first_count": None}, "first_count"),
        ({"first_count": 250}, "first_count"),
        ({"first_count": 0}, "first_count"),
        ({"full_from": None}, "full_from"),
        ({"full_from": "2027-03-01"}, "full_from"),
        ({"full_from": "2028-02-27"}, "full_from"),
        ({"min_count": 128}, "min_count"),
    ],
)
def test_a_bad_ramp_is_refused_at_its_field(client, change, field):
    response = send(client, RAMP | change)
    assert (response.status_code, list(response.json()["errors"])) == (422, [field])


@pytest.mark.parametrize("day", ["2027-04-01", "2027-07-01"])
def test_a_request_for_a_ramp_outlives_its_dates(client, filling_up, time_machine, day):
    sent = send_with_combination(client, RAMP)
    time_machine.move_to(day)
    assert "no longer on offer" in client.get(sent.private_path).text
    patch = {"data": {"count": 512}, "content_type": "application/json"}
    assert client.patch(f"/api/v1/requests/{sent.private_token}", **patch).json()["first_count"] == 64


def test_sales_sees_that_a_waiting_ramp_fits_and_that_a_second_needs_the_same_gpus(client, filling_up):
    send(client, RAMP), send(client, RAMP)
    first, second = fitting_now()
    assert [line.count for line in first.option.lines] == [64, 192]
    assert (first.rivals, second.rivals) == ([], [first.request])


def test_the_full_count_beside_a_ramp_says_that_it_is_for_the_whole_term(client):
    BlockFactory(count=256)
    assert "Take 256 GPUs for the whole term" in client.get("/", RAMP).text
    assert "Take 256 GPUs for the whole term" in command(RAMP)
    assert "Take 256 GPUs<" in re.sub(r"\s+<", "<", client.get("/", YEAR | {"count": 264}).text)
