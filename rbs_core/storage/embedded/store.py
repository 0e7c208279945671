"""The Store on SQLite. Reads run on the event loop, and writes in one thread, with one fsync for each group."""

import asyncio
import random
import sqlite3
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from rbs_core.concurrency.batcher import Batcher
from rbs_core.model.clock import SECOND, Clock
from rbs_core.model.errors import Unavailable
from rbs_core.storage.change_index import tags_in
from rbs_core.storage.change_log import ChangeLog, RecordMetadata
from rbs_core.storage.embedded import spans
from rbs_core.storage.embedded.change_index import SqliteChangeIndex, tag_statements
from rbs_core.storage.embedded.database import CLOCK, LAST_POSITION, open_reader
from rbs_core.storage.embedded.disk import Disk, NoRoom
from rbs_core.storage.embedded.full_disk import FULL_MESSAGE, FullDisk, SqliteJob
from rbs_core.storage.embedded.groups import groups_before
from rbs_core.storage.embedded.row_cache import RowCache, select_rows
from rbs_core.storage.embedded.statements import ROWS_IN_A_STATEMENT, Statement, marks, statements_for
from rbs_core.storage.essential import IS_ESSENTIAL
from rbs_core.storage.gathered_reads import GatheredReads, load_all, load_for_some
from rbs_core.storage.group_commit import Group, Job, commit_in_turn
from rbs_core.storage.outages import Outage
from rbs_core.storage.rows import Record, Row, RowMetadata
from rbs_core.storage.spans import Chunk, Span
from rbs_core.storage.transaction import (
    OnChanges,
    Transaction,
    time_in_version,
    version_prefix,
)

T = TypeVar("T")

_METADATA = "SELECT key, ord, token, deadline, length(data) FROM rows"
_BETWEEN_POSITIONS = "WHERE position > ? AND position <= ? ORDER BY position"
_SET_CLOCK = "UPDATE clock SET seconds = ?, tick = ?"
_TICKS_IN_A_SECOND = 1 << 32
# The stored clock is so far ahead of the last version, which spares most commits its page.
_TICKS_AHEAD = 1 << 16
# Reads from memory wait for nothing. After so many bytes they take a round trip, which gives other calls their turn.
_BYTES_WITHOUT_WAITING = 1 << 20
# How long an essential write that does not fit waits for the history to make room.
_WAIT_FOR_ROOM_SECONDS = 8


class SqliteStore(ChangeLog):
    """The Store of one process. The folder's lock keeps out all others, so the format cannot change under it."""

    def __init__(self, file: Path, on_changes: OnChanges, now: Clock, cache_bytes: int) -> None:
        self.now = now
        self._file = file
        self._on_changes = on_changes
        self._disk = Disk(file)
        self._reader = open_reader(file)
        self.change_index = SqliteChangeIndex(self._read)
        self._commits: Batcher[Job, Any] = Batcher(self._commit_group)
        self._deferred_commits: Batcher[Job, Any] = Batcher(self._commit_group)
        self._committing = asyncio.Lock()
        # Nothing else writes, so the change log's last position holds from one write to the next.
        self._last_position: int | None = None
        self._writes_under_way = 0
        self._cache = RowCache(lambda: self._disk.idle_connection or self._reader, cache_bytes)
        self._reads = GatheredReads(self._load_gathered, ROWS_IN_A_STATEMENT)
        self._bytes_without_waiting = 0
        self._clock: tuple[int, int] = self._reader.execute(CLOCK).fetchone()
        self._stored_clock = self._clock
        self._outage = Outage("SQLite", "calls get a 503")

    async def close(self) -> None:
        await self._commits.drain()
        await self._deferred_commits.drain()
        await self._reads.drain()
        self._reader.close()
        await self._disk.close()

    async def commit(self, keys: Collection[str], decide: Callable[[Transaction], T], size: int = 0) -> T:
        if IS_ESSENTIAL.get():
            return cast(T, await self._commit_essential(SqliteJob(keys, decide, size, is_essential=True)))
        return cast(T, await commit_in_turn(SqliteJob(keys, decide, size), self._submit))

    async def get(self, key: str, *, consistent: bool = False) -> Row | None:
        return (self._from_memory((key,)) or await self._reads.get((key,)))[0]

    async def get_few(self, keys: Sequence[str], *, consistent: bool = False) -> list[Row | None]:
        return self._from_memory(keys) or await self._reads.get(keys)

    async def get_many(self, keys: Collection[str]) -> dict[str, Row]:
        await asyncio.sleep(0)
        return await load_all(keys, self._load_past_cache)

    async def metadata_of(self, keys: Collection[str]) -> list[RowMetadata]:
        return await self._metadata(f"key IN ({marks(keys)})", *keys)

    async def keys(self, after: str, before: str, limit: int) -> list[RowMetadata]:
        return await self._metadata("key > ? AND key < ? ORDER BY key LIMIT ?", after, before, limit)

    async def scan(self, group: str, after: str | None, limit: int, *, descending: bool = False) -> list[RowMetadata]:
        beyond, direction = ("<", "DESC") if descending else (">", "ASC")
        bound, values = ("", ()) if after is None else (f"AND ord {beyond} ?", (after,))
        return await self._metadata(
            f"grp = ? AND grp != '' {bound} ORDER BY ord {direction} LIMIT ?", group, *values, limit
        )

    async def read_span(self, span: Span, limit: int, substrings: Sequence[bytes] = ()) -> Chunk:
        await asyncio.sleep(0)
        try:
            return spans.read_span(self._reader, span, limit, substrings)
        except sqlite3.Error as error:
            raise self._unavailable(error) from error

    async def read_targets(self, span: Span, limit: int) -> Chunk:
        await asyncio.sleep(0)
        try:
            return spans.read_targets(self._reader, span, limit)
        except sqlite3.Error as error:
            raise self._unavailable(error) from error

    async def count(self, group: str, after: str, before: str, limit: int) -> int:
        await asyncio.sleep(0)
        rows = "SELECT 1 FROM rows WHERE grp = ? AND grp != '' AND ord > ? AND ord < ? LIMIT ?"
        return int(self._read(f"SELECT count(*) FROM ({rows})", group, after, before, limit)[0][0])

    async def groups_before(self, prefix: str, order: str) -> set[str]:
        await asyncio.sleep(0)
        return groups_before(prefix, order, self._read)

    async def due(self, now: int, limit: int) -> list[RowMetadata]:
        return await self._metadata("deadline <= ? ORDER BY deadline LIMIT ?", now, limit)

    async def settle(self) -> int:
        if self._last_position is None or self._writes_under_way:
            self._last_position = int(self._read(LAST_POSITION)[0][0])
        return self._last_position

    async def restore_log(self, record: Record | None, last_position: int) -> None:
        records = [(record.position, self.now(), record.encoded)] if record else []
        await self._write(
            [
                *(("INSERT INTO changes VALUES (?, ?, ?)", values) for values in records),
                *tag_statements(tags_in(record.changes() if record else [])),
                ("DELETE FROM sqlite_sequence WHERE name = 'changes'", ()),
                ("INSERT INTO sqlite_sequence VALUES ('changes', ?)", (last_position,)),
            ]
        )

    async def raise_versions_past(self, version: str) -> None:
        if version:
            async with self._committing:
                self._clock = max(self._clock, time_in_version(version))
                await self._store_clock()

    async def home(self) -> str:
        # A folder that is moved or mounted elsewhere keeps its inodes.
        return f"inode {self._file.stat().st_ino}"

    async def ping(self) -> None:
        self._read(CLOCK)
        await self._disk.check_room()
        if self._disk.full:
            raise Unavailable(FULL_MESSAGE)
        if self._disk.has_failed:
            async with self._committing:
                self._advance_clock(self.now())
                await self._store_clock()

    @property
    def wants_room(self) -> bool:
        return self._disk.wants_room

    async def erase(self, seconds: float) -> bool:
        """Erases what was deleted from the files, and shrinks them for so long. Says whether they may shrink more."""
        return await self._disk.erase(seconds)

    async def _list_records(self, after: int, last: int, limit: int) -> list[RecordMetadata]:
        await asyncio.sleep(0)
        query = f"SELECT position, at, length(data) FROM changes {_BETWEEN_POSITIONS} LIMIT ?"
        return [RecordMetadata(*found) for found in self._read(query, after, last, limit)]

    async def _read_records(self, after: int, last: int) -> list[Record]:
        query = f"SELECT position, data FROM changes {_BETWEEN_POSITIONS}"
        return [Record(*found) for found in self._read(query, after, last)]

    async def _delete_records(self, last: int) -> None:
        await self._write([("DELETE FROM changes WHERE position <= ?", (last,))], uses_reserve=bool(self._disk.full))

    async def _commit_essential(self, job: Job) -> Any:
        give_up_at = time.monotonic() + _WAIT_FOR_ROOM_SECONDS
        while True:
            try:
                return await commit_in_turn(job, self._submit)
            except NoRoom:
                if time.monotonic() > give_up_at:
                    raise
            if self._disk.full:
                self._disk.full.wants_room = True
            await asyncio.sleep(0.25)

    def _submit(self, job: Job) -> Awaitable[Any]:
        return (self._deferred_commits if job.is_deferred else self._commits).submit(job, job.weight())

    async def _commit_group(self, jobs: list[Job]) -> list[Any]:
        # Groups run one at a time and nothing else writes rows, so what is loaded here stays current until the commit.
        async with self._committing:
            # Where room is short they go one at a time, so that a job that does not fit fails no other.
            for some in (jobs, jobs[:1]) if len(jobs) > 1 else (jobs,):
                if self._disk.full:
                    await self._disk.check_room()
                if self._disk.full:
                    break
                with suppress(NoRoom):
                    return await self._decide_and_write(some, None)
            try:
                return await self._decide_and_write(jobs[:1], self._disk.full or FullDisk())
            except NoRoom as error:
                return [error]

    async def _decide_and_write(self, jobs: list[Job], full: FullDisk | None) -> list[Any]:
        count, loaded = await load_for_some([job.keys for job in jobs], self._load)
        jobs = [full.restricted(cast(SqliteJob, job), loaded) for job in jobs] if full else jobs
        now = self.now()
        self._advance_clock(now)
        group = Group(jobs[:count], loaded, version_prefix(*self._clock, random.getrandbits(32)), now)
        await group.decide()
        if group.writes:
            await self._write_group(group, loaded, uses_reserve=full is not None)
        return group.committed(self._on_changes)

    async def _write_group(self, group: Group, loaded: dict[str, Row], *, uses_reserve: bool) -> None:
        statements, stored_clock = statements_for(group, loaded), self._stored_clock
        if self._clock > stored_clock:
            seconds, tick = self._clock
            stored_clock = seconds, min(tick + _TICKS_AHEAD, _TICKS_IN_A_SECOND - 1)
            statements.append((_SET_CLOCK, stored_clock))
        were_cached, committed = self._cache.begin_write(group.writes), {}
        try:
            await self._write(statements, uses_reserve=uses_reserve)
            committed = {key: group.writes[key] for key in were_cached}
        finally:
            self._cache.end_write(committed)
        self._stored_clock = stored_clock

    async def _store_clock(self) -> None:
        await self._write([(_SET_CLOCK, max(self._clock, self._stored_clock))])

    def _advance_clock(self, now: int) -> None:
        """While the system's clock is behind this one, only the tick moves."""
        seconds, tick = self._clock
        carry, tick = divmod(tick + 1, _TICKS_IN_A_SECOND)
        self._clock = max((now // SECOND, 0), (seconds + carry, tick))

    async def _write(self, statements: Sequence[Statement], *, uses_reserve: bool = False) -> None:
        self._writes_under_way += 1
        try:
            await self._disk.write(statements, uses_reserve=uses_reserve)
        finally:
            self._writes_under_way -= 1
            self._last_position = None
        self._outage.end()

    def _from_memory(self, keys: Sequence[str]) -> list[Row | None] | None:
        if self._bytes_without_waiting > _BYTES_WITHOUT_WAITING or not (known := self._cache.known(keys)):
            return None
        rows, size = known
        self._bytes_without_waiting += size
        return rows

    def _load_gathered(self, keys: Collection[str]) -> Awaitable[dict[str, Row] | None]:
        self._bytes_without_waiting = 0
        return self._load(keys, is_for_commit=False)

    async def _load(self, keys: Collection[str], *, is_for_commit: bool = True) -> dict[str, Row] | None:
        try:
            return self._cache.load(keys, is_for_commit=is_for_commit)
        except sqlite3.Error as error:
            raise self._unavailable(error) from error

    async def _load_past_cache(self, keys: Collection[str]) -> dict[str, Row] | None:
        """A listing reads many rows once, and they would push out those that are read often."""
        try:
            return select_rows(self._reader, keys)
        except sqlite3.Error as error:
            raise self._unavailable(error) from error

    async def _metadata(self, condition: str, *values: Any) -> list[RowMetadata]:
        # Ranges are read in loops, which must let other calls in.
        await asyncio.sleep(0)
        return [RowMetadata(*found) for found in self._read(f"{_METADATA} WHERE {condition}", *values)]

    def _read(self, statement: str, *values: Any) -> list[Any]:
        try:
            return self._reader.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._unavailable(error) from error

    def _unavailable(self, error: sqlite3.Error) -> Unavailable:
        self._outage.begin(error)
        return Unavailable(f"the database failed: {error}")
