"""Apart from the tests' helpers, as each server that is handed this clock imports its module."""

import os
import signal

from rbs_core.model import clock


class FatalClock:
    """Kills its process when it has been read so often. The store reads it in the middle of each transaction."""

    def __init__(self, readings):
        self._left = readings

    def __call__(self):
        self._left -= 1
        if not self._left:
            os.kill(os.getpid(), signal.SIGKILL)
        return clock.now()
