from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from ipaddress import ip_network

import pytest
import requests
import time_machine
from django.db import OperationalError, connection
from django.utils import timezone

from bookings.models import Call
from config.models import RateCount
from config.security.clients import client_address
from config.security.rate_limits import (
    CALLS_PER_DAY,
    CALLS_PER_MONTH,
    CHANGES_BY_CLIENT,
    MAIL_BY_ADDRESS,
    MAIL_BY_CLIENT,
    WRITES,
)
from config.tasks import apply_retention
from inventory.common.terms import add_months, today
from notifications.models.alerts import Alert
from planner.models.requests import Request
from tests.bookings.factories import HostFactory, slot
from tests.inventory.factories import StaffFactory
from tests.notifications.factories import AlertFactory
from tests.planner.desk.offers import ACCEPTANCE
from tests.planner.factories import QuoteFactory

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("limited"), pytest.mark.slow]


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def test_one_mailbox_is_limited_whoever_asks_and_however_it_is_spelt(post_request):
    for number in range(MAIL_BY_ADDRESS.maximum):
        assert post_request(ip=f"192.0.2.{number}", email=f"Ann.Lee+{number}@example.com").status_code == 201
    refused = post_request(ip="198.51.100.1", email="annlee@EXAMPLE.com")
    assert refused.status_code == 429
    assert "10 times per hour" in refused.json()["detail"]
    assert Request.objects.count() == MAIL_BY_ADDRESS.maximum
    assert post_request(ip="198.51.100.1", email="other@example.com").status_code == 201

    with later(seconds=int(refused["Retry-After"]) - 30):
        assert post_request(email="annlee@example.com").status_code == 429
    with later(seconds=int(refused["Retry-After"])):
        assert post_request(email="annlee@example.com").status_code == 201


def test_one_client_is_limited_whatever_it_claims_but_a_token_is_not(post_request, staff_api):
    statuses = [
        post_request(
            email=f"{number}@example.com", headers={"X-Forwarded-For": f"198.51.100.{number}"}
        ).status_code
        for number in range(MAIL_BY_CLIENT.maximum + 1)
    ]
    assert statuses == [201] * MAIL_BY_CLIENT.maximum + [429]
    assert post_request(ip="192.0.2.2").status_code == post_request(through=staff_api).status_code == 201


def test_a_program_that_set_an_alert_with_its_token_is_not_limited_in_changing_it(client, staff_api):
    alert = staff_api.post("/api/v1/alerts", {"email": "ann@example.com", "gpu": "H100"}, "application/json")
    arm, tries = f"/api/v1/alerts/{alert.json()['token']}/arm", range(MAIL_BY_CLIENT.maximum + 1)
    assert {staff_api.post(arm, {}, "application/json").status_code for _ in tries} == {200}
    assert [client.post(arm, {}, "application/json").status_code for _ in tries][-2:] == [200, 429]


def test_mistakes_use_up_only_the_wide_limit_on_forms(post_request):
    assert {post_request(name="").status_code for _ in range(MAIL_BY_CLIENT.maximum + 1)} == {422}
    RateCount.objects.filter(used__gt=0).update(used=WRITES.maximum - 1)
    assert [post_request().status_code, post_request().status_code] == [201, 429]


def test_a_form_with_a_typo_spends_no_mail(client):
    form = {"gpu": "H100", "market": "on_demand", "email": "ann@example.com"}
    typos = [client.post("/launch/notify/", form | {"count": "x"}) for _ in range(MAIL_BY_CLIENT.maximum)]
    assert {response.status_code for response in typos} == {200}
    assert client.post("/launch/notify/", form).status_code == 302


def test_colleagues_at_one_address_can_answer_their_links_once_its_mail_is_used_up(client):
    def set_alert(number):
        form = {"gpu": "H100", "market": "on_demand", "email": f"{number}@example.com"}
        return client.post("/launch/notify/", form).status_code

    assert [set_alert(number) for number in range(MAIL_BY_CLIENT.maximum + 1)][-2:] == [302, 429]
    assert {client.post(alert.link("confirm")).status_code for alert in Alert.objects.all()} == {302}
    assert client.post(Alert.objects.first().private_path, {"action": "arm"}).status_code == 302
    assert client.post(QuoteFactory().private_path, ACCEPTANCE).status_code == 302
    assert not Alert.objects.filter(confirmed_at=None).exists()
    assert Request.objects.get().status == Request.Status.WON


def test_one_client_cannot_multiply_its_mail_by_collecting_links(client):
    first, second = AlertFactory.create_batch(2)
    assert client.post(first.private_path, {"action": "arm"}).status_code == 302
    RateCount.objects.update(used=CHANGES_BY_CLIENT.maximum)
    assert client.post(second.private_path, {"action": "arm"}).status_code == 429


def test_a_form_that_sends_mail_without_redirecting_is_counted(client, receiver):
    form = {"gpu": "H100", "market": "on_demand", "email": "ann@example.com"}
    for number in range(MAIL_BY_ADDRESS.maximum):
        assert (
            "whsec_"
            in client.post("/launch/notify/", form | {"webhook_url": receiver.url(f"/{number}")}).text
        )
    assert client.post("/launch/notify/", form).status_code == 429


def test_the_setting_lifts_the_limits(post_request, settings):
    settings.PLANNER_RATE_LIMITS = False
    assert {post_request().status_code for _ in range(MAIL_BY_ADDRESS.maximum + 1)} == {201}


def test_one_visitor_cannot_book_out_the_calendar_by_page_api_or_patience(client):
    HostFactory()

    def book(number):
        call = {"start": slot(days=7 + number // 6, hour=10 + number % 6).isoformat(), "zone": "UTC"}
        call |= {"name": "Sample Customer", "email": f"{number}-{timezone.now().day}@example.com"}
        return (
            client.post("/book/", call)
            if number % 2
            else client.post("/api/v1/calls", call, "application/json")
        )

    statuses = [book(number).status_code for number in range(7)]
    assert statuses == [201, 302, 201, 302, 201, 429, 429]
    assert Call.objects.count() == CALLS_PER_DAY.maximum
    for days in (2, 4):
        with later(days=days):
            for number in range(6):
                book(number)
    assert Call.objects.count() == CALLS_PER_MONTH.maximum


def test_guessing_a_password_is_stopped_without_locking_its_owner_out(client):
    user = StaffFactory()

    def log_in(password, ip):
        return client.post("/admin/login/", {"username": user.username, "password": password}, REMOTE_ADDR=ip)

    disguised = {"username": user.username.replace("s", "ｓ"), "password": "guess"}
    assert {
        client.post("/admin/login/", disguised, REMOTE_ADDR="192.0.2.1").status_code for _ in range(5)
    } == {200}
    refused = log_in("password", "192.0.2.1")
    assert refused.status_code == 429
    assert "Try again in 15\xa0minutes" in refused.text
    assert 0 < int(refused["Retry-After"]) <= 900
    assert {log_in("password", "192.0.2.2").status_code for _ in range(6)} == {302}


@pytest.mark.parametrize(
    ("model", "counted"), [("70B", False), ("Llama 3.1 70B", False), ("no such/model!", True)]
)
def test_sizing_is_counted_only_when_it_might_call_the_hub(client, model, counted):
    client.get("/size/", {"model": model})
    client.post("/api/v1/sizing", {"model": model}, "application/json")
    assert [count.used for count in RateCount.objects.all()] == ([2] if counted else [])


def test_counts_name_nobody_and_are_dropped_when_they_run_out(post_request):
    post_request()
    stored = str(list(RateCount.objects.values()))
    assert "example.com" not in stored
    assert "192.0.2.1" not in stored
    with later(minutes=30):
        apply_retention()
    assert RateCount.objects.count() == 2


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
        ("10.0.0.1", "198.51.100.7", "198.51.100.7"),
        ("10.0.0.1", "203.0.113.9, 198.51.100.7", "198.51.100.7"),
        ("10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
        ("10.0.0.1", "198.51.100.7:4711", "198.51.100.7"),
        ("10.0.0.1", "203.0.113.9, unknown", "10.0.0.1"),
        ("10.0.0.1", "", "10.0.0.1"),
        ("::ffff:10.0.0.1", "[2001:db8:0:1::5]:443", "2001:db8::/56"),
        ("2001:db8:0:ff::9", "", "2001:db8::/56"),
    ],
)
def test_a_forwarded_address_is_believed_only_from_a_trusted_proxy(rf, settings, peer, forwarded, client):
    settings.PLANNER_TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    assert client_address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client


@pytest.mark.processes
def test_a_limit_holds_exactly_across_two_processes_while_redis_hangs(cluster, redis_server):
    cluster.env |= {"PLANNER_RATE_LIMITS": "on", "REDIS_URL": redis_server.url}
    sites = [cluster.web(), cluster.web()]
    redis_server.freeze()
    body = {"gpu": "H100", "count": 8, "start": str(add_months(today(), 1)), "months": 1}
    body |= {"name": "Sample Customer", "email": "customer@example.com"}

    def send(site):
        return requests.post(f"{site}/api/v1/requests", json=body, timeout=60).status_code

    with ThreadPoolExecutor(8) as pool:
        assert Counter(pool.map(send, sites * 8)) == {
            201: MAIL_BY_ADDRESS.maximum,
            429: 16 - MAIL_BY_ADDRESS.maximum,
        }


def test_a_database_that_goes_after_a_form_was_counted_is_a_503_and_no_crash(client):
    def fail_once_counted(execute, sql, *rest):
        if "config_claim" in sql or failed:
            failed.append(sql)
            if "SAVEPOINT" not in sql:
                raise OperationalError
        return execute(sql, *rest)

    failed = []
    with connection.execute_wrapper(fail_once_counted):
        response = client.post("/privacy/", {"email": "ann@example.com", "purpose": "export"})
    assert response.status_code == 503
    assert "config_ratecount" in failed[-1]
