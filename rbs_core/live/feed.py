"""Reads the change log once for all the watches of this process."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Protocol

from rbs_core.concurrency.tasks import Alarm
from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.queries.fields import Document
from rbs_core.live import frames
from rbs_core.storage.interfaces import CHANGES, Signals, Store
from rbs_core.storage.rows import Change
from rbs_core.storage.topics import topic_of, topics_in
from rbs_core.storage.transaction import size_of
from rbs_core.storage.versions import Logged, in_full

_PAUSE_SECONDS = 0.002
_RECORDS_IN_A_READ = 100
# A pass takes changes until it has this many, or as many bytes. Only within one can a version be skipped.
_CHANGES_IN_A_PASS = 10_000
_BYTES_IN_A_PASS = 8 << 20
# No project's id starts with it.
_ACROSS = "{"
_REWIND_FIELD = b'"rewind":true,'


def key_across(project_id: str, names: Sequence[str]) -> str:
    """The key for the collections whose paths are like this one, whatever the names of the documents in them."""
    return "/".join((_ACROSS + project_id, *names[::2]))


class Update:
    """One version of a document, or None for a deleted one. It is parsed and encoded once, however many watch it."""

    def __init__(self, key: str, document: Document | None, version: str, *, is_rewind: bool = False) -> None:
        self.key = key
        self.document = document
        self.version = version
        self._fields = _REWIND_FIELD if is_rewind else b""

    @cached_property
    def set_suffix(self) -> bytes:
        assert self.document is not None
        return self._fields + frames.set_suffix(self.document.row)

    @cached_property
    def removed_suffix(self) -> bytes:
        return self._fields + frames.removed_suffix(self.key)


class Watcher(Protocol):
    """What the feed tells of changes."""

    def on_update(self, update: Update) -> None:
        """A document that it watches has changed."""

    def on_gap(self) -> None:
        """Changes may have been missed."""


class ChangeFeed:
    """Follows the change log, and hands each change to those who watch its document or its collection.

    Once handing out some changes has taken `skip_after_seconds`, it skips those that a later one among them replaces.
    """

    def __init__(
        self, store: Store, signals: Signals, poll_seconds: float = 0.4, skip_after_seconds: float = 0.2
    ) -> None:
        self._skip_after_seconds = skip_after_seconds
        self._poll_seconds = poll_seconds
        self._store = store
        self._alarm = Alarm()
        # By the key of a document or a collection, or a `key_across`.
        self._watchers: dict[str, set[Watcher]] = {}
        self._keys_across: set[str] = set()
        # Those of a key's watchers whose rules look it up. They get every version, as each may end a right.
        self._looking_up: dict[str, set[Watcher]] = {}
        # How many watched keys have each topic.
        self._topics: Counter[int] = Counter()
        # None while nobody watches.
        self._position: int | None = None
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        signals.listen(CHANGES, self._on_changes)

    async def add(self, watcher: Watcher, keys: Iterable[str], lookup_keys: Sequence[str] = ()) -> None:
        """Starts watching some keys. Once it returns, the watcher gets every change that a read would miss."""
        for key in lookup_keys:
            self._looking_up.setdefault(key, set()).add(watcher)
        for key in (*keys, *lookup_keys):
            if key not in self._watchers:
                self._topics[topic_of(key)] += 1
            if key.startswith(_ACROSS):
                self._keys_across.add(key)
            self._watchers.setdefault(key, set()).add(watcher)
        if self._position is None:
            position = await self._store.settle()
            if self._position is None:
                self._position = position

    def remove(self, watcher: Watcher, keys: Iterable[str]) -> None:
        """Stops watching some keys."""
        for key in keys:
            if watcher in self._watchers.get(key, ()):
                self._watchers[key].remove(watcher)
                self._looking_up.get(key, set()).discard(watcher)
                if not self._watchers[key]:
                    self._forget(key)

    async def catch_up(self) -> None:
        """Waits until the watchers have been given all that is committed by now."""
        position = await self._store.settle()
        if self._position is not None and self._position < position:
            reached = asyncio.get_running_loop().create_future()
            self._waiting.append((position, reached))
            self._alarm.wake()
            await reached

    async def follow(self) -> bool:
        """Hands out the new changes, and then waits until there may be more. It is run as a periodic task."""
        if not self._watchers:
            self._position = None
            self._wake_waiting(math.inf)
        if self._position is not None:
            await self._read_all()
        await asyncio.sleep(_PAUSE_SECONDS)
        await self._alarm.sleep(self._poll_seconds)
        return True

    def _forget(self, key: str) -> None:
        topic = topic_of(key)
        del self._watchers[key]
        self._looking_up.pop(key, None)
        self._keys_across.discard(key)
        self._topics[topic] -= 1
        if not self._topics[topic]:
            del self._topics[topic]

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
                for watcher in {watcher for watchers in self._watchers.values() for watcher in watchers}:
                    watcher.on_gap()
                self._position = last
                break
            await self._dispatch(changes)
            self._position = position
        self._wake_waiting(self._position)

    def _wake_waiting(self, read_up_to: float) -> None:
        for position, reached in self._waiting:
            if position <= read_up_to and not reached.done():
                reached.set_result(None)
        self._waiting = [waiting for waiting in self._waiting if not waiting[1].done()]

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
                watched = [change for change in record.changes() if self._watched_keys(change)]
                entries += (Logged(position, change) for change in watched)
                size += max(len(record.encoded), sum(map(size_of, watched)))
                if size >= _BYTES_IN_A_PASS:
                    break
        changes = [change for change in await in_full(self._store, entries) if change]
        return (changes, position) if len(changes) == len(entries) else ([], start)

    async def _dispatch(self, changes: list[Change]) -> None:
        time_slice, skip_at = TimeSlice(), time.monotonic() + self._skip_after_seconds
        latest = {change.key: change for change in changes}
        for change in changes:
            if change is latest[change.key] or time.monotonic() < skip_at:
                watchers = {watcher for key in self._watched_keys(change) for watcher in self._watchers[key]}
            else:
                watchers = set(self._looking_up.get(change.key, ()))
            update = _update_of(change)
            for watcher in watchers:
                watcher.on_update(update)
                await time_slice.yield_if_over()

    def _watched_keys(self, change: Change) -> list[str]:
        keys = [change.key, change.key.rpartition("/")[0]]
        if self._keys_across:
            project_id, *names = change.key.split("/")
            keys.append(key_across(project_id, names))
        return [key for key in keys if key in self._watchers]


def _update_of(change: Change) -> Update:
    document = Document(change.new) if change.new else None
    return Update(change.key, document, change.version, is_rewind=change.cause == "rewind")
