"""What one process takes on at once, over all its HTTP connections. Past that it refuses at once, and cheaply."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Collection
from typing import Protocol

from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.protocol.limits import HttpLimits

logger = logging.getLogger(__name__)

# So much is not counted, so that small calls go on while large ones have used up the rest.
FREE_BYTES = 16 << 10
# What a request that waits for its turn takes in memory, besides its own bytes.
QUEUED_BYTES = 2 << 10
# What an open connection takes in memory.
CONNECTION_BYTES = 6 << 10

_WARNING_SECONDS = 5.0


class Peer(Protocol):
    """A connection, as far as Capacity knows it."""

    @property
    def is_being_served(self) -> bool: ...

    def evict(self) -> None: ...

    def close_when_answered(self) -> None: ...


class Capacity:
    """Counts connections, calls and the bytes held for them, and decides which to refuse or to cut.

    on_refusal: is called for each request that is refused.
    never_shed: the URLs that are served however many calls are under way.
    """

    def __init__(self, limits: HttpLimits, on_refusal: Callable[[], None], never_shed: Collection[bytes] = ()) -> None:
        self.limits = limits
        self.never_shed = never_shed
        # Their calls have begun, yet only wait for the client to send or to read.
        self.waiting_for_client: set[Peer] = set()
        self._on_refusal = on_refusal
        # Those that were refused too.
        self._calls_in_this_turn = 0
        self._most_in_a_turn = limits.max_calls_in_a_turn
        # Both oldest first.
        self.peers: dict[Peer, None] = {}
        self._holdings: dict[Peer, tuple[float, int]] = {}
        self._held_bytes = 0
        self._warn_at = 0.0
        self._deferred: deque[tuple[float, Callable[[], None]]] = deque()

    @property
    def is_far_over_limit(self) -> bool:
        """A reply that finds no room is kept all the same, as its work is done, but only up to here."""
        return self._held_bytes > 2 * self.limits.max_held_bytes

    @property
    def _is_full(self) -> bool:
        return self._held_bytes + len(self.peers) * CONNECTION_BYTES > self.limits.max_held_bytes

    @property
    def _is_flooded(self) -> bool:
        return len(self._deferred) > self.limits.max_calls_in_a_turn

    def join(self, peer: Peer) -> None:
        """Counts a new connection. If that is one too many, the oldest that is not being served is cut.

        If the memory is full, the one that has held bytes for longest is.
        """
        self.peers[peer] = None
        if len(self.peers) > self.limits.max_connections:
            self.evict(next(each for each in self.peers if not each.is_being_served))
        elif self._is_full and (slowest := self._slowest_besides(peer)):
            self.evict(slowest)

    def leave(self, peer: Peer) -> None:
        """Forgets a connection, and what was held for it."""
        self.peers.pop(peer, None)
        self.waiting_for_client.discard(peer)
        self.hold(peer, 0)

    def admit_call(self, calls_begun: int) -> bool:
        """Whether one more call may begin, when `calls_begun` have begun and not ended."""
        if not self._calls_in_this_turn:
            self._most_in_a_turn = (
                self.limits.admitted_in_a_flood if self._is_flooded else self.limits.max_calls_in_a_turn
            )
            asyncio.get_running_loop().call_soon(self._end_turn)
        self._calls_in_this_turn += 1
        if (
            calls_begun - len(self.waiting_for_client) >= self.limits.max_calls_under_way
            or self._calls_in_this_turn > self._most_in_a_turn
        ):
            self._note_refusal()
            return False
        return True

    def defer_reading(self, resume: Callable[[], None]) -> None:
        """Reads a refused peer again in a later turn, so that those who retry at once do not starve admitted calls."""
        if not self._deferred:
            asyncio.get_running_loop().call_soon(self._resume_some)
        self._deferred.append((time.monotonic(), resume))

    def hold(self, peer: Peer, size: int) -> bool:
        """Notes how many bytes are held for the peer now. False if there is no room for them."""
        if size <= FREE_BYTES:
            self._held_bytes -= self._holdings.pop(peer, (0, 0))[1]
            return True
        since, before = self._holdings.get(peer) or (time.monotonic(), 0)
        self._holdings[peer] = (since, size)
        self._held_bytes += size - before
        while self._is_full:
            slowest = self._slowest_besides(peer)
            if slowest is None or self._holdings[slowest][0] > time.monotonic() - self.limits.evictable_after_seconds:
                self._note_refusal()
                return False
            self.evict(slowest)
        return True

    def hold_until_done(self, call: asyncio.Task[None], size: int) -> None:
        """Keeps counting the bytes of a call whose connection has gone."""

        def release(_: asyncio.Task[None]) -> None:
            self._held_bytes -= size

        self._held_bytes += size
        call.add_done_callback(release)

    def evict(self, peer: Peer) -> None:
        self.leave(peer)
        peer.evict()

    def _slowest_besides(self, peer: Peer) -> Peer | None:
        return next((each for each in self._holdings if each is not peer and not each.is_being_served), None)

    def _end_turn(self) -> None:
        self._calls_in_this_turn = 0

    def _resume_some(self) -> None:
        count = len(self._deferred)
        if self._is_flooded:
            is_overdue = time.monotonic() - self._deferred[0][0] > self.limits.overdue_after_seconds
            count = min(count, self.limits.resumed_when_overdue if is_overdue else self.limits.resumed_in_a_flood)
        for _ in range(count):
            _, resume = self._deferred.popleft()
            resume()
        if self._deferred:
            asyncio.get_running_loop().call_soon(self._resume_some)

    def _note_refusal(self) -> None:
        self._on_refusal()
        if time.monotonic() > self._warn_at:
            self._warn_at = time.monotonic() + _WARNING_SECONDS
            logger.warning(
                "The server is overloaded. It refuses some calls unread, and those have no line in this log."
            )


def size_of(exchange: Exchange) -> int:
    """The bytes that a request holds in memory."""
    headers = sum(len(name) + len(value) for name, value in exchange.raw_headers)
    return QUEUED_BYTES + len(exchange.raw_path) + len(exchange.query) + headers + len(exchange.body)
