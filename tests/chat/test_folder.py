"""The example as a fresh clone has it."""

import os
import re
import shutil
import sys
from pathlib import Path

import httpx
import pytest

from tests.chat.conftest import CHAT
from tests.commands.folders import succeed
from tests.support.command import Command
from tests.support.waiting import eventually
from tools import node


@pytest.fixture
def chat(tmp_path):
    local = shutil.ignore_patterns(".env", ".rbs", "dist", "node_modules")
    (tmp_path / "node_modules").symlink_to(node.MODULES)
    (tmp_path / "clients").symlink_to(node.CLIENT.parent)
    folder = shutil.copytree(CHAT, tmp_path / "examples/chat", ignore=local)
    succeed("init", ".", "--secrets", cwd=folder)
    return folder


def test_its_rules_pass_their_tests_and_nothing_generated_is_stale(chat):
    assert succeed("check", "manifests", cwd=chat).stderr == ""
    assert succeed("manifests", "--check", cwd=chat).stderr == ""
    assert (chat / ".gitignore").read_text() == (CHAT / ".gitignore").read_text()
    assert succeed("types", "manifests", cwd=chat).stdout == (chat / "src/rbs-types.ts").read_text()


def test_the_digests_own_tests_pass(chat):
    tests = Command("-m", "pytest", "-q", cwd=chat, program=[sys.executable]).finish()
    assert tests.status == 0, tests.stdout


def test_one_command_starts_everything_prints_the_address_and_stops_cleanly(chat):
    path = os.pathsep.join([str(Path(sys.executable).parent), node.environment()["PATH"]])
    dev = Command("scripts/dev.js", "--port", 0, "--app-port", 0, cwd=chat, env={"PATH": path}, program=["node"])
    try:
        address = eventually(lambda: re.search(r"The chat is at (\S+)", dev.stdout), seconds=60)[1]
        server = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", dev.stderr), seconds=60)[0]
        with httpx.Client(trust_env=False, timeout=30) as http:
            assert "<title>Huddle</title>" in http.get(address).text
            assert http.get(f"{address}/app.js").status_code == 200
            http.post(f"{server}/user/action/chat/rbs.core.request.SEND_CODE", json={"email": "ada@example.com"})
        eventually(lambda: "Your code is" in dev.stderr)
        assert dev.stop() == 0
    finally:
        dev.kill()
