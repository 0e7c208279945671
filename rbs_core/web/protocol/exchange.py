"""One request and its reply. Most arrive whole and are answered in one write, and those take the fewest steps."""

import asyncio
import time
from collections.abc import Callable

from msgspec import Struct
from starlette.types import Message

from rbs_core.web.protocol.flow import Flow
from rbs_core.web.protocol.outbox import Outbox
from rbs_core.web.protocol.responses import CLOSE_LINE, first_lines

# A connection stops reading while more of a body than this waits for its route.
MAX_UNTAKEN_BYTES = 64 << 10

RawHeaders = list[tuple[bytes, bytes]]


class Exchange(Struct, eq=False):
    """What a route gets from a connection. The route must answer it before it returns, unless the client has gone."""

    id: str
    flow: Flow
    outbox: Outbox
    on_answered: Callable[[], None]
    peer_address: str
    method: str
    path: str
    raw_path: bytes
    query: bytes
    # By their names in lower case. Of those with one name, the last counts.
    headers: dict[str, str]
    raw_headers: RawHeaders
    keep_alive: bool
    is_handshake: bool = False
    # The client holds its body back until it is asked for it.
    expects_continue: bool = False
    # What has arrived, and has not been taken.
    body: bytearray = bytearray()
    has_arrived: bool = False
    has_reply_begun: bool = False
    # It has been answered, or never can be.
    is_over: bool = False
    _is_all_taken: bool = False
    _news: asyncio.Event | None = None

    def __repr__(self) -> str:
        # The default would show the token.
        return f"Exchange(id={self.id!r})"

    def all_headers(self) -> RawHeaders:
        """The headers as ASGI gives them: each one that was sent, with its name in lower case."""
        return [(name.lower(), value.rstrip(b" \t")) for name, value in self.raw_headers]

    def small_body(self) -> bytes | None:
        """The body, if it is small and has arrived. Otherwise `receive` gives it."""
        if not self.has_arrived or self.is_over or len(self.body) > MAX_UNTAKEN_BYTES:
            return None
        body = bytes(self.body)
        self.body.clear()
        return body

    async def receive(self) -> Message:
        """ASGI's `receive`. After the body's last part, it waits until the exchange is over."""
        if self.expects_continue and not (self.has_reply_begun or self.flow.transport.is_closing()):
            self.flow.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.expects_continue = False
        if not self.is_over:
            self.flow.resume_reading()
        while not self.is_over and not self.body and (self._is_all_taken or not self.has_arrived):
            self._news = self._news or asyncio.Event()
            await self._news.wait()
        if self.is_over:
            return {"type": "http.disconnect"}
        body, self.body, self._is_all_taken = bytes(self.body), bytearray(), self.has_arrived
        return {"type": "http.request", "body": body, "more_body": not self.has_arrived}

    async def send(self, status: int, lines: bytes, body: bytes) -> None:
        """Sends the whole reply: the status, the `header_lines` and the body."""
        flow = self.flow
        if flow.is_write_paused:
            await flow.drain()
        if self.is_over or flow.transport.is_closing():
            self.abandon()
            return
        head = b"%scontent-length: %d\r\n\r\n" % (self.begin_reply(status, lines), len(body))
        self.is_over = True
        self.outbox.write(flow.transport, (head, b"" if self.method == "HEAD" else body), self.end_reply)

    def begin_reply(self, status: int, lines: bytes) -> bytes:
        """The reply's head, still without its length and its last line."""
        self.has_reply_begun = True
        start, close = first_lines(status, time.time() // 1), b"" if self.keep_alive else CLOSE_LINE
        return b"%sx-request-id: %s\r\n%s%s" % (start, self.id.encode(), lines, close)

    def end_reply(self) -> None:
        """Call it once all of the reply is written."""
        self.is_over = True
        if self._news:
            self.wake()
        if not self.keep_alive:
            self.flow.transport.close()
        self.on_answered()

    def abandon(self) -> None:
        """Tells the route that no more of the body will come, and that no reply can be sent."""
        self.is_over = True
        self.body.clear()
        self.wake()

    def wake(self) -> None:
        """Lets a `receive` that waits look again."""
        if self._news:
            self._news.set()
            self._news = None
