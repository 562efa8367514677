"""What it costs to refuse an input just past each limit: `python -m benchmarks.limits`. For Linux."""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, TypeVar

import django
from django.core.management import call_command
from django.db import connections
from django.test import Client

from benchmarks.stack import NOT_INHERITED

MAX_CPU_SECONDS = 1
MAX_PEAK_MB = 200

T = TypeVar("T")


def in_own_process(work: Callable[[], T]) -> T:
    """So that one input's memory is not counted against the next."""
    connections.close_all()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(work()))
    child.start()
    theirs.close()
    result: T = ours.recv()
    child.join()
    return result


def set_up(folder: str) -> Client:
    for name in [name for name in os.environ if name.startswith(NOT_INHERITED)]:
        del os.environ[name]
    os.environ |= dict.fromkeys(["PLANNER_ENV_FILE", "DATABASE_URL", "REDIS_URL", "EMAIL_URL"], "")
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "PLANNER_DATA_DIR": folder,
        "PLANNER_RATE_LIMITS": "off",
    }
    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import User

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create_superuser("sample"))
    # A server that is running has its modules and templates loaded.
    for address in ("/size/", "/admin/inventory/block/upload/", "/api/v1/gpus"):
        client.get(address)
    return client


def measure(case: Any, client: Client) -> tuple[bool, float, float]:
    """Whether the limit was stated, the CPU seconds, and the peak memory of the whole process in MB."""
    data = in_own_process(case.make)

    def refuse() -> tuple[bool, float, float]:
        began = time.process_time()
        stated = case.stated in case.send(client, data)
        return (
            stated,
            time.process_time() - began,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
        )

    return in_own_process(refuse)


def main() -> int:
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        client = set_up(folder)
        from benchmarks.past_limits import PAST_LIMITS

        print("| Input | CPU seconds | Peak MB | |\n|---|--:|--:|---|")
        for case in PAST_LIMITS:
            stated, seconds, peak_mb = measure(case, client)
            within = seconds <= MAX_CPU_SECONDS and peak_mb <= MAX_PEAK_MB
            verdict = "not refused with its limit" if not stated else "" if within else "missed"
            misses += bool(verdict)
            print(f"| {case.name} | {seconds:.2f} | {peak_mb:.0f} | {verdict} |", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
