"""The bounds that keep one process responsive, whatever its clients send or fail to read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rbs_core.model.errors import TooLarge

# The HTTP parser takes no longer URL.
MAX_URL_BYTES = 65_535
# The request's head is its first line and its headers.
MAX_HEAD_BYTES = 128 << 10
# A header of four bytes takes over a hundred in memory.
MAX_HEADERS = 256
MAX_PIPELINED = 64

HEAD_TOO_LARGE = f"the headers are larger than {MAX_HEAD_BYTES} bytes"
TOO_MANY_HEADERS = f"there are more than {MAX_HEADERS} headers"


@dataclass(frozen=True)
class HttpLimits:
    """What a process takes on at once, over all its HTTP connections, and how slow a client may be."""

    max_connections: int = 10_000
    max_calls_under_way: int = 5000
    # A turn of the event loop that begins more would keep every caller waiting for over a quarter of a second.
    max_calls_in_a_turn: int = 2000
    # Turns stay short in a flood, as a round trip to a database takes many of them.
    admitted_in_a_flood: int = 16
    resumed_in_a_flood: int = 150
    # Once a refused peer has waited so long to be read again, refusals get more of each turn.
    overdue_after_seconds: float = 0.3
    resumed_when_overdue: int = 600
    # Of connections, of requests that are arriving or under way, and of replies that wait for their readers.
    max_held_bytes: int = 80 << 20
    # A peer that has held bytes for longer than this gives way to newer ones.
    evictable_after_seconds: float = 2.0
    # A request has so long to arrive, or a reply to be read, and then longer while it keeps to the rate below.
    grace_seconds: float = 10.0
    min_bytes_per_second: int = 16 << 10
    # The same for a body that a route streams, such as a file. It holds little memory, and is costly to begin again.
    streamed_grace_seconds: float = 15.0
    min_streamed_bytes_per_second: int = 512

    @cached_property
    def for_streams(self) -> "HttpLimits":
        """These limits, with the pace of a streamed body in place of the usual one."""
        seconds, rate = self.streamed_grace_seconds, self.min_streamed_bytes_per_second
        return replace(self, grace_seconds=seconds, min_bytes_per_second=rate)


@dataclass(frozen=True)
class WebSocketLimits:
    """How many WebSockets a process holds, and how long it keeps one that does not answer."""

    max_sockets: int = 50_000
    ping_after_seconds: float = 15
    silence_seconds: float = 30
    # So long a closed socket's peer has to read what is left, and the close code.
    linger_seconds: float = 20
    # For all the sockets of a process together.
    max_unsent_bytes: int = 256 << 20


def check_head(url: bytes, headers: Sequence[tuple[bytes, bytes]]) -> None:
    """Refuses a request whose URL or headers are too large."""
    if len(url) > MAX_URL_BYTES:
        raise TooLarge(f"the URL is longer than {MAX_URL_BYTES} bytes; send a large get as a POST")
    if len(headers) > MAX_HEADERS:
        raise TooLarge(TOO_MANY_HEADERS)
    if sum(len(name) + len(value) for name, value in headers) > MAX_HEAD_BYTES:
        raise TooLarge(HEAD_TOO_LARGE)
