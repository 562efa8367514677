"""What winning a request leaves, and linking, merging and the customer's page on the desk."""

from decimal import Decimal

import pytest
from django.urls import reverse

from config.security import roles
from inventory import holds
from inventory.common.admin import admin_url
from inventory.common.history import history_of
from inventory.models import Allocation, Contact, Customer
from planner.customers.suggestions import suggestions_for
from planner.sales import queue, quotes
from planner.sales.drafts import LineOffer
from tests.bookings.factories import CallFactory
from tests.inventory.factories import CustomerFactory, ReservationFactory
from tests.planner.customers.deals import win
from tests.planner.desk.offers import desk_url, euros, fresh, offer
from tests.planner.factories import RequestFactory


def emails_of(customer):
    return [contact.email for contact in customer.contacts.all()]


def test_winning_an_unlinked_request_makes_a_new_customer_even_for_a_contacts_address(block, acme):
    signature = quotes.Signature("Kim", legal_entity="Acme Ltd", purchase_order="PO-7")
    request = win(block, signature, company="Acme", email="kim@acme.example")

    customer, sold = request.customer, Allocation.objects.get()
    assert customer != acme
    assert (customer.name, customer.legal_name, emails_of(customer)) == ("Acme", "Acme Ltd", [request.email])
    assert (sold.sold_to, sold.purchase_order, sold.value) == (customer, "PO-7", request.quotes.get().total)


def test_signing_a_linked_quote_changes_nothing_of_the_customer(block, acme):
    win(block, quotes.Signature("Mal", legal_entity="Mal Ltd"), customer=acme, email="mal@acme.example")
    assert (fresh(acme).legal_name, emails_of(acme)) == ("Acme GmbH", ["kim@acme.example"])
    assert Allocation.objects.get().sold_to == Customer.objects.get()


def test_a_reservations_value_is_the_discounted_total_that_was_signed(block):
    request = RequestFactory()
    shares = {"prepay_percent": Decimal(50), "prepay_discount_percent": Decimal("3.33")}
    line = LineOffer(block, 64, request.need.term, euros("2.1234"))
    quote = quotes.offer_lines(request=request, lines=[line], actor="sales", **shares)
    holds.confirm_hold(hold=quote.hold, actor="sales")
    assert fresh(quote.hold).value == quote.total != quote.subtotal


def test_a_hold_that_is_confirmed_after_its_quote_was_withdrawn_has_no_price(block):
    hold = offer(RequestFactory(), block).hold
    holds.change_allocation(allocation=hold, count=8, term=hold.term, actor="sales")
    holds.confirm_hold(hold=hold, actor="sales")
    assert (fresh(hold).value, fresh(hold).sold_to.name) == (None, "Sample Labs")


def test_correcting_a_won_requests_address_corrects_the_contact_that_it_made(block):
    request = win(block, email="kim@acne.example")
    queue.correct_contact(
        request=request, name="Kim", email="kim@acme.example", company="Acme", actor="sales"
    )
    assert emails_of(request.customer) == ["kim@acme.example"]


@pytest.mark.parametrize(
    ("email", "company", "reason"),
    [
        ("kim@acme.example", "", "A contact has this address."),
        ("lee@example.com", "acme gmbh", "It has this company name."),
        ("lee@acme.example", "", "A contact's address is at acme.example."),
        ("lee@gmail.com", "", None),
        ("lee@not-acme.example", "Acme Two", None),
    ],
)
def test_a_customer_is_suggested_with_the_reason(acme, email, company, reason):
    acme.contacts.create(email="kim@gmail.com")
    request = RequestFactory(email=email, company=company)
    assert (suggestions_for(request), request.customer) == ([(acme, reason)] if reason else [], None)


@pytest.mark.parametrize("ticked", [False, True])
def test_linking_makes_the_sender_a_contact_only_if_staff_say_so(sales, acme, ticked):
    request = RequestFactory(email="lee@acme.example")
    assert f"?customer={acme.pk}" in sales.get(admin_url(request)).text
    sales.post(
        desk_url("link", request.pk), {"customer": acme.pk} | ({"add_contact": "on"} if ticked else {})
    )
    assert (fresh(request).customer, "lee@acme.example" in emails_of(acme)) == (acme, ticked)
    buyer = sales.get(desk_url("offer", request.pk)).context["form"].initial
    assert (buyer["buyer_name"], buyer["buyer_vat_id"]) == ("Acme GmbH", "DE1")


def test_a_customer_is_preselected_only_if_no_other_is_suggested(sales, acme):
    address = desk_url("link", RequestFactory(email="lee@acme.example").pk)
    assert sales.get(address).context["form"].initial["customer"] == acme.pk
    CustomerFactory(emails=["lee@acme.example"], self_named=True)
    assert sales.get(address).context["form"].initial["customer"] == "new"


def test_a_won_request_takes_its_reservation_along_and_leaves_no_empty_customer(sales, block, acme):
    request = win(block)
    sales.post(desk_url("link", request.pk), {"customer": acme.pk})
    assert (Allocation.objects.get().sold_to, Customer.objects.get(), Contact.objects.count()) == (
        acme,
        acme,
        1,
    )

    sales.post(desk_url("link", request.pk), {"customer": "none"})
    assert (Allocation.objects.get().sold_to, Customer.objects.get()) == (None, acme)
    sales.post(desk_url("link", request.pk), {"customer": "new"})
    assert Allocation.objects.get().sold_to.name == "Sample Labs"


def test_a_merge_moves_everything_and_keeps_only_the_chosen_contacts(sales, block, acme, sold):
    signature = quotes.Signature("Mal", legal_entity="Other Ltd", entity_address="1 Other Street")
    request = win(block, signature, company="ACME", email="mal@acme.example")
    Customer.objects.filter(pk=request.customer_id).update(crm_id="001")
    address = f"/admin/inventory/customer/{acme.pk}/merge/?other={request.customer_id}"
    ticked = list(sales.get(address).context["form"].initial["contacts"])

    page = sales.post(address, {"contacts": [contact.pk for contact in ticked]}, follow=True)

    kept = Customer.objects.get()
    assert (kept, kept.legal_name, kept.address, kept.crm_id) == (acme, "Acme GmbH", "", "001")
    assert (emails_of(kept), kept.allocations.count(), kept.requests.get()) == (
        ["kim@acme.example"],
        2,
        request,
    )
    assert f"Made from request {request}." in map(str, history_of(kept))
    assert "No longer contacts: mal@acme.example." in page.text
    assert "It has been merged or deleted" in sales.post(address).text


def test_an_address_that_both_have_is_one_contact_after_a_merge(sales, acme):
    other = CustomerFactory(emails=["kim@acme.example", "lee@acme.example"])
    everyone = list(Contact.objects.values_list("pk", flat=True))
    sales.post(f"/admin/inventory/customer/{acme.pk}/merge/?other={other.pk}", {"contacts": everyone})
    assert emails_of(acme) == ["kim@acme.example", "lee@acme.example"]


def test_one_page_has_the_records_and_a_value_for_each_currency(staff_in, block, acme, sold):
    ReservationFactory(block=block, sold_to=acme, count=8, price_per_gpu_hour=1, currency="USD")
    ReservationFactory(block=block, sold_to=acme, count=8)
    request = RequestFactory(customer=acme)
    quote, call, strangers = offer(request, block), CallFactory(request=request), CallFactory()

    page = staff_in(roles.READ_ONLY).get(admin_url(acme)).text

    assert "<strong>€1,124,352.00 and $17,280.00</strong>, and 1 with no price" in page
    assert [each for each in (sold, request, quote, call, strangers) if admin_url(each) not in page] == [
        strangers
    ]
    assert "/merge/" not in page


def test_sales_edits_contacts_and_the_history_names_none_of_them(sales, acme):
    kim = acme.contacts.get()
    rows = {"contacts-TOTAL_FORMS": 2, "contacts-INITIAL_FORMS": 1, "contacts-0-id": kim.pk}
    rows |= {"name": "Acme", "contacts-0-email": kim.email}
    twice = sales.post(admin_url(acme), rows | {"contacts-1-email": "KIM@acme.example"})
    assert "Two contacts have this address" in twice.text

    sales.post(admin_url(acme), rows | {"contacts-1-email": "Lee@acme.example"})
    assert emails_of(acme) == ["kim@acme.example", "lee@acme.example"]
    assert [str(line) for line in history_of(acme)] == ["Changed Legal name, VAT ID and Contacts."]


def test_sales_sends_a_contact_their_link_without_seeing_it(sales, acme, drain, mailoutbox):
    address = f"/admin/inventory/customer/{acme.pk}/send-link/"
    page = sales.post(address, {"contacts": acme.contacts.get().pk}, follow=True).text
    drain()
    assert (mailoutbox[0].to, "/account/" in mailoutbox[0].body) == (["kim@acme.example"], True)
    assert "/account/" not in page


def test_the_list_and_its_csv_show_contacts_and_value_with_unpriced_reservations_apart(sales, acme, sold):
    acme.contacts.create(email="lee@acme.example")
    ReservationFactory(block=sold.block, count=8, sold_to=acme)
    address = reverse("admin:inventory_customer_changelist")
    page = sales.get(address).text
    assert [each for each in ("and 1 more", "€1,124,352.00", "1 with no price") if each not in page] == []
    export = sales.post(address, {"action": "export_csv", "_selected_action": acme.pk})
    assert "kim@acme.example; lee@acme.example" in export.getvalue().decode()


def test_a_reader_sees_the_owner_with_no_link_that_they_may_not_open(acme, sales, staff_in):
    Customer.objects.update(owner=sales.user)
    page = staff_in(roles.READ_ONLY).get(admin_url(acme)).text
    assert (f">{sales.user}<" in page, admin_url(sales.user) in page) == (True, False)
