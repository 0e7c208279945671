"""Trimming and export go by what the features' tables declare."""

import dataclasses
import io

from msgspec import Struct

from rbs_core.backup import file
from rbs_core.backup.exporting import export
from rbs_core.backup.retention import trim_change_log
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Feature, Features
from rbs_core.storage.backends import open_snapshot
from rbs_core.storage.format import FORMAT_KEY
from rbs_core.storage.migrations import claim_format
from rbs_core.storage.rows import Change, Record, Row
from rbs_core.storage.tables import Table


class Reader(Struct):
    position: int


READERS = Table("reader", Reader, key=lambda reader: (), log_position=lambda reader: reader.position)
VISITORS = Table("visitor", Reader, key=lambda reader: (), exported=False)
FEATURES = Features(Feature(tables=[READERS, VISITORS]))


async def fill(store):
    """Three changes, of which the reader has had the first."""

    def write(transaction):
        READERS.put(transaction, Reader(1))
        VISITORS.put(transaction, Reader(0))
        transaction.record(Change("shop/notes/a", None, None, transaction.next_version(), transaction.now, None))

    for _ in range(3):
        await store.commit([], write)
    await store.settle()


async def exported(place, path):
    """The keys, the positions and the latest version in an export."""
    async with open_snapshot(place.data, place.mongo_url) as snapshot:
        await export(snapshot, FEATURES, stream := io.BytesIO(), 0, print)
    path.write_bytes(stream.getvalue())
    *items, end = file.read(path)
    keys = {item.key for item in items if isinstance(item, Row)}
    return keys, [item.position for item in items if isinstance(item, Record)], end.latest_version


async def test_trimming_keeps_what_is_young_or_unread(settings, backend):
    await fill(backend.store)

    for seconds, kept in ((60, [1, 2, 3]), (-1, [2, 3])):
        chosen = dataclasses.replace(settings, history_seconds=seconds)
        for _ in range(2):
            await trim_change_log(Core(chosen, backend, [], None, None, [], given=[FEATURES]))
        assert [record.position for record in await backend.store.changes(0, 10)] == kept


async def test_an_export_leaves_out_what_is_read_or_not_exported(settings, backend, tmp_path):
    await claim_format(backend.store)
    await fill(backend.store)

    keys, positions, latest_version = await exported(settings, tmp_path / "export.gz")

    assert (keys, positions) == ({FORMAT_KEY, READERS.key()}, [2, 3])
    assert latest_version > (await backend.store.changes(2, 1))[0].changes()[0].version


async def test_an_export_of_an_older_format_leaves_out_nothing(settings, backend, tmp_path):
    await fill(backend.store)

    keys, positions, _ = await exported(settings, tmp_path / "export.gz")

    assert (keys, positions) == ({READERS.key(), VISITORS.key()}, [1, 2, 3])
