"""The SQL that stores a group.

After each statement, the writer's thread must wait for the interpreter's lock, which a busy event loop seldom gives up.
So a group is one INSERT into a view, whose triggers make the writes. It then commits while the loop runs other calls.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, TypeVar

from rbs_core.storage.embedded.change_index import as_json
from rbs_core.storage.group_commit import Group
from rbs_core.storage.rows import Row

T = TypeVar("T")

Statement = tuple[str, Sequence[Any]]

ROWS_IN_A_STATEMENT = 100

# It is temporary, and so no part of the file. An update names no indexed column, and so changes only the row's own
# pages, where a replacement changes those of each index too. A record's tags come in the column `key`.
CREATE_WRITES_VIEW = """
CREATE TEMP VIEW writes (kind, key, grp, ord, token, created_at, updated_at, deadline, data, file)
AS SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0;

CREATE TEMP TRIGGER delete_row INSTEAD OF INSERT ON writes WHEN new.kind = 'delete' BEGIN
    DELETE FROM rows WHERE key = new.key;
END;
CREATE TEMP TRIGGER replace_row INSTEAD OF INSERT ON writes WHEN new.kind = 'replace' BEGIN
    REPLACE INTO rows
    VALUES (new.key, new.grp, new.ord, new.token, new.created_at, new.updated_at, new.deadline, new.data, new.file);
END;
CREATE TEMP TRIGGER update_row INSTEAD OF INSERT ON writes WHEN new.kind = 'update' BEGIN
    UPDATE rows
    SET token = new.token, created_at = new.created_at, updated_at = new.updated_at, data = new.data, file = new.file
    WHERE key = new.key;
END;
CREATE TEMP TRIGGER add_record INSTEAD OF INSERT ON writes WHEN new.kind = 'record' BEGIN
    INSERT INTO changes (at, data) VALUES (new.created_at, new.data);
    INSERT INTO change_tags SELECT value, last_insert_rowid() FROM json_each(new.key);
END;
"""

_WRITE_MARKS = "(?,?,?,?,?,?,?,?,?,?)"
_VALUES_OF = attrgetter("key", "group", "order", "version", "created_at", "updated_at", "deadline", "data", "file")
_INDEXED_VALUES_OF = attrgetter("group", "order", "deadline")


def statements_for(group: Group, loaded: Mapping[str, Row]) -> list[Statement]:
    """What stores the group's rows and its changes. `loaded` are the rows that it was decided on."""
    writes = []
    for key, row in group.writes.items():
        if row is None:
            writes.append(("delete", *_VALUES_OF(Row(key))))
        elif key in loaded and _INDEXED_VALUES_OF(loaded[key]) == _INDEXED_VALUES_OF(row):
            writes.append(("update", *_VALUES_OF(row)))
        else:
            writes.append(("replace", *_VALUES_OF(row)))
    for record, tags in group.records():
        writes.append(("record", *_VALUES_OF(Row(as_json(tags), record, created_at=group.now))))
    return [
        (f"INSERT INTO writes VALUES {marks(some, _WRITE_MARKS)}", list(chain.from_iterable(some)))
        for some in chunks(writes)
    ]


def chunks(items: list[T]) -> list[list[T]]:
    """The items in parts that each suit one statement."""
    return [items[start : start + ROWS_IN_A_STATEMENT] for start in range(0, len(items), ROWS_IN_A_STATEMENT)]


def marks(items: Collection[Any], mark: str = "?") -> str:
    """A placeholder for each item."""
    return ",".join([mark] * len(items))
