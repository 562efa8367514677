"""The one-page brief for whoever approves the money. Its page and its PDF show the same words."""

from dataclasses import replace
from math import sqrt
from typing import Any

from django.conf import settings

from inventory.common.language import gettext as _
from inventory.common.terms import long_date, today
from planner.plans import wording
from planner.plans.answer import PlannedSizing
from planner.plans.display import card_for, market_lines
from planner.plans.links import Links
from planner.plans.plan import Plan
from planner.sizing.figures import LabelledValue, format_duration, format_range, verdict
from planner.sizing.numbers import abbreviated
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.serving_text import describe_lengths
from planner.sizing.training_working import training_settings

TEMPLATE = "plans/brief.typ"


def plan_for_brief(planned: PlannedSizing, key: str) -> Plan | None:
    """The plan with this key. Failing that, the same GPUs as they are on offer now, or else the best plan."""
    result = planned.as_asked
    plans = [*result.plans, *result.nearest, *result.other_currencies, *result.on_request]
    same = [plan for plan in plans if plan.key == key] or [plan for plan in plans if plan.has_gpus_of(key)]
    return next(iter(same or plans), None)


def brief_data(plan: Plan, planned: PlannedSizing, links: Links, *, key: str) -> dict[str, Any]:
    result, option, operator = planned.as_asked, planned.option_of(plan), settings.PLANNER_OPERATOR_NAME
    card = card_for(plan, planned, links)
    others = [
        card_for(each, planned, links) for each in result.plans or result.nearest if each.key != plan.key
    ]
    sized = replace(planned.sized, focus=replace(option, deadline_count=None))
    changed = _("The plan that this link was made for has changed or gone. This is what can be booked today.")
    footer = _("Prices and free GPUs as of {day}. No GPUs are held until {operator} sends a quote.")
    return {
        "title": _("Plan brief"),
        "author": operator,
        "footer": footer.format(day=long_date(today()), operator=operator),
        "notice": changed if key and key != plan.key else "",
        "summary": verdict(sized),
        "why": card.why,
        "figures": card.figures,
        "sections": [
            {"title": _("The job"), "rows": _job_lines(planned)},
            {
                "title": _("The plan"),
                "rows": [
                    (_("GPUs"), f"{plan.set_up} · {card.place}"),
                    (_("Dates"), card.dates),
                    *wording.working(plan)[-1:],
                    *([(_("Note"), " ".join(card.notes))] if card.notes else []),
                ],
            },
            {
                "title": _("The alternatives"),
                "rows": [
                    (
                        each.title,
                        f"{each.plan.set_up} · {each.total} · {each.place} · {each.dates}. {each.why}",
                    )
                    for each in others
                ]
                or [(_("None"), _("No other plan within your limits is cheaper or sooner."))],
            },
            {"title": _("Reserved against on demand"), "rows": market_lines(plan, planned)},
            {
                "title": _("Assumptions, and how sure they are"),
                "rows": _assumptions(sized.sizing, option, plan),
            },
        ],
    }


def _job_lines(planned: PlannedSizing) -> list[LabelledValue]:
    sizing, bounds = planned.sized.sizing, planned.bounds
    job, model = sizing.job, sizing.model
    values = {"job": job.label, "model": model.name, "parameters": abbreviated(model.parameters)}
    if job.trains:
        work = _("{job}: {model} ({parameters} parameters), on {tokens} tokens")
        settings_used = training_settings(model, job)
    else:
        work = _("{job}: {model} ({parameters} parameters), concurrent requests: {requests:,}")
        text = _("{precision} weights, with {lengths}")
        settings_used = text.format(precision=job.weights(model).label, lengths=describe_lengths(sizing))
    limits = [
        bounds.start > today() and _("Start from {day}").format(day=long_date(bounds.start)),
        bounds.deadline and _("Done by {day}").format(day=long_date(bounds.deadline)),
        bounds.budget and _("At most {budget}").format(budget=wording.short(planned.as_asked.budget)),
        bounds.place.code and _("In {place}").format(place=bounds.place),
    ]
    return [
        (_("Work"), work.format(**values, tokens=abbreviated(job.tokens or 0), requests=job.requests)),
        (_("Settings"), settings_used),
        (_("Limits"), "; ".join(limit for limit in limits if limit) or _("None given")),
    ]


def _assumptions(sizing: Sizing, option: SizingOption, plan: Plan) -> list[LabelledValue]:
    if not option.detailed:
        memory = _("Rough: a rule of thumb from the parameter count alone. Name the model before you order.")
    elif sizing.is_typical:
        memory = _("Rough: sized for a typical model. Yours may need several times more or less.")
    elif not sizing.model.exact:
        memory = _("Uncertain: the model’s architecture could be read only in part. Try it before you order.")
    else:
        memory = _("Fairly sure: worked out from the model’s architecture, with a safety margin.")
    lines = [(_("Memory"), memory)]
    if plan.days:
        text = _(
            "An estimate: {duration}, with checkpoints and restarts. A run can be {factor:.1f} times faster "
            "or slower than expected, so the plan counts on the slow end. A short trial would narrow this."
        )
        factor = sqrt(plan.days[1] / plan.days[0])
        lines.append((_("Time"), text.format(duration=format_duration(plan.days), factor=factor)))
    elif option.speed:
        text = _("An estimate: {speed} tokens per second for each user. It is fitted to published runs.")
        lines.append((_("Speed"), text.format(speed=format_range(option.speed.per_user))))
    if not plan.price:
        price = _("Unknown until we send a quote.")
    elif plan.block:
        price = _(
            "Today’s rate for this term, which a quote fixes. Storage, traffic and tax are not included."
        )
    else:
        price = _("Today’s rate, billed as used. Storage, traffic and tax are not included.")
    return [*lines, (_("Price"), price)]
