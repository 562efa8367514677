"""The planner page: the form for a need, its result, and the Current capacity table."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.http import urlencode
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import push_url

from inventory.common.http import HtmxHttpRequest
from inventory.common.language import number
from inventory.snapshot import current_snapshot
from planner.fit import find_fit
from planner.fit.chart import chart_for
from planner.fit.forms import PlannerForm, table_filters
from planner.fit.longer_terms import cheaper_longer_term
from planner.fit.table import capacity_table
from planner.fit.wording import backup_working, calculation_steps, caution_for, headline, title_of
from planner.launch.table import vm_link
from planner.sizing_tool.page import size_url
from planner.sizing_tool.saved import MAX_QUERY_CHARACTERS
from planner.views.old_links import starting_no_earlier_than_today


@require_safe
@vary_on_headers("HX-Request", "HX-Target")
@starting_no_earlier_than_today
def plan(request: HtmxHttpRequest) -> HttpResponse:
    """Show the whole page, or give htmx only the result or the table, with the URL that reproduces both."""
    snapshot = current_snapshot()
    form = PlannerForm(request.GET, snapshot=snapshot)
    filters = table_filters(request.GET, snapshot=snapshot)
    sizing = request.GET.get("sizing", "")[:MAX_QUERY_CHARACTERS]
    query = (form.need().query() | ({"sizing": sizing} if sizing else {})) if form.is_valid() else {}
    context = {"form": form, "sizing": sizing, "size_url": size_url(query if request.GET else {}, sizing)}
    if request.htmx and request.htmx.target == "capacity":
        response = HttpResponse(capacity_table(filters, sizing=sizing, snapshot=snapshot))
    elif request.htmx and request.htmx.target == "answer":
        context |= _result_context(form, query) | {"fragment": True}
        response = render(request, "planner/plan/result.html", context)
    else:
        context["table"] = capacity_table(filters, sizing=sizing, snapshot=snapshot)
        return render(request, "planner/plan/page.html", context | _result_context(form, query))
    return push_url(response, f"{request.path}?{urlencode(query | filters)}") if query else response


def _result_context(form: PlannerForm, query: dict[str, str]) -> dict[str, Any]:
    if form.errors:
        return {}
    need = form.need()
    result = find_fit(need, snapshot=form.snapshot)
    kept = {"sizing": query["sizing"]} if "sizing" in query else {}
    return {
        "need": need,
        "wanted": number(need.count_of(need.gpu)),
        "rounded_up": need.count_of(need.gpu) != need.count,
        "result": result,
        "headline": headline(result),
        "choices": [
            (choice, title_of(choice, need), caution_for(choice, result)) for choice in result.choices
        ],
        "longer_terms": [
            (option, longer, urlencode(longer.instead_of(need).query() | kept))
            for option in result.options
            if (longer := cheaper_longer_term(option, snapshot=form.snapshot))
        ],
        "chart": chart_for(need, result, snapshot=form.snapshot),
        "calculation_steps": calculation_steps(need, result.choices),
        "backup_explanation": backup_working(need),
        "vm": vm_link(need),
        "request_query": urlencode(query),
        "need_query": urlencode(need.query()),
    }


urlpatterns = [path("", plan, name="plan")]
