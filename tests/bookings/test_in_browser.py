import re
from datetime import time

import pytest
from playwright.sync_api import expect

from bookings.models import Call
from tests.bookings.booking import revisions_sent_to
from tests.bookings.factories import CallFactory, HostFactory, slot

pytestmark = pytest.mark.browser


@pytest.fixture
def host(transactional_db):
    """Works from 09:00 to 12:00 in Kolkata, which is 12:30 to 15:30 in Tokyo."""
    return HostFactory(zone="Asia/Kolkata", hours=[(day, time(9), time(12)) for day in range(7)])


def choose_day(page, days):
    page.wait_for_load_state()
    link = page.locator(f"#day-{slot(days).date()}")
    if not link.count():
        page.get_by_label("Later month").click()
    link.press("Enter")
    expect(link).to_have_attribute("aria-current", "true")


def test_a_customer_in_another_zone_books_moves_and_cancels(open_page, host):
    page = open_page(timezone_id="Asia/Tokyo", locale="en-US")
    page.goto("/book/")
    expect(page.get_by_label("Time zone")).to_have_value("Asia/Tokyo")
    page.get_by_label("Your name").fill("Sample Customer")
    page.get_by_label("Email", exact=True).fill("customer@example.com")
    choose_day(page, 7)
    key, neighbour = ("ArrowLeft", 6) if slot(7).day > 1 else ("ArrowRight", 8)
    page.keyboard.press(key)
    expect(page.locator(f"#day-{slot(neighbour).date()}")).to_be_focused()
    page.get_by_label("12:30 pm", exact=True).check()
    expect(page.locator("#chosen")).to_contain_text("12:30 pm to 1:00 pm (Asia/Tokyo)")

    CallFactory(host=host, start=slot(7, 3, 30))
    page.get_by_role("button", name="Book the call").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer free")
    page.get_by_role("alert").get_by_role("radio").first.check()
    page.get_by_role("button", name="Book the call").click()
    expect(page.locator("main")).to_contain_text("1:00 pm to 1:30 pm (Asia/Tokyo)")
    mine = Call.objects.filter(name="Sample Customer", email="customer@example.com")
    assert mine.get().start == slot(7, 4)

    page.get_by_role("link", name="Move the call").click()
    page.wait_for_load_state()  # until its scripts have run, nothing hears the change
    page.get_by_label("24h").check()
    expect(page.get_by_label(re.compile(r"^\s*\d+:\d\d pm\s*$"))).to_have_count(0)
    choose_day(page, 9)
    page.get_by_label("15:00", exact=True).check()
    page.get_by_role("button", name="Move the call").click()
    expect(page.locator("main")).to_contain_text("15:00 to 15:30 (Asia/Tokyo)")
    assert mine.get().start == slot(9, 6)

    page.get_by_role("link", name="Cancel the call").click()
    page.get_by_role("button", name="Cancel the call").click()
    expect(page.locator("h1")).to_have_text("This call is cancelled")
    assert revisions_sent_to("customer@example.com") == [("REQUEST", 0), ("REQUEST", 1), ("CANCEL", 2)]


def test_booking_works_on_a_phone_without_javascript(open_page, host):
    page = open_page(java_script_enabled=False, viewport={"width": 360, "height": 740})
    page.goto("/book/")
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    page.get_by_role("button", name="Show times").click()
    expect(page.locator("legend").first).to_contain_text("Asia/Tokyo")
    choose_day(page, 7)
    page.get_by_label("12:30", exact=True).check()
    page.get_by_label("Your name").fill("Sample Customer")
    page.get_by_label("Email", exact=True).fill("customer@example.com")
    page.get_by_role("button", name="Book the call").click()
    expect(page.locator("h1")).to_have_text("Your call is booked")
    assert Call.objects.get().start == slot(7, 3, 30)
