import gc
import ipaddress
import socket
from importlib import import_module
from pathlib import Path

import pycurl
import pytest
from django.apps import apps
from django.core.cache import cache
from django.utils import timezone
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

pytest_plugins = ["tests.support.browser", "tests.support.servers", "tests.support.tokens"]

hypothesis_settings.register_profile(
    "suite", deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("suite")

NO_SHARED_DATA = "the public reference data in ../shared is not here"


def pytest_addoption(parser):
    parser.addoption(
        "--skip-nothing", action="store_true", help="fail a test that skips for want of a program"
    )


def pytest_configure():
    gc.set_threshold(100_000)


def pytest_collection_finish():
    # All that has been imported by now lives for the whole run, so the collector need not keep walking it.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.getoption("--skip-nothing")
        and NO_SHARED_DATA not in str(report.longrepr)
        and not item.get_closest_marker("real_cluster")
    ):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(NO_SHARED_DATA)
    return folder


@pytest.fixture
def still_clock(time_machine):
    """Time passes only when the test says so, and so no retry falls due by itself on a slow machine."""
    time_machine.move_to(timezone.now(), tick=False)
    return time_machine


@pytest.fixture(autouse=True)
def fresh_install(request, django_db_blocker):
    """Each test starts as a new install does, even after one that emptied every table."""
    cache.clear()
    marker = request.node.get_closest_marker("django_db")
    if marker or {"db", "transactional_db", "live_server"} & set(request.fixturenames):
        request.getfixturevalue("django_db_setup")
        with django_db_blocker.unblock():  # before the test's transaction, so that it lasts for the next ones
            if not apps.get_model("inventory", "CapacityVersion").objects.exists():
                import_module("inventory.migrations.0002_catalogue").add_catalogue(apps)
        request.getfixturevalue("_django_db_helper")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Tests cannot reach the network: neither a connection nor a name look-up leaves the machine."""
    real_connect, real_lookup = socket.socket.connect, socket.getaddrinfo

    def connect(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6) and not _is_loopback(address[0]):
            raise OSError(f"A test tried to reach {address[0]}.")
        return real_connect(self, address)

    def lookup(host, port, family=0, type=0, proto=0, flags=0):  # noqa: A002
        if host not in (None, "localhost"):
            flags |= socket.AI_NUMERICHOST
        return real_lookup(host, port, family, type, proto, flags)

    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    monkeypatch.setattr(pycurl, "Curl", LoopbackCurl)


class LoopbackCurl(pycurl.Curl):
    """libcurl connects and looks names up without Python's `socket`, so it needs a guard of its own."""

    def __init__(self):
        super().__init__()
        self.setopt(pycurl.OPENSOCKETFUNCTION, lambda _, to: socket.socket(to.family, to.socktype))
        self.setopt(pycurl.RESOLVER_START_FUNCTION, lambda *_: 1)  # any result but 0 aborts the look-up

    def setopt(self, option, value):
        def open_on_loopback(purpose, address):
            return value(purpose, address) if _is_loopback(address.addr[0]) else pycurl.SOCKET_BAD

        super().setopt(option, open_on_loopback if option == pycurl.OPENSOCKETFUNCTION else value)


def _is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
