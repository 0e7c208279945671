"""Live sockets that are light enough to hold thousands of, beside the server that they load."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

import msgspec
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from tools.databases import HOST

OnFrame = Callable[[dict[str, Any]], None]


class LightSocket(asyncio.Protocol):
    """Parses frames until `only_count` is called, and from then on counts their bytes."""

    def __init__(self, port: int, token: str) -> None:
        self.on_change: dict[str, OnFrame] = {}
        self.bytes_received = 0
        self.errors: list[str] = []
        self.is_closed = False
        self._frames = ClientProtocol(parse_uri(f"ws://{HOST}:{port}/live?auth={token}"), max_size=None)
        self._is_parsing = True
        self._awaited: dict[str | None, asyncio.Future[None]] = {}

    @classmethod
    async def open(cls, port: int, token: str) -> "LightSocket":
        _, socket = await asyncio.get_running_loop().create_connection(lambda: cls(port, token), HOST, port)
        socket._frames.send_request(socket._frames.connect())
        await socket._answer(None)
        return socket

    async def ask(self, frame: dict[str, Any]) -> None:
        """Sends a watch or a sync, and waits for the end of its snapshot or for its answer."""
        self.send(frame)
        await self._answer(frame["id"])

    def send(self, frame: dict[str, Any]) -> None:
        if not self.is_closed:
            self._frames.send_text(msgspec.json.encode(frame))
            self._flush()

    def only_count(self) -> None:
        self._is_parsing = False

    def abort(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed = True
        for answered in self._awaited.values():
            answered.set_result(None)
        self._awaited.clear()

    def data_received(self, data: bytes) -> None:
        self.bytes_received += len(data)
        if self._is_parsing:
            self._frames.receive_data(data)
            for event in self._frames.events_received():
                if isinstance(event, Frame) and event.opcode is Opcode.TEXT:
                    self._take(msgspec.json.decode(event.data))
            self._flush()

    def _take(self, frame: dict[str, Any]) -> None:
        if frame["type"] == "error":
            self.errors.append(frame["message"])
        if frame["type"] == "change":
            if on_change := self.on_change.get(frame["id"]):
                on_change(frame)
        elif frame.get("complete", True) and (answered := self._awaited.pop(frame.get("id"), None)):
            answered.set_result(None)

    async def _answer(self, frame_id: str | None) -> None:
        if not self.is_closed:
            answered = self._awaited[frame_id] = asyncio.get_running_loop().create_future()
            self._flush()
            await answered

    def _flush(self) -> None:
        if data := b"".join(self._frames.data_to_send()):
            self._transport.write(data)
