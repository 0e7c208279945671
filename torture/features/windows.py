"""A watch with an order and a limit is never over its limit or out of order, and ends as its query's first page."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from random import Random

import aiohttp
from msgspec import Struct

from torture.client import Unanswered
from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import Data, History
from torture.project import SCORES
from torture.versions import Documents

LIMIT = 5
_PATHS = [f"{SCORES}/s{number}" for number in range(16)]
_QUERY = {
    "path": SCORES,
    "where": {"open": {"EQ": True}},
    "orderBy": {"field": "score", "descending": True},
    "limit": LIMIT,
}


class Entry(Struct):
    path: str
    token: str
    score: int


class Step(Struct):
    """A document of the snapshot, a SET, or with no entry a REMOVED."""

    path: str
    entry: Entry | None = None
    index: int = 0


class Window(Struct):
    """One watch on one connection."""

    counted_as = "windows"

    process: str
    steps: list[Step] = []
    # Its query's first page at the end. None if the server had closed the connection by then.
    page: list[Entry] | None = None


class Windows(Feature):
    @cached_property
    def _following(self) -> dict[Core, Window]:
        """Those of open connections whose snapshot is complete."""
        return {}

    def operations(self) -> dict[Operation, float]:
        return {self._change_a_score: 2}

    def is_warm(self) -> bool:
        return any(len(window.steps) > 3 * LIMIT for window in self._history.all(Window))

    async def run(self, random: Random) -> None:
        await asyncio.gather(*map(self._keep_watching, self._cores))

    async def read_the_end(self) -> None:
        for core in self._cores:
            page = (await self._client.send(core, "QUERY_DOCUMENTS", _QUERY)).response["data"]
            if core not in self._following:
                raise Unanswered
            self._following[core].page = list(map(_entry_of, page))

    async def _change_a_score(self, random: Random, cores: Sequence[Core]) -> None:
        path = random.choice(_PATHS)
        if random.random() < 0.15:
            await self._client.send(cores[0], "DELETE_DOCUMENT", {"path": path})
        else:
            # There are few scores, so that some are tied.
            data = {"score": random.randrange(20), "open": random.random() < 0.8}
            await self._client.send(cores[0], "PUT_DOCUMENT", {"path": path, "data": data})

    async def _keep_watching(self, core: Core) -> None:
        while True:
            with suppress(aiohttp.ClientError, ConnectionError, TimeoutError):
                await self._watch(core)
            if window := self._following.pop(core, None):
                window.page = None
            await asyncio.sleep(0.25)

    async def _watch(self, core: Core) -> None:
        window = Window(core.name)
        async for frame in self._client.watch(core, {"window": _QUERY}):
            is_first = not window.steps and core not in self._following
            if frame["type"] == "snapshot":
                for entry in map(_entry_of, frame["documents"]):
                    window.steps.append(Step(entry.path, entry, len(window.steps)))
                if frame["complete"]:
                    self._following[core] = window
            elif frame["change"] == "SET":
                window.steps.append(Step(frame["path"], _entry_of(frame["document"]), frame["index"]))
            else:
                window.steps.append(Step(frame["path"]))
            if is_first:
                self._history.add(window)


def _entry_of(document: Data) -> Entry:
    return Entry(document["path"], document["updateToken"], document["data"]["score"])


def windows_equal_their_first_pages(history: History, documents: Documents) -> Iterator[str]:
    for window in history.all(Window):
        if objection := _objection_to(window):
            yield f"the window on {window.process} {objection}"


def _objection_to(window: Window) -> str | None:
    held: list[Entry] = []
    for step in window.steps:
        others = [entry for entry in held if entry.path != step.path]
        if step.entry is None:
            if others == held:
                return f"was told to remove {step.path}, which it did not hold"
        else:
            if step.entry in held:
                return f"got the version of {step.path} that it held"
            others.insert(step.index, step.entry)
            scores = [entry.score for entry in others]
            if not 0 <= step.index < len(others) or scores != sorted(scores, reverse=True):
                return f"got {step.path} at the index {step.index}, which makes its scores {scores}"
        held = others
        if len(held) > LIMIT:
            return f"held {len(held)} documents"
    if window.page is not None and held != window.page:
        return f"ends as {held}, and its query gives {window.page}"
    return None
