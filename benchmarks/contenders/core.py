"""rbs-core with its defaults, so with the log and full durability, and a rate limit that counts every call."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.contenders.workload import CARDS, NOTES, PAGE, REPORTS, USERS, Stored, note
from benchmarks.filling import fill_store
from benchmarks.load import ANY_NUMBER, Mix, Target, action
from benchmarks.queries import wait_until_served
from benchmarks.servers import deployed
from rbs_core.model.settings import Settings
from tests.support.callers import Caller
from tests.support.config import role
from tests.support.server import Server

PROJECT = "bench"

_OWNER_ONLY = {"output": {"read": True, "write": True}, "rules": [{"path.userId": {"EQ": "$.context.userId"}}]}
_TEMPLATE = {
    "projectId": PROJECT,
    "roles": [role("member", "rbs.core.request.*DOCUMENT*")],
    "accessDefinitions": [{"path": "/users/{userId}/notes/{noteId}", "pathRules": [_OWNER_ONLY]}],
    "rateLimit": {"rateLimitOptions": [{"action": "*", "duration": 1000, "max": 1_000_000, "by": "user"}]},
}
WITH_CARDS_AND_REPORTS = _TEMPLATE | {
    "roles": [role("member", "rbs.core.request.*DOCUMENT*", "rbs.core.request.WRITE_BATCH")],
    "accessDefinitions": [
        {"path": f"/users/{{userId}}/{collection}/{{id}}", "pathRules": [_OWNER_ONLY]}
        for collection in (NOTES, CARDS, REPORTS)
    ],
    "indexes": [{"collection": f"/users/{{userId}}/{CARDS}", "fields": ["folder", "rank"]}],
}


def notes_of(user_id: str) -> str:
    return f"/users/{user_id}/notes"


def pages_of(user: Caller, limit: int = 1000) -> Iterator[dict[str, Any]]:
    query = {"path": notes_of(user.user_id), "limit": limit}
    while True:
        yield (page := user.call("LIST_DOCUMENTS", query))
        if not page["_paginationToken"]:
            return
        query["_paginationToken"] = page["_paginationToken"]


class Core:
    """One process, on a store that was filled with `notes`."""

    name = "rbs-core"

    def __init__(self, server: Server, notes: int) -> None:
        self.server = server
        self.notes = notes
        self.pid: int = server.process.pid
        self.users = [server.user(PROJECT, user_id) for user_id in USERS]
        self.reads = self._for_each_user("DOCUMENT", f"d{ANY_NUMBER}")
        self.creates = self._for_each_user("PUT_DOCUMENT", "{auto}", data=note())

    @property
    def stored_notes(self) -> list[Stored]:
        numbers = range(self.notes // len(USERS))
        return [
            Stored(user, f"{notes_of(user_id)}/d{number:07}")
            for user, user_id in enumerate(USERS)
            for number in numbers
        ]

    def create(self, user: int, collection: str, data: dict[str, Any]) -> Target:
        return self._request(
            user, "PUT_DOCUMENT", {"path": f"/users/{USERS[user]}/{collection}/{{auto}}", "data": data}
        )

    def create_all(self, user: int, notes: list[dict[str, Any]]) -> Target:
        writes = [{"put": self.create(user, NOTES, data).payload} for data in notes]
        return self._request(user, "WRITE_BATCH", {"writes": writes})

    def read(self, document: Stored) -> Target:
        return self._request(document.user, "DOCUMENT", {"path": document.address})

    def update(self, document: Stored, fields: dict[str, Any]) -> Target:
        return self._request(document.user, "PUT_DOCUMENT", {"path": document.address, "data": fields})

    def find_cards(self, user: int, field: str, value: str, *, by_rank: bool = False) -> Target:
        query = {"path": f"/users/{USERS[user]}/{CARDS}", "where": {field: {"EQ": value}}, "limit": PAGE}
        if by_rank:
            query["orderBy"] = {"field": "rank", "descending": True}
        return self._request(user, "QUERY_DOCUMENTS", query)

    def address_in(self, reply: Any, create: Target) -> str:
        return reply[0]["response"]["path"]

    def data_in(self, reply: Any) -> list[dict[str, Any]]:
        data = reply[0]["response"]["data"]
        return [item["data"] for item in data] if isinstance(data, list) else [data]

    def wait_for_index(self) -> None:
        user_without_cards = len(USERS) - 1
        query = self.find_cards(user_without_cards, "folder", "any", by_rank=True).payload
        wait_until_served(self.server.admin(PROJECT), query)

    def count_notes(self) -> int:
        return sum(len(page["data"]) for user in self.users for page in pages_of(user))

    def refuses_another_user(self) -> bool:
        return self.users[1].read(f"{notes_of(USERS[0])}/d0000000").status == 403

    def _request(self, user: int, name: str, payload: dict[str, Any]) -> Target:
        return action(self.users[user], f"rbs.core.request.{name}", payload)

    def _for_each_user(self, name: str, document: str, **fields: Any) -> Mix:
        targets = [
            action(user, f"rbs.core.request.{name}", {"path": f"{notes_of(user.user_id)}/{document}", **fields})
            for user in self.users
        ]
        return Mix(targets, numbers=self.notes // len(USERS))


@contextmanager
def core(mode: str, notes: int, template: dict[str, Any] = _TEMPLATE) -> Iterator[Core]:
    paths = (f"{notes_of(user_id)}/d{number:07}" for number in range(notes // len(USERS)) for user_id in USERS)
    with deployed(mode, template) as deployment:
        data, mongo_url = deployment.folder / Settings.data, deployment.env.get("RBS_MONGO_URL", "")
        fill_store(data, mongo_url, PROJECT, ((path, note()) for path in paths))
        yield Core(deployment.start(), notes)
