"""No slot is lost or given twice, whenever a waiting call is cancelled."""

import asyncio
import random

from rbs_core.gateway.admission import AdmissionLimits, ConcurrencyLimit


async def test_slots_outlast_cancelled_calls():
    chance, limit = random.Random(1), ConcurrencyLimit(AdmissionLimits(max_running=3, max_wait_seconds=60))
    inside, most = 0, 0

    async def visit():
        nonlocal inside, most
        async with limit:
            inside += 1
            most = max(most, inside)
            try:
                await asyncio.sleep(0)
            finally:
                inside -= 1

    calls = [asyncio.create_task(visit()) for _ in range(300)]
    while waiting := [call for call in calls if not call.done()]:
        await asyncio.sleep(0)
        chance.choice(waiting[:8]).cancel()
    assert most == 3
    most = 0
    await asyncio.gather(*(visit() for _ in range(5)))
    assert most == 3
