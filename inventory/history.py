"""The line that each action leaves on its record."""

from collections.abc import Iterable

from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from inventory.bulk import insert
from inventory.models import HistoryLine

CUSTOMER = "customer"
SYSTEM = "system"


def token_name(request: HttpRequest) -> str | None:
    """The name of the API token that the request was let in with, if any."""
    return getattr(request, "token_name", None)


def actor_of(request: HttpRequest) -> str:
    """Who acts through an admin or API request."""
    if name := token_name(request):
        return f"API token {name}"
    return request.user.get_username() if request.user.is_authenticated else CUSTOMER


def record(about: Model, text: str, *, actor: str) -> None:
    content_type = ContentType.objects.get_for_model(about)
    HistoryLine.objects.create(content_type=content_type, object_id=about.pk, actor=actor, text=text)


def record_each(lines: Iterable[tuple[Model, str]], *, actor: str) -> None:
    """As `record`, for many records at once."""
    content_type = ContentType.objects.get_for_model
    new = [
        HistoryLine(content_type_id=content_type(about).pk, object_id=about.pk, actor=actor, text=text)
        for about, text in lines
    ]
    insert(HistoryLine, new)


def history_of(about: Model) -> QuerySet[HistoryLine]:
    return HistoryLine.objects.filter(
        content_type=ContentType.objects.get_for_model(about), object_id=about.pk
    )
