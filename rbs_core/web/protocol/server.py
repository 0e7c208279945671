"""The HTTP server: it takes connections until it is told to stop, and then lets their calls end."""

import asyncio
import logging
import socket
import time
from collections.abc import Sequence
from functools import partial

from rbs_core.gateway.features import SHUTDOWN_SECONDS
from rbs_core.web.protocol.acceptor import Acceptor
from rbs_core.web.protocol.calls import Application, Calls
from rbs_core.web.protocol.capacity import Capacity
from rbs_core.web.protocol.connection import Connection
from rbs_core.web.protocol.websocket import OpenSockets

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class HttpServer:
    """Serves an application on the event loop that it was made on."""

    def __init__(
        self, application: Application, capacity: Capacity, websockets: OpenSockets, keep_alive_seconds: int
    ) -> None:
        self._calls = Calls(application)
        self._capacity = capacity
        self._websockets = websockets
        self._make_connection = partial(Connection, self._calls, capacity, keep_alive_seconds)
        self._stopping = asyncio.Event()
        self._is_impatient = False

    async def serve(self, listeners: Sequence[socket.socket]) -> None:
        """Returns after a stop, once the calls under way have ended. It closes the listeners."""
        acceptors = [Acceptor(listener, self._make_connection) for listener in listeners]
        await self._stopping.wait()
        for acceptor in acceptors:
            acceptor.close()
        self._websockets.close_all(also_services=False)
        await self._let_calls_end()
        if unfinished := list(self._calls.tasks.values()):
            logger.error("Stopping with %d calls unfinished.", len(unfinished))
            for call in unfinished:
                call.cancel()

    def stop(self) -> None:
        """Takes no more connections, and gives the calls under way SHUTDOWN_SECONDS to end."""
        self._stopping.set()

    def interrupt(self) -> None:
        """For Ctrl-C: the first is a `stop`, and the second ends the wait for calls."""
        self._is_impatient = self._stopping.is_set()
        self.stop()

    async def _let_calls_end(self) -> None:
        give_up_at = time.monotonic() + SHUTDOWN_SECONDS
        while not self._is_impatient and time.monotonic() < give_up_at:
            # Each time, as a connection that was accepted before the stop may open after it.
            for peer in list(self._capacity.peers):
                peer.close_when_answered()
            await asyncio.sleep(_POLL_SECONDS)
            if not self._capacity.peers and not self._calls.tasks:
                return
