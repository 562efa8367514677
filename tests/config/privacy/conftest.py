import pytest

from notifications.models.messages import Endpoint, Subscription
from tests.bookings.factories import HostFactory
from tests.inventory.factories import BlockFactory


@pytest.fixture
def provider(db):
    """A block to quote, a host to call, and a CRM that hears of everything."""
    endpoint = Endpoint.objects.create(url="https://crm.example.com/events")
    Subscription.objects.create(name="CRM", endpoint=endpoint, topics=Subscription.Topic.values)
    HostFactory(email="host@example.com")
    return BlockFactory(count=512)
