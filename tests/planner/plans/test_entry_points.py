"""The page, the command and the API, and the way from a plan to a request, a VM and a brief."""

import json
import re
from datetime import date
from decimal import Decimal
from html import unescape
from io import BytesIO, StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django_otp.plugins.otp_totp.models import TOTPDevice
from pypdf import PdfReader

from planner.models.requests import Request
from planner.plans.forms import BudgetField
from tests.inventory.factories import BlockFactory, ReservationFactory, StaffFactory, StockFactory, gpu
from tests.planner.plans.jobs import LORA, MODEL

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("on_1_march")]
JOB = {"model": MODEL, "job": "finetune", "tokens": "100B", "deadline": "2027-06-01"}
CONTACT = {"name": "Sample Customer", "email": "customer@example.com"}


@pytest.fixture
def blocks():
    return (
        BlockFactory(reference="CHEAP", count=80, price_per_gpu_hour="2.40", min_term_months=1),
        BlockFactory(reference="FAST", gpu=gpu("B200"), count=128, price_per_gpu_hour="6.50"),
    )


def command(question, *flags):
    options = [f"--{name}={value}" for name, value in question.items() if name != "model"]
    call_command("plan", question["model"], *options, *flags, stdout=(out := StringIO()))
    return out.getvalue()


def link(response, name):
    return unescape(re.search(rf'data-link="{name}" href="([^"]+)"', response.text)[1])


def sell_out(block):
    ReservationFactory(block=block, count=block.count, end=date(2031, 1, 1))


def test_the_page_the_command_the_api_and_sizing_agree(ask, client, blocks):
    answer, page = ask(**JOB), client.get("/size/", JOB)
    best = answer["plans"][0]
    assert len(answer["plans"]) > 1
    assert json.loads(command(JOB, "--json")) == answer
    assert best["url"].endswith(link(page, "take"))
    for plan in answer["plans"]:
        assert f"€{Decimal(plan['total']):,}".removesuffix(".00") in page.text
        assert f"€{Decimal(plan['total']):,} in total" in command(JOB)
    job = {name: JOB[name] for name in ("model", "job", "tokens")}
    recommended = ask("sizing", **job, deadline_days=92)["recommendation"]
    assert (recommended["gpu"], recommended["count"]) == (best["gpu"], best["count"])
    assert ask("sizing", **job, gpu=best["gpu"], count=best["count"])["options"][0]["days"] == best["days"]


def test_the_queries_do_not_grow_with_the_blocks(ask, client, blocks):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            ask(**JOB), client.get("/size/", JOB), command(JOB)
        return len(captured)

    few = queries()
    for block in BlockFactory.create_batch(12, price_per_gpu_hour="2.50", rates={12: "2.00"}):
        ReservationFactory(block=block)
    assert queries() <= few


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("deadline", "2027-02-28", "has passed"),
        ("deadline", "2027-03-01", "after the start"),
        ("deadline", "soon", "Enter a date"),
        ("deadline", "9999-12-31", "or earlier"),
        ("budget", "abc", "Enter an amount"),
        ("budget", "0", "Enter an amount"),
        ("budget", "-5.50", "Enter an amount"),
        ("budget", "€5 USD", "Enter an amount"),
        ("region", "Atlantis", "no region called"),
        ("tokens", "", "number of tokens"),
    ],
)
def test_bad_input_gets_an_error_at_its_field(ask, client, name, value, message):
    question = {key: each for key, each in (JOB | {name: value}).items() if each}
    assert message in ask(**question, status=422)["errors"][name][0]
    assert re.search(f'id="id_{name}_error">[^<]*{message}', client.get("/size/", question).text)
    with pytest.raises(CommandError, match=f"{name}: .*{message}"):
        command(question)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("200k", "200000"),
        ("€ 1.5M", "1500000 EUR"),
        ("140,160.5", "140160.50"),
        ("200.000,25 eur", "200000.25 EUR"),
        ("0.50", "0.50"),
        ("2 million CHF", "2000000 CHF"),
    ],
)
def test_a_budget_is_read_as_people_write_it(text, read):
    assert str(BudgetField().clean(text)) == read == str(BudgetField().clean(read))


def test_a_plan_becomes_a_request_unchanged_even_if_the_planner_would_show_another_block(client, blocks):
    BlockFactory.create_batch(3, price_per_gpu_hour="2.60")
    BlockFactory(price_per_gpu_hour="9.00", currency="CHF")
    page = client.get("/size/", JOB | {"budget": "500k"})
    plan = page.context["plans"]["best"].plan
    client.post(client.get(link(page, "take")).context["send_url"], CONTACT)
    request = Request.objects.get()
    assert (request.need, request.chosen_option["total"]) == (plan.need, str(plan.total.amount))
    assert plan.set_up in request.sizing["summary"]
    assert "budget" not in request.sizing["query"]


@pytest.mark.parametrize("change", ["sold", "repriced", "a day later"])
def test_a_plan_that_has_gone_leads_to_the_next(client, blocks, time_machine, change):
    page = client.get("/size/", JOB)
    gone = page.context["plans"]["best"].plan
    if change == "sold":
        sell_out(gone.block)
    elif change == "repriced":
        type(gone.block).objects.filter(pk=gone.block.pk).update(price_per_gpu_hour="2.41")
        BlockFactory()
    else:
        time_machine.shift(86_400)
    again = client.get(link(page, "take"), follow=True)
    assert "That plan is no longer available" in again.text
    assert again.context["plans"]["best"].plan.key != gone.key
    assert set(again.request["QUERY_STRING"].split("&")) == set(
        page.request["QUERY_STRING"].replace("100B", f"{10**11}").split("&")
    )


def test_a_plan_that_goes_while_the_request_is_filled_in_keeps_what_was_typed(client, blocks):
    page = client.get("/size/", JOB)
    sell_out(page.context["plans"]["best"].plan.block)
    refused = client.post(link(page, "take"), CONTACT)
    assert "no longer on offer" in refused.text
    assert "Sample Customer" in refused.text
    assert refused.context["planner_url"].startswith("/size/?")
    assert not Request.objects.exists()


def test_a_vm_leads_to_launch_instance_while_it_is_in_stock(client):
    stock = StockFactory(free_per_machine=[1], price_per_gpu_hour="3.00")
    url = link(client.get("/size/", LORA), "take")
    assert client.get(url).url == "/launch/?gpu=H100&count=1&market=on_demand&region=frankfurt"
    stock.free_per_machine = [0]
    stock.save()
    assert "That plan is no longer available" in client.get(url, follow=True).text


def test_an_unlisted_block_counts_only_for_staff_past_their_second_factor(ask, client, blocks):
    BlockFactory(reference="SECRET", price_per_gpu_hour="1.00", listed=False)
    assert "SECRET" not in str(ask(**JOB)) + client.get("/size/", JOB).text + command(JOB)
    assert "SECRET" in command(JOB, "--unlisted")
    client.force_login(user := StaffFactory())
    assert "SECRET" not in client.get("/size/", JOB).text
    user.user_permissions.add(Permission.objects.get(codename="view_block"))
    assert "only staff see this plan" in client.get("/size/", JOB).text
    assert "SECRET" not in client.get("/size/brief/", JOB).text
    TOTPDevice.objects.create(user=user, confirmed=True)
    assert "SECRET" not in client.get("/size/", JOB).text


def test_the_picture_has_every_unbeaten_plan_and_both_bounds_and_a_table(ask, client, blocks):
    question = JOB | {"budget": "400k"}
    chart = client.get("/size/", question).text.partition("plans-chart")[2].partition("</details>")[0]
    assert chart.count("<circle") == chart.count('<th scope="row"') == len(ask(**question)["frontier"])
    assert ">Budget<" in chart
    assert ">Deadline<" in chart


@pytest.mark.parametrize("budget", ["100", "9k", "3M", "900M"])
def test_costs_that_are_far_apart_fill_the_picture(client, blocks, budget):
    chart = client.get("/size/", JOB | {"budget": budget}).context["plans"]["chart"]
    heights = [float(each["y"].rstrip("%")) for each in (*chart["dots"], chart["budget"])]
    assert 5 < min(heights) < 15
    assert 85 < max(heights) < 95
    assert len(chart["y_ticks"]) >= 3


def test_the_table_prices_what_is_on_sale_and_folds_the_rest_away(client, blocks):
    context = client.get("/size/", JOB).context
    assert [(row["option"].name, bool(row["cost"])) for row in context["rows_on_sale"]] == [
        ("H100", True),
        ("B200", True),
    ]
    assert len(context["other_rows"]) == 7


def test_a_type_that_is_always_late_shows_its_cheapest_plan_and_not_its_largest(client, blocks):
    BlockFactory(gpu=gpu("H200"), count=512, price_per_gpu_hour="3.00", earliest_start=date(2027, 7, 1))
    rows = {row["option"].name: row for row in client.get("/size/", JOB).context["rows_on_sale"]}
    alone = client.get("/size/", JOB | {"gpu": "H200", "deadline": ""}).context["plans"]["best"]
    assert (rows["H200"]["cost"], rows["H200"]["exceeds"]) == (alone.total, "Misses the deadline")


def test_with_no_plan_the_job_still_reaches_sales(client, blocks):
    for block in blocks:
        ReservationFactory(block=block, count=block.count, start=date(2027, 3, 1), end=date(2027, 9, 1))
    page = client.get("/size/", JOB)
    assert "No plan within your limits" in page.text
    assert client.post(link(page, "request"), CONTACT).url.startswith("/book/")
    request = Request.objects.get()
    assert f"Tell me when {request.count} × {request.gpu} is free" in page.text
    assert MODEL in json.dumps(request.sizing)


def test_with_no_plan_a_load_still_has_its_cost_per_million_tokens(client):
    StockFactory(free_per_machine=[], price_per_gpu_hour="2.50")
    page = client.get("/size/", {"model": MODEL, "requests": 20, "gpu": "H100"})
    assert page.context["plans"]["best"] is None
    assert [label for label, _value in page.context["costs"]] == ["Per million output tokens"]
    assert "At our lowest listed prices" in page.text


def test_one_reserved_machine_is_not_called_a_vm(client, blocks):
    page = client.get("/size/", {"model": MODEL})
    for text in (page.text, client.get(link(page, "brief")).text):
        assert f"can serve {MODEL}, in one machine." in text
    StockFactory(free_per_machine=[8], price_per_gpu_hour="2.50")
    assert f"can serve {MODEL}, in one VM." in client.get("/size/", {"model": MODEL}).text


def test_a_run_of_hours_shows_its_time_and_not_tomorrows_date(client):
    StockFactory(free_per_machine=[1], price_per_gpu_hour="2.50")
    figures = dict(client.get("/size/", LORA | {"tokens": "100M"}).context["plans"]["best"].figures)
    assert (figures["Start"], figures["Time to train"].split()[-1]) == ("1 March 2027", "hours")


def test_a_familys_name_offers_its_presets_and_keeps_the_job(client):
    page = client.get("/size/", {"model": "qwen3", "job": "lora"})
    assert "Do you mean Qwen3" in page.text
    assert link(page, "similar Qwen3 32B") == "?model=Qwen3+32B&job=lora#answer"


def test_the_chart_of_token_costs_is_folded_until_a_load_is_given(client, blocks):
    assert 'token-costs">' in client.get("/size/", {"model": MODEL}).text
    assert 'token-costs" open>' in client.get("/size/", {"model": MODEL, "requests": 20}).text


def test_without_tokens_no_price_is_shown_that_cannot_be_booked(client):
    StockFactory(gpu=gpu("B200"), free_per_machine=[], price_per_gpu_hour="5.50")
    BlockFactory(gpu=gpu("B200"), price_per_gpu_hour="4.20", min_term_months=12)
    text = client.get("/size/", {"model": MODEL, "job": "finetune"}).text
    assert "€" not in text
    assert "costs the least" not in text
    assert "Give the tokens to train on" in text
    BlockFactory(gpu=gpu("H200"), price_per_gpu_hour="3.00", min_term_months=1)
    text = client.get("/size/", {"model": MODEL, "job": "finetune"}).text
    assert "16 × H200 can fully" in text
    assert "8 × B200, is on sale only for a long term" in text
    assert "€35,040" in text


@pytest.mark.parametrize(("model", "is_open"), [(MODEL, False), ("Llama 3.1 405B", True)])
def test_the_readiness_questions_are_open_from_100b(client, model, is_open):
    text = client.get("/size/", {"model": model, "job": "finetune"}).text
    assert ('id="readiness" class="fold" open' in text) == is_open


def test_the_front_page_offers_both_ways_in_and_carries_the_start_and_region(client, blocks):
    page = client.get("/", {"start": "2027-05-01", "region": "frankfurt"})
    assert "I know my GPUs" in page.text
    assert client.get(link(page, "model")).context["plans"]["best"].plan.term.start == date(2027, 5, 1)


def test_launch_instance_lists_only_types_with_reported_stock(client):
    StockFactory()
    assert [card.gpu.name for card in client.get("/launch/").context["cards"]] == ["H100"]


class TestBrief:
    def test_the_page_and_the_one_page_pdf_have_the_same_figures(self, client, blocks):
        StockFactory(price_per_gpu_hour="2.95")
        plans = (size := client.get("/size/", JOB)).context["plans"]
        page = client.get(link(size, "brief"))
        (sheet,) = PdfReader(BytesIO(client.get(page.context["pdf_url"]).content)).pages
        for text in (page.text, " ".join(sheet.extract_text().split())):
            assert all(card.total in text for card in (plans["best"], *plans["others"]))
            assert all(
                words in text for words in ("The job", "Reserved against on demand", "how sure they are")
            )
            assert "has changed or gone" not in text

    def test_it_says_when_its_plan_has_gone(self, client, blocks):
        url = link(client.get("/size/", JOB), "brief")
        sell_out(blocks[0])
        assert "has changed or gone" in client.get(url).text
        sell_out(blocks[1])
        assert "no longer available" in client.get(url, follow=True).text

    @pytest.mark.parametrize("query", ["", "model=70B&budget=abc", "model=70B&deadline=2020-01-01"])
    def test_a_question_that_cannot_be_asked_goes_to_the_sizing_page(self, client, query):
        assert client.get(f"/size/brief.pdf?{query}").url == f"/size/?{query}"


@pytest.mark.parametrize(
    ("language", "name", "in_link", "shown"),
    [
        ("en", "tokens", "100000000000", "100B"),
        ("en", "tokens", "1250000000", "1,250,000,000"),
        ("en", "tokens", "0.1T", "0.1T"),
        ("en", "context", "1000000", "1,000,000"),  # as 1M would be 2^20
        ("en", "context", "8192", "8192"),
        ("de", "tokens", "1500000000000", "1,5 Bio."),
        ("de", "tokens", "1250000000", "1.250.000.000"),
    ],
)
def test_a_large_number_from_a_link_is_shown_readably_and_keeps_its_value(
    client, language, name, in_link, shown
):
    def form_for(value):
        response = client.get("/size/", JOB | {name: value}, headers={"Accept-Language": language})
        return re.search(rf'name="{name}" value="([^"]*)"', response.text)[1], response.context["form"]

    value, form = form_for(in_link)
    assert value.replace("\N{NO-BREAK SPACE}", " ") == shown
    assert form_for(value)[1].cleaned_data[name] == form.cleaned_data[name]
