"""The desk's pages that span several apps."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from config.reports.demand import LOST_WITHIN, cluster_demand, vm_demand
from config.reports.funnel import funnel, funnel_by, lost_reasons
from config.site.checklist import send_test_message
from inventory.common.admin import admin_url, desk_page
from inventory.common.admin_inputs import style_form
from inventory.common.exports import csv_response
from inventory.common.fields import EmailAddressField

PERIODS = {"30": "30 days", "90": "90 days", "365": "A year", "3650": "Ten years"}
DEMAND_HEADINGS = ["gpu", "region", "start_month", "open_requests", "waiting_alerts", "lost_requests"]
DEMAND_HEADINGS += ["free_that_month", "unmet", "below_a_minimum", "spared_by_smallest_count"]
MAX_ROWS_SHOWN = 100
REASONS_SHOWN = 10
TAGS = {f"utm_{name}": name for name in ("source", "medium", "campaign", "term", "content")}


@permission_required(["planner.view_request", "inventory.view_block"], raise_exception=True)
def demand(request: HttpRequest) -> HttpResponseBase:
    rows, vms = cluster_demand(), vm_demand()
    if "csv" in request.GET:
        lines = [
            [
                row.gpu,
                row.place,
                f"{row.month:%Y-%m}",
                *row.wanted_by.values(),
                row.free,
                row.unmet,
                row.below_minimum,
                row.spared,
            ]
            for row in rows
        ]
        lines += [
            [vm["gpu__name"], vm["place"], "now, as VMs", 0, vm["gpus"], 0, None, vm["gpus"], 0, 0]
            for vm in vms
        ]
        return csv_response("what-to-buy-next", [DEMAND_HEADINGS, *lines])
    return desk_page(
        request,
        "config/reports/demand.html",
        title="What to buy next",
        rows=rows[:MAX_ROWS_SHOWN],
        left_out=len(rows[MAX_ROWS_SHOWN:]),
        most_wanted=max((row.wanted for row in rows[:MAX_ROWS_SHOWN]), default=0),
        vms=vms,
        lost_days=LOST_WITHIN.days,
    )


@permission_required("planner.view_request", raise_exception=True)
def sales_funnel(request: HttpRequest) -> HttpResponseBase:
    period = request.GET["days"] if request.GET.get("days") in PERIODS else "90"
    stages, reasons = funnel(days=int(period)), lost_reasons(days=int(period))
    tag = request.GET["by"] if request.GET.get("by") in TAGS else "utm_source"
    cuts = funnel_by(tag, days=int(period))
    if request.GET.get("csv") == "tags":
        rows = [[value, *(stage.requests for stage in shares)] for value, shares in cuts]
        return csv_response(f"funnel-by-{TAGS[tag]}", [[tag, "requests", "calls", "quotes", "won"], *rows])
    if "csv" in request.GET:
        lines = [[stage.name, stage.requests, stage.percent, ""] for stage in stages]
        lines += [["Lost", reason.requests, reason.percent, reason.name] for reason in reasons]
        return csv_response("funnel", [["stage", "requests", "percent_of_all", "lost_reason"], *lines])
    context = {
        "stages": stages,
        "reasons": reasons[:REASONS_SHOWN],
        "left_out": len(reasons[REASONS_SHOWN:]),
        "period": period,
        "periods": PERIODS,
        "tag": tag,
        "tags": TAGS,
        "cuts": cuts[:MAX_ROWS_SHOWN] if any(value for value, _ in cuts) else [],
        "cuts_left_out": len(cuts[MAX_ROWS_SHOWN:]),
    }
    return desk_page(request, "config/reports/funnel.html", title="Funnel", **context)


class TestMailForm(forms.Form):
    email = EmailAddressField(label="Send it to")


@permission_required("notifications.add_message", raise_exception=True)
def test_mail(request: HttpRequest) -> HttpResponse:
    form = TestMailForm(request.POST or None, initial={"email": getattr(request.user, "email", "")})
    if form.is_valid():
        message = send_test_message(to=form.cleaned_data["email"])
        messages.success(request, "The test message is queued. Reload this page to see how it went.")
        return redirect(admin_url(message))
    return desk_page(
        request,
        "inventory/admin/ask.html",
        title="Send a test message",
        explanation="Like every email, it goes through the outbox and a worker to your mail server.",
        form=style_form(form),
        button="Send",
        back=reverse("admin:index"),
    )
