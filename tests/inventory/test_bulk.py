import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from inventory.bulk import FEWEST_TO_COPY, insert
from notifications.models.messages import Message

pytestmark = pytest.mark.django_db

AWKWARD = 'tab\t, line\r\n, \\N, \\., "quotes", {braces}, 100% and ü'


def drafts():
    return [
        Message(
            key=f"key-{number}", channel="email", text=AWKWARD, payload={"a": AWKWARD} if number else None
        )
        for number in range(FEWEST_TO_COPY)
    ]


def test_every_value_arrives_as_it_was():
    made = drafts()
    with CaptureQueriesContext(connection) as queries:
        insert(Message, made)
    fields = [field.attname for field in Message._meta.concrete_fields if not field.primary_key]
    stored = Message.objects.order_by("pk").values_list(*fields)
    assert list(stored) == [tuple(getattr(draft, name) for name in fields) for draft in made]
    assert Message.objects.filter(payload__isnull=True).count() == 1
    assert any("INSERT" in query["sql"] for query in queries) == (connection.vendor != "postgresql")


def test_a_conflict_is_skipped_if_asked_and_otherwise_saves_nothing():
    Message.objects.create(key="key-7", text="First")
    with pytest.raises(IntegrityError), transaction.atomic():
        insert(Message, drafts())
    assert Message.objects.count() == 1
    insert(Message, drafts(), ignore_conflicts=True)
    assert (Message.objects.count(), Message.objects.get(key="key-7").text) == (FEWEST_TO_COPY, "First")
