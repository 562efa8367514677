"""The picture of cost against finish date, for the plans that no other beats."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any

from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _

from inventory.common.money import Money
from inventory.common.terms import DAY, long_date
from planner.plans.plan import Plan
from planner.plans.result import PlanResult, amount_of
from planner.plans.wording import short
from planner.sizing_tool.chart import log_ticks

LOGARITHMIC_FROM = 10  # times the lowest cost
LOG_MARGIN = 0.14  # of the costs' span, below and above them: room for a label
DATE_TICKS = 4
LABEL_GAP = 0.09  # of the height: labels that are closer would overlap
BUDGET_LABEL_ROOM = 0.25  # of the width, on a phone


def plans_chart(result: PlanResult) -> dict[str, Any] | None:
    """Positions are percentages, formatted here as a template would localise them."""
    plans, budget = result.frontier, result.budget
    if len(plans) < 2 and not result.nearest:
        return None
    serves = not plans[0].days
    deadline = None if serves else result.bounds.deadline

    def day_of(plan: Plan) -> date:
        return plan.term.start if serves else plan.finish

    days = [*map(day_of, plans), *filter(None, [deadline])]
    margin = max(DAY, ceil((max(days) - min(days)).days * 0.06) * DAY)
    first, last = min(days) - margin, max(days) + margin
    ticks, height_of = _cost_axis([*map(amount_of, plans), *([float(budget.amount)] if budget else [])])

    def x(day: date) -> float:
        return (day - first) / (last - first)

    def y(cost: float) -> float:
        return 1 - height_of(cost)

    shown, dots = {plan.key for plan in (*result.plans, *result.nearest)}, []
    label_heights: list[tuple[float, float]] = []
    for plan in plans:
        across, down = x(day_of(plan)), y(amount_of(plan))
        dot = {"x": f"{across:.2%}", "y": f"{down:.2%}", "plan": plan, "shown": plan.key in shown}
        if dot["shown"] and all(
            abs(down - v) > LABEL_GAP or abs(across - h) > 0.45 for h, v in label_heights
        ):
            label_heights.append((across, down))
            # The plans run down to the right, so there is room above on the right, and below on the left.
            dot["anchor"] = "end" if across > 0.75 else "start"
        dots.append(dot | {"day": long_date(day_of(plan)), "total": short(plan.total)})
    step = ceil((last - first).days / DATE_TICKS) * DAY
    x_days = [day for index in range(DATE_TICKS) if (day := first + step // 2 + index * step) <= last]
    day_format = _("j M") if (last - first).days < 300 else _("M Y")
    budget_y = y(float(budget.amount)) if budget else 0
    # There is room below the budget's line before the plans cross it, and above it afterwards.
    crossing = min((x(day_of(plan)) for plan in plans if "budget" not in plan.changes), default=1)
    return {
        "serves": serves,
        "dots": dots,
        "steps": list(pairwise(dots)),
        "x_ticks": [(f"{x(day):.2%}", format_date(day, day_format)) for day in x_days],
        "y_ticks": [
            (f"{y(tick):.2%}", Money(Decimal(f"{tick:.6g}"), result.currency).abbreviated()) for tick in ticks
        ],
        "deadline": deadline
        and {"x": f"{x(deadline):.2%}", "anchor": "end" if x(deadline) > 0.3 else "start"},
        "budget": budget and {"y": f"{budget_y:.2%}", "label_on_right": crossing < BUDGET_LABEL_ROOM},
        "within": (deadline or budget)
        and {"y": f"{budget_y:.2%}", "height": f"{1 - budget_y:.2%}", "width": f"{x(deadline or last):.2%}"},
    }


def _cost_axis(costs: list[float]) -> tuple[list[float], Callable[[float], float]]:
    """Round ticks along the costs, and the share of the axis at which a cost lies."""
    low, high = min(costs), max(costs)
    if low > 0 and high / low >= LOGARITHMIC_FROM:
        margin = (high / low) ** LOG_MARGIN
        bottom, top = low / margin, high * margin
        ticks = [tick for tick in log_ticks(bottom, top, most=8) if bottom <= tick <= top]
        return ticks, lambda cost: log10(cost / bottom) / log10(top / bottom)
    span = max(high - low, high / 10, 0.1)
    power = 10.0 ** floor(log10(span / 3))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= span / 3)
    ticks = [step * n for n in range(max(0, ceil(low / step - 0.2) - 1), floor(high / step + 0.2) + 2)]
    return ticks, lambda cost: (cost - ticks[0]) / (ticks[-1] - ticks[0])
