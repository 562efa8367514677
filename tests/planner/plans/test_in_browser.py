import re

import pytest
from django.contrib.auth.models import Group
from playwright.sync_api import expect

from config.security import roles
from inventory.common.terms import DAY, today
from planner.models.quotes import Quote
from tests.bookings.factories import HostFactory
from tests.inventory.factories import BlockFactory, StaffFactory, gpu
from tests.support.browser import delay_answers, log_in, press

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True), pytest.mark.slow]


def test_a_model_and_a_deadline_become_a_signed_quote_with_the_plans_total(open_page, drain, mailoutbox):
    HostFactory()
    roles.create_roles()
    salesperson = StaffFactory()
    salesperson.groups.add(Group.objects.get(name=roles.SALES))
    BlockFactory(count=256, earliest_start=today() + 3 * DAY, price_per_gpu_hour="2.40")
    BlockFactory(gpu=gpu("H200"), earliest_start=today() + 90 * DAY, price_per_gpu_hour="1.00")
    customer, sales = open_page(), open_page()
    delay_answers(customer)
    customer.goto("/")
    press(customer.get_by_role("link", name="I know my model"))
    customer.wait_for_url("**/size/*")
    customer.get_by_label("Job", exact=True).select_option("finetune")
    customer.get_by_label("Tokens to train on").fill("100B")
    customer.get_by_label("Deadline").fill(str(today() + 45 * DAY))
    expect(customer.locator("#answer h2").first).to_contain_text(re.compile("× H100 .* within 45 days"))
    total = customer.locator(".plan-figures dd").first.inner_text()
    press(customer.get_by_role("link", name="Request this plan"))
    expect(customer.locator(".facts")).to_contain_text(total)
    customer.fill("[name=name]", "Sample Customer")
    customer.fill("[name=email]", "customer@example.com")
    customer.fill("[name=company]", "Sample Labs")
    press(customer.get_by_role("button", name="Send the request"))
    expect(customer.locator(".flash")).to_contain_text("We have your request")

    log_in(sales, salesperson)
    sales.goto("/admin/planner/request/")
    press(sales.get_by_role("link", name="Sample Labs"))
    press(sales.get_by_role("link", name="Offer this").first)
    expect(sales.locator("#offer-figures")).to_contain_text(total)
    press(sales.get_by_role("button", name="Hold the GPUs and send the quote"))
    expect(sales.locator("header .desk-title")).to_contain_text("Quoted")

    drain()
    (mail,) = [mail for mail in mailoutbox if mail.subject.startswith("Your quote")]
    customer.goto(re.search(r"http\S+/quote/", mail.body)[0])
    press(customer.get_by_role("link", name="Accept this quote"))
    customer.get_by_label("Your name").fill("Sample Signer")
    customer.get_by_label("Your role").fill("CFO")
    press(customer.get_by_role("button", name="Accept and reserve the GPUs"))
    expect(customer.locator(".notice.good")).to_contain_text("The contract follows")
    quote = Quote.objects.get()
    assert (quote.status, str(quote.total).removesuffix(".00")) == (Quote.Status.ACCEPTED, total)


def test_bounds_get_their_errors_as_they_are_typed_and_a_large_job_opens_the_readiness_check(page):
    page.goto("/size/?model=70B&job=finetune&tokens=1B")
    page.get_by_label("Deadline").fill(str(today() - DAY))
    page.get_by_label("Budget").fill("abc")
    expect(page.get_by_label("Deadline")).to_have_accessible_description(re.compile("has passed"))
    expect(page.get_by_label("Budget")).to_have_accessible_description(re.compile("Enter an amount"))
    page.get_by_label("Deadline").fill("")
    page.get_by_label("Budget").fill("")
    expect(page.get_by_text("Is the job ready?")).to_be_hidden()
    page.fill("#id_model", "405B")
    expect(page.get_by_text("Is the job ready?")).to_be_visible()


@pytest.mark.parametrize("budget", ["20k", "150k", "2M"])
def test_the_budgets_label_is_clear_of_the_plans_on_a_phone(open_page, budget):
    BlockFactory(count=512, price_per_gpu_hour="3.10", min_term_months=1)
    BlockFactory(count=16, price_per_gpu_hour="1.00", earliest_start=today() + 60 * DAY)
    page = open_page(viewport={"width": 375, "height": 740})
    page.goto(f"/size/?model=Llama+3.1+70B&job=finetune&tokens=20B&budget={budget}")
    boxes = "parts => parts.map(part => part.getBoundingClientRect().toJSON())"
    (label,) = page.locator(".plans-chart text.bound").evaluate_all(boxes)
    plans = page.locator(".plans-chart :is(.name, circle)").evaluate_all(boxes)
    sides = [("left", "right"), ("top", "bottom")]
    assert plans
    assert not [box for box in plans if all(box[a] < label[b] and label[a] < box[b] for a, b in sides)]
