from argparse import ArgumentParser
from typing import Any

from inventory.common.commands import PlainCommand
from inventory.common.forms import require_valid
from inventory.snapshot import Snapshot
from planner.fit import Choice, Combination, FitResult, Option, find_fit, lines_of
from planner.fit.longer_terms import cheaper_longer_term
from planner.fit.ramp_form import RampNeedForm
from planner.fit.wording import backup_working, caution_for, title_of


class Command(PlainCommand):
    help = "Say whether one block can meet a need, and list the nearest options and combinations."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--gpu", required=True, metavar="NAME")
        parser.add_argument("--count", required=True, metavar="N")
        parser.add_argument("--start", required=True, metavar="DATE", help="such as 2027-03-01")
        parser.add_argument("--months", metavar="N")
        parser.add_argument("--weeks", metavar="N", help="in place of --months")
        parser.add_argument("--end", metavar="DATE", help="the first day without the GPUs, in place of both")
        parser.add_argument("--region", metavar="R", help="a name or slug, or eu; any if left out")
        parser.add_argument("--backup-gpu", metavar="NAME")
        parser.add_argument("--backup-count", metavar="N", help="overrides the equivalent count")
        parser.add_argument("--latest-start", metavar="DATE", help="an option that starts by then still fits")
        parser.add_argument("--min-count", metavar="N", help="an option with this many GPUs still fits")
        parser.add_argument("--first-count", metavar="N", help="asks for a ramp that starts with this many")
        parser.add_argument("--full-from", metavar="DATE", help="the day from which the ramp has --count")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        form = require_valid(RampNeedForm(options))
        need = form.need()
        result = find_fit(need, snapshot=form.snapshot)
        if options["json"]:
            self.print_json(result.as_json())
            return
        paragraphs = [
            f"{result.verdict.capitalize()}: {result.reason}",
            *(_describe(n, choice, result, form.snapshot) for n, choice in enumerate(result.choices, 1)),
            backup_working(need),
        ]
        self.stdout.write("\n\n".join(filter(None, paragraphs)))


def _describe(number: int, choice: Choice, result: FitResult, snapshot: Snapshot) -> str:
    rows = [
        title_of(choice, result.need),
        *(row for line in lines_of(choice) for row in _describe_line(line)),
    ]
    if isinstance(choice, Combination) and choice.total:
        rows.append(f"Together {choice.total}")
    if isinstance(choice, Option) and (longer := cheaper_longer_term(choice, snapshot=snapshot)):
        rows.append(str(longer))
    return f"{number}. " + "\n   ".join(filter(None, [*rows, caution_for(choice, result)]))


def _describe_line(option: Option) -> list[str]:
    block = option.block
    where = ", ".join(filter(None, [f"block {block}", block.region.name, block.network]))
    price = f"{option.price} per GPU-hour, {option.total} in total" if option.price else "Price on request"
    return [f"{option.count:,} × {option.gpu}, {where}", str(option.term), price]
