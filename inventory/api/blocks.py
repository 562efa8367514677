"""Blocks for staff, listed or not. They are written as the rows of an import."""

import re
from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from inventory.api.capacity import BlockRate
from inventory.blocks import lock_references
from inventory.common import limits
from inventory.common.errors import Invalid
from inventory.common.history import actor_of
from inventory.common.schemas import Count, UpdatedSince, WholeNumber
from inventory.files.headings import CAPACITY
from inventory.files.imports import import_tables
from inventory.files.rate_headings import months_of_column, rate_column
from inventory.files.report import BadFile, ImportReport
from inventory.files.table import Row, Table
from inventory.holds import lock_every_block
from inventory.models import Block

router = Router(tags=["Blocks"])

MAX_BLOCKS = 1_000
Price = Annotated[Decimal, Field(ge=0, le=limits.MAX_PRICE, decimal_places=4)]


class BlockState(Schema):
    reference: str
    gpu: str = Field(alias="gpu.name")
    region: str = Field(alias="region.slug")
    count: int = Field(description="All its GPUs, sold or not.")
    earliest_start: date
    available_until: date | None = Field(description="Exclusive.")
    min_term_months: int
    min_term_weeks: int
    min_gpus: int | None = Field(description="Null for one machine.")
    fabric: str = Field(description="Empty for that of the GPU type.")
    listed: bool
    price_per_gpu_hour: Decimal | None = Field(description="For a term that reaches none of the `rates`.")
    rates: list[BlockRate] = Field(description="Shortest term first.")
    currency: str
    updated_at: datetime


class NewRate(Schema):
    months: WholeNumber = Field(ge=1, le=limits.MAX_STAFF_MONTHS)
    price_per_gpu_hour: Price


class BlockChanges(Schema):
    """A new block needs `gpu`, `region`, `count` and `earliest_start`. What is left out stays as it is."""

    reference: str = Field(examples=["FRA-1"])
    gpu: str | None = Field(None, examples=["H100"])
    region: str | None = Field(None, description="A name or slug. One that is new is created.")
    country: str | None = Field(None, description="For a region that has none yet.")
    count: Count | None = None
    earliest_start: date | None = None
    available_until: date | None = Field(None, description="Exclusive.")
    min_term_months: WholeNumber | None = Field(None, ge=0, le=limits.MAX_MONTHS)
    min_term_weeks: WholeNumber | None = Field(
        None, ge=0, le=limits.MAX_WEEKS, description="In place of months."
    )
    min_gpus: Count | None = None
    fabric: str | None = None
    listed: bool | None = None
    price_per_gpu_hour: Price | None = None
    rates: list[NewRate] | None = Field(None, max_length=limits.MAX_RATES, description="Replaces them all.")
    currency: str | None = None


class BlockBatch(Schema):
    blocks: list[BlockChanges] = Field(max_length=MAX_BLOCKS)
    dry_run: bool | None = Field(None, description="Check and describe it, and write nothing.")


class BlocksWritten(Schema):
    added: dict[str, str] = Field(description="Each new block in words, by its reference.")
    changed: dict[str, str] = Field(description="What differs in each.")
    unchanged: int
    regions_created: list[str]
    notes: list[str]
    cautions: list[str] = Field(description="Where what was understood may not be what was meant.")


@router.get("blocks", response=list[BlockState], summary="List the blocks")
@paginate
def list_blocks(request: HttpRequest, updated_since: UpdatedSince = None) -> QuerySet[Block]:
    """Listed or not, oldest first. `GET capacity` has what is free in them."""
    return _with_related(Block.objects.updated_since(updated_since)).order_by("pk")


@router.patch("blocks", response=BlocksWritten, summary="Add or change blocks")
def write_blocks(request: HttpRequest, body: BlockBatch) -> dict[str, Any]:
    """All or none, through the checks of an import: no block may lose GPUs that are held or sold."""
    with transaction.atomic():
        lock_references()
        named = lock_every_block().filter(reference__in=[each.reference for each in body.blocks])
        stored = {block.reference: block for block in _with_related(named)}
        rows = [Row(n, _cells(each, stored.get(each.reference), n)) for n, each in enumerate(body.blocks)]
        report = _import(rows, actor=actor_of(request), dry_run=bool(body.dry_run))
    notes = {name: getattr(report, name) for name in ("regions_created", "notes", "cautions")}
    return vars(report.changes[CAPACITY.name]) | notes


@router.get("blocks/{path:reference}", response=BlockState, summary="Read a block")
def read_block(request: HttpRequest, reference: str) -> Block:
    """With its rates."""
    if block := _with_related(Block.objects.filter(reference=reference)).first():
        return block
    raise Http404("There is no block with this reference.")


def _with_related(blocks: QuerySet[Block]) -> QuerySet[Block]:
    return blocks.prefetch_related("gpu", "region", "rates")


def _cells(changes: BlockChanges, stored: Block | None, number: int) -> dict[str, str]:
    """The whole block as a row of a capacity file."""
    given = changes.model_dump(exclude_unset=True)
    if errors := _errors_that_a_row_cannot_show(given, stored):
        raise Invalid({f"blocks.{number}.{name}": [text] for name, text in errors.items()})
    values = BlockState.from_orm(stored).model_dump() if stored else {}
    if stored:
        values["region"] = stored.region.name
    if given.get("min_term_months"):
        values["min_term_weeks"] = 0
    values |= given
    weeks = values.get("min_term_weeks")
    values["min_term_months"] = f"{weeks} weeks" if weeks else values.get("min_term_months") or 0
    values |= {rate_column(rate["months"]): rate["price_per_gpu_hour"] for rate in values.get("rates") or ()}
    return {column: _cell(values.get(column)) for column in _columns()}


def _errors_that_a_row_cannot_show(given: dict[str, Any], stored: Block | None) -> dict[str, str]:
    errors = {}
    if given.get("min_term_months") and given.get("min_term_weeks"):
        errors["min_term_weeks"] = "Give the minimum term in months or in weeks, not both."
    terms = [rate["months"] for rate in given.get("rates") or ()]
    if len(set(terms)) < len(terms):
        errors["rates"] = "Two rates start from the same term."
    if stored and (given.get("currency") or stored.currency).upper() != stored.currency:
        priced = {"price_per_gpu_hour": stored.price, "rates": stored.rates_by_months}
        if kept := [name for name, has_any in priced.items() if has_any and name not in given]:
            errors["currency"] = f"Its prices are in {stored.currency}. Give {' and '.join(kept)} again too."
    return errors


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.4f}" if isinstance(value, Decimal) else str(value).strip()


def _columns() -> list[str]:
    rates = map(rate_column, range(1, limits.MAX_STAFF_MONTHS + 1))
    return [*(column.name for column in CAPACITY.columns), *rates]


def _import(rows: list[Row], *, actor: str, dry_run: bool) -> ImportReport:
    """Raise `Invalid` with each bad cell under its field."""
    headings = {name: name for name in _columns()} | {CAPACITY.end: f"{CAPACITY.end} exclusive"}
    try:
        return import_tables({CAPACITY.name: [Table("blocks", headings, rows)]}, actor=actor, dry_run=dry_run)
    except BadFile as bad:
        errors = defaultdict(list)
        for problem in bad.report.problems:
            column = problem.column.split()[0]
            field = "rates" if months_of_column(column) else column
            message = re.sub(r"^Row (\d+)", r"blocks.\1", problem.message.replace("This cell", "This field"))
            errors[f"blocks.{problem.row}.{field}"].append(message)
        raise Invalid(dict(errors)) from None
