"""Whom to write to about a reservation."""

from typing import NamedTuple

from django.conf import settings

from inventory.common.language import ENGLISH
from inventory.models import Allocation
from planner.models.requests import Request


class Recipient(NamedTuple):
    name: str
    email: str
    language: str = ENGLISH
    contact_id: int | None = None


def people_of(reservation: Allocation) -> list[Recipient]:
    """Its customer's contacts, with whoever asked for it first. With no customer, only that person."""
    request = Request.objects.filter(quotes__holds=reservation).first()
    asked = (
        Recipient(request.name, request.email, request.language) if request and request.has_address else None
    )
    if reservation.sold_to is None:
        return [asked] if asked else []
    contacts = [
        Recipient(each.name, each.email, each.language, each.pk)
        for each in reservation.sold_to.contacts.all()
    ]
    return sorted(contacts, key=lambda each: not asked or each.email != asked.email.lower())


def owner_address(reservation: Allocation) -> str:
    """That of its owner, or else of its customer's, or else of sales."""
    owners = (reservation.owner, reservation.sold_to and reservation.sold_to.owner)
    reachable = (owner.email for owner in owners if owner and owner.is_active and owner.email)
    return next(reachable, settings.PLANNER_SALES_EMAIL)
