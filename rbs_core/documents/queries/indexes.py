"""Indexes on the fields of documents, and each project's catalogue of them.

An index is a set of rows, its entries, which are committed with their documents. An entry's order is the codes of the
indexed fields or of one word (see entries.py), and then the document's order of creation.
Its data is the document's key.

A template's entry with several fields is one index for each run of leading fields. So whichever of them a query fixes
or orders by, the ties come oldest first.

Every write loads its project's catalogue in its own transaction. So all processes keep the same indexes, whatever
template each of them has.
"""

from functools import cache
from typing import Literal

from msgspec import Struct

from rbs_core.documents.queries.entries import field_entries, word_entries
from rbs_core.documents.queries.fields import Document, sort_reader_of
from rbs_core.documents.queries.ordering import SEPARATOR
from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import Names, PathPattern, parse_path_pattern
from rbs_core.storage.rows import Change, Row, project_id_in
from rbs_core.storage.spans import INDEX_PREFIX
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

# Past the first few, each entry that a change writes counts as so many bytes of its cost. That cost limits a batch, and
# moves a long write off the event loop.
_BYTES_FOR_AN_ENTRY = 2000
_FREE_ENTRIES = 8


class Index(Struct, frozen=True):
    """One index, on some fields of the collections that match a pattern."""

    # Never used again, so an index that is added again does not meet the remains of the old one.
    id: str
    collection: str
    fields: tuple[str, ...]
    state: Literal["building", "ready", "dropped"]
    # It lists the documents of all those collections together, and not each collection's apart.
    is_across: bool = False
    # It lists the words in its fields, and not their values.
    is_search: bool = False

    @property
    def pattern(self) -> PathPattern:
        """Matches the paths of the indexed collections."""
        return parse_path_pattern(self.collection)

    @property
    def prefix(self) -> str:
        """What the keys of its entries start with."""
        return INDEX_PREFIX + self.id

    def group_for(self, collection_key: str) -> str:
        """The group of rows that holds a collection's entries."""
        return self.prefix if self.is_across else f"{self.prefix}/{collection_key}"

    def entries(self, document: Document) -> dict[str, Row]:
        """A document's entries, by their keys."""
        row = document.row
        if self.is_search:
            starts = {start.rstrip(SEPARATOR): start for start in word_entries(self.fields, document)}
        else:
            starts = {str(number): start for number, start in enumerate(field_entries(self.fields, document))}
        target, group = row.key.encode(), self.group_for(row.group)
        rows = (
            Row(f"{self.prefix}/{row.key}/{name}", target, group, start + row.order) for name, start in starts.items()
        )
        return {entry.key: entry for entry in rows}


class Catalogue(Struct, frozen=True):
    """The indexes of one project."""

    project_id: str
    indexes: tuple[Index, ...]

    @property
    def is_finished(self) -> bool:
        """Whether no index is left to build or to delete."""
        return all(index.state == "ready" for index in self.indexes)


CATALOGUES = Table(
    "indexes",
    Catalogue,
    key=lambda catalogue: (catalogue.project_id,),
    hashed=False,
    # The builder scans for work each second, so it must not meet every project.
    order=lambda catalogue: None if catalogue.is_finished else catalogue.project_id,
)

# Every write needs the catalogue, so neither its key nor its record is worked out each time. This holds each project's
# last one, and the indexes in it that are not dropped.
_last_catalogues: dict[str, tuple[bytes, PathIndex[Index]]] = {}


@cache
def catalogue_key(project_id: str) -> str:
    """The key of a project's catalogue."""
    return CATALOGUES.key(project_id)


def indexes_in(catalogue: Row | None) -> tuple[Index, ...]:
    """The indexes in a catalogue's row, in whatever state."""
    return CATALOGUES.decode(catalogue).indexes if catalogue else ()


def indexes_matching(catalogue: Row | None, names: Names) -> list[Index]:
    """The indexes that are not dropped, and that cover a collection or may do so."""
    if catalogue is None:
        return []
    last = _last_catalogues.get(catalogue.key)
    if last is None or last[0] != catalogue.data:
        kept = PathIndex((index.pattern, index) for index in indexes_in(catalogue) if index.state != "dropped")
        last = _last_catalogues[catalogue.key] = catalogue.data, kept
    return last[1].matching(names)


def indexes_of(catalogue: Row | None, collection_key: str) -> list[Index]:
    """The indexes that a collection's writes must keep up to date."""
    return indexes_matching(catalogue, collection_key.split("/")[1:])


def update_entries(transaction: Transaction, change: Change) -> None:
    """Brings a changed document's entries up to date, in the transaction that changes it."""
    catalogue = transaction.get(catalogue_key(project_id_in(change.key)))
    indexes = indexes_of(catalogue, change.key.rpartition("/")[0]) if catalogue else None
    if not indexes:
        return
    old, new = (Document(row) if row else None for row in (change.old, change.new))
    for index in indexes:
        if old and new and index.state == "ready" and _agree(old, new, index.fields):
            continue
        written = len(transaction.writes)
        before, after = (index.entries(document) if document else {} for document in (old, new))
        for key in before.keys() - after.keys():
            transaction.delete(key)
        for key, entry in after.items():
            # While it is being built, the entry may not be there yet, and the builder must meet this write.
            if entry != before.get(key) or index.state == "building":
                transaction.put(entry)
        transaction.changed_bytes += max(len(transaction.writes) - written - _FREE_ENTRIES, 0) * _BYTES_FOR_AN_ENTRY


def _agree(old: Document, new: Document, fields: tuple[str, ...]) -> bool:
    """Whether a write left these fields as they were. A list counts as changed, since in Python [1] == [True]."""
    # A rewind may give a document another place, with which each of its entries ends.
    if old.row.order != new.row.order:
        return False
    values = ((sort_reader_of(field)(old), sort_reader_of(field)(new)) for field in fields)
    return all(type(before) is type(after) is not list and before == after for before, after in values)
