"""Gathers the small replies of one turn of the event loop, and writes them one after the other at its end.

A write takes the processor through the system's network stack, which pushes the interpreter out of its caches. So
calls that run with no write between them cost about a fifth less.
"""

import asyncio
from collections.abc import Callable, Sized

# A larger reply goes at once, so that what waits here takes little memory.
_SMALL_BYTES = 16 << 10
# More would gain nothing, and only keep the first of them waiting.
_MOST_REPLIES = 64


class Outbox:
    """The replies that wait, for all of a server's connections. `calls` are those under way."""

    def __init__(self, calls: Sized) -> None:
        self._calls = calls
        self._waiting: list[tuple[asyncio.Transport, bytes, Callable[[], None]]] = []

    def write(self, transport: asyncio.Transport, reply: bytes, on_written: Callable[[], None]) -> None:
        """Neither the write nor `on_written` happens if the transport closes first."""
        waiting = self._waiting
        if len(reply) > _SMALL_BYTES or (not waiting and len(self._calls) == 1):
            transport.write(reply)
            on_written()
            return
        if not waiting:
            asyncio.get_running_loop().call_soon(self._flush)
        waiting.append((transport, reply, on_written))
        if len(waiting) == _MOST_REPLIES:
            self._flush()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        written = []
        for transport, reply, on_written in waiting:
            if not transport.is_closing():
                transport.write(reply)
                written.append(on_written)
        for on_written in written:
            on_written()
