import jsonschema_rs
import pytest

from bookings.calls import cancel_call
from bookings.models import Call
from config.demo.loading import load_sample_data
from config.privacy.erasure import erase_records
from inventory.models import Allocation, Region
from inventory.signals import reservations_imported
from notifications.endpoints import send_test_event
from notifications.models.messages import Endpoint, Message, Subscription
from planner.models.requests import Request
from tests.notifications.alerts.steps import report
from tests.notifications.factories import AlertFactory


def new_endpoint():
    return Endpoint.objects.create(url="https://crm.example.com/")


@pytest.fixture
def events(db):
    """Some of every shape, as the app really queues them."""
    endpoint = new_endpoint()
    Subscription.objects.create(name="CRM", endpoint=endpoint, topics=Subscription.Topic.values)
    send_test_event(endpoint=endpoint)
    load_sample_data()
    AlertFactory(count=8, endpoint=new_endpoint())
    report(8, region=Region.objects.first())
    cancel_call(call=Call.objects.coming().first(), actor="sales")
    reservations_imported.send(Allocation, added=["A"], changed=[], actor="test")
    erase_records(requests=Request.objects.filter(status="lost"), calls=Call.objects.none(), actor="sales")
    return [message.payload for message in Message.objects.filter(channel=Message.Channel.WEBHOOK)]


@pytest.mark.slow
def test_every_event_that_is_sent_has_the_shape_that_the_openapi_document_gives_it(client, events):
    document = client.get("/api/v1/openapi.json").json()
    bodies = {
        name: webhook["post"]["requestBody"]["content"]["application/json"]["schema"]
        for name, webhook in document["webhooks"].items()
    }
    seen = set()
    for event in events:
        (name,) = (
            name for name, body in bodies.items() if event["type"] in body["properties"]["type"]["enum"]
        )
        jsonschema_rs.validate(
            bodies[name] | {"components": document["components"]}, event, validate_formats=True
        )
        data = document["components"]["schemas"][bodies[name]["properties"]["data"]["$ref"].split("/")[-1]]
        assert event["data"].keys() == data["properties"].keys()
        seen.add(name)
    assert seen == bodies.keys()
