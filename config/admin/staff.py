"""Logins and roles, in the look of the rest of the desk."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django_otp.plugins.otp_static import admin as otp_static_admin
from django_otp.plugins.otp_totp import admin as otp_totp_admin
from django_otp.plugins.otp_totp.models import TOTPDevice
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from config.security import second_factor
from config.security.sign_on import staff as sign_on
from inventory.common.admin import DeskAdmin
from inventory.common.admin_inputs import CheckboxesField
from inventory.common.history import actor_of

# django-otp's own screens would show one person's keys to another. Importing them registers them.
admin.site.unregister([User, Group, otp_totp_admin.TOTPDevice, otp_static_admin.StaticDevice])


ADMINISTRATOR_RIGHTS = ("is_active", "is_staff", "is_superuser")
ONLY_ADMINISTRATOR = "The desk would have no administrator left. Make somebody else a superuser first."


def leaves_no_administrator(removed: Iterable[User]) -> bool:
    """Whether these are the last who can log in with every right.

    It locks them all, so that two cannot remove each other at the same moment.
    """
    administrators = User.objects.filter(**dict.fromkeys(ADMINISTRATOR_RIGHTS, True)).order_by("pk")
    able = {user for user in administrators.select_for_update(no_key=True) if user.has_usable_password()}
    return bool(able) and able <= set(removed)


class LoginForm(UserChangeForm):
    def clean(self) -> None:
        super().clean()
        keeps_rights = all(self.cleaned_data.get(name) for name in ADMINISTRATOR_RIGHTS)
        if not keeps_rights and leaves_no_administrator([self.instance]):
            raise forms.ValidationError(ONLY_ADMINISTRATOR)


class NewLoginForm(UserCreationForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if sign_on.is_on():
            self.fields["password1"].help_text = "Leave both empty for somebody who will use single sign-on."

    def clean(self) -> Any:
        if sign_on.is_on() and not (self.cleaned_data.get("password1") or self.cleaned_data.get("password2")):
            self.cleaned_data["usable_password"] = "false"
            if self.cleaned_data.get("email") == "":
                self.add_error("email", "Single sign-on finds a login by its address, so give one.")
        return super().clean()


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, DeskAdmin):
    form = LoginForm
    add_form = NewLoginForm
    change_password_form = AdminPasswordChangeForm
    add_fieldsets = [(None, {"fields": ["username", "email", "password1", "password2", "groups"]})]
    list_display = ["username", "email", "roles", "has_second_factor", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]
    readonly_fields = ["last_login", "date_joined"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        (
            "Access",
            {"fields": ["groups", "is_active", "is_staff", "is_superuser", "last_login", "date_joined"]},
        ),
    ]
    actions = ["turn_off_second_factor", "untie_sign_on", "export_csv"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        apps = TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True)
        return super().get_queryset(request).annotate(has_app=Exists(apps)).prefetch_related("groups")

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = super().get_actions(request)
        return {name: each for name, each in actions.items() if name != "untie_sign_on" or sign_on.is_on()}

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return db_field.formfield(label="Roles", help_text="", form_class=CheckboxesField)

    def lock(self, request: HttpRequest, record: User) -> None:
        """Every login, in key order, since a change of rights also depends on who else has them."""
        list(User.objects.select_for_update(no_key=True).order_by("pk"))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        # Customers have no logins, so a new one is always for the desk.
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)

    @transaction.atomic
    def response_action(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        """In a transaction, as Django's other views are, so that a deletion keeps its locks."""
        return super().response_action(request, *args, **options)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *found, protected = super().get_deleted_objects(objs, request)
        if leaves_no_administrator(objs):
            protected = [ONLY_ADMINISTRATOR]
        return *found, protected

    @admin.display(description="Roles")
    def roles(self, user: User) -> str:
        return "Administrator" if user.is_superuser else ", ".join(group.name for group in user.groups.all())

    @admin.display(description="Second factor", boolean=True)
    def has_second_factor(self, user: Any) -> bool:
        return user.has_app

    @admin.action(description="Turn off the second factor (for a lost phone)", permissions=["change"])
    def turn_off_second_factor(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            second_factor.turn_off(user=user, actor=actor_of(request))
        self.message_user(request, "They can now log in with their password alone, and set up a new app.")

    @admin.action(description="Untie from single sign-on (for a new account)", permissions=["change"])
    def untie_sign_on(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            sign_on.untie(user=user, actor=actor_of(request))
        self.message_user(request, "Their next sign-in finds them by their verified address again.")


class PermissionsField(CheckboxesField):
    def label_from_instance(self, obj: Permission) -> str:
        return obj.name


@admin.register(Group)
class GroupAdmin(DeskAdmin):
    list_display = ordering = ["name"]

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        """Offer the permissions of the admin's models, and any that a role has. The rest grant nothing."""
        screens = ContentType.objects.get_for_models(*self.admin_site._registry).values()
        useful = Permission.objects.filter(Q(content_type__in=screens) | Q(group__isnull=False)).distinct()
        return db_field.formfield(form_class=PermissionsField, queryset=useful)
