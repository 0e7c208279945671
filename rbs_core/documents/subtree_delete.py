"""Deletes all that is beneath a path, in steps, so that other calls are served meanwhile."""

from collections.abc import AsyncIterator
from functools import partial

from msgspec import UNSET, Struct, UnsetType

from rbs_core.documents.guard import Guard, denied
from rbs_core.documents.orphans import preventing_orphans
from rbs_core.documents.steps import change_each
from rbs_core.documents.writes import author_of, check_update_token, keys_to_write, live_row, remove
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import AccessDenied, quoted
from rbs_core.model.path import Path
from rbs_core.project.call import Call
from rbs_core.storage.essential import essential_writes
from rbs_core.storage.rows import Cause, Row, RowMetadata, document_key, is_live, path_in, range_beneath
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import MAX_TRANSACTION_SECONDS, ROWS_IN_A_STEP, Transaction, in_steps, version_before

_CHECKED_IN_A_STEP = 50


class SubtreeDeleteStart(Struct):
    """The version at which a subtree delete began. Nothing reads it: it is there so that the start is a write."""

    version: str


LAST_SUBTREE_DELETE = Table("subtree-delete", SubtreeDeleteStart, key=lambda start: (), exported=False)


class SubtreeDelete:
    """One recursive delete. The access rules are evaluated once, at the start, and later writes are left alone."""

    def __init__(self, core: Core, call: Call, root: Path, cause: Cause = "") -> None:
        self._core = core
        self._store = core.store
        self._call = call
        self._root = root
        self._cause = cause
        self._guard = Guard(core.store, call, "delete")
        self._key = document_key(call.project.id, root)
        self._start = self._recent = ""
        # A write that was under way at the start has a lower version, yet may commit behind the check. So of the
        # versions that are as recent as that, only those go that were seen to be allowed.
        self._recent_allowed: set[str] = set()

    async def run(self, update_token: str | UnsetType = UNSET) -> Commit[None]:
        """Does all but the last step, which it returns."""
        if self._root.is_collection and not await self._guard.evaluate_collection(self._root):
            raise denied("delete", self._root)
        named = await self._guard.read(self._root) if self._root.is_document else None
        named = named if named and is_live(named, self._store.now()) else None
        with essential_writes():
            self._start = await self._store.commit([], _mark_the_start)
        self._recent = version_before(self._start, MAX_TRANSACTION_SECONDS)
        if not self._call.caller.is_admin:
            await self._check_every_document()
        if named:
            check_update_token(named, update_token)
            self._recent_allowed.add(named.version)
        postponed_depths: set[int] = set()
        async for rows in self._rows_to_delete():
            if rows:
                # An absent document is a 204, but nothing beneath it goes under a token that cannot hold.
                check_update_token(named, update_token)
            postponed = {row.key for row in rows if self._must_go_last(row)}
            postponed_depths.update(key.count("/") for key in postponed)
            for keys, size in in_steps(row for row in rows if row.key not in postponed):
                await change_each(self._store, keys, size, self._delete_one)
        for depth in sorted(postponed_depths, reverse=True):
            await self._delete_postponed(depth)
        return await self._checked_step([self._key] if named else [])

    def _must_go_last(self, row: RowMetadata) -> bool:
        """Whether the rules look it up. Its next creator would then own whatever was still beneath it."""
        access = self._call.project.access
        return access.looks_up_ancestors and access.governs_descendants(path_in(row.key).names)

    async def _delete_postponed(self, depth: int) -> None:
        async for rows in self._rows_to_delete():
            level = [row for row in rows if row.key.count("/") == depth]
            for start in range(0, len(level), _CHECKED_IN_A_STEP):
                for keys, size in in_steps(level[start : start + _CHECKED_IN_A_STEP]):
                    step = await self._checked_step(keys)
                    await self._store.commit(step.keys, step.decide, size)

    async def _checked_step(self, keys: list[str]) -> Commit[None]:
        step = Commit(keys_to_write(keys), partial(self._delete, keys))
        return await preventing_orphans(self._core, self._call, step, deletes=[path_in(key) for key in keys])

    async def _check_every_document(self) -> None:
        async for rows in self._rows_to_delete():
            for row, decision in zip(rows, await self._guard.evaluate_listed(rows), strict=True):
                if decision is False:
                    # It does not say which: the caller may not be meant to know that it exists.
                    raise AccessDenied(f"a document beneath {quoted(self._root.text)} is not this caller's to delete")
                if decision and row.version >= self._recent:
                    self._recent_allowed.add(row.version)

    async def _rows_to_delete(self) -> AsyncIterator[list[RowMetadata]]:
        after, before = range_beneath(self._key)
        while rows := await self._store.keys(after, before, ROWS_IN_A_STEP):
            now = self._store.now()
            yield [row for row in rows if row.version < self._start and is_live(row, now)]
            after = rows[-1].key

    def _delete(self, keys: list[str], transaction: Transaction) -> None:
        for key in keys:
            self._delete_one(key, transaction)

    def _delete_one(self, key: str, transaction: Transaction) -> None:
        row = live_row(transaction, key)
        if row and row.version < self._start and self._was_allowed(row):
            remove(transaction, row, author_of(self._call), self._cause)

    def _was_allowed(self, row: Row) -> bool:
        return self._call.caller.is_admin or row.version < self._recent or row.version in self._recent_allowed


def _mark_the_start(transaction: Transaction) -> str:
    # Only a transaction that writes is sure to get a lower version than every later one.
    version = transaction.next_version()
    LAST_SUBTREE_DELETE.put(transaction, SubtreeDeleteStart(version))
    return version
