"""Find the best split: all the GPUs for the whole term, over the fewest blocks."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from inventory.models import Block
from inventory.needs import Need
from planner.fit.blocks import BlockNeed
from planner.fit.combinations import Combination, Kind, free_machines
from planner.models.lines import MAX_LINES

ON_REQUEST = Decimal(10**12)  # sorts after any price


class Contribution(NamedTuple):
    """What one block can give to a split: from `fewest` to `most` machines."""

    block: Block
    fewest: int
    most: int
    price: Decimal


def best_split(need: Need, block_needs: list[BlockNeed]) -> Combination | None:
    """Of the splits over the fewest blocks, prefer one that lies in one region, and then a cheap one."""
    size, term = need.gpu.per_machine, need.term
    machines, months = need.count_of(need.gpu) // size, term.whole_months
    by_currency = defaultdict(list)
    for each in block_needs:
        block, fewest, most = each.summary.block, each.summary.smallest_slice, free_machines(each, term)
        if fewest <= most:
            price = block.price_for_months(months)
            share = Contribution(block, fewest // size, most // size, price.amount if price else ON_REQUEST)
            by_currency[block.currency].append(share)
    found = [
        (len(chosen), len({share.block.region_id for share in chosen}) > 1, chosen, shares)
        for shares in _with_each_region(list(by_currency.values()))
        if (chosen := _fewest_shares(shares, machines))
    ]
    best = min((each[:2] for each in found), default=None)
    if best is None or best[0] == 1:
        return None
    splits = []
    for blocks, regions, chosen, shares in found:
        # A swap must not take a split out of its one region. That region is also searched alone.
        if (blocks, regions) == best and (regions or len({each.block.region_id for each in shares}) == 1):
            filled = _fill(_cheaper(chosen, shares, machines), machines)
            splits.append(Combination.of(Kind.SPLIT, [(s.block, count * size, term) for s, count in filled]))
    return min(splits, key=lambda split: split.price_order)


def _with_each_region(groups: list[list[Contribution]]) -> Iterator[list[Contribution]]:
    for shares in groups:
        by_region = defaultdict(list)
        for share in shares:
            by_region[share.block.region_id].append(share)
        yield from by_region.values()
        if len(by_region) > 1:
            yield shares


def _fewest_shares(shares: list[Contribution], machines: int) -> list[Contribution]:
    """The largest blocks are the fewest, unless their smallest slices add up to too many machines."""
    shares = sorted(shares, key=lambda share: (-share.most, share.fewest, share.price))
    for count, total in enumerate(accumulate(share.most for share in shares[:MAX_LINES]), start=1):
        if total >= machines:
            return shares[:count] if _add_up(shares[:count], machines) else _exact_shares(shares, machines)
    return []


def _add_up(shares: list[Contribution], machines: int) -> bool:
    return sum(share.fewest for share in shares) <= machines <= sum(share.most for share in shares)


def _exact_shares(shares: list[Contribution], machines: int) -> list[Contribution]:
    """Solve the subset sum that smallest slices pose, for one more block at a time.

    Bit `n` of `totals[k][i]` is set if exactly `k` of the first `i` blocks can give `n` machines together.
    """
    up_to_wanted = (2 << machines) - 1
    totals = [[1] * (len(shares) + 1)]
    while not totals[-1][-1] >> machines:
        if len(totals) > MAX_LINES or not totals[-1][-1]:
            return []
        row = [0]
        for share, without in zip(shares, totals[-1], strict=False):
            reached = row[-1] | _plus(without, share) & up_to_wanted
            row.append(row[-1] if reached == row[-1] else reached)  # equal numbers share their memory
        totals.append(row)
    chosen, left = [], machines
    for blocks in range(len(totals) - 1, 0, -1):
        index = next(index for index, reached in enumerate(totals[blocks]) if reached >> left & 1) - 1
        share, without = shares[index], totals[blocks - 1][index]
        left -= next(n for n in range(share.fewest, share.most + 1) if without >> (left - n) & 1)
        chosen.append(share)
    return chosen


def _plus(totals: int, share: Contribution) -> int:
    """Add each count that the block can give to each of the totals, doubling the counts covered."""
    totals, covered, counts = totals << share.fewest, 1, share.most - share.fewest + 1
    while covered < counts:
        totals |= totals << min(covered, counts - covered)
        covered *= 2
    return totals


def _cheaper(chosen: list[Contribution], shares: list[Contribution], machines: int) -> list[Contribution]:
    """Try each other block once, cheapest first, in place of the dearest block that it can replace."""

    def cost(split: list[Contribution]) -> Decimal:
        return sum((share.price * count for share, count in _fill(split, machines)), Decimal(0))

    def dearest_first(split: list[Contribution]) -> list[Contribution]:
        return sorted(split, key=lambda share: (-share.price, share.most))

    chosen = dearest_first(chosen)
    for new in sorted(shares, key=lambda share: share.price):
        if new.price >= chosen[0].price:
            break
        if any(new is share for share in chosen):
            continue
        over = sum(share.fewest for share in chosen) + new.fewest - machines
        spare = sum(share.most for share in chosen) + new.most - machines
        if old := next((share for share in chosen if over <= share.fewest and share.most <= spare), None):
            swapped = dearest_first([new if share is old else share for share in chosen])
            chosen = min(chosen, swapped, key=cost)
    return chosen


def _fill(shares: list[Contribution], machines: int) -> list[tuple[Contribution, int]]:
    """Give each block its smallest slice, and the rest to the largest first, to keep one cluster large."""
    left, filled = machines - sum(share.fewest for share in shares), []
    for share in sorted(shares, key=lambda share: (-share.most, share.price, share.block.reference)):
        more = min(left, share.most - share.fewest)
        filled.append((share, share.fewest + more))
        left -= more
    return sorted(filled, key=lambda pair: -pair[1])
