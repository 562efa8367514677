"""The list of customers, and one customer's page. Higher apps add their records to it."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from inventory.common.admin import DeskAdmin, DeskInline, two_lines
from inventory.common.errors import Refused
from inventory.common.fields import EmailAddressField, FreeTextField, LineField
from inventory.common.language import ENGLISH, language_name
from inventory.common.terms import today
from inventory.customers import require_own_crm_id, worth_of
from inventory.models import Allocation, Contact, Customer


class ContactForm(forms.ModelForm[Contact]):
    name = LineField(required=False, widget=UnfoldAdminTextInputWidget)
    email = EmailAddressField(widget=UnfoldAdminTextInputWidget)
    language = forms.ChoiceField(
        choices=lambda: [(code, language_name(code)) for code in settings.PLANNER_LANGUAGES],
        initial=ENGLISH,
        required=False,
        widget=UnfoldAdminSelectWidget,
    )

    def has_changed(self) -> bool:
        """A spare row is still empty when only its menu has a value."""
        return bool(set(self.changed_data) - (set() if self.instance.pk else {"language"}))

    def clean_language(self) -> str:
        return self.cleaned_data["language"] or self.instance.language


class ContactFormSet(forms.BaseInlineFormSet[Contact, Customer, ContactForm]):
    def validate_unique(self) -> None:
        """Django would put the error above the table, and not at the field."""
        seen = set()
        for form in self.forms:
            if (email := form.cleaned_data.get("email")) and not form.cleaned_data.get("DELETE"):
                if email in seen:
                    form.add_error("email", "Two contacts have this address. Change or delete one.")
                seen.add(email)

    def save_existing_objects(self, commit: bool = True) -> list[Contact]:
        """Take the edited rows out first, as one may take over the address of another."""
        edited = [form.instance.pk for form in self.initial_forms if form.has_changed()]
        Contact.objects.filter(pk__in=edited).delete()
        return super().save_existing_objects(commit)


class ContactInline(DeskInline):
    model = Contact
    form = ContactForm
    formset = ContactFormSet
    extra = 1  # “Add another” needs JavaScript
    verbose_name_plural = "Contacts, who can open the company's page"


class CustomerForm(forms.ModelForm[Customer]):
    address = FreeTextField(required=False, max_length=500, widget=UnfoldAdminTextareaWidget({"rows": 3}))

    def clean_crm_id(self) -> str:
        try:
            require_own_crm_id(self.instance, self.cleaned_data["crm_id"])
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return self.cleaned_data["crm_id"]


@admin.register(Customer)
class CustomerAdmin(DeskAdmin):
    form = CustomerForm
    inlines = [ContactInline]
    list_display = ["name", "first_contact", "gpus_now", "value", "owner", "crm_id"]
    csv_columns = ["id", "name", "legal_name", "address", "vat_id", "emails", "value", "owner", "crm_id"]
    list_filter = [("owner", admin.RelatedOnlyFieldListFilter)]
    search_fields = ["name", "legal_name", "crm_id", "contacts__name", "contacts__email"]
    search_help_text = "Name, contact or CRM id"
    when_empty = "There is no customer yet. Win a request, import your reservations, or add one."
    change_form_outer_before_template = "inventory/admin/customer.html"
    readonly_fields = ["owner_login"]

    def get_fieldsets(self, request: HttpRequest, obj: Customer | None = None) -> list[Any]:
        owner = "owner" if obj is None or self.has_change_permission(request, obj) else "owner_login"
        return [
            (None, {"fields": ["name", owner, "crm_id"]}),
            ("Legal details, with which its offers start", {"fields": ["legal_name", "address", "vat_id"]}),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Customer]:
        sold = Prefetch("allocations", Allocation.objects.reservations(), to_attr="reservations")
        return super().get_queryset(request).select_related("owner").prefetch_related("contacts", sold)

    def has_delete_permission(self, request: HttpRequest, obj: Customer | None = None) -> bool:
        """A duplicate is merged, and the rest go by erasure or once they are no longer kept."""
        return False

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return super().formfield_for_foreignkey(
            db_field, request, queryset=User.objects.filter(is_staff=True).order_by("username"), **options
        )

    def save_model(self, request: HttpRequest, obj: Customer, form: CustomerForm, change: bool) -> None:
        obj.self_named &= "name" not in form.changed_data
        obj.save()

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        """Django would log each contact's name, where erasing that contact could not find it."""
        contacts = ["Contacts"] if any(formset.has_changed() for formset in formsets or ()) else []
        fields = [str(form.fields[name].label or name) for name in form.changed_data] + contacts
        return [{"added": {}}] if add else [{"changed": {"fields": fields}}] if fields else []

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> Any:
        # A form with errors has left its values on the instance, and the overview shows what is saved.
        if context["original"] and (stored := self.get_object(request, str(context["original"].pk))):
            context |= self.overview(request, stored)
        return super().render_change_form(request, context, *args, **options)

    def overview(self, request: HttpRequest, customer: Customer) -> dict[str, Any]:
        """What the page shows above the form. A subclass adds to it, and extends the template."""
        live = customer.allocations.live().select_related("block__gpu").order_by("-end", "pk")
        return {
            "customer": customer,
            "allocations": live,
            "worth": worth_of(each for each in live if each.is_reservation),
            "gpus_now": self.gpus_now(customer),
            "today": today(),
        }

    @admin.display(description="Owner")
    def owner_login(self, customer: Customer) -> str:
        """As plain text. Django would link to the login's page, which few may open."""
        return str(customer.owner or "–")

    @admin.display(description="Contact")
    def first_contact(self, customer: Customer) -> str:
        contacts = list(customer.contacts.all())
        more = f"and {len(contacts) - 1} more" if contacts[1:] else ""
        return two_lines(contacts[0].name or contacts[0].email, more) if contacts else "–"

    @admin.display(description="Contacts")
    def emails(self, customer: Customer) -> str:
        return "; ".join(contact.email for contact in customer.contacts.all())

    @admin.display(description="GPUs today")
    def gpus_now(self, customer: Any) -> str:
        return f"{sum(each.count for each in customer.reservations if each.start <= today() < each.end):,}"

    @admin.display(description="Value")
    def value(self, customer: Any) -> str:
        worth = worth_of(customer.reservations)
        unpriced = f"{worth.unpriced:,} with no price" if worth.unpriced else ""
        return two_lines(", ".join(map(str, worth.totals)) or "–", unpriced)
