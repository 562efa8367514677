"""The pages on which staff turn their second factor on and off, and enter its code."""

from base64 import b32encode
from textwrap import wrap
from typing import Any, cast

import django_otp
import segno
from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django_otp.plugins.otp_totp.models import TOTPDevice, default_key

from config.security import second_factor
from config.security.sign_on.staff import must_sign_on
from config.security.sign_on.views import has_just_signed_on, safe_next_url
from inventory.common.admin import desk_page
from inventory.common.admin_inputs import style_form
from inventory.common.fields import LineField

PENDING_KEY = "second_factor_key"
WRONG_CODE = "That code is wrong or already used. Wait a few seconds, then try the newest one."


class CodeForm(forms.Form):
    code = LineField(max_length=20, widget=forms.TextInput({"autocomplete": "one-time-code"}))


class EnrolForm(CodeForm):
    """Needs the password or a fresh sign-on, so that an unattended browser cannot lock its owner out."""

    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, data: Any, *, user: User, has_just_signed_on: bool = False) -> None:
        super().__init__(data)
        self.user, self.has_just_signed_on = user, has_just_signed_on
        if has_just_signed_on or not user.has_usable_password() or must_sign_on(user):
            del self.fields["password"]

    def clean(self) -> None:
        if "password" not in self.fields and not self.has_just_signed_on:
            raise forms.ValidationError("Log out and sign in again, then turn it on within ten minutes.")

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


def enter_code(request: HttpRequest) -> HttpResponse:
    form = CodeForm(request.POST or None)
    if second_factor.needs_code(request.user):
        device = _device_for(form, cast(User, request.user))
        if device is None:
            return desk_page(
                request,
                "config/admin/second_factor_code.html",
                title="Enter your code",
                form=style_form(form),
            )
        request.session.cycle_key()
        django_otp.login(request, device)
    return redirect(safe_next_url(request))


def manage(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    return _offer_to_turn_off(request, user) if second_factor.is_on(user) else _enrol(request, user)


def _enrol(request: HttpRequest, user: User) -> HttpResponse:
    # It is not stored, and so not asked for, until `turn_on`.
    app = TOTPDevice(
        user=user, name="Authenticator app", key=request.session.setdefault(PENDING_KEY, default_key())
    )
    form = EnrolForm(request.POST or None, user=user, has_just_signed_on=has_just_signed_on(request))
    if form.is_valid():
        if codes := second_factor.turn_on(app=app, code=form.cleaned_data["code"]):
            del request.session[PENDING_KEY]
            django_otp.login(request, app)
            return desk_page(
                request,
                "config/admin/second_factor_recovery_codes.html",
                title="Your second factor is on",
                codes=codes,
            )
        form.add_error("code", WRONG_CODE)
    return desk_page(
        request,
        "config/admin/second_factor_enrol.html",
        title="Second factor",
        form=style_form(form),
        qr_code=segno.make(app.config_url).svg_data_uri(scale=4, light="#fff"),
        key=" ".join(wrap(b32encode(app.bin_key).decode(), 4)),
    )


def _offer_to_turn_off(request: HttpRequest, user: User) -> HttpResponse:
    form = CodeForm(request.POST or None)
    if _device_for(form, user):
        second_factor.turn_off(user=user, actor=user.get_username())
        messages.success(request, "Your second factor is off.")
        return redirect("second_factor")
    codes_left = second_factor.recovery_codes_left(user)
    return desk_page(
        request,
        "config/admin/second_factor_on.html",
        title="Second factor",
        form=style_form(form),
        codes_left=codes_left,
    )


def _device_for(form: CodeForm, user: User) -> Any:
    if not form.is_valid():
        return None
    device = second_factor.check_code(user=user, code=form.cleaned_data["code"])
    if device is None:
        form.add_error("code", WRONG_CODE)
    return device


urlpatterns = [
    path("", manage, name="second_factor"),
    path("code/", enter_code, name="second_factor_code"),
]
