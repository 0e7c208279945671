"""A kill at each step of an upload and of a removal: every document's file is whole, and no bytes are left over."""

import secrets

import httpx
import pytest

from rbs_core.model.clock import HOUR, MINUTE
from tests.files.dying import REMOVAL_STEPS, UPLOAD_STEPS, DyingBlobStore
from tests.files.helpers import download, drive, upload
from tests.support.overrides import FileClock, server_with
from tests.support.waiting import eventually


def test_a_kill_at_any_step_loses_nothing_and_leaves_nothing(deploy, location):
    deployment = deploy(drive())
    clock = FileClock(deployment.folder)

    def program(step):
        return server_with(DyingBlobStore(location.url, step), clock=clock, longest_pause=0.05)

    deployment.program = program(None)
    server = deployment.start("--history-seconds", "600", env=location.env)
    admin, content = server.admin("drive"), secrets.token_bytes(1000)
    upload(admin, "/a/b", b"replaced")
    assert upload(admin, "/a/b", content).status == 200
    server.kill()

    for step in (*UPLOAD_STEPS, *REMOVAL_STEPS):
        # Past the dead process's lease as the leader.
        clock.advance(MINUTE)
        deployment.program = program(step)
        if step in REMOVAL_STEPS[1:]:
            # The removal is due at once, so this one may die before it serves.
            assert deployment.launch(*server.arguments, env=location.env).wait(30) == -9, step
            continue
        server.start()
        assert download(admin, "/a/b").content == content, step
        if step in UPLOAD_STEPS:
            with pytest.raises(httpx.TransportError):
                upload(admin, "/a/b", b"x" * (13 << 20))
        else:
            assert location.held_bytes() > 17 << 20
            clock.advance(HOUR)
        assert server.process.wait(30) == -9, step

    clock.advance(MINUTE)
    deployment.program = program(None)
    server.start()
    eventually(lambda: location.held_bytes() == len(content))
    assert download(admin, "/a/b").content == content
