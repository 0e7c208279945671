"""Hands a real server other limits, or a clock that the test moves.

clock = FileClock(deployment.folder)
deployment.program = server_with(LeaseTimes(short=1500), clock=clock)
server = deployment.start()
clock.advance(DAY)
"""

import math
import pickle
import sys

from rbs_core.model import clock as system_clock
from rbs_core.model.settings import Overrides
from tests.support.forking import Forkable

_LAUNCHER = "import pickle; from rbs_core.cli import main; main(pickle.loads({!r}))"


class FileClock:
    """The system's time plus an offset, which is kept in a file so that every process of a deployment reads it."""

    def __init__(self, folder):
        self._file = folder / "clock-offset"
        self._file.write_text("0")

    def __call__(self):
        return system_clock.now() + int(self._file.read_text())

    def advance(self, milliseconds):
        draft = self._file.with_suffix(".new")
        draft.write_text(str(int(self._file.read_text()) + milliseconds))
        draft.replace(self._file)


def server_with(*limits, clock=system_clock.now, longest_pause=math.inf):
    """For `deployment.program`. Each of `limits` is a dataclass that the server asks `Core.limits` for."""
    return Forkable([sys.executable, "-c", _LAUNCHER.format(pickle.dumps(Overrides(clock, limits, longest_pause)))])
