"""How a package plugs into the server. Each gives one Feature, and app.py lists them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.gateway.actions import CoreAction
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.file_bytes import FileBytes, FilesOptions
from rbs_core.gateway.jobs import JobHandler
from rbs_core.gateway.routes import EndpointRoute, Route
from rbs_core.project.core_names import CoreNames
from rbs_core.project.project import Project
from rbs_core.storage.interfaces import Store
from rbs_core.storage.migrations import Migration
from rbs_core.storage.tables import Table

# How long a stop waits for calls, and then again for the work that they left running.
SHUTDOWN_SECONDS = 30

Hook = Callable[[Core], Awaitable[object]]


@dataclass(frozen=True, kw_only=True)
class Feature:
    """All that one package adds to the server. Hooks run in the order of the features, unless it says otherwise."""

    actions: Sequence[CoreAction] = ()
    routes: Sequence[Route] = ()
    tasks: Sequence[PeriodicTask[Core]] = ()
    job_handlers: Sequence[JobHandler] = ()
    tables: Sequence[Table[Any]] = ()
    migrations: Sequence[Migration] = ()
    components: Sequence[Component[Any]] = ()
    # The names of the events that it sends, and of what it permits and limits without being an action or a route.
    events: Sequence[str] = ()
    permissions: Sequence[str] = ()

    # Once, before the first configuration is applied.
    on_start: Hook | None = None
    # For each project of a new configuration, the first included, while the old one still serves. It may run again,
    # and for several projects at once.
    before_reload: Callable[[Core, Project], Awaitable[object]] | None = None
    # At the moment that the new configuration takes over, before any call sees it.
    on_reload: Callable[[Core], object] | None = None
    after_reload: Hook | None = None
    # Waits for work under way, for up to SHUTDOWN_SECONDS. All features do so at once.
    on_drain: Hook | None = None
    # Stores what is left. The last feature goes first.
    on_stop: Hook | None = None
    # After `rbs-core import` has filled a store, unless it was told to keep logins.
    on_restore: Callable[[Store], Awaitable[object]] | None = None
    # For export and import, from the one feature that keeps the bytes that `Row.file` stands for.
    file_bytes: Callable[[FilesOptions], FileBytes] | None = None


class Features:
    """The features of one server, seen as a whole."""

    def __init__(self, *features: Feature) -> None:
        self.all = features
        self.actions = [action for feature in features for action in feature.actions]
        self.routes = [route for feature in features for route in feature.routes]
        self.tasks = [task for feature in features for task in feature.tasks]
        self.job_handlers = [handler for feature in features for handler in feature.job_handlers]
        self.tables = [table for feature in features for table in feature.tables]
        self.migrations = [migration for feature in features for migration in feature.migrations]
        self.components = [component for feature in features for component in feature.components]
        _refuse_repeats("action", [action.name for action in self.actions])
        _refuse_repeats("job handler", [handler.name for handler in self.job_handlers])
        _refuse_repeats("table", [table.name for table in self.tables])
        self.names = CoreNames(
            sent_to_core=frozenset(
                [action.name for action in self.actions]
                + [route.action_name for route in self.routes if isinstance(route, EndpointRoute)]
                + [name for feature in features for name in feature.permissions]
            ),
            sent_by_core=frozenset(name for feature in features for name in feature.events),
        )

    def file_bytes(self, options: FilesOptions) -> FileBytes:
        """The bytes of files, for an export or an import."""
        (open_bytes,) = (feature.file_bytes for feature in self.all if feature.file_bytes)
        return open_bytes(options)


def _refuse_repeats(kind: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two features declare the {kind} {name}")
