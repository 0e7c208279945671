"""The state of a running query: how far each plan has come, and the best documents so far."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, count
from operator import attrgetter

from msgspec import Struct

from rbs_core.documents.queries.copies import Reader
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.ordering import END
from rbs_core.documents.queries.walks import Walk
from rbs_core.storage.rows import Row, bytes_in
from rbs_core.storage.spans import MAX_CHUNK_BYTES

# A read costs about as much as so many rows, however few it finds.
_COST_OF_A_READ = 20
_FEWEST_ROWS = 3
# So the positions of one page take about 16 MiB at most. The stored data is always larger than what they count for.
_LONG_POSITION = 4096
_BYTES_FOR_A_LONG_POSITION = 256
_KEY_OF = attrgetter("document.row.key")


class Match(Struct, frozen=True, gc=False):
    """A document of the result, and its place in the query's order."""

    position: str
    document: Document
    # What it counts towards a page's bytes.
    size: int

    def trimmed_to(self, row: Row) -> "Match":
        """With less of its data. A very long sort value that was left out still counts."""
        of_position = len(self.position) // _LONG_POSITION * _BYTES_FOR_A_LONG_POSITION
        return Match(self.position, Document(row), max(len(row.data), of_position))


class RunningPlan:
    """Advances the walks of a plan in the order of their starts. A walk's chunks grow as it goes on.

    wanted: about how many documents the walks together need to find.
    """

    def __init__(self, walks: list[Walk], wanted: int, most_rows: int) -> None:
        self.cost = 0
        self._most_rows = most_rows
        self._numbers = count()
        self._waiting: list[tuple[str, int, Walk, int]] = []
        first_start = min((walk.start for walk in walks), default="")
        sharing = sum(walk.start == first_start for walk in walks)
        share = wanted // max(sharing, 1)
        # Several walks seldom hold equal shares of a page, and one that falls short has to read again.
        spare = math.isqrt(share) if sharing > 1 else 0
        self._add(walks, max(share + spare, _FEWEST_ROWS))

    @property
    def reached(self) -> str:
        """It has found every result up to this position. END once it has found them all."""
        return self._waiting[0][0] if self._waiting else END

    async def advance(self, reader: Reader) -> list[Row]:
        """Reads the next chunk."""
        _, _, walk, size = heapq.heappop(self._waiting)
        rows, following = await walk.read(reader, size)
        # Where documents are large, a database would send more of them than a chunk has room for.
        is_full = bool(following) and bytes_in(rows) > MAX_CHUNK_BYTES
        self._add(following, len(rows) + 1 if is_full else size * 4)
        self.cost += len(rows) + _COST_OF_A_READ
        return rows

    def _add(self, walks: Iterable[Walk], size: int) -> None:
        for walk in walks:
            heapq.heappush(self._waiting, (walk.start, next(self._numbers), walk, min(size, self._most_rows)))


class FirstMatches:
    """Keeps the first `count` of the matches that it is given, so that sorting takes bounded memory.

    With `max_bytes`, it also keeps none after the one whose data passes that, but at least two.
    """

    def __init__(self, count: int, max_bytes: int | None) -> None:
        self.matches: list[Match] = []
        # No document past this position would be kept.
        self.cutoff = END
        self._count = count
        self._max_bytes = max_bytes

    def add(self, matches: list[Match]) -> None:
        """Takes more matches. Of a document that it meets again, it keeps the first version."""
        both = matches + self.matches
        once = dict(zip(map(_KEY_OF, both), both, strict=True))
        self.matches = sorted(once.values(), key=attrgetter("position"))
        room = min(self._count, self._room_by_size())
        if room <= len(self.matches):
            del self.matches[room:]
            self.cutoff = self.matches[-1].position

    def _room_by_size(self) -> int:
        if self._max_bytes is None:
            return self._count
        fitting = bisect_right(list(accumulate(map(attrgetter("size"), self.matches))), self._max_bytes)
        return self._count if fitting == len(self.matches) else max(fitting + 1, 2)
