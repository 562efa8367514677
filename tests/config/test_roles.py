"""What a role cannot do on the screens that it may open. `test_access.py` says which those are."""

from contextlib import contextmanager

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse, reverse_lazy

from config.security.roles import CAPACITY_MANAGER, READ_ONLY, ROLES, SALES
from inventory.common.admin import admin_url
from inventory.common.history import history_of
from inventory.models import Block
from notifications.links import TOKEN
from notifications.models.messages import Message
from planner.admin.steps import STEPS
from planner.sales import quotes
from tests.bookings.factories import CallFactory
from tests.inventory.factories import BlockFactory, HoldFactory, StaffFactory, StockFactory, gpu
from tests.notifications.factories import AlertFactory
from tests.planner.desk.offers import fresh, offer
from tests.planner.factories import RequestFactory

pytestmark = [pytest.mark.django_db, pytest.mark.slow]
UPLOAD = reverse_lazy("admin:inventory_block_upload")

# Every bulk action that changes something, and the role that may run it. The rest are a superuser's.
BULK_ACTIONS = {
    SALES: {
        "request.take",
        "request.assign",
        "call.mark_held",
        "call.mark_missed",
        "message.resend_selected",
        "message.give_up_selected",
    },
    CAPACITY_MANAGER: set(),
    READ_ONLY: set(),
}
EDITS = {
    SALES: {"request", "allocation", "call", "alert", "message"},
    CAPACITY_MANAGER: {"allocation", "block", "gputype", "region", "stock"},
    READ_ONLY: set(),
}


@pytest.fixture
def records():
    """One record for each list that every role sees."""
    block, request = BlockFactory(), RequestFactory()
    quote, call = offer(request, block), CallFactory(request=request)
    capacity = [block, block.region, gpu(), StockFactory(), quote.hold]
    return [request, quote, call, call.host, AlertFactory(), Message.objects.earliest("pk"), *capacity]


@pytest.fixture
def sign_in(client):
    def as_role(role):
        user = StaffFactory()
        user.groups.add(Group.objects.get(name=role))
        client.force_login(user)
        return client

    return as_role


@contextmanager
def nothing_written():
    writes = []

    def note(execute, sql, *arguments):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and "django_session" not in sql:
            writes.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        yield
    assert writes == []


def list_of(record):
    return reverse(f"admin:{record._meta.app_label}_{record._meta.model_name}_changelist")


@pytest.mark.parametrize("role", ROLES)
def test_a_role_runs_its_own_bulk_actions_and_no_others(records, sign_in, rf, role):
    client, request = sign_in(role), rf.get("/")
    request.user, offered = Group.objects.get(name=role).user_set.get(), set()
    for record in records:
        screen, name = admin.site.get_model_admin(type(record)), record._meta.model_name
        own = set(screen.get_actions(request))
        offered |= {f"{name}.{action}" for action in own - {"export_csv", "delete_selected"}}
        assert "export_csv" in own
        assert ("delete_selected" in own) == (
            role == CAPACITY_MANAGER and name in EDITS[role] - {"allocation"}
        )
        for action in {"delete_selected", *screen.actions} - own:
            chosen = {"action": action, "index": 0, "_selected_action": record.pk, "post": "yes"}
            with nothing_written():
                response = client.post(list_of(record), chosen | {"owner": request.user.pk})
            assert response.status_code in (200, 302), (name, action)
    assert offered == BULK_ACTIONS[role]


@pytest.mark.parametrize("role", ROLES)
def test_a_post_to_a_record_that_a_role_may_only_read_is_refused(records, sign_in, role):
    client = sign_in(role)
    for record in records:
        if record._meta.model_name not in EDITS[role]:
            for edit in [{"text": "A note"}, {"next_action": "Ring", "customer": "Sample Labs"}]:
                with nothing_written():
                    status = client.post(admin_url(record), edit).status_code
                # These screens have no form at all.
                is_formless = record._meta.model_name in ("quote", "call", "message", "alert")
                assert status == 403 or (is_formless and status == 200), record


@pytest.mark.parametrize("role", [CAPACITY_MANAGER, READ_ONLY])
def test_only_sales_takes_a_step_on_a_request(records, sign_in, role):
    client, answers = sign_in(role), {"version": 1, "days": 3, "reason": "Price"}
    for step in STEPS:
        address = reverse("admin:planner_request_step", args=[records[0].pk, step])
        assert client.post(address, answers).status_code == 403, step


@pytest.mark.parametrize(
    ("role", "sees_links"), [(SALES, True), (CAPACITY_MANAGER, False), (READ_ONLY, False)]
)
def test_only_sales_sees_a_private_link(records, sign_in, role, sees_links):
    client = sign_in(role)
    about_people = records[:6]
    assert any(TOKEN.search(client.get(admin_url(each)).text) for each in about_people) == sees_links


def test_sales_imports_no_capacity(sign_in):
    rows = b"reference,gpu,region,count,earliest_start,min_term_months\nA,H100,Paris,8,now,1\n"
    client = sign_in(SALES)
    assert "capacity" not in client.get(UPLOAD).context["form"].fields
    page = client.post(UPLOAD, {"capacity": SimpleUploadedFile("blocks.csv", rows), "previewed": "yes"}).text
    assert "Choose a file of reservations." in page
    assert not Block.objects.exists()


@pytest.fixture
def quote():
    return offer(RequestFactory(), BlockFactory())


def act_on(client, allocation, action, **answers):
    address = reverse(f"admin:inventory_allocation_{action}", args=[allocation.pk])
    return client.post(address, {"seen_as": allocation.status, **answers}).status_code


@pytest.mark.parametrize("action", ["confirm", "extend", "resize", "release"])
def test_only_sales_acts_on_a_quoted_hold(sign_in, quote, action):
    answers = {"count": 8, "expires_at": f"{quote.valid_until:%Y-%m-%dT%H:%M}"}
    client = sign_in(CAPACITY_MANAGER)
    assert f"/{action}/" not in client.get(admin_url(quote.hold)).text
    with nothing_written():
        assert act_on(client, quote.hold, action, **answers) == 403
    assert act_on(client, HoldFactory(), action, **answers) == 302
    assert act_on(sign_in(SALES), quote.hold, action, **answers) == 302


def test_a_capacity_manager_changes_a_won_reservation_but_cannot_undo_the_win(sign_in, quote):
    reservation = quotes.accept(request=quote.request, version=1, actor="tests").hold
    client = sign_in(CAPACITY_MANAGER)
    assert act_on(client, reservation, "release") == 403
    assert act_on(client, reservation, "resize", count=8) == 302
    assert (fresh(reservation).count, fresh(quote.request).status) == (8, "won")


def test_confirming_a_hold_whose_quote_was_withdrawn_first_says_that_no_price_is_agreed(sign_in, quote):
    client, address = sign_in(SALES), reverse("admin:inventory_allocation_confirm", args=[quote.hold_id])
    assert "no accepted quote" not in client.get(address).text
    act_on(client, quote.hold, "resize", count=8)
    assert "will be won with no accepted quote" in client.get(address).text


@pytest.mark.parametrize("role", [SALES, CAPACITY_MANAGER])
def test_whoever_may_change_a_reservation_may_import_it_and_its_request_is_told(sign_in, quote, role):
    sold = quotes.accept(request=quote.request, version=1, actor="tests").hold
    rows = f"reference,block,count,start,end\n{sold},{sold.block},8,{sold.start},{sold.end}".encode()
    client = sign_in(role)

    def upload(**more):
        return client.post(UPLOAD, {"reservations": SimpleUploadedFile("sold.csv", rows), **more})

    upload(previewed=upload().context["fingerprint"])
    assert (fresh(sold).count, fresh(quote.request).status) == (8, "won")
    assert history_of(quote.request).first().text == f"Reservation {sold} was changed by an import."
