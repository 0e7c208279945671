"""Removes the blobs that nothing needs. Each step is a change of a DetachedBlob's state, so a kill loses none.

uploading -> removing -> gone, for an upload that broke.
released -> history -> removing -> gone, for a file that was replaced or deleted.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.coordination.history_bounds import BOUNDS_KEY, bounds_in
from rbs_core.documents.stored_files import DETACHED_BLOBS, BlobState, DetachedBlob
from rbs_core.files.blob_store import BlobStore
from rbs_core.files.holds import held_since
from rbs_core.files.limits import FileLimits
from rbs_core.gateway.core import Core
from rbs_core.model import clock
from rbs_core.storage.tables import Table, time_in
from rbs_core.storage.transaction import Transaction


class HistoryFiles(Struct, frozen=True):
    """The sum of the sizes of the blobs in the state `history`."""

    size: int = 0
    # On a full disk, the size to which they are held.
    ceiling: int | None = None


HISTORY_FILES = Table("history-files", HistoryFiles, key=lambda total: (), hashed=False, exported=False)

_TOTAL = HISTORY_FILES.key()

_BYTES_IN_A_STEP_WHEN_FULL = 512 << 10

# Gives a blob's next state from the time and whether the history has too many bytes, or None if it and all later blobs
# stay as they are.
_Advance = Callable[[DetachedBlob, int, bool], DetachedBlob | None]


class Remover:
    """The leader's task of removing blobs."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._store = core.store
        self._limits = core.limits(FileLimits)
        self._kept_for = max(core.settings.history_seconds * clock.SECOND, self._limits.removal_delay)
        self._budget = core.settings.history_bytes
        self._takes_disk_space = not core.settings.files_url.startswith("s3:")

    async def work(self) -> bool:
        """Takes some blobs through each step, and says whether more may be waiting."""
        counts = [
            await self._advance("released", lambda blob, now, is_over: replace(blob, state="history")),
            await self._advance("history", self._out_of_history),
            await self._advance("uploading", _given_up),
            await self._remove(),
        ]
        return self._limits.blobs_in_a_step in counts

    def _out_of_history(self, blob: DetachedBlob, now: int, is_over: bool) -> DetachedBlob | None:
        kept_for = self._limits.removal_delay if is_over else self._kept_for
        return replace(blob, state="removing") if blob.at + kept_for <= now else None

    def _most_bytes(self, total: HistoryFiles) -> int:
        """The size beyond which the oldest go."""
        if self._takes_disk_space and self._store.wants_room:
            return min(self._budget, total.size - _BYTES_IN_A_STEP_WHEN_FULL)
        return self._budget if total.ceiling is None else min(self._budget, total.ceiling)

    async def _advance(self, state: BlobState, advance: _Advance) -> int:
        """Moves on the oldest blobs of a state, and says how many."""
        first = await DETACHED_BLOBS.scan(self._store, state, limit=1)
        if not first:
            return 0
        total = await HISTORY_FILES.read(self._store, _TOTAL) or HistoryFiles()
        if not any(advance(blob, self._store.now(), total.size > self._most_bytes(total)) for blob in first.values()):
            return 0
        oldest = await self._store.scan(DETACHED_BLOBS.group(state), None, self._limits.blobs_in_a_step)
        keys = [row.key for row in oldest]

        def decide(transaction: Transaction) -> int:
            total = HISTORY_FILES.get(transaction, _TOTAL) or HistoryFiles()
            if not (transaction.is_making_room and self._takes_disk_space):
                total = replace(total, ceiling=None)
            elif total.ceiling is None:
                total = replace(total, ceiling=total.size)
            size, most_bytes, count = total.size, self._most_bytes(total), 0
            bounds = bounds_in(transaction)
            for key in keys:
                blob = DETACHED_BLOBS.get(transaction, key)
                if blob is None or blob.state != state:
                    continue
                moved = advance(blob, transaction.now, size > most_bytes)
                if moved is None or (state == "history" and bounds.is_held(blob.at, transaction.now)):
                    break
                DETACHED_BLOBS.put(transaction, moved)
                size += _counted(moved) - _counted(blob)
                count += 1
            HISTORY_FILES.put(transaction, replace(total, size=size))
            return count

        return await self._store.commit([_TOTAL, BOUNDS_KEY, *keys], decide)

    async def _remove(self) -> int:
        rows = await self._store.scan(DETACHED_BLOBS.group("removing"), None, self._limits.blobs_in_a_step)
        if not rows or (self._core.settings.is_cluster and not self._core.settings.files_url):
            return 0
        blobs = self._core.get(BlobStore)
        # Another store may have taken the location over, and need what this one does not.
        await blobs.claim(self._store, again=True)
        since = await held_since(blobs.location)
        keys = [row.key for row in rows if since is None or time_in(row.order) < since]
        records = (await DETACHED_BLOBS.read_many(self._store, keys)).values()
        # An upload that was given up has no size.
        await blobs.remove([blob.blob_id for blob in records], {blob.blob_id: blob.size for blob in records if blob.at})

        def forget(transaction: Transaction) -> None:
            for key in keys:
                DETACHED_BLOBS.delete(transaction, key)

        await self._store.commit([], forget)
        return len(keys)


def _given_up(blob: DetachedBlob, now: int, is_over: bool) -> DetachedBlob | None:
    return DetachedBlob(blob.blob_id, "removing", 0) if blob.at <= now else None


def _counted(blob: DetachedBlob) -> int:
    return blob.size if blob.state == "history" else 0
