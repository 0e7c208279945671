"""Changes documents in a transaction. Every change goes through here, so that it is logged and indexed."""

from collections.abc import Callable, Collection

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from rbs_core.documents.queries.indexes import catalogue_key, update_entries
from rbs_core.documents.stored_files import StoredFile, release_file
from rbs_core.model.clock import SECOND
from rbs_core.model.document import Patch
from rbs_core.model.errors import Conflict, NotFound
from rbs_core.project.call import Call
from rbs_core.storage.rows import Author, Cause, Change, Row, is_live, is_system_key, project_id_in
from rbs_core.storage.transaction import Transaction


class Put(Struct, frozen=True):
    """One put of one document. Whether the caller may make it is for write_plans.py to say."""

    key: str
    patch: Patch
    author: Author
    if_not_exist: bool = False
    update_token: str | UnsetType = UNSET
    ttl_in_seconds: int | UnsetType = UNSET
    if_exists: bool = False
    # Takes the place of the document's file. Without it, that stays.
    file: StoredFile | None = None

    def apply(self, transaction: Transaction, evaluate: Callable[[Row | None, bytes], None] | None = None) -> Row:
        """Writes the document, and returns its new row.

        `evaluate` is given the old row and the resulting data, and may raise. It goes before any other error, as those
        tell of the document.
        """
        old, now = live_row(transaction, self.key), transaction.now
        data, problem = self.patch.applied_to(old.data if old else None)
        if evaluate:
            evaluate(old, data)
        if self.if_exists and not old:
            raise NotFound("there is no such document, and ifExists is set")
        if old and self.if_not_exist:
            raise Conflict("the document exists, and ifNotExist is set")
        check_update_token(old, self.update_token)
        if problem:
            raise problem
        version = transaction.next_version()
        kept_deadline = old.deadline if old else None
        new = Row(
            key=self.key,
            data=data,
            group=self.key.rpartition("/")[0],
            order=old.order if old else version,
            version=version,
            created_at=old.created_at if old else now,
            # Another process's clock may be ahead of this one.
            updated_at=max(now, old.updated_at) if old else now,
            deadline=kept_deadline if self.ttl_in_seconds is UNSET else now + self.ttl_in_seconds * SECOND,
            file=self.file.encode() if self.file else (old.file if old else None),
        )
        transaction.put(new)
        _record(transaction, Change(self.key, old, new, version, new.updated_at, self.author))
        return new


def keys_to_write(keys: Collection[str]) -> set[str]:
    """What a transaction must load to write these documents."""
    return {*keys, *(catalogue_key(project_id_in(key)) for key in keys if not is_system_key(key))}


def author_of(call: Call) -> Author:
    """Whom the change log names for a call's writes."""
    return Author(call.caller.identity, call.caller.user_id)


def live_row(transaction: Transaction, key: str) -> Row | None:
    """A document's row, unless it is absent. One that is past its deadline is removed here, and counts as absent."""
    row = transaction.get(key)
    if row is None or is_live(row, transaction.now):
        return row
    remove(transaction, row, author=None)
    return None


def remove(transaction: Transaction, row: Row, author: Author | None, cause: Cause = "") -> None:
    """Deletes a document. An expiry has no author."""
    transaction.delete(row.key)
    _record(transaction, Change(row.key, row, None, transaction.next_version(), transaction.now, author, cause))


def restore(transaction: Transaction, earlier: Row, author: Author) -> None:
    """For a rewind: writes an earlier row of a document again, as a new version."""
    current = live_row(transaction, earlier.key)
    updated_at = max(transaction.now, (current or earlier).updated_at)
    new = replace(earlier, version=transaction.next_version(), updated_at=updated_at)
    transaction.put(new)
    _record(transaction, Change(new.key, current, new, new.version, updated_at, author, "rewind"))


def check_update_token(row: Row | None, expected: str | UnsetType) -> None:
    """Raises a Conflict if the caller sent an updateToken, and it is not the row's version."""
    if expected is not UNSET and (row is None or row.version != expected):
        raise Conflict("updateToken is not the document's current one; read it again")


def _record(transaction: Transaction, change: Change) -> None:
    transaction.record(change)
    update_entries(transaction, change)
    if change.old and change.old.file:
        release_file(transaction, change.old, change.new)
