"""Hands the changes of one document or collection to all who watch it, at a pace of their own.

It works in rounds. Each gives every watcher the changes that came since the round before began. So the larger the
audience, the more changes share one write to a socket, and the more versions can be skipped.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from rbs_core.concurrency.fair_queue import FairQueue, Job
from rbs_core.live.shared_reads import SharedReads
from rbs_core.live.updates import Update, Watcher

logger = logging.getLogger(__name__)

_STEP_SECONDS = 0.001
# The loop's timers are no finer.
_SHORTEST_REST_SECONDS = 0.002


@dataclass(frozen=True)
class AudienceLimits:
    """When an audience skips versions, and when it gives watchers up."""

    # It sends only each document's last version if a round would hand out more updates, or the last took longer.
    updates_in_a_round: int = 2000
    slow_round_seconds: float = 0.1
    # It rests for as long as a round took, which leaves the core to others, but not past this from the round's start.
    rest_until_seconds: float = 0.25
    # When two rounds in a row pass this, those whom the second has not reached are given up.
    max_round_seconds: float = 0.5
    # Of the changes that wait for the next round, once versions have been skipped.
    max_pending_bytes: int = 64 << 20
    clock: Callable[[], float] = time.monotonic


class Audience:
    """The watchers of one key of the feed."""

    def __init__(self, key: str, queue: FairQueue, limits: AudienceLimits) -> None:
        # Each with the keys that its rules look up.
        self.watchers: dict[Watcher, Sequence[str]] = {}
        self.reads = SharedReads()
        self._key = key
        self._queue = queue
        self._limits = limits
        # The changes of its own documents and of looked-up ones, each with its number in the order in which they came.
        self._updates: list[tuple[int, Update]] = []
        self._lookups: dict[str, list[tuple[int, Update]]] = {}
        self._count = self._pending_bytes = 0
        self._waiting: list[asyncio.Future[None]] = []
        self._is_busy = False
        self._last_round_seconds = 0.0

    def add(self, update: Update, *, is_own: bool, is_looked_up: bool) -> None:
        """Queues a change to one of its documents, to one that some watchers' rules look up, or to one that is both."""
        self._count += 1
        if is_own:
            self._updates.append((self._count, update))
        if is_looked_up:
            self._lookups.setdefault(update.key, []).append((self._count, update))
        self._pending_bytes += update.size
        if self._pending_bytes > self._limits.max_pending_bytes:
            self._make_room()
        self._start()

    def wake_when_sent(self, sent: asyncio.Future[None]) -> None:
        """Resolves a future once the watchers have been given all that is queued by now."""
        self._waiting.append(sent)
        self._start()

    def _make_room(self) -> None:
        self._updates = _last_versions(self._updates)
        pending = chain(self._updates, *self._lookups.values())
        self._pending_bytes = sum(update.size for _, update in pending)
        # With less room than this, it would be sorting them out again for every change.
        if self._pending_bytes > self._limits.max_pending_bytes // 2:
            self._updates, self._lookups, self._pending_bytes = [], {}, 0
            for watcher in list(self.watchers):
                watcher.on_gap()

    def _start(self) -> None:
        if not self._is_busy and (self._updates or self._lookups or self._waiting):
            self._is_busy = True
            self._queue.add(self._round())

    def _round(self) -> Job:
        limits, began_at = self._limits, self._limits.clock()
        waiting, self._waiting = self._waiting, []
        if self._updates or self._lookups:
            yield from self._hand_out(began_at)
            self._last_round_seconds = limits.clock() - began_at
        if waiting:
            self._queue.wake(self._key, waiting)
        seconds = limits.clock() - began_at
        rest = min(seconds, limits.rest_until_seconds - seconds)
        if rest < _SHORTEST_REST_SECONDS:
            self._end_rest()
        else:
            asyncio.get_running_loop().call_later(rest, self._end_rest)

    def _end_rest(self) -> None:
        self._is_busy = False
        self._start()

    def _hand_out(self, began_at: float) -> Job:
        limits, numbered, lookups = self._limits, self._updates, self._lookups
        self._updates, self._lookups, self._pending_bytes = [], {}, 0
        self.reads.clear()
        is_slow = self._last_round_seconds >= limits.slow_round_seconds
        if is_slow or len(numbered) * len(self.watchers) > limits.updates_in_a_round:
            numbered = _last_versions(numbered)
        common = [update for _, update in numbered]
        # One slow round may be a burst of writes, or a pause of the whole process.
        is_behind = self._last_round_seconds > limits.max_round_seconds
        for place, watcher in enumerate(list(self.watchers)):
            # No version of a lookup is skipped, as each may end a right.
            looked_up = lookups and [each for key in self.watchers.get(watcher, ()) for each in lookups.get(key, ())]
            updates = deque(_in_order([*numbered, *looked_up]) if looked_up else common)
            is_late = is_behind and place and limits.clock() - began_at > limits.max_round_seconds
            if is_late and updates and watcher in self.watchers:
                watcher.on_gap()
                yield
                continue
            while updates and watcher in self.watchers:
                _give_some(watcher, updates)
                yield


def _give_some(watcher: Watcher, updates: deque[Update]) -> None:
    """Takes them out of `updates`, for as long as one step may last."""
    ends_at = time.monotonic() + _STEP_SECONDS
    try:
        with watcher.gathering():
            while updates:
                watcher.on_update(updates.popleft())
                if time.monotonic() > ends_at:
                    return
    except Exception:
        logger.exception("A watch failed.")
        updates.clear()
        watcher.on_gap()


def _last_versions(numbered: list[tuple[int, Update]]) -> list[tuple[int, Update]]:
    last = {update.key: number for number, update in numbered}
    return [(number, update) for number, update in numbered if last[update.key] == number]


def _in_order(numbered: list[tuple[int, Update]]) -> Iterator[Update]:
    """A change that is listed twice comes once."""
    by_number = dict(numbered)
    return (by_number[number] for number in sorted(by_number))
