"""What fits, as sales sees it: unlisted blocks count, and a request's own holds count as free."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db.models import Exists, OuterRef, QuerySet

from inventory.block_index import BlockIndex
from inventory.common.long_work import giving_way
from inventory.common.terms import Term
from inventory.holds import held_with
from inventory.models import Allocation
from inventory.room import timeline_without
from inventory.snapshot import current_snapshot
from planner.fit import Choice, FitResult, find_fit, lines_of
from planner.fit.bulk import best_fit
from planner.models.requests import Request


def has_gpus() -> Exists:
    """A filter for requests that have a live hold or reservation."""
    return Exists(Allocation.objects.live().filter(quotes__request=OuterRef("pk")))


def fit_for_offer(request: Request, *, hold: Allocation | None) -> FitResult:
    snapshot = current_snapshot()
    own = [hold, *held_with(hold)] if hold and hold.is_live_hold else []
    if request.follows and (refusal := request.follows.first_refusal):
        own.append(refusal)
    if own:
        freed = {block.pk: timeline_without(block, own) for block in {each.block for each in own}}
        snapshot = replace(snapshot, timelines=snapshot.timelines | freed)
    return find_fit(request.need, snapshot=snapshot, unlisted_too=True)


@dataclass(frozen=True)
class Prospect:
    request: Request
    option: Choice
    # Older requests whose GPUs this one would need too.
    rivals: list[Request]


def fitting_now() -> Iterator[Prospect]:
    """Open requests that have no GPUs yet and could have them now, oldest first.

    Each gets its best option among the GPUs that older requests leave. If they leave none, it has rivals.
    """
    snapshot = current_snapshot()
    everything, remaining = BlockIndex(snapshot), BlockIndex(snapshot)
    served: defaultdict[int, list[tuple[Request, Term]]] = defaultdict(list)
    for request in giving_way(_without_gpus().iterator(chunk_size=500)):
        need = request.need
        if not (best := best_fit(need, everything)):
            continue
        if option := best if _is_free(best, remaining) else best_fit(need, remaining):
            for line in lines_of(option):
                remaining.take(line.block, line.count, line.term)
            served[option.block.pk].append((request, option.term))
            yield Prospect(request, option, [])
        else:
            rivals = [older for older, term in served[best.block.pk] if term.overlap(best.term)]
            yield Prospect(request, best, rivals)


def _is_free(choice: Choice, index: BlockIndex) -> bool:
    """A fit lies in one block, and its lines end together."""
    timeline, count = index.timelines[choice.block.pk], 0
    for line in lines_of(choice):
        count += line.count
        if timeline.free_during(line.term) < count:
            return False
    return True


def _without_gpus() -> QuerySet[Request]:
    waiting = Request.objects.filter(~has_gpus(), status__in=Request.OPEN).defer(
        "sizing", "chosen_option", "chosen_combination", "notes"
    )
    return waiting.prefetch_related("gpu", "region", "backup_gpu", "owner").order_by("created_at", "pk")


def prospect_option(request: Request, key: str) -> Choice | None:
    """The option with this key, if `fitting_now` gives it to the request. `fit_for_offer` may not list it."""
    own = next((each.option for each in fitting_now() if each.request == request), None) if key else None
    return own if own and own.matches_key(key) else None
