"""Proxies on loopback, which stand before the servers of a cluster and can cut the way from any process to any server.

MongoDB's members and their clients all use the one address that a member advertises. So a proxy asks Linux which
process a connection comes from.
"""

import asyncio
import socket
import struct
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from typing import Literal, cast, get_args

from tools.databases import HOST
from torture.socket_owners import open_files, socket_file

# silence: nothing passes, and what was sent arrives when the cut ends, as TCP sends it again.
# reset: connections are reset, and so is each new one.
# lost replies: requests arrive and replies do not. The connections are reset when the cut ends.
Cut = Literal["silence", "reset", "lost replies"]
CUTS: tuple[Cut, ...] = get_args(Cut)
# The names of a client and a server.
Route = tuple[str, str]
# A client that is none of the named processes.
STRANGER = "stranger"

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Network:
    def __init__(self, pids: Callable[[], dict[str, int]]) -> None:
        """`pids` gives the running clients, by name."""
        self._pids = pids
        self._listeners: list[asyncio.Server] = []
        self._connections: set[_Connection] = set()
        self._cuts: list[tuple[Set[Route], Cut]] = []

    async def listen(self, port: int, server: str, server_port: int) -> None:
        def accept() -> asyncio.Protocol:
            return _Connection(server, server_port, self._admit, self._connections.discard).near

        self._listeners.append(await asyncio.get_running_loop().create_server(accept, HOST, port))

    def close(self) -> None:
        for listener in self._listeners:
            listener.close()
        for connection in list(self._connections):
            connection.reset()

    @contextmanager
    def cutting(self, routes: Set[Route], cut: Cut) -> Iterator[None]:
        self._cuts.append((routes, cut))
        self._apply(list(self._connections))
        yield
        self._cuts.remove((routes, cut))
        self._apply(list(self._connections))

    def _admit(self, connection: "_Connection") -> None:
        self._connections.add(connection)
        self._apply([connection])

    def _apply(self, connections: list["_Connection"]) -> None:
        servers = {server for routes, _ in self._cuts for _, server in routes}
        if unknown := [each for each in connections if each.server in servers and not each.client]:
            owners = open_files(self._pids())
            for connection in unknown:
                connection.client = owners.get(socket_file(*connection.ports) or "", STRANGER)
        for connection in connections:
            route = (connection.client, connection.server)
            connection.suffer(next((cut for routes, cut in self._cuts if route in routes), None))


class _End(asyncio.Protocol):
    """One of a proxied connection's two sockets. It keeps what it gets while that may not pass."""

    other: "_End"

    def __init__(self, on_open: Callable[[], None], on_close: Callable[[], None]) -> None:
        self.transport: asyncio.Transport | None = None
        self.is_blocked = False
        self.is_closed = False
        self._on_open = on_open
        self._on_close = on_close
        self._kept: list[bytes] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._on_open()

    def data_received(self, data: bytes) -> None:
        self._kept.append(data)
        self.pass_on()

    def connection_lost(self, error: Exception | None) -> None:
        self.is_closed = True
        self.pass_on()
        self._on_close()

    def pass_on(self) -> None:
        onward = self.other.transport
        if self.is_blocked or onward is None or onward.is_closing():
            return
        onward.writelines(self._kept)
        self._kept = []
        if self.is_closed:
            onward.close()

    def reset(self) -> None:
        if self.transport and not self.transport.is_closing():
            self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.transport.abort()


class _Connection:
    def __init__(
        self,
        server: str,
        server_port: int,
        on_open: Callable[["_Connection"], None],
        on_close: Callable[["_Connection"], None],
    ) -> None:
        self.server = server
        # Looked up only once it matters.
        self.client = ""
        self.ports = (0, 0)
        self.near, self._far = _End(self._open, self._end), _End(self._pass_on, self._end)
        self.near.other, self._far.other = self._far, self.near
        self._server_port = server_port
        self._on_open = on_open
        self._on_close = on_close
        self._cut: Cut | None = None
        self._connecting: asyncio.Task[None] | None = None

    def suffer(self, cut: Cut | None) -> None:
        before, self._cut = self._cut, cut
        if cut == "reset" or before == "lost replies" != cut:
            self.reset()
            return
        self.near.is_blocked, self._far.is_blocked = cut == "silence", cut is not None
        if self._connecting is None and cut != "silence":
            self._connecting = asyncio.create_task(self._connect())
        self._pass_on()

    def reset(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        self.near.reset()
        self._far.reset()
        self._on_close(self)

    def _open(self) -> None:
        assert self.near.transport
        peer, own = (self.near.transport.get_extra_info(name) for name in ("peername", "sockname"))
        if peer:
            self.ports = (peer[1], own[1])
            self._on_open(self)
        else:
            self.reset()

    async def _connect(self) -> None:
        try:
            await asyncio.get_running_loop().create_connection(lambda: self._far, HOST, self._server_port)
        except OSError:
            self.reset()

    def _pass_on(self) -> None:
        self.near.pass_on()
        self._far.pass_on()

    def _end(self) -> None:
        if self.near.is_closed and self._far.is_closed:
            self._on_close(self)
