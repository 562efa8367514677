"""Real parts on loopback: a webhook receiver, a mail server, Redis, and the product's own processes."""

import email
import email.policy
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import quote

import pytest
from aiosmtpd.controller import Controller
from django.conf import settings as live_settings
from django.db import connection

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, *, seconds=60):
    """The condition's first true value. The limit only ends a test that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.03)
    return value


@pytest.fixture
def drain(settings):
    """`drain()` sends all that is due, as a worker would. Email lands in `mailoutbox`, or in `smtp`."""
    from notifications.delivery.dispatcher import dispatch

    settings.EMAIL_URL = settings.EMAIL_URL or "memorymail://"
    return dispatch


@dataclass
class Received:
    method: str
    path: str
    headers: dict  # by lower-case name
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Keeps what it is sent in `requests`. A path under /hang is answered only after `release()`."""

    def __init__(self, tls=None):
        self.requests, self.port, self.tls = [], 0, tls
        self.status = 200
        self._answers, self._released = deque(), threading.Event()
        self.start()

    def url(self, path="/hook"):
        return f"http://127.0.0.1:{self.port}{path}"

    def answer(self, status=200, headers=None, body=b""):
        """Script one coming answer. A function in place of the status writes to the socket by itself."""
        self._answers.append((status, headers or {}, body))

    def release(self):
        self._released.set()

    def start(self):
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.receiver, self.port = self, self._server.server_port
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in handler.headers.items()}
        self.requests.append(Received(handler.command, handler.path, headers, body))
        if handler.path.startswith("/hang"):
            self._released.wait()
        status, headers, body = self._answers.popleft() if self._answers else (self.status, {}, b"")
        if callable(status):
            status(handler.wfile)
            return
        handler.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients hang up on purpose
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.receiver.respond(self)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(settings):
    """An HTTP server on loopback, which the guarded client is allowed to reach."""
    settings.PLANNER_WEBHOOK_ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]
    server = Receiver()
    yield server
    server.release()
    server.stop()


class MailServer:
    """Keeps what it accepts in `messages`. `refusals` scripts its next replies to RCPT."""

    def __init__(self):
        self.messages, self.raw, self.refusals = [], [], deque()
        self.port, self._controller = free_port(), None
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals:
            return self.refusals.popleft()
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.raw.append(envelope.content)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def smtp(settings):
    server = MailServer()
    settings.EMAIL_URL = server.url
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield server
    server.stop()


class RedisServer:
    def __init__(self, folder):
        self.port, self.folder = free_port(), folder
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def flush(self):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.flushall()


@pytest.fixture
def redis_server(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    server = RedisServer(tmp_path)
    yield server
    server.stop()


def database_url():
    """The test database, as a child process names it."""
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{database['NAME']}"
    login = f"{quote(database['USER'])}:{quote(database['PASSWORD'])}"
    return (
        f"postgres://{login}@{quote(database['HOST'], safe='')}:{database['PORT'] or 5432}/{database['NAME']}"
    )


class Cluster:
    """Starts the product's processes on the test database. Add settings to `env` first."""

    def __init__(self, folder):
        self.folder, self.processes, self.env = folder, [], {}

    def worker(self):
        return self.start("-m", "celery", "-A", "config", "worker")

    def beat(self):
        return self.start("-m", "celery", "-A", "config", "beat")

    def web(self):
        """Starts a web server, and returns its address once it listens."""
        port = free_port()
        self.start("-m", "granian", "--interface", "wsgi", "--port", str(port), "config.wsgi:application")
        wait_until(lambda: is_listening(port))
        return f"http://127.0.0.1:{port}"

    def start(self, *arguments):
        inherited = {
            "DJANGO_SETTINGS_MODULE": "config.settings",
            "DATABASE_URL": database_url(),
            "SECRET_KEY": live_settings.SECRET_KEY,
            "EMAIL_URL": live_settings.EMAIL_URL,
            "PLANNER_SITE_URL": live_settings.PLANNER_SITE_URL,
            "PLANNER_WEBHOOK_ALLOWED_NETWORKS": ",".join(
                map(str, live_settings.PLANNER_WEBHOOK_ALLOWED_NETWORKS)
            ),
        }
        with (self.folder / f"process-{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=ROOT,
                env=os.environ | inherited | self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def logs(self):
        return "\n".join(path.read_text() for path in sorted(self.folder.glob("process-*.log")))


@pytest.fixture
def cluster(transactional_db, tmp_path):
    """Its processes share this test's database, its filesystem broker, `smtp` and `receiver`."""
    processes = Cluster(tmp_path)
    yield processes
    for process in processes.processes:
        processes.kill(process)
    print(processes.logs())  # pytest shows it when the test fails
