"""FRA-1 has 256 H100 at 2.40, or 2.10 from 12 months. A customer has 64 for a year from 1 March 2027."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from inventory import holds
from inventory.common.admin import admin_url
from inventory.common.errors import Conflict, Refused
from inventory.common.history import history_of
from inventory.common.terms import Length, Term
from inventory.models import Allocation, Customer
from inventory.reservations import give_back, parts_of, whole_value
from inventory.usage import usage_of
from notifications.alerts.criteria import cluster_criteria
from notifications.alerts.lifecycle import set_alert
from notifications.models.messages import Message
from planner.models.requests import Request
from planner.sales import quotes, renewals
from planner.sales.drafts import LineOffer
from planner.sales.reminders import remind_of_renewals
from planner.sales.reservation_notices import is_still_to_renew
from planner.sales.slips import plan_slip, slip_block
from tests.inventory.factories import ReservationFactory, StaffFactory
from tests.planner.desk.deals import END, JUNE, MARCH, YEAR, deal, holds_of, ramp
from tests.planner.desk.offers import euros
from tests.planner.desk.renewing import DECEMBER, NEXT_YEAR, accept, emails, free, refuse_first, renew
from tests.planner.factories import RequestFactory
from tests.support.open_forms import OpenForm


def page(name, reservation):
    return reverse(f"admin:inventory_allocation_{name}", args=[reservation.pk])


def test_a_renewal_starts_on_the_day_that_the_term_ends_and_leaves_the_old_total(sold, post, client):
    answer = post(f"reservations/{sold}/renew", months=12)
    [line] = answer.json()["lines"]
    assert (answer.status_code, line["start"], line["end"]) == (201, "2028-03-01", "2029-03-01")
    assert (line["count"], line["price_per_gpu_hour"], line["total"]) == (64, "2.1000", "1177344.00")
    token = answer.json()["request_token"]
    assert f"renew reservation {sold}" in client.get(reverse("planner:quote", args=[token])).text
    signed = {"version": 1, "name": "Sample Signer"}
    assert (
        client.post(f"/api/v1/requests/{token}/quote/accept", signed, "application/json").status_code == 200
    )
    renewed = Allocation.objects.reservations().get(follows=sold)
    sold.refresh_from_db()
    assert (renewed.sold_to, Customer.objects.count()) == (sold.sold_to, 1)
    assert sold.value == sold.quotes.get().total == euros("1180569.60")
    assert free(sold.block, Term(MARCH, NEXT_YEAR.end)) == 192
    assert post(f"reservations/{sold}/renew", months=12).status_code == 409


def test_a_renewal_of_gpus_that_are_sold_on_says_how_many_are_free_and_until_when(sold, post):
    ReservationFactory(block=sold.block, count=224, start=date(2028, 6, 1), end=date(2029, 6, 1))
    answer = post(f"reservations/{sold}/renew", months=12)
    assert answer.status_code == 409
    assert "32 of the 64 H100 are free" in answer.text
    assert "All 64 are free until 31 May 2028" in answer.text
    assert (Request.objects.count(), Allocation.objects.holds().count()) == (1, 0)
    assert post(f"reservations/{sold}/renew", end="2028-06-01").status_code == 201


def test_64_grow_to_256_by_a_quote_for_192_at_their_rate_that_ends_with_them(sold, post):
    [line] = post(f"reservations/{sold}/expand", count=192, start=JUNE).json()["lines"]
    assert (line["count"], line["start"], line["end"]) == (192, "2027-06-01", "2028-03-01")
    assert (line["price_per_gpu_hour"], line["total"]) == ("2.1000", "2651443.20")
    accept(Request.objects.get(follows=sold).quotes.get())
    assert (free(sold.block, Term(MARCH, JUNE)), free(sold.block, Term(JUNE, END))) == (192, 0)
    assert list(Allocation.objects.to_renew().order_by("count").values_list("count", flat=True)) == [64, 192]


@pytest.mark.parametrize(
    ("verb", "body", "field"),
    [
        ("renew", {}, "months"),
        ("renew", {"end": "2028-03-01"}, "end"),
        ("renew", {"months": 12, "count": 60}, "count"),
        ("renew", {"months": 12, "price_per_gpu_hour": "0"}, "price_per_gpu_hour"),
        ("renew", {"months": 12, "first_refusal_months": 6}, "first_refusal_until"),
        ("expand", {"count": 8, "start": "2028-03-01"}, "start"),
        (
            "first-refusal",
            {"first_refusal_months": 6, "first_refusal_until": "2028-03-02"},
            "first_refusal_until",
        ),
    ],
)
def test_bad_input_is_refused_at_its_field_and_leaves_nothing(sold, post, verb, body, field):
    answer = post(f"reservations/{sold}/{verb}", **body)
    assert (answer.status_code, list(answer.json()["errors"])) == (422, [field])
    assert (Request.objects.count(), Allocation.objects.count()) == (1, 1)


def test_an_imported_reservation_with_no_contact_is_renewed_and_nobody_is_emailed(fra, post):
    ReservationFactory(reference="2027/014", block=fra, end=END, customer="Sample Labs")
    assert post("reservations/2027/014/renew", months=6).status_code == 201
    accept(Request.objects.get().quotes.get())
    assert set(Message.objects.values_list("recipient", flat=True)) == {"sales@localhost"}
    assert not Customer.objects.filter(contacts__email="").exists()
    assert [each.value for each in Allocation.objects.to_renew()] == [euros("678297.60")]


def test_renewing_twice_revises_one_quote(sold):
    first, second = renew(sold, count=256), renew(sold, months=36, count=256)
    assert (second.request, second.version, second.price) == (first.request, 2, euros("1.75"))


def test_a_contacts_request_is_ready_to_offer_and_its_quote_uses_their_first_refusal(sold, sales):
    ReservationFactory(block=sold.block, count=192, start=END, end=NEXT_YEAR.end)
    refuse_first(sold)
    line = renewals.renewal(sold, length=Length(12))
    assert (renewals.outlook(line).fits, renewals.outlook(line).total) == (True, euros("1177344.00"))
    asked = {"line": line, "name": "Sample", "email": "sample@example.com", "actor": "customer"}
    request = renewals.file_request(**asked)
    assert renewals.file_request(**asked) == request
    assert request.customer == sold.sold_to
    form = OpenForm(sales, reverse("admin:planner_request_offer", args=[request.pk]))
    assert "64 free in FRA-1" in form.text
    assert form.send()
    assert (request.quotes.get().hold.follows, request.quotes.get().total) == (sold, euros("1177344.00"))


def test_today_offers_to_renew_a_whole_ramp_in_one_action(fra, sales, time_machine):
    first, added = holds_of(accept(deal(ramp(fra))))
    time_machine.move_to(DECEMBER)
    sales.force_login(sales.user)
    assert page("renew", first) in sales.get("/admin/").text
    form = OpenForm(sales, page("renew", first))
    assert "€4,709,376.00" in form.text
    assert form.send()
    quote = accept(Request.objects.get(follows=first).quotes.get())
    assert [(hold.follows, hold.count) for hold in holds_of(quote)] == [(first, 64), (added, 192)]
    assert quote.request.count == 256
    assert f"{added}</a> with its 192 GPUs" in sales.get(admin_url(quote.request)).text
    assert page("renew", added) not in sales.get("/admin/").text


def test_first_refusal_keeps_others_out_until_its_day_and_then_alerts_fire(sold, time_machine):
    refuse_first(sold)
    time_machine.move_to(datetime(2027, 11, 30, 23, 59, tzinfo=UTC))
    need = RequestFactory.build(start=END, count=256, gpu=sold.block.gpu).need
    set_alert(email="waiting@example.com", criteria=cluster_criteria(need), confirmed=True)
    with pytest.raises(holds.NotEnoughCapacity):
        holds.place_hold(block=sold.block, count=256, term=NEXT_YEAR, actor="rival")
    holds.expire_holds()
    assert not emails("alert.available")
    time_machine.move_to(datetime(2027, 12, 1, tzinfo=UTC))
    holds.expire_holds()
    assert (len(emails("alert.available")), free(sold.block)) == (1, 256)


def test_first_refusal_may_outlast_a_year_but_not_the_term_and_is_never_confirmed(sold):
    refusal = refuse_first(sold, until=END)
    assert (refusal.expires_at.date() - date(2027, 1, 4)).days > 366
    with pytest.raises(Refused, match="must end by 1 March 2028"):
        holds.extend_hold(hold=refusal, until=datetime(2028, 3, 2, tzinfo=UTC), actor="sales")
    with pytest.raises(Conflict, match="no price"):
        holds.confirm_hold(hold=refusal, actor="sales")
    assert refuse_first(sold, months=6) == refusal


@pytest.mark.parametrize("ending", ["declined", "expired"])
def test_first_refusal_is_whole_again_the_moment_that_the_renewal_fails(sold, ending, time_machine):
    refuse_first(sold)
    quote, late = renew(sold, months=6, count=96), Term(date(2028, 9, 1), NEXT_YEAR.end)
    assert (free(sold.block), free(sold.block, late)) == (160, 192)
    [usage] = usage_of([sold.block], NEXT_YEAR)
    assert [month.held for month in usage.months()] == [96] * 6 + [64] * 6
    if ending == "declined":
        quotes.decline(request=quote.request, version=1, actor="customer")
    else:
        time_machine.move_to(quote.valid_until)
    assert (free(sold.block), free(sold.block, late)) == (192, 192)


def test_a_signed_renewal_uses_up_the_first_refusal(sold):
    refuse_first(sold)
    accept(renew(sold, months=6))
    assert (sold.first_refusal, free(sold.block, Term(date(2028, 9, 1), NEXT_YEAR.end))) == (None, 256)


def test_a_deal_holds_its_first_refusal_from_the_offer_and_keeps_it_once_won(fra, client):
    terms = {"first_refusal_months": 12, "first_refusal_until": DECEMBER}
    declined = deal(ramp(fra), **terms)
    assert free(fra) == 0
    quotes.decline(request=declined.request, version=1, actor="customer")
    assert free(fra) == 256
    deal(ramp(fra), declined.request, **terms)
    quote = accept(deal([LineOffer(fra, 64, YEAR)], declined.request, **terms))
    [refusal] = Allocation.objects.holds()
    assert (refusal.term, refusal.count, refusal.expires_at.date()) == (NEXT_YEAR, 64, DECEMBER)
    assert refusal.sold_to == Customer.objects.get()
    assert "nobody else is offered these GPUs from 1 March 2028" in client.get(quote.private_path).text


def test_a_deal_whose_first_refusal_does_not_fit_holds_nothing(fra):
    ReservationFactory(block=fra, count=256, start=END, end=NEXT_YEAR.end)
    with pytest.raises(Conflict) as refused:
        deal(ramp(fra), first_refusal_months=12, first_refusal_until=DECEMBER)
    assert (refused.value.field, Allocation.objects.count()) == ("first_refusal_months", 1)


def test_first_refusal_moves_with_a_slip_and_goes_with_its_reservation(sold):
    refuse_first(sold)
    [affected] = plan_slip(block=sold.block, opens=JUNE)
    slip_block(block=sold.block, opens=JUNE, placings={sold.pk: affected.options[0]}, actor="staff")
    assert sold.first_refusal.term == Term(date(2028, 6, 1), date(2029, 6, 1))
    holds.release(allocation=sold, actor="staff")
    assert not Allocation.objects.live().exists()


def test_added_gpus_start_late_enough_for_the_quote_to_be_answered(sold, sales, time_machine):
    time_machine.move_to(JUNE)
    sales.force_login(sales.user)
    assert OpenForm(sales, page("expand", sold)).send()
    assert sold.followers.get().quotes.get().expires_at.date() == date(2027, 6, 8)


def test_ending_early_names_the_renewal_that_stays(sold, sales):
    [renewal] = holds_of(accept(renew(sold)))
    assert f"{renewal.summary} follows it, and stays" in OpenForm(sales, page("give_back", sold)).text


def test_ending_early_takes_a_reason_tells_the_customer_and_shows_the_new_value(sold, sales):
    refuse_first(sold)
    form = OpenForm(sales, page("give_back", sold))
    assert not form.send(since=JUNE)
    assert form.send(since=JUNE, reason="Project cancelled")
    [to_customer, _to_owner] = emails("reservation.changed")
    assert to_customer.recipient == sold.quotes.get().request.email
    assert "Project cancelled" in to_customer.text
    assert "€296,755.20" in to_customer.text
    assert "now worth €296,755.20, and was worth €1,180,569.60" in sales.get(page("change", sold)).text
    assert (sold.quotes.get().total, free(sold.block, Term(JUNE, NEXT_YEAR.end))) == (
        euros("1180569.60"),
        256,
    )
    assert not Allocation.objects.to_renew().exists()


def test_shrinking_keeps_the_days_delivered_and_a_later_cut_can_be_sooner(sold):
    sold = give_back(reservation=sold, since=DECEMBER, keep=32, reason="Less work", actor="sales")
    assert [(each.count, each.term) for each in parts_of(sold)] == [(32, YEAR), (32, Term(MARCH, DECEMBER))]
    assert list(Allocation.objects.to_renew()) == [sold]
    sold = give_back(reservation=sold, since=JUNE, keep=16, reason="Less still", actor="sales")
    assert (free(sold.block, Term(MARCH, JUNE)), free(sold.block, Term(JUNE, END))) == (192, 240)
    assert whole_value(sold).amount == Decimal("2.10") * 24 * (64 * 92 + 16 * 274)


@pytest.mark.parametrize("count", [32, 256])
def test_the_released_call_keeps_the_start_and_adds_no_reservation(sold, staff_api, time_machine, count):
    time_machine.move_to(JUNE)
    answer = staff_api.patch(f"/api/v1/reservations/{sold}", {"count": count}, "application/json").json()
    assert (answer["count"], answer["start"], answer["end"]) == (count, "2027-03-01", "2028-03-01")
    assert Decimal(answer["total"]) == Decimal("2.10") * 24 * 366 * count
    assert staff_api.get("/api/v1/reservations").json()["items"] == [answer]
    assert len(emails("reservation.changed")) == 2


def test_the_days_of_a_part_are_never_counted_again(sold, staff_api, time_machine):
    give_back(reservation=sold, since=JUNE, keep=32, reason="Less work", actor="sales")
    time_machine.move_to(DECEMBER)
    staff_api.patch(f"/api/v1/reservations/{sold}", {"count": 64}, "application/json")
    sold.refresh_from_db()
    assert whole_value(sold).amount == Decimal("2.10") * 24 * (64 * 92 + 32 * 183 + 64 * 91)


def test_releasing_what_has_begun_says_what_is_lost_and_leads_to_ending_early(sold, sales, time_machine):
    link = f'href="{page("give_back", sold)}"'
    assert link not in sales.get(page("release", sold)).text
    time_machine.move_to(JUNE)
    sales.force_login(sales.user)
    shown = sales.get(page("release", sold)).text
    assert ("€296,755.20" in shown, link in shown) == (True, True)


@pytest.mark.parametrize("entry_point", ["api", "desk"])
def test_growing_from_today_keeps_the_days_delivered_and_tells(
    sold, staff_api, sales, time_machine, entry_point
):
    time_machine.move_to(JUNE)
    if entry_point == "api":
        staff_api.patch(
            f"/api/v1/reservations/{sold}", {"count": 256, "from_today": True}, "application/json"
        )
    else:
        sales.force_login(sales.user)
        assert OpenForm(sales, page("resize", sold)).send(count=256)
    sold.refresh_from_db()
    assert whole_value(sold).amount == Decimal("2.10") * 24 * (64 * 92 + 256 * 274)
    assert all("€3,832,012.80" in email.text for email in emails("reservation.changed"))
    assert len(emails("reservation.changed")) == 2


def test_staff_price_a_reservation_that_no_quote_made_but_never_a_signed_one(sold, sales):
    other = ReservationFactory(block=sold.block, count=8, end=JUNE)
    assert OpenForm(sales, page("change", other)).send(price_per_gpu_hour="2", sold_to=sold.sold_to_id)
    assert OpenForm(sales, page("change", sold)).send(price_per_gpu_hour="1")
    assert [each.value for each in Allocation.objects.order_by("pk")] == [sold.value, euros("35328.00")]


def test_its_history_has_its_first_refusal_and_the_day_of_a_new_count(sold):
    refusal = refuse_first(sold)
    give_back(reservation=sold, since=JUNE, keep=32, reason="Less work", actor="sales")
    lines = " ".join(map(str, history_of(sold)))
    assert f"Gave first refusal {refusal} from {NEXT_YEAR}, until 1 December 2027." in lines
    assert f"The new count applies from 1 June 2027. Part {parts_of(sold)[1]} has 32 GPUs" in lines


def test_a_price_that_staff_give_later_covers_the_parts(fra, sales):
    imported = ReservationFactory(block=fra, count=64, end=END)
    give_back(reservation=imported, since=JUNE, keep=32, reason="Less work", actor="sales")
    assert OpenForm(sales, page("change", imported)).send(price_per_gpu_hour="2")
    imported.refresh_from_db()
    assert whole_value(imported).amount == 2 * 24 * (64 * 92 + 32 * 274)


def test_customer_and_owner_are_reminded_once_at_each_time_until_it_is_renewed(fra, time_machine, settings):
    settings.PLANNER_RENEWAL_REMINDER_DAYS = [90, 30, 7]
    request = RequestFactory(start=MARCH, owner=StaffFactory())
    lines = holds_of(accept(deal(ramp(fra), request)))
    ReservationFactory(block__earliest_start=date(2028, 2, 25), end=END)  # too short for any reminder
    for day, sent in [((2027, 12, 1), 0), ((2027, 12, 2), 2), ((2028, 1, 30), 2), ((2028, 2, 5), 4)]:
        time_machine.move_to(date(*day))
        remind_of_renewals()
        remind_of_renewals()
        assert len(emails("reservation.renewal_due")) == sent
    reminders = emails("reservation.renewal_due")
    assert [each.recipient for each in reminders[:2]] == [request.email, request.owner.email]
    assert "192 × H100" in reminders[0].text
    assert is_still_to_renew(reminders[0])
    for line in lines:
        accept(renew(line))
    time_machine.move_to(date(2028, 2, 27))
    remind_of_renewals()
    assert len(emails("reservation.renewal_due")) == 4
    assert not is_still_to_renew(reminders[0])


def test_a_renewal_that_came_in_a_file_counts_as_one(fra):
    customer = Customer.objects.create(name="Sample Labs")
    first = ReservationFactory(block=fra, sold_to=customer, end=END)
    second = ReservationFactory(block=fra, sold_to=customer, start=END, end=NEXT_YEAR.end)
    assert (list(Allocation.objects.renewed()), list(Allocation.objects.to_renew())) == ([first], [second])


def test_an_old_file_cannot_count_the_days_of_a_part_twice(fra, tmp_path):
    imported = ReservationFactory(reference="C-1", block=fra, end=END)
    give_back(reservation=imported, since=JUNE, keep=32, reason="Less work", actor="sales")
    file = tmp_path / "reservations.csv"
    file.write_text("reference,block,count,start,end\nC-1,FRA-1,64,2027-03-01,2028-03-01\n")
    with pytest.raises(CommandError):
        call_command("import_reservations", str(file))
    assert free(fra, Term(MARCH, JUNE)) == 192
