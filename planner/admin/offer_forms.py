"""The offer form. Its own fields are the first line, so an offer of one line needs no formset data."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.db.models import Q

from inventory.common.admin_inputs import DECIMALS, price_field, style_form
from inventory.common.codes import CURRENCY_ERRORS, CodeField
from inventory.common.errors import Refused
from inventory.common.fields import CountField, FreeTextField, LineField, StartField
from inventory.common.money import Money
from inventory.common.term_forms import LastDayField, TermField, TermForm
from inventory.common.terms import today
from inventory.models import Block
from planner.admin.forms import address_field, clause_fields
from planner.models.lines import MAX_EXTRA_AMOUNT, MAX_EXTRAS, MAX_LINES, QuoteExtra
from planner.models.wording import CLAUSES, MAX_VALID_DAYS
from planner.sales.drafts import Draft, ExtraOffer, LineOffer
from planner.sales.renewal_forms import FIRST_REFUSAL, FirstRefusalForm

PREPAYMENT = ["prepay_percent", "prepay_discount_percent"]
BUYER = ["buyer_name", "buyer_address", "buyer_vat_id"]


class BlockField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Block) -> str:
        return f"{obj}: {obj.count:,} × {obj.gpu} in {obj.region}{'' if obj.listed else ' (unlisted)'}"


class LineForm(TermForm):
    for_staff = True

    block = BlockField(Block.objects.none(), empty_label="Choose a block")
    count = CountField(label="Number of GPUs")
    start = StartField(label="Start date")
    term = TermField(label="Term")
    last_day = LastDayField()
    price = price_field()

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        on_sale = Block.objects.filter(Q(available_until=None) | Q(available_until__gt=today()))
        ordered = on_sale.select_related("gpu", "region").order_by("gpu", "reference")
        self.fields["block"].queryset = ordered  # type: ignore[attr-defined]
        self.fields["price"].widget.attrs["placeholder"] = "Automatic"

    def line(self, currency: str | None) -> LineOffer | None:
        """The line, if its own fields are valid."""
        data = getattr(self, "cleaned_data", {})
        if not ({"block", "count", "start", "term", "price"} <= data.keys() and currency):
            return None
        price = data["price"] and Money(data["price"], currency)
        term = data["term"].term_from(data["start"])
        return LineOffer(data["block"], data["count"], term, price, data["term"])


class ExtraForm(forms.Form):
    description = LineField()
    amount = forms.DecimalField(min_value=0, max_value=MAX_EXTRA_AMOUNT, decimal_places=2, **DECIMALS)
    per = forms.ChoiceField(label="Charged", choices=QuoteExtra.Per.choices)


def _formset(form: type[forms.Form], most: int) -> Any:
    return forms.formset_factory(form, extra=0, max_num=most, absolute_max=most, validate_max=True)


FORMSETS = {"lines": _formset(LineForm, MAX_LINES - 1), "extras": _formset(ExtraForm, MAX_EXTRAS)}


def _percent_field(label: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label, required=False, min_value=0, max_value=100, decimal_places=2, **DECIMALS
    )


class OfferForm(LineForm, FirstRefusalForm):
    """`initial` may have `lines`, which are those after the first, and `extras`: each a list of values."""

    currency = CodeField(validators=[RegexValidator(r"^[A-Z]{3}\Z")], error_messages=CURRENCY_ERRORS)
    # For scripts. The page leaves it empty, and is checked by `Shown`.
    replaces = forms.IntegerField(required=False, widget=forms.HiddenInput)
    valid_days = forms.IntegerField(
        label="Days valid",
        min_value=1,
        max_value=MAX_VALID_DAYS,
        help_text="The GPUs are held for as long, but never past the first day of the term.",
    )
    prepay_percent = _percent_field("Share paid up front, in %")
    prepay_discount_percent = _percent_field("Discount for that, in %")
    buyer_name = LineField(label="The buyer's legal name", required=False)
    buyer_address = address_field("The buyer's address")
    buyer_vat_id = LineField(label="The buyer's VAT ID", required=False, max_length=40)
    remarks = FreeTextField(
        label="Remarks", required=False, help_text="Shown at the top of the quote and its email."
    )

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.fields.update(clause_fields())
        self.formsets = {prefix: self._formset(prefix, data) for prefix in FORMSETS}

    def _formset(self, prefix: str, data: Any) -> Any:
        if data is None:
            formset = FORMSETS[prefix](prefix=prefix, initial=self.initial.get(prefix))
        else:
            none = {f"{prefix}-TOTAL_FORMS": "0", f"{prefix}-INITIAL_FORMS": "0"}
            formset = FORMSETS[prefix](none | dict(data.items()), prefix=prefix)
        for row in formset:
            row.empty_permitted = False
            style_form(row)
        return formset

    def is_valid(self) -> bool:
        parts = [super().is_valid(), *(formset.is_valid() for formset in self.formsets.values())]
        return all(parts)

    def values(self) -> dict[str, Any]:
        """What the form shows, valid or not, in the shape of `initial`."""
        rows = {prefix: [_values(row) for row in formset] for prefix, formset in self.formsets.items()}
        return _values(self) | rows

    def as_posted(self) -> "OfferForm":
        """The form as it would be if it were sent now."""
        parts: list[forms.Form] = [self]
        for formset in self.formsets.values():
            parts += [formset.management_form, *formset]
        return OfferForm({field.html_name: field.value() for part in parts for field in part})

    def draft(self) -> Draft | None:
        """The offer once all its lines are valid, with as much of the rest as is."""
        self.is_valid()
        data = self.cleaned_data
        rows = [self, *self.formsets["lines"]]
        lines = [line for row in rows if (line := row.line(data.get("currency")))]
        if len(lines) < len(rows):
            return None
        extras = [ExtraOffer(**row.cleaned_data) for row in self.formsets["extras"] if row.is_valid()]
        return Draft(lines, extras, *(data.get(name) or Decimal(0) for name in PREPAYMENT))

    def figure_fields(self) -> list[forms.BoundField]:
        in_rows = (field for formset in self.formsets.values() for row in formset for field in row)
        return [*self.first_line_fields(), *in_rows, *self.prepayment_fields()]

    def offer_arguments(self) -> dict[str, Any]:
        data = self.cleaned_data
        rest = {name: data[name] for name in ("valid_days", "remarks", "replaces", *BUYER, *FIRST_REFUSAL)}
        return vars(self.draft()) | rest | {"wording": {name: data[name] for name in CLAUSES}}

    def show_at_field(self, refusal: Refused) -> bool:
        """Put the refusal of a line or an extra, such as `lines.1.count`, at its field, if it names one."""
        rows = {"lines": [self, *self.formsets["lines"]], "extras": list(self.formsets["extras"])}
        match (refusal.field or "").split("."):
            case [prefix, position, name]:
                row = rows[prefix][int(position)]
                row.add_error(name if name in row.fields else "term", str(refusal))
                return True
        return False

    def first_line_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in (*LineForm.base_fields, "currency", "valid_days")]

    def prepayment_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in PREPAYMENT]

    def condition_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in (*BUYER, *CLAUSES)]

    def has_prepayment(self) -> bool:
        return any(field.value() for field in self.prepayment_fields())

    def has_condition_errors(self) -> bool:
        return any(field.errors for field in self.condition_fields())


def unreadable(fields: Iterable[forms.BoundField]) -> list[str]:
    """The errors of what was typed, to stand beside a total that leaves it out."""
    return [f"{field.label}: {error}" for field in fields if field.value() for error in field.errors]


def _values(form: forms.BaseForm) -> dict[str, Any]:
    return {field.name: field.value() for field in form}
