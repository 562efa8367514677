"""The import in the admin. The browser keeps the files between preview and import, so none is stored."""

import hashlib
import json
from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect
from unfold.widgets import UnfoldAdminFileFieldWidget

from inventory.common.admin import DeskAdmin
from inventory.common.admin_inputs import style_form
from inventory.common.errors import Conflict, Refused
from inventory.common.history import actor_of
from inventory.common.http import HtmxHttpRequest
from inventory.files.dates import DateOrder
from inventory.files.headings import CAPACITY, RESERVATIONS
from inventory.files.imports import import_files
from inventory.files.readings import CHOICES
from inventory.files.report import BadFile, ImportReport
from inventory.files.sheets import MAX_FILE_BYTES
from inventory.files.sources import Source

PERMISSIONS = {
    CAPACITY.name: ["inventory.add_block", "inventory.change_block"],
    RESERVATIONS.name: ["inventory.add_allocation", "inventory.change_allocation"],
}
ROWS_SHOWN = 200
READINGS = {choice: f"{kind.capitalize()}: {effect}" for choice, (kind, effect) in CHOICES.items()}
ENCODINGS = {
    "": "Detect from the file",
    "utf-8": "Unicode (utf-8)",
    "windows-1252": "Western European (windows-1252)",
    "iso-8859-15": "Western European (iso-8859-15)",
    "mac-roman": "Western European, Mac (macroman)",
    "cp850": "Western European, DOS (cp850)",
    "windows-1250": "Central European (windows-1250)",
    "windows-1251": "Cyrillic (windows-1251)",
}


def importable(request: HttpRequest) -> list[str]:
    return [name for name, needed in PERMISSIONS.items() if request.user.has_perms(needed)]


class UploadForm(forms.Form):
    capacity = forms.FileField(
        widget=UnfoldAdminFileFieldWidget,
        required=False,
        help_text=f"Needs the columns {', '.join(CAPACITY.required)}.",
    )
    reservations = forms.FileField(
        widget=UnfoldAdminFileFieldWidget,
        required=False,
        help_text=f"Needs the columns {', '.join(RESERVATIONS.required)}.",
    )
    date_order = forms.TypedChoiceField(
        label="01/03/2027 means",
        choices=[
            ("", "Detect from the file"),
            (DateOrder.DAY_FIRST.value, "1 March (day first)"),
            (DateOrder.MONTH_FIRST.value, "3 January (month first)"),
        ],
        coerce=DateOrder,
        empty_value=None,
        required=False,
    )
    encoding = forms.ChoiceField(choices=ENCODINGS, required=False)
    # The readings chosen so far, and the one whose button was pressed, to choose or to undo it.
    readings = forms.MultipleChoiceField(choices=READINGS, required=False, widget=forms.MultipleHiddenInput)
    toggle = forms.ChoiceField(choices=READINGS, required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST or None, request.FILES or None)
        self.kinds = importable(request)
        for name in PERMISSIONS.keys() - self.kinds:
            del self.fields[name]

    def clean(self) -> None:
        if not any(name in self.files for name in self.kinds):
            raise forms.ValidationError(f"Choose a file of {' or of '.join(self.kinds)}.")

    def chosen_readings(self) -> dict[str, str]:
        given = self.cleaned_data if self.is_bound else {}
        chosen = {*given.get("readings", ())} ^ {given.get("toggle")}
        return {choice: label for choice, label in READINGS.items() if choice in chosen}

    def run(self, **options: Any) -> ImportReport:
        given = self.cleaned_data
        files = [(given[each.name], each) for each in (CAPACITY, RESERVATIONS) if given.get(each.name)]
        sources = [Source(file.name, file.read(MAX_FILE_BYTES + 1), layout) for file, layout in files]
        return import_files(
            sources,
            date_order=given["date_order"],
            encoding=given["encoding"],
            readings=self.chosen_readings(),
            **options,
        )


def upload_page(desk: DeskAdmin, request: HtmxHttpRequest) -> HttpResponse:
    form = UploadForm(request)
    previewed = request.POST.get("previewed")
    outcome: dict[str, Any] = {}

    def approve(report: ImportReport) -> None:
        if denied := [name for name in report.changes if name not in form.kinds]:
            raise Refused(f"Your role may not import {denied[0]}.")
        outcome.update(_preview(report))
        if previewed and previewed != outcome["fingerprint"]:
            raise Conflict(
                "The file or the records changed after the preview. Nothing was imported; check again."
            )

    if form.is_valid():
        try:
            report = form.run(actor=actor_of(request), dry_run=not previewed, approve=approve)
            if previewed:
                return _redirect_to_list(request, report)
        except BadFile as refusal:
            outcome = {
                "refusal": refusal,
                "report": refusal.report,
                "problems": refusal.report.problems[:ROWS_SHOWN],
            }
        except Refused as refusal:
            outcome["refusal"] = refusal
    if "report" in outcome:
        outcome["cautions"] = _cautions(outcome["report"])
    template = f"inventory/admin/{'upload_result' if request.htmx else 'upload'}.html"
    return desk.page(
        request, template, title=f"Import {' and '.join(form.kinds)}", form=style_form(form), **outcome
    )


def _cautions(report: ImportReport) -> list[dict[str, str]]:
    """Each caution, with the choice that it offers and that choice's button, if it has one."""
    offers = {
        text: {"choice": choice, "button": CHOICES[choice][1]}
        for text, choice in report.other_readings.items()
    }
    return [{"text": text, **offers.get(text, {})} for text in report.cautions]


def _preview(report: ImportReport) -> dict[str, Any]:
    sections = [
        {
            "name": name,
            "changes": changes,
            "changed": list(islice(changes.changed.items(), ROWS_SHOWN)),
            "added": list(islice(changes.added.items(), ROWS_SHOWN)),
            "is_cut": max(len(changes.added), len(changes.changed)) > ROWS_SHOWN,
        }
        for name, changes in report.changes.items()
    ]
    fingerprint = hashlib.sha256(json.dumps(report.as_json()).encode()).hexdigest()
    return {"report": report, "sections": sections, "fingerprint": fingerprint}


def _redirect_to_list(request: HtmxHttpRequest, report: ImportReport) -> HttpResponse:
    for name, changes in report.changes.items():
        messages.success(request, f"Imported {name}: {changes}.")
    url = reverse(
        f"admin:inventory_{'block' if CAPACITY.name in report.changes else 'allocation'}_changelist"
    )
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)
