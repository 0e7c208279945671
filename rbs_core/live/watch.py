"""Keeps one client's copy of a document or a collection equal to what a query would give.

A watch either follows the feed, or reads documents while the feed's updates wait. After a read it sends the last update
of each document, unless the client holds that version or a later one. It reads all its documents for its snapshot, and
again whenever what the caller may read has changed, or a moment has come that its rules compare the present with. A
window also reads the few that replace those which have left it. Updates wait for a reader that is behind as well, which
thereby skips versions.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.gateway.sockets import Close
from rbs_core.live import frames
from rbs_core.live.replica import Replica, WatchContext
from rbs_core.live.timer import WallClockTimer
from rbs_core.live.updates import Update
from rbs_core.live.view import View
from rbs_core.live.window import Window
from rbs_core.model.errors import BadRequest, Overloaded, Refusal, Unavailable

logger = logging.getLogger(__name__)


class Watch:
    """One watch of one socket. It starts at once, and calls `on_end` when it is over."""

    def __init__(self, watch_id: str | int, view: View, context: WatchContext, on_end: Callable[[], object]) -> None:
        self._id = watch_id
        self._context = context
        self._on_end = on_end
        self._replica = (Window if view.is_ordered else Replica)(watch_id, view, context, self)
        self._waiting: dict[str, Update] = {}
        self._waiting_bytes = 0
        self._is_stale = self._has_ended = self._is_querying = self._was_late = False
        self._reading: asyncio.Task[None] | None = None
        # A round is one read, and the updates that waited behind it.
        self._rounds = 0
        self._round_ended = asyncio.Event()
        self._timer = WallClockTimer(context.now)
        self._read_again()

    @property
    def project_id(self) -> str:
        return self._view.project_id

    @property
    def size(self) -> int:
        return self._replica.size

    @property
    def key(self) -> str:
        """What the feed knows its documents by."""
        return self._view.key

    @property
    def is_reading(self) -> bool:
        """If not, the client has been sent all that follows from the updates so far."""
        return self._reading is not None

    @property
    def _view(self) -> View:
        return self._replica.view

    async def flush(self) -> None:
        """Waits until the client has been sent the snapshot, and all that follows from the updates so far.

        That takes the round under way, one that applies those updates, and one that replaces what they took away. It
        does not wait for a rest, which a busy watch may never have.
        """
        last_round = self._rounds + 3
        while self._reading and not self._has_ended and self._rounds < last_round:
            await self._round_ended.wait()

    def gathering(self) -> AbstractContextManager[object]:
        """Holds its socket's frames back, to write them together."""
        return self._context.socket.gathering()

    def on_update(self, update: Update) -> None:
        """Takes a change to a watched document, or to one that the rules look up."""
        if self._has_ended:
            return
        view = self._replica.view
        try:
            if update.key in view.lookup_keys:
                self._on_lookup_update(update)
            if view.covers(update):
                self._on_document_update(update)
        except Refusal as refusal:
            self.refuse(refusal)
        if view.validity.until < math.inf:
            self._set_timer()

    def on_gap(self) -> None:
        """Closes the socket, so that the client connects again and gets new snapshots."""
        self._context.socket.close(Close.TRY_AGAIN, "a watch may have missed a change")

    def change_view(self, view: View) -> None:
        """Reads the documents again, with the view that a new configuration gives."""
        self._replica.view = view
        self._read_again()

    def extend(self, limit: int) -> None:
        """Raises the limit of a window, and sends the documents that then fit."""
        if not isinstance(self._replica, Window):
            raise BadRequest("extend needs a watch with orderBy and a limit")
        self._replica.extend(limit)
        self._start_reading()

    def refuse(self, refusal: Refusal) -> None:
        """Ends the watch, and tells the client why."""
        if not self._has_ended:
            self._context.socket.send(frames.error(self._id, refusal))
            self.end()

    def end(self) -> None:
        """Ends the watch, and frees all that it holds."""
        if self._has_ended:
            return
        self._has_ended = True
        self._timer.cancel()
        self._context.feed.remove(self, self.key)
        self._context.quota.leave(self)
        self._replica.end()
        self._waiting = {}
        self._count_waiting(-self._waiting_bytes)
        if self._reading:
            self._reading.cancel()
        self._wake_flushes()
        self._on_end()

    def _on_lookup_update(self, update: Update) -> None:
        view = self._view
        if self._reading and view.has_read_past(update):
            return
        # While it reads it reads the lookups too, and this update may be older than that.
        is_uncertain = self._reading and (self._is_querying or not view.has_yet_to_see(update))
        if is_uncertain or view.update_lookup(update.key, update.document.row if update.document else None):
            self._read_again()

    def _on_document_update(self, update: Update) -> None:
        if self._reading is None and self._replica.view.expire_lookups():
            self._read_again()
        # Only a document that the client holds can have a version to skip.
        if self._context.socket.is_backed_up and self._replica.holds(update.key):
            self._start_reading()
        if self._reading:
            self._buffer(update)
            return
        self._replica.apply(update)
        if self._replica.needs_refill:
            self._start_reading()

    def _set_timer(self) -> None:
        """Plans a read for when time changes a decision. Not during a read, which could then never end."""
        if not (self._reading or self._has_ended):
            self._timer.bring_forward(self._view.validity.until, self._read_again)

    def _read_again(self) -> None:
        self._is_stale = True
        self._start_reading()

    def _start_reading(self) -> None:
        self._timer.cancel()
        self._reading = self._reading or asyncio.create_task(self._read_until_current())

    async def _read_until_current(self) -> None:
        try:
            while not self._has_ended and (self._is_stale or self._waiting or self._replica.needs_refill):
                await self._round()
        except Refusal as refusal:
            if isinstance(refusal, Unavailable) and not isinstance(refusal, Overloaded):
                self.on_gap()
            else:
                self.refuse(refusal)
        except Exception:
            logger.exception("A watch failed.")
            self.on_gap()
        finally:
            self._reading = None
            self._wake_flushes()
        self._set_timer()

    async def _round(self) -> None:
        feed = self._context.feed
        await self._wait_for_turn()
        view = self._view
        self._is_querying = True
        try:
            has_read = await self._read()
        finally:
            self._is_querying = False
        if has_read:
            await feed.catch_up(view.key)
        await self._send_waiting()
        # A reload cuts a read short.
        if view is self._view:
            self._rounds += 1
            self._wake_flushes()

    async def _wait_for_turn(self) -> None:
        """Gives up on a window that is kept waiting for one refill after another, which shortens the others' wait."""
        began_at = time.monotonic()
        await self._context.feed.turn(self.key)
        is_late = (
            not self._is_stale and time.monotonic() - began_at > self._context.limits.max_wait_for_a_refill_seconds
        )
        if is_late and self._was_late:
            self.on_gap()
        self._was_late = is_late

    async def _read(self) -> bool:
        """Reads what the replica needs. Says whether that was anything."""
        view = self._view
        if self._has_ended:
            return False
        if self._is_stale or (self._replica.needs_refill and view.validity.has_lapsed()):
            self._is_stale = False
            await self._context.feed.add(self, view.key, view.lookup_keys)
            async with self._context.read_lock:
                if view is self._view:
                    await self._replica.read()
        elif self._replica.needs_refill:
            await self._replica.refill()
        else:
            return False
        return True

    def _wake_flushes(self) -> None:
        self._round_ended.set()
        self._round_ended.clear()

    async def _send_waiting(self) -> None:
        time_slice = TimeSlice(self._context.limits.slice_seconds)
        for key in list(self._waiting):
            self._is_stale = self._view.expire_lookups() or self._is_stale
            if self._is_stale or self._has_ended:
                return
            update = self._waiting.pop(key)
            self._count_waiting(-update.size)
            self._context.socket.gather_this_turn()
            self._replica.apply(update)
            await self._context.socket.drain()
            await time_slice.yield_if_over()

    def _buffer(self, update: Update) -> None:
        earlier = self._waiting.pop(update.key, None)
        self._waiting[update.key] = update
        self._count_waiting(update.size - (earlier.size if earlier else 0))
        context = self._context
        # A reader can keep all its watches waiting for as long as it likes, so they then share the limit.
        waiting_bytes = context.waiting_bytes if context.socket.is_backed_up else self._waiting_bytes
        if waiting_bytes > context.limits.max_waiting_bytes:
            self.on_gap()

    def _count_waiting(self, more_bytes: int) -> None:
        self._waiting_bytes += more_bytes
        self._context.waiting_bytes += more_bytes
