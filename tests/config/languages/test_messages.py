"""A German customer is written to in German, whoever acts. Staff and programs get English, whoever acts."""

import json
import re
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from icalendar import Calendar

from bookings import calls
from bookings.models import Call
from inventory.common.language import in_language
from inventory.common.models import HistoryLine
from inventory.common.terms import add_months, today
from notifications.alerts.lapse import lapse_alerts
from notifications.models.alerts import Alert
from notifications.models.messages import Message, Subscription
from planner.models.requests import Request
from planner.models.wording import QuoteWording
from planner.order_form.documents import order_form_attachment
from planner.sales import quotes
from tests.bookings.factories import HostFactory, slot
from tests.config.edges.parsed_pages import ParsedPage
from tests.inventory.factories import BlockFactory, CustomerFactory, ReservationFactory, StaffFactory
from tests.notifications.alerts.steps import report
from tests.notifications.factories import EndpointFactory
from tests.planner.desk.offers import offer
from tests.planner.factories import RequestFactory
from tests.support.languages import english_in, german_in, pdf_text

pytestmark = [pytest.mark.django_db, pytest.mark.slow]
VISITOR, COLLEAGUE = "visitor@example.com", "colleague@example.com"


@pytest.fixture
def visitor():
    Subscription.objects.create(name="CRM", endpoint=EndpointFactory(), topics=Subscription.Topic.values)
    return Client(headers={"Accept-Language": "de"})


def send(visitor, address, **answers):
    """Send the page's first POST form with the values that it came with, and these."""
    form = next(
        form
        for form in ParsedPage(visitor.get(address).text).forms.values()
        if form.attributes.get("method") == "post" and "logout" not in form.attributes.get("action", "")
    )
    response = visitor.post(form.attributes.get("action") or address, form.shown | answers)
    assert response.status_code == 302
    return response


def words_of(message):
    events = Calendar.from_ical(message.calendar).events if message.calendar else []
    invitation = [f"{event['summary']} {event['description']}" for event in events]
    return " ".join([message.subject, message.text, *invitation])


def assert_each_reads_their_own_language():
    for message in Message.objects.all():
        if message.recipient in (VISITOR, COLLEAGUE):
            assert english_in(words_of(message)) == [], words_of(message)
            assert '<html lang="de">' in message.html
        else:
            text = words_of(message) + json.dumps(message.payload, ensure_ascii=False)
            assert german_in(text) == [], text
    for line in HistoryLine.objects.all():
        assert german_in(f"{line} {line.text}") == [], line.text


def test_from_a_request_and_its_call_to_a_reservation(visitor):
    block, _host = BlockFactory(count=2048, price_per_gpu_hour="2.10"), HostFactory()
    need = f"gpu=H100&count=1.024&start={add_months(today(), 1)}&term=3m&region=eu"
    sizing = "sizing=model%3D70B%26job%3Dfinetune%26tokens%3D20B%26launches%3Dyes"
    send(visitor, f"/request/?{need}&{sizing}", name="Sample Visitor", email=VISITOR)
    request = Request.objects.get(language="de", count=1024)
    assert "1,120 GB" in request.sizing["summary"]
    booking = reverse("bookings:book_request", args=[request.private_token])
    send(visitor, booking, start=slot(days=3).isoformat(), guests=COLLEAGUE)
    send(visitor, reverse("planner:amend", args=[request.private_token]), count="2.048")

    calls.move_call(call=Call.objects.get(), start=slot(days=4), actor="sales")
    request.refresh_from_db()
    offer(request, block)
    send(visitor, reverse("planner:quote", args=[request.private_token]), answer="decline")
    offer(request, block)
    quotes.extend(request=request, version=2, days=14, actor="sales")
    with in_language("de"):
        quotes.accept(request=request, version=2, actor="customer")
    calls.cancel_call(call=Call.objects.get(), actor="sales")

    assert_each_reads_their_own_language()
    reserved = Message.objects.get(recipient=VISITOR, subject__startswith="Ihre GPUs sind reserviert")
    assert "/quote/?lang=de" in reserved.text
    attachment = order_form_attachment(reserved)
    assert attachment.filename.startswith("bestellformular-")
    assert english_in(pdf_text(attachment.render()), names="deutschland") == []
    assert german_in(visitor.get(f"/api/v1/requests/{request.private_token}").text) == []


def test_a_call_about_a_vm(visitor):
    HostFactory()
    address = "/book/?gpu=H100&count=8&market=on_demand&region=eu"
    booked = send(visitor, address, start=slot(days=3).isoformat(), name="Sample Visitor", email=VISITOR)
    assert "8 × H100, On-Demand, beliebige EU-Region" in visitor.get(booked["Location"]).text
    assert Call.objects.get().topic == "8 × H100, on demand, any EU region"
    assert_each_reads_their_own_language()


def test_an_alert_fires_and_lapses_in_its_language_but_its_webhook_is_english(visitor, receiver, drain):
    answers = {"email": VISITOR, "webhook_url": receiver.url()}
    visitor.post("/launch/notify/", {"gpu": "H100", "count": 8, "market": "on_demand", **answers})
    alert = Alert.objects.get(language="de")
    send(visitor, alert.link("confirm"))
    visitor.post(alert.private_path, {"action": "test"})
    report(8)
    drain()
    Alert.objects.update(status=Alert.Status.WAITING, expires_at=timezone.now() - timedelta(days=1))
    lapse_alerts()
    kinds = {"alert.confirm", "alert.available", "alert.lapsed"}
    assert set(Message.objects.filter(recipient=VISITOR).values_list("kind", flat=True)) == kinds
    assert Message.objects.filter(channel="webhook").count() == 2
    assert_each_reads_their_own_language()


def test_a_quote_freezes_the_operators_translations_of_the_clauses_that_sales_left_alone(client, visitor):
    client.force_login(StaffFactory(is_superuser=True))
    address = reverse("admin:planner_quotewording_changelist")
    english = {"storage": "2 TB included.", "egress": "Free.", "support": "By day."}
    send(client, address, **english, **{"storage:de": "2 TB <b>inklusive</b>.", "egress:de": "Kostenlos."})
    request = RequestFactory(language="de")
    quote = offer(request, BlockFactory(), wording={"egress": "Ten euros a TB."})
    send(client, address, **{"storage:de": "Geändert."})

    page = visitor.get(quote.private_path).text
    for shown in ("2 TB &lt;b&gt;inklusive", "Ten euros a TB.", "By day.", "Wird im Vertrag vereinbart."):
        assert shown in page
    assert "2 TB included." in Client().get(quote.private_path).text
    assert QuoteWording.current().translations["de"] == {"storage": "Geändert.", "egress": "Kostenlos."}


def test_sales_chooses_the_language_of_a_phone_request(client):
    client.force_login(StaffFactory(is_superuser=True))
    need = {"gpu": "H100", "count": 1024, "start": add_months(today(), 1), "term": "3m"}
    address = reverse("admin:planner_request_add")
    send(client, address, name="Sample Visitor", email=VISITOR, language="de", **need)
    assert Request.objects.get().language == "de"
    assert Message.objects.filter(recipient=VISITOR).exists()
    assert_each_reads_their_own_language()


def test_a_contact_asks_to_renew(visitor):
    customer = CustomerFactory(emails=[VISITOR])
    block = BlockFactory(count=2048, price_per_gpu_hour="2.10")
    reservation = ReservationFactory(block=block, count=1024, sold_to=customer)
    send(visitor, reverse("planner:account_login"), email=VISITOR)
    token = re.search(r"/account/([\w-]+)/\?lang=de", Message.objects.get(recipient=VISITOR).text)[1]
    send(visitor, reverse("planner:account_renew", args=[token, reservation.pk]))
    assert Request.objects.get().language == "de"
    assert_each_reads_their_own_language()


def test_a_plans_brief(visitor):
    BlockFactory(count=2048, price_per_gpu_hour="2.10")
    brief = visitor.get("/size/brief.pdf?model=Llama+3.1+70B&job=finetune&tokens=20B&budget=2.000.000")
    assert "2.000.000 €" in (text := pdf_text(brief.content))
    assert english_in(text) == []
