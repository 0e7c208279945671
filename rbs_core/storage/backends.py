"""Chooses the backend. Each mode imports its own drivers alone, which saves the other's time and memory."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from rbs_core.model.settings import Settings
from rbs_core.storage.interfaces import Backend, Snapshot, Store
from rbs_core.storage.loader import Loader


def open_backend(settings: Settings) -> AbstractAsyncContextManager[Backend]:
    """Opens all that a server needs: the store, counters and signals."""
    if settings.is_cluster:
        from rbs_core.storage.cluster import open_cluster

        return open_cluster(settings)
    from rbs_core.storage.embedded import open_embedded

    return open_embedded(settings)


def open_store(data: Path, mongo_url: str) -> AbstractAsyncContextManager[Store]:
    """Opens the store alone, for a command. It needs no secret and no Redis."""
    if mongo_url:
        from rbs_core.storage.cluster import open_mongo_store

        return open_mongo_store(mongo_url)
    from rbs_core.storage.embedded import open_sqlite_store

    return open_sqlite_store(data)


def open_loader(data: Path, mongo_url: str) -> AbstractAsyncContextManager[Loader]:
    """Opens the quick way into a store that `open_store` has opened."""
    if mongo_url:
        from rbs_core.storage.cluster import open_mongo_loader

        return open_mongo_loader(mongo_url)
    from rbs_core.storage.embedded import loader

    return loader.open_loader(data)


def open_snapshot(data: Path, mongo_url: str) -> AbstractAsyncContextManager[Snapshot]:
    """Opens one moment of the store for reading. A server may run meanwhile."""
    if mongo_url:
        from rbs_core.storage.cluster import snapshot as of_mongo

        return of_mongo.open_snapshot(mongo_url)
    from rbs_core.storage.embedded import snapshot as of_sqlite

    return of_sqlite.open_snapshot(data)


def holds_an_embedded_store(data: Path) -> bool:
    """Whether the folder has a SQLite store in it."""
    from rbs_core.storage.embedded.folder import holds_a_store

    return holds_a_store(data)


def was_served_in_format_1(data: Path) -> bool:
    """Whether the folder has a SQLite store in format 1 that a server has used. It changes nothing."""
    from rbs_core.storage.embedded import folder

    return folder.was_served_in_format_1(data)
