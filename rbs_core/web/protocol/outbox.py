"""Gathers the replies of one turn of the event loop, and writes them one after the other at its end.

A write takes the processor through the system's network stack, which pushes the interpreter out of its caches. So
calls that run with no write between them cost about a fifth less.
"""

import asyncio
from collections.abc import Callable, Sized

# More would gain nothing, and only keep the first of them waiting.
_MOST_REPLIES = 64
_MOST_BYTES = 256 << 10

# The head and the body, which are not joined, to spare a large body its copying.
Reply = tuple[bytes, bytes]


class Outbox:
    """The replies that wait, for all of a server's connections. `calls` are those under way."""

    def __init__(self, calls: Sized) -> None:
        self._calls = calls
        self._waiting: list[tuple[asyncio.Transport, Reply, Callable[[], None]]] = []
        self._bytes = 0

    def write(self, transport: asyncio.Transport, reply: Reply, on_written: Callable[[], None]) -> None:
        """Neither the write nor `on_written` happens if the transport closes first."""
        waiting = self._waiting
        if not waiting and len(self._calls) == 1:
            transport.writelines(reply)
            on_written()
            return
        if not waiting:
            asyncio.get_running_loop().call_soon(self.flush)
        waiting.append((transport, reply, on_written))
        self._bytes += len(reply[1])
        if len(waiting) == _MOST_REPLIES or self._bytes > _MOST_BYTES:
            self.flush()

    def flush(self) -> None:
        """Writes all that waits."""
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        written = []
        for transport, reply, on_written in waiting:
            if not transport.is_closing():
                transport.writelines(reply)
                written.append(on_written)
        for on_written in written:
            on_written()
