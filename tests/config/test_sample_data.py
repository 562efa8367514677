import pytest
from django.apps import apps
from django.core.management import call_command

from config.sample.capacity import sample_block
from config.sample.loading import load_sample_data, new_sample_login
from config.sample.removal import remove_sample_data
from inventory.errors import Refused
from inventory.history import history_of
from inventory.models import Block, Region, Stock
from inventory.stock import StockReport, report_stock
from planner.models.requests import Request
from tests.inventory.factories import BlockFactory, gpu
from tests.planner.factories import RequestFactory

pytestmark = pytest.mark.django_db


def rows_by_table():
    return {model._meta.label: model._default_manager.count() for model in apps.get_models()}


def test_sample_data_fills_the_desk_and_every_page_says_so(client, admin_client):
    assert "sample data" not in client.get("/").text
    load_sample_data()
    assert "sample data" in client.get("/").text
    assert {"new", "in_talks", "quoted", "won", "lost"} <= set(
        Request.objects.values_list("status", flat=True)
    )
    counts = {part.title: part.count for part in admin_client.get("/admin/").context["parts"]}
    assert counts["Quotes waiting"] == 2
    assert counts["Overdue requests"]
    assert counts["Holds about to expire"]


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
