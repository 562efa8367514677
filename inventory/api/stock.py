from datetime import datetime
from decimal import Decimal
from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema

from inventory.api.capacity import WhereForm
from inventory.api.numbers import WholeNumber
from inventory.errors import Invalid, Refused
from inventory.forms import require_valid
from inventory.limits import MAX_LINE_CHARACTERS, MAX_MACHINES, MAX_PRICE
from inventory.models import Market, Region, Stock
from inventory.money import Money
from inventory.snapshot import Snapshot, snapshot
from inventory.stock import StockReport, report_stock, require_possible

router = Router(tags=["Stock"])


class ReportedStock(Schema):
    gpu: str = Field(max_length=MAX_LINE_CHARACTERS, examples=["H100"])
    region: str = Field(max_length=MAX_LINE_CHARACTERS, examples=["frankfurt"])
    market: Market = Market.ON_DEMAND
    free_per_machine: list[WholeNumber] = Field(
        max_length=MAX_MACHINES, description="The free GPUs of each machine. Full machines may be left out."
    )
    price_per_gpu_hour: Decimal | None = Field(None, ge=0, le=MAX_PRICE, description="Kept if left out.")
    currency: str | None = Field(
        None, pattern=r"^[A-Za-z]{3}$", description="Kept if left out; EUR at first."
    )


class StockUpdate(Schema):
    stock: list[ReportedStock] = Field(max_length=1_000)


class StockRow(Schema):
    gpu: str = Field(alias="gpu.name")
    region: str = Field(alias="region.slug")
    market: Market
    free_per_machine: list[int]
    free_at_once: int = Field(description="The most free on one machine; 0 while the figure is not known.")
    is_known: bool = Field(description="False once the report is too old to trust.")
    reported_at: datetime
    price_per_gpu_hour: Decimal | None
    currency: str


class StockList(Schema):
    stock: list[StockRow]


@router.get("stock", response=StockList, summary="List the stock")
def list_stock(request: HttpRequest, gpu: str = "", region: str = "") -> dict[str, Any]:
    """The GPUs that are free for VMs, as last reported."""
    where = require_valid(WhereForm({"gpu": gpu, "region": region})).cleaned_data
    rows = Stock.objects.select_related("gpu", "region").order_by("gpu", "region", "market")
    return {
        "stock": [
            row for row in rows if where["gpu"] in (None, row.gpu) and where["region"].covers(row.region)
        ]
    }


@router.put("stock", response=StockList, summary="Report stock")
def put_stock(request: HttpRequest, body: StockUpdate) -> dict[str, Any]:
    """Create or replace the rows that are named, all or none, and fire the alerts that they satisfy."""
    known, reports, errors = snapshot(), [], {}
    for place, row in enumerate(body.stock):
        try:
            reports.append(_report(row, known))
        except Refused as refusal:
            errors[f"stock.{place}.{refusal.field}"] = [str(refusal)]
    if errors:
        raise Invalid(errors)
    return {"stock": report_stock(reports)}


def _report(row: ReportedStock, known: Snapshot) -> StockReport:
    gpu, region, price = known.gpu(row.gpu), _region(row.region, known), None
    require_possible(gpu, row.free_per_machine)
    if row.price_per_gpu_hour is not None:
        stored = Stock.objects.filter(gpu=gpu, region=region, market=row.market)
        currency = row.currency or (stored.first() or Stock()).currency
        price = Money(round(row.price_per_gpu_hour, 4), currency.upper())
    return StockReport(
        gpu=gpu, region=region, market=row.market, free_per_machine=row.free_per_machine, price=price
    )


def _region(name: str, known: Snapshot) -> Region:
    """A report makes no region, or a slip of the pen would put stock where no alert looks for it."""
    try:
        return known.region(name)
    except Refused as refusal:
        raise Refused(f"{refusal} Add it under Regions in the sales desk first.", field="region") from None
