"""The planner's question: read from a URL, with defaults for what it leaves out, and shown as a form."""

from dataclasses import dataclass
from functools import lru_cache

from django.http import QueryDict
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from inventory.fields import LENGTHS
from inventory.forms import NeedForm
from inventory.limits import MAX_MONTHS_AHEAD
from inventory.snapshot import Snapshot
from inventory.terms import add_months, today

USUAL_COUNTS = ("8", "16", "32", "64", "128", "256", "512")
DEFAULT_COUNT = "64"
DEFAULT_TERM = "12m"
UNKNOWN = "?"
Choices = tuple[tuple[str, str], ...]
TERMS: Choices = tuple((length.code, str(length)) for length in LENGTHS)


@lru_cache(maxsize=1)
def plannable_gpus(known: Snapshot) -> tuple[str, ...]:
    """Those sold as clusters, and any other with a listed block."""
    return tuple(name for name, gpu in known.gpus.items() if gpu.sold_as_cluster or known.blocks_of(gpu))


@lru_cache(maxsize=1)
def _default_gpu(known: Snapshot) -> str:
    """The one with the most blocks, so that the first answer is likely to be a useful one."""
    names = plannable_gpus(known) or tuple(known.gpus)
    return max(names, key=lambda name: len(known.blocks_of(known.gpus[name])), default="")


def with_defaults(given: QueryDict, *, known: Snapshot) -> dict[str, str]:
    """Only what is missing gets a default. An answer that was left empty gets an error."""
    defaults = {
        "gpu": _default_gpu(known),
        "count": DEFAULT_COUNT,
        "start": add_months(today().replace(day=1), 1).isoformat(),
    }
    if "months" not in given and "weeks" not in given:
        defaults["term"] = DEFAULT_TERM
    data = defaults | {name: given.get(name, "") for name in given}
    if "usual_count" in data:
        # Without JavaScript a count's button sends the form. That of "1,000+" is empty, to ask for the number.
        data["count"] = data.pop("usual_count")
    return data


@lru_cache(maxsize=256)
def option_tags(choices: Choices, selected: str) -> SafeString:
    """Django's select widget renders a template for each option, which takes longer than the whole page."""
    rows = ((value, " selected" if value == selected else "", label) for value, label in choices)
    return format_html_join("", '<option value="{}"{}>{}</option>', rows)


def region_choices(known: Snapshot) -> Choices:
    regions = ((region.slug, region.name) for region in known.regions)
    return (("", _("Any region")), ("eu", _("Any in the EU")), *regions)


@dataclass(frozen=True)
class Shown:
    """One field of the form. `value` is the answer as we read it, or as it was typed if we could not."""

    name: str
    value: str
    error: str
    options: str = ""


def shown_fields(form: NeedForm) -> dict[str, object]:
    """The context of `planner/plan/fields.html`."""
    errors = {name: " ".join(map(str, texts)) for name, texts in form.errors.items()}
    values = {name: _value(form, name) for name in NeedForm.base_fields}
    asked = [values[name] for name in ("gpu", "backup_gpu") if values[name] in form.known.gpus]
    gpus = [form.known.gpus[name] for name in dict.fromkeys([*plannable_gpus(form.known), *asked])]
    choices = {
        "term": TERMS,
        "region": region_choices(form.known),
        "backup_gpu": (("", _("None")), *((gpu.name, gpu.name) for gpu in gpus)),
    }
    fields = {
        name: Shown(
            name, value, errors.get(name, ""), _options(choices[name], value) if name in choices else ""
        )
        for name, value in values.items()
    }
    return fields | {
        "gpus": gpus,
        "usual_counts": USUAL_COUNTS,
        "first_day": today().isoformat(),
        "last_day": add_months(today(), MAX_MONTHS_AHEAD).isoformat(),
    }


def _options(choices: Choices, value: str) -> str:
    """An answer that is not among the choices stays selected, so that it is never replaced in silence."""
    if value in dict(choices):
        return option_tags(choices, value)
    return option_tags(((UNKNOWN, _("Choose")), *choices), UNKNOWN)


def _value(form: NeedForm, name: str) -> str:
    if name not in form.cleaned_data:
        return str(form.data.get(name) or "")
    read = form.cleaned_data[name]
    return "" if read is None else getattr(read, "code", str(read))
