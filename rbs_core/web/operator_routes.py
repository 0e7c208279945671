"""The routes for operators: health, metrics, the list of projects, and the console's files."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath

import msgspec
from starlette.types import Receive, Scope, Send

from rbs_core.admin.metrics import exposition
from rbs_core.auth.authenticator import Authenticator
from rbs_core.gateway.core import Core
from rbs_core.gateway.projects import Projects
from rbs_core.gateway.routes import AsgiRoute
from rbs_core.model.errors import NoRoute
from rbs_core.web.replies import JSON_HEADERS, Headers
from rbs_core.web.wire import token_in

# These are served even when the process is overloaded, which is when an operator needs them most.
NEVER_SHED = (b"/healthz", b"/readyz", b"/metrics")

_TYPES = {".html": b"text/html", ".js": b"text/javascript", ".css": b"text/css", ".svg": b"image/svg+xml"}
_CONSOLE_HEADERS = (
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
)
_METRICS_HEADERS = ((b"content-type", b"text/plain; version=0.0.4; charset=utf-8"), (b"cache-control", b"no-store"))


async def _health(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    await _answer(send, JSON_HEADERS, b'{"status":"ok"}')


async def _readiness(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    await core.store.ping()
    await _health(core, scope, receive, send)


async def _metrics(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    _check_admin_token(core, scope)
    await _answer(send, _METRICS_HEADERS, await exposition(core))


async def _project_list(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    _check_admin_token(core, scope)
    projects = core.get(Projects).configuration.projects.values()
    listed = [{"projectId": project.id, "alias": project.outline["alias"]} for project in projects]
    await _answer(send, JSON_HEADERS, msgspec.json.encode({"data": listed}))


async def _console_file(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    name = scope["path_params"].get("file") or "index.html"
    if name not in _console_names():
        raise NoRoute("the console has no such file")
    content_type = (b"content-type", _TYPES[PurePath(name).suffix] + b"; charset=utf-8")
    await _answer(send, (content_type, *_CONSOLE_HEADERS), (files("rbs_core") / "console" / name).read_bytes())


ROUTES = (
    AsgiRoute("/healthz", _health),
    AsgiRoute("/readyz", _readiness),
    AsgiRoute("/metrics", _metrics),
    AsgiRoute("/admin/projects", _project_list),
    AsgiRoute("/console", _console_file),
    AsgiRoute("/console/{file:path}", _console_file),
)


def _check_admin_token(core: Core, scope: Scope) -> None:
    """These routes take the token from a header only, so that it stays out of URLs."""
    headers = {name.decode(): value.decode(errors="replace") for name, value in scope["headers"]}
    core.get(Authenticator).admin(token_in(headers))


async def _answer(send: Send, headers: Headers, body: bytes) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": headers, "body": body})


@cache
def _console_names() -> frozenset[str]:
    """A request only ever picks from these, so it can name no other file."""
    root = files("rbs_core") / "console"
    names = [entry.name for entry in root.iterdir()]
    names += [
        f"{folder.name}/{entry.name}" for folder in root.iterdir() if folder.is_dir() for entry in folder.iterdir()
    ]
    return frozenset(name for name in names if PurePath(name).suffix in _TYPES)
