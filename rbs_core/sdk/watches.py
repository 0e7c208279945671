"""A watch: a query's result, kept current from the frames of a live socket."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Any, Self

import msgspec

from rbs_core.sdk.connection import Connection
from rbs_core.sdk.live import LiveSocket
from rbs_core.sdk.values import Document, Update


class WatchedResult:
    """A watch's documents in their order, and what has changed since the last update was taken."""

    def __init__(self) -> None:
        self.documents: dict[str, Document] = {}
        self.has_update = False
        self._has_loaded = False
        self._was_taken = False
        # For each path that has changed, the update token that the last update gave for it, if any.
        self._known_tokens: dict[str, str | None] = {}
        self._pushed_out: set[str] = set()
        self._rewound: set[str] = set()

    def load(self, snapshot: list[Document]) -> None:
        """Replaces all the documents, at the start and after each lost connection."""
        for path in [*self.documents, *(document.path for document in snapshot)]:
            self._remember(path)
        self._replace(snapshot)
        self.has_update = self.has_update or not self._has_loaded or bool(self._changed_paths())
        self._has_loaded = True

    def put(self, document: Document, index: int | None) -> None:
        self._remember(document.path)
        if index is None:
            self.documents[document.path] = document
        else:
            self.documents.pop(document.path, None)
            ordered = list(self.documents.values())
            ordered.insert(index, document)
            self._replace(ordered)
        self._pushed_out.discard(document.path)
        self.has_update = True

    def remove(self, path: str, is_pushed_out: bool) -> None:
        self._remember(path)
        self.documents.pop(path, None)
        if is_pushed_out:
            # The document that takes its place follows, and one update gives both.
            self._pushed_out.add(path)
        else:
            self.has_update = True

    def note_rewind(self, path: str) -> None:
        """Says that a rewind made the change that was just applied."""
        self._rewound.add(path)

    def settle(self) -> None:
        """Calls off the update, if the changes since the last one have cancelled out."""
        self.has_update = not self._was_taken or bool(self._changed_paths())

    def take_update(self) -> Update:
        paths = self._changed_paths()
        changed = [self.documents[path] for path in paths if path in self.documents]
        removed = [path for path in paths if path not in self.documents]
        pushed_out = [path for path in removed if path in self._pushed_out]
        rewound = [path for path in paths if path in self._rewound]
        self._known_tokens, self._pushed_out, self._rewound, self.has_update = {}, set(), set(), False
        self._was_taken = True
        return Update(self.documents, changed, removed, pushed_out, rewound)

    def _replace(self, documents: list[Document]) -> None:
        self.documents.clear()
        self.documents.update((document.path, document) for document in documents)

    def _remember(self, path: str) -> None:
        self._known_tokens.setdefault(path, self._token_of(path))
        self._rewound.discard(path)

    def _changed_paths(self) -> list[str]:
        return [path for path, token in self._known_tokens.items() if token != self._token_of(path)]

    def _token_of(self, path: str) -> str | None:
        return self.documents[path].update_token if path in self.documents else None


class Watch:
    """An iterator of updates: first all the documents, then each change. It reads only while it is waited for.

    After a lost connection it watches again, and one update holds all that was missed.
    """

    def __init__(self, connection: Connection, query: dict[str, Any]) -> None:
        # With it, a query goes on past the documents of the latest snapshot.
        self.pagination_token: str | None = None
        self._socket = LiveSocket(connection, {"type": "watch", "id": "w", **query})
        self._limit: int | None = query.get("limit")
        self._is_extended = False
        self._frames: AsyncGenerator[dict[str, Any], None] = self._socket.frames()
        self._reading = asyncio.Lock()
        self._result = WatchedResult()
        self._snapshot: list[Document] = []
        self._syncs_asked = 0
        self._syncs_answered = 0
        self._regrown_at_sync = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        if not await self._read_until(lambda: self._result.has_update and self._is_whole):
            raise StopAsyncIteration
        return self._result.take_update()

    async def sync(self) -> list[Document]:
        """The documents, once they hold every write that was acknowledged before this call.

        The iterator still gives those changes, in its next update.
        """
        self._syncs_asked += 1
        number = self._syncs_asked
        await self._ask_for_sync()
        if not await self._read_until(lambda: self._syncs_answered >= number and self._is_whole):
            raise RuntimeError("the watch has ended")
        return list(self._result.documents.values())

    async def extend(self, limit: int) -> list[Document]:
        """Raises the limit of a window, and gives the documents once the further ones have come."""
        if self._limit is None or not isinstance(limit, int) or limit < self._limit:
            raise ValueError("extend needs a watch with a limit, and a whole number that is no lower")
        self._limit, self._is_extended = limit, True
        await self._ask_for_limit()
        return await self.sync()

    async def aclose(self) -> None:
        """Closes the socket and ends the iterator, also for a task that is waiting for it."""
        await self._socket.close()
        async with self._reading:
            await self._frames.aclose()

    @property
    def _is_whole(self) -> bool:
        return self._syncs_answered >= self._regrown_at_sync

    async def _ask_for_limit(self) -> None:
        await self._socket.send({"type": "extend", "id": "w", "limit": self._limit})

    async def _ask_for_sync(self) -> None:
        await self._socket.send({"type": "sync", "id": str(self._syncs_asked)})

    async def _read_until(self, is_done: Callable[[], bool]) -> bool:
        """Returns false if the watch ends first. Tasks take turns to read, a frame at a time."""
        while not is_done():
            async with self._reading:
                if not is_done() and not await self._read_frame():
                    return False
        return True

    async def _read_frame(self) -> bool:
        try:
            frame = await anext(self._frames, None)
        except asyncio.CancelledError:
            # That has ended the generator and its socket. A wait that timed out must not end the watch.
            self._frames = self._socket.frames()
            raise
        if frame is not None:
            await self._apply(frame)
        return frame is not None

    async def _apply(self, frame: dict[str, Any]) -> None:
        match frame["type"]:
            case "ready":
                self._snapshot = []
                if self._is_extended:
                    # A new socket's window starts at the first limit. It is shown when it has grown back.
                    await self._ask_for_limit()
                    self._syncs_asked += 1
                    self._regrown_at_sync = self._syncs_asked
                if self._syncs_asked > self._syncs_answered:
                    await self._ask_for_sync()
            case "snapshot":
                self._snapshot += msgspec.convert(frame["documents"], list[Document])
                if frame["complete"]:
                    self._result.load(self._snapshot)
                    self._snapshot = []
                    self.pagination_token = frame.get("_paginationToken")
            case "change" if frame["change"] == "SET":
                self._result.put(msgspec.convert(frame["document"], Document), frame.get("index"))
            case "change":
                self._result.remove(frame["path"], frame.get("pushedOut", False))
            case "synced":
                if self._syncs_answered < self._regrown_at_sync <= int(frame["id"]):
                    self._result.settle()
                self._syncs_answered = max(self._syncs_answered, int(frame["id"]))
        if frame.get("rewind"):
            self._result.note_rewind(frame["path"])
