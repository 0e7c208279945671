"""The configuration that is tortured."""

import json
import secrets
from pathlib import Path
from typing import Any

PROJECT = "torture"
SERVICE = "torture.witness"
EVENT = "torture.work.event.DONE"
REMINDER = "torture.work.event.REMINDER"
ORDERED = "torture.work.event.ORDERED"
TICK = "torture.clock.event.TICK"
SLOW_TICK = "torture.clock.event.SLOW_TICK"
CHANGED = "rbs.core.event.DOCUMENT_CHANGED"

# An account starts in both roles. Only a manager may read.
MEMBER, MANAGER = "member", "manager"

# Every process writes to the same few notes and counters. An item has one writer.
NOTES = [f"/notes/n{number}" for number in range(16)]
COUNTERS = [f"/counters/c{number}" for number in range(8)]
ITEMS = "/items"
PHOTOS = "/photos"
# The history holds each write to these, and each of their changes.
COLLECTIONS = ("/notes", "/counters", ITEMS, PHOTOS)
ORDERS = "/orders"
SCORES = "/scores"
SESSIONS = "/sessions"
FILES = [{"path": f"{PHOTOS}/{{id}}"}]


def write_project(folder: Path, handler: str) -> None:
    template = {
        "projectId": PROJECT,
        "roles": [
            {
                "roleName": "rbs_anonymous_user",
                "permissions": {"sends": ["rbs.core.request.*", "rbs.core.get.FILE", EVENT, ORDERED]},
            },
            {"roleName": MEMBER},
            {"roleName": MANAGER, "permissions": {"sends": ["rbs.core.request.DOCUMENT"]}},
        ],
        "accounts": {
            "roleNames": [MEMBER, MANAGER],
            "signUp": True,
            "usernames": True,
            "mail": {"from": "core@torture.test"},
        },
        "files": FILES,
        "indexes": _indexes(0),
        "services": [{"serviceId": SERVICE}],
        "accessDefinitions": [
            {"path": "/{rest=**}", "pathRules": [{"output": {"read": True, "write": True}, "rules": []}]}
        ],
        "subscriptions": [
            {"subscriptionPath": path, "subscriptionType": "SERVICE", "subscriberId": SERVICE}
            for path in (*COLLECTIONS, SESSIONS)
        ],
        # Never reached. It puts Redis on the path of every call.
        "rateLimit": {"rateLimitOptions": [{"action": "*", "duration": 1000, "max": 1_000_000}]},
    }
    manifest = {
        "id": SERVICE,
        "secretKey": secrets.token_hex(16),
        "handler": handler,
        "actions": {"receives": [EVENT, REMINDER, ORDERED]},
        "schedules": [
            {"id": "quick", "cron": "* * * * * *", "action": TICK},
            {"id": "slow", "cron": "* * * * * *", "action": SLOW_TICK},
        ],
        "lifeCycleEvents": False,
        "retry": {"baseDelayInMilliseconds": 100},
    }
    folder.mkdir()
    (folder / "project.json").write_text(json.dumps(template))
    (folder / "service.json").write_text(json.dumps(manifest))


def change_indexes(folder: Path, generation: int) -> None:
    """Replaces the template at once, since a process may be starting."""
    template = json.loads((folder / "project.json").read_text()) | {"indexes": _indexes(generation)}
    draft = folder / ".project.json"
    draft.write_text(json.dumps(template))
    draft.replace(folder / "project.json")


def _indexes(generation: int) -> list[dict[str, Any]]:
    """Two of them differ in each generation, and so are built anew. No result depends on the generation."""
    books = "/shelves/{shelf}/books"
    return [
        {"collection": SCORES, "fields": ["open", "score"]},
        {"collection": books, "fields": ["color", "size"]},
        {"collection": books, "fields": ["tags" if generation % 2 else "size"]},
        {"collection": books, "search": ["title", f"unused{generation}"]},
    ]
