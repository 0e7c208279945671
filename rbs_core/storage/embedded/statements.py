"""The SQL that stores a group. Many rows go in one statement, as the writer waits for the interpreter after each."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from operator import attrgetter
from typing import Any, TypeVar

from rbs_core.storage.embedded.change_index import tag_statements
from rbs_core.storage.embedded.writer import Statement
from rbs_core.storage.group_commit import Group
from rbs_core.storage.rows import Row

T = TypeVar("T")

ROWS_IN_A_STATEMENT = 100

_VALUES_OF = attrgetter("key", "group", "order", "version", "created_at", "updated_at", "deadline", "data", "file")
_INDEXED_VALUES_OF = attrgetter("group", "order", "deadline")
_ROW_MARKS = "(?,?,?,?,?,?,?,?,?)"
_REPLACE = "REPLACE INTO rows VALUES {}"
# It names no indexed column, so it changes only the row's own pages, where REPLACE changes those of each index too.
_UPDATE_IN_PLACE = (
    "INSERT INTO rows VALUES {} ON CONFLICT (key) DO UPDATE SET token = excluded.token, "
    "created_at = excluded.created_at, updated_at = excluded.updated_at, data = excluded.data, file = excluded.file"
)


def statements_for(group: Group, loaded: Mapping[str, Row]) -> list[Statement]:
    """What stores the group's rows and its changes. `loaded` are the rows that it was decided on."""
    deleted, replaced, updated = [], [], []
    for key, row in group.writes.items():
        if row is None:
            deleted.append(key)
        elif key in loaded and _INDEXED_VALUES_OF(loaded[key]) == _INDEXED_VALUES_OF(row):
            updated.append(row)
        else:
            replaced.append(row)
    statements: list[Statement] = []
    if deleted:
        statements += [(f"DELETE FROM rows WHERE key IN ({marks(keys)})", keys) for keys in chunks(deleted)]
    if replaced:
        statements += _storing(_REPLACE, replaced)
    if updated:
        statements += _storing(_UPDATE_IN_PLACE, updated)
    for record, tags in group.records():
        statements.append(("INSERT INTO changes (at, data) VALUES (?, ?)", (group.now, record)))
        statements += tag_statements(tags)
    return statements


def _storing(statement: str, rows: list[Row]) -> Iterator[Statement]:
    for some in chunks(rows):
        yield statement.format(marks(some, _ROW_MARKS)), list(chain.from_iterable(map(_VALUES_OF, some)))


def chunks(items: list[T]) -> Iterator[list[T]]:
    """The items in parts that each suit one statement."""
    for start in range(0, len(items), ROWS_IN_A_STATEMENT):
        yield items[start : start + ROWS_IN_A_STATEMENT]


def marks(items: Collection[Any], mark: str = "?") -> str:
    """A placeholder for each item."""
    return ",".join([mark] * len(items))
