"""Runs the `rbs-core` command of this checkout, untouched by the developer's own settings."""

import json
import os
import sys
import tempfile
import threading
from pathlib import Path

from tests.support.forking import Forkable, ForkedProcess
from tools.children import Child

CHECKOUT = Path(__file__).resolve().parents[2]
RBS_CORE = Forkable([sys.executable, "-m", "rbs_core"])

# Without cached bytecode every start compiles the server again. Without colour a message can be searched.
_PYTHON = {"PYTHONPATH": CHECKOUT, "PYTHONDONTWRITEBYTECODE": None, "TERM": "dumb"}


class Command(Child):
    """Its output goes to files, since a pipe that nobody reads would block it. A None in `env` unsets a variable."""

    # tests/conftest.py turns it on. The benchmarks measure processes that start as a user's do.
    may_fork = False

    def __init__(self, *arguments, cwd, env=None, program=RBS_CORE):
        # Python and the libraries read other variables as they load.
        sets_only_settings = all(name.startswith(("RBS_", "AWS_")) for name in env or {})
        self._is_forked = self.may_fork and isinstance(program, Forkable) and sets_only_settings
        inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("RBS_")}
        variables = inherited | _PYTHON | (env or {})
        self._output = Path(tempfile.mkdtemp(prefix=".output-", dir=cwd))
        self._log, self._parsed_bytes = [], 0
        self._parsing = threading.Lock()
        super().__init__(
            [*program, *map(str, arguments)],
            stdout=self._output / "stdout",
            stderr=self._output / "stderr",
            cwd=cwd,
            env={name: str(value) for name, value in variables.items() if value is not None},
        )

    @property
    def stdout(self):
        return self._whole_lines("stdout").decode()

    @property
    def stderr(self):
        return self._whole_lines("stderr").decode()

    @property
    def log(self):
        """Each line is parsed once, as a shared server writes tens of thousands."""
        with self._parsing:
            new = self._whole_lines("stdout", self._parsed_bytes)
            self._log += [json.loads(line.decode()) for line in new.split(b"\n")[:-1]]
            self._parsed_bytes += len(new)
            return self._log.copy()

    def finish(self):
        """Waits for it to end by itself, and sets `status`."""
        try:
            self.status = self.wait(30)
        finally:
            self.kill()
        self.assert_no_traceback()
        return self

    def assert_no_traceback(self):
        for output in (self.stderr, self.stdout):
            start = output.find("Traceback (most recent call last)")
            assert start == -1, output[start : start + 5000]

    def _start(self, command, stdout, stderr, cwd, env):
        if self._is_forked:
            return ForkedProcess(command, stdout, stderr, cwd, env, group=self._guard.pid)
        return super()._start(command, stdout, stderr, cwd, env)

    def _whole_lines(self, name, start=0):
        with (self._output / name).open("rb") as file:
            file.seek(start)
            written = file.read()
        return written[: written.rfind(b"\n") + 1]


def run(*arguments, cwd, env=None):
    """A command that ends by itself, such as `check`, with its `status`, `stdout` and `stderr`."""
    return Command(*arguments, cwd=cwd, env=env).finish()
