"""What `import_capacity` and `import_reservations` share."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from inventory.common.commands import PlainCommand, read_file
from inventory.files.dates import DateOrder
from inventory.files.headings import CAPACITY, RESERVATIONS, FileLayout
from inventory.files.imports import import_files
from inventory.files.readings import CHOICES, EFFECTS, Reading
from inventory.files.report import BadFile, ImportReport
from inventory.files.sheets import MAX_FILE_BYTES, T
from inventory.files.sources import Source

ACTOR = "import command"
LISTED_RECORDS = 50


class ImportCommand(PlainCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a CSV, TSV or xlsx file, or - for standard input")
        parser.add_argument(
            "--dry-run", action="store_true", help="show what would change, and change nothing"
        )
        parser.add_argument("--json", action="store_true", help="print the whole report as JSON")
        parser.add_argument(
            "--date-order", type=DateOrder, choices=list(DateOrder), help="how to read 01/03/2027"
        )
        parser.add_argument("--encoding", help="the encoding of a text file, if it is detected wrongly")
        for reading, effect in EFFECTS.items():
            parser.add_argument(
                f"--{reading}",
                dest=reading.name.lower(),
                action="append",
                default=[],
                choices=[CAPACITY.name, RESERVATIONS.name],
                help=f"{effect} in these tables; give it twice for both",
            )

    def run(self, paths: list[tuple[str, FileLayout]], options: dict[str, Any]) -> None:
        readings = [
            reading.of(layout)
            for reading in Reading
            for layout in (CAPACITY, RESERVATIONS)
            if layout.name in options[reading.name.lower()]
        ]
        try:
            report = import_files(
                [_read(path, layout) for path, layout in paths],
                actor=ACTOR,
                dry_run=options["dry_run"],
                date_order=options["date_order"],
                encoding=options["encoding"],
                readings=readings,
                progress=_progress_bar,
            )
        except BadFile as refusal:
            if options["json"]:
                found = refusal.report.as_json()
                names = ("problems", "cautions", "other_readings")
                self.print_json({"imported": False} | {name: found[name] for name in names})
            for problem in refusal.report.problems:
                self.stderr.write(str(problem))
            for line in _caution_lines(refusal.report, imported=False):
                self.stderr.write(line, self.style.WARNING)
            if refusal.report.needs_date_order:
                self.stderr.write(
                    "Give the date order: add --date-order day-first or --date-order month-first."
                )
            raise
        if options["json"]:
            self.print_json({"imported": not options["dry_run"], **report.as_json()})
            return
        self.stdout.write("\n".join(_report_lines(report)))
        for line in _caution_lines(report, imported=not options["dry_run"]):
            self.stdout.write(line, self.style.WARNING)
        if options["dry_run"]:
            self.stdout.write("This was a dry run: nothing was changed.")


def _read(path: str, layout: FileLayout) -> Source:
    if path == "-":
        return Source("standard input", sys.stdin.buffer.read(MAX_FILE_BYTES + 1), layout)
    return Source(Path(path).name, read_file(Path(path), limit_bytes=MAX_FILE_BYTES), layout)


def _progress_bar(items: Iterable[T], label: str) -> Iterable[T]:
    # With disable=None, tqdm draws only where standard error is a terminal.
    return tqdm(items, desc=label, unit=" rows", disable=None, leave=False)


def _report_lines(report: ImportReport) -> Iterable[str]:
    for name, changes in report.changes.items():
        yield f"{name.capitalize()}: {changes}."
        for sign, records in (("+", changes.added), ("~", changes.changed)):
            yield from (f"  {sign} {key}: {text}" for key, text in list(records.items())[:LISTED_RECORDS])
            if len(records) > LISTED_RECORDS:
                yield f"  {sign} and {len(records) - LISTED_RECORDS:,} more; --json lists all"
    yield from (f"New region: {name}" for name in report.regions_created)
    yield from (f"GPU spelling: “{spelling}” is {name}" for spelling, name in report.gpu_spellings.items())
    yield from report.notes


def _caution_lines(report: ImportReport, *, imported: bool) -> Iterable[str]:
    for caution in report.cautions:
        yield f"\nCheck: {caution}"
        if choice := report.other_readings.get(caution):
            _, effect = CHOICES[choice]
            yield f"  To {effect}, run this again with {choice}."
            if imported and Reading.INCLUSIVE_ENDS not in choice:
                yield "  No import removes a record, so delete or release these in the admin."
