"""Lets an ASGI application serve an exchange, and receive and send bodies of any size in constant memory."""

import asyncio
import socket
from typing import Any, cast

from starlette.types import Message

from rbs_core.web.protocol.connection import Connection
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.protocol.responses import header_lines

# The system would take megabytes for a slow reader, and then nothing for so long that the reader would seem stalled.
_UNSENT_IN_THE_KERNEL = 64 << 10
_WITHOUT_BODY = (204, 304)


class ClientGone(ConnectionError):
    """The connection ended, or was cut for being too slow, before the reply did."""


class Stream:
    """One request's `receive` and `send`. Each side waits for the other, and a client that stalls is cut off.

    common_lines: the `header_lines` that the reply gets besides the application's.
    """

    def __init__(self, exchange: Exchange, common_lines: bytes) -> None:
        self._exchange = exchange
        self._common_lines = common_lines
        self._flow = exchange.flow
        self._transport = exchange.flow.transport
        # A transport that has closed forgets its protocol.
        self._connection = cast(Connection, self._transport.get_protocol())
        self._is_in_parts = False
        self._has_body = True
        # What remains of the Content-Length. Without one, the body goes in chunks.
        self._bytes_left: int | None = None

    def scope(self, **more: Any) -> dict[str, Any]:
        """The request as ASGI describes it. From this version of ASGI on, `send` raises once the client has gone."""
        exchange = self._exchange
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.4"},
            "method": exchange.method,
            "path": exchange.path,
            "raw_path": exchange.raw_path,
            "query_string": exchange.query,
            "headers": exchange.all_headers(),
            **more,
        }

    async def receive(self) -> Message:
        """The next part of the request's body. From then on its bytes do not count as held by the connection."""
        if self._is_connected:
            self._connection.expect_body()
        message = await self._exchange.receive()
        if self._is_connected and message["type"] == "http.request":
            self._connection.release_body()
        return message

    async def send(self, message: Message) -> None:
        """Waits until the client has nearly read the earlier parts. Raises ClientGone if it never will.

        A start that also has a `body` is the whole reply. It gets its Content-Length, and goes in one write.
        """
        is_start = message["type"] == "http.response.start"
        if is_start and "body" in message:
            lines = header_lines(message["headers"]) + self._common_lines
            await self._exchange.send(message["status"], lines, message["body"])
            return
        await self._flow.drain()
        if not self._is_connected:
            self._exchange.abandon()
            raise ClientGone("the client has gone")
        has_more = message.get("more_body", False)
        if is_start:
            self._send_head(message["status"], list(message.get("headers", ())))
        else:
            self._send_part(message.get("body", b""), has_more)
        if self._flow.is_write_paused and not self._exchange.is_over:
            self._connection.wait_for_reader()
        if has_more:
            # A reader that keeps up never makes the route wait, and other calls need their turns.
            await asyncio.sleep(0)

    def abort(self) -> None:
        """Ends a reply that is unfinished, in a way that the client cannot take for its true end."""
        if not self._exchange.is_over:
            self._exchange.abandon()
            self._transport.abort()

    @property
    def _is_connected(self) -> bool:
        return not (self._exchange.is_over or self._transport.is_closing())

    def _send_head(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        self._has_body = self._exchange.method != "HEAD" and status not in _WITHOUT_BODY
        self._bytes_left = next((int(value) for name, value in headers if name.lower() == b"content-length"), None)
        if self._has_body and self._bytes_left is None:
            headers.append((b"transfer-encoding", b"chunked"))
        head = self._exchange.begin_reply(status, header_lines(headers) + self._common_lines)
        self._transport.write(head + b"\r\n")

    def _send_part(self, part: bytes, has_more: bool) -> None:
        if has_more and not self._is_in_parts:
            self._is_in_parts = True
            peer = self._transport.get_extra_info("socket")
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_IN_THE_KERNEL)
        if self._has_body:
            self._transport.write(self._framed(part, has_more))
        if not has_more:
            self._exchange.end_reply()

    def _framed(self, part: bytes, has_more: bool) -> bytes:
        if self._bytes_left is None:
            chunk = b"%x\r\n%s\r\n" % (len(part), part) if part else b""
            return chunk if has_more else chunk + b"0\r\n\r\n"
        self._bytes_left -= len(part)
        if self._bytes_left < 0 or (self._bytes_left and not has_more):
            raise RuntimeError("the body does not have the length that its Content-Length gave")
        return part
