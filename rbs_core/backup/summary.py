"""What an export holds in outline: enough to import it, and to tell which store it came from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from rbs_core.backup import file, format_1
from rbs_core.gateway.projects import SERVED_PROJECTS
from rbs_core.storage.rows import Record, Row, is_system_key
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import MAX_GROUP_KEYS, VERSION_LENGTH

_STORED = (Row, Record)


class Moment(Struct, frozen=True, order=True):
    """When in a store's history an export was made. The clock counts only where no document changed in between."""

    last_position: int
    made_at: str
    latest_version: str


# Each import leaves the Moment of its export, under an id of its own.
IMPORTS = Table("imports", Moment, hashed=False)


@dataclass
class Summary:
    """The outline of an export, which grows as each row and record is added."""

    header: file.Header
    last_position: int = 0
    latest_version: str = ""
    lines: int = 0
    documents: int = 0
    # Of the documents, how many have a file, and how many of those were exported without its bytes.
    files: int = 0
    lost_files: int = 0
    # How many have their bytes beside the export, as in a backup.
    referenced_files: int = 0
    # The millisecond at which each project was first served. These identify a store, and no later write changes them.
    projects: set[tuple[str, int]] = field(default_factory=set)
    # The imports that the store descends from, by their rows' keys.
    imports: dict[str, Moment] = field(default_factory=dict)

    @property
    def moment(self) -> Moment:
        return Moment(self.last_position, self.header.made_at, self.latest_version)

    def add(self, item: Row | Record) -> None:
        self.lines += 1
        if isinstance(item, Record):
            self.note_versions(*(change.version for change in item.changes()))
        elif not is_system_key(item.key):
            self.documents += 1
            self.files += item.file is not None
            self.latest_version = max(self.latest_version, item.version, item.order)
        elif item.key.startswith(SERVED_PROJECTS.prefix):
            self.projects.add((item.key, _first_served_at(item)))
        elif item.key.startswith(IMPORTS.prefix):
            self.imports[item.key] = IMPORTS.decode(item)
        elif self.header.store_format == 1:
            self.note_versions(format_1.delivery_version(item))

    def note_versions(self, *versions: str) -> None:
        self.latest_version = max((self.latest_version, *versions))


def summarize(source: file.Source, advance: Callable[[int], None], name: str = "") -> Summary:
    """Reads the whole export, and refuses a bad one."""
    name = name or str(source)
    with file.reading(source, name) as (header, items):
        return _summary_of(header, items, advance, name)


def _summary_of(
    header: file.Header, items: Iterator[file.Item | file.End], advance: Callable[[int], None], name: str
) -> Summary:
    summary = Summary(header)
    files_found, file_key = 0, ""
    for item in items:
        if isinstance(item, _STORED):
            try:
                summary.add(item)
            except msgspec.DecodeError as error:
                raise file.DamagedExport(f"{name} is damaged: one of core's records cannot be read: {error}") from None
            if summary.lines % MAX_GROUP_KEYS == 0:
                advance(MAX_GROUP_KEYS)
        elif isinstance(item, file.End):
            summary.last_position = item.last_position
            summary.note_versions(item.latest_version or "")
        else:
            summary.lost_files += isinstance(item, file.LostFile)
            summary.referenced_files += isinstance(item, file.FileReference)
            files_found += item.key != file_key
            file_key = item.key
    if files_found != summary.files:
        raise file.DamagedExport(f"{name} is damaged: it names {summary.files:,} files, and holds {files_found:,}.")
    if not re.fullmatch(f"([0-9a-f]{{{VERSION_LENGTH}}})?", summary.latest_version):
        raise file.DamagedExport(f"{name} is damaged: one of core's records has a malformed version.")
    return summary


def _first_served_at(row: Row) -> int:
    unmigrated = format_1.first_served_at(row)
    return SERVED_PROJECTS.decode(row).first_served_at if unmigrated is None else unmigrated
