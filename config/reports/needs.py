"""The needs of many requests or alerts, read without making a model instance of each."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db.models import QuerySet

from inventory.common.long_work import giving_way
from inventory.common.terms import Length
from inventory.needs import Need, Place, Ramp
from inventory.snapshot import Snapshot

NEED_FIELDS = ("gpu", "region", "eu_only", "count", "start", "months", "weeks", "days")
LEEWAY_AND_RAMP = ("latest_start", "min_count", "first_count", "full_from")


def needs_of(records: QuerySet[Any], snapshot: Snapshot, *more_fields: str) -> Iterator[tuple[Any, Need]]:
    """Each record's values, and its need: in whole machines, with no backup GPU, and not before today."""
    gpus = {gpu.pk: gpu for gpu in snapshot.gpus.values()}
    regions = {region.pk: region for region in snapshot.regions}
    length, place = cache(Length), cache(Place)  # thousands of needs share a few
    rows = records.values_list(*NEED_FIELDS, *LEEWAY_AND_RAMP, *more_fields, named=True)
    for row in giving_way(rows.iterator()):
        need = Need(
            gpu=gpus[row.gpu],
            count=gpus[row.gpu].whole_machines(row.count),
            min_count=row.min_count,
            start=row.start,
            latest_start=row.latest_start,
            length=length(row.months, row.weeks, row.days),
            place=place(regions.get(row.region), row.eu_only),
            ramp=Ramp(row.first_count, row.full_from) if row.full_from else None,
        )
        yield row, need.from_today()
