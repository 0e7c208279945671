"""One HTTP connection, with the bounds that a server on the open internet needs."""

import asyncio

import httptools

from rbs_core.model.errors import BadRequest, Overloaded, Refusal, TooLarge, TooSlow
from rbs_core.web.protocol import limits
from rbs_core.web.protocol.calls import Calls
from rbs_core.web.protocol.capacity import FREE_BYTES, Capacity, size_of
from rbs_core.web.protocol.deadlines import IdleDeadline, TransferDeadline
from rbs_core.web.protocol.reader import RequestReader
from rbs_core.web.protocol.responses import bare_refusal
from rbs_core.web.protocol.upgrades import head_without_offer

_OVERLOADED = "the server is overloaded; try again"
# Closing with a request's bytes unread would reset the connection, and could lose the refusal.
_LINGER_SECONDS = 2.0


class Connection(RequestReader):
    """Refuses or cuts a request that is too large, too slow or one too many, and a client that does not read."""

    def __init__(self, calls: Calls, capacity: Capacity, keep_alive_seconds: float) -> None:
        super().__init__(calls, capacity)
        self._bytes_received = 0
        self._write_deadline: TransferDeadline | None = None
        self._idle_deadline = IdleDeadline(keep_alive_seconds, self._end_idle)

    @property
    def is_being_served(self) -> bool:
        return self._stage == "between requests" and bool(self._unanswered) and self._write_deadline is None

    @property
    def _is_out_of_turn(self) -> bool:
        """An earlier request than the latest has no reply yet."""
        return bool(self._unanswered) and self._unanswered[0] is not self._latest

    @property
    def _is_held_back(self) -> bool:
        """The body cannot arrive until the route asks for more of it."""
        if self._stage != "body" or not self._unanswered:
            return False
        return self._flow.is_read_paused or self._unanswered[-1].expects_continue

    def evict(self) -> None:
        self._transport.abort()

    def close_when_answered(self) -> None:
        if self._unanswered:
            self._unanswered[-1].keep_alive = False
        else:
            self._transport.close()

    def take_over(self) -> None:
        """Ends this connection's time as HTTP, so that a WebSocket can have its transport."""
        self._retire()

    def expect_body(self) -> None:
        """A route that streams asks for more. The time for which it kept the sender waiting does not count."""
        is_first = self._pace is self._capacity.limits
        self._pace = self._capacity.limits.for_streams
        if self._read_deadline and (is_first or self._is_held_back):
            self._read_deadline.stop()
            self._read_deadline = self._new_read_deadline()

    def release_body(self) -> None:
        """A route that streams has taken all that has arrived of the body."""
        self._bytes_held = sum(map(size_of, self._unanswered))
        self._note_holdings()

    def wait_for_reader(self) -> None:
        """A route that streams can send no more until the client has read."""
        self._pace = self._capacity.limits.for_streams
        self._capacity.waiting_for_client.add(self)
        self._watch_unsent()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._read_deadline = self._new_read_deadline()
        self._capacity.join(self)

    def connection_lost(self, exc: Exception | None) -> None:
        call = self._calls.tasks.get(self._unanswered[0]) if self._unanswered else None
        self._retire()
        if call and self._bytes_held > FREE_BYTES:
            # The call goes on without its caller, and keeps its body.
            self._capacity.hold_until_done(call, self._bytes_held)
        self._flow.resume_writing()

    def data_received(self, data: bytes) -> None:
        if self._parser is None:
            return
        size = len(data)
        self._idle_deadline.is_idle = False
        self._bytes_received += size
        self._bytes_besides_body += size
        self._bytes_held += size
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._upgrade(self._parser, data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            cause = error.__context__
            self._refuse(cause if isinstance(cause, Refusal) else BadRequest("the request is not valid HTTP"))
        else:
            if self._stage != "between requests" or self._bytes_held > FREE_BYTES or not self._unanswered:
                self._enforce_bounds()

    def eof_received(self) -> None:
        self._write_ready_reply()

    def pause_writing(self) -> None:
        self._flow.pause_writing()

    def resume_writing(self) -> None:
        self._flow.resume_writing()
        if self._write_deadline:
            self._write_deadline.stop()
            self._write_deadline = None
            self._note_holdings()
            if self._stage != "body":
                self._capacity.waiting_for_client.discard(self)

    def _on_answered(self) -> None:
        answered = self._unanswered.pop(0)
        if answered is self._latest and answered.has_arrived:
            self._latest = None
        was_large, self._bytes_held = self._bytes_held > FREE_BYTES, 0
        if self._flow.is_read_paused:
            self._flow.resume_reading()
        if not self._unanswered:
            self._idle_deadline.start()
            if self._read_deadline:
                answered.body.clear()
                self._capacity.waiting_for_client.discard(self)
        elif not self._transport.is_closing():
            self._bytes_held = sum(map(size_of, self._unanswered))
            self._calls.start(self._unanswered[0])
        if self._transport.get_write_buffer_size():
            # So that `resume_writing` tells when the very last byte has gone.
            self._transport.set_write_buffer_limits(0, 0)
            self._watch_unsent()
        elif was_large:
            self._note_holdings()

    def _write_ready_reply(self) -> None:
        """A reply that waits in the outbox would be lost if the connection ended first."""
        if self._unanswered and self._unanswered[0].is_over:
            self._calls.outbox.flush()

    def _upgrade(self, parser: httptools.HttpRequestParser, rest: bytes) -> None:
        self._transport.pause_reading()
        if not (self._latest and self._latest.is_handshake):
            again = head_without_offer(parser, self._url, self._raw_headers) + rest
            self._parser = self._new_parser()
            asyncio.get_running_loop().call_soon(self._parse_again, again)

    def _parse_again(self, data: bytes) -> None:
        if not self._transport.is_closing():
            if not self._flow.is_read_paused:
                self._transport.resume_reading()
            self.data_received(data)

    def _shed(self, parser: httptools.HttpRequestParser) -> None:
        if (
            parser.should_upgrade()
            or not parser.should_keep_alive()
            or any(name.lower() == b"expect" for name, _ in self._raw_headers)
            # Its reply has no body, and the refusal's would pass for the next reply.
            or parser.get_method() == b"HEAD"
            # Refusals must not pile up for a peer that does not read them.
            or self._transport.get_write_buffer_size()
        ):
            raise Overloaded(_OVERLOADED)
        self._stage = "unwanted body"
        self._transport.write(bare_refusal(Overloaded(_OVERLOADED), keep_alive=True))
        self._flow.pause_reading()
        self._capacity.defer_reading(self._flow.resume_reading)

    def _watch_unsent(self) -> None:
        """Counts the unsent bytes as held, and cuts the connection unless the client keeps reading them."""
        if not self._note_holdings() and self._capacity.is_far_over_limit:
            self._capacity.evict(self)
        elif self._write_deadline is None:
            self._write_deadline = TransferDeadline(
                self._pace, lambda: -self._transport.get_write_buffer_size(), self.evict
            )

    def _note_holdings(self) -> bool:
        return self._capacity.hold(self, self._bytes_held + self._transport.get_write_buffer_size())

    def _enforce_bounds(self) -> None:
        self._write_ready_reply()
        if self._stage != "head" and not self._unanswered:
            # What comes after the reply, such as the rest of a refused body, is not kept.
            was_large, self._bytes_held = self._bytes_held > FREE_BYTES, 0
            if was_large:
                self._note_holdings()
        if self._bytes_held > FREE_BYTES and not self._note_holdings():
            self._refuse(Overloaded(_OVERLOADED))
        elif self._stage == "between requests":
            if not self._unanswered:
                self._idle_deadline.start()
        elif self._bytes_besides_body > 4 * limits.MAX_HEAD_BYTES:
            self._refuse(TooLarge(limits.HEAD_TOO_LARGE))
        elif len(self._raw_headers) > limits.MAX_HEADERS:
            self._refuse(TooLarge(limits.TOO_MANY_HEADERS))
        else:
            self._read_deadline = self._read_deadline or self._new_read_deadline()
            if self._stage == "body" and self._unanswered:
                self._capacity.waiting_for_client.add(self)
                self._unanswered[-1].wake()

    def _new_read_deadline(self) -> TransferDeadline:
        return TransferDeadline(self._pace, lambda: self._bytes_received, self._give_up_waiting)

    def _stop_read_deadline(self) -> None:
        if self._read_deadline:
            self._read_deadline.stop()
        self._read_deadline = None
        self._capacity.waiting_for_client.discard(self)

    def _give_up_waiting(self) -> None:
        if self._is_out_of_turn or self._is_held_back:
            # The request waits for the server, which is not its sender's fault.
            self._read_deadline = self._new_read_deadline()
        elif self._bytes_received:
            self._refuse(TooSlow("the request took too long to arrive"))
        else:
            self.evict()

    def _end_idle(self) -> None:
        """A reply that is still being read has its own deadline."""
        if self._write_deadline:
            self._transport.close()
        else:
            self.evict()

    def _refuse(self, refusal: Refusal) -> None:
        self._write_ready_reply()
        # With an earlier request unanswered, the refusal would pass for its reply.
        can_answer = not (
            self._is_out_of_turn
            or self._stage == "unwanted body"
            or (self._latest and self._latest.has_reply_begun)
            or self._transport.is_closing()
        )
        self._stop_reading_requests()
        self._capacity.hold(self, 0)
        if not can_answer:
            self.evict()
            return
        self._abandon_requests()
        self._transport.write(bare_refusal(refusal, keep_alive=False))
        self._transport.write_eof()
        self._flow.resume_reading()
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.evict)

    def _stop_reading_requests(self) -> None:
        """What was read is no longer counted, so it must not linger. The parser also refers to this connection."""
        self._stage, self._parser, self._latest = "refused", None, None
        self._url, self._raw_headers = b"", []
        self._stop_read_deadline()

    def _abandon_requests(self) -> None:
        for exchange in self._unanswered:
            exchange.abandon()
        self._unanswered.clear()

    def _retire(self) -> None:
        """Leaves no reference cycle, as collecting those of a crowd would hold the event loop."""
        self._stop_reading_requests()
        self._abandon_requests()
        self._idle_deadline.close()
        self._capacity.leave(self)
        if self._write_deadline:
            self._write_deadline.stop()
            self._write_deadline = None
