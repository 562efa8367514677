"""FRA-1 has 256 H100, of which 248 are reserved. 16 are out on 1 and 2 June."""

from datetime import date

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from config.security import roles
from inventory import holds
from inventory.blocks import save_block
from inventory.common.terms import Length, Term
from inventory.maintenance import put_back, take_out
from inventory.models import Allocation
from notifications.models.messages import Message
from notifications.outbox import prune
from planner.sales.drafts import LineOffer
from planner.sales.maintenance_notices import call_off_maintenance, tell_of_maintenance, window_is_unchanged
from planner.sales.slips import plan_slip, slip_block
from tests.inventory.factories import ReservationFactory
from tests.planner.desk.deals import END, JUNE, MARCH, YEAR, deal, holds_of
from tests.planner.desk.renewing import accept, emails, free, refuse_first, renew
from tests.support.open_forms import OpenForm

DAYS = Term(JUNE, date(2027, 6, 3))
BODY = {"block": "FRA-1", "count": 16, "start": "2027-06-01", "end": "2027-06-03", "reason": "New switches"}


@pytest.fixture
def tenants(fra):
    ReservationFactory(block=fra, count=8, end=JUNE, customer="Gone by then")
    quoted = holds_of(accept(deal([LineOffer(fra, 64, YEAR)])))[0]
    return [quoted, ReservationFactory(block=fra, count=184, end=END, customer="Sample Tenant")]


def out(block, count=16, term=DAYS):
    return take_out(block=block, count=count, term=term, reason="New switches", actor="staff")


def test_it_is_recorded_stops_sales_names_the_customers_and_is_no_reservation(fra, tenants, staff_api):
    answer = staff_api.post("/api/v1/maintenance", BODY, "application/json")
    assert answer.status_code == 201
    assert [each["reference"] for each in answer.json()["affected"]] == [str(each) for each in tenants]
    with pytest.raises(holds.NotEnoughCapacity, match="has 0 H100 free"):
        holds.place_hold(block=fra, count=8, term=Length(weeks=1).term_from(JUNE), actor="sales")
    assert free(fra, Term(DAYS.end, END)) == 8
    reference = answer.json()["reference"]
    for path in ("holds", "reservations"):
        assert reference not in staff_api.get(f"/api/v1/{path}").text
        assert staff_api.delete(f"/api/v1/{path}/{reference}").status_code == 404
    window = Allocation.objects.get(reference=reference)
    assert window.value is None
    assert window not in Allocation.objects.to_renew()
    assert not emails("maintenance.notice")
    for _ in range(2):
        assert staff_api.delete(f"/api/v1/maintenance/{reference}").json()["status"] == "released"
    assert free(fra, DAYS) == 8


def test_nobody_is_affected_while_enough_are_free(fra, tenants, staff_api):
    answer = staff_api.post("/api/v1/maintenance", BODY | {"count": 8, "notify": True}, "application/json")
    assert (answer.json()["affected"], emails("maintenance.notice")) == ([], [])


@pytest.mark.parametrize(
    ("field", "value"),
    [("count", 257), ("end", "2027-06-01"), ("start", "2027-02-01"), ("reason", " "), ("block", "X")],
)
def test_bad_input_is_refused_at_its_field(fra, staff_api, field, value):
    answer = staff_api.post("/api/v1/maintenance", BODY | {field: value}, "application/json")
    assert (answer.status_code, list(answer.json()["errors"])) == (422, [field])


def test_the_desk_names_the_customers_and_tells_each_once(fra, tenants, staff_in):
    client = staff_in(roles.CAPACITY_MANAGER)
    form = OpenForm(client, reverse("admin:inventory_maintenance_add") + "?block=FRA-1")
    assert form.send(count=16, start=JUNE, last_day="2027-06-02", reason="New switches")
    window = Allocation.objects.get(kind="maintenance")
    address = reverse("admin:inventory_maintenance_change", args=[window.pk])
    text = client.get(address).text
    assert "up to 8 GPUs short" in text
    assert "Sample Tenant" in text
    assert "Gone by then" not in text
    for _ in range(2):
        assert OpenForm(client, reverse("admin:inventory_maintenance_tell", args=[window.pk])).send()
    [email] = emails("maintenance.notice")
    assert "1 June 2027 to 2 June 2027" in email.text
    assert "Sample Tenant" not in email.text
    assert address in client.get(reverse("admin:inventory_block_timeline")).text
    assert str(window) not in client.get(reverse("admin:inventory_allocation_changelist")).text
    assert window_is_unchanged(email)
    assert OpenForm(client, address).send(last_day="2027-06-05")
    assert not window_is_unchanged(email)


@pytest.mark.parametrize(("server", "said"), [("", "no email reaches"), ("smtp://mail", "An email goes to")])
def test_the_desk_says_that_an_email_goes_only_if_it_can(fra, tenants, sales, settings, server, said):
    settings.EMAIL_URL = server
    window = take_out(block=fra, count=16, term=DAYS, reason="New switches", actor="test")
    tell = reverse("admin:inventory_maintenance_tell", args=[window.pk])
    assert said in sales.get(tell).text
    assert said in sales.post(tell, {"sent": 1}, follow=True).text
    assert said in sales.get(reverse("admin:inventory_allocation_give_back", args=[tenants[0].pk])).text


def test_what_was_promised_before_it_can_be_revised_accepted_and_shrunk_but_not_grown(fra):
    quote = deal([LineOffer(fra, 248, YEAR)])
    out(fra)
    with pytest.raises(holds.NotEnoughCapacity, match="has 248 H100 free"):
        deal([LineOffer(fra, 256, YEAR)], quote.request)
    [sold] = holds_of(accept(deal([LineOffer(fra, 248, YEAR)], quote.request)))
    assert holds.change_allocation(allocation=sold, count=244, term=YEAR, actor="sales").count == 244


def test_it_does_not_take_away_a_first_refusal(fra):
    sold = ReservationFactory(block=fra, count=256, end=END)
    refuse_first(sold)
    out(fra, term=Length(days=2).term_from(END))
    assert accept(renew(sold)).status == "accepted"


def test_it_stops_no_edit_import_or_slip_of_its_block(fra, tenants, tmp_path):
    window = out(fra, term=Length(days=2).term_from(MARCH))
    out(fra)
    save_block(block=fra)
    file = tmp_path / "reservations.csv"
    file.write_text(f"reference,block,count,start,end\n{tenants[1]},FRA-1,184,2027-03-01,2028-04-01\n")
    call_command("import_reservations", str(file))
    assert Allocation.objects.get(pk=tenants[1].pk).end == date(2028, 4, 1)
    plan = plan_slip(block=fra, opens=date(2027, 4, 1))
    assert [each.options[0].term.start for each in plan] == [date(2027, 4, 1)] * 3
    placings = {each.allocation.pk: each.options[0] for each in plan}
    slip_block(block=fra, opens=date(2027, 4, 1), placings=placings, actor="staff")
    assert Allocation.objects.get(pk=window.pk).start == MARCH


def test_gpus_that_are_back_early_are_on_sale_from_today(fra, time_machine):
    window = out(fra)
    time_machine.move_to(date(2027, 6, 2))
    assert put_back(window=window, actor="staff").term == Term(JUNE, date(2027, 6, 2))
    assert free(fra, Term(date(2027, 6, 2), END)) == 256


def test_the_desk_puts_gpus_back_and_lists_each_window_with_its_stage(fra, sales):
    cancelled, _planned = out(fra), out(fra, count=8)
    assert OpenForm(sales, reverse("admin:inventory_maintenance_finish", args=[cancelled.pk])).send()
    assert free(fra, DAYS) == 248
    listed = sales.get(reverse("admin:inventory_maintenance_changelist")).text
    assert all(each in listed for each in ("Planned", "8 × H100", str(DAYS)))


def announce(window):
    tell_of_maintenance(window=window, actor="staff")
    Message.objects.filter(status="pending").update(status="sent", finished_at=timezone.now())
    return window


def test_a_cancellation_goes_once_to_those_who_were_told_even_months_later(
    fra, tenants, staff_api, time_machine
):
    contacts = tenants[0].sold_to.contacts
    first = contacts.get()
    contacts.create(email="de@example.com", language="de")
    left = contacts.create(email="left@example.com")
    window = announce(out(fra))
    left.delete()
    contacts.create(email="joined@example.com")
    time_machine.move_to(date(2027, 5, 1))
    prune()
    assert not emails("maintenance.notice")
    for _ in range(2):
        assert staff_api.delete(f"/api/v1/maintenance/{window}").status_code == 200
    english, german = emails("maintenance.called_off")
    assert (english.recipient, german.recipient) == (first.email, "de@example.com")
    assert "from 1 June 2027 to 2 June 2027 is cancelled" in english.text
    assert (german.subject, "1. Juni 2027" in german.text) == ("Die Wartung entfällt", True)
    assert window_is_unchanged(english)


@pytest.mark.parametrize("status", ["pending", "failed", "withdrawn"])
def test_whoever_the_notice_never_reached_hears_of_no_cancellation(fra, tenants, status):
    window = out(fra)
    tell_of_maintenance(window=window, actor="staff")
    Message.objects.update(status=status)
    call_off_maintenance(window=window, actor="staff")
    assert not emails("maintenance.called_off")
    assert not window_is_unchanged(emails("maintenance.notice")[0])


def test_an_early_end_names_the_days_that_were_announced_until_the_gpus_go_out_again(
    fra, tenants, time_machine
):
    window = announce(out(fra))
    longer = {"block": fra, "count": 16, "term": Term(JUNE, date(2027, 6, 9)), "reason": "Late parts"}
    take_out(instead_of=window, actor="staff", **longer)
    time_machine.move_to(date(2027, 6, 2))
    call_off_maintenance(window=window, actor="staff")
    [email] = emails("maintenance.called_off")
    assert "from 1 June 2027 to 2 June 2027 is over early" in email.text
    assert window_is_unchanged(email)
    take_out(instead_of=window, actor="staff", **longer)
    assert not window_is_unchanged(email)


def test_the_desk_says_who_hears_that_the_gpus_are_back(fra, tenants, sales, settings):
    settings.EMAIL_URL = "smtp://mail"
    window = out(fra)
    finish = reverse("admin:inventory_maintenance_finish", args=[window.pk])
    assert "nobody is emailed" in sales.get(finish).text
    announce(window)
    assert f"An email goes to {tenants[0].sold_to.contacts.get().email}." in sales.get(finish).text
    assert OpenForm(sales, finish).send()
    assert len(emails("maintenance.called_off")) == 1


def test_a_contact_who_replaces_another_is_told_too(fra, tenants):
    window, contacts = announce(out(fra)), tenants[0].sold_to.contacts
    contacts.all().delete()
    contacts.create(email="joined@example.com")
    announce(window)
    assert emails("maintenance.notice")[-1].recipient == "joined@example.com"


def test_its_page_says_who_was_told_and_who_still_has_the_old_days(fra, tenants, sales):
    window, email = out(fra), tenants[0].sold_to.contacts.get().email
    address = reverse("admin:inventory_maintenance_change", args=[window.pk])
    assert "(told)" not in sales.get(address).text
    announce(window)
    assert f"{email} (told)" in sales.get(address).text
    assert OpenForm(sales, address).send(last_day="2027-06-05")
    page = sales.get(address).text
    assert (f"since we told {email} of {DAYS}." in page, "(told)" in page) == (True, False)
    announce(window)
    assert "since we told" not in sales.get(address).text


def test_days_that_are_moved_and_moved_back_are_announced_each_time(fra, tenants):
    window = out(fra)
    for term in (DAYS, Term(JUNE, date(2027, 6, 9)), DAYS, DAYS):
        announce(
            take_out(block=fra, count=16, term=term, reason="Switches", actor="staff", instead_of=window)
        )
    assert [str(DAYS) in each.subject for each in emails("maintenance.notice")] == [True, False, True]
