"""A request that asks for another protocol: a WebSocket gets the transport, and any other offer is passed over."""

import asyncio

import httptools

from rbs_core.model.errors import BadRequest
from rbs_core.web.protocol.requests import RequestReader

# In the scope of a request that asks for a WebSocket: the function that gives its transport.
TAKE_OVER = "rbs.take_over"


class UpgradableConnection(RequestReader):
    """An HTTP connection that a route may take over for a WebSocket."""

    @property
    def _owes_a_reply(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _wants_a_socket(self) -> bool:
        method = self.parser.get_method()
        if method == b"CONNECT":
            raise BadRequest("this server is no proxy")
        if method == b"GET" and self._get_upgrade() == b"websocket":
            if self._owes_a_reply:
                raise BadRequest("a handshake must wait for the replies before it")
            self.scope[TAKE_OVER] = self._take_over  # type: ignore[literal-required]
        return TAKE_OVER in self.scope

    def _upgrade(self, rest: bytes) -> None:
        self.transport.pause_reading()
        if TAKE_OVER in self.scope:
            # A client sends nothing more until it has the answer, and a refusal ends the connection.
            self.cycle.keep_alive = False
            return
        # The parser drops the body of a request that offers HTTP/2, as Java's client does. So it is parsed again.
        first_line = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.loop.call_soon(self._parse_again, b"\r\n".join([first_line, *headers, b"", rest]))

    def _parse_again(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()
            self.data_received(data)

    def _take_over(self) -> asyncio.Transport | None:
        """Ends this connection's time as HTTP. None if the peer has gone."""
        self.cycle.response_started = self.cycle.response_complete = True
        self.connections.discard(self)
        # It refers to this connection, which would then be left to the cycle collector.
        self.parser = None  # type: ignore[assignment]
        return None if self.transport.is_closing() else self.transport
