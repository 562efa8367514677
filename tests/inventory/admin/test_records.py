import html
import re
from datetime import date, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from inventory.models import Allocation, Block, Region, Stock
from inventory.snapshot import current_snapshot
from tests.inventory.factories import (
    BlockFactory,
    HoldFactory,
    RegionFactory,
    ReservationFactory,
    StockFactory,
    gpu,
)
from tests.support.open_forms import OpenForm

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def url(name, *records):
    return reverse(f"admin:inventory_{name}", args=[record.pk for record in records])


def as_posted(client, address):
    """What the browser would send for an untouched form."""
    form = client.get(address).context["adminform"].form
    return {
        field.name: field.value()
        for field in form
        if field.value() not in (None, False) or field.value() == 0
    }


def test_an_edit_or_a_deletion_under_commitments_is_refused_with_their_names(admin_client):
    reservation = ReservationFactory(customer="<b>Sample</b>")
    address = url("block_change", reservation.block)
    posted = as_posted(admin_client, address)
    page = admin_client.post(address, posted | {"count": 32}).text
    assert f"would no longer hold {reservation} (&lt;b&gt;Sample" in page
    assert str(reservation) in admin_client.post(url("block_delete", reservation.block), {"post": "yes"}).text
    assert Block.objects.get().count == 128
    admin_client.post(address, posted | {"count": 64})
    assert current_snapshot().blocks[0].count == 64


def test_a_blocks_numbers_read_with_either_mark(admin_client):
    address = url("block_change", BlockFactory())
    typed = {"count": "2.000", "min_gpus": "1,024", "price_per_gpu_hour": "2,10"}
    admin_client.post(address, as_posted(admin_client, address) | typed)
    block = Block.objects.get()
    assert (block.count, block.min_gpus, str(block.price)) == (2_000, 1_024, "€2.10")


def test_a_currency_or_a_country_may_be_typed_in_lower_case(admin_client):
    block, stock = BlockFactory(), StockFactory()
    for name, record, field, typed in [
        ("block", block, "currency", "usd"),
        ("stock", stock, "currency", "gbp"),
        ("region", block.region, "country", "nl"),
    ]:
        address = url(f"{name}_change", record)
        refused = admin_client.post(address, as_posted(admin_client, address) | {field: "d"})
        assert "-letter code, such as" in refused.text
        admin_client.post(address, as_posted(admin_client, address) | {field: typed})
        record.refresh_from_db()
        assert getattr(record, field) == typed.upper()


@pytest.mark.parametrize(("stored", "typed"), [("FRA-1", "fra-1"), ("ZÜRICH", "zürich")])
def test_a_block_cannot_take_another_blocks_reference_in_other_letter_case(admin_client, stored, typed):
    BlockFactory(reference=stored)
    address = url("block_change", BlockFactory(reference="B"))
    posted = as_posted(admin_client, address) | {"reference": typed}
    for page in (url("block_add"), address):
        assert f"differs from block {stored} only in letter case" in admin_client.post(page, posted).text
    admin_client.post(address, posted | {"reference": "b"})
    assert set(Block.objects.values_list("reference", flat=True)) == {stored, "b"}


def test_blocks_that_already_differ_only_in_letter_case_can_be_edited(admin_client):
    BlockFactory(reference="FRA-1")
    address = url("block_change", BlockFactory(reference="fra-1"))
    admin_client.post(address, as_posted(admin_client, address) | {"count": 64})
    assert dict(Block.objects.values_list("reference", "count")) == {"FRA-1": 128, "fra-1": 64}


def test_a_deleted_block_is_gone_for_readers_at_once(admin_client):
    one, other = BlockFactory.create_batch(2)
    assert len(current_snapshot().blocks) == 2
    admin_client.post(url("block_delete", one), {"post": "yes"})
    assert len(current_snapshot().blocks) == 1
    admin_client.post(
        url("block_changelist"), {"action": "delete_selected", "_selected_action": other.pk, "post": "yes"}
    )
    assert not current_snapshot().blocks


def test_a_hold_goes_through_its_actions_and_a_get_changes_nothing(admin_client):
    block = BlockFactory()
    asked = {"block": block.reference, "count": 128, "start": "2027-03-01", "term": "3m"}
    admin_client.post(url("allocation_add"), asked)
    assert "has 0 H100 free" in admin_client.post(url("allocation_add"), asked).text
    hold = Allocation.objects.get()

    def act(name, **data):
        before = Allocation.objects.values().get()
        assert admin_client.get(url(f"allocation_{name}", hold)).status_code == 200
        assert Allocation.objects.values().get() == before
        admin_client.post(url(f"allocation_{name}", hold), {"csrfmiddlewaretoken": "x", **data})
        return Allocation.objects.get()

    assert act("extend", expires_at="2027-01-20T12:00").expires_at.day == 20
    assert act("change", status="released", count=1, customer="Sample").summary.endswith(
        f"(Sample, 128 GPUs from {hold.term})"
    )
    assert act("confirm").status == "reserved"
    assert act("resize", count=64, end="2027-05-01").taken == (date(2027, 3, 1), date(2027, 5, 1), 64)
    assert act("release", seen_as="held").status == "reserved"
    assert act("release", seen_as="reserved").status == "released"


@pytest.mark.parametrize("action", ["confirm", "extend", "resize", "release"])
def test_someone_who_may_only_view_cannot_act(staff_with, action):
    client = staff_with("view_allocation", "view_block")
    assert client.post(url(f"allocation_{action}", HoldFactory()), {"count": 8}).status_code == 403
    assert client.get(url("allocation_add")).status_code == client.get(url("block_upload")).status_code == 403


def test_the_state_filter_counts_a_hold_that_ran_out_as_over(admin_client, clock):
    HoldFactory(reference="gone")
    ReservationFactory(reference="ending")
    clock.shift(timedelta(days=3))
    HoldFactory(reference="held")
    found = {
        state: [
            str(row)
            for row in admin_client.get(url("allocation_changelist"), {"state": state})
            .context["cl"]
            .result_list
        ]
        for state in ("held", "expiring", "ending", "over")
    }
    assert found == {"held": ["held"], "expiring": [], "ending": ["ending"], "over": ["gone"]}


def test_a_new_spelling_reads_at_once_but_cannot_take_another_gpus_name(admin_client):
    address = url("gputype_change", gpu("A100-80GB"))
    posted = as_posted(admin_client, address) | {"spellings-TOTAL_FORMS": 1, "spellings-INITIAL_FORMS": 0}
    assert "already means H100" in admin_client.post(address, posted | {"spellings-0-spelling": "h100"}).text
    admin_client.post(address, posted | {"spellings-0-spelling": "A100"})
    assert current_snapshot().gpu("a100").name == "A100-80GB"


@pytest.mark.parametrize(("name", "slug"), [("Europe", "eu"), ("Two\nlines", "two"), ("FRANKFURT", "fra")])
def test_a_region_needs_a_plain_name_of_its_own(admin_client, name, slug):
    RegionFactory()
    assert admin_client.post(url("region_add"), {"name": name, "slug": slug}).context["errors"]
    assert Region.objects.count() == 1


def test_stock_is_entered_by_machine(admin_client):
    posted = {
        "gpu": gpu().pk,
        "region": RegionFactory().pk,
        "market": "spot",
        "currency": "EUR",
        "by_hand": "on",
    }
    assert (
        "A machine has 0 to 8"
        in admin_client.post(url("stock_add"), posted | {"free_per_machine": "16"}).text
    )
    admin_client.post(url("stock_add"), posted | {"free_per_machine": "8, 2"})
    assert Stock.objects.get().free_per_machine == [8, 2]


def test_a_new_price_does_not_make_stale_stock_look_fresh(admin_client, clock):
    stock = StockFactory()
    clock.shift(timedelta(days=1))
    address = url("stock_change", stock)
    assert OpenForm(admin_client, address).send(price_per_gpu_hour=3)
    stock.refresh_from_db()
    assert (stock.price_per_gpu_hour, stock.is_known) == (3, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    ["block_changelist", "allocation_changelist", "stock_changelist", "block_timeline", "block_utilisation"],
)
def test_more_rows_take_no_more_queries(admin_client, page):
    def queries_with(*regions):
        for region in (RegionFactory(name=name) for name in regions):
            ReservationFactory(block__region=region)
            StockFactory(region=region)
        admin_client.get(url(page))
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(url(page)).status_code == 200
        return len(queries)

    assert queries_with("Oslo") == queries_with("Paris", "Riga")


def test_a_blocks_dates_cannot_be_read_in_two_ways(admin_client):
    block = BlockFactory(earliest_start=date(2027, 2, 1))
    field = admin_client.get(url("block_change", block)).context["adminform"].form["earliest_start"]
    assert 'type="date"' in str(field)
    assert 'value="2027-02-01"' in str(field)


def test_a_holds_customer_can_be_renamed_and_nothing_else(admin_client):
    hold = HoldFactory(count=8)
    admin_client.post(url("allocation_change", hold), {"customer": "Sample  Labs", "count": 64})
    hold.refresh_from_db()
    assert (hold.customer, hold.count) == ("Sample Labs", 8)


def test_download_csv_gives_every_row_that_the_filter_leaves(admin_client):
    holds, _reservation = HoldFactory.create_batch(2), ReservationFactory()
    button = {"action": "export_csv", "select_across": 1, "_selected_action": holds[0].pk}
    response = admin_client.post(f"{url('allocation_changelist')}?state=held", button)
    headings, *rows = response.getvalue().decode("utf-8-sig").splitlines()
    assert headings == "reference,status,customer,block,gpu,count,start,end,expires_at"
    assert {row.split(",")[0] for row in rows} == {hold.reference for hold in holds}


def test_a_list_writes_a_moment_on_a_24_hour_clock_with_its_zone(admin_client):
    stock = StockFactory()
    assert f"{stock.reported_at:%Y, %H:%M} UTC" in admin_client.get(url("stock_changelist")).text


def overruling(page):
    return {"overruled": html.unescape(re.search(r'name="overruled" value="(.*?)"', page.text)[1])}


@pytest.mark.parametrize(
    ("count", "term", "caution"),
    [(20, "6m", "machines of 8"), (8, "6m", "smallest slice of 16"), (16, "3m", "minimum term of 6 months")],
)
def test_a_hold_against_a_blocks_rules_is_placed_once_staff_have_been_told(
    admin_client, count, term, caution
):
    block = BlockFactory(min_gpus=16, min_term_months=6)
    asked = {"block": block.reference, "count": count, "start": "2027-03-01", "term": term}
    told = admin_client.post(url("allocation_add"), asked)
    assert caution in told.text
    admin_client.post(url("allocation_add"), asked | overruling(told) | {"count": 3, "term": "1m"})
    assert not Allocation.objects.exists()
    admin_client.post(url("allocation_add"), asked | overruling(told))
    assert Allocation.objects.get().count == count


def test_a_change_cautions_only_about_a_rule_that_it_newly_breaks(admin_client):
    address = url("allocation_resize", ReservationFactory(block__min_term_months=6))
    assert admin_client.post(address, {"count": 32}).status_code == 302
    told = admin_client.post(address, {"count": 30})
    assert Allocation.objects.get().count == 32
    admin_client.post(address, {"count": 30} | overruling(told))
    assert Allocation.objects.get().count == 30


def test_a_hold_begun_on_a_blocks_page_can_be_placed_as_it_is_filled_in(admin_client):
    block = BlockFactory(earliest_start=date(2027, 6, 1), min_gpus=32, min_term_months=24)
    form = admin_client.get(url("allocation_add"), {"block": block.reference}).context["form"]
    admin_client.post(url("allocation_add"), form.initial)
    assert Allocation.objects.get().taken == (date(2027, 6, 1), date(2029, 6, 1), 32)
