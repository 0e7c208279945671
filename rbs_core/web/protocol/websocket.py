"""An open WebSocket.

It stands directly on the transport, and not behind ASGI. So it can tell how far its reader is behind, count control
frames against the limit, and do without a task or a queue for each socket.
"""

import asyncio
import logging
import resource
import time
from functools import lru_cache
from typing import Self, cast

from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side, State

from rbs_core.gateway.sockets import Close, SocketSession
from rbs_core.model.errors import Overloaded
from rbs_core.web.protocol.limits import WebSocketLimits

logger = logging.getLogger(__name__)

# A flood of tiny frames is noticed after one slice, and the rest is never parsed.
_SLICE_BYTES = 4096
_GATHERED_BYTES = 64 << 10
_MESSAGE_PARTS = (Opcode.TEXT, Opcode.BINARY, Opcode.CONT)


class OpenSockets:
    """The WebSockets of one process, and the limits that they share."""

    def __init__(self, limits: WebSocketLimits) -> None:
        self.limits = limits
        self.all: set[WebSocket] = set()
        # Closed ones whose peers have not hung up, oldest first.
        self.lingering: dict[WebSocket, asyncio.Transport] = {}
        self.unsent_bytes = 0
        self.is_stopping = False

    def count_open(self) -> int:
        return len(self.all) - len(self.lingering)

    def make_room(self) -> None:
        """Makes room for one more socket by dropping closed ones, or refuses it."""
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # A tenth of the files that the process may open stays free for calls and databases.
        most = min(self.limits.max_sockets, files * 9 // 10) if files > 0 else self.limits.max_sockets
        while len(self.all) >= most and self.lingering:
            oldest = next(iter(self.lingering))
            self.lingering.pop(oldest).abort()
            self.all.discard(oldest)
        if len(self.all) >= most:
            raise Overloaded(f"this process holds its limit of {most} sockets")

    def close_all(self, *, also_services: bool) -> None:
        """Closes the sockets for a stop. Those of services stay open for calls under way, unless `also_services`."""
        self.is_stopping = True
        for socket in list(self.all):
            if also_services or not socket.limits.answers_calls:
                socket.close(Close.STOPPING, "the server is stopping")


class WebSocket(asyncio.Protocol):
    """Carries frames between a transport and a feature's SocketSession, within the session's limits."""

    def __init__(self, transport: asyncio.Transport, session: SocketSession, others: OpenSockets) -> None:
        self._transport = transport
        self._session = session
        self.limits = session.limits
        self._others = others
        self._frames = Protocol(Side.SERVER, state=State.OPEN, max_size=self.limits.max_message_bytes)
        self._message = bytearray()
        self._is_open = True
        # It then keeps its messages for one write.
        self._is_gathering = False
        # Frames that have yet to be written.
        self._outgoing = bytearray()
        self._drained: asyncio.Event | None = None
        self._unsent_bytes = 0
        self._heard_at = time.monotonic()
        self._allowance = float(self.limits.frames_in_a_burst)
        self._timer = asyncio.get_running_loop().call_later(others.limits.ping_after_seconds, self._check_silence)
        others.all.add(self)

    @property
    def is_backed_up(self) -> bool:
        return self._drained is not None

    def send(self, text: bytes) -> None:
        if not self._is_open:
            return
        if self._drained and self._unsent_bytes + len(self._outgoing) + len(text) > self.limits.max_unsent_bytes:
            self.close(Close.TRY_AGAIN, "the reader fell too far behind")
        elif self._drained and self._others.unsent_bytes > self._others.limits.max_unsent_bytes:
            self._transport.abort()
            self._end()
        elif self._frames.state is State.OPEN:
            self._outgoing += _text_header(len(text))
            self._outgoing += text
            if not self._is_gathering or len(self._outgoing) >= _GATHERED_BYTES:
                self.flush()

    def gathering(self) -> Self:
        return self

    def __enter__(self) -> None:
        self._is_gathering = True

    def __exit__(self, *_: object) -> None:
        self._is_gathering = False
        self.flush()

    def gather_this_turn(self) -> None:
        if not self._is_gathering:
            self._is_gathering = True
            asyncio.get_running_loop().call_soon(self.__exit__)

    async def drain(self) -> None:
        if self._drained and self._is_open:
            await self._drained.wait()

    def close(self, code: Close, reason: str) -> None:
        if self._is_open:
            self._frames.fail(code, reason)
            self.flush()

    def data_received(self, data: bytes) -> None:
        now, rate = time.monotonic(), self.limits.frames_per_second
        if rate:
            self._allowance = min(self._allowance + (now - self._heard_at) * rate, self.limits.frames_in_a_burst)
        self._heard_at = now
        step = _SLICE_BYTES if rate else len(data)
        for start in range(0, len(data), step):
            if not self._is_open:
                return
            self._frames.receive_data(data[start : start + step])
            for frame in self._frames.events_received():
                self._take(cast(Frame, frame))
            self.flush()

    def pause_writing(self) -> None:
        self._drained = self._drained or asyncio.Event()

    def resume_writing(self) -> None:
        if self._drained:
            self._drained.set()
        self._drained = None
        self._count_unsent(0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()
        self._timer.cancel()
        self.resume_writing()
        self._others.all.discard(self)
        self._others.lingering.pop(self, None)
        # Each is part of a cycle, and collecting those of a crowd would hold the event loop.
        self._frames.parser.close()
        del self._session

    def _take(self, frame: Frame) -> None:
        self._allowance -= 1
        if self.limits.frames_per_second and self._allowance < 0:
            self.close(Close.OVER_A_LIMIT, f"more than {self.limits.frames_per_second} frames a second")
        if frame.opcode not in _MESSAGE_PARTS or not self._is_open:
            return
        self._message += frame.data
        if frame.fin:
            message, self._message = bytes(self._message), bytearray()
            try:
                self._session.received(message)
            except Exception:
                logger.exception("A socket's frame could not be handled.")
                self.close(Close.SILENT, "the server failed")

    def flush(self) -> None:
        """Writes the messages, and then the control frames."""
        pieces: list[bytes | bytearray] = [*self._frames.data_to_send()]
        if self._outgoing:
            pieces.insert(0, self._outgoing)
            self._outgoing = bytearray()
        for data in pieces:
            if self._transport.is_closing():
                break
            if data:
                self._transport.write(data)
            else:
                # Closing outright, with the peer's frames unread, would reset the connection and lose the close code.
                self._transport.write_eof()
        if self._drained:
            self._count_unsent(self._transport.get_write_buffer_size())
        if self._frames.state is not State.OPEN:
            self._end()
        elif self._unsent_bytes > 2 * self.limits.max_unsent_bytes:
            self.close(Close.TRY_AGAIN, "the reader fell too far behind")

    def _count_unsent(self, unsent_bytes: int) -> None:
        self._others.unsent_bytes += unsent_bytes - self._unsent_bytes
        self._unsent_bytes = unsent_bytes

    def _check_silence(self) -> None:
        limits = self._others.limits
        silence = time.monotonic() - self._heard_at
        if silence >= limits.silence_seconds:
            self.close(Close.SILENT, f"no answer for {limits.silence_seconds} s")
            return
        is_quiet = silence >= limits.ping_after_seconds - 1
        wait = (limits.silence_seconds if is_quiet else limits.ping_after_seconds) - silence
        self._timer = asyncio.get_running_loop().call_later(wait + 0.01, self._check_silence)
        if is_quiet:
            self._frames.send_ping(b"")
            self.flush()

    def _end(self) -> None:
        if not self._is_open:
            return
        self._is_open = False
        self._others.lingering[self] = self._transport
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(self._others.limits.linger_seconds, self._transport.abort)
        if self._drained:
            self._drained.set()
        self._session.closed()


@lru_cache(maxsize=1024)
def _text_header(length: int) -> bytes:
    """What precedes a text message of this length. Making a whole frame for each would cost more than all else."""
    frame = Frame(Opcode.TEXT, bytes(length)).serialize(mask=False)
    return frame[: len(frame) - length]
