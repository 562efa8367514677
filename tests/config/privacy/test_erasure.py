import json

import pytest
from django.contrib.admin.models import CHANGE, LogEntry
from icalendar import Calendar

from bookings.calls import cancel_call
from bookings.enquiries import send_enquiry
from bookings.models import Call
from config.privacy import claims
from config.privacy.models import Claim
from config.reports.funnel import funnel
from inventory.common.history import history_of, record
from inventory.models import Allocation, Market
from inventory.needs import Place
from notifications.alerts.criteria import vm_criteria
from notifications.alerts.lifecycle import set_alert
from notifications.models.alerts import Alert
from notifications.models.messages import Message
from notifications.outbox import messages_about
from planner.models.requests import Request
from planner.sales import queue, quotes
from planner.sizing_tool.saved import saved_sizing
from tests.bookings.factories import slot
from tests.config.privacy.people import EMAIL, MARK, book, columns_holding, erase, quote, submit, win
from tests.inventory.factories import StaffFactory, StockFactory, gpu

pytestmark = [pytest.mark.usefixtures("provider"), pytest.mark.slow]

OTHER = {"email": "other@example.com", "mark": "bystander"}


def alert_for(email, **more):
    criteria = vm_criteria(gpu=gpu(), count=8, place=Place(), market=Market.ON_DEMAND)
    return set_alert(email=email, criteria=criteria, confirmed=True, **more).alert


@pytest.fixture
def everywhere(provider, client, receiver, smtp, drain):
    """The person in every place that the product can put them, beside somebody else."""
    StockFactory()
    won = submit(sizing=saved_sizing("model=Llama+3.1+70B&job=serve") | {"summary": f"{MARK}/model"})
    queue.assign(request=won, owner=StaffFactory(username="sales-login"), actor="sales-login")
    book(request=won, guests=["colleague@example.com"])
    deal = win(won, provider, remarks=f"For {MARK}", wording={"support": f"We ring {MARK}"})
    queue.add_note(request=won, text=f"Spoke to {MARK}", actor="sales-login")
    queue.set_next_action(request=won, action=f"Ring {MARK}", due_on=None, actor="sales-login")
    record(deal.hold, f"Changed by import: customer {MARK} Labs.", actor="sales-login")
    LogEntry.objects.log_actions(StaffFactory().pk, [won], CHANGE, f"Changed {MARK}")

    lost = submit()
    quote(lost, provider)
    quotes.decline(request=lost, version=1, actor="customer", reason=f"Too expensive for {MARK}")
    queue.lose(request=lost, reason=f"{MARK} left", details=f"{MARK} said so", actor="sales-login")
    waiting = submit()
    quote(waiting, provider)
    book(hour=11, request=waiting, email="colleague@example.com", mark="colleague")
    cancel_call(call=book(hour=12), actor="customer", reason=f"{MARK} is ill")
    send_enquiry(name=MARK, email=EMAIL, company=MARK, notes=f"Enquiry of {MARK}", topic="")
    alert = alert_for(EMAIL, webhook_url=receiver.url(f"/{MARK}"))
    record(alert, f"Looked at for {MARK}.", actor="sales-login")
    body = {"gpu": "H100", "count": 8, "start": str(won.start), "months": 1, "name": MARK, "email": EMAIL}
    client.post("/api/v1/requests", body, "application/json", headers={"Idempotency-Key": "1"})
    claims.send_link(email=EMAIL, purpose="export")

    theirs = submit(**OTHER)
    queue.add_note(request=theirs, text=f"Referred by {EMAIL.upper()}.", actor="sales-login")
    body = {"start": book(hour=13, **OTHER).start.replace(hour=14), "zone": "UTC", "name": "Bystander"}
    body |= {"email": OTHER["email"], "guests": [EMAIL, "colleague@example.com"]}
    client.post("/api/v1/calls", body, "application/json", headers={"Idempotency-Key": "2"})
    alert_for(OTHER["email"])
    Message.objects.filter(endpoint__subscription__isnull=False).update(status="sent")
    smtp.refusals.append(f"550 {EMAIL} is full")
    drain()


def test_a_person_planted_everywhere_leaves_no_trace_in_any_column(everywhere):
    planted = {
        "planner_request": "name email company notes sizing next_action lost_reason",
        "planner_note": "text",
        "planner_quote": "remarks support",
        "bookings_call": "name email company guests notes cancel_reason",
        "notifications_alert": "email",
        "notifications_endpoint": "url",
        "notifications_message": "recipient subject text parts reply_to calendar payload last_result",
        "notifications_attempt": "result",
        "inventory_allocation": "customer",
        "inventory_contact": "name email",
        "inventory_customer": "name",
        "inventory_historyline": "data text",
        "django_admin_log": "change_message",
        "config_keptanswer": "body",
        "config_claim": "email",
    }
    assert columns_holding(MARK) == {
        f"{table}.{name}" for table, names in planted.items() for name in names.split()
    }
    bystander = columns_holding("bystander")
    others = Message.objects.filter(recipient=OTHER["email"])
    told = others.count()

    erase()

    assert columns_holding(MARK) == set()
    assert columns_holding("bystander") == bystander
    assert (others.count(), Alert.objects.get().email) == (told, OTHER["email"])
    assert not Message.objects.filter(recipient__endswith=".invalid").exists()


def test_the_copy_holds_all_that_is_theirs_and_no_secret_and_nobody_else(everywhere):
    data = claims.export(email=EMAIL, claim=Claim(purpose="export", actor="sales"))
    text = json.dumps(data, default=str)

    kinds = ("requests", "holds_and_reservations", "calls", "calls_as_guest", "alerts")
    assert [len(data[kind]) for kind in kinds] == [4, 3, 2, 1, 1]
    for words in ("Typed by", "Spoke to", "We ring", "Too expensive for", "Enquiry of"):
        assert f"{words} {MARK}" in text
    alert, request = Alert.objects.get(email=EMAIL), Request.objects.earliest("pk")
    hidden = [alert.endpoint.secret, alert.endpoint.url, alert.token("alert"), request.private_token]
    hidden += [request.link_key, "sales-login", "bystander", "Bystander", "/admin/"]
    assert [secret for secret in hidden if secret in text] == []


def test_a_reservation_keeps_its_gpus_its_figures_and_its_history_and_sales_is_told(provider, settings):
    request = submit()
    deal = win(request, provider)
    lines, stages = history_of(deal.hold).count(), funnel(days=30)

    erase()

    reservation = Allocation.objects.reservations().get()
    assert (reservation.taken, reservation.customer) == (deal.hold.taken, request.reference)
    assert provider.timeline().free_during(deal.term) == 512 - 64
    assert (request.quotes.get().total, history_of(reservation).count()) == (deal.total, lines)
    assert funnel(days=30) == stages
    assert messages_about(reservation).get(subject="reservation.confirmed").status == "pending"
    warning = messages_about(request).get(channel="email")
    assert (warning.recipient, reservation.reference in warning.text) == (settings.PLANNER_SALES_EMAIL, True)


def test_an_open_request_is_withdrawn_and_its_hold_goes_back_on_sale(provider):
    request = submit()
    offered = quote(request, provider)
    erase()
    request.refresh_from_db()
    assert request.status == Request.Status.WITHDRAWN
    assert provider.timeline().free_during(offered.term) == 512


def test_every_private_link_stops_working(provider, client):
    request = submit()
    paths = [request.private_path, book(request=request).private_path, win(request, provider).private_path]
    paths += [alert_for(EMAIL).link("alert"), claims.send_link(email=EMAIL, purpose="export").private_path]
    assert {client.get(path).status_code for path in paths} == {200}
    erase()
    assert {client.get(path).status_code for path in paths} == {404}


@pytest.mark.parametrize("cancelled_already", [False, True])
def test_the_host_and_guests_are_sent_a_cancellation_that_names_nobody(cancelled_already):
    call = book(guests=["colleague@example.com"])
    if cancelled_already:
        cancel_call(call=call, actor="customer")

    erase()

    emails = messages_about(call).filter(channel="email", status="pending")
    assert sorted(email.recipient for email in emails) == ["colleague@example.com", "host@example.com"]
    for email in emails:
        calendar = Calendar.from_ical(email.calendar)
        assert (calendar["METHOD"], calendar.events[0]["UID"]) == ("CANCEL", str(call.uid))
    assert columns_holding(MARK) == set()
    assert list(Call.objects.values_list("status", "guests")) == [("cancelled", [])]


def test_a_guest_leaves_a_call_whose_invitations_still_go_to_everyone_else():
    alike = [f"jo.{EMAIL}", f"{EMAIL}.au"]
    call = book(guests=[EMAIL, *alike], **OTHER)

    erase()

    call.refresh_from_db()
    assert (call.is_coming, call.guests) == (True, alike)
    invitations = messages_about(call).filter(kind="call.invitation", status="pending")
    everyone = {"host@example.com", OTHER["email"], *alike}
    assert {invitation.recipient for invitation in invitations} == everyone
    for invitation in invitations:
        attendees = Calendar.from_ical(invitation.calendar).events[0]["ATTENDEE"]
        assert {attendee.email for attendee in attendees} == everyone


def test_a_colleague_keeps_their_call_on_a_won_request_and_is_invited_afresh(provider):
    request = submit()
    win(request, provider)
    call = book(request=request, **OTHER)
    erase()
    assert Call.objects.coming().get().email == OTHER["email"]
    invited = messages_about(call).filter(kind="call.invitation").values_list("recipient", flat=True)
    assert sorted(invited) == ["host@example.com", OTHER["email"]]
    assert columns_holding(MARK) == set()


@pytest.mark.parametrize("address", ["host@example.com", "sales@example.com"])
def test_a_staff_address_reaches_its_own_request_but_no_customers_messages(settings, address):
    settings.PLANNER_SALES_EMAIL = "sales@example.com"
    book(request=submit(**OTHER), **OTHER)
    before = {message.pk: message.content() for message in Message.objects.all()}
    submit(email=address)
    copy = claims.export(email=address, claim=Claim(purpose="export"))

    erase(address)

    assert "bystander" not in str(copy)
    assert columns_holding(MARK) == set()
    assert {message.pk: message.content() for message in Message.objects.filter(pk__in=before)} == before


def test_a_late_repeat_of_an_api_call_does_not_bring_the_person_back(post_request):
    sent = {"email": EMAIL, "headers": {"Idempotency-Key": "1"}}
    assert post_request(**sent).status_code == 201
    erase()
    repeat = post_request(**sent)
    assert (repeat.status_code, repeat["Content-Type"]) == (409, "application/problem+json")
    assert columns_holding(MARK) == set()


def test_a_stored_api_response_is_erased_with_its_own_record_and_no_other(provider, staff_api):
    def post(path, **body):
        return staff_api.post(f"/api/v1/{path}", body, "application/json", headers={"Idempotency-Key": "1"})

    def statuses():
        return [
            post("alerts", gpu="H100", count=8, email=EMAIL).status_code,
            post("calls", start=slot(), zone="UTC", name=MARK, email=EMAIL).status_code,
            post(f"holds/{hold.reference}/confirm").status_code,
            post("holds", block=provider.reference, count=8, start=hold.start, months=1).status_code,
        ]

    hold = quote(submit(), provider).hold
    assert statuses() == [201, 201, 200, 201]
    erase()
    assert statuses() == [409, 409, 409, 201]


def test_an_event_about_a_reservation_keeps_its_figures_without_the_customer(provider):
    reservation = win(submit(), provider).hold
    event = messages_about(reservation).get(subject="reservation.confirmed")
    before = event.text
    erase()
    event.refresh_from_db()
    assert (
        event.text
        == before.replace(reservation.customer, reservation.quotes.get().request.reference)
        != before
    )


def test_subscribers_are_told_which_records_to_erase():
    request, call = submit(), book()
    erase()
    events = Message.objects.filter(subject__endswith=".erased").order_by("pk")
    assert [(event.subject, event.payload["data"]) for event in events] == [
        ("request.erased", {"reference": request.reference}),
        ("call.erased", {"reference": call.reference}),
    ]


def test_no_email_about_an_erasure_shows_the_address_that_stands_in_for_theirs(provider):
    request = submit()
    quote(request, provider)
    book(request=request, guests=["colleague@example.com"])
    erase()
    emails = Message.objects.filter(channel="email")
    assert {"colleague@example.com", "host@example.com"} <= {email.recipient for email in emails}
    shown = [(each.text, each.parts, each.reply_to, each.calendar.replace("\r\n ", "")) for each in emails]
    assert "erased.invalid" not in str(shown)
    assert "booked it" not in emails.get(recipient="colleague@example.com").text
