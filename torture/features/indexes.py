"""A query, a count and a search that use indexes equal a scan, also while indexes are built and dropped."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random
from time import monotonic
from typing import Any, NamedTuple

from msgspec import Struct

from torture.client import Unanswered
from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import Data, History
from torture.project import change_indexes
from torture.versions import Documents

_SHELVES = [f"/shelves/s{number}/books" for number in range(12)]
_BOOKS_ON_A_SHELF = 20
_COLORS = ("red", "green", "blue")
_WORDS = ("ant", "bee", "cat", "dog", "elk")
# In a cluster, a build starts after 10 s.
_REBUILD_SECONDS = 20


class Question(NamedTuple):
    query: Data
    matches: Callable[[Data], bool]
    # The query's order, where it is not that of creation.
    order: Callable[[Data], int] = lambda book: 0


def _questions(color: str, word: str, size: int) -> list[Question]:
    by_size = {"orderBy": {"field": "size", "descending": True}}
    return [
        Question({"where": {"color": {"EQ": color}}}, lambda book: book.get("color") == color),
        Question(
            {"where": {"color": {"EQ": color}, "size": {"GTE": size}}, **by_size},
            lambda book: book.get("color") == color and book["size"] >= size,
            lambda book: -book["size"],
        ),
        Question({"where": {"size": {"IN": [size, size + 1]}}}, lambda book: book.get("size") in (size, size + 1)),
        Question({"where": {"tags": {"CONTAINS": word}}}, lambda book: word in book.get("tags", ())),
        Question(
            {"search": word, **by_size}, lambda book: word in book.get("title", "").split(), lambda book: -book["size"]
        ),
    ]


class Comparison(Struct):
    """What a call gave, and what it should by two equal scans, one before it and one after."""

    counted_as = "indexed queries and counts"

    call: str
    began: float
    ended: float
    found: Any
    expected: Any


class Indexes(Feature):
    def operations(self) -> dict[Operation, float]:
        return {self._write: 1, self._compare_one: 0.4}

    def is_warm(self) -> bool:
        return sum(bool(each.expected) for each in self._history.all(Comparison)) > 4

    async def run(self, random: Random) -> None:
        for shelf in _SHELVES:
            with suppress(Unanswered):
                await self._change_books(random, self._cores[0], shelf, _BOOKS_ON_A_SHELF)
        for generation in itertools.count(1):
            await asyncio.sleep(_REBUILD_SECONDS if generation > 1 else 1)
            change_indexes(self._facilities.folder / "config", generation)
            with suppress(Unanswered):
                await self._client.admin(random.choice(self._cores), "rbs.admin.request.RELOAD", {})

    async def probe(self, core: Core) -> None:
        await self._client.query(core, {"path": _SHELVES[0], "search": _WORDS[0]})

    async def stop(self) -> None:
        """Asks for every value on every shelf."""
        values = zip(itertools.cycle(_COLORS), _WORDS, range(0, 10, 2), strict=False)
        questions = [question for each in values for question in _questions(*each)]
        for shelf, core in zip(_SHELVES, itertools.cycle(self._cores), strict=False):
            await self._compare(core, shelf, questions)

    async def _write(self, random: Random, cores: Sequence[Core]) -> None:
        await self._change_books(random, cores[0], random.choice(_SHELVES), 3)

    async def _change_books(self, random: Random, core: Core, shelf: str, count: int) -> None:
        # The label changes with every write. So nothing has happened between two scans that are equal.
        writes: list[Data] = [{"put": {"path": f"{shelf}/label", "data": {}}}]
        for number in random.sample(range(_BOOKS_ON_A_SHELF), count):
            path = f"{shelf}/b{number}"
            is_deleted = random.random() < 0.2
            writes.append({"delete": {"path": path}} if is_deleted else {"put": {"path": path, "data": _book(random)}})
        await self._client.send(core, "WRITE_BATCH", {"writes": writes})

    async def _compare_one(self, random: Random, cores: Sequence[Core]) -> None:
        question = random.choice(_questions(random.choice(_COLORS), random.choice(_WORDS), random.randrange(9)))
        await self._compare(cores[0], random.choice(_SHELVES), [question])

    async def _compare(self, core: Core, shelf: str, questions: list[Question]) -> None:
        began = monotonic()
        answers: list[tuple[str, object, object]] = []
        scan = await self._client.query(core, {"path": shelf})
        for query, matches, order in questions:
            books = sorted((book for book in scan if matches(book["data"])), key=lambda book: order(book["data"]))
            found = await self._client.query(core, {"path": shelf, **query})
            answers.append((f"the query {query} of {shelf}", _versions_of(found), _versions_of(books)))
            count = {name: value for name, value in query.items() if name != "orderBy"}
            reply = await self._client.send(core, "COUNT_DOCUMENTS", {"path": shelf, **count})
            answers.append((f"the count {count} of {shelf}", reply.response["count"], len(books)))
        if scan == await self._client.query(core, {"path": shelf}):
            for call, answer, expected in answers:
                self._history.add(Comparison(call, began, monotonic(), answer, expected))


def _book(random: Random) -> Data:
    """It leaves one field as it was, which may be missing."""
    fields = {
        "color": random.choice(_COLORS),
        "tags": random.sample(_WORDS, random.randrange(3)),
        "title": " ".join(random.sample(_WORDS, 2)),
    }
    return dict(random.sample(list(fields.items()), 2), size=random.randrange(10))


def _versions_of(books: list[Data]) -> list[str]:
    return [f"{book['_documentKey']} {book['updateToken']}" for book in books]


def indexes_equal_scans(history: History, documents: Documents) -> Iterator[str]:
    for each in history.all(Comparison):
        if each.found != each.expected and not history.may_be_stale(each.began, each.ended):
            yield f"{each.call} gave {each.found}, and a scan {each.expected}"
