"""A `place` for backups is a folder for an embedded server, and S3 for a cluster."""

import pytest

from tests.backup.places import BucketPlace, FolderPlace
from tests.files.conftest import s3  # noqa: F401


@pytest.fixture
def place(mode, request, tmp_path, monkeypatch):
    if mode == "embedded":
        return FolderPlace(tmp_path / "backups")
    server = request.getfixturevalue("s3")
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    return BucketPlace(server)
