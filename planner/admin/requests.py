"""One request on one screen, and the pages that lead from it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from uuid import uuid4

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path, reverse

from inventory.common.admin import admin_url, locked_on_post
from inventory.common.admin_inputs import is_key, style_form
from inventory.common.exports import csv_response
from inventory.common.history import actor_of, history_of
from inventory.common.language import ENGLISH, in_language
from inventory.common.stale_forms import INPUT_NAME, Shown
from inventory.models import Allocation, Block
from notifications.admin.messages import TONES, state_of, with_arrival
from notifications.models.messages import Message
from planner.admin import forms
from planner.admin.badges import badge, quote_badge, request_badge, verdict_badge
from planner.admin.linking import link_page
from planner.admin.offer_figures import offer_figures
from planner.admin.offer_forms import OfferForm
from planner.admin.offer_page import offer_page
from planner.admin.queue import QueueAdmin
from planner.admin.slips import slip_page
from planner.admin.steps import STEPS, initial_values
from planner.customers.suggestions import suggestions_for
from planner.models.questions import Question
from planner.models.quotes import latest_quote
from planner.models.requests import Request
from planner.requests.answers import answers_of
from planner.requests.campaigns import campaign_facts
from planner.requests.lifecycle import submit_request
from planner.requests.questions import questions_on
from planner.sales import queue
from planner.sales.prospects import fit_for_offer, fitting_now
from planner.sales.transitions import lock_request

PROSPECTS_SHOWN = 100
TO_LINK = ("planner.change_request", "inventory.change_customer")


def _require_permissions(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


def _prospect_rows() -> Iterator[list[object]]:
    yield ["reference", "company", "name", "email", "owner", "block", "gpu", "count", "start", "end"]
    for each in fitting_now():
        gpu_request, option = each.request, each.option
        block, term = option.block, option.term
        gpus = [block.reference, block.gpu.name, option.count, term.start, term.end]
        yield [
            gpu_request.reference,
            gpu_request.company,
            gpu_request.name,
            gpu_request.email,
            gpu_request.owner,
            *gpus,
        ]


@admin.register(Request)
class RequestAdmin(QueueAdmin):
    # A subclass in a higher app may extend this template, and fill its `calls` block.
    request_template = "planner/admin/request.html"
    ask_template = "planner/admin/ask.html"

    def has_delete_permission(self, request: HttpRequest, obj: Request | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        views = {
            "fitting/": (self.fitting_view, "fitting"),
            "slip/<int:block_id>/": (self.slip_view, "slip"),
            "<int:object_id>/customer/": (self.link_view, "link"),
            "<int:object_id>/offer/": (self.offer_view, "offer"),
            "<int:object_id>/offer/figures/": (self.figures_view, "figures"),
            "<int:object_id>/step/<slug:name>/": (self.step_view, "step"),
        }
        own_urls = [
            path(route, self.admin_site.admin_view(view), name=f"planner_request_{name}")
            for route, (view, name) in views.items()
        ]
        return own_urls + super().get_urls()

    def lock(self, request: HttpRequest, record: Request) -> None:
        """An offer's blocks are locked along with the request, to keep the order of locks."""
        blocks = [value for name, value in request.POST.items() if name.endswith("block") and is_key(value)]
        lock_request(record, also_blocks=[int(str(block)) for block in blocks])

    @locked_on_post
    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        """The follow-up and the note share a form, and either button saves all that was typed."""
        gpu_request, posted = self.find(request, object_id), request.POST
        current = {name: getattr(gpu_request, name) for name in forms.FollowUpForm.base_fields}
        shown = Shown(forms.FollowUpForm(initial=current), edits=True)
        if INPUT_NAME in posted:
            has_note = "add_note" in posted or bool(posted.get("text", "").strip())
            is_sent = bool(current.keys() & posted.keys())  # it is disabled for those who may only add notes
            has_follow_up = is_sent and (not has_note or bool(shown.edited(posted)))
        else:  # a script sends one or the other
            has_note = "text" in posted
            has_follow_up = request.method == "POST" and not has_note
        if has_note:
            _require_permissions(request, "planner.add_note")
        if has_follow_up:
            _require_permissions(request, "planner.change_request")
        note = forms.NoteForm(posted if has_note else None)
        follow_up = forms.FollowUpForm(posted if has_follow_up else None, initial=current)
        if has_follow_up:
            Shown(follow_up, edits=True).refuse_if_stale(posted)
        if not (has_note or has_follow_up) or note.errors or follow_up.errors:
            context = {"note": style_form(note), "follow_up": style_form(follow_up), "shown": shown}
            return self._request_page(request, gpu_request, **context)
        actor = actor_of(request)
        if has_follow_up:
            data = follow_up.cleaned_data
            queue.assign(request=gpu_request, owner=data["owner"], actor=actor)
            queue.set_next_action(
                request=gpu_request, action=data["next_action"], due_on=data["next_action_on"], actor=actor
            )
            messages.success(request, "The follow-up is saved.")
        if has_note:
            queue.add_note(request=gpu_request, text=note.cleaned_data["text"], actor=actor)
            messages.success(request, "The note is added.")
        return redirect(admin_url(gpu_request))

    def _request_page(self, request: HttpRequest, gpu_request: Request, **context: Any) -> HttpResponse:
        versions = list(gpu_request.quotes.with_lines().select_related("hold").order_by("-version"))
        latest = versions[0] if versions else None
        followed = Allocation.objects.filter(followers__quotes__in=versions[:1]).distinct().order_by("pk")
        if gpu_request.is_open:
            fit = fit_for_offer(gpu_request, hold=latest.hold if latest else None)
            chosen = fit.choice(gpu_request.chosen_key)
            choices = sorted(fit.choices, key=lambda choice: choice is not chosen)
            context |= {
                "fit": fit,
                "choices": choices,
                "chosen": chosen,
                "verdict": verdict_badge(fit.verdict),
            }
        return self.page(
            request,
            self.request_template,
            title=f"Request {gpu_request}",
            original=gpu_request,
            status=request_badge(gpu_request),
            answers=answers_of(gpu_request) + campaign_facts(gpu_request.campaign),
            latest=latest,
            holds=latest.holds.live().select_related("block").order_by("start", "pk") if latest else [],
            also_followed=[each for each in followed if each.pk != gpu_request.follows_id],
            quotes=[(quote, quote_badge(quote)) for quote in versions],
            steps={
                name: step.label
                for name, step in STEPS.items()
                if step.is_available(gpu_request, latest)
                and not gpu_request.is_erased
                and request.user.has_perm(step.permission)
            },
            others=[
                (other, request_badge(other))
                for other in queue.others_from_same_customer(gpu_request).select_related(
                    "gpu", "region", "backup_gpu"
                )[:5]
            ],
            suggestions=suggestions_for(gpu_request),
            can_link=request.user.has_perms(TO_LINK) and not gpu_request.is_erased,
            emails=self._emails(gpu_request),
            lines=history_of(gpu_request),
            **context,
        )

    def _emails(self, gpu_request: Request) -> list[tuple[Message, str]]:
        emails = with_arrival(queue.messages_of(gpu_request).filter(recipient=gpu_request.email))
        return [(email, badge(state := state_of(email), TONES.get(state, ""))) for email in emails]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _require_permissions(request, "planner.add_request")
        form = forms.PhoneRequestForm(
            request.POST or None,
            initial={"term": "12m", "submission": uuid4()},
            questions=questions_on(Question.Form.REQUEST),
            all_optional=True,
        )
        if not form.is_valid():
            return self.page(
                request,
                self.ask_template,
                title="Enter a phone request",
                explanation="The request becomes yours, and the customer is emailed their private link.",
                form=style_form(form),
                button="Enter the request",
                back=reverse("admin:planner_request_changelist"),
            )
        data = {name: form.cleaned_data[name] for name in ("name", "email", "company", "notes", "submission")}
        actor = actor_of(request)
        owner = queue.salesperson_named(actor)
        data |= {"need": form.need(), "answers": form.answers()}
        with transaction.atomic():
            with in_language(form.cleaned_data["language"] or ENGLISH):
                gpu_request = submit_request(source=Request.Source.PHONE, actor=actor, **data)
            queue.assign(request=gpu_request, owner=owner, actor=actor)
        messages.success(request, f"Request {gpu_request} is entered.")
        return redirect(admin_url(gpu_request))

    @locked_on_post
    def step_view(self, request: HttpRequest, object_id: str, name: str) -> HttpResponse:
        if (step := STEPS.get(name)) is None:
            raise Http404
        _require_permissions(request, step.permission)
        gpu_request = self.find(request, object_id)
        latest = latest_quote(gpu_request)
        form = step.form(
            request.POST if request.method == "POST" else None, initial=initial_values(gpu_request, latest)
        )

        def act() -> str:
            step.act(gpu_request, form, actor_of(request))
            return step.success_message

        return self.ask(
            request,
            title=f"{step.label}: {gpu_request.company or gpu_request.name}",
            explanation=step.explanation,
            button=step.label,
            facts=step.facts(gpu_request),
            edits=step.edits,
            form=form,
            act=act,
            back=admin_url(gpu_request),
            original=gpu_request,
            quote=latest if latest and latest.is_open else None,
        )

    @locked_on_post
    def offer_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        _require_permissions(request, "planner.add_quote")
        return offer_page(self, request, self.find(request, object_id))

    @locked_on_post
    def link_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        _require_permissions(request, *TO_LINK)
        return link_page(self, request, self.find(request, object_id))

    def figures_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        _require_permissions(request, "planner.add_quote")
        figures = offer_figures(OfferForm(request.GET), self.find(request, object_id))
        return render(request, "planner/admin/offer_figures.html", {"figures": figures})

    def fitting_view(self, request: HttpRequest) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if "csv" in request.GET:
            return csv_response("fit-now", _prospect_rows())
        found = list(islice(fitting_now(), PROSPECTS_SHOWN + 1))
        return self.page(
            request,
            "planner/admin/fitting.html",
            title="Requests that fit now",
            prospects=found[:PROSPECTS_SHOWN],
            has_more=len(found) > PROSPECTS_SHOWN,
        )

    def slip_view(self, request: HttpRequest, block_id: int) -> HttpResponse:
        _require_permissions(request, "inventory.change_block", "inventory.change_allocation")
        return slip_page(self, request, get_object_or_404(Block, pk=block_id))
