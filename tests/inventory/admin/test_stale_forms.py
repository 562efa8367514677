"""A form that was opened before a change is refused once, says what changed, and undoes none of it."""

from datetime import date, time, timedelta
from threading import Event, Thread

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db import connection, transaction
from django.http import QueryDict
from django.urls import reverse
from django.utils.http import urlencode

from bookings.models import Hours
from inventory import holds
from inventory.common.admin import DeskAdmin, admin_url
from inventory.common.terms import Term
from inventory.models import Allocation, Block, GpuType, Region, Stock
from notifications.models.messages import Endpoint, Subscription
from planner.models.wording import QuoteWording
from tests.bookings.factories import HostFactory
from tests.inventory.factories import (
    BlockFactory,
    HoldFactory,
    RegionFactory,
    ReservationFactory,
    StaffFactory,
    StockFactory,
    gpu,
)
from tests.support.open_forms import STALE, OpenForm

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


def action(name, allocation):
    return reverse(f"admin:inventory_allocation_{name}", args=[allocation.pk])


def resize(allocation, count):
    holds.change_allocation(allocation=allocation, count=count, term=allocation.term, actor="colleague")


def test_a_new_end_does_not_put_gpus_that_were_just_sold_back_on_sale(admin_client):
    reservation = ReservationFactory(count=64)
    end, last_day = reservation.end + timedelta(days=30), reservation.end + timedelta(days=29)
    form = OpenForm(admin_client, action("resize", reservation))
    resize(reservation, 128)
    assert not form.send(last_day=last_day)
    assert "Number of GPUs: now “128”." in form.text
    assert (form["count"], form["last_day"]) == ("128", str(last_day))
    assert form.send()
    assert Allocation.objects.get().taken == (reservation.start, end, 128)


@pytest.mark.django_db(transaction=True)
def test_the_check_waits_for_a_change_that_is_under_way(admin_client):
    reservation = ReservationFactory(count=64)
    form = OpenForm(admin_client, action("resize", reservation))
    changed, sent = Event(), Event()

    def colleague():
        with transaction.atomic():
            resize(reservation, 128)
            changed.set()
            sent.wait(0.5)  # a form that takes the lock cannot answer before this commits
        connection.close()

    thread = Thread(target=colleague)
    thread.start()
    changed.wait()
    went_through = form.send(end=reservation.end + timedelta(days=30))
    sent.set()
    thread.join()
    assert (went_through, Allocation.objects.get().count) == (False, 128)


@pytest.mark.parametrize("name", ["confirm", "extend", "release"])
def test_an_action_on_a_hold_that_has_changed_asks_again(admin_client, name):
    hold = HoldFactory(count=64)
    form = OpenForm(admin_client, action(name, hold))
    term = Term(hold.start, hold.end + timedelta(days=1))
    holds.change_allocation(allocation=hold, count=64, term=term, actor="colleague")
    assert not form.send()
    assert f"Term: now “{term}”." in form.text
    assert form.send()


def test_a_hold_that_was_confirmed_meanwhile_is_released_only_at_the_second_asking(admin_client):
    hold = HoldFactory()
    form = OpenForm(admin_client, action("release", hold))
    holds.confirm_hold(hold=hold, actor="colleague")
    assert not form.send()
    assert "Release the reservation" in form.text
    assert form.send()
    assert Allocation.objects.get().status == "released"


def test_two_new_names_for_one_customer_meet(admin_client):
    form = OpenForm(admin_client, admin_url(HoldFactory(customer="Old")))
    Allocation.objects.update(customer="<b>Theirs</b>")
    assert not form.send(customer="Mine")
    assert "Customer: now “<b>Theirs</b>”." in form.text
    assert form.send()
    assert Allocation.objects.get().customer == "Mine"


def test_an_edit_does_not_undo_a_slip_or_list_the_block_again(admin_client):
    form = OpenForm(admin_client, admin_url(BlockFactory(price_per_gpu_hour="2.10")))
    Block.objects.update(earliest_start=date(2037, 6, 1), listed=False)
    assert not form.send(price_per_gpu_hour="")
    assert "Listed: now “no”. Earliest start: now “2037-06-01”." in form.text
    assert form.send()
    block = Block.objects.get()
    assert (block.earliest_start, block.listed, block.price) == (date(2037, 6, 1), False, None)


def test_a_new_price_does_not_bring_back_stock_that_was_sold_meanwhile(admin_client):
    form = OpenForm(admin_client, admin_url(StockFactory(free_per_machine=[8, 8])))
    Stock.objects.update(free_per_machine=[])
    assert (form.send(price_per_gpu_hour="3.10"), form.send()) == (False, True)
    stock = Stock.objects.get()
    assert (stock.free_per_machine, str(stock.price)) == ([], "€3.10")


def test_a_price_keeps_the_currency_that_stood_beside_it(admin_client):
    form = OpenForm(admin_client, admin_url(BlockFactory(price_per_gpu_hour="2.10", currency="EUR")))
    Block.objects.update(price_per_gpu_hour=24, currency="SEK")
    assert (form.send(price_per_gpu_hour="2.20"), form.send()) == (False, True)
    assert str(Block.objects.get().price) == "€2.20"


def test_the_same_edit_as_a_colleagues_needs_no_second_asking(admin_client):
    form = OpenForm(admin_client, admin_url(RegionFactory(name="Basel", country="DE")))
    Region.objects.update(country="CH")
    assert form.send(country="CH")


def test_a_typo_does_not_hide_a_change_that_comes_after_it(admin_client):
    form = OpenForm(admin_client, admin_url(gpu("H100")))
    assert not form.send(watts="many")
    GpuType.objects.update(sold_as_vm=False)
    assert (form.send(watts=650), form.send()) == (False, True)
    assert (gpu("H100").watts, gpu("H100").sold_as_vm) == (650, False)


def test_an_edit_of_a_login_does_not_give_back_a_role_that_was_taken(admin_client):
    user, kept, taken = StaffFactory(), Group.objects.create(name="Kept"), Group.objects.create(name="Taken")
    user.groups.add(kept, taken)
    form = OpenForm(admin_client, admin_url(user))
    user.groups.remove(taken)
    assert not form.send(first_name="Kim")
    assert "Roles: now “Kept”." in form.text
    assert form.send()
    assert list(user.groups.all()) == [kept]


def test_inline_rows_keep_both_peoples_work(admin_client):
    host = HostFactory(hours=[(day, time(9), time(17)) for day in range(3)])
    form = OpenForm(admin_client, admin_url(host))
    host.hours.filter(weekday=0).delete()
    host.hours.filter(weekday=1).update(opens=time(10))
    Hours.objects.create(host=host, weekday=3, opens=time(9), closes=time(12))
    added = {
        "hours-TOTAL_FORMS": 4,
        "hours-3-weekday": 4,
        "hours-3-opens": "13:00",
        "hours-3-closes": "14:00",
    }
    assert not form.send(**added, **{"hours-1-closes": "16:00", "hours-2-DELETE": "on"})
    assert "now “Tuesday 10:00 to 17:00; Wednesday 09:00 to 17:00; Thursday 09:00 to 12:00”" in form.text
    assert form.send()
    assert list(map(str, host.hours.all())) == [
        "Tuesday 10:00 to 16:00",
        "Thursday 09:00 to 12:00",
        "Friday 13:00 to 14:00",
    ]


def test_the_wording_keeps_a_colleagues_clause(admin_client):
    address = reverse("admin:planner_quotewording_changelist")
    mine, theirs = OpenForm(admin_client, address), OpenForm(admin_client, address)
    assert theirs.send(sla="99.9%\r\nby the month")
    assert not mine.send(egress="Free")
    assert STALE in mine.text
    assert mine.send()
    assert (QuoteWording.current().sla, QuoteWording.current().egress) == ("99.9%\nby the month", "Free")
    assert OpenForm(admin_client, address).send()


RECORDS = {
    "block": BlockFactory,
    "gputype": lambda: gpu("H100"),
    "region": RegionFactory,
    "stock": StockFactory,
    "host": HostFactory,
    "user": StaffFactory,
    "group": lambda: Group.objects.create(name="Sample"),
    "subscription": lambda: Subscription.objects.create(
        name="CRM",
        topics=Subscription.Topic.values,
        endpoint=Endpoint.objects.create(url="https://example.com/"),
    ),
}


@pytest.mark.parametrize("name", RECORDS)
def test_a_change_form_names_what_it_showed_and_goes_through_if_nothing_changed(admin_client, name):
    form = OpenForm(admin_client, admin_url(RECORDS[name]()))
    sent = QueryDict(urlencode(form.values, doseq=True))
    assert admin_client.get(form.address).context["shown"].edited(sent) == set()
    assert form["shown"]
    assert form.send()


def test_a_damaged_version_counts_as_stale(admin_client):
    form = OpenForm(admin_client, admin_url(RegionFactory(name="Basel")))
    assert (form.send(name="Bern", shown="not=what&it%showed"), form.send()) == (False, True)


def test_every_admin_has_the_check():
    assert [each for each in admin.site._registry.values() if not isinstance(each, DeskAdmin)] == []
