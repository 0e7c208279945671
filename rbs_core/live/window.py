"""What a client holds of a watch that has an order, and perhaps a limit.

A window knows the query's result up to a position, its boundary: it holds every document that stands there or before.
So an update past the boundary costs one comparison, and a document that leaves is replaced by reading on from there.
"""

import sys
from bisect import bisect_left, bisect_right

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.ordering import END
from rbs_core.documents.queries.progress import Match
from rbs_core.live import frames
from rbs_core.live.quota import Holder
from rbs_core.live.replica import Replica, WatchContext, in_parts
from rbs_core.live.updates import Update
from rbs_core.live.view import View
from rbs_core.model.errors import BadRequest

# A position holds the values that are sorted by. For each so many characters, the quota counts one more document.
_POSITION_LENGTH_OF_A_DOCUMENT = 512


class Window(Replica):
    """The first documents of an ordered watch, in the order in which the client holds them."""

    def __init__(self, watch_id: str | int, view: View, context: WatchContext, holder: Holder) -> None:
        super().__init__(watch_id, view, context, holder)
        self._limit = view.limit or sys.maxsize
        self._boundary = ""
        # The held documents' positions in order, and their keys in the same order.
        self._positions: list[str] = []
        self._keys: list[str] = []
        self._position_of: dict[str, str] = {}
        # Held documents that have moved past the boundary. Only a read can tell whether they still are among the first.
        self._moved: set[str] = set()

    @property
    def needs_refill(self) -> bool:
        return bool(self._moved) or (self._boundary != END and len(self._keys) < self._limit)

    def extend(self, limit: int) -> None:
        """Raises its limit. A refill then reads on from the boundary."""
        if self.view.limit is None or limit < self._limit:
            raise BadRequest("extend needs a watch with a limit, and cannot lower that")
        self._limit = limit

    async def read(self) -> None:
        view = self.view
        if not self._has_snapshot:
            # A snapshot can only grow at its end. So after a reload it goes on, and changes then mend its start.
            was_interrupted = self._boundary != ""
            await self._read_past(self._boundary, is_afresh=True)
            if not self._is_current(view):
                return
            self._has_snapshot = True
            token = None if self._boundary == END else view.token(self._boundary)
            self._context.socket.send(frames.end_of_ordered_snapshot(self._id, token))
            if not was_interrupted:
                return
        await self._read_past("", is_afresh=True)

    async def refill(self) -> None:
        await self._read_past(self._boundary, is_afresh=False)

    def apply(self, update: Update) -> None:
        if not self._is_news(update):
            return
        if not (update.document and self.view.shows(update.document)):
            if update.key in self._versions:
                self._drop(update.key)
                self._context.socket.send(self._frame_prefix + update.removed_suffix)
        elif (position := self.view.position(update.document)) <= self._boundary:
            self._set(update, position)
        elif update.key in self._versions:
            self._moved.add(update.key)

    def end(self) -> None:
        super().end()
        self._positions, self._keys, self._position_of, self._moved = [], [], {}, set()

    async def _read_past(self, after: str, *, is_afresh: bool) -> None:
        """Makes the part of the window past a position equal to the query's result, a chunk at a time."""
        view, limits = self.view, self._context.limits
        shared = None if is_afresh else self._context.feed.reads_of(view.key)
        run = await view.start(is_afresh=is_afresh)
        is_last = False
        while not is_last and self._is_current(view):
            staying = bisect_right(self._positions, after) - sum(self._position_of[key] <= after for key in self._moved)
            room = self._limit - staying
            # One more than there is room for tells whether the result goes on.
            wanted = min(room + 1, limits.documents_in_a_read)
            matches = await view.first(run, wanted, after, limits.bytes_in_a_read, shared)
            if not self._is_current(view):
                return
            size = sum(len(match.document.row.data) for match in matches)
            is_end = len(matches) < wanted and size < limits.bytes_in_a_read
            is_last = is_end or len(matches) > room
            matches = matches[:room]
            reached = END if is_end else matches[-1].position if matches else after
            if self._has_snapshot:
                self._boundary = reached
                await self._send_differences(view, matches, after, is_last=is_last)
            else:
                await self._extend_snapshot(view, matches, reached)
            after = self._boundary

    async def _extend_snapshot(self, view: View, matches: list[Match], reached: str) -> None:
        # One that the client holds has moved since an earlier part, and its update waits.
        unsent = [match.document for match in matches if match.document.row.key not in self._versions]
        for part in in_parts(unsent):
            shown = await view.shown_among(part)
            if not self._is_current(view):
                return
            self._send_snapshot(shown)
            self._boundary = view.position(part[-1])
            await self._context.socket.drain()
            if not self._is_current(view):
                return
        self._boundary = reached

    async def _send_differences(self, view: View, matches: list[Match], after: str, *, is_last: bool) -> None:
        """Sends what turns the held documents between `after` and the boundary into `matches`."""
        time_slice = TimeSlice(self._context.limits.slice_seconds)
        found = {each.row.key: each for each in await view.shown_among(match.document for match in matches)}
        end = len(self._keys) if is_last else bisect_right(self._positions, self._boundary)
        missed = list({*self._moved, *self._keys[bisect_right(self._positions, after) : end]} - found.keys())
        # First those that make room, so that nothing is pushed out only to come back.
        async for key, document in view.load(missed):
            if not self._is_current(view):
                return
            self._context.socket.gather_this_turn()
            self._settle_missed(key, document, is_last=is_last)
            await self._pause(time_slice)
        for key, document in sorted(found.items(), key=lambda item: item[0] not in self._versions):
            if not self._is_current(view):
                return
            self._moved.discard(key)
            self._context.socket.gather_this_turn()
            self.apply(Update(key, document, document.row.version))
            await self._pause(time_slice)

    def _settle_missed(self, key: str, document: Document | None, *, is_last: bool) -> None:
        """Deals with a held document that a read did not find where it was. `document` is its present version."""
        if document is None or not self.view.shows(document):
            self._remove(key, is_pushed_out=False)
            return
        update, position = Update(key, document, document.row.version), self.view.position(document)
        if is_last and position > self._boundary:
            self._remove(key, is_pushed_out=True)
        elif self._is_news(update):
            self._set(update, position)

    async def _pause(self, time_slice: TimeSlice) -> None:
        await self._context.socket.drain()
        await time_slice.yield_if_over()

    def _set(self, update: Update, position: str) -> None:
        assert update.document
        if update.key in self._versions:
            self._drop(update.key)
        elif len(self._keys) >= self._limit:
            if position > self._positions[-1]:
                self._boundary = min(self._boundary, self._positions[-1])
                return
            self._remove(self._keys[-1], is_pushed_out=True)
            self._boundary = min(self._boundary, max([position, *self._positions[-1:]]))
        index = self._insert(update.document, position)
        self._context.socket.send(self._frame_prefix + frames.index_field(index) + update.set_suffix)

    def _remove(self, key: str, *, is_pushed_out: bool) -> None:
        if key in self._versions:
            self._drop(key)
            pushed_out = frames.PUSHED_OUT_FIELD if is_pushed_out else b""
            self._context.socket.send(self._frame_prefix + pushed_out + frames.removed_suffix(key))

    def _hold(self, document: Document) -> None:
        self._insert(document, self.view.position(document))

    def _insert(self, document: Document, position: str) -> int:
        self._grow(_weight_of(position))
        key, index = document.row.key, bisect_left(self._positions, position)
        self._positions.insert(index, position)
        self._keys.insert(index, key)
        self._position_of[key], self._versions[key] = position, document.row.version
        return index

    def _drop(self, key: str) -> None:
        position = self._position_of.pop(key)
        index = bisect_left(self._positions, position)
        del self._positions[index], self._keys[index], self._versions[key]
        self._moved.discard(key)
        self._shrink(_weight_of(position))


def _weight_of(position: str) -> int:
    return 1 + len(position) // _POSITION_LENGTH_OF_A_DOCUMENT
