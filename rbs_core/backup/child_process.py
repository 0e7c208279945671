"""Runs a backup in a process of its own, where it takes neither the server's event loop nor its interpreter's lock.

The child's standard input brings the job, and then a byte whenever the server has renewed its lease. The child ends at
once when that input closes or stays silent, so it never outlives its server nor works beside the next one's child.
"""

import asyncio
import os
import select
import subprocess
import sys
import threading
from contextlib import suppress

import msgspec

from rbs_core.backup.making import BackupJob, Outcome, make_backup
from rbs_core.gateway.features import Features

# It is above this package, as it needs the list of all features.
_MAIN_MODULE = "rbs_core.process.backup_main"
_ORPHANED = 3

# The job, and the seconds of silence after which to give up, if any.
_Request = tuple[BackupJob, float | None]


class BackupProcess:
    """The server's side of one backup."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    async def run(self, job: BackupJob, silent_seconds: float | None) -> Outcome:
        """Cancelling it kills the child."""
        child = self._child = await asyncio.to_thread(_start_child)
        assert child.stdin
        assert child.stdout
        try:
            self._send(msgspec.json.encode((job, silent_seconds)) + b"\n")
            answer = await asyncio.to_thread(child.stdout.read)
        finally:
            self._child = None
            child.kill()
            child.stdin.close()
            status = await asyncio.to_thread(child.wait)
            child.stdout.close()
        try:
            return msgspec.json.decode(answer, type=Outcome)
        except msgspec.DecodeError:
            if status == _ORPHANED:
                return Outcome(error="The backup was stopped, as its server could not renew its lease in the database.")
            return Outcome(error=f"The process that made the backup ended with the status {status}.")

    def keep_alive(self) -> None:
        """Tells the child that the lease has been renewed."""
        self._send(b".")

    def _send(self, data: bytes) -> None:
        if self._child and self._child.stdin:
            with suppress(BrokenPipeError):
                self._child.stdin.write(data)


def _start_child() -> subprocess.Popen[bytes]:
    """Not asyncio's subprocess, which under uvloop copies the server's page tables on the event loop."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", _MAIN_MODULE],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,
    )


def run_as_child(features: Features) -> None:
    """The child's side."""
    request = sys.stdin.buffer.readline()
    if not request:
        sys.exit(_ORPHANED)
    job, silent_seconds = msgspec.json.decode(request, type=_Request)
    threading.Thread(target=_exit_when_orphaned, args=[silent_seconds], daemon=True).start()
    outcome = asyncio.run(make_backup(job, features))
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb") as answer:
        answer.write(msgspec.json.encode(outcome))


def _exit_when_orphaned(silent_seconds: float | None) -> None:
    while select.select([sys.stdin], [], [], silent_seconds)[0] and os.read(sys.stdin.fileno(), 1024):
        continue
    os._exit(_ORPHANED)
