"""What sales adds to a customer's page: its requests and quotes, its contacts' links, and merging."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from inventory.admin.customers import CustomerAdmin
from inventory.common.actions import Action
from inventory.common.admin import admin_url, locked_on_post
from inventory.common.admin_inputs import CheckboxesField, is_key, style_form
from inventory.common.errors import Conflict
from inventory.common.history import actor_of, log_action
from inventory.common.language import in_language
from inventory.models import Contact, Customer
from planner.admin.badges import quote_badge, request_badge
from planner.admin.emailed import who_is_emailed
from planner.admin.linking import CustomerChoiceField
from planner.customers import linking, links
from planner.models.quotes import Quote

LINKS_SENT = Action("customer.links_sent", "Sent {count} of the contacts a link to their page.")
LINKS_REVOKED = Action("customer.links_revoked", "Revoked the links of {count} of the contacts.")

admin.site.unregister(Customer)


class ContactsForm(forms.Form):
    contacts = CheckboxesField(Contact.objects.none(), widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, *, among: list[Customer], **options: Any) -> None:
        super().__init__(data, **options)
        self.field = cast("Any", self.fields["contacts"])
        self.field.queryset = Contact.objects.filter(customer__in=among).select_related("customer")


class OtherCustomerForm(forms.Form):
    other = CustomerChoiceField(
        label="The duplicate", error_messages={"invalid_choice": "It has been merged or deleted."}
    )


@admin.register(Customer)
class CustomerWithDealsAdmin(CustomerAdmin):
    change_form_outer_before_template = "planner/admin/customer.html"

    def get_urls(self) -> list[URLPattern]:
        own_urls = [
            path(
                f"<int:object_id>/{name.replace('_', '-')}/",
                self.admin_site.admin_view(getattr(self, f"{name}_view")),
                name=f"inventory_customer_{name}",
            )
            for name in ("merge", "send_link", "revoke_links")
        ]
        return own_urls + super().get_urls()

    def overview(self, request: HttpRequest, customer: Customer) -> dict[str, Any]:
        requests = customer.requests.select_related("gpu", "region", "backup_gpu").order_by("-created_at")
        quotes = Quote.objects.filter(request__customer=customer).latest_versions().with_lines()
        return super().overview(request, customer) | {
            "requests": [(each, request_badge(each)) for each in requests],
            "quotes": [
                (each, quote_badge(each)) for each in quotes.select_related("request").order_by("-pk")
            ],
        }

    def _find_to_change(self, request: HttpRequest, object_id: str, *permissions: str) -> Customer:
        if not request.user.has_perms(["inventory.change_customer", *permissions]):
            raise PermissionDenied
        return self.find(request, object_id)

    @locked_on_post
    def send_link_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        customer = self._find_to_change(request, object_id)
        form = ContactsForm(_posted(request), among=[customer])

        def act() -> str:
            contacts = form.cleaned_data["contacts"]
            for contact in contacts:
                with in_language(contact.language):
                    links.send_link(email=contact.email)
            log_action(customer, LINKS_SENT, actor=actor_of(request), count=len(contacts))
            return who_is_emailed(contact.email for contact in contacts)

        explanation = "Each is emailed their own link to the company's reservations, quotes and order forms."
        return self.ask_about(
            request,
            customer,
            "Send a link",
            explanation,
            form=form,
            act=act,
            facts=_contact_facts([customer]),
        )

    @locked_on_post
    def revoke_links_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        customer = self._find_to_change(request, object_id)
        form = ContactsForm(_posted(request), among=[customer])

        def act() -> str:
            contacts = form.cleaned_data["contacts"]
            links.revoke_links(contact.email for contact in contacts)
            log_action(customer, LINKS_REVOKED, actor=actor_of(request), count=len(contacts))
            return "Their links no longer work."

        explanation = "Every link that they were sent stops working. They can ask for a new one, unless you"
        explanation += " delete the contact."
        return self.ask_about(
            request,
            customer,
            "Revoke links",
            explanation,
            form=form,
            act=act,
            facts=_contact_facts([customer]),
        )

    def merge_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """First choose the duplicate, which goes in the address. Then choose who stays a contact."""
        keep = self._find_to_change(request, object_id, "planner.change_request")
        others = Customer.objects.exclude(pk=keep.pk)
        choice: Any = OtherCustomerForm(request.GET if "other" in request.GET else None)
        choice.fields["other"].queryset = others
        if not (is_key(request.GET.get("other")) and choice.is_valid()):
            context = {"form": style_form(choice), "original": keep, "back": admin_url(keep)}
            return self.page(request, "planner/admin/merge_with.html", title=f"Merge into {keep}", **context)
        if request.method != "POST":
            return self._merge_page(request, keep, choice.cleaned_data["other"])
        try:
            with transaction.atomic():
                both = linking.lock_for_merge([keep, choice.cleaned_data["other"]])
                return self._merge_page(request, *both)
        except Conflict as conflict:
            messages.error(request, f"Nothing was merged. {conflict}")
            return redirect("admin:inventory_customer_changelist")

    def _merge_page(self, request: HttpRequest, keep: Customer, other: Customer) -> HttpResponse:
        trusted = Contact.objects.filter(customer__in=[keep, other], customer__self_named=False)
        form = ContactsForm(_posted(request), among=[keep, other], initial={"contacts": trusted})
        form.field.required, form.field.label = False, "Contacts who may see everything of both"
        form.field.label_from_instance = lambda contact: (
            f"{contact}, typed on a request"
            if contact.customer.self_named
            else f"{contact}, of {contact.customer}"
        )
        form.field.help_text = "The others are deleted. Anybody can type a company's name on a request."
        if not form.field.queryset.exists():
            del form.fields["contacts"]

        def act() -> str:
            contacts = form.cleaned_data.get("contacts", ())
            dropped = {each.email for each in form.field.queryset} - {each.email for each in contacts}
            linking.merge(keep=keep, other=other, contacts=contacts, actor=actor_of(request))
            deleted = f" No longer contacts: {', '.join(sorted(dropped))}." if dropped else ""
            return f"{other} is merged into {keep}.{deleted}"

        return self.ask(
            request,
            title=f"Merge {other} into {keep}",
            explanation="All requests, quotes and reservations move to the customer that stays, and details"
            " that it lacks are taken from the duplicate. This cannot be undone.",
            template="planner/admin/merge.html",
            button="Merge the two",
            form=form,
            act=act,
            facts=_contact_facts([keep, other]),
            back=admin_url(keep),
            original=keep,
            both=[keep, other],
        )


def _posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def _contact_facts(customers: list[Customer]) -> dict[str, str]:
    return {"Contacts": "; ".join(map(str, Contact.objects.filter(customer__in=customers)))}
