"""Private links: each names one record and serves one purpose, until the record's links are revoked."""

import re
import secrets
from typing import TypeVar

from django.conf import settings
from django.db import models
from django.http import Http404
from django.utils.crypto import constant_time_compare, salted_hmac

TOKEN = re.compile(r"([0-9]{1,18})-[0-9a-f]{40}")


def new_link_key() -> str:
    return secrets.token_hex(16)


class Linked(models.Model):
    """A record that private links lead to."""

    link_key = models.CharField(max_length=32, default=new_link_key, editable=False)

    class Meta:
        abstract = True

    def token(self, purpose: str, *, secret: str | None = None) -> str:
        salt = f"link:{self._meta.concrete_model._meta.label_lower}:{purpose}"  # type: ignore[union-attr]
        signature = salted_hmac(salt, f"{self.pk}:{self.link_key}", secret, algorithm="sha256")
        return f"{self.pk}-{signature.hexdigest()[:40]}"

    def revoke_links(self) -> None:
        self.link_key = new_link_key()
        self.save(update_fields=["link_key"])


Record = TypeVar("Record", bound=Linked)


def follow(token: str, *, purpose: str, among: models.QuerySet[Record]) -> Record:
    """The record that the token names. A wrong, revoked or borrowed token is a plain 404."""
    match = TOKEN.fullmatch(token)
    found = among.filter(pk=match[1]).first() if match else None
    keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    if found and any(constant_time_compare(token, found.token(purpose, secret=key)) for key in keys):
        return found
    raise Http404("This link is not valid.")


def absolute(path: str) -> str:
    """The public address of a path. It comes from the settings, never from a request's Host header."""
    return f"{settings.PLANNER_SITE_URL}{path}" if path.startswith("/") else path
