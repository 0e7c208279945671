"""Child processes that cannot outlive the process that started them."""

import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

# Its input closes when we end, even by kill -9; it then kills its own process group.
_GUARD = "trap '' HUP; read -r line; kill -s KILL 0"


class _Process(ABC):
    _process: subprocess.Popen[bytes]

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def signal(self, number: int) -> None:
        """Reaches this process alone, not those that it started."""
        self._process.send_signal(number)

    def wait(self, seconds: float | None = None) -> int:
        return self._process.wait(seconds)

    def stop(self, seconds: float = 20) -> int:
        """Asks it to end, and kills whatever is left after `seconds`. Gives its exit status."""
        try:
            self.signal(signal.SIGTERM)
            self.signal(signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                self.wait(seconds)
        finally:
            self.kill()
        return self.wait()

    @abstractmethod
    def kill(self) -> None: ...


class Child(_Process):
    """Runs in a process group of its own, so Ctrl-C reaches only us and we choose the order of stopping."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        stdout: Path | None = None,
        stderr: Path | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._guard = subprocess.Popen(["sh", "-c", _GUARD], stdin=subprocess.PIPE, process_group=0)
        self._process = self._start(command, stdout, stderr, cwd, env)

    def _start(
        self,
        command: Sequence[str | Path],
        stdout: Path | None,
        stderr: Path | None,
        cwd: Path | None,
        env: Mapping[str, str] | None,
    ) -> subprocess.Popen[bytes]:
        with ExitStack() as files:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=files.enter_context(stdout.open("ab")) if stdout else None,
                stderr=files.enter_context(stderr.open("ab")) if stderr else None,
                cwd=cwd,
                env=env,
                process_group=self._guard.pid,
            )

    def kill(self) -> None:
        """SIGKILL for it and everything that it started."""
        assert self._guard.stdin is not None
        self._guard.stdin.close()
        self._guard.wait()
        self._process.kill()
        self.wait()


class SessionLeader(_Process):
    """Runs in a session of its own, which Linux's autogroups schedule apart from ours.

    conda-forge's mongod is a diagnostic build, which yields the CPU in every search of a tree. Beside busy processes
    of its own session each yield costs a time slice, and a write of 500 rows takes seconds.
    """

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        # Only a member of a session can join its process groups, so the guard is started from within.
        script = f'exec 3<&0 </dev/null; ({_GUARD}) <&3 & exec "$@" 3<&-'
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                ["sh", "-c", script, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def kill(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.kill()
        self.wait()
