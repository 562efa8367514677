"""A contact's private page."""

import re
from datetime import date, timedelta

import pytest

from inventory.first_refusal import give_first_refusal
from inventory.models import Allocation
from planner.models.requests import Request
from tests.inventory.factories import CustomerFactory, ReservationFactory
from tests.planner.customers.deals import page_of, win
from tests.planner.desk.offers import offer
from tests.planner.factories import RequestFactory


@pytest.fixture
def link(sold):
    return page_of("kim@acme.example")


def test_only_a_contact_is_sent_a_link_and_the_site_answers_everyone_alike(client, sold, drain, mailoutbox):
    addresses = ["Kim@Acme.example", "stranger@acme.example"]
    answers = [client.post("/account/", {"email": email}, follow=True) for email in addresses]
    drain()

    assert [each.redirect_chain for each in answers] == [[("/account/sent/", 302)]] * 2
    assert [mail.to for mail in mailoutbox] == [["kim@acme.example"]]
    page = client.get(re.search(r"/account/\S+/", mailoutbox[0].body)[0])
    assert "You have 64 GPUs today." in page.text
    assert "no-store" in page["Cache-Control"]


@pytest.mark.parametrize("email_url", ["", "smtp://mail.example"])
def test_the_page_that_promises_a_link_says_when_no_email_can_arrive(db, client, settings, email_url):
    settings.EMAIL_URL = email_url
    assert ("no mail server" in client.get("/account/sent/").text) == (not email_url)


def test_an_address_gets_five_links_a_day_whether_or_not_it_is_known(client, sold, settings):
    settings.PLANNER_RATE_LIMITS = True
    for email in ("kim@acme.example", "k.im@acme.example"):
        assert [client.post("/account/", {"email": email}).status_code for _ in range(6)] == [302] * 5 + [429]


@pytest.mark.parametrize("ending", ["a week passes", "revoked", "deleted", "new address"])
def test_a_link_ends_and_then_offers_a_new_one(client, sales, acme, sold, link, time_machine, ending):
    kim = acme.contacts.get()
    assert client.get(link).status_code == 200
    if ending == "a week passes":
        time_machine.shift(timedelta(days=7, seconds=1))
    elif ending == "revoked":
        sales.post(f"/admin/inventory/customer/{acme.pk}/revoke-links/", {"contacts": kim.pk})
    elif ending == "deleted":
        kim.delete()
    else:
        acme.contacts.update(email="lee@acme.example")

    page = client.get(link)
    assert (page.status_code, "Ask for a new one" in page.text, "ACME-1" in page.text) == (404, True, False)
    assert client.get(f"{link}renew/{sold.pk}/").status_code == 404


def test_one_contact_can_never_open_another_companys_page_quote_or_pdf(client, block, acme, sold, link):
    quote = offer(RequestFactory(customer=acme, email="kim@acme.example"), block)
    # The same name, and the same mail domain.
    other = win(block, company="Acme", email="mal@acme.example")
    theirs = page_of("mal@acme.example")

    page = client.get(theirs).text
    assert other.reference in page
    assert [word for word in ("ACME-1", quote.reference, quote.request.private_token) if word in page] == []
    for rest in (f"?customer={acme.pk}", f"quotes/{quote.pk}.pdf", f"renew/{sold.pk}/", f"add/{sold.pk}/"):
        assert client.get(theirs + rest).status_code == 404, rest
        assert client.get(link + rest).status_code == 200, rest
    for action in ("renew", "add"):
        answers = {"count": 8, "term": "12m", "start": "2027-07-01"}
        assert client.post(f"{theirs}{action}/{sold.pk}/", answers).status_code == 404
    assert client.get(f"/account/{other.private_token}/").status_code == 404
    assert client.get(f"/requests/{theirs.split('/')[2]}/quote/").status_code == 404
    assert Request.objects.count() == 2


def test_a_colleagues_quote_can_be_read_but_its_private_link_is_not_shown(client, block, acme, link):
    quote = offer(RequestFactory(customer=acme, name="Lee"), block)
    page = client.get(link).text
    assert ("Sent to Lee" in page, f"quotes/{quote.pk}.pdf" in page) == (True, True)
    assert quote.request.private_token not in page


def test_a_contact_of_two_companies_sees_one_at_a_time(client, link):
    globex = CustomerFactory(name="Globex", emails=["kim@acme.example"])
    assert f'href="?customer={globex.pk}"' in client.get(link).text
    page = client.get(link, {"customer": globex.pk}).text
    assert ("Nothing is reserved yet" in page, "ACME-1" in page) == (True, False)


def test_renew_shows_the_fit_and_the_price_and_holds_nothing(client, sold, link):
    page = client.get(f"{link}renew/{sold.pk}/").text
    assert "64 × H100 are free from 1 March 2028 to 28 February 2029." in page
    assert "64 GPUs × 8,760 hours × €2.10" in page
    assert "€1,177,344.00" in page
    assert (Allocation.objects.count(), Request.objects.count()) == (1, 0)


def test_a_renewal_that_does_not_fit_says_how_many_are_free(client, block, sold, link):
    ReservationFactory(block=block, count=224, start=date(2028, 6, 1), customer="Globex")
    page = client.get(f"{link}renew/{sold.pk}/").text
    assert "32 of the 64 H100 are free" in page
    assert ("until 31 May 2028" in page, "Globex" in page) == (True, False)
    sent = client.post(f"{link}renew/{sold.pk}/", {"count": 64, "term": "12m"}, follow=True).text
    assert ("will tell you what is possible" in sent, "will send a quote" in sent) == (True, False)


def test_their_own_first_refusal_is_shown_and_counts_as_free(client, block, sold, link):
    give_first_refusal(allocation=sold, months=12, until=date(2027, 12, 1), actor="sales")
    ReservationFactory(block=block, count=192, start=date(2028, 3, 1))
    assert "You have first refusal on 1 March 2028" in client.get(link).text
    assert "It fits" in client.get(f"{link}renew/{sold.pk}/").text


def test_added_gpus_end_with_the_reservation_at_its_price(client, acme, sold, link):
    address, answers = f"{link}add/{sold.pk}/", {"count": 192, "start": "2027-07-01"}
    assert "192 GPUs × 5,856 hours × €2.00" in client.get(address, answers).text

    page = client.post(address, answers | {"notes": "For the next run"}, follow=True).text

    request = Request.objects.get(customer=acme, follows=sold, email="kim@acme.example")
    assert (request.count, request.need.term.end, request.notes) == (192, sold.end, "For the next run")
    assert f"We have your request {request}" in page


@pytest.mark.parametrize(
    ("action", "answers", "error"),
    [
        ("add", {"count": 12, "start": "2027-07-01"}, "machines of 8. Ask for 16."),
        ("add", {"count": 8, "start": "2028-03-01"}, "from 15 June 2027 to 29 February 2028"),
        ("renew", {"count": "many", "term": "12m"}, "Enter a whole number"),
        ("renew", {"count": 64, "term": "99m"}, "Choose a term of 1 to 36 months"),
    ],
)
def test_a_bad_answer_is_named_and_the_notes_are_kept(client, sold, link, action, answers, error):
    page = client.post(f"{link}{action}/{sold.pk}/", answers | {"notes": "Typed with care"}).text
    assert (error in page, "Typed with care" in page, Request.objects.count()) == (True, True, 0)


def test_a_price_that_changed_while_the_page_was_open_is_shown_first(client, block, sold, link):
    address = f"{link}renew/{sold.pk}/"
    shown = re.search(r'name="shown" value="([^"]*)"', client.get(address).text)[1].replace("&amp;", "&")
    block.rates.update(price_per_gpu_hour=3)
    page = client.post(address, {"count": 64, "term": "12m", "shown": shown}).text
    assert ("Total: now “€1,681,920.00”" in page, Request.objects.count()) == (True, 0)
