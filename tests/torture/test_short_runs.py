"""Real runs with brief faults. Their time limits are wide, as a busy machine may be slow to recover."""

import asyncio

from torture.checker import check
from torture.history import History
from torture.run import Plan, torture

BRIEF = {"seed": 1, "seconds": 0, "hold_seconds": 0.5, "recovery_seconds": 60, "election_seconds": 1.5}


async def assert_all_is_kept(plan, folder):
    history = History()
    folder.mkdir()
    await torture(plan, folder, history)

    assert check(history) == {}
    assert sorted(fault.kind for fault in history.faults) == sorted(plan.faults)
    assert all(history.operations().values())
    assert any(recovery.task == "deliver" for recovery in history.recoveries)
    assert any(watch.query for watch in history.watches)


async def test_both_modes_keep_their_promises(tmp_path):
    """Side by side, as each spends most of its time waiting for an election or a lease."""
    plans = [
        Plan("cluster", faults=["kill core-1", "freeze core-2", "kill primary", "kill redis", "freeze redis"], **BRIEF),
        Plan("embedded", faults=["kill core", "fill the disk"], may_mount=False, **BRIEF),
    ]
    async with asyncio.TaskGroup() as tasks:
        for plan in plans:
            tasks.create_task(assert_all_is_kept(plan, tmp_path / plan.mode))
