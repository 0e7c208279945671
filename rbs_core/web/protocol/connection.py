"""One HTTP connection. It adds to uvicorn's the bounds that a server on the open internet needs."""

import asyncio
from enum import Enum, auto
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from rbs_core.model.errors import BadRequest, Overloaded, Refusal, TooLarge, TooSlow
from rbs_core.web.protocol import limits
from rbs_core.web.protocol.capacity import FREE_BYTES, QUEUED_BYTES, Capacity, size_of
from rbs_core.web.protocol.transfer_deadline import TransferDeadline
from rbs_core.web.protocol.upgrades import UpgradableConnection
from rbs_core.web.protocol.whole_reply import bare_refusal

_OVERLOADED = "the server is overloaded; try again"
# Closing with a request's bytes unread would reset the connection, and could lose the refusal.
_LINGER_SECONDS = 2.0


class _Stage(Enum):
    BETWEEN_REQUESTS = auto()
    HEAD = auto()
    BODY = auto()
    # Of a request that was shed. It is read and dropped, so that the connection can go on.
    UNWANTED_BODY = auto()
    REFUSED = auto()


class Connection(UpgradableConnection):
    """Follows each request through its stages, and refuses or cuts one that is too large, too slow or one too many."""

    def __init__(self, capacity: Capacity, **options: Any) -> None:
        super().__init__(**options)
        self._capacity = capacity
        self._stage = _Stage.HEAD
        self._bytes_received = self._bytes_held = 0
        # Of headers, and of the trailers that may follow a body in chunks.
        self._bytes_besides_body = 0
        # The limits by which the current request's transfers are timed.
        self._pace = capacity.limits
        self._read_deadline: TransferDeadline | None = None
        self._write_deadline: TransferDeadline | None = None
        # The request that is being served while others wait behind it. `cycle` is then the last of those.
        self._serving: RequestResponseCycle | None = None

    @property
    def is_being_served(self) -> bool:
        return self._stage is _Stage.BETWEEN_REQUESTS and self._owes_a_reply and self._write_deadline is None

    @property
    def _is_out_of_turn(self) -> bool:
        return bool(self.pipeline) or (self._owes_a_reply and self.cycle.scope is not self.scope)

    @property
    def _is_held_back(self) -> bool:
        """The body cannot arrive until the route asks for more of it."""
        is_wanted = self._stage is _Stage.BODY and self._owes_a_reply
        return is_wanted and (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def evict(self) -> None:
        self.transport.abort()

    def expect_body(self) -> None:
        """A route that streams asks for more. The time for which it kept the sender waiting does not count."""
        is_first = self._pace is self._capacity.limits
        self._pace = self._capacity.limits.for_streams
        if self._read_deadline and (is_first or self._is_held_back):
            self._read_deadline.stop()
            self._read_deadline = self._new_read_deadline()

    def release_body(self, cycle: RequestResponseCycle) -> None:
        """A route that streams has taken all that has arrived of the body."""
        self._bytes_held = size_of(cycle) + sum(size_of(queued) for queued, _ in self.pipeline)
        self._note_holdings()

    def wait_for_reader(self) -> None:
        """A route that streams can send no more until the client has read."""
        self._pace = self._capacity.limits.for_streams
        self._capacity.waiting_for_client.add(self)
        self._watch_unsent()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._read_deadline = self._new_read_deadline()
        self._capacity.join(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._retire()
        if self.call and self._bytes_held > FREE_BYTES:
            # The call goes on without its caller, and keeps its body.
            self._capacity.hold_until_done(self.call, self._bytes_held)
        if self._serving:
            # uvicorn tells only the last request, and this one would write to a closed transport.
            self._serving.disconnected = True
            self._serving.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._stage is _Stage.REFUSED:
            return
        self._when_idle = None
        self._bytes_received += len(data)
        self._bytes_besides_body += len(data)
        self._bytes_held += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            cause = error.__context__
            self._refuse(cause if isinstance(cause, Refusal) else BadRequest("the request is not valid HTTP"))
        else:
            self._enforce_bounds()

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= limits.MAX_PIPELINED:
            raise Overloaded(f"more than {limits.MAX_PIPELINED} requests were sent ahead on one connection")
        self._stage, self._pace = _Stage.HEAD, self._capacity.limits
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._bytes_besides_body > limits.MAX_URL_BYTES or len(self.headers) > limits.MAX_HEADERS:
            limits.check_head(self.url, self.headers)
        self._stage = _Stage.BODY
        is_upgrade = self.parser.should_upgrade()
        if is_upgrade and not self._wants_a_socket():
            return
        if self._owes_a_reply:
            self._serving = self._serving or self.cycle
            self._bytes_held += QUEUED_BYTES
            super().on_headers_complete()
        elif self.url in self._capacity.never_shed or self._capacity.admit_call(len(self.tasks)):
            super().on_headers_complete()
        else:
            self._shed()
        # Trailers go here, so that they cannot pass for headers that a proxy has checked.
        self.headers = []

    def on_body(self, body: bytes) -> None:
        self._bytes_besides_body = 0
        if self._stage is _Stage.BODY:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._stage is _Stage.BODY and not self.parser.should_upgrade():
            super().on_message_complete()
        self._stage, self._bytes_besides_body = _Stage.BETWEEN_REQUESTS, 0
        if self._read_deadline:
            self._read_deadline.stop()
            self._read_deadline = None
            self._capacity.waiting_for_client.discard(self)

    def on_response_complete(self) -> None:
        was_large, self._bytes_held = self._bytes_held > FREE_BYTES, 0
        if self._serving:
            self._bytes_held = sum(size_of(cycle) for cycle, _ in self.pipeline)
            self._serving = self.pipeline[-1][0] if self.pipeline else None
        super().on_response_complete()
        if self._read_deadline and not self._owes_a_reply:
            self._capacity.waiting_for_client.discard(self)
        if was_large:
            self._forget_request()
        if self.transport.get_write_buffer_size():
            # So that `resume_writing` tells when the very last byte has gone.
            self.transport.set_write_buffer_limits(0, 0)
            self._watch_unsent()
        elif was_large:
            self._note_holdings()

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._write_deadline:
            self._write_deadline.stop()
            self._write_deadline = None
            self._note_holdings()
            if self._stage is not _Stage.BODY:
                self._capacity.waiting_for_client.discard(self)

    def _shed(self) -> None:
        if (
            self.parser.should_upgrade()
            or self.expect_100_continue
            or not self.parser.should_keep_alive()
            # Its reply has no body, and the refusal's would pass for the next reply.
            or self.parser.get_method() == b"HEAD"
            # Refusals must not pile up for a peer that does not read them.
            or self.transport.get_write_buffer_size()
        ):
            raise Overloaded(_OVERLOADED)
        self._stage = _Stage.UNWANTED_BODY
        self.transport.write(bare_refusal(Overloaded(_OVERLOADED), keep_alive=True))
        self.flow.pause_reading()
        self._capacity.defer_reading(self._resume_reading)

    def _resume_reading(self) -> None:
        if not self.transport.is_closing():
            self.flow.resume_reading()

    def _watch_unsent(self) -> None:
        """Counts the unsent bytes as held, and cuts the connection unless the client keeps reading them."""
        if not self._note_holdings() and self._capacity.is_far_over_limit:
            self._capacity.evict(self)
        elif self._write_deadline is None:
            self._write_deadline = TransferDeadline(
                self._pace, lambda: -self.transport.get_write_buffer_size(), self.evict
            )

    def _note_holdings(self) -> bool:
        return self._capacity.hold(self, self._bytes_held + self.transport.get_write_buffer_size())

    def _forget_request(self) -> None:
        """An idle connection would keep its last request's URL and headers."""
        if self._stage is _Stage.BETWEEN_REQUESTS and not self._owes_a_reply:
            self.cycle = self.scope = None  # type: ignore[assignment]
            self.url, self.headers = b"", []

    def _enforce_bounds(self) -> None:
        if self._stage is not _Stage.HEAD and not self._owes_a_reply:
            # What comes after the reply, such as the rest of a refused body, is not kept.
            was_large, self._bytes_held = self._bytes_held > FREE_BYTES, 0
            if was_large:
                self._forget_request()
                self._note_holdings()
        if self._bytes_held > FREE_BYTES and not self._note_holdings():
            self._refuse(Overloaded(_OVERLOADED))
        elif self._stage is _Stage.BETWEEN_REQUESTS:
            if not self._owes_a_reply:
                self._end_when_idle(self.evict)
        elif self._bytes_besides_body > 4 * limits.MAX_HEAD_BYTES:
            self._refuse(TooLarge(limits.HEAD_TOO_LARGE))
        elif self.headers and len(self.headers) > limits.MAX_HEADERS:
            self._refuse(TooLarge(limits.TOO_MANY_HEADERS))
        else:
            self._read_deadline = self._read_deadline or self._new_read_deadline()
            if self._stage is _Stage.BODY and self._owes_a_reply:
                self._capacity.waiting_for_client.add(self)

    def _take_over(self) -> asyncio.Transport | None:
        self._retire()
        return super()._take_over()

    def _new_read_deadline(self) -> TransferDeadline:
        return TransferDeadline(self._pace, lambda: self._bytes_received, self._give_up_waiting)

    def _give_up_waiting(self) -> None:
        if self._is_out_of_turn or self._is_held_back:
            # The request waits for the server, which is not its sender's fault.
            self._read_deadline = self._new_read_deadline()
        elif self._bytes_received:
            self._refuse(TooSlow("the request took too long to arrive"))
        else:
            self.evict()

    def _refuse(self, refusal: Refusal) -> None:
        # With an earlier request unanswered, the refusal would pass for its reply.
        is_out_of_turn = self._is_out_of_turn
        has_begun = self.cycle is not None and self.cycle.scope is self.scope
        is_answered = self._stage is _Stage.UNWANTED_BODY or (
            self._stage is _Stage.BODY and has_begun and self.cycle.response_started
        )
        self._stage = _Stage.REFUSED
        self._capacity.waiting_for_client.discard(self)
        self._capacity.hold(self, 0)
        if self._read_deadline:
            self._read_deadline.stop()
        if is_out_of_turn or is_answered or self.transport.is_closing():
            self.evict()
            return
        if self._owes_a_reply:
            self.cycle.disconnected = True
            self.cycle.body.clear()
            self.cycle.message_event.set()
        # What was read is no longer counted, so it must not linger with the connection.
        self.parser = self.scope = None  # type: ignore[assignment]
        self.url, self.headers = b"", []
        self.transport.write(bare_refusal(refusal, keep_alive=False))
        self.transport.write_eof()
        self.flow.resume_reading()
        self.loop.call_later(_LINGER_SECONDS, self.evict)

    def _retire(self) -> None:
        self._stop_idle_timer()
        self._capacity.leave(self)
        for deadline in (self._read_deadline, self._write_deadline):
            if deadline:
                deadline.stop()
