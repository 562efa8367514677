"""Maintenance: GPUs that are out of service for some days."""

from datetime import date, datetime
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from inventory.api.holds import Commitment
from inventory.common.forms import require_valid
from inventory.common.history import actor_of
from inventory.common.schemas import Count, UpdatedSince
from inventory.maintenance import shortage_in
from inventory.maintenance_form import MaintenanceForm
from inventory.models import Allocation, AllocationQuerySet
from planner.sales.maintenance_notices import call_off_maintenance, tell_of_maintenance

router = Router(tags=["Maintenance"])


class NewMaintenance(Schema):
    block: str = Field(max_length=60, description="A block's reference.", examples=["FRA-1"])
    count: Count
    start: date
    end: date = Field(description="The first day back in service.")
    reason: str
    notify: bool = Field(False, description="Email the affected customers, with the reason.")


class Window(Schema):
    reference: str
    status: Literal["out", "released"] = Field(description="`released` if it was cancelled.")
    block: str = Field(alias="block.reference")
    count: int
    start: date
    end: date = Field(description="Exclusive.")
    reason: str
    updated_at: datetime
    affected: list[Commitment] = Field(description="The reservations that may be short of GPUs.")

    @staticmethod
    def resolve_affected(window: Allocation) -> list[Allocation]:
        return shortage_in(window).reservations


@router.post("maintenance", response={201: Window}, summary="Take GPUs out of service")
def add_maintenance(request: HttpRequest, body: NewMaintenance) -> Status[Allocation]:
    """It is recorded even if the GPUs are sold, and no more are sold for those days than are left."""
    form = require_valid(MaintenanceForm(body.model_dump()))
    with transaction.atomic():
        window = form.save(actor=actor_of(request))
        if body.notify:
            tell_of_maintenance(window=window, actor=actor_of(request))
    return Status(201, window)


@router.get("maintenance", response=list[Window], summary="List the maintenance")
@paginate
def list_maintenance(request: HttpRequest, updated_since: UpdatedSince = None) -> QuerySet[Allocation]:
    """Past, coming and cancelled, oldest first."""
    return _windows().updated_since(updated_since)


@router.delete("maintenance/{reference}", response=Window, summary="Put the GPUs back")
def end_maintenance(request: HttpRequest, reference: str) -> Allocation:
    """They are in service from today. A window that had not begun before today is cancelled.

    Customers who were told of it are emailed.
    """
    if window := _windows().filter(reference=reference).first():
        return call_off_maintenance(window=window, actor=actor_of(request))
    raise Http404("There is no maintenance with this reference.")


def _windows() -> AllocationQuerySet:
    return Allocation.objects.filter(kind=Allocation.Kind.MAINTENANCE).select_related("block").order_by("pk")
