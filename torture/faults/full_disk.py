"""Fills the disk under an embedded server."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from random import Random

from torture.client import Client, Unanswered, Unavailable
from torture.core import Core
from torture.disks import Disk
from torture.faults.fault import Fault, Survivors
from torture.timeline import Injection

_PADDING_BYTES = 400_000
# After that it is removed, so that the next fault need not fill more.
_PADDING_SECONDS = 20
_MAX_PADDED_WRITES = 1000
_WRITES_BETWEEN_SHRINKS = 20


def disk_faults(disk: Disk, core: Core, client: Client) -> Iterator[Fault]:
    @asynccontextmanager
    async def filling(random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        await _write_until_refused(disk, client, core)
        yield ()
        await to_thread(disk.grow)

    @asynccontextmanager
    async def filling_and_killing(random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        async with filling(random, injection):
            yield ()
            injection.victims = [core.name]
            await to_thread(core.kill)
        await to_thread(core.start)

    yield Fault("fill the disk", "disk", filling)
    yield Fault("kill core on a full disk", "disk", filling_and_killing)


async def _write_until_refused(disk: Disk, client: Client, core: Core) -> None:
    """SQLite uses the room in its files again, so a full disk shows only once that is gone too."""
    assert core.pid
    for number in range(_MAX_PADDED_WRITES):
        # The server gives back the room of expired padding meanwhile.
        if number % _WRITES_BETWEEN_SHRINKS == 0:
            await to_thread(disk.shrink, core.pid)
        with suppress(Unanswered):
            try:
                payload = {
                    "path": f"/padding/p{number}",
                    "data": {"text": "x" * _PADDING_BYTES},
                    "ttlInSeconds": _PADDING_SECONDS,
                }
                await client.send(core, "PUT_DOCUMENT", payload)
            except Unavailable:
                return
    raise RuntimeError("No write got a 503 on the full disk.")
