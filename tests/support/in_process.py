"""A real server on a thread of the test's own process, so that the test can hand it features, limits and a clock.

Import the fixture `serve_in_process` into a test module, which then runs in both modes:

    clock = MovableClock()
    server = serve_in_process(open_project("shop"), features=Features(*FEATURES.all, MINE), clock=clock)
    server.anonymous("shop").call("MY_ACTION")
    clock.advance(DAY)
    assert server.run(MY_TABLE.read(server.core.store, key)) is None
"""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import uvloop

from rbs_core.app import FEATURES, open_app
from rbs_core.config.folder import read_folder
from rbs_core.model import clock as system_clock
from rbs_core.model.settings import LogLevel, Overrides, Settings
from rbs_core.process.server import Server as AppServer
from rbs_core.project.compiler import compile_folder
from rbs_core.telemetry.log_output import LogOutput
from tests.support.server import Server
from tests.support.waiting import PATIENCE


class MovableClock:
    """The system's time plus an offset, in milliseconds."""

    def __init__(self):
        self._offset = 0

    def __call__(self):
        return system_clock.now() + self._offset

    def advance(self, milliseconds):
        self._offset += milliseconds


def settings_of(deployment):
    """The settings of a server on the deployment's store. All deployments have one secret, so data can move."""
    return Settings(
        data=deployment.folder / ".rbs",
        mongo_url=deployment.env.get("RBS_MONGO_URL", ""),
        redis_url=deployment.env.get("RBS_REDIS_URL", ""),
        secret=b"the secret of servers within a test",
        admin_token=deployment.admin_token.encode(),
    )


class InProcessServer(Server):
    """Gives callers as any Server does, and also its `core`. It has no log and takes no signals."""

    def __init__(self, deployment, features=FEATURES, *, limits=(), clock=system_clock.now, **settings):
        super().__init__(deployment, (), {})
        self.features = features
        overrides = Overrides(clock, tuple(limits), longest_pause=0.05)
        self.settings = replace(settings_of(deployment), overrides=overrides, **settings)
        self._configuration, self.report = compile_folder(read_folder(deployment.config, {}), features.names)
        assert self._configuration is not None, self.report.errors
        self._thread = None

    def start(self):
        started = Future()
        self._thread = threading.Thread(target=self._run, args=(started,), daemon=True)
        self._thread.start()
        self.url = self.http.base_url = started.result(PATIENCE)
        return self

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._server.stop)
            self._thread.join(PATIENCE)
        assert not self._thread.is_alive(), "the server did not stop"
        return 0

    def run(self, coroutine):
        """Runs a coroutine on the server's event loop, where its store may be used, and gives the result."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)

    def _run(self, started):
        try:
            uvloop.run(self._serve(started))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    async def _serve(self, started):
        self._loop = asyncio.get_running_loop()
        with closing(LogOutput(LogLevel.OFF)) as log, socket.create_server(("127.0.0.1", 0)) as listener:
            async with open_app(self.settings, self._configuration, log, self.features) as app:
                self.core, self._server = app.core, AppServer(app, self.settings.keep_alive_seconds)
                started.set_result(f"http://127.0.0.1:{listener.getsockname()[1]}")
                await self._server.serve([listener])


@pytest.fixture
def serve_in_process(deploy):
    """serve_in_process(*files, features=, limits=, clock=) gives a started InProcessServer on an empty store.

    With `deployment=` in place of files, it serves that one's configuration and store. Other keywords are Settings.
    """
    with ExitStack() as stack:

        def start(*files, deployment=None, **options):
            server = InProcessServer(deployment or deploy(*files), **options).start()
            stack.callback(server.stop)
            return server

        yield start
