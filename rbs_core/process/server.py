"""One process that serves, until it is told to stop."""

import asyncio
import gc
import logging
import resource
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import uvloop

from rbs_core.admin.reloads import Reloads
from rbs_core.app import App, open_app
from rbs_core.concurrency.tasks import Tasks
from rbs_core.model.errors import CannotStart, Unavailable
from rbs_core.model.settings import Settings
from rbs_core.process.configuration import Loader, log_failed_reload
from rbs_core.process.listener import announce, listen, with_public_url
from rbs_core.project.project import Configuration
from rbs_core.telemetry.log_output import open_log
from rbs_core.web.protocol.capacity import Capacity
from rbs_core.web.protocol.server import HttpServer
from rbs_core.web.protocol.websocket import OpenSockets
from rbs_core.web.router import Router

logger = logging.getLogger(__name__)


class Server(HttpServer):
    """Serves an app over HTTP, and reloads its configuration when asked to."""

    def __init__(self, app: App, keep_alive_seconds: int) -> None:
        core = app.core
        super().__init__(core.get(Router).serve, core.get(Capacity), core.get(OpenSockets), keep_alive_seconds)
        self.app = app
        self._reloading = asyncio.Lock()
        self._reloads = Tasks()

    def reload(self, load: Callable[[], Configuration]) -> None:
        """Begins to apply the configuration that `load` gives. If that fails, the old one stays."""
        self._reloads.start(self._reload_unheard(load))

    def reload_on_request(self, load: Callable[[], Configuration]) -> None:
        """Says where the action RELOAD gets this process's configuration."""
        self.app.core.get(Reloads).reload_folder = partial(self._reload, load)

    async def _reload_unheard(self, load: Callable[[], Configuration]) -> None:
        # The failure is in the log, and nobody waits for it.
        with suppress(Exception):
            await self._reload(load)

    async def _reload(self, load: Callable[[], Configuration]) -> None:
        async with self._reloading:
            try:
                await self._apply(await asyncio.to_thread(load))
            except Exception as error:
                log_failed_reload(error)
                self.app.core.get(Reloads).note_failure(error)
                raise
            logger.info("Reloaded the configuration.")

    async def _apply(self, configuration: Configuration) -> None:
        """It waits for the database: a process that gave up would keep other rules than those that did not."""
        while True:
            try:
                await self.app.configure(configuration)
                return
            except Unavailable:
                logger.warning("The reload waits for the database.")
                await asyncio.sleep(1)


@asynccontextmanager
async def open_server(settings: Settings, configuration: Configuration) -> AsyncIterator[Server]:
    """Opens the log and the app, and gives a server that SIGTERM stops."""
    _allow_many_files()
    with open_log(settings.log_level) as log:
        try:
            async with open_app(settings, configuration, log) as app:
                server = Server(app, settings.keep_alive_seconds)
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, server.stop)
                gc.freeze()
                yield server
        except Unavailable as error:
            raise CannotStart(f"Cannot start: {error}.") from None


def _allow_many_files() -> None:
    """Each socket is a file, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 17)), hard))


def serve_alone(settings: Settings, loader: Loader) -> None:
    """Serves in this process, with no supervisor. SIGHUP reloads the configuration."""

    async def serve(configuration: Configuration, listener: socket.socket) -> None:
        async with open_server(with_public_url(settings, listener), configuration) as server:
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGINT, server.interrupt)
            loop.add_signal_handler(signal.SIGHUP, server.reload, lambda: loader.load()[1])
            server.reload_on_request(lambda: loader.load()[1])
            announce(settings, listener, server.app.storage, configuration)
            await server.serve([listener])

    _, configuration = loader.load()
    with listen(settings) as listener:
        uvloop.run(serve(configuration, listener))
