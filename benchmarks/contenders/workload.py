"""The work that each server is given: signed-in users work on documents that only their owner may touch."""

import json
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import httpx

from benchmarks.load import Mix, Target
from tests.support.command import Command
from tests.support.waiting import eventually

USERS = [f"user{number:02}" for number in range(20)]
NOTE_BYTES = 300
LARGE_BYTES = 100_000
PAGE = 50
# A card is a note in a folder, and a report is a note with a long list of items.
NOTES, CARDS, REPORTS = "notes", "cards", "reports"

_BLANK_NOTE = {"title": "Things to remember", "rank": 7, "done": False, "text": ""}
_TEXT_BYTES = NOTE_BYTES - len(json.dumps(_BLANK_NOTE, separators=(",", ":")))
_START_SECONDS = 60
_CREATES_AT_ONCE = 8


@dataclass(frozen=True)
class Stored:
    """A document: its owner's place in USERS, and the path or URL by which its server knows it."""

    user: int
    address: str


class Contender(Protocol):
    """Words each call in its server's API. A `user` is a place in USERS."""

    name: str
    pid: int
    stored_notes: list[Stored]
    reads: Mix
    creates: Mix

    def create(self, user: int, collection: str, data: dict[str, Any]) -> Target: ...

    def read(self, document: Stored) -> Target: ...

    def update(self, document: Stored, fields: dict[str, Any]) -> Target:
        """Its reply does not hold the document."""

    def find_cards(self, user: int, field: str, value: str, *, by_rank: bool = False) -> Target:
        """A page of those with this value. `by_rank` puts the highest first."""

    def address_in(self, reply: Any, create: Target) -> str: ...

    def data_in(self, reply: Any) -> list[dict[str, Any]]:
        """The documents that a read or a query gave."""

    def wait_for_index(self) -> None:
        """Returns once the cards' index on folder and rank is in use."""

    def count_notes(self) -> int: ...

    def refuses_another_user(self) -> bool: ...


class BatchingContender(Contender, Protocol):
    def create_all(self, user: int, notes: list[dict[str, Any]]) -> Target:
        """One batch, which stores all of the notes or none."""


def note() -> dict[str, Any]:
    """Its text is random, so that a store which compresses is not flattered."""
    return _BLANK_NOTE | {"text": secrets.token_urlsafe(_TEXT_BYTES)[:_TEXT_BYTES]}


def report() -> dict[str, Any]:
    """Its bulk is many small objects, which cost a server more than one long text does."""
    items, size = [], NOTE_BYTES
    while size < LARGE_BYTES:
        number = len(items)
        items.append(
            {"code": f"line {number}", "amount": number + 0.5, "parts": [2, 4, 8], "remark": secrets.token_hex(18)}
        )
        size += len(json.dumps(items[-1], separators=(",", ":"))) + len(",")
    return note() | {"items": items}


def json_of(reply: httpx.Response) -> Any:
    if not reply.is_success:
        raise SystemExit(f"{reply.request.method} {reply.url} failed: {reply.status_code} {reply.text}")
    return reply.json()


def send(http: httpx.Client, target: Target) -> Any:
    reply = http.request(target.method, target.url, json=target.payload, headers=target.headers)
    if target.expected not in reply.text:
        raise SystemExit(f"{target.method} {target.url} failed: {reply.status_code} {reply.text[:500]}")
    return json_of(reply)


def new_client(url: str = "") -> httpx.Client:
    return httpx.Client(base_url=url, timeout=60, trust_env=False)


def store(contender: Contender, documents: list[tuple[int, str, dict[str, Any]]]) -> list[Stored]:
    """Creates each document, which is given as a user, a collection and its data."""

    def store_one(document: tuple[int, str, dict[str, Any]]) -> Stored:
        create = contender.create(*document)
        return Stored(document[0], contender.address_in(send(http, create), create))

    with new_client() as http, ThreadPoolExecutor(_CREATES_AT_ONCE) as pool:
        return list(pool.map(store_one, documents))


@contextmanager
def client_of(process: Command, url: str, health_path: str) -> Iterator[httpx.Client]:
    """Waits until the process answers, and ends it afterwards."""

    def is_up() -> bool:
        if not process.is_running:
            raise SystemExit(f"{process.stdout}{process.stderr}\nThe server for {url} did not start.")
        with suppress(httpx.TransportError):
            return http.get(health_path).is_success
        return False

    try:
        with new_client(url) as http:
            eventually(is_up, seconds=_START_SECONDS)
            yield http
    finally:
        process.kill()
