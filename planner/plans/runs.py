"""The counts of one GPU type that can do a job, and how long each of them needs the GPUs."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import ceil
from typing import NamedTuple

from inventory.common.limits import MAX_MONTHS
from inventory.common.terms import Length
from planner.sizing.options import Sizing, SizingOption

MOST_DAYS = ceil(MAX_MONTHS * 365.25 / 12)
# Up to this many machines every count is tried. Beyond it, the step doubles with each doubling of the count.
EVERY_COUNT_MACHINES = 512


class Run(NamedTuple):
    gpus: int
    length: Length  # the slow end of training in whole days, or the months of serving
    days: tuple[float, float] | None


class Runs:
    """`option` is the job as sized on the type. With `count`, no more GPUs than hold that many are tried."""

    def __init__(
        self, sizing: Sizing, option: SizingOption, *, months: int, count: int | None = None
    ) -> None:
        self.sizing, self.gpu, self.fewest = sizing, option.supply.gpu, option.fewest
        self.months, self.count = months, count
        self.on = cache(self._on)

    def _on(self, count: int) -> Run | None:
        sizing = self.sizing
        if self.fewest is None or count < self.fewest:
            return None
        if not sizing.job.trains:
            fits = count == self.fewest or not sizing.estimator or sizing.estimator.at(self.gpu, count).fits
            return Run(count, Length(months=self.months), None) if fits else None
        if not (sizing.trains_on(self.gpu, count) and (effort := sizing.effort(self.gpu, count))):
            return None
        days = effort.days(count)
        return Run(count, Length(days=max(1, ceil(days[1]))), days) if days[1] <= MOST_DAYS else None

    def in_one_vm(self) -> list[Run]:
        sizes = [size for size in self.gpu.vm_sizes() if size >= (self.count or 1)]
        return list(self._fitting(sizes[:1] if self.count else sizes))

    def in_whole_machines(self, *, slices: set[int], peaks: set[int]) -> list[Run]:
        """By rising count, for blocks that have these smallest slices and at most these GPUs free."""
        if self.count:
            return list(self._fitting([self.gpu.whole_machines(self.count)]))
        if self.fewest is None or not peaks:
            return []
        machine, least, most = self.gpu.per_machine, self.gpu.whole_machines(self.fewest), max(peaks)
        if self.sizing.job.trains:
            edges = {count - count % machine for count in slices | peaks | {least}}
            return list(self._fitting(sorted(edges.union(self._counts(least, most)))))
        # More GPUs than serve the load only cost more, unless a block sells no fewer.
        firsts = (self._fitting(range(max(least, each), most + 1, machine)) for each in slices)
        return sorted({run for fitting in firsts if (run := next(fitting, None))}, key=lambda run: run.gpus)

    def _counts(self, least: int, most: int) -> Iterator[int]:
        machines = least // self.gpu.per_machine
        while (count := machines * self.gpu.per_machine) <= most:
            yield count
            step = 1 << (machines // EVERY_COUNT_MACHINES).bit_length()
            machines += step - machines % step

    def _fitting(self, counts: Iterable[int]) -> Iterator[Run]:
        return filter(None, map(self.on, counts))
