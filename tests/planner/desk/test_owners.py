"""Who owns a request after an offer, and so gets its emails and its call."""

from django.urls import reverse

from bookings.availability import availability_for
from notifications.models.messages import Message
from planner.models.quotes import Quote
from tests.bookings.factories import HostFactory
from tests.inventory.factories import StaffFactory
from tests.planner.desk.offers import desk_url, fresh, offer_form
from tests.planner.desk.renewing import accept
from tests.planner.factories import RequestFactory
from tests.support.open_forms import OpenForm


def test_whoever_offers_on_an_unowned_request_gets_it_with_its_emails_and_call(sales, gpu_request, block):
    host, _other = HostFactory(user=sales.user), HostFactory()
    sales.post(desk_url("offer", gpu_request.pk), offer_form(gpu_request, block))
    assert fresh(gpu_request).owner == sales.user
    assert Message.objects.get(recipient=gpu_request.email).reply_to == sales.user.email
    assert list(availability_for(request=fresh(gpu_request)).schedules) == [host]
    assert accept(Quote.objects.get()).holds.get().owner == sales.user
    assert Message.objects.filter(recipient=sales.user.email).exists()


def test_an_offer_takes_no_request_from_a_colleague(sales, block):
    owned = RequestFactory(owner=StaffFactory())
    assert sales.post(desk_url("offer", owned.pk), offer_form(owned, block)).status_code == 302
    assert fresh(owned).owner == owned.owner


def test_a_refused_offer_assigns_nothing(sales, gpu_request, block):
    sales.post(desk_url("offer", gpu_request.pk), offer_form(gpu_request, block, count=block.count + 8))
    assert (Quote.objects.exists(), fresh(gpu_request).owner) == (False, None)


def test_whoever_renews_an_unowned_reservation_gets_the_request(sold, sales):
    assert OpenForm(sales, reverse("admin:inventory_allocation_renew", args=[sold.pk])).send()
    assert Quote.objects.latest("pk").request.owner == sales.user
