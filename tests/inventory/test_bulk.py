import pytest
from django.db import IntegrityError, connection, transaction
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext

from inventory.bulk import FEWEST_TO_COPY, insert, load
from notifications.models.messages import Endpoint, Message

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


def test_loaded_records_are_those_that_the_orm_gives(django_assert_num_queries):
    made = drafts()
    made[1].endpoint = Endpoint.objects.create(url="https://hooks.example.com/")
    insert(Message, made)
    messages = Message.objects.order_by("pk")
    with django_assert_num_queries(1):
        loaded = load(messages, without=["due_at"], related="endpoint")
        assert [each.endpoint and each.endpoint.url for each in loaded[:2]] == [None, made[1].endpoint.url]
    assert loaded[0].get_deferred_fields() == {"due_at"}
    assert [model_to_dict(each) for each in loaded] == [model_to_dict(each) for each in messages]
    loaded[0].subject = "Changed"
    loaded[0].save()
    assert (messages.count(), messages.all()[0].subject) == (len(made), "Changed")


@pytest.mark.parametrize("strangers", [[], [2**70, -5], ["0", None]])
def test_hundreds_of_keys_find_their_records_and_no_others(strangers):
    insert(Message, drafts())
    first, *rest = Message.objects.order_by("pk").values_list("pk", flat=True)
    keys = [*rest, *range(rest[-1] + 1, rest[-1] + 200), *strangers]
    assert sorted(Message.objects.filter(pk__in=keys).values_list("pk", flat=True)) == rest
    assert Message.objects.exclude(pk__in=keys).get().pk == first
