"""The forms that renew and expand a reservation, which the desk and the API share."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from inventory.common.admin_inputs import price_field
from inventory.common.errors import Refused
from inventory.common.fields import CountField, EmailAddressField, StartField
from inventory.common.limits import MAX_STAFF_MONTHS
from inventory.common.term_forms import LastDayField, TermField, TermForm
from inventory.common.terms import DAY, Length, today
from inventory.models import Allocation
from planner.models.quotes import Quote, QuoteWording
from planner.sales import renewals
from planner.sales.contacts import Recipient, people_of
from planner.sales.drafts import LineOffer

FIRST_REFUSAL = ["first_refusal_months", "first_refusal_until"]


class FirstRefusalForm(forms.Form):
    first_refusal_months = forms.IntegerField(
        label="Months after the term", required=False, min_value=1, max_value=MAX_STAFF_MONTHS
    )
    first_refusal_until = forms.DateField(
        label="Until",
        required=False,
        widget=StartField.widget,
        help_text="They go on sale as this day begins.",
    )

    def first_refusal_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in FIRST_REFUSAL]

    def has_first_refusal(self) -> bool:
        return any(field.value() or field.errors for field in self.first_refusal_fields())

    def first_refusal(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in FIRST_REFUSAL}


class FollowingForm(FirstRefusalForm):
    price_per_gpu_hour = price_field()
    email = EmailAddressField(label="Send the quote to", required=False)

    def __init__(self, data: Any, *, reservation: Allocation, initial: dict[str, Any]) -> None:
        self.reservation, self.people = reservation, people_of(reservation)
        super().__init__(data, initial=initial)
        self.fields["email"].widget.attrs["placeholder"] = self.people[0].email if self.people else ""
        self.fields["price_per_gpu_hour"].widget.attrs["placeholder"] = "Automatic"
        if not self.people:
            self.fields["email"].help_text = "With no address, you pass the quote on yourself."
        self.order_fields(["count", "start", "term", "last_day", "price_per_gpu_hour", "email"])

    def unpriced_lines(self) -> list[LineOffer]:
        raise NotImplementedError

    def lines(self) -> list[LineOffer]:
        price = self.cleaned_data["price_per_gpu_hour"]
        return [renewals.at_price(line, price) for line in self.unpriced_lines()]

    def offer(self, *, actor: str, salesperson: User | None = None) -> Quote:
        email = self.cleaned_data["email"]
        known = (person for person in self.people if person.email.lower() == email.lower())
        contact = next(known, Recipient("", email)) if email else None
        try:
            return renewals.offer(
                lines=self.lines(),
                contact=contact,
                actor=actor,
                salesperson=salesperson,
                **self.first_refusal(),
            )
        except Refused as refusal:
            refusal.field = "price_per_gpu_hour" if refusal.field == "price" else refusal.field
            raise


class RenewalForm(FollowingForm, TermForm):
    for_staff = True

    count = CountField(label="Number of GPUs", required=False)
    term = TermField(label="Term")
    last_day = LastDayField()
    together = forms.BooleanField(required=False)

    def __init__(self, data: Any, *, reservation: Allocation) -> None:
        self.others = renewals.ending_with(reservation)
        before = Length.of((reservation.first_refusal or reservation).term)
        length = before if 0 < before.months <= MAX_STAFF_MONTHS or not before.days else Length(12)
        initial = {"count": reservation.count, "term": length.code, "together": True}
        super().__init__(data, reservation=reservation, initial=initial)
        if self.others:
            listed = ", ".join(f"{each} ({each.count:,} × {each.block.gpu})" for each in self.others)
            self.fields["together"].label = f"Also renew what ends with it: {listed}"
        else:
            del self.fields["together"]

    def clean_last_day(self) -> Any:
        self.cleaned_data["start"] = self.reservation.end
        return super().clean_last_day()

    def unpriced_lines(self) -> list[LineOffer]:
        given = self.cleaned_data
        others = self.others if given.get("together") else []
        first = renewals.renewal(self.reservation, length=given["term"], count=given["count"])
        return [first, *(renewals.renewal(each, length=given["term"]) for each in others)]


class ExpansionForm(FollowingForm):
    count = CountField(label="GPUs to add")
    start = StartField(label="From")

    def __init__(self, data: Any, *, reservation: Allocation) -> None:
        # A quote ends with the first day of its term, so a start today would leave them hours to answer.
        after_quote = today() + QuoteWording.current().valid_days * DAY
        start = max(reservation.start, after_quote if after_quote < reservation.end else today())
        initial = {"count": reservation.count, "start": start}
        super().__init__(data, reservation=reservation, initial=initial)

    def unpriced_lines(self) -> list[LineOffer]:
        given = self.cleaned_data
        return [renewals.expansion(self.reservation, count=given["count"], start=given["start"])]
