"""Turns an HTTP request into a WebSocket."""

from starlette.types import Scope
from websockets.datastructures import Headers
from websockets.exceptions import InvalidHandshake
from websockets.http11 import Request
from websockets.server import ServerProtocol

from rbs_core.gateway.sockets import Close, SocketSession
from rbs_core.model.errors import BadRequest
from rbs_core.web.protocol.upgrades import TAKE_OVER
from rbs_core.web.protocol.websocket import OpenSockets, WebSocket


class Handshake:
    """A request for a WebSocket. Call `check` first, and `accept` once the caller is known to be allowed."""

    def __init__(self, scope: Scope, sockets: OpenSockets) -> None:
        self._scope = scope
        self._sockets = sockets
        self._accept_key = ""

    def check(self) -> None:
        """Refuses a request that is no handshake, or for whose socket the process has no room."""
        if TAKE_OVER not in self._scope:
            raise BadRequest("this route takes a WebSocket; actions go to /user/action/{projectId}/{action}")
        try:
            headers = Headers((name.decode(), value.decode("latin-1")) for name, value in self._scope["headers"])
            self._accept_key = ServerProtocol().process_request(Request("/", headers))[0]
        except (InvalidHandshake, ValueError):
            raise BadRequest("the WebSocket handshake is malformed") from None
        self._sockets.make_room()

    def accept(self, session: SocketSession, request_id: str) -> None:
        """Answers the handshake, and gives the open socket to the session."""
        transport = self._scope.pop(TAKE_OVER)()
        if transport is None:
            session.closed()
            return
        transport.write(
            b"HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\nconnection: Upgrade\r\n"
            b"sec-websocket-accept: %s\r\nx-request-id: %s\r\n\r\n" % (self._accept_key.encode(), request_id.encode())
        )
        socket = WebSocket(transport, session, self._sockets)
        transport.set_protocol(socket)
        transport.resume_reading()
        session.opened(socket)
        if self._sockets.is_stopping:
            socket.close(Close.STOPPING, "the server is stopping")
