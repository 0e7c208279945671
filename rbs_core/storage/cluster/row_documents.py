"""How a row is stored as a MongoDB document."""

from contextlib import suppress

from rbs_core.storage.cluster.mongo import Document
from rbs_core.storage.rows import Row, is_system_key
from rbs_core.storage.spans import INDEX_PREFIX


def document_for(row: Row) -> Document:
    """The MongoDB document that holds a row."""
    document: Document = {
        "_id": row.key,
        "token": row.version,
        "createdAt": row.created_at,
        "updatedAt": row.updated_at,
        "size": len(row.data),
        "data": _stored_data(row),
    }
    if row.group:
        document |= {"group": row.group, "order": row.order}
    if row.deadline is not None:
        document["deadline"] = row.deadline
    if row.file:
        document["file"] = row.file
    return document


def most_bytes_of(row: Row) -> int:
    """An upper bound on the text and data in a write of a row, which names its key twice."""
    return len(row.data) + len(row.file or b"") + 4 * (2 * len(row.key) + len(row.group) + len(row.order))


def row_in(found: Document) -> Row:
    """The row that a MongoDB document holds. Its times may be of the driver's own subclass of int."""
    data = found["data"]
    return Row(
        found["_id"],
        data.encode() if isinstance(data, str) else data,
        found.get("group", ""),
        found.get("order", ""),
        found["token"],
        int(found["createdAt"]),
        int(found["updatedAt"]),
        int(found["deadline"]) if "deadline" in found else None,
        found.get("file"),
    )


def _stored_data(row: Row) -> str | bytes:
    """Data is stored as a string where MongoDB has to read it: to search a document, or to follow an index's entry."""
    if not is_system_key(row.key) or row.key.startswith(INDEX_PREFIX):
        with suppress(UnicodeDecodeError):
            return row.data.decode()
    return row.data
