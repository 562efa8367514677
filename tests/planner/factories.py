import factory
from factory.django import DjangoModelFactory

from inventory.terms import add_months, today
from planner.models.requests import Request
from tests.inventory.factories import gpu


class RequestFactory(DjangoModelFactory):
    class Meta:
        model = Request

    gpu = factory.LazyFunction(gpu)
    count = 64
    start = factory.LazyFunction(lambda: add_months(today(), 1))
    months = 12
    name = "Sample Customer"
    email = factory.Sequence("customer-{}@example.com".format)
    company = "Sample Labs"
