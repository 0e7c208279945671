"""A rewind's hold on the history covers its files."""

from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from rbs_core.coordination.history_bounds import holding_history
from rbs_core.documents.stored_files import DETACHED_BLOBS
from rbs_core.files.limits import FileLimits
from rbs_core.files.removal import Remover
from tests.files.helpers import drive, upload
from tests.support.in_process import InProcessServer
from tests.support.waiting import eventually


@pytest.fixture
def server(deploy, tmp_path):
    server = InProcessServer(deploy(drive()), limits=[FileLimits(removal_delay=0)])
    server.settings = replace(server.settings, history_bytes=0, files_url=(tmp_path / "bytes").as_uri())
    yield server.start()
    server.stop()


def test_a_replaced_file_outlasts_the_budget_while_the_history_is_held(server):
    core, admin, holds = server.core, server.admin("drive"), AsyncExitStack()

    def kept():
        return len(server.run(DETACHED_BLOBS.scan(core.store, "history", limit=10)))

    server.run(holds.enter_async_context(holding_history(core.store, core.node, core.now())))
    upload(admin, "/a/b", b"first")
    upload(admin, "/a/b", b"second")
    server.run(Remover(core).work())
    server.run(Remover(core).work())
    assert kept() == 1

    server.run(holds.aclose())
    eventually(lambda: kept() == 0)
