"""Keeps several workers on one socket.

uvicorn's own supervisor restarts its workers on SIGHUP, so an invalid folder would end them all. This one hands each
worker the last good folder instead.
"""

import logging
import multiprocessing
import signal
import socket
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import cast

from rbs_core.config.folder import Folder
from rbs_core.gateway.features import SHUTDOWN_SECONDS
from rbs_core.model.errors import CannotStart
from rbs_core.model.settings import Settings
from rbs_core.process.configuration import Loader, log_failed_reload
from rbs_core.process.listener import announce, listen
from rbs_core.process.worker import Ready, run_worker
from rbs_core.telemetry.log_output import open_log

logger = logging.getLogger(__name__)

_RESTART_PAUSE_SECONDS = 0.5


class Supervisor:
    """Starts the workers, replaces any that ends, and passes reloads and stops on to them."""

    def __init__(self, settings: Settings, loader: Loader) -> None:
        self._settings = settings
        self._loader = loader
        self._folder, self._first_configuration = loader.load()
        self._workers: dict[Connection, BaseProcess] = {}
        self._awaited = settings.workers
        self._signals: set[int] = set()

    def run(self) -> None:
        """Returns after SIGTERM or SIGINT, once every worker has ended."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._note_signal)
        with open_log(self._settings.log_level):
            try:
                with listen(self._settings) as listener:
                    self._supervise(listener)
            finally:
                self._stop_workers()

    def _note_signal(self, number: int, frame: FrameType | None) -> None:
        self._signals.add(number)

    def _supervise(self, listener: socket.socket) -> None:
        while not self._signals & {signal.SIGTERM, signal.SIGINT}:
            while len(self._workers) < self._settings.workers:
                self._start_worker(listener)
            if signal.SIGHUP in self._signals:
                self._signals.discard(signal.SIGHUP)
                self._reload()
            for pipe in wait(list(self._workers), timeout=0.1):
                self._read_message(cast(Connection, pipe), listener)

    def _start_worker(self, listener: socket.socket) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        worker = context.Process(target=run_worker, args=(self._settings, self._loader, self._folder, listener, theirs))
        worker.start()
        theirs.close()
        self._workers[ours] = worker

    def _read_message(self, pipe: Connection, listener: socket.socket) -> None:
        try:
            message: Ready | Folder | CannotStart = pipe.recv()
        except (EOFError, OSError):
            worker = self._workers.pop(pipe)
            pipe.close()
            worker.join()
            message = CannotStart(f"Worker {worker.pid} ended with code {worker.exitcode}.")
        if isinstance(message, Ready):
            if self._awaited == 1:
                announce(self._settings, listener, message.storage, self._first_configuration)
            self._awaited = max(self._awaited - 1, 0)
        elif isinstance(message, Folder):
            self._folder = max(self._folder, message, key=lambda folder: folder.read_at)
        elif self._signals & {signal.SIGTERM, signal.SIGINT}:
            return
        elif self._awaited:
            raise message
        else:
            logger.error("%s Another worker takes its place.", message)
            time.sleep(_RESTART_PAUSE_SECONDS)

    def _reload(self) -> None:
        try:
            self._folder, _ = self._loader.load()
        except Exception as error:
            log_failed_reload(error)
            return
        for pipe in self._workers:
            # A worker that has just died is replaced, with the new folder.
            with suppress(OSError):
                pipe.send(self._folder)

    def _stop_workers(self) -> None:
        for worker in self._workers.values():
            worker.terminate()
        give_up_at = time.monotonic() + 2 * SHUTDOWN_SECONDS + 10
        for worker in self._workers.values():
            worker.join(max(give_up_at - time.monotonic(), 0))
            worker.kill()
