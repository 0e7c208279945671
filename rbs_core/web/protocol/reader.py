"""Turns a connection's bytes into exchanges, and starts their calls one at a time, in the order in which they came."""

import asyncio
from abc import ABC, abstractmethod
from typing import Literal, cast
from urllib.parse import unquote

import httptools

from rbs_core.model.addresses import canonical_address
from rbs_core.model.errors import BadRequest, Overloaded
from rbs_core.model.request import new_request_id
from rbs_core.web.protocol import limits
from rbs_core.web.protocol.calls import Calls
from rbs_core.web.protocol.capacity import QUEUED_BYTES, Capacity
from rbs_core.web.protocol.deadlines import TransferDeadline
from rbs_core.web.protocol.exchange import MAX_UNTAKEN_BYTES, Exchange, RawHeaders
from rbs_core.web.protocol.flow import Flow
from rbs_core.web.protocol.upgrades import asks_for_websocket

# The body of a request that was shed is unwanted. It is read and dropped, so that the connection can go on.
Stage = Literal["between requests", "head", "body", "unwanted body", "refused"]


class RequestReader(asyncio.Protocol, ABC):
    """The half of a Connection that every request passes. The methods named `on_...` are the parser's callbacks."""

    def __init__(self, calls: Calls, capacity: Capacity) -> None:
        self._calls = calls
        self._capacity = capacity
        self._parser: httptools.HttpRequestParser | None = self._new_parser()
        self._stage: Stage = "head"
        self._url = b""
        self._raw_headers: RawHeaders = []
        # The request that began last, from the end of its head until it has both arrived and been answered.
        self._latest: Exchange | None = None
        # Those that have no reply yet. The first is being served.
        self._unanswered: list[Exchange] = []
        self._bytes_held = 0
        # Of headers, and of the trailers that may follow a body in chunks.
        self._bytes_besides_body = 0
        # The limits by which the latest request's transfers are timed.
        self._pace = capacity.limits
        self._read_deadline: TransferDeadline | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._flow = Flow(self._transport)
        peer = transport.get_extra_info("peername")
        self._peer_address = canonical_address(peer[0]) if peer else "0.0.0.0"

    def on_message_begin(self) -> None:
        if len(self._unanswered) > limits.MAX_PIPELINED:
            raise Overloaded(f"more than {limits.MAX_PIPELINED} requests were sent ahead on one connection")
        self._stage, self._pace, self._latest = "head", self._capacity.limits, None
        self._url, self._raw_headers = b"", []

    def on_url(self, part: bytes) -> None:
        self._url += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._raw_headers.append((name, value))

    def on_headers_complete(self) -> None:
        parser = self._parser
        assert parser is not None
        if self._bytes_besides_body > limits.MAX_URL_BYTES or len(self._raw_headers) > limits.MAX_HEADERS:
            limits.check_head(self._url, self._raw_headers)
        self._stage = "body"
        is_upgrade = parser.should_upgrade()
        if is_upgrade and not asks_for_websocket(parser.get_method(), self._raw_headers):
            return
        if self._unanswered:
            if is_upgrade:
                raise BadRequest("a handshake must wait for the replies before it")
            self._bytes_held += QUEUED_BYTES
            self._flow.pause_reading()
            self._read_head(parser, is_upgrade)
        elif self._url in self._capacity.never_shed or self._capacity.admit_call(len(self._calls.tasks)):
            self._calls.start(self._read_head(parser, is_upgrade))
        else:
            self._shed(parser)
        # Trailers go here, so that they cannot pass for headers that a proxy has checked.
        self._url, self._raw_headers = b"", []

    def on_body(self, part: bytes) -> None:
        self._bytes_besides_body = 0
        exchange = self._latest
        if exchange and not exchange.is_over:
            exchange.body.extend(part)
            if len(exchange.body) > MAX_UNTAKEN_BYTES:
                self._flow.pause_reading()

    def on_message_complete(self) -> None:
        self._stage, self._bytes_besides_body = "between requests", 0
        if exchange := self._latest:
            exchange.has_arrived = True
            if exchange.is_over:
                self._latest = None
            elif self._read_deadline:
                # Only a body that came in several reads can have a route waiting for it.
                exchange.wake()
        if self._read_deadline:
            self._stop_read_deadline()

    def _new_parser(self) -> httptools.HttpRequestParser:
        parser = httptools.HttpRequestParser(self)
        # A request that ends its connection is still answered, whatever follows it.
        parser.set_dangerous_leniencies(lenient_data_after_close=True)
        return parser

    def _read_head(self, parser: httptools.HttpRequestParser, is_handshake: bool) -> Exchange:
        url = httptools.parse_url(self._url)
        path = url.path.decode("ascii")
        headers = {
            name.decode().lower(): value.decode("utf-8", "replace").rstrip(" \t") for name, value in self._raw_headers
        }
        # A client sends nothing more until it has the answer to its handshake, and a refusal ends the connection.
        keep_alive = not is_handshake and parser.should_keep_alive() and parser.get_http_version() != "1.0"
        exchange = self._latest = Exchange(
            new_request_id(),
            self._flow,
            self._calls.outbox,
            self._on_answered,
            self._peer_address,
            parser.get_method().decode(),
            unquote(path) if "%" in path else path,
            url.path,
            url.query or b"",
            headers,
            self._raw_headers,
            keep_alive,
            is_handshake,
            "expect" in headers and headers["expect"].lower() == "100-continue",
        )
        self._unanswered.append(exchange)
        return exchange

    @abstractmethod
    def _on_answered(self) -> None:
        """The first of the unanswered requests has its whole reply."""

    @abstractmethod
    def _shed(self, parser: httptools.HttpRequestParser) -> None:
        """Refuses the request whose head has just arrived, as the process has no room for it."""

    @abstractmethod
    def _stop_read_deadline(self) -> None:
        """Nothing more is awaited from the client."""
