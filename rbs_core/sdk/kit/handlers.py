"""The decorators. Each only marks its function, which stays a plain one: `await greet(context, payload)`."""

import importlib
import inspect
import pkgutil
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeVar

from msgspec import Struct

from rbs_core.sdk.kit.replies import Reply
from rbs_core.sdk.values import ChangedBy, FileInfo

F = TypeVar("F", bound=Callable[..., Any])
Kind = Literal["request", "get", "event", "changes", "task", "route", "schedule", "webhook"]

DOCUMENT_CHANGED = "rbs.core.event.DOCUMENT_CHANGED"
LIFE_CYCLE = frozenset(("rbs.core.event.INSTALL", "rbs.core.event.UNINSTALL"))

_MARKS = "rbs_handlers"
_ACTION = re.compile(r"[\w-]+\.[\w-]+\.(request|get|event)\.[\w-]+", re.ASCII)


class DocumentChange(Struct, frozen=True, rename="camel"):
    type: Literal["CREATED", "UPDATED", "DELETED"]
    path: str
    collection: str
    data: dict[str, Any] | None
    old_data: dict[str, Any] | None
    update_token: str
    changed_at: datetime
    # None for an expiry.
    changed_by: ChangedBy | None
    # What each {x} in the handler's path stands for.
    names: dict[str, str] = {}
    # The document's file after the change, and before it.
    file: FileInfo | None = None
    old_file: FileInfo | None = None
    # A rewind made it.
    rewind: bool = False


@dataclass(frozen=True)
class Handler:
    kind: Kind
    # An action, a path or a route.
    name: str
    function: Callable[..., Any]
    cache_control: str = ""
    retry_limit: int | None = None
    delay: float = 0
    every_instance: bool = False
    method: str = ""
    recursive: bool = True
    cron: str = ""
    time_zone: str = ""

    def action(self, service_id: str) -> str:
        if self.kind == "changes":
            return DOCUMENT_CHANGED
        only_own = {
            "task": ("event", f"TASK_{self.name}"),
            "schedule": ("event", self.name),
            "webhook": ("request", self.name.upper()),
        }
        action_type, stem = only_own.get(self.kind, (self.kind, self.name))
        action = self.name if "." in self.name and self.kind not in only_own else f"{service_id}.{action_type}.{stem}"
        if not (match := _ACTION.fullmatch(action)) or match[1] != action_type:
            raise ValueError(
                f"{self.function.__name__} handles {action}, which is not company.model.{action_type}.NAME"
            )
        return action

    def names_in(self, path: str) -> dict[str, str] | None:
        """What each {x} of a `changes` handler stands for in a document's path, or None if it is not for that path."""
        patterns, names = [name for name in self.name.split("/") if name], path.split("/")[1:]
        found: dict[str, str] = {}
        if patterns and patterns[-1].endswith("=**}"):
            rest = patterns.pop()
            found[rest[1:].removesuffix("=**}")] = "/".join(names[len(patterns) :])
        # A collection's own documents are one name deeper than it is.
        own_depth = len(patterns) + len(patterns) % 2
        if len(names) < own_depth or (len(names) > own_depth and not self.recursive):
            return None
        for pattern, name in zip(patterns, names, strict=False):
            if pattern.startswith("{"):
                found[pattern[1:-1]] = name
            elif pattern != name:
                return None
        return found

    @cached_property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    @property
    def takes_payload(self) -> bool:
        return len(self._parameters) == 2

    @cached_property
    def payload_type(self) -> Any:
        """None if it takes only the context."""
        default = DocumentChange if self.kind == "changes" else Any
        return self._hints.get(self._parameters[1], default) if self.takes_payload else None

    @property
    def response_type(self) -> Any:
        kind = self._hints.get("return", Any)
        return typing.get_args(kind)[0] if typing.get_origin(kind) is Reply else Any if kind is Reply else kind

    @cached_property
    def _parameters(self) -> list[str]:
        names = list(inspect.signature(self.function).parameters)
        if not 1 <= len(names) <= 2:
            raise TypeError(f"{self.function.__name__} must take (context) or (context, payload)")
        return names

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return typing.get_type_hints(self.function, include_extras=True)


def request(name: str) -> Callable[[F], F]:
    """`name` is a whole action, or its last part for one of the service's own."""
    return _mark("request", name)


def get(name: str, *, max_age: int = 0, public: bool = False) -> Callable[[F], F]:
    """Core caches the answer for `max_age` seconds: for each caller, or if it is `public`, for all."""
    return _mark(
        "get", name, cache_control=f"{'public' if public else 'private'}, max-age={max_age}" if max_age else ""
    )


def event(
    name: str, *, retry_limit: int | None = None, delay: float = 0, every_instance: bool = False
) -> Callable[[F], F]:
    """Returning resolves the event, and raising has it retried. It may come more than once."""
    return _mark("event", name, retry_limit=retry_limit, delay=delay, every_instance=every_instance)


def changes(path: str, *, recursive: bool = True, retry_limit: int | None = None) -> Callable[[F], F]:
    """For each change at or beneath `path`, which may hold {x} names. The template must subscribe the service to it.

    Without `recursive`, it is only for the documents that `path` names, or those directly in its collections.
    """
    if not recursive and "=**}" in path:
        raise ValueError(f"{path} matches any depth, so it cannot have recursive=False")
    return _mark("changes", path, recursive=recursive, retry_limit=retry_limit)


def task(name: str, *, retry_limit: int | None = None, delay: float = 0) -> Callable[[F], F]:
    """Durable work that only this service can queue, with `context.queue`."""
    return _mark("task", name, retry_limit=retry_limit, delay=delay)


def schedule(name: str, *, cron: str, time_zone: str = "UTC", retry_limit: int | None = None) -> Callable[[F], F]:
    """Runs at each time of a cron line, on one instance, and never while the run before it is unfinished."""
    return _mark("schedule", name, cron=cron, time_zone=time_zone, retry_limit=retry_limit)


def webhook(name: str) -> Callable[[F], F]:
    """Serves /hook/{projectId}/{serviceId}/{name} on core's port, for anyone. It gets a WebhookRequest."""
    return _mark("webhook", name)


def route(method: str, path: str) -> Callable[[F], F]:
    """A REST route, which anyone may call. It gets the context and Starlette's Request, with its raw body."""
    return _mark("route", path, method=method.upper())


def handlers_in(function: Callable[..., Any]) -> list[Handler]:
    return list(getattr(function, _MARKS, ()))


def discover(package: str) -> list[Callable[..., Any]]:
    """The handlers in the modules of a package, such as `__name__` in its __init__.py. Tests are passed over."""
    found: dict[Callable[..., Any], None] = {}
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if module.name.startswith(("test", "conftest", "_")):
            continue
        name = f"{package}.{module.name}"
        members = vars(importlib.import_module(name)).values()
        found |= dict.fromkeys(each for each in members if inspect.isfunction(each) and handlers_in(each))
        found |= dict.fromkeys(discover(name) if module.ispkg else ())
    # One that was only imported from another service is not this one's.
    return [function for function in found if f"{function.__module__}.".startswith(f"{package}.")]


def _mark(kind: Kind, name: str, **options: Any) -> Callable[[F], F]:
    if not isinstance(name, str):
        raise TypeError(f'write @{kind}("NAME"), with the name')

    def decorate(function: F) -> F:
        setattr(function, _MARKS, [*handlers_in(function), Handler(kind, name, function, **options)])
        return function

    return decorate
