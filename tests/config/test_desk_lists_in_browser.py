"""No list on the desk scrolls sideways, however long the names and addresses in it are."""

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.db.models import F, Value
from django.db.models.functions import Concat
from django.urls import reverse

from bookings.models import Call, Host
from config.demo.loading import load_sample_data
from config.security.tokens import create_token
from inventory.models import Allocation, Block, Region
from notifications.models.alerts import Alert
from notifications.models.messages import Message, Subscription
from planner.models.requests import Request
from tests.inventory.factories import StaffFactory
from tests.notifications.factories import AlertFactory, EndpointFactory
from tests.support.browser import log_in

pytestmark = [pytest.mark.slow, pytest.mark.browser, pytest.mark.django_db(transaction=True)]

NAME = "Maximiliane Wolfeschlegelsteinhausenbergerdorff-Featherstonehaugh"
COMPANY = "Grundstücksverkehrsgenehmigungszuständigkeitsübertragungsgesellschaft mbH & Co. KG"
ADDRESS = "maximiliane.wolfeschlegelsteinhausenbergerdorff@forschungsrechenzentrum.universitaet.example.com"
HOOK = "https://gpualerts.platformengineering.forschungsrechenzentrum.universitaet.example.com/hook"
OTHER_LISTS = ["admin:index", "admin:planner_request_fitting", "reports:demand", "reports:funnel"]
OTHER_LISTS += ["admin:inventory_block_utilisation"]
# The page, each box that can scroll, and each cell, which would cut its text off.
OVERFLOW = """() => Math.max(...[...document.querySelectorAll(
    "html, #main .simplebar-content-wrapper, #main .overflow-x-auto, .desk-scroll, #result_list tbody td"
)].map(box => box.scrollWidth - box.clientWidth))"""


def add_long_records():
    load_sample_data()
    AlertFactory(endpoint__url=HOOK, hooked=True)
    Subscription.objects.create(
        name=COMPANY, endpoint=EndpointFactory(url=HOOK), topics=Subscription.Topic.values
    )
    create_token(name=COMPANY, scopes=[], actor=ADDRESS)
    Group.objects.create(name=COMPANY)
    for model in (Request, Call):
        model.objects.update(name=NAME, company=COMPANY, email=ADDRESS)
    Request.objects.filter(status="lost").update(lost_reason=COMPANY)
    Host.objects.update(name=NAME, email=ADDRESS)
    User.objects.update(username=Concat(F("username"), Value(ADDRESS)), email=ADDRESS, last_name=NAME)
    Allocation.objects.update(customer=COMPANY)
    Alert.objects.update(email=ADDRESS)
    Message.objects.update(
        recipient=ADDRESS, subject=COMPANY, last_result=f"SMTP 550: <{ADDRESS}> is unknown"
    )
    Region.objects.update(name=Concat(F("name"), Value(" Science Park, Datacentre West")))
    Block.objects.update(reference=Concat(F("reference"), Value("_INFINIBAND_HALL2_2027Q1")))


def test_no_list_scrolls_sideways_on_a_laptop_or_a_phone(page):
    add_long_records()
    reader = StaffFactory()
    reader.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    log_in(page, reader)
    lists = [
        f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist" for model in admin.site._registry
    ]
    too_wide = {}
    for name in lists + OTHER_LISTS:
        page.set_viewport_size({"width": 1280, "height": 800})
        assert page.goto(reverse(name)).ok, name
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            if overflow := page.evaluate(OVERFLOW):
                too_wide[name, width] = overflow
    assert not too_wide, "\n".join(map(str, too_wide.items()))


def test_the_setup_steps_have_a_phones_whole_width(open_page):
    page = open_page(viewport={"width": 390, "height": 800})
    log_in(page, StaffFactory(is_superuser=True))
    step = page.locator("#setup li").first
    assert step.locator("p").bounding_box()["width"] > 0.9 * step.bounding_box()["width"]
