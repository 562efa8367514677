"""What every screen of the sales desk (the admin) shares: history, CSV export and confirmation pages."""

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import wraps
from typing import Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import flatten_fieldsets, label_for_field, lookup_field, unquote
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.db.models import CharField, DateField, DecimalField, Field, FloatField, Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html, strip_tags
from django.utils.safestring import SafeString
from django.utils.text import slugify
from unfold.admin import ModelAdmin, TabularInline

from inventory.common.actions import Action
from inventory.common.admin_inputs import DATE_INPUT, DECIMALS, is_key, style_form
from inventory.common.errors import Refused
from inventory.common.exports import csv_response
from inventory.common.fields import LineField
from inventory.common.forms import show_refusal
from inventory.common.history import actor_of, history_of, log_action
from inventory.common.stale_forms import Shown

ADDED = Action("record.added", "Added.")
CHANGED = Action("record.changed", "Changed {fields:list}.")
INLINE_ACTIONS = {
    "added": Action("inline.added", "Added {name} “{object}”."),
    "changed": Action("inline.changed", "Changed {fields:list} for {name} “{object}”."),
    "deleted": Action("inline.deleted", "Deleted {name} “{object}”."),
}


def admin_url(about: Model) -> str:
    return reverse(f"admin:{about._meta.app_label}_{about._meta.model_name}_change", args=[about.pk])


def two_lines(first: object, second: object) -> SafeString:
    return format_html(
        '<span class="desk-cell"><span>{}</span> <span class="desk-muted">{}</span></span>', first, second
    )


def desk_page(request: HttpRequest, template: str, *, title: str, **context: Any) -> TemplateResponse:
    """Render a page in the admin's layout."""
    return TemplateResponse(
        request, template, {**admin.site.each_context(request), "title": title, **context}
    )


def locked_on_post(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Run a POST to a `DeskAdmin` view under its record's lock, so that what the view reads stays true."""

    @wraps(view)
    def locked(
        desk: "DeskAdmin", request: HttpRequest, object_id: Any = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method != "POST" or object_id is None:
            return view(desk, request, object_id, *args, **kwargs)
        with transaction.atomic():
            if record := desk.get_object(request, unquote(str(object_id))):
                desk.lock(request, record)
            return view(desk, request, object_id, *args, **kwargs)

    return locked


class DeskInline(TabularInline):
    extra = 0
    hide_title = True

    def get_formset(self, request: HttpRequest, obj: Any = None, **options: Any) -> Any:
        """Label each input, since a screen reader does not take the column's heading as its label."""
        formset = super().get_formset(request, obj, **options)
        for name, field in formset.form.base_fields.items():
            field.widget.attrs["aria-label"] = field.label or name
        return formset


class DeskAdmin(ModelAdmin):
    """The base of every admin. A subclass with its own `actions` lists `export_csv` among them."""

    actions = ["export_csv"]
    list_per_page = 50
    list_before_template = "inventory/admin/list_bar.html"
    change_form_template: Any = "inventory/admin/change_form.html"
    show_full_result_count = False
    # The browser's own date input, as on every other form: a typed 01/02 could be read either way.
    formfield_overrides: ClassVar[Mapping[type[Field], Mapping[str, Any]]] = {
        DateField: {"widget": DATE_INPUT},
        DecimalField: DECIMALS,
        FloatField: DECIMALS,
    }
    ask_template = "inventory/admin/ask.html"
    add_label = ""
    when_empty = "Nothing is here yet."
    # The columns of the CSV export, where those of `list_display` do not suit.
    csv_columns: Sequence[str] = ()

    def formfield_for_dbfield(self, db_field: Field[Any, Any], request: HttpRequest, **options: Any) -> Any:
        if type(db_field) is CharField and not db_field.choices:
            options.setdefault("form_class", LineField)
        return super().formfield_for_dbfield(db_field, request, **options)

    def lock(self, request: HttpRequest, record: Any) -> None:
        """Take the lock that writers of the record take. For a subclass to override, if not the row's."""
        list(self.model._default_manager.select_for_update(no_key=True).filter(pk=record.pk))

    @locked_on_post
    def changeform_view(
        self, request: Any, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Django's change form, which is refused if the record or its inlines changed while it was open."""
        record = self.get_object(request, unquote(object_id)) if object_id and request.POST else None
        if record and self.has_change_permission(request, record):
            fields = flatten_fieldsets(self.get_fieldsets(request, record))
            form = self.get_form(request, record, change=True, fields=fields)(instance=record)
            formsets = [
                formset(
                    **self.get_formset_kwargs(request, record, inline, "") | {"data": None, "files": None}
                )
                for formset, inline in self.get_formsets_with_inlines(request, record)
            ]
            shown = Shown(form, edits=True, formsets=formsets)
            if refusal := shown.refusal(request.POST):
                request.POST, request.stale_refusal = shown.refreshed(request.POST), refusal
            extra_context = {**(extra_context or {}), "shown": shown}
        return super().changeform_view(request, object_id, form_url, extra_context)

    def get_form(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        """Add the refusal of `changeform_view`, if any, since Django gives no hook on the form itself."""
        form_class: Any = super().get_form(request, *args, **options)
        if not (refusal := getattr(request, "stale_refusal", "")):
            return form_class

        class RefusedForm(form_class):
            def full_clean(self) -> None:
                super().full_clean()
                self.add_error(None, refusal)

        return RefusedForm

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> Any:
        if context["original"] and request.method != "POST":
            formsets = [inline.formset for inline in context["inline_admin_formsets"]]
            context["shown"] = Shown(context["adminform"].form, edits=True, formsets=formsets)
        return super().render_change_form(request, context, *args, **options)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        """No filter uses `__in`, whose values Django does not check for size."""
        return not lookup.endswith("__in") and super().lookup_allowed(lookup, value, request)

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        if not all(map(is_key, request.POST.getlist(ACTION_CHECKBOX_NAME))):
            raise BadRequest
        return super().response_action(request, queryset)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist: Any = super().get_changelist_instance(request)
        changelist.tabs = self.tabs(changelist)
        return changelist

    def tabs(self, changelist: Any) -> list[dict[str, Any]]:
        """The choices of the list's first filter, if it is a `SimpleListFilter`, to show as tabs."""
        first = next(iter(changelist.filter_specs), None)
        return list(map(dict, first.choices(changelist))) if isinstance(first, admin.SimpleListFilter) else []

    @admin.action(description="Export as CSV", permissions=["view"])
    def export_csv(self, request: HttpRequest, queryset: QuerySet[Any]) -> StreamingHttpResponse:
        return csv_response(slugify(str(self.opts.verbose_name_plural)), self._csv_rows(request, queryset))

    def _csv_rows(self, request: HttpRequest, queryset: QuerySet[Any]) -> Iterator[list[object]]:
        columns = self.csv_columns or self.get_list_display(request)
        stored = {field.name for field in self.opts.fields}
        labels = [
            name if name in stored else str(label_for_field(name, self.model, self)) for name in columns
        ]
        yield [slugify(label).replace("-", "_") for label in labels]
        for row in queryset.iterator(chunk_size=2_000):
            yield [_csv_value(lookup_field(column, row, self)[2]) for column in columns]

    def find(self, request: HttpRequest, object_id: str) -> Any:
        """The record that a custom view is about, if this member of staff may see it."""
        found = self.get_object(request, unquote(str(object_id)))
        if found is None:
            raise Http404
        if not self.has_view_or_change_permission(request, found):
            raise PermissionDenied
        return found

    def page(self, request: HttpRequest, template: str, *, title: str, **context: Any) -> TemplateResponse:
        """Render a custom page. Its breadcrumbs lead to the record given as `original`, if any."""
        crumbs = {"opts": self.opts} if "original" in context else {}
        return desk_page(request, template, title=title, **(crumbs | context))

    def ask(
        self,
        request: HttpRequest,
        *,
        title: str,
        act: Callable[[], str],
        back: str,
        form: forms.BaseForm | None = None,
        explanation: str = "",
        template: str = "",
        facts: Mapping[str, object] | None = None,
        edits: bool = False,
        **context: Any,
    ) -> HttpResponse:
        """A confirmation page. On a valid POST, run `act` and show what it returns, or why it refused.

        A form must be bound on POST: `Form(request.POST or None)`. With `facts` or `edits`, which are
        those of `Shown`, a page that is out of date is refused, and the view must be `locked_on_post`.
        """
        form = form or forms.Form(request.POST or None)
        if facts or edits:
            context["shown"] = shown = Shown(form, facts, edits=edits)
            shown.refuse_if_stale(request.POST)
        if request.method == "POST" and form.is_valid():
            try:
                messages.success(request, act())
                return redirect(back)
            except Refused as refusal:
                show_refusal(form, refusal)
        return self.page(
            request,
            template or self.ask_template,
            title=title,
            form=style_form(form),
            explanation=explanation,
            back=back,
            **context,
        )

    def ask_about(
        self, request: HttpRequest, about: Model, action: str, explanation: str, **question: Any
    ) -> HttpResponse:
        """A confirmation page for an action on one record, which leads back to that record."""
        return self.ask(
            request,
            title=f"{action}: {about}",
            button=action,
            explanation=explanation,
            original=about,
            back=admin_url(about),
            **question,
        )

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        about = self.find(request, object_id)
        title = f"History of {about}"
        return self.page(
            request, "inventory/admin/history.html", title=title, original=about, lines=history_of(about)
        )

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        log_action(obj, ADDED, actor=actor_of(request))
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        """`message` is Django's list of changes, such as `[{"changed": {"fields": ["Name"]}}]`."""
        for change in message:
            for verb, details in change.items():
                action = INLINE_ACTIONS[verb] if "object" in details else CHANGED
                log_action(obj, action, actor=actor_of(request), **details)
        return super().log_change(request, obj, message)


def _csv_value(value: object) -> object:
    """A column's value without the markup, or the label's colour, that the list shows it in."""
    if isinstance(value, tuple):
        value = value[-1]
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return " ".join(html.unescape(strip_tags(value)).split()) if isinstance(value, SafeString) else value


class SingleRowAdmin(DeskAdmin):
    """For a model with one row: its list is its form."""

    def form_view(self, request: HttpRequest) -> HttpResponse:
        """Show the form, or save it. The user has the permission for whichever it is."""
        raise NotImplementedError

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.changelist_view(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        may_read = request.method != "POST" and self.has_view_permission(request)
        if not (may_read or self.has_change_permission(request)):
            raise PermissionDenied
        return self.form_view(request)
