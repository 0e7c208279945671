"""One `rbs-core serve`, which keeps its port through every kill."""

import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tools.children import Child
from tools.databases import HOST, START_SECONDS, free_port
from torture.clocks import Clock

CHECKOUT = Path(__file__).resolve().parents[1]


class Core:
    def __init__(self, name: str, folder: Path, settings: dict[str, str], sabotage: str | None) -> None:
        self.name = name
        self._port = free_port()
        self.url = f"http://{HOST}:{self._port}"
        self._folder = folder
        self._log = folder / f"{name}.log"
        self.clock = Clock(folder / f"{name}.clock")
        program = ["torture.server", str(self.clock.file), sabotage or ""]
        self._command = [sys.executable, "-m", *program, "serve", "config", f"--port={self._port}"]
        inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("RBS_")}
        self._env = inherited | settings | {"PYTHONPATH": str(CHECKOUT), "RBS_LOG_LEVEL": "warning"}
        self._child: Child | None = None
        self._ended_by_itself = False

    @property
    def pid(self) -> int | None:
        child = self._child
        return child.pid if child else None

    def start(self) -> None:
        """Returns once it listens, whether it was killed or frozen. One that ended by itself stays so."""
        if self._child:
            self._child.signal(signal.SIGCONT)
            return
        give_up_at = time.monotonic() + START_SECONDS
        while not self._listens():
            if time.monotonic() > give_up_at:
                raise RuntimeError(f"{self._log.read_text()[-3000:]}\n{self.name} did not start.")
            # A start that meets an election exits, and a process manager would try again.
            if self._child is None or not self._child.is_running:
                self._clear_away()
                self._child = Child(self._command, stdout=self._log, stderr=self._log, cwd=self._folder, env=self._env)
            time.sleep(0.05)

    def kill(self) -> None:
        self._note_an_exit()
        self._clear_away()

    def freeze(self) -> None:
        if self._child:
            self._child.signal(signal.SIGSTOP)

    def surprises(self) -> Iterator[str]:
        self._note_an_exit()
        if self._ended_by_itself:
            yield f"{self.name} ended by itself"
        _, traceback, rest = self._log.read_text(errors="replace").partition("Traceback (most recent call last)")
        if traceback:
            yield f"{self.name} logged: {traceback}{rest[:2000]}"

    def _note_an_exit(self) -> None:
        if self._child and not self._child.is_running:
            self._ended_by_itself = True

    def _clear_away(self) -> None:
        if self._child:
            self._child.signal(signal.SIGKILL)
            self._child.kill()
            self._child = None

    def _listens(self) -> bool:
        """Its socket is open before its store is, so only an answer counts."""
        try:
            with socket.create_connection((HOST, self._port), timeout=10) as connection:
                connection.sendall(b"GET /healthz HTTP/1.1\r\nhost: torture\r\n\r\n")
                return connection.recv(64).startswith(b"HTTP/1.1 200")
        except OSError:
            return False
