"""A backup restores whole, as the store was at one moment after it began. No good one is pruned."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from math import inf
from random import Random
from time import monotonic

from msgspec import Struct

from torture.client import Unanswered, all_of, until_answered
from torture.core import Core
from torture.features.feature import Feature
from torture.features.files import download
from torture.features.restoring import RestoreFailed, restored
from torture.history import Data, History
from torture.plan import CALL_SECONDS
from torture.project import COLLECTIONS, PHOTOS
from torture.settings import BACKUPS_TO_KEEP
from torture.versions import Documents

# A round starts four processes, so it is followed by a pause of so many times its length.
_PAUSE = 3
_WRITES_BETWEEN = 10


class Backup(Struct):
    """A BACK_UP that was acknowledged."""

    counted_as = "backups"

    began: float


class Listing(Struct):
    # So many backups had been acknowledged before it.
    made: int
    # Newest first.
    names: list[str]


class Restore(Struct):
    counted_as = "restores"

    # "newest", or the name that was asked for.
    name: str
    # It must hold all that was acknowledged before this.
    since: float
    ended: float = inf
    error: str = ""
    documents: dict[str, Data] = {}
    # The documents whose file is not the whole one that they name.
    damaged: list[str] = []


class Backups(Feature):
    """Each round makes two backups, at once or in turn, lists them, and restores the newest or the oldest."""

    _is_stopped = False

    @cached_property
    def _in_a_round(self) -> asyncio.Lock:
        return asyncio.Lock()

    @cached_property
    def _since(self) -> dict[str, float]:
        return {}

    def is_warm(self) -> bool:
        return bool(self._history.all(Listing))

    async def run(self, random: Random) -> None:
        while not self._is_stopped:
            began = monotonic()
            async with self._in_a_round:
                with suppress(Unanswered):
                    await self._round(random)
            if self.is_warm():
                await asyncio.sleep(_PAUSE * (monotonic() - began))
            await asyncio.sleep(0.1)

    async def stop(self) -> None:
        async with self._in_a_round:
            self._is_stopped = True

    async def _round(self, random: Random) -> None:
        first, second = random.choices(self._cores, k=2)
        with suppress(Unanswered):
            if self.is_warm() and random.random() < 0.5:
                await all_of(self._back_up(first), self._back_up(second))
            else:
                await self._back_up(first)
                if not self.is_warm():
                    await self._wait_for_writes()
                await self._back_up(second)
        since = max((backup.began for backup in self._history.all(Backup)), default=None)
        if since is None:
            return
        with suppress(Unanswered):
            if names := await self._list(random.choice(self._cores)):
                self._since.setdefault(names[0], since)
            if len(self._history.all(Restore)) % 3 == 2 and names:
                await self._restore_an_old_one(names[-1])
                return
        self._history.add(await self._restore(Restore("newest", since)))

    async def _wait_for_writes(self) -> None:
        """Without some between the first two backups, an old one could pass for the new."""
        known, give_up_at = len(self._history.writes), monotonic() + CALL_SECONDS
        while monotonic() < give_up_at:
            if sum(write.is_acknowledged for write in self._history.writes[known:]) >= _WRITES_BETWEEN:
                return
            await asyncio.sleep(0.02)

    async def _back_up(self, core: Core) -> None:
        began = monotonic()
        await self._client.admin(core, "rbs.admin.request.BACK_UP", {})
        self._history.add(Backup(began))

    async def _list(self, core: Core) -> list[str]:
        """Twice, since one listing may overlap the pruning by a backup that the server retries by itself."""
        made = len(self._history.all(Backup))
        first = (await self._client.admin(core, "rbs.admin.request.LIST_BACKUPS", {})).response
        second = (await self._client.admin(core, "rbs.admin.request.LIST_BACKUPS", {})).response
        if first["data"] != second["data"] or (first["lastError"] and not first["data"]):
            raise Unanswered
        return self._history.add(Listing(made, [backup["name"] for backup in first["data"]])).names

    async def _restore_an_old_one(self, name: str) -> None:
        restore = await self._restore(Restore(name, self._since.get(name, -inf)))

        async def enter_unless_pruned() -> None:
            if not restore.error or name in await self._list(self._cores[0]):
                self._history.add(restore)

        await until_answered(enter_unless_pruned, CALL_SECONDS)

    async def _restore(self, restore: Restore) -> Restore:
        try:
            async with restored(self._facilities, None if restore.name == "newest" else restore.name) as server:
                for path in COLLECTIONS:
                    found = await self._client.pages(server, "QUERY_DOCUMENTS", {"path": path}, as_admin=True)
                    restore.documents |= {document["path"]: document["data"] for document in found}
                for path in filter(lambda path: path.startswith(PHOTOS), restore.documents):
                    file = await download(self._client, server, path, as_admin=True)
                    if not file.is_whole or file.op != restore.documents[path]["op"]:
                        restore.damaged.append(path)
        except (RestoreFailed, Unanswered) as error:
            restore.error = repr(error)
        restore.ended = monotonic()
        return restore


def backups_restore_whole(history: History, documents: Documents) -> Iterator[str]:
    for restore in history.all(Restore):
        name = f"the backup ({restore.name})"
        if restore.error:
            yield f"{name} could not be restored: {restore.error}"
            continue
        for path in restore.damaged:
            yield f"{name} does not hold the whole file of {path}"
        yield from (f"in {name}, {objection}" for objection in _objections_to(restore, history, documents))


def _objections_to(restore: Restore, history: History, documents: Documents) -> Iterator[str]:
    held = {data["op"] for data in restore.documents.values()}
    writes = [write for write in history.writes if write.op in held]
    # It shows one moment, which cannot be before any write that it holds was sent.
    moment = max([restore.since, *(write.began for write in writes)])
    for path in {*documents, *restore.documents}:
        data, versions = restore.documents.get(path), documents[path]
        if objection := versions.objection_to(data["op"] if data else None, moment, restore.ended):
            yield f"{path} {objection}"
        place = versions.place_of_op.get(data["op"]) if data else None
        if place is not None and data != versions.changes[place].new:
            yield f"{path} is {data}, which it never was"
    for write in writes:
        if write.kind == "batch" and len(documents[write.path].writes) == 1 and write.path not in restore.documents:
            yield f"the batch {write.op} lacks {write.path}"


def no_good_backup_is_pruned(history: History, documents: Documents) -> Iterator[str]:
    seen: list[str] = []
    for listing in history.all(Listing):
        if len(listing.names) < min(listing.made, BACKUPS_TO_KEEP):
            yield f"after {listing.made} backups, only {listing.names} are left"
        # A backup's name ends with its number.
        seen = sorted({*seen, *listing.names}, key=lambda name: -int(name.rpartition("-")[2]))[:BACKUPS_TO_KEEP]
        if missing := [name for name in seen if name not in listing.names]:
            yield f"{missing} were pruned, and {listing.names} are left"
