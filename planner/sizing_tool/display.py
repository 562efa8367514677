"""The template context of the sizing page: its links, tables and memory bars."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from inventory.common.language import number
from inventory.common.limits import MAX_MONTHS
from inventory.common.terms import Length
from planner.plans import wording
from planner.plans.answer import PlannedSizing
from planner.plans.display import market_lines, plans_context
from planner.plans.plan import Plan
from planner.sizing import figures, first_cut, working
from planner.sizing.advice import fabric_caution
from planner.sizing.answer import SizingResult
from planner.sizing.cost import Lot, Supply
from planner.sizing.counts import sold_count
from planner.sizing.numbers import GB, ceil_div, gb, gib
from planner.sizing.options import SizingOption
from planner.sizing.presets import PRESETS
from planner.sizing.serving_text import describe_lengths, token_cost_lines
from planner.sizing.vllm import serve_command
from planner.sizing_tool.chart import cost_chart
from planner.sizing_tool.page import SizingPageForm
from planner.sizing_tool.supply import gpus_on_sale


@dataclass(frozen=True)
class MemoryBar:
    """Positions are percentages formatted here, since a template would localise the decimal point."""

    segments: list[dict[str, str]]
    capacity: str
    capacity_at: str


def memory_bar(answer: SizingResult, option: SizingOption) -> MemoryBar:
    if option.detailed:
        parts = figures.memory_segments(option.detailed, option.open_requests or answer.question.job.requests)
        capacity, format_size = option.detailed.capacity_bytes, gib
    else:
        parts = [
            figures.MemorySegment(
                "weights", _("First-cut estimate"), ceil_div(answer.sizing.first_cut_bytes, option.count)
            )
        ]
        capacity, format_size = option.supply.gpu.memory_gb * GB, gb
    full_width = max(capacity, sum(part.size_bytes for part in parts))
    segments, start = [], 0
    for part in parts:
        geometry = {"x": f"{start / full_width:.2%}", "width": f"{part.size_bytes / full_width:.2%}"}
        segments.append(
            {"key": part.key, "label": part.label, "amount": format_size(part.size_bytes), **geometry}
        )
        start += part.size_bytes
    return MemoryBar(segments, format_size(capacity), f"{capacity / full_width:.2%}")


def preset_links(form: SizingPageForm) -> list[tuple[str, str]]:
    """A link to each preset that keeps the other settings, except the count chosen for another model."""
    others = form.query(model=None, config=None, count=None)
    return [(preset.name, f"?{urlencode({'model': preset.name})}&{others}".rstrip("&")) for preset in PRESETS]


def result_context(form: SizingPageForm, planned: PlannedSizing) -> dict[str, Any]:
    answer, links = _as_shown(planned), form.links(planned)
    question, focus = answer.question, answer.focus
    plans = plans_context(planned, links) if planned.can_plan else {}
    plan = plans["best"].plan if plans.get("best") else None
    leads_with_plans = bool(plan or plans.get("others"))
    verdict = figures.verdict(answer)
    # A plan has its own word on its block's network.
    said = " ".join((verdict, *((*plans["best"].notes, fabric_caution(focus)) if plan else ())))
    on_sale = gpus_on_sale(form.snapshot, planned.on_sale.stock) | {focus.name}
    rows = [_row(form, planned, option) for option in answer.options]
    costs = token_cost_lines(focus) if planned.can_plan else figures.cost_lines(focus, bookable_only=True)
    return {
        "answer": answer,
        "plans": plans,
        "leads_with_plans": leads_with_plans,
        "verdict": verdict,
        "availability": figures.availability(focus),
        "key_figures": figures.key_figures(answer.sizing, focus, with_months=not leads_with_plans),
        "layout": figures.layout_lines(answer.sizing, focus),
        "bar": memory_bar(answer, focus),
        "notes": [note for note in (*question.model.notes, *answer.cautions) if note not in said],
        "working": [*working.working(answer), *plans.get("working", ())],
        "first_cut_formula": first_cut.formula(question.model, question.job),
        "first_cut_limitations": first_cut.limitations(question.job),
        "costs": [*market_lines(plan, planned), *costs] if plan else costs,
        "lengths": focus.speed and describe_lengths(answer.sizing),
        "chart": cost_chart(answer),
        "command": serve_command(answer.sizing, focus),
        "storage": working.storage_lines(question.model, question.job),
        "readiness": question.readiness.verdicts(),
        "rows_on_sale": [row for row in rows if row["option"].name in on_sale or row["cost"]],
        "other_rows": [row for row in rows if not (row["option"].name in on_sale or row["cost"])],
        "recommended_instead": _recommended_instead(form, planned),
        "comparison": _comparison(planned),
        "actions": _actions(form, answer),
    }


def _as_shown(planned: PlannedSizing) -> SizingResult:
    """The page explains one set-up: the plan at its own price or, with none, the one to wait for."""
    answer, result, wanted = planned.sizing, planned.as_asked, planned.wanted
    if result.plans:
        return replace(answer, focus=_at_price_of(result.plans[0], answer.focus))
    if not result.nearest or answer.question.set_up.count:
        return answer
    need = wanted.need if wanted else result.nearest[0].need
    return replace(answer, focus=planned.option_on(need.gpu.name, need.count))


def _at_price_of(plan: Plan, option: SizingOption) -> SizingOption:
    gpu, lots = option.supply.gpu, (Lot(plan.count, plan.count, plan.price),)
    supply = Supply(gpu, lots=lots) if plan.block else Supply(gpu, plan.price, free_in_one_vm=plan.count)
    return replace(option, supply=replace(supply, eu_regions=option.supply.eu_regions))


def _recommended_instead(form: SizingPageForm, planned: PlannedSizing) -> dict[str, Any] | None:
    """The recommendation, if the customer has chosen another set-up. A plan is never passed over for none."""
    answer, is_plan = planned.sizing, bool(planned.on_every_gpu.plans)
    own, best = planned.as_asked.plans, answer.recommendation
    if (
        not best
        or answer.reason
        or (own and (not is_plan or own[0].key == planned.on_every_gpu.plans[0].key))
    ):
        return None
    return {
        "set_up": figures.describe_set_up(best.option),
        "url": _url_of(form, answer, best.option),
        "reason": best.reason,
        "is_plan": is_plan,
    }


def _url_of(form: SizingPageForm, answer: SizingResult, option: SizingOption) -> str:
    set_up = answer.question.set_up
    return f"?{form.query(gpu=option.name, count=None if set_up.gpu else set_up.count)}"


def _row(form: SizingPageForm, planned: PlannedSizing, option: SizingOption) -> dict[str, Any]:
    """One GPU type: its cheapest plan if it has one, and otherwise the fewest GPUs that would do."""
    answer, result = planned.sizing, planned.on_every_gpu
    plan, best = result.cheapest_on(option.name), answer.recommendation
    option = planned.option_of(plan) if plan else option
    cost, terms = (wording.short(plan.total), wording.terms(plan)) if plan else ("", "")
    if not planned.can_plan and (
        monthly := [each for each in option.bookable_costs if each.market != "spot"]
    ):
        cost = wording.short(monthly[0].high)
        terms = _("Per month, reserved") if monthly[0].market == "reserved" else _("Per month, on demand")
    is_best = best and best.option.name == option.name and (result.plans or not result.frontier)
    return {
        "option": option,
        "is_first_cut": not option.detailed and option.count == option.first_cut.count,
        "first_cut_memory": f"{number(option.first_cut.memory_gb)} GB",
        "first_cut_layout": figures.first_cut_layout(answer.sizing, option),
        "time": option.days and figures.format_duration(option.days),
        "availability": _availability(option, planned),
        "cost": cost,
        "terms": terms,
        "exceeds": plan and plan.changes and wording.title(plan, result),
        "recommended": is_best,
        "url": _url_of(form, answer, option),
    }


def _availability(option: SizingOption, planned: PlannedSizing) -> str:
    """Of a type with no plan. Sizing calls a block reservable without asking for how long it is free."""
    if planned.can_plan and option.supply.has(option.count) and option.count > option.supply.free_in_one_vm:
        return _("Not free for this job")
    return figures.availability(option)


def _comparison(planned: PlannedSizing) -> dict[str, Any] | None:
    answer = planned.sizing
    if answer.versus is None:
        return None
    both = (answer.focus, answer.versus)
    left, right = (dict(_comparison_lines(planned, option)) for option in both)
    labels = max(left, right, key=len) | left | right
    return {
        "sides": [
            {"name": figures.describe_set_up(option), "bar": memory_bar(answer, option)} for option in both
        ],
        "lines": [(label, left.get(label, "–"), right.get(label, "–")) for label in labels],
    }


def _comparison_lines(planned: PlannedSizing, option: SizingOption) -> list[figures.LabelledValue]:
    if not planned.can_plan:
        return figures.comparison_lines(
            planned.sizing.sizing, option, costs=figures.cost_lines(option, bookable_only=True)
        )
    plan = planned.search([option], count=option.count).cheapest_on(option.name) if option.fits else None
    costs = []
    if plan:
        total = f"{wording.short(plan.total)} · {wording.terms(plan)}"
        costs = [(_("Cheapest plan"), total), *token_cost_lines(_at_price_of(plan, option))]
    return figures.comparison_lines(planned.sizing.sizing, option, costs=costs)


def _actions(form: SizingPageForm, answer: SizingResult) -> dict[str, Any]:
    """The links under the result: launch a VM if one is large enough, and plan a reservation."""
    option, gpu = answer.focus, answer.focus.supply.gpu
    need: dict[str, Any] = form.carried_need()
    if not option.fits:
        place = {"region": need["region"]} if "region" in need else {}
        return {
            "fitting": option.fewest and f"?{form.query(gpu=gpu.name, count=None)}",
            "call": f"{reverse(settings.BOOK_PAGE)}?{urlencode(place)}".removesuffix("?"),
        }
    need |= {"gpu": gpu.name, "count": option.count, "sizing": form.permanent_query(answer)}
    if months := option.months_to_reserve or form.cleaned_data["months"]:
        need["term"] = Length(months=min(months, MAX_MONTHS)).code
    size = sold_count(gpu, option.count)
    # The stock that the page shows is that of the EU or of everywhere, so the link names no single region.
    vm = urlencode({"gpu": gpu.name, "count": size} | ({"region": "eu"} if answer.question.eu_only else {}))
    return {
        "vm": f"{size} × {gpu.name}",
        "plan": f"{reverse('planner:plan')}?{urlencode(need)}",
        "launch": option.supply.is_vm(size) and f"{reverse('planner:launch')}?{vm}",
        "in_stock": size <= option.supply.free_in_one_vm,
        "sold_out": option.supply.is_sold_out(size),
    }
