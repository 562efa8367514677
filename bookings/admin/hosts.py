from datetime import time
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import get_user_model
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from django.utils import timezone
from unfold import widgets
from unfold.decorators import action, display

from bookings.admin.inlines import BusyFeedInline, DateOverrideInline, HoursInline, may_edit
from bookings.availability import Availability, as_datetime, calls_outside_hours
from bookings.calls import resend_invitations
from bookings.clock import Clock
from bookings.models import BusyFeed, Call, Host, Hours
from bookings.schedules import schedules_of
from bookings.zones import zone_choices
from inventory.common.actions import Action
from inventory.common.admin import DeskAdmin, admin_url
from inventory.common.admin_inputs import CheckboxesField
from inventory.common.fields import EmailAddressField
from inventory.common.history import actor_of, log_action
from notifications.links import absolute

FIELDS_IN_INVITATIONS = {"name", "email", "meeting_url"}
FEED_REPLACED = Action("host.feed_address_replaced", "The address of the private feed was replaced.")


class HostForm(forms.ModelForm[Host]):
    email = EmailAddressField(
        help_text="Receives invitations and customers' replies.",
        widget=widgets.UnfoldAdminEmailInputWidget,
    )
    zone = forms.ChoiceField(
        label="Time zone",
        choices=lambda: [("", "Choose one"), *zone_choices()],
        help_text="Weekly hours and days off are in this time zone.",
        widget=widgets.UnfoldAdminSelectWidget,
    )

    def clean_slug(self) -> str | None:
        return (self.cleaned_data["slug"] or "").lower() or None


@admin.register(Host)
class HostAdmin(DeskAdmin):
    form = HostForm
    inlines = [HoursInline, DateOverrideInline, BusyFeedInline]
    list_display = ["name", "email", "zone", "region_names", "coming_calls", "calendars", "active"]
    list_filter = ["active"]
    search_fields = ["name", "email"]
    readonly_fields = ["login", "booking_link", "next_free_slot", "private_feed"]
    actions_detail = ["replace_feed_address"]
    change_form_before_template = "bookings/admin/host_notices.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Host]:
        coming = Count("calls", filter=Q(calls__in=Call.objects.coming()))
        hosts = Host.objects.annotate(coming=coming).prefetch_related("regions", "feeds").order_by("name")
        return hosts if super().has_view_permission(request) else hosts.filter(user=request.user.pk)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return super().has_module_permission(request) or hasattr(request.user, "host")

    def has_view_permission(self, request: HttpRequest, obj: Host | None = None) -> bool:
        return super().has_view_permission(request) or hasattr(request.user, "host")

    def has_change_permission(self, request: HttpRequest, obj: Host | None = None) -> bool:
        return may_edit(request, obj) if obj else super().has_change_permission(request)

    def has_replace_permission(self, request: HttpRequest, object_id: str) -> bool:
        host = self.get_object(request, object_id)
        return host is not None and may_edit(request, host)

    def get_fieldsets(self, request: HttpRequest, obj: Host | None = None) -> list[Any]:
        login = "user" if obj is None or request.user.has_perm("bookings.change_host") else "login"
        details = [
            ("name", "email"),
            ("zone", "meeting_url"),
            (login, "active"),
            "regions",
            "slug",
        ]
        rules = [
            ("buffer_before_minutes", "buffer_after_minutes"),
            ("notice_hours", "horizon_days"),
            "daily_cap",
        ]
        if obj:
            details.append("booking_link")
            details += ["next_free_slot", "private_feed"] if may_edit(request, obj) else ["next_free_slot"]
        return [(None, {"fields": details}), ("Booking rules", {"fields": rules})]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """The first host is most likely whoever sets up, and without a login they get no owner's calls."""
        user: Any = request.user
        own = {"user": user.pk, "name": user.get_full_name(), "email": user.email}
        return ({} if Host.objects.exists() else own) | super().get_changeform_initial_data(request)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "user":
            kwargs["queryset"] = get_user_model().objects.filter(is_staff=True)
        if db_field.name == "regions":
            return db_field.formfield(form_class=CheckboxesField)
        if db_field.name == "meeting_url":
            return db_field.formfield(assume_scheme="https", widget=widgets.UnfoldAdminTextInputWidget)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if host := context["original"]:
            context["notices"] = _notices(request, Host.objects.get(pk=host.pk))
        return super().render_change_form(request, context, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Host) -> HttpResponse:
        """After a save that leaves something to put right, stay on the host's screen, which says what."""
        response = super().response_change(request, obj)
        return redirect(admin_url(obj)) if _notices(request, obj) else response

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        host = form.instance
        host.feeds.update(due_at=timezone.now())
        if not change and not host.hours.exists():
            Hours.objects.bulk_create(
                Hours(host=host, weekday=day, opens=time(9), closes=time(17)) for day in range(5)
            )
            messages.info(request, f"{host} starts with hours of 09:00 to 17:00, Monday to Friday.")
        if FIELDS_IN_INVITATIONS & set(form.changed_data) and (
            count := resend_invitations(host=host, actor=actor_of(request))
        ):
            messages.info(request, f"Resent the invitations of {count} upcoming call{pluralize(count)}.")

    @display(description="Regions")
    def region_names(self, host: Host) -> str:
        return ", ".join(map(str, host.regions.all())) or "All"

    @display(description="Upcoming calls", ordering="coming")
    def coming_calls(self, host: Any) -> int:
        return host.coming

    @display(
        label={
            "Never read: no slots": "danger",
            "Failing": "danger",
            "Warnings": "warning",
            "Read": "success",
        }
    )
    def calendars(self, host: Host) -> str:
        feeds = host.feeds.all()
        if any(feed.pauses_host for feed in feeds):
            return "Never read: no slots"
        if any(feed.failing_since for feed in feeds):
            return "Failing"
        if any(feed.warnings for feed in feeds):
            return "Warnings"
        return "None" if not feeds else "Read" if all(feed.read_at for feed in feeds) else "Waiting"

    def login(self, host: Host) -> str:
        """The login as plain text. Django would link to its page, which few may open."""
        return str(host.user or "None")

    @display(description="Personal booking link")
    def booking_link(self, host: Host) -> str:
        return absolute(Host.objects.get(pk=host.pk).booking_path)

    def next_free_slot(self, host: Host) -> str:
        stored = Host.objects.get(pk=host.pk)  # a form with errors leaves its values on `host`
        if any(feed.pauses_host for feed in stored.feeds.all()):
            return "None until each calendar has been read."
        starts = Availability(schedules_of([stored])).slots()
        if not starts:
            return "None within the horizon. Check the hours, days off and calendars below."
        return Clock(ZoneInfo(stored.zone)).when(as_datetime(starts[0]))

    @display(description="Private feed of calls")
    def private_feed(self, host: Host) -> str:
        return absolute(host.feed_path)

    @action(
        description="Replace the feed's address", url_path="replace-feed-address", permissions=["replace"]
    )
    def replace_feed_address(self, request: HttpRequest, object_id: str) -> HttpResponse:
        host = self.find(request, object_id)

        def act() -> str:
            host.revoke_links()
            log_action(host, FEED_REPLACED, actor=actor_of(request))
            return "The old address no longer works. Subscribe to the new one."

        explanation = "Calendars that subscribe to the current address will stop getting calls."
        return self.ask_about(request, host, "Replace the feed's address", explanation, act=act)


def _notices(request: HttpRequest, host: Host) -> list[str]:
    """What is amiss with a host's saved settings."""
    notices: list[str] = []
    if host.active and host.has_left:
        notices.append(f"{host} gets no new calls, because the login {host.user} is deactivated.")
    if calls := calls_outside_hours(host):
        context = {"host": host, "calls": calls}
        notices.append(render_to_string("bookings/admin/outside_hours.html", context, request))
    for feed in BusyFeed.objects.filter(host=host, read_at=None):
        if feed.pauses_host:
            notices.append(
                f"Customers are offered none of {host}'s times, because the calendar “{feed}” has never been "
                f"read. {feed.error} Correct its address, or remove it."
            )
        else:
            notices.append(
                f"The calendar “{feed}” has not been read yet, so customers can book over its events. "
                "That usually takes up to a minute: reload this page to see the result."
            )
    return notices
