"""The thread in which an embedded store writes."""

import threading
from contextlib import closing

import pytest

from rbs_core.concurrency.worker_thread import WorkerThread


async def test_work_runs_in_order_and_an_error_fails_only_its_own_call():
    with closing(WorkerThread("test")) as thread:
        done = []
        first, failing, last = thread.run(done.append, 1), thread.run(int, "x"), thread.run(done.append, 2)
        await last
        assert done == [1, 2]
        assert first.done()
        with pytest.raises(ValueError, match="invalid literal"):
            await failing


async def test_it_is_busy_until_cancelled_work_has_ended():
    with closing(WorkerThread("test")) as thread:
        may_end = threading.Event()
        thread.run(may_end.wait).cancel()
        assert not thread.is_idle
        may_end.set()
        await thread.run(int)
        assert thread.is_idle
