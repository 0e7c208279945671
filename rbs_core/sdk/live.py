"""A user's /live socket, which connects again by itself."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from rbs_core.sdk.connection import Connection, is_lasting, pause_after
from rbs_core.sdk.encoding import to_json
from rbs_core.sdk.errors import RateLimited, Unavailable, error_for

# Connecting again would only meet the same.
_FINAL = {
    4401: (401, "AUTH_FAILED"),
    4403: (403, "PERMISSION_DENIED"),
    1008: (400, "BAD_REQUEST"),
    1009: (413, "TOO_LARGE"),
}
_STATUSES = {"BAD_REQUEST": 400, "ACCESS_DENIED": 403, "PERMISSION_DENIED": 403, "TOO_LARGE": 413, "RATE_LIMITED": 429}


class LiveSocket:
    """One socket after another, until it or the client is closed. Each is sent `first`, if that is given."""

    def __init__(self, connection: Connection, first: object = None) -> None:
        self._connection = connection
        self._first = first
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._is_closed = False

    async def frames(self) -> AsyncGenerator[dict[str, Any], None]:
        """Each connection begins with a `ready` frame. An error frame is raised."""
        failures, times_closed = 0, self._connection.times_closed
        while self._connection.times_closed == times_closed and not self._is_closed:
            try:
                async with await self._connection.open_socket("/live") as socket:
                    if self._first:
                        await socket.send_str(to_json(self._first).decode())
                    self._socket = socket
                    while not self._is_closed and (frame := await _next_frame(socket)):
                        failures = failures if frame["type"] == "ready" and self._first else 0
                        yield frame
            except (Unavailable, RateLimited, aiohttp.ClientError, ConnectionError) as error:
                if is_lasting(error):
                    raise
                self._connection.options.logger.debug("The live socket will connect again: %s", error)
            finally:
                self._socket = None
            await asyncio.sleep(pause_after(failures))
            failures += 1

    async def send(self, frame: object) -> None:
        """Without a connection the frame is lost, so send it again after the next `ready`."""
        if self._socket is not None:
            with suppress(aiohttp.ClientError, ConnectionError):
                await self._socket.send_str(to_json(frame).decode())

    async def close(self) -> None:
        self._is_closed = True
        if self._socket is not None:
            await self._socket.close()


async def _next_frame(socket: aiohttp.ClientWebSocketResponse) -> dict[str, Any] | None:
    """None once the socket has closed in a way that connecting again can mend, such as with 1013."""
    message = await socket.receive()
    if message.type == aiohttp.WSMsgType.CLOSE and message.data in _FINAL:
        raise error_for(f"core closed the socket: {message.extra}", *_FINAL[message.data])
    if message.type != aiohttp.WSMsgType.TEXT:
        return None
    frame: dict[str, Any] = msgspec.json.decode(message.data)
    if frame["type"] == "error":
        error = error_for(frame["message"], _STATUSES.get(frame["errorCode"], 503), frame["errorCode"])
        if isinstance(error, Unavailable):
            error.retryable = frame.get("retryable", True)
        raise error
    return frame
