"""What a feature sees of a WebSocket, and what it provides for one."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol


class Close(IntEnum):
    """The codes with which core closes a socket."""

    # After these, connect again.
    SILENT = 1011
    STOPPING = 1012
    TRY_AGAIN = 1013
    # After these, the same would happen again.
    OVER_A_LIMIT = 1008
    LOGGED_OUT = 4401
    NOT_PERMITTED = 4403


@dataclass(frozen=True)
class SocketLimits:
    """What the web layer holds one socket to."""

    max_message_bytes: int
    # How far the reader may fall behind.
    max_unsent_bytes: int
    # None for no limit.
    frames_per_second: int | None = None
    frames_in_a_burst: int = 0
    # When the server stops, it stays open until the calls under way have ended.
    answers_calls: bool = False


class Socket(Protocol):
    """An open WebSocket."""

    @property
    def is_backed_up(self) -> bool:
        """Whether the reader is far enough behind that a sender should wait for `drain`."""

    def send(self, text: bytes) -> None:
        """Queues a message. It never waits: a reader that is too far behind is closed with TRY_AGAIN."""

    def gathering(self) -> AbstractContextManager[object]:
        """The messages that are sent within it are written together. Nothing may be awaited there."""

    def gather_this_turn(self) -> None:
        """The messages that are sent from now until the event loop's next turn are written together."""

    async def drain(self) -> None:
        """Waits until the reader has nearly caught up, or is gone."""

    def close(self, code: Close, reason: str) -> None:
        """Closes it, and tells the other side why."""


class SocketSession(Protocol):
    """A feature's side of one socket. The web layer calls it."""

    limits: SocketLimits

    def opened(self, socket: Socket) -> None:
        """Called once the handshake is done."""

    def received(self, message: bytes) -> None:
        """Called for each whole message."""

    def closed(self) -> None:
        """Called once, also if the socket never opened."""
