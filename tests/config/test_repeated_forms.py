"""A form that is sent twice does its work once."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from html import unescape
from threading import Barrier, Event
from urllib.parse import urlsplit

import pytest
import time_machine
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.test import Client
from django.utils import timezone

from config.models import SentForm
from config.privacy.claims import send_link
from config.security import repeats
from config.security.submissions import Submission
from config.tasks import apply_retention
from inventory import holds
from inventory.common.admin import admin_url
from inventory.common.terms import add_months, today
from inventory.models import Allocation
from notifications.models.alerts import Alert
from notifications.models.messages import Endpoint, Message
from planner.models.requests import Request
from tests.config.privacy.people import columns_holding, erase
from tests.config.test_staff import CODE, clock, code_for, enrolled, is_in, logged_in  # noqa: F401
from tests.inventory.factories import BlockFactory, ReservationFactory, StaffFactory
from tests.notifications.factories import AlertFactory
from tests.planner.factories import RequestFactory

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

PLACE_HOLD, NOTIFY = "/admin/inventory/allocation/add/", "/launch/notify/"
ALERT = {"gpu": "H100", "market": "on_demand", "email": "ann@example.com"}


class Form:
    """The form on a page, as one rendering of it."""

    def __init__(self, client, address, page=None):
        self.client, self.address = client, address
        text = (page or client.get(address)).text
        self.hidden = dict(re.findall(r'name="(csrfmiddlewaretoken|filling)" value="([^"]+)"', text))
        self.cookies = deepcopy(client.cookies)

    def send(self, fields=None, client=None):
        data, headers = self.hidden | (fields or {}), {"Referer": f"http://testserver{self.address}"}
        return (client or self.client).post(self.address, data, headers=headers)

    def send_unanswered(self, fields=None):
        """Send it, and lose the response with its cookies, as a browser does on a second click."""
        client = Client(enforce_csrf_checks=True)
        client.cookies = deepcopy(self.cookies)
        return self.send(fields, client)


def secret_in(response):
    return re.search(r"whsec_[\w+/=]+", response.text)[0]


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


@pytest.fixture
def visitor():
    return Client(enforce_csrf_checks=True)


@pytest.fixture
def sales(visitor):
    user = StaffFactory()
    user.groups.add(Group.objects.get(name="Sales"))
    visitor.force_login(user)
    return visitor


@pytest.fixture
def hold():
    return {"block": BlockFactory().reference, "count": 8, "start": today(), "term": "3m"}


@pytest.fixture
def alert(receiver):
    return AlertFactory(endpoint=Endpoint.objects.create(url=receiver.url()))


def test_a_second_click_places_no_second_hold_and_gets_the_same_confirmation(sales, hold):
    form = Form(sales, PLACE_HOLD)
    first, second = form.send_unanswered(hold), form.send(hold)
    assert second["Location"] == first["Location"]
    assert sales.get(first["Location"]).text.count(f"Placed the hold {Allocation.objects.get()}") == 1


@pytest.mark.parametrize(("mechanism", "made"), [(True, 1), (False, 4)])
def test_clicks_that_run_at_once_make_one_alert_whose_secret_they_all_show(
    transactional_db, visitor, receiver, settings, mechanism, made
):
    if not mechanism:
        settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "RepeatedForm" not in name]
    form, together = Form(visitor, NOTIFY), Barrier(4)

    def click(_):
        together.wait()
        try:
            return secret_in(form.send_unanswered(ALERT | {"webhook_url": receiver.url()}))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        shown = set(pool.map(click, range(4)))
    assert shown == {alert.endpoint.secret for alert in Alert.objects.all()}
    assert len(shown) == made


def test_a_repeat_of_slow_work_is_told_to_reload_and_then_gets_the_result(
    transactional_db, sales, hold, monkeypatch
):
    form, started, finish, place_hold = Form(sales, PLACE_HOLD), Event(), Event(), holds.place_hold

    def place_slowly(**arguments):
        started.set()
        finish.wait(60)
        return place_hold(**arguments)

    monkeypatch.setattr(holds, "place_hold", place_slowly)
    monkeypatch.setattr(repeats, "MAX_WAIT_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (form.send_unanswered(hold), connection.close()))
        started.wait(60)
        early = form.send(hold)
        finish.set()
    assert (early.status_code, "still working on it" in early.text) == (409, True)
    assert (form.send(hold).status_code, Allocation.objects.count()) == (302, 1)


def test_a_form_whose_process_died_can_be_sent_again(visitor):
    form = Form(visitor, NOTIFY)
    form.send(ALERT)
    Alert.objects.all().delete()
    SentForm.objects.update(response=None, created_at=timezone.now() - repeats.ABANDONED_AFTER)
    assert (form.send(ALERT).status_code, Alert.objects.count()) == (302, 1)


def test_a_second_click_on_erase_leads_to_the_same_page(visitor):
    form = Form(visitor, send_link(email="ann@example.com", purpose="erase").private_path)
    assert [form.send().get("Location"), form.send().get("Location")] == ["/privacy/erased/"] * 2


def test_back_and_send_again_makes_one_request_but_a_correction_makes_another(visitor):
    address = f"/request/?gpu=H100&count=64&start={add_months(today(), 1)}&term=3m"
    contact = {"name": "Ann", "email": "ann@example.com"}
    answers = {Form(visitor, address).send(contact)["Location"] for _ in range(3)}
    assert (len(answers), Request.objects.count()) == (1, 1)
    assert "You had already sent this" in visitor.get(answers.pop()).text
    Form(visitor, address).send(contact | {"name": "Anne"})
    assert Request.objects.count() == 2


def test_the_notice_links_to_a_form_that_places_an_equal_hold(sales, hold):
    Form(sales, PLACE_HOLD).send(hold)
    page = sales.get(Form(sales, PLACE_HOLD).send(hold)["Location"]).text
    assert Allocation.objects.count() == 1
    Form(sales, unescape(re.search(r'href="([^"]+)"><u>Send another', page)[1])).send(hold)
    assert Allocation.objects.count() == 2


def test_an_equal_form_is_new_after_another_one_or_after_a_while(sales, hold):
    for count in (8, 16, 8):
        Form(sales, PLACE_HOLD).send(hold | {"count": count})
    with later(seconds=repeats.REFILLED_WITHIN.total_seconds()):
        Form(sales, PLACE_HOLD).send(hold)
    assert Allocation.objects.count() == 4


def test_reload_and_back_show_the_rotated_secret_and_only_its_own_page_rotates_again(visitor, alert):
    form, rotate = Form(visitor, alert.private_path), {"action": "rotate"}
    answer = form.send(rotate)
    assert secret_in(form.send(rotate)) == secret_in(answer)
    assert secret_in(Form(visitor, alert.private_path).send(rotate)) == secret_in(answer)
    assert Endpoint.objects.get().signing_secrets() == [secret_in(answer), alert.endpoint.secret]
    assert "no-store" in form.send(rotate)["Cache-Control"]
    assert secret_in(Form(visitor, alert.private_path, answer).send(rotate)) != secret_in(answer)


def test_a_button_that_leads_back_to_its_page_works_each_time_the_page_is_shown(visitor, alert):
    for _ in range(2):
        form = Form(visitor, alert.private_path)
        form.send({"action": "test"})
        form.send({"action": "test"})
    assert Message.objects.filter(kind="test").count() == 2


def test_a_note_that_the_browser_fills_in_again_after_back_is_added_once(sales):
    request = RequestFactory()
    for _ in range(2):
        Form(sales, admin_url(request)).send({"text": "Rang them today."})
    assert request.staff_notes.count() == 1


def test_a_refusal_is_not_remembered(sales, hold):
    taken = ReservationFactory(count=128)
    form, fields = Form(sales, PLACE_HOLD), hold | {"block": taken.block.reference}
    assert form.send(fields).status_code == 200
    taken.delete()
    assert (form.send(fields).status_code, Allocation.objects.count()) == (302, 1)


def test_a_refusal_that_redirects_is_not_remembered(visitor, alert):
    form = Form(visitor, alert.private_path)
    Endpoint.objects.update(gone_at=timezone.now())
    assert form.send({"action": "test"}).status_code == 302
    assert not SentForm.objects.exists()


def test_another_visitor_who_sends_the_same_never_gets_the_first_ones_secret(visitor, receiver):
    form, fields = Form(visitor, NOTIFY), ALERT | {"webhook_url": receiver.url()}
    secret, stranger = secret_in(form.send(fields)), Client(enforce_csrf_checks=True)
    assert secret_in(Form(stranger, NOTIFY).send(fields)) != secret
    assert secret not in form.send(fields, stranger).text


def test_a_new_token_is_shown_again_to_its_session_only_and_is_in_no_column(visitor):
    visitor.force_login(StaffFactory(is_superuser=True))
    form, fields = Form(visitor, "/admin/config/token/add/"), {"name": "CRM", "scopes": "holds:read"}
    secret = re.search(r"gpl_\w{64}", form.send(fields).text)[0]
    assert secret in form.send(fields).text
    assert columns_holding(secret) == set()
    del visitor.cookies["sessionid"]
    assert urlsplit(form.send(fields)["Location"]).path == "/admin/login/"


def test_erasure_reaches_a_stored_page_and_a_reload_brings_nothing_back(visitor, receiver):
    form, fields = Form(visitor, NOTIFY), ALERT | {"webhook_url": receiver.url()}
    form.send(fields)
    erase(ALERT["email"])
    assert bytes(SentForm.objects.get().response) == b""
    assert (form.send(fields).status_code, Alert.objects.count()) == (409, 0)
    assert (Form(visitor, NOTIFY).send(fields).status_code, Alert.objects.count()) == (200, 1)


@pytest.mark.parametrize(("hours", "kept"), [(23, True), (25, False)])
def test_a_response_is_kept_for_a_day(visitor, hours, kept):
    Form(visitor, NOTIFY).send(ALERT)
    with later(hours=hours):
        apply_retention()
    assert SentForm.objects.exists() is kept


def test_a_download_is_not_kept(visitor):
    response = Form(visitor, send_link(email="ann@example.com", purpose="export").private_path).send()
    assert (response.json()["email"], SentForm.objects.count()) == ("ann@example.com", 0)


def test_a_second_click_on_a_one_time_code_logs_in(enrolled):  # noqa: F811
    user, key, _ = enrolled
    client = logged_in(user)
    form, code = Form(client, CODE), {"code": code_for(key)}
    form.send_unanswered(code)
    form.send(code)
    assert is_in(client)


def test_a_login_whose_response_was_lost_can_be_tried_again(visitor):
    login = {"username": StaffFactory().username, "password": "password"}
    Form(visitor, "/admin/login/?next=/admin/").send_unanswered(login)
    Form(visitor, "/admin/login/?next=/admin/").send(login)
    assert is_in(visitor)


def test_a_repeat_spends_no_rate_limit(visitor, limited):
    form = Form(visitor, NOTIFY)
    assert {form.send(ALERT).status_code for _ in range(12)} == {302}


def test_a_script_that_sends_its_cookie_as_the_token_is_never_taken_for_a_repeat(sales, hold):
    form = Form(sales, PLACE_HOLD)
    for _ in range(2):
        form.send(hold | {"csrfmiddlewaretoken": sales.cookies["csrftoken"].value})
    assert Allocation.objects.count() == 2


def test_files_count_by_their_bytes_and_can_still_be_read(rf):
    def key(content):
        request = rf.post(
            "/", {"csrfmiddlewaretoken": "t" * 64, "file": SimpleUploadedFile("a.csv", content)}
        )
        request.COOKIES["csrftoken"] = "c" * 32
        submission = Submission.of(request)
        assert request.FILES["file"].read() == content
        return submission.key

    assert key(b"one") == key(b"one") != key(b"two")


@pytest.mark.parametrize(("statement", "status"), [("INSERT INTO", 503), ("UPDATE", 302)])
def test_a_database_that_goes_is_a_503_only_before_the_work(visitor, statement, status):
    def fail(execute, sql, *arguments):
        if sql.startswith(f'{statement} "config_sentform"'):
            raise OperationalError
        return execute(sql, *arguments)

    form = Form(visitor, NOTIFY)
    with connection.execute_wrapper(fail):
        assert form.send(ALERT).status_code == status
