"""An export is gzip of JSON lines: a header, rows, records, the bytes of files, and an end that counts them.

Gzip's checksum finds damage, and the end finds a file that was cut short. It is also read unpacked, as a browser or an
editor may have saved it.
"""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from rbs_core.model import clock
from rbs_core.model.errors import CannotStart
from rbs_core.storage.atomic_file import atomic_file
from rbs_core.storage.format import refuse_newer
from rbs_core.storage.rows import Record, Row, is_system_key
from rbs_core.storage.transaction import VERSION_LENGTH

# Of the file's lines. What core's own rows in them mean is the store's format, which the header names apart.
EXPORT_VERSION = 2

_NAME = "rbs-core export"
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WBITS = 16 + zlib.MAX_WBITS
_MAX_LINE_BYTES = 32 << 20

_Version = Annotated[str, Meta(pattern=f"^[0-9a-f]{{{VERSION_LENGTH}}}$")]
_Number = Annotated[int, Meta(ge=0, lt=2**63 - 1)]


# A file, or a stream that is read once.
Source = Path | io.BufferedReader


class DamagedExport(CannotStart):
    """An export is not as it was written."""


class Header(Struct, rename="camel"):
    """An export's first line."""

    format: str
    version: int
    made_at: str = ""
    # The newest format that any of its rows is in. Export version 1 does not name it.
    store_format: int = 1


class _Document(Struct, tag="document", rename="camel", omit_defaults=True):
    # The project's id, and then the path.
    key: Annotated[str, Meta(pattern="^[^#/]+(/[^/]+/[^/]+)+$")]
    data: Raw
    order: _Version
    update_token: _Version
    created_at: _Number
    updated_at: _Number
    deadline: _Number | None
    file: dict[str, Any] | None = None


class _SystemRow(Struct, tag="own"):
    row: Row


class _Changes(Struct, tag="changes"):
    record: Record


class FileBlock(Struct, tag="file-block"):
    """The next bytes of the file of the document with this key. One file's blocks follow each other."""

    key: str
    data: bytes


class FileReference(Struct, tag="file-reference"):
    """Stands for the blocks of a file in a backup, whose bytes lie beside the export."""

    key: str
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    size: _Number


class LostFile(Struct, tag="lost-file"):
    """Stands for the blocks of a file that was damaged or missing. Its document is imported without it."""

    key: str


FileLine = FileBlock | FileReference | LostFile
Item = Row | Record | FileLine


class End(Struct, tag="end", rename="camel"):
    """An export's last line."""

    lines: int
    last_position: _Number
    # No version that the store had given out is higher. Export version 1 does not name it.
    latest_version: _Version | None = None


_LINES = msgspec.json.Decoder(_Document | _SystemRow | _Changes | FileLine | End)
_decode_json = msgspec.json.Decoder().decode
_encode_json = msgspec.json.Encoder().encode


class Writer:
    """Writes an export's lines: the header at once, then its items, and last the end."""

    def __init__(self, stream: IO[bytes], header: Header) -> None:
        self._stream = stream
        self._packer = zlib.compressobj(1, wbits=_GZIP_WBITS)
        self._lines = 0
        self.header = header
        self._write(msgspec.json.encode(self.header) + b"\n")

    def add(self, items: Iterable[Item]) -> None:
        lines = [msgspec.json.encode(_line_of(item)) + b"\n" for item in items]
        self._lines += len(lines)
        self._write(b"".join(lines))

    def begin_files(self) -> None:
        """Starts a second gzip member, which only undoes base64. Looking for repeats in it is slow and finds few."""
        self._stream.write(self._packer.flush())
        self._packer = zlib.compressobj(1, wbits=_GZIP_WBITS, strategy=zlib.Z_HUFFMAN_ONLY)

    def end(self, last_position: int, latest_version: str) -> None:
        self._write(msgspec.json.encode(End(self._lines, last_position, latest_version)) + b"\n")
        self._stream.write(self._packer.flush())

    def _write(self, text: bytes) -> None:
        self._stream.write(self._packer.compress(text))


@contextmanager
def writing_to(stream: IO[bytes], store_format: int, now: int) -> Iterator[Writer]:
    """Gives a Writer whose lines are compressed into the stream."""
    yield Writer(stream, Header(_NAME, EXPORT_VERSION, clock.iso_time(now), store_format))
    stream.flush()


@contextmanager
def creating(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file for an export. It appears only once it is whole, and only its owner may read it."""
    try:
        if path.exists() and not path.is_file():
            raise CannotStart(f"Cannot write {path}: it is not a plain file. To write to standard output, give `-`.")
        with atomic_file(path, draft_prefix=".rbs-export-") as draft:
            yield draft
    except OSError as error:
        raise CannotStart(f"Cannot write {path}: {error.strerror}.") from None


def is_export(path: Path) -> bool:
    """Whether the file's first line is an export's."""
    try:
        with _lines_of(path) as lines:
            return _header_in(next(lines, b"")).format == _NAME
    except (OSError, EOFError, zlib.error, ValueError, msgspec.DecodeError, RecursionError):
        return False


def read(path: Path, name: str = "") -> Iterator[Item | End]:
    """Gives an export's contents, and its End only once the whole file is known to be sound. Errors call it `name`."""
    with reading(path, name or str(path)) as (_, items):
        yield from items


@contextmanager
def reading(source: Source, name: str) -> Iterator[tuple[Header, Iterator[Item | End]]]:
    """Gives the first line, and the rest as `read` does. It refuses what is no export, or a newer version's."""
    with _naming_errors(name), _lines_of(source) as lines:
        yield _checked_header(next(lines, b""), name), _items_in(lines, name)


def references_in(source: Source, name: str) -> Iterator[FileReference]:
    """Those of a backup's export. It parses no other line, and leaves it to gzip's checksum to find damage."""
    with _naming_errors(name), _lines_of(source) as lines:
        _checked_header(next(lines, b""), name)
        for line in lines:
            if line.startswith(b'{"type":"file-reference"'):
                yield msgspec.json.decode(line, type=FileReference)


def _items_in(lines: Iterator[bytes], name: str) -> Iterator[Item | End]:
    for count, text in enumerate(lines):
        try:
            line = _LINES.decode(text)
        except msgspec.DecodeError as error:
            raise ValueError(f"line {count + 2}, not counting blank ones: {error}") from None
        if isinstance(line, _Document):
            yield _row_in(line)
        elif isinstance(line, End):
            if line.lines != count or next(lines, None):
                raise DamagedExport(f"{name} is damaged: it holds other lines than it was written with.")
            yield line
            return
        else:
            yield _item_in(line)
    raise EOFError


@contextmanager
def _naming_errors(name: str) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise DamagedExport(f"{name} is truncated: it ends before its last line.") from None
    except UnicodeDecodeError:
        raise DamagedExport(f"{name} is damaged, or is not an rbs-core export: its text is not UTF-8.") from None
    except (gzip.BadGzipFile, zlib.error, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise DamagedExport(f"{name} is damaged, or is not an rbs-core export: {str(error)[:200]}") from None
    except OSError as error:
        raise CannotStart(f"Cannot read {name}: {error.strerror}.") from None


@contextmanager
def _lines_of(source: Source) -> Iterator[Iterator[bytes]]:
    """Those that are not blank."""
    if isinstance(source, Path) and source.exists() and not source.is_file():
        raise CannotStart(f"Cannot read {source}: it is not a plain file. To read standard input, give `-`.")
    with source.open("rb") if isinstance(source, Path) else source as saved:
        is_packed = saved.peek().startswith(_GZIP_MAGIC)
        # GzipFile's own readline is written in Python.
        stream = io.BufferedReader(gzip.GzipFile(fileobj=saved)) if is_packed else saved
        yield filterfalse(bytes.isspace, iter(partial(stream.readline, _MAX_LINE_BYTES), b""))


def _header_in(line: bytes) -> Header:
    if not line:
        raise EOFError
    return msgspec.json.decode(line.decode("utf-8-sig"), type=Header)


def _checked_header(line: bytes, name: str) -> Header:
    header = _header_in(line)
    if header.format != _NAME:
        raise ValueError("its first line names another format")
    if header.version > EXPORT_VERSION:
        raise CannotStart(
            f"{name} has the newer export version {header.version}, and this rbs-core reads up to {EXPORT_VERSION}. "
            "Upgrade rbs-core."
        )
    refuse_newer(f"The store in {name}", header.store_format)
    return header


def _line_of(item: Item) -> _Document | _SystemRow | _Changes | FileLine:
    if isinstance(item, FileLine):
        return item
    if isinstance(item, Record):
        return _Changes(item)
    if is_system_key(item.key):
        return _SystemRow(item)
    record = msgspec.msgpack.decode(item.file) if item.file else None
    return _Document(
        item.key, Raw(item.data), item.order, item.version, item.created_at, item.updated_at, item.deadline, record
    )


def _item_in(line: _SystemRow | _Changes | FileLine) -> Item:
    if isinstance(line, FileLine):
        return line
    if isinstance(line, _Changes):
        return line.record
    return line.row


def _row_in(line: _Document) -> Row:
    # Queries look for substrings of the stored text, so it must be spelt as a put would spell it, even after an edit.
    group, data = line.key.rpartition("/")[0], _encode_json(_decode_json(str(line.data, "utf-8")))
    if not data.startswith(b"{"):
        raise ValueError(f"the data of {line.key} is not an object")
    record = None if line.file is None else msgspec.msgpack.encode(line.file)
    return Row(
        line.key, data, group, line.order, line.update_token, line.created_at, line.updated_at, line.deadline, record
    )
