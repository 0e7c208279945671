"""Writes the log to standard output from a thread of its own, so that a stalled reader stalls no call."""

import logging
import os
import select
import stat
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from rbs_core.model import clock
from rbs_core.model.settings import LogLevel
from rbs_core.project.masks import without_tokens

# Past it, lines are dropped, and a later line says how many.
MAX_WAITING_LINES = 20_000

_FLUSH_SECONDS = 0.02
_ENCODER = msgspec.json.Encoder()


class _Message(Struct):
    time: str
    level: str
    message: str

    def __str__(self) -> str:
        return f"{self.time[11:23]}  {self.level.upper()}  {self.message}"


class LogOutput(logging.Handler):
    """Takes action lines directly, and all other messages as the handler of Python's logging."""

    def __init__(self, level: LogLevel) -> None:
        super().__init__()
        self.writes_actions = level in (LogLevel.DEBUG, LogLevel.INFO)
        self._is_terminal = sys.stdout.isatty()
        self._is_file = _is_stdout_a_file()
        # Reentrant, as a collection of garbage may log while it is held.
        self._queue_lock = threading.RLock()
        self._waiting: list[bytes] = []
        self._waiting_lines = self._dropped = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="log", daemon=True)
        self._thread.start()

    def write(self, lines: Sequence[Struct]) -> None:
        """Queues lines: as text for a terminal, and otherwise as JSON. It never waits."""
        if self._is_terminal:
            text = "".join(
                f"{_printable(str(line), keep_lines=isinstance(line, _Message))}\n" for line in lines
            ).encode()
        else:
            text = _ENCODER.encode_lines(lines)
        with self._queue_lock:
            # The thread's own line says how many were dropped, and must not be one of them.
            if self._waiting_lines >= MAX_WAITING_LINES and threading.current_thread() is not self._thread:
                self._dropped += len(lines)
            elif lines:
                self._waiting.append(text)
                self._waiting_lines += len(lines)

    def emit(self, record: logging.LogRecord) -> None:
        """Queues a message of Python's logging, without any token that it holds."""
        message = without_tokens(self.format(record)).encode(errors="replace").decode()
        self.write([_Message(clock.iso_time(int(record.created * clock.SECOND)), record.levelname.lower(), message)])

    def close(self) -> None:
        """Writes what is queued, and ends the thread."""
        self._closing.set()
        self._thread.join(timeout=2)

    def _run(self) -> None:
        while not self._closing.wait(_FLUSH_SECONDS):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        with self._queue_lock:
            waiting, self._waiting, count = self._waiting, [], self._waiting_lines
        text = b"".join(waiting)
        for part in [text] if self._is_file else _in_atomic_writes(text):
            _write_all(part)
        with self._queue_lock:
            self._waiting_lines -= count
            dropped, self._dropped = self._dropped, 0
        if dropped:
            logging.getLogger(__name__).error("Dropped %d log lines, as standard output was not read in time.", dropped)


@contextmanager
def open_log(level: LogLevel) -> Iterator[LogOutput]:
    """Sends all logging to a new LogOutput while the block lasts."""
    output = LogOutput(level)
    threshold = logging.CRITICAL + 1 if level == LogLevel.OFF else logging.getLevelNamesMapping()[level.upper()]
    # Below a warning, libraries log URLs and commands, and with them tokens and data.
    logging.basicConfig(level=max(threshold, logging.WARNING), handlers=[output], format="%(message)s", force=True)
    logging.getLogger("rbs_core").setLevel(threshold)
    try:
        yield output
    finally:
        output.close()


def _printable(text: str, keep_lines: bool) -> str:
    """Callers' text must not move a terminal's cursor or forge a line."""
    return "".join(
        letter if letter.isprintable() or (keep_lines and letter == "\n") else repr(letter)[1:-1] for letter in text
    )


def _is_stdout_a_file() -> bool:
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    return False


def _in_atomic_writes(text: bytes) -> Iterator[bytes]:
    """A pipe keeps a write of up to PIPE_BUF bytes whole, so that several workers' lines do not mix."""
    start = 0
    while start < len(text):
        end = text.rfind(b"\n", start, start + select.PIPE_BUF) + 1 or text.index(b"\n", start) + 1
        yield text[start:end]
        start = end


def _write_all(data: bytes) -> None:
    # With no one to read the log, or no room for it, the server still serves.
    with suppress(OSError):
        while data:
            select.select([], [sys.stdout], [])
            data = data[os.write(sys.stdout.fileno(), data) :]
