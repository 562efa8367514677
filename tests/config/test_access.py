"""Walks every URL as an anonymous visitor and as each role."""

import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db import connection
from django.template.response import SimpleTemplateResponse
from django.test import Client

from config.api.routes import api
from config.models import Brand, Scope
from config.security import access
from config.security.access import Audience
from config.security.roles import CAPACITY_MANAGER, ROLES, SALES
from config.security.sign_on.models import SignOnRule
from config.security.tokens import create_token
from notifications.models.messages import Endpoint, Subscription
from planner.models.wording import QuoteWording
from tests.bookings.factories import CallFactory
from tests.config.routes import pages, screens
from tests.inventory.factories import (
    CustomerFactory,
    HoldFactory,
    ReservationFactory,
    StaffFactory,
    StockFactory,
)
from tests.notifications.factories import AlertFactory
from tests.planner.factories import QuestionFactory, QuoteFactory
from tests.support.tokens import client_with

pytestmark = pytest.mark.django_db

NO_ROLE = "no role"
ANY_STAFF, ANY_ROLE, ADMINISTRATORS = {NO_ROLE, *ROLES}, set(ROLES), set()
# Who may open each screen of the desk. Django's own five screens of a model follow its permissions.
SCREENS = {
    "admin:index": ANY_STAFF,
    "admin:logout": ANY_STAFF,
    "admin:jsi18n": ANY_STAFF,
    "admin:search": ANY_STAFF,
    "admin:password_change": ANY_STAFF,
    "admin:password_change_done": ANY_STAFF,
    "admin:view_on_site": ADMINISTRATORS,
    "second_factor": ANY_STAFF,
    "second_factor_code": ANY_STAFF,
    "admin:app_list": ANY_ROLE,
    "admin:autocomplete": ANY_ROLE,
    "reports:demand": ANY_ROLE,
    "reports:revenue": ANY_ROLE,
    "reports:funnel": ANY_ROLE,
    "reports:test_mail": ADMINISTRATORS,
    "personal_data": {SALES},
    "admin:auth_user_password_change": ADMINISTRATORS,
    "admin:config_brand_embed": ADMINISTRATORS,
    "admin:config_token_revoke": ADMINISTRATORS,
    "admin:bookings_call_hand_over": {SALES},
    "admin:bookings_call_cancel": {SALES},
    "admin:bookings_call_mark": {SALES},
    "admin:bookings_call_replace_link": {SALES},
    "admin:bookings_host_replace_feed_address": ADMINISTRATORS,
    "admin:planner_quote_add": ADMINISTRATORS,
    "admin:planner_request_fitting": ANY_ROLE,
    "admin:planner_request_slip": {CAPACITY_MANAGER},
    "admin:planner_request_offer": {SALES},
    "admin:planner_request_figures": {SALES},
    "admin:planner_request_link": {SALES},
    "admin:inventory_customer_merge": {SALES},
    "admin:inventory_customer_send_link": {SALES},
    "admin:inventory_customer_revoke_links": {SALES},
    "admin:planner_request_step": {SALES},
    "admin:notifications_alert_cancel_alert": {SALES},
    "admin:notifications_alert_revoke_alert_links": {SALES},
    "admin:notifications_message_resend": {SALES},
    "admin:notifications_subscription_send_test": ADMINISTRATORS,
    "admin:notifications_subscription_rotate": ADMINISTRATORS,
    "admin:inventory_allocation_confirm": {SALES, CAPACITY_MANAGER},
    "admin:inventory_allocation_extend": {SALES, CAPACITY_MANAGER},
    "admin:inventory_allocation_resize": {SALES, CAPACITY_MANAGER},
    "admin:inventory_allocation_release": {SALES, CAPACITY_MANAGER},
    "admin:inventory_allocation_renew": {SALES},
    "admin:inventory_allocation_expand": {SALES},
    "admin:inventory_allocation_give_back": {SALES, CAPACITY_MANAGER},
    "admin:inventory_allocation_first_refusal": {SALES, CAPACITY_MANAGER},
    "admin:inventory_maintenance_tell": {SALES, CAPACITY_MANAGER},
    "admin:inventory_maintenance_finish": {SALES, CAPACITY_MANAGER},
    "admin:inventory_stock_forget_source": {CAPACITY_MANAGER},
    "admin:inventory_block_timeline": ANY_ROLE,
    "admin:inventory_block_utilisation": ANY_ROLE,
    "admin:inventory_block_upload": {SALES, CAPACITY_MANAGER},
}
MODEL_SCREENS = {"changelist": "view", "history": "view", "change": "view", "add": "add", "delete": "delete"}
FORGED_LINK = f"1-{'0' * 40}"


def roles_of(route):
    """Who may open this screen of the desk, or None if nothing says."""
    permission = MODEL_SCREENS.get(route.name.rpartition("_")[2])
    if route.name in SCREENS or not (route.model and permission):
        return SCREENS.get(route.name)
    needed = f"{route.model._meta.app_label}.{permission}_{route.model._meta.concrete_model._meta.model_name}"
    return {role for role, granted in ROLES.items() if needed in granted}


def api_routes():
    return {
        access.api_route(method, path)
        for _prefix, router in api._routers
        for path, view in router.path_operations.items()
        for operation in view.operations
        for method in operation.methods
    }


def test_every_url_has_a_stated_rule_and_every_rule_a_url():
    assert [route.name for route in pages() if route.rule is None] == []
    assert [route.name for route in screens() if roles_of(route) is None] == []
    assert {*access.PAGES, *SCREENS} - {route.name for route in pages()} == set()
    assert api_routes() == set(access.API)


def test_a_route_is_a_private_link_exactly_when_its_path_holds_a_token():
    rules = [*access.API.items(), *((route.pattern, route.rule) for route in pages())]
    assert [
        path for path, rule in rules if ("token}" in path or "token>" in path) != (rule.who is Audience.LINK)
    ] == []


def test_whatever_a_stranger_can_change_through_the_api_is_limited():
    public = {name: rule for name, rule in access.API.items() if rule.who is not Audience.TOKEN}
    assert [name for name, rule in public.items() if not name.startswith("GET") and not rule.limits] == []


def test_a_route_with_no_rule_is_closed_to_everyone(admin_client, staff_api, monkeypatch):
    monkeypatch.delitem(access.PAGES, "planner:launch")
    monkeypatch.delitem(access.API, "GET gpus")
    assert admin_client.get("/launch/").status_code == staff_api.get("/api/v1/gpus").status_code == 403


@pytest.fixture
def records(post_request):
    """One of everything, with the pages left skip_rendering: only who gets in is at stake here."""
    post_request()
    HoldFactory(), QuoteFactory(), CallFactory(), StockFactory(), AlertFactory(), StaffFactory()
    ReservationFactory(kind="maintenance", status="out")
    CustomerFactory(), QuestionFactory()
    QuoteWording.objects.get_or_create(pk=1), Brand.objects.create(pk=1)
    SignOnRule.objects.create(domain="example.org", role=Group.objects.earliest("pk"))
    Subscription.objects.create(name="CRM", endpoint=Endpoint.objects.create(url="https://crm.example.com/"))
    create_token(name="CRM", scopes=[], actor="tests")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SimpleTemplateResponse, "rendered_content", "")
        yield {model: model._default_manager.earliest("pk").pk for model in admin.site._registry}


def address_of(route, records):
    block = next(pk for model, pk in records.items() if model._meta.model_name == "block")
    known = {"token": FORGED_LINK, "name": "lose", "block_id": block}
    if route.name == "admin:app_list":
        return "/admin/inventory/"
    if route.name == "admin:autocomplete":
        return "/admin/autocomplete/?app_label=inventory&model_name=allocation&field_name=block"
    own = records.get(route.model, 0)
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda name: str(known.get(name[1], own)), route.pattern)


def client_address(visitor):
    client = Client()
    if visitor != "anonymous":
        user = StaffFactory(is_staff=visitor != "not staff")
        user.groups.set(Group.objects.filter(name=visitor))
        client.force_login(user)
    return client


@pytest.mark.slow
@pytest.mark.parametrize("visitor", ["anonymous", "not staff"])
def test_the_desk_sends_everyone_else_to_its_login(records, visitor):
    client = client_address(visitor)
    for route in screens():
        response = client.post(address_of(route, records))
        assert response.get("Location", "").startswith("/admin/login/"), route.name


@pytest.mark.parametrize("role", sorted(ANY_STAFF))
@pytest.mark.slow
def test_each_role_opens_its_screens_and_no_others_and_looking_changes_nothing(records, role):
    client, wrong, writes = client_address(role), [], []

    def note_write(execute, sql, *arguments):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and "django_session" not in sql:
            writes.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(note_write):
        for route in screens():
            address, allowed = address_of(route, records), role in roles_of(route)
            for method in ["get"] if allowed else ["get", "post"]:
                status = getattr(client, method)(address).status_code
                if (status not in (403, 404)) != allowed and status != 405:
                    wrong.append((route.name, method, status))
    assert not wrong, "\n".join(map(str, wrong))
    assert writes == []


@pytest.mark.slow
@pytest.mark.parametrize("visitor", ["anonymous", *ROLES])
def test_no_login_stands_in_for_a_token_or_a_private_link(records, visitor):
    client = client_address(visitor)
    for route in pages():
        if route.rule.who in (Audience.LINK, Audience.TOKEN):
            statuses = {send(address_of(route, records)).status_code for send in (client.get, client.post)}
            assert statuses - {405} == {404 if route.rule.who is Audience.LINK else 401}, route.name
    for name, rule in access.API.items():
        if rule.who is not Audience.ANYONE:
            assert call(client, name).status_code == (404 if rule.who is Audience.LINK else 401), name


@pytest.mark.slow
def test_what_is_open_is_open_to_an_anonymous_visitor(client, records):
    addresses = [address_of(route, records) for route in pages() if route.rule.who is Audience.ANYONE]
    for address in [*addresses, "/api/v1/openapi.json", "/api/v1/docs"]:
        response = client.get(address)
        assert response.status_code not in (401, 403, 500), address
        assert "login" not in response.get("Location", "")
    for name, rule in access.API.items():
        if rule.who is Audience.ANYONE:
            assert call(client, name).status_code in (200, 422), name


@pytest.mark.slow
@pytest.mark.parametrize("scope", Scope)
def test_a_route_needs_its_own_scope_and_no_other(scope):
    holder, other = client_with(scope), client_with(*set(Scope) - {scope})
    routes = [name for name, rule in access.API.items() if rule.scope == scope]
    routes += [f"GET ../../{route.pattern}" for route in pages() if route.rule.scope == scope]
    assert routes
    for name in routes:
        assert call(other, name).status_code == 403, name
        assert call(holder, name).status_code in (200, 404, 422), name


def call(client, name):
    method, path = name.format(token=FORGED_LINK, reference="H-1").split()
    address = path.removeprefix("../..") if path.startswith("..") else f"/api/v1/{path}"
    query = "?from=2030-01-01&to=2030-01-02&zone=UTC"
    return client.generic(method, address + query, '{"start": "2030-01-01"}', "application/json")
