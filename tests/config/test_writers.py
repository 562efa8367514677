"""Requests that wait for a database lock leave threads for the others."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import pytest
import requests
from django.db import OperationalError, transaction
from django.http import HttpResponse

from benchmarks.loopback import free_port, is_listening, wait_until
from config.models import Scope
from config.runtime.threads import WEB_THREADS, WEB_WRITERS
from config.runtime.writers import WriterLimitMiddleware, WriterSlots
from config.security.tokens import create_token
from inventory.common.terms import today
from inventory.models import Block
from planner.sizing.presets import PRESETS
from tests.inventory.factories import BlockFactory


def test_a_writer_in_a_burst_queues_for_its_turn():
    slots = WriterSlots(1)
    slots.take()
    with ThreadPoolExecutor() as threads:
        queued = threads.submit(slots.take)
        with pytest.raises(TimeoutError):
            queued.result(0.05)
        slots.give_back()
        queued.result()


def test_with_every_slot_held_up_only_a_get_that_reads_goes_on(transactional_db, rf, settings):
    def view(request):
        if "write" in request.GET:
            Block.objects.update(count=8)
        return HttpResponse(Block.objects.count())

    settings.PLANNER_WRITE_QUEUE_SECONDS = 0.01
    middleware = WriterLimitMiddleware(view)
    for _ in range(WEB_WRITERS):
        middleware.slots.take()
    assert middleware(rf.get("/")).text == "0"
    for request in (rf.get("/?write"), rf.post("/")):
        with pytest.raises(OperationalError, match="held up"):
            middleware(request)


@pytest.mark.parametrize("route", ["sizing", "plans"])
def test_sizing_and_plans_need_no_slot(transactional_db, client, monkeypatch, route):
    monkeypatch.setattr(WriterSlots, "take", lambda _: pytest.fail("It took a slot."))
    body = {"model": PRESETS[0].name, "job": "finetune", "tokens": 10**9}
    assert client.post(f"/api/v1/{route}", body, content_type="application/json").status_code == 200


def test_a_get_gives_its_slot_back_once_it_only_reads_again(transactional_db, rf, settings):
    def view(request):
        with transaction.atomic():
            Block.objects.update(count=8)
            Block.objects.count()
            with pytest.raises(OperationalError, match="held up"):
                middleware.slots.take()
        Block.objects.count()
        middleware.slots.take()
        return HttpResponse()

    settings.PLANNER_WRITE_QUEUE_SECONDS = 0.01
    middleware = WriterLimitMiddleware(view)
    middleware.slots = WriterSlots(1)
    middleware(rf.get("/"))
    with pytest.raises(OperationalError, match="held up"):
        middleware.slots.take()


def test_a_request_that_fails_gives_its_slot_back(db, rf, settings):
    def view(request):
        Block.objects.update(count=8)
        raise ZeroDivisionError

    settings.PLANNER_WRITE_QUEUE_SECONDS = 0.01
    middleware = WriterLimitMiddleware(view)
    for _ in range(WEB_WRITERS + 1):
        with pytest.raises(ZeroDivisionError):
            middleware(rf.post("/"))


@pytest.mark.processes
@pytest.mark.slow
def test_pages_answer_while_more_writers_than_threads_meet_a_long_lock(cluster):
    block, port, writers = BlockFactory(count=1_024), free_port(), WEB_THREADS * 2
    _, secret = create_token(name="tests", scopes=Scope.values, actor="tests")
    site, token = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {secret}"}
    cluster.env["PLANNER_WRITE_QUEUE_SECONDS"] = ""
    cluster.start("manage.py", "serve", "--only", "web", "--port", str(port))
    wait_until(lambda: is_listening(port))

    def hold():
        body = {"block": block.reference, "count": 8, "start": str(today()), "months": 1}
        return requests.post(f"{site}/api/v1/holds", json=body, headers=token)

    assert hold().status_code == 201
    with ThreadPoolExecutor(writers) as threads, transaction.atomic():
        Block.objects.update(count=block.count)
        answers = [threads.submit(hold) for _ in range(writers)]
        for refused in islice(as_completed(answers), writers - WEB_WRITERS):
            assert (refused.result().status_code, refused.result().headers["Retry-After"]) == (503, "2")
        for path in ("/healthz", "/", "/api/v1/holds"):
            assert requests.get(site + path, headers=token).status_code == 200
    assert [answer.result().status_code for answer in answers].count(201) == WEB_WRITERS
    assert hold().status_code == 201
