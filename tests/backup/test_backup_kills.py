"""Neither a kill during a backup nor a wrong clock costs a good backup, and the newest whole one restores."""

import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from rbs_core.coordination.lease import LeaseTimes
from rbs_core.model.clock import MINUTE
from tests.backup.places import BACK_UP, LIST_BACKUPS, FolderPlace, backing_up, names_of, restored
from tests.files.helpers import drive, upload
from tests.support.overrides import FileClock, server_with
from tests.support.waiting import PATIENCE, eventually

SEED = 18
KEEP = 2
# The server is killed once something new appears in each: amid the files, before the check, and before the pruning.
POINTS = ("rbs-files", "rbs-exports", "rbs-catalog")


def backup_processes():
    """The parent of each, by its id."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True, errors="replace")
    return dict(map(int, line.split()[:2]) for line in listing.splitlines() if "process.backup_main" in line)


def test_a_kill_at_any_point_costs_no_whole_backup(deploy, place):
    chance = random.Random(SEED)
    deployment = backing_up(deploy(drive()), place, KEEP)
    deployment.program = server_with(LeaseTimes(short=4000))
    server = deployment.start()
    admin = server.admin("drive")
    documents, held = {}, {}

    def change():
        for number in chance.sample(range(16), 12):
            path, content = f"/f/{number}", chance.randbytes(chance.randrange(100_000))
            assert upload(admin, path, content).status < 300
            documents[path] = ({}, content)

    def note_new_backups():
        names = names_of(admin)
        held.update({name: documents.copy() for name in names if name not in held})
        return names

    def kill_at(folder):
        before, give_up_at = place.under(folder), time.monotonic() + PATIENCE
        with ThreadPoolExecutor(1) as pool:
            pool.submit(admin.send, BACK_UP)
            [child] = eventually(lambda: [pid for pid, of in backup_processes().items() if of == server.process.pid])
            while not place.under(folder) - before:
                assert time.monotonic() < give_up_at
            time.sleep(chance.uniform(0, 0.004))
            server.process.signal(signal.SIGKILL)
        eventually(lambda: child not in backup_processes())

    for _ in range(KEEP):
        change()
        admin.call(BACK_UP)
        note_new_backups()

    for point in POINTS:
        change()
        kill_at(point)
        server.start()
        names = note_new_backups()

        assert names[:KEEP] == list(held)[::-1][:KEEP]
        assert restored(place) == held[names[0]]
        for name in names[1:]:
            assert restored(place, name) == held[name]

    admin.call(BACK_UP)
    names = note_new_backups()
    assert (len(names), admin.call(LIST_BACKUPS)["lastError"], restored(place)) == (KEEP, None, documents)
    assert place.under("rbs-exports") == {f"{name}.gz" for name in names}
    needed = {sha256(content).hexdigest() for name in names for _, content in held[name].values()}
    assert place.under("rbs-files") == needed


@pytest.mark.cluster_only
def test_a_process_whose_clock_is_ahead_waits_for_the_backup_under_way(deploy, tmp_path):
    deployment = backing_up(deploy(drive()), FolderPlace(tmp_path / "backups"), KEEP)
    first = deployment.start()
    clock = FileClock(deployment.folder)
    deployment.program = server_with(clock=clock)
    ahead = deployment.start().admin("drive")

    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(first.admin("drive").call, BACK_UP)]
        [child] = eventually(lambda: [pid for pid, of in backup_processes().items() if of == first.process.pid])
        os.kill(child, signal.SIGSTOP)
        try:
            clock.advance(10 * MINUTE)
            listed = ahead.call(LIST_BACKUPS)
            calls.append(pool.submit(ahead.call, BACK_UP))
        finally:
            os.kill(child, signal.SIGCONT)
        for call in calls:
            call.result()

    assert (listed["schedule"]["isRunning"], listed["lastError"]) == (True, None)
    assert [name.rpartition("-")[2] for name in names_of(ahead)] == ["2", "1"]
