"""The forms for booking, moving and cancelling a call, shared by the pages and the API."""

import re
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from django import forms
from django.utils.translation import gettext_lazy as _

from bookings.clock import Clock
from bookings.zones import parse_zone
from inventory.common.fields import CountField, EmailAddressField, FreeTextField, LineField
from inventory.common.forms import refusals_as_field_errors
from inventory.common.language import in_english
from inventory.forms import CatalogueForm
from inventory.models import Market
from inventory.needs import Place
from planner.requests.forms import SenderForm

MAX_GUESTS = 5


class ZoneField(forms.Field):
    def to_python(self, value: Any) -> ZoneInfo | None:
        with refusals_as_field_errors():
            return None if value in self.empty_values else parse_zone(str(value))


class InstantField(forms.Field):
    """A date and time with an offset. Django's own field would silently read one without as UTC."""

    default_error_messages = {
        "required": _("Choose one of the free times."),
        "invalid": _("Give a time with its offset, such as 2027-03-01T09:00:00Z."),
    }

    def to_python(self, value: Any) -> datetime | None:
        if value in self.empty_values:
            return None
        try:
            at = datetime.fromisoformat(str(value))
            if at.tzinfo:
                return at.astimezone(UTC)
        except (OverflowError, ValueError):
            pass
        raise forms.ValidationError(self.error_messages["invalid"], code="invalid")


class GuestsField(FreeTextField):
    """Addresses separated by commas, spaces or lines, or pasted from a mail program as `Name <address>`."""

    def clean(self, value: Any) -> list[str]:
        text = re.sub(r'(?<![^,;\n])(?:"[^"]*"|[^<>@,;\n"])*+<([^<>]*)>', r" \1 ", super().clean(value))
        addresses = list(dict.fromkeys(re.findall(r"[^\s,;]+", text.lower())))
        for address in addresses[: MAX_GUESTS + 1]:
            try:
                EmailAddressField().clean(address)
            except forms.ValidationError:
                message = _("“%(text)s” is not an email address.") % {"text": address[:80]}
                raise forms.ValidationError(message, code="invalid") from None
        if len(addresses) > MAX_GUESTS:
            raise forms.ValidationError(
                _("Add at most %(most)d colleagues.") % {"most": MAX_GUESTS}, code="many"
            )
        return addresses


class ClockForm(forms.Form):
    zone = ZoneField(label=_("Time zone"), required=False)
    clock = forms.ChoiceField(choices=[("12", "12"), ("24", "24")], required=False)

    def chosen_clock(self, default: Clock) -> Clock:
        """The chosen zone and clock, even if other fields have errors. `default` fills any gap."""
        self.is_valid()
        zone, clock = self.cleaned_data.get("zone"), self.cleaned_data.get("clock")
        return Clock(zone or default.zone, clock == "12" if clock else default.twelve_hour)


class PickerForm(ClockForm):
    day = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    start = InstantField(required=False)


class MoveForm(ClockForm):
    start = InstantField(label=_("Time"))


class ContactForm(SenderForm):
    notes = FreeTextField(label=_("What would you like to talk about?"))


class CallForm(MoveForm, ContactForm):
    zone = ZoneField(label=_("Time zone"))
    guests = GuestsField(
        label=_("Colleagues to invite"),
        required=False,
        widget=forms.TextInput({"autocomplete": "off", "inputmode": "email", "autocapitalize": "none"}),
        help_text=_("Up to five email addresses, separated by commas. They do not see your note."),
    )
    notes = FreeTextField(label=_("A note for your host"), required=False)
    submission = forms.UUIDField(required=False, initial=uuid4, widget=forms.HiddenInput)

    field_order = ["start", "zone", "name", "email", "company", "guests", "notes"]

    def booking_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `book_call`."""
        arguments = self.own_data() | {"answers": self.answers()}
        arguments["twelve_hour"] = arguments.pop("clock") == "12"
        return arguments


class CancelForm(forms.Form):
    reason = FreeTextField(label=_("Reason"), required=False, help_text=_("Only your host sees it."))


class RegionForm(CatalogueForm):
    region = LineField(required=False)


class TopicForm(RegionForm):
    """The VM that a call with no request is about. It comes from a link, so invalid values are ignored."""

    gpu = LineField(required=False)
    count = CountField(required=False)
    market = forms.ChoiceField(choices=Market.choices, required=False)

    def place(self) -> Place:
        self.is_valid()
        return self.cleaned_data.get("region") or Place()

    @in_english
    def topic(self) -> str:
        place = self.place()
        gpu, count, market = (self.cleaned_data.get(name) for name in ("gpu", "count", "market"))
        if not gpu:
            return ""
        gpus = f"{count:,} × {gpu}" if count else gpu
        parts = [gpus, market and Market(market).label.lower(), place.code and place]
        return ", ".join(map(str, filter(None, parts)))

    def query(self) -> dict[str, str]:
        self.is_valid()
        return {name: self.data[name] for name in self.cleaned_data if self.data.get(name)}
