"""Whose a hold or a reservation is, and at what price."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.core.validators import RegexValidator

from inventory.admin.catalogue import NameField
from inventory.common.admin_inputs import price_field
from inventory.common.codes import CURRENCY_ERRORS, CodeField
from inventory.common.fields import LineField
from inventory.models import Allocation, Customer
from inventory.reservations import set_sale_details

OF_THE_SALE = ("sold_to", "price_per_gpu_hour", "currency", "owner", "purchase_order")
AS_SIGNED = ("sold_to", "price_per_gpu_hour", "currency")


class SaleForm(forms.Form):
    """A hold has only its label, and what was signed is not edited."""

    customer = NameField(label="Label", required=False)
    sold_to = forms.ModelChoiceField(
        Customer.objects.all(), label="Customer", required=False, empty_label="None"
    )
    price_per_gpu_hour = price_field("Agreed price per GPU-hour", least=Decimal(0))
    currency = CodeField(
        required=False, validators=[RegexValidator(r"^[A-Z]{3}\Z")], error_messages=CURRENCY_ERRORS
    )
    owner = forms.ModelChoiceField(
        get_user_model().objects.filter(is_staff=True).order_by("username"),
        required=False,
        empty_label="Nobody",
    )
    purchase_order = LineField(required=False)

    def __init__(self, data: Any, *, allocation: Allocation) -> None:
        super().__init__(
            data, initial={name: allocation.serializable_value(name) for name in self.base_fields}
        )
        self.allocation = allocation
        if not allocation.is_reservation:
            self.fields["customer"].label = "Customer"
        fixed = OF_THE_SALE if not allocation.is_reservation else AS_SIGNED if allocation.is_signed else ()
        # A script that posts only the label leaves the rest alone.
        for name in OF_THE_SALE if data and "purchase_order" not in data else fixed:
            del self.fields[name]

    def clean(self) -> None:
        given = self.cleaned_data
        if "currency" in given and "price_per_gpu_hour" in given:
            is_priced = given["price_per_gpu_hour"] is not None
            given["currency"] = (given["currency"] or self.allocation.block.currency) if is_priced else ""

    def save(self) -> None:
        set_sale_details(self.allocation, self.cleaned_data)
