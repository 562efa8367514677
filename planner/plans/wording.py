"""Plans in sentences: why each is shown, what it goes against, and what binds when there is none."""

import re
from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from inventory.common.language import number
from inventory.common.money import Money
from inventory.common.terms import Length, Term, long_date, today
from planner.plans.plan import Plan
from planner.plans.result import PlanResult
from planner.sizing.advice import lacks_nvlink, nvlink_caution, usual_choice
from planner.sizing.answer import SizingResult
from planner.sizing.figures import LabelledValue, format_duration
from planner.sizing.options import SizingOption

FAST_FABRIC = re.compile("infiniband|roce|rdma|spectrum|nvlink|\\b(?:ib|[hnxe]dr|efa)\\b", re.IGNORECASE)


def short(money: Money | None) -> str:
    """An amount without cents where it has none."""
    return money.without_zero_cents() if money else _("Price on request")


def title(plan: Plan, result: PlanResult) -> str:
    """What sets the plan apart, in a few words."""
    if plan.changes:
        exceeded = {"deadline": _("Misses the deadline"), "budget": _("Over budget")}
        return exceeded[plan.changes[0]] if len(plan.changes) == 1 else _("Late and over budget")
    if not plan.price:
        return _("Price on request")
    if plan.price.currency != result.currency:
        return _("Priced in {currency}").format(currency=plan.price.currency)
    if "soonest" in plan.labels and plan.finish > result.frontier[-1].finish:
        return _("Cheapest") if "cheapest" in plan.labels else _("Soonest within your budget")
    titles = {
        ("cheapest", "soonest"): _("Cheapest and soonest"),
        ("cheapest",): _("Cheapest"),
        ("balanced",): _("In between"),
        ("soonest",): _("Soonest done") if plan.days else _("Soonest start"),
    }
    return titles.get(plan.labels, "")


def place(plan: Plan) -> str:
    if plan.block:
        return _("Reserved in {region}, block {block}").format(region=plan.region, block=plan.block)
    return _("A VM on demand in {region}").format(region=plan.region)


def dates(plan: Plan) -> str:
    if plan.block or not plan.days:
        return _("{term} ({length})").format(term=plan.term, length=plan.length)
    return _("From {day}, for {duration}").format(
        day=long_date(plan.term.start), duration=format_duration(plan.days)
    )


def terms(plan: Plan) -> str:
    """What the total buys, in a few words."""
    if plan.block:
        return _("{length} from {start}").format(length=plan.length, start=long_date(plan.term.start))
    return _("On demand") if plan.days else _("{length} on demand").format(length=plan.length)


def finish(plan: Plan) -> str:
    if not (expected := plan.expected_finish):
        return ""
    if expected == plan.finish:
        return _("Done by {latest}").format(latest=long_date(plan.finish))
    text = _("Expected by {expected}, and at the latest by {latest}, 00:00 UTC")
    return text.format(expected=long_date(expected), latest=long_date(plan.finish))


def why(plan: Plan, result: PlanResult) -> str:
    if plan.changes:
        return _how_far_off(plan, result)
    if not plan.price:
        return _("These GPUs are available, but have no public price, so they are not ranked.")
    if plan.price.currency != result.currency:
        return _("Its price is in another currency, so it is not ranked.")
    cheapest = result.plans[0]
    if "cheapest" not in plan.labels:
        if plan.days:
            text = _("It is done {time} sooner than the cheapest plan, for {extra} more.")
        else:
            text = _("It starts {time} sooner than the cheapest plan, for {extra} more.")
        sooner = cheapest.finish - plan.finish if plan.days else cheapest.term.start - plan.term.start
        return text.format(time=Length(days=sooner.days), extra=_difference(plan.total, cheapest.total))
    if result.other_currencies:
        return _("It is the cheapest of the plans in {currency}.").format(currency=result.currency)
    if result.bounds.deadline:
        return _("Of all that can be booked at a public price, it meets your deadline for the least.")
    return _("Of all that can be booked at a public price, it costs the least.")


def _difference(amount: Money | None, less: Money | None) -> str:
    return short(amount + less * Decimal(-1)) if amount and less else ""


def _how_far_off(plan: Plan, result: PlanResult) -> str:
    late = Length(days=(plan.finish - (result.bounds.deadline or plan.finish)).days)
    if plan.changes == ("budget",):
        text = _("It costs {extra} more than your budget.")
        if result.bounds.deadline:
            text = _("It meets the deadline, and costs {extra} more than your budget.")
    elif plan.changes == ("deadline",):
        text = _("A slow run ends {time} after your deadline.")
        if not plan.days:
            text = _("It ends {time} after your deadline.")
    else:
        text = _("It ends up to {time} after your deadline, and costs {extra} more than your budget.")
    return text.format(time=late, extra=_difference(plan.total, result.budget))


def reason(result: PlanResult) -> str:
    """The answer in a sentence: the cheapest plan, or else which bound stands in the way."""
    if result.plans:
        plan = result.plans[0]
        text = _("The cheapest plan is {set_up} in {region} from {start}, for {total}.")
        return text.format(
            set_up=plan.set_up, region=plan.region, start=long_date(plan.term.start), total=short(plan.total)
        )
    if not result.frontier:
        if result.on_request or result.other_currencies:
            return _("GPUs for this job are available, but their price is on request or in another currency.")
        if result.bounds.place.code:
            return _("Nothing that can do this job is free in {place} just now.").format(
                place=result.bounds.place
            )
        return _("Nothing that can do this job is free just now.")
    cheapest, soonest = result.frontier[0], result.frontier[-1]
    if "budget" in cheapest.changes and "deadline" in soonest.changes:
        text = _(
            "No plan meets the deadline or the budget: "
            "the soonest is done by {finish}, and the cheapest costs {total}."
        )
    elif "budget" in cheapest.changes:
        text = _("No plan is within your budget of {budget}: the cheapest costs {total}.")
    elif "deadline" in soonest.changes:
        text = _("No plan meets your deadline of {deadline}: the soonest is done by {finish}.")
    else:
        text = _("No plan meets both your deadline of {deadline} and your budget of {budget}.")
    return text.format(
        deadline=long_date(result.bounds.deadline or soonest.finish),
        budget=short(result.budget),
        finish=long_date(soonest.finish),
        total=short(cheapest.total),
    )


def recommendation_reason(plan: Plan, result: PlanResult) -> str:
    """For sizing's recommendation, which has no other place for the plan's term and total."""
    if plan.block:
        text = _("It costs {total}, reserved in {region} for {length} from {start}.")
    elif plan.days:
        text = _("It costs up to {total}, on demand in {region}.")
    else:
        text = _("It costs {total} for {length}, on demand in {region}.")
    terms = text.format(
        total=short(plan.total), region=plan.region, length=plan.length, start=long_date(plan.term.start)
    )
    return f"{why(plan, result)} {terms}"


def wait_note(plan: Plan, result: PlanResult) -> str:
    """How long the cheapest plan keeps the customer waiting, and for serving, what would start sooner."""
    days = (plan.term.start - result.bounds.start).days
    if not days or "cheapest" not in plan.labels:
        return ""
    text = _("This plan does not start until {start}, a wait of {time}.")
    wait = text.format(start=long_date(plan.term.start), time=Length(days=days))
    soonest = result.frontier[-1]
    if plan.days or soonest.term.start >= plan.term.start:
        return wait
    if soonest.changes:
        text = _(
            "Another plan, with {set_up}, can start on {start}, but at {total} that is over your budget."
        )
    else:
        text = _("Another plan, with {set_up}, can start on {start}, for {total}.")
    sooner = text.format(
        set_up=soonest.set_up, start=long_date(soonest.term.start), total=short(soonest.total)
    )
    return f"{wait} {sooner}"


def term_note(plan: Plan) -> str:
    """Why the term is longer than the job, if it is."""
    if not plan.block or plan.term.end == plan.finish:
        return ""
    needed = Term(plan.term.start, plan.finish)
    if plan.term.end == plan.block.min_term.end_from(plan.term.start):
        text = _("The job needs {needed}, but this block’s minimum term is {length}.")
    elif plan.term.whole_months and not plan.block.price_for(needed):
        text = _("The job needs {needed}, but this block’s public price starts at {length}.")
    elif plan.term.whole_months:
        text = _("The job needs {needed}, but a term of {length} has a lower rate and costs less in all.")
    else:
        text = _("The job needs {needed}, but our shortest term is {length}.")
    length = Length(days=needed.days) if plan.days else Length.of(needed)
    return text.format(needed=length, length=plan.length)


def spot_note(plan: Plan) -> str:
    if not plan.spot_price:
        return ""
    text = _("On spot it would cost {total}, but a spot VM can be reclaimed at any time.")
    return text.format(total=short(plan.total_at(plan.spot_price)))


def cautions(plan: Plan, option: SizingOption, sized: SizingResult) -> Iterator[str]:
    """Where the plan goes against our guidance. `option` is the job as sized on the plan's GPUs."""
    usual = usual_choice(sized.sizing, sized.options)
    if usual and plan.gpu.name not in usual.gpus:
        text = _(
            "For a job of this size we usually suggest {usual}, not {gpu}. Here, prices and dates decide."
        )
        yield text.format(usual=_(" or ").join(usual.gpus), gpu=plan.gpu.name)
    if lacks_nvlink(option):
        yield nvlink_caution(sized.sizing, option)
    if not option.detailed and option.first_cut.warning and plan.count == option.first_cut.count:
        yield option.first_cut.warning
    if plan.block and plan.days and plan.count > plan.gpu.per_machine:
        yield from _fabric_cautions(plan.block.network, assumed=plan.gpu.fabric)
    if not plan.is_public:
        yield _("This block is unlisted, so only staff see this plan.")
    if not plan.block and plan.term.start > today():
        yield _("This VM is in stock today, but it cannot be held for a later day.")


def _fabric_cautions(network: str, *, assumed: str) -> Iterator[str]:
    if not network:
        yield _("Training across machines needs InfiniBand or RoCE. Ask us which network this block has.")
    elif not FAST_FABRIC.search(network):
        text = _(
            "Training across machines needs InfiniBand or RoCE. "
            "This block has {network}, so the run may take much longer."
        )
        yield text.format(network=network)
    elif assumed and network != assumed:
        yield _("The time assumes {assumed}, and this block has {network}.").format(
            assumed=assumed, network=network
        )


def working(plan: Plan) -> list[LabelledValue]:
    """How the plan's finish and total were reached."""
    lines = []
    if plan.days:
        text = _("The run takes {duration}. The plan counts on the slow end: {start} + {days} = {finish}.")
        values = {
            "duration": format_duration(plan.days),
            "start": long_date(plan.term.start),
            "days": Length(days=(plan.finish - plan.term.start).days),
            "finish": long_date(plan.finish),
        }
        lines.append((_("Latest finish"), text.format(**values)))
    if plan.price:
        hours = number(round(plan.paid_hours, 4).normalize(), ",f")
        text = _("{set_up} × {hours} hours × {price} per GPU-hour = {total}")
        lines.append(
            (_("Total"), text.format(set_up=plan.set_up, hours=hours, price=plan.price, total=plan.total))
        )
    return lines
