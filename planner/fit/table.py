"""The Current capacity table on the planner page."""

from collections import Counter
from datetime import date
from itertools import chain, islice

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.dateformat import format as format_date
from django.utils.html import escape
from django.utils.http import urlencode
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from inventory.common.language import number
from inventory.common.money import Money
from inventory.common.terms import DAY, Length, today
from inventory.models import PriceTier
from inventory.needs import Need, Place
from inventory.openings import SHORTEST_TERM, Opening, openings_by_block
from inventory.snapshot import Snapshot, cached_on_snapshot
from planner.fit.forms import CapacityFilterForm

FIRST_ROWS = 30
# Every row repeats them. The sizing page makes no longer link.
MAX_KEPT_CHARACTERS = 6_000


def capacity_table(filters: dict[str, str], *, sizing: str, snapshot: Snapshot) -> str:
    """Render the table for the filters that `table_filters` gives. Its links keep them, and the sizing."""
    table = _render(snapshot, today(), get_language(), **filters)
    kept = urlencode(filters | ({"sizing": sizing} if sizing else {}))
    if not 0 < len(kept) <= MAX_KEPT_CHARACTERS:
        return table
    # Added afterwards, so that every visitor's sizing does not put a table of its own in the cache.
    return SafeString(table.replace('#answer"', f'&amp;{escape(kept)}#answer"'))


@cached_on_snapshot
def _render(snapshot: Snapshot, since: date, language: str | None, **filters: str) -> str:
    blocks = openings_by_block(snapshot, since)
    matching = [kept for openings in blocks if (kept := _matching(openings, filters))]
    matching.sort(key=lambda openings: openings[0].order)
    on_offer = {openings[0].block.gpu.name for openings in blocks}
    gpus = [name for name in snapshot.gpus if name in on_offer or name == filters.get("show_gpu")]
    context = {
        "has_capacity": bool(blocks),
        "filters": CapacityFilterForm(filters, snapshot=snapshot, gpus=gpus),
        "rows": [
            _row(opening, since) | {"is_later": opening is not openings[0]}
            for openings in (matching if "show_all" in filters else _first_rows(matching))
            for opening in openings
        ],
        "matching": sum(map(len, matching)),
        "book_page": settings.BOOK_PAGE,
    }
    return render_to_string("planner/plan/table.html", context)


def _matching(openings: list[Opening], filters: dict[str, str]) -> list[Opening]:
    """Return those of one block's openings that pass the filters."""
    block, region, least = openings[0].block, filters.get("show_region"), int(filters.get("show_count", 0))
    in_region = block.region.in_eu if region == "eu" else region in (None, block.region.slug)
    if not in_region or filters.get("show_gpu") not in (None, block.gpu.name):
        return []
    return [opening for opening in openings if opening.count >= least]


def _first_rows(blocks: list[list[Opening]]) -> list[list[Opening]]:
    """Keep `FIRST_ROWS` openings, taking every block's first before any block's second."""
    rounds = (
        sorted((own[index].start, own[index].block.pk) for own in blocks if index < len(own))
        for index in range(FIRST_ROWS)
    )
    kept = Counter(pk for _start, pk in islice(chain.from_iterable(rounds), FIRST_ROWS))
    return [own[: kept[own[0].block.pk]] for own in blocks]


def _row(opening: Opening, since: date) -> dict[str, object]:
    block = opening.block
    month = Length(months=1)
    length = block.min_term or (
        month if month.end_from(opening.start) <= (opening.end or date.max) else SHORTEST_TERM
    )
    need = Need(
        gpu=block.gpu, count=opening.count, start=opening.start, length=length, place=Place(block.region)
    )
    return {
        "block": block,
        "count": number(opening.count),
        "start": _short_date(opening.start) if opening.start > since else _("Today"),
        "last_day": _short_date(opening.end - DAY) if opening.end else "",
        "price": opening.lowest_price,
        "tiers": _tiers(opening.tiers),
        "query": urlencode(need.query()),
    }


def _tiers(tiers: list[PriceTier]) -> list[tuple[str, Money | None]]:
    """Each tier's terms in words, with its price. Empty if there is only one price."""
    first, *longer = tiers
    if not longer:
        return []
    below = _("Under %(length)s") % {"length": Length(longer[0].months)}
    return [
        (below, first.price),
        *((_("From %(length)s") % {"length": Length(months)}, price) for months, price in longer),
    ]


def _short_date(day: date) -> str:
    return format_date(day, _("j M Y"))
