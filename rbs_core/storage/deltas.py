"""Keeps the changes of large documents small in the change log.

Such a change holds its old data as a delta against its new data, and usually leaves the new data out: the document's
next change gives that, or else its row. So a record depends only on what is newer, and the oldest can always go.
"""

import zlib

import zstandard
from msgspec.structs import replace

from rbs_core.storage.rows import Change, Delta

# Smaller documents are logged whole, which is quicker to write and to read.
LARGE_BYTES = 4096
# On average one change in so many keeps its new data, which bounds the work of rebuilding a version.
_WHOLE_EVERY = 32
# Or more of them, so that the deltas between two add up to about this many documents.
_DOCUMENTS_BETWEEN = 4
# Lower levels lose sight of the start of a base of 1 MiB.
_LEVEL = 3


def make_delta(data: bytes, base: bytes) -> bytes:
    """A Zstandard frame that gives `data` to whoever has `base`."""
    return zstandard.ZstdCompressor(_LEVEL, _dictionary(base), write_checksum=True).compress(data)


def apply_delta(delta: bytes, base: bytes) -> bytes:
    """The data that `make_delta` was given. Raises ZstdError if the base is another."""
    return zstandard.ZstdDecompressor(_dictionary(base)).decompress(delta)


def is_delta(data: bytes) -> bool:
    """Tells a delta from JSON."""
    return data.startswith(zstandard.FRAME_HEADER)


def compact(change: Change) -> Change:
    """The change as the log holds it. `versions.in_full` is the reverse."""
    old, new = change.old, change.new
    if old is None or new is None or len(old.data) < LARGE_BYTES:
        return change
    delta = Delta(make_delta(old.data, new.data), len(old.data) + len(new.data))
    # The next change of a small document is not tagged, so it could not be found.
    if len(new.data) >= LARGE_BYTES and not _keeps_new_data(change.version, len(delta.frame) / len(new.data)):
        new = replace(new, data=b"")
    return replace(change, old=replace(old, data=b""), new=new, delta=delta)


def _keeps_new_data(version: str, changed_share: float) -> bool:
    """It goes by the version's hash, as a write knows nothing of the changes before it."""
    return zlib.crc32(version.encode()) / 2**32 < max(1 / _WHOLE_EVERY, changed_share / _DOCUMENTS_BETWEEN)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
