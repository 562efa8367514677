"""Saving and loading thousands of records at once."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.db.models import JSONField, Model, QuerySet
from django.db.models.base import ModelState

# Below this, COPY's extra round trips cost more than it saves.
FEWEST_TO_COPY = 50
# Values that psycopg takes as they are. Asking each field to prepare them would take most of the time.
PLAIN = {str, int, bool, date, datetime, type(None)}
M = TypeVar("M", bound=Model)
T = TypeVar("T")


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def load(records: QuerySet[M], *, without: Collection[str] = (), related: str = "") -> list[M]:
    """As `list(records.defer(*without).select_related(related))`, in half the time.

    Records are filled in as unpickling does it, without `__init__` and its signals.
    """
    own, build = _builder(records.model, without, records.db)
    if not related:
        return [build(row) for row in records.values_list(*own)]
    link: Any = records.model._meta.get_field(related)
    theirs, build_other = _builder(link.related_model, (), records.db)
    found = []
    for row in records.values_list(*own, *(f"{related}__{name}" for name in theirs)):
        record = build(row[: len(own)])
        is_linked = getattr(record, link.attname) is not None
        link.set_cached_value(record, build_other(row[len(own) :]) if is_linked else None)
        found.append(record)
    return found


def _builder(
    model: type[M], without: Collection[str], database: str
) -> tuple[list[str], Callable[[Sequence[Any]], M]]:
    names = [field.attname for field in model._meta.concrete_fields if field.name not in without]

    def build(row: Sequence[Any]) -> M:
        record, state = model.__new__(model), ModelState()
        state.adding, state.db = False, database
        record.__dict__.update(zip(names, row, strict=True), _state=state)
        return record

    return names, build


def insert(model: type[M], records: Collection[M], *, ignore_conflicts: bool = False) -> None:
    """As `bulk_create`, for a caller that needs no ids back. PostgreSQL's COPY takes half the time."""
    if len(records) >= FEWEST_TO_COPY and transaction.get_connection().vendor == "postgresql":
        # COPY cannot skip a conflict, so `bulk_create` is left to do that, or to raise.
        with suppress(IntegrityError), transaction.atomic():
            _copy(model, records)
            return
    model._default_manager.bulk_create(records, ignore_conflicts=ignore_conflicts)


def _copy(model: type[M], records: Collection[M]) -> None:
    connection = transaction.get_connection()
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    table, *columns = map(
        connection.ops.quote_name, [model._meta.db_table, *(f"{each.column}" for each in fields)]
    )
    statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN"
    values_of = attrgetter(*(each.attname for each in fields))
    ready = [() if isinstance(each, JSONField) else PLAIN for each in fields]
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for record in records:
            copy.write_row(
                [
                    value if type(value) in plain else field.get_db_prep_save(value, connection)
                    for field, plain, value in zip(fields, ready, values_of(record), strict=True)
                ]
            )
