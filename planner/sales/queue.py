"""Working the queue of requests: owners, next actions, notes, duplicates and contact details."""

from datetime import date, timedelta
from functools import reduce
from operator import or_

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Case, Count, F, Q, QuerySet, When
from django.db.models.functions import ExtractDay, ExtractMonth, ExtractYear, Lower
from django.utils import timezone

from inventory.common.actions import Action
from inventory.common.history import log_action
from inventory.common.terms import today
from notifications.models.messages import Message
from notifications.outbox import messages_about, withdraw_all
from planner.models.notes import Note
from planner.models.requests import Request
from planner.requests.lifecycle import RECEIVED
from planner.sales import notices
from planner.sales.customers import correct_first_contact
from planner.sales.transitions import Event, apply, lock_request, require_not_erased

ASSIGNED = Action("request.assigned", "Assigned to {owner}.")
NEXT_ACTION_SET = Action("request.next_action_set", "Next action: {next_action}{due_on:?, by {due_on:date}}.")
NOTE_ADDED = Action("request.note_added", "Added a note.")
CONTACT_CORRECTED = Action("request.contact_corrected", "Corrected the contact details.")
LINK_RENEWED = Action("request.link_renewed", "Revoked the private link, and sent a new one.")

# A new request with no date of its own is overdue after this.
TIME_TO_FIRST_ANSWER = timedelta(days=2)
DUPLICATE = "Duplicate"
# A short list, so that reasons can be counted.
LOST_REASONS = (
    "Price",
    "No capacity in time",
    "Chose another provider",
    "Project cancelled",
    "No answer",
    DUPLICATE,
    "Other",
)
IS_OPEN = Q(status__in=Request.OPEN)
# A day counts as 1/30 of a month, and a ramp has only its first count until it is full.
MONTHS_UNTIL_FULL = (
    (ExtractYear("full_from") - ExtractYear("start")) * 12
    + (ExtractMonth("full_from") - ExtractMonth("start"))
    + (ExtractDay("full_from") - ExtractDay("start")) / 30.0
)
GPU_MONTHS = F("count") * (F("months") + (F("weeks") * 7 + F("days")) / 30.0) - Case(
    When(full_from__isnull=False, then=(F("count") - F("first_count")) * MONTHS_UNTIL_FULL), default=0.0
)


def salespeople() -> QuerySet[User]:
    may_change = Q(user_permissions__codename="change_request") | Q(
        groups__permissions__codename="change_request"
    )
    staff = User.objects.filter(may_change | Q(is_superuser=True), is_staff=True, is_active=True)
    return staff.distinct().order_by("username")


def salesperson_named(login: str) -> User | None:
    """The member of staff with this login, if they can own a request."""
    return salespeople().filter(username=login).first()


def is_overdue() -> Q:
    unanswered = Q(status=Request.Status.NEW, created_at__lt=timezone.now() - TIME_TO_FIRST_ANSWER)
    return Q(next_action_on__lt=today()) | (unanswered & Q(next_action_on=None))


def overdue() -> QuerySet[Request]:
    return Request.objects.filter(is_overdue())


def is_likely_duplicate() -> Q:
    """Open, and from the same address or company as another open request. Needs `with_company_key`."""
    still_open = with_company_key(Request.objects.filter(IS_OPEN))

    def repeated(field: str) -> QuerySet:
        groups = still_open.exclude(**{field: ""}).values(field).annotate(requests=Count("pk"))
        return groups.filter(requests__gt=1).values(field)

    return IS_OPEN & (Q(email__in=repeated("email")) | Q(company_key__in=repeated("company_key")))


def with_company_key(requests: QuerySet[Request]) -> QuerySet[Request]:
    return requests.annotate(company_key=Lower("company"))


def others_from_same_customer(request: Request) -> QuerySet[Request]:
    same = Q(email=request.email) | (Q(company__iexact=request.company) if request.company else Q())
    return Request.objects.filter(same).exclude(pk=request.pk).order_by("-created_at")


def messages_of(request: Request) -> QuerySet[Message]:
    """The messages about the request or any of its quotes, newest first."""
    return reduce(or_, map(messages_about, [request, *request.quotes.all()]))


@transaction.atomic
def lose(*, request: Request, reason: str, details: str, actor: str) -> None:
    """Mark the request as lost. The details become a note, so that reasons stay few enough to count."""
    apply(Event.LOST, request=request, actor=actor, reason=reason)
    if details:
        add_note(request=request, text=f"Why it was lost: {details}", actor=actor)


@transaction.atomic
def assign(*, request: Request, owner: User | None, actor: str) -> None:
    request = lock_request(request)
    if request.owner != owner:
        request.owner = owner
        request.save(update_fields=["owner"])
        log_action(request, ASSIGNED, actor=actor, owner=owner or "nobody")


@transaction.atomic
def set_next_action(*, request: Request, action: str, due_on: date | None, actor: str) -> None:
    request = lock_request(request)
    if (request.next_action, request.next_action_on) != (action, due_on):
        request.next_action, request.next_action_on = action, due_on
        request.save(update_fields=["next_action", "next_action_on"])
        log_action(request, NEXT_ACTION_SET, actor=actor, next_action=action or "none", due_on=due_on)


@transaction.atomic
def add_note(*, request: Request, text: str, actor: str) -> Note:
    log_action(request, NOTE_ADDED, actor=actor)
    return request.staff_notes.create(author=actor, text=text)


@transaction.atomic
def correct_contact(*, request: Request, name: str, email: str, company: str, actor: str) -> None:
    """Save the details. A new address gets a new link, as the old one may have gone to a stranger."""
    request = lock_request(request)
    require_not_erased(request)
    old_email = request.email
    request.name, request.email, request.company = name, email, company
    request.save(update_fields=["name", "email", "company"])
    log_action(request, CONTACT_CORRECTED, actor=actor)
    if email != old_email:
        correct_first_contact(request, old_email=old_email)
        _replace_link(request, sent_to=old_email, actor=actor)


@transaction.atomic
def renew_link(*, request: Request, actor: str) -> None:
    """Revoke the private link, withdraw the unsent emails that hold it, and email a new one."""
    request = lock_request(request)
    require_not_erased(request)
    _replace_link(request, sent_to=request.email, actor=actor)


def _replace_link(request: Request, *, sent_to: str, actor: str) -> None:
    withdraw_all(
        messages_of(request).filter(kind__in=[RECEIVED, *notices.WITH_PRIVATE_LINK], recipient=sent_to)
    )
    request.revoke_links()
    log_action(request, LINK_RENEWED, actor=actor)
    notices.link_renewed(request)
