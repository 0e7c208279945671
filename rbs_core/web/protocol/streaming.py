"""Lets a route receive and send bodies of any size through plain ASGI, in constant memory."""

import asyncio
import socket
from typing import cast

from starlette.types import Message, Send
from uvicorn._types import ASGISendEvent

from rbs_core.web.protocol.connection import Connection
from rbs_core.web.protocol.whole_reply import cycle_of, header_lines, send_whole

# The system would take megabytes for a slow reader, and then nothing for so long that the reader would seem stalled.
_UNSENT_IN_THE_KERNEL = 64 << 10


class ClientGone(ConnectionError):
    """The connection ended, or was cut for being too slow, before the reply did."""


class Stream:
    """One request's `receive` and `send`. Each side waits for the other, and a client that stalls is cut off."""

    def __init__(self, send: Send) -> None:
        """`send` is the one that the server gave the application."""
        self._send = send
        self._cycle = cycle_of(send)
        # A transport that has closed forgets its protocol.
        self._connection = cast(Connection, self._cycle.transport.get_protocol())
        self._is_in_parts = False

    @property
    def has_reply_begun(self) -> bool:
        return self._cycle.response_started

    async def receive(self) -> Message:
        """The next part of the request's body. From then on its bytes do not count as held by the connection."""
        if self._is_connected:
            self._connection.expect_body()
        message = await self._cycle.receive()
        if self._is_connected and message["type"] == "http.request":
            self._connection.release_body(self._cycle)
        return cast(Message, message)

    async def send(self, message: Message) -> None:
        """Waits until the client has nearly read the earlier parts. Raises ClientGone if it never will.

        A start that also has a `body` is the whole reply. It gets its Content-Length, and goes in one write.
        """
        if message["type"] == "http.response.start" and "body" in message:
            await send_whole(self._send, message["status"], header_lines(message["headers"]), message["body"])
            return
        await self._cycle.flow.drain()
        if not self._is_connected:
            self._cycle.disconnected = True
            raise ClientGone("the client has gone")
        has_more = message.get("more_body", False)
        if has_more and not self._is_in_parts:
            self._is_in_parts = True
            peer = self._cycle.transport.get_extra_info("socket")
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_IN_THE_KERNEL)
        await self._cycle.send(cast(ASGISendEvent, message))
        if self._cycle.flow.write_paused and not self._cycle.response_complete:
            self._connection.wait_for_reader()
        if has_more:
            # A reader that keeps up never makes the route wait, and other calls need their turns.
            await asyncio.sleep(0)

    def abort(self) -> None:
        """Ends a reply that is unfinished, in a way that the client cannot take for its true end."""
        if not self._cycle.response_complete:
            self._cycle.disconnected = True
            self._cycle.transport.abort()

    @property
    def _is_connected(self) -> bool:
        return not (self._cycle.disconnected or self._cycle.transport.is_closing())
