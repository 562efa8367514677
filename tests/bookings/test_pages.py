from datetime import date, time
from urllib.parse import parse_qs, urlsplit

import pytest
import time_machine
from django.template import Context, Template
from django.urls import reverse
from icalendar import Calendar

from bookings.models import Call
from inventory.common.formatting import utc_text
from notifications.models.messages import Message
from planner.sizing_tool.saved import saved_sizing
from tests.bookings.factories import CallFactory, HostFactory, slot
from tests.inventory.factories import RegionFactory
from tests.planner.factories import RequestFactory

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def no_rate_limits(settings):
    settings.PLANNER_RATE_LIMITS = False


def answers(**changes):
    return {
        "start": utc_text(slot()),
        "zone": "UTC",
        "name": "Sample Customer",
        "email": "c@example.com",
    } | changes


def booking_page(request):
    return reverse("bookings:book_request", args=[request.private_token])


def picker_at(client, **query):
    return client.get("/book/", query).context["picker"]


@time_machine.travel("2027-07-30T18:00Z")
def test_the_page_opens_on_the_first_day_with_a_free_slot_even_in_the_next_month(client):
    HostFactory(hours=[(1, time(9), time(10))])
    picker = picker_at(client)
    assert (picker.day, picker.earlier_link) == (date(2027, 8, 3), "")
    assert [day.date.day for week in picker.weeks for day in week if day and day.free] == [3, 10, 17, 24, 31]
    assert picker.later_link.endswith("day=2027-09-07")
    assert picker_at(client, day="2027-09-08").earlier_link.endswith("day=2027-08-03")
    assert picker_at(client, day="9999-12-31").day == date(2027, 9, 28)


@time_machine.travel("2027-07-01T00:00Z")
@pytest.mark.parametrize(
    ("query", "day", "shown"),
    [
        ({"zone": "Europe/Kiev"}, 6, "10:00"),
        ({"zone": "Asia/Kathmandu", "clock": "12"}, 6, "12:45 pm"),
        ({"zone": "Pacific/Honolulu", "clock": "12"}, 5, "9:00 pm"),
    ],
)
def test_days_and_times_are_the_visitors_own(client, query, day, shown):
    HostFactory(hours=[(1, time(7), time(8))])
    first = picker_at(client, **query).slots[0]
    assert (first.value, first.day.day, first.time) == ("2027-07-06T07:00:00Z", day, shown)


@time_machine.travel("2027-10-30T12:00Z")
def test_the_hour_that_the_clocks_repeat_is_told_apart(client):
    HostFactory(hours=[(6, time(0), time(1, 30))])
    assert [each.time for each in picker_at(client, zone="Europe/Berlin").slots] == [
        "02:00 CEST",
        "02:30 CEST",
        "02:00 CET",
    ]


def test_an_unknown_zone_is_a_field_error_and_never_silently_utc(client):
    HostFactory()
    assert "is not a time zone" in client.get("/book/", {"zone": "Mars/Olympus"}).text
    assert "zone" in client.post("/book/", answers(zone="Mars/Olympus")).context["form"].errors
    assert not Call.objects.exists()


def test_htmx_gets_the_picker_alone(client):
    HostFactory()
    response = client.get("/book/", headers={"HX-Request": "true", "HX-Target": "picker"})
    assert 'name="start"' in response.text
    assert 'name="email"' not in response.text
    assert "HX-Target" in response["Vary"]


def test_a_requests_form_is_filled_in_and_its_confirmation_says_what_to_bring(client):
    host, sizing = HostFactory(), saved_sizing("model=70B&job=finetune&gpu=H100")
    request = RequestFactory(sizing=sizing)
    form = client.get(booking_page(request)).text
    amend = reverse("planner:amend", args=[request.private_token])
    for shown in (f'value="{request.email}"', 'value="Sample Labs"', "64 × H100", sizing["summary"], amend):
        assert shown in form

    page = client.post(booking_page(request), answers(email=request.email), follow=True)
    for shown in (
        host.meeting_url,
        sizing["summary"],
        f"{request.start:%B %Y}",
        "What a good quote contains",
    ):
        assert shown in page.text
    google, outlook = (
        parse_qs(urlsplit(page.context[name]).query) for name in ("google_link", "outlook_com_link")
    )
    assert google["dates"] == [f"{slot():%Y%m%d}T100000Z/{slot():%Y%m%d}T103000Z"]
    assert outlook["startdt"] == [utc_text(slot())]
    assert client.get(booking_page(request)).url == request.calls.get().private_path


def test_a_form_error_keeps_the_other_values_and_the_chosen_time(client):
    HostFactory()
    page = client.post("/book/", answers(email="nobody", notes="<b>Hello</b>"))
    assert list(page.context["form"].errors) == ["email"]
    assert "&lt;b&gt;Hello" in page.text
    assert (page.context["picker"].day, page.context["picker"].chosen) == (slot().date(), slot())


def test_colleagues_can_be_pasted_from_a_mail_program(client):
    HostFactory()
    client.post(
        "/book/", answers(guests='"Doe, J" <J@example.com>; k@example.com j@example.com,\nc@example.com')
    )
    assert Call.objects.get().guests == ["j@example.com", "k@example.com"]


def test_a_link_from_launch_instance_says_what_the_call_is_about(client):
    HostFactory(), RegionFactory()
    path = "/book/?gpu=h100&count=8&region=frankfurt&market=spot"
    assert "market=spot" in client.get(path).context["picker"].later_link
    client.post(path, answers())
    assert Call.objects.get().topic == "8 × H100, spot, Frankfurt"
    assert client.get("/book/?gpu=Buy+now&count=x").context["topic"] == ""


def test_a_call_with_no_request_remembers_that_the_data_must_stay_in_the_eu(client):
    HostFactory()
    RegionFactory()
    client.post("/book/?gpu=h100&count=8&region=eu", answers())
    assert Call.objects.values_list("topic", "eu_only").get() == ("8 × H100, any EU region", True)


def test_with_no_slot_the_page_says_that_the_request_has_reached_sales(client):
    request = RequestFactory()
    assert f"Request {request} has reached our sales team" in client.get(booking_page(request)).text


def test_with_no_slot_and_no_request_a_message_reaches_sales(client, settings):
    assert "Kept words" in client.post("/book/", answers(notes="Kept words")).text
    assert client.post("/book/", answers(notes="Call me", message="yes")).status_code == 302
    message = Message.objects.get()
    assert (message.recipient, message.reply_to) == (settings.PLANNER_SALES_EMAIL, "c@example.com")
    assert "Call me" in message.text


def test_a_mail_scanner_that_opens_every_link_changes_nothing(client):
    call = CallFactory()
    before = Call.objects.values().get()
    for name in ("call", "move", "cancel", "download"):
        path = reverse(f"bookings:{name}", args=[call.private_token])
        assert (
            client.get(path, answers(start=utc_text(slot(8)))).status_code
            == client.head(path).status_code
            == 200
        )
    assert (Call.objects.values().get(), Message.objects.count()) == (before, 0)


def test_a_post_moves_and_then_cancels(client):
    path = CallFactory().private_path
    page = client.post(
        path + "move/", {"start": utc_text(slot(8, 14)), "zone": "UTC", "clock": "12"}, follow=True
    )
    assert "2:00 pm to 2:30 pm (UTC)" in page.text
    assert "This call is cancelled" in client.post(path + "cancel/", follow=True).text
    assert client.get(path + "move/").url == path


def test_the_download_is_the_same_event_as_the_invitation(client):
    call = CallFactory()
    response = client.get(reverse("bookings:download", args=[call.private_token]))
    (event,) = Calendar.from_ical(response.content).events
    assert response["Content-Type"].startswith("text/calendar")
    assert (event["UID"], event.start, event.end) == (str(call.uid), slot(), slot(minute=30))


def test_a_hosts_feed_has_their_uncancelled_calls_until_its_address_is_replaced(client):
    call = CallFactory(request=RequestFactory())
    CallFactory(host=call.host, start=slot(8), status=Call.Status.CANCELLED)
    CallFactory()
    path = call.host.feed_path
    (event,) = Calendar.from_ical(client.get(path).content).events
    assert call.request.reference in event["DESCRIPTION"]
    call.host.revoke_links()
    assert client.get(path).status_code == 404


def test_a_requests_card_offers_a_call_and_then_shows_it():
    request = RequestFactory()
    card = Template("{% load calls %}{% call_card gpu_request %}")
    assert booking_page(request) in card.render(Context({"gpu_request": request}))
    call = CallFactory(request=request)
    assert call.private_path in card.render(Context({"gpu_request": request}))


@pytest.fixture
def eu_host():
    """The only host for the EU. Another, who covers the US, is free in the evening too."""
    host, other = HostFactory(), HostFactory(hours=[(day, time(9), time(22)) for day in range(7)])
    host.regions.add(RegionFactory(name="Sample City", slug="sample-city", country="DE"))
    other.regions.add(RegionFactory(name="Sample Town", slug="sample-town", country="US"))
    return host


def test_a_call_for_the_eu_moves_only_among_hosts_for_the_eu(client, eu_host):
    client.post("/book/?region=eu", answers())
    move = reverse("bookings:move", args=[Call.objects.get().private_token])
    assert client.post(move, {"start": utc_text(slot(hour=20))}).status_code == 409
    assert Call.objects.get().host == eu_host
    assert "any EU region" in Message.objects.get(recipient=eu_host.email).text


def test_a_message_left_for_want_of_a_slot_names_the_region(client):
    client.post("/book/?region=eu", answers(message="yes", notes="Sample note"))
    assert "any EU region" in Message.objects.get().text


def test_the_way_to_the_planner_keeps_the_gpus_and_the_region(client, eu_host):
    page = client.get("/book/?gpu=H100&count=8&region=eu&zone=UTC").text
    assert 'href="/?gpu=H100&amp;count=8&amp;region=eu"' in page


def test_booking_again_for_a_request_keeps_the_colleagues_and_the_note(client, eu_host):
    request = RequestFactory(region=None)
    earlier = {"guests": ["colleague@example.com"], "notes": "Sample note", "status": "cancelled"}
    CallFactory(host=eu_host, request=request, email=request.email, **earlier)
    form = client.get(booking_page(request)).context["form"]
    assert (form["guests"].value(), form["notes"].value()) == ("colleague@example.com", "Sample note")


def test_booking_again_after_cancelling_keeps_every_answer(client, eu_host):
    earlier = {"topic": "8 × H100", "eu_only": True, "guests": ["colleague@example.com"]}
    call = CallFactory(host=eu_host, status="cancelled", **earlier)
    again = reverse("bookings:book_again", args=[call.private_token])
    assert again in client.get(call.private_path).text
    page = client.get(again).context
    assert (page["form"]["email"].value(), page["form"]["guests"].value()) == (call.email, call.guests[0])
    assert page["picker"].clock.zone.key == call.zone
    client.post(again, answers())
    new = Call.objects.coming().get()
    assert (new.topic, new.eu_only, new.host) == (call.topic, True, eu_host)


@pytest.mark.parametrize("email_url", ["", "smtp://mail.example"])
def test_a_booked_calls_page_says_when_no_invitation_can_arrive(client, settings, email_url):
    settings.EMAIL_URL = email_url
    page = client.get(reverse("bookings:call", args=[CallFactory().private_token]))
    assert ("no mail server" in page.text) == (not email_url)
