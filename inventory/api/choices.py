"""A model's choices in the OpenAPI document."""

from django.db.models import TextChoices
from pydantic import WithJsonSchema


def spelled_out(choices: type[TextChoices]) -> WithJsonSchema:
    """The document keeps one schema for each class name, and every model calls its own `Status`."""
    return WithJsonSchema({"type": "string", "enum": choices.values})
