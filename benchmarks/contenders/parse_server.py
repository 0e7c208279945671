"""One process of Parse Server with its defaults, which have no rate limits, and logging errors alone."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import httpx

from benchmarks.contenders.installing import find_parse_server
from benchmarks.contenders.workload import CARDS, NOTES, PAGE, REPORTS, USERS, Stored, client_of, json_of, note, store
from benchmarks.load import Mix, Target
from tests.support.command import Command
from tools.databases import HOST, free_port

_APP_ID = "bench"
_APP = {"X-Parse-Application-Id": _APP_ID}
_CLASSES = "/parse/classes"


class ParseServer:
    def __init__(self, name: str, pid: int, http: httpx.Client, master_key: str, notes: int) -> None:
        self.name = name
        self.pid = pid
        self._http = http
        self._master = _APP | {"X-Parse-Master-Key": master_key}
        self._define(NOTES, {})
        self._define(CARDS, {"folder": "String"}, indexes={"ranked": {"folder": 1, "rank": 1}})
        self._define(REPORTS, {"items": "Array"})
        self._owners, self._headers = zip(*(self._sign_up(name) for name in USERS), strict=True)
        self.creates = Mix([self.create(user, NOTES, note()) for user in range(len(USERS))])
        self.stored_notes = store(
            self, [(user, NOTES, note()) for user in range(len(USERS)) for _ in range(notes // len(USERS))]
        )
        self.reads = Mix([self.read(document) for document in self.stored_notes])

    def create(self, user: int, collection: str, data: dict[str, Any]) -> Target:
        owner_only = {"ACL": {self._owners[user]: {"read": True, "write": True}}}
        return Target(self._url_of(collection), data | owner_only, '"objectId"', self._headers[user])

    def read(self, document: Stored) -> Target:
        return Target(document.address, None, '"objectId"', self._headers[document.user], "GET")

    def update(self, document: Stored, fields: dict[str, Any]) -> Target:
        return Target(document.address, fields, '"updatedAt"', self._headers[document.user], "PUT")

    def find_cards(self, user: int, field: str, value: str, *, by_rank: bool = False) -> Target:
        query = {"where": json.dumps({field: value}), "limit": PAGE}
        if by_rank:
            query["order"] = "-rank"
        return Target(f"{self._url_of(CARDS)}?{urlencode(query)}", None, '"results"', self._headers[user], "GET")

    def address_in(self, reply: Any, create: Target) -> str:
        return f"{create.url}/{reply['objectId']}"

    def data_in(self, reply: Any) -> list[dict[str, Any]]:
        return reply.get("results", [reply])

    def wait_for_index(self) -> None:
        """It was made with the class."""

    def count_notes(self) -> int:
        # With no condition, the count would be MongoDB's estimate.
        query = {"count": 1, "limit": 0, "where": json.dumps({"text": {"$exists": True}})}
        return json_of(self._http.get(self._url_of(NOTES), params=query, headers=self._master))["count"]

    def refuses_another_user(self) -> bool:
        first, *_, last = self.reads.targets
        return self._http.get(first.url, headers=last.headers).status_code == 404

    def _url_of(self, collection: str) -> str:
        return f"{self._http.base_url}{_CLASSES}/{collection}"

    def _define(self, collection: str, further_types: dict[str, str], **options: Any) -> None:
        types = {"title": "String", "rank": "Number", "done": "Boolean", "text": "String"} | further_types
        signed_in = {"requiresAuthentication": True}
        schema = {
            "fields": {name: {"type": kind} for name, kind in types.items()},
            "classLevelPermissions": dict.fromkeys(("get", "find", "create", "update"), signed_in),
        }
        self._post(f"/parse/schemas/{collection}", schema | options, self._master)

    def _sign_up(self, name: str) -> tuple[str, dict[str, str]]:
        user = self._post("/parse/users", {"username": name, "password": secrets.token_hex(16)}, _APP)
        return user["objectId"], _APP | {"X-Parse-Session-Token": user["sessionToken"]}

    def _post(self, path: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
        return json_of(self._http.post(path, json=body, headers=headers))


@contextmanager
def parse_server(folder: Path, mongo_url: str, notes: int) -> Iterator[ParseServer]:
    """It gets a database of its own on the mongod of `mongo_url`."""
    package, master_key, port = find_parse_server(), secrets.token_hex(16), free_port()
    version = json.loads((package / "package.json").read_text())["version"]
    url = f"http://{HOST}:{port}"
    settings = {
        "appId": _APP_ID,
        "masterKey": master_key,
        "databaseURI": urlsplit(mongo_url)._replace(path="/parse").geturl(),
        "host": HOST,
        "port": port,
        "serverURL": f"{url}/parse",
        "logLevel": "error",
    }
    (file := folder / "parse.json").write_text(json.dumps(settings))
    program = ["node", package / "bin" / "parse-server"]
    process = Command(file, cwd=folder, env={"NODE_ENV": "production"}, program=program)
    with client_of(process, url, "/parse/health") as http:
        yield ParseServer(f"Parse Server {version}", process.pid, http, master_key, notes)
