"""Remembers the documents of recent pages, which tend to be asked for again, with what was worked out for each."""

from collections.abc import Iterable

from rbs_core.documents.queries.fields import Document
from rbs_core.storage.rows import Row

_MAX_DOCUMENTS = 2048
_MAX_BYTES_EACH = 1024


class RecentDocuments:
    """Spares a query the parsing of rows that it has just read. It never stands in for reading them."""

    def __init__(self) -> None:
        self._by_version: dict[str, Document] = {}

    def documents_for(self, rows: Iterable[Row], now: int) -> list[Document]:
        """The document of each row that has not expired."""
        find = self._by_version.get
        return [
            known if (known := find(row.version)) and (known.row is row or known.row == row) else Document(row)
            for row in rows
            if row.deadline is None or row.deadline > now
        ]

    def keep(self, document: Document) -> None:
        """Takes a document of a page. When it is full, it starts again."""
        if len(self._by_version) >= _MAX_DOCUMENTS:
            self._by_version.clear()
        if len(document.row.data) <= _MAX_BYTES_EACH:
            self._by_version[document.row.version] = document
