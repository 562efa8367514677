import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.utils import timezone

from bookings.calls import book_call
from bookings.models import Call, Host
from config.demo.capacity import sample_block
from config.demo.loading import load_sample_data, new_sample_login
from config.demo.removal import remove_sample_data
from inventory.common.errors import Refused
from inventory.common.history import history_of
from inventory.models import Allocation, Block, Region, Stock
from inventory.stock import StockReport, report_stock
from planner.customers.suggestions import suggestions_for
from planner.models.quotes import Quote
from planner.models.requests import Request
from planner.models.wording import QuoteWording
from tests.inventory.factories import BlockFactory, gpu
from tests.planner.desk.offers import offer
from tests.planner.factories import RequestFactory

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


def rows_by_table():
    return {model._meta.label: model._default_manager.count() for model in apps.get_models()}


def test_sample_data_fills_the_desk_and_every_page_says_so(client, admin_client):
    assert "sample data" not in client.get("/").text
    load_sample_data()
    assert "sample data" in client.get("/").text
    assert {"new", "in_talks", "quoted", "won", "lost"} <= set(
        Request.objects.values_list("status", flat=True)
    )
    counts = {each.title: each.count for each in admin_client.get("/admin/").context["work_lists"]}
    assert counts["Quotes waiting"] == 2
    assert [title for title, count in counts.items() if not count] == []
    assert set(Call.objects.values_list("status", flat=True)) == {"booked", "held", "missed"}
    assert Call.objects.unmarked().exists()


@pytest.mark.parametrize("day", ["2027-01-01", "2027-02-19", "2027-04-21", "2027-12-31"])
def test_the_first_sight_of_both_ways_in_can_be_booked_on_any_day_of_the_month(client, time_machine, day):
    time_machine.move_to(f"{day}T09:00Z")
    load_sample_data()
    assert "Yes, that fits." in client.get("/").text
    assert client.get("/size/").context["plans"]["best"].plan.term.start.isoformat() == day


def test_sample_data_loads_while_the_clock_passes_the_notice_for_a_slot(time_machine, monkeypatch):
    def book_a_moment_later(**call):
        time_machine.shift(2)
        return book_call(**call)

    time_machine.move_to("2027-04-21T08:59:59Z", tick=False)
    monkeypatch.setattr("config.demo.sales.book_call", book_a_moment_later)
    load_sample_data()
    assert Call.objects.filter(status="booked", start__gt=timezone.now()).count() == 4


def test_sample_data_shows_what_follows_a_sale_and_suggests_no_strangers():
    load_sample_data()
    ramp = Quote.objects.get(status="accepted", request__follows=None)
    assert len({line.start for line in ramp.lines.all()}) == 2
    assert Allocation.objects.renewed().exists()
    assert {"first_refusal", "maintenance"} <= set(Allocation.objects.values_list("kind", flat=True))
    assert not Allocation.objects.reservations().filter(owner=None).exists()
    assert not any(map(suggestions_for, Request.objects.all()))


def test_one_command_leaves_the_install_as_it_was(client):
    before = rows_by_table()
    load_sample_data()
    load_sample_data()
    new_sample_login()
    call_command("remove_sample_data")
    assert rows_by_table() == before
    assert "sample data" not in client.get("/").text


def test_sample_data_is_refused_beside_real_data():
    BlockFactory()
    with pytest.raises(Refused, match="real data"):
        load_sample_data()
    assert Block.objects.count() == 1


def test_removal_keeps_what_was_added_since():
    load_sample_data()
    frankfurt = sample_block("FRA-1").region
    block, request = BlockFactory(region=frankfurt), RequestFactory()
    (stock,) = report_stock([StockReport(gpu=gpu("H100"), region=frankfurt, free_per_machine=[1])])
    remove_sample_data()
    kept = [list(model.objects.all()) for model in (Block, Request, Stock, Region)]
    assert kept == [[block], [request], [stock], [frankfurt]]


def test_a_sample_requests_history_begins_when_it_came_in():
    load_sample_data()
    for request in Request.objects.all():
        assert history_of(request).last().at == request.created_at


def test_removal_keeps_sample_rows_that_the_operator_made_their_own():
    load_sample_data()
    new_sample_login()
    Block.objects.filter(pk=sample_block("FRA-1").pk).update(reference="FRA-1")
    Host.objects.filter(name="Sample Host A").update(email="sales@example.org")
    User.objects.filter(is_superuser=True).update(email="admin@example.org")
    QuoteWording.objects.update(sla="Our own words.")
    remove_sample_data()
    assert Block.objects.get().reference == "FRA-1"
    assert not Allocation.objects.exists()
    assert (Host.objects.get().email, User.objects.get().email) == ("sales@example.org", "admin@example.org")
    assert QuoteWording.current().wording == QuoteWording(sla="Our own words.").wording


def test_removal_keeps_a_request_that_went_on_from_a_sample_block_to_a_real_one():
    load_sample_data()
    tried, moved = RequestFactory.create_batch(2, count=8)
    for request in (tried, moved):
        offer(request, sample_block("FRA-1"))
    quote = offer(moved, BlockFactory())
    remove_sample_data()
    assert (Request.objects.get(), Quote.objects.get(), Allocation.objects.get()) == (
        moved,
        quote,
        quote.hold,
    )


def test_the_sample_login_gets_a_new_password_even_after_its_role_was_changed():
    new_sample_login()
    User.objects.update(is_superuser=False)
    username, password = new_sample_login()
    assert User.objects.get(username=username).check_password(password)
