"""A server's backups: what is kept and dropped, whose the location is, and which one an import takes."""

import re
from hashlib import sha256

import pytest

from rbs_core.model.clock import parse_time
from tests.backup.places import BACK_UP, LIST_BACKUPS, FolderPlace, backing_up, names_of, restored
from tests.backup.stores import refusal, succeed
from tests.files.helpers import download, drive, upload
from tests.support.command import run

FOREIGN = ("notes.txt", "rbs-exports/mine.gz", "rbs-catalog/mine.json", "rbs-files/ab/mine", "rbs-files/mine")


def digests(*contents):
    return {sha256(content).hexdigest() for content in contents}


def last_success(server):
    text = server.http.get("/metrics", headers={"authorization": server.deployment.admin_token}).text
    return float(re.search(r"^rbs_backup_last_success_timestamp_seconds (.*)", text, re.MULTILINE)[1])


def test_backups_share_their_files_and_only_the_newest_whole_ones_stay(deploy, place):
    for name in FOREIGN:
        place.write(name, b"not a backup")
    server = backing_up(deploy(drive()), place).start()
    admin, large = server.admin("drive"), bytes(range(256)) * 20_000
    listed = admin.call(LIST_BACKUPS)
    assert (listed["data"], listed["lastError"], listed["schedule"]["keep"], last_success(server)) == ([], None, 2, 0)
    for path, content in {
        "/f/large": large,
        "/f/twin": large,
        "/f/empty": b"",
        "/f/steady": b"steady",
        "/f/changing": b"first",
    }.items():
        upload(admin, path, content)
    assert admin.send(BACK_UP).status == 204
    first_copies = {name: at for name, at in place.versions().items() if sha256(large).hexdigest() in name}

    upload(admin, "/f/changing", b"second")
    admin.call(BACK_UP)
    second, first = names_of(admin)
    assert place.under("rbs-files") == digests(large, b"steady", b"first", b"second") | {"mine"}

    # A damaged backup does not count as one of the two, and a damaged file is copied again.
    place.damage(f"{second}.gz")
    assert restored(place)["/f/changing"] == ({}, b"first")
    upload(admin, "/f/changing", b"third")
    [short] = (name for name in place.sizes() if sha256(b"steady").hexdigest() in name)
    place.write(short, b"st")
    admin.call(BACK_UP)
    listed = admin.call(LIST_BACKUPS)
    third, oldest = listed["data"]

    assert (oldest["name"], listed["lastError"]) == (first, None)
    assert third["bytes"] > 2 * len(large)
    assert last_success(server) == pytest.approx(parse_time(third["madeAt"])[0] / 1000, abs=0.001)
    assert place.under("rbs-exports") == {f"{first}.gz", f"{third['name']}.gz", "mine.gz"}
    assert place.under("rbs-files") == digests(large, b"steady", b"first", b"third") | {"mine"}
    assert first_copies.items() <= place.versions().items()
    assert set(FOREIGN) <= place.sizes().keys()
    expected = {"/f/large": large, "/f/twin": large, "/f/empty": b"", "/f/steady": b"steady", "/f/changing": b"third"}
    assert restored(place) == {path: ({}, content) for path, content in expected.items()}
    assert restored(place, first)["/f/changing"] == ({}, b"first")


def test_a_restored_store_must_take_the_location_over(deploy, place):
    old = backing_up(deploy(drive()), place).start()
    upload(old.admin("drive"), "/f/a", b"bytes")
    old.admin("drive").call(BACK_UP)
    [name] = names_of(old.admin("drive"))
    new = backing_up(deploy(drive()), place)
    new.env["RBS_SECRET"] = old.deployment.env.get("RBS_SECRET") or (old.deployment.folder / ".rbs/secret").read_text()

    assert f"1 document and 1 file from the backup {name}" in succeed("import", new, place.url)
    assert "--take-over" in new.refused_start()
    admin = new.start("--take-over").admin("drive")

    assert download(admin, "/f/a").content == b"bytes"
    assert names_of(admin) == [name]
    before, reply = place.versions(), old.admin("drive").send(BACK_UP)
    assert reply.status == 503
    assert "belongs to another store" in reply.message
    assert place.versions() == before


@pytest.mark.embedded_only
def test_a_lost_file_is_reported_and_costs_no_other_data(deploy, place):
    deployment = backing_up(deploy(drive()), place)
    server = deployment.start()
    admin = server.admin("drive")
    upload(admin, "/f/lost", b"lost")
    FolderPlace(deployment.folder / "bytes").damage("files/")
    upload(admin, "/f/kept", b"kept")
    env = deployment.env | {"RBS_URL": server.url}

    made = run("backups", "now", cwd=deployment.folder, env=env)
    listed = run("backups", "list", cwd=deployment.folder, env=env)

    [name] = names_of(admin)
    assert (made.status, listed.status, last_success(server)) == (1, 1, 0)
    assert name in made.stderr
    assert listed.stdout.startswith(name)
    assert re.search('lacks 1 of 2 files.*"/f/lost"', listed.stderr)
    assert restored(place) == {"/f/lost": ({}, None), "/f/kept": ({}, b"kept")}

    place.damage(sha256(b"kept").hexdigest())
    new = deploy()
    assert "--skip-damaged-files" in refusal("import", new, place.url)
    assert "only a part of a backup" in refusal("import", new, place.path / f"rbs-exports/{name}.gz")
    assert f"The newest are: {name}" in refusal("import", new, place.url, "--backup", "../other")
    assert "without 2 damaged files" in succeed("import", new, place.path, "--backup", name, "--skip-damaged-files")


@pytest.mark.embedded_only
def test_a_server_without_backups_says_so(deploy):
    deployment = deploy(drive())
    assert "need --backup-url" in deployment.refused_start("--backup-keep", "3")
    assert "--backup-cron (RBS_BACKUP_CRON) has a bad" in deployment.refused_start("--backup-cron", "0 25 * * *")
    assert "Cannot keep backups" in deployment.refused_start("--backup-url", "file:///dev/null/backups")
    admin = deployment.start().admin("drive")

    assert admin.call(LIST_BACKUPS) == {"data": [], "lastError": None}
    assert admin.send(BACK_UP).failure == (409, "CONFLICT")
