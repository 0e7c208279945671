"""The timeout of calls to Redis."""

import asyncio
import time

import pytest

from rbs_core.concurrency.sliced_timeout import SlicedTimeout


async def wait_within(seconds, awaitable):
    async with SlicedTimeout(seconds):
        return await awaitable


async def test_a_wait_that_is_too_long_fails_and_leaves_its_task_uncancelled():
    began_at = time.monotonic()
    with pytest.raises(TimeoutError, match=r"no answer within 0\.05 s"):
        await wait_within(0.05, asyncio.Event().wait())

    assert time.monotonic() - began_at > 0.04
    assert asyncio.current_task().cancelling() == 0


async def test_a_stall_of_the_loop_uses_up_only_one_slice():
    async def stall_and_answer():
        time.sleep(0.06)  # noqa: ASYNC251
        for _ in range(3):
            await asyncio.sleep(0)
        return "answer"

    assert await wait_within(0.05, stall_and_answer()) == "answer"


async def test_a_cancellation_is_no_timeout():
    waiting = asyncio.create_task(wait_within(60, asyncio.Event().wait()))
    await asyncio.sleep(0)
    waiting.cancel()

    with pytest.raises(asyncio.CancelledError):
        await waiting


async def test_nothing_happens_once_the_block_has_ended(caplog):
    await wait_within(0.005, asyncio.sleep(0))

    with pytest.raises(TimeoutError):
        await wait_within(0.02, asyncio.Event().wait())
    assert caplog.records == []
