"""Reads the change log for every subscriber, on the leader.

A cursor moves in the transaction that stores its deliveries, so no change is skipped or queued twice, even if two
processes do this at once.
"""

import asyncio
import logging
import time
from collections import defaultdict
from dataclasses import dataclass

import msgspec
from msgspec import Raw

from rbs_core.concurrency.tasks import Alarm
from rbs_core.documents.changes import describe_change
from rbs_core.documents.stored_files import file_of
from rbs_core.gateway.core import Core
from rbs_core.model.action import CORE
from rbs_core.model.errors import Unavailable
from rbs_core.model.path import Path
from rbs_core.services.events.compact_payloads import compact_payload, note_queued
from rbs_core.services.events.deliveries import ORDERING_KEYS
from rbs_core.services.events.queues import EventQueues
from rbs_core.storage.interfaces import CHANGES
from rbs_core.storage.rows import Change, Record, path_in
from rbs_core.storage.transaction import MAX_RECORD_BYTES, ROWS_IN_A_STEP, Transaction, size_of
from rbs_core.storage.versions import Logged, in_full
from rbs_core.subscriptions.cursors import CURSORS, SUBSCRIPTIONS_CHANGED, Cursor, all_cursors, save_cursor

logger = logging.getLogger(__name__)

DOCUMENT_CHANGED = f"{CORE}.event.DOCUMENT_CHANGED"

_POLL_SECONDS = 0.5
_RECORDS_IN_A_READ = 100


@dataclass(frozen=True)
class FollowerLimits:
    """The follower's intervals."""

    # How often the cursors are read again, and one that has passed only others' changes is stored.
    refresh_seconds: float = 5.0
    # Under load, changes gather for so long, and then go in one transaction.
    pause_seconds: float = 0.01


@dataclass
class _Reader:
    stored: Cursor
    # Ahead of the stored one by changes that it does not want.
    cursor: Cursor


@dataclass(slots=True)
class _Entry:
    logged: Logged
    path: Path


class Follower:
    """Queues a DOCUMENT_CHANGED event for each change that a subscriber's cursor wants."""

    def __init__(self, core: Core) -> None:
        self._node = core.node
        self._store = core.store
        self._events = core.get(EventQueues)
        self._limits = core.limits(FollowerLimits)
        self._alarm = Alarm()
        # Changes may be waiting from before the start.
        self._alarm.wake()
        self._is_idle = True
        self._readers: list[_Reader] = []
        self._refresh_at = 0.0
        core.signals.listen(CHANGES, self._on_changes)
        core.signals.listen(SUBSCRIPTIONS_CHANGED, self._on_cursors)

    async def follow(self) -> bool:
        """Waits for a change if it is idle, and reads on in the log. It sets its own pace, so it returns true."""
        if self._is_idle:
            await asyncio.sleep(self._limits.pause_seconds)
            await self._alarm.sleep(_POLL_SECONDS)
        # After a failure, the periodic task has paused already.
        self._is_idle = False
        if await self._node.is_leader():
            self._is_idle = not await self._advance_all()
        else:
            self._readers, self._refresh_at, self._is_idle = [], 0, True
        return True

    def _on_changes(self, message: bytes) -> None:
        if self._readers:
            self._alarm.wake()

    def _on_cursors(self, message: bytes) -> None:
        self._refresh_at = 0
        self._alarm.wake()

    async def _advance_all(self) -> bool:
        """Returns whether any is still behind."""
        if time.monotonic() >= self._refresh_at:
            await self._refresh()
        last = await self._store.settle() if self._readers else 0
        by_position: dict[int, list[_Reader]] = defaultdict(list)
        for reader in self._readers:
            if reader.cursor.position < last:
                by_position[reader.cursor.position].append(reader)
        for position, readers in by_position.items():
            records = await self._store.changes(position, _RECORDS_IN_A_READ)
            if position and not records:
                # Only a cursor at the very start can have trimmed records ahead of it.
                raise Unavailable("the change log is not yet readable")
            entries, reached = _entries(records, last)
            await asyncio.gather(*(self._advance(reader, entries, reached) for reader in readers))
        return any(reader.cursor.position < last for reader in self._readers)

    async def _refresh(self) -> None:
        self._refresh_at = time.monotonic() + self._limits.refresh_seconds
        readers, self._readers = self._readers, []
        try:
            moved = [reader for reader in readers if reader.cursor != reader.stored]
            await asyncio.gather(*(self._commit(reader.stored, reader.cursor, []) for reader in moved))
            self._readers = [_Reader(cursor, cursor) for cursor in await all_cursors(self._store)]
        except BaseException:
            self._refresh_at = 0
            raise

    async def _advance(self, reader: _Reader, entries: list[_Entry], reached: int) -> None:
        cursor, prefix = reader.cursor, reader.cursor.project_id + "/"
        wanted = [
            entry.logged
            for entry in entries
            if entry.logged.change.key.startswith(prefix) and cursor.wants(entry.path.names, entry.logged.position)
        ]
        moved = cursor.moved_to(reached)
        if not wanted:
            reader.cursor = moved
        elif await self._commit(reader.stored, moved, await self._in_full(wanted)):
            reader.stored = reader.cursor = moved
        else:
            self._refresh_at = 0

    async def _in_full(self, entries: list[Logged]) -> list[Change]:
        changes = await in_full(self._store, entries)
        for entry, change in zip(entries, changes, strict=True):
            if change is None:
                logger.warning("Subscribers miss the change %s, whose data cannot be rebuilt.", entry.change.version)
        return [change for change in changes if change]

    async def _commit(self, stored: Cursor, moved: Cursor, changes: list[Change]) -> bool:
        """False if the cursor is no longer as it was read."""
        project_id, service_id = moved.project_id, moved.service_id
        events = [(ORDERING_KEYS.key(service_id, change.key), change, _payload(change)) for change in changes]

        def decide(transaction: Transaction) -> bool:
            if CURSORS.get(transaction, CURSORS.key_of(stored)) != stored:
                return False
            save_cursor(transaction, moved)
            for key, change, payload in events:
                self._events.add(
                    transaction,
                    project_id,
                    service_id,
                    DOCUMENT_CHANGED,
                    compact_payload(transaction, key, change, payload),
                    ordering_key=key,
                    has_unlimited_retries=True,
                )
                note_queued(transaction, key, change)
            return True

        keys = {CURSORS.key_of(stored), *(key for key, _, _ in events)}
        return await self._store.commit(keys, decide, sum(len(payload) for _, _, payload in events))


def _entries(records: list[Record], last: int) -> tuple[list[_Entry], int]:
    """About one step's worth, and the position that they reach. With no records, the rest of the log was trimmed."""
    entries: list[_Entry] = []
    size = 0
    for record in records:
        changes = record.changes()
        entries += (_Entry(Logged(record.position, change), path_in(change.key)) for change in changes)
        size += sum(map(size_of, changes))
        if len(entries) >= ROWS_IN_A_STEP or size >= MAX_RECORD_BYTES:
            return entries, record.position
    return entries, records[-1].position if records else last


def _payload(change: Change) -> bytes:
    path = path_in(change.key)
    payload = {
        **describe_change(change),
        "path": path.text,
        "collection": path.parent_text,
        "oldData": Raw(change.old.data) if change.old else None,
    }
    if old_file := file_of(change.old):
        payload["oldFile"] = old_file.meta()
    return msgspec.json.encode(payload)
