"""A block's rates, edited on its page."""

from typing import Any

from django import forms
from django.http import HttpRequest

from inventory.common.admin import DeskInline
from inventory.common.admin_inputs import DECIMALS
from inventory.common.limits import MAX_RATES
from inventory.models import Rate


class RateFormSet(forms.BaseInlineFormSet[Rate, Any, Any]):
    default_error_messages = {"too_many_forms": "A block has at most %(num)d rates."}

    def validate_unique(self) -> None:
        """Django would put the error above the table, and not at the field."""
        seen = set()
        for form in self.forms:
            if (months := form.cleaned_data.get("months")) and not form.cleaned_data.get("DELETE"):
                if months in seen:
                    form.add_error("months", "Two rates start from the same term. Change or delete one.")
                seen.add(months)

    def save_existing_objects(self, commit: bool = True) -> list[Rate]:
        """Take the edited rows out first, as one may take over the term of another."""
        edited = [form.instance.pk for form in self.initial_forms if form.has_changed()]
        Rate.objects.filter(pk__in=edited).delete()
        return super().save_existing_objects(commit)


class RateInline(DeskInline):
    """Whoever may see or change a block may see or change its rates."""

    model = Rate
    formset = RateFormSet
    extra = 1  # “Add another” needs JavaScript
    max_num = MAX_RATES
    verbose_name_plural = "Rates for longer terms"

    def get_formset(self, request: HttpRequest, obj: Any = None, **options: Any) -> Any:
        return super().get_formset(request, obj, validate_max=True, **options)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        decimals = DECIMALS if db_field.name == "price_per_gpu_hour" else {}
        return super().formfield_for_dbfield(db_field, request, **options | decimals)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("inventory.view_block") or self.has_change_permission(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("inventory.change_block" if obj else "inventory.add_block")

    has_add_permission = has_delete_permission = has_change_permission
