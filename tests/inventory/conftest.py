from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from tests.inventory.factories import StaffFactory


@pytest.fixture
def clock(time_machine):
    """It is 4 January 2027, 09:00 UTC."""
    time_machine.move_to(datetime(2027, 1, 4, 9, tzinfo=UTC), tick=False)
    return time_machine


@pytest.fixture
def staff_with(db):
    """Gives a client signed in with just these permissions."""

    def sign_in(*codenames):
        user, client = StaffFactory(), Client()
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        client.force_login(user)
        return client

    return sign_in
