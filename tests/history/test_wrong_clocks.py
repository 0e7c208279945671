"""Rewinds of documents whose times lie in the future."""

from rbs_core.model import clock
from tests.backup.stores import export_lines, packed, succeed
from tests.history.calls import data_at, mark, rewind
from tests.support.config import open_project
from tests.support.in_process import MovableClock


def test_documents_that_were_imported_with_times_ahead_are_rewound(deploy, serve_in_process, tmp_path):
    deployment, file = deploy(open_project("shop")), tmp_path / "export.gz"
    file.write_bytes(packed(export_lines(3, seconds=(clock.now() + clock.HOUR) // clock.SECOND)))
    succeed("import", deployment, file)
    admin = serve_in_process(deployment=deployment).admin("shop")
    admin.put("/notes/0", {"n": "good"})
    before = mark()
    for value in ("bad", "worse"):
        admin.put("/notes/0", {"n": value})
        admin.put("/notes/1", {"n": value})
    admin.delete("/notes/2")

    assert rewind(admin, "/notes", before) == (3, 0, 0)
    assert [data_at(admin, f"/notes/{number}") for number in range(3)] == [{"n": "good"}, {"n": 1}, {"n": 2}]


def test_what_was_written_earlier_while_the_clock_ran_ahead_stays(serve_in_process):
    now = MovableClock()
    admin = serve_in_process(open_project("shop"), clock=now).admin("shop")
    now.advance(clock.HOUR)
    for name in "ab":
        admin.put(f"/notes/{name}", {"n": "good"})
    now.advance(-clock.HOUR)
    admin.put("/notes/c", {"n": "good"})
    before = mark(now)
    for name in "bc":
        admin.put(f"/notes/{name}", {"n": "bad"})

    assert rewind(admin, "/notes", before) == (2, 0, 0)
    assert [data_at(admin, f"/notes/{name}") for name in "abc"] == [{"n": "good"}] * 3
