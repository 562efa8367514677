"""The operator's name and logo, and the look of forms, for every public page."""

from typing import Any

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest


def site(request: HttpRequest) -> dict[str, Any]:
    return {"operator_name": settings.PLANNER_OPERATOR_NAME, "has_logo": bool(settings.PLANNER_LOGO)}


class FormRenderer(TemplatesSetting):
    field_template_name = "config/field.html"
