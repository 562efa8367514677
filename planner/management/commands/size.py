import argparse
from textwrap import fill
from typing import Any

from inventory.common.commands import PlainCommand
from inventory.common.errors import Refused
from inventory.common.forms import require_valid
from planner.sizing import figures, first_cut, working
from planner.sizing.answer import SizingResult
from planner.sizing.counts import describe_route
from planner.sizing.frontier import cost_curves, headline_speeds
from planner.sizing.job import CHOICES
from planner.sizing.model import Model
from planner.sizing.options import SizingOption
from planner.sizing.presets import PRESETS
from planner.sizing.report import report, shown_options
from planner.sizing.serving_text import describe_lengths, format_token_cost
from planner.sizing.sources import find_model_or_file
from planner.sizing.vllm import serve_command
from planner.sizing_tool.forms import SizingForm
from planner.sizing_tool.hub import operators_hub

OPTIONS = {name: field for name, field in SizingForm.base_fields.items() if name not in ("model", "config")}
WIDTH = 110


class Command(PlainCommand):
    help = "Work out how many GPUs a model needs."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.epilog = f"Presets: {', '.join(preset.name for preset in PRESETS)}."
        parser.add_argument("model", help="a parameter count, a preset, a hub name or URL, or a config.json")
        for name, field in OPTIONS.items():
            flag, label = f"--{name.replace('_', '-')}", str(field.label)
            if getattr(field.widget, "input_type", "") == "checkbox":
                parser.add_argument(flag, action="store_true", help=label)
            else:
                parser.add_argument(flag, metavar="|".join(CHOICES.get(name, ())) or None, help=label)
        parser.add_argument("--json", action="store_true", help="print the answer as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        form = require_valid(SizingForm({name: options[name] for name in OPTIONS}))
        model = find_model_or_file(options["model"], hub=operators_hub())
        try:
            self.print_answer(form, model, options)
        except Refused as refusal:
            raise Refused(f"{refusal.field}: {refusal}" if refusal.field else str(refusal)) from None

    def print_answer(self, form: SizingForm, model: Model, options: dict[str, Any]) -> None:
        answer = form.answer(model)
        if options["json"]:
            self.print_json(report(answer))
        else:
            self.stdout.write("\n\n".join(filter(None, _paragraphs(answer))))


def _paragraphs(answer: SizingResult) -> list[str]:
    model, job, focus = answer.question.model, answer.question.job, answer.focus
    lines = [
        *figures.key_figures(answer.sizing, focus),
        *figures.layout_lines(answer.sizing, focus),
        *figures.cost_lines(focus),
        *working.storage_lines(model, job),
    ]
    if tier := answer.tier:
        lines.append(("Tier", f"{tier.name}. {tier.approach} {tier.storage} {tier.failure}"))
    shown = shown_options(answer)
    compared = answer.versus and _labelled(figures.comparison_lines(answer.sizing, answer.versus))
    steps = [*working.working(answer), ("First-cut caveat", first_cut.limitations(job))]
    return [
        fill(f"{figures.verdict(answer)} {answer.reason}", WIDTH),
        _labelled(lines),
        _table(
            [("GPU", "First-cut estimate", "Detailed estimate"), *(_row(answer, option) for option in shown)]
        ),
        f"Compared with {figures.describe_set_up(answer.versus)}\n{compared}" if answer.versus else "",
        _token_costs(answer),
        _serve_command(answer),
        f"How we got this\n{_labelled(steps)}",
        _labelled([(option.name, option.first_cut.warning) for option in shown if option.first_cut.warning]),
        _labelled([("Note", note) for note in (*model.notes, *answer.cautions)]),
    ]


def _token_costs(answer: SizingResult) -> str:
    curves = cost_curves(answer.sizing, [option.supply for option in shown_options(answer)])
    if not curves:
        return ""
    speeds = headline_speeds(curves)
    rows = [("Tokens per second for each user", *map(str, speeds))]
    for curve in curves:
        costs = (
            format_token_cost(curve.points[each].cost) if each in curve.points else "-" for each in speeds
        )
        rows.append((f"{curve.gpu}, {figures.MARKETS[curve.market].lower()}", *costs))
    return f"Cost per million output tokens, with {describe_lengths(answer.sizing)}\n{_table(rows)}"


def _serve_command(answer: SizingResult) -> str:
    command = serve_command(answer.sizing, answer.focus)
    return "\n".join(("Start it with vLLM", command.lines, *command.notes)) if command else ""


def _row(answer: SizingResult, option: SizingOption) -> tuple[str, str, str]:
    cut = option.first_cut
    rough = f"{cut.count:,} ({cut.memory_gb:,} GB): {figures.first_cut_layout(answer.sizing, option)}"
    if option.detailed is None:
        return option.name, rough, "-"
    detailed = f"{option.count:,}: {describe_route(option.supply.gpu, option.count)}"
    if not option.fits:
        detailed = "does not fit" if option.fewest is None else f"{option.count:,}: does not fit"
    return option.name, rough, detailed


def _table(rows: list[tuple[str, ...]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _labelled(lines: list[figures.LabelledValue]) -> str:
    indent = max((len(label) for label, _ in lines), default=0) + 4
    return "\n".join(
        fill(value, WIDTH, initial_indent=f"  {label}".ljust(indent), subsequent_indent=" " * indent)
        for label, value in lines
    )
