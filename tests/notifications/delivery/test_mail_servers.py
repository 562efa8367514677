"""Strict, slow and encrypted mail servers, reached through `EMAIL_URL` as an operator sets it."""

import shutil
import ssl
import subprocess
from unittest import mock
from urllib.parse import quote

import environ
import pytest
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ValidationError

from benchmarks.receivers import MailServer
from config.runtime import mail
from inventory.common.fields import EmailAddressField
from notifications.delivery import smtp as backend
from tests.notifications.delivery.messages import an_email, fresh

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.usefixtures("still_clock"),
    pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data"),
]


class Server(MailServer):
    def __init__(self, **options):
        self.logins, self.envelopes, self.greetings = [], [], []
        super().__init__(authenticator=self.log_in, **options)

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.password.decode(), bool(server.transport.get_extra_info("ssl_object"))))
        return AuthResult(success=given.password != "wröng".encode(), handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append((envelope.mail_from, *envelope.rcpt_tos))
        self.greetings.append(session.host_name)
        return await super().handle_DATA(server, session, envelope)


@pytest.fixture
def serve(settings):
    """Starts a server, and points the settings at it by a URL with `{}` for its host and port."""
    servers = []

    def serve(url="smtp://{}", *, production=False, as_port_465=False, **options):
        servers.append(server := Server(**options))
        settings.EMAIL_URL = url.format(f"127.0.0.1:{465 if as_port_465 else server.port}")
        with mock.patch.dict(environ.Env.ENVIRON, EMAIL_URL=settings.EMAIL_URL):
            for name, value in mail.mail_settings(production=production).items():
                setattr(settings, name, value)
        settings.EMAIL_PORT = server.port
        return server

    yield serve
    for server in servers:
        server.stop()


@pytest.fixture
def tls(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    make += " -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    return context


def outcome(drain, *args, **details):
    message = an_email(*args, **details)
    drain()
    return fresh(message)


@pytest.mark.parametrize("scheme", ["smtps", "smtp+ssl", "smtp+tls", "smtp"])
def test_port_465_has_tls_from_the_start(serve, tls, drain, scheme):
    server = serve(f"{scheme}://ada:secret@{{}}", as_port_465=True, ssl_context=tls, auth_require_tls=False)
    assert (outcome(drain).status, server.logins) == ("sent", [("secret", True)])


@pytest.mark.parametrize(("scheme", "production"), [("smtps", False), ("smtp+tls", False), ("smtp", True)])
def test_another_port_starts_tls_before_the_login(serve, tls, drain, scheme, production):
    server = serve(
        f"{scheme}://ada:secret@{{}}", production=production, tls_context=tls, auth_require_tls=False
    )
    assert (outcome(drain).status, server.logins) == ("sent", [("secret", True)])


def test_in_production_a_server_without_tls_is_not_told_the_password(serve, drain):
    server = serve("smtp://ada:secret@{}", production=True, auth_require_tls=False)
    message = outcome(drain)
    assert (message.awaits_account, server.logins) == (True, [])
    assert "lacks encryption" in message.last_result


@pytest.mark.parametrize("url", ["smtp://{}", "smtp://ada:secret@{}?email_use_tls=0"])
def test_in_production_a_relay_works_without_tls_if_it_has_no_password_or_the_url_says_so(serve, drain, url):
    serve(url, production=True, auth_require_tls=False)
    assert outcome(drain).status == "sent"


def test_a_certificate_that_is_not_trusted_keeps_the_password_and_the_email(serve, tls, drain, monkeypatch):
    server = serve("smtp+tls://ada:secret@{}", tls_context=tls)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert (outcome(drain).awaits_account, server.logins) == (True, [])


@pytest.mark.parametrize("lacking", ["LOGIN", "PLAIN"])
@pytest.mark.parametrize(("password", "status"), [("pä€+/@", "sent"), ("wröng", "pending")])
def test_a_password_need_not_be_ascii(serve, tls, drain, lacking, password, status):
    url = f"smtp+tls://ada:{quote(password, safe='')}@{{}}"
    server = serve(url, tls_context=tls, auth_exclude_mechanism=[lacking])
    message = outcome(drain)
    assert (message.status, server.logins) == (status, [(password, True)])
    assert message.last_result.startswith("SMTP 535") == message.awaits_account == (status == "pending")


@pytest.mark.parametrize(
    ("site", "name"),
    [
        ("https://planner.example.com", "planner.example.com"),
        ("http://planner:8000", "[127.0.0.1]"),
        ("http://[::1]:8000", "[IPv6:::1]"),
    ],
)
def test_the_greeting_is_never_a_bare_name(serve, drain, settings, site, name):
    settings.PLANNER_SITE_URL = site
    server = serve()
    outcome(drain)
    assert server.greetings == [name]


@pytest.mark.slow
def test_a_server_that_is_slow_after_the_data_gets_the_email_once(serve, drain, settings):
    server = serve()
    settings.EMAIL_TIMEOUT, server.answer_seconds = 1, 1.3
    assert (outcome(drain).status, len(server.messages)) == ("sent", 1)


def test_an_email_that_may_have_been_taken_is_not_retried_for_ever(serve, drain, monkeypatch):
    monkeypatch.setattr(backend, "DATA_TIMEOUT_SECONDS", 0.1)
    serve().answer_seconds = 30
    message = outcome(drain)
    assert (message.status, message.awaits_account) == ("pending", False)


def test_a_server_without_8bitmime_gets_only_ascii(serve, drain, settings):
    settings.DEFAULT_FROM_EMAIL = "Wölke <planner@example.com>"
    server = serve(decode_data=True)
    outcome(drain, "8 × H100 für Zoë", subject="Für Zoë", calendar="METHOD:REQUEST\r\nSUMMARY:Zoë\r\n")
    assert server.raw[0].isascii()
    assert server.messages[0].get_body(["plain"]).get_content().strip() == "8 × H100 für Zoë"
    assert server.messages[0]["From"] == "Wölke <planner@example.com>"


def test_a_domain_with_a_sharp_s_is_not_taken_for_another(serve, drain, settings):
    settings.DEFAULT_FROM_EMAIL = "Wölke <planner@straße.example>"
    server = serve()
    outcome(drain, to="kim@straße.example", reply_to="jo@straße.example")
    assert server.envelopes == [("planner@xn--strae-oqa.example", "kim@xn--strae-oqa.example")]
    assert server.messages[0]["Reply-To"] == "jo@xn--strae-oqa.example"
    assert b"strasse" not in server.raw[0]


def test_a_form_refuses_a_domain_that_cannot_exist():
    assert EmailAddressField().clean("Kim@Straße.example") == "kim@straße.example"
    with pytest.raises(ValidationError, match="after the @"):
        EmailAddressField().clean("kim@a☃b.example")
