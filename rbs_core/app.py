"""The list of features, and the life of a server that runs them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import replace
from importlib import import_module

from rbs_core.backup.importing import refuse_unfinished_import
from rbs_core.concurrency.tasks import map_in_steps
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.gateway.http_client import HttpClient
from rbs_core.gateway.projects import Projects
from rbs_core.model.errors import Unavailable
from rbs_core.model.settings import Settings
from rbs_core.project.project import Configuration, Project
from rbs_core.storage.backends import open_backend
from rbs_core.storage.limits import storage_limits
from rbs_core.storage.migrations import claim_format, migrate
from rbs_core.storage.root_secret import refuse_lost_secret, root_secrets
from rbs_core.telemetry.log_output import LogOutput

# Each of these packages has a module `feature`, whose FEATURE says what it adds.
PACKAGES = (
    "gateway",
    "auth",
    "cache",
    # Before documents, so that a new subscription gets the template's seeded documents too.
    "subscriptions",
    "documents",
    # Before services, so that missed runs are joined before any run that was left waiting goes out.
    "schedules",
    "services",
    "sockets",
    "accounts",
    "files",
    "live",
    "history",
    "admin",
    "backup",
    "web",
)

FEATURES = Features(*(import_module(f"rbs_core.{package}.feature").FEATURE for package in PACKAGES))


class App:
    """Runs the features' hooks and tasks."""

    def __init__(self, core: Core, storage: str) -> None:
        self.core = core
        # Where the data is, for people.
        self.storage = storage
        self._features = core.get(Features)

    async def configure(self, configuration: Configuration) -> None:
        """Applies a configuration. If the database fails it, call it again: until the swap, the one before serves."""
        core, features = self.core, self._features.all
        await map_in_steps(self._prepare, configuration.projects.values())
        core.get(Projects).configuration = configuration
        for feature in features:
            if feature.on_reload:
                feature.on_reload(core)
        for feature in features:
            if feature.after_reload:
                await feature.after_reload(core)

    @asynccontextmanager
    async def running(self, configuration: Configuration) -> AsyncIterator[None]:
        for feature in self._features.all:
            if feature.on_start:
                await feature.on_start(self.core)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._stop)
            await self.configure(configuration)
            for task in self._features.tasks:
                pause = min(task.every_seconds, self.core.settings.overrides.longest_pause)
                paced = replace(task, every_seconds=pause)
                await stack.enter_async_context(paced.running(self.core, self.core.node.is_leader))
            yield

    async def _prepare(self, project: Project) -> None:
        for feature in self._features.all:
            if feature.before_reload:
                await feature.before_reload(self.core, project)

    async def _stop(self) -> None:
        features = self._features.all
        await asyncio.gather(*(feature.on_drain(self.core) for feature in features if feature.on_drain))
        with suppress(Unavailable):
            for feature in reversed(features):
                if feature.on_stop:
                    await feature.on_stop(self.core)


@asynccontextmanager
async def open_app(
    settings: Settings, configuration: Configuration, log: LogOutput, features: Features = FEATURES
) -> AsyncIterator[App]:
    """Opens the store, brings it up to date, and runs the features while the block lasts."""
    refuse_lost_secret(settings)
    async with open_backend(settings) as backend, aclosing(HttpClient()) as http:
        store = backend.store
        await refuse_unfinished_import(store)
        stored_format = await claim_format(store)
        secrets = await root_secrets(store, settings)
        await migrate(
            store,
            stored_format,
            features.migrations,
            secrets,
            is_shared=backend.is_shared,
            limits=storage_limits(settings),
        )
        core = Core(
            settings, backend, secrets, http, log, features.components, given=[features, *settings.overrides.limits]
        )
        app = App(core, backend.description)
        async with app.running(configuration):
            yield app
