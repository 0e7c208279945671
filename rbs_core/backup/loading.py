"""Keeps a database busy during an import: a thread reads the next rows while those before are being inserted."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle

from rbs_core.storage.loader import BYTES_IN_A_LOAD, ROWS_IN_A_LOAD, Insert, Loader
from rbs_core.storage.rows import Row


async def load_rows(
    loader: Loader, rows: Iterator[Row], guards: Sequence[Row], advance: Callable[[int], None]
) -> list[Row]:
    """Inserts rows, with one insert under way for each guard, until they end or the loader declines some.

    It gives those that it has taken from `rows` and that may not be stored, in their order.
    """

    def read_next() -> tuple[list[Row], Insert]:
        chunk = _next_chunk(rows)
        return chunk, loader.prepare(chunk)

    under_way: deque[tuple[list[Row], asyncio.Future[bool]]] = deque()
    try:
        for guard in cycle(guards):
            chunk, insert = await asyncio.to_thread(read_next)
            while len(under_way) >= (len(guards) if chunk else 1):
                if not await under_way[0][1]:
                    return [row for some, _ in under_way for row in some] + chunk
                advance(len(under_way.popleft()[0]))
            if not chunk:
                break
            under_way.append((chunk, asyncio.ensure_future(insert(guard))))
        return []
    finally:
        outcomes = await asyncio.gather(*(insert for _, insert in under_way), return_exceptions=True)
        await loader.flush()
        # A failed insert may have undone earlier ones, so it must not go unnoticed behind one that was declined.
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome


def _next_chunk(rows: Iterator[Row]) -> list[Row]:
    """It takes no row beyond those that it gives."""
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += len(row.key) + len(row.data)
        if len(chunk) == ROWS_IN_A_LOAD or size >= BYTES_IN_A_LOAD:
            break
    return chunk
