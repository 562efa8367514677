"""What a CRM reads and writes: events that need no second call, customers, and lists of what changed."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.models import Call
from config.privacy.erasure import erase_customer
from inventory.common.admin import admin_url
from inventory.common.history import history_of
from inventory.files.headings import CAPACITY, RESERVATIONS
from inventory.files.imports import import_files
from inventory.files.sources import Source
from inventory.holds import release
from inventory.models import Allocation, Customer
from inventory.reservations import give_back
from notifications.models.alerts import Alert
from notifications.models.messages import Endpoint, Message, Subscription
from planner.customers.linking import merge
from planner.models.requests import Request
from planner.sales import queue
from tests.bookings.factories import CallFactory, HostFactory
from tests.config.privacy.people import EMAIL, MARK, book, columns_holding, erase, submit, win
from tests.inventory.factories import BlockFactory, HoldFactory, ReservationFactory, StaffFactory
from tests.notifications.alerts.steps import report
from tests.notifications.factories import AlertFactory
from tests.planner.factories import QuoteFactory, RequestFactory
from tests.support.open_forms import OpenForm
from tests.support.tokens import client_with

pytestmark = pytest.mark.django_db

LISTS = ["requests", "quotes", "holds", "reservations", "calls", "alerts", "customers", "blocks"]
JSON = "application/json"


@pytest.fixture
def crm():
    endpoint = Endpoint.objects.create(url="https://crm.example.com/")
    Subscription.objects.create(name="CRM", endpoint=endpoint, topics=Subscription.Topic.values)


def event(name):
    return Message.objects.filter(payload__type=name).latest("pk").payload["data"]


def test_a_deals_events_name_its_customer_contact_owner_and_amount(crm):
    HostFactory()
    customer = Customer.objects.create(name="Acme", crm_id="001")
    customer.contacts.create(name=f"Sample {MARK}", email=EMAIL)
    request = submit()
    assert (event("request.created")["customer"], event("request.created")["customer_id"]) == (
        request.company,
        None,
    )
    Request.objects.update(customer=customer, owner=StaffFactory(username="sam"))
    request.refresh_from_db()
    quote = win(request, BlockFactory())
    book(request=request)
    expected = {
        **{"customer_id": customer.pk, "crm_id": "001", "owner": "sam", "owner_email": "sam@example.com"},
        **{"contact": {"name": f"Sample {MARK}", "email": EMAIL}},
        **{"total": str(quote.total.amount), "currency": "EUR"},
    }
    for name in (
        "quote.sent",
        "quote.accepted",
        "request.status_changed",
        "reservation.confirmed",
        "call.booked",
    ):
        assert {key: event(name)[key] for key in expected} == expected, name


def test_a_private_link_shows_neither_the_customers_record_nor_the_owner(client):
    request = RequestFactory(
        customer=Customer.objects.create(name="Acme", crm_id="001"), owner=StaffFactory()
    )
    QuoteFactory(request=request)
    for path in ("", "/quote"):
        answer = client.get(f"/api/v1/requests/{request.private_token}{path}").json()
        assert answer.keys().isdisjoint(["customer", "customer_id", "crm_id", "owner", "owner_email"])


@pytest.mark.parametrize("was_removed_first", [False, True])
def test_erasure_reaches_a_contact_in_the_events_of_an_imported_reservation(
    crm, staff_api, was_removed_first
):
    body = {"name": "Acme", "contacts": [{"name": MARK, "email": EMAIL}, {"email": "other@example.com"}]}
    customer = Customer.objects.get(
        pk=staff_api.post("/api/v1/customers", body, JSON, headers={"Idempotency-Key": "1"}).json()["id"]
    )
    release(allocation=ReservationFactory(sold_to=customer), actor="sales")
    assert event("reservation.released")["contact"]["name"] == MARK
    if was_removed_first:
        customer.contacts.filter(email=EMAIL).delete()
    erase()
    assert columns_holding(MARK) == set()
    assert event("reservation.released")["customer"] == "Acme"


def test_erasure_reaches_the_customer_order_and_reason_in_a_won_deals_events(crm):
    quote = win(submit(), BlockFactory())
    Allocation.objects.update(purchase_order=MARK)
    Customer.objects.update(crm_id=MARK)
    give_back(
        reservation=quote.hold, since=quote.start + timedelta(days=9), keep=0, reason=MARK, actor="sales"
    )
    erase()
    assert columns_holding(MARK) == set()
    assert event("reservation.changed")["total"] == "29030.40"  # 64 GPUs for 9 days at 2.10


@pytest.fixture
def changed(staff_api, still_clock):
    """One of each record, an hour old. Returns the lists that have changed since, with their items."""
    customer = Customer.objects.create(name="Acme", owner=StaffFactory(username="sam"))
    customer.contacts.create(email="kim@example.com")
    block = BlockFactory(reference="FRA-1", count=256, rates={12: "2.10"})
    QuoteFactory(hold__block=block, request__customer=customer, request__owner=customer.owner)
    ReservationFactory(reference="RES-1", block=block, sold_to=customer, owner=customer.owner)
    CallFactory(), AlertFactory(count=8)
    still_clock.shift(timedelta(hours=1))
    since = timezone.now().isoformat()

    def lists():
        found = {
            name: staff_api.get(f"/api/v1/{name}", {"updated_since": since}).json()["items"] for name in LISTS
        }
        assert all(item["updated_at"] >= since[:19] for items in found.values() for item in items)
        return {name: items for name, items in found.items() if items}

    assert lists() == {}
    return lists


def save(record, **values):
    for name, value in values.items():
        setattr(record, name, value)
    record.save()


def load(layout, text):
    import_files([Source("file.csv", text.encode(), layout)], actor="tests")


def reservation():
    return Allocation.objects.get(reference="RES-1")


def import_rate():
    start = reservation().block.earliest_start
    load(
        CAPACITY,
        f"reference,gpu,region,count,start,min term,price_12m\nFRA-1,H100,Frankfurt,256,{start},0,1.90",
    )


def import_count():
    load(
        RESERVATIONS,
        f"reference,block,count,start,end\nRES-1,FRA-1,8,{reservation().start},{reservation().end}",
    )


CHANGES = {
    "a few fields are saved": (
        lambda: queue.assign(request=Request.objects.get(), owner=None, actor="s"),
        "requests",
    ),
    "a bulk update": (lambda: Call.objects.update(guests=[]), "calls"),
    "an alert fires": (lambda: report(8), "alerts"),
    "an import changes a rate": (import_rate, "blocks"),
    "an import changes a count": (import_count, "reservations"),
    "a rate is deleted": (lambda: reservation().block.rates.all().delete(), "blocks"),
    "a contact is deleted": (lambda: Customer.objects.get().contacts.all().delete(), "customers"),
    "a release": (lambda: release(allocation=reservation(), actor="s"), "reservations"),
    "the owner is deleted": (lambda: reservation().owner.delete(), "requests reservations customers"),
    "a new CRM id": (lambda: save(Customer.objects.get(), crm_id="1"), "requests reservations customers"),
    "a new address": (lambda: save(Customer.objects.get(), address="Here"), "customers"),
    "a block is renamed": (lambda: save(reservation().block, reference="X"), "holds reservations blocks"),
    "a block is unlisted": (lambda: save(reservation().block, listed=False), "blocks"),
    "a host is renamed": (lambda: save(Call.objects.get().host, name="X"), "calls"),
    "a GPU is renamed": (
        lambda: save(reservation().block.gpu, name="X"),
        "requests holds reservations alerts blocks",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_updated_since_lists_what_a_change_touches_and_nothing_else(changed, change):
    act, lists = CHANGES[change]
    act()
    assert set(changed()) == set(lists.split())


def test_a_hold_and_a_quote_are_listed_as_soon_as_they_expire(changed, still_clock):
    still_clock.shift(timedelta(days=2))
    assert {name: items[0]["status"] for name, items in changed().items()} == {
        "holds": "expired",
        "quotes": "expired",
    }


@pytest.mark.parametrize(
    ("since", "count"),
    [
        ("2020-01-01", 1),
        ("2020-01-01T00:00:00+02:00", 1),
        ("2999-01-01T00:00", 0),
        ("", 1),
        ("yesterday", None),
        ("0001-01-01T00:00:00+02:00", None),
    ],
)
def test_updated_since_takes_a_day_or_a_time_even_with_a_bare_plus(staff_api, since, count):
    HoldFactory()
    answer = staff_api.get(f"/api/v1/holds?updated_since={since}").json()
    assert answer.get("count") == count
    assert count is not None or list(answer["errors"]) == ["updated_since"]


def test_each_list_needs_its_own_scope_and_takes_no_query_per_row(changed, django_assert_max_num_queries):
    for _ in range(8):
        customer = Customer.objects.create(name="More", owner=StaffFactory())
        quote = QuoteFactory(request__customer=customer, hold__sold_to=customer, hold__follows=reservation())
        (
            ReservationFactory(sold_to=customer, owner=customer.owner),
            AlertFactory(),
            CallFactory(request=quote.request),
        )
    stranger = client_with("stock:write")
    for name in LISTS:
        client = client_with(f"{name}:read")
        assert stranger.get(f"/api/v1/{name}").status_code == 403
        with django_assert_max_num_queries(9):
            response = client.get(f"/api/v1/{name}")
        assert response.json()["count"] >= 8
        assert '"token"' not in response.text


def test_an_alert_that_nobody_confirmed_is_not_listed(staff_api):
    AlertFactory(status=Alert.Status.UNCONFIRMED, confirmed_at=None)
    waiting = AlertFactory()
    assert [each["id"] for each in staff_api.get("/api/v1/alerts").json()["items"]] == [
        str(waiting.public_id)
    ]


def test_a_crm_adds_a_customer_finds_it_by_its_own_id_and_changes_it(staff_api):
    StaffFactory(username="sam")
    contacts = [{"email": "Kim@example.com", "name": "Kim"}, {"email": "lee@example.com"}]
    body = {
        "name": "Acme",
        "crm_id": "001",
        "owner": "SAM@example.com",
        "vat_id": "DE1",
        "contacts": contacts,
    }
    assert staff_api.post("/api/v1/customers", body, JSON).status_code == 201
    (found,) = staff_api.get("/api/v1/customers?crm_id=001").json()["items"]
    assert (found["owner"], found["contacts"][0]) == ("sam", {"name": "Kim", "email": "kim@example.com"})

    customer = Customer.objects.get()
    kim = customer.contacts.first()
    changes = {"owner": None, "contacts": contacts[:1]}
    after = staff_api.patch(f"/api/v1/customers/{found['id']}", changes, JSON).json()
    assert (after["owner"], after["vat_id"], list(customer.contacts.all())) == (None, "DE1", [kim])
    assert [str(line) for line in history_of(customer)] == ["Changed: owner, contacts.", "Added."]
    # A CRM that writes back what it read must not see that as a change, and so write again.
    assert staff_api.patch(f"/api/v1/customers/{found['id']}", after, JSON).json() == after


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"name": None}, "name"),
        ({"owner": "nobody"}, "owner"),
        ({"crm_id": "001"}, "crm_id"),
        ({"contacts": [{"email": "kim"}]}, "contacts.0.email"),
        ({"contacts": [{"email": "a@example.com"}, {"email": "A@example.com"}]}, "contacts.1.email"),
    ],
)
def test_a_bad_change_to_a_customer_names_its_field_and_writes_nothing(staff_api, changes, field):
    Customer.objects.create(name="Other", crm_id="001")
    customer = Customer.objects.create(name="Acme")
    answer = staff_api.patch(f"/api/v1/customers/{customer.pk}", {"vat_id": "DE1"} | changes, JSON).json()
    assert (answer["status"], list(answer["errors"])) == (422, [field])
    assert not Customer.objects.filter(vat_id="DE1").exists()


def test_erasing_a_merged_customer_reaches_the_events_of_both(crm):
    keep, other = (Customer.objects.create(name=name, crm_id=MARK) for name in ("Acme", MARK))
    release(allocation=ReservationFactory(sold_to=other), actor="sales")
    erase_customer(merge(keep=keep, other=other, contacts=[], actor="sales"))
    assert columns_holding(MARK) == set()


def test_the_desk_too_refuses_another_customer_s_crm_id(admin_client):
    taken, other = Customer.objects.create(name="Acme", crm_id="001"), Customer.objects.create(name="Other")
    assert not OpenForm(admin_client, admin_url(other)).send(crm_id="001")
    assert OpenForm(admin_client, admin_url(taken)).send(vat_id="DE1")
