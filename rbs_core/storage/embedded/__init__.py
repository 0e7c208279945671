"""One process, SQLite and memory: nothing to install."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from rbs_core.concurrency.periodic import repeating
from rbs_core.model import clock
from rbs_core.model.settings import Settings
from rbs_core.storage.embedded.checkpoints import FileCheckpoints
from rbs_core.storage.embedded.database import FILE_NAME
from rbs_core.storage.embedded.folder import locked_folder
from rbs_core.storage.embedded.store import SqliteStore
from rbs_core.storage.interfaces import CHANGES, Backend
from rbs_core.storage.limits import storage_limits
from rbs_core.storage.local_counters import LocalCounters
from rbs_core.storage.local_signals import LocalSignals
from rbs_core.storage.transaction import OnChanges


@asynccontextmanager
async def open_embedded(settings: Settings) -> AsyncIterator[Backend]:
    """Opens the embedded backend in the data folder."""
    signals = LocalSignals()
    limits, on_changes = storage_limits(settings), partial(signals.notify, CHANGES)
    seconds = limits.erase_seconds
    async with (
        open_sqlite_store(settings.data, on_changes, settings.overrides.now, limits.row_cache_bytes) as store,
        repeating(lambda: store.erase(seconds), seconds),
    ):
        description = f"embedded, data in {settings.data.resolve()}"
        yield Backend(store, LocalCounters(), FileCheckpoints(settings.data), signals, description, is_shared=False)


@asynccontextmanager
async def open_sqlite_store(
    folder: Path, on_changes: OnChanges = lambda topics: None, now: clock.Clock = clock.now, cache_bytes: int = 0
) -> AsyncIterator[SqliteStore]:
    """Locks the folder, and opens the store in it. A store with a cache does not see what a Loader inserts."""
    with locked_folder(folder):
        store = SqliteStore(folder / FILE_NAME, on_changes, now, cache_bytes)
        try:
            yield store
        finally:
            await store.close()
