"""Which transactions may use the reserve of a full disk."""

from operator import attrgetter

import pytest

from rbs_core.model.errors import Unavailable
from rbs_core.storage.embedded.full_disk import FullDisk, SqliteJob
from rbs_core.storage.rows import Author, Change, Row
from rbs_core.storage.transaction import Transaction

LEASE = Row("#lease", bytes(50))
NOTE = Row("shop/notes/a", b"{}")


def run(disk, decide, *, is_essential=False):
    loaded = {LEASE.key: LEASE}
    job = disk.restricted(SqliteJob([], decide, 0, is_essential=is_essential), loaded)
    return job.decide(Transaction(loaded, 0, str, lambda transaction: None))


def adding(size):
    return lambda transaction: transaction.put(Row("#new", bytes(size)))


def changing(old, new, author):
    return lambda transaction: transaction.record(Change(NOTE.key, old, new, "", 0, author))


def test_small_records_cannot_use_up_the_room_of_essential_ones():
    disk = FullDisk()
    with pytest.raises(Unavailable):
        run(disk, adding(10_000))
    for _ in range(128):
        run(disk, adding(1024 - 100 - len("#new")))
    with pytest.raises(Unavailable):
        run(disk, adding(1))

    run(disk, lambda transaction: transaction.put(Row(LEASE.key, bytes(52))))
    run(disk, adding(10_000), is_essential=True)
    with pytest.raises(Unavailable):
        run(disk, changing(None, NOTE, None), is_essential=True)


def test_the_history_gives_way_to_a_delete_and_not_to_an_expiry():
    disk = FullDisk()

    run(disk, changing(NOTE, None, None))
    assert not run(disk, attrgetter("is_making_room"))

    run(disk, changing(NOTE, None, Author("member", "ada")))
    assert run(disk, attrgetter("is_making_room"))
    assert not disk.wants_room
