"""Work on many items goes a few at a time."""

import asyncio

import pytest

from rbs_core.concurrency.tasks import map_in_steps


async def test_a_few_run_at_once_and_the_results_keep_their_order():
    running, most = set(), 0

    async def double(number):
        nonlocal most
        running.add(number)
        await asyncio.sleep(0)
        most = max(most, len(running))
        running.remove(number)
        return 2 * number

    assert await map_in_steps(double, range(25)) == list(range(0, 50, 2))
    assert most == 10


async def test_a_failure_leaves_nothing_running_and_starts_no_further_step():
    ended = []

    async def run(number):
        if number == 0:
            raise ValueError("the first")
        for _ in range(5):
            await asyncio.sleep(0)
        ended.append(number)

    with pytest.raises(ValueError, match="the first"):
        await map_in_steps(run, range(25))
    assert ended == list(range(1, 10))
