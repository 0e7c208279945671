"""What a client holds of one watch, and the frames that bring that up to date."""

import asyncio
from dataclasses import dataclass, field

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.scans import BYTES_IN_A_CHUNK, ROWS_IN_A_CHUNK
from rbs_core.gateway.sockets import Socket
from rbs_core.live import frames
from rbs_core.live.feed import ChangeFeed
from rbs_core.live.quota import Holder, WatchLimits, WatchQuota
from rbs_core.live.updates import Update
from rbs_core.live.view import View
from rbs_core.model.clock import Clock
from rbs_core.model.errors import TooLarge
from rbs_core.storage.transaction import in_chunks


@dataclass
class WatchContext:
    """What the watches of one socket share."""

    socket: Socket
    feed: ChangeFeed
    quota: WatchQuota
    limits: WatchLimits
    now: Clock
    # They read their documents one at a time, so that together they keep to their reader's pace.
    read_lock: asyncio.Lock
    # Of the updates that wait in all of them.
    waiting_bytes: int = field(default=0, init=False)


class Replica:
    """The documents of a watch that has no order. `holder` is that watch, as the quota knows it."""

    def __init__(self, watch_id: str | int, view: View, context: WatchContext, holder: Holder) -> None:
        self.view = view
        # What it counts for in the quota.
        self.size = 0
        self._id = watch_id
        self._context = context
        # None once the watch has ended.
        self._holder: Holder | None = holder
        self._frame_prefix = frames.change_prefix(watch_id)
        # The version of each document that the client holds, by its key.
        self._versions: dict[str, str] = {}
        self._has_snapshot = False

    @property
    def _has_ended(self) -> bool:
        return self._holder is None

    @property
    def needs_refill(self) -> bool:
        """Whether it lacks documents that no update will bring."""
        return False

    def holds(self, key: str) -> bool:
        """Whether the client has a version of this document."""
        return key in self._versions

    async def read(self) -> None:
        """Reads all the documents, and sends the snapshot or what differs. It gives up if the view is replaced."""
        view, unseen = self.view, set(self._versions)
        time_slice = TimeSlice(self._context.limits.slice_seconds)
        async for chunk in view.documents():
            documents = await view.shown_among(chunk)
            if not self._is_current(view):
                return
            unseen.difference_update(document.row.key for document in documents)
            for part in in_parts(documents):
                if self._has_snapshot:
                    for document in part:
                        self._context.socket.gather_this_turn()
                        self.apply(Update(document.row.key, document, document.row.version))
                        await time_slice.yield_if_over()
                        if not self._is_current(view):
                            return
                else:
                    # A reload starts a snapshot again. What has changed since the earlier parts waits as updates.
                    self._send_snapshot([document for document in part if document.row.key not in self._versions])
                await self._context.socket.drain()
                if not self._is_current(view):
                    return
        if not (self._has_snapshot or self._has_ended):
            self._has_snapshot = True
            self._context.socket.send(frames.snapshot(self._id, [], is_complete=True))
        for key in unseen:
            self._context.socket.gather_this_turn()
            self.apply(Update(key, None, version="~"))
            await self._context.socket.drain()
            await time_slice.yield_if_over()

    async def refill(self) -> None:
        """Reads and sends the documents that it lacks."""

    def apply(self, update: Update) -> None:
        """Sends what an update means for the client, unless that holds this version or a later one."""
        if not self._is_news(update):
            return
        if update.document and self.view.shows(update.document):
            self._hold(update.document)
            self._context.socket.send(self._frame_prefix + update.set_suffix)
        elif update.key in self._versions:
            self._drop(update.key)
            self._context.socket.send(self._frame_prefix + update.removed_suffix)

    def end(self) -> None:
        """Frees what it holds. It sends nothing more."""
        self._holder = None
        self._versions = {}

    def _is_current(self, view: View) -> bool:
        """Whether a read should go on. A driver may swallow the cancellation that the end of a watch sends."""
        return view is self.view and not self._has_ended

    def _is_news(self, update: Update) -> bool:
        return not self._has_ended and update.version > self._versions.get(update.key, "")

    def _send_snapshot(self, documents: list[Document]) -> None:
        for document in documents:
            self._hold(document)
        if documents:
            rows = [document.row for document in documents]
            self._context.socket.send(frames.snapshot(self._id, rows, is_complete=False))

    def _hold(self, document: Document) -> None:
        if document.row.key not in self._versions:
            self._grow(1)
        self._versions[document.row.key] = document.row.version

    def _drop(self, key: str) -> None:
        del self._versions[key]
        self._shrink(1)

    def _grow(self, count: int) -> None:
        # Any frame may close the socket, also the first of two for one update.
        if self._holder is None:
            return
        most = self._context.limits.max_documents_in_a_watch
        if self.size + count > most:
            raise TooLarge(f"a watch holds at most {most} documents; narrow it with where, or give it a limit")
        self._context.quota.add_documents(self._holder, count)
        self.size += count

    def _shrink(self, count: int) -> None:
        self._context.quota.documents -= count
        self.size -= count


def in_parts(documents: list[Document]) -> list[list[Document]]:
    """Splits documents into as many as may be sent before the reader is waited for."""
    chunks = in_chunks(documents, lambda document: len(document.row.data), ROWS_IN_A_CHUNK, BYTES_IN_A_CHUNK)
    return [part for part, _ in chunks]
