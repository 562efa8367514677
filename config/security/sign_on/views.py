from datetime import timedelta

from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from config.security.sign_on import provider, staff
from inventory.common.errors import Refused
from notifications.links import absolute

# Somebody whom the provider removes is out by then, even if nobody deactivates them here.
SESSION_LENGTH = timedelta(hours=12)
RECENT = timedelta(minutes=10)
NEXT_KEY, SIGNED_ON_KEY = "sign_on_next", "signed_on_at"


@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: the desk's policy would stop a form from ending at another site."""
    if not staff.is_on():
        raise Http404
    next_url = safe_next_url(request)
    try:
        response = provider.redirect_to_provider(request, callback_url=absolute(reverse("sign_on_callback")))
    except Refused as refusal:
        return _back_to_login(request, refusal, next_url=next_url)
    request.session[NEXT_KEY] = next_url
    return response


@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    """Stands in for the password only. Whoever has a second factor is still asked for its code."""
    if not staff.is_on():
        raise Http404
    next_url = request.session.get(NEXT_KEY) or reverse("admin:index")
    try:
        user = staff.staff_for(provider.claims_of(request))
    except Refused as refusal:
        return _back_to_login(request, refusal, next_url=next_url)
    auth.login(request, user)
    request.session.set_expiry(SESSION_LENGTH)
    request.session[SIGNED_ON_KEY] = timezone.now().timestamp()
    return redirect(next_url)


def safe_next_url(request: HttpRequest) -> str:
    next_url = request.GET.get("next", "")
    is_safe = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, allowed_hosts=None)
    return next_url if is_safe else reverse("admin:index")


def has_just_signed_on(request: HttpRequest) -> bool:
    return timezone.now().timestamp() - request.session.get(SIGNED_ON_KEY, 0) < RECENT.total_seconds()


def _back_to_login(request: HttpRequest, refusal: Refused, *, next_url: str) -> HttpResponse:
    messages.error(request, str(refusal))
    return redirect(reverse("admin:login", query={"next": next_url}))


urlpatterns = [
    path("", start, name="sign_on"),
    path("callback/", callback, name="sign_on_callback"),
]
