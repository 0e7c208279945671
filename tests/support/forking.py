"""Forks `rbs-core` from a process that has done its imports, which take nine tenths of a start."""

import multiprocessing
import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])
# An exit status can be read only once, and each start reads those of all other processes.
_READING_STATUS = threading.Lock()


class Forkable(tuple):
    """A command line, `python -m MODULE` or `python -c CODE`, that may run with rbs_core already imported."""


class ForkedProcess:
    """Offers what `Child` uses of `subprocess.Popen`. Its parent is the fork server, so `os.waitpid` cannot see it."""

    def __init__(self, command, stdout, stderr, cwd, env, group):
        self._command = command
        stdout.touch()
        stderr.touch()
        self._process = _CONTEXT.Process(target=_run, args=(command, stdout, stderr, cwd, env, group))
        with _READING_STATUS:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _READING_STATUS:
            return self._process.exitcode

    def wait(self, seconds=None):
        if not multiprocessing.connection.wait([self._process.sentinel], seconds):
            raise subprocess.TimeoutExpired(self._command, seconds)
        return self.poll()

    def send_signal(self, number):
        # It may have ended, with its status still on the way.
        with suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def kill_all():
    """Python would wait at its exit for any that a failed test left running."""
    for process in multiprocessing.active_children():
        process.kill()


def _run(command, stdout, stderr, cwd, env, group):
    os.setpgid(0, group)
    for number, (path, mode) in enumerate([(os.devnull, "rb"), (stdout, "ab"), (stderr, "ab")]):
        with open(path, mode) as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, os.getcwd())
    sys.dont_write_bytecode = False
    _, flag, target, *arguments = command
    sys.argv = [flag, *arguments]
    if flag == "-m":
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        exec(target, {"__name__": "__main__"})
