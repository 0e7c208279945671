"""Lets an export hold back from removal the blobs that its snapshot names.

A hold is an object at the location, because an export cannot write to an embedded store while its server runs.
The remover reads the holds after it has chosen its blobs, and an export takes its snapshot after it has made its hold.
So either the remover sees the hold, or the snapshot is too late to name those blobs.
"""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
from msgspec import Struct

from rbs_core.concurrency.periodic import repeating
from rbs_core.files.locations.interface import Location, LocationFailed
from rbs_core.model import clock
from rbs_core.storage.transaction import MAX_TRANSACTION_SECONDS

_FOLDER = "holds"
_LASTS = 20 * clock.SECOND
_RENEWAL_SECONDS = 4
# A blob is released at the time that its transaction began, by another machine's clock.
_MARGIN = (MAX_TRANSACTION_SECONDS + 2) * clock.SECOND


class _Hold(Struct):
    since: int
    until: int


@asynccontextmanager
async def holding_blobs(location: Location) -> AsyncIterator[None]:
    """While the block lasts, no blob is removed that a document has at its start. Take the snapshot within it.

    The hold is renewed on the event loop, and lapses 20 s after that has stopped.
    """
    name, since = f"{_FOLDER}/{secrets.token_hex(8)}", clock.now()

    async def renew() -> None:
        await location.put(name, msgspec.json.encode(_Hold(since, clock.now() + _LASTS)))

    await renew()
    try:
        async with repeating(renew, _RENEWAL_SECONDS):
            yield
    finally:
        with suppress(LocationFailed):
            await location.delete(name)


async def held_since(location: Location) -> int | None:
    """The time from which released blobs must stay, or None if nothing holds them. It deletes lapsed holds."""
    times = []
    for name in await location.names_in(_FOLDER):
        try:
            hold = msgspec.json.decode(await location.get(name) or b"", type=_Hold)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            continue
        if hold.until > clock.now():
            times.append(hold.since - _MARGIN)
        else:
            await location.delete(name)
    return min(times, default=None)
