"""A database that a release made loses nothing in an upgrade, and all that it gave out still works."""

import html
import re
from datetime import datetime
from decimal import Decimal
from io import StringIO
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.conf import global_settings
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone
from django_otp.oath import totp
from inventory.terms import Length
from standardwebhooks import Webhook

from inventory.models import Allocation, Block, Stock
from inventory.sources import stock_sources
from notifications.models.messages import Endpoint, Message
from planner.models.quotes import Quote
from planner.models.requests import Request
from planner.order_form.documents import order_form_pdf
from tests.planner.desk.offers import ACCEPTANCE
from tests.support.languages import pdf_text

pytestmark = [pytest.mark.usefixtures("upgraded"), pytest.mark.slow]

# The columns that a later migration drops or rewrites on purpose. Another test must cover what they held.
REWRITTEN = {"inventory_capacityversion.value"}
# Sentences in API answers, which may be reworded.
PROSE = {"reason"}


@pytest.fixture
def expected(release):
    return release.expected


@pytest.fixture
def desk(expected):
    """A superuser's browser, which logged in before the upgrade."""
    client = Client()
    client.cookies["sessionid"] = expected["session"]
    return client


@pytest.fixture
def deliver(upgraded, drain, smtp, receiver):
    """Sends what is due, with the release's webhook addresses pointed at this test's receiver."""
    for endpoint in Endpoint.objects.all():
        Endpoint.objects.filter(pk=endpoint.pk).update(url=receiver.url(urlsplit(endpoint.url).path))
    return drain


def with_token(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def words_of(response):
    assert response.status_code == 200, response.request["PATH_INFO"]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def cut_to(shape, value):
    """The value without prose, and without the fields that have been added since `shape` was its like."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: cut_to(shape[key], value[key]) for key in value if key in shape and key not in PROSE}
    if isinstance(shape, list) and isinstance(value, list) and len(shape) == len(value):
        return [cut_to(*pair) for pair in zip(shape, value, strict=True)]
    return value


def assert_says_the_same(now, then):
    assert cut_to(then, now) == cut_to(then, then)


def rows_holding(text):
    """The table and first column of each row that has the text anywhere, even in a calendar's folded line."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            for row in cursor.fetchall():
                if any(text in str(value).replace("\r\n ", "").lower() for value in row):
                    found.add((table, row[0]))
    return found


def links_in(text):
    return set(re.findall(r"https?://[^\s\"<>]+[^\s\"<>.,]", text))


def test_the_release_left_records_in_every_state(release):
    def stored(table, *columns):
        return {tuple(row[column] for column in columns) for row in release.tables[table]}

    assert [table for table, rows in release.tables.items() if not rows] == []
    statuses = {"planner_request": 6, "planner_quote": 6, "inventory_allocation": 4, "bookings_call": 4}
    for table, count in statuses.items():
        assert len(stored(table, "status")) >= count, table
    assert len(stored("notifications_alert", "kind", "status")) >= 2 * 6
    kinds = stored("notifications_message", "kind", "channel")
    assert len(kinds) >= 24
    wanted = {(*kind, status) for kind in kinds for status in ("pending", "sent", "failed")}
    assert wanted - stored("notifications_message", "kind", "channel", "status") == set()


def test_every_change_to_a_model_has_its_migration():
    output = StringIO()
    call_command("makemigrations", check=True, dry_run=True, stdout=output)
    assert output.getvalue() == "No changes detected\n"


def test_no_row_is_lost_or_changed(release):
    models = {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy
    }
    for table in release.tables.keys() - {"django_migrations"}:
        model, rows = models[table], release.tables[table]
        fields = {field.column: field for field in model._meta.concrete_fields}
        kept = [column for column in rows[0] if f"{table}.{column}" not in REWRITTEN]
        assert set(kept) <= fields.keys(), table
        stored = {record.pk: record for record in model._base_manager.all()}
        for row in rows:
            record = stored.get(row[model._meta.pk.column])
            assert record is not None, (table, row)
            now = {column: getattr(record, fields[column].attname) for column in kept}
            assert now == {column: fields[column].to_python(row[column]) for column in kept}, table


def test_quotes_keep_their_states_and_totals(expected):
    now = {
        each.reference: (each.state, each.total.amount, each.total.currency) for each in Quote.objects.all()
    }
    then = {key: (state, Decimal(total), unit) for key, (state, total, unit) in expected["quotes"].items()}
    assert now == then


def test_each_quote_has_one_line_with_its_figures_and_hold(release):
    for row in release.tables["planner_quote"]:
        quote = Quote.objects.get(pk=row["id"])
        line = quote.lines.get()
        assert (line.figures, line.hold, line.total) == (quote.figures, quote.hold, quote.total)
        assert (line.block_reference, quote in line.hold.quotes.all()) == (line.hold.block.reference, True)
        assert [each.amount for each in quote.schedule] == [month.cost for month in line.by_month]


def test_each_quote_gets_an_order_form_with_its_total(expected):
    for quote in Quote.objects.all():
        text, (_, total, _) = pdf_text(order_form_pdf(quote)), expected["quotes"][quote.reference]
        assert quote.request.reference in text
        assert f"{Decimal(total):,}" in text, quote.reference


def test_a_link_to_a_quote_also_gives_its_order_form(client, expected):
    path = expected["waiting_quote"]["path"]
    order_form = client.get(f"{path.removesuffix('/')}.pdf")
    assert Request.objects.get(pk=expected["waiting_quote"]["request"]).reference in pdf_text(
        order_form.content
    )


def test_a_quoted_reservation_has_its_agreed_price_and_no_other_has_one():
    accepted = Quote.objects.filter(status="accepted")
    priced = Allocation.objects.exclude(price_per_gpu_hour=None)
    assert {each: each.price for each in priced} == {quote.hold: quote.price for quote in accepted} != {}
    unchanged = [
        quote for quote in accepted if (quote.hold.count, quote.hold.term) == (quote.count, quote.term)
    ]
    assert [quote.hold.value for quote in unchanged] == [quote.total for quote in unchanged] != []


def test_a_labelled_reservation_has_a_customer_unless_erased_and_no_hold_has():
    unlinked = Allocation.objects.reservations().filter(sold_to=None).exclude(customer="")
    assert set(unlinked) == {quote.hold for quote in Quote.objects.all() if quote.request.is_erased}
    assert not Allocation.objects.exclude(expires_at=None).exclude(sold_to=None).exists()
    assert not Request.objects.filter(status__in=Request.OPEN).exclude(customer=None).exists()


def test_blocks_have_the_same_gpus_free(expected):
    for reference, free in expected["free_gpus"].items():
        block = Block.objects.get(reference=reference)
        weeks = {day: Length(weeks=1).term_from(datetime.fromisoformat(day).date()) for day in free}
        assert {day: block.free_during(week) for day, week in weeks.items()} == free, reference


def test_stock_has_no_source_and_a_named_one_reports_beside_its_feed(expected):
    assert stock_sources() == []
    fed = Stock.objects.get(by_hand=False)
    Stock.objects.filter(pk=fed.pk).update(reported_at=timezone.now())
    client = with_token(expected["tokens"]["all"])

    def report(machines, **source):
        row = {"gpu": fed.gpu.name, "region": fed.region.slug, "free_per_machine": machines}
        answer = client.put("/api/v1/stock", {"stock": [row], **source}, "application/json")
        return answer.json()["stock"][0]["free_per_machine"]

    assert report([4], source="cluster-a") == [*fed.free_per_machine, 4]
    assert report([2, 1]) == [2, 1, 4]


def test_the_api_gives_the_same_answers(expected):
    client = with_token(expected["tokens"]["all"])
    for path, answer in expected["api"].items():
        assert_says_the_same({path: client.get(path).json()}, {path: answer})


def test_private_links_still_open(client, expected):
    for path, facts in expected["links"].items():
        page = words_of(client.get(path, follow=True))
        assert [fact for fact in facts if fact not in page] == [], path


def test_links_that_had_ended_stay_ended(client, expected):
    assert {client.get(path).status_code for path in expected["ended_links"]} == {404}


def test_tokens_keep_their_scopes(expected):
    answers = {name: with_token(secret).get("/api/v1/holds") for name, secret in expected["tokens"].items()}
    assert {name: each.status_code for name, each in answers.items()} == {
        "all": 200,
        "narrow": 403,
        "revoked": 401,
    }


def test_a_repeated_api_call_gets_its_first_answer(client, expected):
    call, before = expected["repeated_call"], Request.objects.count()
    answer = client.post(call["path"], call["body"], "application/json", headers=call["headers"])
    assert (answer.status_code, answer.json()) == (201, call["answer"])
    assert Request.objects.count() == before


def test_staff_log_in_with_their_password_and_second_factor(client, expected, settings, upgraded):
    factor = expected["second_factor"]
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
    client.post("/admin/login/", {"username": factor["login"], "password": expected["password"]})
    user = apps.get_model("auth.User").objects.get(username=factor["login"])

    def gets_in(browser, code):
        browser.post("/admin/second-factor/code/", {"code": code})
        upgraded.shift(60)  # past the pause that follows a wrong code
        return browser.get("/admin/planner/request/").status_code == 200

    assert gets_in(client, f"{totp(bytes.fromhex(factor['key'])):06}")
    other = Client()
    other.force_login(user)
    assert not gets_in(other, factor["used"])
    assert gets_in(other, factor["unused"][0])


def test_history_reads_the_same(desk, expected):
    for path, lines in expected["history"].items():
        rest = page = words_of(desk.get(path))
        for text, actor in lines:
            _, found, rest = rest.partition(" ".join(text.split()))
            assert found, f"{path} lacks “{text}”, or has it out of order."
            assert actor in page, path


def test_the_next_offer_starts_from_a_declined_quote_unless_the_need_was_amended(desk, expected):
    for path, count in expected["next_offer_counts"].items():
        field = re.search(r'<input[^>]*\sname="count"[^>]*>', desk.get(path).text)[0]
        assert f'value="{count}"' in field


def test_a_waiting_quote_can_be_accepted(client, expected):
    waiting = expected["waiting_quote"]
    client.post(waiting["path"], ACCEPTANCE | {"version": waiting["version"]})
    quote = Quote.objects.get(request=waiting["request"], version=waiting["version"])
    assert (quote.status, quote.request.status, quote.hold.status) == ("accepted", "won", "reserved")


def test_unsent_messages_leave_or_are_dropped_as_the_release_would_have(
    release, expected, upgraded, deliver, smtp, receiver
):
    stored = {row["uid"]: row for row in release.tables["notifications_message"]}
    statuses = {uid: row["status"] for uid, row in stored.items()}
    for moment, outcomes in expected["deliveries"].items():
        upgraded.move_to(datetime.fromisoformat(moment))
        smtp.messages.clear()
        receiver.requests.clear()
        deliver()

        statuses |= outcomes
        now = {
            (uid, kind): status for uid, kind, status in Message.objects.values_list("uid", "kind", "status")
        }
        assert now == {(uid, stored[uid]["kind"]): status for uid, status in statuses.items()}
        emails = [(re.match(r"<(\w+)@", each["Message-ID"].strip())[1], each) for each in smtp.messages]
        hooks = [(each.headers["webhook-id"], each) for each in receiver.requests]
        arrived = sorted(uid for uid, _ in emails + hooks)
        assert arrived == sorted(uid for uid, status in outcomes.items() if status == "sent")
        for uid, email in emails:
            assert_email_is(stored[uid], email)
        for uid, hook in hooks:
            assert_webhook_is(stored[uid], hook, secrets=expected["secrets"][hook.path])


def assert_email_is(row, email):
    text = email.get_body(["plain"]).get_content().replace("\r\n", "\n")
    assert (email["To"], email["Reply-To"] or "") == (row["recipient"], row["reply_to"])
    assert links_in(text) == links_in(row["text"])
    assert row["unsubscribe_url"] in str(email["List-Unsubscribe"])
    if row["kind"] != "alert.available":  # which is written afresh, with the latest figures
        assert (email["Subject"].strip(), text.strip()) == (row["subject"], row["text"].strip())
    if page := email.get_body(["html"]):
        assert links_in(text) <= links_in(html.unescape(page.get_content()))
    calendars = [part.get_content() for part in email.walk() if part.get_content_type() == "text/calendar"]
    assert "".join(calendars).split() == row["calendar"].split()


def assert_webhook_is(row, hook, *, secrets):
    for secret in secrets:  # two, while a rotation's overlap lasts
        Webhook(secret).verify(hook.body, hook.headers)
    payload = row["payload"]
    if row["kind"] == "alert.available":
        payload = {
            "type": payload["type"],
            "data": {k: v for k, v in payload["data"].items() if k != "as_of"},
        }
    assert_says_the_same(hook.json, payload)


def test_a_copy_of_a_customers_data_has_their_history_but_not_who_it_was_assigned_to(client, expected):
    customer = expected["erasable"]
    copy = client.post(customer["export"]).text
    lines = [text for text, _ in expected["history"][f"/admin/planner/request/{customer['request']}/change/"]]
    assignments = [text for text in lines if customer["owner"] in text]
    assert assignments
    assert [text for text in lines if text not in copy] == assignments


def test_erasure_leaves_no_trace_of_a_customer(client, expected):
    """Their name, address, company and notes all contain one word."""
    customer, others = expected["erasable"], rows_holding("sample customer revised")
    assert len({table for table, _ in rows_holding(customer["word"])}) >= 10

    assert client.post(customer["erase"]).status_code == 302

    assert rows_holding(customer["word"]) == set()
    assert rows_holding("sample customer revised") == others != set()
    assert Request.objects.get(pk=customer["request"]).status == "won"


def test_a_renewed_link_opens_nothing_and_is_never_sent(client, desk, expected, deliver, smtp):
    renewable = expected["renewable"]
    token = renewable["token"]
    unsent = Message.objects.filter(status="pending")
    assert unsent.filter(text__contains=token).count() >= 2  # one about the request, one about its quote

    desk.post(f"/admin/planner/request/{renewable['request']}/step/link/", {"confirm": "yes"})
    deliver()

    for path in (f"/requests/{token}/", f"/requests/{token}/quote/", f"/book/{token}/"):
        assert client.get(path).status_code == 404
    # The log of messages keeps the text of those that were withdrawn.
    withdrawn = Message.objects.filter(status="withdrawn").values_list("pk", flat=True)
    assert rows_holding(token) <= {(Message._meta.db_table, pk) for pk in withdrawn}
    texts = [(email["To"], email.get_body(["plain"]).get_content()) for email in smtp.messages]
    assert [to for to, text in texts if token in text] == []
    new = {link for to, text in texts if to == renewable["email"] for link in links_in(text)}
    assert {client.get(urlsplit(link).path).status_code for link in new} == {200}
