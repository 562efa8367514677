"""The inputs of the sales desk's forms."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from unfold import widgets

from inventory.common.limits import MAX_PRICE

DATE_INPUT = forms.DateInput({"type": "date", "class": " ".join(widgets.INPUT_CLASSES)}, format="%Y-%m-%d")


class DecimalInput(widgets.UnfoldAdminTextInputWidget):
    """A text input for decimals. In a number input, an English browser would turn 3,95 into 395."""

    def __init__(self) -> None:
        super().__init__({"inputmode": "decimal", "autocomplete": "off"})

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        """Accept a decimal comma. That of 1,250 may mark thousands, so it stays for the field to refuse."""
        value = super().value_from_datadict(data, files, name)
        if not isinstance(value, str):
            return value
        if re.fullmatch(r"(?![1-9]\d{0,2},\d{3}\Z)[^.,]*,[^.,]*", value.strip()):
            value = value.replace(",", ".")
        return value.replace("_", " ")  # Python alone would read 3_95 as 395

    def format_value(self, value: Any) -> str | None:
        """A stored 4.2000 is shown as 4.20. What was typed is shown as it was."""
        text = super().format_value(value)
        return re.sub(r"(\.\d\d+?)0+\Z", r"\1", text) if text and isinstance(value, Decimal) else text


DECIMALS: dict[str, Any] = {
    "widget": DecimalInput,
    "error_messages": {"invalid": "Enter a number such as 2.10, with no thousands separator."},
}


def price_field(
    label: str = "Price per GPU-hour", *, least: Decimal = Decimal("0.0001")
) -> forms.DecimalField:
    return forms.DecimalField(
        label=label, required=False, min_value=least, max_value=MAX_PRICE, decimal_places=4, **DECIMALS
    )


def style_form(form: forms.BaseForm) -> forms.BaseForm:
    """Give a plain form's inputs the admin's look."""
    for field in form.fields.values():
        if isinstance(field.widget, forms.CheckboxInput | forms.RadioSelect):
            continue
        classes = widgets.SELECT_CLASSES if isinstance(field.widget, forms.Select) else widgets.INPUT_CLASSES
        field.widget.attrs.setdefault("class", " ".join(classes))
    return form


def is_key(value: object) -> bool:
    """Whether it fits a primary key. Django checks that for `pk=`, but a larger `pk__in` crashes SQLite."""
    return re.fullmatch(r"[0-9]{1,18}", str(value)) is not None


class CheckboxesField(forms.ModelMultipleChoiceField):
    widget = widgets.UnfoldAdminCheckboxSelectMultipleWidget

    def clean(self, value: Any) -> Any:
        if not all(map(is_key, self.prepare_value(value or []))):
            raise forms.ValidationError("Choose from the list.")
        return super().clean(value)
