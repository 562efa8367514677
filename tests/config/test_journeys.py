"""The whole way through, in Chromium."""

import pytest
from playwright.sync_api import expect

from bookings.models import Call
from config.demo.loading import load_sample_data
from inventory.common.terms import today
from planner.models.requests import Request
from tests.inventory.factories import StaffFactory
from tests.support.browser import log_in

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def wait_for_own_zone(page):
    page.wait_for_load_state()
    expect(page.locator("[data-detect-zone]")).to_have_count(0)


def send_the_request_and_book_its_call(page):
    page.get_by_role("link", name="Choose").first.click()
    page.fill("[name=name]", "Sample Visitor")
    page.fill("[name=email]", "visitor@example.com")
    page.get_by_role("button", name="Send the request").click()
    expect(page.locator("[name=email]")).to_have_value("visitor@example.com")
    summary = page.locator("main").inner_text()
    wait_for_own_zone(page)
    page.locator("[name=start]").last.check()
    page.get_by_role("button", name="Book the call").click()
    expect(page.locator("h1")).to_have_text("Your call is booked")
    return summary


@pytest.mark.journey
def test_a_customer_goes_from_a_model_to_a_booked_call_and_sales_finds_the_request(open_page):
    load_sample_data()
    page = open_page(timezone_id="America/New_York")
    page.goto("/size/?job=finetune&gpu=H100")
    page.locator("input[name=model]").fill("70B")
    page.locator("input[name=model]").press("Enter")
    expect(page.locator("main")).to_contain_text("1,120 GB")
    # Typing sends one more request after a pause, whose response could replace the link in mid-click.
    page.goto(page.get_by_role("link", name="Plan a reservation").get_attribute("href"))
    expect(page.locator("#id_count")).to_have_value("16")
    summary = send_the_request_and_book_its_call(page)

    request = Request.objects.get(email="visitor@example.com")
    assert request.reference in summary
    assert "1,120 GB" in summary
    assert request.calls.get().zone == "America/New_York"

    desk = open_page()
    log_in(desk, StaffFactory(is_superuser=True))
    desk.get_by_role("link", name="Requests").first.click()
    desk.get_by_role("link", name="Sample Visitor").click()
    for seen in (request.reference, "1,120 GB", "Sample Host"):
        expect(desk.locator("#content")).to_contain_text(seen)


@pytest.mark.slow
def test_the_checklist_leads_from_an_empty_install_to_a_booked_call(page, smtp, drain):
    def take_step(button, *, left):
        page.goto("/admin/")
        expect(page.locator("#setup h2")).to_have_text(f"Still to set up: {left} of 8")
        page.locator("#setup").get_by_role("link", name=button).click()
        page.wait_for_load_state()

    def save():
        page.locator("[name=_save]").click()
        expect(page.get_by_text("was added successfully")).to_be_visible()

    log_in(page, StaffFactory(is_superuser=True, email="operator@example.com"))
    take_step("Send a test message", left=8)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("The test message is queued")).to_be_visible()
    drain()
    assert [message["To"] for message in smtp.messages] == ["operator@example.com"]

    take_step("Add a region", left=7)
    page.fill("[name=name]", "Frankfurt")
    page.fill("[name=slug]", "frankfurt")
    page.fill("[name=country]", "DE")
    save()

    take_step("Import capacity", left=6)
    rows = (
        f"reference,gpu,region,count,earliest_start,min_term_months\nFRA-1,H100,Frankfurt,128,{today()},1\n"
    )
    page.set_input_files(
        "[name=capacity]", {"name": "blocks.csv", "mimeType": "text/csv", "buffer": rows.encode()}
    )
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/block/")

    take_step("Add stock", left=5)
    page.select_option("[name=gpu]", label="H100")
    page.select_option("[name=region]", label="Frankfurt")
    page.fill("[name=free_per_machine]", "8, 2")
    save()

    take_step("Add a host", left=4)
    page.fill("[name=name]", "Sample Host")
    page.fill("[name=email]", "host@example.com")
    page.select_option("[name=zone]", "Europe/Berlin")
    save()

    take_step("Add legal details", left=3)
    page.fill("[name=seller_name]", "Sample Cloud GmbH")
    page.fill("[name=seller_address]", "Sample Street 1")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()

    take_step("Add your brand", left=2)
    page.get_by_label("Accent colour").fill("#0a7d55")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").first.click()

    take_step("Add legal pages", left=1)
    page.get_by_label("Imprint (English)").fill("Sample Cloud GmbH")
    page.get_by_label("Terms and conditions (English)").fill("https://www.example.com/terms")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").last.click()
    page.goto("/admin/")
    expect(page.locator("#setup")).to_have_count(0)

    page.goto("/")
    send_the_request_and_book_its_call(page)
    drain()
    assert Call.objects.get().request.chosen_option["block"] == "FRA-1"
    assert {"visitor@example.com", "host@example.com"} <= {message["To"] for message in smtp.messages}
