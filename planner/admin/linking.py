"""The page on which a request is linked to a customer."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from inventory.common.admin import DeskAdmin
from inventory.common.admin_inputs import is_key
from inventory.common.history import actor_of
from inventory.models import Customer
from planner.customers import linking
from planner.customers.suggestions import suggestions_for
from planner.models.requests import Request

NEW, NOBODY = "new", "none"


def _told_apart(customer: Customer) -> str:
    """Names may be the same, so the number is given too."""
    return f"{customer} (no. {customer.pk}{', named by a visitor' if customer.self_named else ''})"


class CustomerChoiceField(forms.ModelChoiceField[Customer]):
    def __init__(self, **options: Any) -> None:
        super().__init__(Customer.objects.all(), **options)

    def label_from_instance(self, obj: Customer) -> str:
        return _told_apart(obj)


class LinkForm(forms.Form):
    customer = forms.ChoiceField()
    add_contact = forms.BooleanField(
        required=False,
        help_text="A contact can see all of the customer's reservations, prices and order forms. Anybody can"
        " type a company's name on a request, so be sure that this person works there.",
    )

    def __init__(self, data: Any, *, request: Request, **options: Any) -> None:
        super().__init__(data, **options)
        self.customers = {str(each.pk): each for each in Customer.objects.all()}
        field: Any = self.fields["customer"]
        field.choices = [
            (NEW, f"A new customer: {request.company or request.name}"),
            *([(NOBODY, "No customer")] if request.customer else []),
            *((key, _told_apart(each)) for key, each in self.customers.items()),
        ]
        self.fields["add_contact"].label = f"Make {request.name} ({request.email}) a contact"
        if not request.email:
            del self.fields["add_contact"]


def link_page(desk: DeskAdmin, request: HttpRequest, gpu_request: Request) -> HttpResponse:
    suggestions, picked = suggestions_for(gpu_request), request.GET.get("customer")
    # Its contacts will see the quotes, so a customer is preselected only if no other is suggested.
    only = suggestions[0].customer if len(suggestions) == 1 else None
    likely = gpu_request.customer_id or (only.pk if only and not only.self_named else NEW)
    initial = {"customer": picked if is_key(picked) else likely}
    form = LinkForm(request.POST or None, request=gpu_request, initial=initial)

    def act() -> str:
        choice, add_contact = form.cleaned_data["customer"], form.cleaned_data.get("add_contact", False)
        given = {"request": gpu_request, "add_contact": add_contact, "actor": actor_of(request)}
        if choice == NEW:
            return f"The request is linked to the new customer {linking.link_to_new(**given)}."
        linking.link(customer=(customer := form.customers.get(choice)), **given)
        return f"The request is linked to {customer}." if customer else "The request has no customer now."

    return desk.ask_about(
        request,
        gpu_request,
        "Link to a customer",
        "The customer's contacts will see this request's quotes and reservations, and its offers will start"
        " with the customer's legal details.",
        template="planner/admin/link.html",
        form=form,
        act=act,
        facts={
            "Customer": gpu_request.customer and _told_apart(gpu_request.customer),
            "Email": gpu_request.email,
        },
        suggestions=suggestions,
    )
