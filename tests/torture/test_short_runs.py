"""Real runs with brief faults. Their time limits are wide, as a busy machine may be slow to recover."""

import asyncio

import pytest

from torture.checker import check
from torture.history import History
from torture.plan import Plan
from torture.run import torture

BRIEF = {"seed": 1, "seconds": 0, "hold_seconds": 0.5, "recovery_seconds": 60, "patience": 6, "election_seconds": 1.5}


async def assert_all_is_kept(plan, folder):
    history = History()
    folder.mkdir()
    kinds = await torture(plan, folder, history)

    assert check(history) == {}
    assert sorted(kinds) == sorted(plan.faults)
    assert all(history.operations().values())
    assert any(recovery.task == "deliver" for recovery in history.recoveries)
    assert any(watch.query for watch in history.watches)


# Above the limits of the run itself, which name the promise that was broken.
@pytest.mark.timeout(480)
async def test_both_modes_keep_their_promises(tmp_path):
    """Side by side, as each spends most of its time waiting for an election or a lease."""
    plans = [
        Plan("cluster", faults=["kill core", "isolate the primary", "kill redis"], **BRIEF),
        Plan("embedded", faults=["kill core", "fill the disk", "fail the service"], may_mount=False, load=0.3, **BRIEF),
    ]
    async with asyncio.TaskGroup() as tasks:
        for plan in plans:
            tasks.create_task(assert_all_is_kept(plan, tmp_path / plan.mode))
