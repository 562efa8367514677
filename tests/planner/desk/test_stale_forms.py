"""The customer and sales work on one request at once, and neither loses or undoes anything."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from config.security import roles
from planner.models.quotes import Quote
from planner.models.requests import Request
from planner.requests.lifecycle import amend_request
from planner.sales import queue, quotes
from tests.planner.desk.offers import desk_url, fresh, offer
from tests.support.browser import delay_answers, log_in, press
from tests.support.open_forms import STALE, OpenForm

pytestmark = pytest.mark.slow


def amend(gpu_request, **changes):
    amend_request(request=gpu_request, need=replace(gpu_request.need, **changes), notes="", actor="customer")


def test_no_quote_goes_out_for_a_need_that_was_amended_meanwhile(sales, gpu_request, block):
    form = OpenForm(sales, desk_url("offer", gpu_request.pk))
    amend(gpu_request, count=32)
    assert not form.send(price="2.20", remarks="As agreed")
    assert "GPUs: now “32 × H100”." in form.text
    assert "32 GPUs ×" in form.text
    assert not Quote.objects.exists()
    assert form.send()
    sent = Quote.objects.get()
    assert (sent.count, str(sent.price), sent.remarks) == (32, "€2.20", "As agreed")


def test_an_offer_replaces_a_colleagues_quote_only_at_the_second_asking(sales, gpu_request, block):
    form = OpenForm(sales, desk_url("offer", gpu_request.pk))
    theirs = offer(gpu_request, block)
    assert not form.send(price="2.20")
    assert f"Quote: now “{theirs} (waiting)" in form.text
    assert form.send()
    assert fresh(theirs).status == "replaced"


@pytest.mark.parametrize(("page", "typed"), [("amend/", {"count": 32}), ("withdraw/", {})])
def test_a_quote_that_arrives_meanwhile_is_not_withdrawn_unseen(client, gpu_request, block, page, typed):
    form = OpenForm(client, gpu_request.private_path + page)
    quote = offer(gpu_request, block)
    assert not form.send(**typed)
    assert f"{quote} (waiting): {quote.summary}, {quote.total}" in form.text
    assert fresh(quote).is_waiting
    assert form.send()
    assert (fresh(quote).status, fresh(gpu_request).count) == ("withdrawn", typed.get("count", 64))


def test_a_customers_note_does_not_undo_what_sales_amended(client, gpu_request):
    form = OpenForm(client, f"{gpu_request.private_path}amend/")
    amend(gpu_request, count=32, backup_gpu=type(gpu_request.gpu).objects.get(name="H200"))
    assert (form.send(notes="Slurm"), form.send()) == (False, True)
    stored = fresh(gpu_request)
    assert (stored.count, stored.backup_gpu.name, stored.notes) == (32, "H200", "Slurm")


@pytest.mark.parametrize(
    ("step", "typed"),
    [("accept", {}), ("extend", {"days": 14}), ("retract", {}), ("lose", {"reason": "Price"}), ("amend", {})],
)
def test_a_step_on_a_quote_that_was_revised_meanwhile_asks_again(sales, gpu_request, block, step, typed):
    offer(gpu_request, block)
    form = OpenForm(sales, desk_url("step", gpu_request.pk, step))
    offer(gpu_request, block, count=32)
    assert not form.send(**typed)
    assert STALE in form.text
    assert form.send()


def test_a_corrected_name_does_not_bring_back_the_wrong_address(sales, gpu_request):
    form = OpenForm(sales, desk_url("step", gpu_request.pk, "contact"))
    Request.objects.update(email="right@example.com")
    assert (form.send(name="Kim"), form.send()) == (False, True)
    assert (fresh(gpu_request).name, fresh(gpu_request).email) == ("Kim", "right@example.com")


def test_a_follow_up_from_an_old_screen_keeps_what_has_happened_and_the_note(sales, gpu_request, block):
    offer(gpu_request, block)
    form = OpenForm(sales, desk_url("change", gpu_request.pk))
    quotes.accept(request=gpu_request, version=1, actor="customer")
    assert not form.send(owner=sales.user.pk, text="Rang them")
    assert "Next action: now “Send the contract”." in form.text
    assert form.send()
    assert (fresh(gpu_request).owner, fresh(gpu_request).next_action) == (sales.user, "Send the contract")
    assert gpu_request.staff_notes.get().text == "Rang them"


@pytest.mark.parametrize("button", [{}, {"add_note": ""}])
def test_either_button_saves_the_note_and_the_follow_up(sales, gpu_request, button):
    assert OpenForm(sales, desk_url("change", gpu_request.pk)).send(text="Rang", next_action="Mail", **button)
    assert (gpu_request.staff_notes.get().text, fresh(gpu_request).next_action) == ("Rang", "Mail")


def test_a_note_alone_is_never_stale_and_leaves_the_follow_up(sales, gpu_request):
    form = OpenForm(sales, desk_url("change", gpu_request.pk))
    queue.set_next_action(request=gpu_request, action="Theirs", due_on=None, actor="colleague")
    assert form.send(text="Rang", add_note="")
    assert fresh(gpu_request).next_action == "Theirs"


def test_a_fault_in_the_follow_up_keeps_the_note_unsaved_on_the_page(sales, gpu_request):
    form = OpenForm(sales, desk_url("change", gpu_request.pk))
    assert not form.send(text="Rang", next_action_on="2037-01-01")
    assert (form["text"], gpu_request.staff_notes.count()) == ("Rang", 0)


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_what_was_typed_survives_change_and_save_the_follow_up(open_page, block, staff_in):
    customer, sales = open_page(), open_page()
    delay_answers(customer)
    send_page = f"/request/?gpu=H100&count=32&start={block.earliest_start}&term=36m"
    customer.goto(send_page)
    typed = {"name": "Sample Customer", "email": "customer@example.com", "notes": "Slurm,\nplease"}
    for name, text in typed.items():
        customer.fill(f"[name={name}]", text)
    press(customer.get_by_role("link", name="Change your answers"))
    press(customer.get_by_role("link", name="Choose"))
    expect(customer.locator("[name=notes]")).to_have_value(typed["notes"])
    press(customer.get_by_role("button", name="Send the request"))
    expect(customer.locator(".flash")).to_contain_text("We have your request")
    sent = Request.objects.get()
    assert {name: getattr(sent, name) for name in typed} == typed
    assert customer.evaluate("sessionStorage.getItem('unsent-request')") is None

    log_in(sales, staff_in(roles.SALES).user)
    sales.goto(desk_url("change", sent.pk))
    sales.get_by_label("Add a note").fill("Rang them")
    press(sales.get_by_role("button", name="Save the follow-up"))
    expect(sales.locator(".desk-notice")).to_contain_text(["Rang them"])
