import pytest
from django.contrib.auth.models import Group, Permission
from django.forms import model_to_dict
from django.urls import reverse
from django.utils import timezone

from bookings.clock import Clock
from bookings.models import BusyFeed, Call, Host
from config.security.roles import SALES, create_roles
from inventory.common.admin import admin_url
from tests.bookings.booking import revisions_sent_to
from tests.bookings.factories import CallFactory, HostFactory, slot
from tests.inventory.factories import StaffFactory
from tests.planner.factories import RequestFactory

pytestmark = pytest.mark.django_db


@pytest.fixture
def sign_in(client):
    def with_permissions(*codenames):
        user = StaffFactory()
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        client.force_login(user)
        return user

    return with_permissions


@pytest.fixture
def own_host(sign_in):
    """A host who is signed in, and has the Sales role."""
    create_roles()
    user = sign_in()
    user.groups.add(Group.objects.get(name=SALES))
    return HostFactory(user=user)


def host_form(host=None, *, hours=(), overrides=(), feeds=(), **changes):
    """What the browser sends for a host, with new rows for its parts."""
    host = host or Host(name="Sample Host", slug="", email="host@example.com", zone="Europe/Berlin")
    data = model_to_dict(host, exclude=["id", "user", "regions", "daily_cap"])
    for prefix, rows in {"hours": hours, "overrides": overrides, "feeds": feeds}.items():
        data |= {f"{prefix}-TOTAL_FORMS": len(rows), f"{prefix}-INITIAL_FORMS": 0}
        data |= {
            f"{prefix}-{index}-{name}": value for index, row in enumerate(rows) for name, value in row.items()
        }
    return data | changes


def act_on(call, action):
    return reverse(f"admin:bookings_call_{action}", args=[call.pk])


def test_a_new_host_starts_with_office_hours(client, sign_in):
    sign_in("add_host", "change_host")
    assert client.post(reverse("admin:bookings_host_add"), host_form()).status_code == 302
    assert [str(hours) for hours in Host.objects.get().hours.all()][::4] == [
        "Monday 09:00 to 17:00",
        "Friday 09:00 to 17:00",
    ]


def test_hosts_edit_their_own_hours_and_calendars_and_nobody_elses(client, sign_in, receiver):
    own, other = HostFactory(user=sign_in("view_host"), hours=[]), HostFactory()
    rows = {
        "hours": [
            {"weekday": 0, "opens": "09:00", "closes": "12:00"},
            {"weekday": 0, "opens": "22:00", "closes": "00:00"},
        ],
        "overrides": [{"first_day": "2027-03-01"}],
        "feeds": [{"name": "Work", "url": receiver.url("/secret.ics")}],
    }
    assert client.post(admin_url(own), host_form(own, **rows)).status_code == 302
    assert (own.hours.count(), own.overrides.count(), own.feeds.count()) == (2, 1, 1)
    assert Host.objects.get(pk=own.pk).user == own.user
    assert own.feed_path in client.get(admin_url(own)).text
    assert client.post(admin_url(other), host_form(other, **rows)).status_code == 403


def test_a_host_in_sales_sees_fixes_and_removes_their_calendar(client, own_host, receiver):
    now = timezone.now()
    feed = own_host.feeds.create(url=receiver.url("/old.ics"), read_at=now, failing_since=now, error="Gone.")
    page = client.get(admin_url(own_host)).text
    assert feed.url in page
    assert "Gone." in page

    row = {"id": feed.pk, "name": feed.name, "url": receiver.url("/new.ics")}
    stored = {"feeds-INITIAL_FORMS": 1}
    page = client.post(admin_url(own_host), host_form(own_host, feeds=[row], **stored), follow=True).text
    assert own_host.feeds.get().url == row["url"]
    assert "has not been read yet" in page
    client.post(admin_url(own_host), host_form(own_host, feeds=[row | {"DELETE": "on"}], **stored))
    assert not own_host.feeds.exists()


def test_a_host_cannot_reach_a_colleagues_calendar(client, own_host):
    feed = HostFactory().feeds.create(url="https://example.com/secret.ics")
    assert feed.url not in client.get(admin_url(feed.host)).text
    row = {"id": feed.pk, "name": feed.name, "url": feed.url, "DELETE": "on"}
    client.post(admin_url(own_host), host_form(own_host, feeds=[row], **{"feeds-INITIAL_FORMS": 1}))
    assert feed.host.feeds.get() == feed


def test_the_desk_says_that_a_calendar_which_was_never_read_stops_bookings(client, own_host):
    own_host.feeds.create(url="https://example.com/a.ics", failing_since=timezone.now(), error="Gone.")
    assert "has never been read. Gone." in client.get(admin_url(own_host)).text
    assert "Never read: no slots" in client.get(reverse("admin:bookings_host_changelist")).text


@pytest.mark.parametrize(
    ("times", "zone", "warns"),
    [
        ({}, "UTC", True),
        ({"opens": "09:00", "closes": "10:15"}, "UTC", True),
        ({"opens": "09:00", "closes": "17:00"}, "Asia/Tokyo", True),
        ({"opens": "09:45", "closes": "10:30"}, "UTC", False),
    ],
    ids=["a day off", "shorter hours", "another zone", "still inside"],
)
def test_hours_that_leave_out_a_booked_call_give_a_warning(client, own_host, times, zone, warns):
    call = CallFactory(host=own_host)
    CallFactory(host=own_host, start=slot(hour=11), status=Call.Status.CANCELLED)
    form = host_form(own_host, overrides=[{"first_day": call.start.date(), **times}], zone=zone)
    page = client.post(admin_url(own_host), form, follow=True).text
    assert own_host.overrides.exists()
    assert ("has 1 booked call on a day off or outside their hours" in page) == warns
    assert (admin_url(call) in page) == warns


def test_a_host_with_no_role_sees_only_their_own(client, sign_in):
    own, other = HostFactory(user=sign_in()), HostFactory()
    page = client.get(reverse("admin:bookings_host_changelist")).text
    assert own.email in page
    assert other.email not in page


def test_a_reader_sees_no_secret_address_and_no_private_link(client, sign_in):
    sign_in("view_host", "view_call", "view_busyfeed")
    call = CallFactory(request=RequestFactory())
    BusyFeed.objects.create(host=call.host, url="https://example.com/secret.ics")
    pages = "".join(client.get(admin_url(each)).text for each in (call.host, call))
    assert call.host.email in pages
    assert call.request.reference in pages
    for secret in ("secret.ics", call.host.feed_path, call.private_token):
        assert secret not in pages
    for action in ("hand_over", "cancel", "mark", "replace_link"):
        assert client.post(act_on(call, action)).status_code == 403
    assert (
        client.post(reverse("admin:bookings_host_replace_feed_address", args=[call.host_id])).status_code
        == 403
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"zone": "Mars/Olympus"}, "Select a valid choice"),
        ({"meeting_url": "javascript:alert(1)"}, "Enter a valid URL"),
        ({"hours": [{"weekday": 0, "opens": "17:00", "closes": "09:00"}]}, "End after the start"),
        ({"overrides": [{"first_day": "2027-03-01", "opens": "09:00"}]}, "Give both times"),
        ({"overrides": [{"first_day": "2027-03-02", "last_day": "2027-03-01"}]}, "cannot come before"),
        ({"feeds": [{"name": "Work", "url": "my calendar"}]}, "https://"),
    ],
)
def test_an_invalid_host_shows_its_error(client, sign_in, changes, cause):
    sign_in("change_host")
    host = HostFactory()
    assert cause in str(client.post(admin_url(host), host_form(host, **changes)).context["errors"])


def test_a_new_meeting_link_reaches_those_who_have_booked(client, sign_in):
    sign_in("change_host")
    call = CallFactory()
    client.post(admin_url(call.host), host_form(call.host, notice_hours=2))
    assert revisions_sent_to(call.email) == []
    client.post(admin_url(call.host), host_form(call.host, meeting_url="https://meet.example.com/new"))
    assert revisions_sent_to(call.email) == [("REQUEST", 1)]


def test_staff_hand_over_cancel_and_mark_calls(client, sign_in):
    sign_in("change_call")
    call, busy, free = CallFactory(), CallFactory().host, HostFactory()
    assert "another call or a busy time" in client.post(act_on(call, "hand_over"), {"host": busy.pk}).text
    client.post(act_on(call, "hand_over"), {"host": free.pk})
    assert free.calls.get() == call
    client.post(act_on(call, "cancel"), {"reason": "Ill"})
    assert free.calls.get().status == Call.Status.CANCELLED

    past = CallFactory(start=slot(-1))
    unmarked = reverse("admin:bookings_call_changelist") + "?when=unmarked"
    assert list(client.get(unmarked).context["cl"].result_list) == [past]
    client.post(act_on(past, "mark"), {"outcome": "missed"})
    assert Call.objects.get(pk=past.pk).status == Call.Status.MISSED


def test_a_requests_screen_offers_to_book_a_call_and_then_lists_it(client, sign_in):
    sign_in("view_request", "change_call")
    request = RequestFactory()
    assert "Book a call for the customer" in client.get(admin_url(request)).text
    call = CallFactory(request=request)
    page = client.get(admin_url(request)).text
    assert admin_url(call) in page
    assert "Book a call for the customer" not in page


def test_private_addresses_can_be_replaced(client, sign_in):
    call = CallFactory(host__user=sign_in("change_call"))
    client.post(act_on(call, "replace_link"), {"confirm": "yes"})
    client.post(reverse("admin:bookings_host_replace_feed_address", args=[call.host_id]), {"confirm": "yes"})
    assert client.get(call.private_path).status_code == client.get(call.host.feed_path).status_code == 404
    assert revisions_sent_to(call.email) == [("REQUEST", 1)]


def test_the_side_bar_leads_a_host_to_their_own_hours(client, sign_in):
    user = sign_in()
    assert "My hours" not in client.get("/admin/").text
    host = HostFactory(user=user)
    assert f'href="{admin_url(host)}"' in client.get("/admin/").text


def test_a_call_is_not_offered_to_the_host_who_has_it(client, sign_in):
    sign_in("view_call", "change_call")
    call, other = CallFactory(), HostFactory()
    form = client.get(reverse("admin:bookings_call_hand_over", args=[call.pk])).context["form"]
    assert list(form.fields["host"].queryset) == [other]


def test_the_list_names_the_time_zone_of_each_call(client, sign_in):
    sign_in("view_call")
    call = CallFactory()
    Host.objects.update(zone="Asia/Tokyo")
    clock = Clock.of_host(Call.objects.get())
    assert (
        f"{clock.span(call.start)}, {clock.label}"
        in client.get(reverse("admin:bookings_call_changelist")).text
    )


def test_only_the_first_host_starts_as_whoever_adds_it(admin_client, admin_user):
    def initial():
        form = admin_client.get(reverse("admin:bookings_host_add")).context["adminform"].form
        return form["user"].value(), form["email"].value() or ""

    assert initial() == (admin_user.pk, admin_user.email)
    HostFactory()
    assert initial() == (None, "")
