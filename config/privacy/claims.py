"""Asking for one's data or its erasure, and meeting that claim, by a confirmed email or through staff."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.privacy import traces
from config.privacy.erasure import erase_person
from config.privacy.export import export_of
from config.privacy.holdings import Holdings, about_any
from config.privacy.models import LINK_HOURS, LINK_LIFETIME, Claim
from notifications.links import absolute, follow
from notifications.models.messages import Message
from notifications.outbox import queue_email, still_true

LINK_KIND = "privacy.link"


def open_claims() -> QuerySet[Claim]:
    return Claim.objects.filter(created_at__gt=timezone.now() - LINK_LIFETIME).exclude(email="")


def claim_for(token: str, *, purpose: str) -> Claim:
    return follow(token, purpose=purpose, among=open_claims().filter(purpose=purpose))


@transaction.atomic
def send_link(*, email: str, purpose: str) -> Claim:
    """Nothing is looked up here, so neither the answer nor its timing tells whether the address is known."""
    claim = Claim.objects.create(email=email, purpose=purpose)
    erases = purpose == Claim.Purpose.ERASE
    queue_email(
        kind=LINK_KIND,
        to=email,
        subject=_("Confirm that we should erase your data") if erases else _("Get a copy of your data"),
        template="config/privacy/link.txt",
        context={"erases": erases, "url": absolute(claim.private_path), "hours": LINK_HOURS},
        about=claim,
    )
    return claim


@still_true(LINK_KIND)
def link_still_works(message: Message) -> bool:
    return open_claims().filter(pk__in=[message.object_id]).exists()


@transaction.atomic
def export(*, email: str, claim: Claim) -> dict[str, Any]:
    """`claim` is the one behind the person's link, or a new one that names a member of staff."""
    holdings = Holdings(email)
    _note_met(claim, holdings)
    return export_of(holdings)


@transaction.atomic
def erase(*, email: str, claim: Claim) -> None:
    """It also ends every link that was sent to the address, this one among them."""
    holdings = Holdings(email)
    _note_met(claim, holdings)
    close(Claim.objects.filter(email=email))
    erase_person(holdings, actor=claim.actor)


@transaction.atomic
def close(claims: QuerySet[Claim]) -> None:
    """One that was met stays as proof, without its address. The others leave nothing."""
    traces.delete_messages(Message.objects.filter(about_any(claims)))
    claims.filter(met_at=None).delete()
    claims.update(email="")


def _note_met(claim: Claim, holdings: Holdings) -> None:
    """Only these fields are written, so that a download cannot put back an address that was just erased."""
    claim.met_at, claim.covered = timezone.now(), ", ".join(holdings.summary())
    if claim.pk:
        Claim.objects.filter(pk=claim.pk).update(met_at=claim.met_at, covered=claim.covered)
    else:
        claim.save()
