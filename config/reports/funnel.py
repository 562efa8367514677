"""How far requests get: to a call, a quote and a reservation."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.utils import timezone

from bookings.models import Call
from planner.models.quotes import Quote
from planner.models.requests import Request


@dataclass(frozen=True)
class FunnelRow:
    """The requests that reached a stage, or were lost for a reason, and their part of all."""

    name: str
    requests: int
    percent: int


def _received_within(days: int) -> QuerySet[Request]:
    return Request.objects.filter(created_at__gte=timezone.now() - timedelta(days=days))


def funnel(*, days: int) -> list[FunnelRow]:
    """Each stage counts the requests that reached it. One can be quoted without a call."""
    counts = {name: requests.count() for name, requests in _stages(days).items()}
    return _shares(counts.items(), of=counts["Request"])


def funnel_by(tag: str, *, days: int) -> list[tuple[str, list[FunnelRow]]]:
    """The funnel of each value of a campaign tag, the largest first. Requests without it are under ""."""
    tagged = Coalesce(KT(f"campaign__{tag}"), Value(""), output_field=TextField())
    counts: dict[str, dict[str, int]] = {}
    for name, requests in _stages(days).items():
        rows: Any = requests.values(value=tagged).annotate(times=Count("pk"))
        counts[name] = dict(rows.order_by("-times", "value").values_list("value", "times"))
    return [
        (value, _shares(((name, own.get(value, 0)) for name, own in counts.items()), of=received))
        for value, received in counts["Request"].items()
    ]


def _stages(days: int) -> dict[str, QuerySet[Request]]:
    """A query for each is a join. Counted in one, they would be a subquery for every request."""
    received = _received_within(days)
    return {
        "Request": received,
        "Call": received.filter(Exists(Call.objects.standing().filter(request=OuterRef("pk")))),
        "Quote": received.filter(Exists(Quote.objects.filter(request=OuterRef("pk")))),
        "Won": received.filter(status=Request.Status.WON),
    }


def lost_reasons(*, days: int) -> list[FunnelRow]:
    """Why requests were lost, the most common reason first."""
    received = _received_within(days)
    lost = received.filter(status=Request.Status.LOST).values_list("lost_reason").annotate(times=Count("pk"))
    return _shares(lost.order_by("-times", "lost_reason"), of=received.count())


def _shares(counts: Iterable[tuple[str, int]], *, of: int) -> list[FunnelRow]:
    return [FunnelRow(name, count, int(100 * count / (of or 1) + 0.5)) for name, count in counts]
