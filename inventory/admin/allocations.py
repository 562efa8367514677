"""Holds and reservations. Nothing but the customer's name is edited: the rest changes through actions."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from unfold.decorators import action, display

from inventory import holds
from inventory.admin.catalogue import NameField
from inventory.desk import DeskAdmin, admin_url
from inventory.history import actor_of, history_of
from inventory.hold_forms import ChangeForm, ExpiryForm, HoldForm
from inventory.models import Allocation
from inventory.terms import today

EXPIRING_WITHIN = timedelta(hours=24)
RENEWAL_MONTHS = 3
STATE_COLOURS = {"held": "warning", "reserved": "success"}


class ReleaseForm(forms.Form):
    """Whoever meant to release a hold must not release the reservation that it has since become."""

    seen_as = forms.CharField(widget=forms.HiddenInput, required=False)


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("held", "Held"),
            ("expiring", "Held, expiring within a day"),
            ("reserved", "Reserved"),
            ("ending", f"Reserved, ending within {RENEWAL_MONTHS} months"),
            ("over", "Ended, released or expired"),
        ]

    def queryset(self, request: HttpRequest, queryset: Any) -> QuerySet[Allocation]:
        return {
            "held": queryset.holds(),
            "expiring": queryset.holds().filter(expires_at__lte=timezone.now() + EXPIRING_WITHIN),
            "reserved": queryset.reservations().filter(end__gt=today()),
            "ending": queryset.ending_within(months=RENEWAL_MONTHS),
            "over": queryset.exclude(pk__in=Allocation.objects.live().filter(end__gt=today())),
        }.get(self.value() or "", queryset)


@admin.register(Allocation)
class AllocationAdmin(DeskAdmin):
    list_display = [
        "reference",
        "state",
        "customer",
        "block",
        "gpu",
        "count",
        "start",
        "last_day",
        "expires_at",
    ]
    list_filter = [StateFilter, "block__gpu", "block__region"]
    search_fields = ["reference", "customer", "block__reference"]
    ordering = ["-pk"]
    fields = ["customer"]
    actions_detail = ["confirm", "extend", "resize", "release"]
    change_form_before_template = "inventory/admin/allocation.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Allocation]:
        return super().get_queryset(request).select_related("block__gpu", "block__region")

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        return super().get_form(request, obj, change, field_classes={"customer": NameField}, **options)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> Any:
        context["lines"] = history_of(context["original"])
        return super().render_change_form(request, context, *args, **options)

    def save_model(self, request: HttpRequest, obj: Allocation, form: Any, change: bool) -> None:
        # The other fields were read without the lock, and may be out of date.
        obj.save(update_fields=["customer"])

    def has_delete_permission(self, request: HttpRequest, obj: Allocation | None = None) -> bool:
        return False

    def get_actions_detail(self, request: HttpRequest, object_id: str) -> list[Any]:
        """Only those that its state allows."""
        found = self.get_object(request, str(object_id))
        if not found or not found.is_live:
            return []
        actions = super().get_actions_detail(request, object_id)
        return [each for each in actions if found.is_live_hold or each.path in ("resize", "release")]

    @display(label=STATE_COLOURS, ordering="status")
    def state(self, allocation: Allocation) -> tuple[str, str]:
        return allocation.state, Allocation.Status(allocation.state).label

    @display(description="GPU", ordering="block__gpu")
    def gpu(self, allocation: Allocation) -> str:
        return allocation.block.gpu.name

    @display(description="Last day", ordering="end")
    def last_day(self, allocation: Allocation) -> date:
        return allocation.term.last_day

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = HoldForm(request.POST or None, initial={"start": today(), "term": "12m", **request.GET.dict()})
        return self.ask(
            request,
            title="Place a hold",
            explanation="The GPUs are set aside until the hold expires, or until you confirm or release it.",
            form=form,
            act=lambda: f"Placed the hold {form.place(actor=actor_of(request)).summary}.",
            back=reverse("admin:inventory_allocation_changelist"),
            button="Place the hold",
        )

    @action(description="Confirm", permissions=["change"], icon="check")
    def confirm(self, request: HttpRequest, object_id: str) -> HttpResponse:
        hold = self.find(request, object_id)
        return self.ask(
            request,
            title=f"Confirm {hold} as a reservation?",
            explanation=f"{hold.summary} will keep its GPUs in {hold.block} for the whole term.",
            act=lambda: f"{holds.confirm_hold(hold=hold, actor=actor_of(request))} is now a reservation.",
            back=admin_url(hold),
        )

    @action(description="Extend", permissions=["change"], icon="more_time")
    def extend(self, request: HttpRequest, object_id: str) -> HttpResponse:
        hold = self.find(request, object_id)
        later = (hold.expires_at or timezone.now()) + holds.HOLD_LIFETIME
        form = ExpiryForm(request.POST or None, initial={"expires_at": later})

        def act() -> str:
            holds.extend_hold(hold=hold, until=form.cleaned_data["expires_at"], actor=actor_of(request))
            return f"Extended the hold {hold}."

        return self.ask(
            request,
            title=f"Extend the hold {hold}",
            form=form,
            act=act,
            back=admin_url(hold),
            button="Extend",
        )

    @action(description="Change", permissions=["change"], icon="edit_calendar")
    def resize(self, request: HttpRequest, object_id: str) -> HttpResponse:
        allocation = self.find(request, object_id)
        form = ChangeForm(request.POST or None, allocation=allocation)
        return self.ask(
            request,
            title=f"Extend, resize or end {allocation} early",
            explanation=f"{allocation.block} must have the GPUs free on every day to come.",
            form=form,
            act=lambda: f"Saved {form.change(actor=actor_of(request)).summary}.",
            back=admin_url(allocation),
            button="Save",
        )

    @action(description="Release", permissions=["change"], icon="lock_open")
    def release(self, request: HttpRequest, object_id: str) -> HttpResponse:
        allocation = self.find(request, object_id)
        form = ReleaseForm(request.POST or None, initial={"seen_as": allocation.status})

        def act() -> str:
            if form.cleaned_data["seen_as"] == Allocation.Status.RESERVED:
                return f"Released {holds.release(allocation=allocation, actor=actor_of(request))}."
            return f"Released {holds.release_hold(hold=allocation, actor=actor_of(request))}."

        return self.ask(
            request,
            title=f"Release the {'hold' if allocation.expires_at else 'reservation'} {allocation}?",
            explanation=f"The GPUs of {allocation.summary} go on sale at once. This cannot be undone.",
            form=form,
            act=act,
            back=admin_url(allocation),
            button="Release",
        )
