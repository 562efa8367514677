"""The inlines of a host's screen: weekly hours, date overrides and calendars."""

from typing import Any

from django import forms
from django.db import models
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.timesince import timesince
from unfold import widgets

from bookings.feeds import https_address
from bookings.models import BusyFeed, DateOverride, Host, Hours
from inventory.common.admin import DeskInline
from inventory.common.admin_inputs import DATE_INPUT
from inventory.common.fields import LineField
from inventory.common.forms import refusals_as_field_errors
from notifications.http import check_address
from notifications.models.messages import MAX_URL_CHARACTERS

INPUT_ATTRS = {"class": " ".join(widgets.INPUT_CLASSES)}


def may_edit(request: HttpRequest, host: Host | None) -> bool:
    """Whether the user may edit the host. Anyone may edit their own, whatever their role."""
    if host is None:
        return request.user.has_perm("bookings.add_host")
    return host.user_id == request.user.pk or request.user.has_perm("bookings.change_host")


class HostInline(DeskInline):
    """Whoever may edit a host may edit its inlines."""

    formfield_overrides = {
        models.DateField: {"widget": DATE_INPUT},
        models.TimeField: {"widget": forms.TimeInput({"type": "time", **INPUT_ATTRS}, format="%H:%M")},
    }

    def has_view_permission(self, request: HttpRequest, obj: Host | None = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Host | None = None) -> bool:
        return may_edit(request, obj)

    has_add_permission = has_delete_permission = has_change_permission


class HoursInline(HostInline):
    model = Hours
    verbose_name = "range"
    verbose_name_plural = "weekly hours"


class DateOverrideInline(HostInline):
    model = DateOverride


class BusyFeedForm(forms.ModelForm[BusyFeed]):
    name = LineField(max_length=80, initial="Work calendar", widget=widgets.UnfoldAdminTextInputWidget)
    url = LineField(
        label="Secret iCal address",
        max_length=MAX_URL_CHARACTERS,
        widget=widgets.UnfoldAdminTextInputWidget({"placeholder": "https://… or webcal://…"}),
    )

    def clean_url(self) -> str:
        url = self.cleaned_data["url"]
        with refusals_as_field_errors():
            if "url" in self.changed_data:
                check_address(https_address(url))
                # What was read, or went wrong, at the old address says nothing of the new one.
                feed = self.instance
                feed.read_at, feed.failing_since, feed.error, feed.warnings = None, None, "", []
        return url


class BusyFeedInline(HostInline):
    model = BusyFeed
    form = BusyFeedForm
    verbose_name = "calendar"
    verbose_name_plural = "calendars whose busy times block slots"
    fields = ["name", "url", "state"]
    readonly_fields = ["state"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Hide calendars from read-only logins, because the address gives access to every event."""
        return may_edit(request, obj)

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[BusyFeed]:
        """Django would ask for the permission without naming the host, and so hide a host's own calendars."""
        return BusyFeed.objects.all()

    def state(self, feed: BusyFeed) -> str:
        return format_html_join("", "<p>{}</p>", ((line,) for line in [feed_state(feed), *feed.warnings]))


def feed_state(feed: BusyFeed) -> str:
    if feed.failing_since:
        return f"Failing for {timesince(feed.failing_since)}: {feed.error}"
    if not feed.read_at:
        return "Not read yet."
    count = sum(end > timezone.now().timestamp() for _, end in feed.busy)
    return f"Read {timesince(feed.read_at)} ago: {count:,} busy time{pluralize(count)} ahead."
