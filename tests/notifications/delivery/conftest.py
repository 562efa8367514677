from unittest import mock

import pytest
from django.template import Engine

from notifications.outbox import CHECKS
from tests.notifications.delivery.messages import TEMPLATE


@pytest.fixture(autouse=True)
def sample_template(monkeypatch):
    real = Engine.get_template

    def get_template(engine, name):
        return engine.from_string("{{ body }}") if name == TEMPLATE else real(engine, name)

    monkeypatch.setattr(Engine, "get_template", get_template)


@pytest.fixture(autouse=True)
def own_checks():
    with mock.patch.dict(CHECKS):
        yield
