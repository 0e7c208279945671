"""The queue that shares the event loop between a crowd's frames and all other calls."""

import asyncio
from types import SimpleNamespace

from rbs_core.concurrency import fair_queue


async def test_a_task_of_many_short_turns_waits_for_few_slices_and_the_job_still_ends(monkeypatch):
    # Only the job takes time, and each of its steps fills a slice.
    steps = []
    monkeypatch.setattr(fair_queue, "time", SimpleNamespace(monotonic=lambda: len(steps)))
    ended = asyncio.Event()

    def job():
        for step in range(100):
            steps.append(step)
            yield
        ended.set()

    fair_queue.FairQueue().add(job())
    for _ in range(40):
        await asyncio.sleep(0)

    assert 2 <= len(steps) <= 10
    await ended.wait()
