"""What a request asks beside the need: who the customer is, and their notes."""

from typing import Any
from uuid import UUID, uuid4, uuid5

from django import forms
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from inventory.common.fields import EmailAddressField, FreeTextField, LineField
from planner.fit import Choice
from planner.fit.forms import NeedPageForm
from planner.fit.ramp_form import RampNeedForm
from planner.requests.answers import option_text
from planner.requests.questions import QuestionsForm

NO_OPTION = "none"


class NotesForm(forms.Form):
    notes = FreeTextField(
        label=_("Notes"),
        required=False,
        help_text=_("Your workload, storage, network or anything else we should know."),
    )


class SenderForm(QuestionsForm):
    name = LineField(label=_("Your name"), widget=forms.TextInput({"autocomplete": "name"}))
    email = EmailAddressField(label=_("Email"), widget=forms.EmailInput({"autocomplete": "email"}))
    company = LineField(
        label=_("Company"), required=False, widget=forms.TextInput({"autocomplete": "organization"})
    )


class ContactForm(SenderForm, NotesForm):
    field_order = ["name", "email", "company", "notes"]

    def contact(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ContactForm.base_fields}


class SendForm(ContactForm):
    # A random id, made when the form is first shown.
    filling = forms.UUIDField(initial=uuid4, required=False, widget=forms.HiddenInput)

    def submission(self, query: str) -> UUID | None:
        """An id that is the same for each click on one form, and changes when any answer does."""
        filling = self.cleaned_data["filling"]
        return uuid5(filling, repr([query, self.contact(), self.answers()])) if filling else None


class AmendedNeedForm(RampNeedForm):
    """A stored need, given as `initial`. A date that has passed since is accepted, if it is left as it is."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in ("start", "latest_start", "full_from"):
            field = self.fields[name]
            if name in self.initial and str(self.data.get(name)) == self.initial[name]:
                self.fields[name] = forms.DateField(
                    label=field.label, required=field.required, widget=field.widget
                )


class AmendForm(AmendedNeedForm, NeedPageForm, NotesForm):
    pass


class OptionForm(forms.Form):
    """Which of the options for a need to choose. Whether it still stands is for `amend_request` to say."""

    option = LineField(label=_("Chosen option"), required=False, widget=forms.RadioSelect)

    def __init__(self, *, options: list[Choice], chosen_key: str) -> None:
        matching = next((option.key for option in options if option.matches_key(chosen_key)), chosen_key)
        super().__init__(initial={"option": matching or NO_OPTION})
        label = '<span class="typed">{}</span>'  # keeps a combination's lines apart
        choices = [(option.key, format_html(label, option_text(option.as_json()))) for option in options]
        self.fields["option"].widget.choices = [
            *choices,
            (NO_OPTION, _("No option: we will find one together")),
        ]
