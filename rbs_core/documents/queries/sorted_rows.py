"""A group of rows in memory, from which spans are read as from the store."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from rbs_core.storage.rows import Row
from rbs_core.storage.spans import MAX_CHUNK_BYTES, Chunk, Span


class SortedRows:
    """Documents by an order: their own, or that of their entries in an index."""

    def __init__(self) -> None:
        self._orders: list[str] = []
        self._rows: list[Row] = []
        self._largest = 1
        # All the rows' data end to end, and where each starts. One search of it is much faster than one of each row.
        self._joined: tuple[bytes, list[int]] | None = None

    def add(self, order: str, row: Row) -> None:
        """Lists a document under an order."""
        place = bisect_left(self._orders, order)
        self._orders.insert(place, order)
        self._rows.insert(place, row)
        self._largest = max(self._largest, len(row.data))
        self._joined = None

    def remove(self, order: str) -> None:
        """Takes out what `add` put in."""
        place = bisect_left(self._orders, order)
        del self._orders[place], self._rows[place]
        self._joined = None

    def read(self, span: Span, limit: int, substrings: Sequence[bytes] = ()) -> Chunk:
        """As `Store.read_span`."""
        limit = min(limit, MAX_CHUNK_BYTES // self._largest + 1)
        start, end = bisect_right(self._orders, span.low), bisect_left(self._orders, span.high)
        places: Sequence[int] = range(start, end)
        if substrings:
            found = (islice(self._holding(each, start, end, span.descending), limit) for each in substrings)
            places = sorted(set().union(*found))
        places = (places[::-1] if span.descending else places)[:limit]
        rows = list(map(self._rows.__getitem__, places))
        return Chunk(rows, self._orders[places[-1]] if len(places) == limit else None)

    def _holding(self, substring: bytes, start: int, end: int, descending: bool) -> Iterator[int]:
        """The places between two others at which a substring starts."""
        if self._joined is None:
            texts = [row.data for row in self._rows]
            self._joined = b"".join(texts), [0, *accumulate(map(len, texts))]
        text, offsets = self._joined
        find = text.rfind if descending else text.find
        while (offset := find(substring, offsets[start], offsets[end])) >= 0:
            place = bisect_right(offsets, offset) - 1
            yield place
            start, end = (start, place) if descending else (place + 1, end)
