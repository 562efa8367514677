"""What a role cannot do on the screens that it may open. `test_access.py` says which those are."""

from contextlib import contextmanager

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from config.safety.roles import CAPACITY_MANAGER, READ_ONLY, ROLES, SALES
from inventory.desk import admin_url
from inventory.models import Block
from notifications.links import TOKEN
from notifications.models.messages import Message
from planner.admin.steps import STEPS
from tests.bookings.factories import CallFactory
from tests.inventory.factories import BlockFactory, StaffFactory, StockFactory, gpu
from tests.notifications.factories import AlertFactory
from tests.planner.desk.offers import offer
from tests.planner.factories import RequestFactory

pytestmark = pytest.mark.django_db

# Every bulk action that changes something, and the role that may run it. The rest are a superuser's.
BULK_ACTIONS = {
    SALES: {
        "request.take",
        "request.assign",
        "call.mark_held",
        "call.mark_missed",
        "message.resend_selected",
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
    upload = {"capacity": SimpleUploadedFile("blocks.csv", rows), "previewed": "yes"}
    page = sign_in(SALES).post(reverse("admin:inventory_block_upload"), upload).text
    assert "Your role may not import capacity" in page
    assert not Block.objects.exists()
