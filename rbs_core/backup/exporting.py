"""Writes a snapshot of the store as an export."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from rbs_core.backup import file
from rbs_core.backup.file_contents import NotedFiles
from rbs_core.backup.importing import UNFINISHED_KEYS, UNFINISHED_MESSAGE
from rbs_core.backup.summary import Summary
from rbs_core.gateway.features import Features
from rbs_core.model.errors import CannotStart
from rbs_core.storage.format import FORMAT_VERSION, refuse_newer
from rbs_core.storage.interfaces import Snapshot
from rbs_core.storage.rows import Row
from rbs_core.storage.tables import Table


async def export(
    snapshot: Snapshot,
    features: Features,
    stream: IO[bytes],
    now: int,
    advance: Callable[[int], None],
    files: NotedFiles | None = None,
) -> Summary:
    """Writes all rows but those of tables that are not exported, and the changes that some reader has yet to get.

    The tables describe this version's format alone. So of a store that is not fully migrated, everything is written.
    `advance` is told each number of rows that are done. Only a store without files can do without `files`.
    """
    refuse_newer("The store", snapshot.format.target)
    is_migrated = snapshot.format.version == FORMAT_VERSION
    tables = features.tables if is_migrated else []
    left_out = tuple(table.prefix for table in tables if not table.exported)
    read_by_all = snapshot.last_position if is_migrated else 0
    with file.writing_to(stream, snapshot.format.target, now) as writer:
        summary = Summary(writer.header, snapshot.last_position, snapshot.latest_version)
        async for rows in snapshot.rows():
            exported = [row for row in rows if not row.key.startswith(left_out)]
            if any(row.key in UNFINISHED_KEYS for row in rows):
                raise CannotStart(UNFINISHED_MESSAGE)
            for row in exported:
                summary.add(row)
            read_by_all = min([read_by_all, *_log_positions(exported, tables)])
            # A pipe may stall, and the hold on the files is renewed on this loop. Ctrl-C also takes effect here.
            await asyncio.to_thread(writer.add, exported)
            if files:
                files.note(exported)
            advance(len(rows))
        async for record in snapshot.records(read_by_all):
            summary.add(record)
            await asyncio.to_thread(writer.add, [record])
        if files:
            await files.write_to(writer, summary)
        await asyncio.to_thread(writer.end, snapshot.last_position, snapshot.latest_version)
    return summary


def _log_positions(rows: list[Row], tables: Sequence[Table[Any]]) -> Iterator[int]:
    for table in tables:
        if table.log_position:
            yield from (table.log_position(table.decode(row)) for row in rows if row.key.startswith(table.prefix))
