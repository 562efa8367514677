"""Maintenance on the desk. It is here, and not in inventory, because it can write to customers."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.decorators import action, display

from inventory import holds
from inventory.common.admin import DeskAdmin, admin_url, locked_on_post, two_lines
from inventory.common.history import actor_of, history_of
from inventory.common.terms import today
from inventory.maintenance import shortage_in
from inventory.maintenance_form import MaintenanceForm
from inventory.models import Allocation, Maintenance
from planner.admin.emailed import who_is_emailed
from planner.sales.contacts import people_of
from planner.sales.maintenance_notices import call_off_maintenance, tell_of_maintenance, who_expects


@admin.register(Maintenance)
class MaintenanceAdmin(DeskAdmin):
    list_display = ["reference", "stage", "gpus", "days", "reason"]
    csv_columns = ["reference", "stage", "block", "count", "start", "end", "reason"]
    search_fields = ["reference", "block__reference", "reason"]
    search_help_text = "Reference, block or reason"
    ordering = ["-start", "-pk"]
    when_empty = "No GPUs have been taken out of service."
    add_label = "Take GPUs out"
    actions_detail = ["tell", "finish"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("inventory.view_allocation")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("inventory.add_allocation")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("inventory.change_allocation")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Maintenance]:
        return super().get_queryset(request).select_related("block__gpu", "block__region")

    def lock(self, request: HttpRequest, record: Maintenance) -> None:
        holds.lock(record.block)

    @display(description="Status", label={"out": "danger", "planned": "warning"})
    def stage(self, window: Maintenance) -> tuple[str, str]:
        if not window.is_live:
            return "cancelled", "Cancelled"
        if window.end <= today():
            return "over", "Over"
        return ("planned", "Planned") if window.start > today() else ("out", "Out now")

    @display(description="GPUs", ordering="count")
    def gpus(self, window: Maintenance) -> str:
        return two_lines(f"{window.count:,} × {window.block.gpu}", window.block)

    @display(description="Days", ordering="start")
    def days(self, window: Maintenance) -> str:
        return str(window.term)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        initial = {"block": request.GET.get("block"), "start": today(), "last_day": today()}
        form, saved = MaintenanceForm(request.POST or None, initial=initial), []

        def act() -> str:
            saved.append(form.save(actor=actor_of(request)))
            return f"Recorded maintenance {saved[0]}."

        response = self.ask(
            request,
            title="Take GPUs out of service",
            explanation="They are not sold for those days. The next page names whoever may be short.",
            form=form,
            act=act,
            back="../",
            button="Take them out",
        )
        return redirect("admin:inventory_maintenance_change", saved[0].pk) if saved else response

    @locked_on_post
    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        window = self.find(request, object_id)
        if request.method == "POST" and not self.has_change_permission(request):
            raise PermissionDenied
        form, shortage = MaintenanceForm(request.POST or None, window=window), shortage_in(window)
        told = who_expects(window)
        return self.ask(
            request,
            title=str(window),
            form=form,
            edits=True,
            act=lambda: f"Saved maintenance {form.save(actor=actor_of(request))}.",
            back=admin_url(window),
            template="planner/admin/maintenance.html",
            original=window,
            stage=self.stage(window),
            shortage=shortage,
            affected=[(each, people_of(each)) for each in shortage.reservations],
            up_to_date={each.person.email for each in told if each.is_current},
            misinformed=[each for each in told if not each.is_current],
            lines=history_of(window),
        )

    @action(permissions=["change"])
    @locked_on_post
    def tell(self, request: HttpRequest, object_id: str) -> HttpResponse:
        window = self.find(request, object_id)
        affected = shortage_in(window).reservations
        emailed = who_is_emailed(person.email for each in affected for person in people_of(each))

        def act() -> str:
            rest = ", ".join(map(str, tell_of_maintenance(window=window, actor=actor_of(request))))
            return f"{emailed} We have no address for {rest}." if rest else emailed

        return self.ask_about(
            request,
            window,
            "Tell the customers",
            f"The email has the days, the count and the reason. {emailed} "
            "Whoever has been told of these days and this count is not emailed again.",
            act=act,
            facts=_facts(window) | {"Affected": ", ".join(map(str, affected))},
        )

    @action(permissions=["change"])
    @locked_on_post
    def finish(self, request: HttpRequest, object_id: str) -> HttpResponse:
        window = self.find(request, object_id)
        told = [each.person.email for each in who_expects(window)]
        emailed = who_is_emailed(told) if told else "No customer has been told of it, so nobody is emailed."

        def act() -> str:
            call_off_maintenance(window=window, actor=actor_of(request))
            return f"The GPUs of {window} are back in service. {emailed}"

        return self.ask_about(
            request,
            window,
            "Put the GPUs back",
            f"The {window.count:,} GPUs of {window.block} are in service from today, and can be sold again. "
            f"{emailed}",
            act=act,
            facts=_facts(window),
        )


def _facts(window: Allocation) -> dict[str, object]:
    return {
        "Status": window.status,
        "GPUs": f"{window.count:,}",
        "Days": window.term,
        "Reason": window.reason,
    }
