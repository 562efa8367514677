from dataclasses import replace
from uuid import uuid4

import pytest
from django.conf import settings
from django.urls import reverse

from config.security import roles
from inventory.common.admin import admin_url
from inventory.common.history import history_of
from inventory.common.terms import today
from notifications.delivery.mail import KEPT
from notifications.models.messages import Message
from planner.admin.steps import STEPS
from planner.fit import find_fit
from planner.models.quotes import Quote
from planner.models.requests import Request
from planner.models.wording import QuoteWording
from planner.requests.lifecycle import amend_request
from planner.sales import quotes
from planner.sales.drafts import LineOffer
from planner.sizing_tool.saved import saved_sizing
from tests.bookings.factories import CallFactory
from tests.inventory.factories import BlockFactory, HoldFactory, RegionFactory, StaffFactory, gpu
from tests.planner.desk.deals import YEAR, deal, holds_of
from tests.planner.desk.offers import desk_url, euros, fresh, offer, offer_form, subjects_to
from tests.planner.desk.renewing import DECEMBER
from tests.planner.factories import RequestFactory

WORDING = "/admin/planner/quotewording/"


def test_one_screen_has_answers_sizing_options_call_quotes_notes_and_history(sales, block):
    gpu_request = RequestFactory(
        count=128, notes="<b>Soon</b>", sizing=saved_sizing("model=70B&job=finetune")
    )
    call, quote = CallFactory(request=gpu_request), offer(gpu_request, block)
    sales.post(desk_url("change", gpu_request.pk), {"text": "Wants a <i>trial</i>"})
    page = sales.get(desk_url("change", gpu_request.pk)).text
    wanted = [
        "&lt;b&gt;Soon",
        gpu_request.sizing["lines"][1][1],
        call,
        quote.total,
        "a &lt;i&gt;trial",
        "A quote was sent",
        f"Your quote {quote}",
    ]
    assert [each for each in wanted if str(each) not in page] == []
    assert ">Fits<" in page, "the request's own hold is not in its way"


def test_the_follow_up_changes_owner_and_next_action_but_never_the_status(sales, gpu_request):
    given = {"owner": sales.user.pk, "next_action": "Ring", "next_action_on": today(), "status": "won"}
    sales.post(desk_url("change", gpu_request.pk), given)
    gpu_request = fresh(gpu_request)
    assert (gpu_request.owner, gpu_request.next_action, gpu_request.next_action_on, gpu_request.status) == (
        sales.user,
        "Ring",
        today(),
        "new",
    )
    assert {line.actor for line in history_of(gpu_request)} == {sales.user.username}


def test_picking_an_option_fills_in_the_offer_at_the_list_price(sales, gpu_request, block):
    (option,) = sales.get(desk_url("change", gpu_request.pk)).context["fit"].options
    response = sales.get(desk_url("offer", gpu_request.pk), {"option": option.key})
    form = response.context["form"]
    assert str(option.total) in response.text
    sales.post(
        desk_url("offer", gpu_request.pk),
        {field.name: field.value() for field in form if field.value() is not None},
    )
    assert Quote.objects.get().total == option.total


def test_a_revision_starts_from_the_declined_quote_until_the_need_changes(sales, gpu_request, block):
    def count_shown():
        return sales.get(desk_url("offer", gpu_request.pk)).context["form"]["count"].value()

    offer(gpu_request, block, count=96)
    quotes.decline(request=gpu_request, version=1, actor="customer")
    assert count_shown() == 96
    amend_request(request=gpu_request, need=replace(gpu_request.need, count=32), notes="", actor="customer")
    assert count_shown() == 32


def test_the_figures_show_the_discount_and_what_is_free_before_anything_is_sent(sales, gpu_request, block):
    page = sales.get(desk_url("figures", gpu_request.pk), offer_form(gpu_request, block, price="2")).text
    assert "this is 20% less" in page
    assert "128 free in FRA-1" in page


@pytest.mark.parametrize(("typed", "price"), [("3,95", "3.95"), ("0,125", "0.125"), ("1250", "1250")])
def test_a_price_is_sent_as_it_was_meant(sales, gpu_request, block, typed, price):
    field = sales.get(desk_url("offer", gpu_request.pk)).context["form"]["price"]
    assert 'type="text"' in str(field), "a number input drops the comma"
    sales.post(desk_url("offer", gpu_request.pk), offer_form(gpu_request, block, price=typed))
    assert Quote.objects.get().price == euros(price)


@pytest.mark.parametrize(("price", "is_far"), [("0.25", True), ("2", False), ("25", True)])
def test_the_figures_caution_against_a_misplaced_decimal_point(sales, gpu_request, block, price, is_far):
    page = sales.get(desk_url("figures", gpu_request.pk), offer_form(gpu_request, block, price=price)).text
    assert ("far from the list price" in page) == is_far


def test_the_figures_caution_against_a_block_outside_the_eu_for_an_eu_only_request(sales):
    gpu_request, block = (
        RequestFactory(eu_only=True),
        BlockFactory(region=RegionFactory(name="Oslo", country="NO")),
    )
    page = sales.get(desk_url("figures", gpu_request.pk), offer_form(gpu_request, block)).text
    assert "asked for any EU region, and this is Oslo" in page


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"count": 256}, "count"),
        ({"price": "NaN"}, "price"),
        ({"price": "1e30"}, "price"),
        ({"price": "1,250"}, "price"),
        ({"price": "3_95"}, "price"),
        ({"currency": "euro"}, "currency"),
        ({"block": "9" * 30}, "block"),
        ({"valid_days": 61}, "valid_days"),
        ({"sla": "a\x00b"}, "sla"),
    ],
)
def test_a_bad_offer_gets_a_message_at_its_field(sales, gpu_request, block, changes, field):
    response = sales.post(desk_url("offer", gpu_request.pk), offer_form(gpu_request, block, **changes))
    assert response.context["form"].errors.keys() - {"__all__"} == {field}
    assert not Quote.objects.exists()


def test_an_offers_currency_may_be_typed_in_lower_case(sales, gpu_request, block):
    sales.post(desk_url("offer", gpu_request.pk), offer_form(gpu_request, block, currency="usd"))
    assert Quote.objects.get().currency == "USD"


def test_a_phone_request_is_entered_once_and_belongs_to_whoever_took_it(sales):
    need = {"gpu": "H100", "count": 16, "start": today(), "term": "6m", "region": "eu", "submission": uuid4()}
    for _click in range(2):
        sales.post(desk_url("add"), need | {"name": "Sample Caller", "email": "caller@example.com"})
    gpu_request = Request.objects.get()
    assert (gpu_request.source, gpu_request.owner, gpu_request.eu_only) == ("phone", sales.user, True)
    assert len(subjects_to(gpu_request.email)) == len(subjects_to(settings.PLANNER_SALES_EMAIL)) == 1


def test_losing_needs_a_reason(sales, gpu_request):
    url = desk_url("step", gpu_request.pk, "lose")
    assert sales.post(url, {"reason": "Other"}).context["form"].errors.keys() == {"details"}
    sales.post(url, {"reason": "Price", "details": "10% too high"})
    assert fresh(gpu_request).lost_reason == "Price"
    assert gpu_request.staff_notes.get().text == "Why it was lost: 10% too high"


@pytest.mark.parametrize(
    ("name", "changes", "line"),
    [
        ("accept", {}, "The quote was accepted"),
        ("extend", {"days": 9}, "The quote now ends on"),
        ("retract", {}, "The offer was taken back"),
        ("withdraw", {}, "The request was withdrawn"),
        ("amend", {"count": 8}, "The request was amended"),
        ("contact", {"name": "Sample Other"}, "Corrected the contact details"),
        ("link", {}, "Revoked the private link"),
    ],
)
def test_a_step_asks_first_and_writes_history_when_it_acts(sales, gpu_request, block, name, changes, line):
    offer(gpu_request, block)
    form = sales.get(desk_url("step", gpu_request.pk, name)).context["form"]
    assert history_of(gpu_request).count() == 1
    given = {field.name: field.value() or "" for field in form} | changes
    assert sales.post(desk_url("step", gpu_request.pk, name), given).status_code == 302
    assert history_of(gpu_request).filter(actor=sales.user.username, text__startswith=line).count() == 1


def test_a_step_that_no_longer_applies_says_why(sales):
    won = RequestFactory(status="won")
    assert f"request {won} is won" in sales.post(desk_url("step", won.pk, "talks")).text


def test_a_corrected_address_gets_a_new_link_and_the_wrong_one_gets_nothing_more(
    sales, client, gpu_request, block
):
    old_path = offer(gpu_request, block).private_path
    sales.post(
        desk_url("step", gpu_request.pk, "contact"), {"name": gpu_request.name, "email": "right@example.com"}
    )
    assert client.get(old_path).status_code == 404
    assert subjects_to(gpu_request.email) == []
    assert subjects_to("right@example.com") == [f"A new link to your request {gpu_request}"]


@pytest.mark.parametrize("role", [roles.READ_ONLY, roles.CAPACITY_MANAGER])
def test_those_outside_sales_can_read_a_request_and_do_nothing_to_it(staff_in, gpu_request, block, role):
    staff, quote = staff_in(role), offer(gpu_request, block)
    screen = desk_url("change", gpu_request.pk)
    for url in (screen, reverse("admin:planner_quote_change", args=[quote.pk])):
        response = staff.get(url)
        assert response.status_code == 200
        assert gpu_request.private_token not in response.text, "the private link would let them accept"
    steps = [desk_url("step", gpu_request.pk, name) for name in STEPS]
    for url in [
        screen,
        desk_url("offer", gpu_request.pk),
        desk_url("add"),
        desk_url("delete", gpu_request.pk),
        WORDING,
        *steps,
    ]:
        assert staff.post(url, {"next_action": "x"}).status_code == 403, url
    assert staff.post(screen, {"text": "x"}).status_code == 403
    staff.post(desk_url("changelist"), {"action": "take", "_selected_action": [gpu_request.pk], "index": 0})
    assert fresh(gpu_request).owner is None


def test_the_operator_sets_the_wording_that_the_next_offer_starts_with(client, sales, gpu_request):
    client.force_login(StaffFactory(is_superuser=True))
    client.post(WORDING, QuoteWording().wording | {"egress": "Free of charge.", "valid_days": 3})
    form = sales.get(desk_url("offer", gpu_request.pk)).context["form"]
    assert (form["egress"].value(), form["valid_days"].value()) == ("Free of charge.", 3)
    assert "Changed: Days valid, Egress." in sales.get(WORDING).text


def test_the_figures_caution_against_a_gpu_that_was_not_asked_for(sales, gpu_request, block):
    def page_for(offered):
        return sales.get(desk_url("figures", gpu_request.pk), offer_form(gpu_request, offered)).text

    assert "asked for H100, and this is H200" in page_for(BlockFactory(gpu=gpu("H200")))
    assert "asked for" not in page_for(block)


def test_an_email_that_no_mail_server_took_does_not_read_as_sent(sales, gpu_request, block):
    offer(gpu_request, block)
    Message.objects.update(status=Message.Status.SENT, last_result=KEPT)
    page = sales.get(desk_url("change", gpu_request.pk)).text
    assert ">Kept<" in page
    assert ">Sent<" not in page


def test_an_erased_request_takes_no_more_steps(sales):
    erased = RequestFactory(reference="R-1", email="r-1@erased.invalid", status=Request.Status.LOST)
    assert sales.get(desk_url("change", erased.pk)).context["steps"] == {}
    assert "has been erased" in sales.post(desk_url("step", erased.pk, "reopen"), {"yes": 1}).text
    assert fresh(erased).status == Request.Status.LOST


@pytest.mark.parametrize("action", ["confirm", "extend", "resize", "release"])
def test_an_action_on_a_hold_says_that_a_quote_waits_on_it(sales, gpu_request, block, action):
    def page_for(hold):
        return sales.get(reverse(f"admin:inventory_allocation_{action}", args=[hold.pk])).text

    assert "is waiting on this hold" in page_for(offer(gpu_request, block).hold)
    assert "is waiting on this hold" not in page_for(HoldFactory())


def test_the_requests_that_fit_now_download_as_csv(sales, gpu_request, block):
    RequestFactory(count=4_096)
    _headings, row = sales.get(desk_url("fitting"), {"csv": ""}).getvalue().decode().splitlines()
    assert row.startswith(gpu_request.reference)
    assert f"FRA-1,H100,{gpu_request.count},{gpu_request.start}" in row


def test_releasing_a_coming_reservation_says_that_its_request_will_be_lost(sales, gpu_request, block):
    release = reverse("admin:inventory_allocation_release", args=[offer(gpu_request, block).hold_id])
    assert "will be lost" not in sales.get(release).text
    sales.post(desk_url("step", gpu_request.pk, "accept"), {"version": 1})
    assert "will be lost" in sales.get(release).text
    sales.post(release, {"seen_as": "reserved"})
    assert fresh(gpu_request).status == Request.Status.LOST


def test_the_figures_say_that_a_split_machine_cannot_be_offered(sales, gpu_request, block):
    def page_for(count):
        return sales.get(
            desk_url("figures", gpu_request.pk), offer_form(gpu_request, block, count=count)
        ).text

    assert "Offer 24, not 20." in page_for(20)
    assert "whole machines" not in page_for(24)


def test_the_customers_choice_is_the_first_to_offer(fra, hel, sales):
    gpu_request = RequestFactory(start=YEAR.start, count=512)
    best, *_others, last = find_fit(gpu_request.need).choices
    gpu_request.chosen = last.as_json()
    gpu_request.save()
    page = sales.get(admin_url(gpu_request)).text
    assert page.index(f"?option={last.key}") < page.index(f"?option={best.key}")


def test_it_names_the_first_refusal_that_its_quote_holds(fra, sales):
    quote = deal([LineOffer(fra, 64, YEAR)], first_refusal_months=6, first_refusal_until=DECEMBER)
    page = sales.get(admin_url(quote.request)).text
    assert f"{holds_of(quote)[0].first_refusal}</a> keeps them from 1 March 2028 to 31 August 2028" in page
