"""uvicorn's HTTP connection, with fewer steps for each request: no Event, no timer and no callback of its own."""

import asyncio
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import httptools
from uvicorn._types import ASGI3Application, ASGIReceiveEvent
from uvicorn.protocols.http.flow_control import HIGH_WATER_LIMIT
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle


class Cycle(RequestResponseCycle):
    """One request and its reply. Most requests arrive whole, so it makes an Event only when a route has to wait."""

    access_log = disconnected = response_started = response_complete = False
    more_body = True
    chunked_encoding = None
    expected_content_length = 0
    _has_news = False
    _event: asyncio.Event | None = None

    def __init__(self, connection: HttpToolsProtocol, keep_alive: bool) -> None:
        self.scope = connection.scope
        self.transport = connection.transport
        self.flow = connection.flow
        self.logger = connection.logger
        self.default_headers = connection.server_state.default_headers
        self.on_response = connection.on_response_complete
        self.waiting_for_100_continue = connection.expect_100_continue
        self.keep_alive = keep_alive
        self.body = bytearray()

    @property
    def message_event(self) -> asyncio.Event:  # type: ignore[override]
        """What uvicorn sets, and waits for, when there is more of the body or the request has ended."""
        if self._event is None:
            self._event = asyncio.Event()
            if self._has_news:
                self._event.set()
        return self._event

    def wake(self) -> None:
        """As `message_event.set()`."""
        if self._event is None:
            self._has_news = True
        else:
            self._event.set()

    async def receive(self) -> ASGIReceiveEvent:
        is_whole = self._has_news and not self.more_body and self._event is None
        if not is_whole or self.disconnected or self.response_complete or self.flow.read_paused:
            return await super().receive()
        body, self.body, self._has_news = bytes(self.body), bytearray(), False
        return {"type": "http.request", "body": body, "more_body": False}


class RequestReader(HttpToolsProtocol):
    """Turns what the parser finds into a Cycle, and runs the application on one Cycle at a time."""

    cycle: Cycle

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # The task that serves the current request, or served the last.
        self.call: asyncio.Task[None] | None = None
        # What to do, and when, unless more arrives first.
        self._when_idle: tuple[float, Callable[[], None]] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    def on_headers_complete(self) -> None:
        parser, scope, url = self.parser, self.scope, httptools.parse_url(self.url)
        path, version = url.path.decode("ascii"), parser.get_http_version()
        scope["method"] = parser.get_method().decode("ascii")
        scope["http_version"] = version
        scope["path"] = unquote(path) if "%" in path else path
        scope["raw_path"] = url.path
        scope["query_string"] = url.query or b""
        earlier, self.cycle = self.cycle, Cycle(self, version != "1.0" and parser.should_keep_alive())
        if earlier is None or earlier.response_complete:
            self._start_asgi_task(self.cycle, self.app)
        else:
            self.flow.pause_reading()
            self.pipeline.appendleft((self.cycle, self.app))

    def on_body(self, body: bytes) -> None:
        cycle = self.cycle
        if not cycle.response_complete:
            cycle.body += body
            if len(cycle.body) > HIGH_WATER_LIMIT:
                self.flow.pause_reading()
            cycle.wake()

    def on_message_complete(self) -> None:
        if not self.cycle.response_complete:
            self.cycle.more_body = False
            self.cycle.wake()

    def on_response_complete(self) -> None:
        if self.transport.is_closing():
            return
        if self.flow.read_paused:
            self.flow.resume_reading()
        if self.pipeline:
            self._when_idle = None
            self._start_asgi_task(*self.pipeline.pop())
        else:
            self._end_when_idle(self.transport.close)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: ASGI3Application) -> None:
        self.call = self.loop.create_task(self._serve(cycle, app))
        self.tasks.add(self.call)

    async def _serve(self, cycle: RequestResponseCycle, app: ASGI3Application) -> None:
        # No later request begins before this one is answered.
        call = self.call
        try:
            await cycle.run_asgi(app)
        finally:
            self.tasks.discard(call)

    def _end_when_idle(self, end: Callable[[], None]) -> None:
        """Calls `end` after the keep-alive time, unless `_when_idle` is cleared. One timer serves many requests."""
        self._when_idle = time.monotonic() + self.timeout_keep_alive, end
        if self._idle_timer is None:
            self._idle_timer = self.loop.call_later(self.timeout_keep_alive, self._check_idle)

    def _check_idle(self) -> None:
        self._idle_timer = None
        if self._when_idle:
            ends_at, end = self._when_idle
            if (seconds := ends_at - time.monotonic()) > 0:
                # The loop's timers count in whole milliseconds.
                self._idle_timer = self.loop.call_later(seconds + 0.001, self._check_idle)
            else:
                end()

    def _stop_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._when_idle = self._idle_timer = None
