from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any

from django.db import InterfaceError, OperationalError, connection, transaction
from django.http import HttpRequest
from ninja import Field, Router, Schema
from pydantic import StringConstraints, ValidationError

from inventory import stock
from inventory.api.capacity import GpuAndRegionForm
from inventory.clusters.sites import Catalogue
from inventory.common.errors import Invalid, Refused
from inventory.common.forms import require_valid
from inventory.common.limits import MAX_LINE_CHARACTERS, MAX_MACHINES, MAX_PRICE, MAX_SOURCE_CHARACTERS
from inventory.common.money import Money
from inventory.common.schemas import WholeNumber
from inventory.files.regions import RegionReader
from inventory.files.report import ImportReport
from inventory.models import GpuType, Market, Region, Stock
from inventory.snapshot import current_snapshot
from inventory.sources import rows_of_source
from inventory.stock import StockReport, require_possible

router = Router(tags=["Stock"])

SourceName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=MAX_SOURCE_CHARACTERS, pattern=r"^[^\x00-\x1f]*$"),
]


class ReportedStock(Schema):
    gpu: str = Field(max_length=MAX_LINE_CHARACTERS, examples=["H100"])
    region: str = Field(
        max_length=MAX_LINE_CHARACTERS,
        description="A name or slug. A new one is created, with no country.",
        examples=["frankfurt"],
    )
    market: Market = Market.ON_DEMAND
    free_per_machine: list[WholeNumber] = Field(
        max_length=MAX_MACHINES, description="The free GPUs of each machine. Full machines may be left out."
    )
    price_per_gpu_hour: Decimal | None = Field(None, ge=0, le=MAX_PRICE, description="Kept if left out.")
    currency: str | None = Field(
        None,
        pattern=r"^[A-Za-z]{3}$",
        description="Kept if left out; EUR at first. Where there is a price, it changes only with a new one.",
    )
    partial: bool = Field(
        False, description="Some machines could not be counted, so none free means unknown."
    )
    source: SourceName = Field("", description="For this row, in place of the report's.")


class StockUpdate(Schema):
    source: SourceName = Field(
        "",
        description="The cluster or program that reports. It replaces only its own machines in each row.",
        examples=["frankfurt-a"],
    )
    stock: list[ReportedStock] = Field(max_length=1_000)


class StockRow(Schema):
    gpu: str = Field(alias="gpu.name")
    region: str = Field(alias="region.slug")
    market: Market
    free_per_machine: list[int] = Field(alias="machines")
    free_at_once: int = Field(description="The most free on one machine; 0 while the figure is not known.")
    is_known: bool = Field(description="False once the report is too old to trust.")
    reported_at: datetime
    price_per_gpu_hour: Decimal | None
    currency: str


class StockList(Schema):
    stock: list[StockRow]


class LeftOutRow(Schema):
    gpu: str = Field(alias="gpu.name")
    region: str = Field(alias="region.slug")
    region_name: str = Field(alias="region.name")
    market: Market


class StoredStock(StockList):
    left_out: list[LeftOutRow] = Field(description="The other rows that this `source` has reported before.")
    regions_created: list[str]
    notes: list[str] = Field(description="What the operator should correct in the sales desk.")


@router.get("stock", response=StockList, summary="List the stock")
def list_stock(request: HttpRequest, gpu: str = "", region: str = "") -> dict[str, Any]:
    """The GPUs that are free for VMs, as last reported."""
    where = require_valid(GpuAndRegionForm({"gpu": gpu, "region": region})).cleaned_data
    rows = Stock.objects.select_related("gpu", "region").order_by("gpu", "region", "market")
    return {
        "stock": [
            row for row in rows if where["gpu"] in (None, row.gpu) and where["region"].covers(row.region)
        ]
    }


@router.put("stock", response=StoredStock, summary="Report stock")
def report_stock(request: HttpRequest, body: StockUpdate) -> dict[str, Any]:
    """Create or replace the rows that are named, all or none, and fire the alerts that they satisfy."""
    return _store(body)


class LocalSite:
    """This install, as the `report_stock` command sees it when it has no other to report to."""

    def catalogue(self) -> Catalogue:
        with _database_faults_refused():
            snapshot = current_snapshot()
        return Catalogue(tuple(snapshot.specs), snapshot.spellings)

    def put_stock(self, body: dict[str, Any]) -> dict[str, Any]:
        try:
            update = StockUpdate.model_validate(body)
        except ValidationError as invalid:
            raise Invalid({str(error["loc"][-1]): [error["msg"]] for error in invalid.errors()}) from None
        with _database_faults_refused():
            return StoredStock.model_validate(_store(update)).model_dump()


@contextmanager
def _database_faults_refused() -> Iterator[None]:
    """So that `--watch` outlives a restart of the database."""
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        connection.close()
        raise Refused(f"The database did not answer: {error}") from None


def _store(body: StockUpdate) -> dict[str, Any]:
    reader, reports, errors = RowReader(), [], {}
    for index, row in enumerate(body.stock):
        try:
            reports.append(reader.read(row, source=row.source or body.source))
        except Refused as refusal:
            errors[f"stock.{index}.{refusal.field}"] = [str(refusal)]
    if errors:
        raise Invalid(errors)
    with transaction.atomic():
        if reader.report.regions_created:
            reader.regions.note_missing_countries()
            stock.add_regions(reader.regions.unsaved.values())
        rows = stock.report_stock(reports)
    return {
        "stock": rows,
        "left_out": [row for row in rows_of_source(body.source) if row not in rows] if body.source else [],
        "regions_created": reader.report.regions_created,
        "notes": reader.report.notes,
    }


class RowReader:
    """Reads GPUs and regions as an import does."""

    def __init__(self) -> None:
        self.snapshot, self.report = current_snapshot(), ImportReport()

    @cached_property
    def regions(self) -> RegionReader:
        return RegionReader(self.report)

    def read(self, row: ReportedStock, *, source: str = "") -> StockReport:
        gpu, region = self.snapshot.gpu(row.gpu), self._region(row.region)
        require_possible(gpu, row.free_per_machine)
        if not gpu.sold_as_vm:
            self.report.note(f"{gpu} is not sold as VMs, so its stock is on no page and fires no alert.")
        currency = row.currency and row.currency.upper()
        return StockReport(
            gpu=gpu,
            region=region,
            market=row.market,
            free_per_machine=row.free_per_machine,
            price=_price(row, gpu, region, currency),
            currency=currency,
            source=source,
            partial=row.partial,
        )

    def _region(self, name: str) -> Region:
        with suppress(Refused):
            return self.snapshot.region(name)
        try:
            # Feeds send slugs, and a slug of one word is a name in lower case.
            return self.regions.read(name.capitalize() if name.isalpha() and name.islower() else name)
        except Refused:
            raise Refused(
                "Name the place where the machines are, such as Frankfurt, in up to 80 characters.",
                field="region",
            ) from None


def _price(row: ReportedStock, gpu: GpuType, region: Region, currency: str | None) -> Money | None:
    amount = row.price_per_gpu_hour
    if amount is None and not currency:
        return None
    stored = Stock.objects.filter(gpu=gpu, region=region.pk, market=row.market).first() or Stock()
    if amount is not None:
        return Money(round(amount, 4), currency or stored.currency)
    if stored.price and stored.currency != currency:
        raise Refused(
            f"The price is {stored.price}. To change to {currency}, give a new price.", field="currency"
        )
    return None
