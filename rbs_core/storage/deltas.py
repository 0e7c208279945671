"""Keeps the changes of large documents small in the change log.

Such a change holds its old data as a delta against its new data, and usually leaves the new data out: the document's
next change gives that, or else its row. So a record depends only on what is newer, and the oldest can always go.
"""

import struct
import zlib
from collections.abc import Callable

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
# How many bytes are as in the base at the start, and at the end, and the CRC-32 of the data.
_TRAILER = struct.Struct("<III")


class WrongBase(ValueError):
    """A delta was applied to other data than it was made against."""


def make_delta(data: bytes, base: bytes) -> bytes:
    """What gives `data` to whoever has `base`: a Zstandard frame for the part between their equal ends, and a trailer.

    Zstandard would find those ends too, but takes ten times as long to index them.
    """
    most = min(len(data), len(base))
    view = memoryview(base)
    start = _longest(most, lambda begin, end: data.startswith(view[begin:end], begin))
    rest = _longest(most - start, lambda begin, end: data.endswith(view[-end : -begin or None], 0, len(data) - begin))
    compressor = zstandard.ZstdCompressor(_LEVEL, _dictionary(base[start : len(base) - rest]))
    return compressor.compress(data[start : len(data) - rest]) + _TRAILER.pack(start, rest, zlib.crc32(data))


def apply_delta(delta: bytes, base: bytes) -> bytes:
    """The data that `make_delta` was given. Raises WrongBase."""
    start, rest, checksum = _TRAILER.unpack(delta[-_TRAILER.size :])
    end = max(len(base) - rest, 0)
    try:
        middle = zstandard.ZstdDecompressor(_dictionary(base[start:end])).decompress(delta[: -_TRAILER.size])
    except zstandard.ZstdError as error:
        raise WrongBase from error
    data = b"".join((base[:start], middle, base[end:]))
    if zlib.crc32(data) != checksum:
        raise WrongBase
    return data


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


def _longest(most: int, are_equal: Callable[[int, int], bool]) -> int:
    """For how many bytes two texts agree, by a binary search. `are_equal` compares them between two offsets."""
    known = 0
    while known < most:
        middle = (known + most + 1) // 2
        if are_equal(known, middle):
            known = middle
        else:
            most = middle - 1
    return known


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
