"""When backups are made: once for each due time, also one that was missed, and again after a failure."""

from rbs_core.model.clock import DAY, HOUR, MINUTE, now, parse_time
from tests.backup.places import LIST_BACKUPS, FolderPlace, backing_up, names_of
from tests.files.helpers import drive
from tests.support.overrides import FileClock, server_with
from tests.support.waiting import eventually


def test_one_process_makes_up_missed_times_and_retries_a_failure(deploy, tmp_path):
    place = FolderPlace(tmp_path / "backups")
    deployment = backing_up(deploy(drive()), place, keep=9)
    del deployment.env["RBS_BACKUP_CRON"]
    clock = FileClock(deployment.folder)
    clock.advance(DAY - now() % DAY + 4 * HOUR)
    deployment.program = server_with(clock=clock, longest_pause=0.05)

    def settled(count):
        """The listing, once so many backups are made and the next is not due."""
        listed = admin.call(LIST_BACKUPS)
        is_due = parse_time(listed["schedule"]["nextAt"])[0] <= clock()
        return len(listed["data"]) >= count and not is_due and not listed["schedule"]["isRunning"] and listed

    server = deployment.start()
    admin = server.admin("drive")
    assert admin.call(LIST_BACKUPS)["schedule"]["nextAt"].endswith("T03:00:00.000Z")
    server.kill()
    clock.advance(3 * DAY)
    server.start().peer()
    assert len(eventually(lambda: settled(1))["data"]) == 1

    (place.path / "rbs-exports").rename(place.path / "aside")
    (place.path / "rbs-exports").write_text("in the way")
    clock.advance(DAY)
    assert "rbs-exports" in eventually(lambda: admin.call(LIST_BACKUPS)["lastError"])
    (place.path / "rbs-exports").unlink()
    (place.path / "aside").rename(place.path / "rbs-exports")
    clock.advance(MINUTE)
    listed = eventually(lambda: settled(2))
    assert (len(listed["data"]), listed["lastError"]) == (2, None)

    # A clock that is set back neither stops the backups, nor makes a new one pass for the oldest.
    clock.advance(-30 * DAY)
    eventually(lambda: parse_time(admin.call(LIST_BACKUPS)["schedule"]["nextAt"])[0] < clock() + DAY)
    clock.advance(DAY)
    eventually(lambda: settled(3))
    assert [name.rpartition("-")[2] for name in names_of(admin)] == ["3", "2", "1"]
