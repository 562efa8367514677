"""The desk's Revenue page: five reports, each with a picture and a CSV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponseBase

from config.reports.money.idle import idle_gpus
from config.reports.money.ledger import NO_PRICE, Ledger
from config.reports.money.pictures import sections
from config.reports.money.pipeline import pipeline
from config.reports.money.reservations import booked_revenue, realised_prices, up_for_renewal
from inventory.common.admin import desk_page
from inventory.common.exports import csv_response
from inventory.common.terms import Term, add_months, today
from inventory.usage import coming_months

PERIODS = {"next": "Next 12 months", "past": "Past 12 months", "all": "All time"}
DIMENSIONS = {"month": "Month", "gpu": "GPU", "region": "Region", "owner": "Owner", "block": "Block"}


@dataclass(frozen=True)
class MoneyReport:
    tab: str
    ledger: Callable[[Term], Ledger]
    counts: str
    amounts: tuple[str, ...]
    periods: tuple[str, ...]
    dimensions: tuple[str, ...] = ("gpu", "region", "owner", "month")
    # Whether it compares two prices per GPU-hour, and does not add two amounts.
    hourly: bool = False
    from_today: bool = False


REPORTS = {
    "booked": MoneyReport(
        "Booked",
        booked_revenue,
        "reservation",
        ("Revenue",),
        (*PERIODS,),
        ("month", "gpu", "region", "owner"),
    ),
    "pipeline": MoneyReport(
        "Pipeline", lambda _: pipeline(), "request", ("Quoted", "Not yet quoted"), ("all",)
    ),
    "prices": MoneyReport(
        "Prices", realised_prices, "reservation", ("Realised", "At list price"), (*PERIODS,), hourly=True
    ),
    "renewals": MoneyReport(
        "Renewals", up_for_renewal, "reservation", ("In talks", "Not yet asked"), ("next", "all")
    ),
    "idle": MoneyReport(
        "Idle",
        idle_gpus,
        "block",
        ("Worth",),
        ("next", "past"),
        ("gpu", "region", "block", "month"),
        from_today=True,
    ),
}


@permission_required(
    ["planner.view_request", "inventory.view_allocation", "inventory.view_block"], raise_exception=True
)
def revenue(request: HttpRequest) -> HttpResponseBase:
    def chosen(parameter: str, choices: tuple[str, ...]) -> str:
        return request.GET[parameter] if request.GET.get(parameter) in choices else choices[0]

    name = chosen("report", (*REPORTS,))
    report = REPORTS[name]
    period, by = chosen("period", report.periods), chosen("by", report.dimensions)
    window = _window(period, from_today=report.from_today)
    ledger = report.ledger(window)
    if "csv" in request.GET:
        return csv_response(f"revenue-{name}", _csv_rows(report, ledger))
    return desk_page(
        request,
        f"config/reports/money/{name}.html",
        title="Revenue",
        reports=REPORTS,
        name=name,
        report=report,
        periods={each: PERIODS[each] for each in report.periods},
        period=period,
        window=None if period == "all" else window,
        dimensions={each: DIMENSIONS[each] for each in report.dimensions},
        by=by,
        by_label=DIMENSIONS[by],
        sections=sections(ledger, by=by, hourly=report.hourly),
    )


def _window(period: str, *, from_today: bool) -> Term:
    """In calendar months. The present one is the first of the next twelve."""
    this_month, coming = today().replace(day=1), coming_months(12)
    return {
        "next": coming if from_today else Term(this_month, coming.end),
        "past": Term(add_months(this_month, -12), this_month),
        "all": Term(date.min, date.max),
    }[period]


def _csv_rows(report: MoneyReport, ledger: Ledger) -> Iterator[list[object]]:
    """A row for each month, GPU, region and owner. One that has no price has no currency and no amounts."""
    last = "block" if "block" in report.dimensions else "owner"
    amounts = [label.lower().replace(" ", "_") for label in report.amounts]
    if report.hourly:
        amounts += ["realised_per_gpu_hour", "list_per_gpu_hour"]
    yield ["month", "gpu", "region", last, f"{report.counts}s", "gpu_hours", "currency", *amounts]
    for currency in ledger.currencies:
        for group, sums in sorted(ledger.by_currency[currency].items()):
            figures = [*sums.amounts, *sums.per_gpu_hour][: len(amounts)]
            yield [
                *(f"{group.month:%Y-%m}", group.gpu, group.region, getattr(group, last)),
                *(len(sums.records), sums.gpu_hours, currency),
                *(None if currency == NO_PRICE else money.amount for money in figures),
            ]
