"""The page on which an offer is written and sent."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from inventory.common.admin import DeskAdmin, admin_url
from inventory.common.admin_inputs import style_form
from inventory.common.errors import Refused
from inventory.common.history import actor_of
from inventory.common.stale_forms import INPUT_NAME, Shown
from inventory.common.term_forms import UNTIL
from inventory.common.terms import long_date
from planner.admin.offer_figures import offer_figures
from planner.admin.offer_forms import OfferForm
from planner.admin.offers import initial_offer
from planner.models.quotes import latest_quote
from planner.models.requests import Request
from planner.requests.facts import answer_and_quote_facts
from planner.sales import queue, quotes

TEMPLATE = "planner/admin/offer.html"


def offer_page(desk: DeskAdmin, request: HttpRequest, gpu_request: Request) -> HttpResponse:
    previous = latest_quote(gpu_request)
    initial = initial_offer(gpu_request, previous, option_key=request.GET.get("option", ""))
    form = OfferForm(request.POST or None, initial=initial)
    action = "Revise the offer" if previous else "Offer"
    context: dict[str, Any] = {
        "title": f"{action} to {gpu_request.company or gpu_request.name}",
        "explanation": f"Asked for {gpu_request.need}, from {long_date(gpu_request.start)}.",
        "button": "Hold the GPUs and send the quote",
        "back": admin_url(gpu_request),
        "original": gpu_request,
    }
    if "row" in request.POST:
        # It still names what the page first showed, so that sending it is checked against that.
        form = _with_rows_edited(form, request.POST["row"])
        context["shown_before"] = request.POST.get(INPUT_NAME)
        figures = offer_figures(form.as_posted(), gpu_request)
        return desk.page(request, TEMPLATE, form=style_form(form), figures=figures, **context)

    def act() -> str:
        actor = actor_of(request)
        try:
            quote = quotes.offer_lines(
                request=gpu_request,
                actor=actor,
                salesperson=queue.salesperson_named(actor),
                **form.offer_arguments(),
            )
        except Refused as refusal:
            if form.show_at_field(refusal):
                raise Refused("Nothing is held, and no quote was sent. See the message below.") from None
            raise
        sent = f"is on its way to {gpu_request.email}" if settings.EMAIL_URL else "is saved"
        return f"Quote {quote} for {quote.total} {sent}, and the GPUs are held."

    shown = Shown(form, answer_and_quote_facts(gpu_request))
    shown.refuse_if_stale(request.POST)
    figures = offer_figures(form.as_posted(), gpu_request)
    return desk.ask(request, form=form, act=act, template=TEMPLATE, shown=shown, figures=figures, **context)


def _with_rows_edited(form: OfferForm, button: str) -> OfferForm:
    """The form as typed, with one more row (`lines`, `extras`) or one fewer (`lines-0`), and no errors."""
    values = form.values()
    for prefix, formset in form.formsets.items():
        values[prefix] = [row for at, row in enumerate(values[prefix]) if f"{prefix}-{at}" != button]
        if button == prefix and len(values[prefix]) < formset.max_num:
            values[prefix].append(_new_line(form) if prefix == "lines" else {})
    return OfferForm(initial=values)


def _new_line(form: OfferForm) -> dict[str, Any]:
    """The next step of a ramp: the first line's block, until its last day."""
    values = {name: form[name].value() for name in ("block", "start", "term", "last_day")}
    form.is_valid()
    if first := form.line(form.cleaned_data.get("currency")):
        values |= {"term": UNTIL, "last_day": first.term.last_day.isoformat()}
    return values
