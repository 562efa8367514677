"""The one reading of a need that pages, the API and commands share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from inventory.errors import Invalid, Refused
from inventory.fields import CountField, LengthField, LineField, StartField
from inventory.models import GpuType
from inventory.needs import Need, Place
from inventory.snapshot import Snapshot, snapshot

AnyForm = TypeVar("AnyForm", bound=forms.BaseForm)
page_with_form = require_http_methods(["GET", "HEAD", "POST"])


def require_valid(form: AnyForm) -> AnyForm:
    """For doors with no page to show a form on: raise its errors under the names that the caller used."""
    if form.is_valid():
        return form
    names = {NON_FIELD_ERRORS: "", **getattr(form, "given_as", {})}
    raise Invalid(
        {names.get(name, name): [str(text) for text in texts] for name, texts in form.errors.items()}
    )


def show_refusal(form: forms.BaseForm, refusal: Refused) -> None:
    """Put a domain function's refusal at its field, or on top if the form has no such field."""
    form.add_error(refusal.field if refusal.field in form.fields else None, str(refusal))


@contextmanager
def refusals_as_field_errors() -> Iterator[None]:
    """For cleaning a field with a domain function."""
    try:
        yield
    except Refused as refusal:
        raise forms.ValidationError(str(refusal), code="refused") from None


class CatalogueForm(forms.Form):
    """Reads `gpu` by any spelling, `region` by name or slug, and `months` or `weeks` in place of `term`."""

    def __init__(
        self, data: Mapping[str, Any] | None = None, *, known: Snapshot | None = None, **options: Any
    ) -> None:
        self._known = known
        self.given_as: dict[str, str] = {}
        super().__init__(data if data is None else self._with_term(data), **options)

    @cached_property
    def known(self) -> Snapshot:
        return self._known or snapshot()

    def _with_term(self, data: Mapping[str, Any]) -> Mapping[str, Any]:
        given = [unit for unit in ("months", "weeks") if data.get(unit) not in (None, "")]
        # An option of a fit has 0 for the unit that it does not use, and scripts pass both on.
        given = [unit for unit in given if str(data[unit]) != "0"] or given
        if data.get("term"):
            return data
        self.given_as["term"] = given[0] if given else "months"
        # Months and weeks together make a code that names no term, and are refused as such.
        return {**dict(data.items()), "term": "".join(f"{data[unit]}{unit[0]}" for unit in given)}

    def _gpu_in(self, field: str) -> GpuType | None:
        spelling = self.cleaned_data[field]
        with refusals_as_field_errors():
            return self.known.gpu(spelling) if spelling else None

    def clean_gpu(self) -> GpuType | None:
        return self._gpu_in("gpu")

    def clean_backup_gpu(self) -> GpuType | None:
        return self._gpu_in("backup_gpu")

    def clean_region(self) -> Place:
        name = self.cleaned_data["region"]
        if name.casefold() in ("", "any", "eu"):
            return Place(eu_only=name.casefold() == "eu")
        with refusals_as_field_errors():
            return Place(self.known.region(name))


class NeedForm(CatalogueForm):
    gpu = LineField(label=_("GPU"))
    count = CountField(label=_("Number of GPUs"))
    start = StartField(label=_("Start date"))
    term = LengthField(label=_("Term"))
    region = LineField(label=_("Region"), required=False)
    backup_gpu = LineField(label=_("Backup GPU"), required=False)
    backup_count = CountField(label=_("Number of backup GPUs"), required=False)
    latest_start = StartField(label=_("Latest start"), required=False)
    min_count = CountField(label=_("Smallest count"), required=False)

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("backup_gpu") and given["backup_gpu"] == given.get("gpu"):
            self.add_error("backup_gpu", _("Choose a backup that differs from the first choice."))
        if given.get("latest_start") and given.get("start") and given["latest_start"] < given["start"]:
            self.add_error("latest_start", _("The latest start cannot come before the start date."))
        if given.get("min_count") and given.get("count") and given["min_count"] > given["count"]:
            self.add_error("min_count", _("The smallest count cannot be more than the number of GPUs."))

    def need(self) -> Need:
        given = self.cleaned_data
        return Need(
            gpu=given["gpu"],
            count=given["count"],
            start=given["start"],
            length=given["term"],
            place=given["region"],
            backup_gpu=given["backup_gpu"],
            backup_count=given["backup_count"] if given["backup_gpu"] else None,
            latest_start=given["latest_start"],
            min_count=given["min_count"],
        )
