"""The version of all capacity: a mark for each of the latest writes, the newest first.

A mark reads `random:block;`, or `random:;` where a write did more than change one block's allocations.
It is random and not a counter, so that one which was rolled back never comes again.

Every public answer reads the version and every hold writes it. The ORM would take longer to build
these two statements than the database takes to run them.
"""

from secrets import token_urlsafe

from django.db import connection

from inventory.models import CapacityVersion

# Some 50 writes. A reader that has missed more reads everything again.
MOST_CHARACTERS = 1_000


def new_mark(block_id: int | None = None) -> str:
    return f"{token_urlsafe(9)}:{block_id or ''};"


def current_version() -> str | None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT value FROM inventory_capacityversion")
        (version,) = cursor.fetchone() or (None,)
    return version


def advance_version(block_id: int | None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE inventory_capacityversion SET value = substr(%s || value, 1, %s)",
            [new_mark(block_id), MOST_CHARACTERS],
        )
        if not cursor.rowcount:
            CapacityVersion.objects.update_or_create(pk=1, defaults={"value": new_mark()})


def blocks_between(one: str | None, other: str | None) -> set[int] | None:
    """The blocks whose allocations are all that can differ between two versions, or None if more can.

    Either version may be the newer, and either may have writes that the other will never see.
    """
    ours, theirs = ((version or "").split(";")[:-1] for version in (one, other))
    common = next(filter(set(theirs).__contains__, ours), None)
    if common is None:
        return None
    ids = [mark.partition(":")[2] for marks in (ours, theirs) for mark in marks[: marks.index(common)]]
    return set(map(int, ids)) if all(ids) else None
