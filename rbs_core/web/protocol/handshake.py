"""Turns an HTTP request into a WebSocket."""

from typing import cast

from websockets.datastructures import Headers
from websockets.exceptions import InvalidHandshake
from websockets.http11 import Request
from websockets.server import ServerProtocol

from rbs_core.gateway.sockets import Close, SocketSession
from rbs_core.model.errors import BadRequest
from rbs_core.web.protocol.connection import Connection
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.protocol.websocket import OpenSockets, WebSocket


class Handshake:
    """A request for a WebSocket. Call `check` first, and `accept` once the caller is known to be allowed."""

    def __init__(self, exchange: Exchange, sockets: OpenSockets) -> None:
        self._exchange = exchange
        self._sockets = sockets
        self._accept_key = ""

    def check(self) -> None:
        """Refuses a request that is no handshake, or for whose socket the process has no room."""
        if not self._exchange.is_handshake:
            raise BadRequest("this route takes a WebSocket; actions go to /user/action/{projectId}/{action}")
        try:
            headers = Headers((name.decode(), value.decode("latin-1")) for name, value in self._exchange.all_headers())
            self._accept_key = ServerProtocol().process_request(Request("/", headers))[0]
        except (InvalidHandshake, ValueError):
            raise BadRequest("the WebSocket handshake is malformed") from None
        self._sockets.make_room()

    def accept(self, session: SocketSession) -> None:
        """Answers the handshake, and gives the open socket to the session."""
        transport = self._exchange.flow.transport
        if self._exchange.is_over or transport.is_closing():
            self._exchange.abandon()
            session.closed()
            return
        cast(Connection, transport.get_protocol()).take_over()
        transport.write(
            b"HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\nconnection: Upgrade\r\n"
            b"sec-websocket-accept: %s\r\nx-request-id: %s\r\n\r\n"
            % (self._accept_key.encode(), self._exchange.id.encode())
        )
        socket = WebSocket(transport, session, self._sockets)
        transport.set_protocol(socket)
        transport.resume_reading()
        session.opened(socket)
        if self._sockets.is_stopping:
            socket.close(Close.STOPPING, "the server is stopping")
