"""Posts calls to a handler's URL, over connections that are kept open between them."""

import asyncio
import socket
import ssl
import time
from collections import deque
from functools import cache

import aiohappyeyeballs
from yarl import URL

from rbs_core.gateway.http_client import KEEP_ALIVE_SECONDS
from rbs_core.model.errors import NotReached
from rbs_core.model.reply import Answer
from rbs_core.services.http_connection import HttpConnection

_LOOKUP_LASTS_SECONDS = 10
# Then the next of a name's addresses is tried as well.
_CONNECT_ALONE_SECONDS = 0.25


class HttpPool:
    """The connections of one service to one host. It uses no proxy, follows no redirect and repeats no call."""

    def __init__(self, url: URL) -> None:
        self._host, self._port, self._is_secure = url.raw_host, url.port, url.scheme == "https"
        self._fixed_headers = (
            f"Host: {url.host_port_subcomponent}\r\nUser-Agent: rbs-core\r\nAccept: */*\r\n"
            "Accept-Encoding: identity\r\nContent-Type: application/json\r\n"
        )
        # Each with the time at which it is closed. The last is the latest to be used.
        self._idle: deque[tuple[HttpConnection, float]] = deque()
        self._lookup: asyncio.Task[list[aiohappyeyeballs.AddrInfoType]] | None = None
        self._lookup_ends_at = 0.0

    async def post(self, target: str, headers: dict[str, str], body: bytes) -> Answer:
        """`target` is the path and the query. It has no time limit, and raises NotReached or BadGateway."""
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        if not lines.count("\n") == lines.count("\r") == len(headers):
            raise ValueError("a header holds a line break")
        head = f"POST {target} HTTP/1.1\r\n{self._fixed_headers}{lines}Content-Length: {len(body)}\r\n\r\n"
        connection = self._take_idle() or await self._connect()
        try:
            answer = await connection.send(head.encode() + body)
        except BaseException:
            connection.close()
            raise
        if connection.is_open:
            self._idle.append((connection, time.monotonic() + KEEP_ALIVE_SECONDS))
        return answer

    def close_idle(self, until: float) -> None:
        """Closes the connections whose time is up by then, on the monotonic clock."""
        while self._idle and self._idle[0][1] <= until:
            self._idle.popleft()[0].close()

    def _take_idle(self) -> HttpConnection | None:
        self.close_idle(time.monotonic())
        while self._idle:
            connection, _ = self._idle.pop()
            if connection.is_open:
                return connection
        return None

    async def _connect(self) -> HttpConnection:
        try:
            connected = await aiohappyeyeballs.start_connection(
                await self._addresses(), happy_eyeballs_delay=_CONNECT_ALONE_SECONDS
            )
            _, connection = await asyncio.get_running_loop().create_connection(
                HttpConnection,
                sock=connected,
                ssl=_tls_context() if self._is_secure else None,
                server_hostname=(self._host or "").rstrip(".") if self._is_secure else None,
            )
        except (OSError, UnicodeError):
            raise NotReached("the service cannot be reached") from None
        return connection

    async def _addresses(self) -> list[aiohappyeyeballs.AddrInfoType]:
        """Calls share one lookup, so that a name which hangs holds one thread, and other services get the rest."""
        if self._lookup is None or (self._lookup.done() and time.monotonic() >= self._lookup_ends_at):
            self._lookup = asyncio.create_task(self._look_up())
        if addresses := await asyncio.shield(self._lookup):
            return addresses
        raise OSError("the name has no address")

    async def _look_up(self) -> list[aiohappyeyeballs.AddrInfoType]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return []
        if self._is_secure:
            # The first call reads the authorities' certificates, which would hold the event loop.
            await asyncio.to_thread(_tls_context)
        self._lookup_ends_at = time.monotonic() + _LOOKUP_LASTS_SECONDS
        return list(found)


@cache
def _tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context
