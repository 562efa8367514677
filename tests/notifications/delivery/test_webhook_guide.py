"""docs/webhooks.md, followed as a consumer would follow it."""

import json
import re

import pytest
import requests

from benchmarks.loopback import free_port, is_listening, wait_until
from benchmarks.processes import ROOT
from notifications.models.messages import Message
from notifications.outbox import resend

GUIDE = (ROOT / "docs" / "webhooks.md").read_text()


def sample(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


@pytest.mark.processes
@pytest.mark.usefixtures("receiver")  # for its allow-list
def test_the_guide_leads_from_nothing_to_a_verified_event(cluster, staff_api, client, drain):
    port = free_port()
    body, report = re.findall(r"-d '(.*)'", GUIDE.replace("9000", str(port)))
    alert = staff_api.post("/api/v1/alerts", body, content_type="application/json").json()
    cluster.env |= {"WEBHOOK_SECRET": alert["webhook_secret"], "PORT": str(port)}
    cluster.start("-c", sample("python"))
    wait_until(lambda: is_listening(port))

    client.post(f"/api/v1/alerts/{alert['token']}/test", content_type="application/json")
    drain()
    staff_api.put("/api/v1/stock", report, content_type="application/json")
    drain()
    message = Message.objects.get(subject="capacity.available")
    resend(message=message)
    drain()

    assert re.findall(r"(?m)^([a-z.]+) \{", cluster.logs()) == ["webhook.test", "capacity.available"]
    assert [attempt.status_code for attempt in message.attempts.all()] == [204, 204]
    assert message.payload["data"].keys() == json.loads(sample("json"))["data"].keys()
    assert requests.post(f"http://127.0.0.1:{port}/", data="{}", timeout=30).status_code == 401
