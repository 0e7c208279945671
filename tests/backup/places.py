"""Looks into a location of backups, damages it, and restores from it."""

import asyncio
import tempfile
from pathlib import Path

import msgspec

from rbs_core.app import FEATURES
from rbs_core.backup.choosing import choose_backup
from rbs_core.backup.importing import restore
from rbs_core.backup.repository import Repository
from rbs_core.gateway.file_bytes import FilesOptions
from rbs_core.storage.backends import open_loader, open_store
from rbs_core.storage.rows import range_beneath
from tests.files.helpers import Bucket, Folder

LIST_BACKUPS, BACK_UP = "rbs.admin.request.LIST_BACKUPS", "rbs.admin.request.BACK_UP"
# So that no backup is due while a test runs.
SELDOM = "0 3 29 2 *"


class _Place:
    def under(self, folder):
        """The names of the streams in one of its folders. On S3 a stream is a folder of numbered parts."""
        names = (name.split("/") for name in self.sizes() if name.startswith(f"{folder}/"))
        return {parts[-2] if parts[-1].isdigit() else parts[-1] for parts in names}

    def damage(self, text):
        """Changes the bytes of all whose names hold the text, and keeps their sizes."""
        found = {name: size for name, size in self.sizes().items() if text in name}
        assert found
        for name, size in found.items():
            self.write(name, b"x" * size)


class FolderPlace(Folder, _Place):
    def write(self, name, data):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(data)

    def versions(self):
        """Something that changes whenever an object is written."""
        return {name: (self.path / name).stat().st_mtime_ns for name in self.sizes()}


class BucketPlace(Bucket, _Place):
    def write(self, name, data):
        self._client.put(name, data)

    def versions(self):
        return {found["path"]: found["last_modified"] for found in self._client.list().collect()}


def backing_up(deployment, place, keep=2):
    """The deployment, with backups at the place and its files in a folder."""
    deployment.env |= {
        "RBS_BACKUP_URL": place.url,
        "RBS_BACKUP_KEEP": keep,
        "RBS_BACKUP_CRON": SELDOM,
        "RBS_FILES_URL": (deployment.folder / "bytes").as_uri(),
    }
    return deployment


def names_of(admin):
    return [backup["name"] for backup in admin.call(LIST_BACKUPS)["data"]]


def restored(place, name=""):
    """The data and the file's bytes of each document in the project `drive`, after an import into a new store."""

    async def run(folder):
        chosen = await choose_backup(Repository(place.url), name, folder / "export", lambda rows: None, print)
        files = FEATURES.file_bytes(FilesOptions("", folder))
        async with open_store(folder, "") as store:
            async with open_loader(folder, "") as loader:
                options = {"loader": loader, "files": files, "read_file": chosen.read_file}
                await restore(store, FEATURES, folder / "export", chosen.summary, lambda rows: None, **options)
            rows = await store.get_many([row.key for row in await store.keys(*range_beneath("drive"), 1000)])
        return {
            key.removeprefix("drive"): (
                msgspec.json.decode(row.data),
                row.file and b"".join([block async for block in files.read(row.file)]),
            )
            for key, row in rows.items()
        }

    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(run(Path(folder)))
