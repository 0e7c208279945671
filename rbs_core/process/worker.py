"""A process that serves under the supervisor, to which a pipe ties it."""

import asyncio
import signal
import socket
from dataclasses import dataclass
from multiprocessing.connection import Connection

import uvloop

from rbs_core.app import FEATURES
from rbs_core.config.folder import Folder
from rbs_core.model.errors import CannotStart
from rbs_core.model.settings import Settings
from rbs_core.process.configuration import Loader
from rbs_core.process.garbage import collect_seldom
from rbs_core.process.listener import with_public_url
from rbs_core.process.server import Server, open_server
from rbs_core.project.compiler import compile_folder
from rbs_core.project.project import Configuration


@dataclass(frozen=True)
class Ready:
    """A worker's message that it serves. `storage` says where the data is, for people."""

    storage: str


def run_worker(
    settings: Settings, loader: Loader, folder: Folder, listener: socket.socket, supervisor: Connection
) -> None:
    """Runs one worker process. It sends Ready or a CannotStart.

    It then receives a Folder for each SIGHUP, and sends each that it has loaded for the action RELOAD.
    """
    # A terminal sends these to every process. The supervisor alone acts on them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    collect_seldom()

    def load() -> Configuration:
        loaded, configuration = loader.load()
        supervisor.send(loaded)
        return configuration

    async def serve() -> None:
        async with open_server(with_public_url(settings, listener), _compiled(folder)) as server:
            asyncio.get_running_loop().add_reader(supervisor.fileno(), _obey, supervisor, server)
            supervisor.send(Ready(server.app.storage))
            server.reload_on_request(load)
            await server.serve([listener])

    try:
        uvloop.run(serve())
    except CannotStart as error:
        supervisor.send(error)


def _obey(supervisor: Connection, server: Server) -> None:
    try:
        folder = supervisor.recv()
    except (EOFError, OSError):
        # The supervisor is gone, and no worker outlives it.
        asyncio.get_running_loop().remove_reader(supervisor.fileno())
        server.stop()
    else:
        server.reload(lambda: _compiled(folder))


def _compiled(folder: Folder) -> Configuration:
    configuration, _ = compile_folder(folder, FEATURES.names)
    assert configuration is not None, "the supervisor sends only what it has compiled itself"
    return configuration
