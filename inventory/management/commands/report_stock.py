"""With `--to` this runs without the project's settings, so it imports no model until it needs one."""

import json
import signal
import sys
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.utils.module_loading import import_string

from inventory.clusters.kubernetes.live import LiveCluster
from inventory.clusters.machines import Survey, shorten
from inventory.clusters.options import add_arguments, cluster_for, secret
from inventory.clusters.reports import ClusterReport, Reporter
from inventory.clusters.sites import Catalogue, RemoteSite, Site
from inventory.clusters.watching import Watcher
from inventory.common.commands import PlainCommand
from inventory.common.errors import Refused
from inventory.common.limits import MAX_SOURCE_CHARACTERS


class Command(PlainCommand):
    help = "Count the free GPUs of a Kubernetes or Slurm cluster, and report them as stock."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_arguments(parser)
        # Otherwise files could not follow an option.
        parser.parse_args = parser.parse_intermixed_args  # type: ignore[method-assign]

    def handle(self, *args: Any, **given: Any) -> None:
        self.options = options = Namespace(**given)
        self.shown: object = None
        self.cautioned: list[str] = []
        self.reporter = Reporter(
            site=self._site(),
            region=options.region,
            market=options.market,
            names=dict(options.map),
            default_gpu=options.gpu,
        )
        self.cluster = cluster_for(options)
        if not options.watch:
            self._deliver(self.cluster.survey())
            return
        # As a container's first process, it would ignore a signal that has no handler.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        watcher = Watcher(
            survey=self.cluster.survey, deliver=self._deliver, say=self._say, interval=options.interval
        )
        if isinstance(self.cluster, LiveCluster):
            self.cluster.follow(watcher.changed, interval=options.interval)
        watcher.run()

    @cached_property
    def source(self) -> str:
        named = (
            self.options.source or f"{self.options.scheduler} {self.cluster.name()}"[:MAX_SOURCE_CHARACTERS]
        )
        return named.strip()

    def _site(self) -> Site:
        if not self.options.to:
            return import_string("inventory.api.stock.LocalSite")()
        token = secret("PLANNER_API_TOKEN")
        if not token and not self.options.dry_run:
            raise Refused(
                "Set PLANNER_API_TOKEN. On the site, run: gpu-planner create_token NAME --scope stock:write"
            )
        return RemoteSite(self.options.to, token=token)

    def _deliver(self, survey: Survey) -> None:
        if survey.incomplete and not self.options.dry_run:
            raise Refused(f"Nothing was sent. {survey.incomplete}")
        cautions = [f"This would not be sent. {survey.incomplete}"] if survey.incomplete else []
        try:
            catalogue = self.reporter.site.catalogue()
        except Refused as refusal:
            if not self.options.dry_run:
                raise
            catalogue = Catalogue()
            cautions.append(f"{refusal} Names are matched to the standard GPU types instead.")
        report = self.reporter.prepare(survey, catalogue)
        if not self.options.dry_run:
            report = self.reporter.send(report, source=self.source)
        cautions += report.cautions
        for caution in cautions:
            if caution not in self.cautioned:
                self._say(caution)
        self.cautioned = cautions
        self._show(report)

    def _show(self, report: ClusterReport) -> None:
        """Print the report, unless it repeats the last."""
        shown = (report.free, report.machines if self.options.json or self.options.dry_run else None)
        if shown == self.shown:
            return
        self.shown = shown
        if self.options.json:
            machines = [
                {"name": each.name, "gpu": each.gpu, "free": each.free}
                | ({"detail": each.reason} if each.free else {"reason": each.reason})
                for each in report.machines
            ]
            document = {
                "machines": machines,
                "stock": self.reporter.rows(report),
                "cautions": self.cautioned,
            }
            self.stdout.write(json.dumps(document, indent=None if self.options.watch else 2))
        elif self.options.dry_run:
            self.stdout.write(f"{_table(report)}\n\nWould report {self._summary(report)}. Nothing was sent.")
        else:
            self.stdout.write(f"{self._time()}Reported {self._summary(report)}, as “{self.source}”.")
        self.stdout.flush()

    def _summary(self, report: ClusterReport) -> str:
        types = [
            f"{sum(free):,} × {gpu} free, at most {free[0]} on one machine" if free else f"no {gpu} free"
            for gpu, free in report.free.items()
        ]
        return f"for {self.options.region}: {'; '.join(types)}" if types else "nothing"

    def _say(self, message: str) -> None:
        self.stderr.write(f"{self._time()}{message}")

    def _time(self) -> str:
        return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} " if self.options.watch else ""


def _table(report: ClusterReport) -> str:
    rows = [("Machine", "GPU", "Type", "Free", "Why")] + [
        (
            shorten(each.name),
            shorten(each.gpu or "-"),
            report.types.get(each.gpu, "-"),
            str(each.free) if each.counted else "?",
            shorten(each.reason),
        )
        for each in report.machines
    ]
    name, gpu, sold_as, free, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        f"{row[0]:{name}}  {row[1]:{gpu}}  {row[2]:{sold_as}}  {row[3]:>{free}}  {row[4]}" for row in rows
    )
