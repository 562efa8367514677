"""The screen on which staff export or erase a person's data. Addresses are posted, to stay out of URLs."""

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from config.privacy import claims
from config.privacy.models import Claim
from config.privacy.person import Person
from config.privacy.views import download
from inventory.common.admin import desk_page
from inventory.common.admin_inputs import style_form
from inventory.common.fields import EmailAddressField
from inventory.common.history import actor_of

MAX_CLAIMS_SHOWN = 50


class PersonForm(forms.Form):
    email = EmailAddressField(label="Email address")


@permission_required("config.export_personal_data", raise_exception=True)
def personal_data(request: HttpRequest) -> HttpResponse:
    form, step = PersonForm(request.POST or None), request.POST.get("step")
    if step == Claim.Purpose.ERASE and not request.user.has_perm("config.erase_personal_data"):
        raise PermissionDenied
    person = Person(form.cleaned_data["email"]) if form.is_valid() else None
    if person and step in Claim.Purpose.values:
        claim = Claim(purpose=step, actor=actor_of(request))
        if step == Claim.Purpose.EXPORT:
            return download(claims.export(email=person.email, claim=claim))
        if request.POST.get("sure"):
            claims.erase(email=person.email, claim=claim)
            messages.success(request, f"Erased: {claim.covered or 'every mention of the address'}.")
            return redirect("personal_data")
        form.add_error(None, "Nothing was erased. Tick the box to confirm.")
    context = {
        "form": style_form(form),
        "person": person,
        "fulfilled": Claim.objects.exclude(met_at=None).order_by("-met_at")[:MAX_CLAIMS_SHOWN],
    }
    return desk_page(request, "config/admin/personal_data.html", title="Personal data", **context)


urlpatterns = [path("", admin.site.admin_view(personal_data), name="personal_data")]
