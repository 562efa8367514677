"""The page for a block that arrives late: first its new date, then where each customer goes."""

from datetime import date
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize

from inventory.common.admin import DeskAdmin, admin_url
from inventory.common.admin_inputs import style_form
from inventory.common.errors import Conflict, Refused
from inventory.common.fields import StartField
from inventory.common.forms import show_refusal
from inventory.common.history import actor_of
from inventory.common.terms import long_date, today
from inventory.holds import NotEnoughCapacity
from inventory.models import Block
from planner.sales.slips import AffectedAllocation, Placement, end_for_whole_terms, plan_slip, slip_block

RELEASE = "release"


class DatesForm(forms.Form):
    opens = StartField(label="New earliest start")
    closes = forms.DateField(
        label="New end", required=False, widget=StartField.widget, input_formats=StartField.input_formats
    )

    def __init__(self, data: Any, *, block: Block) -> None:
        super().__init__(data)
        if block.available_until:
            closes_on = long_date(block.available_until)
            self.fields[
                "closes"
            ].help_text = f"The first day without the GPUs. If empty, it stays {closes_on}."
        else:
            del self.fields["closes"]


class PlacementsForm(forms.Form):
    def __init__(self, data: Any, *, plan: list[AffectedAllocation], block: Block, opens: date) -> None:
        super().__init__(data)
        self.plan, self.block, self.slip_days = plan, block, (opens - block.earliest_start).days
        self.giving_way = [each for each in plan if each.allocation.start >= opens]
        for each in plan:
            choices = [(_key(option), self._label(each, option)) for option in each.options]
            is_one_of_several = each.allocation.group and each.allocation.is_live_hold
            released = "every line of its quote" if is_one_of_several else "the GPUs"
            self.fields[f"allocation_{each.allocation.pk}"] = forms.ChoiceField(
                label="Move to",
                choices=[*choices, (RELEASE, f"Nowhere: release {released}")],
                initial=next(
                    (_key(option) for option in each.options if self._is_expected(each, option)), None
                ),
                required=each not in self.giving_way,
                widget=forms.RadioSelect,
                error_messages={
                    "required": "Choose where this customer goes.",
                    "invalid_choice": "That option has gone. Choose again.",
                },
            )

    def rows(self) -> list[tuple[AffectedAllocation, forms.BoundField]]:
        return list(zip(self.plan, self, strict=True))

    def placements(self) -> dict[int, Placement | None]:
        """A hold that could give way, and has no answer, is left out and so stays."""
        return {
            each.allocation.pk: {_key(option): option for option in each.options}.get(answer)
            for each, field in self.rows()
            if (answer := self.cleaned_data[field.name])
        }

    def _is_expected(self, affected: AffectedAllocation, option: Placement) -> bool:
        """Whether it costs the customer no more than the slip itself. Anything worse is never preselected."""
        allocation = affected.allocation
        return (
            option.block.region_id == self.block.region_id
            and not option.is_shorter
            and option != Placement(self.block, allocation.term)
            and (option.term.start - allocation.start).days <= self.slip_days
        )

    def _label(self, affected: AffectedAllocation, option: Placement) -> str:
        allocation = affected.allocation
        if option == Placement(self.block, allocation.term):
            return "Leave it as it is, if the others go elsewhere or later"
        delay = (option.term.start - allocation.start).days
        notes = [f"{_days(delay)} later" if delay else "on time"]
        if option.is_shorter:
            notes.append(f"a shorter term: {_days(option.term.days)} of {allocation.term.days:,}")
        notes += [
            f"hold {each.allocation} gives way"
            for each in self.giving_way
            if option.block == self.block and allocation in each.in_the_way
            if option.term.overlap(each.allocation.term)
        ]
        return f"{option.block} in {option.block.region}, {option.term} ({'; '.join(notes)})"


def _key(placement: Placement) -> str:
    return f"{placement.block.pk}.{placement.term.start}.{placement.term.end}"


def _days(days: int) -> str:
    return f"{days:,} day{pluralize(days)}"


def slip_page(model_admin: DeskAdmin, request: HttpRequest, block: Block) -> HttpResponse:
    dates = DatesForm(request.GET or None, block=block)
    context: dict[str, Any] = {"title": f"Block {block} slips", "back": admin_url(block), "original": block}
    plan = None
    if dates.is_valid():
        try:
            plan = plan_slip(block=block, **dates.cleaned_data)
        except Refused as refusal:
            show_refusal(dates, refusal)
    context |= {"date_form": style_form(dates), "opts": Block._meta, "today": today()}
    if plan is None:
        return model_admin.page(request, "planner/admin/slip.html", **context)
    opens, closes = dates.cleaned_data["opens"], dates.cleaned_data.get("closes")
    form = PlacementsForm(request.POST or None, plan=plan, block=block, opens=opens)
    needed_end = end_for_whole_terms(block=block, opens=opens)
    context["needed_end"] = None if closes and needed_end and closes >= needed_end else needed_end

    def act() -> str:
        placings = form.placements()
        try:
            slip_block(block=block, opens=opens, closes=closes, placings=placings, actor=actor_of(request))
        except NotEnoughCapacity as shortage:
            raise Conflict(f"These choices do not fit together. {shortage}") from None
        changed = [
            each
            for each in form.plan
            if each.allocation.pk in placings
            and placings[each.allocation.pk] != Placement(block, each.allocation.term)
        ]
        ends = f" and closes on {long_date(closes)}" if closes else ""
        return f"{block} now opens on {long_date(opens)}{ends}. {_who_is_told(changed)}".strip()

    return model_admin.ask(request, form=form, act=act, template="planner/admin/slip.html", **context)


def _who_is_told(changed: list[AffectedAllocation]) -> str:
    addresses = {each.address for each in changed if each.address}
    if addresses and not settings.EMAIL_URL:
        return f"No mail server is set, so nobody was emailed. Please tell {_names(changed)}."
    told = [f"We are emailing {len(addresses):,} customer{pluralize(len(addresses))}."] if addresses else []
    if without_address := [each for each in changed if not each.address]:
        told.append(f"We have no address for {_names(without_address)}: please tell them.")
    return " ".join(told)


def _names(affected: list[AffectedAllocation]) -> str:
    return ", ".join(each.allocation.customer or each.allocation.reference for each in affected)
