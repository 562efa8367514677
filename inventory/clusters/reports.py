"""From a survey of machines to the rows of `PUT stock`."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from inventory.catalogue import GpuSpec
from inventory.clusters.machines import ClusterMachine, Survey, shorten
from inventory.clusters.sites import Catalogue, Site
from inventory.common.errors import Refused
from inventory.gpu_names import match_gpu, normalise_spelling

# KubeVirt's names start with the chip, as in GH100_H100_SXM5_80GB.
CHIP = re.compile(r"^(g[abhpv]|ad|tu)1\d\d(gl)?_", re.IGNORECASE)


@dataclass(frozen=True)
class ClusterReport:
    """`types` has the catalogue's name for each spelling, and `free` a list for each type that is known."""

    machines: list[ClusterMachine]
    types: dict[str | None, str]
    free: dict[str, list[int]]
    cautions: list[str]

    @property
    def partial(self) -> set[str | None]:
        """The types with a machine that could not be counted, or that only GPUs with no type could be."""
        uncounted = {self.types.get(each.gpu) for each in self.machines if not each.counted}
        has_untyped = any(not each.gpu and (each.free or not each.counted) for each in self.machines)
        return uncounted | (self.free.keys() - self.types.values() if has_untyped else set())


@dataclass(frozen=True, kw_only=True)
class Reporter:
    """`names` maps the cluster's spellings to GPU types, and `default_gpu` stands in where it has none."""

    site: Site
    region: str
    market: str
    names: Mapping[str, str]
    default_gpu: str | None = None

    def prepare(self, survey: Survey, catalogue: Catalogue) -> ClusterReport:
        for name in filter(None, [self.default_gpu, *self.names.values()]):
            match_gpu(name, catalogue.gpus, catalogue.spellings)
        machines = [each if each.gpu else replace(each, gpu=self.default_gpu) for each in survey.machines]
        gpus = {spelling: self._match(spelling, catalogue) for spelling in {each.gpu for each in machines}}
        free: dict[str, list[int]] = {}
        for machine in machines:
            if (gpu := gpus[machine.gpu]) and machine.counted:
                # Full machines are left out. No VM is larger than the catalogue's machine.
                free.setdefault(gpu.name, []).extend(
                    [min(machine.free, gpu.per_machine)] * bool(machine.free)
                )
        unmatched = Counter(each.gpu for each in machines if each.free and not gpus[each.gpu])
        cautions = [*survey.cautions, *(_unmatched(spelling) for spelling in unmatched)]
        if unknown := [each for each in machines if not each.counted]:
            cautions.append(
                f"Not every machine could be counted. {shorten(unknown[0].name)}: {unknown[0].reason}."
            )
        return ClusterReport(
            machines,
            {spelling: gpu.name for spelling, gpu in gpus.items() if gpu},
            {name: sorted(counts, reverse=True) for name, counts in sorted(free.items())},
            cautions,
        )

    def rows(self, report: ClusterReport) -> list[dict[str, Any]]:
        partial = report.partial
        return [
            {"gpu": gpu, "region": self.region, "market": self.market, "free_per_machine": counts}
            | ({"partial": True} if gpu in partial else {})
            for gpu, counts in report.free.items()
        ]

    def send(self, report: ClusterReport, *, source: str) -> ClusterReport:
        """Report the stock, and none of each type whose last machine has gone. Return what was sent.

        The site says which types this source reported before, so the reporter keeps no state of its own.
        """
        answer = self.site.put_stock({"source": source, "stock": self.rows(report)})
        here = {self.region.strip().casefold(), *(row["region"] for row in answer["stock"])}
        gone: dict[str, list[int]] = {
            row["gpu"]: []
            for row in answer.get("left_out", [])
            if not here.isdisjoint([row["region"], row["region_name"].casefold()])
            and row["market"] == self.market
            and row["gpu"] not in report.types.values()
        }
        if gone:
            self.site.put_stock({"source": source, "stock": self.rows(replace(report, free=gone))})
        elif not report.free:
            causes = report.cautions or ["No machine has whole GPUs of a type that the site knows."]
            raise Refused(" ".join(["There is nothing to report.", *causes]))
        return replace(report, free=report.free | gone, cautions=report.cautions + answer.get("notes", []))

    def _match(self, spelling: str | None, catalogue: Catalogue) -> GpuSpec | None:
        if not spelling:
            return None
        own = {normalise_spelling(name): gpu for name, gpu in self.names.items()}
        for name in (own.get(normalise_spelling(spelling), spelling), CHIP.sub("", spelling)):
            try:
                matched = match_gpu(name, catalogue.gpus, catalogue.spellings)
            except Refused:
                continue
            return next(gpu for gpu in catalogue.gpus if gpu.name == matched)
        return None


def _unmatched(spelling: str | None) -> str:
    if not spelling:
        return "Some GPUs have no type, and are not reported. Name it with --gpu."
    name = shorten(spelling, 100)
    return f"“{name}” is not in the catalogue, and is not reported. Name its type with --map '{name}=TYPE'."
