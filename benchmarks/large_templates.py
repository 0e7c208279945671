"""What a call costs under a template with thousands of entries of one kind, beside its cost under a few."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.costs import cpu_seconds
from benchmarks.load import Target, action, drive
from benchmarks.options import read_options
from benchmarks.queries import wait_until_served
from benchmarks.servers import serving
from benchmarks.table import print_table
from tests.live.clients import open_live, watch
from tests.support.config import manifest, open_project, role
from tests.support.server import Server

CARDS = "/teams/ada/cards"
ANY_CARD = "/teams/{team}/cards/{card}"
SUBSCRIBER = "bench.subscriber"
OWN_TEAM = {"path.team": {"EQ": "$.context.userId"}}
# So many watches stay under the limits of one socket.
WATCHES_ON_A_SOCKET = 100
FEW = 2

Sections = dict[str, Any]


@dataclass(frozen=True)
class Sizes:
    entries: int
    calls: int
    watches: int


FULL = Sizes(entries=2000, calls=4000, watches=500)
QUICK = Sizes(entries=20, calls=100, watches=10)


def path_rule(*entries: dict[str, Any]) -> dict[str, Any]:
    return {"output": {"read": True, "write": True}, "rules": list(entries)}


def define(path: str, *path_rules: dict[str, Any]) -> dict[str, Any]:
    return {"path": path, "pathRules": list(path_rules)}


def has_role(number: int) -> dict[str, Any]:
    return {"context.tokenPayload.roles": {"EQ": f"role{number}"}}


def before_own(*definitions: dict[str, Any]) -> Sections:
    """The definition that lets the caller in comes last, as does every other entry that applies."""
    return {"accessDefinitions": [*definitions, define(ANY_CARD, path_rule(OWN_TEAM))]}


def roles(numbers: range) -> Sections:
    members = role("member", "rbs.core.request.*")
    return {"roles": [*(role(f"role{n}", "rbs.core.request.DOCUMENT") for n in numbers), members]}


def permissions(numbers: range) -> Sections:
    patterns = [f"acme.model{n}.request.{'*' if n % 2 else 'ADD'}" for n in numbers]
    return {"roles": [role("member", *patterns, "rbs.core.request.*")]}


def rate_limits(numbers: range) -> Sections:
    actions = [*(f"acme.model{n}.request.{'*' if n % 2 else 'ADD'}" for n in numbers), "rbs.core.request.*"]
    options = [{"action": each, "max": 10**9, "duration": 1000} for each in actions]
    addresses = [f"10.{n // 256}.{n % 256}.0/24" for n in numbers]
    return {"rateLimit": {"rateLimitOptions": options, "whiteList": addresses}}


def log_mappings(numbers: range) -> Sections:
    rules = ([{"context.action": {"EQ": f"acme.model{n}.request.ADD"}}] for n in numbers)
    return {"logMapping": [{"key": "path", "query": "$.request.data.path", "rules": each} for each in rules]}


def subscriptions(numbers: range) -> Sections:
    listed = [{"subscriberId": SUBSCRIBER, "subscriptionPath": f"/teams/{{team}}/c{n}"} for n in numbers]
    return {"services": [{"serviceId": SUBSCRIBER}], "subscriptions": listed}


KINDS: dict[str, Callable[[range], Sections]] = {
    "Definitions": lambda numbers: before_own(*(define(f"/c{n}/{{id}}", path_rule()) for n in numbers)),
    "Definitions beneath one {x}": lambda numbers: before_own(
        *(define(f"/teams/{{team}}/c{n}/{{id}}", path_rule(OWN_TEAM)) for n in numbers)
    ),
    "Definitions of one path, and roles": lambda numbers: (
        roles(numbers) | before_own(*(define(ANY_CARD, path_rule(has_role(n))) for n in numbers))
    ),
    "Path rules": lambda numbers: {
        "accessDefinitions": [define(ANY_CARD, *(path_rule(has_role(n)) for n in numbers), path_rule(OWN_TEAM))]
    },
    "Entries of one path rule": lambda numbers: {
        "accessDefinitions": [define(ANY_CARD, path_rule(*map(has_role, numbers), OWN_TEAM))]
    },
    "Permissions": permissions,
    "Rate limits and exempt networks": rate_limits,
    "Schemas": lambda numbers: {
        "documentSchemas": [{"path": f"/teams/{{team}}/c{n}/{{id}}", "schema": {"required": ["a"]}} for n in numbers]
    },
    "Indexes": lambda numbers: {
        "indexes": [
            *({"collection": f"/teams/{{team}}/c{n}", "fields": ["column"]} for n in numbers),
            {"collection": "/teams/{team}/cards", "fields": ["column"]},
        ]
    },
    "File entries": lambda numbers: {"files": [{"path": f"/teams/{{team}}/c{n}/{{id}}"} for n in numbers]},
    "Log mappings": log_mappings,
    "Subscriptions": subscriptions,
}


def template(project_id: str, sections: Sections) -> dict[str, Any]:
    cards = [{"path": f"{CARDS}/d{n}", "data": {"title": "Hello", "column": "todo"}} for n in range(5)]
    return open_project(project_id, **(before_own() | sections), documents=cards)


def microseconds_each(server: Server, work: Callable[[], int]) -> float:
    """The server's CPU time, background work included. `work` says how many calls it made."""
    before = cpu_seconds(server.process.pid)
    calls = work()
    return (cpu_seconds(server.process.pid) - before) / calls * 1e6


def costs(server: Server, project_id: str, sizes: Sizes) -> list[float]:
    """Of a read, a put, a query and the start of a watch."""
    ada = server.user(project_id, "ada")
    targets = (
        action(ada, "rbs.core.request.DOCUMENT", {"path": f"{CARDS}/d0"}),
        action(ada, "rbs.core.request.PUT_DOCUMENT", {"path": f"{CARDS}/d0", "increment": {"n": 1}}),
        action(ada, "rbs.core.request.QUERY_DOCUMENTS", {"path": CARDS, "where": {"column": {"EQ": "todo"}}}),
    )

    def call(target: Target) -> int:
        return drive(target, 10, stop_after=sizes.calls).calls

    def start_watches() -> int:
        for start in range(0, sizes.watches, WATCHES_ON_A_SOCKET):
            with open_live(ada) as socket:
                for number in range(start, min(start + WATCHES_ON_A_SOCKET, sizes.watches)):
                    watch(socket, CARDS, number)
        return sizes.watches

    works = [*(partial(call, target) for target in targets), start_watches]
    return [microseconds_each(server, work) for work in works]


def measure(mode: str, kind: str, sizes: Sizes) -> tuple[str, ...]:
    counts = {"few": FEW, "many": sizes.entries}
    templates = [template(name, KINDS[kind](range(count))) for name, count in counts.items()]
    receives = {"receives": ["rbs.core.event.DOCUMENT_CHANGED"]}
    with serving(mode, *templates, manifest(SUBSCRIBER, actions=receives, lifeCycleEvents=False)) as server:
        for each in templates:
            if "indexes" in each:
                wait_until_served(server.admin(each["projectId"]), {"path": CARDS, "where": {"column": {"EQ": ""}}})
        few, many = (costs(server, name, sizes) for name in counts)
    return kind, *(f"{small:,.0f} / {large:,.0f}" for small, large in zip(few, many, strict=True))


def main() -> None:
    options = read_options(__doc__)
    sizes = QUICK if options.is_quick else FULL
    for mode in options.modes:
        rows = [measure(mode, kind, sizes) for kind in KINDS]
        title = f"CPU µs for a call under {FEW} / {sizes.entries:,} entries, {mode}; the goal is at most 1.5 times"
        print_table(title, ("Entries", "Read", "Put", "Query", "Watch"), rows)


if __name__ == "__main__":
    main()
