"""Reads the change log once for all the watches of this process."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rbs_core.concurrency.fair_queue import FairQueue
from rbs_core.concurrency.tasks import Alarm
from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.queries.fields import Document
from rbs_core.live.audience import Audience, AudienceLimits
from rbs_core.live.shared_reads import SharedReads
from rbs_core.live.updates import Update, Watcher
from rbs_core.storage.interfaces import CHANGES, Signals, Store
from rbs_core.storage.rows import Change
from rbs_core.storage.topics import topic_of, topics_in
from rbs_core.storage.transaction import size_of
from rbs_core.storage.versions import Logged, in_full

T = TypeVar("T")

_PAUSE_SECONDS = 0.002
_RECORDS_IN_A_READ = 100
# A pass takes changes until it has this many, or as many bytes.
_CHANGES_IN_A_PASS = 10_000
_BYTES_IN_A_PASS = 8 << 20
# No project's id starts with it.
_ACROSS = "{"


def key_across(project_id: str, names: Sequence[str]) -> str:
    """The key for the collections whose paths are like this one, whatever the names of the documents in them."""
    return "/".join((_ACROSS + project_id, *names[::2]))


class ChangeFeed:
    """Follows the change log, and queues each change for the audiences that it concerns. It never waits for one."""

    def __init__(self, store: Store, signals: Signals, limits: AudienceLimits, poll_seconds: float = 0.4) -> None:
        self._limits = limits
        self._poll_seconds = poll_seconds
        self._store = store
        self._alarm = Alarm()
        self._queue = FairQueue()
        # By the key of a document or a collection, or a `key_across`.
        self._audiences: dict[str, Audience] = {}
        self._keys_across: set[str] = set()
        # For each looked-up key, how many watchers of each audience look it up.
        self._looking_up: dict[str, Counter[Audience]] = {}
        # How many audiences and watchers' lookups have each topic.
        self._topics: Counter[int] = Counter()
        # None while nobody watches.
        self._position: int | None = None
        # Each waits until the feed has reached a position, and then for the audience of a key.
        self._waiting: list[tuple[int, str, asyncio.Future[None]]] = []
        signals.listen(CHANGES, self._on_changes)

    async def add(self, watcher: Watcher, key: str, lookup_keys: Sequence[str] = ()) -> None:
        """Starts watching a key, or replaces a watcher's lookups.

        Once it returns, the watcher gets every change that a read would miss.
        """
        if key not in self._audiences:
            self._audiences[key] = Audience(key, self._queue, self._limits)
            self._topics[topic_of(key)] += 1
            if key.startswith(_ACROSS):
                self._keys_across.add(key)
        audience = self._audiences[key]
        self._forget_lookups(audience, audience.watchers.get(watcher, ()))
        audience.watchers[watcher] = lookup_keys
        for lookup_key in lookup_keys:
            self._looking_up.setdefault(lookup_key, Counter())[audience] += 1
            self._topics[topic_of(lookup_key)] += 1
        if self._position is None:
            position = await self._store.settle()
            if self._position is None:
                self._position = position

    def remove(self, watcher: Watcher, key: str) -> None:
        """Stops watching a key, and the watcher's lookups."""
        audience = self._audiences.get(key)
        if audience is None:
            return
        self._forget_lookups(audience, audience.watchers.pop(watcher, ()))
        if not audience.watchers:
            del self._audiences[key]
            self._keys_across.discard(key)
            _count_down(self._topics, topic_of(key))

    def reads_of(self, key: str) -> SharedReads:
        """The reads that the watchers of a key share. It must have some."""
        return self._audiences[key].reads

    async def turn(self, key: str) -> None:
        """Paces the watchers of a key when they all have something to do at once."""
        await self._queue.turn(key)

    async def catch_up(self, *keys: str) -> None:
        """Waits until the watchers of some keys have been given all that is committed by now."""
        position, loop = await self._store.settle(), asyncio.get_running_loop()
        waiting = [(position, key, loop.create_future()) for key in set(keys)]
        if self._position is not None and self._position < position:
            self._waiting += waiting
            self._alarm.wake()
        else:
            self._pass_to_audiences(waiting)
        for _, _, sent in waiting:
            await sent

    async def follow(self) -> bool:
        """Queues the new changes, and then waits until there may be more. It is run as a periodic task."""
        if not self._audiences:
            self._position = None
            self._release_waiting(math.inf)
        if self._position is not None:
            await self._read_all()
        await asyncio.sleep(_PAUSE_SECONDS)
        await self._alarm.sleep(self._poll_seconds)
        return True

    def _forget_lookups(self, audience: Audience, keys: Iterable[str]) -> None:
        for key in keys:
            _count_down(self._topics, topic_of(key))
            _count_down(self._looking_up[key], audience)
            if not self._looking_up[key]:
                del self._looking_up[key]

    def _on_changes(self, message: bytes) -> None:
        """Wakes the feed for a watched topic. Others wait for the next poll, as reading the log slows the writers."""
        # A topic names one collection, so it cannot tell whether a watch across collections is concerned.
        if self._keys_across or (self._topics and not self._topics.keys().isdisjoint(topics_in(message))):
            self._alarm.wake()

    async def _read_all(self) -> None:
        assert self._position is not None
        last = await self._store.settle()
        while self._position < last:
            changes, position = await self._watched_changes(self._position, last)
            if position == self._position:
                for watcher in [watcher for audience in self._audiences.values() for watcher in audience.watchers]:
                    watcher.on_gap()
                self._position = last
                break
            await self._dispatch(changes)
            self._position = position
        self._release_waiting(self._position)

    def _release_waiting(self, read_up_to: float) -> None:
        self._pass_to_audiences([each for each in self._waiting if each[0] <= read_up_to])
        self._waiting = [each for each in self._waiting if each[0] > read_up_to]

    def _pass_to_audiences(self, waiting: list[tuple[int, str, asyncio.Future[None]]]) -> None:
        for _, key, sent in waiting:
            if key in self._audiences:
                self._audiences[key].wake_when_sent(sent)
            else:
                self._queue.wake(key, [sent])

    async def _watched_changes(self, position: int, last: int) -> tuple[list[Change], int]:
        """The changes for one pass, and the position that they reach. It stops at a gap in the log."""
        entries: list[Logged] = []
        start, size, time_slice = position, 0, TimeSlice()
        while position < last and len(entries) < _CHANGES_IN_A_PASS and size < _BYTES_IN_A_PASS:
            records = await self._store.changes(position, _RECORDS_IN_A_READ)
            if not records or records[0].position != position + 1:
                break
            for record in records:
                await time_slice.yield_if_over()
                position = record.position
                watched = [change for change in record.changes() if self._is_watched(change)]
                entries += (Logged(position, change) for change in watched)
                size += max(len(record.encoded), sum(map(size_of, watched)))
                if size >= _BYTES_IN_A_PASS:
                    break
        changes = [change for change in await in_full(self._store, entries) if change]
        return (changes, position) if len(changes) == len(entries) else ([], start)

    async def _dispatch(self, changes: list[Change]) -> None:
        time_slice = TimeSlice()
        for change in changes:
            update, own = _update_of(change), self._audiences_of(change)
            looking_up = self._looking_up.get(change.key, ())
            for audience in {*own, *looking_up}:
                audience.add(update, is_own=audience in own, is_looked_up=audience in looking_up)
            await time_slice.yield_if_over()

    def _is_watched(self, change: Change) -> bool:
        return change.key in self._looking_up or bool(self._audiences_of(change))

    def _audiences_of(self, change: Change) -> list[Audience]:
        keys = [change.key, change.key.rpartition("/")[0]]
        if self._keys_across:
            project_id, *names = change.key.split("/")
            keys.append(key_across(project_id, names))
        return [self._audiences[key] for key in keys if key in self._audiences]


def _count_down(counts: Counter[T], item: T) -> None:
    counts[item] -= 1
    if not counts[item]:
        del counts[item]


def _update_of(change: Change) -> Update:
    document = Document(change.new) if change.new else None
    return Update(change.key, document, change.version, is_rewind=change.cause == "rewind")
