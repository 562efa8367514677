import re
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from config.privacy import claims
from config.privacy.models import Claim
from config.security.access import Audience
from config.security.roles import SALES
from notifications.models.messages import Message
from planner.models.account_links import AccountLink
from tests.config.privacy.people import EMAIL, MARK, book, columns_holding, submit, win
from tests.config.routes import pages
from tests.inventory.factories import StaffFactory
from tests.notifications.factories import AlertFactory

pytestmark = pytest.mark.usefixtures("provider")

DESK = "/admin/personal-data/"


def ask_for(client, purpose, email=EMAIL, **extra):
    return client.post("/privacy/", {"email": email, "purpose": purpose}, **extra)


def emailed_link(client, purpose):
    ask_for(client, purpose, EMAIL.upper())
    message = Message.objects.filter(kind="privacy.link", recipient=EMAIL).latest("pk")
    return re.search(r"/privacy/\S+", message.text)[0]


def test_the_page_is_linked_from_the_footer_and_states_the_periods_in_force(client, settings):
    settings.PLANNER_CUSTOMER_RETENTION = timedelta(days=123)
    settings.PLANNER_PRIVACY_EMAIL = "Data Protection <privacy@example.com>"
    assert 'href="/privacy/"' in client.get("/").text
    page = client.get("/privacy/").text
    assert "Kept for 123 days" in page
    assert 'href="mailto:privacy@example.com"' in page


def test_a_person_downloads_their_data_through_the_emailed_link(client):
    request = submit()
    link = emailed_link(client, "export")
    assert "1 request" in client.get(link).text
    response = client.post(link)
    assert response["Content-Disposition"].startswith("attachment")
    assert "no-store" in response["Cache-Control"]
    assert [each["reference"] for each in response.json()["requests"]] == [request.reference]


def test_a_person_erases_their_data_through_a_link_that_works_once(client):
    submit()
    link = emailed_link(client, "erase")
    assert "Your data is erased" in client.post(link, follow=True).text
    assert columns_holding(MARK) == set()
    assert list(Claim.objects.values_list("actor", "covered")) == [("customer", "1 request, 3 messages")]
    submit()
    assert client.post(link).status_code == 404


@pytest.mark.parametrize("purpose", Claim.Purpose.values)
def test_opening_a_link_changes_nothing(client, purpose):
    submit()
    link = emailed_link(client, purpose)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(link).status_code == 200
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_link_serves_one_purpose_for_one_day(client):
    request = submit()
    export, erase = emailed_link(client, "export"), emailed_link(client, "erase")
    borrowed = [export.replace("export", "erase"), erase.replace("erase", "export")]
    for link in [*borrowed, f"/privacy/erase/{request.private_token}/"]:
        assert client.post(link).status_code == 404
    with time_machine.travel(timezone.now() + timedelta(hours=24)):
        assert [client.post(link).status_code for link in (export, erase)] == [404, 404]


def test_a_link_that_expired_in_the_outbox_is_not_sent(drain, mailoutbox):
    claims.send_link(email="late@example.com", purpose="export")
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        claims.send_link(email="in-time@example.com", purpose="export")
        drain()
    assert [mail.to for mail in mailoutbox] == [["in-time@example.com"]]


def test_the_form_does_the_same_work_for_a_known_address_as_for_an_unknown_one(client):
    submit()
    ask_for(client, "erase", "first@example.com")
    seen = []
    for email in (EMAIL, "unknown@example.com"):
        with CaptureQueriesContext(connection) as queries:
            response = ask_for(client, "erase", email)
        seen.append((response.status_code, response["Location"], response.content, len(queries)))
    assert seen[0] == seen[1]


def test_one_mailbox_is_sent_three_links_of_a_kind_per_day_whoever_asks(client, limited):
    answers = [
        ask_for(client, "export", f"ann+{n}@example.com", REMOTE_ADDR=f"192.0.2.{n}") for n in range(1, 6)
    ]
    assert [answer.status_code for answer in answers] == [302, 302, 302, 429, 429]
    assert Message.objects.count() == 3
    assert ask_for(client, "erase", "ann@example.com").status_code == 302


@pytest.mark.parametrize(
    "given",
    [
        {"email": ""},
        {"email": "a@example.com\nBcc: b@example.com"},
        {"email": "a\0@example.com"},
        {"purpose": "x"},
    ],
)
def test_a_mistake_in_the_form_is_named_and_sends_nothing(client, given):
    response = client.post("/privacy/", {"email": EMAIL, "purpose": "export"} | given)
    assert "Please check your answers" in response.text
    assert not Message.objects.exists()


@pytest.mark.slow
def test_no_public_page_sets_a_cookie_that_needs_a_banner(client, provider):
    request, alert = submit(), AlertFactory()
    call = book(request=request)
    signed = win(request, provider)
    signed.hold.sold_to.contacts.get_or_create(email=EMAIL)
    tokens = {"planner": request.private_token, "bookings": call.private_token}
    tokens["bookings:book_request"] = request.private_token
    tokens["bookings:host_feed"] = call.host.token("calls")
    link = AccountLink.objects.create(email=EMAIL).token("account")
    tokens |= {f"planner:account{page}": link for page in ("", "_renew", "_expand", "_order_form")}
    tokens["notifications"] = alert.token("alert")
    tokens |= {f"notifications:{page}": alert.token(page) for page in ("confirm", "alerts", "unsubscribe")}
    for purpose in Claim.Purpose.values:
        tokens[f"privacy:{purpose}"] = claims.send_link(email=EMAIL, purpose=purpose).token(purpose)

    responses = [client.get("/api/v1/docs"), client.get("/nothing-here/")]
    for route in pages():
        if route.rule.who in (Audience.ANYONE, Audience.LINK):
            token = tokens.get(route.name) or tokens.get(route.name.partition(":")[0], "")
            pk = signed.pk if route.name.endswith("order_form") else signed.hold.pk
            path = re.sub(r"<[^>]*token>", token, route.pattern).replace("<int:pk>", str(pk))
            responses.append(client.get(f"/{path}"))
            assert route.rule.who is Audience.ANYONE or responses[-1].status_code in (200, 302, 405), (
                route.name
            )
    responses += [ask_for(client, "export"), client.post(f"{request.private_path}withdraw/")]

    cookies = [cookie for response in responses for cookie in response.cookies.values() if cookie.value]
    assert {cookie.key for cookie in cookies} == {"csrftoken", "messages"}
    assert [cookie.key for cookie in cookies if cookie["max-age"] or cookie["expires"]] == []
    notice = client.get("/privacy/").text
    assert all(f"<code>{cookie.key}</code>" in notice for cookie in cookies)


def staff_client(*, role=None, permission=None):
    user, client = StaffFactory(username="sample-staff"), Client()
    user.groups.set(Group.objects.filter(name=role))
    user.user_permissions.set(Permission.objects.filter(codename=permission))
    client.force_login(user)
    return client


def test_sales_look_a_person_up_download_and_erase_and_the_list_of_claims_names_only_sales():
    request, client = submit(), staff_client(role=SALES)
    assert DESK in client.get("/admin/").text
    assert request.reference in client.post(DESK, {"email": EMAIL}).text
    assert client.post(DESK, {"email": EMAIL, "step": "export"}).json()["requests"][0]["email"] == EMAIL
    assert "Nothing was erased" in client.post(DESK, {"email": EMAIL, "step": "erase"}).text
    assert columns_holding(MARK)

    page = client.post(DESK, {"email": EMAIL, "step": "erase", "sure": "on"}, follow=True).text

    assert "Erased: 1 request" in page
    assert columns_holding(MARK) == set()
    register = Claim.objects.order_by("pk").values_list("purpose", "actor")
    assert list(register) == [("export", "sample-staff"), ("erase", "sample-staff")]
    assert client.get(f"/admin/planner/request/{request.pk}/change/").status_code == 200


def test_permission_to_export_is_not_permission_to_erase():
    submit()
    client = staff_client(permission="export_personal_data")
    assert "Erase their data" not in client.post(DESK, {"email": EMAIL}).text
    assert client.post(DESK, {"email": EMAIL, "step": "erase", "sure": "on"}).status_code == 403
    assert columns_holding(MARK)
