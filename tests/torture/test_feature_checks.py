"""The features' checks on made-up histories: what breaks each promise, and what only looks as if it did."""

from math import inf

import pytest

from torture.checker import PROMISES
from torture.features.accounts import Account, Claim, Code, Withdrawal
from torture.features.backups import Listing, Restore
from torture.features.batch_events import Order, StoredOrder
from torture.features.expiry import Look, Session
from torture.features.files import Blob, Download, LastDownload
from torture.features.indexes import Comparison
from torture.features.later_events import Reminder
from torture.features.windows import Entry, Step, Window
from torture.history import Arrival, History, Logout, Use, Write
from torture.project import CHANGED, ORDERED, REMINDER, SLOW_TICK, TICK
from torture.timeline import Injection
from torture.versions import by_document

PHOTO = "/photos/p"
FAILOVER = [Injection("kill primary", "mongo", 0, 50, 50)]


def wrong_clock(seconds, began=0, ended=50):
    return [Injection("clock", "clock", began, ended, ended, clock_offset=seconds)]


def is_kept(promise, *records, **fields):
    history = History(epoch=0, **fields)
    for record in records:
        history.add(record)
    return not list(PROMISES[promise](history, by_document(history)))


def two_uploads(second_ended=4):
    return [Write("a", "put", PHOTO, 1, 2), Write("b", "put", PHOTO, 3, second_ended)]


@pytest.mark.parametrize(
    ("tries", "faults", "expected"),
    [
        ({"accepted": 1, "unanswered": 1, "first_refused_at": 3}, [], True),
        ({"accepted": 2}, [], False),
        ({"unanswered": 1, "first_refused_at": 3}, [], True),
        ({"first_refused_at": 3}, [], False),
        ({"first_refused_at": 3}, wrong_clock(40), False),
        ({"first_refused_at": 3}, wrong_clock(600), True),
        ({"first_refused_at": 700}, [], True),
    ],
)
def test_a_code_is_good_exactly_once(tries, faults, expected):
    assert is_kept("codes", Code("a@b", 1, 2, "1234", **tries), Account("u", "a@b"), faults=faults) == expected


def test_an_acknowledged_code_is_mailed_and_its_account_stays():
    assert is_kept("codes", Code("a@b", 1), stopped_at=9)
    assert not is_kept("codes", Code("a@b", 1, 2), stopped_at=9)
    assert not is_kept("codes", Code("a@b", 1, 2, "1234", accepted=1))


@pytest.mark.parametrize(
    ("statuses", "holders", "expected"),
    [
        ((200, 409), "a", True),
        ((None, 409), "a", True),
        ((None, None), "", True),
        ((None, None), "ab", False),
        ((200, 200), "b", False),
        ((None, 409), "", False),
        ((None, 409), "b", False),
    ],
)
def test_one_account_gets_a_name(statuses, holders, expected):
    claims = [Claim("ada", user, status) for user, status in zip("ab", statuses, strict=True)]
    assert is_kept("names", *claims, *(Account(user, "ada") for user in holders)) == expected


@pytest.mark.parametrize(
    ("process", "began", "expected"), [("own", 2.1, False), ("other", 2.9, True), ("other", 3.1, False)]
)
def test_other_processes_have_a_second_to_withdraw_a_role(process, began, expected):
    logout = Logout("u", "own", 1, 2, [Use(process, began, 9, is_accepted=True)])
    assert is_kept("roles", Withdrawal(logout, 0)) == expected


def test_a_withdrawal_ends_no_login():
    withdrawal = Withdrawal(Logout("u", "own", 1, 2), 0, expired_at=5)
    assert not is_kept("roles", withdrawal)
    assert is_kept("roles", withdrawal, faults=wrong_clock(14_400))


@pytest.mark.parametrize(
    ("op", "is_whole", "second_ended", "faults", "expected"),
    [
        ("b", True, 4, [], True),
        ("b", False, 4, FAILOVER, False),
        ("a", True, 4, [], False),
        ("a", True, 4, FAILOVER, True),
        ("a", True, inf, [], True),
        ("b", True, inf, [], True),
        ("never sent", True, 4, FAILOVER, False),
        (None, True, 4, [], False),
    ],
)
def test_a_download_is_the_old_file_or_the_new(op, is_whole, second_ended, faults, expected):
    download = Download(PHOTO, 5, 6, op, is_whole)
    assert is_kept("downloads", download, writes=two_uploads(second_ended), faults=faults) == expected


def test_the_location_ends_with_exactly_the_needed_bytes():
    end = {"writes": two_uploads(), "documents": {PHOTO: {"op": "b"}}}
    last, old, new = LastDownload(PHOTO, Download(PHOTO, 5, 6, "b", True)), Blob("1", "a"), Blob("2", "b")
    assert is_kept("needed-bytes", last, new, **end)
    assert not is_kept("needed-bytes", last, old, **end)
    assert not is_kept("needed-bytes", LastDownload(PHOTO, None), new, **end)
    assert is_kept("unneeded-bytes", new, **end)
    assert not is_kept("unneeded-bytes", old, new, **end)
    assert is_kept("unneeded-bytes", old, new, **end, faults=wrong_clock(600, 3, 5))
    assert not is_kept("unneeded-bytes", old, new, **end, faults=wrong_clock(600, 5, 9))
    assert not is_kept("unneeded-bytes", old, new, **end, faults=wrong_clock(-600, 3, 5))


def runs(*attempts):
    """Each attempt is its delivery id, its due time and when it arrived. It takes half a second."""
    return [Arrival(action, id_, {}, at, at + 0.5, due) for action in (TICK, SLOW_TICK) for id_, due, at in attempts]


@pytest.mark.parametrize(
    ("attempts", "faults", "expected"),
    [
        ([("a", 1, 1), ("b", 2, 2), ("a", 1, 2.5), ("c", 3, 3)], [], True),
        ([("a", 1, 1), ("b", 2, 9.5), ("c", 10, 10)], [], True),
        ([("a", 1, 1), ("b", 2, 2), ("c", 4, 4)], [], False),
        ([("a", 3, 3), ("b", 3, 4)], [], False),
        ([("a", 3, 3), ("b", 3, 4)], wrong_clock(-600), False),
        ([("a", 3, 3), ("b", 3, 4)], wrong_clock(14_400), True),
        ([("a", 3, 2)], [], False),
        ([("a", 1, 1), ("b", 2, 1.5), ("c", 5, 2)], wrong_clock(3), True),
        ([("a", 1, 1), ("b", 2, 2)], [], False),
    ],
)
def test_each_due_time_runs_once_or_is_part_of_a_waiting_run(attempts, faults, expected):
    assert is_kept("schedules", arrivals=runs(*attempts), faults=faults, stopped_at=2.5) == expected


def test_a_run_waits_for_an_answer_to_the_last():
    assert is_kept("overlaps", arrivals=runs(("a", 1, 1), ("a", 1, 1.9), ("b", 2, 2)))
    assert not is_kept("overlaps", arrivals=runs(("a", 1, 1.9), ("b", 2, 2)))


def reminded(*times):
    return [Arrival(REMINDER, "id", {"op": "r"}, at) for at in times]


def test_an_event_for_later_is_neither_early_nor_lost():
    reminder = Reminder("r", 1, 5, is_acknowledged=True)
    assert is_kept("later-events", reminder, arrivals=reminded(5, 90))
    assert not is_kept("later-events", reminder, arrivals=reminded(4.9))
    assert is_kept("later-events", reminder, arrivals=reminded(2.5), faults=wrong_clock(3))
    assert not is_kept("later-events", reminder, arrivals=reminded(1.5), faults=wrong_clock(3))
    assert not is_kept("later-events", reminder)
    assert is_kept("later-events", Reminder("r", 1, 5))
    assert is_kept("later-events", Reminder("r", 1, 5, is_acknowledged=True, may_be_cancelled=True))


def test_a_cancel_tells_the_truth():
    def reminder(**cancel):
        return Reminder("r", 1, 5, is_acknowledged=True, **cancel)

    assert not is_kept("cancels", reminder(cancel_ended=6, is_cancelled=True), arrivals=reminded(5))
    assert not is_kept("cancels", reminder(cancel_ended=4), arrivals=reminded(5))
    assert is_kept("cancels", reminder(cancel_ended=6), arrivals=reminded(5))
    assert is_kept("cancels", reminder(may_be_cancelled=True), arrivals=reminded(5))


@pytest.mark.parametrize("status", [200, 409, None])
@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("delivery_ids", ["", "aa", "ab"])
def test_an_event_arrives_if_and_only_if_its_batch_committed(status, is_stored, delivery_ids):
    records = [Order("o", "/orders/o", status), *[StoredOrder("o")] * is_stored]
    arrivals = [Arrival(ORDERED, each, {"op": "o"}, 1) for each in delivery_ids]
    allowed = {(200, True, "aa"), (None, True, "aa"), (409, False, ""), (None, False, "")}
    assert is_kept("batch-events", *records, arrivals=arrivals) == ((status, is_stored, delivery_ids) in allowed)


FULL = [Entry(f"/scores/{score}", "1", score) for score in (9, 8, 7, 6, 5)]
BEST = Entry("/scores/new", "1", 10)


@pytest.mark.parametrize(
    ("steps", "page", "expected"),
    [
        ([Step("/scores/5"), Step(BEST.path, BEST, 0)], [BEST, *FULL[:4]], True),
        ([Step("/scores/5", Entry("/scores/5", "2", 8), 1)], None, True),
        ([Step(BEST.path, BEST, 0), Step("/scores/5")], None, False),
        ([Step("/scores/5"), Step(BEST.path, BEST, 1)], None, False),
        ([Step("/scores/5", Entry("/scores/5", "2", 1), 5)], None, False),
        ([Step("/scores/5", FULL[4], 4)], None, False),
        ([Step("/scores/new")], None, False),
        ([Step("/scores/5")], FULL, False),
    ],
)
def test_a_window_is_in_order_and_within_its_limit(steps, page, expected):
    snapshot = [Step(entry.path, entry, index) for index, entry in enumerate(FULL)]
    assert is_kept("windows", Window("core", snapshot + steps, page)) == expected


def test_only_a_failover_excuses_an_index():
    assert is_kept("indexes", Comparison("count", 1, 2, 3, 3))
    assert not is_kept("indexes", Comparison("count", 1, 2, 3, 4), faults=wrong_clock(3))
    assert is_kept("indexes", Comparison("count", 1, 2, 3, 4), faults=FAILOVER)


@pytest.mark.parametrize(
    ("began", "ended", "is_found", "faults", "expected"),
    [
        (1.9, 9, True, [], True),
        (1.6, 2.1, False, [], True),
        (2.01, 9, True, [], False),
        (1.6, 1.9, False, FAILOVER, False),
        (4, 9, True, wrong_clock(-3), True),
        (6, 9, True, wrong_clock(-3), False),
    ],
)
def test_a_document_lasts_exactly_until_its_deadline(began, ended, is_found, faults, expected):
    session = Session("/sessions/s", 0.9, 1.5, 2, [Look("CONSISTENT_DOCUMENT", began, ended, is_found)])
    assert is_kept("deadlines", session, faults=faults) == expected


@pytest.mark.parametrize(
    ("heard", "at", "expected"),
    [
        ("CREATED:a DELETED:b DELETED:b", 3, True),
        ("CREATED:a DELETED:b DELETED:c", 3, False),
        ("CREATED:a DELETED:b", 1.8, False),
        ("CREATED:a", 3, False),
        ("", 3, False),
    ],
)
def test_an_expiry_is_heard_once(heard, at, expected):
    arrivals = [
        Arrival(CHANGED, delivery_id, {"path": "/sessions/s", "type": kind, "changedBy": None}, at)
        for kind, delivery_id in (each.split(":") for each in heard.split())
    ]
    assert is_kept("expiries", Session("/sessions/s", 0.9, 1.5, 2), arrivals=arrivals) == expected


@pytest.mark.parametrize(
    ("held", "expected"), [("a", True), ("ab", True), ("abcd", True), ("", False), ("acd", False), ("abc", False)]
)
def test_a_backup_shows_one_moment_after_it_began(held, expected):
    writes = [Write("1", "put", "a", 1, 2), Write("2", "put", "b", 4, 5)]
    writes += [Write("3", "batch", path, 6, 7) for path in "cd"]
    documents = {write.path: {"op": write.op} for write in writes if write.path in held}
    assert is_kept("backups", Restore("newest", 3, 9, documents=documents), writes=writes) == expected


def test_a_backup_must_import_with_all_its_files():
    assert not is_kept("backups", Restore("newest", 3, 9, error="damaged"))
    assert not is_kept("backups", Restore("newest", 3, 9, damaged=[PHOTO]))


@pytest.mark.parametrize(
    ("numbers", "expected"), [((11, 10, 9), True), ((11, 10, 9, 8), True), ((11, 10), False), ((11, 10, 8), False)]
)
def test_the_newest_backups_are_kept(numbers, expected):
    listings = [Listing(3, [f"day-{number}" for number in each]) for each in ((10, 9, 8), numbers)]
    assert is_kept("pruning", *listings) == expected
