"""The forms that a salesperson fills in."""

from typing import Any

from django import forms
from django.conf import settings
from django.utils.text import capfirst

from inventory.common.admin_inputs import DATE_INPUT
from inventory.common.fields import (
    EmailAddressField,
    FreeTextField,
    LineField,
)
from inventory.common.language import ENGLISH, in_language, language_name
from planner.models.wording import CLAUSES, MAX_VALID_DAYS, QuoteWording, Seller
from planner.requests.forms import AmendedNeedForm
from planner.requests.questions import QuestionsForm
from planner.sales.queue import LOST_REASONS, salespeople
from planner.sales.quotes import Signature

INTERNAL_HELP = "Not shown to the customer, unless they ask for a copy of their data."


def clause_fields() -> dict[str, forms.Field]:
    return {
        name: FreeTextField(label=capfirst(label), widget=forms.Textarea({"rows": 2}))
        for name, label in CLAUSES.items()
    }


def address_field(label: str) -> forms.Field:
    return FreeTextField(label=label, required=False, max_length=500, widget=forms.Textarea({"rows": 3}))


class WordingForm(forms.ModelForm):
    class Meta:
        model = QuoteWording
        fields = [*(field.name for field in Seller._meta.fields), "valid_days", *CLAUSES]
        field_classes = {"seller_name": LineField, "seller_vat_id": LineField}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields.update(clause_fields(), seller_address=address_field("Our address"))
        if self.is_bound and "confirm_days" not in self.data:  # a script may send only the conditions
            for field in Seller._meta.fields:
                del self.fields[field.name]
        for language in self._other_languages():
            for name in CLAUSES:
                self._add_translation_field(name, language)
        last = [key for name in CLAUSES for key in self.fields if key.partition(":")[0] == name]
        self.order_fields([key for key in self.fields if key not in last] + last)

    @staticmethod
    def _other_languages() -> list[str]:
        return [language for language in settings.PLANNER_LANGUAGES if language != ENGLISH]

    def _add_translation_field(self, name: str, language: str) -> None:
        key = f"{name}:{language}"
        if self.is_bound and key not in self.data:
            return
        with in_language(language):
            shown = QuoteWording(**self.instance.wording).clause(name)
        self.fields[key] = FreeTextField(
            label=f"{capfirst(CLAUSES[name])}, in {language_name(language)}",
            required=False,
            initial=(self.instance.translations or {}).get(language, {}).get(name, ""),
            widget=forms.Textarea({"rows": 2, "lang": language, "placeholder": shown}),
        )

    def save(self, commit: bool = True) -> QuoteWording:
        translations = self.instance.translations = self.instance.translations or {}
        for key, text in self.cleaned_data.items():
            name, _, language = key.partition(":")
            # A clause that is changed without its translation in sight loses that translation.
            for each in [language] if language else translations if name in self.changed_data else []:
                translations.setdefault(each, {}).pop(name, None)
            if language and text:
                translations[language][name] = text
        return super().save(commit)


class ContactForm(QuestionsForm):
    name = LineField()
    email = EmailAddressField()
    company = LineField(required=False)


class AmendForm(AmendedNeedForm):
    for_staff = True

    notes = FreeTextField(label="The customer's notes", required=False, help_text="The customer sees these.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        gpus = [(name, name) for name in self.snapshot.gpus]
        regions = [(region.slug, region.name) for region in self.snapshot.regions]
        self.fields["gpu"].widget = forms.Select(choices=[("", "Choose a GPU"), *gpus])
        self.fields["backup_gpu"].widget = forms.Select(choices=[("", "None"), *gpus])
        self.fields["region"].widget = forms.Select(choices=[("", "Any"), ("eu", "Any in the EU"), *regions])


class PhoneRequestForm(AmendForm, ContactForm):
    language = forms.ChoiceField(
        label="Write to them in",
        required=False,
        choices=lambda: [(code, language_name(code)) for code in settings.PLANNER_LANGUAGES],
    )
    submission = forms.UUIDField(widget=forms.HiddenInput)


class OwnerForm(forms.Form):
    owner = forms.ModelChoiceField(salespeople(), required=False, empty_label="Nobody")


class FollowUpForm(OwnerForm):
    next_action = LineField(required=False)
    next_action_on = forms.DateField(label="Due", required=False, widget=DATE_INPUT)

    def clean(self) -> None:
        if self.cleaned_data.get("next_action_on") and self.cleaned_data.get("next_action") == "":
            self.add_error("next_action", "Say what is due, or clear the date.")


class NoteForm(forms.Form):
    text = FreeTextField(label="Add a note", widget=forms.Textarea({"rows": 2}), help_text=INTERNAL_HELP)


class LostForm(forms.Form):
    reason = forms.ChoiceField(
        choices=[(reason, reason) for reason in LOST_REASONS], widget=forms.RadioSelect
    )
    details = FreeTextField(required=False, help_text=f"Kept as a note. {INTERNAL_HELP}")

    def clean(self) -> None:
        if self.cleaned_data.get("reason") == "Other" and self.cleaned_data.get("details") == "":
            self.add_error("details", "Say what the other reason is.")


class VersionForm(forms.Form):
    version = forms.IntegerField(widget=forms.HiddenInput)


class AcceptanceForm(VersionForm):
    signer_name = LineField(label="Who accepted", required=False)
    signer_role = LineField(label="Their role", required=False)
    legal_entity = LineField(required=False)
    purchase_order = LineField(required=False)

    def accept_arguments(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        return {"version": given.pop("version"), "signature": Signature(**given)}


class ExtendForm(VersionForm):
    days = forms.IntegerField(label="Days valid from now", min_value=1, max_value=MAX_VALID_DAYS, initial=7)
