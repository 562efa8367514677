"""A hundred webhook receivers and a mail server, so light that the sender sets the pace.

The receivers of `benchmarks.receivers` take longer over a message than the worker does, and would make
every sender look alike.
"""

import asyncio
import threading
import time
from functools import partial
from typing import NamedTuple, Self, cast

from benchmarks.speed.load import LENGTH

RECEIVERS = 100


class Arrival(NamedTuple):
    at: float
    head: bytes
    body: bytes

    @property
    def headers(self) -> dict[str, str]:
        lines = self.head.decode().split("\r\n")[1:]
        return {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}


class Sinks:
    """While `one_hangs`, the first receiver takes requests and never answers."""

    def __init__(self) -> None:
        self.webhooks: list[Arrival] = []
        self.emails: list[float] = []
        self.one_hangs = False
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        ports = [self._listen(partial(_Receiver, self, number)) for number in range(RECEIVERS)]
        self.webhook_urls = [f"http://127.0.0.1:{port}/hook" for port in ports]
        self.mail_url = f"smtp://127.0.0.1:{self._listen(partial(_MailServer, self))}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def clear(self) -> None:
        self.webhooks, self.emails = [], []

    def _listen(self, protocol: "partial[_Receiver] | partial[_MailServer]") -> int:
        server = self._loop.run_until_complete(
            self._loop.create_server(protocol, "127.0.0.1", 0, backlog=512)
        )
        return int(server.sockets[0].getsockname()[1])


class _Conversation(asyncio.Protocol):
    unread = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)


class _Receiver(_Conversation):
    def __init__(self, sinks: Sinks, number: int) -> None:
        self.sinks, self.hangs = sinks, sinks.one_hangs and number == 0

    def data_received(self, data: bytes) -> None:
        self.unread += data
        head, end, body = self.unread.partition(b"\r\n\r\n")
        if end and (length := LENGTH.search(head)) and len(body) >= int(length[1]) and not self.hangs:
            self.sinks.webhooks.append(Arrival(time.perf_counter(), head, body))
            self.transport.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
            self.transport.close()


class _MailServer(_Conversation):
    def __init__(self, sinks: Sinks) -> None:
        self.sinks, self.in_message = sinks, False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport.write(b"220 localhost\r\n")

    def data_received(self, data: bytes) -> None:
        self.unread += data
        if not self.unread.endswith(b"\r\n.\r\n" if self.in_message else b"\r\n"):
            return
        if self.in_message:
            self.sinks.emails.append(time.perf_counter())
        command, self.unread = self.unread.strip().upper() if not self.in_message else b"", b""
        self.in_message = command == b"DATA"
        self.transport.write({b"DATA": b"354 Go on\r\n", b"QUIT": b"221 Bye\r\n"}.get(command, b"250 OK\r\n"))
