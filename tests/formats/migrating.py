"""Takes the released store through its migration in unkind ways. Each function gives what it must then hold."""

import asyncio
import random
import signal
from contextlib import closing
from dataclasses import replace

from rbs_core.storage.backends import open_snapshot
from rbs_core.storage.format import FORMAT_VERSION
from tests.formats.fatal_clock import FatalClock
from tests.formats.released import QUICK_START, SECONDS_DOWN, give_secret, lay_down_store, run_command, set_clock
from tests.support.deployment import Deployment
from tests.support.waiting import PATIENCE, eventually

ROW_BY_ROW = replace(QUICK_START, migration_step_rows=1)


def kill_while_migrating(deployment):
    """Kills one start after another, until the store is migrated."""
    expected, seeded = lay_down_store(deployment), random.Random(13)
    marks = [_killed_start(deployment, expected, readings=2)]
    while marks[-1].version < FORMAT_VERSION:
        marks.append(_killed_start(deployment, expected, seeded.randint(2, 9)))
    assert len({mark.after for mark in marks}) > 2, "no kill met the migration under way"
    set_clock(deployment, expected["killedAt"] + SECONDS_DOWN)
    return expected


def export_half_migrated(deployment, databases):
    """The deployment imports an export of another one, whose migration was killed."""
    (folder := deployment.folder / "origin").mkdir()
    with closing(Deployment(folder, [], databases)) as origin:
        origin.config = deployment.config
        expected = lay_down_store(origin)
        mark = _killed_start(origin, expected, readings=18)
        assert (mark.version, bool(mark.after)) == (1, True)
        assert run_command(origin, "export", "half.gz").status == 0
    give_secret(deployment)
    set_clock(deployment, expected["killedAt"] + SECONDS_DOWN)
    assert run_command(deployment, "import", folder / "half.gz", "--keep-logins").status == 0
    return expected


def start_two_at_once(deployment):
    """Both start on the released store, and migrate it row by row. Only a cluster can."""
    expected = lay_down_store(deployment)
    set_clock(deployment, expected["killedAt"] + SECONDS_DOWN, ROW_BY_ROW)
    other = deployment.launch()
    server = deployment.start()
    eventually(lambda: "http://" in other.stderr)
    assert other.stop() == 0
    return expected, server


def _killed_start(deployment, expected, readings):
    """Gives the mark that it leaves in the store."""

    async def read_mark():
        async with open_snapshot(deployment.folder / ".rbs", deployment.env.get("RBS_MONGO_URL", "")) as snapshot:
            return snapshot.format

    set_clock(deployment, expected["killedAt"] + SECONDS_DOWN, ROW_BY_ROW, clock=FatalClock(readings))
    process = deployment.launch()
    assert process.wait(PATIENCE) == -signal.SIGKILL, process.stderr
    return asyncio.run(read_mark())
