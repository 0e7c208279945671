"""PocketBase with its defaults, but with no request log and no rate limits."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import httpx

from benchmarks.contenders.installing import find_pocketbase
from benchmarks.contenders.workload import CARDS, NOTES, PAGE, REPORTS, USERS, Stored, client_of, json_of, note, store
from benchmarks.load import Mix, Target
from tests.support.command import Command
from tools.databases import HOST, free_port

_ADMIN = "admin@example.com"
_OWNER_ONLY = "owner = @request.auth.id"


def _records(collection: str) -> str:
    return f"/api/collections/{collection}/records"


class PocketBase:
    def __init__(self, name: str, pid: int, http: httpx.Client, password: str, notes: int) -> None:
        self.name = name
        self.pid = pid
        self.url = str(http.base_url)
        self._http = http
        self._password = password
        self._admin = self._sign_in("_superusers", _ADMIN)
        self._configure()
        self._owners, self._headers = zip(*(self._sign_up(f"{name}@example.com") for name in USERS), strict=True)
        self.creates = Mix([self.create(user, NOTES, note()) for user in range(len(USERS))])
        self.stored_notes = store(
            self, [(user, NOTES, note()) for user in range(len(USERS)) for _ in range(notes // len(USERS))]
        )
        self.reads = Mix([self.read(document) for document in self.stored_notes])
        logins = [{"identity": f"{user_name}@example.com", "password": password} for user_name in USERS]
        url = f"{http.base_url}/api/collections/users/auth-with-password"
        self.sign_ins = Mix([Target(url, login, '"token"') for login in logins])

    def create(self, user: int, collection: str, data: dict[str, Any]) -> Target:
        record = data | {"owner": self._owners[user]}
        return Target(self.url + _records(collection), record, '"collectionName"', self._headers[user])

    def create_all(self, user: int, notes: list[dict[str, Any]]) -> Target:
        records = [self.create(user, NOTES, data).payload for data in notes]
        requests = [{"method": "POST", "url": _records(NOTES), "body": record} for record in records]
        return Target(f"{self.url}/api/batch", {"requests": requests}, '"collectionName"', self._headers[user])

    def read(self, document: Stored) -> Target:
        return Target(document.address, None, '"collectionName"', self._headers[document.user], "GET")

    def update(self, document: Stored, fields: dict[str, Any]) -> Target:
        return Target(f"{document.address}?fields=id", fields, '"id"', self._headers[document.user], "PATCH")

    def find_cards(self, user: int, field: str, value: str, *, by_rank: bool = False) -> Target:
        # Without skipTotal it would also count the matches, which rbs-core is not asked to do.
        query = {"filter": f"{field} = '{value}'", "perPage": PAGE, "skipTotal": "true"}
        if by_rank:
            query["sort"] = "-rank"
        return Target(f"{self.url}{_records(CARDS)}?{urlencode(query)}", None, '"items"', self._headers[user], "GET")

    def address_in(self, reply: Any, create: Target) -> str:
        return f"{create.url}/{reply['id']}"

    def data_in(self, reply: Any) -> list[dict[str, Any]]:
        return [reply] if "id" in reply else reply["items"]

    def wait_for_index(self) -> None:
        """It was made with the collection."""

    def count_notes(self) -> int:
        return json_of(self._http.get(_records(NOTES), params={"perPage": 1}, headers=self._admin))["totalItems"]

    def refuses_another_user(self) -> bool:
        first, *_, last = self.reads.targets
        return self._http.get(first.url, headers=last.headers).status_code == 404

    def add_collection(self, name: str, fields: list[dict[str, Any]], *indexes: str) -> None:
        """One whose records only their `owner` may create, view, list and update."""
        rules = {f"{verb}Rule": _OWNER_ONLY for verb in ("create", "view", "list", "update")}
        collection = {"name": name, "fields": fields, "indexes": indexes} | rules
        self._post("/api/collections", collection, self._admin)

    def _configure(self) -> None:
        batch = {"enabled": True, "maxRequests": 100, "timeout": 30}
        settings = {"logs": {"maxDays": 0}, "rateLimits": {"enabled": False}, "batch": batch}
        json_of(self._http.patch("/api/settings", json=settings, headers=self._admin))
        # The owner is plain text, as a relation would cost each create a further lookup.
        types = {"owner": "text", "title": "text", "rank": "number", "done": "bool", "text": "text"}
        fields = [{"name": name, "type": kind} for name, kind in types.items()]
        index = f"CREATE INDEX ranked ON {CARDS} (owner, folder, rank)"
        self.add_collection(NOTES, fields)
        self.add_collection(CARDS, [*fields, {"name": "folder", "type": "text"}], index)
        self.add_collection(REPORTS, [*fields, {"name": "items", "type": "json"}])

    def _sign_up(self, email: str) -> tuple[str, dict[str, str]]:
        account = {"email": email, "password": self._password, "passwordConfirm": self._password}
        return self._post("/api/collections/users/records", account, self._admin)["id"], self._sign_in("users", email)

    def _sign_in(self, collection: str, email: str) -> dict[str, str]:
        login = {"identity": email, "password": self._password}
        return {"Authorization": self._post(f"/api/collections/{collection}/auth-with-password", login, {})["token"]}

    def _post(self, path: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
        return json_of(self._http.post(path, json=body, headers=headers))


@contextmanager
def pocketbase(folder: Path, notes: int) -> Iterator[PocketBase]:
    program, password, address = find_pocketbase(), secrets.token_hex(16), f"{HOST}:{free_port()}"
    version = subprocess.check_output([program, "--version"], cwd=folder, text=True).split()[-1]
    flags = (f"--dir={folder / 'pocketbase'}", "--dev=false", "--automigrate=false")
    Command("superuser", "upsert", _ADMIN, password, *flags, cwd=folder, program=[program]).finish()
    process = Command("serve", f"--http={address}", *flags, cwd=folder, program=[program])
    with client_of(process, f"http://{address}", "/api/health") as http:
        yield PocketBase(f"PocketBase {version}", process.pid, http, password, notes)
