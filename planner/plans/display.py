"""Plans as the sizing page and the brief show them."""

from dataclasses import dataclass, replace
from typing import Any

from inventory.common.language import gettext as _
from inventory.common.language import number
from inventory.common.terms import long_date
from planner.plans import wording
from planner.plans.answer import PlannedSizing
from planner.plans.chart import plans_chart
from planner.plans.links import Links, alert_url, call_url
from planner.plans.plan import Plan
from planner.plans.result import amount_of
from planner.sizing.figures import LabelledValue, format_duration


@dataclass(frozen=True)
class PlanCard:
    plan: Plan
    title: str
    total: str
    figures: list[LabelledValue]
    place: str
    dates: str
    finish: str
    why: str
    notes: list[str]
    url: str
    brief_url: str  # empty for an unlisted block, as a brief's link is public


def card_for(plan: Plan, planned: PlannedSizing, links: Links) -> PlanCard:
    result, total = planned.as_asked, wording.short(plan.total)
    figures = [(_("Total for a slow run") if plan.days and not plan.block else _("Total"), total)]
    if plan.days and plan.days[1] < 1:
        figures += [
            (_("Start"), long_date(plan.term.start)),
            (_("Time to train"), format_duration(plan.days)),
        ]
    elif expected := plan.expected_finish:
        figures += [
            (_("Expected finish"), long_date(expected)),
            # The time shows why it can be the day after the term's last.
            (_("Latest finish, at 00:00 UTC"), long_date(plan.finish)),
        ]
    else:
        figures += [(_("Start"), long_date(plan.term.start)), (_("Term"), str(plan.length))]
    return PlanCard(
        plan=plan,
        title=wording.title(plan, result),
        total=total,
        figures=figures,
        place=wording.place(plan),
        dates=wording.dates(plan),
        finish=wording.finish(plan),
        why=wording.why(plan, result),
        notes=planned.notes_on(plan),
        url=links.take(plan),
        brief_url=links.brief(plan) if plan.is_public else "",
    )


def plans_context(planned: PlannedSizing, links: Links) -> dict[str, Any]:
    result, wanted = planned.as_asked, planned.wanted
    shown = [card_for(plan, planned, links) for plan in result.plans or result.nearest]
    if result.plans:
        said = shown[0].notes
        shown[1:] = [
            replace(card, notes=[each for each in card.notes if each not in said]) for card in shown[1:]
        ]
    return {
        "reason": wording.reason(result),
        "best": shown[0] if result.plans else None,
        "must_wait": bool(result.plans) and result.plans[0].term.start > result.bounds.start,
        "others": shown[1:] if result.plans else shown,
        "apart": [card_for(plan, planned, links) for plan in (*result.other_currencies, *result.on_request)],
        "chart": plans_chart(result),
        "working": wording.working(result.plans[0]) if result.plans else [],
        "call_url": call_url(result.bounds.place),
        "request_url": links.ask_for(wanted.need) if wanted and not wanted.is_vm else "",
        "wanted": wanted and f"{number(wanted.need.count)} × {wanted.need.gpu}",
        "alert_url": wanted and alert_url(wanted),
    }


def market_lines(plan: Plan, planned: PlannedSizing) -> list[LabelledValue]:
    """The plan beside the same GPUs on the other market."""
    if plan.block:
        return [(_("Reserved"), _reserved(plan)), (_("On demand"), _on_demand_instead(plan, planned))]
    reservations = [
        each
        for each in planned.as_asked.candidates
        if each.block and each.gpu == plan.gpu and each.price and plan.price
        if each.price.currency == plan.price.currency and not planned.bounds.is_late(each)
    ]
    cheapest = min(reservations, key=amount_of, default=None)
    text = _("{total} at {price} per GPU-hour. You pay only while the VM runs.")
    return [
        (
            _("On demand"),
            text.format(total=wording.short(plan.total), price=plan.price)
            if plan.price
            else _("Price on request"),
        ),
        (
            _("Reserved"),
            _reserved(cheapest)
            if cheapest
            else _("No block of {gpu} with a public price is free for this job.").format(gpu=plan.gpu),
        ),
    ]


def _reserved(plan: Plan) -> str:
    if not plan.price:
        return _("Price on request")
    text = _(
        "{total} for {set_up} over {length}, at {price} per GPU-hour. The whole term is paid, used or not."
    )
    return text.format(
        total=wording.short(plan.total), set_up=plan.set_up, length=plan.length, price=plan.price
    )


def _on_demand_instead(plan: Plan, planned: PlannedSizing) -> str:
    supply = planned.option_of(plan).supply
    if not supply.on_demand:
        return _("The {gpu} has no on-demand price.").format(gpu=plan.gpu)
    vms = [
        each for each in planned.as_asked.candidates if not each.block and each.gpu == plan.gpu and each.price
    ]
    if vm := min(vms, key=amount_of, default=None):
        text = _("{total} for {set_up} in one VM, at {price} per GPU-hour, until {finish}.")
        return text.format(
            total=wording.short(vm.total), set_up=vm.set_up, price=vm.price, finish=long_date(vm.finish)
        )
    if plan.count > plan.gpu.per_machine:
        text = _(
            "Not on sale as one cluster. As separate VMs, the hours that the job needs "
            "would cost {total}, at {price} per GPU-hour."
        )
    else:
        text = _(
            "No such VM is in stock. If one were, the hours that the job needs "
            "would cost {total}, at {price} per GPU-hour."
        )
    total = (supply.on_demand * (plan.count * plan.needed_hours)).rounded()
    return text.format(total=wording.short(total), price=supply.on_demand)
