"""The pages on which a reservation is renewed, expanded, cut short or given first refusal."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from inventory.admin.allocations import AllocationAdmin
from inventory.admin.block_rules import broken_rules
from inventory.common.admin import admin_url
from inventory.common.errors import Conflict, Refused
from inventory.common.fields import LineField
from inventory.common.history import actor_of
from inventory.common.terms import DAY, Length, add_months, today
from inventory.first_refusal import give_first_refusal
from inventory.maintenance_form import DayField
from inventory.models import Allocation
from inventory.reservations import give_back, whole_value
from planner.admin.emailed import who_is_emailed
from planner.admin.offer_forms import unreadable
from planner.models.quotes import Quote
from planner.sales import queue, renewals
from planner.sales.contacts import people_of
from planner.sales.drafts import Draft
from planner.sales.renewal_forms import FirstRefusalForm, FollowingForm


class GiveBackForm(forms.Form):
    since = DayField(label="From", help_text="The first day without them.")
    keep = forms.IntegerField(label="GPUs that they keep", min_value=0, help_text="0 ends the reservation.")
    reason = LineField(help_text="The customer sees it.")


def following_page(
    desk: AllocationAdmin, request: HttpRequest, reservation: Allocation, *, kind: Any, title: str
) -> HttpResponse:
    """The page of a `RenewalForm` or an `ExpansionForm`. It asks itself for the figures as staff type."""
    form, sent = kind(request.POST or None, reservation=reservation), list[Quote]()

    def act() -> str:
        actor = actor_of(request)
        sent.append(quote := form.offer(actor=actor, salesperson=queue.salesperson_named(actor)))
        is_sent = settings.EMAIL_URL and quote.request.has_address
        fate = f"is on its way to {quote.request.email}" if is_sent else "is saved for you to pass on"
        return f"Quote {quote} for {quote.total} {fate}, and the GPUs are held."

    typed = request.POST or (request.GET if "count" in request.GET else None)
    values = typed or {field.name: field.value() for field in form}
    price = f", at {reservation.price}" if reservation.price else ""
    response = desk.ask(
        request,
        title=f"{title}: {reservation.sold_to or reservation.customer or reservation}",
        explanation=f"{reservation} has {reservation.count:,} × {reservation.block.gpu} in "
        f"{reservation.block}, from {reservation.term}{price}.",
        form=form,
        act=act,
        facts=desk.facts(reservation),
        back=admin_url(reservation),
        button="Hold the GPUs and send the quote",
        template="planner/admin/following.html",
        original=reservation,
        **_figures(kind(values, reservation=reservation)),
    )
    return redirect(admin_url(sent[0].request)) if sent else response


def _figures(form: FollowingForm) -> dict[str, Any]:
    if not form.is_valid():
        return {"refusals": unreadable(form)}
    try:
        lines = form.lines()
    except Refused as refusal:
        return {"refusals": [refusal]}
    draft = Draft(lines)
    rules = (
        broken_rules(
            each.block, count=each.block.gpu.whole_machines(each.count), term=draft.base_of(each).term
        )
        for each in lines
    )
    return {
        "outlooks": [renewals.outlook(line) for line in lines],
        "pricing": draft.pricing(),
        "refusals": draft.refusals(),
        "cautions": list(dict.fromkeys(rule for broken in rules for rule in broken)),
        "revises": renewals.open_request_for(lines[0]),
    }


def give_back_page(desk: AllocationAdmin, request: HttpRequest, reservation: Allocation) -> HttpResponse:
    form = GiveBackForm(
        request.POST or None, initial={"since": max(today(), reservation.start + DAY), "keep": 0}
    )
    emailed = who_is_emailed(person.email for person in people_of(reservation))
    before = whole_value(reservation)

    def act() -> str:
        changed = give_back(reservation=reservation, actor=actor_of(request), **form.cleaned_data)
        worth = f" It is now worth {whole_value(changed)}, and was worth {before}." if before else ""
        return f"Changed {changed}.{worth}"

    later = reservation.followers.live().filter(kind=Allocation.Kind.SALE)
    stays = "".join(f" {each.summary} follows it, and stays as it is." for each in later)
    worth = f"is worth {before}" if before else "has no agreed price"
    return desk.ask_about(
        request,
        reservation,
        "End early or shrink",
        f"{reservation.summary} {worth}. From the day that you give, the GPUs given back go on sale "
        f"and stop counting towards its value.{stays} {emailed}",
        form=form,
        act=act,
        facts=desk.facts(reservation),
    )


def first_refusal_page(desk: AllocationAdmin, request: HttpRequest, reservation: Allocation) -> HttpResponse:
    given = reservation.first_refusal
    until = given.expires_at.date() if given and given.expires_at else add_months(reservation.end, -3)
    initial = {
        "first_refusal_months": (given and Length.of(given.term).months) or 12,
        "first_refusal_until": until if until > today() else reservation.end,
    }
    form = FirstRefusalForm(request.POST or None, initial=initial)
    for field in form.fields.values():
        field.required = True

    def act() -> str:
        if not reservation.is_reservation:
            raise Conflict(
                f"{reservation} is a hold. Give first refusal in its offer, or once it is confirmed."
            )
        months, until = form.first_refusal().values()
        held = give_first_refusal(allocation=reservation, months=months, until=until, actor=actor_of(request))
        return f"{held.count:,} GPUs are held for this customer from {held.term}."

    return desk.ask_about(
        request,
        reservation,
        "Give first refusal",
        f"The GPUs of {reservation.summary} stay held after it ends. Only its renewal can use them.",
        form=form,
        act=act,
        facts=desk.facts(reservation) | {"First refusal": given and f"{given.term}, until {until}"},
    )
