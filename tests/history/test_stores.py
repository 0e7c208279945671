"""The history of stores that are short of room, imported, or written by an older version."""

from benchmarks.filling import fill, fill_store
from rbs_core.files.limits import FileLimits
from rbs_core.files.removal import HISTORY_FILES
from tests.backup.stores import succeed
from tests.files.helpers import download, drive, upload
from tests.formats.released import lay_down_store
from tests.history.calls import REWIND, data_at, history_of, mark, random_text, rewind
from tests.support.config import open_project
from tests.support.services import FakeService, project_with
from tests.support.waiting import eventually

QUICK_RETRY = {"baseDelayInMilliseconds": 1}


def test_a_file_comes_back_unless_its_bytes_are_gone(serve_in_process, tmp_path):
    limits = [FileLimits(removal_delay=0)]
    server = serve_in_process(drive(), limits=limits, files_url=tmp_path.as_uri(), history_bytes=50_000)
    admin = server.admin("drive")

    def held_for_history():
        total = server.run(HISTORY_FILES.read(server.core.store, HISTORY_FILES.key()))
        return total and total.size

    upload(admin, "/files/lost", b"l" * 40_000)
    upload(admin, "/files/kept", b"k" * 30_000)
    before = mark()
    admin.delete("/files/lost")
    mark()
    upload(admin, "/files/kept", b"newer")
    eventually(lambda: held_for_history() == 30_000)

    assert rewind(admin, "/files", before) == (1, 0, 1)
    assert (download(admin, "/files/kept").content, data_at(admin, "/files/lost")) == (b"k" * 30_000, None)
    eventually(lambda: held_for_history() == len(b"newer"))
    assert history_of(admin, "/files/kept")[0]["file"]["size"] == 30_000


def test_a_rewinds_own_writes_push_nothing_that_it_needs_out_of_the_history(serve_in_process):
    admin = serve_in_process(open_project("shop"), history_bytes=4_000_000).admin("shop")
    fill(admin, "/notes", 2000, lambda number: {"text": "a" * 800})
    before = mark()
    fill(admin, "/notes", 2000, lambda number: {"text": "b" * 800})
    assert admin.call(REWIND, {"path": "/notes", "to": before}) == {"restored": 2000, "deleted": 0, "skipped": 0}
    eventually(lambda: admin.send(REWIND, {"path": "/notes", "to": before, "dryRun": True}).status == 400)


def test_an_imports_history_starts_at_the_import_and_its_subscribers_lose_nothing(deploy, serve_in_process, tmp_path):
    text = random_text(8000)
    with FakeService("acme.audit", is_down=True) as audit:
        subscriptions = [{"subscriptionPath": "/notes", "subscriberId": audit.id}]
        files = project_with("shop", audit, subscriptions=subscriptions), audit.manifest(retry=QUICK_RETRY)
        old = serve_in_process(*files)
        before = mark()
        for number in range(3):
            old.admin("shop").put("/notes/a", {"n": number, "text": text})
        eventually(lambda: old.admin("shop").call("rbs.admin.request.SERVICE_STATUS")["data"][0]["backlog"] == 3)
        old.stop()
        # These two reach the subscriber from the exported log, and the others from its exported queue.
        fill_store(old.settings.data, old.settings.mongo_url, "shop", [("/notes/a", {"n": n}) for n in (3, 4)])
        succeed("export", old.deployment, tmp_path / "export.gz")
        deployment = deploy(*files)
        succeed("import", deployment, tmp_path / "export.gz")
        audit.start()
        admin = serve_in_process(deployment=deployment).admin("shop")
        imported = mark()
        admin.put("/notes/a", {"n": 5})

        assert [change["data"]["n"] for change in history_of(admin, "/notes/a")] == [5]
        assert admin.send(REWIND, {"path": "/notes", "to": before}).status == 400
        assert rewind(admin, "/notes", imported) == (1, 0, 0)
        heard = [call.payload["data"] for call in audit.wait_for(count=7)]
        assert heard == [{"n": number, "text": text} for number in (0, 1, 2, 3, 4, 5, 4)]


def test_what_the_released_version_logged_is_history_too(deploy):
    deployment = deploy(open_project("shop"), open_project("blog"))
    lay_down_store(deployment)
    admin = deployment.start().admin("shop")

    deleted, created = history_of(admin, "/config/deleted")
    assert (deleted["type"], created["type"]) == ("DELETED", "CREATED")
    assert rewind(admin, "/config/deleted", created["changedAt"]) == (1, 0, 0)
    runs = history_of(admin, "/orders/run")
    assert [change["data"]["n"] for change in runs] == [4, 3, 2, 1, 0]
    assert rewind(admin, "/orders", runs[2]["changedAt"]) == (1, 0, 0)
    assert data_at(admin, "/orders/run") == {"n": 2}
