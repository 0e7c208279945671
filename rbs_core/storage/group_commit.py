"""Decides a group of calls over one snapshot. A backend loads the snapshot and stores the result.

A few bytes of payload can make a call parse and rewrite large documents. So a group counts the bytes that each call
touches and the time that it takes, whether it succeeds or fails. Costly calls are decided off the event loop, and wait
in a queue of their own.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, Final

import msgspec
from msgspec import Struct

from rbs_core.model.errors import CallError
from rbs_core.storage.change_index import tags_in
from rbs_core.storage.deltas import compact
from rbs_core.storage.rows import Change, Row
from rbs_core.storage.topics import topics_of
from rbs_core.storage.transaction import (
    MAX_GROUP_KEYS,
    MAX_RECORD_BYTES,
    OnChanges,
    TooCostly,
    Transaction,
    in_chunks,
    size_of,
)

# A group is full once its calls have touched so many bytes, or deciding them has taken so long.
MAX_GROUP_BYTES = 8 << 20
MAX_GROUP_SECONDS = 0.05
# A call that touches more may take tens of milliseconds to decide.
COSTLY_BYTES = 512 << 10
# A call that has held the event loop for so long, and goes on making changes, starts again in a thread.
COSTLY_SECONDS = 0.02
# A call that touches more, and finds its group full, lets smaller ones go first.
DEFERRED_BYTES = 32 << 10

_TURN_SECONDS = 0.01
_PAUSE_SECONDS = 0.002
_DEFERRED: Final = object()


class Job(Struct):
    """One call of `Store.commit`."""

    keys: Collection[str]
    decide: Callable[[Transaction], Any]
    size: int
    is_deferred: bool = False

    def weight(self) -> float:
        """Its share of a full group, as far as that is known before its rows are loaded."""
        return max(len(self.keys), 1) / MAX_GROUP_KEYS + self.size / MAX_GROUP_BYTES


async def commit_in_turn(job: Job, submit: Callable[[Job], Awaitable[Any]]) -> Any:
    """Defers a costly call that found its group full. `submit` has a second queue for those, so cheap ones pass."""
    outcome = await submit(job)
    if outcome is _DEFERRED:
        job.is_deferred = True
        return await submit(job)
    return outcome


class Group:
    """The jobs that commit together, and what they write."""

    def __init__(self, jobs: Sequence[Job], loaded: dict[str, Row], prefix: str, now: int) -> None:
        self.prefix = prefix
        self.now = now
        self._jobs = jobs
        self._rows = {key: loaded.get(key) for job in jobs for key in job.keys}
        self._absent = self._rows.keys() - loaded.keys()
        # It keeps a row that was created and deleted within the group. A store that others write to must still touch
        # that key, or another process could write it unseen, and a change's `old` would not be the last one's `new`.
        self.writes: dict[str, Row | None] = {}
        self._outcomes: list[Any] = []
        self._changes: list[Change] = []
        self._callbacks: list[Callable[[], object]] = []
        self._versions = 0
        self._bytes = 0

    async def decide(self) -> None:
        """Runs the jobs in order. Once the group is full, the remaining ones get no outcome, and wait for the next."""
        began_at = time.monotonic()
        turn_ends_at, seconds = began_at + _TURN_SECONDS, 0.0
        for job in self._jobs:
            touched = job.size
            for key in job.keys:
                if row := self._rows[key]:
                    touched += len(row.data)
            if self._bytes < MAX_GROUP_BYTES and seconds < MAX_GROUP_SECONDS:
                self._bytes += touched
                if touched > COSTLY_BYTES or not self._run(job, partial(_stop_if_costly, began_at)):
                    await asyncio.to_thread(self._run, job, _Pauses().after_change, is_in_thread=True)
            elif touched > DEFERRED_BYTES and not job.is_deferred:
                self._outcomes.append(_DEFERRED)
            else:
                return
            ended_at = time.monotonic()
            seconds += ended_at - began_at
            began_at = ended_at
            if ended_at > turn_ends_at:
                await asyncio.sleep(0)
                began_at = time.monotonic()
                turn_ends_at = began_at + _TURN_SECONDS

    def was_absent(self, key: str) -> bool:
        """False also for a key that was written without being loaded."""
        return key in self._absent

    def records(self) -> Iterator[tuple[bytes, set[int]]]:
        """The group's changes, encoded, in parts of at most MAX_RECORD_BYTES, each with its tags."""
        for part, _ in in_chunks(self._changes, size_of, len(self._changes), MAX_RECORD_BYTES):
            yield msgspec.msgpack.encode(part), tags_in(part)

    def committed(self, on_changes: OnChanges) -> list[Any]:
        """Tells whoever waits for the commit, and gives each decided job's result or exception."""
        if self._changes:
            on_changes(topics_of(self._changes))
        for callback in self._callbacks:
            callback()
        return self._outcomes

    def _run(self, job: Job, on_change: Callable[[Transaction], None], is_in_thread: bool = False) -> bool:
        """False if the job turned out too costly for the event loop, and nothing of it was kept."""
        transaction = Transaction(self._rows, self.now, self._next_version, on_change, is_in_thread)
        try:
            self._outcomes.append(job.decide(transaction))
        except TooCostly:
            return False
        except CallError as error:
            # Its traceback would keep every version of every document that the call made.
            error.__context__ = None
            self._outcomes.append(error.with_traceback(None))
        except Exception as error:
            self._outcomes.append(error)
        else:
            self._rows.update(transaction.writes)
            self.writes.update(transaction.writes)
            self._changes += map(compact, transaction.changes)
            self._callbacks += transaction.callbacks
            for row in transaction.writes.values():
                self._bytes += len(row.data) if row else 0
        self._bytes += transaction.changed_bytes
        return True

    def _next_version(self) -> str:
        self._versions += 1
        return f"{self.prefix}{self._versions:05x}"


def _stop_if_costly(began_at: float, transaction: Transaction) -> None:
    if len(transaction.changes) > 1 and (
        transaction.changed_bytes > 2 * COSTLY_BYTES or time.monotonic() - began_at > COSTLY_SECONDS
    ):
        raise TooCostly


class _Pauses:
    """A thread that never rests would make the event loop wait for the interpreter's lock after each system call."""

    def __init__(self) -> None:
        self._due_at = time.monotonic() + _TURN_SECONDS

    def after_change(self, transaction: Transaction) -> None:
        if size_of(transaction.changes[-1]) > COSTLY_BYTES // 8 or time.monotonic() > self._due_at:
            time.sleep(_PAUSE_SECONDS)
            self._due_at = time.monotonic() + _TURN_SECONDS
