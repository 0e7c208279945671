"""The checker notices a server that is broken on purpose."""

import asyncio
import re

from torture.checker import PROMISES, check
from torture.history import History
from torture.plan import Plan
from torture.run import torture
from torture.sabotage import SABOTAGES

# The sabotages share a server. So each must cause a violation that none of the others in its run can.
SYMPTOMS = {
    "writes": r"at the end, /items/i\d+ holds nothing",
    "batches": r"took effect without /items/i\d+b$",
    "increments": "ran more than once",
    "events": "never arrived",
    "changes": r"of /counters/c\d was acknowledged, and its change never arrived",
    "order": r"a change of /notes/n\d+ has the oldData None",
    "watches": "the watch of /notes .* differs from its query",
    "reads": r"a read says that /notes/n\d+ holds",
    "logouts": "too late",
    "codes": r"was accepted \d+ times",
    "names": r"\d accounts have the name",
    "roles": "too late",
    "downloads": "is not the whole of",
    "needed-bytes": r"are gone, though /photos/p\d+ has that file",
    "unneeded-bytes": r"the bytes of files1?\d stay",
    "schedules": r"\.TICK for (\d+) was followed by one for \1",
    "overlaps": "SLOW_TICK .* began before the last one was answered",
    "later-events": "early",
    "cancels": "was cancelled, and arrived",
    "batch-events": "did not commit, and its event made 1 deliveries",
    "windows": "at the index 0",
    "indexes": "and a scan",
    "deadlines": "after its deadline",
    "expiries": r"the expiry of /sessions/expiry\d was never heard",
    "backups": r"in the backup \(newest\), .* was acknowledged",
    "pruning": "after 2 backups, only",
    "recovery": "did not serve",
}
# One stops all writes, and the other leaves nothing to prune.
APART = ["recovery", "backups"]
BRIEF = {"seed": 1, "seconds": 0, "hold_seconds": 0, "recovery_seconds": 1, "may_mount": False, "load": 0.5}


def test_each_promise_has_a_sabotage():
    assert list(SABOTAGES) == list(PROMISES) == list(SYMPTOMS)


async def unnoticed_among(names, folder, **choices):
    history = History()
    folder.mkdir()
    await torture(Plan("embedded", sabotage=",".join(names), **BRIEF, **choices), folder, history)
    broken = check(history)
    return [name for name in names if not any(re.search(SYMPTOMS[name], each) for each in broken.get(name, []))]


async def test_each_sabotage_breaks_its_promise(tmp_path):
    together = [name for name in SABOTAGES if name not in APART]
    unnoticed = await asyncio.gather(
        unnoticed_among(together, tmp_path / "together", faults=["kill core"], arrival_seconds=3),
        unnoticed_among(APART, tmp_path / "apart", faults=["fill the disk"], arrival_seconds=1),
    )
    assert unnoticed == [[], []]
