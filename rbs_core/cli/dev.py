"""Runs core and the folder's services, each in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Annotated

import typer

from rbs_core.cli import project_folder
from rbs_core.cli.project_folder import CONFIGURATION_SUFFIXES, MANIFESTS, SERVICES
from rbs_core.model.errors import CannotStart
from rbs_core.process.configuration import tell
from rbs_core.process.environment import with_dotenv

_HOST = "127.0.0.1"
_STOP_SECONDS = 5
_POLL_SECONDS = 0.05
_DOTENV = Path(".env")
_CORE = "Core"
# Its input closes when dev ends, even by kill -9. It then kills its process group, which all the others have joined.
_GUARD = ["/bin/sh", "-c", "read -r line; kill -s KILL 0"]


def dev(
    context: typer.Context,
    port: Annotated[int, typer.Option(envvar="RBS_PORT", min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Run core and the services in services/, and reload them on edits."""
    # Imported here, so that the other commands start without it.
    import watchfiles

    project_folder.require_project_folder()
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    edits = watchfiles.watch(
        ".",
        watch_filter=None,
        stop_event=stop,
        debounce=500,
        rust_timeout=100,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with closing(_Processes(_usable(port), context.obj.environment, stop)) as processes:
        # The watch begins at its first step. No edit made during the start is then missed.
        next(edits, None)
        if not processes.start() and not stop.is_set():
            raise typer.Exit(1)
        for changes in edits:
            processes.follow({Path(os.path.relpath(file)) for _, file in changes})


class _Processes:
    def __init__(self, port: int, inherited: dict[str, str], stop: threading.Event) -> None:
        self._inherited = inherited
        settings = {"RBS_PORT": str(port), "RBS_URL": f"http://{_HOST}:{port}", "RBS_PRINT_MAIL": "true"}
        # A stale .pyc would hide an edit made within the second.
        self._settings = settings | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
        self._environment = inherited | self._settings
        self._port = port
        self._stop = stop
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        # Core, and each service by its package.
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> bool:
        """Starts the services afresh, and says whether core runs."""
        self._end_services()
        try:
            self._environment = with_dotenv(self._inherited) | self._settings
        except CannotStart as error:
            tell(str(error))
            return False
        # With an error in the code, core goes on with the manifests that it has.
        writer = self._launch("rbs_core", "manifests")
        while writer.poll() is None:
            if self._stop.wait(_POLL_SECONDS):
                return False
        if not self._start_or_reload_core():
            return False
        self._running |= {package: self._launch(package) for package in project_folder.service_packages()}
        return True

    def follow(self, edited: set[Path]) -> None:
        for name, process in list(self._running.items()):
            if process.poll() is not None:
                del self._running[name]
                tell(f"{name} has stopped. It starts again at the next edit{'' if name == _CORE else ' of code'}.")
        is_configuration_edited = any(map(_is_configuration, edited))
        if _DOTENV in edited:
            tell("Starting core and the services again.")
            self._end_services()
            self._end([_CORE])
            self.start()
        elif any(map(_is_code, edited)) or (is_configuration_edited and _CORE not in self._running):
            tell("Starting the services again.")
            self.start()
        elif is_configuration_edited:
            self._start_or_reload_core()

    def close(self) -> None:
        try:
            self._end_services()
            self._end([_CORE])
        finally:
            self._guard.communicate()

    def _start_or_reload_core(self) -> bool:
        if _CORE in self._running and self._running[_CORE].poll() is None:
            self._running[_CORE].send_signal(signal.SIGHUP)
            return True
        core = self._running[_CORE] = self._launch("rbs_core", "serve", str(MANIFESTS), "--host", _HOST)
        # Until it answers, it would miss a SIGHUP, or die of it.
        while not _answers(self._port):
            if core.poll() is not None or self._stop.wait(_POLL_SECONDS):
                return False
        return True

    def _launch(self, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", module, *arguments]
        return subprocess.Popen(command, env=self._environment, stdin=subprocess.DEVNULL, process_group=self._guard.pid)

    def _end_services(self) -> None:
        self._end([name for name in self._running if name != _CORE])

    def _end(self, names: list[str]) -> None:
        processes = [self._running.pop(name) for name in names if name in self._running]
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            process.wait()


def _is_code(file: Path) -> bool:
    return file.is_relative_to(SERVICES) and file.suffix == ".py" and not file.name.startswith((".", "test_"))


def _is_configuration(file: Path) -> bool:
    is_read_by_core = file.suffix.lower() in CONFIGURATION_SUFFIXES and not file.name.startswith(".")
    return file.is_relative_to(MANIFESTS) and is_read_by_core


def _usable(port: int) -> int:
    """Checked before anything starts, or the services would dial whatever else listens there."""
    try:
        with socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CannotStart(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None


def _answers(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(_HOST, port, timeout=1)) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().status < 300
    return False
