from datetime import timedelta

import pytest
from django.utils import timezone

from notifications.models.messages import Message
from tests.inventory.factories import StockFactory, gpu
from tests.notifications.alerts.steps import ADA, link

pytestmark = pytest.mark.browser


def test_on_a_phone_a_sold_out_vm_leads_to_an_alert_that_is_confirmed_tested_and_cancelled(
    open_page, receiver
):
    StockFactory(free_per_machine=[4, 4], price_per_gpu_hour=2)
    StockFactory(gpu=gpu("H200"), market="spot", reported_at=timezone.now() - timedelta(hours=2))
    page = open_page(viewport={"width": 360, "height": 740})
    page.goto("/launch/")

    page.get_by_role("link", name="Notify when available : 8 × H100, Frankfurt").click()
    page.get_by_label("Email").fill(ADA)
    page.get_by_label("Webhook address").fill(receiver.url())
    page.get_by_role("button", name="Notify me").click()
    assert page.locator("pre").inner_text().startswith("whsec_")

    page.goto(link(Message.objects.get().text, "Confirm the alert"))
    page.get_by_role("button", name="Confirm the alert").click()
    assert "8 × H100 on demand in Frankfurt" in page.locator(".flash").inner_text()
    page.get_by_role("link", name="Details and webhook").click()
    page.get_by_role("button", name="Send a test event").click()
    page.get_by_text("On its way", exact=True).wait_for()

    page.get_by_role("button", name="Cancel the alert").click()
    page.get_by_role("heading", name="This alert is cancelled").wait_for()
