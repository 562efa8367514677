import socket

import pytest
from django.db import connection

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL in TEST_DATABASE_URL"),
]


def server_setting(name):
    with connection.cursor() as cursor:
        cursor.execute("SELECT setting::int FROM pg_settings WHERE name = %s", [name])
        return cursor.fetchone()[0]


def test_postgresql_takes_back_the_locks_of_a_process_that_hangs():
    assert 0 < server_setting("idle_in_transaction_session_timeout") <= 300_000


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="needs Linux")
def test_both_ends_of_a_connection_give_up_on_a_machine_that_has_vanished():
    assert 0 < server_setting("tcp_keepalives_idle") < 30
    assert 0 < server_setting("tcp_user_timeout") <= 30_000
    with socket.fromfd(connection.connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as ours:
        assert 0 < ours.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) < 30
        assert 0 < ours.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) <= 30_000
