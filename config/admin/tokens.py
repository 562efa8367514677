"""API tokens in the desk: create one, see it once, revoke it."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from unfold.decorators import action, display

from config.models import Token
from config.security.tokens import TokenForm, create_token, revoke_token
from inventory.common.admin import DeskAdmin, admin_url
from inventory.common.admin_inputs import style_form
from inventory.common.history import actor_of


@admin.register(Token)
class TokenAdmin(DeskAdmin):
    list_display = ["name", "prefix", "state", "scope_list", "created_at", "last_used_at"]
    fields = readonly_fields = ["name", "prefix", "scope_list", "created_at", "last_used_at", "revoked_at"]
    search_fields = ["name", "prefix"]
    actions = ["revoke_selected", "export_csv"]
    actions_detail = ["revoke"]

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def has_revoke_permission(self, request: HttpRequest, object_id: str | None = None) -> bool:
        return request.user.has_perm("config.change_token")

    @display(description="State", label={"Active": "success", "Revoked": "danger"})
    def state(self, token: Token) -> str:
        return "Revoked" if token.revoked_at else "Active"

    @admin.display(description="Scopes")
    def scope_list(self, token: Token) -> str:
        return ", ".join(token.scopes)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = TokenForm(request.POST or None)
        page = {"back": reverse("admin:config_token_changelist")}
        if form.is_valid():
            token, secret = create_token(**form.cleaned_data, actor=actor_of(request))
            return self.page(
                request, "config/admin/token.html", title=f"Token for {token}", secret=secret, **page
            )
        page["button"] = "Create the token"
        return self.page(
            request, "inventory/admin/ask.html", title="New API token", form=style_form(form), **page
        )

    @action(description="Revoke", permissions=["revoke"])
    def revoke(self, request: HttpRequest, object_id: str) -> HttpResponse:
        token = self.find(request, object_id)

        def act() -> str:
            revoke_token(token=token, actor=actor_of(request))
            return f"{token} is revoked."

        explanation = "Whatever uses it is refused from now on. This cannot be undone."
        return self.ask(
            request,
            title=f"Revoke {token}?",
            explanation=explanation,
            act=act,
            back=admin_url(token),
            button="Revoke",
        )

    @admin.action(description="Revoke", permissions=["revoke"])
    def revoke_selected(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        for token in queryset:
            revoke_token(token=token, actor=actor_of(request))
        self.message_user(request, "The chosen tokens are revoked.")
