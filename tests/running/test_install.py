"""An installed rbs-core needs nothing of the checkout, and no package that it does not declare."""

import shutil
import subprocess
import sys
import venv

import pytest

from tests.commands import folders
from tests.support.command import CHECKOUT
from tests.support.config import open_project


def succeed(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command, in a new environment. Given a git URL, pip builds the wheel and installs that."""
    folder = tmp_path_factory.mktemp("install")
    source, environment = folder / "source", folder / "environment"
    # A repository of its own, so that edits not yet committed are tested too.
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"))
    shutil.copy(CHECKOUT / ".gitignore", source)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Install me"]):
        succeed(*git, *step, cwd=source)
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    succeed(*pip, "install", "--no-compile", f"git+{source.as_uri()}")
    shutil.rmtree(source)
    return environment / "bin" / "rbs-core"


def test_it_serves_outside_the_checkout(installed, deploy):
    deployment = deploy(open_project("shop"))
    deployment.program = [installed]

    server = deployment.start(env={"PYTHONPATH": None, "RBS_WORKERS": 2 if deployment.is_cluster else 1})

    user = server.anonymous("shop")
    assert user.put("/notes/a", {"n": 1}).status == 200
    assert user.read("/notes/a").response["data"] == {"n": 1}
    assert user.send("PUT_DOCUMENT", {"path": "/notes/a"}).refusal == (400, "BAD_REQUEST")
    assert server.http.get("/sdk/rbs.js").content == (CHECKOUT / "rbs_core/web/bundles/rbs.js").read_bytes()
    assert server.stop() == 0


def test_in_an_empty_folder_four_commands_give_a_greeting(installed, tmp_path):
    alone = {"program": [installed], "env": {"PYTHONPATH": None}}
    folders.succeed("init", ".", cwd=tmp_path, **alone)
    folders.succeed("new-service", "acme.hello", cwd=tmp_path, **alone)

    with folders.developing(tmp_path, **alone) as dev:
        sent = folders.succeed("send", folders.GREET, '{"name": "Ada"}', "--url", dev.url, cwd=tmp_path, **alone)

        assert folders.response_of(sent) == {"greeting": "Hello, Ada!"}
        assert dev.stop() == 0
