"""Gives a document a file back that it had before, for a rewind."""

from rbs_core.documents.stored_files import DETACHED_BLOBS, DetachedBlob, file_of
from rbs_core.files.removal import HISTORY_FILES, HistoryFiles
from rbs_core.storage.rows import Row
from rbs_core.storage.transaction import Transaction


def keys_to_reattach(earlier: Row) -> list[str]:
    """What a transaction must load to give a document the file of an earlier row."""
    file = file_of(earlier)
    return [DETACHED_BLOBS.key(file.blob_id), HISTORY_FILES.key()] if file else []


def can_reattach(transaction: Transaction, current: Row | None, earlier: Row) -> bool:
    """False if the earlier row has a file whose bytes are gone, or are being removed."""
    if earlier.file is None or (current and current.file == earlier.file):
        return True
    blob = _detached(transaction, earlier)
    return blob is not None and blob.state in ("released", "history")


def reattach(transaction: Transaction, earlier: Row) -> None:
    """Takes the earlier row's blob out of the history. The same transaction must write that row's file again."""
    blob = _detached(transaction, earlier)
    if blob is None:
        return
    DETACHED_BLOBS.delete(transaction, DETACHED_BLOBS.key_of(blob))
    if blob.state == "history":
        total = HISTORY_FILES.get(transaction, HISTORY_FILES.key()) or HistoryFiles()
        HISTORY_FILES.put(transaction, HistoryFiles(total.size - blob.size))


def _detached(transaction: Transaction, row: Row) -> DetachedBlob | None:
    file = file_of(row)
    return DETACHED_BLOBS.get(transaction, DETACHED_BLOBS.key(file.blob_id)) if file else None
