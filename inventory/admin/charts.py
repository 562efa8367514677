"""The timeline and the utilisation of blocks, each as a chart and as CSV."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from inventory.common.admin import DeskAdmin
from inventory.common.admin_inputs import style_form
from inventory.common.exports import csv_response
from inventory.common.terms import Term
from inventory.models import Allocation, Block, GpuType, Region
from inventory.usage import Usage, coming_months, months_of, usage_of

DEFAULT_MONTHS = 24
RENEWAL_MONTHS = 6
BLOCKS_PER_PAGE = 25
RENEWALS_SHOWN = 50
AXIS_LABELS = 8
# The share of a strip's height, and of its width, from which a box can carry a line of text.
MIN_SHARE_FOR_LABEL = 1 / 8


class ChartFilterForm(forms.Form):
    gpu = forms.ModelChoiceField(GpuType.objects.all(), label="GPU", required=False, empty_label="Every GPU")
    region = forms.ModelChoiceField(Region.objects.all(), required=False, empty_label="Every region")
    months = forms.TypedChoiceField(
        choices=[(months, f"{months} months") for months in (3, 6, 12, 24, 36)], coerce=int, required=False
    )

    def __init__(self, request: HttpRequest, *, months: int) -> None:
        super().__init__({"months": months, **request.GET.dict()})
        self.is_valid()
        self.window = coming_months(self.cleaned_data.get("months") or months)

    def blocks(self) -> QuerySet[Block]:
        chosen = {name: value for name in ("gpu", "region") if (value := self.cleaned_data.get(name))}
        in_window = Block.objects.filter(earliest_start__lt=self.window.end).exclude(
            available_until__lte=self.window.start
        )
        return in_window.filter(**chosen).select_related("gpu", "region").order_by("gpu", "reference")


@dataclass(frozen=True)
class Strip:
    """One block's timeline chart: days from left to right, GPUs from the bottom up, both in percent."""

    usage: Usage

    def background(self) -> dict[str, str] | None:
        term = self.usage.open_term
        return _horizontal_extent(term, self.usage.window) if term else None

    def boxes(self) -> Iterator[dict[str, Any]]:
        size = self.usage.block.count
        for segment in self.usage.segments():
            allocation = segment.allocation
            model = "maintenance" if allocation.is_maintenance else "allocation"
            yield _horizontal_extent(segment.term, self.usage.window) | {
                "y": _percent(1 - (segment.below + allocation.count) / size),
                "height": _percent(allocation.count / size),
                "has_room_for_name": allocation.count >= size * MIN_SHARE_FOR_LABEL
                and segment.term.days >= self.usage.window.days * MIN_SHARE_FOR_LABEL,
                "allocation": allocation,
                "url": reverse(f"admin:inventory_{model}_change", args=[allocation.pk]),
            }


def axis(window: Term) -> list[dict[str, Any]]:
    """A mark at the start of every few months, but none so near the end that its label would be cut."""
    months = months_of(window)
    step = -(-len(months) // AXIS_LABELS)
    marked = [month for month in months[1::step] if (window.end - month.start).days > window.days / 12]
    return [_horizontal_extent(month, window) | {"day": month.start} for month in marked]


def _horizontal_extent(term: Term, window: Term) -> dict[str, str]:
    return {
        "x": _percent((term.start - window.start).days / window.days),
        "width": _percent(term.days / window.days),
    }


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def timeline_page(desk: DeskAdmin, request: HttpRequest) -> HttpResponseBase:
    scope = ChartFilterForm(request, months=DEFAULT_MONTHS)
    ending = Allocation.objects.ending_within(months=RENEWAL_MONTHS).filter(
        block__in=scope.blocks(), ended_early=False
    )
    ending = ending.select_related("block__gpu")
    if request.GET.get("csv") == "ends":
        return csv_response("reservation-ends", _end_rows(ending))
    if request.GET.get("csv"):
        return csv_response("timeline", _month_rows(usage_of(scope.blocks(), scope.window)))
    page = Paginator(scope.blocks(), BLOCKS_PER_PAGE).get_page(request.GET.get("page"))
    return desk.page(
        request,
        "inventory/admin/timeline.html",
        title="Timeline",
        scope=style_form(scope),
        page=page,
        strips=[Strip(usage) for usage in usage_of(list(page), scope.window)],
        axis=axis(scope.window),
        ending=Paginator(ending, RENEWALS_SHOWN).page(1),
        renewal_months=RENEWAL_MONTHS,
    )


def utilisation_page(desk: DeskAdmin, request: HttpRequest) -> HttpResponseBase:
    scope = ChartFilterForm(request, months=12)
    if request.GET.get("csv"):
        return csv_response("utilisation", _utilisation_rows(usage_of(scope.blocks(), scope.window)))
    page = Paginator(scope.blocks(), BLOCKS_PER_PAGE).get_page(request.GET.get("page"))
    usages = usage_of(list(page), scope.window)
    return desk.page(
        request,
        "inventory/admin/utilisation.html",
        title="Utilisation",
        scope=style_form(scope),
        page=page,
        usages=usages,
    )


def _block_columns(block: Block) -> list[object]:
    return [block.reference, block.gpu.name, block.region.name, block.count]


def _month_rows(usages: Iterable[Usage]) -> Iterator[list[object]]:
    yield ["block", "gpu", "region", "count", "month", "reserved", "held", "free"]
    for usage in usages:
        for month in usage.months():
            yield [
                *_block_columns(usage.block),
                f"{month.start:%Y-%m}",
                month.reserved,
                month.held,
                month.free,
            ]


def _utilisation_rows(usages: Iterable[Usage]) -> Iterator[list[object]]:
    yield [
        "block",
        "gpu",
        "region",
        "count",
        "gpu_days",
        "reserved_gpu_days",
        "held_gpu_days",
        "reserved_percent",
    ]
    for usage in usages:
        days = [usage.gpu_days, usage.reserved_gpu_days, usage.held_gpu_days]
        yield [*_block_columns(usage.block), *days, f"{usage.reserved_percent:.1f}"]


def _end_rows(reservations: Iterable[Allocation]) -> Iterator[list[object]]:
    yield ["reference", "block", "count", "start", "end", "customer"]
    for each in reservations:
        yield [each.reference, each.block.reference, each.count, each.start, each.end, each.customer]
