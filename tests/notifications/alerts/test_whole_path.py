import pytest
from standardwebhooks import Webhook

from benchmarks.loopback import wait_until
from notifications.models.messages import Message
from tests.inventory.factories import RegionFactory
from tests.notifications.alerts.steps import ADA, link, notices


@pytest.mark.journey
@pytest.mark.processes
def test_a_real_worker_is_silent_at_four_and_four_and_sends_one_email_and_one_webhook_at_eight(
    smtp, receiver, cluster, client, staff_api
):
    def report(*free):
        row = {"gpu": "H100", "region": "frankfurt", "market": "on_demand", "free_per_machine": free}
        assert staff_api.put("/api/v1/stock", {"stock": [row]}, "application/json").status_code == 200

    RegionFactory()
    cluster.worker()
    criteria = {"email": ADA, "gpu": "H100", "count": 8, "webhook_url": receiver.url()}
    alert = client.post("/api/v1/alerts", criteria, "application/json").json()
    (confirmation,) = wait_until(lambda: smtp.messages)
    client.post(link(confirmation.get_body(["plain"]).get_content().replace("\r", ""), "Confirm the alert"))

    report(4, 4)
    assert not notices()
    for _ in range(3):
        report(8, 0)
    wait_until(lambda: notices() and not Message.objects.filter(status="pending"))

    (_, email), (request,) = smtp.messages, receiver.requests
    assert (email["To"], email["Subject"]) == (ADA, "Available now: 8 × H100 in Frankfurt")
    assert [part.get_content_type() for part in email.iter_parts()] == ["text/plain", "text/html"]
    data = Webhook(alert["webhook_secret"]).verify(request.body, request.headers)["data"]
    assert (data["alert_id"], data["available_count"]) == (alert["id"], 8)
